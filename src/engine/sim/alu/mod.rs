//! Arithmetic, apart from dispatch: an operation on the lanes of a mask.
//!
//! A cell's bits above its type mean nothing, so each operation widens what it reads. Only
//! conversions widen what they write, since PTX lets their destination be a larger register.

mod convert;
mod float;
mod integer;
mod pattern;
mod prepared;
mod quick;
mod rounding;

pub use float::atomic_sum;
pub use prepared::{Masks, PreparedCompute};
pub use rounding::FloatFormat;

use super::lanes::lanes_true;
use super::{ALL_LANES, Pattern, Register, WARP_SIZE, lanes, vectorised};
use crate::engine::ptx::op::{AluOp, Code, Ty};
use crate::engine::ptx::program::Compute;

/// Rather than pick out this many lanes, it is quicker to compute them all.
const MANY_LANES: u32 = 8;

/// The operands and destination of one step, for a warp or for one lane.
struct Lanes<'a, const N: usize> {
    operands: [&'a [u64; N]; 4],
    mask: u32,
    result: &'a mut [u64; N],
}

impl<const N: usize> Lanes<'_, N> {
    /// The second operand, if it is one shift of under 64 bits for the whole warp.
    #[inline(always)]
    fn common_shift(&self) -> Option<u32> {
        let row = self.operands[1];
        let mut differences = 0;
        for cell in row {
            differences |= cell ^ row[0];
        }
        (row[0] < 64 && differences == 0).then_some(row[0] as u32)
    }

    /// Other lanes than the mask's may be computed too.
    #[inline(always)]
    fn map(self, apply: impl Fn(u64, u64, u64, u64) -> u64) {
        let [a, b, c, d] = self.operands;
        if N == 1 || self.mask == ALL_LANES {
            return map_all(self.result, [a, b, c, d], apply);
        }
        for lane in lanes(self.mask) {
            self.result[lane] = apply(a[lane], b[lane], c[lane], d[lane]);
        }
    }

    /// Uses `quick`, which vectorises, and then `exact` where its result `is_in_doubt`.
    #[inline(always)]
    fn map_then_mend(
        self,
        quick: impl Fn(u64, u64, u64) -> u64,
        is_in_doubt: impl Fn(u64) -> bool,
        exact: impl Fn(u64, u64, u64) -> u64,
    ) {
        let Lanes { operands, mask, result } = self;
        Lanes { operands, mask, result: &mut *result }.map(
            #[inline(always)]
            |a, b, c, _| quick(a, b, c),
        );
        let mut has_doubt = false;
        for &cell in &*result {
            has_doubt |= is_in_doubt(cell);
        }
        if has_doubt {
            let [a, b, c, _] = operands;
            for lane in lanes(mask) {
                if is_in_doubt(result[lane]) {
                    result[lane] = exact(a[lane], b[lane], c[lane]);
                }
            }
        }
    }
}

#[inline(always)]
fn map_all<const N: usize>(
    result: &mut [u64; N],
    [a, b, c, d]: [&[u64; N]; 4],
    apply: impl Fn(u64, u64, u64, u64) -> u64,
) {
    for lane in 0..N {
        result[lane] = apply(a[lane], b[lane], c[lane], d[lane]);
    }
}

/// For any operation.
#[inline(never)]
fn compute_any(compute: &Compute, registers: &mut [Register], masks: Masks, spare: &mut Register) {
    vectorised(
        #[inline(always)]
        || compute_lanes(&compute.op, compute, registers, masks, spare),
    )
}

/// Computes lane by lane in `spare`, from which the destination then takes the result.
#[inline(always)]
fn compute_lanes(
    op: &AluOp,
    compute: &Compute,
    registers: &mut [Register],
    masks: Masks,
    spare: &mut Register,
) {
    let Compute { dst, src, .. } = compute;
    for &reg in src {
        registers[reg as usize].spell_out();
    }
    let [a, b, c, d] = Register::operands(registers, compute);
    let mask = if masks.active.count_ones() >= MANY_LANES { ALL_LANES } else { masks.active };
    let operands = [a.cells(), b.cells(), c.cells(), d.cells()];
    execute::<WARP_SIZE>(op, operands, mask, spare.cells_mut(ALL_LANES));
    let dst = &mut registers[*dst as usize];
    if op.result_type() == Ty::Pred {
        dst.set_lanes(masks.writable, Pattern::Bits(lanes_true(mask, spare.cells())));
    } else {
        dst.take_lanes(masks.writable, spare);
    }
}

/// One lane's result.
#[inline(never)]
pub fn execute_one(op: &AluOp, cells: [u64; 4]) -> u64 {
    execute_inline(op, cells)
}

/// For an `op` that is a constant, of which little is then left.
#[inline(always)]
fn execute_inline(op: &AluOp, [a, b, c, d]: [u64; 4]) -> u64 {
    let mut result = [0];
    execute(op, [&[a], &[b], &[c], &[d]], 1, &mut result);
    result[0]
}

#[inline(always)]
fn execute<const N: usize>(op: &AluOp, operands: [&[u64; N]; 4], mask: u32, result: &mut [u64; N]) {
    let lanes = Lanes { operands, mask, result };
    match op.code {
        Code::Mov => lanes.map(|a, _, _, _| a),
        Code::Select => lanes.map(|a, b, choice, _| b ^ (a ^ b) & (choice & 1).wrapping_neg()),
        Code::Convert { whole } => convert::execute(op, whole, lanes),
        _ if op.ty.is_float() => float::execute(op, lanes),
        _ => integer::execute(op, lanes),
    }
}
