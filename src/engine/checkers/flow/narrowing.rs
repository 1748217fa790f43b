//! Marks a value each time that it is rounded to a type with fewer digits than the job works in.
//!
//! That is a half type for any input, a float for a double or an `int`, and a double for a 64-bit
//! integer. So a kernel that keeps to its input's type makes no mark, and pays for none.

use super::graph::{Link, MarkKind, Tag};
use super::{Dataflow, MarkKey};
use crate::base::value::Type;
use crate::engine::checkers::Combine;
use crate::engine::ptx::op::{AluOp, Code, Ty};
use crate::engine::ptx::program::Compute;
use crate::engine::sim::alu::FloatFormat;
use crate::engine::sim::{Row, Step, lanes};

impl Dataflow {
    /// The narrow type to which `op` may round. `is_bit_trick` says that it works on a float's bits.
    #[inline(always)]
    pub(super) fn narrow_type(&self, op: &AluOp, is_bit_trick: bool) -> Option<Type> {
        let input = self.input_type.filter(|_| self.combine != Combine::Presumed)?;
        let ty = match op.ty {
            Ty::F32 if input.size() == 8 || matches!(input, Type::I32 | Type::U32) => Type::F32,
            Ty::F64 if matches!(input, Type::I64 | Type::U64) => Type::F64,
            Ty::F32 | Ty::F64 => return None,
            Ty::F16 | Ty::F16x2 => Type::F16,
            ty if ty.is_float() => Type::Bf16,
            // Below sm_80, a bf16 is made by shifting a float's low half away.
            _ => return (is_bit_trick && op.code == Code::Shr).then_some(Type::Bf16),
        };
        let is_exact = matches!(
            op.code,
            Code::Mov
                | Code::Abs
                | Code::Neg
                | Code::Min
                | Code::Max
                | Code::Copysign
                | Code::Compare(_)
                | Code::Test(_)
                | Code::Select
                | Code::Pack
                | Code::Unpack { .. }
        );
        (!is_exact).then_some(ty)
    }

    /// Marks the result, which already has its tags, in the lanes in which it may have rounded.
    pub(super) fn mark_narrowing(
        &mut self,
        step: &Step,
        compute: &Compute,
        result: &Row,
        ty: Type,
    ) {
        let mut tags = self.warp(step).rows[compute.dst as usize];

        for lane in lanes(step.mask) {
            let [a, b, ..] = compute.src.map(|reg| step.value(reg, lane));
            if may_have_rounded(&compute.op, [a, b], result[lane]) {
                self.enter_lane(lane);
                tags[lane] = self.narrowed(step, lane, tags[lane], ty);
            }
        }
        self.warp(step).write(compute.dst, step.mask, &tags);
    }

    pub(super) fn narrowed(&mut self, step: &Step, lane: usize, tag: Tag, ty: Type) -> Tag {
        if !tag.is_data() || tag.is_junk() {
            return tag;
        }
        let what = || MarkKind::Narrowed(ty);
        let mark = self.shared_mark(step.site, step.thread(lane), MarkKey::Narrowed, what);
        let link = if self.combine == Combine::Sum { Link::Add } else { Link::Mix };
        self.graph.node(link, tag, mark)
    }
}

/// Arithmetic always may, since a GPU could do it in another order. A conversion can be told.
fn may_have_rounded(op: &AluOp, [a, b]: [u64; 2], result: u64) -> bool {
    match op.code {
        Code::Shr => op.ty.bits() == 32 && b as u32 == 16 && a as u16 != 0,
        Code::Convert { .. } if op.ty.bytes() == 4 && op.ty != Ty::F32 => true,
        Code::Convert { .. } => {
            let after = FloatFormat::of(op.ty).value(result);
            match op.from.is_float() {
                true => FloatFormat::of(op.from).value(a) != after,
                false => op.from.integer(a) != after as i128,
            }
        }
        _ => true,
    }
}
