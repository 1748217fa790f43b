//! The tags of a warp's registers.

use super::graph::Tag;
use super::ramp::TagRamp;
use crate::engine::ptx::program::Reg;
use crate::engine::sim::{ALL_LANES, EvenLanes, WARP_SIZE, all_lanes_where, blend};

pub type Tags = [Tag; WARP_SIZE];

/// Most registers hold indices, whose tags are all plain. These masks let a step see that at once.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub tagged: u32,
    pub unset: u32,
}

impl Summary {
    pub const UNSET: Summary = Summary { tagged: 0, unset: ALL_LANES };

    /// The lanes that are anything but plain.
    #[inline(always)]
    pub fn lanes(self) -> u32 {
        self.tagged | self.unset
    }
}

#[derive(Clone, Default)]
pub struct WarpTags {
    pub rows: Vec<Tags>,
    pub summaries: Vec<Summary>,
    /// The lanes of each register's last write, if that was a ramp, and the ramp.
    ramps: Vec<(u32, TagRamp)>,
}

impl WarpTags {
    pub fn reset(&mut self, initial: &[Summary]) {
        self.rows.resize(initial.len(), Tags::default());
        self.ramps.resize(initial.len(), Default::default());
        for (row, summary) in self.rows.iter_mut().zip(&self.summaries) {
            if summary.tagged != 0 {
                *row = Tags::default();
            }
        }
        self.summaries.clear();
        self.summaries.extend_from_slice(initial);
    }

    /// The lanes in which a register is anything but plain.
    #[inline(always)]
    pub fn notable(&self, reg: Reg) -> u32 {
        self.summaries[reg as usize].lanes()
    }

    /// What holds of any of `operands`, in the lanes of `mask`.
    #[inline(always)]
    pub fn summary_of(&self, operands: &[Reg; 4], mask: u32) -> Summary {
        operands.iter().fold(Summary::default(), |all, &reg| {
            let Summary { tagged, unset } = self.summaries[reg as usize];
            Summary { tagged: all.tagged | tagged & mask, unset: all.unset | unset & mask }
        })
    }

    #[inline(always)]
    pub fn write_plain(&mut self, reg: Reg, mask: u32) {
        let summary = &mut self.summaries[reg as usize];
        if summary.tagged & mask != 0 {
            blend(&mut self.rows[reg as usize], mask, |_| Tag::PLAIN);
            self.ramps[reg as usize].0 = 0;
        }
        *summary = Summary { tagged: summary.tagged & !mask, unset: summary.unset & !mask };
    }

    #[inline(always)]
    pub fn write(&mut self, reg: Reg, mask: u32, tags: &Tags) {
        blend(&mut self.rows[reg as usize], mask, |lane| tags[lane]);
        self.summarise(reg, mask, all_lanes_where(|lane| tags[lane] != Tag::PLAIN));
    }

    #[inline(always)]
    pub fn write_ramp(&mut self, reg: Reg, lanes: EvenLanes, ramp: TagRamp) {
        if ramp.first == Tag::PLAIN {
            return self.write_plain(reg, lanes.mask);
        }
        blend(&mut self.rows[reg as usize], lanes.mask, ramp.over(lanes));
        self.summarise(reg, lanes.mask, ALL_LANES);
        self.ramps[reg as usize] = (lanes.mask, ramp);
    }

    /// `None` if the register is not one in these lanes, or is unset in some.
    #[inline(always)]
    pub fn ramp(&self, reg: Reg, lanes: EvenLanes) -> Option<TagRamp> {
        let (Summary { tagged, unset }, (known, ramp)) =
            (self.summaries[reg as usize], self.ramps[reg as usize]);
        match (tagged & lanes.mask, unset & lanes.mask) {
            (0, 0) => Some(TagRamp::default()),
            (_, 0) if known == lanes.mask => Some(ramp),
            (all, 0) if all == lanes.mask => TagRamp::of(&self.rows[reg as usize], lanes),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn copy(&mut self, reg: Reg, mask: u32, from: Reg) {
        if let Ok([to, from]) = self.rows.get_disjoint_mut([reg as usize, from as usize]) {
            blend(to, mask, |lane| from[lane]);
        }
        let (Summary { tagged, .. }, ramp) =
            (self.summaries[from as usize], self.ramps[from as usize]);
        self.summarise(reg, mask, tagged);
        if ramp.0 == mask && tagged & mask == mask {
            self.ramps[reg as usize] = ramp;
        }
    }

    #[inline(always)]
    fn summarise(&mut self, reg: Reg, mask: u32, tagged: u32) {
        self.ramps[reg as usize].0 = 0;
        let summary = &mut self.summaries[reg as usize];
        *summary = Summary {
            tagged: summary.tagged & !mask | tagged & mask,
            unset: summary.unset & !mask,
        };
    }

    #[inline(always)]
    pub fn are_alike(&self, one: Reg, other: Reg, mask: u32) -> bool {
        let [one, other] = [&self.rows[one as usize], &self.rows[other as usize]];
        all_lanes_where(|lane| one[lane] != other[lane]) & mask == 0
    }

    #[inline(always)]
    pub fn has_junk(&self, operands: &[Reg], mask: u32) -> bool {
        let mut junk = 0;
        for &reg in operands {
            if self.notable(reg) & mask != 0 && self.ramps[reg as usize].0 != mask {
                let row = &self.rows[reg as usize];
                junk |= all_lanes_where(|lane| row[lane].is_junk());
            }
        }
        junk & mask != 0
    }

    /// One of `operands`, if it has no junk and each other is plain or has the same tags.
    #[inline(always)]
    pub fn only_source(&self, operands: &[Reg], mask: u32) -> Option<Reg> {
        let mut tagged = operands.iter().copied().filter(|&reg| self.notable(reg) & mask != 0);
        let first = tagged.next()?;
        let is_only = tagged.all(|other| self.are_alike(first, other, mask));
        (is_only && !self.has_junk(&[first], mask)).then_some(first)
    }
}
