//! One student's files, and which of them answers an exercise.

use std::path::Path;
use std::sync::Arc;

use super::files::{Delivery, Stored};
use super::names::{Catalogue, source_stem};
use crate::base::words::listed;
use crate::compiler::sealed::OwnFiles;
use crate::tools::exercise::manifest::starter_in;
use crate::tools::exercise::progress::{Progress, RECORD, Unreadable};
use crate::tools::exercise::workspace::{HANDOUT, RecordError};
use crate::tools::exercise::{Exercise, Verdict, starter_number};

#[derive(Default)]
pub struct Submission {
    pub name: String,
    pub files: Delivery,
    /// As the course site marked it.
    pub is_late: bool,
}

/// A file that may be the answer to an exercise.
pub struct Attempt<'a> {
    pub path: &'a str,
    pub text: Result<Arc<str>, String>,
    pub likelihood: Likelihood,
    is_outside_workspace: bool,
}

/// Best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    RightName,
    NearName,
    OtherName,
    Starter,
}

pub enum Pick<'a> {
    /// With what the teacher should know of how it was chosen.
    File(Attempt<'a>, Vec<String>),
    None(Verdict),
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// With its last `/`.
fn folder_of(path: &str) -> &str {
    &path[..path.len() - file_name(path).len()]
}

impl Attempt<'_> {
    fn depth(&self) -> usize {
        self.path.matches('/').count()
    }

    pub fn is_edited(&self) -> bool {
        self.likelihood != Likelihood::Starter
    }

    /// Under the right name, a workspace's file beats a loose one, and then the higher the better.
    fn rank(&self) -> (Likelihood, bool, usize) {
        match self.likelihood {
            Likelihood::RightName | Likelihood::Starter => {
                (self.likelihood, self.is_outside_workspace, self.depth())
            }
            other => (other, false, 0),
        }
    }
}

impl Submission {
    pub(super) fn places(&self) -> impl Iterator<Item = &Path> {
        self.files.0.values().map(|file| file.place.as_path())
    }

    pub(super) fn has_only_folders(&self) -> bool {
        let mut files = self.files.0.iter();
        files.all(|(path, file)| path.contains('/') || matches!(file.stored, Stored::Hidden))
    }

    /// Best first.
    pub fn attempts(&self, exercise: &Exercise, catalogue: &Catalogue) -> Vec<Attempt<'_>> {
        let mut attempts = Vec::new();
        for path in self.files.0.keys() {
            let name = file_name(path);
            let is_this = |one: Option<&Exercise>| one.is_some_and(|one| one.name == exercise.name);
            let by_name = if name == exercise.file_name() {
                Likelihood::RightName
            } else if catalogue.known.iter().any(|other| name == other.file_name()) {
                continue;
            } else if is_this(catalogue.answered_by(name)) {
                Likelihood::NearName
            } else if is_this(catalogue.may_be_answered_by(name)) {
                Likelihood::OtherName
            } else {
                continue;
            };
            let Some(text) = self.files.text(path) else { continue };
            let is_starter = text.as_ref().is_ok_and(|text| self.is_starter(path, text, exercise));
            attempts.push(Attempt {
                path,
                text,
                likelihood: if is_starter { Likelihood::Starter } else { by_name },
                is_outside_workspace: !self.files.0.contains_key(&record_beside(path)),
            });
        }
        attempts.sort_by_key(Attempt::rank);
        attempts
    }

    /// The student's own handout may have a starter that has since been corrected.
    fn is_starter(&self, path: &str, text: &str, exercise: &Exercise) -> bool {
        let handed_out = || {
            let handout = self.files.text(&format!("{}{HANDOUT}", folder_of(path)))?.ok()?;
            Some(starter_number(&starter_in(&handout, exercise)?))
        };
        exercise.holds_no_work(text) || handed_out().is_some_and(|it| it == starter_number(text))
    }

    pub fn select(&self, exercise: &Exercise, catalogue: &Catalogue) -> Pick<'_> {
        if let Some(error) = self.newer_format() {
            return Pick::None(Verdict::Ungraded(error.to_string()));
        }
        let mut attempts = self.attempts(exercise, catalogue).into_iter();
        let Some(best) = attempts.next() else {
            return Pick::None(self.near_miss(exercise, catalogue).unwrap_or(Verdict::Missing));
        };
        if !best.is_edited() {
            return match self.unopened() {
                Some(why) => Pick::None(Verdict::Ungraded(why)),
                None => Pick::File(best, Vec::new()),
            };
        }
        let is_rival = |other: &Attempt| {
            let is_unrelated =
                other.likelihood == Likelihood::OtherName && best.likelihood != other.likelihood;
            other.is_edited() && !is_unrelated && other.text != best.text
        };
        // A folder that is taken for one student's may be two students'.
        let is_in_sister_folder = |other: &Attempt| {
            folder_of(other.path) != folder_of(best.path) && other.depth() == best.depth()
        };
        let (mut rivals, others): (Vec<_>, Vec<_>) = attempts.partition(is_rival);
        let names = |attempts: &[Attempt]| listed(attempts.iter().map(|attempt| attempt.path));
        if rivals.first().is_some_and(|rival| rival.rank() == best.rank()) {
            return Pick::None(Verdict::Ungraded(format!(
                "{} differs from {}: keep the one that counts",
                best.path,
                names(&rivals)
            )));
        }
        let mut notes = Vec::new();
        if best.likelihood != Likelihood::RightName {
            notes.push(format!("graded {}, in place of {}", best.path, exercise.file_name()));
        }
        rivals.extend(others.into_iter().filter(is_in_sister_folder));
        if !rivals.is_empty() {
            notes.push(format!("graded {}, and not {}", best.path, names(&rivals)));
        }
        Pick::File(best, notes)
    }

    /// What there is in place of a file that is missing.
    fn near_miss(&self, exercise: &Exercise, catalogue: &Catalogue) -> Option<Verdict> {
        let is_near = |path: &&String| {
            let name = file_name(path);
            match catalogue.named_in(name) {
                Some((named, _)) => named.name == exercise.name,
                None => source_stem(name).is_some() && catalogue.answered_by(name).is_none(),
            }
        };
        let near = listed(self.files.0.keys().filter(is_near));
        let why = self.unopened().or((!near.is_empty()).then(|| format!("there is {near}")))?;
        Some(Verdict::Ungraded(format!("no file has the exercise's name, but {why}")))
    }

    /// For an exercise that is missing, since it may lie there.
    pub fn note_on_hidden(&self) -> Option<String> {
        let hidden = self.files.0.iter().filter(|(_, file)| matches!(file.stored, Stored::Hidden));
        let paths = listed(hidden.map(|(path, _)| path));
        (!paths.is_empty()).then(|| format!("did not read {paths}"))
    }

    fn unopened(&self) -> Option<String> {
        self.files.0.values().find_map(|file| match &file.stored {
            Stored::Unopened(why) => Some(why.clone()),
            _ => None,
        })
    }

    /// The one thing taken from a student's record. Files in a newer layout would be marked missing.
    pub fn newer_format(&self) -> Option<RecordError> {
        let mut records = self.files.0.keys().filter(|path| file_name(path) == RECORD);
        records.find_map(|path| match Progress::parse(&self.files.text(path)?.ok()?) {
            Err(newer @ Unreadable::Newer(_)) => {
                Some(RecordError::Unusable(self.files.name(path), newer))
            }
            _ => None,
        })
    }
}

fn record_beside(path: &str) -> String {
    format!("{}{RECORD}", folder_of(path))
}
