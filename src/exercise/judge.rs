//! Compiles a learner's file and puts it through its exercise's trials.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{Exercise, Origin, lab_host};
use crate::compiler::{Nvcc, Options, Rejected, Unit};
use crate::device;
use crate::finding::{Finding, Kind, Severity};
use crate::labs::{Program, Run, Variant};
use crate::ptx::{self, Module};
use crate::report::command::Replay;

/// No trial starts after this long. The simulator's step budget ends each one.
pub const TIME_LIMIT: Duration = Duration::from_secs(60);

/// One trial and what came of it.
#[derive(Debug)]
pub struct Evidence {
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
        warned: Option<Box<Evidence>>,
    },
    /// The first trial that failed, counting from 1.
    Failed {
        trial: usize,
        trials: usize,
        evidence: Box<Evidence>,
    },
    /// The file is unreadable, does not compile, lacks the kernel or is far too slow.
    Broken(String),
    Missing,
    /// The file is the starter still, so `grade` did not run it.
    Untouched,
    /// The lab cannot tell, through no fault of the file: an unsupported instruction, say.
    Ungraded(String),
}

/// What the file does wrong is in the verdict. An error means that the compiler does not work.
pub fn judge(exercise: &Exercise, nvcc: &Nvcc, unit: &Unit) -> anyhow::Result<Verdict> {
    let compiled = match nvcc.compile(unit, &Options::default()) {
        Ok(compiled) => compiled,
        Err(error) if error.is::<Rejected>() => return Ok(Verdict::Broken(error.to_string())),
        Err(error) => return Err(error),
    };
    let module = match Module::parse(compiled.ptx) {
        Ok(module) => Arc::new(module),
        Err(error) => return Ok(Verdict::Ungraded(error.to_string())),
    };

    let (file, trials, taught) = (unit.name(), exercise.trials(), exercise.kinds());
    let (started, mut warned) = (Instant::now(), None);
    for (index, trial) in trials.iter().enumerate() {
        if started.elapsed() > TIME_LIMIT {
            let (seconds, all) = (TIME_LIMIT.as_secs(), trials.len());
            return Ok(Verdict::Broken(format!(
                "{file} is too slow: it finished {index} of {all} trials in {seconds} s. Look for \
                 a loop that runs far longer than the input needs"
            )));
        }
        let attempt = match &exercise.origin {
            Origin::Case(case) => case.attempt(file, &module, &compiled.sources, trial),
            Origin::Lab(lab, _) => {
                let (program, sources) =
                    (Program::new(lab, Variant::Fixed), compiled.sources.clone());
                lab_host::attempt(file, &program.with_module(file, module.clone(), sources), trial)
            }
        };
        let evidence = match attempt {
            Ok(evidence) => Box::new(evidence),
            Err(error) => return cannot_run(error),
        };
        let Run { correct, findings, .. } = &evidence.run;
        if !correct || findings.iter().any(|finding| counts_against(finding, &taught)) {
            return Ok(Verdict::Failed { trial: index + 1, trials: trials.len(), evidence });
        }
        if warned.is_none() && !evidence.run.is_clean() {
            warned = Some(evidence);
        }
    }
    Ok(Verdict::Passed { trials: trials.len(), warned })
}

/// PTX defines what a barrier does when threads have exited, so code that relies on it is
/// correct. It fails only the exercises that are about barriers.
fn counts_against(finding: &Finding, taught: &[Kind]) -> bool {
    let is_defined =
        finding.kind == Kind::BarrierDivergence && finding.severity == Severity::Warning;
    finding.is_fault() && (!is_defined || taught.contains(&finding.kind))
}

fn cannot_run(error: anyhow::Error) -> anyhow::Result<Verdict> {
    match error.downcast_ref() {
        Some(device::Error::Invalid(why)) => {
            let why = why.lines().next().unwrap_or_default();
            Ok(Verdict::Broken(format!("{why}\n  = help: keep the kernel's name and parameters")))
        }
        Some(device::Error::Ptx(why @ ptx::Error::Unsupported { .. })) => {
            Ok(Verdict::Ungraded(format!("{why}\n  = help: write that line in another way")))
        }
        Some(other) => Ok(Verdict::Ungraded(other.to_string())),
        None => Err(error),
    }
}

impl Verdict {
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
            Verdict::Broken(_) => "broken",
            Verdict::Missing => "missing",
            Verdict::Untouched => "untouched",
            Verdict::Ungraded(_) => "ungraded",
        }
    }

    pub fn evidence(&self) -> Option<&Evidence> {
        match self {
            Verdict::Passed { warned, .. } => warned.as_deref(),
            Verdict::Failed { evidence, .. } => Some(evidence),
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
            Verdict::Failed { evidence, .. } => {
                let Run { findings, error, .. } = &evidence.run;
                match (findings.iter().find(|finding| finding.is_fault()), error) {
                    (Some(finding), _) => format!("{}: {}", finding.kind, finding.message),
                    (None, Some(error)) => error.to_string(),
                    (None, None) => "the result is wrong".to_owned(),
                }
            }
            Verdict::Broken(why) | Verdict::Ungraded(why) => why.clone(),
            Verdict::Missing => "the file is missing".to_owned(),
            Verdict::Untouched => "the file is the starter, unchanged".to_owned(),
        }
    }
}

/// Every verdict has every field; those of a trial are null or empty if there is none to show.
impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let run = self.evidence().map(|evidence| &evidence.run);
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("passed", &self.is_pass())?;
        map.serialize_entry("status", self.status())?;
        map.serialize_entry("message", &self.message())?;
        map.serialize_entry("trial", &self.evidence().map(|evidence| &evidence.setting))?;
        map.serialize_entry("schedule", &run.map(|run| run.schedule))?;
        map.serialize_entry("reference", &run.map(|run| &run.reference))?;
        map.serialize_entry("result", &run.map(|run| &run.result))?;
        map.serialize_entry("findings", run.map_or(&[][..], |run| &run.findings))?;
        map.end()
    }
}
