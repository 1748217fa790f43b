//! One trial: what it was, what came of it, and the command that runs it again.

use super::{WIDTH, paragraph};
use crate::base::value::Column;
use crate::base::words::{counted, listed, plain};
use crate::reduction::{Answer, Run};
use crate::tools::exercise::replay::TrialReplay;
use crate::tools::exercise::{FailedTrial, MainOutput, TrialRun};
use crate::tools::trace;
use crate::view::command::Replay;
use crate::view::finding::render_all;
use crate::view::style::{BAD, BOLD, COMMAND, DIM, GOOD, paint, wrapped_to};
use crate::view::{number, profile};

/// An array of more lines is cut down for a terminal, to so many on each side of a place.
const MOST_LINES: usize = 40;
const CONTEXT: usize = 3;

/// How much of a trial is shown.
#[derive(Clone, Copy)]
pub struct Fullness {
    findings: usize,
    printed_lines: usize,
}

impl Fullness {
    /// Later findings are often consequences, and would push the first off the screen.
    pub const SCREEN: Fullness = Fullness { findings: 2, printed_lines: 20 };
    pub const REPORT: Fullness = Fullness { findings: usize::MAX, ..Fullness::SCREEN };
    const WHOLE: Fullness = Fullness { findings: usize::MAX, printed_lines: usize::MAX };
}

pub fn failure(failure: &FailedTrial, fullness: Fullness) -> String {
    let FailedTrial { number, trial_run, overspent, .. } = failure;
    account(&format!("Trial {number}"), trial_run, overspent.as_deref(), fullness)
}

/// `subject` is the exercise's name, or its file.
pub fn rerun(subject: &str, failure: &FailedTrial) -> String {
    if failure.is_hidden {
        return "This trial is not in the students' copy.\n".to_owned();
    }
    let command = Replay::new("exercise").arg("run").arg(subject).flag("--trial", failure.number);
    let command = paint(COMMAND, plain(&command.to_string()));
    format!("See its input, its output and a picture:\n  {command}\n")
}

pub fn account(
    name: &str,
    trial_run: &TrialRun,
    overspent: Option<&str>,
    fullness: Fullness,
) -> String {
    let run = &trial_run.run;
    let blocks = [
        heading(name, trial_run) + &outcome(trial_run, overspent),
        findings(run, fullness),
        working(run),
        counts(run, overspent),
        printed(run, fullness),
    ];
    joined(blocks)
}

/// The data comes first, so that what explains it is left on the screen. For a terminal, a long array
/// is cut down to its ends and the lines around the first wrong value.
pub fn replayed(replay: &TrialReplay, picture: &str, is_terminal: bool) -> String {
    let TrialReplay { number, input, trial_run, overspent, costs_points, .. } = replay;
    let (run, overspent) = (&trial_run.run, overspent.as_deref());
    let name = format!("Trial {number}");
    let focus = is_terminal.then(|| run.mismatch.map_or(0, |mismatch| mismatch.first));
    let input = input.iter().zip(1..).map(|(column, number)| match input.len() {
        1 => values("Input", column, None, focus),
        _ => values(&format!("Input {number}"), column, None, focus),
    });
    let verdict = match costs_points {
        true => format!("{} it costs points.\n", paint(BAD, format_args!("{name} fails:"))),
        false if run.reference.is_none() && !has_expected_output(trial_run) => {
            format!("{name} has no fault, but there is nothing to compare its result with.\n")
        }
        false => paint(GOOD.bold(), format_args!("{name} passes.")) + "\n",
    };
    joined([
        joined(input),
        output(trial_run, focus),
        printed(run, Fullness::WHOLE),
        picture.to_owned(),
        heading(&name, trial_run) + &outcome(trial_run, overspent),
        findings(run, Fullness::WHOLE),
        working(run),
        counts(run, overspent),
        verdict,
    ])
}

pub fn joined(blocks: impl IntoIterator<Item = String>) -> String {
    blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n")
}

fn has_expected_output(trial_run: &TrialRun) -> bool {
    trial_run.output.as_ref().is_some_and(|output| output.expected.is_some())
}

fn heading(name: &str, TrialRun { setting, run, .. }: &TrialRun) -> String {
    let schedule = run.schedule.map(|seed| format!(", schedule {seed}")).unwrap_or_default();
    wrapped_to(WIDTH, &format!("{setting}{schedule}"), &format!("{name}: "), "  ")
}

fn outcome(TrialRun { run, objection, .. }: &TrialRun, overspent: Option<&str>) -> String {
    let remarks = objection.iter().map(|why| plain(why));
    let remarks = remarks.chain(overspent.map(|how| format!("it is {how}")));
    let remarks: String = remarks.map(|why| paragraph(&format!("{why}."))).collect();
    let comparison = match (&run.result, &run.reference, &run.error) {
        (Some(result), Some(reference), _) if !run.correct => miss(result, reference, run),
        (Some(result), Some(_), _) => {
            let result = number::answer(result, number::digits_to_tell(&[]));
            let end = if remarks.is_empty() && run.is_clean() { "." } else { ", but:" };
            format!("  The result, {result}, is right{end}\n")
        }
        (None, _, Some(why)) => {
            paragraph(&format!("There is no result: {}", plain(&why.to_string())))
        }
        _ => String::new(),
    };
    comparison + &remarks
}

fn miss(result: &Answer, reference: &Answer, run: &Run) -> String {
    let Some(pair) = result.scalar().zip(reference.scalar()) else {
        let miss = number::array_miss(reference, result, run.mismatch);
        return format!("  The result is {}.\n", paint(BAD, miss));
    };
    let [result, reference] =
        [pair.0, pair.1].map(|value| number::rounded(value, number::digits_to_tell(&[pair])));
    format!("  The result is {}; it should be {reference}.\n", paint(BAD, result))
}

fn findings(run: &Run, fullness: Fullness) -> String {
    let faults: Vec<_> = run.findings.iter().filter(|finding| finding.is_fault()).collect();
    let (shown, rest) = faults.split_at(faults.len().min(fullness.findings));
    let mut text = render_all(shown.iter().copied(), &run.sources);
    if !rest.is_empty() {
        let kinds = listed(run.kinds().iter().filter(|&&k| rest.iter().any(|f| f.kind == k)));
        text += &format!("\nand {}: {kinds}\n", counted(rest.len(), "more finding"));
    }
    text
}

fn working(run: &Run) -> String {
    trace::working_of_case(run).map(|working| working.text()).unwrap_or_default()
}

fn counts(run: &Run, overspent: Option<&str>) -> String {
    overspent.map(|_| profile::text(&run.launches, &run.sources)).unwrap_or_default()
}

fn quoted(title: &str, text: &str, most_lines: usize) -> String {
    if text.is_empty() {
        return String::new();
    }
    let mut quoted = paint(BOLD, title) + "\n";
    quoted.extend(text.lines().take(most_lines).map(|line| format!("  {}\n", plain(line))));
    if let more @ 1.. = text.lines().count().saturating_sub(most_lines) {
        quoted += &format!("  {}\n", paint(DIM, format!("and {}", counted(more, "more line"))));
    }
    quoted
}

fn printed(run: &Run, fullness: Fullness) -> String {
    quoted("Your code printed", &run.printed, fullness.printed_lines)
}

fn output(TrialRun { run, output, .. }: &TrialRun, focus: Option<usize>) -> String {
    let reference = run.reference.as_ref().map(|it| &it.values).filter(|_| !run.correct);
    let wanted = reference.map(|column| values("It should be", column, None, focus));
    let result = run.result.as_ref().map(|it| values("Output", &it.values, reference, focus));
    let by_main = output.iter().flat_map(|MainOutput { printed, expected }| {
        let expected = expected.as_deref().filter(|&expected| expected != printed);
        let texts = [("`main` printed", &**printed), ("It should print", expected.unwrap_or(""))];
        texts.map(|(title, text)| quoted(title, text, usize::MAX))
    });
    joined(result.into_iter().chain(by_main).chain(wanted))
}

/// In columns, each line led by its first index. Those that differ from `wanted` are starred.
fn values(title: &str, column: &Column, wanted: Option<&Column>, focus: Option<usize>) -> String {
    let words: Vec<String> = column.values().map(|value| value.to_string()).collect();
    let width = words.iter().map(String::len).max().unwrap_or(0);
    let index_width = words.len().to_string().len();
    // A power of two, so that a warp or a block starts a line.
    let each = 1 << ((WIDTH - index_width - 4) / (width + 2)).max(1).ilog2();
    let differs = |at: usize| {
        let wanted = wanted.filter(|wanted| at < wanted.len());
        wanted.is_some_and(|wanted| wanted.get(at).bits() != column.get(at).bits())
    };
    let key = if wanted.is_some() && words.len() > 1 { ", with * where it differs" } else { "" };
    let mut text = format!("{}{key}\n", paint(BOLD, title));
    let last = words.len().saturating_sub(1) / each;
    let is_shown = |line: usize| match focus.filter(|_| last > MOST_LINES) {
        Some(focus) => [0, focus / each, last].iter().any(|near| near.abs_diff(line) <= CONTEXT),
        None => true,
    };
    for (line, first) in (0..words.len()).step_by(each).enumerate() {
        if !is_shown(line) {
            if is_shown(line - 1) {
                text += &paint(DIM, "  ... pipe this to `less` for every value");
                text.push('\n');
            }
            continue;
        }
        let cell = |at: usize| match differs(at) && !key.is_empty() {
            true => paint(BAD, format_args!(" {:>width$}*", words[at])),
            false => format!(" {:>width$} ", words[at]),
        };
        let cells: String = (first..words.len().min(first + each)).map(cell).collect();
        let index = paint(DIM, format_args!("{first:>index_width$}:"));
        text += &format!("  {index}{}\n", cells.trim_end());
    }
    text
}
