//! Builds files, each sealed in with its own headers, and runs their trials.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};

use super::budget::{SolutionCounts, Spending};
use super::judge::{Runner, with_kernel};
use super::{Exercise, Verdict, stopwatch};
use crate::compiler;
use crate::compiler::Compiler;
use crate::compiler::sealed::{OwnFiles, Sealed, sufficient_toolkit};
use crate::engine::observers::Instrument;

/// Enough to compile a file that uses Thrust.
const ROOM_BYTES: u64 = 128 << 20;

/// Whether host code may run where the system cannot confine it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Trusted,
    Untrusted,
}

/// `text` is the one of `files` at `path`, and can include only the others.
#[derive(Clone, Copy)]
pub struct AnswerFile<'a> {
    pub files: &'a dyn OwnFiles,
    pub path: &'a str,
    pub text: &'a str,
}

pub struct Examiner<'a> {
    compiler: &'a dyn Compiler,
    /// All that the system lets the compiler open, beside the file.
    toolkit: Option<PathBuf>,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    trust: Trust,
}

impl<'a> Examiner<'a> {
    /// For the user's own code.
    pub fn for_user(compiler: &'a dyn Compiler) -> Examiner<'a> {
        Examiner { compiler, toolkit: None, trust: Trust::Trusted }
    }

    pub fn for_class(compiler: &'a dyn Compiler, trust: Trust) -> Examiner<'a> {
        Examiner { compiler, toolkit: sufficient_toolkit(compiler), trust }
    }

    pub fn judge(&self, exercise: &Exercise, file: AnswerFile) -> anyhow::Result<Verdict> {
        let verdict = self.examine(exercise, file, |runner| runner.judge(&stopwatch()))?;
        Ok(verdict.unwrap_or_else(|unbuilt| unbuilt))
    }

    /// Builds the file, and does `work` on it. One that cannot be run has its verdict already.
    pub fn examine<T: Send>(
        &self,
        exercise: &Exercise,
        file: AnswerFile,
        work: impl FnOnce(&Runner) -> T + Send,
    ) -> anyhow::Result<Result<T, Verdict>> {
        self.solution_counts(exercise)?;
        self.build(exercise, file, work)
    }

    fn build<T: Send>(
        &self,
        exercise: &Exercise,
        AnswerFile { files, path, text }: AnswerFile,
        work: impl FnOnce(&Runner) -> T + Send,
    ) -> anyhow::Result<Result<T, Verdict>> {
        let files = WithHeaders { exercise, files, is_students: true };
        let sealed = match Sealed::new(path, text.into(), &files) {
            Ok(sealed) => sealed,
            Err(compiler::Error::Rejected(why)) => return Ok(Err(Verdict::Rejected(why))),
            Err(error) => return Err(error.into()),
        };
        #[cfg(target_os = "linux")]
        if let Some(judge) = self.host_code_judge(exercise) {
            return judge?.with_runner(&sealed, work);
        }
        // One thread, so that the time limit counts all of its work, and none on another file.
        let work = |unit: &_| with_kernel(exercise, self.compiler, unit, work);
        Ok(sealed.enter(self.toolkit.as_deref(), work)??)
    }

    #[cfg(target_os = "linux")]
    fn host_code_judge<'e>(
        &self,
        exercise: &'e Exercise,
    ) -> Option<anyhow::Result<super::host_code::HostCodeJudge<'e>>> {
        let super::Harness::Program(harness) = &exercise.harness else { return None };
        Some(super::host_code::HostCodeJudge::new(exercise, harness, self.trust))
    }

    /// What budgets go by. A handout has them written in; otherwise the solution is run, once.
    pub fn solution_counts<'e>(
        &self,
        exercise: &'e Exercise,
    ) -> anyhow::Result<&'e SolutionCounts> {
        if let Some(known) = exercise.solution_counts.get() {
            return Ok(known);
        }
        let measure = |runner: &Runner| -> Result<SolutionCounts, Verdict> {
            let numbers = (1..=exercise.trials.len()).filter(|&it| exercise.goes_by_solution(it));
            let counts = |number| {
                let trial_run = (runner.run)(number, Some(Instrument::Profile))?;
                match trial_run.run.correct {
                    true => Ok((number, Spending::of(&trial_run.run.launches))),
                    false => Err(Verdict::Broken(format!("it fails on {}", trial_run.setting))),
                }
            };
            numbers.map(counts).collect()
        };
        let path = exercise.file_name();
        let text =
            exercise.solution.as_deref().context("the handout lacks the solution's counts")?;
        let file = AnswerFile { files: &LoneFile(Some("solutions".as_ref())), path: &path, text };
        let counts = self.build(exercise, file, measure)?.flatten();
        let counts = counts.map_err(|why| anyhow!(why.message())).with_context(|| {
            format!("a budget goes by solutions/{path}, which cannot be measured")
        })?;
        Ok(exercise.solution_counts.get_or_init(|| counts))
    }

    /// Shows that this machine can judge these exercises, so that what else goes wrong is one
    /// file's own doing. Those that it can never run are left to be `ungraded`.
    pub fn prove_machine(&self, exercises: &[&Exercise]) -> anyhow::Result<()> {
        let prove = || {
            self.compiler.prove()?;
            for exercise in exercises {
                #[cfg(target_os = "linux")]
                match self.host_code_judge(exercise) {
                    Some(Ok(judge)) => judge.prove()?,
                    Some(Err(_)) => continue,
                    None => {}
                }
                if cfg!(target_os = "linux") || !exercise.needs_nvcc() {
                    self.solution_counts(exercise)?;
                }
            }
            Ok(())
        };
        // A compiler that has no room blames the file.
        prove().or_else(|error| require_room().and(Err(error)))
    }
}

/// Only writing shows a quota.
pub fn require_room() -> anyhow::Result<()> {
    let fill = |mut file: File| io::copy(&mut io::repeat(1).take(ROOM_BYTES), &mut file);
    tempfile::tempfile().and_then(fill).map(drop).with_context(|| {
        let (folder, room) = (std::env::temp_dir(), ROOM_BYTES >> 20);
        format!(
            "the temporary folder {} cannot take {room} MiB; make room, or set TMPDIR to another",
            folder.display()
        )
    })
}

/// The teacher's headers take the place of a student's copies.
pub(super) struct WithHeaders<'a> {
    pub exercise: &'a Exercise,
    pub files: &'a dyn OwnFiles,
    /// The teacher's `main` and reference may include anything.
    pub is_students: bool,
}

impl OwnFiles for WithHeaders<'_> {
    fn text(&self, path: &str) -> Option<Result<Arc<str>, String>> {
        let is_meant = |(name, _): &&(String, Arc<str>)| path.rsplit('/').next() == Some(name);
        match self.exercise.headers.iter().find(is_meant) {
            Some((_, text)) => Some(Ok(text.clone())),
            None => self.files.text(path),
        }
    }

    fn name(&self, path: &str) -> String {
        self.files.name(path)
    }

    fn forbids(&self, header: &str) -> bool {
        // Between slashes, so that `cub` is no part of `cublas.h`, however the path is spelt.
        let parts = |path: &str| {
            let parts = path.split(['/', '\\']).filter(|part| !["", "."].contains(part));
            format!("/{}/", parts.collect::<Vec<_>>().join("/").to_lowercase())
        };
        let mut forbidden = self.exercise.forbidden_headers.iter();
        self.is_students && forbidden.any(|name| parts(header).contains(&parts(name)))
    }
}

/// For a file with no headers of its own. Reports name it as being in this folder, if any.
pub(super) struct LoneFile<'a>(pub Option<&'a Path>);

impl OwnFiles for LoneFile<'_> {
    fn text(&self, _: &str) -> Option<Result<Arc<str>, String>> {
        None
    }

    fn name(&self, path: &str) -> String {
        self.0.map_or_else(|| path.to_owned(), |folder| folder.join(path).display().to_string())
    }
}
