//! Grades a class from its code alone. It writes nothing in what was handed in.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use super::class::{Catalogue, Class, Pick, Submission};
use super::{Exercise, Grade, Sheet, Verdict, judge, stopwatch};
use crate::compiler;
use crate::compiler::Compiler;
use crate::compiler::sealed::{OwnFiles, Sealed, sufficient_toolkit};

/// Whether host code may run where the system cannot confine it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Trusted,
    Untrusted,
}

/// Calls `tick` after each file. An error means that the compiler does not work.
pub fn grade(
    class: &Class,
    catalogue: &Catalogue,
    compiler: &dyn Compiler,
    trust: Trust,
    tick: impl Fn() + Sync,
) -> anyhow::Result<Vec<Sheet>> {
    let examiner = Examiner::for_class(compiler, trust)?;
    let sheet = |submission: &Submission| {
        let grades = catalogue.graded.par_iter().map(|exercise| {
            let grade = grade_one(submission, exercise, catalogue, &examiner);
            tick();
            grade
        });
        Sheet::new(submission.name.clone(), submission.is_late, grades.collect())
    };
    Ok(class.submissions.par_iter().map(sheet).collect())
}

fn grade_one(
    submission: &Submission,
    exercise: &Exercise,
    catalogue: &Catalogue,
    examiner: &Examiner,
) -> Grade {
    let (attempt, notes) = match submission.select(exercise, catalogue) {
        Pick::File(attempt, notes) => (attempt, notes),
        Pick::None(verdict) => return Grade::new(exercise, exercise.file_name(), verdict),
    };
    let files = &submission.files;
    let verdict = match &attempt.text {
        Err(why) => Verdict::Broken(why.clone()),
        Ok(_) if !attempt.is_edited() => Verdict::Untouched,
        Ok(text) => examiner
            .judge(exercise, files, attempt.path, text)
            .unwrap_or_else(|error| Verdict::Ungraded(format!("{error:#}"))),
    };
    Grade { notes, ..Grade::new(exercise, files.name(attempt.path), verdict) }
}

/// Judges files, each sealed in with its own headers.
pub struct Examiner<'a> {
    compiler: &'a dyn Compiler,
    /// All that the system lets the compiler open, beside the file.
    toolkit: Option<PathBuf>,
    threads: usize,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    trust: Trust,
}

impl<'a> Examiner<'a> {
    /// For the user's own code, one file at a time.
    pub fn for_user(compiler: &'a dyn Compiler) -> Examiner<'a> {
        Examiner {
            compiler,
            toolkit: None,
            threads: rayon::current_num_threads(),
            trust: Trust::Trusted,
        }
    }

    /// With the compiler shown to work, whatever goes wrong later concerns one file alone.
    pub fn for_class(
        compiler: &'a dyn Compiler,
        trust: Trust,
    ) -> Result<Examiner<'a>, compiler::Error> {
        let toolkit = sufficient_toolkit(compiler);
        if toolkit.is_none() {
            compiler.prove()?;
        }
        // A thread each, so that no file's time limit counts work on another.
        Ok(Examiner { compiler, toolkit, threads: 1, trust })
    }

    /// `text` is the one of `files` at `path`, and can include only the others.
    pub fn judge(
        &self,
        exercise: &Exercise,
        files: &dyn OwnFiles,
        path: &str,
        text: &Arc<str>,
    ) -> anyhow::Result<Verdict> {
        let sealed = match Sealed::new(path, text.clone(), &WithHeaders { exercise, files }) {
            Ok(sealed) => sealed,
            Err(compiler::Error::Rejected(why)) => return Ok(Verdict::Rejected(why)),
            Err(error) => return Err(error.into()),
        };
        #[cfg(target_os = "linux")]
        if let super::Harness::Program(harness) = &exercise.harness {
            return super::host_code::judge(exercise, harness, &sealed, self.trust);
        }
        let work = |unit: &_| judge(exercise, self.compiler, unit, &stopwatch());
        Ok(sealed.enter(self.toolkit.as_deref(), self.threads, work)??)
    }
}

/// The teacher's headers take the place of a student's copies.
pub(super) struct WithHeaders<'a> {
    pub exercise: &'a Exercise,
    pub files: &'a dyn OwnFiles,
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
}

/// For a file with no headers of its own. Reports name it as being in this folder.
pub(super) struct LoneFile<'a>(pub &'a Path);

impl OwnFiles for LoneFile<'_> {
    fn text(&self, _: &str) -> Option<Result<Arc<str>, String>> {
        None
    }

    fn name(&self, path: &str) -> String {
        self.0.join(path).display().to_string()
    }
}
