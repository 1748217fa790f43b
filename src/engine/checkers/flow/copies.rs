//! Tags through the copies of a whole program, which move bytes of no stated type.

use std::ops::Range;

use super::graph::{Origin, Tag};
use super::{Dataflow, JunkUse};
use crate::engine::checkers::HostAccess;
use crate::engine::sim::{Memory, RegionId, Site, Storage};

/// The tags of a run of memory, one for each `width` bytes.
#[derive(Clone, Debug)]
pub struct HeldTags {
    width: usize,
    tags: Vec<Tag>,
}

impl HeldTags {
    /// Those under some of its bytes.
    pub fn part(&self, bytes: Range<usize>) -> HeldTags {
        let end = bytes.end.div_ceil(self.width).min(self.tags.len());
        HeldTags { width: self.width, tags: self.tags[bytes.start / self.width..end].to_vec() }
    }

    /// Whether any is more than a constant.
    pub fn has_history(&self) -> bool {
        self.tags.iter().any(|tag| !tag.is_blank())
    }

    pub fn has_junk(&self) -> bool {
        self.tags.iter().any(|tag| tag.is_junk())
    }

    pub(in crate::engine::checkers) fn iter(&self) -> impl Iterator<Item = Tag> {
        self.tags.iter().copied()
    }

    /// Feeds them to a hash function, piece by piece.
    pub fn digest(&self, mut update: impl FnMut(&[u8])) {
        for tags in self.tags.chunks(1 << 12) {
            let bytes: Vec<[u8; 4]> = tags.iter().map(|tag| tag.bits().to_le_bytes()).collect();
            update(bytes.as_flattened());
        }
    }
}

/// Why some bytes hold no proper value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    Unwritten,
    /// Junk that a kernel moved here as it was, which is what happens to a struct's padding.
    CopiedJunk,
    ComputedJunk,
}

/// The widest cells that a run is made of.
fn alignment(bytes: &Range<usize>) -> usize {
    1 << (bytes.start | bytes.end | 8).trailing_zeros()
}

impl Dataflow {
    /// The tags under a run of bytes, and how many bytes each stands for.
    fn cells(
        &mut self,
        region: RegionId,
        bytes: &Range<usize>,
        most: usize,
        memory: &Memory,
    ) -> (&mut [Tag], usize) {
        let shadow = self.memory.fitted(region, alignment(bytes).min(most), memory);
        let cells = shadow.span(bytes.start, bytes.len());
        let width = bytes.len() / cells.len();
        (&mut shadow.cells[cells], width)
    }

    /// `widest` is the size of its elements, as far as that is known.
    pub fn fill_constant(
        &mut self,
        region: RegionId,
        bytes: &Range<usize>,
        widest: usize,
        memory: &Memory,
    ) {
        self.cells(region, bytes, widest, memory).0.fill(Tag::constant(Site::HOST));
    }

    /// Numbers the elements as inputs, from `first`, with `elements_each` to an input.
    pub fn fill_inputs(
        &mut self,
        access: &HostAccess,
        first: usize,
        elements_each: usize,
        memory: &Memory,
    ) {
        let size = access.ty.size();
        let (cells, width) = self.cells(access.region, &access.bytes, size, memory);
        match elements_each * size / width {
            1 => (first..).zip(cells).for_each(|(input, cell)| *cell = Tag::input(input)),
            cells_each => {
                for (input, own) in (first..).zip(cells.chunks_mut(cells_each)) {
                    own.fill(Tag::input(input));
                }
            }
        }
        self.graph.expect_inputs(first + access.elements().div_ceil(elements_each));
        self.inputs_are_unsigned = access.ty.is_unsigned() && size >= 4;
        self.input_type = Some(access.ty);
    }

    pub fn held_tags(
        &mut self,
        region: RegionId,
        bytes: &Range<usize>,
        memory: &Memory,
    ) -> HeldTags {
        let (cells, width) = self.cells(region, bytes, 8, memory);
        let mut tags = cells.to_vec();
        // A variable starts with a value, though nothing has written it.
        if memory.regions[region].storage == Storage::Static {
            let initial = tags.iter_mut().filter(|tag| **tag == Tag::PLAIN);
            initial.for_each(|tag| *tag = Tag::constant(Site::HOST));
        }
        HeldTags { width, tags }
    }

    pub fn put_tags(&mut self, region: RegionId, offset: usize, held: &HeldTags, memory: &Memory) {
        let bytes = offset..offset + held.tags.len() * held.width;
        let (cells, width) = self.cells(region, &bytes, held.width, memory);
        for (own, &tag) in cells.chunks_mut(held.width / width).zip(&held.tags) {
            own.fill(tag);
        }
    }

    /// One tag for each element.
    pub fn element_tags(&mut self, access: &HostAccess, memory: &Memory) -> Vec<Tag> {
        let HeldTags { width, tags } = self.held_tags(access.region, &access.bytes, memory);
        let size = access.ty.size();
        if width >= size {
            return tags
                .into_iter()
                .flat_map(|tag| std::iter::repeat_n(tag, width / size))
                .collect();
        }
        let written = |tag: &Tag| *tag != Tag::PLAIN;
        tags.chunks(size / width)
            .map(|own| self.graph.assemble(own.iter().copied().filter(written)))
            .collect()
    }

    /// Each run of bytes with a flaw, from the start of `bytes`.
    pub fn flaws(
        &mut self,
        region: RegionId,
        bytes: &Range<usize>,
        memory: &Memory,
    ) -> Vec<(Range<usize>, Flaw)> {
        let mut runs: Vec<(Range<usize>, Flaw)> = Vec::new();
        let is_variable = memory.regions[region].storage == Storage::Static;
        let (cells, width) = self.cells(region, bytes, 8, memory);
        for (start, &tag) in (0..).step_by(width).zip(cells.iter()) {
            let flaw = match tag.origin() {
                Origin::Plain if !is_variable => Flaw::Unwritten,
                Origin::Mark(_) if tag.is_junk() => Flaw::CopiedJunk,
                _ if tag.is_junk() => Flaw::ComputedJunk,
                _ => continue,
            };
            match runs.last_mut() {
                Some((run, last)) if run.end == start && *last == flaw => run.end += width,
                _ => runs.push((start..start + width, flaw)),
            }
        }
        runs
    }

    pub fn make_unwritten(&mut self, region: RegionId, bytes: &Range<usize>, memory: &Memory) {
        self.cells(region, bytes, 8, memory).0.fill(Tag::PLAIN);
    }

    /// The host uses whatever junk these values hold. Returns the launches that new junk began in.
    pub fn use_junk_in(&mut self, held: &HeldTags) -> Vec<u32> {
        let known = self.used_junk.len();
        held.iter().filter(|tag| tag.is_junk()).for_each(|tag| self.use_junk(tag, JunkUse::Host));
        let marks = self.used_junk[known..].iter().map(|&(mark, _)| &self.graph.marks[mark]);
        marks.map(|mark| mark.thread.launch).collect()
    }

    pub fn forget(&mut self, region: RegionId) {
        self.memory.forget(region);
    }
}
