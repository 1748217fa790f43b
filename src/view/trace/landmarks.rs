//! The steps that a stepper has a button for.

use itertools::{Itertools, iproduct};

use super::stays::Stay;
use crate::base::finding::{ArrayElement, Finding, Kind, ThreadId};
use crate::base::source::Span;
use crate::engine::observers::journal::{Journal, ValueId};

/// A thread's work at a line. A race has two.
#[derive(Clone, Debug)]
pub struct Landmark {
    name: String,
    pub sides: Vec<(ThreadId, Span)>,
    element: Option<ArrayElement>,
    /// Of the times that the thread came there, the last one matters, and not the first.
    is_last: bool,
}

impl Landmark {
    pub fn of_finding(finding: &Finding) -> Option<Landmark> {
        let own = (finding.first?, finding.place.as_ref()?.span.clone());
        Some(Landmark {
            name: finding.kind.to_string(),
            sides: [own].into_iter().chain(finding.rival.clone()).collect(),
            element: finding.element.clone(),
            is_last: finding.kind == Kind::DroppedInput,
        })
    }

    pub fn of_store(name: &str, journal: &Journal, store: ValueId) -> Option<Landmark> {
        let cell = journal[store].making.cell()?;
        let array = journal.arrays[cell.array as usize].name.clone();
        Some(Landmark {
            name: name.replace('`', ""),
            sides: vec![(journal.thread(store)?, journal.place(store)?.span.clone())],
            element: Some(ArrayElement { array, index: Some(cell.element.into()) }),
            is_last: true,
        })
    }

    /// Whether a thread writes the element in a stay, if it touches it at all.
    fn writes(&self, journal: &Journal, stay: &Stay, thread: ThreadId) -> Option<bool> {
        let ArrayElement { array, index } = self.element.as_ref()?;
        let touches = stay.records.iter().filter(|&&id| {
            let is_it = journal[id].making.cell().is_some_and(|cell| {
                journal.arrays[cell.array as usize].name == *array
                    && *index == Some(cell.element.into())
            });
            is_it && journal.thread(id) == Some(thread)
        });
        touches.map(|&id| journal.is_store(id)).max()
    }

    /// The stays that fit one side best. A thread that a barrier waits for in vain never comes to it.
    fn candidates(
        &self,
        journal: &Journal,
        stays: &[Stay],
        (thread, span): &(ThreadId, Span),
    ) -> Vec<usize> {
        let is_there = |&at: &usize| {
            stays[at].span.same_line(span)
                && stays[at].visit.first.launch_and_block() == thread.launch_and_block()
        };
        let fit = |&at: &usize| {
            (
                self.writes(journal, &stays[at], *thread).is_some(),
                stays[at].has(*thread),
                !stays[at].records.is_empty(),
            )
        };
        (0..stays.len()).filter(is_there).max_set_by_key(fit)
    }
}

/// A label, a stay and a thread for each button.
pub fn locate(
    journal: &Journal,
    stays: &[Stay],
    landmarks: &[Landmark],
) -> Vec<(String, usize, u32)> {
    let stops = |landmark: &Landmark| {
        let found: Vec<_> =
            landmark.sides.iter().map(|side| landmark.candidates(journal, stays, side)).collect();
        let [(thread, _), ..] = landmark.sides[..] else { return None };
        let ([one, other], &[_, (rival, _)]) = (&found[..], &landmark.sides[..]) else {
            let stay = if landmark.is_last { found[0].last() } else { found[0].first() };
            return Some(vec![(landmark.name.clone(), *stay?, thread.thread)]);
        };
        // Each access may be made many times, and the two that race have no barrier between them.
        let pairs = iproduct!(one.iter().take(256), other.iter().take(256));
        let (&one, &other) =
            pairs.min_by_key(|&(&a, &b)| stays[a].phase.abs_diff(stays[b].phase))?;
        let stop = |(stay, who): (usize, ThreadId)| {
            let deed = match landmark.writes(journal, &stays[stay], who) {
                Some(true) => "write",
                Some(false) => "read",
                None => "access",
            };
            let whose = if thread.block == rival.block {
                format!("thread {}", who.thread)
            } else {
                format!("block {}", who.block)
            };
            (format!("{}: {whose}'s {deed}", landmark.name), stay, who.thread)
        };
        Some(vec![stop((one, thread)), stop((other, rival))])
    };
    landmarks.iter().filter_map(stops).flatten().collect()
}
