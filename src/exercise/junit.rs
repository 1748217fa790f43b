//! Marks as JUnit XML: a suite for each workspace, and a test case for each exercise.

use super::grade::{Mark, Sheet};
use super::{Verdict, text};
use crate::picture::markup::escape;

pub fn render(sheets: &[Sheet]) -> String {
    let everything = counts(sheets.iter().flat_map(|sheet| &sheet.exercises));
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml += &format!("<testsuites name=\"lab exercises\" {everything}>\n");
    for sheet in sheets {
        let name = escape(&sheet.name);
        xml += &format!("  <testsuite name=\"{name}\" {}>\n", counts(sheet.exercises.iter()));
        xml.extend(sheet.exercises.iter().map(|mark| test_case(&name, mark)));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

/// A failure is the student's; an error is a file that the lab could not judge.
fn element(verdict: &Verdict) -> Option<&'static str> {
    match verdict {
        Verdict::Passed { .. } => None,
        Verdict::Ungraded(_) => Some("error"),
        _ => Some("failure"),
    }
}

fn counts<'a>(marks: impl Iterator<Item = &'a Mark>) -> String {
    let elements: Vec<_> = marks.map(|mark| element(&mark.verdict)).collect();
    let count = |name| elements.iter().filter(|&&element| element == Some(name)).count();
    let (tests, failures, errors) = (elements.len(), count("failure"), count("error"));
    format!(r#"tests="{tests}" failures="{failures}" errors="{errors}""#)
}

fn test_case(suite: &str, Mark { name, file, verdict }: &Mark) -> String {
    let open =
        format!(r#"    <testcase classname="{suite}" name="{name}" file="{}""#, escape(file));
    let Some(element) = element(verdict) else { return open + "/>\n" };
    let details = anstream::adapter::strip_str(&text::details(verdict)).to_string();
    let details: Vec<_> = details.lines().map(escape).collect();
    format!(
        "{open}>\n      <{element} type=\"{}\" message=\"{}\">{}</{element}>\n    </testcase>\n",
        verdict.status(),
        escape(&text::reason(verdict)),
        details.join("\n")
    )
}
