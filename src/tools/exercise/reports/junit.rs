//! Marks as JUnit XML: a suite for each student, and a test case for each exercise.

use quick_junit::{NonSuccessKind, Report, SerializeError, TestCase, TestCaseStatus, TestSuite};

use super::feedback;
use crate::base::words::plain;
use crate::tools::exercise::{Grade, Sheet, Verdict, page};

pub fn render(sheets: &[Sheet]) -> Result<String, SerializeError> {
    let mut report = Report::new("lab exercises");
    for sheet in sheets {
        let name = plain(&sheet.name);
        let mut suite = TestSuite::new(name.as_str());
        suite.add_test_cases(sheet.exercises.iter().map(|grade| test_case(&name, grade)));
        report.add_test_suite(suite);
    }
    report.to_string()
}

fn test_case(suite: &str, grade: &Grade) -> TestCase {
    let mut case = TestCase::new(grade.name.as_str(), status(grade));
    case.set_classname(suite);
    case.extra.insert("file".into(), plain(&grade.file).into());
    // JUnit has no status for a warning, so it goes where viewers show a test's own output.
    let output = feedback(grade);
    if grade.verdict.is_pass() && !output.is_empty() {
        case.set_system_out(output);
    }
    case
}

/// A failure is the student's; an error is a file that the lab could not judge.
fn status(grade: &Grade) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(match grade.verdict {
        Verdict::Passed { .. } => return TestCaseStatus::success(),
        Verdict::Ungraded(_) | Verdict::Unreached => NonSuccessKind::Error,
        _ => NonSuccessKind::Failure,
    });
    status
        .set_type(grade.verdict.status())
        .set_message(page::reason(&grade.verdict))
        .set_description(feedback(grade));
    status
}
