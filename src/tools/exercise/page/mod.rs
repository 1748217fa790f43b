//! Exercises, verdicts and marks as text for a terminal. The text carries ANSI styles.

#[cfg(feature = "cli")]
mod proof;
mod trial;

#[cfg(feature = "cli")]
pub use proof::proof;
pub use trial::replayed;
use trial::{Fullness, joined};

use super::marking::{Breakdown, GroupResult};
use super::progress::FileState;
use super::{Exercise, ExerciseSet, Harness, Verdict};
use crate::base::setting::IN_A_PAGE;
use crate::base::words::plain;
use crate::labs::{Change, explain};
use crate::view::style::{BAD, BOLD, COMMAND, DIM, GOOD, WARN, columns, paint, wrapped_to};

/// Prose fits the narrowest terminal in common use.
pub(super) const WIDTH: usize = 79;

fn paragraph(text: &str) -> String {
    wrapped_to(WIDTH, text, "  ", "  ")
}

fn section(heading: &str, text: &str) -> String {
    format!("{}\n{}", paint(BOLD, heading), paragraph(text))
}

pub fn heading(exercise: &Exercise) -> String {
    let place = paint(DIM, format_args!("{}/{}", exercise.number, exercise.out_of));
    format!("{place} {}: {}\n", paint(BOLD, &exercise.name), exercise.title)
}

pub fn task(exercise: &Exercise) -> String {
    paragraph(exercise.task.trim())
}

/// The task, with how the kernel is launched.
pub fn brief(exercise: &Exercise) -> String {
    format!("{}{}\n{}", heading(exercise), task(exercise), paragraph(&exercise.host()))
}

/// Hint `index`, counting from 0.
pub fn hint(exercise: &Exercise, index: usize) -> String {
    section(&format!("Hint {} of {}", index + 1, exercise.hints.len()), &exercise.hints[index])
}

/// The explanation that follows a pass.
pub fn explanation(exercise: &Exercise) -> String {
    let (mut text, topic) = match &exercise.harness {
        Harness::Lab(harness) => {
            let lab = harness.lab;
            let defects = harness.defects.iter();
            let found: Vec<_> = defects.filter_map(|d| explain::defect(lab.name, d.name)).collect();
            match found.as_slice() {
                [one] => {
                    let cause = section("What was wrong", one.cause);
                    (cause + &section("Why testing misses it", one.missed), one.full_name())
                }
                several => {
                    let rows = several.iter().map(|one| vec![one.name.into(), one.title.into()]);
                    let table = columns(&rows.collect::<Vec<_>>());
                    (format!("{}\n{table}", paint(BOLD, "What was wrong")), lab.name.to_owned())
                }
            }
        }
        _ => {
            let sections = [("What was wrong", &exercise.cause), ("The rule", &exercise.lesson)];
            let given = sections.iter().filter(|(_, text)| !text.is_empty());
            let text = given.map(|(heading, text)| section(heading, text.trim())).collect();
            let Some(&kind) = exercise.kinds.first() else { return text };
            (text, explain::kind(kind).full_name())
        }
    };
    text += &format!("More: {}\n", paint(COMMAND, format_args!("lab explain {topic}")));
    text
}

/// All that a learner is told of one check of `source`.
pub fn judged(exercise: &Exercise, source: &str, verdict: &Verdict, file: &str) -> String {
    let mut opening = heading(exercise);
    if exercise.is_untouched(source) {
        opening += &task(exercise);
    }
    let rerun = verdict.failures().first().map(|failure| trial::rerun(file, failure));
    // The verdict comes last, where a small terminal still shows it.
    let outcome = outcome(verdict, file) + "\n";
    joined([opening, account(exercise, verdict), rerun.unwrap_or_default(), outcome])
}

/// What lies behind a verdict, and after a pass, the explanation.
pub fn account(exercise: &Exercise, verdict: &Verdict) -> String {
    let mut blocks = Vec::new();
    if !matches!(verdict, Verdict::Missing) {
        blocks.extend([details(verdict), points(verdict)]);
    }
    if verdict.is_pass() {
        blocks.push(explanation(exercise));
    } else if verdict.failures().first().is_some_and(|failure| failure.overspent.is_some()) {
        let book = if IN_A_PAGE { "this book".to_owned() } else { paint(COMMAND, "lab book") };
        blocks.push(format!("\"One sum, step by step\", in {book}, explains the counts.\n"));
    }
    joined(blocks)
}

/// For feedback on the exercise of this name: the points, and every trial that cost some.
pub fn in_full(name: &str, verdict: &Verdict) -> String {
    let reports = verdict.failures().iter().flat_map(|failure| {
        [trial::failure(failure, Fullness::REPORT), trial::rerun(name, failure)]
    });
    match verdict {
        Verdict::Failed { .. } => joined([points(verdict)].into_iter().chain(reports)),
        Verdict::Passed { warned: Some(warned), .. } => {
            trial::account("A trial that costs nothing", warned, None, Fullness::REPORT)
        }
        _ => details(verdict),
    }
}

/// The verdict on one line, for the learner.
pub fn outcome(verdict: &Verdict, file: &str) -> String {
    let file = plain(file);
    match verdict {
        Verdict::Passed { .. } => {
            format!("{} {file}: {}", paint(GOOD.bold(), "Passed"), verdict.message())
        }
        Verdict::Failed { failures, trials, .. } => {
            let trial = failures[0].number;
            format!("{} {file} fails trial {trial} of {trials}", paint(BAD, "Not yet:"))
        }
        Verdict::Ungraded(_) => format!("{} {file} cannot be judged", paint(WARN, "No verdict:")),
        Verdict::Missing => format!(
            "{} {file} is missing; {} writes the starter again",
            paint(BAD, "Not yet:"),
            paint(COMMAND, "lab exercise init")
        ),
        _ => format!("{} {file} cannot be run", paint(BAD, "Not yet:")),
    }
}

/// The reason for a verdict, on one line.
pub fn reason(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Rejected(why) if let Some(first) = why.errors.first() => {
            plain(&format!("error: {}", first.message))
        }
        _ => plain(verdict.message().lines().next().unwrap_or_default()),
    }
}

/// Why a file first failed, or was warned about.
pub fn details(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Failed { failures, .. } => trial::failure(&failures[0], Fullness::SCREEN),
        Verdict::Passed { warned, .. } => {
            let account = |warned| trial::account("Trial", warned, None, Fullness::SCREEN);
            warned.as_deref().map(account).unwrap_or_default()
        }
        _ => verdict.message().lines().map(|line| plain(line) + "\n").collect(),
    }
}

/// What a failing file still earns, and what is taken off that.
fn points(verdict: &Verdict) -> String {
    let Some(Breakdown { groups, penalties, .. }) =
        verdict.marks().filter(|it| !it.groups.is_empty())
    else {
        return String::new();
    };
    let earned = groups.iter().map(|GroupResult { name, points, passed }| match passed {
        true => vec![paint(GOOD, "passed"), plain(name), format!("{points} of {points}")],
        false => vec![paint(BAD, "failed"), plain(name), format!("0 of {points}")],
    });
    let lost = penalties
        .iter()
        .map(|(kind, points)| vec![paint(BAD, "found"), kind.to_string(), format!("-{points}")]);
    format!("{}\n{}", paint(BOLD, "Points"), columns(&earned.chain(lost).collect::<Vec<_>>()))
}

/// How the solution differs from the starter, if there is one.
pub fn solution_change(exercise: &Exercise) -> Option<Change> {
    Some(Change {
        before_path: format!("starter/{}", exercise.file_name()),
        after_path: format!("solution/{}", exercise.file_name()),
        before: exercise.starter(),
        after: exercise.solution()?,
    })
}

/// Every exercise by part. `states` is in the same order, or empty with no workspace.
pub fn list(set: &ExerciseSet, states: &[FileState], current: Option<&Exercise>) -> String {
    let row = |(index, exercise): (usize, &Exercise)| {
        let is_current = current.is_some_and(|current| current.name == exercise.name);
        let state = match states.get(index) {
            Some(FileState::Passed) => paint(GOOD, "passed"),
            Some(FileState::Edited) => paint(WARN, "edited"),
            Some(FileState::Missing) => paint(BAD, "missing"),
            Some(FileState::Untouched) | None => String::new(),
        };
        let name =
            format!("{} {:2} {}", if is_current { '>' } else { ' ' }, index + 1, exercise.name);
        vec![name, if state.is_empty() { paint(DIM, &exercise.title) } else { state }]
    };
    let table = columns(&set.all().enumerate().map(row).collect::<Vec<_>>());
    let mut lines = table.lines();
    let mut text = String::new();
    for part in &set.parts {
        text += &format!("{}\n", paint(BOLD, &part.title));
        text.extend(lines.by_ref().take(part.exercises.len()).map(|l| format!("{}\n", &l[2..])));
    }
    text
}
