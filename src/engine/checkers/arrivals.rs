//! Lineage for a whole program, which has many arrays of inputs and fetches many results.
//!
//! Its host asks how the inputs arrive in any set of fetches. If it finds fault, it narrows the graph
//! to one array and its results, and the findings are then made as for any reduction.

use std::ops::Range;

use super::flow::Dataflow;
use super::flow::graph::{Exemption, Origin, Tag};
use super::reach::{Reach, Share};
use super::{Correctness, HeldTags, HostAccess, numeric_report};
use crate::base::finding::Finding;
use crate::base::value::Column;
use crate::engine::sim::{Memory, Site, Sites};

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

    /// Whether it is uploaded data, as it was.
    pub fn is_input(&self) -> bool {
        self.tags.iter().all(|tag| matches!(tag.origin(), Origin::Input(_)))
    }

    /// Leaves the other elements with no history.
    pub fn keep(&mut self, is_used: &[bool]) {
        let unused = self.tags.iter_mut().zip(is_used).filter(|(_, is_used)| !**is_used);
        unused.for_each(|(tag, _)| *tag = Tag::PLAIN);
    }

    pub fn append(&mut self, more: Fetched) {
        self.values.bytes.extend(more.values.bytes);
        self.tags.extend(more.tags);
    }

    /// The values that carry inputs.
    pub fn data(&self) -> Column {
        self.values_where(Tag::is_data)
    }

    /// Those, and the constants among them.
    pub fn used(&self) -> Column {
        self.values_where(|tag| tag != Tag::PLAIN)
    }

    fn values_where(&self, is_wanted: impl Fn(Tag) -> bool) -> Column {
        let all = self.values.values().zip(&self.tags);
        Column::new(self.values.ty, all.filter(|(_, tag)| is_wanted(**tag)).map(|(value, _)| value))
    }
}

/// What became of one input, in a byte, since there may be hundreds of millions.
#[derive(Clone, Copy)]
pub struct Arrival(u8);

impl Arrival {
    const ARRIVES: u8 = 1;
    const REPEATS: u8 = 2;
    const UNCOUNTED: u8 = 4;
    const READ: u8 = 8;
    const COMPARED: u8 = 16;
    const COMBINED: u8 = 32;

    fn new(share: Share, was_read: bool, exemption: Exemption) -> Arrival {
        let facts = [
            (share.arrives(), Arrival::ARRIVES),
            (share.repeats(), Arrival::REPEATS),
            (share.uncounted, Arrival::UNCOUNTED),
            (was_read, Arrival::READ),
            (exemption != Exemption::None, Arrival::COMPARED),
        ];
        Arrival(facts.into_iter().map(|(holds, bit)| u8::from(holds) * bit).sum())
    }

    pub fn arrives(&self) -> bool {
        self.0 & Arrival::ARRIVES != 0
    }

    pub fn repeats(&self) -> bool {
        self.0 & Arrival::REPEATS != 0
    }

    /// Whether it arrives by anything but additions.
    pub fn is_uncounted(&self) -> bool {
        self.0 & Arrival::UNCOUNTED != 0
    }

    pub fn was_read(&self) -> bool {
        self.0 & Arrival::READ != 0
    }

    pub fn was_compared(&self) -> bool {
        self.0 & Arrival::COMPARED != 0
    }

    /// With another value that carries inputs.
    pub fn was_combined(&self) -> bool {
        self.0 & Arrival::COMBINED != 0
    }
}

impl Dataflow {
    pub const MAX_INPUTS: usize = Tag::MAX_INPUTS;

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
        let mut arrivals: Vec<Arrival> =
            inputs.map(|((share, &was_read), it)| Arrival::new(share, was_read, it)).collect();
        for parent in self.graph.nodes.iter().flat_map(|(_, node)| node.parents) {
            if let Origin::Input(index) = parent.origin() {
                arrivals[index].0 |= Arrival::COMBINED;
            }
        }
        Some(arrivals)
    }

    /// Where one of these values, or one that a kernel printed, first left the finite numbers.
    pub fn non_finite(
        &self,
        values: &[HeldTags],
        is_data_finite: bool,
        sites: &Sites,
    ) -> Option<Finding> {
        let all =
            values.iter().flat_map(HeldTags::iter).chain(self.printed_non_finite.iter().copied());
        let mut all = all.peekable();
        all.peek()?;
        numeric_report::non_finite(self, all, is_data_finite, sites)
    }

    /// An instruction that loads inputs.
    pub fn reader_of_inputs(&self) -> Option<Site> {
        let trail = &self.graph.trail;
        Some(trail.first_load(trail.was_read.iter().position(|&was_read| was_read)?)?.site)
    }

    pub fn first_unread_input(&self) -> Option<usize> {
        self.graph.trail.was_read.iter().position(|&was_read| !was_read)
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

        if inputs.len() < self.graph.input_count() {
            self.graph.keep_inputs(&inputs);
        }
    }
}
