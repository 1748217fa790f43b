//! An exercise on host code: the teacher's `main` calls the learner's function.
//!
//! The two share a process, so nothing that the process says of itself is believed. The lab gives it
//! data, and judges what it prints against an answer that the process never holds.

use std::sync::{Arc, OnceLock};

use super::Task;

/// One of the teacher's files.
#[derive(Clone)]
pub struct GivenFile {
    pub path: String,
    pub text: Arc<str>,
}

#[cfg_attr(not(all(feature = "cli", target_os = "linux")), expect(dead_code))]
pub struct ProgramHarness {
    pub task: Task,
    pub main: GivenFile,
    /// With no operation, the reference or else the solution: the learner's file must make `main`
    /// print what this one does. A handout has no solution.
    pub model: Option<GivenFile>,
    /// How far a printed fraction may be from the model's, as a part of its size.
    pub tolerance: f64,
    /// What `main` prints with the model in each trial, found once for a whole class.
    pub expected: OnceLock<Result<Vec<String>, String>>,
}

impl ProgramHarness {
    pub fn describe(&self) -> String {
        let input = if self.task.has_rows { "matrices" } else { "inputs" };
        format!(
            "A `main` in another file calls your host function on {input} of many sizes. Keep the \
             function's name and parameters, and do the work on the GPU. The kernels and their \
             launches are yours to change."
        )
    }

    /// Around the usual block sizes, and then enough for a second pass to need several blocks.
    pub fn lengths(&self) -> Vec<usize> {
        match self.task.has_rows {
            true => vec![1, 33, 256, 1025],
            false => vec![1, 3, 256, 257, 1025, 70_001],
        }
    }
}
