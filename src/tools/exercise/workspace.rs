//! A learner's folder of exercises.
//!
//! Nothing here overwrites or deletes a learner's work, and every file appears whole or not at all.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use anyhow::{Context, bail, ensure};
use tempfile::NamedTempFile;

use super::progress::{BACKUPS, FileState, Progress, RECORD, Unreadable, backup_names, first_open};
use super::{Exercise, ExerciseSet, built_in, readme, starter_number};
use crate::base::files::{self, TextError, read_text};
use crate::base::words::plain;
use crate::compiler::{MAX_SOURCE_BYTES, Unit};

/// Where `init` writes when no folder is named.
pub const DEFAULT_FOLDER: &str = "lab-exercises";

/// The students' copy of a teacher's assignment. Without it, the exercises are the built-in ones.
pub const HANDOUT: &str = "lab-assignment.toml";
const MAX_HANDOUT_BYTES: u64 = 64 << 20;
const LOCK: &str = ".lab-lock";

pub struct Workspace {
    /// Empty for the current folder, so that paths read as one would type them.
    root: PathBuf,
    exercises: Arc<ExerciseSet>,
}

#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error(transparent)]
    File(TextError),
    #[error("cannot use {0}: {1}")]
    Unusable(String, Unreadable),
}

/// What became of a file whose teacher has corrected it.
pub enum Correction {
    /// There is a backup unless it was just as it had been handed out.
    Renewed { path: PathBuf, backup: Option<PathBuf> },
    /// It has the learner's work in it.
    Kept(PathBuf),
    /// Its exercise is gone. It is deleted if it was just as it had been handed out.
    Withdrawn { path: PathBuf, is_deleted: bool },
}

/// What `init` did.
pub struct InitSummary {
    pub written: usize,
    pub kept: usize,
    /// Where a damaged record went.
    pub set_aside: Option<PathBuf>,
}

impl Workspace {
    /// The folder need not be a workspace yet.
    pub fn at(root: &Path) -> anyhow::Result<Workspace> {
        let root = root.strip_prefix(".").unwrap_or(root).to_owned();
        let path = root.join(HANDOUT);
        if !path.exists() {
            return Ok(Workspace { root, exercises: built_in().clone() });
        }
        let exercises = ExerciseSet::from_handout(&read_text(&path, MAX_HANDOUT_BYTES)?);
        let exercises = exercises.with_context(|| {
            format!("cannot use {}: get it again from your teacher", plain(&path.to_string_lossy()))
        })?;
        Ok(Workspace { root, exercises: Arc::new(exercises) })
    }

    /// Puts an assignment in a folder, or a newer version in place of the one that is there.
    pub fn hand_out(root: &Path, handout: &str) -> anyhow::Result<(Workspace, Vec<Correction>)> {
        let exercises = Arc::new(ExerciseSet::from_handout(handout)?);
        let workspace = Workspace { root: root.to_owned(), exercises };
        let path = root.join(HANDOUT);
        let before = Workspace::at(root).ok().filter(Workspace::exists);
        if let Some(before) = &before {
            before.ensure_known_format()?;
            let title = &before.exercises.title;
            ensure!(
                *title == workspace.exercises.title,
                "{} is already the workspace of \"{}\": name another folder",
                workspace.name(),
                plain(title)
            );
        }
        let is_current = read_text(&path, MAX_HANDOUT_BYTES).is_ok_and(|text| text == handout);
        let corrections = workspace.writing(|| {
            fs::create_dir_all(workspace.folder())?;
            let corrections = match &before {
                Some(before) => workspace.correct(&before.exercises)?,
                None => Vec::new(),
            };
            // The teacher may have corrected it because it gave something away, so it is not kept.
            match before {
                _ if is_current => {}
                Some(_) => files::replace(&path, handout.as_bytes())?,
                None => drop(workspace.replace(&path, handout)?),
            }
            Ok(corrections)
        })?;
        Ok((workspace, corrections))
    }

    /// Brings up to date the teacher's headers, and each starter that has no work in it.
    fn correct(&self, before: &ExerciseSet) -> io::Result<Vec<Correction>> {
        let mut corrections = Vec::new();
        let with_lf = |text: &str| text.replace("\r\n", "\n");
        let read = |path: &Path| read_text(path, MAX_SOURCE_BYTES).ok().map(|text| with_lf(&text));
        let renew = |path: PathBuf, old: &str, new: &str| {
            let backup = match read(&path) == Some(with_lf(old)) {
                true => files::replace(&path, new.as_bytes()).map(|()| None)?,
                false => self.replace(&path, new)?,
            };
            io::Result::Ok(Correction::Renewed { path, backup })
        };
        for new in self.exercises.all() {
            let old = before.all().find(|old| old.name == new.name).unwrap_or(new);
            let path = self.path(new);
            let Some(text) = read(&path) else { continue };
            let is_old_code = starter_number(&text) != starter_number(&new.starter);
            let is_changed = old.starter() != new.starter();
            if old.holds_no_work(&text) && (is_old_code || is_changed && old.is_untouched(&text)) {
                corrections.push(renew(path, &old.starter(), &new.starter())?);
            } else if is_changed {
                corrections.push(Correction::Kept(path));
            }
        }
        for old in before.all().filter(|old| self.exercises.all().all(|new| new.name != old.name)) {
            let path = self.path(old);
            let Some(text) = read(&path) else { continue };
            let is_deleted = text == with_lf(&old.starter());
            if is_deleted {
                fs::remove_file(&path)?;
            }
            corrections.push(Correction::Withdrawn { path, is_deleted });
        }
        let headers = |set: &ExerciseSet| set.all().next().map(|it| it.headers.clone());
        let old_headers = headers(before).unwrap_or_default();
        for (name, new) in headers(&self.exercises).unwrap_or_default() {
            let old = old_headers.iter().find(|(old, _)| *old == name).map_or("", |it| &it.1);
            let path = self.root.join(name);
            if read(&path).is_some_and(|text| text != with_lf(&new)) {
                corrections.push(renew(path, old, &new)?);
            }
        }
        Ok(corrections)
    }

    /// The workspace that holds the current folder, or the one that `init` makes in it.
    pub fn nearby() -> Option<PathBuf> {
        let depth = std::env::current_dir().map_or(1, |here| here.ancestors().count());
        let upwards = (1..depth).map(|up| std::iter::repeat_n("..", up).collect());
        let mut folders = [PathBuf::new(), DEFAULT_FOLDER.into()].into_iter().chain(upwards);
        folders.find(|root| root.join(RECORD).exists())
    }

    /// The workspace in `folder`, or else the one nearby, if this release can read it.
    pub fn open(folder: Option<&Path>) -> anyhow::Result<Workspace> {
        let Some(root) = folder.map(Path::to_owned).or_else(Workspace::nearby) else {
            bail!(
                "there is no workspace here: `lab exercise init` makes one, and --dir names one \
                 that is elsewhere"
            );
        };
        let workspace = Workspace::at(&root)?;
        ensure!(
            workspace.exists(),
            "{} has no {RECORD}, so it is not a workspace: `lab exercise init DIR` makes it one, \
             and keeps any files that it holds",
            workspace.name()
        );
        workspace.progress()?;
        Ok(workspace)
    }

    fn exists(&self) -> bool {
        self.root.join(RECORD).exists()
    }

    pub fn exercises(&self) -> &ExerciseSet {
        &self.exercises
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn folder(&self) -> &Path {
        if self.root.as_os_str().is_empty() { Path::new(".") } else { &self.root }
    }

    fn name(&self) -> String {
        plain(&self.folder().to_string_lossy())
    }

    pub fn path(&self, exercise: &Exercise) -> PathBuf {
        self.root.join(exercise.file_name())
    }

    pub fn read(&self, exercise: &Exercise) -> anyhow::Result<Unit> {
        Unit::read(&self.path(exercise))
    }

    /// Writes whatever is missing, and leaves the rest as it is.
    pub fn init(&self) -> anyhow::Result<InitSummary> {
        self.ensure_known_format()?;
        let is_damaged = self.exists() && self.progress().is_err();
        self.writing(|| {
            fs::create_dir_all(self.folder())?;
            let set_aside =
                is_damaged.then(|| self.back_up(&self.root.join(RECORD))).transpose()?;
            self.create(&self.root.join(RECORD), &Progress::default().to_json())?;
            self.create(&self.root.join("README.md"), readme())?;
            let mut written = 0;
            for exercise in self.exercises.all() {
                written += usize::from(self.create(&self.path(exercise), &exercise.starter())?);
                for (name, text) in &exercise.headers {
                    self.create(&self.root.join(name), text)?;
                }
            }
            Ok(InitSummary { written, kept: self.exercises.all().count() - written, set_aside })
        })
    }

    /// A record that is only damaged can be set aside.
    fn ensure_known_format(&self) -> Result<(), RecordError> {
        match self.exists().then(|| self.progress()) {
            Some(Err(RecordError::Unusable(_, Unreadable::Damaged(_))) | Ok(_)) | None => Ok(()),
            Some(Err(error)) => Err(error),
        }
    }

    /// Puts the starter back. Returns where the learner's version went, if there was one.
    pub fn reset(&self, exercise: &Exercise) -> anyhow::Result<Option<PathBuf>> {
        let path = self.path(exercise);
        let starter = exercise.starter();
        if self.read(exercise).is_ok_and(|unit| **unit.text() == starter) {
            return Ok(None);
        }
        self.writing(|| self.replace(&path, &starter))
    }

    /// Returns where the file that was there went.
    fn replace(&self, path: &Path, text: &str) -> io::Result<Option<PathBuf>> {
        let _lock = is_taken(path).then(|| self.lock()).transpose()?;
        let staged = self.stage(text)?;
        let backup = is_taken(path).then(|| self.back_up(path)).transpose()?;
        staged.persist_noclobber(path)?;
        Ok(backup)
    }

    pub fn progress(&self) -> Result<Progress, RecordError> {
        let path = self.root.join(RECORD);
        let parsed = match read_text(&path, MAX_SOURCE_BYTES) {
            Ok(text) => Progress::parse(&text),
            Err(error @ TextError::Unreadable(..)) => return Err(RecordError::File(error)),
            Err(_) => Err(Unreadable::Damaged("not a small text file".to_owned())),
        };
        parsed.map_err(|why| RecordError::Unusable(plain(&path.to_string_lossy()), why))
    }

    /// Changes the record as it is now, since a command in another terminal may have changed it.
    pub fn update(&self, change: impl Fn(&mut Progress)) -> anyhow::Result<()> {
        let changed = || -> anyhow::Result<Option<Progress>> {
            let before = self.progress()?;
            let mut after = before.clone();
            change(&mut after);
            Ok((after != before).then_some(after))
        };
        if changed()?.is_none() {
            return Ok(());
        }
        let _lock = self.writing(|| self.lock())?;
        let Some(progress) = changed()? else { return Ok(()) };
        self.writing(|| {
            self.stage(&progress.to_json())?.persist(self.root.join(RECORD))?;
            Ok(())
        })
    }

    pub fn state(&self, exercise: &Exercise, progress: &Progress) -> FileState {
        match self.read(exercise) {
            Ok(unit) => progress.state(exercise, unit.text()),
            Err(_) if !self.path(exercise).exists() => FileState::Missing,
            Err(_) => FileState::Edited,
        }
    }

    /// The exercise last worked on, until it is passed; then the next that is not.
    pub fn current(&self, progress: &Progress) -> Option<&Exercise> {
        self.first_open(progress, progress.place(&self.exercises))
    }

    /// The first exercise that is not passed, from index `from` and round again.
    pub fn first_open(&self, progress: &Progress, from: usize) -> Option<&Exercise> {
        first_open(&self.exercises, from, |exercise| self.state(exercise, progress))
    }

    fn writing<T>(&self, work: impl FnOnce() -> io::Result<T>) -> anyhow::Result<T> {
        work().with_context(|| format!("cannot write in the folder {}", self.name()))
    }

    fn lock(&self) -> io::Result<File> {
        let file = File::options().create(true).append(true).open(self.root.join(LOCK))?;
        file.lock()?;
        Ok(file)
    }

    fn stage(&self, text: &str) -> io::Result<NamedTempFile> {
        files::stage(self.folder(), text.as_bytes())
    }

    /// Returns whether it wrote: it never replaces anything.
    fn create(&self, path: &Path, text: &str) -> io::Result<bool> {
        if is_taken(path) {
            return Ok(false);
        }
        self.stage(text)?.persist_noclobber(path)?;
        Ok(true)
    }

    /// Moves `name.cu` to `backups/name.1.cu`, or the first such name that is free.
    fn back_up(&self, path: &Path) -> io::Result<PathBuf> {
        fs::create_dir_all(self.root.join(BACKUPS))?;
        let mut names = backup_names(path).map(|name| self.root.join(name));
        let backup = names.find(|name| !is_taken(name)).expect("some number is free");
        fs::rename(path, &backup)?;
        Ok(backup)
    }
}

/// Unlike `exists`, it is true of a link that leads nowhere.
fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
