//! From a trace's accesses to what a picture shows: where values went, and what became of each slot.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::observers::trace::{Slot, Trace, TraceStep};

/// One slot of one array. `slot` may lie outside the array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SlotId {
    pub array: usize,
    pub slot: i64,
}

/// What is wrong with a slot, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Highlight {
    OutOfBounds,
    Contested,
    Unwritten,
    Junk,
    Foreign,
    Doubled,
    Dropped,
}

impl Highlight {
    pub fn glyph(self) -> &'static str {
        match self {
            Highlight::OutOfBounds => "#",
            Highlight::Contested => "!",
            Highlight::Unwritten => "?",
            Highlight::Junk => "¿",
            Highlight::Foreign => "*",
            Highlight::Doubled => "‡",
            Highlight::Dropped => "✗",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Highlight::OutOfBounds => "out of bounds",
            Highlight::Contested => "contested: threads race on it",
            Highlight::Unwritten => "read but never written",
            Highlight::Junk => "computed from junk",
            Highlight::Foreign => "a constant that is no input",
            Highlight::Doubled => "doubled: counted more than once",
            Highlight::Dropped => "dropped: never reaches the result",
        }
    }
}

/// How much a slot's value matters at a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Liveness {
    /// The step stored it, or was the last and read it.
    Fresh,
    /// It holds inputs that nothing will ever read.
    Stranded,
    /// It is older, and is still to be read.
    Held,
    /// It has been used, or was never needed.
    Spent,
}

/// One thread's reads, and the slot that it then wrote.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub thread: u32,
    pub sources: BTreeSet<ValueSource>,
    pub target: SlotId,
    /// False if the thread only read. `target` is then the slot that it looks after.
    pub stored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ValueSource {
    pub place: SlotId,
    /// Another thread wrote it since the last barrier, so the column before does not show its value.
    pub within_step: bool,
}

/// What happened between two barriers.
#[derive(Debug, Default)]
pub struct Phase {
    pub transfers: Vec<Transfer>,
    /// The slots whose value from before the step was read.
    pub consumed: BTreeSet<SlotId>,
    pub read: BTreeSet<SlotId>,
    pub written: BTreeSet<SlotId>,
}

/// Phase 0 stands for the block's start, and phase `k` for the trace's `k`th step.
pub struct SlotFlow<'a> {
    pub trace: &'a Trace,
    pub phases: Vec<Phase>,
    is_marked: bool,
}

impl<'a> SlotFlow<'a> {
    pub fn new(trace: &'a Trace) -> SlotFlow<'a> {
        let mut homes = BTreeMap::new();
        let phases = trace.steps.iter().map(|step| Phase::new(step, &mut homes));
        SlotFlow {
            trace,
            phases: std::iter::once(Phase::default()).chain(phases).collect(),
            is_marked: true,
        }
    }

    /// It tells of no trouble.
    pub fn unmarked(self) -> SlotFlow<'a> {
        SlotFlow { is_marked: false, ..self }
    }

    pub fn is_inside(&self, place: SlotId) -> bool {
        self.trace.arrays[place.array].position(place.slot).is_some()
    }

    /// Every slot of `array`, with the places beyond it that were touched.
    pub fn places(&self, array: usize) -> BTreeSet<SlotId> {
        let inside = self.trace.arrays[array].indices.iter().map(|&slot| SlotId { array, slot });
        let touched = self.phases.iter().flat_map(|phase| phase.read.union(&phase.written));
        inside.chain(touched.copied().filter(|place| place.array == array)).collect()
    }

    /// The slot as `phase` left it, if anything has been stored there.
    pub fn slot(&self, phase: usize, place: SlotId) -> Option<&'a Slot> {
        let step = phase.checked_sub(1).map(|step| &self.trace.steps[step]);
        let slots = &step.map_or(&self.trace.start, |step| &step.slots)[place.array];
        slots
            .get(self.trace.arrays[place.array].position(place.slot)?)
            .filter(|slot| !slot.unwritten)
    }

    /// Whether the value that `phase` left in `place` is read before it is replaced.
    fn is_awaited(&self, phase: usize, place: SlotId) -> bool {
        let next = self.phases[phase + 1..]
            .iter()
            .find(|later| later.consumed.contains(&place) || later.written.contains(&place));
        next.is_some_and(|next| next.consumed.contains(&place))
    }

    /// Padding that no thread reads does no harm.
    fn is_used(&self, phase: usize, place: SlotId) -> bool {
        self.is_awaited(phase, place) || self.phases[phase].consumed.contains(&place)
    }

    /// Whether `place` holds inputs that go no further, since nothing ever reads them.
    pub fn is_stranded(&self, phase: usize, place: SlotId) -> bool {
        if !self.slot(phase, place).is_some_and(|slot| slot.dropped)
            || !self.is_marked
            || self.trace.truncated
            || self.trace.arrays[place.array].is_partial
        {
            return false;
        }
        let stored = self.phases[..=phase].iter().rposition(|phase| phase.written.contains(&place));
        stored.is_some_and(|stored| !self.is_awaited(stored, place))
    }

    pub fn life(&self, phase: usize, place: SlotId) -> Liveness {
        let now = &self.phases[phase];
        let is_last = phase + 1 == self.phases.len();
        if now.written.contains(&place)
            || (is_last && now.transfers.iter().any(|t| t.target == place))
        {
            Liveness::Fresh
        } else if self.is_stranded(phase, place) {
            Liveness::Stranded
        } else if self.is_awaited(phase, place) {
            Liveness::Held
        } else {
            Liveness::Spent
        }
    }

    pub fn mark(&self, phase: usize, place: SlotId) -> Option<Highlight> {
        if !self.is_marked {
            return None;
        } else if !self.is_inside(place) {
            let is_read_next =
                self.phases.get(phase + 1).is_some_and(|next| next.consumed.contains(&place));
            let is_touched = is_read_next || self.phases[phase].written.contains(&place);
            return is_touched.then_some(Highlight::OutOfBounds);
        }
        let Some(slot) = self.slot(phase, place) else {
            return self.is_awaited(phase, place).then_some(Highlight::Unwritten);
        };
        if slot.contested {
            return Some(Highlight::Contested);
        }
        let marks = [
            (slot.junk, Highlight::Junk),
            (slot.foreign && self.is_used(phase, place), Highlight::Foreign),
            (slot.doubled, Highlight::Doubled),
            (slot.dropped, Highlight::Dropped),
        ];
        let mark = marks.into_iter().find_map(|(applies, mark)| applies.then_some(mark))?;
        (self.life(phase, place) != Liveness::Spent).then_some(mark)
    }

    /// The places where trouble starts in `phase`, as opposed to those that inherit it.
    pub fn troubles(&self, phase: usize) -> BTreeMap<Highlight, BTreeSet<SlotId>> {
        let mut troubles = BTreeMap::<Highlight, BTreeSet<SlotId>>::new();
        let mut add =
            |mark, place| self.is_marked && troubles.entry(mark).or_default().insert(place);
        let now = &self.phases[phase];
        for &place in now.read.union(&now.written) {
            let before = self.slot(phase - 1, place);
            let after = self.slot(phase, place);
            if !self.is_inside(place) {
                add(Highlight::OutOfBounds, place);
            } else if after.is_some_and(|slot| slot.contested) {
                add(Highlight::Contested, place);
            } else if now.consumed.contains(&place) && before.is_none() {
                add(Highlight::Unwritten, place);
            } else if now.written.contains(&place) && after.is_some_and(|slot| slot.doubled) {
                add(Highlight::Doubled, place);
            } else if self.mark(phase, place) == Some(Highlight::Foreign) && before.is_none() {
                add(Highlight::Foreign, place);
            }
        }
        // A slot is left behind by the step after the one that filled it.
        let filled = phase.checked_sub(1).map(|before| &self.phases[before].written);
        for &place in filled.into_iter().flatten() {
            if self.is_stranded(phase - 1, place) {
                add(Highlight::Dropped, place);
            }
        }
        troubles
    }
}

/// What one thread has read of one array since it last stored there.
#[derive(Default)]
struct Operands {
    sources: BTreeSet<ValueSource>,
    used: bool,
}

impl Phase {
    /// `homes` is the slot that each thread last wrote in each array.
    fn new(step: &TraceStep, homes: &mut BTreeMap<(u32, usize), SlotId>) -> Phase {
        let mut phase = Phase::default();
        let mut writers = BTreeMap::<SlotId, u32>::new();
        let mut threads = BTreeMap::<u32, BTreeMap<usize, Operands>>::new();
        let mut stores = BTreeMap::<(u32, SlotId), BTreeSet<ValueSource>>::new();
        for access in &step.accesses {
            let place = SlotId { array: access.array, slot: access.slot };
            let arrays = threads.entry(access.thread).or_default();
            if access.writes {
                // A store draws on its own array, or on the others if it read nothing there.
                let is_self_fed = arrays.contains_key(&place.array);
                let sources = stores.entry((access.thread, place)).or_default();
                for (_, operands) in
                    arrays.iter_mut().filter(|(array, _)| !is_self_fed || **array == place.array)
                {
                    sources.extend(&operands.sources);
                    operands.used = true;
                }
                writers.insert(place, access.thread);
                homes.insert((access.thread, place.array), place);
                continue;
            }
            phase.read.insert(place);
            let writer = writers.get(&place).copied();
            if writer.is_none() {
                phase.consumed.insert(place);
            }
            if writer != Some(access.thread) {
                let operands = arrays.entry(place.array).or_default();
                if operands.used {
                    *operands = Operands::default();
                }
                operands.sources.insert(ValueSource { place, within_step: writer.is_some() });
            }
        }
        phase.written = writers.into_keys().collect();
        let busy: BTreeSet<u32> = stores.keys().map(|(thread, _)| *thread).collect();
        let stored = stores.into_iter().map(|((thread, target), sources)| Transfer {
            thread,
            sources,
            target,
            stored: true,
        });
        phase.transfers.extend(stored);
        for (thread, arrays) in threads.into_iter().filter(|(thread, _)| !busy.contains(thread)) {
            for (array, Operands { sources, .. }) in arrays {
                let home = if step.barrier.is_some() {
                    homes.get(&(thread, array)).copied()
                } else {
                    None
                };
                if let Some(target) = home.or(sources.first().map(|source| source.place)) {
                    phase.transfers.push(Transfer { thread, sources, target, stored: false });
                }
            }
        }
        phase.transfers.sort_by_key(|transfer| transfer.thread);
        phase
    }
}
