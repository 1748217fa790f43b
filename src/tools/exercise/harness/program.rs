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
    pub reference: Option<GivenFile>,
    /// A handout has none.
    pub solution: Option<GivenFile>,
    /// How far a printed fraction may be from the model's, as a part of its size.
    pub tolerance: f64,
    /// The most values that the host may finish a result from, if the manifest says.
    pub host_partials: Option<usize>,
    /// Found once for a whole class.
    pub key: OnceLock<AnswerKey>,
}

/// What the teacher's own files do in each trial. Each list is empty if there is no such file, or
/// there is an operation to go by.
#[cfg_attr(not(all(feature = "cli", target_os = "linux")), expect(dead_code))]
#[derive(Default)]
pub struct AnswerKey {
    /// By `main`, with the model.
    pub printed: Vec<String>,
    /// What the host is seen to do with the solution. That is `main`'s doing, as to print a checksum.
    pub host_work: Vec<Option<HostWork>>,
}

/// More than a host's share of the work, from the least grave.
#[cfg_attr(not(all(feature = "cli", target_os = "linux")), expect(dead_code))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostWork {
    /// It makes the result from this many fetched values.
    Finishing(usize),
    /// It works on inputs that the result does not get through a kernel.
    OwnPass,
    Everything,
}

impl ProgramHarness {
    /// With no operation, the learner's file must make `main` print what this one does.
    pub fn model(&self) -> Option<&GivenFile> {
        self.reference.as_ref().or(self.solution.as_ref()).filter(|_| self.task.op.is_none())
    }

    pub fn describe(&self) -> String {
        let input = if self.task.has_rows { "matrices" } else { "inputs" };
        let share = match self.host_partials {
            None => String::new(),
            Some(0) => ", all of it".to_owned(),
            Some(most) => format!(": the host may combine {most} partial results at most"),
        };
        format!(
            "A `main` in another file calls your host function on {input} of many sizes. Keep the \
             function's name and parameters, write no `main`, and start no threads on the host. \
             Do the work on the GPU{share}. The kernels and their launches are yours to change."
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
