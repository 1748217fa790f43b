//! The manifest, and the commands that need no compiler.

use std::collections::BTreeSet;
use std::fs;

use reduction_lab::labs::{LABS, LabProgram, Variant};
use reduction_lab::tools::exercise;
use reduction_lab::tools::exercise::page;

use super::{Desk, FIRST, named};
use crate::support::{Output, project_path, snapshot};

#[test]
fn every_exercise_is_complete() {
    let names: BTreeSet<_> = exercise::all().map(|one| &one.name).collect();
    assert_eq!(names.len(), exercise::all().count());
    for one in exercise::all() {
        assert!(one.hints.len() >= 3 && !one.task.is_empty(), "{}", one.name);
        assert_ne!(one.starter(), one.solution().unwrap(), "{}", one.name);
        assert!(one.starter().contains(&one.title.to_uppercase()), "{}", one.name);
        assert!(page::explanation(one).lines().count() > 3, "{}", one.name);
    }
}

#[test]
fn every_kernel_side_defect_and_every_case_is_an_exercise() {
    for lab in LABS {
        for defect in lab.defects.iter().filter(|defect| defect.kernel) {
            let code = LabProgram::new(lab, Variant::Only(defect)).kernel_text().unwrap();
            assert!(exercise::all().any(|one| one.starter().ends_with(&code)), "{}", defect.name);
        }
    }
    for case in fs::read_dir(project_path("kernels/cases")).unwrap().map(Result::unwrap) {
        if case.path().is_dir() {
            let code = fs::read_to_string(case.path().join("buggy.cu")).unwrap();
            assert!(named(case.file_name().to_str().unwrap()).starter().ends_with(&code));
        }
    }
}

#[test]
fn an_exercise_is_found_by_name_number_or_file() {
    for typed in [FIRST, "1", "01", "No_Barrier_Before_Tree", "week/no-barrier-before-tree.cu"] {
        assert_eq!(named(typed).name, FIRST);
    }
    let error = Desk::empty().run("solution halving").failure(2);
    assert!(error.contains("tree-halving and likelihood-halving"), "{error}");
    for typed in ["0", "999", "''"] {
        assert!(Desk::empty().run(&format!("solution {typed}")).failure(2).contains("no exercise"));
    }
}

#[test]
fn the_list_and_solutions_need_no_workspace() {
    let desk = Desk::empty();
    let list = desk.run("list").success();
    assert!(list.contains("lab exercise init"));
    snapshot("exercises", "list", &list);
    assert_eq!(desk.run("solution sentinel").success(), named("sentinel").solution().unwrap());
    assert!(desk.run("solution 1 --diff").success().contains("\n+    __syncthreads();\n"));
    assert!(desk.files().is_empty());
}

#[test]
fn each_task_states_its_launch() {
    let hosts: String = exercise::all().map(|e| format!("{}: {}\n", e.name, e.host())).collect();
    assert!(named("dynamic-shared-in-elements").host().contains("<<<blocks, 512, 512>>>"));
    snapshot("exercises", "hosts", &hosts);
}

#[test]
fn hints_come_one_at_a_time_and_are_remembered() {
    let desk = Desk::workspace();
    let first = desk.run("hint").success();
    assert!(first.contains(FIRST) && first.contains("Hint 1 of 3") && !first.contains("Hint 2"));
    assert!(!desk.run("hint sentinel").success().contains("Hint 2"));
    let second = desk.run("hint").success();
    assert!(second.contains("sentinel") && second.contains("Hint 2") && !second.contains("Hint 3"));
    assert!(!desk.run("hint").success().contains("no more"));
    assert!(desk.run("hint").success().contains("lab exercise solution sentinel"));
}

#[test]
fn without_nvcc_each_command_says_what_to_type() {
    let desk = Desk::empty();
    let run = |line| Output::of(desk.command(line).env("LAB_NVCC", "no-such-nvcc"));
    assert!(run("init .").success().contains("lab setup"));
    for line in ["check", "watch", "grade ."] {
        assert!(run(line).failure(3).contains("lab setup"), "{line}");
    }
}
