//! IEEE 754 formats, and rounding in all four directions on a host that rounds to nearest.

use std::cmp::Ordering;

use crate::engine::ptx::op::{Round, Ty};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatFormat {
    fraction_bits: u32,
    exponent_bits: u32,
}

impl FloatFormat {
    pub const HALF: FloatFormat = FloatFormat { fraction_bits: 10, exponent_bits: 5 };
    pub const BFLOAT: FloatFormat = FloatFormat { fraction_bits: 7, exponent_bits: 8 };
    pub const SINGLE: FloatFormat = FloatFormat { fraction_bits: 23, exponent_bits: 8 };
    pub const DOUBLE: FloatFormat = FloatFormat { fraction_bits: 52, exponent_bits: 11 };

    /// For a pair, the format of each half.
    #[inline]
    pub fn of(ty: Ty) -> FloatFormat {
        match ty {
            Ty::F64 => FloatFormat::DOUBLE,
            Ty::F32 => FloatFormat::SINGLE,
            Ty::Bf16 | Ty::Bf16x2 => FloatFormat::BFLOAT,
            _ => FloatFormat::HALF,
        }
    }

    #[inline]
    pub fn sign(self) -> u64 {
        1 << (self.fraction_bits + self.exponent_bits)
    }

    /// Also the mask of the exponent.
    #[inline]
    pub fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction_bits)
    }

    #[inline]
    pub fn magnitude(self, cell: u64) -> u64 {
        cell & (self.sign() - 1)
    }

    #[inline]
    pub fn is_nan(self, cell: u64) -> bool {
        self.magnitude(cell) > self.infinity()
    }

    /// Zero or subnormal.
    #[inline]
    pub fn is_tiny(self, cell: u64) -> bool {
        cell & self.infinity() == 0
    }

    pub(super) fn least_normal(self) -> u64 {
        1 << self.fraction_bits
    }

    /// A NaN of this format, made quiet, with the sign and leading payload of one of another.
    pub(super) fn nan_from(self, from: FloatFormat, cell: u64) -> u64 {
        let sign = if cell & from.sign() != 0 { self.sign() } else { 0 };
        let payload = cell << (64 - from.fraction_bits) | 1 << 63;
        sign | self.infinity() | payload >> (64 - self.fraction_bits)
    }

    /// The NaN that an invalid operation gives on the GPU.
    pub(super) fn default_nan(self) -> u64 {
        if self == FloatFormat::DOUBLE { 0xFFF8 << 48 } else { self.sign() - 1 }
    }

    pub(super) fn flushed(self, cell: u64) -> u64 {
        if self.is_tiny(cell) { cell & self.sign() } else { cell }
    }

    /// The exponent of the smallest subnormal.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1)) - self.fraction_bits as i32
    }

    /// A finite number's size, as mantissa × 2^exponent.
    fn parts(self, cell: u64) -> (u64, i32) {
        let biased = self.magnitude(cell) >> self.fraction_bits;
        let fraction = cell & ((1 << self.fraction_bits) - 1);
        (
            fraction | u64::from(biased > 0) << self.fraction_bits,
            self.least_exponent() + biased.max(1) as i32 - 1,
        )
    }

    /// Exact, since a double holds every half and float.
    #[inline]
    pub fn value(self, cell: u64) -> f64 {
        match self {
            FloatFormat::DOUBLE => f64::from_bits(cell),
            FloatFormat::SINGLE => f32::from_bits(cell as u32).into(),
            FloatFormat::BFLOAT => f32::from_bits((cell as u32) << 16).into(),
            _ if self.is_nan(cell) => f64::NAN,
            _ => {
                let (mantissa, exponent) = self.parts(cell);
                let is_infinite = self.magnitude(cell) == self.infinity();
                let size = if is_infinite {
                    f64::INFINITY
                } else {
                    libm::ldexp(mantissa as f64, exponent)
                };
                if cell & self.sign() != 0 { -size } else { size }
            }
        }
    }

    /// Rounds ±mantissa × 2^exponent to this format.
    pub(super) fn encode(self, negative: bool, mantissa: u64, exponent: i32, round: Round) -> u64 {
        let sign = if negative { self.sign() } else { 0 };
        let Some(top) = mantissa.checked_ilog2() else { return sign };
        let unit = (exponent + top as i32 - self.fraction_bits as i32).max(self.least_exponent());
        // The last unit sits at bit 64, and what rounding must drop lies below it.
        let shift = 64 + exponent - unit;
        let scaled = if shift >= 0 { u128::from(mantissa) << shift } else { 1 };
        let kept = (scaled >> 64) as u64;
        let dropped = scaled as u64;
        let outward = rounds_outward(round, negative);
        let rounds_up = match round {
            Round::Nearest => dropped > 1 << 63 || dropped == 1 << 63 && kept & 1 != 0,
            _ => outward && dropped != 0,
        };
        let size = (((unit - self.least_exponent()) as u64) << self.fraction_bits)
            + kept
            + u64::from(rounds_up);
        sign | size.min(self.infinity() - u64::from(round != Round::Nearest && !outward))
    }

    #[inline(always)]
    pub(super) fn narrow(self, value: f64, round: Round) -> u64 {
        if value.is_nan() {
            self.default_nan()
        } else if self == FloatFormat::SINGLE {
            let nearest = value as f32;
            let size = f64::from(nearest.abs());
            // A float's bits count up with its size, through the subnormals to infinity.
            let step = match round {
                Round::Nearest => 0,
                _ if rounds_outward(round, value < 0.0) => i32::from(size < value.abs()),
                _ => -i32::from(size > value.abs()),
            };
            nearest.to_bits().wrapping_add_signed(step).into()
        } else if value.is_infinite() {
            self.infinity() | if value < 0.0 { self.sign() } else { 0 }
        } else {
            let (mantissa, exponent) = FloatFormat::DOUBLE.parts(value.to_bits());
            self.encode(value.is_sign_negative(), mantissa, exponent, round)
        }
    }
}

#[inline(always)]
fn rounds_outward(round: Round, negative: bool) -> bool {
    round == if negative { Round::Down } else { Round::Up }
}

/// `a + b` with its last bit set if it is inexact, so that narrowing it rounds only once.
#[inline]
pub fn sticky_sum(a: f64, b: f64, round: Round) -> f64 {
    let sum = a + b;
    if sum == 0.0 && round == Round::Down {
        return -(-a - b);
    }
    let share = sum - a;
    let error = (a - (sum - share)) + (b - share);
    match error.partial_cmp(&0.0) {
        Some(Ordering::Greater) if sum.to_bits() & 1 == 0 => sum.next_up(),
        Some(Ordering::Less) if sum.to_bits() & 1 == 0 => sum.next_down(),
        _ => sum,
    }
}

/// Moves a double that was rounded to nearest to where `round` would have put it. `excess` is the
/// sign of the exact result minus `nearest`. All operands must have been finite.
pub fn redirect(nearest: f64, round: Round, excess: impl FnOnce() -> Ordering) -> f64 {
    let excess = if nearest.is_infinite() { 0f64.total_cmp(&nearest) } else { excess() };
    match (round, excess) {
        (Round::Up, Ordering::Greater) => nearest.next_up(),
        (Round::Down, Ordering::Less) => nearest.next_down(),
        (Round::Zero, Ordering::Greater) if nearest < 0.0 => nearest.next_up(),
        (Round::Zero, Ordering::Less) if nearest > 0.0 => nearest.next_down(),
        _ => nearest,
    }
}

/// The sign of the exact sum of products of finite doubles.
pub fn exact_sign(products: &[(f64, f64)]) -> Ordering {
    const DIGIT_BITS: i32 = 16;
    let least = 2 * FloatFormat::DOUBLE.least_exponent();
    let mut digits = [0i128; 260];
    for &(a, b) in products {
        let ((a_mantissa, a_exponent), (b_mantissa, b_exponent)) =
            (FloatFormat::DOUBLE.parts(a.to_bits()), FloatFormat::DOUBLE.parts(b.to_bits()));
        let place = a_exponent + b_exponent - least;
        let size = (i128::from(a_mantissa) * i128::from(b_mantissa)) << (place % DIGIT_BITS);
        digits[(place / DIGIT_BITS) as usize] +=
            if a.is_sign_negative() == b.is_sign_negative() { size } else { -size };
    }
    let mut carry = 0;
    let mut remainder = 0;
    for digit in digits {
        remainder |= (carry + digit) & ((1 << DIGIT_BITS) - 1);
        carry = (carry + digit) >> DIGIT_BITS;
    }
    carry.cmp(&0).then(remainder.cmp(&0))
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn floats_round_on_the_host_as_they_do_bit_by_bit() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..20_000 {
            // From below the least subnormal to past the greatest float, and often exact or a tie.
            let mantissa =
                (rng.random::<u64>() >> 11 | 1 << 52) & u64::MAX << rng.random_range(0..53);
            let exponent = rng.random_range(-152..130) - 52;
            let negative: bool = rng.random();
            let value = libm::ldexp(mantissa as f64, exponent) * if negative { -1.0 } else { 1.0 };
            for round in [Round::Nearest, Round::Zero, Round::Down, Round::Up] {
                let expected = FloatFormat::SINGLE.encode(negative, mantissa, exponent, round);
                assert_eq!(
                    FloatFormat::SINGLE.narrow(value, round),
                    expected,
                    "{value:e} {round:?}"
                );
            }
        }
    }
}
