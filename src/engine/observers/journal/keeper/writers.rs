//! Which record last wrote each byte of memory.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::engine::observers::journal::{NO_VALUE, ValueId};
use crate::engine::sim::RegionId;

/// Kept by the page, since a kernel may touch a few elements of a vast array.
const PAGE_BYTES: usize = 256;

#[derive(Default)]
pub struct Writers {
    regions: FxHashMap<RegionId, FxHashMap<usize, Box<[ValueId; PAGE_BYTES]>>>,
    /// Of memory, over all the pages.
    pub bytes_covered: usize,
}

impl Writers {
    pub fn get(&self, region: RegionId, bytes: Range<usize>) -> impl Iterator<Item = ValueId> {
        let pages = self.regions.get(&region);
        pieces(bytes).flat_map(move |(page, within)| {
            let page = pages.and_then(|pages| pages.get(&page));
            within.map(move |at| page.map_or(NO_VALUE, |page| page[at]))
        })
    }

    pub fn set(&mut self, region: RegionId, bytes: Range<usize>, writer: ValueId) {
        let pages = self.regions.entry(region).or_default();
        for (page, within) in pieces(bytes) {
            if writer == NO_VALUE && !pages.contains_key(&page) {
                continue;
            }
            let page = pages.entry(page).or_insert_with(|| {
                self.bytes_covered += PAGE_BYTES;
                Box::new([NO_VALUE; PAGE_BYTES])
            });
            page[within].fill(writer);
        }
    }

    pub fn forget(&mut self, region: RegionId) {
        self.bytes_covered -= PAGE_BYTES * self.regions.remove(&region).map_or(0, |it| it.len());
    }
}

/// Each page that has some of `bytes`, and where they lie in it.
fn pieces(bytes: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    (bytes.start / PAGE_BYTES..bytes.end.div_ceil(PAGE_BYTES)).map(move |page| {
        let first = page * PAGE_BYTES;
        (page, bytes.start.saturating_sub(first)..PAGE_BYTES.min(bytes.end - first))
    })
}
