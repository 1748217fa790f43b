//! Lineage for a whole program, which has many arrays of inputs and fetches many results.
//!
//! Its host asks how the inputs arrive in any set of fetches. If it finds fault, it narrows the graph
//! to one array and its results, and the findings are then made as for any reduction.

use std::ops::Range;

use super::flow::Dataflow;
use super::flow::graph::{Exemption, Origin, Tag};
use super::reach::{Reach, Share};
use super::{Correctness, HostAccess};
use crate::base::value::Column;
use crate::engine::sim::{Memory, Site};

/// The values that one copy brought to the host, and where each came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Fetched {
    pub values: Column,
    tags: Vec<Tag>,
}

impl Fetched {
    pub fn data_count(&self) -> usize {
        self.tags.iter().filter(|tag| tag.is_data()).count()
    }

    pub fn has_data(&self) -> bool {
        self.tags.iter().any(|tag| tag.is_data())
    }

    /// The values that carry inputs.
    pub fn data(&self) -> Column {
        let all = self.values.values().zip(&self.tags);
        Column::new(self.values.ty, all.filter(|(_, tag)| tag.is_data()).map(|(value, _)| value))
    }
}

/// What became of one input.
#[derive(Clone, Copy)]
pub struct Arrival {
    share: Share,
    pub was_read: bool,
    pub was_compared: bool,
    /// With another value that carries inputs.
    pub was_combined: bool,
}

impl Arrival {
    pub fn arrives(&self) -> bool {
        self.share.arrives()
    }

    pub fn repeats(&self) -> bool {
        self.share.repeats()
    }
}

impl Dataflow {
    pub fn fetched(&mut self, access: &HostAccess, memory: &Memory) -> Fetched {
        let bytes = memory.regions[access.region].bytes[access.bytes.clone()].to_vec();
        Fetched { values: Column { ty: access.ty, bytes }, tags: self.element_tags(access, memory) }
    }

    /// Tells whether it meets a value that carries inputs for the first time.
    fn first_sight(&self) -> impl FnMut(Tag) -> bool + use<> {
        let inputs = self.graph.input_count();
        let mut is_seen = vec![false; inputs + self.graph.nodes.count()];
        move |tag| {
            let place = tag.place(inputs).filter(|_| tag.is_data());
            place.is_some_and(|place| !std::mem::replace(&mut is_seen[place], true))
        }
    }

    fn reach_of<'a>(&self, fetches: impl Iterator<Item = &'a Fetched>) -> Option<Reach> {
        let mut is_new = self.first_sight();
        let results = fetches.flat_map(|fetched| &fetched.tags).copied().filter(|&tag| is_new(tag));
        Reach::of_values(self, results, &Correctness::Unjudged)
    }

    /// Leaves out each value that is a part of another, as partial sums are of their total.
    pub fn keep_outermost(&self, fetches: Vec<&mut Fetched>) {
        let Some(reach) = self.reach_of(fetches.iter().map(|fetched| &**fetched)) else { return };
        for fetched in fetches {
            let mut is_new = self.first_sight();
            for tag in fetched.tags.iter_mut().filter(|tag| tag.is_data()) {
                let share = reach.place(*tag).map(|place| reach.share(place));
                if share.is_some_and(|share| share.times > 1 || share.uncounted) || !is_new(*tag) {
                    *tag = Tag::PLAIN;
                }
            }
        }
    }

    /// One for each input, or `None` if lineage cannot tell.
    pub fn arrivals<'a>(&self, fetches: impl Iterator<Item = &'a Fetched>) -> Option<Vec<Arrival>> {
        let reach = self.reach_of(fetches)?;
        let inputs = reach.inputs().zip(&self.graph.trail.was_read).zip(self.graph.exemptions());
        let mut arrivals: Vec<Arrival> = inputs
            .map(|((share, &was_read), exemption)| Arrival {
                share,
                was_read,
                was_compared: exemption != Exemption::None,
                was_combined: false,
            })
            .collect();
        for parent in self.graph.nodes.iter().flat_map(|(_, node)| node.parents) {
            if let Origin::Input(index) = parent.origin() {
                arrivals[index].was_combined = true;
            }
        }
        Some(arrivals)
    }

    /// An instruction that loads inputs.
    pub fn reader_of_inputs(&self) -> Option<Site> {
        let trail = &self.graph.trail;
        Some(trail.first_load(trail.was_read.iter().position(|&was_read| was_read)?)?.site)
    }

    /// Makes these the only inputs, numbered from 0, and these the results. No kernel may run after.
    pub fn focus<'a>(&mut self, inputs: Range<usize>, fetches: impl Iterator<Item = &'a Fetched>) {
        let mut is_new = self.first_sight();
        let fetches: Vec<&Fetched> = fetches.collect();
        // A fetch with no data in it is of something else, unless all are so.
        let any_has_data = fetches.iter().any(|fetched| fetched.has_data());
        let relevant = fetches.into_iter().filter(|fetched| fetched.has_data() || !any_has_data);
        let all =
            relevant.flat_map(|fetched| fetched.tags.iter().copied().zip(fetched.values.values()));
        self.outputs = all.clone().map(|(tag, value)| (tag.among(&inputs), value)).collect();
        let distinct = all.filter(|&(tag, _)| !tag.is_data() || is_new(tag));
        let results = distinct.map(|(tag, value)| (tag.among(&inputs), value));
        self.results = results.filter(|&(tag, _)| tag != Tag::PLAIN).collect();

        self.graph.keep_inputs(&inputs);
    }
}
