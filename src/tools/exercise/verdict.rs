//! What became of a learner's file.

use std::path::Path;

use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};

use super::Exercise;
use crate::compiler::Rejected;
use crate::device;
use crate::engine::ptx;
use crate::reduction::Run;
use crate::reduction::reference::OutOfRange;
use crate::view::command::Replay;

/// One trial and what came of it.
#[derive(Debug)]
pub struct TrialRun {
    /// "the sum of 3 values in 1..100, 1 block of 96 threads"
    pub setting: String,
    pub run: Run,
    /// A command that draws the run.
    pub trace: Option<Replay>,
}

#[derive(Debug)]
pub enum Verdict {
    /// `warned` is the first trial that drew a warning which the exercise tolerates.
    Passed {
        trials: usize,
        warned: Option<Box<TrialRun>>,
    },
    /// The first trial that failed, counting from 1.
    Failed {
        trial: usize,
        trials: usize,
        trial_run: Box<TrialRun>,
        /// If it was right, how it went over its budget.
        overspent: Option<String>,
        /// The groups of trials that have points of their own.
        groups: Vec<GroupResult>,
    },
    /// The file does not compile.
    Rejected(Rejected),
    /// The file is unreadable, lacks the kernel or is far too slow.
    Broken(String),
    Missing,
    /// The file is the starter still, so `grade` did not run it.
    Untouched,
    /// The lab cannot tell, through no fault of the file: an unsupported instruction, say.
    Ungraded(String),
}

#[derive(Debug, Serialize)]
pub struct GroupResult {
    pub name: String,
    pub points: f64,
    pub passed: bool,
}

/// A sum of points, without the rounding error that would show in a mark.
pub fn total(points: impl Iterator<Item = f64>) -> f64 {
    (points.fold(0.0, |sum, points| sum + points) * 1e6).round() / 1e6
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

    pub fn groups(&self) -> &[GroupResult] {
        if let Verdict::Failed { groups, .. } = self { groups } else { &[] }
    }

    pub fn score(&self, exercise: &Exercise) -> f64 {
        if self.is_pass() {
            return exercise.points;
        }
        total(self.groups().iter().filter(|group| group.passed).map(|group| group.points))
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
            Verdict::Ungraded(_) => "ungraded",
        }
    }

    pub fn trial_run(&self) -> Option<&TrialRun> {
        match self {
            Verdict::Passed { warned, .. } => warned.as_deref(),
            Verdict::Failed { trial_run, .. } => Some(trial_run),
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
            Verdict::Failed { overspent: Some(how), .. } => how.clone(),
            Verdict::Failed { trial_run, .. } => {
                let Run { findings, error, .. } = &trial_run.run;
                match (findings.iter().find(|finding| finding.is_fault()), error) {
                    (Some(finding), _) => format!("{}: {}", finding.kind, finding.message),
                    (None, Some(error)) => error.to_string(),
                    (None, None) => "the result is wrong".to_owned(),
                }
            }
            Verdict::Rejected(why) => why.to_string(),
            Verdict::Broken(why) | Verdict::Ungraded(why) => why.clone(),
            Verdict::Missing => "the file is missing".to_owned(),
            Verdict::Untouched => "the file is the starter, unchanged".to_owned(),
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
        map.serialize_entry("groups", self.groups())?;
        map.end()
    }
}

#[derive(Serialize)]
pub struct Sheet {
    pub name: String,
    pub late: bool,
    pub passed: usize,
    pub total: usize,
    pub score: f64,
    pub max_score: f64,
    pub exercises: Vec<Grade>,
}

impl Sheet {
    pub fn new(name: String, late: bool, exercises: Vec<Grade>) -> Sheet {
        Sheet {
            name,
            late,
            passed: exercises.iter().filter(|grade| grade.verdict.is_pass()).count(),
            total: exercises.len(),
            score: total(exercises.iter().map(|grade| grade.score)),
            max_score: total(exercises.iter().map(|grade| grade.max_score)),
            exercises,
        }
    }
}

#[derive(Serialize)]
pub struct Grade {
    pub name: String,
    pub file: String,
    #[serde(flatten)]
    pub verdict: Verdict,
    pub score: f64,
    pub max_score: f64,
    /// How the file was chosen, where that was not plain.
    pub notes: Vec<String>,
}

impl Grade {
    pub fn new(exercise: &Exercise, file: String, verdict: Verdict) -> Grade {
        Grade {
            name: exercise.name.clone(),
            file,
            score: verdict.score(exercise),
            max_score: exercise.points,
            verdict,
            notes: Vec::new(),
        }
    }
}
