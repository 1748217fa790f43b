//! The roundings on the way to a result, and what to say where they are too many or too coarse.

use std::collections::BTreeMap;

use super::flow::Dataflow;
use super::flow::graph::{Graph, Mark, MarkKind, Node, Origin, Tag};
use super::wording::who;
use crate::base::finding::{Finding, Kind, Severity, ThreadId};
use crate::base::value::{Type, Value};
use crate::engine::sim::{Site, Sites};

/// The longest runs of roundings that any input passes through on its way to a result.
#[derive(Clone, Debug, Default)]
pub struct Roundings {
    /// Those of a sum, in any type, if they were counted.
    pub additions: Option<RoundingChain>,
    /// One for each type that is narrower than the job's.
    pub narrow: Vec<RoundingChain>,
}

#[derive(Clone, Debug)]
pub struct RoundingChain {
    pub ty: Option<Type>,
    pub length: usize,
    /// Where most of them happen.
    pub place: Option<(Site, ThreadId)>,
}

#[derive(Clone, Debug)]
pub enum PrecisionLoss {
    /// The result is wrong, and this is enough to explain it.
    Spoils(RoundingChain),
    /// The result is right, and would not be on a longer input.
    Threatens(RoundingChain),
    /// The result is within its tolerance, and nothing like the reference.
    Hides { tolerance: f64 },
}

impl Roundings {
    pub(super) fn of(flow: &Dataflow, counts_additions: bool) -> Roundings {
        let graph = &flow.graph;
        let mut types: Vec<Type> = graph.marks.iter().filter_map(narrowed_to).collect();
        types.sort_by_key(|ty| ty.name());
        types.dedup();
        let narrow = |ty: Type| {
            let place = |node: &Node| {
                let Origin::Mark(index) = node.parents[1].origin() else { return None };
                let mark = &graph.marks[index];
                (narrowed_to(mark) == Some(ty)).then_some((mark.site, mark.thread))
            };
            match graph.is_incomplete {
                // The graph has stopped growing, so the chain may be of any length.
                true => {
                    Some(RoundingChain { ty: Some(ty), length: graph.nodes.count(), place: None })
                }
                false => longest(flow, place).map(|chain| RoundingChain { ty: Some(ty), ..chain }),
            }
        };
        let made_at = |node: &Node| Some((node.maker.site, graph.trail.thread(node.maker)));
        let is_countable = counts_additions && !graph.is_incomplete;
        Roundings {
            additions: if is_countable { longest(flow, made_at) } else { None },
            narrow: types.into_iter().filter_map(narrow).collect(),
        }
    }
}

fn narrowed_to(mark: &Mark) -> Option<Type> {
    if let MarkKind::Narrowed(ty) = mark.what { Some(ty) } else { None }
}

impl Dataflow {
    /// The most operations that any input has passed through, if lineage can tell.
    pub fn greatest_depth(&self) -> Option<usize> {
        let depths = (!self.graph.is_incomplete).then(|| depths(&self.graph, |_| true))?;
        depths.into_iter().max().map(|depth| depth as usize)
    }
}

fn node_index(tag: Tag) -> Option<usize> {
    if let Origin::Node(index) = tag.origin() { Some(index) } else { None }
}

/// For each node, the most nodes that count on any path to it.
fn depths(graph: &Graph, counts: impl Fn(&Node) -> bool) -> Vec<u32> {
    let mut depths: Vec<u32> = Vec::with_capacity(graph.nodes.count());
    for (_, node) in graph.nodes.iter() {
        let before = node.parents.into_iter().filter_map(node_index).map(|at| depths[at]).max();
        depths.push(before.unwrap_or(0) + u32::from(counts(&node)));
    }
    depths
}

/// The path to a result with the most nodes that have a `place`.
fn longest(
    flow: &Dataflow,
    place: impl Fn(&Node) -> Option<(Site, ThreadId)>,
) -> Option<RoundingChain> {
    let Graph { nodes, .. } = &flow.graph;
    let depths = depths(&flow.graph, |node| place(node).is_some());
    let deepest = |tags: &mut dyn Iterator<Item = Tag>| {
        tags.filter_map(node_index).max_by_key(|&at| depths[at])
    };
    let end = deepest(&mut flow.results.iter().map(|&(tag, _)| tag))?;
    let path =
        std::iter::successors(Some(end), |&at| deepest(&mut nodes.get(at).parents.into_iter()));
    let mut tally: BTreeMap<u32, (usize, (Site, ThreadId))> = BTreeMap::new();
    for found in path.filter_map(|at| place(&nodes.get(at))) {
        tally.entry(found.0.0).or_insert((0, found)).0 += 1;
    }
    let (_, commonest) = tally.into_values().max_by_key(|&(count, _)| count)?;
    Some(RoundingChain { ty: None, length: depths[end] as usize, place: Some(commonest) })
}

impl PrecisionLoss {
    pub(super) fn finding(&self, sites: &Sites) -> Finding {
        let (chain, severity, effect) = match self {
            PrecisionLoss::Spoils(chain) => (chain, Severity::Error, "which spoils the result"),
            PrecisionLoss::Threatens(chain) => {
                (chain, Severity::Warning, "and a longer input will spoil the result")
            }
            PrecisionLoss::Hides { tolerance } => {
                let tolerance = Value::F32(*tolerance as f32);
                let message = format!(
                    "this result cannot be judged: rounding alone may move it by {tolerance}"
                );
                let mut finding = Finding::new(Kind::LostPrecision, Severity::Note, message);
                finding.notes.push("the answer is tiny beside the values that make it".into());
                return finding;
            }
        };
        let (name, digits, wider) = match chain.ty {
            Some(Type::Bf16) => ("bf16", 8, "a float"),
            Some(Type::F16) => ("half", 11, "a float"),
            Some(Type::F32) => ("float", 24, "a double or an integer"),
            _ => ("double", 53, "an integer"),
        };
        let times = match chain.length {
            1 => String::new(),
            length => format!(" {length} times in a row"),
        };
        let message = format!("a value is rounded to a {name}{times}, {effect}");
        let mut finding = Finding::new(Kind::LostPrecision, severity, message);
        if let Some((site, thread)) = chain.place {
            finding = finding.at(sites, site, format!("{} rounds it here", who(thread)));
            finding = finding.first_seen(thread, None, chain.length as u64);
        }
        let limit = 1u64 << digits;
        finding.notes.push(format!("a {name} has {digits} bits, so {limit} + 1 is {limit}"));
        finding.notes.push(format!("keep the value in {wider}, and convert only the result"));
        finding
    }
}
