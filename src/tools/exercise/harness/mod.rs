//! What calls a learner's code. Nothing is inferred from that code: the call is the one that the
//! task states.

mod kernel;
mod lab;
mod launch;
mod program;
mod task;

pub use kernel::KernelHarness;
pub use lab::LabHarness;
pub use launch::StatedLaunch;
#[cfg(all(feature = "cli", target_os = "linux"))]
pub use program::{AnswerKey, HostWork};
pub use program::{GivenFile, ProgramHarness};
pub use task::Task;

use super::trial::Trial;
use crate::base::value::Column;
use crate::reduction::{DataShape, lengths};

pub enum Harness {
    /// A lab's own fixed host.
    Lab(LabHarness),
    /// One launch of one kernel.
    Kernel(KernelHarness),
    /// The teacher's `main`, which calls the learner's host function.
    Program(ProgramHarness),
}

impl Harness {
    /// In words, for the learner.
    pub fn describe(&self, trials: &[Trial]) -> String {
        match self {
            Harness::Lab(lab) => lab.promise.clone(),
            Harness::Kernel(kernel) => kernel.launch.describe(&kernel.task, trials),
            Harness::Program(program) => program.describe(),
        }
    }

    /// What its trials compute, unless that is for a lab to say.
    pub fn task(&self) -> Option<&Task> {
        match self {
            Harness::Lab(_) => None,
            Harness::Kernel(kernel) => Some(&kernel.task),
            Harness::Program(program) => Some(&program.task),
        }
    }

    /// A column for each input.
    pub fn input(&self, trial: &Trial) -> Vec<Column> {
        match self {
            Harness::Lab(lab) => lab.problem(trial).map(|it| it.columns).unwrap_or_default(),
            Harness::Kernel(kernel) => kernel.task.data(trial, 0),
            Harness::Program(program) => program.task.data(trial, 0),
        }
    }

    /// The block of a trial that names none.
    pub fn block(&self) -> u32 {
        match self {
            Harness::Kernel(kernel) => kernel.launch.block,
            _ => StatedLaunch::default().block,
        }
    }

    /// A length and data that overflow a narrow count, for a group that names no lengths.
    pub fn large_count(&self) -> Option<(usize, DataShape)> {
        let Task { op, ty, result, .. } = *self.task()?;
        let blocks = match self {
            Harness::Kernel(kernel) if !kernel.task.has_rows => kernel.launch.grid.unwrap_or(1),
            _ => 1,
        };
        lengths::large_count(op?, [ty, result], blocks as usize)
    }

    /// The lengths of a trial that names none.
    pub fn lengths(&self, block: u32) -> Vec<usize> {
        match self {
            Harness::Lab(_) => lengths::awkward(block as usize, 2),
            Harness::Kernel(kernel) => kernel.launch.lengths(block),
            Harness::Program(program) => program.lengths(),
        }
    }
}
