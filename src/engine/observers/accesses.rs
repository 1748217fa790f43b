//! Exactly which bytes of global memory a launch read, wrote and updated.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::engine::ptx::program::{Access, Intent, Strength};
use crate::engine::sim::{
    Event, HALF_WARP, Memory, Observer, Region, RegionId, Site, Spread, Step, Storage, WarpAccess,
    for_lanes, lanes,
};

/// A GPU maps memory in pages of this size, so an access further from its array is certain to fault.
const GLOBAL_PAGE_BYTES: i64 = 2 << 20;
const SHARED_GRANULE_BYTES: usize = 1 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AccessKind {
    Write,
    Atomic,
    Read,
}

impl AccessKind {
    pub fn verb(self) -> &'static str {
        match self {
            AccessKind::Write => "writes",
            AccessKind::Atomic => "updates",
            AccessKind::Read => "reads",
        }
    }

    pub fn participle(self) -> &'static str {
        match self {
            AccessKind::Write => "writing",
            AccessKind::Atomic => "updating",
            AccessKind::Read => "reading",
        }
    }
}

/// A kind of access, and whether it is meant to run beside atomics.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct AccessClass(AccessKind, bool);

impl AccessClass {
    const ALL: [AccessClass; 5] = [
        AccessClass(AccessKind::Write, false),
        AccessClass(AccessKind::Write, true),
        AccessClass(AccessKind::Atomic, true),
        AccessClass(AccessKind::Read, false),
        AccessClass(AccessKind::Read, true),
    ];

    fn of(how: AccessKind, access: &Access) -> AccessClass {
        let is_atomic = matches!(access.strength, Strength::Atomic(_));
        AccessClass(how, is_atomic || matches!(access.intent, Intent::Guess | Intent::Poll))
    }

    fn conflicts_with(self, other: AccessClass) -> bool {
        !(self.1 && other.1) && [self.0, other.0] != [AccessKind::Read; 2]
    }
}

/// Some bytes of one region; never none.
#[derive(Clone, Debug)]
pub struct ByteSet {
    span: Range<usize>,
    /// One bit a byte, from the multiple of 8 at or below the span's start. `None` if all are set.
    bits: Option<Vec<u8>>,
}

impl From<Range<usize>> for ByteSet {
    fn from(span: Range<usize>) -> ByteSet {
        ByteSet { span, bits: None }
    }
}

impl ByteSet {
    pub fn rows(start: usize, pitch: usize, width: usize, count: usize) -> ByteSet {
        let span = start..start + pitch * (count - 1) + width;
        if pitch == width || count == 1 {
            return span.into();
        }
        let mut bits = vec![0; span.end.div_ceil(8) - start / 8];
        for at in (0..count).flat_map(|row| start + row * pitch..start + row * pitch + width) {
            bits[at / 8 - start / 8] |= 1 << (at % 8);
        }
        ByteSet { span, bits: Some(bits) }
    }

    /// `bits` covers the whole region.
    fn within(span: Range<usize>, bits: &[u8]) -> ByteSet {
        const PIECE_BYTES: usize = 1 << 12;
        let own = &bits[span.start / 8..span.end.div_ceil(8)];
        let (words, rest) = own.as_chunks();
        let counts = words.iter().map(|&word| u64::from_le_bytes(word).count_ones());
        let count: usize =
            counts.chain(rest.iter().map(|byte| byte.count_ones())).map(|it| it as usize).sum();
        // Zeroed pages cost nothing until they are written.
        let sparse_copy = || {
            let mut copy = vec![0; own.len()];
            let pieces = copy.chunks_mut(PIECE_BYTES).zip(own.chunks(PIECE_BYTES));
            for (to, from) in pieces.filter(|(_, from)| *from != [0; PIECE_BYTES]) {
                to.copy_from_slice(from);
            }
            copy
        };
        ByteSet { bits: (count < span.len()).then(sparse_copy), span }
    }

    fn contains(&self, at: usize) -> bool {
        let is_set = |bits: &Vec<u8>| bits[at / 8 - self.span.start / 8] >> (at % 8) & 1 != 0;
        self.span.contains(&at) && self.bits.as_ref().is_none_or(is_set)
    }

    fn first_common(&self, other: &ByteSet) -> Option<usize> {
        let mut both = self.span.start.max(other.span.start)..self.span.end.min(other.span.end);
        both.find(|&at| self.contains(at) && other.contains(at))
    }
}

/// For each region and class of access, the bytes and the first instruction.
#[derive(Clone, Debug, Default)]
pub struct Accesses(BTreeMap<(RegionId, AccessClass), (ByteSet, Site)>);

/// A byte that two pieces of work cannot both touch at once.
pub struct AccessConflict {
    pub region: RegionId,
    pub offset: usize,
    pub kinds: [AccessKind; 2],
}

impl Accesses {
    /// An access by the host's copy or memset.
    pub fn add(&mut self, region: RegionId, how: AccessKind, bytes: ByteSet) {
        self.0.insert((region, AccessClass(how, how == AccessKind::Atomic)), (bytes, Site::HOST));
    }

    pub fn move_regions(&mut self, moved: impl Fn(RegionId) -> RegionId) {
        let all = std::mem::take(&mut self.0).into_iter();
        self.0 = all.map(|((region, class), set)| ((moved(region), class), set)).collect();
    }

    fn classes(&self, region: RegionId) -> impl Iterator<Item = (AccessClass, &(ByteSet, Site))> {
        let [first, .., last] = AccessClass::ALL;
        self.0.range((region, first)..=(region, last)).map(|(&(_, class), set)| (class, set))
    }

    fn of(&self, region: RegionId) -> impl Iterator<Item = (AccessKind, &ByteSet)> {
        self.classes(region).map(|(class, (bytes, _))| (class.0, bytes))
    }

    pub fn regions(&self) -> impl Iterator<Item = RegionId> {
        let mut last = None;
        self.0
            .keys()
            .map(|&(region, _)| region)
            .filter(move |&region| last.replace(region) != Some(region))
    }

    pub fn site(&self, region: RegionId, how: AccessKind) -> Site {
        let first = self.classes(region).find(|(class, _)| class.0 == how);
        first.map_or(Site::HOST, |(_, &(_, site))| site)
    }

    pub fn spans(&self, region: RegionId) -> impl Iterator<Item = (AccessKind, Range<usize>)> {
        self.of(region).map(|(how, bytes)| (how, bytes.span.clone()))
    }

    /// Each run of bytes that it touches, within a range.
    pub fn runs(
        &self,
        region: RegionId,
        within: Range<usize>,
    ) -> impl Iterator<Item = (AccessKind, Range<usize>)> {
        self.of(region).flat_map(move |(how, bytes)| {
            let mut rest = bytes.span.start.max(within.start)..bytes.span.end.min(within.end);
            std::iter::from_fn(move || {
                let (start, last) = (rest.find(|&at| bytes.contains(at))?, rest.end);
                let gap = bytes.bits.as_ref().and_then(|_| rest.find(|&at| !bytes.contains(at)));
                rest.start = gap.unwrap_or(last);
                Some((how, start..rest.start))
            })
        })
    }

    pub fn written_span(&self, region: RegionId) -> Option<Range<usize>> {
        let written = self.spans(region).filter(|(how, _)| *how != AccessKind::Read);
        written.map(|(_, span)| span).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
    }

    /// Whether it wrote one unbroken run of the region, and read none of it.
    pub fn only_fills(&self, region: RegionId) -> bool {
        self.of(region).count() <= 1
            && self.of(region).all(|(how, bytes)| how == AccessKind::Write && bytes.bits.is_none())
    }

    pub fn kinds_at(&self, region: RegionId, at: usize) -> impl Iterator<Item = AccessKind> {
        self.of(region).filter(move |(_, bytes)| bytes.contains(at)).map(|(how, _)| how)
    }

    pub fn shares_an_atomic(&self, other: &Accesses) -> bool {
        let mut atomics = self.0.iter().filter(|((_, class), _)| class.0 == AccessKind::Atomic);
        atomics.any(|(key, (own, _))| {
            other.0.get(key).is_some_and(|(theirs, _)| own.first_common(theirs).is_some())
        })
    }

    pub fn conflict(&self, other: &Accesses) -> Option<AccessConflict> {
        self.0.iter().find_map(|(&(region, own), (bytes, _))| {
            let mut clashing = other.classes(region).filter(|&(how, _)| how.conflicts_with(own));
            clashing.find_map(|(how, (theirs, _))| {
                Some(AccessConflict {
                    region,
                    offset: bytes.first_common(theirs)?,
                    kinds: [own.0, how.0],
                })
            })
        })
    }
}

/// An access that ends the kernel on a GPU. One that is only just out of bounds does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FatalAccess {
    Unmapped,
    Misaligned,
}

/// Watches one launch.
pub struct AccessRecorder {
    /// The regions from this one on are the launch's own.
    first_own: RegionId,
    open: Vec<(RegionId, [Option<OpenSet>; AccessClass::ALL.len()])>,
    fatal: Option<FatalAccess>,
    pub has_strayed: bool,
}

struct OpenSet {
    span: Range<usize>,
    bits: Vec<u8>,
    site: Site,
}

impl OpenSet {
    /// An aligned element lies within one byte of the bitmap.
    #[inline(always)]
    fn add_element(&mut self, at: usize, width: usize) {
        let own = u8::MAX >> (8 - width) << (at % 8);
        // Many are read again, and then need not wait for the store of the lane before.
        if self.bits[at / 8] & own != own {
            self.bits[at / 8] |= own;
            self.span = self.span.start.min(at)..self.span.end.max(at + width);
        }
    }

    #[inline(always)]
    fn add_run(&mut self, bytes: Range<usize>) {
        let (head, tail) = (u8::MAX << (bytes.start % 8), u8::MAX >> (7 - (bytes.end - 1) % 8));
        match &mut self.bits[bytes.start / 8..bytes.end.div_ceil(8)] {
            [first, between @ .., last] => {
                (*first, *last) = (*first | head, *last | tail);
                between.fill(u8::MAX);
            }
            only => only[0] |= head & tail,
        }
        self.span = self.span.start.min(bytes.start)..self.span.end.max(bytes.end);
    }
}

impl Observer for AccessRecorder {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::Loaded(step, access, _) => self.record(step, access, AccessKind::Read, memory),
            Event::Stored(step, access, _) => self.record(step, access, AccessKind::Write, memory),
            Event::Updated(step, access, ..) => {
                self.record(step, access, AccessKind::Atomic, memory)
            }
            _ => {}
        }
    }

    fn needs_every_instruction(&self) -> bool {
        false
    }
}

impl AccessRecorder {
    pub fn new(memory: &Memory) -> AccessRecorder {
        AccessRecorder {
            first_own: memory.regions.len(),
            open: Vec::new(),
            fatal: None,
            has_strayed: false,
        }
    }

    pub fn fatal(&self) -> Option<FatalAccess> {
        self.fatal
    }

    #[inline(always)]
    fn record(&mut self, step: &Step, access: &WarpAccess, how: AccessKind, memory: &Memory) {
        if access.stray != 0 && self.fatal.is_none() {
            self.has_strayed = true;
            let region = &memory.regions[access.region];
            self.fatal = lanes(access.stray).find_map(|lane| fatality(access, lane, region));
        }
        if access.region < self.first_own && access.valid != 0 {
            self.record_global(step, access, how, memory);
        }
    }

    fn record_global(
        &mut self,
        step: &Step,
        access: &WarpAccess,
        how: AccessKind,
        memory: &Memory,
    ) {
        let known = self.open.iter().position(|(region, _)| *region == access.region);
        let index = known.unwrap_or_else(|| {
            self.open.push((access.region, Default::default()));
            self.open.len() - 1
        });
        let first = access.offsets[access.valid.trailing_zeros() as usize] as usize;
        let class = AccessClass::of(how, access.access);
        let place = AccessClass::ALL.partition_point(|known| *known < class);
        let set = self.open[index].1[place].get_or_insert_with(|| OpenSet {
            span: first..first,
            bits: vec![0; memory.regions[access.region].extent.div_ceil(8)],
            site: step.site,
        });
        let (width, offsets) = (access.access.ty.bytes(), &access.offsets);
        match access.spread {
            Spread::Contiguous(count) => set.add_run(first..first + count * width),
            Spread::OneAddress => set.add_element(first, width),
            Spread::Halves { are_contiguous } => {
                for start in [first, offsets[HALF_WARP] as usize] {
                    set.add_run(
                        start..start + if are_contiguous { HALF_WARP * width } else { width },
                    );
                }
            }
            Spread::Scattered => {
                for_lanes(access.valid, |lane| set.add_element(offsets[lane] as usize, width))
            }
        }
    }

    pub fn finish(self) -> Accesses {
        let mut accesses = Accesses::default();
        for (region, sets) in self.open {
            for (how, set) in AccessClass::ALL.into_iter().zip(sets) {
                if let Some(OpenSet { span, bits, site }) = set {
                    accesses.0.insert((region, how), (ByteSet::within(span, &bits), site));
                }
            }
        }
        accesses
    }
}

#[cold]
fn fatality(access: &WarpAccess, lane: usize, region: &Region) -> Option<FatalAccess> {
    let offset = access.offsets[lane];
    let mapped = match region.storage {
        Storage::Nowhere => return Some(FatalAccess::Unmapped),
        Storage::Buffer | Storage::Static | Storage::Freed => {
            -GLOBAL_PAGE_BYTES..region.extent as i64 + GLOBAL_PAGE_BYTES
        }
        Storage::DynamicShared => {
            i64::MIN..region.extent.next_multiple_of(SHARED_GRANULE_BYTES) as i64
        }
        Storage::Shared | Storage::Local => return None,
    };
    if offset % i64::from(access.access.align()) != 0 {
        Some(FatalAccess::Misaligned)
    } else {
        (!mapped.contains(&offset)).then_some(FatalAccess::Unmapped)
    }
}

#[cfg(test)]
mod tests {
    use super::{AccessKind, Accesses, ByteSet};

    fn work(how: AccessKind, bytes: ByteSet) -> Accesses {
        let mut accesses = Accesses::default();
        accesses.add(1, how, bytes);
        accesses
    }

    #[test]
    fn only_a_shared_byte_that_one_side_changes_is_a_conflict() {
        use AccessKind::{Atomic, Read, Write};
        let columns = |start| ByteSet::rows(start, 12, 4, 10);
        let offset = |a: Accesses, b: Accesses| a.conflict(&b).map(|conflict| conflict.offset);
        assert_eq!(offset(work(Write, columns(0)), work(Write, columns(4))), None);
        assert_eq!(offset(work(Write, columns(0)), work(Read, columns(10))), Some(12));
        assert_eq!(offset(work(Read, columns(0)), work(Read, columns(0))), None);
        assert_eq!(offset(work(Atomic, columns(0)), work(Atomic, columns(0))), None);
        assert_eq!(offset(work(Atomic, columns(0)), work(Read, (5..99).into())), Some(12));
    }
}
