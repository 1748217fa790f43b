//! From what was recorded, and what became of each value, to a [`Trace`].

use std::collections::BTreeSet;

use super::recorder::{Held, Recorded, RecordedAccess, TracedArray, Tracer};
use super::shuffles;
use crate::base::value::Value;
use crate::engine::checkers::flow::graph::{Graph, Tag};
use crate::engine::checkers::reach::Reach;
use crate::engine::observers::trace::{Array, Home, Slot, SlotAccess, StepEnd, Trace, TraceStep};
use crate::engine::sim::{Site, Sites};

impl Tracer {
    /// `None` if the block never ran.
    pub fn finish(
        self,
        graph: &Graph,
        reach: Option<&Reach>,
        is_foreign: &dyn Fn(Tag, Value) -> bool,
        sites: &Sites,
    ) -> Option<Trace> {
        self.steps.first()?;
        let holds_dropped =
            reach.map(|reach| reach.descendants(graph, |input| !reach.share(input).arrives()));
        let fate = |tag: Option<Tag>| {
            let reach = reach?;
            let holds_dropped = holds_dropped.as_ref()?;
            let place = reach.place(tag?)?;
            Some((
                holds_dropped[place] && !reach.share(place).arrives(),
                reach.share(place).repeats(),
            ))
        };
        let kept: Vec<usize> = (0..self.arrays.len()).filter(|&at| self.is_telling(at)).collect();
        let arrays: Vec<Array> = kept.iter().map(|&at| self.arrays[at].describe()).collect();

        // With no step, as the block found them.
        let contents = |step: Option<&Recorded>| -> Vec<Vec<Slot>> {
            let slot = |at: usize, array: &Array, index: i64| {
                let traced = &self.arrays[at];
                let offset = (index * traced.stride()) as usize;
                let held = step.and_then(|step| step.contents.get(&(at, offset)));
                let Held { bits, tag } =
                    held.or(traced.touched.get(&offset)).copied().unwrap_or_default();
                let value = Value::from_bits(array.ty, bits & traced.ty.mask());
                let (dropped, doubled) = fate(tag).unwrap_or_default();
                let contested = step.zip(traced.region).is_some_and(|(step, region)| {
                    step.contested.contains(&(region, offset as i64))
                });
                Slot {
                    value,
                    unwritten: tag.is_none(),
                    junk: tag.is_some_and(Tag::is_junk),
                    foreign: tag.is_some_and(|tag| is_foreign(tag, value)),
                    dropped,
                    doubled,
                    contested,
                }
            };
            let slots = |(&at, array): (&usize, &Array)| {
                array.indices.iter().map(|&index| slot(at, array, index)).collect()
            };
            kept.iter().zip(&arrays).map(slots).collect()
        };
        let span = |site: Site| sites.place(site).map(|place| place.span.clone());
        let access = |access: &RecordedAccess| {
            Some(SlotAccess {
                thread: access.thread,
                array: kept.iter().position(|&at| at == access.array)?,
                slot: access.offset.div_euclid(self.arrays[access.array].stride()),
                writes: access.writes,
                span: span(access.site),
            })
        };
        let step = |recorded: &Recorded| TraceStep {
            barrier: recorded.barrier.and_then(span),
            end: if recorded.is_shuffle { StepEnd::Shuffle } else { StepEnd::Barrier },
            moment: recorded.moment,
            accesses: recorded.accesses.iter().filter_map(access).collect(),
            slots: contents(Some(recorded)),
        };
        let mut trace = Trace {
            target: self.target,
            kernel: self.kernel.clone(),
            threads: self.threads,
            start: contents(None),
            steps: self.steps.iter().map(step).collect(),
            arrays: arrays.clone(),
            truncated: self.truncated,
        };
        shuffles::prune(&mut trace);
        Some(trace)
    }

    /// Whether an array is part of the reduction. Every block loads from global memory and stores
    /// to it, so that counts only if the block reduces there, or if shuffles need somewhere to end.
    fn is_telling(&self, array: usize) -> bool {
        let has = |home| self.arrays.iter().any(|array| array.home == home);
        let stores_to = |step: &&Recorded| {
            step.accesses.iter().any(|access| access.array == array && access.writes)
        };
        let storing_steps = self.steps.iter().filter(stores_to).count();
        match self.arrays[array].home {
            Home::Lanes | Home::Shared => true,
            Home::Global if has(Home::Lanes) => storing_steps > 0,
            Home::Global if has(Home::Shared) => storing_steps > 1,
            // A kernel that only fills an array reduces nothing.
            Home::Global => {
                self.steps.iter().flat_map(|step| &step.accesses).any(|one| !one.writes)
            }
        }
    }
}

impl TracedArray {
    /// From one slot's offset to the next.
    fn stride(&self) -> i64 {
        if self.home == Home::Lanes { 1 } else { self.ty.bytes() as i64 }
    }

    fn describe(&self) -> Array {
        let ty = self.ty.likely_element();
        let touched: BTreeSet<i64> =
            self.touched.keys().map(|&offset| offset as i64 / self.stride()).collect();
        let indices = match (self.home, touched.last()) {
            (Home::Shared, Some(&last)) => (0..=last).collect(),
            _ => touched.into_iter().collect(),
        };
        Array { name: self.name.clone(), ty, home: self.home, indices, is_partial: self.is_partial }
    }
}
