//! However a program ends, its findings so far are kept and nothing is left behind.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use reduction_lab::base::finding::Kind;
use reduction_lab::tools::exec::{Halt, Limits, ProgramEnd, RunOptions};
use rustix::process::{Pid, Signal, kill_process};

use super::{build, faults, kinds, stdout, with_argument};
use crate::support::command;

const FILE: &str = "scenarios/misbehaving.cu";

/// A killed process takes a moment to go, and stays a zombie until someone reaps it.
fn assert_ends(process: &str) {
    let deadline = Instant::now() + Duration::from_secs(20);
    let status = || fs::read_to_string(format!("/proc/{}/status", process.trim()));
    while status().is_ok_and(|status| !status.contains("zombie")) {
        assert!(Instant::now() < deadline, "process {process} is still running");
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
#[ignore = "needs nvcc"]
fn each_ending_is_reported_with_the_findings_so_far() {
    let executable = build(FILE);
    let run_with = |name, limits| {
        let run = executable.run(&RunOptions { limits, ..with_argument(name) }).unwrap();
        assert_eq!(kinds(&run)[0], Kind::OutOfBounds, "{name}");
        run
    };
    let usual = Limits::default();

    for (name, signal, words) in [
        ("null_pointer", 11, "null"),
        ("stack_overflow", 11, "stack overflows"),
        ("exception", 6, "aborts"),
        ("division_by_zero", 8, "by zero"),
    ] {
        let run = run_with(name, usual);
        assert_eq!(run.end, ProgramEnd::Killed(signal), "{name}");
        let crash = faults(&run)[1];
        assert!(crash.kind == Kind::Crash && crash.message.contains(words), "{crash:?}");
        assert!(crash.place.as_ref().unwrap().span.file.ends_with(FILE), "{crash:?}");
    }
    assert_eq!(stdout(&run_with("null_pointer", usual)), "before\n");
    for name in ["exit_in_mid_launch", "exit_from_another_thread"] {
        assert_eq!(run_with(name, usual).end, ProgramEnd::Exited(7), "{name}");
    }
    assert_ends(stdout(&run_with("child_left_running", usual)));

    for (name, limits, words) in [
        ("endless_loop", Limits { host_time: Duration::from_secs(2), ..usual }, "ran for 2 s"),
        ("endless_output", Limits { output_bytes: 1 << 20, ..usual }, "more than 1 MiB"),
        ("endless_kernel", Limits { steps: 200_000, ..usual }, "endless loop"),
        ("too_large_a_launch", Limits { steps: 50_000_000, ..usual }, "shrink the data"),
        ("too_much_memory", Limits { device_bytes: 2 << 30, ..usual }, "use less data"),
        (
            "endless_copies",
            Limits { copy_time: Duration::from_secs(1), ..usual },
            "launches took 1 s",
        ),
        ("missing_function", usual, "`cudaGraphCreate`"),
    ] {
        let run = run_with(name, limits);
        let ProgramEnd::Stopped(halt) = &run.end else { panic!("{name}: {:?}", run.end) };
        assert!(*halt != Halt::Hang && halt.to_string().contains(words), "{name}: {halt}");
        assert!(run.stopped_at.last().unwrap().file.ends_with(FILE), "{name}");
        assert!(
            run.steps < 20_000_000 && run.printed.stdout.len() <= limits.output_bytes,
            "{name}"
        );
    }
}

/// Sends `lab` a signal once the program has printed its number. Returns `lab`'s status and report.
fn signalled(scenario: &str, signal: Signal, temporary: &std::path::Path) -> (Option<i32>, String) {
    let mut lab = command();
    lab.args(["exec", &format!("tests/programs/{FILE}"), "--device", "sim", "--", scenario]);
    let mut lab = lab.env("TMPDIR", temporary).stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(lab.stdout.take().unwrap());
    let mut program = String::new();
    output.read_line(&mut program).unwrap();
    kill_process(Pid::from_child(&lab), signal).unwrap();
    let mut report = String::new();
    output.read_to_string(&mut report).unwrap();
    assert_ends(&program);
    (lab.wait().unwrap().code(), report)
}

#[test]
#[ignore = "needs nvcc"]
fn an_interruption_gives_a_report_and_leaves_nothing() {
    for scenario in ["endless_loop", "endless_kernel"] {
        let temporary = tempfile::tempdir().unwrap();
        let (status, report) = signalled(scenario, Signal::INT, temporary.path());
        assert_eq!(status, Some(130), "{report}");
        assert!(
            report.contains("error[out-of-bounds]") && report.contains("interrupted"),
            "{report}"
        );
        assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
    }
}

#[test]
#[ignore = "needs nvcc"]
fn the_program_does_not_outlive_a_lab_that_is_killed() {
    let temporary = tempfile::tempdir().unwrap();
    assert_eq!(signalled("endless_loop", Signal::KILL, temporary.path()).0, None);
}
