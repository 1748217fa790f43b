//! Marks for a terminal: what went wrong for each student, and then the class at a glance.

use super::remark;
use crate::base::words::{counted, plain};
use crate::tools::exercise::page::WIDTH;
use crate::tools::exercise::{Sheet, Verdict};
use crate::view::style::{BAD, BOLD, DIM, GOOD, WARN, columns, paint, wrapped_to};

pub fn render(sheets: &[Sheet]) -> String {
    // Where each exercise is worth one point or none, the count says it all.
    let grades = || sheets.iter().flat_map(|sheet| &sheet.exercises);
    let has_points = grades().any(|grade| grade.max_score != 1.0 || grade.score().fract() != 0.0);
    let summary = |sheet: &Sheet| {
        let mut text = format!("{} of {} passed", sheet.passed(), sheet.exercises.len());
        if !sheet.is_finished() {
            text = "unfinished".to_owned();
        } else if has_points {
            text += &format!(", {} of {} points", sheet.score(), sheet.max_score());
        }
        if sheet.late {
            text += ", late";
        }
        text
    };
    let mut text = String::new();
    for sheet in sheets {
        text += &format!("{}: {}\n", paint(BOLD, plain(&sheet.name)), summary(sheet));
        text += &rows(sheet);
        text.push('\n');
    }
    if sheets.len() > 1 {
        let rows: Vec<_> = sheets.iter().map(|s| vec![plain(&s.name), summary(s)]).collect();
        text += &format!("{}\n{}", paint(BOLD, counted(sheets.len(), "workspace")), columns(&rows));
    }
    text.trim_end().to_owned()
}

/// Exercises with the same thing to say share a row.
fn rows(sheet: &Sheet) -> String {
    let mut groups: Vec<(&Verdict, String, Vec<&str>)> = Vec::new();
    for mark in &sheet.exercises {
        let why = remark(mark);
        let status = mark.verdict.status();
        match groups.iter_mut().find(|group| group.0.status() == status && group.1 == why) {
            Some(group) => group.2.push(&mark.name),
            None => groups.push((&mark.verdict, why, vec![&mark.name])),
        }
    }
    groups.sort_by_key(|(verdict, ..)| matches!(verdict, Verdict::Missing | Verdict::Untouched));
    let mut text = String::new();
    for (verdict, why, names) in groups {
        let style = match verdict {
            Verdict::Passed { .. } => GOOD,
            Verdict::Untouched => DIM,
            Verdict::Ungraded(_) | Verdict::Unreached => WARN,
            _ => BAD,
        };
        let is_all = names.len() == sheet.exercises.len() && names.len() > 1;
        let names = if is_all { "all".to_owned() } else { names.join(", ") };
        let body = if why.is_empty() { names } else { format!("{names}: {why}") };
        let label = format!("  {}", paint(style, format_args!("{:11}", verdict.status())));
        text += &wrapped_to(WIDTH, &body, &label, &" ".repeat(13));
    }
    text
}
