//! Marks as CSV: a row for each student, and a column for each exercise.

use std::sync::LazyLock;

use regex::Regex;

use super::remark;
use crate::base::words::plain;
use crate::tools::exercise::{Exercise, Grade, Sheet};

/// What a spreadsheet would read as a formula, a number, a date or a truth value.
static NOT_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let months = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec";
    let pattern = format!(r"(?i)^(?:\P{{L}}|(?:true|false)$|(?:{months})[a-z]*[-/ .]?\d+$)");
    Regex::new(&pattern).expect("it is valid")
});

/// A student's number comes through whole, and must still match the one in a roster.
static SURVIVES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[1-9][0-9]{0,10}$").expect("it is valid"));

/// Where a comma marks decimals, a spreadsheet starts a new cell at each semicolon.
static AFTER_SEMICOLON: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#";([\s"]*[-=+@])"#).expect("it is valid"));

/// `exercises` are those of each sheet, in its order.
pub fn render(sheets: &[Sheet], exercises: &[&Exercise]) -> anyhow::Result<Vec<u8>> {
    let mut table = csv::Writer::from_writer(Vec::new());
    let names = exercises.iter().map(|exercise| exercise.name.as_str());
    let heading =
        ["student"].into_iter().chain(names).chain(["total", "out of", "late", "remarks"]);
    table.write_record(heading.map(text))?;
    for sheet in sheets {
        let mut row = vec![text(&sheet.name)];
        row.extend(sheet.exercises.iter().map(score));
        row.push(if sheet.is_finished() { sheet.score().to_string() } else { String::new() });
        row.push(sheet.max_score().to_string());
        row.push(if sheet.late { "late" } else { "" }.to_owned());
        row.push(text(&remarks(sheet)));
        table.write_record(row)?;
    }
    let bytes = table.into_inner()?;
    // Without the mark, Excel reads the file in the system's legacy encoding.
    let mark = if bytes.is_ascii() { "" } else { "\u{feff}" };
    Ok([mark.as_bytes(), &bytes].concat())
}

/// What could not be judged is left for the teacher to fill in.
fn score(grade: &Grade) -> String {
    if grade.verdict.is_ungraded() { String::new() } else { grade.score().to_string() }
}

fn remarks(sheet: &Sheet) -> String {
    let said = |grade: &Grade| match (remark(grade), grade.verdict.status()) {
        (why, _) if why.is_empty() && grade.verdict.is_pass() => None,
        (why, status) if why.is_empty() => Some(format!("{} {status}", grade.name)),
        (why, status) => Some(format!("{} {status}: {why}", grade.name)),
    };
    sheet.exercises.iter().filter_map(said).collect::<Vec<_>>().join(" | ")
}

/// A cell that a spreadsheet takes as it is.
fn text(cell: &str) -> String {
    let cell = plain(cell);
    let guard = if NOT_TEXT.is_match(&cell) && !SURVIVES.is_match(&cell) { "'" } else { "" };
    format!("{guard}{}", AFTER_SEMICOLON.replace_all(&cell, ";'$1"))
}

#[cfg(test)]
mod tests {
    use super::text;

    #[test]
    fn a_name_stays_text() {
        for name in
            ["=1+1", "+a", "-a", "@SUM(A1)", " =a", "＝a", "007", "1e5", "3-4", "May2020", "TRUE"]
        {
            assert_eq!(text(name), format!("'{name}"));
        }
        for name in ["Ada Lovelace", "Åsa", "李雷", "may", "20231234", "O'Neil, \"Al\"", ""] {
            assert_eq!(text(name), name);
        }
        assert_eq!(text("a;=1\n"), "a;'=1 ");
    }
}
