//! Lineage for one element of an array: which of its inputs it misses, and which others it takes.
//!
//! One pass back from one element costs what a scalar's does, so the reference picks the element:
//! the first that is wrong, or else the last. To `lineage`, which finds the line, the inputs of
//! other elements look as if they had arrived.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::flow::Dataflow;
use super::flow::graph::{Graph, Nodes, Origin, Tag};
use super::precision::PrecisionLoss;
use super::reach::Reach;
use super::{Combine, Correctness};
use crate::base::finding::{Finding, Kind};
use crate::base::words::some_numbers;
use crate::engine::sim::Sites;

/// What a reference knows of a result, besides whether it is right.
#[derive(Clone, Debug, Default)]
pub struct Expectation {
    /// `None` if every input belongs to the result as a whole.
    pub output: Option<ExpectedInputs>,
    pub precision: Option<PrecisionLoss>,
}

#[derive(Clone, Debug)]
pub struct ExpectedInputs {
    /// Among the elements that the host read as results.
    pub index: usize,
    /// What has these inputs, such as "row 3", and the element, such as "row 3, column 5".
    pub name: String,
    pub element: String,
    pub set: InputSet,
    /// If inputs go by row and column.
    pub row_len: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum InputSet {
    Range(Range<usize>),
    /// The output is the index of one of these, and each must have been compared on the way.
    Rivals(Range<usize>),
    /// As another program used them, in order. A kernel that is right need not use the same.
    Listed(Vec<usize>),
}

/// The inputs of each result of a run, kept after the run.
#[derive(Debug)]
pub struct Lineages {
    nodes: Nodes,
    outputs: Vec<Tag>,
}

impl Lineages {
    pub(super) fn of_run(flow: &Dataflow) -> Lineages {
        Lineages {
            nodes: flow.graph.nodes.clone(),
            outputs: flow.outputs.iter().map(|&(tag, _)| tag).collect(),
        }
    }

    pub fn of(&self, output: usize) -> Vec<usize> {
        let tag = self.outputs.get(output).copied().unwrap_or(Tag::PLAIN);
        ancestors(&self.nodes, tag)
    }
}

/// The inputs from which a value is made, in order.
fn ancestors(nodes: &Nodes, value: Tag) -> Vec<usize> {
    let mut inputs = Vec::new();
    let mut seen = FxHashSet::default();
    let mut pending = vec![value];
    while let Some(tag) = pending.pop() {
        match tag.origin() {
            _ if !seen.insert(tag) => {}
            Origin::Input(index) => inputs.push(index),
            Origin::Node(index) => pending.extend(nodes.get(index).parents),
            _ => {}
        }
    }
    inputs.sort_unstable();
    inputs
}

impl InputSet {
    fn contains(&self, input: usize) -> bool {
        match self {
            InputSet::Range(range) | InputSet::Rivals(range) => range.contains(&input),
            InputSet::Listed(inputs) => inputs.binary_search(&input).is_ok(),
        }
    }
}

/// How the inputs enter one element.
pub(super) struct OutputLineage<'a> {
    expected: &'a ExpectedInputs,
    /// Inputs of other elements that enter this one, which is wrong.
    strays: Vec<usize>,
    /// Whether it should take a whole row, and takes none of it.
    is_foreign: bool,
}

impl ExpectedInputs {
    /// `None` if lineage cannot tell.
    pub(super) fn follow(
        &self,
        flow: &Dataflow,
        correctness: &Correctness,
    ) -> Option<(Reach, OutputLineage<'_>)> {
        let is_wrong = matches!(correctness, Correctness::Wrong { .. });
        let &(tag, _) = flow.outputs.get(self.index)?;
        let mut reach = match &self.set {
            InputSet::Rivals(rivals) => Reach::among_rivals(flow, &self.winners(flow, rivals))?,
            _ => Reach::of_values(flow, [tag], correctness)?,
        };
        let inputs = 0..flow.graph.input_count();
        let is_stray = |&input: &usize| {
            // A packed load mixes neighbours, so in a sum only a term that can be counted is sure.
            !self.set.contains(input)
                && (flow.combine != Combine::Sum || reach.share(input).times != 0)
        };
        let has_strays = is_wrong
            && match &self.set {
                InputSet::Range(_) => true,
                InputSet::Rivals(_) => false,
                // A reference that counts or searches leaves no trace of its inputs in its result.
                InputSet::Listed(inputs) => !inputs.is_empty(),
            };
        let entering = if has_strays { ancestors(&flow.graph.nodes, tag) } else { Vec::new() };
        let is_row = matches!(&self.set, InputSet::Range(own) if Some(own.len()) == self.row_len);
        let is_foreign = is_row && !entering.iter().any(|&input| self.set.contains(input));
        let strays = entering.into_iter().filter(is_stray).collect();

        // A right formula may be a constant, as a masked entry's softmax is.
        let is_excused = !is_wrong
            && (matches!(self.set, InputSet::Listed(_))
                || (flow.combine == Combine::Formula && !tag.is_data()));
        reach.excuse_inputs(|input| is_excused || !self.set.contains(input));
        if inputs.into_iter().any(|input| !reach.share(input).arrives())
            && !matches!(self.set, InputSet::Rivals(_))
        {
            reach.excuse_nodes_of(&Reach::of(flow, correctness)?);
        }
        Some((reach, OutputLineage { expected: self, strays, is_foreign }))
    }

    /// The results that stand for these rivals, and the inputs that they name.
    fn winners(&self, flow: &Dataflow, rivals: &Range<usize>) -> Vec<Tag> {
        let own = if self.row_len.is_some() {
            &flow.outputs[self.index..=self.index]
        } else {
            &flow.outputs
        };
        let named = own.iter().map(|(_, index)| index.to_f64());
        let named = named.filter(|index| (0.0..rivals.len() as f64).contains(index));
        let inputs = named.map(|index| rivals.start + index as usize);
        let inputs = inputs.filter(|&input| input < flow.graph.input_count()).map(Tag::input);
        own.iter().map(|&(tag, _)| tag).chain(inputs).collect()
    }

    /// "columns 16 to 31", "rows 0, 2" or "element 5".
    fn some(&self, inputs: &[usize], row: Option<usize>) -> String {
        let (noun, mut numbers): (_, Vec<usize>) = match self.row_len {
            Some(len) if inputs.iter().all(|input| Some(input / len) == row) => {
                ("column", inputs.iter().map(|input| input % len).collect())
            }
            Some(len) => ("row", inputs.iter().map(|input| input / len).collect()),
            None => ("element", inputs.to_vec()),
        };
        numbers.dedup();
        format!("{noun}{} {}", if numbers.len() == 1 { "" } else { "s" }, some_numbers(numbers))
    }

    fn row(&self) -> Option<usize> {
        match &self.set {
            InputSet::Range(range) | InputSet::Rivals(range) => Some(range.start / self.row_len?),
            InputSet::Listed(_) => None,
        }
    }

    /// Points at the store of the element, unless the finding has a better place.
    pub(super) fn place(&self, mut finding: Finding, flow: &Dataflow, sites: &Sites) -> Finding {
        if finding.place.is_some() && finding.first.is_some() {
            return finding;
        }
        let trail = &flow.graph.trail;
        let tag = flow.outputs.get(self.index).map(|&(tag, _)| tag).filter(|tag| tag.is_data());
        if let Some((_, store)) = tag.and_then(|tag| trail.last_store(tag)) {
            let thread = trail.thread(store.doer);
            if finding.place.is_none() {
                let label = format!("block {} stores {} here", thread.block, self.element);
                finding = finding.at(sites, store.doer.site, label);
            }
            finding.first = Some(thread);
        }
        finding
    }
}

impl OutputLineage<'_> {
    /// Words what `lineage` found in terms of this element, and adds what it takes from others.
    pub(super) fn reword(
        &self,
        mut findings: Vec<Finding>,
        flow: &Dataflow,
        reach: &Reach,
        sites: &Sites,
    ) -> Vec<Finding> {
        let expected = self.expected;
        let name = &expected.name;
        let some = |inputs: &[usize]| expected.some(inputs, expected.row());
        let inputs = 0..flow.graph.input_count();
        let mut taken = (!self.strays.is_empty()).then(|| some(&self.strays));
        for finding in &mut findings {
            let involved: Vec<usize> = match finding.kind {
                Kind::DroppedInput => {
                    inputs.clone().filter(|&at| !reach.share(at).arrives()).collect()
                }
                Kind::RepeatedInput => {
                    inputs.clone().filter(|&at| reach.share(at).repeats()).collect()
                }
                _ => continue,
            };
            let own = some(&involved);
            finding.message = match finding.kind {
                Kind::RepeatedInput => format!("{name} counts {own} more than once"),
                _ => match taken.take() {
                    Some(taken) if self.is_foreign => format!("{name} is made from {taken}"),
                    Some(taken) => format!("{name} misses {own}, and takes values of {taken}"),
                    None => format!("{name} misses {own}"),
                },
            };
            if finding.kind == Kind::DroppedInput && !self.strays.is_empty() {
                // The index is at fault, and not the place to which the missing inputs went.
                *finding = self.stray_finding(finding.kind, &finding.message, &flow.graph, sites);
            } else if let Some((len, row @ 1..)) = expected.row_len.zip(expected.row()) {
                finding.notes.push(format!("row {row} starts at element {}", row * len));
            }
        }
        findings.extend(taken.map(|taken| {
            let message = format!("{name} takes in {taken}, which it should not");
            self.stray_finding(Kind::ForeignValue, &message, &flow.graph, sites)
        }));
        findings.into_iter().map(|finding| expected.place(finding, flow, sites)).collect()
    }

    /// Placed where the first stray input was first loaded.
    fn stray_finding(&self, kind: Kind, message: &str, graph: &Graph, sites: &Sites) -> Finding {
        let stray = self.strays[0];
        let mut finding = Finding::error(kind, message);
        finding.count = self.strays.len() as u64;
        let input = match self.expected.row_len {
            Some(len) => format!("row {}, column {}", stray / len, stray % len),
            None => format!("element {stray}"),
        };
        if let Some(load) = graph.trail.first_load(stray) {
            finding = finding.at(sites, load.site, format!("{input} of the input is read here"));
        }
        finding.notes.push(format!("{input} of the input reaches {}", self.expected.element));
        finding
    }
}
