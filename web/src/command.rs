//! Runs a command line, among the page's files and the book's.

use std::path::Path;

use anyhow::Context;
use include_dir::{Dir, include_dir};
use reduction_lab::base::finding::{Finding, Severity};
use reduction_lab::base::words::plain;
use reduction_lab::cli::{self, Surroundings};
use reduction_lab::compiler::SourceError;
use reduction_lab::labs::kernels;
use reduction_lab::view::profile;
use reduction_lab::view::style::{BAD, GOOD, WARN, paint};
use serde::Serialize;

use crate::Files;
use crate::bridge::PROGRESS;
use crate::compiler::{self, WorkerClang};
use crate::line::{self, CommandLine};
use crate::report::{self, Report, Underlines};

static EXAMPLES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../book/src/examples");

/// A file as the book's commands name it.
fn book_file(path: &Path) -> Option<&'static str> {
    match path.strip_prefix("kernels") {
        Ok(rest) => kernels::text(rest.to_str()?),
        Err(_) => EXAMPLES.get_file(path)?.contents_utf8(),
    }
}

/// Findings are underlined in the first of `files`.
pub fn run(line: &str, view: Option<&str>, files: Files) -> anyhow::Result<Report> {
    let mut words = match view {
        Some(view) => {
            let other =
                CommandLine { view: view.to_owned(), ..CommandLine::parse_with_trace_flags(line)? };
            line::words(&other.to_line(&[]))?
        }
        None => line::words(line)?,
    };
    let command = words.get(1).cloned().unwrap_or_default();
    let has = |flag: &str| words.iter().any(|word| word.split('=').next() == Some(flag));
    let is_check = command == "check" && !has("-h") && !has("--help");
    let is_drawn = ["trace", "sweep"].contains(&command.as_str());
    if is_drawn && !["--json", "--svg", "--html"].into_iter().any(has) {
        let has_steps = command == "trace" && !has("--show");
        words.push(if has_steps { "--html=-" } else { "--svg=-" }.into());
    }

    let edited = files.first_key_value().map(|(file, text)| (file.clone(), text.clone()));
    let read = move |path: &Path| {
        files.get(path.to_str()?).cloned().or_else(|| book_file(path).map(String::from))
    };
    let surroundings = Surroundings {
        files: Box::new(read),
        compiler: || Box::new(WorkerClang),
        reporter: &PROGRESS,
    };
    let (status, transcript) = cli::execute(&words, surroundings);

    let (file, source) = edited.unwrap_or_default();
    // What any other command writes may be a kernel's own bytes, and must not become markup.
    let is_picture = is_drawn && !transcript.file.is_empty();
    let findings: Vec<_> = transcript.runs.iter().flat_map(|run| &run.findings).collect();
    let errors = compiler::take_errors();
    let counts = transcript.runs.first().and_then(|run| profile::summary(&run.launches));
    let reason = match findings
        .iter()
        .filter(|it| it.is_fault())
        .min_by_key(|it| it.severity != Severity::Error)
    {
        Some(finding) => Some(plain(&format!("{}: {}", finding.kind, finding.message))),
        None if let Some(error) = errors.first() => {
            Some(plain(&format!("error: {}", error.message)))
        }
        None => {
            transcript.text.lines().next().filter(|_| transcript.runs.is_empty()).map(String::from)
        }
    };
    let verdict = [Some(headline(status, &findings, &errors)), reason, counts];
    Ok(Report {
        status,
        was_run: false,
        verdict: if is_check { report::summary(verdict) } else { Vec::new() },
        lines: report::lines(&transcript.text),
        picture: is_picture.then(|| String::from_utf8_lossy(&transcript.file).into_owned()),
        underlines: Underlines::new(&file, &source).errors(errors).findings(findings).finish(),
    })
}

fn headline(status: u8, findings: &[&Finding], errors: &[SourceError]) -> String {
    match status {
        0 if findings.iter().any(|it| it.is_fault()) => paint(WARN.bold(), "Look at the warning."),
        0 => format!("{} The report says what was checked.", paint(GOOD.bold(), "No error found.")),
        1 => paint(BAD, "Failed."),
        2 if !errors.is_empty() => paint(BAD, "It does not compile."),
        _ => format!("{} The report says why.", paint(WARN.bold(), "No verdict.")),
    }
}

#[derive(Serialize)]
pub struct BookKernel {
    file: String,
    text: &'static str,
    flags: String,
}

/// The file and the flags of a chapter's command.
pub fn book_kernel(line: &str) -> anyhow::Result<BookKernel> {
    let file = CommandLine::parse(line)?.subject.context("name a file")?;
    let text = book_file(file.as_ref()).with_context(|| format!("the book has no {file}"))?;
    let flags = line.split_once(&file).map_or("", |(_, flags)| flags.trim()).to_owned();
    Ok(BookKernel { file, text, flags })
}
