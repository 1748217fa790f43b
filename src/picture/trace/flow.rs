//! From a trace's accesses to what a picture shows: where values went, and what became of each slot.

use std::collections::{BTreeMap, BTreeSet};

use crate::check::trace::{Slot, Step, Trace};

/// One slot of one array. `slot` may lie outside the array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub array: usize,
    pub slot: i64,
}

/// What is wrong with a slot, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    OutOfBounds,
    Contested,
    Unwritten,
    Junk,
    Doubled,
    Dropped,
}

impl Mark {
    pub fn glyph(self) -> &'static str {
        match self {
            Mark::OutOfBounds => "#",
            Mark::Contested => "!",
            Mark::Unwritten => "?",
            Mark::Junk => "¿",
            Mark::Doubled => "‡",
            Mark::Dropped => "✗",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Mark::OutOfBounds => "out of bounds",
            Mark::Contested => "contested: threads race on it",
            Mark::Unwritten => "read but never written",
            Mark::Junk => "computed from junk",
            Mark::Doubled => "doubled: counted more than once",
            Mark::Dropped => "dropped: never reaches the result",
        }
    }
}

/// How much a slot's value matters at a barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Life {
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
    pub sources: BTreeSet<Source>,
    pub target: Place,
    /// False if the thread only read. `target` is then the slot that it looks after.
    pub stored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Source {
    pub place: Place,
    /// Another thread wrote it since the last barrier, so the column before does not show its value.
    pub within_step: bool,
}

/// What happened between two barriers.
#[derive(Debug, Default)]
pub struct Phase {
    pub transfers: Vec<Transfer>,
    /// The slots whose value from before the step was read.
    pub consumed: BTreeSet<Place>,
    pub read: BTreeSet<Place>,
    pub written: BTreeSet<Place>,
}

/// Phase 0 stands for the block's start, and phase `k` for the trace's `k`th step.
pub struct Flow<'a> {
    pub trace: &'a Trace,
    pub phases: Vec<Phase>,
}

impl<'a> Flow<'a> {
    pub fn new(trace: &'a Trace) -> Flow<'a> {
        let mut homes = BTreeMap::new();
        let phases = trace.steps.iter().map(|step| Phase::new(step, &mut homes));
        Flow { trace, phases: std::iter::once(Phase::default()).chain(phases).collect() }
    }

    pub fn is_inside(&self, place: Place) -> bool {
        (0..self.trace.arrays[place.array].len as i64).contains(&place.slot)
    }

    /// Every slot of `array`, with the places beyond it that were touched.
    pub fn places(&self, array: usize) -> BTreeSet<Place> {
        let inside = (0..self.trace.arrays[array].len as i64).map(|slot| Place { array, slot });
        let touched = self.phases.iter().flat_map(|phase| phase.read.union(&phase.written));
        inside.chain(touched.copied().filter(|place| place.array == array)).collect()
    }

    /// The slot as `phase` left it, if anything has been stored there.
    pub fn slot(&self, phase: usize, place: Place) -> Option<&'a Slot> {
        let slots = self.trace.steps[phase.checked_sub(1)?].slots.get(place.array)?;
        slots.get(usize::try_from(place.slot).ok()?).filter(|slot| !slot.unwritten)
    }

    /// Whether the value that `phase` left in `place` is read before it is replaced.
    fn is_awaited(&self, phase: usize, place: Place) -> bool {
        let next = self.phases[phase + 1..]
            .iter()
            .find(|later| later.consumed.contains(&place) || later.written.contains(&place));
        next.is_some_and(|next| next.consumed.contains(&place))
    }

    /// Whether `place` holds inputs that go no further, since nothing ever reads them.
    pub fn is_stranded(&self, phase: usize, place: Place) -> bool {
        if !self.slot(phase, place).is_some_and(|slot| slot.dropped) || self.trace.truncated {
            return false;
        }
        let stored = self.phases[..=phase].iter().rposition(|phase| phase.written.contains(&place));
        stored.is_some_and(|stored| !self.is_awaited(stored, place))
    }

    pub fn life(&self, phase: usize, place: Place) -> Life {
        let (now, is_last) = (&self.phases[phase], phase + 1 == self.phases.len());
        if now.written.contains(&place)
            || (is_last && now.transfers.iter().any(|t| t.target == place))
        {
            Life::Fresh
        } else if self.is_stranded(phase, place) {
            Life::Stranded
        } else if self.is_awaited(phase, place) {
            Life::Held
        } else {
            Life::Spent
        }
    }

    pub fn mark(&self, phase: usize, place: Place) -> Option<Mark> {
        if !self.is_inside(place) {
            let is_read_next =
                self.phases.get(phase + 1).is_some_and(|next| next.consumed.contains(&place));
            let is_touched = is_read_next || self.phases[phase].written.contains(&place);
            return is_touched.then_some(Mark::OutOfBounds);
        }
        let Some(slot) = self.slot(phase, place) else {
            return self.is_awaited(phase, place).then_some(Mark::Unwritten);
        };
        if slot.contested {
            return Some(Mark::Contested);
        }
        let marks =
            [(slot.junk, Mark::Junk), (slot.doubled, Mark::Doubled), (slot.dropped, Mark::Dropped)];
        let mark = marks.into_iter().find_map(|(applies, mark)| applies.then_some(mark))?;
        (self.life(phase, place) != Life::Spent).then_some(mark)
    }

    /// The places where trouble starts in `phase`, as opposed to those that inherit it.
    pub fn troubles(&self, phase: usize) -> BTreeMap<Mark, BTreeSet<Place>> {
        let mut troubles = BTreeMap::<Mark, BTreeSet<Place>>::new();
        let mut add = |mark, place| troubles.entry(mark).or_default().insert(place);
        let now = &self.phases[phase];
        for &place in now.read.union(&now.written) {
            let (before, after) = (self.slot(phase - 1, place), self.slot(phase, place));
            if !self.is_inside(place) {
                add(Mark::OutOfBounds, place);
            } else if after.is_some_and(|slot| slot.contested) {
                add(Mark::Contested, place);
            } else if now.consumed.contains(&place) && before.is_none() {
                add(Mark::Unwritten, place);
            } else if now.written.contains(&place) && after.is_some_and(|slot| slot.doubled) {
                add(Mark::Doubled, place);
            }
        }
        // A slot is left behind by the step after the one that filled it.
        let filled = phase.checked_sub(1).map(|before| &self.phases[before].written);
        for &place in filled.into_iter().flatten() {
            if self.is_stranded(phase - 1, place) {
                add(Mark::Dropped, place);
            }
        }
        troubles
    }
}

/// What one thread has read of one array since it last stored there.
#[derive(Default)]
struct Operands {
    sources: BTreeSet<Source>,
    used: bool,
}

impl Phase {
    /// `homes` is the slot that each thread last wrote in each array.
    fn new(step: &Step, homes: &mut BTreeMap<(u32, usize), Place>) -> Phase {
        let mut phase = Phase::default();
        let mut writers = BTreeMap::<Place, u32>::new();
        let mut threads = BTreeMap::<u32, BTreeMap<usize, Operands>>::new();
        let mut stores = BTreeMap::<(u32, Place), BTreeSet<Source>>::new();
        for access in &step.accesses {
            let place = Place { array: access.array, slot: access.slot };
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
                operands.sources.insert(Source { place, within_step: writer.is_some() });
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
                let home = homes.get(&(thread, array)).copied().filter(|_| step.barrier.is_some());
                if let Some(target) = home.or(sources.first().map(|source| source.place)) {
                    phase.transfers.push(Transfer { thread, sources, target, stored: false });
                }
            }
        }
        phase.transfers.sort_by_key(|transfer| transfer.thread);
        phase
    }
}
