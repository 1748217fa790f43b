//! The working: how one value was made, by source line, from its store backwards.
//!
//! `equation` turns a journal's records into steps, with `library`'s help, and `notation` writes
//! them. `choice` picks the steps, and `inputs` says what each is made from.

mod choice;
pub mod equation;
mod inputs;
mod library;
pub mod notation;

use itertools::Itertools;
use serde::Serialize;

use self::choice::LineSteps;
use self::equation::Equation;
use self::inputs::Ancestry;
use self::notation::Notation;
use super::style::{BOLD, DIM, WIDTH, paint, wrapped};
use crate::base::finding::ThreadId;
use crate::base::source::{Sources, Span};
use crate::base::words::{counted, plain};
use crate::engine::observers::journal::{Journal, Making, ValueId};

/// The records that a whole working may search for its steps' inputs.
const MAX_WORK: usize = 200_000_000;
const MAX_PARTS: usize = 4;

/// A value whose working is wanted.
pub struct Sought {
    /// Such as "row 1, column 0".
    pub name: String,
    /// What the host read: the value itself, or the parts that it combines.
    pub parts: Vec<ValueId>,
    pub row_len: Option<usize>,
    pub digits: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Thoroughness {
    Brief,
    Whole,
}

#[derive(Serialize)]
pub struct Working {
    of: String,
    input: Vec<String>,
    /// What the host read, unless a step shows that.
    host: Option<String>,
    lines: Vec<WorkingLine>,
    /// It has steps that were not even counted.
    is_cut_short: bool,
}

#[derive(Serialize)]
struct WorkingLine {
    #[serde(flatten)]
    span: Option<Span>,
    #[serde(skip)]
    source: String,
    /// Its launch and kernel, if the run has several.
    #[serde(skip)]
    launch: Option<String>,
    called_from: Option<u32>,
    steps: Vec<WorkingStep>,
    /// Those that are left out too.
    count: usize,
}

#[derive(Serialize)]
struct WorkingStep {
    #[serde(flatten)]
    thread: ThreadId,
    equation: String,
    from: String,
}

impl Working {
    pub fn new(
        journal: &Journal,
        sought: &Sought,
        sources: &Sources,
        how: Thoroughness,
    ) -> Working {
        let notation = Notation::new(journal, sought.digits);
        let mut ancestry = Ancestry::new(journal, sought.row_len);
        let used = ancestry.inputs(&sought.parts);
        let mut steps = choice::all(journal, &sought.parts);
        let mut is_cut_short = steps.len() + sought.parts.len() >= choice::MAX_STEPS;
        let chosen = match how {
            Thoroughness::Brief => {
                steps.retain(|step| !is_hoisted_load(journal, step.result, sources));
                choice::brief(journal, steps)
            }
            Thoroughness::Whole => choice::whole(journal, steps),
        };
        let mut lines = Vec::new();
        for line in chosen {
            if ancestry.work > MAX_WORK {
                is_cut_short = true;
                break;
            }
            lines.push(WorkingLine::new(line, &notation, &mut ancestry, sources));
        }
        let host = host_step(&notation, &sought.parts);
        let input = ancestry.listing(&notation, &used);
        Working { of: sought.name.clone(), input, host, lines, is_cut_short }
    }

    pub fn text(&self) -> String {
        let steps = || self.lines.iter().flat_map(|line| &line.steps);
        let has_blocks = steps().any(|step| step.thread.block > 0);
        let spans = || self.lines.iter().filter_map(|line| line.span.as_ref());
        let margin = spans().map(|span| span.line.to_string().len()).max().unwrap_or(1);
        let row = |number: &str, text: &str| {
            format!("{} {text}\n", paint(DIM, format!("{number:>margin$} |")))
        };
        let note = |WorkingStep { thread, from, .. }: &WorkingStep| {
            let block =
                if has_blocks { format!(" of block {}", thread.block) } else { String::new() };
            plain(&format!("thread {}{block}, from {from}", thread.thread))
        };
        let room = WIDTH - margin - "| ".len() - 6;
        let width = |step: &WorkingStep| step.equation.chars().count();
        let fits = |step: &WorkingStep, column: usize| column + note(step).chars().count() <= room;
        let longest_note = steps().map(|step| note(step).chars().count()).max().unwrap_or(0);
        let column =
            steps().map(width).filter(|width| width + longest_note <= room).max().unwrap_or(0);

        let title = format!("How {} was made, from the last step back:", plain(&self.of));
        let mut text = paint(BOLD, title) + "\n";
        text.extend(self.input.iter().map(|line| row("", &plain(line))));
        text.extend(self.host.iter().map(|host| row("", &plain(host))));
        let mut launch = &None;
        let mut file = spans().next().map(|span| &span.file);
        for line in &self.lines {
            if let Some(heading) = line.launch.as_ref().filter(|_| line.launch != *launch) {
                text += &row("", &paint(DIM, plain(heading)));
            }
            launch = &line.launch;
            let mut remarks = Vec::new();
            if let Some(span) =
                line.span.as_ref().filter(|span| file.replace(&span.file) != Some(&span.file))
            {
                remarks.push(format!("in {}", plain(&span.file)));
            }
            remarks.extend(line.called_from.map(|line| format!("called from line {line}")));
            if line.count > line.steps.len() {
                let more = if self.is_cut_short { "over " } else { "" };
                remarks.push(format!("{} of {more}{} steps", line.steps.len(), line.count));
            }
            let remarks = match &remarks[..] {
                [] => String::new(),
                all => paint(DIM, format!("   ({})", all.join("; "))),
            };
            let number = line.span.as_ref().map_or("?".into(), |span| span.line.to_string());
            text += &row(&number, &(paint(BOLD, plain(&line.source)) + &remarks));
            for step in &line.steps {
                let (equation, note) = (plain(&step.equation), paint(DIM, note(step)));
                text += &match fits(step, width(step).max(column)) {
                    true => row("", &format!("  {equation:column$}   {note}")),
                    false => {
                        row("", &format!("  {equation}"))
                            + &row("", &format!("  {:column$}   {note}", ""))
                    }
                };
            }
        }
        if self.is_cut_short && self.lines.iter().all(|line| line.count == line.steps.len()) {
            text += &wrapped("It has more steps than can be listed. Try a smaller input.", "", "");
        }
        text
    }
}

impl WorkingLine {
    fn new(
        line: LineSteps,
        notation: &Notation,
        ancestry: &mut Ancestry,
        sources: &Sources,
    ) -> WorkingLine {
        let journal = notation.journal;
        let first = line.shown[0].result;
        let place = journal.place(first);
        let source = place.and_then(|place| sources.line(&place.span)).unwrap_or_default();
        let code = source
            .split_once("//")
            .filter(|(code, _)| !code.contains('"'))
            .map_or(source, |it| it.0);
        let launch = journal.thread(first).filter(|_| journal.launches.len() > 1).map(|thread| {
            format!(
                "In launch {}, of `{}`:",
                thread.launch, journal.launches[thread.launch as usize].0
            )
        });
        let caller =
            place.and_then(|place| place.caller.as_ref().filter(|it| !it.same_line(&place.span)));
        let step = |equation: &Equation| {
            let inputs =
                (ancestry.work <= MAX_WORK).then(|| ancestry.inputs(&[equation.result]))?;
            Some(WorkingStep {
                thread: journal.thread(equation.result)?,
                equation: notation.equation(equation).into_iter().map(|(text, _)| text).collect(),
                from: ancestry.describe(&inputs),
            })
        };
        WorkingLine {
            span: place.map(|place| place.span.clone()),
            source: code.trim().to_owned(),
            launch,
            called_from: caller.map(|span| span.line),
            steps: line.shown.iter().filter_map(step).collect(),
            count: line.count,
        }
    }
}

/// Whether it is a load on a line that has none, where an optimiser put it to keep it out of a loop.
fn is_hoisted_load(journal: &Journal, id: ValueId, sources: &Sources) -> bool {
    let Making::Loaded { cell, .. } = journal[id].making else { return false };
    let line = journal.place(id).and_then(|place| sources.line(&place.span));
    let name = &*journal.arrays[cell.array as usize].name;
    line.is_some_and(|line| {
        line.trim_start().starts_with("for") && !line.contains(['[', '*']) && !line.contains(name)
    })
}

/// What the host makes its value of, unless it just reads what the last step stored.
fn host_step(notation: &Notation, parts: &[ValueId]) -> Option<String> {
    let journal = notation.journal;
    let held =
        |&part: &ValueId| Some(format!("{} = {}", notation.element(part)?, notation.text(part)));
    match parts {
        &[only] => {
            let is_stored = |id: ValueId| matches!(journal[id].making, Making::Stored { .. });
            let is_made = is_stored(only) || journal[only].making.carried().is_some_and(is_stored);
            Some(format!("{}, which no thread wrote", held(&only)?)).filter(|_| !is_made)
        }
        _ => {
            let listed = parts.iter().take(MAX_PARTS).filter_map(held).join(", ");
            let more = if parts.len() > MAX_PARTS { ", …" } else { "" };
            Some(format!("The host combines {}: {listed}{more}", counted(parts.len(), "value")))
        }
    }
}
