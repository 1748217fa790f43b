//! Conversions between integers and floats of every width.

use super::Lanes;
use super::float::{finish, narrow};
use super::rounding::FloatFormat;
use crate::engine::ptx::op::{AluOp, Round, Ty};

#[inline(always)]
pub fn execute<const N: usize>(op: &AluOp, whole: bool, lanes: Lanes<N>) {
    let to = op.ty;
    let from = op.from;
    let (least, most) = to.integer_range();
    let is_plain = op.round == Round::Nearest && !(op.flush || op.saturate || op.relu || whole);
    let widen_source = from.extender();
    let widen_result = to.extender();
    let read = |cell: u64| {
        let value = FloatFormat::of(from).value(if op.flush && from == Ty::F32 {
            FloatFormat::SINGLE.flushed(cell)
        } else {
            cell
        });
        if whole { round_to_whole(value, op.round) } else { value }
    };
    match (from.is_float(), to.is_float()) {
        (false, false) if op.saturate => {
            lanes.map(|a, _, _, _| from.integer(a).clamp(least, most) as u64)
        }
        (false, false) => lanes.map(|a, _, _, _| widen_result(widen_source(a))),
        (false, true) if to == Ty::F64 && from.bits() <= 32 => {
            lanes.map(|a, _, _, _| (widen_source(a) as i64 as f64).to_bits())
        }
        (false, true) if to == Ty::F32 && from.bits() <= 32 && op.round == Round::Nearest => {
            lanes.map(|a, _, _, _| (widen_source(a) as i64 as f32).to_bits().into())
        }
        (true, true) if (from, to) == (Ty::F32, Ty::F64) && is_plain => lanes.map_then_mend(
            |a, _, _| f64::from(f32::from_bits(a as u32)).to_bits(),
            |result| f64::from_bits(result).is_nan(),
            |a, _, _| FloatFormat::DOUBLE.nan_from(FloatFormat::SINGLE, a),
        ),
        (true, true) if (from, to) == (Ty::F64, Ty::F32) && is_plain => lanes.map_then_mend(
            |a, _, _| (f64::from_bits(a) as f32).to_bits().into(),
            |result| f32::from_bits(result as u32).is_nan(),
            |a, _, _| FloatFormat::SINGLE.nan_from(FloatFormat::DOUBLE, a),
        ),
        (true, false) if (from, to) == (Ty::F32, Ty::S32) && whole && !op.flush => {
            let rounded = |a: u64| round_to_whole(f32::from_bits(a as u32).into(), op.round);
            lanes.map(|a, _, _, _| i64::from(rounded(a) as i32) as u64)
        }
        (false, true) => lanes.map(|a, _, _, _| {
            let integer = from.integer(a);
            FloatFormat::of(to).encode(integer < 0, integer.unsigned_abs() as u64, 0, op.round)
        }),
        (true, false) => lanes.map(|a, _, _, _| match read(a) {
            // The ISA: NaN becomes zero, or the sign bit alone if either type has 64 bits.
            value if value.is_nan() => {
                widen_result(u64::from(from == Ty::F64 || to.bits() == 64) << (to.bits() - 1))
            }
            value => (value as i128).clamp(least, most) as u64,
        }),
        // A bf16 is the top half of a float, even if it is a NaN.
        (true, true) if (from, to) == (Ty::Bf16, Ty::F32) => lanes.map(|a, _, _, _| a << 16),
        // A negative number, a negative zero and a NaN all saturate to zero.
        (true, true) if (from, to) == (Ty::F32, Ty::F32) && op.saturate && !op.flush && !whole => {
            lanes.map(|a, _, _, _| {
                let value = f32::from_bits(a as u32);
                if value > 0.0 { value.min(1.0).to_bits().into() } else { 0 }
            })
        }
        (true, true) => lanes.map(|a, _, _, _| {
            let source = FloatFormat::of(from);
            let format = FloatFormat::of(to);
            let value = read(a);
            let writing = AluOp { flush: op.flush && to == Ty::F32, ..*op };
            let result = match from {
                // A NaN keeps its payload to or from a double, unless flushing has replaced it.
                _ if !value.is_nan() || from != Ty::F64 && to != Ty::F64 => {
                    narrow(&writing, format, value)
                }
                Ty::F32 if op.flush => format.nan_from(source, source.default_nan()),
                _ => format.nan_from(source, a),
            };
            finish(&writing, format, result)
        }),
    }
}

#[inline(always)]
fn round_to_whole(value: f64, round: Round) -> f64 {
    match round {
        Round::Nearest => value.round_ties_even(),
        Round::Zero => value.trunc(),
        Round::Down => value.floor(),
        Round::Up => value.ceil(),
    }
}
