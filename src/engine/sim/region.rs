//! One array of device memory.
//!
//! A buffer's pages cost nothing until they are touched. Until then each only has a note of what it
//! should hold: the junk that it was born with, or the byte of a memset.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{HALF_WARP, Row, WARP_SIZE, for_lanes};
use crate::base::value::bits_of;

pub(super) const PAGE_BYTES: usize = 16 << 10;

/// What unwritten memory holds. Each word reads as a float between 2 and 4 in size, and each pair
/// of words as such a double, so that a wrong answer looks like an answer.
pub(super) static JUNK: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut rng = ChaCha8Rng::seed_from_u64(0x5EED);
    (0..2 * 1021).flat_map(|_| (rng.next_u32() & 0x803F_FFFF | 0x4000_0000).to_le_bytes()).collect()
});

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
    /// How many bytes a thread may address.
    pub extent: usize,
    pub is_constant: bool,
    /// The shared memory that the driver keeps for cooperative groups.
    pub is_reserved: bool,
    /// `None` if it is aligned for any access.
    pub alignment: Option<Alignment>,
    pub(super) bytes: Vec<u8>,
    /// One for each page of a buffer.
    pages: Vec<PageState>,
    /// Where in [`JUNK`] its first byte lies.
    junk_start: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum PageState {
    Present,
    Junk,
    Filled(u8),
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
    /// A buffer holds junk, a static region zeros, and any other has no bytes yet.
    pub(super) fn new(
        name: Arc<str>,
        storage: Storage,
        extent: usize,
        junk_start: usize,
    ) -> Region {
        let has_bytes = matches!(storage, Storage::Buffer | Storage::Static);
        let pages = if storage == Storage::Buffer { extent.div_ceil(PAGE_BYTES) } else { 0 };
        Region {
            name,
            storage,
            extent,
            is_constant: false,
            is_reserved: false,
            alignment: None,
            // The system gives zeroed pages only as they are first written.
            bytes: vec![0; if has_bytes { extent } else { 0 }],
            pages: vec![PageState::Junk; pages],
            junk_start,
        }
    }

    /// Its bytes so far, which for a block's stacks are not its `extent`.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// Makes these bytes ready to be loaded and stored.
    #[inline(always)]
    pub fn touch(&mut self, bytes: Range<usize>) {
        for page in bytes.start / PAGE_BYTES..bytes.end.div_ceil(PAGE_BYTES).min(self.pages.len()) {
            if self.pages[page] != PageState::Present {
                self.make_present(page);
            }
        }
    }

    #[cold]
    fn make_present(&mut self, page: usize) {
        let (start, end) = (page * PAGE_BYTES, self.size().min((page + 1) * PAGE_BYTES));
        match std::mem::replace(&mut self.pages[page], PageState::Present) {
            PageState::Filled(byte) => self.bytes[start..end].fill(byte),
            _ => fill_with_junk(&mut self.bytes[start..end], self.junk_start + start),
        }
    }

    /// Gives a state to the pages that lie wholly within `bytes`. Returns the bytes on either side.
    fn cover(&mut self, bytes: Range<usize>, state: PageState) -> [Range<usize>; 2] {
        let last = if bytes.end == self.size() { usize::MAX } else { bytes.end / PAGE_BYTES };
        let whole = bytes.start.div_ceil(PAGE_BYTES)..last.min(self.pages.len());
        if whole.is_empty() {
            return [bytes, 0..0];
        }
        self.pages[whole.clone()].fill(state);
        let after = (whole.end * PAGE_BYTES).min(bytes.end)..bytes.end;
        [bytes.start..whole.start * PAGE_BYTES, after]
            .map(|it| if it.is_empty() { 0..0 } else { it })
    }

    pub fn fill(&mut self, bytes: Range<usize>, byte: u8) {
        for edge in self.cover(bytes, PageState::Filled(byte)) {
            self.touch(edge.clone());
            self.bytes[edge].fill(byte);
        }
    }

    pub fn write(&mut self, offset: usize, values: &[u8]) {
        let bytes = offset..offset + values.len();
        self.cover(bytes.clone(), PageState::Present).into_iter().for_each(|edge| self.touch(edge));
        self.bytes[bytes].copy_from_slice(values);
    }

    pub fn read(&mut self, bytes: Range<usize>) -> &[u8] {
        self.touch(bytes.clone());
        &self.bytes[bytes]
    }

    /// Bytes that have been [touched](Region::touch).
    pub fn contents(&self, bytes: Range<usize>) -> &[u8] {
        let mut pages =
            self.pages.iter().take(bytes.end.div_ceil(PAGE_BYTES)).skip(bytes.start / PAGE_BYTES);
        debug_assert!(bytes.is_empty() || pages.all(|&page| page == PageState::Present));
        &self.bytes[bytes]
    }

    /// Any byte, touched or not.
    pub fn byte(&self, at: usize) -> Option<u8> {
        self.bytes.get(at).map(|&own| match self.pages.get(at / PAGE_BYTES) {
            Some(PageState::Junk) => JUNK[(self.junk_start + at) % JUNK.len()],
            Some(&PageState::Filled(byte)) => byte,
            _ => own,
        })
    }

    /// An element that has been [touched](Region::touch).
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
            8 => load_each::<8>(bytes, cells),
            4 => load_each::<4>(bytes, cells),
            2 => load_each::<2>(bytes, cells),
            _ => load_each::<1>(bytes, cells),
        }
    }

    /// Loads the element under each lane of `mask`.
    #[inline(always)]
    pub(super) fn gather(
        &self,
        offsets: &[i64; WARP_SIZE],
        mask: u32,
        width: usize,
        cells: &mut Row,
    ) {
        match width {
            4 => {
                let (words, _) = self.bytes.as_chunks();
                for_lanes(mask, |lane| {
                    cells[lane] = u32::from_le_bytes(words[offsets[lane] as usize / 4]).into()
                })
            }
            _ => for_lanes(mask, |lane| cells[lane] = self.load(offsets[lane] as usize, width)),
        }
    }

    #[inline(always)]
    pub(super) fn store_run(&mut self, at: usize, width: usize, cells: &[u64]) {
        let bytes = &mut self.bytes[at..at + width * cells.len()];
        match width {
            4 if cells.len() == WARP_SIZE => {
                store_each(&mut bytes[..4 * WARP_SIZE], 4, &cells[..WARP_SIZE])
            }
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
fn load_each<const WIDTH: usize>(bytes: &[u8], cells: &mut [u64]) {
    let widened = |element: &[u8; WIDTH]| {
        let mut cell = [0; size_of::<u64>()];
        cell[..WIDTH].copy_from_slice(element);
        u64::from_le_bytes(cell)
    };
    let (elements, _) = bytes.as_chunks();
    // By way of a row of its own, since the compiler cannot tell that the two do not overlap.
    let (whole, rest) = cells.as_chunks_mut::<HALF_WARP>();
    for (half, elements) in whole.iter_mut().zip(elements.as_chunks::<HALF_WARP>().0) {
        let elements = *elements;
        for (cell, element) in half.iter_mut().zip(&elements) {
            *cell = widened(element);
        }
    }
    for (cell, element) in rest.iter_mut().rev().zip(elements.iter().rev()) {
        *cell = widened(element);
    }
}

#[inline(always)]
fn store_each(bytes: &mut [u8], width: usize, cells: &[u64]) {
    for (cell, element) in cells.iter().zip(bytes.chunks_exact_mut(width)) {
        element.copy_from_slice(&cell.to_le_bytes()[..width]);
    }
}

/// From byte `start` of [`JUNK`] on, round and round.
pub(super) fn fill_with_junk(mut bytes: &mut [u8], start: usize) {
    let mut junk = &JUNK[start % JUNK.len()..];
    while let Some(part @ [_, ..]) = bytes.split_off_mut(..junk.len().min(bytes.len())) {
        part.copy_from_slice(&junk[..part.len()]);
        junk = &JUNK;
    }
}
