//! Memory that the host and the device both use: managed, pinned and registered.
//!
//! The program has one copy and the simulator another. Before the device works on it, the bytes that
//! the host has written are pulled; afterwards, what the device wrote is pushed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Runtime;
use super::allocations::MemoryKind;
use super::status::{CallResult, CudaStatus};
use crate::device::MAX_MEMORY_BYTES;
use crate::engine::sim::RegionId;
use crate::tools::exec::Halt;
use crate::tools::exec::program::{ByteMap, ByteSurvey, ProgramMemory, flag};

/// The simulator's, the program's, and the program's flags and earlier values.
const COPIES_OF_A_SHARED_BYTE: usize = 4;
/// Larger uploads are taken for plain data, with no pointer among it.
const MAX_SCANNED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct SharedMemory(BTreeMap<RegionId, HostCopy>);

struct HostCopy {
    /// Whether a kernel may know its address. Most pinned memory is only copied from and to.
    is_exposed: bool,
    /// What the device has written since the host last waited.
    fresh: Option<Range<usize>>,
}

impl SharedMemory {
    pub fn has(&self, region: RegionId) -> bool {
        self.0.contains_key(&region)
    }

    pub fn regions(&self) -> Vec<RegionId> {
        self.0.keys().copied().collect()
    }
}

impl<P: ProgramMemory> Runtime<'_, P> {
    pub(super) fn share_with_host(&mut self, region: RegionId) -> CallResult {
        let allocation = &self.allocations[region];
        let (kind, address, bytes) = (allocation.kind, allocation.address, allocation.bytes);
        let shared =
            self.shared.0.keys().map(|&other| self.allocations[other].bytes).sum::<usize>() + bytes;
        let most =
            (self.options.limits.device_bytes / COPIES_OF_A_SHARED_BYTE).max(MAX_MEMORY_BYTES);
        if shared > most {
            let [wanted, most] = [shared, most].map(|bytes| bytes.div_ceil(1 << 20));
            return Err(Halt::TooLarge(format!(
                "this run needs {wanted} MiB of managed or pinned memory, and the simulator has {most} MiB: use less data"
            ))
            .into());
        }
        if kind != MemoryKind::Registered {
            if !self.program.map(address, bytes)? {
                return Err(CudaStatus::OUT_OF_MEMORY.because("the host has no memory left"));
            }
            self.program.write(address, self.simulator.bytes(region, 0..bytes))?;
        }
        let flags = match kind {
            MemoryKind::Registered => ByteMap::Uniform { bytes, value: flag::WRITTEN },
            MemoryKind::ManagedVariable => ByteMap::Uniform { bytes, value: 0 },
            _ => self.fresh_flags(region),
        };
        self.program.watch(address, &flags)?;
        self.shared.0.insert(region, HostCopy { is_exposed: kind.is_managed(), fresh: None });
        self.forget_hazards([region])
    }

    pub(super) fn stop_sharing(&mut self, region: RegionId) -> CallResult {
        let allocation = &self.allocations[region];
        let (kind, address, bytes) = (allocation.kind, allocation.address, allocation.bytes);
        if self.shared.0.remove(&region).is_some() && kind != MemoryKind::Registered {
            self.collect_reads(address..address + bytes as u64)?;
            self.program.unmap(address, bytes)?;
        }
        Ok(())
    }

    /// Notes the pinned memory that pointers among these bytes lead to.
    pub(super) fn expose(&mut self, bytes: &[u8]) {
        if bytes.len() > MAX_SCANNED_BYTES || self.shared.0.values().all(|copy| copy.is_exposed) {
            return;
        }
        for &word in bytes.as_chunks().0 {
            let (region, _) = self.simulator.memory().resolve(u64::from_le_bytes(word));
            if let Some(copy) = self.shared.0.get_mut(&region) {
                copy.is_exposed = true;
            }
        }
    }

    /// Pulls all that a kernel could reach. What is pulled may point to more.
    pub(super) fn pull_exposed(&mut self) -> CallResult {
        let mut pulled = BTreeSet::new();
        loop {
            let exposed = self.shared.0.iter().filter(|(_, copy)| copy.is_exposed);
            let new: Vec<_> =
                exposed.map(|(&region, _)| region).filter(|&r| pulled.insert(r)).collect();
            if new.is_empty() {
                return Ok(());
            }
            new.into_iter().try_for_each(|region| self.pull(region))?;
        }
    }

    pub(super) fn pull(&mut self, region: RegionId) -> CallResult {
        if !self.shared.has(region) {
            return Ok(());
        }
        let (address, bytes) = (self.allocations[region].address, self.allocations[region].bytes);
        self.find_unseen_stores(region, 0..bytes)?;
        let runs = self.program.survey(address, bytes, ByteSurvey::Written)?;
        // Runs may be as short as a struct's fields, so those that lie close are read as one.
        for near in runs.chunk_by(|before, after| after.start - before.end < 1 << 12) {
            let span = near[0].start..near[near.len() - 1].end;
            let mut theirs = vec![0; span.len()];
            let start = address + span.start as u64;
            if self.program.read(start, &mut theirs)? {
                for run in near {
                    let own = &theirs[run.start - span.start..run.end - span.start];
                    self.store_upload(region, run.start, own);
                }
                self.leave_junk_unwritten(region, &span, start, near)?;
            }
        }
        Ok(())
    }

    /// Follows every write by the device.
    pub(super) fn push(&mut self, region: RegionId, bytes: Range<usize>) -> CallResult {
        self.allocations[region].version += 1;
        let Some(copy) = self.shared.0.get_mut(&region) else { return Ok(()) };
        let fresh = copy.fresh.get_or_insert(bytes.clone());
        *fresh = fresh.start.min(bytes.start)..fresh.end.max(bytes.end);
        let address = self.allocations[region].address + bytes.start as u64;
        self.program.write(address, self.simulator.bytes(region, bytes.clone()))?;
        self.flag_pushed(region, &bytes, address)
    }

    /// The host may now read what the device wrote, so that counts as fetched.
    pub(super) fn finish_work_on(&mut self, region: RegionId) -> CallResult {
        if !self.shared.has(region) || self.unfinished.is_writing(region) {
            return Ok(());
        }
        let Some(fresh) = self.shared.0.get_mut(&region).and_then(|copy| copy.fresh.take()) else {
            return Ok(());
        };
        let bytes = self.record.extent_of_result(fresh, self.allocations[region].bytes);
        let address = self.allocations[region].address + bytes.start as u64;
        self.note_result(region, bytes, address, false)
    }
}
