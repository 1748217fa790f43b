//! A step of a trace, told in a few sentences. Names stand in backticks.

use std::collections::BTreeSet;

use super::flow::{Highlight, SlotFlow, SlotId, Transfer};
use crate::base::value::Value;
use crate::engine::observers::trace::Home;

/// The most characters that a value takes in a cell, unless it needs an exponent.
const VALUE_WIDTH: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub struct Sentence {
    /// The trouble that it reports.
    pub mark: Option<Highlight>,
    pub text: String,
}

pub fn tell(flow: &SlotFlow, phase: usize, arrays: &[usize]) -> Vec<Sentence> {
    let plain = |text| Sentence { mark: None, text };
    if phase == 0 {
        let has_shared = arrays.iter().any(|&array| flow.trace.arrays[array].home == Home::Shared);
        let shared =
            if has_shared { " Its shared memory holds whatever was left there." } else { "" };
        return vec![plain(format!("The block starts.{shared}"))];
    }
    let now = &flow.phases[phase];
    let shown = |places: &BTreeSet<SlotId>| -> BTreeSet<SlotId> {
        places.iter().copied().filter(|place| arrays.contains(&place.array)).collect()
    };
    let transfers: Vec<&Transfer> =
        now.transfers.iter().filter(|transfer| arrays.contains(&transfer.target.array)).collect();
    let threads: BTreeSet<i64> = transfers.iter().map(|transfer| transfer.thread.into()).collect();

    let mut story = vec![plain(work(flow, &threads, &shown(&now.read), &shown(&now.written)))];
    let example = transfers
        .iter()
        .find(|transfer| transfer.stored && (1..=3).contains(&transfer.sources.len()));
    if let Some(detail) = example.and_then(|transfer| detail(flow, phase, transfer)) {
        // With one store, the example is the whole story.
        if transfers.len() == 1 {
            story.clear();
        }
        story.push(plain(detail));
    }
    for (mark, places) in flow.troubles(phase) {
        let places = shown(&places);
        if !places.is_empty() {
            story.push(Sentence {
                mark: Some(mark),
                text: trouble(mark, &name(flow, &places), places.len()),
            });
        }
    }
    story
}

fn work(
    flow: &SlotFlow,
    threads: &BTreeSet<i64>,
    read: &BTreeSet<SlotId>,
    written: &BTreeSet<SlotId>,
) -> String {
    let (subject, ending) = match threads.len() {
        0 => return "No thread touches these slots.".into(),
        1 => ("Thread", "s"),
        _ => ("Threads", ""),
    };
    let deeds = [("read", read), ("write", written)]
        .into_iter()
        .filter(|(_, places)| !places.is_empty())
        .map(|(verb, places)| format!("{verb}{ending} {}", name(flow, places)));
    format!(
        "{subject} {} {}.",
        ranges(threads.iter().copied()),
        deeds.collect::<Vec<_>>().join(" and ")
    )
}

/// One thread's part, with its values, when the columns are known to hold the values that it saw.
fn detail(flow: &SlotFlow, phase: usize, transfer: &Transfer) -> Option<String> {
    let result = flow.slot(phase, transfer.target).filter(|slot| !slot.contested)?;
    let operands = transfer.sources.iter().map(|source| {
        if source.within_step {
            return None;
        }
        let slot = flow.slot(phase - 1, source.place)?;
        Some(format!("{} from {}", short(slot.value), name(flow, &[source.place].into())))
    });
    Some(format!(
        "Thread {} takes {}, and leaves {} in {}.",
        transfer.thread,
        operands.collect::<Option<Vec<_>>>()?.join(" and "),
        short(result.value),
        name(flow, &[transfer.target].into()),
    ))
}

fn trouble(mark: Highlight, places: &str, count: usize) -> String {
    let (is, it, holds) = if count == 1 { ("is", "it", "holds") } else { ("are", "them", "hold") };
    match mark {
        Highlight::OutOfBounds => format!("{places} {is} outside the array."),
        Highlight::Contested => {
            format!("Threads race on {places}: no barrier orders their accesses.")
        }
        Highlight::Unwritten | Highlight::Junk => {
            format!("{places} {is} read, but no thread has written {it}.")
        }
        Highlight::Foreign => format!("{places} {holds} a constant that is no input."),
        Highlight::Doubled => format!("What {places} {holds} enters the result more than once."),
        Highlight::Dropped => {
            format!("No thread reads {places}, now or later: the inputs in {it} are dropped.")
        }
    }
}

/// `s[0–5]`, for each array.
fn name(flow: &SlotFlow, places: &BTreeSet<SlotId>) -> String {
    let places: Vec<SlotId> = places.iter().copied().collect();
    let names = places.chunk_by(|a, b| a.array == b.array).map(|places| {
        let array = &flow.trace.arrays[places[0].array].name;
        format!("`{array}[{}]`", ranges(places.iter().map(|place| place.slot)))
    });
    names.collect::<Vec<_>>().join(", ")
}

/// Ascending numbers as `0–3, 8, 12`, with the middle of a long list left out.
pub fn ranges(numbers: impl Iterator<Item = i64>) -> String {
    let numbers: Vec<i64> = numbers.collect();
    let runs = numbers.chunk_by(|a, b| a + 1 == *b);
    let mut parts: Vec<String> = runs.map(|run| span(run[0], run[run.len() - 1])).collect();
    if parts.len() > 5 {
        parts.splice(3..parts.len() - 1, ["…".to_owned()]);
    }
    parts.join(", ")
}

/// A dash between negative numbers would read as a minus.
pub fn span(first: i64, last: i64) -> String {
    match first {
        _ if first == last => first.to_string(),
        ..0 => format!("{first} to {last}"),
        _ => format!("{first}–{last}"),
    }
}

/// `value`, rounded to fit a cell.
pub fn short(value: Value) -> String {
    let exact = value.to_string();
    let number = value.to_f64();
    if exact.len() <= VALUE_WIDTH {
        return exact;
    }
    let rounded = (0..=3).rev().map(|decimals| format!("{number:.decimals$}"));
    let mut fitting = rounded.filter(|text| text.len() <= VALUE_WIDTH && number.abs() >= 0.01);
    fitting.next().unwrap_or_else(|| format!("{number:.1e}"))
}
