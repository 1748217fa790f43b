//! Where values came from: a graph whose leaves are inputs and marks, and whose nodes are the
//! operations that joined them. A node is always younger than its two parents.

use std::ops::Range;

use super::progressions::{Progression, Progressions};
pub use super::tag::{Origin, Tag};
use super::trail::{Doer, Trail};

use crate::base::finding::{ArrayElement, ThreadId};
use crate::base::value::Type;
use crate::engine::checkers::numeric::NumericFault;
use crate::engine::ptx::op::Ty;
use crate::engine::sim::{Site, Storage};

/// Past either, the graph stops growing and lineage accuses no one. A run takes 36 bytes.
const MAX_NODES: usize = Tag::MAX_INPUTS;
const MAX_NODE_RUNS: usize = 1 << 25;

/// How a node's parents enter it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Link {
    Add,
    Subtract,
    /// In some way that cannot be counted.
    #[default]
    Mix,
}

/// Something that happened to a value, and matters only if the value does.
#[derive(Clone, Debug)]
pub struct Mark {
    pub site: Site,
    pub thread: ThreadId,
    pub what: MarkKind,
}

#[derive(Clone, Debug)]
pub enum MarkKind {
    Junk(Junk),
    /// A constant joined a sum.
    Foreign {
        ty: Ty,
        bits: u64,
        born: Option<Site>,
    },
    NumericFault(NumericFault),
    /// It was rounded to this narrow type.
    Narrowed(Type),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Junk {
    Unwritten(ArrayElement, Storage),
    UnsetRegister,
    /// A shuffle read this lane, which was not taking part.
    AbsentLane {
        lane: usize,
        is_live: bool,
    },
    /// Already reported, as out of bounds.
    Stray,
}

/// A way in which a value may have counted without flowing into the result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exemption {
    #[default]
    None,
    /// A comparison looked at it. That will do if the result is right.
    Tested,
    /// It lost to a constant, or went with a store that is already reported.
    Excused,
}

#[derive(Clone, Copy, Debug)]
pub struct Node {
    pub parents: [Tag; 2],
    pub link: Link,
    pub maker: Doer,
}

impl Node {
    const LINKS: [Link; 3] = [Link::Add, Link::Subtract, Link::Mix];
    const LINK_BITS: u32 = 2;

    #[inline(always)]
    fn to_row(self) -> [u32; 4] {
        let Node { parents: [a, b], link, maker } = self;
        [a.bits(), b.bits(), maker.site.0 << Node::LINK_BITS | link as u32, maker.serial]
    }

    #[inline(always)]
    fn from_row([a, b, site_and_link, serial]: [u32; 4]) -> Node {
        Node {
            parents: [Tag::from_bits(a), Tag::from_bits(b)],
            link: Node::LINKS[site_and_link as usize % (1 << Node::LINK_BITS)],
            maker: Doer { site: Site(site_and_link >> Node::LINK_BITS), serial },
        }
    }
}

/// The nodes of a graph, oldest first.
#[derive(Clone, Debug)]
pub struct Nodes(Progressions<4>);

impl Nodes {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Node {
        Node::from_row(self.0.get(index))
    }

    /// Each with its index.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, Node)> {
        self.0.iter().map(|(index, row)| (index, Node::from_row(row)))
    }

    pub fn runs(&self) -> impl DoubleEndedIterator<Item = NodeRun> {
        self.0.spans().map(|(indices, rows)| NodeRun { indices, rows })
    }
}

/// Nodes that are kept together. Most are the lanes of one warp, at one instruction.
pub struct NodeRun {
    pub indices: Range<usize>,
    rows: Progression<4>,
}

impl NodeRun {
    #[inline(always)]
    pub fn node(&self, index: usize) -> Node {
        Node::from_row(self.rows.row(index))
    }

    /// Whether all have one link, and each has the parents that follow those of the one before.
    pub fn is_parallel(&self) -> bool {
        matches!(self.rows.stride, [1, 1, 0, _])
    }
}

pub struct Graph {
    pub nodes: Nodes,
    pub marks: Vec<Mark>,
    pub trail: Trail,
    /// Pairs of values that a branch chose between, the winner first. If one counts, so does the other.
    pub compared_pairs: Vec<[Tag; 2]>,
    pub is_incomplete: bool,
    /// Who makes the next node.
    pub here: Doer,
    /// Each ends after the last value that has one.
    input_exemptions: Vec<Exemption>,
    node_exemptions: Vec<Exemption>,
}

impl Default for Graph {
    fn default() -> Graph {
        // The tag of node 0 would be that of a plain value.
        let unused = Node { parents: [Tag::PLAIN; 2], link: Link::Mix, maker: Doer::HOST };
        Graph {
            nodes: Nodes([unused.to_row()].into_iter().collect()),
            marks: Vec::new(),
            trail: Trail::default(),
            compared_pairs: Vec::new(),
            is_incomplete: false,
            here: Doer::HOST,
            input_exemptions: Vec::new(),
            node_exemptions: Vec::new(),
        }
    }
}

impl Graph {
    pub fn input_count(&self) -> usize {
        self.trail.was_read.len()
    }

    /// There are at least this many.
    pub fn expect_inputs(&mut self, count: usize) {
        self.trail.was_read.resize(self.input_count().max(count), false);
    }

    /// Makes these the only inputs, numbered from 0.
    pub fn keep_inputs(&mut self, inputs: &Range<usize>) {
        let narrowed =
            |node: Node| Node { parents: node.parents.map(|tag| tag.among(inputs)), ..node };
        self.nodes = Nodes(self.nodes.iter().map(|(_, node)| narrowed(node).to_row()).collect());
        self.compared_pairs.retain_mut(|pair| {
            *pair = pair.map(|tag| tag.among(inputs));
            !pair.contains(&Tag::PLAIN)
        });
        self.input_exemptions.resize(inputs.end, Exemption::None);
        self.input_exemptions.drain(..inputs.start);
        self.trail.keep_inputs(inputs);
    }

    #[inline(always)]
    fn has_room_for(&self, count: usize) -> bool {
        self.nodes.count() + count <= MAX_NODES && self.nodes.0.runs() < MAX_NODE_RUNS
    }

    #[inline]
    pub fn node(&mut self, link: Link, a: Tag, b: Tag) -> Tag {
        let index = self.nodes.count();
        if !self.has_room_for(1) {
            self.is_incomplete = true;
            return if b.is_junk() { b } else { a };
        }
        self.nodes.0.push(Node { parents: [a, b], link, maker: self.here }.to_row());
        Tag::node(index, [a, b])
    }

    /// Makes a node for each of `count` lanes, from consecutive parents. Returns the first.
    #[inline]
    pub fn node_run(&mut self, link: Link, parents: [Tag; 2], count: usize) -> Option<Tag> {
        let index = self.nodes.count();
        if !self.has_room_for(count) {
            return None;
        }
        let first = Node { parents, link, maker: self.here };
        self.nodes.0.push_run(first.to_row(), [1, 1, 0, 1], count);
        Some(Tag::node(index, parents))
    }

    /// A value that depends on both. It makes a node only if neither already covers the other.
    #[inline(always)]
    pub fn union(&mut self, a: Tag, b: Tag) -> Tag {
        if a == b || b == Tag::PLAIN {
            a
        } else if a.is_blank() {
            b
        } else if b.is_blank() {
            a
        } else {
            self.mix(a, b)
        }
    }

    fn mix(&mut self, a: Tag, b: Tag) -> Tag {
        self.covering(a, b).unwrap_or_else(|| self.node(Link::Mix, a, b))
    }

    /// The one of the two that is already a mix of the other.
    #[inline(always)]
    pub fn covering(&self, a: Tag, b: Tag) -> Option<Tag> {
        let covers = |whole: Tag, part: Tag| match (whole.origin(), part.origin()) {
            (Origin::Node(index), Origin::Node(younger)) if younger > index => false,
            (Origin::Node(index), _) => {
                let node = self.nodes.get(index);
                node.link == Link::Mix && node.parents.contains(&part)
            }
            _ => false,
        };
        if covers(a, b) { Some(a) } else { covers(b, a).then_some(b) }
    }

    /// A value made of these pieces, as by a wide load. Padding and spare bytes are often unwritten,
    /// so it is junk only if they all are.
    pub fn assemble(&mut self, pieces: impl Iterator<Item = Tag> + Clone) -> Tag {
        let all_junk = pieces.clone().all(Tag::is_junk);
        pieces
            .filter(|piece| all_junk || !piece.is_junk())
            .fold(Tag::PLAIN, |whole, piece| self.union(whole, piece))
    }

    pub fn mark(&mut self, mark: Mark) -> Tag {
        let tag = Tag::mark(self.marks.len(), matches!(mark.what, MarkKind::Junk(_)));
        self.marks.push(mark);
        tag
    }

    #[inline(always)]
    pub fn exempt(&mut self, tag: Tag, exemption: Exemption) {
        let (exemptions, index) = match tag.origin() {
            Origin::Input(index) => (&mut self.input_exemptions, index),
            Origin::Node(index) => (&mut self.node_exemptions, index),
            _ => return,
        };
        if exemptions.len() <= index {
            exemptions.resize(index + 1, Exemption::None);
        }
        exemptions[index] = exemptions[index].max(exemption);
    }

    /// Those of the inputs, then those of the nodes.
    pub fn exemptions(&self) -> impl Iterator<Item = Exemption> {
        let padded =
            |known: &[Exemption], index: usize| known.get(index).copied().unwrap_or_default();
        let inputs = (0..self.input_count()).map(move |at| padded(&self.input_exemptions, at));
        inputs.chain((0..self.nodes.count()).map(move |at| padded(&self.node_exemptions, at)))
    }
}
