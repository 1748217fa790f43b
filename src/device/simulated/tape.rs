//! What a host did to the simulator, kept so that the run can be played again without that host.
//!
//! The simulator is deterministic, and a user's program need not be: it may read its input once,
//! seed itself from the clock, or append to a file. So a [`Journal`] is made from the tape.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Simulator, SimulatorOptions};
use crate::device::Launch;
use crate::engine::checkers::HostAccess;
use crate::engine::observers::Instrument;
use crate::engine::observers::journal::{Journal, JournalKeeper};
use crate::engine::ptx::Module;
use crate::engine::sim::{KernelLimits, Machine, RegionId, Stop, Storage};

/// A run that copies more would not fit in a journal either.
const MAX_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub(super) enum HostDeed {
    Allocate(Arc<str>, usize),
    Map(RegionId, u64, Range<u64>),
    Unmap(RegionId),
    Free(RegionId),
    Initialise(Arc<Module>),
    Store(RegionId, usize, Vec<u8>),
    MarkInputs(HostAccess),
    Snapshot(RegionId, Range<usize>),
    /// Of the snapshot at this place on the tape.
    Restore(RegionId, usize, usize),
    Launch(Launch, KernelLimits, bool),
    /// With the number of its first element.
    Read(HostAccess, usize),
}

#[derive(Debug)]
pub struct Tape {
    options: SimulatorOptions,
    /// `None` once the run is too long to be played again.
    pub(super) deeds: Option<Vec<HostDeed>>,
    bytes: usize,
    steps: u64,
    elements_read: usize,
    /// The result, by its elements' numbers among all that the host read.
    pub(super) outputs: Vec<Range<usize>>,
    /// If inputs go by row and column.
    pub row_len: Option<usize>,
}

impl Tape {
    pub(super) fn new(options: SimulatorOptions) -> Tape {
        let (deeds, outputs) = (Some(Vec::new()), Vec::new());
        Tape { options, deeds, bytes: 0, steps: 0, elements_read: 0, outputs, row_len: None }
    }

    pub(super) fn give_up(&mut self) {
        self.deeds = None;
    }

    /// Returns the place of a deed that copies so many `bytes`.
    pub(super) fn note(&mut self, bytes: usize, deed: impl FnOnce() -> HostDeed) -> usize {
        self.bytes = self.bytes.saturating_add(bytes + size_of::<HostDeed>());
        if self.bytes > MAX_BYTES || self.steps > JournalKeeper::MAX_STEPS {
            self.give_up();
        }
        let Some(deeds) = &mut self.deeds else { return 0 };
        deeds.push(deed());
        deeds.len() - 1
    }

    /// `machine` has just run it.
    pub(super) fn note_launch(&mut self, launch: &Launch, machine: &Machine) {
        self.steps += machine.last_steps;
        self.note(0, || HostDeed::Launch(launch.clone(), machine.allowed, machine.has_step_budget));
    }

    /// Returns the elements' numbers.
    pub(super) fn note_read(&mut self, access: &HostAccess) -> Range<usize> {
        let first = self.elements_read;
        self.note(0, || HostDeed::Read(access.clone(), first));
        self.elements_read = first.saturating_add(access.elements());
        first..self.elements_read
    }

    pub(super) fn kept_if(self, is_wanted: bool) -> Option<Arc<Tape>> {
        let is_traced = matches!(self.options.instrument, Some(Instrument::Trace(_)));
        (is_wanted || is_traced).then(|| Arc::new(self))
    }

    /// Plays the run again, with no checker. `None` if it is too long for a journal.
    ///
    /// `watched` are the launch and the index of each block whose every step is wanted.
    pub fn journal(&self, watched: &[(u32, u32)]) -> Option<Journal> {
        let mut player = Simulator::unchecked();
        player.machine = Machine::new(self.options.schedule);
        let mut keeper = Box::new(JournalKeeper::new(watched));
        let mut snapshots = FxHashMap::default();
        let mut outputs = self.outputs.iter().cloned().flatten().peekable();
        for (place, deed) in self.deeds.as_ref()?.iter().enumerate() {
            let machine = &mut player.machine;
            let memory = &mut machine.memory;
            match *deed {
                HostDeed::Allocate(ref name, bytes) => {
                    memory.add(name.clone(), Storage::Buffer, bytes);
                }
                HostDeed::Map(region, base, ref nearest) => {
                    memory.map(region, base, nearest.clone())
                }
                HostDeed::Unmap(region) => memory.unmap(region),
                HostDeed::Free(region) => memory.free(region),
                HostDeed::Initialise(ref module) => {
                    let first = machine.load(module);
                    machine.initialise(module, first);
                    (first..first + module.variables().len()).for_each(|it| keeper.forget(it));
                }
                HostDeed::Store(region, offset, ref bytes) => {
                    memory.regions[region].bytes[offset..][..bytes.len()].copy_from_slice(bytes);
                    keeper.host_wrote(region, offset..offset + bytes.len());
                }
                HostDeed::MarkInputs(ref access) => keeper.mark_inputs(access, memory),
                HostDeed::Snapshot(region, ref range) => {
                    let bytes = memory.regions[region].bytes[range.clone()].to_vec();
                    snapshots.insert(place, (bytes, keeper.copy_out(region, range.clone())));
                }
                HostDeed::Restore(region, offset, snapshot) => {
                    let (bytes, writers) = snapshots.get(&snapshot)?;
                    memory.regions[region].bytes[offset..][..bytes.len()].copy_from_slice(bytes);
                    keeper.copy_in(region, offset, writers);
                }
                HostDeed::Launch(ref launch, allowed, has_step_budget) => {
                    (machine.allowed, machine.has_step_budget) = (allowed, has_step_budget);
                    player.observers.0.journal = Some(keeper);
                    if let Err(Stop::Halted(_)) = player.run(launch, &mut ()).ok()? {
                        return None;
                    }
                    keeper = player.observers.0.journal.take()?;
                }
                HostDeed::Read(ref access, first) => {
                    let own = first..first + access.elements();
                    while let Some(number) = outputs.next_if(|number| own.contains(number)) {
                        keeper.add_output(access, number - first, memory);
                    }
                }
            }
            if keeper.is_full() {
                return None;
            }
        }
        Some(keeper.finish(player.machine.sites))
    }
}
