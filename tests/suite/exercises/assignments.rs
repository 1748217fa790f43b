//! A teacher's own assignment, from `new` to the marks.

use reduction_lab::tools::exercise::ExerciseSet;
use reduction_lab::tools::exercise::assignment::AssignmentFolder;
use serde_json::json;

use super::{Desk, edited, files_under};

const MANIFEST: &str = "week/assignment.toml";
const FILE: &str = "block-sum.cu";

fn example() -> Desk {
    let desk = Desk::empty();
    desk.run("new week").success();
    desk
}

/// Right for any length, but not for any block size.
fn half_right(desk: &Desk) -> String {
    edited(&desk.read(&format!("week/starters/{FILE}")), "in[i]", "i < n ? in[i] : 0")
}

#[test]
fn new_and_init_overwrite_nothing() {
    let desk = example();
    desk.run("init built-in").success();
    let before = desk.files();
    assert!(desk.run("new week").failure(2).contains("not empty"));
    assert!(desk.run("init week --from week").failure(2).contains("has the solutions"));
    assert!(desk.run("init built-in --from week").failure(2).contains("name another folder"));
    assert!(desk.run("prove built-in").failure(2).contains("has no assignment.toml"));
    assert_eq!(desk.files(), before);
}

#[test]
fn a_handout_has_no_solution_and_no_hidden_trial() {
    let desk = example();
    desk.run("init --from week").success();
    for (path, bytes) in desk.files().iter().filter(|(path, _)| path.starts_with("lab-exercises")) {
        let text = String::from_utf8_lossy(bytes);
        assert!(!text.contains("live + 1") && !text.contains("20011"), "{path:?}: {text}");
    }
    let list = desk.run("list --json").json();
    assert_eq!(list["exercises"][0]["name"], "block-sum");
    assert_eq!(list["exercises"][0]["state"], "untouched");
    assert!(desk.run("hint").success().contains("Hint 1 of 2"));
    assert!(desk.run("solution block-sum").failure(2).contains("not handed out"));

    // The one file is enough for a classmate, and for a browser.
    desk.run("init second --from lab-exercises/lab-assignment.toml").success();
    let set = ExerciseSet::from_handout(&desk.read("second/lab-assignment.toml")).unwrap();
    assert_eq!(set.find("1").unwrap().starter(), desk.read(&format!("lab-exercises/{FILE}")));
}

#[test]
fn a_corrected_assignment_keeps_the_students_work() {
    let desk = example();
    desk.run("init --from week").success();
    desk.write(&format!("lab-exercises/{FILE}"), "// mine");
    desk.write(MANIFEST, edited(&desk.read(MANIFEST), "n is 300", "n is 301"));
    desk.run("init --from week").success();
    assert!(desk.run("hint").success().contains("301"));
    assert_eq!(desk.read(&format!("lab-exercises/{FILE}")), "// mine");
}

#[test]
fn a_corrected_starter_replaces_an_untouched_copy() {
    let desk = example();
    desk.run("init --from week").success();
    let (copy, starter) = (format!("lab-exercises/{FILE}"), format!("week/starters/{FILE}"));
    desk.write(&format!("old/{FILE}"), desk.read(&copy));
    desk.write(&starter, half_right(&desk));
    assert!(desk.run("init --from week").success().contains("block-sum.cu is corrected"));
    assert!(desk.read(&copy).contains("i < n ? in[i] : 0"));

    let set = AssignmentFolder::open(&desk.path("week")).unwrap().exercises().unwrap();
    let (exercise, old) = (set.find("1").unwrap(), desk.read(&format!("old/{FILE}")));
    assert!(exercise.holds_no_work(&old));
    assert!(!exercise.holds_no_work(&edited(&old, "in[i]", "in[i % n]")));
}

#[test]
fn a_withdrawn_exercise_is_deleted_only_if_it_is_untouched() {
    let desk = example();
    desk.run("init ada --from week").success();
    desk.write("ada/row-norm.cu", "// mine");
    let manifest = desk.read(MANIFEST);
    desk.write(MANIFEST, &manifest[..manifest.find("# A serial `reference`").unwrap()]);
    let said = desk.run("init ada --from week").success();
    assert!(said.contains("row-norm.cu is no longer set, and is kept"), "{said}");
    assert_eq!(desk.read("ada/row-norm.cu"), "// mine");
    assert!(!desk.path("ada/whole-sum.cu").exists());
}

/// The folder has an assignment and a student's copy, as the first release to have them wrote them.
#[test]
#[ignore = "needs nvcc"]
fn the_first_format_of_assignments_still_grades() {
    let desk = Desk::empty();
    for (path, bytes) in files_under("tests/suite/exercises/assignment-format-1".as_ref()) {
        desk.write(path.to_str().unwrap(), bytes);
    }
    let only = if cfg!(target_os = "linux") { 3 } else { 2 };
    for from in ["week", "ada/lab-assignment.toml"] {
        let report = desk.run(&format!("grade ada --from {from} --only 1-{only} --json")).json();
        let marks = report["workspaces"][0]["exercises"].as_array().unwrap().iter();
        let marks: Vec<_> = marks.map(|it| format!("{} {}", it["status"], it["score"])).collect();
        // The handout lacks a hidden group, which is worth 2.
        let first = if from == "week" { r#""failed" 6.0"# } else { r#""failed" 4.0"# };
        assert_eq!(marks, [first, r#""untouched" 0.0"#, r#""passed" 5.0"#][..only], "{from}");
    }
    assert!(desk.run("check 1 --dir ada").stdout.contains("failed   any block size"));
    let work = desk.read(&format!("ada/{FILE}"));
    desk.run("init ada --from week").success();
    assert_eq!(desk.read(&format!("ada/{FILE}")), work);
}

#[test]
fn a_slip_in_the_manifest_is_named() {
    let desk = example();
    let manifest = desk.read(MANIFEST);
    for (from, to, said) in [
        ("hidden = true", "hiden = true", "unknown field `hiden`"),
        ("name = \"block-sum\"", "name = \"../x\"", "a letter and then"),
        ("name = \"block-sum\"", "name = \"other\"", "starters/other.cu"),
        (
            "op = \"sum\"\ntype = \"f32\"\nlaunch = { kernel = \"block_sum",
            "op = \"mean\"\nlaunch = { kernel = \"",
            "is none of sum",
        ),
        ("\"in\", \"out\", \"n\"", "\"in\", \"n\"", "one `out`"),
        ("hidden = true", "budget = { sectors = 1 }", "global_load_sectors"),
        ("[6, 96, 1000]", "[6]\nbudget = { atomics = 0 }", "needs the `lengths`"),
        ("[6, 96, 1000]", "[6, 2000]", "from 1 to 1024"),
        ("\"rows\", \"columns\"", "\"rows\", \"n\"", "could mean a row"),
        ("\"row-norm-serial.cu\"", "\"solutions/row-norm.cu\"", "may not be a solution"),
        ("main = \"main.cpp\"\nhost_partials = 0", "", "either a `launch`"),
        ("hidden = true", "budget = { atomics = '0.5x' }", "from 1 up"),
        ("type = \"f32\"", "penalties = { hang = 1 }", "always fails"),
        ("type = \"f32\"", "penalties = { data-race = -1 }", "points to take off"),
        ("type = \"f32\"", "host_partials = 1", "goes with a `main`"),
        ("type = \"f32\"", "forbidden_headers = ['<cub>']", "bare names"),
        ("[20011]", "[0]", "`lengths` must be"),
        ("\"ones\"", "\"lowest\"", "needs a minimum"),
        ("from = -100, to = 100", "from = 1, to = 0", "greater than"),
        ("points = 2\nhidden", "points = nan\nhidden", "0 or more"),
        ("title = \"A sum for", "points = 9\ntitle = \"A sum for", "add up to 10"),
    ] {
        desk.write(MANIFEST, edited(&manifest, from, to));
        let error = desk.run("init out --from week").failure(2);
        assert!(error.contains("assignment.toml") && error.contains(said), "{to}: {error}");
        assert!(!desk.path("out").exists());
    }
}

#[test]
#[ignore = "needs nvcc"]
fn the_example_is_proved_and_a_swap_is_not() {
    let desk = example();
    if cfg!(target_os = "linux") {
        assert!(desk.run("prove week").success().contains("Proved"));
    }

    let manifest = desk.read(MANIFEST);
    desk.write(MANIFEST, manifest.split_once("# A serial").unwrap().0);
    let [starter, solution] =
        ["starters", "solutions"].map(|folder| format!("week/{folder}/{FILE}"));
    let wrong = desk.read(&starter);
    desk.write(&starter, desk.read(&solution));
    desk.write(&solution, wrong);
    let proof = desk.run("prove week");
    assert_eq!(proof.status, 1);
    for fault in ["the starter passes", "the solution does not pass", "error[out-of-bounds]"] {
        assert!(proof.stdout.contains(fault), "{proof:#?}");
    }
}

#[test]
#[ignore = "needs nvcc"]
fn marks_follow_the_teachers_copy_into_a_spreadsheet() {
    let desk = example();
    desk.write(&format!("class/Åsa/{FILE}"), desk.read(&format!("week/solutions/{FILE}")));
    desk.write(&format!("class/=1+1/{FILE}"), half_right(&desk));
    desk.write("class/cy/block-sum.pdf", "");
    desk.run("init class/dee --from week").success();
    let handout = "class/dee/lab-assignment.toml";
    let lenient = desk.read(handout).replace("    6,\n    96,\n    1000,", "256");
    desk.write(handout, lenient);
    desk.write(&format!("class/dee/{FILE}"), half_right(&desk));
    desk.run("check 1 --dir class/dee").success();

    let csv = desk.run("grade class --from week --only 1 --csv").stdout;
    let mut table = csv::Reader::from_reader(csv.as_bytes());
    let heading = ["student", "block-sum", "total", "out of", "late", "remarks"];
    assert_eq!(table.headers().unwrap(), &heading[..]);
    let rows: Vec<_> = table.records().map(Result::unwrap).collect();
    let marks: Vec<_> = rows.iter().map(|row| [&row[0], &row[1], &row[3]]).collect();
    let expected =
        [["'=1+1", "6", "10"], ["cy", "", "10"], ["dee", "6", "10"], ["Åsa", "10", "10"]];
    assert_eq!(marks, expected);
    assert!(rows[0][5].contains("dropped-input") && rows[1][5].contains("block-sum.pdf"), "{csv}");
    assert!(desk.run("grade class").failure(2).contains("--from"));
}

#[test]
#[ignore = "needs nvcc"]
fn gradescope_gets_the_fields_that_it_documents() {
    let desk = example();
    desk.write(&format!("submission/upload/{FILE}"), half_right(&desk));
    let mut results = desk.run("grade submission --from week --only 1 --gradescope").json();
    let output = results["tests"][0]["output"].take();
    assert!(output.as_str().unwrap().contains("failed   any block size"), "{output}");
    assert!(!output.as_str().unwrap().contains('\u{1b}'));
    let test = json!({
        "name": "block-sum: A sum for each block", "number": "1", "score": 6.0, "max_score": 10.0,
        "status": "failed", "output": null, "visibility": "after_published",
    });
    let expected = json!({
        "score": 6.0, "output_format": "text", "test_output_format": "text",
        "test_name_format": "text", "tests": [test],
    });
    assert_eq!(results, expected);

    desk.write("empty/.keep", "");
    assert_eq!(desk.run("grade empty --from week --gradescope").json()["score"], 0.0);
}

#[test]
#[ignore = "needs nvcc"]
fn the_teachers_header_replaces_a_students() {
    let desk = example();
    desk.write(MANIFEST, format!("headers = [\"given.cuh\"]\n{}", desk.read(MANIFEST)));
    desk.write("week/given.cuh", "#define PADDING 0.0f");
    desk.run("init ada --from week").success();
    assert_eq!(desk.read("ada/given.cuh"), "#define PADDING 0.0f");
    let answer = edited(&desk.read(&format!("week/solutions/{FILE}")), "0.0f", "PADDING");
    desk.write(&format!("ada/{FILE}"), format!("#include \"given.cuh\"\n{answer}"));
    desk.write("ada/given.cuh", "#error mine");
    desk.run("grade ada --from week --only 1").success();
}

#[test]
#[ignore = "needs nvcc"]
fn a_right_answer_over_its_budget_loses_only_that_group() {
    let desk = example();
    let budget = "name = \"any block size\"\nlengths = [512]\nbudget = { barriers = 4 }";
    desk.write(MANIFEST, edited(&desk.read(MANIFEST), "name = \"any block size\"", budget));
    desk.run("init --from week").success();
    let file = format!("lab-exercises/{FILE}");
    assert!(desk.read(&file).contains("`barriers`"));

    desk.write(&file, desk.read(&format!("week/solutions/{FILE}")));
    let verdict = desk.run("check block-sum --json").json();
    assert!(verdict["message"].as_str().unwrap().starts_with("over budget"), "{verdict}");
    assert_eq!([&verdict["groups"][0]["passed"], &verdict["groups"][1]["passed"]], [true, false]);
}
