//! `lab check`, `lab setup` and the compiler.

pub mod cases;
mod compiler;
pub mod corpus;
mod inference;
mod mutations;
mod ptx;
mod summary;
#[cfg(unix)]
mod toolchain;

use std::process::Command;

use serde_json::Value as Json;
use tempfile::TempDir;

use crate::support::Output;
use crate::{recorded, support};

/// A folder of its own that holds `kernel.cu`, and in which commands run.
struct Folder(TempDir, fn(&mut Command) -> Output);

impl Folder {
    fn with(source: &str) -> Folder {
        let folder = Folder(TempDir::new().unwrap(), Output::of);
        folder.write("kernel.cu", source);
        folder
    }

    /// One whose commands need no compiler, since nvcc's answers to them are recorded.
    fn recorded(source: &str) -> Folder {
        Folder(Folder::with(source).0, recorded::output)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    /// Runs a command line that starts with `lab`, on the simulator.
    fn run(&self, line: &str) -> Output {
        let words = shlex::split(line).expect("quotes are balanced");
        let mut command = support::command();
        self.1(command.current_dir(self.0.path()).args(&words[1..]).args(["--device", "sim"]))
    }

    fn check(&self, flags: &str) -> Output {
        self.run(&format!("lab check kernel.cu {flags}"))
    }
}

fn read(relative: &str) -> String {
    std::fs::read_to_string(support::project_path(relative)).unwrap()
}

/// The JSON report of a command that must have ended with `status`.
#[track_caller]
fn report(output: &Output, status: i32) -> Json {
    assert_eq!(output.status, status, "{}{}", output.stdout, output.stderr);
    output.json()
}

/// Every error and warning in a report.
fn faults(report: &Json) -> Vec<&Json> {
    let runs = report["runs"].as_array().unwrap().iter();
    let findings = runs.flat_map(|run| run["findings"].as_array().unwrap());
    findings.filter(|finding| finding["severity"] != "note").collect()
}

fn kinds(report: &Json) -> Vec<&str> {
    faults(report).into_iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "`{wanted}` is not in:\n{text}");
}

/// `source` with one change, which must apply.
#[track_caller]
fn edited(source: &str, from: &str, to: &str) -> String {
    assert_has(source, from);
    source.replacen(from, to, 1)
}
