//! Walks the graph back from the result, to learn how often each value enters it.

use std::collections::BTreeSet;

use super::flow::Dataflow;
use super::flow::graph::{Exemption, Graph, Link, NodeRun, Origin, Tag};
use super::{Combine, Correctness};
use crate::base::value::Value;

/// How a value enters the result.
#[derive(Clone, Copy, Default)]
pub struct Share {
    /// As a term, this many times. A compensated sum subtracts as well as adds, and nets to one.
    pub times: i16,
    /// Also in some way that cannot be counted.
    pub uncounted: bool,
}

impl Share {
    const UNCOUNTED: Share = Share { times: 0, uncounted: true };

    pub fn arrives(self) -> bool {
        (self.times != 0) | self.uncounted
    }

    pub fn repeats(self) -> bool {
        self.times > 1 && !self.uncounted
    }

    #[inline(always)]
    fn of_parents(self, link: Link) -> [Share; 2] {
        match link {
            Link::Add => [self; 2],
            Link::Subtract => [self, Share { times: -self.times, ..self }],
            Link::Mix => [Share { times: 0, uncounted: self.arrives() }; 2],
        }
    }
}

/// A share in two bytes, since there is one for each input and each node.
#[derive(Clone, Copy, Default)]
struct PackedShare(i16);

impl PackedShare {
    #[inline(always)]
    fn unpacked(self) -> Share {
        Share { times: self.0 >> 1, uncounted: self.0 & 1 != 0 }
    }

    #[inline(always)]
    fn add(&mut self, Share { times, uncounted }: Share) {
        let times = (self.0 >> 1).saturating_add(times).clamp(-(i16::MAX >> 1), i16::MAX >> 1);
        self.0 = times << 1 | self.0 & 1 | i16::from(uncounted);
    }
}

pub struct Reach {
    /// The inputs, then the nodes.
    shares: Vec<PackedShare>,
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
            shares: vec![PackedShare::default(); inputs + graph.nodes.count()],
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
        let graph = &flow.graph;
        let mut reach = Reach::empty(flow)?;
        let inputs = reach.inputs;
        for tag in values {
            reach.credit(tag, Share { times: 1, uncounted: false });
        }
        for run in graph.nodes.runs().rev() {
            if !flow.is_lane_by_lane && reach.credit_parents_at_once(&run).is_some() {
                continue;
            }
            for index in run.indices.clone().rev() {
                let (node, share) = (run.node(index), reach.share(inputs + index));
                if share.arrives() {
                    let [first, second] = share.of_parents(node.link);
                    reach.credit(node.parents[0], first);
                    reach.credit(node.parents[1], second);
                }
            }
        }
        if !reach.inputs().all(Share::arrives) {
            let is_finite = |result: &Option<Value>| result.is_none_or(|x| x.to_f64().is_finite());
            let is_finite_and_wrong =
                matches!(correctness, Correctness::Wrong { result, .. } if is_finite(result));
            reach.apply_exemptions(
                graph,
                if is_finite_and_wrong { Exemption::Excused } else { Exemption::Tested },
            );
        }
        Some(reach)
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
        for (place, share) in reach.shares.iter_mut().enumerate() {
            share.add(Share { times: 0, uncounted: groups.leader(place) == groups.leader(first) });
        }
        Some(reach)
    }

    /// Makes the inputs that `is_excused` look as if they had arrived once.
    pub fn excuse_inputs(&mut self, is_excused: impl Fn(usize) -> bool) {
        for input in (0..self.inputs).filter(|&input| is_excused(input)) {
            self.shares[input] = PackedShare::default();
            self.shares[input].add(Share::UNCOUNTED);
        }
    }

    /// A value that goes on to another result is no dead end.
    pub fn excuse_nodes_of(&mut self, other: &Reach) {
        for (own, theirs) in self.shares.iter_mut().zip(&other.shares).skip(self.inputs) {
            if !own.unpacked().arrives() && theirs.unpacked().arrives() {
                own.add(Share::UNCOUNTED);
            }
        }
    }

    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Share> {
        self.shares[..self.inputs].iter().map(|share| share.unpacked())
    }

    /// A tag's place in lists that hold the inputs and then the nodes.
    #[inline(always)]
    pub fn place(&self, tag: Tag) -> Option<usize> {
        tag.place(self.inputs)
    }

    #[inline(always)]
    pub fn share(&self, place: usize) -> Share {
        self.shares[place].unpacked()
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
            self.shares[place].add(share);
        } else if let Origin::Mark(index) = tag.origin() {
            self.marks.insert(index);
        }
    }

    /// If a run's parents lie in two rows, both older than the run.
    fn credit_parents_at_once(&mut self, run: &NodeRun) -> Option<()> {
        let (first, count) = (run.node(run.indices.start), run.indices.len());
        let starts = [self.place(first.parents[0])?, self.place(first.parents[1])?];
        let (older, own) = self.shares.split_at_mut(self.inputs + run.indices.start);
        if !run.is_parallel() || starts[0].max(starts[1]) + count > older.len() {
            return None;
        }
        for (side, start) in starts.into_iter().enumerate() {
            for (parent, share) in older[start..start + count].iter_mut().zip(&*own) {
                parent.add(share.unpacked().of_parents(first.link)[side]);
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
                    self.shares[place].add(Share::UNCOUNTED);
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
