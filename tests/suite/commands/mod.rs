//! What a learner types and sees: `lab run`, `list`, `diff` and `completions`.

mod catalogue;
mod defects;
mod findings;
mod gpu_rows;
mod labs;
mod run;
mod source;
mod usage;

use serde_json::Value as Json;

use crate::support;

/// The JSON of `lab run ARGS` on the simulator.
#[track_caller]
fn simulate(args: &str) -> Json {
    let output = support::run(&format!("run {args} --device sim --json"));
    assert_eq!(output.status, 0, "lab run {args}: {}", output.stderr);
    output.json()
}

/// The text of `lab run ARGS` on the simulator.
#[track_caller]
fn page(args: &str) -> String {
    support::run(&format!("run {args} --device sim")).success()
}

/// Holds `lab run ARGS` to a snapshot that starts with the command.
#[track_caller]
fn snapshot_run(folder: &str, name: &str, args: &str) {
    support::snapshot(folder, name, &format!("$ lab run {args}\n{}", page(args)));
}

/// A run's errors and warnings.
fn faults(run: &Json) -> Vec<&Json> {
    let findings = run["findings"].as_array().expect("a run has findings");
    findings.iter().filter(|finding| finding["severity"] != "note").collect()
}

fn unstyled(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}
