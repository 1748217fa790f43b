//! `lab exercise grade`.

use std::fs;

use reduction_lab::tools::exercise::progress::fingerprint;
use serde_json::{Value, json};

use super::{Desk, FIRST, RECORD, edited, named};
use crate::support::{Output, snapshot};

const HOSTILE: &str = "</script>]]><b>&\u{1b}[2J\u{7}\u{ffff}";

pub fn statuses(report: &Value) -> Vec<(String, Vec<&str>)> {
    let row = |sheet| {
        let sheet: &Value = sheet;
        let marks = sheet["exercises"].as_array().unwrap().iter();
        let name = sheet["name"].as_str().unwrap().replace('\\', "/");
        (name, marks.map(|mark| mark["status"].as_str().unwrap()).collect())
    };
    report["workspaces"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_folder_with_no_exercises_is_refused() {
    let desk = Desk::empty();
    desk.write("ada/essay.txt", "");
    assert!(desk.run("grade .").failure(2).contains("holds no exercises"));
    assert!(desk.run("grade nowhere").failure(2).contains("cannot read the folder nowhere"));
    assert!(desk.run("grade . --only 1-99").failure(2).contains("no exercise `99`"));
}

#[test]
#[ignore = "needs nvcc"]
fn each_bad_file_fails_alone_and_nothing_is_written() {
    let desk = Desk::empty();
    let first = format!("{FIRST}.cu");
    let starter = named(FIRST).starter();
    let endless = edited(&starter, "gap /= 2", "gap /= 1");
    let files: [(&str, Vec<u8>); 7] = [
        ("ada", named(FIRST).solution().unwrap().into()),
        ("binary", b"\x7fELF\0\0".into()),
        ("endless", endless.into()),
        ("huge", vec![b' '; 5 << 20]),
        ("nested/upload/lab-exercises", (starter.replace('\n', "\r\n") + "// Fine.").into()),
        ("syntax", edited(&starter, "int t =", "int t").into()),
        ("wrong", format!("{starter}int unused;\n").into()),
    ];
    for (student, bytes) in files {
        desk.write(&format!("class/{student}/{first}"), bytes);
    }
    desk.write("class/endless/uninit-cache.cu", named("2").solution().unwrap());
    fs::create_dir(desk.path("class/absent")).unwrap();
    desk.write("class/late.zip", "");
    desk.write("class/roster.csv", "");
    desk.write("class/future/lab-workspace.json", r#"{"format": 2}"#);
    desk.write("class/ada/lab-workspace.json", "not JSON");

    let before = desk.files();
    let graded = desk.run("grade class --only 1-2 --json");
    assert_eq!(graded.status, 1);
    assert!(graded.stderr.contains("roster.csv"));
    let expected = [
        ("absent", ["missing", "missing"]),
        ("ada", ["passed", "missing"]),
        ("binary", ["broken", "missing"]),
        ("endless", ["failed", "passed"]),
        ("future", ["ungraded", "ungraded"]),
        ("huge", ["broken", "missing"]),
        ("late", ["ungraded", "ungraded"]),
        ("nested", ["untouched", "missing"]),
        ("syntax", ["broken", "missing"]),
        ("wrong", ["failed", "missing"]),
    ];
    let report = graded.json();
    assert_eq!(statuses(&report), expected.map(|(name, marks)| (name.to_owned(), marks.to_vec())));
    assert_eq!(report["workspaces"][3]["exercises"][0]["findings"][0]["kind"], "hang");
    snapshot("exercises", "grade", &desk.run("grade class --only 1-2").stdout.replace('\\', "/"));
    assert_eq!(desk.files(), before);
    desk.run("grade class/ada --only 1").success();
}

#[test]
#[ignore = "needs nvcc"]
fn neither_a_forged_record_nor_a_closed_pipe_earns_a_pass() {
    let desk = Desk::workspace();
    let source = named(FIRST).starter() + "int done;\n";
    desk.write(&format!("{FIRST}.cu"), &source);
    let record = json!({"format": 1, "exercises": {FIRST: {"passed": fingerprint(&source)}}});
    desk.write(RECORD, record.to_string());
    assert_eq!(desk.state(FIRST), "passed");

    let graded = desk.run("grade . --json");
    assert_eq!((graded.status, &graded.json()["workspaces"][0]["passed"]), (1, &0.into()));
    assert_eq!(statuses(&graded.json())[0].1[..2], ["failed", "untouched"]);

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(Output::of(desk.command("grade . --only 2").stdout(writer)).failure(1), "");
}

#[test]
#[ignore = "needs nvcc"]
fn hostile_text_stays_text() {
    let desk = Desk::empty();
    let student = if cfg!(windows) { "O'Neil & co" } else { "O'Neil & \"co\" <x>\u{1b}[31m" };
    let racy =
        edited(&named(FIRST).starter(), "cell[t + gap];", &format!("cell[t + gap]; // {HOSTILE}"));
    let chatty = edited(
        &racy,
        "if (t == 0)",
        "if (t == 0) printf(\"</failure>\\033[2J\\1\\n\");\n if (t == 0)",
    );
    desk.write(&format!("class/{student}/{FIRST}.cu"), chatty + "\n#include <stdio.h>\n");
    desk.write(&format!("class/{student}/uninit-cache.cu"), format!("#error {HOSTILE}\n"));
    desk.write(&format!("class/{student}/plain-add-to-total.cu"), named("3").solution().unwrap());

    let xml = desk.run("grade class --only 1-3 --junit").stdout;
    let document = roxmltree::Document::parse(&xml).unwrap();
    let root = document.root_element();
    assert_eq!(["tests", "failures"].map(|name| root.attribute(name)), [Some("3"), Some("2")]);
    let tags: Vec<_> = root.descendants().filter(|node| node.is_element()).collect();
    let names: Vec<_> = tags.iter().map(|node| node.tag_name().name()).collect();
    let case = ["testcase", "failure"];
    assert_eq!(names, [&["testsuites", "testsuite"][..], &case, &case, &["testcase"]].concat());
    assert!(tags[1].attribute("name").unwrap().starts_with("O'Neil & "));
    for failure in [tags[3], tags[5]] {
        assert!(failure.text().unwrap().contains("</script>]]><b>&"), "{xml}");
    }

    // Forced colour lets escapes through, so any of the student's would show.
    for line in ["grade class --only 1-3".to_owned(), "check 1".into(), "check 2".into()] {
        let mut lab = desk.command(&line);
        if line.starts_with("check") {
            desk.command("init").arg(format!("class/{student}")).output().unwrap();
            lab.arg("--dir").arg(format!("class/{student}"));
        }
        let text = Output::of(lab.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1")).stdout;
        assert!(text.contains("O'Neil"), "{line}: {text}");
        assert!(!text.contains("\u{1b}[2J") && !text.contains(['\u{7}', '\u{1}']), "{text:?}");
    }
}

#[test]
#[ignore = "needs nvcc"]
fn a_warning_shows_in_every_report() {
    let desk = Desk::empty();
    let starter = named("early-return").starter();
    desk.write(
        "early-return.cu",
        edited(&starter, "t + gap < live", "t + gap < live && i + gap < len"),
    );
    let text = desk.run("grade . --only early-return").success();
    assert!(text.contains("with a warning") && text.contains("barrier-divergence"), "{text}");
    let xml = desk.run("grade . --only early-return --junit").success();
    let document = roxmltree::Document::parse(&xml).unwrap();
    let output = document.descendants().find(|node| node.has_tag_name("system-out")).unwrap();
    assert!(output.text().unwrap().contains("warning[barrier-divergence]"), "{xml}");
}
