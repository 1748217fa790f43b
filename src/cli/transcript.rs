//! `terminal` in a browser: output is kept for the page, and progress is passed on to it.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::io;
use std::path::Path;

use serde::Serialize;

use crate::base::reporter::{Reporter, Silent};
use crate::reduction::Run;
use crate::view::style::{DIM, WIDTH, paint};

#[derive(Default)]
pub struct Transcript {
    /// Standard output and standard error, with ANSI styles.
    pub text: String,
    /// What was written to the file `-`.
    pub file: Vec<u8>,
    /// Those that `text` reports on, for an editor to underline and sum up.
    pub runs: Vec<Run>,
}

thread_local! {
    static TRANSCRIPT: RefCell<Transcript> = RefCell::default();
    static REPORTER: Cell<&'static dyn Reporter> = const { Cell::new(&Silent) };
}

pub fn begin(reporter: &'static dyn Reporter) {
    REPORTER.set(reporter);
}

pub fn end() -> Transcript {
    TRANSCRIPT.take()
}

pub fn print(text: impl Display) -> io::Result<()> {
    complain(text);
    Ok(())
}

pub fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(print(serde_json::to_string_pretty(value)?)?)
}

pub fn note(text: impl Display) {
    complain(paint(DIM, format_args!("note: {text}")));
}

pub fn complain(text: impl Display) {
    let text = text.to_string();
    let ending = if text.ends_with('\n') { "" } else { "\n" };
    TRANSCRIPT.with_borrow_mut(|transcript| transcript.text += &(text + ending));
}

pub fn report_on<'a>(runs: impl Iterator<Item = &'a Run>) {
    TRANSCRIPT.with_borrow_mut(|transcript| transcript.runs.extend(runs.cloned()));
}

pub fn write_file(path: &Path, bytes: impl AsRef<[u8]>) -> anyhow::Result<()> {
    anyhow::ensure!(path == Path::new("-"), "a page cannot write {}", path.display());
    TRANSCRIPT.with_borrow_mut(|transcript| transcript.file.extend(bytes.as_ref()));
    Ok(())
}

pub fn width() -> usize {
    WIDTH
}

pub fn spinner(message: impl Into<String>) -> Indicator {
    let indicator = Indicator::default();
    indicator.set_message(&message.into());
    indicator
}

pub struct Indicator(&'static dyn Reporter);

impl Indicator {
    pub fn set_message(&self, message: &str) {
        self.stage(message, None);
    }
}

impl Default for Indicator {
    fn default() -> Indicator {
        Indicator(REPORTER.get())
    }
}

impl Drop for Indicator {
    fn drop(&mut self) {
        self.set_message("running");
    }
}

impl Reporter for Indicator {
    fn stage(&self, what: &str, steps: Option<usize>) {
        self.0.stage(what, steps);
    }

    fn tick(&self) {
        self.0.tick();
    }
}
