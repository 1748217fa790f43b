//! A checker's own record for each element of a region.
//!
//! Neighbouring lanes use neighbouring elements, so most records follow from the one before. Each
//! page keeps only the first record of each *run*, and halves its runs when something breaks one.
//! An untouched page keeps nothing.

use std::ops::Range;

use crate::engine::sim::{
    ALL_LANES, Memory, RegionId, Spread, WARP_SIZE, WarpAccess, blend, for_lanes, lanes,
};

const PAGE_CELLS_LOG2: u32 = 12;
const PAGE_CELLS: usize = 1 << PAGE_CELLS_LOG2;

pub trait Record: Copy + Default + PartialEq {
    /// The record that lies `steps` further on in a run.
    fn after(self, steps: usize) -> Self;
}

#[derive(Clone)]
struct Page<T> {
    /// Those that are missing at the end have the default.
    firsts: Vec<T>,
    run_log2: u32,
}

impl<T> Default for Page<T> {
    fn default() -> Page<T> {
        Page { firsts: Vec::new(), run_log2: PAGE_CELLS_LOG2 }
    }
}

impl<T: Record> Page<T> {
    #[inline(always)]
    fn get(&self, at: usize) -> T {
        let first = self.firsts.get(at >> self.run_log2).copied().unwrap_or_default();
        first.after(at & ((1 << self.run_log2) - 1))
    }

    /// Makes its runs no longer than `1 << run_log2`, and gives each of its `cells` a record.
    #[inline(always)]
    fn split(&mut self, run_log2: u32, cells: usize) {
        if run_log2 < self.run_log2 || self.firsts.len() << self.run_log2 < cells {
            self.split_in_place(run_log2.min(self.run_log2), cells);
        }
    }

    #[inline(never)]
    fn split_in_place(&mut self, run_log2: u32, cells: usize) {
        let (known, parts) = (self.firsts.len(), 1 << (self.run_log2 - run_log2));
        self.firsts.resize(cells.div_ceil(1 << run_log2), T::default());
        for run in (0..known).rev() {
            let first = self.firsts[run];
            for (part, own) in self.firsts[run * parts..].iter_mut().take(parts).enumerate() {
                *own = first.after(part << run_log2);
            }
        }
        self.run_log2 = run_log2;
    }
}

/// One cell for each of the narrowest accesses so far, so that an array of doubles costs an eighth
/// of what a cell a byte would.
#[derive(Default)]
pub struct Shadow<T> {
    pages: Vec<Page<T>>,
    cells: usize,
    cell_bytes_log2: u32,
}

/// Each page that has some of `cells`, and where they lie in it.
#[inline(always)]
fn pieces(cells: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    (cells.start / PAGE_CELLS..cells.end.div_ceil(PAGE_CELLS)).map(move |page| {
        let first = page * PAGE_CELLS;
        (page, cells.start.saturating_sub(first)..PAGE_CELLS.min(cells.end - first))
    })
}

impl<T: Record> Shadow<T> {
    #[cold]
    fn refit(&mut self, width: usize, region_bytes: usize) {
        let wanted = width.trailing_zeros();
        let is_too_coarse = self.cells > 0 && wanted < self.cell_bytes_log2;
        let coarse = is_too_coarse.then(|| std::mem::take(self));
        if self.cells == 0 {
            self.cell_bytes_log2 = wanted;
        }
        self.cells = region_bytes.div_ceil(1 << self.cell_bytes_log2);
        self.pages.resize_with(self.cells.div_ceil(PAGE_CELLS), Page::default);
        if let Some(coarse) = coarse {
            let copies = 1 << (coarse.cell_bytes_log2 - wanted);
            for (run, first) in coarse.runs(0..coarse.cells) {
                self.fill_wide(run.start * copies..self.cells.min(run.end * copies), first, copies);
            }
        }
    }

    /// Forgets every record, and keeps the memory.
    pub fn clear(&mut self) {
        self.cells = 0;
        for page in &mut self.pages {
            page.firsts.clear();
            page.run_log2 = PAGE_CELLS_LOG2;
        }
    }

    pub fn cell_bytes(&self) -> usize {
        1 << self.cell_bytes_log2
    }

    /// The cells under an access.
    #[inline(always)]
    pub fn span(&self, offset: usize, width: usize) -> Range<usize> {
        offset >> self.cell_bytes_log2..((offset + width - 1) >> self.cell_bytes_log2) + 1
    }

    /// The cells under all the accesses of a warp.
    #[inline(always)]
    pub fn span_of(&self, reach: &Range<i64>) -> Range<usize> {
        self.span(reach.start as usize, (reach.end - reach.start) as usize)
    }

    #[inline(always)]
    pub fn get(&self, cell: usize) -> T {
        self.pages[cell / PAGE_CELLS].get(cell % PAGE_CELLS)
    }

    /// The first cell under an access, if any access has made one.
    pub fn peek(&self, offset: usize) -> Option<T> {
        Some(offset >> self.cell_bytes_log2)
            .filter(|&cell| cell < self.cells)
            .map(|it| self.get(it))
    }

    /// The first of these records, if they are known to lie in one run.
    #[inline(always)]
    pub fn run(&self, cells: &Range<usize>) -> Option<T> {
        let page = &self.pages[cells.start / PAGE_CELLS];
        let is_one = (cells.start ^ (cells.end - 1)) >> page.run_log2 == 0;
        if is_one { Some(page.get(cells.start % PAGE_CELLS)) } else { None }
    }

    /// Whether a look at a few runs shows that this holds of the first record of each.
    #[inline(always)]
    pub fn is_plainly(&self, cells: Range<usize>, holds: impl Fn(T) -> bool) -> bool {
        const FEW: usize = 8;
        let mut cell = cells.start;
        for _ in 0..FEW {
            let page = &self.pages[cell / PAGE_CELLS];
            if page.run_log2 == 0 && cells.len() > FEW || !holds(page.get(cell % PAGE_CELLS)) {
                return false;
            }
            cell = ((cell >> page.run_log2) + 1) << page.run_log2;
            if cell >= cells.end {
                return true;
            }
        }
        false
    }

    /// Each run, with its first record.
    pub fn runs(&self, cells: Range<usize>) -> impl Iterator<Item = (Range<usize>, T)> {
        pieces(cells).flat_map(|(number, within)| {
            let (page, base) = (&self.pages[number], number * PAGE_CELLS);
            let log2 = page.run_log2;
            (within.start >> log2..within.end.div_ceil(1 << log2)).map(move |run| {
                let (start, end) =
                    (within.start.max(run << log2), within.end.min((run + 1) << log2));
                (base + start..base + end, page.get(start))
            })
        })
    }

    /// The record under each valid lane, where each has one cell and the access's reach spans them.
    #[inline(always)]
    pub fn gather(&self, warp_access: &WarpAccess, records: &mut [T; WARP_SIZE]) {
        let cell = |lane: usize| warp_access.offsets[lane] as usize >> self.cell_bytes_log2;
        let span = self.span_of(&warp_access.reach);
        let page = &self.pages[span.start / PAGE_CELLS];
        let flat = page.firsts.get(span.start % PAGE_CELLS..span.start % PAGE_CELLS + span.len());
        match (self.run(&span), flat.filter(|_| page.run_log2 == 0), warp_access.spread) {
            (Some(first), ..) => {
                blend(records, ALL_LANES, |lane| first.after(cell(lane).wrapping_sub(span.start)))
            }
            (_, Some(flat), Spread::Contiguous(WARP_SIZE)) => {
                records.copy_from_slice(&flat[..WARP_SIZE])
            }
            (_, Some(flat), _) => for_lanes(
                warp_access.valid,
                #[inline(always)]
                |lane| records[lane] = flat[cell(lane) - span.start],
            ),
            (_, None, _) => {
                for_lanes(warp_access.valid, |lane| records[lane] = self.get(cell(lane)))
            }
        }
    }

    /// Gives each valid lane's element a record. The lowest lane wins a contested one, as in memory.
    /// `is_regular` says what [`Shadow::gather`] needs.
    #[inline(always)]
    pub fn scatter(
        &mut self,
        warp_access: &WarpAccess,
        records: &[T; WARP_SIZE],
        is_regular: bool,
    ) {
        let WarpAccess { access, valid, ref offsets, ref reach, .. } = *warp_access;
        let downwards = lanes(valid.reverse_bits()).map(|mirrored| WARP_SIZE - 1 - mirrored);
        let log2 = self.cell_bytes_log2;
        if is_regular && let Some(flat) = self.cells_mut(self.span_of(reach)) {
            if warp_access.spread == Spread::Contiguous(WARP_SIZE) {
                return flat[..WARP_SIZE].copy_from_slice(records);
            }
            for lane in downwards {
                flat[(offsets[lane] - reach.start) as usize >> log2] = records[lane];
            }
        } else {
            let width = access.ty.bytes();
            downwards.for_each(|lane| {
                self.element_mut(offsets[lane] as usize, width).fill(records[lane])
            });
        }
    }

    /// Cells that lie in one page, as those of one element do.
    #[inline(always)]
    pub fn cells_mut(&mut self, cells: Range<usize>) -> Option<&mut [T]> {
        let (number, start) = (cells.start / PAGE_CELLS, cells.start % PAGE_CELLS);
        let page = &mut self.pages[number];
        page.split(0, PAGE_CELLS.min(self.cells - number * PAGE_CELLS));
        page.firsts.get_mut(start..start + cells.len())
    }

    /// The cells of one element.
    #[inline]
    pub fn element_mut(&mut self, offset: usize, width: usize) -> &mut [T] {
        self.cells_mut(self.span(offset, width)).expect("an aligned element lies in one page")
    }

    /// Makes the cells one run.
    #[inline(always)]
    pub fn fill(&mut self, cells: Range<usize>, first: T) {
        if first.after(1) == first && !cells.is_empty() && self.run(&cells) == Some(first) {
            return;
        }
        let mut next = first;
        for (number, within) in pieces(cells) {
            let page = &mut self.pages[number];
            if within.len() == PAGE_CELLS {
                *page = Page { firsts: vec![next], run_log2: PAGE_CELLS_LOG2 };
            } else {
                let cells = PAGE_CELLS.min(self.cells - number * PAGE_CELLS);
                page.split((within.start | within.end).trailing_zeros(), cells);
                let log2 = page.run_log2;
                let firsts = &mut page.firsts[within.start >> log2..within.end >> log2];
                for (run, own) in firsts.iter_mut().enumerate() {
                    *own = next.after(run << log2);
                }
            }
            next = next.after(within.len());
        }
    }

    /// The same, with `copies` cells to each record.
    pub fn fill_wide(&mut self, cells: Range<usize>, first: T, copies: usize) {
        if copies == 1 || first.after(1) == first {
            return self.fill(cells, first);
        }
        self.assign(cells, (0..).map(|at| first.after(at / copies)));
    }

    /// Gives each cell a record of its own.
    pub fn assign(&mut self, cells: Range<usize>, mut records: impl Iterator<Item = T>) {
        for (number, within) in pieces(cells) {
            let base = number * PAGE_CELLS;
            let own = self.cells_mut(base + within.start..base + within.end).unwrap_or_default();
            own.iter_mut().zip(&mut records).for_each(|(cell, record)| *cell = record);
        }
    }
}

#[derive(Default)]
pub struct Shadows<T> {
    pub regions: Vec<Shadow<T>>,
}

impl<T: Record> Shadows<T> {
    pub fn forget(&mut self, region: RegionId) {
        if let Some(shadow) = self.regions.get_mut(region) {
            *shadow = Shadow::default();
        }
    }

    /// The region's shadow, made ready for accesses of this width.
    #[inline(always)]
    pub fn fitted(&mut self, region: RegionId, width: usize, memory: &Memory) -> &mut Shadow<T> {
        if self.regions.len() <= region {
            self.regions.resize_with(region + 1, Shadow::default);
        }
        let shadow = &mut self.regions[region];
        let bytes = memory.regions[region].size();
        if shadow.cells << shadow.cell_bytes_log2 < bytes || width < 1 << shadow.cell_bytes_log2 {
            shadow.refit(width, bytes);
        }
        shadow
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    impl Record for usize {
        fn after(self, steps: usize) -> usize {
            if self == 0 { 0 } else { self + steps }
        }
    }

    #[test]
    fn runs_hold_what_a_cell_for_each_byte_would() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..20 {
            let (mut shadow, mut bytes) = (Shadow::<usize>::default(), vec![0; 80_008]);
            for width in [8, 8, 8, 4, 4, 4, 1, 1] {
                shadow.refit(width, bytes.len());
                let align = 1 << rng.random_range(0..13);
                let mut ends = [0; 2].map(|_| rng.random_range(0..shadow.cells) / align * align);
                ends.sort();
                let first = rng.random_range(0..3) * 1_000_000;
                shadow.fill(ends[0]..ends[1], first);
                for (at, byte) in bytes[ends[0] * width..ends[1] * width].iter_mut().enumerate() {
                    *byte = first.after(at / width);
                }

                let runs = shadow.runs(0..shadow.cells);
                let cells =
                    runs.flat_map(|(run, first)| (0..run.len()).map(move |at| first.after(at)));
                assert!(cells.eq(bytes.iter().copied().step_by(width)));
            }
        }
    }
}
