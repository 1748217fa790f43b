//! Device memory, as separate regions that each know their name and bounds.

use std::ops::Range;
use std::sync::Arc;

use super::region::{JUNK, Region, Storage, fill_with_junk};
use crate::base::value::bits_of;
use crate::engine::ptx::program::layout;

pub type RegionId = usize;

#[derive(Debug)]
pub struct Memory {
    pub regions: Vec<Region>,
    /// Where in [`JUNK`] the next region's contents start.
    junk_used: usize,
    total_bytes: usize,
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

impl Default for Memory {
    fn default() -> Memory {
        let mut memory =
            Memory { regions: Vec::new(), junk_used: 0, total_bytes: 0, mappings: Vec::new() };
        memory.add("".into(), Storage::Nowhere, 0);
        memory
    }
}

impl Memory {
    /// Adds a region full of junk, or of zeros if it is static.
    pub fn add(&mut self, name: Arc<str>, storage: Storage, extent: usize) -> RegionId {
        let junk_start = self.take_junk(if storage == Storage::Buffer { extent } else { 0 });
        self.regions.push(Region::new(name, storage, extent, junk_start));
        self.total_bytes += extent;
        self.regions.len() - 1
    }

    pub fn free(&mut self, region: RegionId) {
        let freed = Region::new(self.regions[region].name.clone(), Storage::Freed, 0, 0);
        self.total_bytes -= std::mem::replace(&mut self.regions[region], freed).extent;
    }

    /// Removes the regions from `first` on.
    pub(super) fn truncate(&mut self, first: RegionId) {
        self.total_bytes -= self.regions.drain(first..).map(|region| region.extent).sum::<usize>();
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
        self.total_bytes
    }

    /// Lengthens a block's own region, with junk.
    pub(super) fn grow(&mut self, region: RegionId, len: usize) {
        let size = self.regions[region].size();
        if size < len {
            let junk_start = self.take_junk(len - size);
            self.regions[region].bytes.resize(len, 0);
            fill_with_junk(&mut self.regions[region].bytes[size..], junk_start);
        }
    }

    fn take_junk(&mut self, bytes: usize) -> usize {
        let next = (self.junk_used + bytes).next_multiple_of(8) % JUNK.len();
        std::mem::replace(&mut self.junk_used, next)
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
