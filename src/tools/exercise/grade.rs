//! Grades a class from its code alone. It writes nothing in what was handed in.
//!
//! A full disk or a want of memory looks like a file that does not build. So a file that could not
//! be run is tried again, alone, and that verdict stands only if the machine then proves sound.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use super::class::{Catalogue, Class, Pick};
use super::examiner::{AnswerFile, Examiner, require_room};
use super::{Exercise, Grade, Sheet, Verdict};
use crate::compiler::sealed::OwnFiles;

pub struct Grading<'a> {
    /// Each grade is `Unreached` until its job is done.
    sheets: Mutex<Vec<Sheet>>,
    jobs: Vec<GradingJob<'a>>,
}

/// A file that has to be run.
struct GradingJob<'a> {
    student: usize,
    column: usize,
    exercise: &'a Exercise,
    files: &'a (dyn OwnFiles + Sync),
    path: &'a str,
    text: std::sync::Arc<str>,
}

impl GradingJob<'_> {
    fn judge(&self, examiner: &Examiner) -> Verdict {
        let file = AnswerFile { files: self.files, path: self.path, text: &self.text };
        let verdict = examiner.judge(self.exercise, file);
        verdict.unwrap_or_else(|error| Verdict::Ungraded(format!("{error:#}")))
    }
}

impl<'a> Grading<'a> {
    /// Chooses each student's files, and runs none.
    pub fn new(class: &'a Class, catalogue: &Catalogue<'a>) -> Grading<'a> {
        let mut jobs = Vec::new();
        let mut sheets = Vec::new();
        for (student, submission) in class.submissions.iter().enumerate() {
            let grade = |(column, &exercise): (usize, &&'a Exercise)| {
                let (attempt, notes) = match submission.select(exercise, catalogue) {
                    Pick::File(attempt, notes) => (attempt, notes),
                    Pick::None(why) => {
                        let notes = Vec::from_iter(submission.note_on_hidden());
                        return Grade { notes, ..Grade::new(exercise, exercise.file_name(), why) };
                    }
                };
                let (files, path) = (&submission.files, attempt.path);
                let verdict = match attempt.text.clone() {
                    Err(why) => Verdict::Broken(why),
                    Ok(_) if !attempt.is_edited() => Verdict::Untouched,
                    Ok(text) => {
                        jobs.push(GradingJob { student, column, exercise, files, path, text });
                        Verdict::Unreached
                    }
                };
                Grade { notes, ..Grade::new(exercise, files.name(path), verdict) }
            };
            let exercises = catalogue.graded.iter().enumerate().map(grade).collect();
            let (name, late) = (submission.name.clone(), submission.is_late);
            sheets.push(Sheet { name, late, exercises });
        }
        Grading { sheets: Mutex::new(sheets), jobs }
    }

    pub fn file_count(&self) -> usize {
        self.jobs.len()
    }

    /// An error is a fault of this machine, or of the teacher's own files.
    pub fn prove_machine(&self, examiner: &Examiner) -> anyhow::Result<()> {
        let mut exercises: Vec<_> = self.jobs.iter().map(|job| job.exercise).collect();
        exercises.sort_by_key(|exercise| exercise.number());
        exercises.dedup_by_key(|exercise| exercise.number());
        examiner.prove_machine(&exercises)
    }

    /// Calls `tick` after each file. An error is a fault of this machine, and leaves `Unreached`
    /// whatever that may have struck.
    pub fn run(&self, examiner: &Examiner, tick: impl Fn() + Sync) -> anyhow::Result<()> {
        let first_try = |job: &&GradingJob| {
            let verdict = job.judge(examiner);
            let was_run = matches!(verdict, Verdict::Passed { .. } | Verdict::Failed { .. });
            if was_run {
                self.record(job, verdict);
                tick();
            }
            !was_run
        };
        let doubtful: Vec<_> = self.jobs.par_iter().filter(first_try).collect();
        if doubtful.is_empty() {
            return Ok(());
        }
        let prove_sound = || require_room().and_then(|()| self.prove_machine(examiner));
        prove_sound()?;
        let second_try = doubtful.iter().map(|job| job.judge(examiner)).inspect(|_| tick());
        let verdicts: Vec<_> = second_try.collect();
        prove_sound()?;
        doubtful.into_iter().zip(verdicts).for_each(|(job, verdict)| self.record(job, verdict));
        Ok(())
    }

    fn record(&self, job: &GradingJob, verdict: Verdict) {
        if let Some(sheet) = self.lock().get_mut(job.student) {
            sheet.exercises[job.column].verdict = verdict;
        }
    }

    /// The marks so far. Any that come later are lost.
    pub fn take_sheets(&self) -> Vec<Sheet> {
        std::mem::take(&mut self.lock())
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Sheet>> {
        self.sheets.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
