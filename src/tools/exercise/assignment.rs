//! A teacher's folder: `assignment.toml`, and the files that it names.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use include_dir::Dir;
use itertools::Itertools;

use super::examiner::Examiner;
use super::{Exercise, ExerciseSet, FOLDER, handout};
use crate::base::files::read_text;
use crate::base::words::plain;
use crate::compiler::{self, MAX_SOURCE_BYTES};

const MANIFEST: &str = "assignment.toml";
const EXAMPLE: &str = "example";

pub struct AssignmentFolder {
    manifest: PathBuf,
    text: String,
}

/// The files that a teacher keeps for one exercise.
pub struct KeptFiles {
    pub starter: KeptFile,
    /// The first is the exercise's own.
    pub solutions: Vec<KeptFile>,
    pub wrong: Vec<KeptFile>,
}

pub struct KeptFile {
    pub label: String,
    pub path: PathBuf,
    pub text: String,
}

impl AssignmentFolder {
    /// `path` is the folder, its manifest, or a handout.
    pub fn open(path: &Path) -> anyhow::Result<AssignmentFolder> {
        let manifest = if path.is_file() { path.to_owned() } else { path.join(MANIFEST) };
        ensure!(
            manifest.exists(),
            "{} has no {MANIFEST}: `lab exercise new DIR` writes an assignment to start from",
            plain(&path.to_string_lossy())
        );
        Ok(AssignmentFolder { text: read_text(&manifest, MAX_SOURCE_BYTES)?, manifest })
    }

    /// Writes the example, in a folder that is new or empty. Returns the files' names.
    pub fn create(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
        let shown = plain(&folder.to_string_lossy());
        let is_hidden = |entry: fs::DirEntry| entry.file_name().to_string_lossy().starts_with('.');
        let is_free = fs::read_dir(folder).into_iter().flatten().flatten().all(is_hidden);
        ensure!(is_free, "{shown} is not empty, and nothing was changed: name a new folder");
        let mut written = Vec::new();
        copy(FOLDER.get_dir(EXAMPLE).expect("the example is embedded"), folder, &mut written)
            .with_context(|| format!("cannot write in the folder {shown}"))?;
        Ok(written)
    }

    pub fn folder(&self) -> &Path {
        self.manifest.parent().unwrap_or(&self.manifest)
    }

    /// Whether `other` is the folder that has the solutions.
    pub fn keeps_solutions_in(&self, other: &Path) -> bool {
        let real = |path: &Path| path.join(".").canonicalize().ok();
        self.folder().join("solutions").exists() && real(self.folder()) == real(other)
    }

    pub fn exercises(&self) -> anyhow::Result<ExerciseSet> {
        ExerciseSet::parse(&self.text, &|path| self.read(path)).with_context(|| self.fault())
    }

    /// It needs a compiler only if a budget goes by a solution.
    pub fn handout(&self) -> anyhow::Result<String> {
        let counts = |exercise: &Exercise| {
            Examiner::for_user(&*compiler::find()?).solution_counts(exercise).cloned()
        };
        handout(&self.text, &|path| self.read(path), &counts).with_context(|| self.fault())
    }

    fn read(&self, path: &str) -> anyhow::Result<String> {
        Ok(read_text(&self.folder().join(path), MAX_SOURCE_BYTES)?)
    }

    fn fault(&self) -> String {
        format!("cannot use {}", plain(&self.manifest.to_string_lossy()))
    }

    pub fn kept_files(&self, exercise: &Exercise) -> anyhow::Result<KeptFiles> {
        let solution = exercise.solution.clone();
        let solution = solution.context("this is a handout, which has no solutions to prove")?;
        let own = |label: &str, text| KeptFile {
            label: label.to_owned(),
            path: self.folder().join(format!("{label}s")).join(exercise.file_name()),
            text,
        };
        let mut solutions = self.further_files("solutions", exercise)?;
        solutions.insert(0, own("solution", solution));
        let wrong = self.further_files("wrong", exercise)?;
        Ok(KeptFiles { starter: own("starter", exercise.starter.clone()), solutions, wrong })
    }

    /// `FOLDER/NAME/*.cu`, in order.
    fn further_files(&self, folder: &str, exercise: &Exercise) -> anyhow::Result<Vec<KeptFile>> {
        let entries = fs::read_dir(self.folder().join(folder).join(&exercise.name));
        let paths = entries.into_iter().flatten().flatten().map(|entry| entry.path());
        let file = |path: PathBuf| {
            let label = format!("{folder}/{}", path.file_stem().unwrap_or_default().display());
            Ok(KeptFile { label, text: read_text(&path, MAX_SOURCE_BYTES)?, path })
        };
        paths.filter(|path| path.extension() == Some("cu".as_ref())).sorted().map(file).collect()
    }
}

fn copy(from: &Dir, to: &Path, written: &mut Vec<PathBuf>) -> anyhow::Result<()> {
    fs::create_dir_all(to.join(from.path().strip_prefix(EXAMPLE)?))?;
    for file in from.files() {
        let path = to.join(file.path().strip_prefix(EXAMPLE)?);
        fs::write(&path, file.contents())?;
        written.push(path);
    }
    from.dirs().try_for_each(|inner| copy(inner, to, written))
}
