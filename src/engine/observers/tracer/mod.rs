//! Records one block for a [`Trace`]: its accesses, and its arrays' contents after each step.
//!
//! A barrier ends a step. So does a shuffle by the one warp that is followed, whose lanes count as
//! one more array: each writes the value that it offers, and then reads its own and its partner's.
//! `recorder` watches the run, and `assemble` makes the trace once lineage is known.

mod assemble;
mod recorder;
mod shuffles;

use recorder::Tracer;

use super::journal::{JournalKeeper, MAX_INSTRUCTIONS};
use super::trace::{Trace, TraceTarget};
use crate::base::finding::{Finding, Kind};
use crate::base::value::Value;
use crate::engine::checkers::flow::graph::Tag;
use crate::engine::checkers::{Checkers, Combine, Correctness};
use crate::engine::sim::{Course, Event, Memory, Observer, Sites};

/// The checkers, with a tracer that looks at what they know.
pub struct Traced {
    pub checkers: Checkers,
    /// The checkers and the tracer are shown nothing.
    pub is_off: bool,
    /// It watches in their place, when a run is played again.
    pub journal: Option<Box<JournalKeeper>>,
    combine: Combine,
    tracer: Option<Tracer>,
}

impl Observer for Traced {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        if self.is_off {
            if let Some(journal) = &mut self.journal {
                journal.record(event, memory);
            }
            return;
        }
        // First, since it reads what the checkers are about to forget.
        match (event, &mut self.tracer) {
            (Event::PredicateRead(..), _) | (_, None) => {}
            (Event::Issued(step, ..), Some(tracer)) => tracer.issued(step.block),
            (Event::Computed(step, compute, _), Some(tracer)) => {
                tracer.computed(step.block, step.warp, compute)
            }
            (_, Some(tracer)) => {
                tracer.record(event, memory, &self.checkers.flow, self.checkers.contested())
            }
        }
        self.checkers.observe(event, memory);
    }

    fn needs_every_instruction(&self) -> bool {
        self.tracer.is_some()
            || self.journal.as_ref().is_some_and(|journal| journal.watches_a_block())
            || self.checkers.needs_every_instruction()
    }

    fn course(&mut self, steps: u64) -> Course {
        let is_full =
            self.journal.as_ref().is_some_and(|it| it.is_full() || steps >= MAX_INSTRUCTIONS);
        if is_full { Course::Halt } else { Course::Continue }
    }
}

impl Traced {
    pub fn new(combine: Combine, target: Option<TraceTarget>) -> Traced {
        let watched = target.map(|target| (target.launch, target.block));
        Traced {
            checkers: Checkers::new(combine, watched),
            is_off: false,
            journal: None,
            combine,
            tracer: target.map(Tracer::new),
        }
    }

    /// `stops` are the findings of launches that did not run to their end.
    pub fn finish(
        self,
        stops: Vec<Finding>,
        correctness: &Correctness,
        sites: &Sites,
    ) -> (Vec<Finding>, Option<Trace>) {
        let (findings, reach) = self.checkers.finish(stops, correctness, sites);
        let graph = &self.checkers.flow.graph;
        let has_foreign = findings.iter().any(|finding| finding.kind == Kind::ForeignValue);
        let is_foreign = |tag: Tag, value: Value| match (self.combine, correctness) {
            _ if !has_foreign || tag.is_junk() => false,
            (Combine::Sum, _) => !tag.is_data() && value.to_f64() != 0.0,
            // The constant won, so it is the result.
            (_, Correctness::Wrong { result: Some(result), .. }) => {
                result.to_f64() == value.to_f64()
            }
            _ => false,
        };
        let finish = |tracer: Tracer| tracer.finish(graph, reach.as_ref(), &is_foreign, sites);
        (findings, self.tracer.and_then(finish))
    }
}
