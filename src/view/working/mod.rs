//! The working: how one value was made, by source line, from its store backwards.
//!
//! `equation` turns a journal's records into steps, with `library`'s help, and `notation` writes
//! them. `choice` picks the steps, `inputs` says what each is made from, and `context` adds the lines
//! that have no step.

mod choice;
mod context;
pub mod equation;
mod inputs;
mod library;
pub mod notation;
mod text;

use itertools::Itertools;
use serde::Serialize;

use self::choice::LineSteps;
use self::equation::Equation;
use self::inputs::Ancestry;
use self::notation::Notation;
use crate::base::finding::ThreadId;
use crate::base::source::{Sources, Span};
use crate::base::words::counted;
use crate::engine::observers::journal::{Journal, JournalLaunch, Making, ValueId};

/// The records that a whole working may search for its steps' inputs.
const MAX_WORK: usize = 200_000_000;
/// Of those that a brief working chooses among, and that a whole one lists.
const MAX_SURVEYED_STEPS: usize = 1 << 13;
const MAX_LISTED_STEPS: usize = 1 << 17;
const MAX_PARTS: usize = 2;

/// A value whose working is wanted.
pub struct Sought {
    /// Such as "row 1, column 0".
    pub name: String,
    /// What the host read: the value itself, or the parts that it combines.
    pub parts: Vec<ValueId>,
    pub row_len: Option<usize>,
    pub digits: usize,
    /// A maximum or a mean that is subtracted does not count among a value's inputs. Otherwise every
    /// sum in a softmax would seem to hold the whole row.
    pub discounts_statistics: bool,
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

#[derive(Default, Serialize)]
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
        let mut ancestry = Ancestry::new(journal, sought);
        let used = ancestry.inputs(&sought.parts);
        let most = if how == Thoroughness::Brief { MAX_SURVEYED_STEPS } else { MAX_LISTED_STEPS };
        let (mut steps, mut is_cut_short) =
            choice::all(journal, &sought.parts, most + sought.parts.len());
        let stepped = steps.iter().filter_map(|step| Some(&journal.place(step.result)?.span));
        let stepped: Vec<Span> = stepped.unique().cloned().collect();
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
        if how == Thoroughness::Brief {
            let shown: Vec<_> = lines.iter().map(|line| line.span.clone()).collect();
            for (user, span) in context::assignments(sources, &shown, &stepped).into_iter().rev() {
                let (source, launch) =
                    (context::code(sources, &span).to_owned(), lines[user].launch.clone());
                lines.insert(
                    user + 1,
                    WorkingLine { span: Some(span), source, launch, ..WorkingLine::default() },
                );
            }
        }
        let host = host_step(&notation, &sought.parts);
        let input = ancestry.listing(&notation, &used);
        Working { of: sought.name.clone(), input, host, lines, is_cut_short }
    }

    /// Those of its steps, the last first.
    pub fn threads(&self) -> impl Iterator<Item = ThreadId> {
        self.lines.iter().flat_map(|line| &line.steps).map(|step| step.thread)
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
        let launch = journal.thread(first).filter(|_| journal.launches.len() > 1).map(|thread| {
            let JournalLaunch { number, kernel, .. } = &journal.launches[thread.launch as usize];
            format!("In launch {number}, of `{kernel}`:")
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
            source: place.map_or("", |place| context::code(sources, &place.span)).to_owned(),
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
            let is_unwritten = journal.store_of(only).is_none();
            is_unwritten.then_some(format!("{}, which no thread wrote", held(&only)?))
        }
        _ => {
            let listed = parts.iter().take(MAX_PARTS).filter_map(held).join(", ");
            let more = if parts.len() > MAX_PARTS { ", …" } else { "" };
            Some(format!("The host combines {}: {listed}{more}", counted(parts.len(), "value")))
        }
    }
}
