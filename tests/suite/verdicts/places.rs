//! A lost or doubled input is reported on the line where it went wrong.

use crate::recorded::run;
use crate::support::project_path;

const FILE: &str = "tests/verdicts/places.cu";

#[test]
fn each_finding_has_the_line_of_its_cause() {
    let source = std::fs::read_to_string(project_path(FILE)).unwrap();
    for (kernel, kind) in [
        ("never_read", "dropped-input"),
        ("merged_twice", "repeated-input"),
        ("overwritten", "dropped-input"),
    ] {
        let mark = format!("// {kernel} goes wrong here");
        let line = 1 + source.lines().position(|text| text.ends_with(&mark)).unwrap();
        let flags = format!("--kernel {kernel} --op sum --n 100 --block 32 --grid 1");
        let output = run(&format!("check {FILE} {flags}"));
        let (_, finding) =
            output.stdout.split_once(&format!("error[{kind}]")).expect(&output.stdout);
        let place = finding.lines().nth(1).unwrap();
        assert!(place.contains(&format!("places.cu:{line}")), "{}", output.stdout);
    }
}
