//! Which steps a working has, and which few of them a report shows.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::equation::{Equation, Term};
use crate::engine::observers::journal::{Journal, ValueId};

/// No search goes further.
pub const MAX_STEPS: usize = 1 << 17;
/// A report has room for about so many rows: one for each line of source, and one for each step.
const ROWS: usize = 14;
/// Every line is shown, up to this many, since the fault may be on any.
const MAX_LINES: usize = 12;
/// Beyond the first of each line, however many lines there are.
const FEWEST_FURTHER_STEPS: usize = 3;

/// The steps that lead to `outputs`, depth first and the latest first.
///
/// A branch chooses a value as much as `max` does. So the comparisons that were made by the threads
/// which took part come last, with the steps that lead to them.
pub fn all(journal: &Journal, outputs: &[ValueId]) -> Vec<Equation> {
    let mut steps: Vec<Equation> = Vec::new();
    let mut seen = FxHashSet::default();
    let mut explore = |steps: &mut Vec<Equation>, mut pending: Vec<ValueId>| {
        while let Some(id) = pending.pop().filter(|_| steps.len() < MAX_STEPS) {
            if seen.insert(id) {
                let step = Equation::of(journal, id);
                pending
                    .extend(step.sources.iter().sorted_by_key(|&&id| (journal[id].has_input, id)));
                steps.push(step);
            }
        }
    };
    explore(&mut steps, outputs.iter().copied().sorted().collect());
    // A cast that changes nothing is no step.
    let is_empty = |step: &Equation| {
        matches!(step.term, Term::Number(_)) && journal[step.result].making.cell().is_none()
    };
    steps.retain(|step| journal.thread(step.result).is_some() && !is_empty(step));

    let threads: FxHashSet<_> = steps.iter().map(|step| journal.thread(step.result)).collect();
    let last = steps.iter().map(|step| step.result).max().unwrap_or(0);
    // A library function has branches of its own.
    let in_library = steps.iter().filter(|step| step.calls_library).map(|step| step.result);
    let in_library: Vec<_> = in_library.unique_by(|&id| journal[id].site).collect();
    let is_telling = |&test: &ValueId| {
        test < last
            && threads.contains(&journal.thread(test))
            && in_library.iter().all(|&call| !journal.is_on_line_of(test, call))
    };
    explore(&mut steps, journal.tests.iter().copied().filter(is_telling).collect());
    steps
}

/// The steps of one line, by one call in one launch.
pub struct LineSteps {
    /// The latest first.
    pub shown: Vec<Equation>,
    pub count: usize,
}

/// Each step under its line, the latest first.
pub fn whole(journal: &Journal, mut steps: Vec<Equation>) -> Vec<LineSteps> {
    steps.sort_by_key(|step| Reverse(step.result));
    let runs = steps.into_iter().chunk_by(|step| key(journal, step));
    let runs = runs.into_iter().map(|(_, run)| run.collect::<Vec<_>>());
    runs.map(|shown| LineSteps { count: shown.len(), shown }).collect()
}

/// Each line once, with its last step. As there is room, it gets the step with which its longest
/// chain began, whose numbers are small, and then those in between.
pub fn brief(journal: &Journal, steps: Vec<Equation>) -> Vec<LineSteps> {
    let mut lines: Vec<Vec<Equation>> = Vec::new();
    let mut places = FxHashMap::default();
    for step in steps {
        let place = *places.entry(key(journal, &step)).or_insert(lines.len());
        lines.resize_with(lines.len().max(place + 1), Vec::new);
        lines[place].push(step);
    }
    // Most of a tree's steps may add padding to padding.
    let is_dull = |step: &Equation| {
        let result = &journal[step.result];
        step.is_idle(journal) || (!result.has_input && result.bits == 0)
    };
    let mut met = FxHashSet::default();
    let mut ranked = Vec::new();
    for mut shown in lines {
        let count = shown.len();
        if count > FEWEST_FURTHER_STEPS && !shown.iter().all(is_dull) {
            shown.retain(|step| !is_dull(step));
        }
        shown.sort_by_key(|step| !journal[step.result].has_input);
        let is_repeat = !met.insert(key(journal, &shown[0]).0);
        ranked.push((is_repeat, shown.iter().all(Equation::is_move), LineSteps { shown, count }));
    }
    ranked.sort_by_key(|&(is_repeat, is_move, _)| (is_repeat, is_move));
    ranked.truncate(met.len().clamp(ROWS / 2, MAX_LINES));

    let mut room = ROWS.saturating_sub(2 * ranked.len()).max(FEWEST_FURTHER_STEPS);
    let mut quotas = vec![1; ranked.len()];
    for takes_moves in [false, true] {
        for round in 1..ROWS {
            for (quota, (_, is_move, line)) in quotas.iter_mut().zip(&ranked) {
                let is_due =
                    *is_move == takes_moves && round < line.shown.len() && !(*is_move && round > 1);
                if is_due && room > 0 {
                    (*quota, room) = (*quota + 1, room - 1);
                }
            }
        }
    }
    let shorten =
        |(quota, (_, _, LineSteps { mut shown, count })): (usize, (bool, bool, LineSteps))| {
            let chain =
                shown.iter().tuple_windows().take_while(|(a, b)| a.result > b.result).count();
            if (2..=chain).contains(&quota) {
                shown.swap(quota - 1, chain);
            }
            shown.truncate(quota);
            shown.sort_by_key(|step| Reverse(step.result));
            LineSteps { shown, count }
        };
    let lines = quotas.into_iter().zip(ranked).map(shorten);
    lines.sorted_by_key(|line| Reverse(line.shown[0].result)).collect()
}

type SourceLine<'a> = Option<(&'a str, u32)>;

/// A step's line, the line that called it, and its launch.
fn key<'a>(journal: &'a Journal, step: &Equation) -> (SourceLine<'a>, Option<u32>, Option<u32>) {
    let place = journal.place(step.result);
    (
        place.map(|place| (&*place.span.file, place.span.line)),
        place.and_then(|place| Some(place.caller.as_ref()?.line)),
        journal.thread(step.result).map(|thread| thread.launch),
    )
}
