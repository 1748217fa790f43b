//! How the offsets of a warp's access lie: where they begin and end, and whether they are in a row.

use super::{Pattern, Spread, WARP_SIZE, lanes, leading_lanes};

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
        let mut next = first;
        for offset in offsets {
            *offset = next;
            next = next.wrapping_add(stride);
        }
        let at = |lane: u32| first + stride * i64::from(lane);
        let (one_end, other_end) = (at(mask.trailing_zeros()), at(mask.ilog2()));
        let (lowest, highest) = (one_end.min(other_end), one_end.max(other_end));
        Placement::new(lowest, highest, one_end | stride, stride == width, mask)
    }

    /// Fills in the `offsets` of the lanes of `mask`.
    #[inline(always)]
    pub fn of_lanes(
        offset_of: impl Fn(usize) -> i64,
        mask: u32,
        width: i64,
        offsets: &mut [i64; WARP_SIZE],
    ) -> Placement {
        let (mut lowest, mut highest, mut bits, mut gaps) = (i64::MAX, i64::MIN, 0, 0);
        let mut expected = offset_of(mask.trailing_zeros() as usize);
        for lane in lanes(mask) {
            let offset = offset_of(lane);
            offsets[lane] = offset;
            (lowest, highest) = (lowest.min(offset), highest.max(offset));
            bits |= offset;
            gaps |= offset ^ expected;
            expected = expected.wrapping_add(width);
        }
        Placement::new(lowest, highest, bits, gaps == 0, mask)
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

#[cfg(test)]
mod tests {
    use super::*;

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
