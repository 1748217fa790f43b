//! What a whole CUDA program needs of the simulator, beyond a [`Device`](crate::device::Device):
//! memory of no type that can be freed, copied and compared, and launches that it supervises.
//!
//! Every range of bytes here lies within its region, and is not empty.

use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use xxhash_rust::xxh3::Xxh3;

use super::{HostCall, Simulator};
use crate::base::finding::Finding;
use crate::base::source::Span;
use crate::device::{Error, Kernel, Launch, Result};
use crate::engine::checkers::{Dataflow, Fetched, Flaw, HeldTags, HostAccess, describe_stop};
use crate::engine::ptx::Module;
use crate::engine::sim::{
    KernelFault, KernelLimits, Memory, Observer, RegionId, Site, Stop, Storage,
};

/// Bytes, and where their values came from.
pub struct Snapshot {
    bytes: Vec<u8>,
    tags: HeldTags,
    /// Its place on the tape.
    call: usize,
}

impl Snapshot {
    pub fn size(&self) -> usize {
        self.bytes.len()
    }
}

/// How a launch ended. The finding of a kernel that failed is among the simulator's own.
pub enum LaunchEnd {
    Finished,
    /// The host may yet handle this, so the finding is the caller's.
    Refused(Box<Finding>),
    Asserted,
    /// By a `trap` or a wild call.
    Trapped,
    StackOverflowed,
    Hung,
    /// The observer stopped it, with a thread at this place.
    Halted(Option<Span>),
}

impl<O: Observer> Simulator<O> {
    pub fn memory(&self) -> &Memory {
        &self.machine.memory
    }

    pub fn bytes(&mut self, region: RegionId, bytes: Range<usize>) -> &[u8] {
        self.machine.memory.regions[region].read(bytes)
    }

    pub fn span_of(&self, site: Site) -> Option<Span> {
        self.machine.sites.place(site).map(|place| place.span.clone())
    }

    pub fn dataflow(&mut self) -> &mut Dataflow {
        self.dataflow_and_memory().0
    }

    fn dataflow_and_memory(&mut self) -> (&mut Dataflow, &Memory) {
        (&mut self.observers.0.checkers.flow, &self.machine.memory)
    }

    pub fn allocate(&mut self, name: &str, bytes: usize) -> Result<RegionId> {
        self.reserve(bytes)?;
        self.tape.note(0, || HostCall::Allocate(name.into(), bytes));
        Ok(self.machine.memory.add(name.into(), Storage::Buffer, bytes))
    }

    /// See [`Memory::map`].
    pub fn map(&mut self, region: RegionId, base: u64, nearest: Range<u64>) {
        self.tape.note(0, || HostCall::Map(region, base, nearest.clone()));
        self.machine.memory.map(region, base, nearest);
    }

    pub fn unmap(&mut self, region: RegionId) {
        self.tape.note(0, || HostCall::Unmap(region));
        self.machine.memory.unmap(region);
    }

    pub fn free(&mut self, region: RegionId) {
        self.tape.note(0, || HostCall::Free(region));
        self.machine.memory.free(region);
        self.dataflow().forget(region);
    }

    /// Gives a module's variables their memory, once. Returns the region of the first.
    pub fn load(&mut self, module: &Arc<Module>) -> Result<RegionId> {
        if !self.machine.has_loaded(module) {
            self.reserve(module.variables().iter().map(|variable| variable.bytes).sum())?;
            self.tape.note(0, || HostCall::Initialise(module.clone()));
        }
        Ok(self.machine.load(module))
    }

    /// Gives a loaded module's variables their first values again.
    pub fn reinitialise(&mut self, module: &Arc<Module>) {
        self.tape.note(0, || HostCall::Initialise(module.clone()));
        let first = self.machine.load(module);
        self.machine.initialise(module, first);
        (first..first + module.variables().len()).for_each(|region| self.dataflow().forget(region));
    }

    /// Writes values that are no input.
    pub fn store(&mut self, region: RegionId, offset: usize, bytes: &[u8]) {
        self.tape.note(bytes.len(), || HostCall::Store(region, offset, bytes.to_vec()));
        self.machine.memory.regions[region].write(offset, bytes);
        self.mark_constant(region, offset..offset + bytes.len());
    }

    /// Gives all the bytes one value.
    pub fn fill(&mut self, region: RegionId, bytes: Range<usize>, value: u8) {
        self.tape.note(bytes.len(), || HostCall::Fill(region, bytes.clone(), value));
        self.machine.memory.regions[region].fill(bytes.clone(), value);
        self.mark_constant(region, bytes);
    }

    fn mark_constant(&mut self, region: RegionId, bytes: Range<usize>) {
        let (flow, memory) = self.dataflow_and_memory();
        flow.fill_constant(region, &bytes, size_of::<u64>(), memory);
    }

    /// Numbers the elements as inputs, from `first`.
    pub fn mark_inputs(&mut self, access: &HostAccess, first: usize) {
        self.tape.note(0, || HostCall::MarkInputs(access.clone()));
        let (flow, memory) = self.dataflow_and_memory();
        flow.fill_inputs(access, first, 1, memory);
    }

    /// Also returns the numbers that the elements have among all that the host has read.
    pub fn fetched(&mut self, access: &HostAccess, is_judged: bool) -> (Fetched, Range<usize>) {
        let numbers = self.tape.note_read(access);
        self.machine.memory.regions[access.region].touch(access.bytes.clone());
        let needs_values = is_judged || self.can_replay(false);
        let (flow, memory) = self.dataflow_and_memory();
        (flow.fetched(access, needs_values, memory), numbers)
    }

    /// Whether a run with such a result keeps its tape, and is short enough to be played again.
    pub fn can_replay(&self, is_wrong: bool) -> bool {
        self.tape.is_kept(is_wrong) && self.tape.calls.is_some()
    }

    /// Says which of the elements that the host has read are the result, in its order.
    pub fn choose_outputs(&mut self, numbers: impl IntoIterator<Item = usize>) {
        let join = |a: Range<usize>, b: Range<usize>| match a.end == b.start {
            true => Ok(a.start..b.end),
            false => Err((a, b)),
        };
        self.tape.outputs = numbers.into_iter().map(|it| it..it + 1).coalesce(join).collect();
    }

    /// See [`Dataflow::flaws`].
    pub fn flaws(&mut self, region: RegionId, bytes: &Range<usize>) -> Vec<(Range<usize>, Flaw)> {
        let (flow, memory) = self.dataflow_and_memory();
        flow.flaws(region, bytes, memory)
    }

    pub fn make_unwritten(&mut self, region: RegionId, bytes: &Range<usize>) {
        let (flow, memory) = self.dataflow_and_memory();
        flow.make_unwritten(region, bytes, memory);
    }

    pub fn held_tags(&mut self, region: RegionId, bytes: &Range<usize>) -> HeldTags {
        let (flow, memory) = self.dataflow_and_memory();
        flow.held_tags(region, bytes, memory)
    }

    /// See [`Dataflow::non_finite`].
    pub fn non_finite(&self, values: &[HeldTags], is_data_finite: bool) -> Option<Finding> {
        self.observers.0.checkers.flow.non_finite(values, is_data_finite, &self.machine.sites)
    }

    pub fn snapshot(&mut self, region: RegionId, bytes: Range<usize>) -> Snapshot {
        let tags = self.held_tags(region, &bytes);
        let call = self.tape.note(bytes.len(), || HostCall::Snapshot(region, bytes.clone()));
        Snapshot { bytes: self.bytes(region, bytes).to_vec(), tags, call }
    }

    pub fn restore(&mut self, region: RegionId, offset: usize, snapshot: &Snapshot) {
        self.tape.note(0, || HostCall::Restore(region, offset, snapshot.call));
        self.machine.memory.regions[region].write(offset, &snapshot.bytes);
        let (flow, memory) = self.dataflow_and_memory();
        flow.put_tags(region, offset, &snapshot.tags, memory);
    }

    /// Of a region's bytes, and of where their values came from. Unwritten bytes are all alike.
    pub fn digest(&mut self, region: RegionId) -> u128 {
        let (size, mut hasher) = (self.memory().regions[region].size(), Xxh3::new());
        if size > 0 {
            for (bytes, history) in self.held_tags(region, &(0..size)).written_runs() {
                (&bytes, history).hash(&mut hasher);
                hasher.update(self.bytes(region, bytes));
            }
        }
        hasher.digest128()
    }

    /// The host makes a launch that takes an earlier one's results.
    pub fn count_repeat(&mut self, kernel: &Kernel) {
        self.count_launch(kernel);
        self.repeats = self.repeats.saturating_add(1);
    }

    /// What kernels have printed since the last call.
    pub fn take_printed(&mut self) -> String {
        std::mem::take(&mut self.machine.printed)
    }

    /// Launches under a supervisor, which alone decides how long the kernel may run. Also returns
    /// the number of warp instructions.
    pub fn launch_supervised(
        &mut self,
        launch: &Launch,
        allowed: KernelLimits,
        supervisor: &mut impl Observer,
    ) -> Result<(LaunchEnd, u64)> {
        self.machine.allowed = allowed;
        self.machine.has_step_budget = false;
        let end = match self.run(launch, supervisor)? {
            Ok(()) => LaunchEnd::Finished,
            Err(Stop::Halted(site)) => LaunchEnd::Halted(site.and_then(|site| self.span_of(site))),
            Err(Stop::Fault(fault @ KernelFault::Refused(_))) => {
                let finding = describe_stop(&fault, launch.kernel.entry(), &self.machine.sites);
                LaunchEnd::Refused(Box::new(finding))
            }
            Err(stop) => {
                let fault = match stop {
                    Stop::Fault(KernelFault::FailedAssert(_, _, Some(_))) => LaunchEnd::Asserted,
                    Stop::Fault(KernelFault::StackOverflow(..)) => LaunchEnd::StackOverflowed,
                    _ => LaunchEnd::Trapped,
                };
                match self.failure(stop, launch) {
                    Error::Hang(_) => LaunchEnd::Hung,
                    Error::Fault(_) => fault,
                    limit => return Err(limit),
                }
            }
        };
        Ok((end, self.machine.last_steps))
    }
}
