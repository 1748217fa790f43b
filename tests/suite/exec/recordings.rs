//! Statuses and limits, held to what a GPU printed for the same programs.

use std::fs;
use std::path::PathBuf;

use reduction_lab::tools::exec::{Executable, Printed, RunOptions};

use super::{build, with_argument};
use crate::support::{project_path, run};

const FAULTS: [&str; 8] = ["null", "host", "near", "far", "misaligned", "shared", "assert", "trap"];
const PROBES: [&str; 5] = ["statuses", "sticky", "properties", "ordering", "resources"];

fn recording(probe: &str) -> PathBuf {
    project_path(format!("snapshots/gpu/runtime/{probe}.txt"))
}

fn transcript(probe: &str, run: impl Fn(&Executable, &RunOptions) -> Printed) -> String {
    let executable = build(&format!("probes/{probe}.cu"));
    let printed =
        |argument| String::from_utf8(run(&executable, &with_argument(argument)).stdout).unwrap();
    match probe {
        "sticky" => FAULTS.map(|fault| format!("== {fault}\n{}", printed(fault))).concat(),
        _ => printed(""),
    }
}

fn assert_recorded(probe: &str, transcript: &str) {
    let recorded = fs::read_to_string(recording(probe)).unwrap();
    let (_label, lines) = recorded.split_once('\n').unwrap();
    let diff = diffy::create_patch(lines, transcript);
    assert!(lines == transcript, "{probe} differs from the GPU:\n{diff}");
}

#[test]
#[ignore = "needs nvcc"]
fn calls_return_what_they_do_on_a_gpu() {
    for probe in PROBES {
        assert_recorded(
            probe,
            &transcript(probe, |program, options| program.run(options).unwrap().printed),
        );
    }
}

#[test]
#[ignore = "needs nvcc and an H200"]
fn on_gpu_the_recordings_still_hold() {
    let card = &run("doctor --json").json()["gpu"];
    let [name, driver] = ["name", "driver"].map(|field| card[field].as_str().expect("a GPU"));
    for probe in PROBES {
        let printed =
            transcript(probe, |program, options| program.run_on_gpu(options).unwrap().printed);
        if std::env::var_os("UPDATE_RECORDINGS").is_some() {
            fs::write(
                recording(probe),
                format!("# Recorded on {name}, driver {driver}\n{printed}"),
            )
            .unwrap();
        }
        assert_recorded(probe, &printed);
    }
}
