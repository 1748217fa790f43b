//! What a workspace remembers, as it is stored.
//!
//! Every later release must open every format that was ever released. Adding a field needs no new
//! format, because fields that a release does not know are kept as they are.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Exercise, ExerciseSet};
use crate::base::digest::sha256_hex;
use crate::base::words::plain;

/// The file that marks a folder as a workspace, and holds the format and the progress.
pub const RECORD: &str = "lab-workspace.json";

/// The folder that keeps what was replaced.
pub const BACKUPS: &str = "backups";

/// The layout of a workspace and of this record.
pub const FORMAT: u64 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    format: u64,
    /// The exercise that was last worked on.
    #[serde(default)]
    pub current: Option<String>,
    #[serde(default)]
    exercises: BTreeMap<String, ExerciseRecord>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExerciseRecord {
    /// How many hints have been shown.
    pub hints: usize,
    /// The [`fingerprint`] of the text that last passed.
    pub passed: Option<String>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error(
        "it has format {0}, from a newer release of the lab, and this release reads up to format \
         {FORMAT}: update the lab. Nothing was changed"
    )]
    Newer(u64),
    #[error(
        "it is damaged ({0}): `lab exercise init` sets it aside and starts a new one, and leaves \
         your kernels as they are"
    )]
    Damaged(String),
}

impl Progress {
    pub fn parse(text: &str) -> Result<Progress, Unreadable> {
        let damaged = |error: serde_json::Error| Unreadable::Damaged(plain(&error.to_string()));
        // The version is read first, since a newer format may differ in everything else.
        match serde_json::from_str::<Value>(text).map_err(damaged)?["format"].as_u64() {
            Some(format) if format > FORMAT => Err(Unreadable::Newer(format)),
            _ => serde_json::from_str(text).map_err(damaged),
        }
    }

    pub fn of(&self, exercise: &Exercise) -> ExerciseRecord {
        self.exercises.get(&exercise.name).cloned().unwrap_or_default()
    }

    pub fn of_mut(&mut self, exercise: &Exercise) -> &mut ExerciseRecord {
        self.exercises.entry(exercise.name.clone()).or_default()
    }

    pub fn state(&self, exercise: &Exercise, text: &str) -> FileState {
        if self.of(exercise).passed == Some(fingerprint(text)) {
            FileState::Passed
        } else if exercise.is_untouched(text) {
            FileState::Untouched
        } else {
            FileState::Edited
        }
    }

    /// Remembers a pass of this text, or forgets one that no longer holds.
    pub fn record(&mut self, exercise: &Exercise, text: &str, has_passed: bool) {
        let print = Some(fingerprint(text));
        let record = self.work_on(exercise);
        if has_passed {
            record.passed = print;
        } else if record.passed == print {
            // The same text can fail now, if a header that it includes has changed.
            record.passed = None;
        }
    }

    /// The index of the exercise last worked on, or else 0.
    pub fn place(&self, exercises: &ExerciseSet) -> usize {
        exercises.all().position(|one| Some(&one.name) == self.current.as_ref()).unwrap_or(0)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a record's keys are text") + "\n"
    }

    /// Also makes it the current exercise.
    pub fn work_on(&mut self, exercise: &Exercise) -> &mut ExerciseRecord {
        self.current = Some(exercise.name.clone());
        self.of_mut(exercise)
    }
}

impl Default for Progress {
    fn default() -> Progress {
        Progress { format: FORMAT, current: None, exercises: BTreeMap::new(), unknown: Map::new() }
    }
}

/// SHA-256 of the text with LF line ends, so that a pass survives a checkout on Windows.
pub fn fingerprint(text: &str) -> String {
    sha256_hex(text.replace("\r\n", "\n"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FileState {
    Untouched,
    /// It is neither the starter nor the text that passed.
    Edited,
    Passed,
    Missing,
}

/// The first exercise that is not passed, from index `from` and round again.
pub fn first_open(
    exercises: &ExerciseSet,
    from: usize,
    state: impl Fn(&Exercise) -> FileState,
) -> Option<&Exercise> {
    let mut order = exercises.all().skip(from).chain(exercises.all().take(from));
    order.find(|exercise| state(exercise) != FileState::Passed)
}

/// The names to try for a backup of `name.cu`: `backups/name.1.cu`, `backups/name.2.cu` and so on.
pub fn backup_names(file: &Path) -> impl Iterator<Item = PathBuf> {
    let home = Path::new(BACKUPS).join(file.file_name().unwrap_or_default());
    let extension = file.extension().unwrap_or_default().display();
    (1u64..).map(move |count| home.with_extension(format!("{count}.{extension}")))
}
