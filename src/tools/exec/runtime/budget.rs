//! Watches a launch: shows its progress, and stops it when it is past the budget.
//!
//! The budget counts warp instructions, so a program stops at the same point on any machine. A launch
//! whose first blocks show that it cannot fit is cut short at once. Its last blocks, where bugs
//! at the edge of the data show, then get about as many instructions as its first have had, and
//! the very last what is left of the budget.

use crate::base::words::{counted, counted_as, large_count};
use crate::engine::observers::accesses::AccessRecorder;
use crate::engine::sim::{Course, Event, Memory, Observer};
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
    has_finished_last: bool,
    /// If it has skipped to its last blocks, the step from which it may be halted.
    halts_at: Option<u64>,
    /// Why it was halted, unless by an illegal access.
    end: Option<ProgramEnd>,
}

impl LaunchProgress {
    /// Why a launch of `blocks` was halted, and how far it got.
    pub fn into_end(self, kernel: &str, blocks: u64) -> ProgramEnd {
        match self.end.expect("the supervisor says why it halts a launch") {
            ProgramEnd::Stopped(Halt::Budget(why)) if self.halts_at.is_some() => {
                let last =
                    if self.has_finished_last { "the last among them" } else { "but not the last" };
                let checked = self.blocks_finished;
                ProgramEnd::Stopped(Halt::Budget(format!(
                    "{why}. Of the {blocks} blocks of `{kernel}`, the checkers saw {checked}, {last}"
                )))
            }
            end => end,
        }
    }
}

impl Observer for Supervisor<'_> {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::BlockStarted(..) => self.progress.blocks_started += 1,
            Event::BlockFinished(block) => {
                self.progress.blocks_finished += 1;
                self.progress.has_finished_last |= u64::from(block.index) + 1 == self.blocks;
            }
            _ => {}
        }
        self.recorder.observe(event, memory);
    }

    fn needs_every_instruction(&self) -> bool {
        self.recorder.needs_every_instruction()
    }

    fn course(&mut self, steps: u64) -> Course {
        let Supervisor { kernel, number, blocks, .. } = *self;
        let finished = self.progress.blocks_finished;
        self.console
            .progress(&format!("launch {number}, `{kernel}`: {finished} of {blocks} blocks"));
        if let Some(end) = self.program.end() {
            self.progress.end = Some(end);
            return Course::Halt;
        }
        // A GPU stops at the first illegal address too.
        if self.recorder.fatal().is_some() {
            return Course::Halt;
        }
        if let Some(last_step) = self.progress.halts_at {
            let awaits_last = !self.progress.has_finished_last && self.spent + steps < self.budget;
            return if steps < last_step || awaits_last { Course::Continue } else { Course::Halt };
        }
        let Some(halt) = self.overrun(steps) else { return Course::Continue };
        self.progress.end = Some(ProgramEnd::Stopped(halt));
        if finished == 0 || self.progress.blocks_started == blocks {
            return Course::Halt;
        }
        // The blocks that are running finish first.
        let each = steps / finished;
        self.progress.halts_at = Some(steps + steps.min(STEPS_BEFORE_ESTIMATING).max(2 * each));
        Course::SkipToEnd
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
