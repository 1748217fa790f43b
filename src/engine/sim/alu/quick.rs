//! Float operations with no branch, so that they vectorise. Each gives a NaN where it is in doubt,
//! and the exact way is then taken.

use std::hint::select_unpredictable;

use crate::engine::ptx::op::Round;

/// The bits of a double's fraction that a float has no room for.
const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;

#[inline(always)]
fn unless(is_in_doubt: bool, result: f32) -> f32 {
    select_unpredictable(is_in_doubt, f32::NAN, result)
}

/// How many units in its last place a double lies from halfway between two normal floats.
#[inline(always)]
fn distance_from_tie(value: f64) -> u32 {
    (value.to_bits() as u32 & !(u32::MAX << DROPPED_BITS)).abs_diff(1 << (DROPPED_BITS - 1))
}

/// Whether or not subnormals are flushed.
#[inline(always)]
pub fn if_normal(operand: f32, result: f32) -> f32 {
    unless((operand.abs() < f32::MIN_POSITIVE) | (result.abs() <= f32::MIN_POSITIVE), result)
}

/// A fused multiply-add by way of doubles, for a host that has none. Rounding twice could differ
/// from rounding once on a tie, and among the subnormals.
#[inline(always)]
pub fn fused(a: f32, b: f32, c: f32) -> f32 {
    let sum = f64::from(a) * f64::from(b) + f64::from(c);
    let is_subnormal = (sum != 0.0) & (sum.abs() < f32::MIN_POSITIVE.into());
    unless((distance_from_tie(sum) == 0) | is_subnormal, sum as f32)
}

/// A fused multiply-add that does not round to nearest.
#[inline(always)]
pub fn directed(a: f32, b: f32, c: f32, round: Round) -> f32 {
    let (product, c) = (f64::from(a) * f64::from(b), f64::from(c));
    let sum = product + c;
    let nearest = sum as f32;
    // Each subtraction that matters is exact, so this has the sign of the true excess.
    let share = sum - product;
    let excess = (sum - f64::from(nearest)) + ((product - (sum - share)) + (c - share));
    let is_negative = sum < 0.0;
    let falls_short = (excess != 0.0) & ((excess < 0.0) == is_negative);
    let rounds_outward = (round == Round::Down) & is_negative | (round == Round::Up) & !is_negative;
    // A float's bits count up with its size.
    let step = i32::from(rounds_outward & falls_short)
        - i32::from(!rounds_outward & (excess != 0.0) & !falls_short);
    let is_usual = (nearest.abs() >= f32::MIN_POSITIVE) & (nearest.abs() < f32::MAX);
    unless(!is_usual, f32::from_bits(nearest.to_bits().wrapping_add_signed(step)))
}

#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    /// Adding it rounds a double to a whole number, which is then its low bits.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    /// Taylor's series errs by less than 2^-47 with this many, which is 64 units in the last place.
    const TERMS: usize = 12;
    const COEFFICIENTS: [f64; TERMS] = {
        let (mut all, mut power) = ([1.0; TERMS], 1);
        while power < TERMS {
            all[power] = all[power - 1] * std::f64::consts::LN_2 / power as f64;
            power += 1;
        }
        all
    };
    let shifted = f64::from(x) + ROUNDER;
    let fraction = f64::from(x) - (shifted - ROUNDER);
    let mut series = 0.0;
    for coefficient in COEFFICIENTS.into_iter().rev() {
        series = series * fraction + coefficient;
    }
    let value = f64::from_bits(f64::to_bits(series).wrapping_add(shifted.to_bits() << 52));
    let is_usual = (x.abs() < 125.0) & (distance_from_tie(value) > 1 << 10);
    unless(!is_usual, value as f32)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::super::float::scalar;
    use super::*;
    use crate::engine::ptx::op::{AluOp, Code, Ty};

    #[test]
    fn what_is_not_in_doubt_is_exact() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let (mut tried, mut doubted) = (0, 0);
        for _ in 0..100_000 {
            // Few digits make exact results and ties, and far exponents make sums that are not exact.
            let [a, b, c] = [0; 3].map(|_| {
                let bits = rng.random::<u32>() & u32::MAX << rng.random_range(0..24);
                f32::from_bits(bits & 0x807F_FFFF | rng.random_range(90..140) << 23)
            });
            let fma = |round| AluOp { round, ..AluOp::new(Code::Mad, Ty::F32) };
            let results = [
                (fma(Round::Nearest), fused(a, b, c)),
                (fma(Round::Zero), directed(a, b, c, Round::Zero)),
                (fma(Round::Down), directed(a, b, c, Round::Down)),
                (fma(Round::Up), directed(a, b, c, Round::Up)),
                (AluOp { flush: true, ..AluOp::new(Code::Ex2, Ty::F32) }, exp2(a)),
            ];
            for (op, result) in results {
                let [x, y, z] = [a, b, c].map(|it| it.to_bits().into());
                let exact = f32::from_bits(scalar(&op, x, y, z) as u32);
                assert!(
                    result.is_nan() || result.to_bits() == exact.to_bits(),
                    "{op:?} {a} {b} {c}"
                );
                (tried, doubted) = (tried + 1, doubted + usize::from(result.is_nan()));
            }
        }
        assert!(doubted < tried / 10, "{doubted}");
    }
}
