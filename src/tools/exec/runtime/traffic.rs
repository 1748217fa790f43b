//! The values that cross between the host and the kernels, in order, for a caller who wants to know
//! on which side a result was computed.
//!
//! Lineage cannot say that, since a count or an index owes nothing to the values that chose it. So
//! this only keeps, for each byte of device memory, whether the host or a kernel wrote it last.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Runtime;
use super::allocations::Allocations;
use super::status::CallResult;
use crate::base::value::{Column, Type, Value};
use crate::engine::observers::accesses::{AccessKind, Accesses};
use crate::engine::sim::RegionId;
use crate::tools::exec::program::ProgramMemory;

const MAX_LOGGED_BYTES: usize = 256 << 20;

#[derive(Clone, Copy)]
pub enum TrafficMode<'a> {
    Ignore,
    /// An array of no known type is taken to hold these.
    Log(Type),
    /// In the first `crossings`, the host gets this byte in place of each that a kernel wrote.
    Spoil {
        byte: u8,
        crossings: usize,
    },
    /// The host gets what it fetched in another run.
    Replay(&'a HostTraffic),
}

#[derive(Default)]
pub struct HostTraffic {
    pub crossings: Vec<Crossing>,
    /// How many of the values that the host uploaded were read by a kernel.
    pub uploads_read: usize,
    /// There was too much to keep.
    pub is_incomplete: bool,
    /// The bytes of each fetch, by its place among the crossings.
    fetched: FxHashMap<usize, Vec<u8>>,
}

pub enum Crossing {
    Upload(Vec<f64>),
    /// The numbers among a launch's arguments.
    Arguments(Vec<f64>),
    /// The values that the host went on to read, each with whether a kernel wrote it. Only a fetch
    /// from memory that kernels have had their turn at is logged.
    Fetch(Vec<(f64, bool)>),
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Writer {
    /// Also a memset, and an upload once a kernel has read it.
    #[default]
    Other,
    Upload,
    Kernel,
}

#[derive(Default)]
struct LoggedArray {
    /// As far as any byte has been written.
    writers: Vec<Writer>,
    /// A kernel has been given it since the host last filled a part of it.
    is_offered: bool,
    uploaded_bytes_read: usize,
}

impl LoggedArray {
    fn writers(&mut self, bytes: Range<usize>) -> &mut [Writer] {
        self.writers.resize(self.writers.len().max(bytes.end), Writer::Other);
        &mut self.writers[bytes]
    }
}

/// An array's type may be learnt later, so its bytes are kept.
enum RawCrossing {
    Upload(RegionId, Vec<u8>),
    Arguments(Vec<f64>),
    Fetch { region: RegionId, bytes: Vec<u8>, writers: Vec<Writer>, read: Vec<Range<usize>> },
}

pub struct TrafficLog<'a> {
    mode: TrafficMode<'a>,
    arrays: FxHashMap<RegionId, LoggedArray>,
    crossings: Vec<RawCrossing>,
    logged_bytes: usize,
}

impl<'a> TrafficLog<'a> {
    pub fn new(mode: TrafficMode<'a>) -> Option<TrafficLog<'a>> {
        let log = TrafficLog {
            mode,
            arrays: FxHashMap::default(),
            crossings: Vec::new(),
            logged_bytes: 0,
        };
        (!matches!(mode, TrafficMode::Ignore)).then_some(log)
    }

    fn array(&mut self, region: RegionId) -> &mut LoggedArray {
        self.arrays.entry(region).or_default()
    }

    /// Returns its place, if there is room.
    fn push(&mut self, crossing: RawCrossing, bytes: usize) -> Option<usize> {
        self.logged_bytes += bytes + size_of::<RawCrossing>();
        (self.logged_bytes <= MAX_LOGGED_BYTES).then(|| {
            self.crossings.push(crossing);
            self.crossings.len() - 1
        })
    }

    pub fn fill(&mut self, region: RegionId, bytes: Range<usize>) {
        let array = self.array(region);
        array.writers(bytes).fill(Writer::Other);
        array.is_offered = false;
    }

    pub fn upload(&mut self, region: RegionId, offset: usize, bytes: &[u8]) {
        self.array(region).writers(offset..offset + bytes.len()).fill(Writer::Upload);
        self.push(RawCrossing::Upload(region, bytes.to_vec()), bytes.len());
    }

    pub fn copy(&mut self, (to, offset): (RegionId, usize), from: RegionId, bytes: Range<usize>) {
        let source = self.array(from);
        let (writers, is_offered) = (source.writers(bytes).to_vec(), source.is_offered);
        let target = self.array(to);
        target.writers(offset..offset + writers.len()).copy_from_slice(&writers);
        target.is_offered = is_offered;
    }

    pub fn before_launch(&mut self, regions: &[RegionId], numbers: &[Value]) {
        regions.iter().for_each(|&region| self.array(region).is_offered = true);
        self.push(RawCrossing::Arguments(numbers.iter().map(|it| it.to_f64()).collect()), 0);
    }

    pub fn after_launch(&mut self, accesses: &Accesses) {
        for region in accesses.regions() {
            let array = self.array(region);
            let runs = || accesses.runs(region, 0..usize::MAX);
            for (_, run) in runs().filter(|(how, _)| *how != AccessKind::Write) {
                let uploaded = array.writers(run).iter_mut().filter(|it| **it == Writer::Upload);
                let count = uploaded.map(|writer| *writer = Writer::Other).count();
                array.uploaded_bytes_read += count;
            }
            for (_, run) in runs().filter(|(how, _)| *how != AccessKind::Read) {
                array.writers(run).fill(Writer::Kernel);
            }
        }
    }

    /// The array is freed.
    pub fn forget(&mut self, region: RegionId) {
        self.array(region).writers = Vec::new();
    }

    pub fn note_reads(&mut self, crossing: usize, runs: Vec<Range<usize>>) {
        if let RawCrossing::Fetch { read, .. } = &mut self.crossings[crossing] {
            *read = runs;
        }
    }

    pub fn finish(self, allocations: &Allocations) -> HostTraffic {
        let TrafficMode::Log(usual) = self.mode else { return HostTraffic::default() };
        let ty = |region| allocations.get(region).and_then(|it| it.element).unwrap_or(usual);
        let mut fetched = FxHashMap::default();
        let typed = |(place, crossing)| match crossing {
            RawCrossing::Arguments(numbers) => Crossing::Arguments(numbers),
            RawCrossing::Upload(region, bytes) => {
                Crossing::Upload(Column { ty: ty(region), bytes }.floats().collect())
            }
            RawCrossing::Fetch { region, bytes, writers, read } => {
                let values = Column { ty: ty(region), bytes };
                let size = values.ty.size();
                let elements = |run: Range<usize>| run.start.div_ceil(size)..run.end.div_ceil(size);
                let read = read.into_iter().flat_map(elements).filter(|&at| at < values.len());
                let value = |at| (values.get(at).to_f64(), writers[at * size] == Writer::Kernel);
                let read = read.map(value).collect();
                fetched.insert(place, values.bytes);
                Crossing::Fetch(read)
            }
        };
        let arrays = self.arrays.iter();
        HostTraffic {
            crossings: self.crossings.into_iter().enumerate().map(typed).collect(),
            uploads_read: arrays.map(|(&at, it)| it.uploaded_bytes_read / ty(at).size()).sum(),
            is_incomplete: self.logged_bytes > MAX_LOGGED_BYTES,
            fetched,
        }
    }
}

impl<P: ProgramMemory> Runtime<'_, P> {
    /// The host has these bytes at `address` now. Returns their place, if they are logged.
    pub(super) fn log_fetch(
        &mut self,
        region: RegionId,
        range: Range<usize>,
        address: u64,
    ) -> CallResult<Option<usize>> {
        let Some(log) = &mut self.traffic else { return Ok(None) };
        let array = log.array(region);
        let writers = array.writers(range.clone()).to_vec();
        if !array.is_offered && !writers.contains(&Writer::Kernel) {
            return Ok(None);
        }
        let mut bytes = self.simulator.memory().regions[region].bytes[range.clone()].to_vec();
        let place = log.crossings.len();
        match log.mode {
            TrafficMode::Spoil { byte, crossings } if place < crossings => {
                let made = bytes.iter_mut().zip(&writers).filter(|(_, it)| **it == Writer::Kernel);
                made.for_each(|(own, _)| *own = byte);
                self.program.write(address, &bytes)?;
            }
            TrafficMode::Replay(other) => {
                let earlier = other.fetched.get(&place).filter(|it| it.len() == bytes.len());
                self.program.write(address, earlier.unwrap_or(&bytes))?;
            }
            _ => {}
        }
        Ok(log.push(RawCrossing::Fetch { region, bytes, writers, read: Vec::new() }, range.len()))
    }
}
