//! Adds the work in a workspace's zip file, or in some of its files, to that in the page.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use reduction_lab::base::words::{counted, listed, plain};
use reduction_lab::tools::exercise::progress::{BACKUPS, FileState, Progress, RECORD, Unreadable};
use reduction_lab::tools::exercise::{self, Exercise};
use regex::Regex;
use serde::Serialize;

use crate::Files;
use crate::workspace::{Changes, PageWorkspace};

const DRAFTS: &str = "drafts";
const PLAYGROUND: &str = "playground.cu";

/// A backup's number, as in `sum.2.cu`, or the one that a browser gives a download: `sum (2).cu`.
static NUMBERED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\.([0-9]+)| ?\(([0-9]+)\))(\.\w+)$").unwrap());

#[derive(Serialize)]
pub struct Imported {
    #[serde(flatten)]
    changes: Changes,
    summary: String,
    /// The exercise, if there was just one.
    only: Option<&'static str>,
}

/// What became of the files.
#[derive(Default)]
struct Tally {
    loaded: Vec<&'static str>,
    drafts: BTreeSet<String>,
    set_aside: Vec<&'static str>,
    strangers: Vec<String>,
}

pub fn import(files: Files, incoming: Files) -> Result<Imported> {
    let mut incoming = within_workspace(incoming)?;
    let mut workspace = PageWorkspace::open(files)?;
    let theirs = match incoming.remove(RECORD).map(|text| Progress::parse(&text)) {
        Some(Err(newer @ Unreadable::Newer(_))) => {
            bail!("That workspace cannot be loaded: {newer}.")
        }
        Some(Ok(progress)) => progress,
        // The kernels are the work. Checking them again restores the rest.
        Some(Err(Unreadable::Damaged(_))) | None => Progress::default(),
    };

    let current = theirs.current.clone().or(workspace.progress.current.clone());
    // Of several versions of one file, the last becomes the file and the others its history.
    let mut incoming: Vec<_> =
        incoming.iter().map(|(path, text)| (unnumbered(path), text)).collect();
    incoming.sort_by_key(|&((_, version), _)| version);
    let own = PageWorkspace::open(workspace.files.clone())?;
    let mut tally = Tally::default();
    for ((path, _), text) in incoming {
        if let Some(exercise) = exercise_in(&path) {
            tally.add_answer(&mut workspace, &theirs, exercise, text);
        } else if let Some(original) = path.strip_prefix(&format!("{BACKUPS}/")) {
            workspace.keep(original, text);
        } else if path == PLAYGROUND || path.starts_with(&format!("{DRAFTS}/")) {
            let name = path.trim_start_matches(&format!("{DRAFTS}/"));
            workspace.put(&format!("{DRAFTS}/{name}"), text);
            tally.drafts.extend(name.ends_with(".cu").then(|| name.to_owned()));
        } else {
            tally.strangers.push(plain(&path));
        }
    }
    workspace.progress.current = current;
    let summary = tally.summary(&replaced(&own, &workspace));
    let only = if let [name] = tally.loaded[..] { Some(name) } else { None };
    Ok(Imported { changes: workspace.changes(), summary, only })
}

/// The names of the reader's own kernels that now have other text.
fn replaced(own: &PageWorkspace, now: &PageWorkspace) -> Vec<String> {
    let changed = own.files.iter().filter(|&(path, text)| now.files.get(path) != Some(text));
    let kernels = changed.map(|(path, _)| path).filter(|path| path.ends_with(".cu"));
    let name = |path: &String| match exercise_in(path) {
        Some(one) if own.state(one) == FileState::Passed => {
            format!("{} (which had passed)", one.name)
        }
        Some(one) => one.name.clone(),
        None => plain(path.trim_start_matches(&format!("{DRAFTS}/"))),
    };
    kernels.map(name).collect()
}

impl Tally {
    fn add_answer(
        &mut self,
        workspace: &mut PageWorkspace,
        theirs: &Progress,
        exercise: &'static Exercise,
        text: &str,
    ) {
        let record = workspace.progress.of_mut(exercise);
        record.hints = record.hints.max(theirs.of(exercise).hints);
        if text.lines().eq(exercise.starter().lines()) {
            return;
        }
        let (file, own) = (exercise.file_name(), workspace.state(exercise));
        match theirs.state(exercise, text) {
            // Only its heading differs, and another release may have worded that.
            FileState::Untouched if own != FileState::Untouched => {
                workspace.keep(&file, text);
                return self.set_aside.push(&exercise.name);
            }
            FileState::Passed => workspace.progress.record(exercise, text, true),
            _ => {}
        }
        workspace.put(&file, text);
        if !self.loaded.contains(&exercise.name.as_str()) {
            self.loaded.push(&exercise.name);
        }
    }

    fn summary(&self, replaced: &[String]) -> String {
        let drafts = (!self.drafts.is_empty()).then(|| counted(self.drafts.len(), "other kernel"));
        let loaded = [counted(self.loaded.len(), "edited exercise")].into_iter().chain(drafts);
        let mut summary = format!("Loaded {}.", listed(loaded));
        if !replaced.is_empty() {
            let names = listed(replaced);
            summary += &format!(" That replaced your {names}. History has what was here.");
        }
        if !self.set_aside.is_empty() {
            let names = listed(&self.set_aside);
            summary += &format!(" Put in History, as only the first comment was edited: {names}.");
        }
        if !self.strangers.is_empty() {
            let names = listed(&self.strangers);
            summary += &format!(" Left out, as no exercise has that name: {names}.");
        }
        summary
    }
}

fn exercise_in(file: &str) -> Option<&'static Exercise> {
    exercise::all().find(|exercise| exercise.file_name() == file)
}

/// Oldest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FileVersion {
    Backup(u64),
    Plain,
    LaterDownload(u64),
}

/// The file that `path` is a version of, and which version.
fn unnumbered(path: &str) -> (String, FileVersion) {
    let number = |group| NUMBERED.captures(path)?.get(group)?.as_str().parse().ok();
    let version = number(1).map(FileVersion::Backup).or(number(2).map(FileVersion::LaterDownload));
    (NUMBERED.replace(path, "$3").into_owned(), version.unwrap_or(FileVersion::Plain))
}

/// The files by their paths from the workspace's own folder, which an archive puts at any depth.
fn within_workspace(files: Files) -> Result<Files> {
    let is_marker = |name: &str| {
        let (name, _) = unnumbered(name);
        name == RECORD || name == PLAYGROUND || exercise_in(&name).is_some()
    };
    let mut roots: Vec<&str> = files
        .keys()
        .map(|path| path.split_at(path.rfind('/').map_or(0, |slash| slash + 1)))
        .filter(|(folder, name)| is_marker(name) && !folder.split('/').any(|part| part == DRAFTS))
        .map(|(folder, _)| folder)
        .collect();
    roots.sort_unstable();
    roots.dedup();
    let root = *roots.first().context(
        "There is no exercise in that. Choose a workspace's zip file, or kernels with their exercises' names.",
    )?;
    if let Some(other) = roots.iter().find(|other| !other.starts_with(root)) {
        bail!(
            "That holds several workspaces, such as {} and {}. Load one alone.",
            plain(root),
            plain(other)
        );
    }
    let inside = |(path, text): (&String, &String)| {
        Some((path.strip_prefix(root)?.to_owned(), text.clone()))
    };
    Ok(files.iter().filter_map(inside).collect())
}
