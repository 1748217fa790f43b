//! Which steps a working has, and which few of them a report shows.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::equation::Equation;
use super::library::number;
use crate::engine::observers::journal::{Journal, ValueId};

/// A report has room for about so many rows: one for each line of source, and one for each step.
const ROWS: usize = 14;
/// Every line is shown, up to this many, since the fault may be on any.
const MAX_LINES: usize = 12;
/// Of a line that has too many to show them all.
const MAX_LIKE_STEPS: usize = 4;
/// Beyond the first of each line, however many lines there are.
const FEWEST_FURTHER_STEPS: usize = 3;

/// The steps that lead to `outputs`, depth first and the latest first.
///
/// A branch chooses a value as much as `max` does. So the comparisons that were made by the threads
/// which took part come last, with the steps that lead to them. Also returns whether there were more
/// than `most`.
pub fn all(journal: &Journal, outputs: &[ValueId], most: usize) -> (Vec<Equation>, bool) {
    let mut steps: Vec<Equation> = Vec::new();
    let mut seen = FxHashSet::default();
    let mut explore = |steps: &mut Vec<Equation>, mut pending: Vec<ValueId>| {
        while let Some(id) = pending.pop().filter(|_| steps.len() < most) {
            if seen.insert(id) {
                let step = Equation::of(journal, id);
                let interest = |&&id: &&ValueId| (interest(journal, id), id);
                pending.extend(step.sources.iter().sorted_unstable_by_key(interest));
                steps.push(step);
            }
        }
    };
    explore(&mut steps, outputs.iter().copied().sorted_unstable().collect());
    let is_cut_short = steps.len() == most;
    steps.retain(|step| journal.thread(step.result).is_some() && !step.is_bare(journal));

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
    steps.retain(|step| !step.is_bare(journal));
    let is_cut_short = is_cut_short || steps.len() == most;
    (steps, is_cut_short)
}

/// Which operand to follow first. A NaN or an infinity has a source to be found, unless it is padding.
fn interest(journal: &Journal, id: ValueId) -> (bool, bool, bool) {
    let (value, has_input) = (number(journal, id), journal[id].has_input);
    (value.is_nan(), has_input && value.is_infinite(), has_input)
}

/// The steps of one line, by one call in one launch.
pub struct LineSteps {
    /// The latest first.
    pub shown: Vec<Equation>,
    pub count: usize,
}

/// Each step under its line, the latest first.
pub fn whole(journal: &Journal, mut steps: Vec<Equation>) -> Vec<LineSteps> {
    latest_first(&mut steps);
    let runs = steps.into_iter().chunk_by(|step| key(journal, step));
    let runs = runs.into_iter().map(|(_, run)| run.collect::<Vec<_>>());
    runs.map(|shown| LineSteps { count: shown.len(), shown }).collect()
}

/// Each line once, with a few of its steps. A line comes again, for another call or launch, only if
/// there is room.
pub fn brief(journal: &Journal, steps: Vec<Equation>) -> Vec<LineSteps> {
    let order: Vec<_> = steps.iter().map(|step| key(journal, step)).unique().collect();
    let mut by_key = steps.into_iter().into_group_map_by(|step| key(journal, step));
    let mut met = FxHashSet::default();
    let mut ranked: Vec<(bool, LineSteps)> = Vec::new();
    for key in order {
        let steps = by_key.remove(&key).unwrap_or_default();
        ranked.push((!met.insert(key.0), LineSteps::telling(journal, steps)));
    }
    ranked.sort_by_cached_key(|(is_repeat, line)| (*is_repeat, line.only_moves()));
    let most = met.len().clamp(ROWS / 2, MAX_LINES);
    let mut lines: Vec<LineSteps> = ranked.into_iter().take(most).map(|(_, line)| line).collect();

    // Each line has one step. The rest of the room goes round the arithmetic first.
    let further = lines.iter().enumerate().flat_map(|(place, line)| {
        let most = match line.count {
            _ if line.only_moves() => 2,
            ..ROWS => ROWS / 2,
            _ => MAX_LIKE_STEPS,
        };
        (1..line.shown.len().min(most)).map(move |round| (line.only_moves(), round, place))
    });
    let room = ROWS.saturating_sub(2 * lines.len()).max(FEWEST_FURTHER_STEPS);
    let granted: Vec<_> = further.sorted_unstable().take(room).collect();
    for (place, line) in lines.iter_mut().enumerate() {
        line.shorten(1 + granted.iter().filter(|&&(.., to)| to == place).count());
    }
    lines.sort_unstable_by_key(|line| Reverse(line.shown[0].result));
    lines
}

impl LineSteps {
    /// Without the steps that tell nothing. Most of a tree's may add padding to padding.
    fn telling(journal: &Journal, mut shown: Vec<Equation>) -> LineSteps {
        let count = shown.len();
        let is_dull = |step: &Equation| {
            let result = &journal[step.result];
            step.is_idle(journal) || (!result.has_input && result.bits == 0 && !step.is_move())
        };
        if shown.iter().all(is_dull) {
            shown.truncate(1);
        } else if count > FEWEST_FURTHER_STEPS {
            shown.retain(|step| !is_dull(step));
        }
        let mut numbers = FxHashSet::default();
        shown.retain(|step| numbers.insert(step.numbers(journal)));
        shown.sort_by_cached_key(|step| Reverse(interest(journal, step.result)));
        LineSteps { shown, count }
    }

    fn only_moves(&self) -> bool {
        self.shown.iter().all(Equation::is_move)
    }

    /// Keeps the first few, and the step with which their chain began, whose numbers are small.
    fn shorten(&mut self, len: usize) {
        let pairs = self.shown.iter().tuple_windows();
        let chain = pairs.take_while(|(later, earlier)| later.result > earlier.result).count();
        if (2..=chain).contains(&len) {
            self.shown.swap(len - 1, chain);
        }
        self.shown.truncate(len);
        latest_first(&mut self.shown);
    }
}

fn latest_first(steps: &mut [Equation]) {
    steps.sort_unstable_by_key(|step| Reverse(step.result));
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
