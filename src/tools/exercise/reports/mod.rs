//! Marks, in the forms in which teachers keep them.

pub mod feedback;
pub mod gradescope;
pub mod junit;
pub mod spreadsheet;
pub mod text;

use super::{Grade, Verdict, page};
use crate::base::words::plain;

/// What a teacher should know beyond a grade's status, on one line. It may be empty.
fn remark(Grade { verdict, notes, .. }: &Grade) -> String {
    let findings = verdict.trial_run().map_or(&[][..], |trial_run| &trial_run.run.findings);
    let fault = match verdict.failures().first() {
        Some(failure) => failure.cause.as_ref(),
        None => findings.iter().find(|finding| finding.is_fault()),
    };
    let place = fault.and_then(|finding| finding.place.as_ref());
    let line = place.map(|at| format!("line {}, ", at.span.line)).unwrap_or_default();
    let why = match (verdict, fault) {
        (Verdict::Passed { .. }, Some(warning)) => {
            Some(format!("with a warning: {line}{}: {}", warning.kind, warning.message))
        }
        (Verdict::Passed { .. } | Verdict::Missing | Verdict::Untouched, _) => None,
        _ => Some(format!("{line}{}", page::reason(verdict))),
    };
    plain(&why.iter().chain(notes).map(String::as_str).collect::<Vec<_>>().join("; "))
}

/// All that there is to say of a grade, with no styles.
fn feedback(grade: &Grade) -> String {
    let notes: String = grade.notes.iter().map(|note| plain(note) + "\n").collect();
    let text = notes + &page::in_full(&grade.name, &grade.verdict);
    anstream::adapter::strip_str(&text).to_string()
}
