use std::fs;

use serde_json::json;

use super::{faults, page, simulate};
use crate::support::{Output, command, run, snapshot};

#[test]
fn the_json_has_buggy_then_fixed() {
    let report = simulate("variance");
    let [buggy, fixed] = &report["runs"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!((&buggy["variant"], &buggy["device"]), (&json!("buggy"), &json!("sim")));
    assert_eq!((&buggy["correct"], &fixed["correct"]), (&json!(false), &json!(true)));
    let race = faults(buggy)[0];
    assert_eq!(
        (&race["kind"], &race["file"]),
        (&json!("data-race"), &json!("kernels/buggy/variance.cu"))
    );
    assert!(race["line"].is_u64() && race["related"][0]["line"].is_u64(), "{race}");
    snapshot("commands", "run-json", &run("run variance --buggy --device sim --json").success());
}

#[test]
fn the_json_spells_what_json_cannot_hold() {
    let result = |args| simulate(args)["runs"][0]["result"].clone();
    assert_eq!(result("tree --fixed --op max --values 1,nan"), "nan");
    assert_eq!(result("tree --fixed --op min --values -inf,2"), "-inf");
    assert_eq!(result("bincount --fixed --values 2,0,2"), json!([1, 0, 2]));
    assert_eq!(result("reduce --buggy --block 1 --n 4"), json!(null));
    assert_eq!(result("reduce --fixed --op max --values 9007199254740993,1"), 9007199254740993_i64);
}

#[test]
fn values_may_be_negative_and_come_in_pairs_or_points() {
    let reference = |args| simulate(args)["runs"][0]["reference"].as_f64().unwrap();
    assert_eq!(reference("tree --values -3,-4.5 --fixed"), -7.5);
    assert_eq!(reference("dot --fixed --values -1,2,3,4"), 10.0);
    assert_eq!(simulate("likelihood --fixed --dim 3 --values 0,0,0,1,1,1")["n"], 2);
    assert_eq!(simulate("tree --fixed --n 2^6")["n"], 64);
}

#[test]
fn standard_input_is_read_and_its_heading_is_reported() {
    let args = "run reduce --fixed --op sum --input - --column b --device sim --json".split(' ');
    let output = Output::fed(command().args(args), b"a;b\r\n1;20\r\n2;22\r\n");
    assert_eq!(output.json()["runs"][0]["result"], 42);
    assert_eq!(output.stderr, "note: standard input: took row 1 (`a, b`) for a heading\n");
}

#[test]
fn a_model_file_is_used() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("my model.json");
    fs::write(&model, r#"{"weights": [1], "means": [[0]], "variances": [[1]]}"#).unwrap();
    let args = "run likelihood --fixed --values 0 --device sim --json --model".split(' ');
    let result = Output::of(command().args(args).arg(model)).json()["runs"][0]["result"].as_f64();
    assert!((result.unwrap() + std::f64::consts::TAU.ln() / 2.0).abs() < 1e-6, "{result:?}");
}

#[test]
fn buggy_says_which_defects_bite() {
    let report = simulate("variance --buggy --n 1500");
    let state = |name: &str| {
        let mut defects = report["defects"].as_array().unwrap().iter();
        defects.find(|defect| defect["name"] == name).unwrap()["state"].clone()
    };
    assert_eq!([state("count-slot"), state("tail-read")], ["bites", "bites"]);
    assert_eq!([state("empty-launch"), state("count-overflow")], ["hidden", "hidden"]);
}

#[test]
fn a_race_that_leaves_the_answer_right_gets_a_command_that_makes_it_wrong() {
    let args = "reduce --only in-place";
    let lucky = simulate(args)["runs"][0].clone();
    assert_eq!(lucky["correct"], true);
    let replay = lucky["wrong_schedule"]["replay"].as_str().unwrap();
    assert!(page(args).contains(replay));

    let unlucky = simulate(replay.strip_prefix("lab run ").unwrap())["runs"][0].clone();
    assert_eq!(unlucky["correct"], false);
    assert_eq!(unlucky["result"], lucky["wrong_schedule"]["result"]);
}

#[test]
fn repeat_counts_the_answers_over_schedules() {
    let report = simulate("variance --repeat 6");
    let answers = |index: usize| report["runs"][index]["answers"].as_array().unwrap().clone();
    assert!(answers(0).len() > 1, "{report}");
    assert_eq!((answers(1).len(), &answers(1)[0]["count"]), (1, &json!(6)));
    super::snapshot_run("commands", "run-repeat", "variance --repeat 6");
}

#[test]
fn an_endless_host_loop_is_a_result() {
    let args = "reduce --buggy --block 1 --n 4";
    assert_eq!(faults(&simulate(args)["runs"][0])[0]["kind"], "hang");
    super::snapshot_run("commands", "run-hang", args);
}

#[test]
fn fixed_bincount_is_right_to_refuse_a_negative_value() {
    let args = "bincount --values 1,-3,2";
    let report = simulate(args);
    assert_eq!(report["runs"][0]["correct"], false);
    assert_eq!(
        (&report["runs"][1]["correct"], &report["runs"][1]["result"]),
        (&json!(true), &json!(null))
    );
    super::snapshot_run("commands", "run-refused", args);
}

#[test]
fn every_hint_can_be_typed() {
    for args in [
        "tree",
        "bincount --n 500 --block 24",
        "dot --fixed",
        "reduce --only sentinel --spare-blocks 0",
    ] {
        let text = page(args);
        let (_, hints) = text.split_once("next: ").unwrap();
        for hint in hints.lines() {
            let output = run(hint.trim().strip_prefix("lab ").unwrap());
            assert_eq!(output.status, 0, "{hint}: {}", output.stderr);
        }
    }
}
