//! Sorts what a teacher has collected into one submission for each student.
//!
//! A student is a folder, a zip, or the files that carry one student's name. A student who handed
//! in nothing usable is kept, so that nobody drops out of the marks.

mod files;
mod names;
mod submission;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::ensure;
use files::{Delivery, Stored};
use names::Attribution;
pub use names::Catalogue;
use submission::{Likelihood, file_name};
pub use submission::{Pick, Submission};

use super::progress::RECORD;
use super::{Exercise, ExerciseSet};
use crate::base::words::plain;

pub struct Class {
    pub submissions: Vec<Submission>,
    /// Where the files lie that are nobody's. Every other file is in a submission.
    pub loose_files: Vec<String>,
}

/// One folder's contents, sorted as if it were a class.
struct Level {
    students: Vec<Submission>,
    loose: Submission,
}

impl Class {
    /// All of `root`, a folder or a zip, as one student's.
    pub fn of_one(root: &Path) -> anyhow::Result<Class> {
        let name = root.display().to_string();
        let only = Submission { name, files: Delivery::read(root)?, is_late: false };
        Ok(Class { submissions: vec![only], loose_files: Vec::new() })
    }

    /// `root` is one workspace or a whole class, as a folder or a zip.
    pub fn find(root: &Path, catalogue: &Catalogue) -> anyhow::Result<Class> {
        let one = Class::of_one(root)?;
        let whole = &one.submissions[0];
        let mut names = whole.files.0.keys().map(|path| file_name(path));
        ensure!(
            names.any(|name| catalogue.may_be_answered_by(name).is_some())
                || whole.newer_format().is_some(),
            "{} holds no exercises: name a workspace, or a folder or a zip with each student's \
             work. For an assignment of your own, add --from and its folder",
            plain(&whole.name)
        );
        let level = Level::of(whole, Some(catalogue));
        if level.is_workspace(catalogue) {
            level.loose.newer_format().map_or(Ok(()), Err)?;
            return Ok(one);
        }
        let students = level.unwrapped(catalogue).students.into_iter();
        let submissions: Vec<_> = students.flat_map(|one| divided(one, catalogue)).collect();
        let taken: BTreeSet<_> = submissions.iter().flat_map(Submission::places).collect();
        let loose = whole.places().filter(|place| !taken.contains(place));
        let loose_files = loose.map(|place| place.display().to_string()).collect();
        Ok(Class { submissions, loose_files })
    }
}

impl ExerciseSet {
    /// The exercise that a student's file is for, however a course site has renamed it.
    pub fn answered_by(&self, path: &str) -> anyhow::Result<&Exercise> {
        let catalogue = Catalogue { known: self.all().collect(), graded: self.all().collect() };
        catalogue.may_be_answered_by(file_name(path)).map_or_else(|| self.find(path), Ok)
    }
}

impl Level {
    /// With a catalogue, loose files may carry their owners' names in any common way.
    fn of(whole: &Submission, flat: Option<&Catalogue>) -> Level {
        let mut students: BTreeMap<String, Submission> = BTreeMap::new();
        let mut loose = Submission::default();
        for (path, file) in &whole.files.0 {
            let (first, rest) = path.split_once('/').unwrap_or((path, ""));
            let is_container = !rest.is_empty()
                || matches!(file.stored, Stored::EmptyFolder | Stored::Unopened(_));
            let attribution = match names::by_site(first) {
                _ if rest.is_empty() && matches!(file.stored, Stored::Hidden) => None,
                None if is_container => Some(by_container(first)),
                None => flat.and_then(|catalogue| names::by_convention(first, catalogue)),
                site => site,
            };
            let Some(Attribution { student: name, path: start, is_late }) = attribution else {
                loose.files.0.insert(path.clone(), file.clone());
                continue;
            };
            let student = students.entry(name.clone()).or_insert_with(|| Submission {
                name,
                files: Delivery::default(),
                is_late: whole.is_late,
            });
            student.is_late |= is_late;
            let own = [start.as_str(), rest].join("/").trim_matches('/').to_owned();
            // Two files that would take one name are both kept.
            let is_free = !own.is_empty() && !student.files.0.contains_key(&own);
            student.files.0.insert(if is_free { own } else { path.clone() }, file.clone());
        }
        Level { students: students.into_values().collect(), loose }
    }

    /// A stray starter, or one stray answer beside several students, does not hide them.
    fn is_workspace(&self, catalogue: &Catalogue) -> bool {
        let others = self.students.iter().filter(|one| has_exercises(one, catalogue)).count();
        let has_record = self.loose.files.0.contains_key(RECORD);
        match has_work(&self.loose, catalogue) {
            true => has_record || others <= 1,
            false => others == 0 && has_exercises(&self.loose, catalogue),
        }
    }

    /// An archive often has the whole class in one more folder.
    fn unwrapped(self, catalogue: &Catalogue) -> Level {
        let [only] = &self.students[..] else { return self };
        let mut inner = Level::of(only, Some(catalogue));
        if only.has_only_folders() {
            inner = inner.unwrapped(catalogue);
        }
        if inner.is_several(catalogue) { inner } else { self }
    }

    /// Whether the parts are rival answers, and not one student's copies or a folder an exercise.
    fn is_several(&self, catalogue: &Catalogue) -> bool {
        let is_contested = |exercise: &&Exercise| {
            let best = |part: &Submission| {
                let attempt = part.attempts(exercise, catalogue).into_iter().next()?;
                (attempt.likelihood <= Likelihood::NearName).then_some(attempt.text)
            };
            match &self.students.iter().filter_map(best).collect::<Vec<_>>()[..] {
                [] | [_] => false,
                [first, second] => first != second,
                _ => true,
            }
        };
        self.students.len() > 1
            && !has_work(&self.loose, catalogue)
            && catalogue.graded.iter().any(is_contested)
    }
}

/// A folder or an archive is named for its student.
fn by_container(name: &str) -> Attribution {
    let endings = [".zip", ".ZIP", ".tar.gz", ".tgz", ".tar", ".rar", ".7z"];
    let stem = endings.iter().find_map(|ending| name.strip_suffix(ending));
    Attribution { student: stem.unwrap_or(name).to_owned(), path: String::new(), is_late: false }
}

/// A section's folder, or a student's with several attempts, gives a submission for each part.
fn divided(whole: Submission, catalogue: &Catalogue) -> Vec<Submission> {
    let level = Level::of(&whole, None);
    let is_nested = level.students.len() == 1 && whole.has_only_folders();
    if !is_nested && !level.is_several(catalogue) {
        return vec![whole];
    }
    let parts = level.students.into_iter().flat_map(|part| divided(part, catalogue));
    let named =
        |part: Submission| Submission { name: format!("{}/{}", whole.name, part.name), ..part };
    let parts: Vec<_> = parts.map(named).collect();
    if parts.len() > 1 { parts } else { vec![whole] }
}

fn has_exercises(submission: &Submission, catalogue: &Catalogue) -> bool {
    let is_exercise = |name: &str| name == RECORD || catalogue.may_be_answered_by(name).is_some();
    submission.files.0.keys().any(|path| is_exercise(file_name(path)))
}

fn has_work(submission: &Submission, catalogue: &Catalogue) -> bool {
    let mut attempts = catalogue.known.iter().flat_map(|one| submission.attempts(one, catalogue));
    attempts.any(|attempt| attempt.is_edited())
}
