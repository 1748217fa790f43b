//! Runs the binary with nvcc's recorded answers in place of nvcc, so that a test needs no compiler.

mod stand_in;

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{Output, command, project_path};

/// The compiled stand-in.
static NVCC: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("recorded/bin");
    fs::create_dir_all(&folder).unwrap();
    // Built aside and then moved, since another test process may be using the last one.
    let scratch = tempfile::tempdir_in(&folder).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "--crate-name=nvcc", "--out-dir"]);
    rustc.arg(scratch.path()).arg(project_path("tests/suite/recorded/stand_in.rs"));
    Output::of(&mut rustc).success();
    let name = format!("nvcc{EXE_SUFFIX}");
    fs::rename(scratch.path().join(&name), folder.join(&name)).unwrap();
    folder.join(name)
});

/// Like [`crate::support::run`].
#[track_caller]
pub fn run(line: &str) -> Output {
    output(command().args(shlex::split(line).expect("quotes are balanced")))
}

#[track_caller]
pub fn output(command: &mut Command) -> Output {
    output_and_ptx(command).0
}

/// Also gives the last PTX that the command had compiled.
#[track_caller]
pub fn output_and_ptx(command: &mut Command) -> (Output, Option<String>) {
    let traces = tempfile::tempdir().unwrap();
    command.env("LAB_NVCC", &*NVCC).env("LAB_COMPILER", "nvcc");
    command.env(stand_in::ANSWERS, project_path("tests/ptx")).env(stand_in::TRACES, traces.path());
    let output = Output::of(command.env_remove("CPATH").env_remove("INCLUDE"));
    let trace = |name| fs::read_to_string(traces.path().join(name)).ok();
    // The lab gets over some failures to compile, so its status would not always show this.
    if let Some(name) = trace(stand_in::MISSING) {
        panic!("tests/ptx/ lacks {name}: run `cargo run --example test-ptx`, which needs nvcc");
    }
    (output, trace(stand_in::LATEST))
}

#[test]
#[should_panic = "run `cargo run --example test-ptx`"]
fn an_answer_is_stale_once_a_header_has_changed() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name| fs::read_to_string(project_path("tests/verdicts").join(name)).unwrap();
    fs::write(folder.path().join("plain-launch.cu"), read("plain-launch.cu")).unwrap();
    fs::write(folder.path().join("common.h"), read("common.h") + "\n").unwrap();
    let mut check = command();
    check.current_dir(&folder).args(["check", "plain-launch.cu"]).env_remove(stand_in::REAL_NVCC);
    output(&mut check);
}

#[test]
fn no_answer_names_a_folder_of_the_machine_that_recorded_it() {
    let absolute = regex::Regex::new(r#"(?m)(^|[ "])/\w+/.*"#).unwrap();
    let answers: Vec<_> = fs::read_dir(project_path("tests/ptx")).unwrap().collect();
    assert!(!answers.is_empty());
    for path in answers.into_iter().map(|entry| entry.unwrap().path()) {
        let text = fs::read_to_string(&path).unwrap();
        assert_eq!(absolute.find(&text).map(|found| found.as_str()), None, "{}", path.display());
    }
}
