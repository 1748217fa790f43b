//! The teacher's machine never costs a student.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use reduction_lab::compiler::nvcc::Nvcc;
use rustix::process::{Pid, Signal, kill_process};

use super::{Desk, FIRST, named};
use crate::support::Output;

fn class() -> Desk {
    let desk = Desk::empty();
    let solution = named(FIRST).solution().unwrap();
    desk.write(&format!("class/ada/{FIRST}.cu"), &solution);
    desk.write(&format!("class/bob/{FIRST}.cu"), format!("{solution}// bob's own"));
    desk
}

/// Grades with an nvcc that runs a shell `command` first, when it is given Bob's file.
fn grade_with_mishap(desk: &Desk, command: &str) -> Child {
    let script = format!(
        r#"#!/bin/sh
        if grep -qs "bob's own" -- "$@"; then (cd {desk:?}; {command}) || exit 1; fi
        if [ -e {desk:?}/broken ]; then echo 'No space left on device'; exit 1; fi
        exec {nvcc:?} "$@""#,
        desk = desk.0.path(),
        nvcc = Nvcc::find().unwrap().path()
    );
    desk.write("nvcc", script);
    fs::set_permissions(desk.path("nvcc"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut grade = desk.command("grade class --only 1 --csv");
    grade.env("LAB_NVCC", desk.path("nvcc")).env("RAYON_NUM_THREADS", "1");
    grade.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// The exit status, each student's mark, and what was said on the side.
fn outcome(grading: Child) -> (i32, Vec<String>, String) {
    let output = grading.wait_with_output().unwrap();
    let rows = csv::Reader::from_reader(&output.stdout[..]).into_records();
    let marks = rows.map(|row| row.unwrap()[2].to_owned()).collect();
    (output.status.code().unwrap(), marks, String::from_utf8(output.stderr).unwrap())
}

#[test]
#[ignore = "needs nvcc"]
fn a_temporary_folder_that_takes_no_file_stops_the_grading() {
    let desk = class();
    let mut grade = desk.command("grade class --only 1 --csv");
    let error = Output::of(grade.env("TMPDIR", desk.path("absent"))).failure(3);
    assert!(error.contains("no student's fault") && error.contains("TMPDIR"), "{error}");
}

#[test]
#[ignore = "needs nvcc"]
fn a_fault_that_comes_midway_leaves_a_blank_and_not_a_zero() {
    let (status, marks, said) = outcome(grade_with_mishap(&class(), "touch broken"));
    assert_eq!((status, marks), (3, vec!["1".to_owned(), String::new()]), "{said}");
    assert!(said.contains("No space left"), "{said}");
}

#[test]
#[ignore = "needs nvcc"]
fn a_fault_that_passes_costs_nothing() {
    let once = "[ -e struck ] || { touch struck; exit 1; }";
    let desk = class();
    let (status, marks, said) = outcome(grade_with_mishap(&desk, once));
    assert_eq!((status, marks), (0, vec!["1".to_owned(); 2]), "{said}");
    assert!(desk.path("struck").exists());
}

#[test]
#[ignore = "needs nvcc"]
fn ctrl_c_keeps_the_marks_so_far() {
    let desk = class();
    let mut grading = grade_with_mishap(&desk, "touch waiting; sleep 100");
    while !desk.path("waiting").exists() {
        assert!(grading.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    // Under `timeout`, one Ctrl-C comes twice.
    (0..2).for_each(|_| kill_process(Pid::from_child(&grading), Signal::INT).unwrap());
    let (status, marks, said) = outcome(grading);
    assert_eq!((status, marks), (130, vec!["1".to_owned(), String::new()]), "{said}");
}
