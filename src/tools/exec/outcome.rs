//! What a run of a whole program revealed, as plain data.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::Signal;

use super::HostTraffic;
use crate::base::finding::Finding;
use crate::base::source::{Sources, Span};
use crate::device::{Kernel, LaunchRecord, Tape};
use crate::engine::observers::trace::Trace;
use crate::reduction::{Answer, Policy, Run};

pub struct ProgramRun {
    pub end: ProgramEnd,
    /// If `lab` stopped it: where a kernel's thread was, and where the host was.
    pub stopped_at: Vec<Span>,
    pub printed: Printed,
    /// Errors first, causes before consequences.
    pub findings: Vec<Finding>,
    pub result: ResultCheck,
    /// What a limit kept from being checked. Each follows "Not checked:".
    pub unchecked: Vec<String>,
    /// In order; only the first of very many.
    pub launches: Vec<ProgramLaunch>,
    pub launch_count: usize,
    /// How many launches repeated an earlier one, and were not simulated.
    pub repeats: usize,
    /// The launches that were simulated.
    pub records: Vec<LaunchRecord>,
    pub trace: Option<Trace>,
    pub tape: Option<Arc<Tape>>,
    /// What the host fetched, beside its reference. It has nothing else of the run.
    pub(super) delivered: Option<Run>,
    /// Empty unless it was asked for.
    pub traffic: HostTraffic,
    /// The first input that no kernel read, in the array that a finding is about.
    pub unread_input: Option<usize>,
    /// The warp instructions that were simulated.
    pub steps: u64,
    /// The program read the time between two events.
    pub has_timed: bool,
    /// It ended without waiting for some of its work.
    pub is_unwaited: bool,
    pub sources: Sources,
}

impl ProgramRun {
    /// As the pictures and the working take it.
    pub fn to_run(&self, name: &str) -> Run {
        let unjudged = || Run { correct: self.result != ResultCheck::Wrong, ..Run::default() };
        let judged = self.delivered.clone().unwrap_or_else(unjudged);
        self.explain(Run { variant: name.to_owned(), ..judged })
    }

    /// Adds what the simulator saw to a judgement of the result.
    pub fn explain(&self, judged: Run) -> Run {
        Run {
            findings: self.findings.clone(),
            launches: self.records.clone(),
            trace: self.trace.clone(),
            tape: self.tape.clone(),
            layout: self.delivered.as_ref().and_then(|delivered| delivered.layout),
            sources: self.sources.clone(),
            ..judged
        }
    }

    /// A GPU cannot interrupt a kernel, so it gets no program that may never end.
    pub fn is_safe_for_gpu(&self) -> bool {
        use Halt::{Budget, TooLarge, Unsupported};
        matches!(
            self.end,
            ProgramEnd::Exited(_)
                | ProgramEnd::Killed(_)
                | ProgramEnd::Stopped(Budget(_) | TooLarge(_) | Unsupported(_))
        )
    }

    /// Whether it was stopped, or its result was asked about and could not be checked.
    pub fn is_undecided(&self) -> bool {
        matches!(self.end, ProgramEnd::Stopped(_))
            || matches!(self.result, ResultCheck::CannotTell { .. })
    }

    /// Whether a finding counts against it, or the program failed by itself.
    pub fn fails(&self, policy: Policy) -> bool {
        self.end.is_failure() || self.findings.iter().any(|finding| policy.counts(finding))
    }
}

pub struct ProgramLaunch {
    pub kernel: Kernel,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
    /// The host's line.
    pub span: Option<Span>,
    /// Its place in [`ProgramRun::records`], which a repeat shares with the launch that it repeats.
    pub record: Option<usize>,
}

/// What a program wrote, up to the limit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Printed {
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProgramEnd {
    Exited(i32),
    /// By this signal.
    Killed(i32),
    /// By `lab`.
    Stopped(Halt),
}

impl ProgramEnd {
    pub fn is_failure(&self) -> bool {
        !matches!(self, ProgramEnd::Exited(0) | ProgramEnd::Stopped(_))
    }

    /// As a shell gives it.
    pub fn status(&self) -> Option<i32> {
        match self {
            ProgramEnd::Exited(status) => Some(*status),
            ProgramEnd::Killed(signal) => Some(128 + signal),
            ProgramEnd::Stopped(_) => None,
        }
    }
}

/// It follows "the program".
impl fmt::Display for ProgramEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ProgramEnd::Exited(status) => write!(f, "ended with status {status}"),
            ProgramEnd::Killed(number) => match Signal::from_named_raw(*number) {
                Some(Signal::SEGV) => f.write_str("died of a segmentation fault"),
                Some(Signal::ABORT) => f.write_str("aborted"),
                _ => write!(f, "died of signal {number}"),
            },
            ProgramEnd::Stopped(_) => f.write_str("was stopped"),
        }
    }
}

/// Why `lab` stopped a program. Only a hang says that it is wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Halt {
    #[error("you interrupted it")]
    Interrupted,
    #[error("its host code ran for {} s: look for an endless loop, or give the host less work", .0.as_secs())]
    TimeLimit(Duration),
    #[error("its copies, memsets and repeated launches took {} s: look for an endless loop, or repeat them less often", .0.as_secs())]
    #[strum(serialize = "time-limit")]
    CopyTimeLimit(Duration),
    #[error("it printed more than {} MiB: look for an endless loop, or print less", .0 >> 20)]
    OutputLimit(usize),
    /// The message says what to shrink.
    #[error("{0}")]
    Budget(String),
    /// It is past the budget within its first blocks, which may never end.
    #[error("{0}")]
    Stalled(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    Unsupported(String),
    /// It has a finding.
    #[error("a kernel can never end")]
    Hang,
}

/// How far the result was checked.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum ResultCheck {
    /// No operation was named.
    NotAsked,
    /// What the host fetched, or the fold of it, matches this reference. The subject follows "the".
    Right { subject: String, answer: Answer },
    /// A finding says how.
    Wrong,
    /// `is_followed` says that lineage at least saw the data reach the host.
    CannotTell { why: String, is_followed: bool },
}
