//! Judges an exercise on host code, by building the teacher's `main` with the learner's file and
//! running it under `exec`, confined.

mod printed;
pub mod sandbox;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use sandbox::Sandbox;

use super::grade::{LoneFile, Trust, WithHeaders};
use super::harness::{GivenFile, ProgramHarness};
use super::judge::run_trials;
use super::trial::Trial;
use super::{Exercise, TrialRun, Verdict, stopwatch};
use crate::base::finding::{Finding, Kind};
use crate::base::value::Column;
use crate::compiler::nvcc::{BuildThreads, Nvcc};
use crate::compiler::sealed::{Sealed, sufficient_toolkit};
use crate::compiler::{CompileOptions, Unit};
use crate::engine::checkers::Combine;
use crate::reduction::reference::Rules;
use crate::reduction::{Op, Reference, Run};
use crate::tools::exec::{
    BuildError, Executable, Halt, Limits, ProgramEnd, ProgramInput, ProgramRun, ResultCheck,
    RunOptions,
};
use crate::{compiler, device};

const HOST_TIME: Duration = Duration::from_secs(10);
const OUTPUT_BYTES: usize = 16 << 20;
/// Warp instructions: a fixed allowance, and more for each value than one thread alone would need.
const STEPS: u64 = 20_000_000;
const STEPS_PER_VALUE: u64 = 200;

/// A correct program may leave an input this short to the host.
const SHORT_INPUT: usize = 32;
/// Past this length, a result that lineage cannot trace to the input is left to the teacher.
const ONE_BLOCK: usize = 1024;
/// What one warp instruction can load at most: 32 lanes of 16 bytes.
const BYTES_PER_STEP: u64 = 512;

/// `sealed` holds the learner's file.
pub fn judge(
    exercise: &Exercise,
    harness: &ProgramHarness,
    sealed: &Sealed,
    trust: Trust,
) -> anyhow::Result<Verdict> {
    let nvcc = Nvcc::find()?;
    let toolkit = match trust {
        Trust::Trusted => None,
        Trust::Untrusted => match confinement(&nvcc) {
            Ok(toolkit) => Some(toolkit.as_path()),
            Err(why) => {
                return Ok(Verdict::Ungraded(format!(
                    "its host code was not run, since this system cannot confine it: {why}\n  = \
                     help: grade on another, or add --unconfined where nothing is of value"
                )));
            }
        },
    };
    Executable::cache_runtime(&nvcc)?;
    let grader = Grader { exercise, harness, nvcc, toolkit };
    let expected = match &harness.model {
        Some(model) => {
            let outputs = || grader.outputs_of(model).map_err(|error| format!("{error:#}"));
            let outputs = harness.expected.get_or_init(outputs).as_ref();
            Some(
                outputs
                    .map_err(|why| anyhow!("the teacher's {} cannot be used: {why}", model.path))?,
            )
        }
        None => None,
    };
    let verdict = grader.with_program(sealed, |file, program| {
        run_trials(exercise, file, &stopwatch(), |index, trial| {
            let expected = expected.map(|outputs| outputs[index].as_str());
            grader.attempt(file, program, trial, expected)
        })
    });
    Ok(verdict?.unwrap_or_else(|unbuilt| unbuilt))
}

/// The toolkit to which a build can be held, if both that and a program can be confined.
fn confinement(nvcc: &Nvcc) -> &'static Result<PathBuf, String> {
    static OUTCOME: OnceLock<Result<PathBuf, String>> = OnceLock::new();
    OUTCOME.get_or_init(|| {
        sandbox::probe()?;
        let why = "nvcc opens files outside its toolkit: set LAB_NVCC to the program itself";
        sufficient_toolkit(nvcc).ok_or_else(|| why.to_owned())
    })
}

struct Grader<'a> {
    exercise: &'a Exercise,
    harness: &'a ProgramHarness,
    nvcc: Nvcc,
    /// `None` for code that is trusted.
    toolkit: Option<&'a Path>,
}

impl Grader<'_> {
    /// Builds the sealed file with `main`, and does `work` on the program. A file that does not
    /// build has its verdict already.
    fn with_program<T: Send>(
        &self,
        sealed: &Sealed,
        work: impl FnOnce(&str, &Executable) -> T + Send,
    ) -> anyhow::Result<Result<T, Verdict>> {
        let GivenFile { path, text } = &self.harness.main;
        let given = WithHeaders { exercise: self.exercise, files: &LoneFile("".as_ref()) };
        let main = sealed.add(path, text.clone(), &given)?;
        sealed.enter(self.toolkit, 1, |unit: &Unit| {
            let units = [unit.clone(), main];
            match Executable::build(
                &self.nvcc,
                &units,
                &CompileOptions::default(),
                BuildThreads::Current,
            ) {
                Ok(program) => Ok(Ok(work(unit.name(), &program))),
                Err(BuildError::Compiler(compiler::Error::Rejected(why))) => {
                    Ok(Err(Verdict::Rejected(why)))
                }
                Err(BuildError::Incomplete { why, .. }) => {
                    let help = "keep the function's name and parameters, and write no `main`";
                    Ok(Err(Verdict::Broken(format!("{why}\n  = help: {help}"))))
                }
                Err(BuildError::Unsupported(why)) => Ok(Err(Verdict::Ungraded(why))),
                Err(BuildError::Compiler(error)) => Err(error.into()),
            }
        })?
    }

    /// What `main` prints in each trial, when it is built with the teacher's own file.
    fn outputs_of(&self, model: &GivenFile) -> anyhow::Result<Vec<String>> {
        let given = WithHeaders { exercise: self.exercise, files: &LoneFile("".as_ref()) };
        let sealed = Sealed::new(&model.path, model.text.clone(), &given)?;
        let output = |program: &Executable, trial: &Trial| {
            let run = self.run(program, trial, &self.harness.task.data(trial, 0))?;
            if run.end != ProgramEnd::Exited(0) {
                bail!("on {}, the program {}", self.harness.task.describe(trial), run.end);
            }
            Ok(String::from_utf8_lossy(&run.printed.stdout).into_owned())
        };
        let outputs = self.with_program(&sealed, |_, program| {
            self.exercise.trials.iter().map(|trial| output(program, trial)).collect()
        })?;
        let outputs: anyhow::Result<Vec<String>> = outputs.map_err(|why| anyhow!(why.message()))?;
        let outputs = outputs?;
        if outputs.iter().all(|output| *output == outputs[0]) {
            bail!("`main` prints the same in every trial, which anyone could: print the result");
        }
        Ok(outputs)
    }

    fn run(
        &self,
        program: &Executable,
        trial: &Trial,
        data: &[Column],
    ) -> anyhow::Result<ProgramRun> {
        // Trusted code is confined too where it can be, so that `check` and `grade` agree.
        let sandbox = Sandbox::beside(program.path(), sandbox::probe().is_ok())?;
        let sizes = trial.rows.into_iter().chain([trial.n]);
        let values = data.iter().flat_map(Column::values);
        let options = RunOptions {
            arguments: sizes.map(|size| size.to_string().into()).collect(),
            input: ProgramInput::Bytes(values.map(|x| format!("{x}\n")).collect::<String>().into()),
            op: self.followed_op(),
            schedule: trial.schedule,
            limits: Limits {
                steps: STEPS + STEPS_PER_VALUE * trial.values() as u64,
                host_time: HOST_TIME,
                output_bytes: OUTPUT_BYTES,
            },
            spawner: &sandbox,
            ..RunOptions::default()
        };
        let run = sandbox.watching(|| program.run(&options))?;
        sandbox.check_start(&run).context("the program could not be confined")?;
        if run.end == ProgramEnd::Stopped(Halt::Interrupted) {
            crate::base::interrupt::exit_interrupted();
        }
        Ok(run)
    }

    /// `exec` follows lineage for the reductions that come to one number.
    fn followed_op(&self) -> Option<Op> {
        let task = &self.harness.task;
        let is_followed = |op: &Op| {
            [Combine::Sum, Combine::Min, Combine::Max].contains(&op.combine())
                && !(op.is_elementwise() || op.is_index() || task.has_rows)
        };
        task.op.filter(is_followed)
    }

    fn attempt(
        &self,
        file: &str,
        program: &Executable,
        trial: &Trial,
        expected: Option<&str>,
    ) -> Result<TrialRun, Verdict> {
        let task = &self.harness.task;
        let data = task.data(trial, 0);
        let rules = Rules { result: task.result, depth: trial.n, nan_may_vanish: true };
        let reference =
            task.computation().map(|it| it.reference(&data, trial.size(), rules)).transpose()?;
        let ran = self.run(program, trial, &data);
        let mut ran = ran.map_err(|error| Verdict::Ungraded(format!("{error:#}")))?;
        let stdout = String::from_utf8_lossy(&ran.printed.stdout).into_owned();
        let run = judged(file, failure(&ran)?, &stdout, reference.as_ref())?;
        if run.correct {
            let tolerance = self.harness.tolerance;
            let difference =
                expected.and_then(|text| printed::difference(&stdout, text, tolerance));
            let fault = difference.or_else(|| idle_gpu(&ran, trial, &data));
            ran.findings.extend(fault.map(|why| Finding::error(Kind::WrongResult, why)));
        }
        let is_unfollowed =
            matches!(ran.result, ResultCheck::CannotTell { is_followed: false, .. })
                && trial.values() > ONE_BLOCK;
        if run.correct && is_unfollowed && !ran.findings.iter().any(Finding::is_fault) {
            let why =
                "its result is right, but the lab cannot follow the input through a kernel to it";
            return Err(Verdict::Ungraded(why.to_owned()));
        }
        let ProgramRun { findings, records: launches, sources, .. } = ran;
        let run = Run { findings, launches, sources, schedule: trial.schedule, ..run };
        Ok(TrialRun { setting: task.describe(trial), run, trace: None })
    }
}

/// Why the program has no result, if it has none.
fn failure(run: &ProgramRun) -> Result<Option<String>, Verdict> {
    let stderr = String::from_utf8_lossy(&run.printed.stderr);
    let last_words: String =
        stderr.lines().next_back().unwrap_or_default().chars().take(200).collect();
    Ok(Some(match &run.end {
        ProgramEnd::Exited(0) => return Ok(None),
        ProgramEnd::Stopped(Halt::Unsupported(why)) => return Err(Verdict::Ungraded(why.clone())),
        ProgramEnd::Stopped(halt) => format!("the program was stopped, since {halt}"),
        end if last_words.is_empty() => format!("the program {end}"),
        end => format!("the program {end}, and said: {last_words}"),
    }))
}

/// A run with the result that the program printed, and no findings yet.
fn judged(
    file: &str,
    failure: Option<String>,
    stdout: &str,
    reference: Option<&Reference>,
) -> device::Result<Run> {
    let wanted = reference.and_then(|reference| reference.answer.as_ref());
    let result = match (failure, wanted) {
        (Some(why), _) => Err(why),
        (None, Some(wanted)) => printed::answer(stdout, wanted),
        (None, None) => Ok(0.into()),
    };
    let run = Run::of_outcome("sim", file, reference, result.map_err(device::Error::Fault))?;
    Ok(Run { result: wanted.and(run.result.clone()), ..run })
}

/// A right answer from the host's own loop is not what the exercise asks for.
fn idle_gpu(run: &ProgramRun, trial: &Trial, data: &[Column]) -> Option<String> {
    let bytes = data.iter().map(|column| column.bytes.len() as u64).sum::<u64>();
    (trial.values() > SHORT_INPUT && run.steps * BYTES_PER_STEP < bytes)
        .then(|| "the work must be done on the GPU, and no kernel has read the input".to_owned())
}
