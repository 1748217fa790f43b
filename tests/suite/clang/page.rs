//! The browser's engine and compiler say what the command does with clang, word for word.
//!
//! `SITE` names a folder that `web/build` wrote.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use rayon::iter::{IntoParallelRefIterator, ParallelIterator};
use regex::{Captures, Regex};
use serde_json::{Value as Json, json};

use super::habits;
use super::jobs::{self, Job, Task};
use crate::support::{Output, command, project_path};

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"#include ["<](.+)[">]"#).unwrap());

/// What a page cannot do. It may name a command only to send the reader to a terminal.
static DEAD_END: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\s-I\b|--dump|--device gpu|lab (setup|doctor|book|exec|exercise)").unwrap()
});

/// A page's kernel is one file, so its headers are written into it.
fn with_headers(path: &Path, folders: &[&Path]) -> String {
    let text = fs::read_to_string(project_path(path)).unwrap().replace("#pragma once", "");
    let header = |found: &Captures| {
        let mut places = path.parent().into_iter().chain(folders.iter().copied());
        let own = places.find_map(|folder| {
            Some(folder.join(&found[1])).filter(|it| project_path(it).is_file())
        });
        own.map_or(found[0].to_owned(), |header| with_headers(&header, folders))
    };
    INCLUDE.replace_all(&text, header).into_owned()
}

/// What to ask the page, and what a terminal gives for the same.
fn in_a_terminal(job: &Job) -> (Json, Output) {
    let line = match &job.task {
        Task::Command(line) => line,
        Task::Answer { exercise, text } => {
            return (json!({"judge": {"name": exercise, "source": text}}), job.run("clang", &[]));
        }
    };
    let mut words = shlex::split(line).unwrap();
    let at = words.iter().position(|word| word == "-I");
    let folder = at.and_then(|at| words.drain(at..at + 2).next_back());
    let folders: Vec<&Path> = folder.iter().map(Path::new).collect();
    let named = words.iter().filter(|word| project_path(word).is_file());
    let files: BTreeMap<_, _> = named.map(|it| (it, with_headers(it.as_ref(), &folders))).collect();

    let home = tempfile::tempdir().unwrap();
    for (name, text) in &files {
        let path = home.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let output = Output::of(command().current_dir(&home).env("LAB_COMPILER", "clang").args(&words));
    let line = shlex::try_join(words.iter().map(String::as_str)).unwrap();
    (json!({"command": {"line": format!("lab {line}"), "files": files}}), output)
}

fn in_a_page(requests: &[&Json]) -> Vec<Json> {
    let mut node = Command::new("node");
    node.arg(project_path("tests/browser/ask.js"));
    let output = Output::fed(&mut node, json!(requests).to_string().as_bytes());
    serde_json::from_str(&output.success()).unwrap()
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn difference(job: &Job, terminal: &Output, reply: &Json) -> Option<String> {
    let lines = reply["Ok"]["lines"].as_array().into_iter().flatten();
    let line = |line: &Json| -> String {
        line.as_array().unwrap().iter().map(|part| part["text"].as_str().unwrap()).collect()
    };
    let shown = lines.map(line).collect::<Vec<_>>().join("\n");
    let printed = format!("{}{}", terminal.stdout, terminal.stderr);

    // Advice that a page cannot follow is worded for it, and a library's lines are its own.
    let is_reworded =
        DEAD_END.is_match(&printed.replace("lab exercise run", "")) || printed.contains("<cuda>/");
    // A page has one stream, in which a note comes first and an error last.
    let orders = [printed.clone(), format!("{}{}", terminal.stderr, terminal.stdout)];
    let is_same = is_reworded || orders.iter().any(|text| words(text).contains(&words(&shown)));
    let sentences = words(&shown);
    let is_dead_end =
        sentences.split(". ").any(|it| DEAD_END.is_match(it) && !it.contains("terminal"));
    let is_held = reply["Ok"]["status"] == terminal.status && is_same && !is_dead_end;
    (!is_held).then(|| {
        let diff = diffy::create_patch(&printed, &shown);
        let status = reply.get("Ok").map_or(reply, |report| &report["status"]);
        format!("{}: {} and {status}\n{}", job.name(), terminal.status, diff)
    })
}

#[test]
#[ignore = "needs clang, Node.js and the built site"]
fn the_page_says_what_a_terminal_does() {
    let lists =
        [jobs::verdicts, jobs::cases, jobs::exercises, jobs::undefined_behaviour, habits::jobs];
    let jobs: Vec<Job> = lists.iter().flat_map(|list| list()).collect();
    // Each share has an engine to itself.
    let count = rayon::current_num_threads().min(4);
    let shares: Vec<Vec<_>> =
        (0..count).map(|first| jobs.iter().skip(first).step_by(count).collect()).collect();
    let differences = shares.par_iter().flat_map_iter(|share| {
        let asked: Vec<_> = share.iter().map(|job| in_a_terminal(job)).collect();
        let replies = in_a_page(&asked.iter().map(|(request, _)| request).collect::<Vec<_>>());
        assert_eq!(replies.len(), share.len());
        let outcomes = share.iter().zip(asked).zip(replies);
        outcomes.filter_map(|((job, (_, terminal)), reply)| difference(job, &terminal, &reply))
    });
    let differences: Vec<_> = differences.collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
