//! What a value came from, in 32 bits.

use std::ops::Range;

use crate::engine::sim::Site;

/// What a register's or an element's value came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tag(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Plain,
    /// A plain value that has been through memory, where this site put it.
    Constant(Site),
    Input(usize),
    Mark(usize),
    Node(usize),
}

impl Tag {
    /// In a register, a value that owes nothing to the data. In memory, an unwritten element.
    pub const PLAIN: Tag = Tag(0);

    const JUNK: u32 = 1 << 31;
    const DATA: u32 = 1 << 30;
    const INDEX_BITS: u32 = 28;
    const CONSTANT: u32 = 1 << Tag::INDEX_BITS;
    const INPUT: u32 = 2 << Tag::INDEX_BITS;
    const MARK: u32 = 3 << Tag::INDEX_BITS;
    pub const MAX_INPUTS: usize = 1 << Tag::INDEX_BITS;

    pub fn constant(site: Site) -> Tag {
        Tag(Tag::CONSTANT | site.0)
    }

    pub fn input(index: usize) -> Tag {
        Tag(Tag::DATA | Tag::INPUT | index as u32)
    }

    #[inline(always)]
    pub(super) fn node(index: usize, [a, b]: [Tag; 2]) -> Tag {
        Tag((a.0 | b.0) & (Tag::JUNK | Tag::DATA) | index as u32)
    }

    pub(super) fn mark(index: usize, is_junk: bool) -> Tag {
        Tag(if is_junk { Tag::JUNK } else { 0 } | Tag::MARK | index as u32)
    }

    #[inline(always)]
    pub(super) fn from_bits(bits: u32) -> Tag {
        Tag(bits)
    }

    #[inline(always)]
    pub(super) fn bits(self) -> u32 {
        self.0
    }

    /// The input or node that comes `steps` after this one.
    #[inline(always)]
    pub(super) fn after(self, steps: usize) -> Tag {
        Tag(self.0.wrapping_add(steps as u32))
    }

    /// Whether they are inputs or nodes that carry inputs, each the one after the last.
    #[inline(always)]
    pub(super) fn are_consecutive(tags: &[Tag]) -> bool {
        let differences = tags.iter().enumerate().map(|(at, tag)| tag.0 ^ tags[0].after(at).0);
        tags[0].is_data() && differences.fold(0, |any, difference| any | difference) == 0
    }

    #[inline(always)]
    pub fn origin(self) -> Origin {
        let index = self.0 % (1 << Tag::INDEX_BITS);
        match self.0 & Tag::MARK {
            Tag::CONSTANT => Origin::Constant(Site(index)),
            Tag::INPUT => Origin::Input(index as usize),
            Tag::MARK => Origin::Mark(index as usize),
            _ if self == Tag::PLAIN => Origin::Plain,
            _ => Origin::Node(index as usize),
        }
    }

    /// Its place in lists that hold this many inputs and then the nodes.
    #[inline(always)]
    pub fn place(self, inputs: usize) -> Option<usize> {
        match self.origin() {
            Origin::Input(index) => Some(index),
            Origin::Node(index) => Some(inputs + index),
            _ => None,
        }
    }

    /// Its tag once `inputs` are the only ones, and numbered from 0.
    pub fn among(self, inputs: &Range<usize>) -> Tag {
        match self.origin() {
            Origin::Input(index) if inputs.contains(&index) => Tag::input(index - inputs.start),
            Origin::Input(_) => Tag::PLAIN,
            _ => self,
        }
    }

    /// It depends on memory that no one wrote.
    pub fn is_junk(self) -> bool {
        self.0 & Tag::JUNK != 0
    }

    /// It carries inputs.
    pub fn is_data(self) -> bool {
        self.0 & Tag::DATA != 0
    }

    /// It has no history worth a node.
    #[inline(always)]
    pub fn is_blank(self) -> bool {
        self == Tag::PLAIN || self.0 >> Tag::INDEX_BITS == 1
    }

    pub fn born_at(self) -> Option<Site> {
        if let Origin::Constant(site) = self.origin() { Some(site) } else { None }
    }
}
