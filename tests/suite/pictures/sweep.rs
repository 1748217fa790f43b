//! `lab sweep`.

use serde_json::Value as Json;

use super::texts;
use crate::support::{Output, command, run, snapshot};

const SMALL: &str = "--lengths 16,64,100 --blocks 8,12,32";

fn cells(flags: &str) -> Vec<Json> {
    run(&format!("sweep {flags} --json")).json()["cells"].as_array().unwrap().clone()
}

fn size(cell: &Json, axis: &str) -> u64 {
    cell[axis].as_u64().unwrap()
}

#[test]
fn powers_of_two_hide_the_halving_defect() {
    let text = run("sweep tree").success();
    assert!(text.contains("Both powers of two: 0 of 30 wrong"), "{text}");
    snapshot("pictures", "sweep-tree", &text);
    for cell in cells("tree --only halving --lengths 2048,3000") {
        let expected = if size(&cell, "block").is_power_of_two() { "clean" } else { "wrong" };
        assert_eq!(cell["state"], expected, "{cell}");
    }
}

#[test]
fn a_cell_says_what_lab_run_says() {
    let cells = cells(&format!("tree {SMALL}"));
    for cell in &cells {
        let line = format!(
            "run tree --buggy --device sim --json --n {} --block {}",
            cell["n"], cell["block"]
        );
        let run = &run(&line).json()["runs"][0];
        let expected = match (run["correct"] == true, run["findings"][0].is_null()) {
            (false, _) => "wrong",
            (true, false) => "unsafe",
            (true, true) => "clean",
        };
        assert_eq!(cell["state"], expected, "{line}");
    }
    for state in ["wrong", "unsafe", "clean"] {
        assert!(cells.iter().any(|cell| cell["state"] == state), "no cell is {state}");
    }
}

#[test]
fn the_output_is_the_same_on_any_number_of_cores() {
    let on = |threads| {
        let line = format!("sweep variance --json {SMALL}");
        Output::of(command().args(line.split(' ')).env("RAYON_NUM_THREADS", threads)).success()
    };
    assert_eq!(on("1"), on("7"));
}

#[test]
fn every_fixed_lab_is_clean() {
    for lab in reduction_lab::labs::LABS {
        let cells = cells(&format!("{} --fixed {SMALL}", lab.name));
        assert_eq!(cells.len(), 9);
        assert!(cells.iter().all(|cell| cell["state"] == "clean"), "{}: {cells:?}", lab.name);
    }
}

#[test]
fn one_defect_brings_the_sizes_that_show_it() {
    let wrong = cells("variance --only count-index --n 100");
    assert!(wrong.iter().any(|cell| size(cell, "block") == 4 && cell["state"] == "wrong"));
}

#[test]
fn a_users_data_gives_one_row() {
    let cells = cells("tree --values 1,2,3,4,5,6 --blocks 2,3");
    let states: Vec<_> =
        cells.iter().map(|cell| (size(cell, "n"), cell["state"] == "wrong")).collect();
    assert_eq!(states, [(6, false), (6, true)]);
}

#[test]
fn the_svg_names_its_sizes_with_the_powers_of_two_first() {
    let svg = run(&format!("sweep tree {SMALL} --svg -")).success();
    assert_eq!(texts(&svg, "mono"), ["8", "32", "12", "16", "64", "100"]);
    snapshot("pictures", "sweep-tree-svg", &svg);
}

#[test]
fn impossible_sweeps_are_refused() {
    for (flags, cause) in [
        ("--blocks 32,1025", "from 1 to 1024 threads"),
        ("--block 0", "from 1 to 1024 threads"),
        ("--lengths 5,0", "a length must be from 1"),
        ("--lengths 2^25", "past the limit"),
        ("--lengths 5 --n 5", "cannot be used with"),
        ("--dim 3", "does not take --dim"),
    ] {
        let error = run(&format!("sweep tree {flags}")).failure(2);
        assert!(error.contains(cause), "{flags}: {error}");
    }
}
