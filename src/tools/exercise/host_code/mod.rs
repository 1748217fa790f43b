//! Judges an exercise on host code, by building the teacher's `main` with the learner's file and
//! running it under `exec`, confined.
//!
//! | Module | Job |
//! |---|---|
//! | `program` | Builds and runs |
//! | `sandbox` | Confines |
//! | `printed` | Reads the result |
//! | `origin`, `probes` | Whether kernels made it |
//! | `trials` | Judges one trial |

mod origin;
mod printed;
mod probes;
mod program;
pub mod sandbox;
mod trials;

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Context, anyhow, ensure};
use program::Builder;
use trials::ProgramTrials;

use super::examiner::{LoneFile, Trust, WithHeaders};
use super::harness::{AnswerKey, GivenFile, ProgramHarness};
use super::judge::Runner;
use super::{Exercise, Verdict};
use crate::compiler::nvcc::Nvcc;
use crate::compiler::sealed::{Sealed, sufficient_toolkit};
use crate::tools::exec::Executable;

pub struct HostCodeJudge<'a> {
    exercise: &'a Exercise,
    harness: &'a ProgramHarness,
    builder: Builder<'a>,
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

impl<'a> HostCodeJudge<'a> {
    /// An error says why this system cannot run host code.
    pub fn new(
        exercise: &'a Exercise,
        harness: &'a ProgramHarness,
        trust: Trust,
    ) -> anyhow::Result<HostCodeJudge<'a>> {
        let nvcc = Nvcc::find()?;
        let toolkit = match trust {
            Trust::Trusted => None,
            Trust::Untrusted => Some(confinement(&nvcc).as_deref().map_err(|why| {
                anyhow!(
                    "its host code was not run, since this system cannot confine it: {why}\n  = \
                     help: grade on another, or add --unconfined where nothing is of value"
                )
            })?),
        };
        Ok(HostCodeJudge { exercise, harness, builder: Builder { nvcc, toolkit } })
    }

    /// Builds the sealed file, and does `work` on it. One that does not build has its verdict already.
    pub fn with_runner<T: Send>(
        &self,
        sealed: &Sealed,
        work: impl FnOnce(&Runner) -> T + Send,
    ) -> anyhow::Result<Result<T, Verdict>> {
        let key = self.answer_key()?;
        self.with_trials(sealed, key, |trials| {
            let run = |number, instrument| trials.attempt(number, instrument);
            work(&Runner { exercise: self.exercise, file: trials.file, run: &run })
        })
    }

    fn with_trials<T: Send>(
        &self,
        sealed: &Sealed,
        key: &AnswerKey,
        work: impl FnOnce(&ProgramTrials) -> T + Send,
    ) -> anyhow::Result<Result<T, Verdict>> {
        Executable::cache_runtime(&self.builder.nvcc)?;
        let GivenFile { path, text } = &self.harness.main;
        let main = sealed.add(path, text.clone(), &self.given_files())?;
        self.builder.with_program(sealed, main, |file, program| {
            work(&ProgramTrials::new(self.exercise, self.harness, key, file, program))
        })
    }

    fn given_files(&self) -> WithHeaders<'_> {
        WithHeaders { exercise: self.exercise, files: &LoneFile(None), is_students: false }
    }

    /// Does `work` on one of the teacher's own files.
    fn with_given<T: Send>(
        &self,
        file: &GivenFile,
        work: impl FnOnce(&ProgramTrials) -> anyhow::Result<T> + Send,
    ) -> anyhow::Result<T> {
        let outcome = || {
            let sealed = Sealed::new(&file.path, file.text.clone(), &self.given_files())?;
            let built = self.with_trials(&sealed, &AnswerKey::default(), work)?;
            built.map_err(|why| anyhow!(why.message()))?
        };
        outcome().with_context(|| format!("cannot build and run the teacher's {}", file.path))
    }

    /// Shows that this machine can build a program with the teacher's `main`, and run it.
    pub fn prove(&self) -> anyhow::Result<()> {
        if let Some(known_good) = self.harness.solution.as_ref().or(self.harness.model()) {
            self.with_given(known_good, |trials| trials.output(1))?;
        }
        self.answer_key().map(drop)
    }

    /// An operation says all that there is to know. With none, the teacher's files are run, once.
    fn answer_key(&self) -> anyhow::Result<&'a AnswerKey> {
        if let Some(key) = self.harness.key.get() {
            return Ok(key);
        }
        let numbers = || 1..=self.exercise.trials.len();
        let mut key = AnswerKey::default();
        if let Some(model) = self.harness.model() {
            key.printed =
                self.with_given(model, |trials| numbers().map(|it| trials.output(it)).collect())?;
            ensure!(
                key.printed.iter().any(|output| *output != key.printed[0]),
                "`main` prints the same in every trial, which anyone could: print the result there"
            );
        }
        if let (None, Some(solution)) = (self.harness.task.op, &self.harness.solution) {
            let work =
                |trials: &ProgramTrials| numbers().map(|it| trials.work_of_main(it)).collect();
            key.host_work = self.with_given(solution, work)?;
        }
        Ok(self.harness.key.get_or_init(|| key))
    }
}
