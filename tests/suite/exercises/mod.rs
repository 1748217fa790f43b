//! The exercises, their workspaces and grading.

mod assignments;
mod catalogue;
mod classes;
mod grading;
mod host_code;
mod isolation;
mod machine;
mod marking;
mod origin;
mod verdicts;
mod watch;
mod workspace;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use reduction_lab::tools::exercise;
use reduction_lab::tools::exercise::Exercise;
use tempfile::TempDir;

use crate::support::{Output, command};

const FIRST: &str = "no-barrier-before-tree";
const RECORD: &str = "lab-workspace.json";

fn named(name: &str) -> &'static Exercise {
    exercise::find(name).unwrap()
}

/// `text` with its one `from` changed.
#[track_caller]
fn edited(text: &str, from: &str, to: &str) -> String {
    assert_eq!(text.matches(from).count(), 1, "`{from}` in\n{text}");
    text.replace(from, to)
}

/// A temporary folder in which `lab exercise` is run.
struct Desk(TempDir);

impl Desk {
    fn empty() -> Desk {
        Desk(TempDir::new().unwrap())
    }

    fn workspace() -> Desk {
        let desk = Desk::empty();
        desk.run("init .").success();
        desk
    }

    fn command(&self, line: &str) -> Command {
        let mut lab = command();
        lab.current_dir(self.0.path()).arg("exercise").args(shlex::split(line).unwrap());
        lab
    }

    fn run(&self, line: &str) -> Output {
        Output::of(&mut self.command(line))
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    fn write(&self, file: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), bytes).unwrap();
    }

    fn state(&self, name: &str) -> String {
        let list = self.run("list --json").json();
        list["exercises"][named(name).number() - 1]["state"].as_str().unwrap().to_owned()
    }

    fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files_under(self.0.path())
    }
}

/// Every file's bytes, by its path within `folder`.
fn files_under(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            let inner = files_under(&entry.path()).into_iter();
            files.extend(inner.map(|(path, bytes)| (name.join(path), bytes)));
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}
