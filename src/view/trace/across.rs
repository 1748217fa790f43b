//! One value's way through global memory, as a trace in which each step is a launch.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::value::Type;
use crate::engine::observers::journal::{Cell, Journal, Making, ValueId};
use crate::engine::observers::trace::{
    Array, Home, Slot, SlotAccess, StepEnd, Trace, TraceStep, TraceTarget,
};
use crate::view::working::notation::{Notation, USUAL_DIGITS};

/// No picture could show more, even as ranges.
const MAX_READS: usize = 1 << 16;
const MAX_LAUNCHES: usize = 64;

/// A store that outlives its launch, and the loads by which that launch began on it.
type Handover = (ValueId, Vec<ValueId>);

/// `parts` are what the host read, or a store.
pub fn trace(journal: &Journal, parts: &[ValueId]) -> Trace {
    let launch = |id| journal.thread(id).map(|thread| thread.launch);
    let store_of = |id| journal.store_of(id);
    let mut pending: BTreeSet<ValueId> = parts.iter().copied().filter_map(store_of).collect();
    let mut launches = BTreeMap::<u32, Vec<Handover>>::new();
    let mut reads = 0;
    while reads < MAX_READS
        && launches.len() < MAX_LAUNCHES
        && let Some(store) = pending.pop_last()
    {
        let loads = first_loads(journal, store);
        reads += 1 + loads.len();
        pending.extend(loads.iter().copied().filter_map(store_of));
        launches.entry(launch(store).unwrap_or(0)).or_default().push((store, loads));
    }

    // The host may have copied a value since. It is drawn where it was first put.
    let cell = |id: ValueId| {
        let put = journal[id].making.carried().filter(|_| !journal.is_store(id));
        let mut cells = put.into_iter().chain([id]).filter_map(|id| journal[id].making.cell());
        cells.next().expect("it is a load or a store")
    };
    let accesses =
        || launches.values().flatten().flat_map(|(store, loads)| loads.iter().chain([store]));
    let arrays: Vec<u32> = accesses()
        .sorted_by_cached_key(|&&id| store_of(id))
        .map(|&id| cell(id).array)
        .unique()
        .collect();
    let cells: Vec<Cell> = accesses().map(|&id| cell(id)).sorted_unstable().dedup().collect();
    let cells_of = |array: u32| cells.iter().filter(move |cell| cell.array == array);
    let notation = Notation::new(journal, USUAL_DIGITS);
    let slots = |held: &FxHashMap<Cell, ValueId>| -> Vec<Vec<Slot>> {
        let slot = |cell| match held.get(cell) {
            Some(&id) => Slot::holding(notation.value(id)),
            None => Slot { unwritten: true, ..Slot::holding(0.into()) },
        };
        arrays.iter().map(|&array| cells_of(array).map(slot).collect()).collect()
    };

    let given = accesses().filter(|&&id| store_of(id).is_none());
    let mut held: FxHashMap<Cell, ValueId> = given.map(|&id| (cell(id), id)).collect();
    let start = slots(&held);
    let mut steps = Vec::new();
    for (&launch, handovers) in &launches {
        let access = |id: ValueId, thread: usize| SlotAccess {
            thread: thread as u32,
            array: arrays.iter().position(|&array| array == cell(id).array).unwrap_or(0),
            slot: cell(id).element.into(),
            writes: journal.is_store(id),
            span: None,
        };
        // Each edge is one thread's load and store, and every load comes before the first store.
        let edges = handovers.iter().flat_map(|(store, loads)| {
            let loads = loads.iter().copied().map(Some).pad_using(1, |_| None);
            loads.map(move |load| (load, *store))
        });
        let loads = edges.clone().enumerate().filter_map(|(at, (load, _))| Some(access(load?, at)));
        let accesses =
            loads.chain(edges.enumerate().map(|(at, (_, store))| access(store, at))).collect();
        held.extend(handovers.iter().map(|&(store, _)| (cell(store), store)));
        steps.push(TraceStep {
            barrier: None,
            end: StepEnd::Launch(journal.launches[launch as usize].number),
            moment: 0,
            accesses,
            slots: slots(&held),
        });
    }
    let array = |&array: &u32| Array {
        name: journal.arrays[array as usize].name.to_string(),
        home: Home::Global,
        ty: accesses()
            .find(|&&id| cell(id).array == array)
            .map_or(Type::I32, |&id| notation.value(id).ty()),
        indices: cells_of(array).map(|cell| cell.element.into()).collect(),
        is_partial: false,
    };
    Trace {
        target: TraceTarget::default(),
        kernel: String::new(),
        threads: 0,
        arrays: arrays.iter().map(array).collect(),
        start,
        steps,
        truncated: !pending.is_empty(),
    }
}

/// The loads that lead to a store, of what was in global memory before its launch.
fn first_loads(journal: &Journal, store: ValueId) -> Vec<ValueId> {
    let launch = |id| journal.thread(id).map(|thread| thread.launch);
    let mut loads = Vec::new();
    let mut seen = FxHashSet::default();
    let mut pending = vec![store];
    while let Some(id) = pending.pop().filter(|_| loads.len() < MAX_READS) {
        match journal[id].making {
            _ if !seen.insert(id) => {}
            Making::Loaded { cell, value, .. }
                if !journal.arrays[cell.array as usize].is_shared =>
            {
                let is_own =
                    launch(value) == launch(store) && journal[value].making.cell().is_some();
                if is_own { pending.push(value) } else { loads.push(id) }
            }
            _ => pending.extend(journal.sources(id)),
        }
    }
    loads.sort_unstable();
    loads
}
