//! Tags that rise evenly from lane to lane, as they do in a regular warp.

use super::graph::{Origin, Tag};
use super::registers::Tags;
use crate::engine::sim::{EvenLanes, WARP_SIZE, lane_numbers};

/// Inputs or nodes that lie a `stride` apart, or else one tag in every lane. None is junk.
#[derive(Clone, Copy, Default)]
pub struct TagRamp {
    pub first: Tag,
    pub stride: u32,
}

impl TagRamp {
    #[inline(always)]
    pub fn of(tags: &Tags, lanes: EvenLanes) -> Option<TagRamp> {
        let stride = lanes.stride(|lane| tags[lane].bits())?;
        let ramp = TagRamp { first: tags[lanes.first() % WARP_SIZE], stride };
        let rises = ramp.first.is_data()
            && (stride as i32).unsigned_abs() < (Tag::MAX_INPUTS / WARP_SIZE) as u32
            && ramp.first.is_like(ramp.at(lanes.count() - 1));
        (!ramp.first.is_junk() && (stride == 0 || rises)).then_some(ramp)
    }

    /// The tag of one of the lanes, by its rank among them.
    #[inline(always)]
    pub fn at(self, rank: usize) -> Tag {
        self.first.stepped(self.stride, rank as u32)
    }

    /// Gives each of the lanes its tag.
    #[inline(always)]
    pub fn over(self, lanes: EvenLanes) -> impl Fn(usize) -> Tag {
        let numbers = lane_numbers();
        move |lane| self.first.stepped(self.stride, lanes.rank(numbers[lane]))
    }

    /// Whether the two could be one value in some of `count` lanes only.
    #[inline(always)]
    pub fn crosses(self, other: TagRamp, count: usize) -> bool {
        let order = |rank: usize| self.at(rank).bits().cmp(&other.at(rank).bits());
        self.stride != other.stride && order(0) != order(count - 1)
    }
}

/// Lanes whose operands are all ramps. A rule is applied to the first lane alone, and whatever that
/// does to the graph is done for them all.
#[derive(Clone, Copy)]
pub struct Abreast {
    pub lanes: EvenLanes,
    pub operands: [TagRamp; 3],
    /// The nodes from this one on are the rule's own.
    pub first_node: usize,
}

impl Abreast {
    /// What the other lanes have, where the first has this tag.
    #[inline(always)]
    pub fn ramp(&self, first: Tag) -> TagRamp {
        let [a, b, c] = self.operands;
        let stride = match first.origin() {
            _ if first == a.first => a.stride,
            _ if first == b.first => b.stride,
            _ if first == c.first => c.stride,
            Origin::Node(index) => (index >= self.first_node).into(),
            _ => 0,
        };
        TagRamp { first, stride }
    }
}
