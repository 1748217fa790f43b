use reduction_lab::labs::LABS;

use crate::support::{run, snapshot};

#[test]
fn list_names_seven_labs_and_24_defects() {
    let listing = run("list --json").json();
    let labs = listing["labs"].as_array().unwrap();
    let defects = labs.iter().flat_map(|lab| lab["defects"].as_array().unwrap());
    assert_eq!((labs.len(), defects.count()), (8, 28));
    snapshot("commands", "list", &run("list").success());
    snapshot("commands", "list-reduce", &run("list reduce").success());
}

#[test]
fn every_lab_and_defect_has_a_diff() {
    for lab in LABS {
        let only = lab.defects.iter().map(|defect| format!("--only {}", defect.name));
        for flags in only.chain([String::new()]) {
            let command = format!("diff {} {flags}", lab.name);
            let text = run(&command).success();
            assert!(text.contains("\n+++ ") && text.contains("\n@@ "), "{command}: {text}");
            let json = run(&format!("{command} --json")).json();
            let files = json["files"].as_array().unwrap().iter();
            assert_eq!(files.map(|file| file["diff"].as_str().unwrap()).collect::<String>(), text);
        }
    }
}

#[test]
fn the_diff_of_one_defect_is_its_fix_alone() {
    let text = run("diff variance --only count-slot").success();
    let changed: Vec<&str> =
        text.lines().skip(2).filter(|line| line.starts_with(['+', '-'])).collect();
    assert!(changed.len() == 2 && changed[0].contains("counts[0]"), "{text}");
}

#[test]
fn completions_offer_labs_and_defects_but_no_hidden_command() {
    for shell in ["bash", "zsh", "fish"] {
        let script = run(&format!("completions {shell}")).success();
        assert!(script.contains("spare-blocks") && script.contains("count-slot"), "{shell}");
        assert!(!script.contains("worker"), "{shell}");
    }
}
