//! How the offsets of a warp's access lie: where they begin and end, and whether they are in a row.

use std::hint::black_box;

use super::{
    ALL_LANES, HALF_WARP, Pattern, Spread, WARP_SIZE, all_lanes_where, blend, lane_numbers,
    leading_lanes,
};

const LAST_LANE: usize = WARP_SIZE - 1;

pub struct Placement {
    pub lowest: i64,
    pub highest: i64,
    /// Every offset is a multiple of the lowest bit that is set here.
    pub bits: i64,
    pub spread: Spread,
}

/// The bytes from each lane's offset to the next, if an affine register's addresses do not wrap.
#[inline(always)]
pub fn stride(offset_of: impl Fn(u64) -> i64, base: u64, step: u64) -> Option<i64> {
    let stride = i64::from(step as i32);
    let is_straight = |lane: usize| {
        let offset = offset_of(Pattern::Affine { base, step }.lane(lane));
        offset_of(base).checked_add(stride * lane as i64) == Some(offset)
    };
    (is_straight(1) && is_straight(LAST_LANE)).then_some(stride)
}

impl Placement {
    /// Lane `i` is at `first + i * stride`. Fills in `offsets`.
    #[inline(always)]
    pub fn of_ramp(
        first: i64,
        stride: i64,
        mask: u32,
        width: i64,
        offsets: &mut [i64; WARP_SIZE],
    ) -> Placement {
        let numbers = lane_numbers();
        // A stride has 32 bits, so every host can multiply a vector by it.
        let step = |lane: usize| i64::from(stride as i32) * i64::from(numbers[lane] as i32);
        blend(offsets, ALL_LANES, |lane| first.wrapping_add(step(lane)));
        let at = |lane: u32| first + stride * i64::from(lane);
        let (one_end, other_end) = (at(mask.trailing_zeros()), at(mask.ilog2()));
        let (lowest, highest) = (one_end.min(other_end), one_end.max(other_end));
        Placement::new(lowest, highest, one_end | stride, stride == width, mask)
    }

    /// Fills in `offsets`. The lanes outside `mask` repeat its first, so that all can be searched.
    #[inline(always)]
    pub fn of_lanes(
        offset_of: impl Fn(usize) -> i64,
        mask: u32,
        width: i64,
        offsets: &mut [i64; WARP_SIZE],
    ) -> Placement {
        let first = offset_of(mask.trailing_zeros() as usize % WARP_SIZE);
        blend(offsets, ALL_LANES, offset_of);
        if mask != ALL_LANES {
            blend(offsets, !mask, |_| first);
        }
        let (mut lowest, mut highest, mut bits) = (first, first, 0);
        // With its length hidden, the loop is vectorised and not unrolled.
        for &offset in black_box(&offsets[..]) {
            (lowest, highest, bits) = (lowest.min(offset), highest.max(offset), bits | offset);
        }
        let is_apart = |lane: usize| offsets[lane] != first.wrapping_add(width * lane as i64);
        let spans_them = highest.wrapping_sub(lowest) == width * (i64::from(mask.count_ones()) - 1);
        let are_adjacent = spans_them && all_lanes_where(is_apart) & mask == 0;
        let mut placement = Placement::new(lowest, highest, bits, are_adjacent, mask);
        if placement.spread == Spread::Scattered && mask == ALL_LANES {
            placement.spread = of_halves(offsets, width);
        }
        placement
    }

    #[inline(always)]
    fn new(lowest: i64, highest: i64, bits: i64, are_adjacent: bool, mask: u32) -> Placement {
        let spread = match leading_lanes(mask) {
            _ if lowest == highest => Spread::OneAddress,
            Some(count) if are_adjacent => Spread::Contiguous(count),
            _ => Spread::Scattered,
        };
        Placement { lowest, highest, bits, spread }
    }
}

#[inline(always)]
fn of_halves(offsets: &[i64; WARP_SIZE], width: i64) -> Spread {
    let step = offsets[1].wrapping_sub(offsets[0]);
    if step != 0 && step != width {
        return Spread::Scattered;
    }
    let (mut differences, numbers) = (0, lane_numbers());
    for half in offsets.as_chunks::<HALF_WARP>().0 {
        for (offset, &lane) in half.iter().zip(numbers) {
            differences |=
                offset.wrapping_sub(half[0]) ^ (i64::from(step as u32) * i64::from(lane));
        }
    }
    if differences == 0 { Spread::Halves { are_contiguous: step != 0 } } else { Spread::Scattered }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::sim::lanes;

    #[test]
    fn a_ramp_lies_where_its_lanes_do() {
        for mask in [u32::MAX, 0b111, 0b110, 0x5555_5555, 1 << 31 | 1] {
            for stride in [0, 4, -4, 8, 6] {
                let (mut of_ramp, mut of_lanes) = ([0; WARP_SIZE], [0; WARP_SIZE]);
                let ramp = Placement::of_ramp(256, stride, mask, 4, &mut of_ramp);
                let each =
                    Placement::of_lanes(|lane| 256 + stride * lane as i64, mask, 4, &mut of_lanes);

                assert_eq!((ramp.lowest, ramp.highest), (each.lowest, each.highest));
                assert_eq!(ramp.spread, each.spread);
                assert!(each.bits % 4 == 0 || ramp.bits % 4 != 0, "a misaligned lane is missed");
                assert!(lanes(mask).all(|lane| of_ramp[lane] == of_lanes[lane]));
            }
        }
    }

    #[test]
    fn addresses_that_wrap_have_no_stride() {
        let shared = |address: u64| i64::from(address as u32);
        assert_eq!(stride(shared, 1000, 0xFFFF_FFFC), Some(-4));
        assert_eq!(stride(shared, 100, 0xFFFF_FFFC), None);
        assert_eq!(stride(|address| address as i64, 0, 1 << 32), None);
    }
}
