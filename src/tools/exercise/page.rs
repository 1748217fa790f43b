//! Exercises, verdicts and marks as text for a terminal. The text carries ANSI styles.

use super::progress::FileState;
use super::{Exercise, ExerciseSet, GroupResult, Harness, TrialRun, Verdict};
use crate::base::words::{counted, listed, plain};
use crate::labs::{Change, explain};
use crate::reduction::{Answer, Run};
use crate::view::finding::render_all;
use crate::view::run::printed;
use crate::view::style::{BAD, BOLD, COMMAND, DIM, GOOD, WARN, columns, paint, wrapped_to};
use crate::view::{number, profile};

/// Prose fits the narrowest terminal in common use.
pub(super) const WIDTH: usize = 79;
/// Later findings are often consequences, and would push the first off the screen.
const FINDINGS_SHOWN: usize = 2;

fn paragraph(text: &str) -> String {
    wrapped_to(WIDTH, text, "  ", "  ")
}

fn section(heading: &str, text: &str) -> String {
    format!("{}\n{}", paint(BOLD, heading), paragraph(text))
}

/// A word or two, and text that wraps beside it.
pub fn labelled(label: &str, text: &str) -> String {
    wrapped_to(WIDTH, text, &format!("  {label:11}"), &" ".repeat(13))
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
    // The verdict comes last, where a small terminal still shows it.
    let mut blocks = vec![opening, account(exercise, verdict), outcome(verdict, file) + "\n"];
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

/// What lies behind a verdict, and after a pass, the explanation.
pub fn account(exercise: &Exercise, verdict: &Verdict) -> String {
    let mut blocks = Vec::new();
    if !matches!(verdict, Verdict::Missing) {
        blocks.extend([details(verdict), groups(verdict)]);
    }
    if verdict.is_pass() {
        blocks.push(explanation(exercise));
    } else if let Verdict::Failed { overspent: Some(_), .. } = verdict {
        blocks.push(format!(
            "\"One sum, step by step\", in {}, explains the counts.\n",
            paint(COMMAND, "lab book")
        ));
    } else if let Some(trace) = verdict.trial_run().and_then(|trial_run| trial_run.trace.as_ref()) {
        blocks.push(format!("Draw such a run: {}\n", paint(COMMAND, plain(&trace.to_string()))));
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n")
}

/// The verdict on one line, for the learner.
pub fn outcome(verdict: &Verdict, file: &str) -> String {
    let file = plain(file);
    match verdict {
        Verdict::Passed { .. } => {
            format!("{} {file}: {}", paint(GOOD.bold(), "Passed"), verdict.message())
        }
        Verdict::Failed { trial, trials, .. } => {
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

/// All that is known of why a file failed or was warned about.
pub fn details(verdict: &Verdict) -> String {
    if let Verdict::Failed { trial_run, overspent: Some(how), .. } = verdict {
        let counts = profile::text(&trial_run.run.launches, &trial_run.run.sources);
        return format!("{}{}\n{counts}", trial(trial_run), paragraph(&format!("it is {how}.")));
    }
    match verdict.trial_run() {
        Some(trial_run) => trial(trial_run),
        None if verdict.is_pass() => String::new(),
        None => verdict.message().lines().map(|line| plain(line) + "\n").collect(),
    }
}

/// Which groups of trials a failing file still passes.
pub fn groups(verdict: &Verdict) -> String {
    let row = |GroupResult { name, points, passed }: &GroupResult| match passed {
        true => vec![paint(GOOD, "passed"), plain(name), format!("{points} of {points}")],
        false => vec![paint(BAD, "failed"), plain(name), format!("0 of {points}")],
    };
    match verdict.groups() {
        [] => String::new(),
        groups => {
            let rows: Vec<_> = groups.iter().map(row).collect();
            format!("{}\n{}", paint(BOLD, "Points"), columns(&rows))
        }
    }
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

fn trial(TrialRun { setting, run, .. }: &TrialRun) -> String {
    let schedule = run.schedule.map(|seed| format!(", schedule {seed}")).unwrap_or_default();
    let mut text = wrapped_to(WIDTH, &format!("{setting}{schedule}"), "Trial: ", "  ");
    text += &match (&run.result, &run.error) {
        (Some(result), _) => comparison(result, run),
        (None, Some(why)) => paragraph(&format!("There is no result: {}", plain(&why.to_string()))),
        (None, None) => String::new(),
    };

    let faults: Vec<_> = run.findings.iter().filter(|finding| finding.is_fault()).collect();
    let (shown, rest) = faults.split_at(faults.len().min(FINDINGS_SHOWN));
    if !shown.is_empty() {
        text += &format!("\n{}", render_all(shown.iter().copied(), &run.sources));
    }
    if !rest.is_empty() {
        let kinds = listed(run.kinds().iter().filter(|&&k| rest.iter().any(|f| f.kind == k)));
        text += &format!("\nand {}: {kinds}\n", counted(rest.len(), "more finding"));
    }

    if !run.printed.is_empty() {
        text += &format!("\n{}", printed(run));
    }
    text
}

fn comparison(result: &Answer, run: &Run) -> String {
    let (Some(reference), false) = (&run.reference, run.correct) else {
        let result = number::answer(result, number::digits_to_tell(&[]));
        return format!("  The result, {result}, is right, but:\n");
    };
    let Some(pair) = result.scalar().zip(reference.scalar()) else {
        return format!(
            "  The result is {}.\n",
            paint(BAD, number::array_miss(reference, result, run.mismatch))
        );
    };
    let [result, reference] =
        [pair.0, pair.1].map(|value| number::rounded(value, number::digits_to_tell(&[pair])));
    format!("  The result is {}; it should be {reference}.\n", paint(BAD, result))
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
