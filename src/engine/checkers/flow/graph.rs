//! Where values came from: a graph whose leaves are inputs and marks, and whose nodes are the
//! operations that joined them. A node is always younger than its two parents.

use std::ops::Range;

use super::progressions::{Progression, Progressions};
use super::ramp::Abreast;
pub use super::tag::{Origin, Tag};
use super::trail::{Doer, Trail};

use crate::base::finding::{ArrayElement, ThreadId};
use crate::base::value::Type;
use crate::engine::checkers::numeric::NumericFault;
use crate::engine::ptx::op::Ty;
use crate::engine::sim::{Site, Storage, WARP_SIZE};

/// Past either, the graph stops growing and lineage accuses no one. A run takes 40 bytes.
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
    #[inline]
    pub fn node(&self, index: usize) -> Node {
        Node::from_row(self.rows.row(index))
    }

    /// The step from each node's parents to the next one's, if all have one link.
    pub fn parent_strides(&self) -> Option<[u32; 2]> {
        let [a, b, site_and_link, _] = self.rows.stride;
        (site_and_link == 0 && self.rows.is_straight()).then_some([a, b])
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
    pub(super) abreast: Option<Abreast>,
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
            abreast: None,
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
        self.trail.was_read.grow(count);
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
    fn has_room(&self) -> bool {
        self.nodes.count() + WARP_SIZE <= MAX_NODES && self.nodes.0.runs() < MAX_NODE_RUNS
    }

    #[inline]
    pub fn node(&mut self, link: Link, a: Tag, b: Tag) -> Tag {
        let index = self.nodes.count();
        if !self.has_room() {
            self.is_incomplete = true;
            return if b.is_junk() { b } else { a };
        }
        let first = Node { parents: [a, b], link, maker: self.here }.to_row();
        match &self.abreast {
            None => self.nodes.0.push(first),
            Some(abreast) => {
                let stride =
                    [abreast.ramp(a).stride, abreast.ramp(b).stride, 0, abreast.lanes.gap()];
                self.nodes.0.push_run(first, stride, abreast.lanes.count());
            }
        }
        Tag::node(index, [a, b], link == Link::Mix)
    }

    /// Makes a step of a butterfly over a warp's consecutive values, from `first`. Each lane's parents
    /// are the values whose lanes differ from its own by the bits of `a` and `b`. Returns the first node.
    pub fn butterfly(&mut self, link: Link, first: Tag, [a, b]: [u8; 2]) -> Option<Tag> {
        let index = Some(self.nodes.count()).filter(|_| self.has_room())?;
        let row = Node { parents: [first; 2], link, maker: self.here }.to_row();
        self.nodes.0.push_swizzled(row, [1, 1, 0, 1], WARP_SIZE, [a, b, 0, 0]);
        Some(Tag::node(index, [first; 2], link == Link::Mix))
    }

    /// A value that depends on both. It makes a node only if neither already covers the other.
    #[inline]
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
        if self.covers(a, b) {
            a
        } else if self.covers(b, a) {
            b
        } else {
            self.node(Link::Mix, a, b)
        }
    }

    /// Whether `whole` is already a mix of `part`.
    #[inline]
    pub fn covers(&self, whole: Tag, part: Tag) -> bool {
        match (whole.origin(), part.origin()) {
            _ if whole.is_data() && !whole.is_blurred() => false,
            (Origin::Node(index), Origin::Node(younger)) if younger > index => false,
            (Origin::Node(index), _) => self.has_mixed(index, whole, part),
            _ => false,
        }
    }

    fn has_mixed(&self, index: usize, whole: Tag, part: Tag) -> bool {
        let (indices, run) = self.nodes.0.run_at(index);
        let Node { parents, link, .. } = Node::from_row(run.row(index));
        let side = parents.iter().position(|&parent| parent == part).filter(|_| link == Link::Mix);
        let (Some(side), Some(abreast)) = (side, &self.abreast) else { return side.is_some() };
        let (whole, part, last) =
            (abreast.ramp(whole), abreast.ramp(part), abreast.lanes.count() - 1);
        let index_at = |rank: usize| whole.at(rank).place(0).unwrap_or(index);
        let is_mix_at =
            |rank: usize, node: Node| node.link == Link::Mix && node.parents[side] == part.at(rank);
        // Within one straight run, what holds at both ends holds between them.
        if run.is_straight() && indices.contains(&index_at(last)) {
            return is_mix_at(last, Node::from_row(run.row(index_at(last))));
        }
        (1..=last).all(|rank| is_mix_at(rank, self.nodes.get(index_at(rank))))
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

    #[inline]
    pub fn exempt(&mut self, tag: Tag, exemption: Exemption) {
        let (exemptions, first) = match tag.origin() {
            Origin::Input(index) => (&mut self.input_exemptions, index),
            Origin::Node(index) => (&mut self.node_exemptions, index),
            _ => return,
        };
        let (count, stride) =
            self.abreast.map_or((1, 0), |it| (it.lanes.count(), it.ramp(tag).stride));
        let index = |rank: usize| first.wrapping_add_signed(stride as i32 as isize * rank as isize);
        exemptions.resize(exemptions.len().max(first.max(index(count - 1)) + 1), Exemption::None);
        let raise = |own: &mut Exemption| *own = exemption.max(*own);
        match stride {
            1 => exemptions[first..first + count].iter_mut().for_each(raise),
            _ => (0..count).for_each(|rank| raise(&mut exemptions[index(rank)])),
        }
    }

    /// Whether a comparison has looked at an input itself.
    pub fn has_exempt_input(&self) -> bool {
        !self.input_exemptions.is_empty()
    }

    pub fn has_exemptions(&self) -> bool {
        self.has_exempt_input() || !self.node_exemptions.is_empty()
    }

    /// Those of the inputs, then those of the nodes.
    pub fn exemptions(&self) -> impl Iterator<Item = Exemption> {
        let padded =
            |known: &[Exemption], index: usize| known.get(index).copied().unwrap_or_default();
        let inputs = (0..self.input_count()).map(move |at| padded(&self.input_exemptions, at));
        inputs.chain((0..self.nodes.count()).map(move |at| padded(&self.node_exemptions, at)))
    }
}
