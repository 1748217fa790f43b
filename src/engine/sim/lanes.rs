//! Sets of lanes, as 32-bit masks.

use std::hint::{black_box, select_unpredictable};

pub const WARP_SIZE: usize = 32;
pub const HALF_WARP: usize = WARP_SIZE / 2;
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

/// Runs `work`, compiled for the widest vectors that this processor has. Only what is inlined into
/// it gains, so it is a closure with `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    return pulp::Arch::new().dispatch(work);
    #[cfg(not(target_arch = "x86_64"))]
    work()
}

/// Sets the lanes of `mask`, and keeps the others. `value` is asked about those too.
#[inline(always)]
pub fn blend<T: Copy>(row: &mut [T; WARP_SIZE], mask: u32, value: impl Fn(usize) -> T) {
    let (mut new, bits) = (*row, lane_bits());
    for (lane, own) in new.iter_mut().enumerate() {
        *own = value(lane);
    }
    if mask != ALL_LANES {
        for lane in 0..WARP_SIZE {
            new[lane] = select_unpredictable(mask & bits[lane] != 0, new[lane], row[lane]);
        }
    }
    *row = new;
}

/// Like [`lanes_where`], but every lane is asked, which vectorises.
#[inline(always)]
pub fn all_lanes_where(holds: impl Fn(usize) -> bool) -> u32 {
    let mut found = 0;
    for (lane, bit) in lane_bits().iter().enumerate() {
        found |= u32::from(holds(lane)).wrapping_neg() & bit;
    }
    found
}

/// Lanes that lie at equal gaps.
#[derive(Clone, Copy)]
pub struct EvenLanes {
    pub mask: u32,
    gap_log2: u32,
}

impl EvenLanes {
    /// The gap must be a power of two, as it is in a tree.
    #[inline(always)]
    pub fn of(mask: u32) -> Option<EvenLanes> {
        const COMBS: [u32; 5] = [u32::MAX, 0x5555_5555, 0x1111_1111, 0x0101_0101, 0x0001_0001];
        if mask == ALL_LANES {
            return Some(EvenLanes { mask, gap_log2: 0 });
        }
        let comb = mask.checked_shr(mask.trailing_zeros())?;
        let gap_log2 = (comb & !1).trailing_zeros().trailing_zeros() % COMBS.len() as u32;
        let teeth = COMBS[gap_log2 as usize] & ALL_LANES >> comb.leading_zeros();
        (comb == teeth).then_some(EvenLanes { mask, gap_log2 })
    }

    #[inline(always)]
    pub fn first(self) -> usize {
        self.mask.trailing_zeros() as usize
    }

    #[inline(always)]
    pub fn gap(self) -> u32 {
        1 << self.gap_log2
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.mask.count_ones() as usize
    }

    /// Which of them a lane is. It means nothing for any other lane.
    #[inline(always)]
    pub fn rank(self, lane: u32) -> u32 {
        lane.wrapping_sub(self.mask.trailing_zeros()) >> self.gap_log2
    }

    /// The step from each one's value to the next, if it is always the same. It wraps.
    #[inline(always)]
    pub fn stride(self, value: impl Fn(usize) -> u32) -> Option<u32> {
        if self.mask.is_power_of_two() {
            return Some(0);
        }
        let (first, numbers) = (value(self.first() % WARP_SIZE), lane_numbers());
        let stride = value((self.first() + self.gap() as usize) % WARP_SIZE).wrapping_sub(first);
        let (mut differences, bits) = (0, lane_bits());
        for lane in 0..WARP_SIZE {
            let expected = first.wrapping_add(stride.wrapping_mul(self.rank(numbers[lane])));
            differences |=
                (value(lane) ^ expected) & u32::from(self.mask & bits[lane] != 0).wrapping_neg();
        }
        (differences == 0).then_some(stride)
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
    all_lanes_where(|lane| predicate[lane] & 1 != 0) & mask
}

/// Each lane's bit. If the compiler could see them, it would treat some lanes apart from the rest.
#[inline(always)]
pub(super) fn lane_bits() -> &'static [u32; WARP_SIZE] {
    static BITS: [u32; WARP_SIZE] = {
        let mut bits = [0; WARP_SIZE];
        let mut lane = 0;
        while lane < WARP_SIZE {
            bits[lane] = 1 << lane;
            lane += 1;
        }
        bits
    };
    black_box(&BITS)
}

/// Each lane's number, hidden from the compiler as its bit is.
#[inline(always)]
pub fn lane_numbers() -> &'static [u32; WARP_SIZE] {
    static NUMBERS: [u32; WARP_SIZE] = {
        let mut numbers = [0; WARP_SIZE];
        let mut lane = 0;
        while lane < WARP_SIZE {
            numbers[lane] = lane as u32;
            lane += 1;
        }
        numbers
    };
    black_box(&NUMBERS)
}
