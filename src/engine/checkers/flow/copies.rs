//! Tags through the copies of a whole program, which move bytes of no stated type.

use std::ops::Range;

use super::graph::{Origin, Tag};
use super::{Dataflow, JunkUse};
use crate::engine::checkers::HostAccess;
use crate::engine::checkers::shadow::{Record, Shadow};
use crate::engine::sim::{Memory, RegionId, Site, Storage};

/// A list of tags, kept as the first tag and the length of each run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TagRuns(Vec<(Tag, u32)>);

impl TagRuns {
    #[inline(always)]
    pub fn push(&mut self, first: Tag, count: usize) {
        match self.0.last_mut() {
            Some((last, len)) if last.after(*len as usize) == first && *len < 1 << 30 => {
                *len += count as u32
            }
            _ => self.0.push((first, count as u32)),
        }
    }

    pub fn append(&mut self, more: TagRuns) {
        more.runs().for_each(|(first, count)| self.push(first, count));
    }

    /// The tags of one run are alike in all but their index.
    pub fn runs(&self) -> impl Iterator<Item = (Tag, usize)> + Clone {
        self.0.iter().map(|&(first, count)| (first, count as usize))
    }

    pub fn any(&self, is_wanted: impl Fn(Tag) -> bool) -> bool {
        self.runs().any(|(first, _)| is_wanted(first))
    }

    pub fn iter(&self) -> impl Iterator<Item = Tag> + Clone {
        self.runs().flat_map(|(first, count)| (0..count).map(move |at| first.after(at)))
    }
}

impl FromIterator<Tag> for TagRuns {
    fn from_iter<I: IntoIterator<Item = Tag>>(tags: I) -> TagRuns {
        let mut runs = TagRuns::default();
        tags.into_iter().for_each(|tag| runs.push(tag, 1));
        runs
    }
}

/// The tags of some memory, one for each `width` bytes.
#[derive(Clone, Debug)]
pub struct HeldTags {
    width: usize,
    tags: TagRuns,
}

impl HeldTags {
    /// Those under some of its bytes.
    pub fn part(&self, bytes: Range<usize>) -> HeldTags {
        let cells = self.iter().take(bytes.end.div_ceil(self.width)).skip(bytes.start / self.width);
        HeldTags { width: self.width, tags: cells.collect() }
    }

    /// Whether any is more than a constant.
    pub fn has_history(&self) -> bool {
        self.tags.any(|tag| !tag.is_blank())
    }

    pub fn has_junk(&self) -> bool {
        self.tags.any(Tag::is_junk)
    }

    /// Each run of bytes that has been written, with a number that stands for where it came from.
    pub fn written_runs(&self) -> impl Iterator<Item = (Range<usize>, u64)> {
        let mut end = 0;
        self.tags.runs().filter_map(move |(first, count)| {
            let start = end;
            end += count * self.width;
            let width = if first.is_data() { self.width as u64 } else { 0 };
            (first != Tag::PLAIN).then_some((start..end, width << 32 | u64::from(first.bits())))
        })
    }

    pub(in crate::engine::checkers) fn iter(&self) -> impl Iterator<Item = Tag> {
        self.tags.iter()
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
    /// The region's shadow, and its cells under a run of bytes. None has more bytes than `most`.
    fn cells(
        &mut self,
        region: RegionId,
        bytes: &Range<usize>,
        most: usize,
        memory: &Memory,
    ) -> (&mut Shadow<Tag>, Range<usize>) {
        let shadow = self.memory.fitted(region, alignment(bytes).min(most), memory);
        let cells = shadow.span(bytes.start, bytes.len());
        (shadow, cells)
    }

    /// `widest` is the size of its elements, as far as that is known.
    pub fn fill_constant(
        &mut self,
        region: RegionId,
        bytes: &Range<usize>,
        widest: usize,
        memory: &Memory,
    ) {
        let (shadow, cells) = self.cells(region, bytes, widest, memory);
        shadow.fill(cells, Tag::constant(Site::HOST));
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
        let (shadow, cells) = self.cells(access.region, &access.bytes, size, memory);
        shadow.fill_wide(cells, Tag::input(first), elements_each * size / shadow.cell_bytes());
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
        let (shadow, cells) = self.cells(region, bytes, 8, memory);
        // A variable starts with a value, though nothing has written it.
        let is_variable = memory.regions[region].storage == Storage::Static;
        let initial = if is_variable { Tag::constant(Site::HOST) } else { Tag::PLAIN };
        let mut tags = TagRuns::default();
        for (run, first) in shadow.runs(cells) {
            tags.push(if first == Tag::PLAIN { initial } else { first }, run.len());
        }
        HeldTags { width: shadow.cell_bytes(), tags }
    }

    pub fn put_tags(&mut self, region: RegionId, offset: usize, held: &HeldTags, memory: &Memory) {
        const SHORT_RUN: usize = 8;
        let count: usize = held.tags.runs().map(|(_, count)| count).sum();
        let (shadow, mut cells) =
            self.cells(region, &(offset..offset + count * held.width), held.width, memory);
        let copies = held.width / shadow.cell_bytes();
        if copies == 1 && count < SHORT_RUN * held.tags.0.len() {
            return shadow.assign(cells, held.iter());
        }
        for (first, count) in held.tags.runs() {
            shadow.fill_wide(cells.start..cells.start + count * copies, first, copies);
            cells.start += count * copies;
        }
    }

    /// One tag for each element.
    pub fn element_tags(&mut self, access: &HostAccess, memory: &Memory) -> TagRuns {
        let size = access.ty.size();
        self.cells(access.region, &access.bytes, size, memory);
        let HeldTags { width, tags } = self.held_tags(access.region, &access.bytes, memory);
        if width == size {
            return tags;
        }
        let mut cells = tags.iter();
        let element = |_| {
            let own = cells.clone().take(size / width).filter(|&tag| tag != Tag::PLAIN);
            cells.nth(size / width - 1);
            self.graph.assemble(own)
        };
        (0..access.elements()).map(element).collect()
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
        let (shadow, cells) = self.cells(region, bytes, 8, memory);
        for (own, tag) in shadow.runs(cells) {
            let [start, end] =
                [own.start, own.end].map(|it| it * shadow.cell_bytes() - bytes.start);
            let flaw = match tag.origin() {
                Origin::Plain if !is_variable => Flaw::Unwritten,
                Origin::Mark(_) if tag.is_junk() => Flaw::CopiedJunk,
                _ if tag.is_junk() => Flaw::ComputedJunk,
                _ => continue,
            };
            match runs.last_mut() {
                Some((run, last)) if run.end == start && *last == flaw => run.end = end,
                _ => runs.push((start..end, flaw)),
            }
        }
        runs
    }

    pub fn make_unwritten(&mut self, region: RegionId, bytes: &Range<usize>, memory: &Memory) {
        let (shadow, cells) = self.cells(region, bytes, 8, memory);
        shadow.fill(cells, Tag::PLAIN);
    }

    /// Whatever junk these values hold has mattered. Returns the launches that new junk began in.
    pub fn use_junk_in(&mut self, held: &HeldTags, how: JunkUse) -> Vec<u32> {
        let known = self.used_junk.len();
        // Junk that was only moved may be a struct's padding.
        let matters = |tag: Tag| how != JunkUse::Left || matches!(tag.origin(), Origin::Node(_));
        for (first, count) in held.tags.runs().filter(|&(it, _)| it.is_junk() && matters(it)) {
            (0..count).for_each(|at| self.use_junk(first.after(at), how));
        }
        let marks = self.used_junk[known..].iter().map(|&(mark, _)| &self.graph.marks[mark]);
        marks.map(|mark| mark.thread.launch).collect()
    }

    pub fn forget(&mut self, region: RegionId) {
        self.memory.forget(region);
    }
}
