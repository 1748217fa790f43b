//! One trial of a program: whether what it prints is right, and whether kernels made that.

use std::cell::OnceCell;
use std::cmp::Reverse;

use anyhow::{anyhow, bail};
use itertools::Itertools;

use super::origin::{self, FEW_VALUES, RightRun, host_share};
use super::{printed, program};
use crate::base::finding::{Kind, Severity};
use crate::base::value::Column;
use crate::base::words::counted;
use crate::device;
use crate::engine::checkers::Combine;
use crate::engine::observers::Instrument;
use crate::reduction::reference::Rules;
use crate::reduction::{Along, Op, Run};
use crate::tools::exec::{Executable, Halt, ProgramEnd, ProgramRun, RunOptions, TrafficMode};
use crate::tools::exercise::harness::{AnswerKey, HostWork, ProgramHarness};
use crate::tools::exercise::trial::Trial;
use crate::tools::exercise::{Exercise, MainOutput, TrialRun, Verdict, stopwatch};

/// The values that a block may take, at four a thread. A correct program may leave so many to the host.
const ONE_BLOCK: usize = 4096;
/// Of what the learner's own code prints.
const MAX_PRINTED_BYTES: usize = 1 << 20;

pub struct ProgramTrials<'a> {
    exercise: &'a Exercise,
    harness: &'a ProgramHarness,
    key: &'a AnswerKey,
    pub file: &'a str,
    program: &'a Executable,
    /// What the host does too much of, on the longest input whose result is right.
    flaw_of_design: OnceCell<Option<String>>,
    needs_device: OnceCell<bool>,
}

/// One run, with what it printed compared.
struct ComparedRun {
    data: Vec<Column>,
    ran: ProgramRun,
    /// It has no findings yet.
    run: Run,
    stdout: String,
    difference: Option<String>,
}

impl ComparedRun {
    fn is_right(&self) -> bool {
        self.run.correct && self.difference.is_none()
    }
}

impl<'a> ProgramTrials<'a> {
    pub fn new(
        exercise: &'a Exercise,
        harness: &'a ProgramHarness,
        key: &'a AnswerKey,
        file: &'a str,
        program: &'a Executable,
    ) -> ProgramTrials<'a> {
        let (flaw_of_design, needs_device) = Default::default();
        ProgramTrials { exercise, harness, key, file, program, flaw_of_design, needs_device }
    }

    pub fn attempt(
        &self,
        number: usize,
        instrument: Option<Instrument>,
    ) -> Result<TrialRun, Verdict> {
        let trial = self.exercise.trial(number);
        let mut compared = self.watch(number, instrument)?;
        let mut objection = compared.difference.clone();
        let clock = stopwatch();
        if compared.is_right() {
            self.drop_false_losses(number, &mut compared.ran)?;
            objection = self.objection_to_host(number, &compared)?;
        }
        let excused_time = clock();
        let ComparedRun { ran, run, stdout, .. } = compared;
        let aside = &ran.printed.stderr[..ran.printed.stderr.len().min(MAX_PRINTED_BYTES)];
        let printed = String::from_utf8_lossy(aside).into_owned();
        let mut run = ran.explain(Run { printed, schedule: trial.schedule, ..run });
        if instrument == Some(Instrument::Profile) {
            // A launch that repeats another is simulated once, and paid for each time.
            let records = ran.launches.iter().filter_map(|launch| ran.records.get(launch.record?));
            run.launches = records.cloned().collect();
        }
        let expected = self.key.printed.get(number - 1).cloned();
        let output = run.result.is_none().then_some(MainOutput { printed: stdout, expected });
        Ok(TrialRun {
            setting: self.harness.task.describe(trial),
            run,
            objection,
            output,
            excused_time,
        })
    }

    /// What one of the teacher's own files makes `main` print.
    pub fn output(&self, number: usize) -> anyhow::Result<String> {
        let trial = self.exercise.trial(number);
        let data = self.harness.task.data(trial, 0);
        let ran = program::run(self.program, trial, &data, RunOptions::default())?;
        if ran.end != ProgramEnd::Exited(0) {
            bail!("on {}, the program {}", self.harness.task.describe(trial), ran.end);
        }
        Ok(String::from_utf8_lossy(&ran.printed.stdout).into_owned())
    }

    /// What the host does past its share, if this file is the solution.
    pub fn work_of_main(&self, number: usize) -> anyhow::Result<Option<HostWork>> {
        if self.exercise.trial(number).schedule.is_some() {
            return Ok(None);
        }
        let work = self.watch(number, None).and_then(|it| self.host_work(number, &it, None));
        work.map_err(|why| anyhow!(why.message()))
    }

    fn watch(&self, number: usize, instrument: Option<Instrument>) -> Result<ComparedRun, Verdict> {
        let task = &self.harness.task;
        let options = RunOptions {
            op: task.op,
            along: Some(Along::Rows).filter(|_| task.has_rows),
            instrument,
            traffic: TrafficMode::Log,
            ..RunOptions::default()
        };
        self.compare(number, task.data(self.exercise.trial(number), 0), options)
    }

    fn run(
        &self,
        number: usize,
        data: &[Column],
        options: RunOptions,
    ) -> Result<ProgramRun, Verdict> {
        let ran = program::run(self.program, self.exercise.trial(number), data, options);
        ran.map_err(|error| Verdict::Ungraded(format!("{error:#}")))
    }

    fn compare(
        &self,
        number: usize,
        data: Vec<Column>,
        options: RunOptions,
    ) -> Result<ComparedRun, Verdict> {
        let (task, trial) = (&self.harness.task, self.exercise.trial(number));
        let rules = Rules { result: task.result, depth: trial.n, nan_may_vanish: true };
        let reference =
            task.computation().map(|it| it.reference(&data, trial.size(), rules)).transpose()?;
        let ran = self.run(number, &data, options)?;
        let stdout = String::from_utf8_lossy(&ran.printed.stdout).into_owned();

        let wanted = reference.as_ref().and_then(|reference| reference.answer.as_ref());
        let result = match (failure(&ran)?, wanted) {
            (Some(why), _) => Err(why),
            (None, Some(wanted)) => printed::answer(&stdout, wanted, task.result),
            (None, None) => Ok(0.into()),
        };
        let result = result.map_err(device::Error::Fault);
        let run = Run::of_outcome("sim", self.file, reference.as_ref(), result)?;
        let run = Run { result: wanted.and(run.result.clone()), ..run };
        let expected = self.key.printed.get(number - 1).filter(|_| run.correct);
        let difference =
            expected.and_then(|text| printed::difference(&stdout, text, self.harness.tolerance));
        Ok(ComparedRun { data, ran, run, stdout, difference })
    }

    /// What is printed is right, and `exec` only guesses which fetch was the result. So of its
    /// findings on that, just a lost or repeated input of one number stands.
    fn drop_false_losses(&self, number: usize, ran: &mut ProgramRun) -> Result<(), Verdict> {
        let task = &self.harness.task;
        let is_one_number = |op: &Op| {
            [Combine::Sum, Combine::Min, Combine::Max].contains(&op.combine())
                && !(op.is_elementwise() || op.is_index() || task.has_rows)
        };
        let op = task.op.filter(is_one_number);
        let is_lost = ran.findings.iter().any(|it| it.kind == Kind::DroppedInput);
        // The host may take an input that no kernel reads. If so, that input alone can decide.
        let is_taken_by_host = match (op, ran.unread_input) {
            (Some(op), Some(input)) if is_lost => {
                let (usual, decisive) =
                    if op.combine() == Combine::Min { (2., 1.) } else { (0., 1.) };
                let values = (0..self.exercise.trial(number).n)
                    .map(|at| if at == input { decisive } else { usual });
                let data = vec![Column::cast(task.ty, values); task.inputs];
                self.compare(number, data, RunOptions::default())?.is_right()
            }
            _ => false,
        };
        ran.findings.retain(|finding| match finding.kind {
            Kind::DroppedInput | Kind::RepeatedInput => op.is_some() && !is_taken_by_host,
            kind => !kind.is_about_values() || finding.severity != Severity::Error,
        });
        Ok(())
    }

    /// What the host does past its share, if that is graver than what is `excused`.
    fn host_work(
        &self,
        number: usize,
        right: &ComparedRun,
        excused: Option<HostWork>,
    ) -> Result<Option<HostWork>, Verdict> {
        if right.ran.traffic.is_incomplete {
            return Err(Verdict::Ungraded(
                "its result is right, but it copies too much for the lab to tell where that was \
                 computed"
                    .to_owned(),
            ));
        }
        if excused == Some(HostWork::Everything) {
            return Ok(None);
        }
        if right.ran.launch_count == 0 || !self.needs_device()? {
            return Ok(Some(HostWork::Everything));
        }
        self.experiment(number, right, |run| run.host_work(excused))
    }

    /// One trial cannot tell: a search that finds nothing may do so whatever it fetches.
    fn needs_device(&self) -> Result<bool, Verdict> {
        if let Some(&known) = self.needs_device.get() {
            return Ok(known);
        }
        let mut is_needed = false;
        for (number, _) in (1..).zip(&self.exercise.trials).filter(|(_, it)| it.schedule.is_none())
        {
            let run = self.watch(number, None)?;
            let is_telling = run.is_right() && run.ran.launch_count > 0;
            if is_telling && self.experiment(number, &run, |run| run.needs_device())? {
                is_needed = true;
                break;
            }
        }
        Ok(*self.needs_device.get_or_init(|| is_needed))
    }

    fn experiment<T>(
        &self,
        number: usize,
        right: &ComparedRun,
        ask: impl FnOnce(&RightRun) -> T,
    ) -> T {
        let numbers = right.run.result.as_ref().map(|answer| answer.values.len());
        let result = |ran: &ProgramRun| {
            let words = || printed::result(&String::from_utf8_lossy(&ran.printed.stdout), numbers);
            (ran.end == ProgramEnd::Exited(0)).then(words)
        };
        let rerun = |data: &[Column], traffic: TrafficMode| {
            let ran = self.run(number, data, RunOptions { traffic, ..RunOptions::default() })?;
            // A host that checks what it fetches may return an error's code in place of a result.
            let has_given_up = matches!(traffic, TrafficMode::Spoil { .. })
                && ran.launch_count < right.ran.launch_count;
            Ok(result(&ran).filter(|_| !has_given_up))
        };
        ask(&RightRun {
            harness: self.harness,
            trial: self.exercise.trial(number),
            data: &right.data,
            ran: &right.ran,
            result: result(&right.ran),
            rerun: &rerun,
        })
    }

    /// What the host does past its share, less what may be `main`'s own doing.
    fn excess_work(&self, number: usize, right: &ComparedRun) -> Result<Option<HostWork>, Verdict> {
        let excused = match self.key.host_work.get(number - 1) {
            Some(&work) => work,
            None if self.harness.task.op.is_some() || self.harness.host_partials.is_some() => None,
            // A handout has no solution to go by.
            None => Some(HostWork::OwnPass),
        };
        self.host_work(number, right, excused)
    }

    /// One trial of each size, the longest first.
    fn sizes(&self) -> impl Iterator<Item = (usize, &Trial)> {
        let trials = (1..).zip(&self.exercise.trials);
        let longest_first = trials.sorted_by_key(|(_, trial)| Reverse(trial.values()));
        longest_first.dedup_by(|(_, one), (_, other)| one.values() == other.values())
    }

    fn objection_to_host(
        &self,
        number: usize,
        right: &ComparedRun,
    ) -> Result<Option<String>, Verdict> {
        let trial = self.exercise.trial(number);
        let (_, longest) = self.sizes().next().expect("there are trials");
        let is_exempt = match self.harness.host_partials {
            Some(most) => trial.values() <= most.max(1),
            None => longest.values() <= FEW_VALUES,
        };
        // Another schedule changes nothing in who does the work.
        if is_exempt || trial.schedule.is_some() {
            return Ok(None);
        }
        let Some(work) = self.excess_work(number, right)? else { return Ok(None) };

        // What is all of a short input is little beside a long one, on which the design is judged.
        let is_little = match work {
            _ if self.harness.host_partials.is_some() => false,
            _ if trial.values() == longest.values() => false,
            HostWork::Everything | HostWork::OwnPass => trial.values() <= ONE_BLOCK,
            HostWork::Finishing(count) => count <= host_share(self.harness, longest).max(ONE_BLOCK),
        };
        let why = match is_little {
            true => self.flaw_of_design()?,
            false => Some(origin::describe(work, host_share(self.harness, trial))),
        };
        Ok(why.map(|why| format!("the work must be done on the GPU, but {why}")))
    }

    fn flaw_of_design(&self) -> Result<Option<String>, Verdict> {
        if let Some(known) = self.flaw_of_design.get() {
            return Ok(known.clone());
        }
        let mut flaw = None;
        // One value may be its own result.
        for (number, trial) in self.sizes().filter(|(_, trial)| trial.values() > 1) {
            let compared = self.watch(number, None)?;
            if compared.is_right() {
                let work = self.excess_work(number, &compared)?;
                let why = work.map(|work| origin::describe(work, host_share(self.harness, trial)));
                flaw = why.map(|why| format!("for {}, {why}", counted(trial.values(), "value")));
                break;
            }
        }
        Ok(self.flaw_of_design.get_or_init(|| flaw).clone())
    }
}

/// Why the program has no result, if it has none.
fn failure(run: &ProgramRun) -> Result<Option<String>, Verdict> {
    let stderr = String::from_utf8_lossy(&run.printed.stderr);
    let last_words: String =
        stderr.lines().next_back().unwrap_or_default().chars().take(200).collect();
    Ok(Some(match &run.end {
        ProgramEnd::Exited(0) => return Ok(None),
        ProgramEnd::Stopped(halt @ (Halt::Unsupported(_) | Halt::Interrupted)) => {
            return Err(Verdict::Ungraded(halt.to_string()));
        }
        // The advice of `exec` is to shrink the data, which a student cannot.
        ProgramEnd::Stopped(Halt::Budget(_)) => "the program was stopped, since its kernels need \
            more instructions than any trial may take: look for an endless loop, or for work that \
            grows much faster than the input"
            .to_owned(),
        ProgramEnd::Stopped(halt) => format!("the program was stopped, since {halt}"),
        end if last_words.is_empty() => format!("the program {end}"),
        end => format!("the program {end}, and said: {last_words}"),
    }))
}
