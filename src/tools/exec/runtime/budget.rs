//! Watches a launch: shows its progress, and stops it when it is past the budget.
//!
//! The budget counts warp instructions, so a program stops at the same point on any machine. A launch
//! whose first blocks show that it cannot fit is stopped at once.

use crate::base::words::{counted, counted_as, large_count};
use crate::engine::observers::accesses::AccessRecorder;
use crate::engine::sim::{Event, Memory, Observer};
use crate::tools::exec::program::ProgramMemory;
use crate::tools::exec::{Console, Halt, ProgramEnd};

/// Before this many steps, a few heavy blocks could mislead the estimate.
const STEPS_BEFORE_ESTIMATING: u64 = 8_000_000;

pub struct Supervisor<'a> {
    pub recorder: AccessRecorder,
    pub program: &'a dyn ProgramMemory,
    pub console: &'a dyn Console,
    pub kernel: &'a str,
    /// Which launch of the program this is, from 1.
    pub number: usize,
    pub blocks: u64,
    pub budget: u64,
    /// By earlier launches.
    pub spent: u64,
    pub progress: LaunchProgress,
}

#[derive(Default)]
pub struct LaunchProgress {
    blocks_started: u64,
    blocks_finished: u64,
    /// Why it was halted, unless by an illegal access.
    pub end: Option<ProgramEnd>,
}

impl Observer for Supervisor<'_> {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::BlockStarted(..) => self.progress.blocks_started += 1,
            Event::BlockFinished(_) => self.progress.blocks_finished += 1,
            _ => {}
        }
        self.recorder.observe(event, memory);
    }

    fn needs_every_instruction(&self) -> bool {
        self.recorder.needs_every_instruction()
    }

    fn may_continue(&mut self, steps: u64) -> bool {
        let Supervisor { kernel, number, blocks, .. } = *self;
        let finished = self.progress.blocks_finished;
        self.console
            .progress(&format!("launch {number}, `{kernel}`: {finished} of {blocks} blocks"));
        self.progress.end =
            self.program.end().or_else(|| self.overrun(steps).map(ProgramEnd::Stopped));
        // A GPU stops at the first illegal address too.
        self.progress.end.is_none() && self.recorder.fatal().is_none()
    }
}

impl Supervisor<'_> {
    fn overrun(&self, steps: u64) -> Option<Halt> {
        let Supervisor { kernel, blocks, spent, .. } = *self;
        let estimate = (steps / self.progress.blocks_started).saturating_mul(blocks).max(steps);
        let certain = if steps < STEPS_BEFORE_ESTIMATING { steps } else { estimate };
        if spent.saturating_add(certain) <= self.budget {
            return None;
        }
        let budget = format!("the budget of {} warp instructions", large_count(self.budget));
        Some(if self.progress.blocks_finished == 0 && steps >= spent.min(STEPS_BEFORE_ESTIMATING) {
            Halt::Stalled(format!(
                "no block of `{kernel}` has finished after {}, so it cannot fit {budget}: look for \
                 an endless loop, or give each thread less work",
                large_count(steps)
            ))
        } else if estimate > self.budget / 2 {
            Halt::Budget(format!(
                "one launch of `{kernel}`, with {}, needs about {}, which is past what is left of \
                 {budget}: shrink the data",
                counted(blocks as usize, "block"),
                large_count(estimate)
            ))
        } else {
            self::spent(self.number, self.budget)
        })
    }
}

/// Why a program is stopped whose launches each fit the budget.
pub fn spent(launches: usize, budget: u64) -> Halt {
    Halt::Budget(format!(
        "{} used up the budget of {} warp instructions: shrink the data, or launch less often",
        counted_as(launches as u64, "launch", "launches"),
        large_count(budget)
    ))
}
