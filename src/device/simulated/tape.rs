//! What a host did to the simulator, kept so that the run can be played again without that host.
//!
//! The simulator is deterministic, and a user's program need not be: it may read its input once,
//! seed itself from the clock, or append to a file. So a [`Journal`] is made from the tape.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Simulator, SimulatorOptions};
use crate::base::dims::Dims;
use crate::device::Launch;
use crate::engine::checkers::{Combine, HostAccess};
use crate::engine::observers::Instrument;
use crate::engine::observers::journal::{Journal, JournalKeeper, JournalLaunch, MAX_INSTRUCTIONS};
use crate::engine::ptx::Module;
use crate::engine::sim::{KernelLimits, Machine, RegionId, Stop, Storage};

/// A run that copies more would not fit in a journal either.
const MAX_BYTES: usize = 32 << 20;

#[derive(Debug)]
pub(super) enum HostCall {
    Allocate(Arc<str>, usize),
    Map(RegionId, u64, Range<u64>),
    Unmap(RegionId),
    Free(RegionId),
    Initialise(Arc<Module>),
    Store(RegionId, usize, Vec<u8>),
    Fill(RegionId, Range<usize>, u8),
    MarkInputs(HostAccess),
    Snapshot(RegionId, Range<usize>),
    /// Of the snapshot at this place on the tape.
    Restore(RegionId, usize, usize),
    Launch {
        launch: Launch,
        number: u32,
        allowed: KernelLimits,
        has_step_budget: bool,
    },
    /// With the number of its first element.
    Read(HostAccess, usize),
}

#[derive(Debug)]
pub struct Tape {
    options: SimulatorOptions,
    /// `None` once the run is too long to be played again.
    pub(super) calls: Option<Vec<HostCall>>,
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
        let (calls, outputs) = (Some(Vec::new()), Vec::new());
        Tape { options, calls, bytes: 0, steps: 0, elements_read: 0, outputs, row_len: None }
    }

    pub(super) fn give_up(&mut self) {
        self.calls = None;
    }

    /// Returns the place of a call that copies so many `bytes`.
    pub(super) fn note(&mut self, bytes: usize, call: impl FnOnce() -> HostCall) -> usize {
        self.bytes = self.bytes.saturating_add(bytes + size_of::<HostCall>());
        if self.bytes > MAX_BYTES || self.steps > MAX_INSTRUCTIONS {
            self.give_up();
        }
        let Some(calls) = &mut self.calls else { return 0 };
        calls.push(call());
        calls.len() - 1
    }

    /// `machine` has just run it.
    pub(super) fn note_launch(&mut self, launch: &Launch, number: u32, machine: &Machine) {
        let &Machine { allowed, has_step_budget, last_steps, .. } = machine;
        self.steps += last_steps;
        self.note(0, || HostCall::Launch {
            launch: launch.clone(),
            number,
            allowed,
            has_step_budget,
        });
    }

    /// Returns the elements' numbers.
    pub(super) fn note_read(&mut self, access: &HostAccess) -> Range<usize> {
        let first = self.elements_read;
        self.note(0, || HostCall::Read(access.clone(), first));
        self.elements_read = first.saturating_add(access.elements());
        first..self.elements_read
    }

    pub(super) fn is_kept(&self, is_wrong: bool) -> bool {
        is_wrong || matches!(self.options.instrument, Some(Instrument::Trace(_)))
    }

    pub fn combine(&self) -> Combine {
        self.options.combine
    }

    /// Plays the run again, with no checker. `None` if that makes more than `room` records.
    ///
    /// `watched` are the launch and the index of each block whose every step is wanted.
    pub fn journal(&self, watched: &[(u32, u32)], room: usize) -> Option<Journal> {
        if self.outputs.iter().map(Range::len).sum::<usize>() > room {
            return None;
        }
        let mut player = Simulator::unchecked();
        player.machine = Machine::new(self.options.schedule);
        let mut keeper = Box::new(JournalKeeper::new(watched, room));
        let mut snapshots = FxHashMap::default();
        let outputs = self.outputs.iter().cloned().flatten();
        let mut outputs = outputs.zip(0..).sorted_unstable().peekable();
        for (place, call) in self.calls.as_ref()?.iter().enumerate() {
            let machine = &mut player.machine;
            let memory = &mut machine.memory;
            match *call {
                HostCall::Allocate(ref name, bytes) => {
                    memory.add(name.clone(), Storage::Buffer, bytes);
                }
                HostCall::Map(region, base, ref nearest) => {
                    memory.map(region, base, nearest.clone())
                }
                HostCall::Unmap(region) => memory.unmap(region),
                HostCall::Free(region) => memory.free(region),
                HostCall::Initialise(ref module) => {
                    let first = machine.load(module);
                    machine.initialise(module, first);
                    (first..first + module.variables().len()).for_each(|it| keeper.forget(it));
                }
                HostCall::Store(region, offset, ref bytes) => {
                    memory.regions[region].write(offset, bytes);
                    keeper.host_wrote(region, offset..offset + bytes.len());
                }
                HostCall::Fill(region, ref bytes, byte) => {
                    memory.regions[region].fill(bytes.clone(), byte);
                    keeper.host_wrote(region, bytes.clone());
                }
                HostCall::MarkInputs(ref access) => {
                    memory.regions[access.region].touch(access.bytes.clone());
                    keeper.mark_inputs(access, memory)
                }
                HostCall::Snapshot(region, ref range) => {
                    let bytes = memory.regions[region].read(range.clone()).to_vec();
                    snapshots.insert(place, (bytes, keeper.copy_out(region, range.clone())));
                }
                HostCall::Restore(region, offset, snapshot) => {
                    let (bytes, writers) = snapshots.get(&snapshot)?;
                    memory.regions[region].write(offset, bytes);
                    keeper.copy_in(region, offset, writers);
                }
                HostCall::Launch { ref launch, number, allowed, has_step_budget } => {
                    let (kernel, threads) =
                        (launch.kernel.entry().name.clone(), Dims(launch.block).volume() as u32);
                    keeper.add_launch(JournalLaunch { kernel, number, threads });
                    (machine.allowed, machine.has_step_budget) = (allowed, has_step_budget);
                    player.observers.0.journal = Some(keeper);
                    if let Err(Stop::Halted(_)) = player.run(launch, &mut ()).ok()? {
                        return None;
                    }
                    keeper = player.observers.0.journal.take()?;
                }
                HostCall::Read(ref access, first) => {
                    memory.regions[access.region].touch(access.bytes.clone());
                    let own = first..first + access.elements();
                    while let Some((number, at)) = outputs.next_if(|it| own.contains(&it.0)) {
                        keeper.add_output(at, access, number - first, memory);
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
