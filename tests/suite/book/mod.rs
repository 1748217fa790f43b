//! Holds the book to the product. After a change in behaviour, refresh it and read the diff:
//!
//! ```text
//! UPDATE_BOOK=1 cargo test --test suite book:: -- --include-ignored
//! ```
//!
//! A page says what it rests on in a comment before a fence or a figure:
//!
//! - `<!-- expect: CLAIMS -->` asserts what the prose says about the last command there, so that
//!   a refresh cannot make the prose untrue. See `claims`.
//! - `<!-- run: COMMAND -->` runs a command that the page does not print, for its claims or to
//!   prepare for the next.
//! - `<!-- fold: working -->` shows dots for the working in the next output, where the finding says all.
//! - `<!-- listing: TEXT -->` names the item that the next include's line range must cover.
//!
//! In a fence, an include from `snapshots/book/` is the output of the `$ lab` line above it. In a
//! `<figure>`, it is what the caption's command draws.

mod claims;
mod commands;
mod explain;
mod listings;
mod pages;
mod reference;
#[cfg(feature = "book")]
mod site;

use std::fs;
use std::path::{Path, PathBuf};

const REFRESH: &str = "UPDATE_BOOK=1 cargo test --test suite book:: -- --include-ignored";

fn root() -> &'static Path {
    Path::new(crate::support::ROOT)
}

fn updating() -> bool {
    std::env::var_os("UPDATE_BOOK").is_some()
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() { files.extend(files_under(&path)) } else { files.push(path) }
    }
    files.sort();
    files
}

/// Requires a file to hold `text`, or makes it so when updating.
fn hold(path: &Path, text: &str) -> Result<(), String> {
    let held = fs::read_to_string(path).unwrap_or_default();
    if held == text {
        return Ok(());
    }
    if updating() {
        // Other tests are reading meanwhile, so the file changes in one step.
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let partial = path.with_extension("partial");
        fs::write(&partial, text).unwrap();
        fs::rename(partial, path).unwrap();
        return Ok(());
    }
    let diff = diffy::create_patch(&held, text).to_string();
    Err(format!("{} is stale; refresh it with `{REFRESH}`\n{diff:.2000}", path.display()))
}

#[track_caller]
fn assert_none(problems: &[String]) {
    assert!(problems.is_empty(), "{} problems:\n{}", problems.len(), problems.join("\n"));
}
