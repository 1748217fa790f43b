//! What a value came from, in 32 bits.

use std::ops::Range;

use crate::engine::checkers::shadow::Record;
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

/// A run is of consecutive inputs or nodes, or else of one tag that carries no input.
impl Record for Tag {
    #[inline(always)]
    fn after(self, steps: usize) -> Tag {
        self.stepped(self.is_data().into(), steps as u32)
    }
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
    /// With `DATA`, which no constant has: a node that mixes its parents.
    const BLURRED: u32 = Tag::CONSTANT;
    pub const MAX_INPUTS: usize = 1 << Tag::INDEX_BITS;

    pub fn constant(site: Site) -> Tag {
        Tag(Tag::CONSTANT | site.0)
    }

    pub fn input(index: usize) -> Tag {
        Tag(Tag::DATA | Tag::INPUT | index as u32)
    }

    #[inline(always)]
    pub(super) fn node(index: usize, [a, b]: [Tag; 2], mixes: bool) -> Tag {
        let tag = Tag((a.0 | b.0) & (Tag::JUNK | Tag::DATA) | index as u32);
        if mixes && tag.is_data() { Tag(tag.0 | Tag::BLURRED) } else { tag }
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

    /// The tag that lies `steps` strides from this one.
    #[inline(always)]
    pub(super) fn stepped(self, stride: u32, steps: u32) -> Tag {
        Tag(self.0.wrapping_add(stride.wrapping_mul(steps)))
    }

    /// Whether the two differ only in their index.
    #[inline(always)]
    pub fn is_like(self, other: Tag) -> bool {
        (self.0 ^ other.0) >> Tag::INDEX_BITS == 0
    }

    #[inline(always)]
    pub fn origin(self) -> Origin {
        let index = self.0 % (1 << Tag::INDEX_BITS);
        match self.0 & Tag::MARK {
            Tag::CONSTANT if !self.is_data() => Origin::Constant(Site(index)),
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
    #[inline(always)]
    pub fn is_junk(self) -> bool {
        self.0 & Tag::JUNK != 0
    }

    /// It carries inputs.
    #[inline(always)]
    pub fn is_data(self) -> bool {
        self.0 & Tag::DATA != 0
    }

    /// It carries inputs, and none of them can be counted.
    #[inline(always)]
    pub(super) fn is_blurred(self) -> bool {
        self.0 & (Tag::DATA | Tag::MARK) == Tag::DATA | Tag::BLURRED
    }

    /// It has no history worth a node.
    #[inline(always)]
    pub fn is_blank(self) -> bool {
        (self == Tag::PLAIN) | self.is_constant()
    }

    #[inline(always)]
    pub(super) fn is_constant(self) -> bool {
        self.is_like(Tag(Tag::CONSTANT))
    }

    pub fn born_at(self) -> Option<Site> {
        if let Origin::Constant(site) = self.origin() { Some(site) } else { None }
    }
}
