//! Device memory, as separate regions that each know their name and bounds.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::base::value::bits_of;
use crate::engine::ptx::program::layout;

pub type RegionId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Region 0, which stands for every address that belongs to no array.
    Nowhere,
    /// Allocated by the host.
    Buffer,
    /// A buffer that the host has freed. It has no bytes left.
    Freed,
    /// A `__device__` or `__constant__` variable, or a kernel's parameter: set before any thread runs.
    Static,
    Shared,
    DynamicShared,
    /// The stacks of a block's threads, interleaved eight bytes at a time so that they can grow.
    Local,
}

impl Storage {
    pub fn is_shared(self) -> bool {
        matches!(self, Storage::Shared | Storage::DynamicShared)
    }
}

#[derive(Debug)]
pub struct Region {
    pub name: Arc<str>,
    pub storage: Storage,
    pub bytes: Vec<u8>,
    /// How many bytes a thread may address.
    pub extent: usize,
    pub is_constant: bool,
    /// The shared memory that the driver keeps for cooperative groups.
    pub is_reserved: bool,
    /// `None` if it is aligned for any access.
    pub alignment: Option<Alignment>,
}

/// What a variable's address is a multiple of.
#[derive(Clone, Copy, Debug)]
pub struct Alignment {
    /// All that is promised.
    pub declared: usize,
    /// What it gets on an H200.
    pub placed: usize,
}

impl Alignment {
    /// What the driver gives each `__device__` variable, and the first of those that are packed.
    const OF_ALLOCATION: usize = 256;

    pub(super) fn alone(declared: usize) -> Alignment {
        Alignment::packed_after([], declared)
    }

    /// Shared and constant variables lie end to end. `before` has the size and alignment of each.
    pub(super) fn packed_after(
        before: impl IntoIterator<Item = (usize, usize)>,
        declared: usize,
    ) -> Alignment {
        let place = |end: usize, (bytes, align): (usize, usize)| {
            (end.next_multiple_of(align) + bytes) % Alignment::OF_ALLOCATION
        };
        let start = before.into_iter().fold(0, place).next_multiple_of(declared);
        Alignment { declared, placed: 1 << (start | Alignment::OF_ALLOCATION).trailing_zeros() }
    }
}

impl Region {
    fn new(name: Arc<str>, storage: Storage, bytes: Vec<u8>, extent: usize) -> Region {
        Region {
            name,
            storage,
            bytes,
            extent,
            is_constant: false,
            is_reserved: false,
            alignment: None,
        }
    }

    #[inline(always)]
    pub fn load(&self, at: usize, width: usize) -> u64 {
        bits_of(&self.bytes[at..at + width])
    }

    /// Loads one element for each cell, one after another.
    #[inline(always)]
    pub(super) fn load_run(&self, at: usize, width: usize, cells: &mut [u64]) {
        let bytes = &self.bytes[at..at + width * cells.len()];
        // A width that is known when compiling makes a copy into one instruction.
        match width {
            8 => load_each(bytes, 8, cells),
            4 => load_each(bytes, 4, cells),
            _ => load_each(bytes, width, cells),
        }
    }

    #[inline(always)]
    pub(super) fn store_run(&mut self, at: usize, width: usize, cells: &[u64]) {
        let bytes = &mut self.bytes[at..at + width * cells.len()];
        match width {
            8 => store_each(bytes, 8, cells),
            4 => store_each(bytes, 4, cells),
            _ => store_each(bytes, width, cells),
        }
    }

    #[inline(always)]
    pub(super) fn store(&mut self, at: usize, width: usize, bits: u64) {
        match width {
            8 => self.bytes[at..at + 8].copy_from_slice(&bits.to_le_bytes()),
            4 => self.bytes[at..at + 4].copy_from_slice(&bits.to_le_bytes()[..4]),
            _ => self.bytes[at..at + width].copy_from_slice(&bits.to_le_bytes()[..width]),
        }
    }
}

#[inline(always)]
fn load_each(bytes: &[u8], width: usize, cells: &mut [u64]) {
    for (cell, element) in cells.iter_mut().zip(bytes.chunks_exact(width)) {
        *cell = bits_of(element);
    }
}

#[inline(always)]
fn store_each(bytes: &mut [u8], width: usize, cells: &[u64]) {
    for (cell, element) in cells.iter().zip(bytes.chunks_exact_mut(width)) {
        element.copy_from_slice(&cell.to_le_bytes()[..width]);
    }
}

#[derive(Debug)]
pub struct Memory {
    pub regions: Vec<Region>,
    /// Where in [`JUNK`] the next region's contents start.
    junk_used: usize,
    /// In order of address.
    mappings: Vec<Mapping>,
}

/// A region's place among a host process's addresses.
#[derive(Debug)]
struct Mapping {
    region: RegionId,
    base: u64,
    nearest: Range<u64>,
}

/// What unwritten memory holds. Each word reads as a float between 2 and 4 in size, and each pair
/// of words as such a double, so that a wrong answer looks like an answer.
static JUNK: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut rng = ChaCha8Rng::seed_from_u64(0x5EED);
    (0..2 * 1021).flat_map(|_| (rng.next_u32() & 0x803F_FFFF | 0x4000_0000).to_le_bytes()).collect()
});

impl Default for Memory {
    fn default() -> Memory {
        let mut memory = Memory { regions: Vec::new(), junk_used: 0, mappings: Vec::new() };
        memory.add("".into(), Storage::Nowhere, 0);
        memory
    }
}

impl Memory {
    /// Adds a region full of junk, or of zeros if it is static.
    pub fn add(&mut self, name: Arc<str>, storage: Storage, extent: usize) -> RegionId {
        let bytes = if storage == Storage::Static { vec![0; extent] } else { Vec::new() };
        self.regions.push(Region::new(name, storage, bytes, extent));
        let region = self.regions.len() - 1;
        if storage == Storage::Buffer {
            self.grow(region, extent);
        }
        region
    }

    pub fn free(&mut self, region: RegionId) {
        let name = self.regions[region].name.clone();
        self.regions[region] = Region::new(name, Storage::Freed, Vec::new(), 0);
    }

    /// Puts a region at a second address, `base`, which a host process can use too. Addresses in
    /// `nearest` count as its own, in bounds or not.
    pub fn map(&mut self, region: RegionId, base: u64, nearest: Range<u64>) {
        let index = self.mappings.partition_point(|other| other.base < base);
        self.mappings.insert(index, Mapping { region, base, nearest });
    }

    pub fn unmap(&mut self, region: RegionId) {
        self.mappings.retain(|mapping| mapping.region != region);
    }

    /// The mappings that end after an address.
    fn mappings_from(&self, address: u64) -> &[Mapping] {
        &self.mappings[self.mappings.partition_point(|mapping| mapping.nearest.end <= address)..]
    }

    /// The regions that any of these addresses count as.
    pub fn mapped_in(&self, addresses: Range<u64>) -> impl Iterator<Item = RegionId> {
        let later = self.mappings_from(addresses.start).iter();
        later.take_while(move |next| next.nearest.start < addresses.end).map(|next| next.region)
    }

    pub fn total_bytes(&self) -> usize {
        self.regions.iter().fold(0, |total, region| total.saturating_add(region.extent))
    }

    pub(super) fn grow(&mut self, region: RegionId, len: usize) {
        let bytes = &mut self.regions[region].bytes;
        bytes.reserve(len.saturating_sub(bytes.len()));
        while bytes.len() < len {
            let junk = &JUNK[self.junk_used..];
            let taken = junk.len().min(len - bytes.len());
            bytes.extend_from_slice(&junk[..taken]);
            self.junk_used = (self.junk_used + taken).next_multiple_of(8) % JUNK.len();
        }
    }

    /// What a load yields from memory that is not there.
    pub fn junk_at(offset: i64) -> u64 {
        let at = (offset / 4).rem_euclid(JUNK.len() as i64 / 4 - 1) as usize * 4;
        bits_of(&JUNK[at..at + 8])
    }

    /// The region nearest to a global address, and the offset from its start.
    pub fn resolve(&self, address: u64) -> (RegionId, i64) {
        let Some(slot) = (address >> layout::GLOBAL_SLOT_BITS).checked_sub(layout::FIRST_SLOT)
        else {
            let mapping =
                self.mappings_from(address).first().filter(|next| next.nearest.start <= address);
            return mapping.map_or((0, address as i64), |mapping| {
                (mapping.region, address.wrapping_sub(mapping.base) as i64)
            });
        };
        let region = slot as usize;
        match self.regions.get(region).map(|region| region.storage) {
            Some(Storage::Buffer | Storage::Static | Storage::Freed) => {
                (region, address.wrapping_sub(layout::global_base(region)) as i64)
            }
            _ => (0, address as i64),
        }
    }
}
