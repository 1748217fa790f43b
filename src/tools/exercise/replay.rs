//! One trial again, with all that there is to see of it.

use anyhow::{anyhow, ensure};

use super::judge::Runner;
use super::marking::failure_by_itself;
use super::{FailedTrial, TrialRun, Verdict, budget};
use crate::base::finding::Label;
use crate::base::value::Column;
use crate::base::words::counted;
use crate::device::LaunchRecord;
use crate::tools::trace::{Rerunnable, TraceRequest};
use crate::view::trace::{Arrays, Scene};

pub struct TrialReplay {
    pub number: usize,
    /// A column for each input.
    pub input: Vec<Column>,
    pub trial_run: TrialRun,
    /// Of the same run. `None` if it launches nothing.
    pub scene: Option<Scene>,
    pub overspent: Option<String>,
    pub costs_points: bool,
}

impl Runner<'_> {
    /// The inner error is a verdict on the whole file.
    pub fn replay(
        &self,
        number: usize,
        block: TraceRequest,
    ) -> anyhow::Result<Result<TrialReplay, Verdict>> {
        let exercise = self.exercise;
        ensure!(
            (1..=exercise.trials.len()).contains(&number),
            "there is no trial {number}: this copy of `{}` has {}",
            exercise.name,
            counted(exercise.trials.len(), "trial")
        );
        let trial = exercise.trial(number);
        let trial_run = match (self.run)(number, trial.instrument) {
            Ok(trial_run) => trial_run,
            Err(verdict) => return Ok(Err(verdict)),
        };
        let has_launch = !trial_run.run.launches.is_empty();
        let failure = failure_by_itself(exercise, number, trial_run.clone());
        Ok(Ok(TrialReplay {
            number,
            input: exercise.harness.input(trial),
            trial_run,
            scene: has_launch.then(|| self.scene(number, block)).transpose()?,
            costs_points: failure.is_some(),
            overspent: failure.and_then(|failure| failure.overspent),
        }))
    }

    /// The launches of the first trial that has a budget, with their counts.
    pub fn budgeted_launches(&self) -> Option<Vec<LaunchRecord>> {
        let (number, trial) =
            (1..).zip(&self.exercise.trials).find(|(_, it)| it.instrument.is_some())?;
        Some((self.run)(number, trial.instrument).ok()?.run.launches)
    }

    /// Where a right answer went over its budget.
    pub fn costliest_line(&self, failure: &FailedTrial) -> Option<Label> {
        failure.overspent.as_ref()?;
        budget::costliest_line(
            &self.exercise.limits(failure.number),
            &failure.trial_run.run.launches,
        )
    }

    /// A picture of one block in a trial.
    pub fn scene(&self, number: usize, block: TraceRequest) -> anyhow::Result<Scene> {
        let op = self.exercise.harness.task().and_then(|task| task.op);
        let run = |instrument| {
            Ok((self.run)(number, Some(instrument)).map_err(|why| anyhow!(why.message()))?.run)
        };
        let title = format!("{} · trial {number}", self.file);
        Rerunnable { title, block: None, op, main_kernel: "", run: Box::new(run) }
            .scene(block, Arrays::Settled(op))
    }
}
