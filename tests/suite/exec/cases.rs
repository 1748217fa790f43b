//! Each bug is named at its line, and each fixed twin is clean and prints what a GPU printed.

use std::fs;

use rayon::prelude::*;
use reduction_lab::reduction::{Op, Policy};
use reduction_lab::tools::exec::{ProgramEnd, RunOptions};
use serde::Deserialize;

use super::{build, faults, lines, stdout};
use crate::support::project_path;

#[derive(Deserialize)]
struct Case {
    op: Option<String>,
    /// Any one of these will do. Empty where only the program's own comparison can tell.
    expect: Vec<String>,
    lines: Vec<u32>,
    printed_on_h200: String,
}

fn check(name: &str) {
    let file = project_path(format!("tests/programs/cases/{name}/case.json"));
    let case: Case = serde_json::from_str(&fs::read_to_string(file).unwrap()).unwrap();
    let op = case.op.map(|op| Op::from_name(&op).unwrap());
    let told = RunOptions { op, ..Default::default() };

    let fixed = build(&format!("cases/{name}/fixed.cu"));
    for options in [&RunOptions::default(), &told] {
        let run = fixed.run(options).unwrap();
        assert_eq!(faults(&run).first(), None, "{name}");
        assert_eq!(run.end, ProgramEnd::Exited(0), "{name}");
        assert_eq!(stdout(&run).trim(), case.printed_on_h200, "{name}");
    }

    let run = build(&format!("cases/{name}/buggy.cu")).run(&told).unwrap();
    if case.expect.is_empty() {
        return assert_ne!(stdout(&run).trim(), case.printed_on_h200, "{name}");
    }
    let is_named = faults(&run).iter().any(|finding| {
        let has_no_line = ["wrong-result", "foreign-value"].contains(&finding.kind.name());
        let is_placed = lines(finding, "buggy.cu").iter().any(|line| case.lines.contains(line));
        case.expect.contains(&finding.kind.to_string()) && (has_no_line || is_placed)
    });
    assert!(is_named && run.fails(Policy::Lenient), "{name}: {:#?}", run.findings);
}

#[test]
#[ignore = "needs nvcc"]
fn each_bug_is_named_and_each_twin_is_clean() {
    let folders = fs::read_dir(project_path("tests/programs/cases")).unwrap();
    let names: Vec<_> = folders.map(|entry| entry.unwrap().file_name()).collect();
    assert!(names.len() >= 16);
    names.par_iter().for_each(|name| check(name.to_str().unwrap()));
}

#[test]
#[ignore = "needs nvcc"]
fn a_plain_loss_draws_a_warning_with_no_operation_named() {
    for name in
        ["butterfly-over-six-warps", "grid-ceil-of-int-division", "second-pass-rereads-input"]
    {
        let run = build(&format!("cases/{name}/buggy.cu")).run(&RunOptions::default()).unwrap();
        assert_eq!(
            super::kinds(&run).first().map(|kind| kind.name()),
            Some("dropped-input"),
            "{name}"
        );
        assert!(!run.fails(Policy::Lenient), "{name}");
    }
}
