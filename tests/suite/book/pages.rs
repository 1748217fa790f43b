//! Reads the pages: their includes, and the commands that they print.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::{files_under, read, root};

static INCLUDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{#include ([^:}]+)(?::([^}]+))?\}\}").unwrap());
static INLINE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"`(lab [^`]+)`|<code>(lab [^<]+)</code>").unwrap());
/// In an output: the command of a recording, or one that `lab` suggests.
static PRINTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(?:\$|[Nn]ext:|Draw[^:\n]*:| +) +(lab .*?)(?: +#.*)?$").unwrap()
});

pub struct Page {
    pub path: PathBuf,
    pub text: String,
}

pub struct Include {
    pub file: PathBuf,
    /// An anchor's name, or `FIRST:LAST`.
    pub part: Option<String>,
}

#[derive(Default)]
pub struct Example {
    pub folds_working: bool,
    /// `page.md:line`
    pub place: String,
    pub command: String,
    /// The file that the page shows as this command's output.
    pub output: Option<PathBuf>,
    pub claims: String,
    /// Named in a sentence or an output, where it may have placeholders or lack its arguments.
    pub inline: bool,
}

/// The chapters and the explanations that they include.
pub fn all() -> Vec<Page> {
    let files = files_under(&root().join("book/src")).into_iter();
    let pages = files.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| Page { text: read(&path), path }).collect()
}

pub fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.trim().strip_prefix("<!-- ")?.strip_prefix(name)?.strip_prefix(": ")?.strip_suffix(" -->")
}

impl Page {
    pub fn place(&self, index: usize) -> String {
        format!("{}:{}", self.path.strip_prefix(root()).unwrap().display(), index + 1)
    }

    pub fn includes(&self, text: &str) -> Vec<Include> {
        let include = |found: regex::Captures| Include {
            file: normalise(&self.path.parent().unwrap().join(&found[1])),
            part: found.get(2).map(|part| part.as_str().to_owned()),
        };
        INCLUDE.captures_iter(text).map(include).collect()
    }

    pub fn examples(&self) -> Vec<Example> {
        let mut examples = Vec::<Example>::new();
        let mut printed = Vec::new();
        let mut fenced = false;
        let mut claims = None;
        let mut figure = None;
        let mut folds_working = false;
        for (index, line) in self.text.lines().map(str::trim).enumerate() {
            let example = |command: &str| Example {
                place: self.place(index),
                command: command.to_owned(),
                ..Example::default()
            };
            let snapshot = self
                .includes(line)
                .into_iter()
                .map(|include| include.file)
                .find(|file| file.starts_with(root().join("snapshots/book")));
            if line.starts_with("```") {
                fenced = !fenced;
                if let (false, Some(last)) = (fenced, examples.last_mut()) {
                    last.claims += claims.take().unwrap_or_default();
                }
                examples.append(&mut printed);
            } else if let Some(text) = directive(line, "expect") {
                claims = Some(text);
            } else if directive(line, "fold") == Some("working") {
                folds_working = true;
            } else if let Some(command) = directive(line, "run") {
                let claims = claims.take().unwrap_or_default().to_owned();
                examples.push(Example { claims, ..example(command) });
            } else if fenced {
                assert!(!line.starts_with("lab "), "{}: write `$ lab`", self.place(index));
                if let Some(command) = line.strip_prefix("$ ") {
                    examples.push(Example {
                        folds_working: std::mem::take(&mut folds_working),
                        ..example(command)
                    });
                } else if snapshot.is_some() {
                    examples.last_mut().expect("an output follows its command").output = snapshot;
                }
                for Include { file, .. } in self.includes(line) {
                    let text = fs::read_to_string(file).unwrap_or_default();
                    let found = PRINTED.captures_iter(&text);
                    printed
                        .extend(found.map(|found| Example { inline: true, ..example(&found[1]) }));
                }
            } else if snapshot.is_some() {
                figure = snapshot;
            } else {
                for found in INLINE.captures_iter(line) {
                    let (_, [command]) = found.extract();
                    examples.push(match figure.take() {
                        Some(file) => Example {
                            command: format!(
                                "{command} --{} -",
                                file.extension().unwrap().display()
                            ),
                            output: Some(file),
                            claims: claims.take().unwrap_or_default().to_owned(),
                            ..example(command)
                        },
                        None => Example { inline: true, ..example(command) },
                    });
                }
            }
        }
        assert!(claims.is_none() && figure.is_none(), "{} lacks a command", self.path.display());
        examples
    }
}

fn normalise(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
