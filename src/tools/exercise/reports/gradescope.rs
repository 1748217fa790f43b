//! One student's marks as the `results.json` of Gradescope's "Autograder Specifications".

use serde_json::{Value, json};

use super::feedback;
use crate::base::words::plain;
use crate::tools::exercise::{Exercise, Grade, Sheet, Verdict};

/// `exercises` are those of the sheet, in its order.
pub fn render(sheet: &Sheet, exercises: &[&Exercise]) -> Value {
    let tests = sheet.exercises.iter().zip(exercises).map(|(grade, one)| test(grade, one));
    // Each format is named, because one that is left out may be read as HTML.
    json!({
        "score": sheet.score(),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "tests": tests.collect::<Vec<_>>(),
    })
}

fn test(grade: &Grade, exercise: &Exercise) -> Value {
    let summary = match &grade.verdict {
        Verdict::Passed { .. } => format!("Passed: {}.", grade.verdict.message()),
        Verdict::Ungraded(_) => "The lab cannot judge this, so a person must mark it.".to_owned(),
        _ => "Not passed.".to_owned(),
    };
    // Its output would give a hidden trial away, and its score whether one is passed.
    let has_hidden = exercise.groups.iter().any(|group| group.hidden);
    json!({
        "name": plain(&format!("{}: {}", exercise.name, exercise.title)),
        "number": exercise.number().to_string(),
        "score": grade.score(),
        "max_score": grade.max_score,
        "status": if grade.verdict.is_pass() { "passed" } else { "failed" },
        "output": format!("{summary}\n\n{}", feedback(grade)).trim_end(),
        "visibility": if has_hidden { "after_published" } else { "visible" },
    })
}
