//! Bytes that cross between the host and the device, and what can be wrong with them.

use std::ops::Range;

use super::Runtime;
use super::status::{CallResult, CudaStatus, Failure};
use super::traffic::{FetchSource, TrafficMode};
use crate::base::finding::{Finding, Kind};
use crate::base::value::{Element, to_bytes};
use crate::engine::observers::accesses::AccessKind;
use crate::engine::sim::RegionId;
use crate::tools::exec::program::{ByteSurvey, ProgramMemory};
use crate::tools::exec::result::{FetchPart, KnownArray};

/// A large copy passes through `lab` in pieces of this size.
pub const PIECE_BYTES: usize = 2 << 20;

/// A result that the host has, and may yet read.
pub struct AwaitedResult {
    addresses: Range<u64>,
    part: Option<FetchPart>,
    /// Its number in the log of traffic.
    download: Option<usize>,
}

fn unmapped() -> Failure {
    CudaStatus::INVALID_VALUE.because("it is given a pointer to memory that the host does not have")
}

impl<P: ProgramMemory> Runtime<'_, P> {
    /// Fills in a call's result.
    pub(super) fn give<T: Element>(&mut self, out: u64, value: T) -> CallResult {
        self.hand_to_host(out, &to_bytes(&[value]))
    }

    pub(super) fn hand_to_host(&mut self, address: u64, bytes: &[u8]) -> CallResult {
        if self.program.write(address, bytes)? { Ok(()) } else { Err(unmapped()) }
    }

    pub(super) fn take_from_host(&mut self, address: u64, len: usize) -> CallResult<Vec<u8>> {
        let mut bytes = vec![0; len];
        if self.program.read(address, &mut bytes)? { Ok(bytes) } else { Err(unmapped()) }
    }

    /// How many of `bytes` lie in the host's own array, as far as is known. CUDA does not check that.
    pub(super) fn host_room(
        &mut self,
        address: u64,
        bytes: u64,
        how: AccessKind,
    ) -> CallResult<u64> {
        let (name, extent) = match self.program.heap_block_at(address)? {
            Some(block) => ("the host's array".into(), block),
            None => match self.symbols.variable_at(address, &self.request.stack) {
                Some(variable) => (format!("`{}`", variable.name), variable.extent),
                None => return Ok(bytes),
            },
        };
        let room = extent.end - address;
        if bytes > room {
            let has = if address == extent.start { "has" } else { "has room for" };
            let message = format!(
                "`{}` {} {bytes} bytes of {name}, which {has} {room}",
                self.request.function,
                how.verb()
            );
            let mut finding = Finding::error(Kind::OutOfBounds, message);
            self.place.mark(&mut finding, format!("this goes {} bytes past the end", bytes - room));
            finding
                .notes
                .push("CUDA cannot see where the host's arrays end, and reports success".into());
            self.report(finding);
        }
        Ok(bytes.min(room))
    }

    pub(super) fn store_upload(&mut self, region: RegionId, offset: usize, bytes: &[u8]) {
        let bytes = &*self.traffic.upload(region, offset, bytes);
        self.record.overwrite(region, &(offset..offset + bytes.len()));
        self.simulator.store(region, offset, bytes);
        self.allocations[region].version += 1;
        self.record.upload(region, offset..offset + bytes.len(), &self.place);
        self.expose(bytes);
    }

    pub(super) fn upload(
        &mut self,
        region: RegionId,
        bytes: Range<usize>,
        from: u64,
    ) -> CallResult {
        self.record.overwrite(region, &bytes);
        // An experiment on the traffic needs each upload whole.
        let is_watched = !matches!(self.options.traffic, TrafficMode::Ignore);
        let mut buffer =
            vec![0; if is_watched { bytes.len() } else { bytes.len().min(PIECE_BYTES) }];
        for start in bytes.clone().step_by(buffer.len()) {
            buffer.truncate(bytes.end - start);
            if !self.program.read(from + (start - bytes.start) as u64, &mut buffer)? {
                return Err(unmapped());
            }
            self.store_upload(region, start, &buffer);
        }
        self.leave_junk_unwritten(region, &bytes, from, std::slice::from_ref(&bytes))
    }

    pub(super) fn fetch(&mut self, region: RegionId, bytes: Range<usize>, to: u64) -> CallResult {
        if !self.program.write(to, self.simulator.bytes(region, bytes.clone()))? {
            return Err(unmapped());
        }
        self.flag_fetched(region, &bytes, to)?;
        self.note_result(region, bytes, to, true)
    }

    pub(super) fn known_array(&self, region: RegionId) -> KnownArray {
        let allocation = &self.allocations[region];
        KnownArray { region, name: allocation.name.clone(), element: allocation.element }
    }

    /// The host has these bytes at `address` now, so what they hold counts as a result.
    pub(super) fn note_result(
        &mut self,
        region: RegionId,
        bytes: Range<usize>,
        address: u64,
        is_copy: bool,
    ) -> CallResult {
        let addresses = address..address + bytes.len() as u64;
        self.collect_reads(addresses.clone())?;
        let array = self.known_array(region);
        let source = FetchSource { region, element: array.element, launches: self.launches.count };
        let part =
            self.record.fetch(&mut self.simulator, array, bytes.clone(), &self.place, is_copy);
        if let Some(byte) = self.traffic.spoiler(source) {
            self.program.write(address, &vec![byte; bytes.len()])?;
        }
        let values = self.simulator.bytes(region, bytes.clone());
        let download = self.traffic.download(source, values);
        if part.is_some() || download.is_some() {
            self.awaited.push(AwaitedResult { addresses, part, download });
            self.program.await_reads(address, bytes.len())?;
        }
        Ok(())
    }

    /// Asks which of the results at these addresses the host has read.
    pub(super) fn collect_reads(&mut self, within: Range<u64>) -> CallResult {
        let overlaps = |result: &mut AwaitedResult| {
            result.addresses.start < within.end && within.start < result.addresses.end
        };
        for AwaitedResult { addresses, part, download } in self.awaited.extract_if(.., overlaps) {
            let bytes = (addresses.end - addresses.start) as usize;
            let runs = self.program.survey(addresses.start, bytes, ByteSurvey::Read)?;
            part.into_iter().for_each(|part| self.record.note_reads(part, &runs));
            if let Some(download) = download {
                self.traffic.note_reads(download, runs);
            }
        }
        Ok(())
    }
}
