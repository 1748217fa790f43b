//! Compiles a learner's file and puts it through its exercise's trials.

use std::sync::Arc;
use std::time::Duration;

use super::harness::Harness;
use super::marking::Marker;
use super::{Exercise, TrialRun, Verdict};
use crate::compiler;
use crate::compiler::{CompileOptions, Compiler, Unit};
use crate::engine::observers::Instrument;
use crate::engine::ptx::Module;

/// No trial starts after this long. The simulator's step budget ends each one.
pub const TIME_LIMIT: Duration = Duration::from_secs(60);

const NEEDS_LINUX: &str =
    "this exercise runs host code, which needs the `lab` command and nvcc, on Linux or under WSL";

/// Runs a trial, by its number. An error is a verdict on the whole file.
pub type RunTrial<'a> = &'a dyn Fn(usize, Option<Instrument>) -> Result<TrialRun, Verdict>;

/// A file that is built, and can run any of its exercise's trials.
pub struct Runner<'a> {
    pub exercise: &'a Exercise,
    pub file: &'a str,
    pub run: RunTrial<'a>,
}

/// Compiles the file, and does `work` on it. One that cannot be run has its verdict already. An
/// error means that the compiler does not work.
pub fn with_kernel<T>(
    exercise: &Exercise,
    compiler: &dyn Compiler,
    unit: &Unit,
    work: impl FnOnce(&Runner) -> T,
) -> Result<Result<T, Verdict>, compiler::Error> {
    if exercise.needs_nvcc() {
        return Ok(Err(Verdict::Ungraded(NEEDS_LINUX.to_owned())));
    }
    let compiled = match compiler::compile_portably(compiler, unit, &CompileOptions::default()) {
        Ok(compiled) => compiled,
        Err(compiler::Error::Rejected(why)) if why.needs_nvcc() => {
            return Ok(Err(Verdict::Ungraded(why.to_string())));
        }
        Err(compiler::Error::Rejected(why)) => return Ok(Err(Verdict::Rejected(why))),
        Err(error) => return Err(error),
    };
    let module = match Module::parse(compiled.ptx) {
        Ok(module) => Arc::new(module),
        Err(error) => return Ok(Err(Verdict::Ungraded(error.to_string()))),
    };
    let (file, sources) = (unit.name(), &compiled.sources);
    let run = |number, instrument| {
        let trial = &exercise.trial(number).with(instrument);
        match &exercise.harness {
            Harness::Lab(lab) => lab.attempt(file, &module, sources, trial),
            Harness::Kernel(kernel) => kernel.attempt(file, &module, sources, trial, compiler),
            Harness::Program(_) => unreachable!("it was declined above"),
        }
    };
    Ok(Ok(work(&Runner { exercise, file, run: &run })))
}

impl Runner<'_> {
    /// After a failure, only the trials that can still change the mark go on.
    ///
    /// `clock` reads the time since any fixed moment, which a browser must ask its page for.
    pub fn judge(&self, clock: &dyn Fn() -> Duration) -> Verdict {
        let mut deadline = clock() + TIME_LIMIT;
        let mut marker = Marker::new(self.exercise);
        for (number, trial) in (1..).zip(&self.exercise.trials) {
            if !marker.needs(trial.group) {
                continue;
            }
            let outcome = match clock() > deadline {
                true => Err(self.too_slow(number - 1)),
                false => (self.run)(number, trial.instrument),
            };
            match outcome {
                Ok(trial_run) => {
                    deadline += trial_run.excused_time;
                    marker.add(number, trial_run);
                }
                Err(Verdict::Broken(_)) if marker.has_failure() => marker.forfeit(trial.group),
                Err(verdict) => return verdict,
            }
        }
        marker.finish()
    }

    fn too_slow(&self, finished: usize) -> Verdict {
        Verdict::Broken(format!(
            "{} is too slow: it finished {finished} of {} trials in {} s. Look for a loop that \
             runs far longer than the input needs",
            self.file,
            self.exercise.trials.len(),
            TIME_LIMIT.as_secs()
        ))
    }
}

/// A clock for [`Runner::judge`], where there is a system to ask. It counts this thread's processor
/// time, so that a mark does not depend on what else the machine is doing.
#[cfg(feature = "cli")]
pub fn stopwatch() -> impl Fn() -> Duration {
    let started = cpu_time::ThreadTime::now();
    move || started.elapsed()
}
