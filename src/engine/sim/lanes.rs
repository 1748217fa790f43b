//! Sets of lanes, as 32-bit masks.

pub const WARP_SIZE: usize = 32;
pub const ALL_LANES: u32 = u32::MAX;

/// A value for each lane of a warp. Cells are untyped; a predicate is the lowest bit.
pub type Row = [u64; WARP_SIZE];

/// The lanes of a mask, lowest first.
#[inline(always)]
pub fn lanes(mut mask: u32) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % WARP_SIZE);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// How many lanes a mask has, if they are the lowest.
#[inline(always)]
pub fn leading_lanes(mask: u32) -> Option<usize> {
    (mask & mask.wrapping_add(1) == 0).then_some(mask.trailing_ones() as usize)
}

/// Like [`lanes`], but a whole warp gets a plain loop, which vectorises.
#[inline(always)]
pub fn for_lanes(mask: u32, mut visit: impl FnMut(usize)) {
    if mask == ALL_LANES {
        for lane in 0..WARP_SIZE {
            visit(lane);
        }
    } else {
        for lane in lanes(mask) {
            visit(lane);
        }
    }
}

#[inline(always)]
pub fn lanes_where(mask: u32, mut holds: impl FnMut(usize) -> bool) -> u32 {
    let mut found = 0;
    for_lanes(mask, |lane| found |= u32::from(holds(lane)) << lane);
    found
}

/// The lanes of a mask in which a predicate holds. Every branch asks, so this is written to vectorise.
#[inline(always)]
pub fn lanes_true(mask: u32, predicate: &Row) -> u32 {
    let bit_of = |lane: usize| (predicate[lane] & 1).wrapping_neg() & LANE_BITS[lane];
    (0..WARP_SIZE).fold(0, |found, lane| found | bit_of(lane)) as u32 & mask
}

pub(super) static LANE_BITS: Row = {
    let mut bits = [0; WARP_SIZE];
    let mut lane = 0;
    while lane < WARP_SIZE {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};
