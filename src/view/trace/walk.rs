//! A block's run by source line, as the data that the stepper's script shows.
//!
//! A step is one warp at one line, in the order in which they really ran.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::landmarks::{self, Landmark};
use super::stays::{Stay, stays};
use super::story::{ranges, short};
use crate::base::finding::ThreadId;
use crate::base::source::Span;
use crate::engine::observers::journal::{
    Cell, Journal, JournalLaunch, Making, ValueId, Visit, VisitEnd,
};
use crate::engine::observers::trace::Trace;
use crate::engine::sim::WARP_SIZE;
use crate::view::working::equation::Equation;
use crate::view::working::notation::{Notation, USUAL_DIGITS};

/// Over all the steps that a page keeps.
const MAX_LANE_STEPS: usize = 24_000;
/// Of one lane in one step, which an unrolled loop may fill.
const MAX_EQUATIONS: usize = 8;
/// A global array is shown if the block touches no more of it than this.
const MAX_GLOBAL_SLOTS: usize = 256;
const MAX_SHARED_SLOTS: i32 = 2048;

#[derive(Clone, Debug, Serialize)]
pub struct Walk {
    pub steps: Vec<WalkStep>,
    /// Such as "block 2 of launch 1".
    blocks: Vec<String>,
    arrays: Vec<WalkArray>,
    /// A label, a step and a thread.
    pub stops: Vec<(String, usize, u32)>,
    #[serde(skip)]
    pub is_partial: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct WalkStep {
    #[serde(skip)]
    pub span: Span,
    /// Its place in the listing, which the page sets.
    pub line: Option<usize>,
    /// Its block's place among the walk's.
    block: usize,
    /// Lane 0's thread, the lanes that exist, and those that are active.
    first: u32,
    width: u32,
    mask: u32,
    /// The steps of the tree that the block had finished.
    phase: usize,
    /// What the threads do besides making values.
    #[serde(skip_serializing_if = "String::is_empty")]
    says: String,
    /// The first thread, the last, and their equations.
    rows: Vec<(u32, u32, Vec<Vec<Phrase>>)>,
    /// By their slots' numbers, over all the arrays. A write has its value and its thread.
    reads: BTreeSet<usize>,
    writes: BTreeMap<usize, (String, u32)>,
    /// What was written before it by steps that the page lacks.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    skipped: BTreeMap<usize, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
enum Phrase {
    Text(String),
    /// A value, and the step that made it, with the thread if that is another.
    Own(String, usize),
    Other(String, usize, u32),
}

#[derive(Clone, Debug, Serialize)]
struct WalkArray {
    name: String,
    /// The block whose shared memory it is.
    block: Option<usize>,
    /// Each one's index, and what it held at first.
    slots: Vec<(i32, String)>,
}

impl Walk {
    pub fn new(journal: &Journal, trace: &Trace, landmarks: &[Landmark]) -> Walk {
        let notation = Notation::new(journal, USUAL_DIGITS);
        let stays = stays(journal, trace);
        let stops = landmarks::locate(journal, &stays, landmarks);
        let kept = nearest(&stays, stops.iter().map(|&(_, stay, _)| stay));
        let blocks: Vec<_> =
            stays.iter().map(|stay| stay.visit.first.launch_and_block()).unique().collect();
        let (arrays, slots) = arrays(&notation, &blocks);
        let mut makers = FxHashMap::default();
        for (step, &stay) in kept.iter().enumerate() {
            makers.extend(stays[stay].records.iter().map(|&id| (id, step)));
        }

        let mut steps = Vec::new();
        let mut skipped = BTreeMap::new();
        for (place, stay) in stays.iter().enumerate() {
            let (mut reads, mut writes) = (BTreeSet::new(), BTreeMap::new());
            for &id in &stay.records {
                let making = journal[id].making;
                let Some(&slot) = making.cell().and_then(|cell| slots.get(&cell)) else { continue };
                if let Some(thread) = journal.thread(id).filter(|_| journal.is_store(id)) {
                    writes.insert(slot, (short(notation.value(id)), thread.thread));
                } else {
                    reads.insert(slot);
                    if is_foreign(journal, id) {
                        skipped.insert(slot, short(notation.value(id)));
                    }
                }
            }
            if kept.binary_search(&place).is_err() {
                skipped.extend(writes.into_iter().map(|(slot, (value, _))| (slot, value)));
                continue;
            }
            let Visit { first, mask, .. } = *stay.visit;
            steps.push(WalkStep {
                span: stay.span.clone(),
                line: None,
                block: blocks.iter().position(|&it| it == first.launch_and_block()).unwrap_or(0),
                first: first.thread,
                width: (journal.launches[first.launch as usize].threads - first.thread)
                    .min(WARP_SIZE as u32),
                mask,
                phase: stay.phase,
                says: sentence(stay, &stays[place + 1..]),
                rows: rows(&notation, stay, &makers),
                reads,
                writes,
                skipped: std::mem::take(&mut skipped),
            });
        }
        let stop = |(label, stay, thread)| Some((label, kept.binary_search(&stay).ok()?, thread));
        let stops = stops.into_iter().filter_map(stop).collect();
        let name = |&(launch, block): &(u32, u32)| match &journal.launches[..] {
            [_] => format!("block {block}"),
            all => {
                let JournalLaunch { number, kernel, .. } = &all[launch as usize];
                format!("block {block}, in launch {number} ({kernel})")
            }
        };
        let blocks = blocks.iter().map(name).collect();
        Walk { steps, blocks, arrays, stops, is_partial: kept.len() < stays.len() }
    }
}

/// Whether it loads from global memory what the host, or a block that is not watched, put there.
fn is_foreign(journal: &Journal, load: ValueId) -> bool {
    let making = journal[load].making;
    let put = making.carried().and_then(|put| journal[put].making.cell());
    making
        .cell()
        .is_some_and(|cell| !journal.arrays[cell.array as usize].is_shared && put != Some(cell))
}

/// As many of the stays as a page has room for: those nearest to either end, or to an anchor.
fn nearest(stays: &[Stay], anchors: impl Iterator<Item = usize>) -> Vec<usize> {
    let anchors: Vec<usize> = anchors.chain([0, stays.len()]).collect();
    let distance = |&stay: &usize| anchors.iter().map(|anchor| anchor.abs_diff(stay)).min();
    let mut size = 0;
    let has_room = |&stay: &usize| {
        size += (stays[stay].visit.mask.count_ones() as usize)
            .max(stays[stay].records.len() / 4)
            .clamp(8, WARP_SIZE * MAX_EQUATIONS);
        size <= MAX_LANE_STEPS
    };
    (0..stays.len()).sorted_by_cached_key(distance).take_while(has_room).sorted_unstable().collect()
}

/// The arrays to show, and each slot's number.
fn arrays(notation: &Notation, blocks: &[(u32, u32)]) -> (Vec<WalkArray>, FxHashMap<Cell, usize>) {
    let journal = notation.journal;
    let mut first_touches = BTreeMap::<Cell, ValueId>::new();
    for id in journal.visits.iter().flat_map(|visit| visit.records.clone()) {
        if let Some(cell) = journal[id].making.cell().filter(|_| journal.thread(id).is_some()) {
            first_touches.entry(cell).or_insert(id);
        }
    }
    let touched: Vec<(Cell, ValueId)> = first_touches.into_iter().collect();
    let is_shared = |touches: &[(Cell, _)]| journal.arrays[touches[0].0.array as usize].is_shared;
    let (mut arrays, mut numbers) = (Vec::new(), FxHashMap::default());
    for touches in
        touched.chunk_by(|a, b| a.0.array == b.0.array).sorted_by_cached_key(|it| !is_shared(it))
    {
        let (Cell { array, .. }, first) = touches[0];
        let found = |&(cell, id): &(Cell, ValueId)| match journal[id].making {
            Making::Loaded { value, .. } if matches!(journal[value].making, Making::Input(_)) => {
                (cell.element, short(notation.value(id)))
            }
            _ => (cell.element, String::new()),
        };
        let mut slots = BTreeMap::new();
        slots.extend(touches.iter().map(found));
        if is_shared(touches) {
            let last = touches[touches.len() - 1].0.element.min(MAX_SHARED_SLOTS);
            slots.extend((0..last).map(|element| (element, String::new())));
        } else if slots.len() > MAX_GLOBAL_SLOTS {
            continue;
        }
        numbers.extend(slots.keys().map(|&element| Cell { array, element }).zip(numbers.len()..));
        arrays.push(WalkArray {
            name: journal.arrays[array as usize].name.to_string(),
            block: journal
                .thread(first)
                .filter(|_| is_shared(touches))
                .and_then(|thread| blocks.iter().position(|&it| it == thread.launch_and_block())),
            slots: slots.into_iter().collect(),
        });
    }
    (arrays, numbers)
}

/// Where a branch takes each thread, or that they wait or end.
fn sentence(stay: &Stay, later: &[Stay]) -> String {
    let deed = |thread: ThreadId| match stay.end? {
        VisitEnd::Barrier => Some(("wait", " here for the others".to_owned())),
        VisitEnd::Exit => Some(("end", String::new())),
        VisitEnd::Branch => {
            let next = later.iter().find(|next| next.has(thread))?;
            let is_last = next.end == Some(VisitEnd::Exit) && next.records.is_empty();
            Some(if is_last {
                ("end", String::new())
            } else {
                ("continue", format!(" at line {}", next.span.line))
            })
        }
    };
    let deeds = stay.threads().filter_map(|thread| Some((deed(thread)?, thread.thread.into())));
    let groups = deeds
        .into_group_map()
        .into_iter()
        .sorted_unstable_by_key(|(_, threads): &(_, Vec<i64>)| threads[0]);
    let mut sentences = groups.map(|((verb, rest), threads)| match threads[..] {
        [only] => format!("Thread {only} {verb}s{rest}."),
        _ => format!("Threads {} {verb}{rest}.", ranges(threads.into_iter())),
    });
    sentences.join(" ")
}

/// Neighbours that do the same share a row. `makers` has the step of each record.
fn rows(
    notation: &Notation,
    stay: &Stay,
    makers: &FxHashMap<ValueId, usize>,
) -> Vec<(u32, u32, Vec<Vec<Phrase>>)> {
    let journal = notation.journal;
    let mut rows: Vec<(u32, u32, Vec<Vec<Phrase>>)> = Vec::new();
    let by_thread = stay.records.iter().filter_map(|&id| Some((journal.thread(id)?.thread, id)));
    for (thread, records) in
        by_thread.into_group_map().into_iter().sorted_unstable_by_key(|(thread, _)| *thread)
    {
        let phrase = |(text, value): (String, Option<ValueId>)| {
            // A value that this line loads or shuffles was made before that.
            let is_here = |id: &ValueId| records.binary_search(id).is_ok();
            let made = value
                .and_then(|id| if is_here(&id) { journal[id].making.carried() } else { Some(id) });
            match made.and_then(|id| Some((*makers.get(&id)?, journal.thread(id)?.thread))) {
                Some((step, maker)) if maker == thread => Phrase::Own(text, step),
                Some((step, maker)) => Phrase::Other(text, step, maker),
                None => Phrase::Text(text),
            }
        };
        let join = |a, b| match (a, b) {
            (Phrase::Text(a), Phrase::Text(b)) => Ok(Phrase::Text(a + &b)),
            apart => Err(apart),
        };
        let write = |equation: Equation| {
            notation.equation(&equation).into_iter().map(phrase).coalesce(join).collect()
        };
        let equations: Vec<Vec<Phrase>> =
            equations(journal, &records).into_iter().map(write).collect();
        match rows.last_mut() {
            Some((_, last, same)) if *last + 1 == thread && *same == equations => *last = thread,
            _ => rows.push((thread, thread, equations)),
        }
    }
    rows
}

/// One thread's equations for some records, in order. Indices are left out if it has any other.
fn equations(journal: &Journal, records: &[ValueId]) -> Vec<Equation> {
    let operands = records.iter().flat_map(|&id| journal[id].making.operands());
    let used: FxHashSet<ValueId> = operands.filter(|&id| !journal.is_store(id)).collect();
    let has_values = records.iter().any(|&id| !journal[id].is_index);
    let is_last = |id: &ValueId| !(used.contains(id) || has_values && journal[*id].is_index);
    let mut pending: BTreeSet<ValueId> = records.iter().copied().filter(is_last).collect();
    let mut equations = Vec::new();
    while let Some(id) = pending.pop_last().filter(|_| equations.len() < MAX_EQUATIONS) {
        let equation = Equation::of(journal, id);
        pending.extend(equation.sources.iter().filter(|id| records.binary_search(id).is_ok()));
        equations.extend((!equation.is_bare(journal)).then_some(equation));
    }
    equations.reverse();
    equations
}
