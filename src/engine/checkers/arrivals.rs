//! Lineage for a whole program, which has many arrays of inputs and fetches many results.
//!
//! Its host asks how the inputs arrive in any set of fetches. If it finds fault, it narrows the graph
//! to one array and its results, and the findings are then made as for any reduction.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::flow::graph::{Origin, Tag};
use super::flow::{Dataflow, TagRuns};
use super::reach::{Reach, Share, sightings};
use super::shadow::Record;
use super::{HeldTags, HostAccess, numeric_report};
use crate::base::finding::Finding;
use crate::base::value::Column;
use crate::engine::sim::{Memory, Site, Sites};

/// The values that one copy brought to the host, and where each came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Fetched {
    pub values: Column,
    tags: TagRuns,
}

impl Fetched {
    pub fn data_count(&self) -> usize {
        self.tags.runs().filter(|(first, _)| first.is_data()).map(|(_, count)| count).sum()
    }

    pub fn has_data(&self) -> bool {
        self.tags.any(Tag::is_data)
    }

    /// Whether it is uploaded data, as it was.
    pub fn is_input(&self) -> bool {
        !self.tags.any(|tag| !matches!(tag.origin(), Origin::Input(_)))
    }

    /// Leaves the other elements with no history.
    pub fn keep(&mut self, is_used: &[bool]) {
        let kept = |(at, tag)| if is_used.get(at) == Some(&false) { Tag::PLAIN } else { tag };
        self.tags = self.tags.iter().enumerate().map(kept).collect();
    }

    pub fn append(&mut self, more: Fetched) {
        self.values.bytes.extend(more.values.bytes);
        self.tags.append(more.tags);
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
        let all = self.values.values().zip(self.tags.iter());
        Column::new(self.values.ty, all.filter(|(_, tag)| is_wanted(*tag)).map(|(value, _)| value))
    }
}

/// What became of the inputs. Each set has a bit for every one.
#[derive(Clone)]
pub struct InputFates {
    pub arrived: FixedBitSet,
    pub repeated: FixedBitSet,
    /// Whether any arrives by anything but additions.
    pub has_uncounted: bool,
}

impl Dataflow {
    pub const MAX_INPUTS: usize = Tag::MAX_INPUTS;

    /// If the values are not needed they are left as zeros, which take no memory.
    pub fn fetched(&mut self, access: &HostAccess, needs_values: bool, memory: &Memory) -> Fetched {
        let held = memory.regions[access.region].contents(access.bytes.clone());
        let bytes = if needs_values { held.to_vec() } else { vec![0; held.len()] };
        Fetched { values: Column { ty: access.ty, bytes }, tags: self.element_tags(access, memory) }
    }

    /// Tells whether it meets a value that carries inputs for the first time.
    fn first_sight(&self) -> impl FnMut(Tag) -> bool + use<> {
        let inputs = self.graph.input_count();
        let mut is_seen = FixedBitSet::with_capacity(inputs + self.graph.nodes.count());
        move |tag| tag.place(inputs).is_some_and(|place| tag.is_data() && !is_seen.put(place))
    }

    fn reach_of<'a>(&self, fetches: impl Iterator<Item = &'a Fetched>) -> Option<Reach> {
        let results =
            fetches.flat_map(|fetched| fetched.tags.runs()).filter(|(first, _)| first.is_data());
        Reach::of_results(self, results)
    }

    /// Leaves out each value that is a part of another, as partial sums are of their total.
    pub fn keep_outermost(&self, fetches: Vec<&mut Fetched>) {
        if fetches.iter().map(|fetched| fetched.data_count()).sum::<usize>() < 2 {
            return;
        }
        let Some(reach) = self.reach_of(fetches.iter().map(|fetched| &**fetched)) else { return };
        let is_inner = |share: Share| share.times > 1 || share.uncounted;
        for fetched in fetches {
            let (all, mut is_seen) = (std::mem::take(&mut fetched.tags), reach.no_places());
            for (first, count) in all.runs() {
                let Some(start) = reach.place(first).filter(|_| first.is_data()) else {
                    fetched.tags.push(first, count);
                    continue;
                };
                for (places, share) in reach.runs(start..start + count) {
                    for (part, is_new) in sightings(&mut is_seen, places) {
                        let is_kept = is_new && !is_inner(share);
                        fetched.tags.push(
                            if is_kept { first.after(part.start - start) } else { Tag::PLAIN },
                            part.len(),
                        );
                    }
                }
            }
        }
    }

    /// Whether a comparison has looked at an input itself.
    pub fn has_compared_input(&self) -> bool {
        self.graph.has_exempt_input()
    }

    /// `None` if lineage cannot tell.
    pub fn arrivals<'a>(&self, fetches: impl Iterator<Item = &'a Fetched>) -> Option<InputFates> {
        let reach = self.reach_of(fetches)?;
        Some(InputFates {
            arrived: reach.inputs_where(Share::arrives),
            repeated: reach.inputs_where(Share::repeats),
            has_uncounted: !reach.inputs_where(|share| share.uncounted).is_clear(),
        })
    }

    pub fn read_inputs(&self) -> &FixedBitSet {
        &self.graph.trail.was_read
    }

    /// The inputs that some operation has worked on.
    pub fn combined_inputs(&self) -> FixedBitSet {
        let mut combined = FixedBitSet::with_capacity(self.graph.input_count());
        for parent in self.graph.nodes.iter().flat_map(|(_, node)| node.parents) {
            if let Origin::Input(input) = parent.origin() {
                combined.insert(input);
            }
        }
        combined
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
        Some(trail.first_load(trail.was_read.minimum()?)?.site)
    }

    pub fn first_unread_input(&self) -> Option<usize> {
        self.graph.trail.was_read.zeroes().next()
    }

    /// Makes these the only inputs, numbered from 0, and these the results. No kernel may run after.
    pub fn focus<'a>(&mut self, inputs: Range<usize>, fetches: impl Iterator<Item = &'a Fetched>) {
        let mut is_new = self.first_sight();
        let fetches: Vec<&Fetched> = fetches.collect();
        // A fetch with no data in it is of something else, unless all are so.
        let any_has_data = fetches.iter().any(|fetched| fetched.has_data());
        let relevant = fetches.into_iter().filter(|fetched| fetched.has_data() || !any_has_data);
        let all = relevant.flat_map(|fetched| fetched.tags.iter().zip(fetched.values.values()));
        self.outputs = all.clone().map(|(tag, value)| (tag.among(&inputs), value)).collect();
        let distinct = all.filter(|&(tag, _)| !tag.is_data() || is_new(tag));
        let results = distinct.map(|(tag, value)| (tag.among(&inputs), value));
        self.results = results.filter(|&(tag, _)| tag != Tag::PLAIN).collect();

        if inputs.len() < self.graph.input_count() {
            self.graph.keep_inputs(&inputs);
        }
    }
}
