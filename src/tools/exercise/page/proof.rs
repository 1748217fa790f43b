//! What `prove` found of one exercise.

use itertools::Itertools;

use super::{WIDTH, heading, paragraph, reason};
use crate::tools::exercise::Exercise;
use crate::tools::exercise::proof::{CountedTrial, Proof, ProvedFile};
use crate::view::style::{BAD, WARN, columns, paint, wrapped_to};

const NO_ANSWERS: &str = "students' copies have nothing to compare a result with, so their `check` \
    finds faults but never passes. Give it an `op` or a `reference`.";

pub fn proof(exercise: &Exercise, Proof { files, counted, faults }: &Proof) -> String {
    let mut text = heading(exercise);
    let width = files.iter().map(|file| file.label.chars().count()).max().unwrap_or(0);
    for ProvedFile { label, verdict, .. } in files {
        let points = format!("{} of {} points", verdict.score(exercise.points), exercise.points);
        let said = format!("{}, {points}: {}", verdict.status(), reason(verdict));
        text += &wrapped_to(WIDTH, &said, &format!("  {label:width$}   "), &" ".repeat(width + 5));
    }
    text.extend(counted.iter().enumerate().map(|(at, trial)| counts(at, trial, files)));
    if !exercise.hands_out_answers() {
        text += &format!("\n{}\n{}", paint(WARN, "warning:"), paragraph(NO_ANSWERS));
    }
    for fault in faults {
        text += &format!("\n{} {}\n", paint(BAD, "error:"), fault.trim_end());
    }
    text + "\n"
}

/// A row for each thing that is counted, and a column for each file whose result is right.
fn counts(
    at: usize,
    CountedTrial { setting, limits }: &CountedTrial,
    files: &[ProvedFile],
) -> String {
    let right = files.iter().filter_map(|file| Some((&file.label, file.spent[at].as_ref()?)));
    let right: Vec<_> = right.collect();
    if right.is_empty() {
        return String::new();
    }
    let spent = right.iter().flat_map(|(_, spent)| spent.0.keys().copied());
    let row = |expense| {
        let limit = limits.iter().find(|limit| limit.0 == expense).map(|limit| limit.1);
        let cells = right.iter().map(|(_, spent)| match spent.on(expense) {
            count if limit.is_some_and(|most| count > most) => paint(BAD, format_args!("{count}*")),
            count => count.to_string(),
        });
        let budget = (!limits.is_empty()).then(|| limit.iter().join(""));
        [expense.to_string()].into_iter().chain(budget).chain(cells).collect()
    };
    let names = right.iter().map(|(label, _)| label.rsplit('/').next().unwrap_or(label));
    let names = [""].into_iter().chain((!limits.is_empty()).then_some("budget")).chain(names);
    let expenses = spent.chain(limits.iter().map(|limit| limit.0)).sorted().dedup();
    let rows: Vec<_> =
        [names.map(String::from).collect()].into_iter().chain(expenses.map(row)).collect();
    format!("\n{}{}", paragraph(&format!("Counts for {setting}:")), columns(&rows))
}
