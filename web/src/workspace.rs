//! A workspace that the page holds: the same files as on disk, less the untouched starters.
//!
//! Its format is that of `lab-workspace.json`. As on disk, nothing of the reader's is replaced
//! without a backup. `drafts/` has the playground, and edits to the book's kernels.
//!
//! Tabs share that record with no lock, so one may write over what another has just written. Each
//! pass therefore has a file of its own in `passes/` too, and that has the last word.

use anyhow::{Result, bail};
use reduction_lab::tools::exercise::progress::{
    FileState, Progress, RECORD, Unreadable, first_open,
};
use reduction_lab::tools::exercise::{self, Exercise, built_in};
use serde::Serialize;

use crate::Files;

const PASSES: &str = "passes/";

/// What the page is to store, in this order.
#[derive(Default, Serialize)]
pub struct Changes {
    /// Texts to add to the history of a file.
    kept: Vec<(String, String)>,
    written: Vec<(String, String)>,
}

pub struct PageWorkspace {
    pub files: Files,
    pub progress: Progress,
    /// As it was opened.
    earlier: Progress,
    changes: Changes,
}

fn pass_file(exercise: &Exercise) -> String {
    format!("{PASSES}{}", exercise.name)
}

impl PageWorkspace {
    pub fn open(files: Files) -> Result<PageWorkspace> {
        let mut changes = Changes::default();
        let mut progress = match files.get(RECORD).map(|text| Progress::parse(text)) {
            Some(Ok(progress)) => progress,
            Some(Err(Unreadable::Damaged(_))) => {
                changes.kept.push((RECORD.to_owned(), files[RECORD].clone()));
                Progress::default()
            }
            Some(Err(newer)) => bail!("The work in this browser cannot be opened: {newer}."),
            None => Progress::default(),
        };
        for exercise in exercise::all() {
            if let Some(fingerprint) = files.get(&pass_file(exercise)) {
                progress.of_mut(exercise).passed =
                    Some(fingerprint.clone()).filter(|it| !it.is_empty());
            }
        }
        Ok(PageWorkspace { files, earlier: progress.clone(), progress, changes })
    }

    pub fn state(&self, exercise: &Exercise) -> FileState {
        let text = self.files.get(&exercise.file_name());
        text.map_or(FileState::Untouched, |text| self.progress.state(exercise, text))
    }

    /// The first exercise that is still to be done here, from index `from` and round again.
    pub fn first_open(&self, from: usize) -> Option<&'static Exercise> {
        let state =
            |one: &Exercise| if one.needs_nvcc() { FileState::Passed } else { self.state(one) };
        first_open(built_in(), from, state)
    }

    pub fn changes(mut self) -> Changes {
        for exercise in exercise::all() {
            let passed = self.progress.of(exercise).passed;
            if passed != self.earlier.of(exercise).passed {
                self.changes.written.push((pass_file(exercise), passed.unwrap_or_default()));
            }
        }
        let stored = self.files.get(RECORD).and_then(|text| Progress::parse(text).ok());
        if stored.as_ref() != Some(&self.progress) {
            self.changes.written.push((RECORD.to_owned(), self.progress.to_json()));
        }
        self.changes
    }

    /// What was there goes into the file's history.
    pub fn put(&mut self, path: &str, text: &str) {
        let before = self.files.insert(path.to_owned(), text.to_owned());
        if before.as_deref() == Some(text) {
            return;
        }
        self.changes.written.push((path.to_owned(), text.to_owned()));
        if let Some(before) = before {
            self.keep(path, &before);
        }
    }

    pub fn keep(&mut self, path: &str, text: &str) {
        self.changes.kept.push((path.to_owned(), text.to_owned()));
    }
}

/// The whole workspace, as `lab exercise init` would complete it.
pub fn export(files: Files) -> Result<Files> {
    let PageWorkspace { mut files, progress, .. } = PageWorkspace::open(files)?;
    files.retain(|path, _| !path.starts_with(PASSES));
    files.insert(RECORD.to_owned(), progress.to_json());
    files.insert("README.md".to_owned(), exercise::readme().to_owned());
    for exercise in exercise::all() {
        files.entry(exercise.file_name()).or_insert_with(|| exercise.starter());
    }
    Ok(files)
}
