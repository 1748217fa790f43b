//! What became of a learner's file.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

use super::marking::Breakdown;
use crate::base::finding::Finding;
use crate::compiler::Rejected;
use crate::device;
use crate::engine::ptx;
use crate::reduction::Run;
use crate::reduction::reference::OutOfRange;

/// One trial and what came of it.
#[derive(Clone, Debug)]
pub struct TrialRun {
    /// "the sum of 3 values in 1..100, 1 block of 96 threads"
    pub setting: String,
    pub run: Run,
    /// Why a program's result does not count, where `run` has no fault with it.
    pub objection: Option<String>,
    /// Of a program, if `run` has no result.
    pub output: Option<MainOutput>,
    /// What the lab spent on reruns of its own.
    pub excused_time: Duration,
}

#[derive(Clone, Debug)]
pub struct MainOutput {
    pub printed: String,
    /// With the teacher's own file.
    pub expected: Option<String>,
}

impl TrialRun {
    pub fn new(setting: String, run: Run) -> TrialRun {
        TrialRun { setting, run, objection: None, output: None, excused_time: Duration::ZERO }
    }

    pub fn is_right(&self) -> bool {
        self.run.correct && self.objection.is_none()
    }
}

/// A trial that costs points.
#[derive(Debug)]
pub struct FailedTrial {
    /// From 1.
    pub number: usize,
    pub is_hidden: bool,
    pub trial_run: TrialRun,
    /// The first finding that costs anything.
    pub cause: Option<Finding>,
    /// If it was right, how it went over its budget.
    pub overspent: Option<String>,
}

impl FailedTrial {
    fn reason(&self) -> String {
        let TrialRun { run, objection, .. } = &self.trial_run;
        let cause = self.cause.as_ref().map(|it| format!("{}: {}", it.kind, it.message));
        let error = run.error.as_ref().map(ToString::to_string);
        (cause.or(objection.clone()).or(self.overspent.clone()).or(error))
            .unwrap_or_else(|| "the result is wrong".to_owned())
    }
}

#[derive(Debug)]
pub enum Verdict {
    /// `warned` is the first trial that drew a finding which costs nothing.
    Passed {
        trials: usize,
        warned: Option<Box<TrialRun>>,
    },
    Failed {
        trials: usize,
        /// In order, each trial that lost something which no earlier one had. There is at least one.
        failures: Vec<FailedTrial>,
        marks: Breakdown,
    },
    /// The file does not compile.
    Rejected(Rejected),
    /// The file is unreadable, lacks the kernel or is far too slow.
    Broken(String),
    Missing,
    /// The file is a starter still, so `grade` did not run it.
    Untouched,
    /// The lab cannot tell, through no fault of the file: an unsupported instruction, say.
    Ungraded(String),
    /// The grading stopped first.
    Unreached,
}

impl From<device::Error> for Verdict {
    fn from(error: device::Error) -> Verdict {
        match error {
            device::Error::Invalid(why) | device::Error::MissingKernel(why) => {
                Verdict::Broken(format!("{why}\n  = help: keep the kernel's name and parameters"))
            }
            device::Error::TooLarge(why) => Verdict::Broken(why),
            device::Error::Ptx(why @ ptx::Error::Unsupported { .. }) => {
                Verdict::Ungraded(format!("{why}\n  = help: write that line in another way"))
            }
            other => Verdict::Ungraded(other.to_string()),
        }
    }
}

impl From<OutOfRange> for Verdict {
    fn from(why: OutOfRange) -> Verdict {
        Verdict::unfit_trial(&why)
    }
}

impl Verdict {
    /// The fault is the manifest's.
    pub(super) fn unfit_trial(why: &dyn std::error::Error) -> Verdict {
        Verdict::Ungraded(format!("one of the exercise's trials has no right answer: {why}"))
    }

    pub fn failures(&self) -> &[FailedTrial] {
        if let Verdict::Failed { failures, .. } = self { failures } else { &[] }
    }

    pub fn marks(&self) -> Option<&Breakdown> {
        if let Verdict::Failed { marks, .. } = self { Some(marks) } else { None }
    }

    pub fn score(&self, out_of: f64) -> f64 {
        if self.is_pass() { out_of } else { self.marks().map_or(0.0, |marks| marks.score) }
    }

    /// Whether its points are for a person to give.
    pub fn is_ungraded(&self) -> bool {
        matches!(self, Verdict::Ungraded(_) | Verdict::Unreached)
    }

    /// Why a file could not be read.
    pub fn unreadable(path: &Path, error: &anyhow::Error) -> Verdict {
        match path.try_exists() {
            Ok(false) => Verdict::Missing,
            _ => Verdict::Broken(format!("{error:#}")),
        }
    }

    pub fn is_pass(&self) -> bool {
        matches!(self, Verdict::Passed { .. })
    }

    pub fn status(&self) -> &'static str {
        match self {
            Verdict::Passed { .. } => "passed",
            Verdict::Failed { .. } => "failed",
            Verdict::Rejected(_) | Verdict::Broken(_) => "broken",
            Verdict::Missing => "missing",
            Verdict::Untouched => "untouched",
            Verdict::Ungraded(_) | Verdict::Unreached => "ungraded",
        }
    }

    pub fn trial_run(&self) -> Option<&TrialRun> {
        match self {
            Verdict::Passed { warned, .. } => warned.as_deref(),
            Verdict::Failed { failures, .. } => Some(&failures[0].trial_run),
            _ => None,
        }
    }

    /// The reason for it. The first line stands alone. It may quote the learner's own text.
    pub fn message(&self) -> String {
        match self {
            Verdict::Passed { trials, warned: None } => format!("right in all {trials} trials"),
            Verdict::Passed { trials, .. } => {
                format!("right in all {trials} trials, with a warning")
            }
            Verdict::Failed { failures, .. } => failures[0].reason(),
            Verdict::Rejected(why) => why.to_string(),
            Verdict::Broken(why) | Verdict::Ungraded(why) => why.clone(),
            Verdict::Missing => "the file is missing".to_owned(),
            Verdict::Untouched => "the file's code is the starter's, unchanged".to_owned(),
            Verdict::Unreached => "the grading stopped before it had a mark".to_owned(),
        }
    }
}

/// Every verdict has every field; those of a trial are null or empty if there is none to show.
impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let run = self.trial_run().map(|trial_run| &trial_run.run);
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("passed", &self.is_pass())?;
        map.serialize_entry("status", self.status())?;
        map.serialize_entry("message", &self.message())?;
        map.serialize_entry("trial", &self.trial_run().map(|trial_run| &trial_run.setting))?;
        map.serialize_entry("schedule", &run.map(|run| run.schedule))?;
        map.serialize_entry("reference", &run.map(|run| &run.reference))?;
        map.serialize_entry("result", &run.map(|run| &run.result))?;
        map.serialize_entry("findings", run.map_or(&[][..], |run| &run.findings))?;
        let none = Breakdown::default();
        map.serialize_entry("groups", &self.marks().unwrap_or(&none).groups)?;
        map.serialize_entry("penalties", &self.marks().unwrap_or(&none).penalties)?;
        map.end()
    }
}
