//! The calls that allocate and free memory, and that ask about a pointer.

use std::ops::Range;
use std::rc::Rc;

use super::Runtime;
use super::allocations::{MemoryKind, ProgramAllocation};
use super::races::{Work, WorkKind};
use super::status::{CallResult, CudaStatus};
use crate::device::PITCH_BYTES;
use crate::engine::observers::accesses::{AccessKind, Accesses, ByteSet};
use crate::engine::sim::RegionId;
use crate::tools::exec::program::ProgramMemory;
use crate::tools::exec::{CARD_BYTES, Halt};

impl<P: ProgramMemory> Runtime<'_, P> {
    /// The allocation nearest to an address, and the offset from its start.
    pub(super) fn resolve(&self, address: u64) -> Option<(RegionId, i64)> {
        let (region, offset) = self.simulator.memory().resolve(address);
        self.allocations.get(region).map(|_| (region, offset))
    }

    /// The live allocation that holds an address.
    pub(super) fn holder(&self, address: u64) -> Option<(RegionId, &ProgramAllocation)> {
        let (region, offset) = self.resolve(address)?;
        let allocation = &self.allocations[region];
        let holds = allocation.freed_at.is_none() && (0..allocation.bytes as i64).contains(&offset);
        holds.then_some((region, allocation))
    }

    /// The same, with as many of the bytes from there as it has.
    pub(super) fn held_bytes(
        &self,
        address: u64,
        bytes: usize,
    ) -> Option<(RegionId, Range<usize>)> {
        let (region, allocation) = self.holder(address)?;
        let start = (address - allocation.address) as usize;
        Some((region, start..allocation.bytes.min(start.saturating_add(bytes))))
    }

    /// No bytes get no region.
    pub(super) fn allocate(
        &mut self,
        out: u64,
        bytes: u64,
        kind: MemoryKind,
    ) -> CallResult<Option<RegionId>> {
        if bytes == 0 || bytes > CARD_BYTES as u64 {
            self.give(out, 0u64)?;
        }
        // It fails as it would on the card. A smaller request may still be past our own limit.
        if bytes > CARD_BYTES as u64 {
            let failure = CudaStatus::OUT_OF_MEMORY.because(format!("no GPU has {bytes} bytes"));
            return Err(if (bytes as i64) < 0 {
                failure.with_note(format!("as a signed number, that is {}", bytes as i64))
            } else {
                failure
            });
        }
        if bytes == 0 {
            return Ok(None);
        }
        let region = self.add_allocation(kind, bytes as usize, out)?;
        let address = self.place_region(region, bytes as usize)?;
        if kind != MemoryKind::Device {
            self.give(out, 0u64)?;
            self.share_with_host(region)?;
        }
        self.give(out, address).map(|()| Some(region))
    }

    /// Work in other streams may use it only once it follows this one.
    pub(super) fn allocate_in_stream(&mut self, out: u64, bytes: u64, stream: u64) -> CallResult {
        let stream = self.stream(stream)?;
        let Some(region) = self.allocate(out, bytes, MemoryKind::Device)? else { return Ok(()) };
        self.allocations[region].is_stream_ordered = true;
        self.issue(stream, self.work_on_all(region, WorkKind::Allocation))
    }

    /// Gives a region an address that the host can use too.
    pub(super) fn place_region(&mut self, region: RegionId, bytes: usize) -> CallResult<u64> {
        let Some((address, nearest)) = self.allocations.find_room(bytes) else {
            let why = "the program has used up the simulator's addresses: allocate less often";
            return Err(Halt::TooLarge(why.into()).into());
        };
        self.simulator.map(region, address, nearest);
        self.allocations[region].address = address;
        Ok(address)
    }

    /// It has no address yet. `holder` is the address of the host's pointer to it, or of the memory
    /// itself if that is the host's own.
    fn add_allocation(
        &mut self,
        kind: MemoryKind,
        bytes: usize,
        holder: u64,
    ) -> CallResult<RegionId> {
        let variable = self.symbols.variable_at(holder, &self.request.stack).map(|it| it.name);
        let name =
            self.symbols.buffer_name(&self.request.function, &self.place, variable.as_deref());
        let region = self.simulator.allocate(&name, bytes)?;
        let mut allocation = ProgramAllocation::new(name, kind, 0, bytes);
        allocation.place = self.place.clone();
        allocation.declare(self.symbols.layout_at(
            holder,
            &self.request.stack,
            kind != MemoryKind::Registered,
        ));
        self.allocations.insert(region, allocation);
        Ok(region)
    }

    pub(super) fn allocate_managed(&mut self, out: u64, bytes: u64, flags: u64) -> CallResult {
        if !matches!(flags, 1 | 2) {
            return Err(
                CudaStatus::INVALID_VALUE.because(format!("{flags} is no way to attach memory"))
            );
        }
        self.allocate(out, bytes, MemoryKind::Managed).map(drop)
    }

    pub(super) fn allocate_pitched(&mut self, outs: [u64; 2], width: u64, rows: u64) -> CallResult {
        let pitch = width.checked_next_multiple_of(PITCH_BYTES as u64).unwrap_or(u64::MAX);
        self.allocate(outs[0], pitch.saturating_mul(rows), MemoryKind::Device)?;
        self.give(outs[1], pitch)
    }

    pub(super) fn register(&mut self, address: u64, bytes: u64) -> CallResult {
        let range = address..address.saturating_add(bytes);
        if address == 0 || bytes == 0 || bytes > CARD_BYTES as u64 {
            return Err(CudaStatus::INVALID_VALUE.because("it is given no memory"));
        }
        if self.simulator.memory().mapped_in(range.clone()).next().is_some() {
            return Err(CudaStatus::ALREADY_REGISTERED.because("CUDA has this memory already"));
        }
        self.take_from_host(address, 1)?;
        self.take_from_host(range.end - 1, 1)?;
        let region = self.add_allocation(MemoryKind::Registered, bytes as usize, address)?;
        self.simulator.map(region, address, range);
        self.allocations[region].address = address;
        self.share_with_host(region)
    }

    pub(super) fn unregister(&mut self, address: u64) -> CallResult {
        match self.holder(address) {
            Some((region, found)) if found.kind == MemoryKind::Registered => {
                self.wait_for_device()?;
                self.release(region)
            }
            _ => Err(CudaStatus::NOT_REGISTERED.because("this memory was never registered")),
        }
    }

    /// The allocation that a call may free, if it is one of `kinds`. Null is nothing to free.
    fn to_free(&self, address: u64, kinds: &[MemoryKind]) -> CallResult<Option<RegionId>> {
        if address == 0 {
            return Ok(None);
        }
        let refuse = |why: String| CudaStatus::INVALID_VALUE.because(why);
        let Some((region, offset)) = self.resolve(address) else {
            return Err(refuse("the pointer is to no memory that CUDA allocated".into()));
        };
        let allocation = &self.allocations[region];
        let name = &allocation.name;
        let failure = if let Some(freed_at) = &allocation.freed_at {
            refuse(format!("`{name}` has been freed already"))
                .with_place(freed_at, allocation.freed_label())
        } else if !kinds.contains(&allocation.kind) {
            let failure = refuse(format!("`{name}` is {}", allocation.kind.phrase()));
            match allocation.kind {
                MemoryKind::Pinned => failure.with_note("free it with `cudaFreeHost`"),
                MemoryKind::Device | MemoryKind::Managed => {
                    failure.with_note("free it with `cudaFree`")
                }
                _ => failure,
            }
        } else if offset != 0 {
            refuse(format!("the pointer is {offset} bytes from the start of `{name}`"))
        } else {
            return Ok(Some(region));
        };
        Err(failure.with_place(&allocation.place, allocation.origin_label()))
    }

    pub(super) fn free(&mut self, address: u64, kinds: &[MemoryKind]) -> CallResult {
        let Some(region) = self.to_free(address, kinds)? else { return Ok(()) };
        if self.allocations[region].is_stream_ordered {
            self.check_beside_host(&self.work_on_all(region, WorkKind::Release));
        } else {
            self.wait_for_device()?;
        }
        self.release(region)
    }

    /// It does not wait, so it races as a write would.
    pub(super) fn free_in_stream(&mut self, address: u64, stream: u64) -> CallResult {
        let stream = self.stream(stream)?;
        let Some(region) = self.to_free(address, &[MemoryKind::Device])? else { return Ok(()) };
        self.issue(stream, self.work_on_all(region, WorkKind::Release))?;
        self.release(region)
    }

    fn work_on_all(&self, region: RegionId, kind: WorkKind) -> Work {
        let mut accesses = Accesses::default();
        accesses.add(region, AccessKind::Write, ByteSet::from(0..self.allocations[region].bytes));
        Work { kind, ..self.work_of_call(accesses) }
    }

    pub(super) fn work_of_call(&self, accesses: Accesses) -> Work {
        Work {
            name: self.request.function.as_str().into(),
            place: self.place.clone(),
            accesses: Rc::new(accesses),
            kind: WorkKind::Transfer,
        }
    }

    pub(super) fn release(&mut self, region: RegionId) -> CallResult {
        self.stop_sharing(region)?;
        self.memo.forget(region);
        self.record.forget(region);
        let allocation = &mut self.allocations[region];
        allocation.freed_at = Some(self.place.clone());
        self.simulator.free(region);
        // The program may use its own memory again.
        if allocation.kind == MemoryKind::Registered {
            self.simulator.unmap(region);
        }
        Ok(())
    }

    pub(super) fn memory_info(&mut self, available: u64, total: u64) -> CallResult {
        let (used, all) = (self.simulator.memory().total_bytes(), self.options.limits.device_bytes);
        self.give(available, all.saturating_sub(used) as u64)?;
        self.give(total, all as u64)
    }

    pub(super) fn device_pointer(&mut self, out: u64, address: u64) -> CallResult {
        match self.holder(address) {
            Some((_, found)) if !found.kind.is_device_only() => self.give(out, address),
            _ => Err(CudaStatus::INVALID_VALUE.because("the memory is not pinned")),
        }
    }

    /// `outs` are the fields `type`, `device`, `devicePointer` and `hostPointer`.
    pub(super) fn pointer_attributes(&mut self, address: u64, outs: [u64; 4]) -> CallResult {
        let (memory_type, device, on_device, on_host) = match self.holder(address) {
            None => (0, -2, 0, address),
            Some((_, found)) if found.kind.is_on_host() => (1, 0, address, address),
            Some((_, found)) if found.kind.is_managed() => (3, 0, address, address),
            Some(_) => (2, 0, address, 0),
        };
        self.give::<i32>(outs[0], memory_type)?;
        self.give::<i32>(outs[1], device)?;
        self.give(outs[2], on_device)?;
        self.give(outs[3], on_host)
    }

    /// A prefetch or advice moves nothing here.
    pub(super) fn require_managed(&self, address: u64, bytes: u64) -> CallResult {
        match self.holder(address) {
            Some((_, found)) if found.kind.is_managed() => {
                self.side(address, bytes, "memory").map(drop)
            }
            _ => Err(CudaStatus::INVALID_VALUE.because("the memory is not managed")),
        }
    }
}
