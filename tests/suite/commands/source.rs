//! `lab run --source`.

use std::fs;

use super::faults;
use crate::support::{Output, command, project_path};

fn run_source(name: &str, text: &str, flags: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    let args = ["run", "variance", "--device", "sim", "--source", name];
    Output::of(command().current_dir(&folder).args(args).args(flags))
}

fn kernel(variant: &str) -> String {
    fs::read_to_string(project_path(format!("kernels/{variant}/variance.cu"))).unwrap()
}

#[test]
#[ignore = "needs nvcc"]
fn a_source_as_windows_saves_it_is_diagnosed_on_its_own_lines() {
    let text = kernel("buggy").replace("counts[0] = ", "/* été */ counts[0] = ");
    let text =
        format!("\u{feff}// Écrit à la main\n{text}").replace("    ", "\t").replace('\n', "\r\n");
    let line = text.lines().position(|line| line.contains("été")).unwrap() + 1;

    let report = run_source("mon été.cu", &text, &["--json"]).json();
    let race = faults(&report["runs"][0])[0];
    assert!(
        race["kind"] == "data-race" && race["file"] == "mon été.cu" && race["line"] == line,
        "{race}"
    );

    let page = run_source("mon été.cu", &text, &[]).success();
    let lines: Vec<&str> = page.lines().collect();
    let quoted = lines.iter().position(|line| line.contains("/* été */")).unwrap();
    let column = |line: &str, mark: &str| line[..line.find(mark).unwrap()].chars().count();
    assert_eq!(column(lines[quoted + 1], "^"), column(lines[quoted], "counts[0]"), "{page}");
}

#[test]
#[ignore = "needs nvcc"]
fn a_mended_source_is_clean_on_an_awkward_length() {
    let report = run_source("mine.cu", &kernel("fixed"), &["--n", "1001", "--json"]).json();
    let run = &report["runs"][0];
    assert!(
        run["variant"] == "source" && run["correct"] == true && faults(run).is_empty(),
        "{run}"
    );
}
