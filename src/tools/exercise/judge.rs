//! Compiles a learner's file and puts it through its exercise's trials.

use std::sync::Arc;
use std::time::Duration;

use super::harness::Harness;
use super::trial::Trial;
use super::{Exercise, GroupResult, TrialRun, Verdict};
use crate::compiler;
use crate::compiler::{CompileOptions, Compiler, Unit};
use crate::engine::ptx::Module;
use crate::reduction::Policy;

/// No trial starts after this long. The simulator's step budget ends each one.
pub const TIME_LIMIT: Duration = Duration::from_secs(60);

const NEEDS_LINUX: &str =
    "this exercise runs host code, which needs the `lab` command and nvcc, on Linux or under WSL";

/// What the file does wrong is in the verdict. An error means that the compiler does not work.
///
/// `clock` reads the time since any fixed moment, which a browser must ask its page for.
pub fn judge(
    exercise: &Exercise,
    compiler: &dyn Compiler,
    unit: &Unit,
    clock: &dyn Fn() -> Duration,
) -> Result<Verdict, compiler::Error> {
    if exercise.needs_nvcc() {
        return Ok(Verdict::Ungraded(NEEDS_LINUX.to_owned()));
    }
    let compiled = match compiler.compile(unit, &CompileOptions::default()) {
        Ok(compiled) => compiled,
        Err(compiler::Error::Rejected(why)) => return Ok(Verdict::Rejected(why)),
        Err(error) => return Err(error),
    };
    let module = match Module::parse(compiled.ptx) {
        Ok(module) => Arc::new(module),
        Err(error) => return Ok(Verdict::Ungraded(error.to_string())),
    };
    let file = unit.name();
    Ok(run_trials(exercise, file, clock, |_, trial| match &exercise.harness {
        Harness::Lab(lab) => lab.attempt(file, &module, &compiled.sources, trial),
        Harness::Kernel(kernel) => {
            kernel.attempt(file, &module, &compiled.sources, trial, compiler)
        }
        Harness::Program(_) => unreachable!("it was declined above"),
    }))
}

/// After a failure, only the groups that can still earn points go on. An error from `attempt` is a
/// verdict on the whole file.
pub(super) fn run_trials(
    exercise: &Exercise,
    file: &str,
    clock: &dyn Fn() -> Duration,
    attempt: impl Fn(usize, &Trial) -> Result<TrialRun, Verdict>,
) -> Verdict {
    let trials = exercise.trials.len();
    let policy = Policy::Graded { taught: exercise.kinds() };
    let started = clock();
    let mut is_earning: Vec<bool> =
        exercise.groups.iter().map(|group| group.points > 0.0).collect();
    let mut failure = None;
    let mut warned = None;
    for (index, trial) in exercise.trials.iter().enumerate() {
        if failure.is_some() && !is_earning[trial.group] {
            continue;
        }
        let is_late = clock() - started > TIME_LIMIT;
        let outcome =
            if is_late { Err(too_slow(file, index, trials)) } else { attempt(index, trial) };
        let budget = &exercise.groups[trial.group].budget;
        let overspent = outcome.as_ref().ok().and_then(|done| budget.overspent(&done.run));
        match outcome {
            Ok(trial_run) if !trial_run.run.passes(policy) => {
                is_earning[trial.group] = false;
                failure.get_or_insert((index + 1, Box::new(trial_run), None));
            }
            Ok(trial_run) if overspent.is_some() => {
                is_earning[trial.group] = false;
                failure.get_or_insert((index + 1, Box::new(trial_run), overspent));
            }
            Ok(trial_run) if !trial_run.run.is_clean() => {
                warned.get_or_insert(Box::new(trial_run));
            }
            Ok(_) => {}
            Err(Verdict::Broken(_)) if failure.is_some() => is_earning[trial.group] = false,
            Err(verdict) => return verdict,
        }
    }
    let Some((trial, trial_run, overspent)) = failure else {
        return Verdict::Passed { trials, warned };
    };
    let groups = exercise.groups.iter().zip(is_earning).zip(1..);
    let groups =
        groups.filter(|((group, _), _)| group.points > 0.0).map(|((group, passed), at)| {
            let name =
                if group.name.is_empty() { format!("group {at}") } else { group.name.clone() };
            GroupResult { name, points: group.points, passed }
        });
    Verdict::Failed { trial, trials, trial_run, overspent, groups: groups.collect() }
}

fn too_slow(file: &str, finished: usize, trials: usize) -> Verdict {
    Verdict::Broken(format!(
        "{file} is too slow: it finished {finished} of {trials} trials in {} s. Look for a loop \
         that runs far longer than the input needs",
        TIME_LIMIT.as_secs()
    ))
}

/// A clock for [`judge`], where there is a system to ask. It counts this thread's processor time, so
/// that a mark does not depend on what else the machine is doing.
#[cfg(feature = "cli")]
pub fn stopwatch() -> impl Fn() -> Duration {
    let started = cpu_time::ThreadTime::now();
    move || started.elapsed()
}
