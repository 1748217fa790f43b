//! A file for each student, with every report in full.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, ensure};

use super::feedback;
use crate::base::words::plain;
use crate::tools::exercise::{Grade, Sheet};

/// With its number and its ending, a name then fits any file system.
const MAX_NAME_BYTES: usize = 200;

/// A folder that was new or empty, so that nothing which a teacher has added to is replaced.
pub struct FeedbackFolder<'a>(&'a Path);

impl<'a> FeedbackFolder<'a> {
    pub fn create(folder: &'a Path) -> anyhow::Result<FeedbackFolder<'a>> {
        let shown = plain(&folder.to_string_lossy());
        let mut entries = (fs::create_dir_all(folder).and_then(|()| fs::read_dir(folder)))
            .with_context(|| format!("cannot make the folder {shown}"))?;
        ensure!(entries.next().is_none(), "{shown} is not empty: name a new folder for feedback");
        Ok(FeedbackFolder(folder))
    }

    pub fn write(&self, sheet: &Sheet) -> anyhow::Result<()> {
        let is_safe = |symbol: char| symbol.is_alphanumeric() || " -_".contains(symbol);
        let name = sheet.name.replace(|symbol| !is_safe(symbol), "_");
        let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
        // Two names may be one to a file system.
        let endings = [".txt".to_owned()].into_iter().chain((2..).map(|it| format!(".{it}.txt")));
        let mut files =
            endings.map(|ending| File::create_new(self.0.join([name, &ending].concat())));
        let is_taken = |error: &std::io::Error| error.kind() == ErrorKind::AlreadyExists;
        let file = files.find(|file| !file.as_ref().is_err_and(is_taken)).expect("one is free");
        file.and_then(|mut file| file.write_all(render(sheet).as_bytes()))
            .with_context(|| format!("cannot write in the folder {}", self.0.display()))
    }
}

fn render(sheet: &Sheet) -> String {
    let late = if sheet.late { ", late" } else { "" };
    let name = plain(&sheet.name);
    let heading = format!("{name}: {} of {} points{late}\n", sheet.score(), sheet.max_score());
    let section = |grade: &Grade| {
        let points = match grade.verdict.is_ungraded() {
            true => "a person must mark it".to_owned(),
            false => format!("{} of {} points", grade.score(), grade.max_score),
        };
        let title = format!("{}: {}, {points}", grade.name, grade.verdict.status());
        format!("\n{title}\n{}\n{}", "=".repeat(title.len()), feedback(grade))
    };
    heading + &sheet.exercises.iter().map(section).collect::<String>()
}
