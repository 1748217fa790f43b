//! Which arrays and slots of a large block are worth drawing.

use std::collections::{BTreeMap, BTreeSet};

use super::flow::{SlotFlow, SlotId};
use crate::engine::observers::trace::Home;

/// Up to this many slots are all drawn.
const ALL_SLOTS: usize = 36;
/// A sparse view has about this many.
const SPARSE_SLOTS: usize = 16;
/// A warp's 32 lanes would be a tangle. These many show how lane 0 gets its value.
const SPARSE_LANES: usize = 7;
/// A picture has room for this many arrays in global memory: two inputs and an output.
const GLOBAL_ARRAYS: usize = 3;

/// The lanes, then shared arrays, then global ones.
pub fn arrays(flow: &SlotFlow, finds_index: bool) -> Vec<usize> {
    let all = &flow.trace.arrays;
    let in_home = |home| (0..all.len()).filter(move |&array| all[array].home == home);
    let global = in_home(Home::Global).rev().take(GLOBAL_ARRAYS).collect::<BTreeSet<_>>();
    let shared = shared_arrays(flow, in_home(Home::Shared).collect(), finds_index);
    in_home(Home::Lanes).chain(shared).chain(global).collect()
}

/// Every one if they fit, and otherwise the first in which the gravest trouble starts. An index
/// means nothing without its value, so those two go together.
fn shared_arrays(flow: &SlotFlow, arrays: Vec<usize>, finds_index: bool) -> Vec<usize> {
    let slots = arrays.iter().map(|&array| flow.trace.arrays[array].indices.len());
    if slots.sum::<usize>() <= ALL_SLOTS || finds_index && arrays.len() == 2 {
        return arrays;
    }
    let busiest = || {
        let stores = |array| {
            flow.phases
                .iter()
                .flat_map(|phase| &phase.written)
                .filter(|place| place.array == array)
                .count()
        };
        arrays.iter().copied().rev().max_by_key(|&array| stores(array))
    };
    let troubled =
        origins(flow, |place| arrays.contains(&place.array)).first().map(|place| place.array);
    troubled.or_else(busiest).into_iter().collect()
}

/// The slots of `array` to draw: where trouble starts, where the result ends, and what feeds those.
pub fn places(flow: &SlotFlow, array: usize) -> BTreeSet<SlotId> {
    let all = flow.places(array);
    let is_lanes = flow.trace.arrays[array].home == Home::Lanes;
    let (most, sparse) =
        if is_lanes { (SPARSE_SLOTS, SPARSE_LANES) } else { (ALL_SLOTS, SPARSE_SLOTS) };
    if all.len() <= most {
        return all;
    }
    let mut last_used =
        flow.phases.iter().rev().flat_map(|phase| &phase.transfers).map(|transfer| transfer.target);
    let result =
        all.first().copied().filter(|_| is_lanes).or(last_used.find(|place| place.array == array));
    let seeds: Vec<SlotId> =
        origins(flow, |place| place.array == array).into_iter().chain(result).collect();

    let mut chosen: BTreeSet<SlotId> = seeds.iter().copied().collect();
    let neighbours: Vec<Vec<SlotId>> = seeds.iter().map(|&seed| neighbours(flow, seed)).collect();
    let longest = neighbours.iter().map(Vec::len).max().unwrap_or(0);
    let in_turn =
        (0..longest).flat_map(|rank| neighbours.iter().filter_map(move |list| list.get(rank)));
    for &place in in_turn.chain(all.iter().filter(|place| place.slot >= 0).take(6)) {
        if chosen.len() < sparse.max(seeds.len() * SPARSE_LANES).min(SPARSE_SLOTS) {
            chosen.insert(place);
        }
    }
    // A gap of one slot would take as much room as the slot.
    let has = |slot| chosen.contains(&SlotId { array, slot });
    all.into_iter()
        .filter(|place| has(place.slot) || (has(place.slot - 1) && has(place.slot + 1)))
        .collect()
}

/// The first place at which each kind of trouble starts, the gravest first.
fn origins(flow: &SlotFlow, wanted: impl Fn(&SlotId) -> bool) -> Vec<SlotId> {
    let mut origins = BTreeMap::new();
    for (mark, places) in (1..flow.phases.len()).flat_map(|phase| flow.troubles(phase)) {
        if let Some(place) = places.into_iter().find(&wanted) {
            origins.entry(mark).or_insert(place);
        }
    }
    origins.into_values().collect()
}

/// The slots that one thread combines with `seed` in each step, the last step first.
fn neighbours(flow: &SlotFlow, seed: SlotId) -> Vec<SlotId> {
    let mut places = Vec::new();
    for phase in flow.phases.iter().rev() {
        let involved = phase.transfers.iter().find(|transfer| {
            transfer.target == seed || transfer.sources.iter().any(|source| source.place == seed)
        });
        if let Some(transfer) = involved {
            places.push(transfer.target);
            places.extend(transfer.sources.iter().take(8).map(|source| source.place));
        }
    }
    let mut seen = BTreeSet::from([seed]);
    places.retain(|place| place.array == seed.array && seen.insert(*place));
    places
}
