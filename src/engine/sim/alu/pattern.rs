//! Arithmetic on whole patterns, which costs one lane's work for a warp.

use super::super::{ALL_LANES, Pattern, Register, WARP_SIZE};
use crate::engine::ptx::op::{AluOp, Code, Ty};

const LAST_LANE: i64 = WARP_SIZE as i64 - 1;

/// The result's pattern in the lanes of `mask`, if it follows from the operands'.
#[inline(always)]
pub fn of_result(
    op: &AluOp,
    one_lane: impl FnOnce([u64; 4]) -> u64,
    operands: [&Register; 4],
    mask: u32,
) -> Option<Pattern> {
    let [a, b, c, d] = operands;
    match op.code {
        Code::Mov => return a.pattern(),
        Code::And if op.ty == Ty::Pred => return Some(Pattern::Bits(a.truth() & b.truth())),
        Code::Or if op.ty == Ty::Pred => return Some(Pattern::Bits(a.truth() | b.truth())),
        Code::Xor if op.ty == Ty::Pred => return Some(Pattern::Bits(a.truth() ^ b.truth())),
        Code::Not if op.ty == Ty::Pred => return Some(Pattern::Bits(!a.truth())),
        Code::Select => {
            return match c.truth() & mask {
                0 => b.pattern(),
                chosen if chosen == mask => a.pattern(),
                _ => None,
            };
        }
        _ => {}
    }
    let first = Ramp::of(a)?;
    if !op.ty.is_float()
        && !op.saturate
        && let Some(pattern) = of_ramps(op, first, b, c)
    {
        return Some(pattern);
    }

    let value = one_lane([a.uniform()?, b.uniform()?, c.uniform()?, d.uniform()?]);
    Some(match op.code {
        Code::Compare(_) | Code::Test(_) => every_lane(value & 1 != 0),
        _ => Pattern::uniform(value),
    })
}

/// Integer operations that keep a ramp straight, and comparisons of ramps that do not cross.
#[inline(always)]
fn of_ramps(op: &AluOp, a: Ramp, b: &Register, c: &Register) -> Option<Pattern> {
    let Ramp { base, step } = match op.code {
        Code::Add => a.plus(Ramp::of(b)?),
        Code::Sub => a.plus(Ramp::of(b)?.times(u64::MAX)),
        Code::Shl => a.times(1u64.unbounded_shl(b.uniform()? as u32)),
        Code::Mul | Code::Mad => a.product(Ramp::of(b)?)?.plus(Ramp::of(c)?),
        Code::MulWide | Code::MadWide => {
            a.widened(op.ty)?.product(Ramp::of(b)?.widened(op.ty)?)?.plus(Ramp::of(c)?)
        }
        Code::Convert { .. } if !op.from.is_float() => a.widened(op.from)?.widened(op.ty)?,
        Code::Compare(relation) => {
            let [a_first, a_last] = a.ends(op.ty)?;
            let [b_first, b_last] = Ramp::of(b)?.ends(op.ty)?;
            let order = a_first.cmp(&b_first);
            let holds = relation.holds(Some(order));
            let last_order = a_last.cmp(&b_last);
            let stays = order == last_order
                || relation.less != relation.greater && relation.holds(Some(last_order)) == holds;
            return stays.then_some(every_lane(holds));
        }
        _ => return None,
    };
    Some(Pattern::Affine { base, step })
}

#[inline(always)]
fn every_lane(holds: bool) -> Pattern {
    Pattern::Bits(if holds { ALL_LANES } else { 0 })
}

/// An affine pattern. Like a cell, its bits above the type in use mean nothing.
#[derive(Clone, Copy)]
struct Ramp {
    base: u64,
    step: u64,
}

impl Ramp {
    #[inline(always)]
    fn of(register: &Register) -> Option<Ramp> {
        let Pattern::Affine { base, step } = register.pattern()? else { return None };
        Some(Ramp { base, step })
    }

    fn plus(self, other: Ramp) -> Ramp {
        Ramp { base: self.base.wrapping_add(other.base), step: self.step.wrapping_add(other.step) }
    }

    fn times(self, factor: u64) -> Ramp {
        Ramp { base: self.base.wrapping_mul(factor), step: self.step.wrapping_mul(factor) }
    }

    fn product(self, other: Ramp) -> Option<Ramp> {
        match (self.step, other.step) {
            (_, 0) => Some(self.times(other.base)),
            (0, _) => Some(other.times(self.base)),
            _ => None,
        }
    }

    #[inline(always)]
    fn signed_step(self, ty: Ty) -> i64 {
        let unused = 64 - ty.bits();
        (self.step << unused) as i64 >> unused
    }

    /// The first and the last lane as keys that order as `ty` does, unless it wraps between them.
    #[inline(always)]
    fn ends(self, ty: Ty) -> Option<[u64; 2]> {
        let first = self.base & ty.mask() ^ ty.sign_bit();
        let last = first.checked_add_signed(self.signed_step(ty).checked_mul(LAST_LANE)?)?;
        (last <= ty.mask()).then_some([first, last])
    }

    #[inline(always)]
    fn widened(self, ty: Ty) -> Option<Ramp> {
        self.ends(ty)?;
        Some(Ramp { base: ty.extender()(self.base), step: self.signed_step(ty) as u64 })
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::engine::ptx::op::Relation;

    #[test]
    fn patterns_give_what_lanes_would() {
        const TYPES: [Ty; 6] = [Ty::U16, Ty::S16, Ty::U32, Ty::S32, Ty::U64, Ty::S64];
        const EDGES: [u64; 7] = [0, 1 << 15, 1 << 16, 1 << 31, 1 << 32, 1 << 63, 40];
        const STEPS: [i64; 8] = [0, 0, 0, 1, -1, 4, 1 << 28, 1 << 32 | 1];
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut predicted = 0;
        for _ in 0..100_000 {
            let [less, equal]: [bool; 2] = rng.random();
            let greater = less != equal && rng.random() || !less && !equal;
            let compare = Code::Compare(Relation { less, equal, greater, unordered: false });
            let convert = Code::Convert { whole: false };
            use Code::{Add, Mad, MadWide, Min, Select, Shl, Shr, Sub};
            let codes = [Add, Sub, Mad, MadWide, Shl, Shr, Min, Select, convert, compare, compare];
            let mut op =
                AluOp::new(*codes.choose(&mut rng).unwrap(), *TYPES.choose(&mut rng).unwrap());
            if op.code == convert {
                op.from = *TYPES.choose(&mut rng).unwrap();
            }
            let registers: [Register; 4] = std::array::from_fn(|_| {
                let base =
                    EDGES.choose(&mut rng).unwrap().wrapping_add_signed(rng.random_range(-40..40));
                Pattern::Affine { base, step: *STEPS.choose(&mut rng).unwrap() as u64 }.into()
            });
            let one_lane = |cells| super::super::execute_one(&op, cells);
            let Some(pattern) = of_result(&op, one_lane, registers.each_ref(), ALL_LANES) else {
                continue;
            };
            predicted += 1;
            for lane in 0..WARP_SIZE {
                let cells = registers.each_ref().map(|register| register.lane(lane));
                let differs = pattern.lane(lane) ^ one_lane(cells);
                assert_eq!(differs & op.result_type().mask(), 0, "{op:?} {registers:?} {lane}");
            }
        }
        assert!(predicted > 30_000, "{predicted}");
    }
}
