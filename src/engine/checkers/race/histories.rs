//! The history of every element of every region.
//!
//! A reduction's input is by far its largest array, and each element is read by one thread. So until
//! a launch does more than that to a buffer, only those reads are kept, at a third of the size.

use super::access::Stamp;
use super::history::History;
use crate::engine::checkers::shadow::{Shadow, Shadows};
use crate::engine::sim::{Memory, RegionId, Spread, WarpAccess, lanes};

#[derive(Default)]
pub struct Histories {
    first_reads: Shadows<Stamp>,
    whole: Shadows<History>,
}

impl Histories {
    /// The regions from `first_own` on were the launch's own.
    pub fn end_launch(&mut self, first_own: RegionId) {
        self.first_reads.regions.clear();
        self.whole.regions.truncate(first_own);
    }

    pub fn forget(&mut self, region: RegionId) {
        self.first_reads.forget(region);
        self.whole.forget(region);
    }

    /// Notes the plain reads of `mask` at `time`. Returns the lanes that need whole histories.
    /// `replaces` says whether a lane's read can stand for an earlier one.
    #[inline(always)]
    pub fn note_first_reads(
        &mut self,
        warp_access: &WarpAccess,
        mask: u32,
        time: u32,
        replaces: impl Fn(usize, Stamp) -> bool,
        memory: &Memory,
    ) -> u32 {
        let region = warp_access.region;
        if self.whole.regions.get(region).is_some_and(|shadow| !shadow.cells.is_empty()) {
            return mask;
        }
        let width = warp_access.access.ty.bytes();
        let shadow = self.first_reads.fitted(region, width, memory);
        let are_unread = |cells: &[Stamp]| cells.iter().fold(0, |any, stamp| any | stamp.0) == 0;
        if let Spread::Contiguous(count) = warp_access.spread {
            let span = shadow.span_of(&warp_access.reach);
            let cells = &mut shadow.cells[span];
            if cells.len() == count && are_unread(cells) {
                cells
                    .iter_mut()
                    .enumerate()
                    .for_each(|(lane, cell)| *cell = Stamp::new(time, lane));
                return 0;
            }
        }
        for lane in lanes(mask) {
            let span = shadow.span(warp_access.offsets[lane] as usize, width);
            let cells = &mut shadow.cells[span];
            if !cells.iter().all(|&earlier| replaces(lane, earlier)) {
                return mask >> lane << lane;
            }
            cells.fill(Stamp::new(time, lane));
        }
        0
    }

    /// The region's whole histories, made ready for accesses of this width.
    #[inline(always)]
    pub fn fitted(
        &mut self,
        region: RegionId,
        width: usize,
        memory: &Memory,
    ) -> &mut Shadow<History> {
        if self.first_reads.regions.get(region).is_some_and(|reads| !reads.cells.is_empty()) {
            self.make_whole(region);
        }
        self.whole.fitted(region, width, memory)
    }

    #[cold]
    fn make_whole(&mut self, region: RegionId) {
        let reads = std::mem::take(&mut self.first_reads.regions[region]);
        let regions = &mut self.whole.regions;
        regions.resize_with(regions.len().max(region + 1), Shadow::default);
        regions[region] = reads.map(|latest| History { latest, ..History::default() });
    }
}
