//! Walks the graph back from the result, to learn how often each value enters it.

use std::collections::BTreeSet;
use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::flow::Dataflow;
use super::flow::graph::{Exemption, Graph, NodeRun, Origin, Tag};
pub use super::shares::Share;
use super::shares::Shares;
use super::{Combine, Correctness};
use crate::base::value::Value;
use crate::engine::sim::vectorised;

pub struct Reach {
    /// The inputs, then the nodes.
    shares: Shares,
    inputs: usize,
    /// The marks on the way to the result, oldest first.
    pub marks: BTreeSet<usize>,
}

impl Reach {
    /// `None` if lineage cannot tell.
    pub fn of(flow: &Dataflow, correctness: &Correctness) -> Option<Reach> {
        Reach::of_values(flow, flow.results.iter().map(|&(tag, _)| tag), correctness)
    }

    fn empty(flow: &Dataflow) -> Option<Reach> {
        let graph = &flow.graph;
        let inputs = graph.input_count();
        (flow.combine != Combine::Unknown && !graph.is_incomplete).then(|| Reach {
            shares: Shares::new(inputs + graph.nodes.count()),
            inputs,
            marks: BTreeSet::new(),
        })
    }

    /// As if these values were the whole result.
    pub fn of_values(
        flow: &Dataflow,
        values: impl IntoIterator<Item = Tag>,
        correctness: &Correctness,
    ) -> Option<Reach> {
        let mut reach = Reach::empty(flow)?;
        values.into_iter().for_each(|tag| reach.credit(tag, Share::ONCE));
        Some(reach.completed(flow, correctness))
    }

    /// The same for a whole program's results, which are runs of values that carry inputs. Each counts
    /// once, and only their shares and the inputs' are sure to be kept.
    pub fn of_results(flow: &Dataflow, runs: impl Iterator<Item = (Tag, usize)>) -> Option<Reach> {
        let mut reach = Reach::empty(flow)?;
        let mut is_seen = reach.no_places();
        for (first, count) in runs {
            let start = reach.place(first)?;
            for (places, _) in sightings(&mut is_seen, start..start + count).filter(|it| it.1) {
                reach.shares.add_to_all(places, Share::ONCE);
            }
        }
        if !has_excuses(&flow.graph) {
            reach.shares.keep_only_credited(reach.inputs);
        }
        Some(reach.completed(flow, &Correctness::Unjudged))
    }

    /// Once the results have been credited.
    fn completed(self, flow: &Dataflow, correctness: &Correctness) -> Reach {
        let (mut reach, graph) = (self, &flow.graph);
        vectorised(
            #[inline(always)]
            || reach.walk_back(flow),
        );
        if has_excuses(graph) && !reach.every_input_arrives() {
            let is_finite = |result: &Option<Value>| result.is_none_or(|x| x.to_f64().is_finite());
            let is_finite_and_wrong =
                matches!(correctness, Correctness::Wrong { result, .. } if is_finite(result));
            reach.apply_exemptions(
                graph,
                if is_finite_and_wrong { Exemption::Excused } else { Exemption::Tested },
            );
        }
        reach
    }

    /// An index carries no input. So here a value counts if anything links it to one of `winners`:
    /// an operation on both, or a comparison, in any number of steps and in either direction.
    pub fn among_rivals(flow: &Dataflow, winners: &[Tag]) -> Option<Reach> {
        let graph = &flow.graph;
        let mut reach = Reach::empty(flow)?;
        let mut groups = DisjointSets::new(reach.shares.len());
        for (index, node) in graph.nodes.iter() {
            for parent in node.parents.into_iter().filter_map(|tag| reach.place(tag)) {
                groups.join(reach.inputs + index, parent);
            }
        }
        for [a, b] in &graph.compared_pairs {
            groups.join(reach.place(*a)?, reach.place(*b)?);
        }
        let exempt = graph.exemptions().enumerate().filter(|&(_, it)| it > Exemption::None);
        let seeds = winners.iter().filter_map(|&tag| reach.place(tag));
        let seeds: Vec<usize> = seeds.chain(exempt.map(|(place, _)| place)).collect();
        let &first = seeds.first()?;
        for seed in seeds {
            groups.join(first, seed);
        }
        for place in 0..reach.shares.len() {
            reach.shares.add(
                place,
                Share { times: 0, uncounted: groups.leader(place) == groups.leader(first) },
            );
        }
        Some(reach)
    }

    /// Makes the inputs that `is_excused` look as if they had arrived once.
    pub fn excuse_inputs(&mut self, is_excused: impl Fn(usize) -> bool) {
        for input in (0..self.inputs).filter(|&input| is_excused(input)) {
            self.shares.clear(input);
            self.shares.add(input, Share::UNCOUNTED);
        }
    }

    /// A value that goes on to another result is no dead end.
    pub fn excuse_nodes_of(&mut self, other: &Reach) {
        for place in self.inputs..self.shares.len() {
            if !self.share(place).arrives() && other.share(place).arrives() {
                self.shares.add(place, Share::UNCOUNTED);
            }
        }
    }

    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Share> {
        (0..self.inputs).map(|input| self.share(input))
    }

    pub fn inputs_where(&self, holds: impl Fn(Share) -> bool) -> FixedBitSet {
        let mut found = FixedBitSet::with_capacity(self.inputs);
        let runs = self.runs(0..self.inputs).filter(|&(_, share)| holds(share));
        runs.for_each(|(inputs, _)| found.insert_range(inputs));
        found
    }

    /// The places, in runs that have one share.
    pub fn runs(&self, places: Range<usize>) -> impl Iterator<Item = (Range<usize>, Share)> {
        self.shares.runs(places)
    }

    /// An empty set, with room for every place.
    pub fn no_places(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.shares.len())
    }

    fn every_input_arrives(&self) -> bool {
        self.runs(0..self.inputs).all(|(_, share)| share.arrives())
    }

    /// A tag's place in lists that hold the inputs and then the nodes.
    #[inline(always)]
    pub fn place(&self, tag: Tag) -> Option<usize> {
        tag.place(self.inputs)
    }

    #[inline(always)]
    pub fn share(&self, place: usize) -> Share {
        self.shares.get(place)
    }

    /// For each place, whether it descends from an input that `is_chosen`.
    pub fn descendants(&self, graph: &Graph, is_chosen: impl Fn(usize) -> bool) -> Vec<bool> {
        let mut descends: Vec<bool> = (0..self.inputs).map(is_chosen).collect();
        for (_, node) in graph.nodes.iter() {
            descends.push(
                node.parents
                    .iter()
                    .any(|&parent| self.place(parent).is_some_and(|place| descends[place])),
            );
        }
        descends
    }

    #[inline(always)]
    fn credit(&mut self, tag: Tag, share: Share) {
        if let Some(place) = self.place(tag) {
            self.shares.add(place, share);
        } else if let Origin::Mark(index) = tag.origin() {
            self.marks.insert(index);
        }
    }

    #[inline(always)]
    fn walk_back(&mut self, flow: &Dataflow) {
        for run in flow.graph.nodes.runs().rev() {
            self.shares.drop_from(self.inputs + run.indices.end);
            if !flow.is_lane_by_lane && self.credit_parents_at_once(&run).is_some() {
                continue;
            }
            for index in run.indices.clone().rev() {
                let (node, share) = (run.node(index), self.share(self.inputs + index));
                if share.arrives() {
                    self.credit(node.parents[0], share.of_parent(node.link, 0));
                    self.credit(node.parents[1], share.of_parent(node.link, 1));
                }
            }
        }
    }

    /// If a run's parents on each side are blank, or lie evenly and are older than the run.
    #[inline(always)]
    fn credit_parents_at_once(&mut self, run: &NodeRun) -> Option<()> {
        let (first, last) = (run.node(run.indices.start), run.node(run.indices.end - 1));
        let (own, strides) =
            (self.inputs + run.indices.start..self.inputs + run.indices.end, run.parent_strides()?);
        let start_of =
            |side: usize| match (self.place(first.parents[side]), self.place(last.parents[side])) {
                (Some(start), Some(end)) => {
                    let is_even = start as u64 + u64::from(strides[side]) * (own.len() as u64 - 1)
                        == end as u64;
                    (is_even && end < own.start && first.parents[side].is_like(last.parents[side]))
                        .then_some(Some(start))
                }
                _ => (strides[side] == 0 && first.parents[side].is_blank()).then_some(None),
            };
        let starts = [start_of(0)?, start_of(1)?];
        for (side, start) in starts.into_iter().enumerate() {
            if let Some(start) = start {
                self.shares.pass_on(own.clone(), (start, strides[side] as usize), first.link, side);
            }
        }
        Some(())
    }

    /// Counts the values that have a good enough exemption, and those compared with one that counts.
    fn apply_exemptions(&mut self, graph: &Graph, enough: Exemption) {
        let next_compared = self.rings(graph);

        let mut pending: Vec<usize> = Vec::new();
        for (place, exemption) in graph.exemptions().enumerate() {
            pending.extend((exemption >= enough).then_some(place));
            if self.share(place).arrives() {
                pending.extend(next_compared.get(place).map(|&compared| compared as usize));
            }
            while let Some(place) = pending.pop() {
                if !self.share(place).arrives() {
                    self.shares.add(place, Share::UNCOUNTED);
                    pending.extend(next_compared.get(place).map(|&compared| compared as usize));
                    let parents = place
                        .checked_sub(self.inputs)
                        .into_iter()
                        .flat_map(|index| graph.nodes.get(index).parents);
                    pending.extend(parents.filter_map(|parent| self.place(parent)));
                }
            }
        }
    }

    /// Links the values that branches chose between, directly or not, in rings.
    fn rings(&self, graph: &Graph) -> Vec<u32> {
        let count = if graph.compared_pairs.is_empty() { 0 } else { self.shares.len() as u32 };
        let mut next: Vec<u32> = (0..count).collect();
        let mut groups = DisjointSets::new(count as usize);
        for pair in &graph.compared_pairs {
            let place = |tag| self.place(tag).expect("compared values carry inputs");
            let [a, b] = pair.map(|tag| groups.leader(place(tag)));
            if a != b {
                groups.join(a, b);
                next.swap(a, b);
            }
        }
        next
    }
}

/// Whether a value may count that does not flow into the result.
fn has_excuses(graph: &Graph) -> bool {
    graph.has_exemptions() || !graph.compared_pairs.is_empty()
}

/// Adds some places to those that have been seen. Returns them in parts, each with whether it is new.
pub fn sightings(
    is_seen: &mut FixedBitSet,
    places: Range<usize>,
) -> impl Iterator<Item = (Range<usize>, bool)> {
    let step = if is_seen.contains_any_in_range(places.clone()) { 1 } else { places.len().max(1) };
    places.step_by(step).map(move |start| {
        let is_new = !is_seen[start];
        is_seen.insert_range(start..start + step);
        (start..start + step, is_new)
    })
}

/// Union-find, over places.
struct DisjointSets {
    leaders: Vec<u32>,
}

impl DisjointSets {
    fn new(count: usize) -> DisjointSets {
        DisjointSets { leaders: (0..count as u32).collect() }
    }

    fn leader(&mut self, mut place: usize) -> usize {
        while self.leaders[place] as usize != place {
            self.leaders[place] = self.leaders[self.leaders[place] as usize];
            place = self.leaders[place] as usize;
        }
        place
    }

    fn join(&mut self, a: usize, b: usize) {
        let [a, b] = [a, b].map(|place| self.leader(place));
        self.leaders[a.max(b)] = a.min(b) as u32;
    }
}
