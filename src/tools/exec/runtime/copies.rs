//! Copies and memsets: what CUDA refuses, what it waits for, and the bytes that move.
//!
//! Every copy is one of rows. Which calls wait for their stream was measured on a GPU: a plain copy
//! does unless it stays in device memory, and an asynchronous one only if it ends in pageable memory
//! or never involves the device. A plain copy from pageable memory to the device's waits for earlier
//! work, and returns once its own bytes are on their way.

use super::Runtime;
use super::allocations::MemoryKind;
use super::status::{CallResult, CudaStatus};
use super::transfers::PIECE_BYTES;
use crate::engine::observers::accesses::{AccessKind, Accesses, ByteSet};
use crate::engine::sim::RegionId;
use crate::tools::exec::program::ProgramMemory;

/// As much as a warp moves with one instruction.
const BYTES_A_STEP: u64 = 128;
/// The time that a larger copy or memset takes is the device's, and not the host's.
const BRIEF_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub struct PitchedRows {
    pub address: u64,
    pub pitch: u64,
    pub width: u64,
    pub count: u64,
}

impl PitchedRows {
    pub fn flat(address: u64, bytes: u64) -> PitchedRows {
        PitchedRows { address, pitch: bytes, width: bytes, count: 1 }
    }

    fn span(self) -> u64 {
        self.pitch.saturating_mul(self.count - 1).saturating_add(self.width)
    }

    fn is_dense(self) -> bool {
        self.pitch == self.width || self.count == 1
    }

    fn joined(self) -> PitchedRows {
        PitchedRows::flat(self.address, self.width.saturating_mul(self.count))
    }

    fn bytes_from(self, offset: usize) -> ByteSet {
        ByteSet::rows(offset, self.pitch as usize, self.width as usize, self.count as usize)
    }
}

/// A `cudaMemcpyKind`.
#[derive(Clone, Copy, PartialEq, Eq, strum::FromRepr, strum::Display)]
#[strum(prefix = "cudaMemcpy")]
pub enum CopyDirection {
    HostToHost,
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
    Default,
}

impl CopyDirection {
    pub fn of(kind: u64) -> CallResult<CopyDirection> {
        CopyDirection::from_repr(kind as usize)
            .ok_or_else(|| CudaStatus::INVALID_DIRECTION.because(format!("{kind} is no direction")))
    }
}

/// One end of a copy.
#[derive(Clone, Copy)]
pub enum CopyEnd {
    Pageable,
    Allocated { region: RegionId, offset: usize, kind: MemoryKind },
}

impl CopyEnd {
    fn kind(self) -> Option<MemoryKind> {
        if let CopyEnd::Allocated { kind, .. } = self { Some(kind) } else { None }
    }

    /// Where it lies, if the simulator's copy is the one to use.
    fn on_device(self) -> Option<(RegionId, usize)> {
        match self {
            CopyEnd::Allocated { region, offset, kind } if !kind.is_on_host() => {
                Some((region, offset))
            }
            _ => None,
        }
    }
}

impl<P: ProgramMemory> Runtime<'_, P> {
    /// Finds `bytes` bytes at an address. `role` is what a refusal calls them.
    pub(super) fn side(&self, address: u64, bytes: u64, role: &str) -> CallResult<CopyEnd> {
        if address == 0 {
            return Err(CudaStatus::INVALID_VALUE.because(format!("the {role} is a null pointer")));
        }
        let Some((region, offset)) = self.resolve(address) else { return Ok(CopyEnd::Pageable) };
        let allocation = &self.allocations[region];
        allocation.require_live()?;
        let (name, size) = (&allocation.name, allocation.bytes);
        let why = match u64::try_from(offset) {
            Ok(start) if start.saturating_add(bytes) <= size as u64 => {
                return Ok(CopyEnd::Allocated {
                    region,
                    offset: start as usize,
                    kind: allocation.kind,
                });
            }
            Ok(0) => format!("it needs {bytes} bytes of `{name}`, which has {size}"),
            Ok(_) => {
                format!("it needs {bytes} bytes from byte {offset} of `{name}`, which has {size}")
            }
            Err(_) => format!("the {role} starts {} bytes before `{name}`", offset.unsigned_abs()),
        };
        Err(CudaStatus::INVALID_VALUE
            .because(why)
            .with_place(&allocation.place, allocation.origin_label()))
    }

    /// With no `stream`, it is a plain `cudaMemcpy`.
    pub(super) fn copy(
        &mut self,
        to: PitchedRows,
        from: PitchedRows,
        kind: u64,
        stream: Option<u64>,
    ) -> CallResult {
        let direction = CopyDirection::of(kind)?;
        let queue = self.stream(stream.unwrap_or(0))?;
        if to.width == 0 || to.count == 0 {
            return Ok(());
        }
        if to.width > to.pitch.min(from.pitch) {
            let why = format!("a row of {} bytes is wider than its pitch", to.width);
            return Err(CudaStatus::INVALID_PITCH.because(why));
        }
        let target = self.side(to.address, to.span(), "destination")?;
        let source = self.side(from.address, from.span(), "source")?;
        self.check_direction(direction, (target, to), (source, from))?;
        self.start_moving(to);

        let mut accesses = Accesses::default();
        for (end, rows, how) in [(source, from, AccessKind::Read), (target, to, AccessKind::Write)]
        {
            if let CopyEnd::Allocated { region, offset, .. } = end {
                accesses.add(region, how, rows.bytes_from(offset));
            }
        }
        let is_staged =
            source.kind().is_none() && target.kind().is_some_and(MemoryKind::is_device_only);
        if is_staged && stream.is_none() {
            self.wait_for_stream(queue)?;
        }
        self.issue(queue, self.work_of_call(accesses))?;
        if self.unseen_fault.is_none() {
            self.move_rows((target, to), (source, from))?;
        }
        let waits = match stream {
            None if is_staged => false,
            None => ![target, source]
                .iter()
                .all(|end| end.kind().is_some_and(MemoryKind::is_device_only)),
            Some(_) => {
                target.kind().is_none() || target.on_device().or(source.on_device()).is_none()
            }
        };
        if waits { self.wait_for_stream(queue) } else { Ok(()) }
    }

    fn start_moving(&mut self, rows: PitchedRows) {
        let bytes = rows.joined().width;
        self.launches.device_time += bytes.div_ceil(BYTES_A_STEP);
        self.count_as_copying(bytes);
    }

    /// The rest of this call works on so many bytes of the device's.
    pub(super) fn count_as_copying(&mut self, bytes: u64) {
        if bytes > BRIEF_BYTES {
            self.program.count_as_copying(true);
        }
    }

    /// CUDA minds only an end that is said to be on the device, and is pageable.
    fn check_direction(
        &self,
        direction: CopyDirection,
        (target, to): (CopyEnd, PitchedRows),
        (source, from): (CopyEnd, PitchedRows),
    ) -> CallResult {
        use CopyDirection::{DeviceToDevice, DeviceToHost, HostToDevice};
        let (role, address, other) = match (direction, target, source) {
            (HostToDevice | DeviceToDevice, CopyEnd::Pageable, _) => {
                ("destination", to.address, source)
            }
            (DeviceToHost | DeviceToDevice, _, CopyEnd::Pageable) => {
                ("source", from.address, target)
            }
            _ => return Ok(()),
        };
        let why = format!("its {role} is host memory, but the direction is `{direction}`");
        let failure = CudaStatus::INVALID_VALUE.because(why);
        Err(if self.modules.variable_at(address).is_some() {
            failure.with_note(
                "on the host, a device variable's name is only a handle: use `cudaMemcpyToSymbol` \
                 or `cudaMemcpyFromSymbol`",
            )
        } else if other.on_device().is_some() && direction != DeviceToDevice {
            failure.with_note("the destination comes first, and the source second")
        } else {
            failure
        })
    }

    fn move_rows(
        &mut self,
        (target, to): (CopyEnd, PitchedRows),
        (source, from): (CopyEnd, PitchedRows),
    ) -> CallResult {
        let is_dense = to.is_dense() && from.is_dense();
        let [to, from] = [to, from].map(|rows| if is_dense { rows.joined() } else { rows });
        let room = match target {
            CopyEnd::Pageable => self.host_room(to.address, to.span(), AccessKind::Write)?,
            CopyEnd::Allocated { .. } => to.span(),
        };
        if let CopyEnd::Pageable = source {
            self.host_room(from.address, from.span(), AccessKind::Read)?;
        }
        for (region, _) in [target, source].into_iter().filter_map(CopyEnd::on_device) {
            self.pull(region)?;
        }
        for row in 0..to.count {
            let [to_step, from_step] = [to, from].map(|rows| row * rows.pitch);
            let [to_address, from_address] = [to.address + to_step, from.address + from_step];
            let width = to.width.min(room.saturating_sub(to_step)) as usize;
            if width == 0 {
                break;
            }
            let target = target.on_device().map(|(region, at)| (region, at + to_step as usize));
            let source = source.on_device().map(|(region, at)| (region, at + from_step as usize));
            match (target, source) {
                (Some((to, to_offset)), Some((from, from_offset))) => {
                    let contents = self.simulator.snapshot(from, from_offset..from_offset + width);
                    self.simulator.restore(to, to_offset, &contents);
                    self.record.copy((to, to_offset), from, from_offset..from_offset + width);
                }
                (Some((region, offset)), None) => {
                    self.upload(region, offset..offset + width, from_address)?
                }
                (None, Some((region, offset))) => {
                    self.fetch(region, offset..offset + width, to_address)?
                }
                (None, None) => {
                    for start in (0..width as u64).step_by(PIECE_BYTES) {
                        let piece = PIECE_BYTES.min(width - start as usize);
                        let bytes = self.take_from_host(from_address + start, piece)?;
                        self.hand_to_host(to_address + start, &bytes)?;
                    }
                }
            }
        }
        target.on_device().map_or(Ok(()), |(region, offset)| self.filled(region, offset, to))
    }

    fn filled(&mut self, region: RegionId, offset: usize, rows: PitchedRows) -> CallResult {
        let bytes = offset..offset + rows.span() as usize;
        self.allocations[region].last_filled = Some((self.place.clone(), bytes.clone()));
        self.push(region, bytes)
    }

    pub(super) fn set(&mut self, rows: PitchedRows, value: u8, stream: Option<u64>) -> CallResult {
        let queue = self.stream(stream.unwrap_or(0))?;
        if rows.width == 0 || rows.count == 0 {
            return Ok(());
        }
        if rows.width > rows.pitch {
            let why = format!("a row of {} bytes is wider than its pitch", rows.width);
            return Err(CudaStatus::INVALID_VALUE.because(why));
        }
        let end = self.side(rows.address, rows.span(), "destination")?;
        let CopyEnd::Allocated { region, offset, kind } = end else {
            return Err(CudaStatus::INVALID_VALUE.because("its destination is host memory"));
        };
        self.start_moving(rows);
        let mut accesses = Accesses::default();
        accesses.add(region, AccessKind::Write, rows.bytes_from(offset));
        self.issue(queue, self.work_of_call(accesses))?;
        let rows = if rows.is_dense() { rows.joined() } else { rows };
        self.pull(region)?;
        for start in (0..rows.count).map(|row| offset + (row * rows.pitch) as usize) {
            let bytes = start..start + rows.width as usize;
            self.record.overwrite(region, &bytes);
            self.simulator.fill(region, bytes, value);
        }
        self.filled(region, offset, rows)?;
        let waits = stream.is_none() && !kind.is_device_only();
        if waits { self.wait_for_stream(queue) } else { Ok(()) }
    }

    /// The address at an offset into a symbol, for a copy that goes `direction` or stays on the
    /// device.
    pub(super) fn symbol_side(
        &mut self,
        symbol: u64,
        offset: u64,
        kind: u64,
        direction: CopyDirection,
    ) -> CallResult<u64> {
        let region = self.variable(symbol)?;
        let given = CopyDirection::of(kind)?;
        if ![direction, CopyDirection::DeviceToDevice, CopyDirection::Default].contains(&given) {
            return Err(
                CudaStatus::INVALID_DIRECTION.because(format!("its direction cannot be `{given}`"))
            );
        }
        let allocation = &self.allocations[region];
        if offset > allocation.bytes as u64 {
            let why = format!("byte {offset} lies past the end of `{}`", allocation.name);
            return Err(CudaStatus::INVALID_VALUE.because(why));
        }
        Ok(allocation.address + offset)
    }
}
