//! Works out how to launch a stranger's kernel, and looks for a case that breaks it.
//!
//! A [`Subject`] is a compiled file. For each kernel in it, `infer` builds a plan of the host
//! program, `cases` picks lengths and grids, and `search` runs them from the smallest up. Where
//! the plan rests on a guess that could make a correct kernel look wrong, the answer is
//! [`Unclear`], never a finding.

mod cases;
mod data;
mod host;
mod infer;
mod moments;
mod names;
mod plan;
pub mod report;
mod request;
mod role;
mod search;
mod signature;
mod source;
mod subject;
mod templates;
mod variables;

use std::fmt;

use serde::Serialize;

pub use plan::Case;
pub use request::{Assignment, Dims, MAX_THREADS, Request, Start};
pub use role::{Role, Statistic};
pub use subject::Subject;

use crate::check::trace::Target;
use crate::device::{self, Device};
use crate::finding::Severity;
use crate::labs::{Op, Run};
use names::Words;
use plan::Plan;
use subject::Candidate;

pub struct Examination {
    /// One for each kernel that was checked. There is at least one.
    pub reports: Vec<Report>,
    pub skipped: Vec<Skipped>,
}

pub struct Report {
    pub kernel: String,
    pub assumptions: Vec<Assumption>,
    pub tried: Vec<Case>,
    /// The smallest failing case; or else the first with a warning; or else the longest.
    pub trial: Trial,
    /// The same case on a schedule that turns its right answer wrong.
    pub wrong_schedule: Option<Run>,
    /// What a failing kernel computes correctly, if it is not what was asked.
    pub computes_instead: Option<Op>,
    plan: Plan,
}

pub struct Trial {
    pub case: Case,
    pub run: Run,
}

/// Something that was inferred, and the flag that overrides it.
#[derive(Clone, Debug, Serialize)]
pub struct Assumption {
    pub flag: &'static str,
    pub value: String,
}

pub struct Skipped {
    pub kernel: String,
    pub why: Unclear,
    pub excuse: Excuse,
}

/// Why a kernel was not checked. Any but the first leaves the file's check incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Excuse {
    OtherJob,
    NeedsFlag,
    /// The simulator lacks one of its instructions.
    Unsupported,
}

/// A kernel cannot be checked until the user says more. This is no verdict on the kernel.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Unclear {
    pub why: String,
    pub help: String,
    /// It plainly does some other job.
    is_misfit: bool,
    /// Another block size may not raise the question.
    may_be_the_block: bool,
}

/// Checks each of the subject's kernels that the request may mean.
pub fn examine(subject: &Subject, request: &Request) -> anyhow::Result<Examination> {
    request.validate()?;
    let candidates = subject.candidates(request)?;
    let named = |one: &Candidate| one.words().operation();
    let is_any_named =
        request.op.is_some() && candidates.iter().any(|one| named(one) == request.op);
    let mut found = Examination { reports: Vec::new(), skipped: Vec::new() };
    let mut unsupported = None;
    for candidate in &candidates {
        let outcome = match named(candidate).filter(|&op| is_any_named && Some(op) != request.op) {
            Some(op) => Err(Unclear::misfit(format!("its name says {op}")).into()),
            None => search::check(candidate, request),
        };
        let is_meant =
            candidate.combines() || (request.op.is_some() && named(candidate) == request.op);
        let (why, excuse) = match outcome.map_err(anyhow::Error::downcast::<Unclear>) {
            Ok(report) => {
                found.reports.push(report);
                continue;
            }
            Err(Ok(why)) if why.is_misfit || !is_meant => (why, Excuse::OtherJob),
            Err(Ok(why)) => (why, Excuse::NeedsFlag),
            Err(Err(error)) if matches!(error.downcast_ref(), Some(device::Error::Ptx(_))) => {
                let why = Unclear::new(error.to_string(), "rewrite that line");
                unsupported = Some(error.context(format!("cannot check `{}`", candidate.name())));
                (why, Excuse::Unsupported)
            }
            Err(Err(error)) => return Err(error),
        };
        found.skipped.push(Skipped { kernel: candidate.name(), why, excuse });
    }
    for (name, why) in &subject.uninstantiated {
        let words = Words::of(name);
        let is_meant =
            words.has("*reduc*") || words.operation().is_some_and(|op| Some(op) == request.op);
        let excuse = if is_meant { Excuse::NeedsFlag } else { Excuse::OtherJob };
        found.skipped.push(Skipped { kernel: name.clone(), why: why.clone(), excuse });
    }

    // A kernel that does another job well is accused only if no kernel does the job asked.
    if found.reports.iter().any(|report| report.computes_instead.is_none()) {
        let is_other = |report: &mut Report| {
            report.computes_instead.is_some() && Words::of(&report.kernel).operation() != request.op
        };
        for other in found.reports.extract_if(.., is_other).collect::<Vec<_>>() {
            let op = other.computes_instead.map_or("", Op::name);
            let why = Unclear::misfit(format!("it computes {op}"));
            found.skipped.push(Skipped { kernel: other.kernel, why, excuse: Excuse::OtherJob });
        }
    }
    if found.reports.is_empty() {
        return Err(unsupported.unwrap_or_else(|| found.nothing_checked()));
    }
    Ok(found)
}

impl Examination {
    fn nothing_checked(mut self) -> anyhow::Error {
        self.skipped
            .sort_by_key(|skipped| (skipped.why.is_misfit, skipped.excuse == Excuse::OtherJob));
        let Some((first, rest)) = self.skipped.split_first() else {
            return anyhow::anyhow!("no kernel fits --type and --block; name one with --kernel");
        };
        let others =
            rest.iter().map(|other| format!("\n  = note: `{}`: {}", other.kernel, other.why.why));
        let help = first.why.help.clone() + &others.collect::<String>();
        anyhow::Error::new(Unclear { help, ..first.why.clone() })
            .context(format!("cannot check `{}`", first.kernel))
    }
}

impl Report {
    /// No case was wrong, and none drew an error.
    pub fn passed(&self) -> bool {
        !self.trial.failed()
    }

    /// No case drew a warning either.
    pub fn is_clean(&self) -> bool {
        self.trial.run.is_clean()
    }

    pub fn block(&self) -> Dims {
        self.plan.block
    }

    /// Runs a case on the simulator again.
    pub fn rerun(&self, case: &Case, trace: Option<Target>) -> anyhow::Result<Run> {
        self.plan.simulate(case, trace)
    }

    /// The reported case, as a job for a GPU.
    pub fn job(&self) -> anyhow::Result<impl Fn(&mut dyn Device) -> device::Result<Run>> {
        self.plan.job(&self.trial.case)
    }
}

impl Trial {
    pub fn failed(&self) -> bool {
        !self.run.correct || self.run.findings.iter().any(|found| found.severity == Severity::Error)
    }
}

impl Assumption {
    fn new(flag: &'static str, value: String) -> Assumption {
        Assumption { flag, value }
    }
}

impl Unclear {
    fn new(why: impl Into<String>, help: impl Into<String>) -> Unclear {
        Unclear { why: why.into(), help: help.into(), is_misfit: false, may_be_the_block: true }
    }

    fn misfit(why: impl Into<String>) -> Unclear {
        let help = "see that --op, --kernel and --args say what you mean; with no --op, memory, \
                    races and barriers are still checked";
        Unclear { is_misfit: true, may_be_the_block: false, ..Unclear::new(why, help) }
    }
}

impl fmt::Display for Unclear {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  = help: {}", self.why, self.help)
    }
}
