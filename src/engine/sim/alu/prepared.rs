//! An instruction's arithmetic, made ready when a launch starts.
//!
//! On patterns an operation takes a few host instructions, and asking what it is would take many
//! more. So [`evaluate`] is compiled again for each common operation, with that as a constant.

use super::super::{Register, lanes, vectorised};
use super::{compute_any, compute_lanes, execute_inline, execute_one, pattern};
use crate::engine::ptx::op::{AluOp, Code, Relation, Ty};
use crate::engine::ptx::program::Compute;

/// The lanes that run an instruction, and those of its destination that it may overwrite.
#[derive(Clone, Copy)]
pub struct Masks {
    pub active: u32,
    pub writable: u32,
}

/// Its last argument is a register to work in.
type Evaluator = fn(&Compute, &mut [Register], Masks, &mut Register);

#[derive(Clone, Copy)]
pub struct PreparedCompute {
    compute: Compute,
    evaluator: Evaluator,
}

impl PreparedCompute {
    pub fn new(compute: Compute) -> PreparedCompute {
        let evaluator = specialised(&compute.op).unwrap_or(|compute, registers, masks, spare| {
            let one_lane = |cells| execute_one(&compute.op, cells);
            evaluate(&compute.op, (one_lane, compute_any), compute, registers, masks, spare)
        });
        PreparedCompute { compute, evaluator }
    }

    /// Each active lane on its own, so that the result is never a pattern.
    pub fn lane_by_lane(compute: Compute) -> PreparedCompute {
        let evaluator: Evaluator = |compute, registers, masks, _| {
            for lane in lanes(masks.active) {
                let cells = Register::operands(registers, compute).map(|it| it.lane(lane));
                registers[compute.dst as usize].cells_mut(1 << lane)[lane] =
                    execute_one(&compute.op, cells);
            }
        };
        PreparedCompute { compute, evaluator }
    }

    #[inline(always)]
    pub fn run(&self, registers: &mut [Register], masks: Masks, spare: &mut Register) {
        (self.evaluator)(&self.compute, registers, masks, spare)
    }
}

fn specialised(op: &AluOp) -> Option<Evaluator> {
    const fn compare(less: bool, equal: bool, greater: bool) -> Code {
        Code::Compare(Relation { less, equal, greater, unordered: false })
    }
    const fn convert(from: Ty, to: Ty) -> AluOp {
        AluOp { from, ..AluOp::new(Code::Convert { whole: false }, to) }
    }
    // A move or a choice is the same for every type, though a predicate is kept as bits.
    let is_untyped = matches!(op.code, Code::Mov | Code::Select) && op.ty != Ty::Pred;
    let wanted = if is_untyped { AluOp::new(op.code, Ty::U64) } else { *op };
    macro_rules! offer {
        ($code:expr => $($ty:ident),*) => { $(offer!(AluOp::new($code, Ty::$ty));)* };
        ($op:expr) => {{
            const OP: &AluOp = &$op;
            #[inline(never)]
            fn own_lanes(compute: &Compute, registers: &mut [Register], masks: Masks, spare: &mut Register) {
                vectorised(
                    #[inline(always)]
                    || compute_lanes(OP, compute, registers, masks, spare),
                )
            }
            if wanted == *OP {
                return Some(|compute, registers, masks, spare| {
                    let one_lane = |cells| execute_inline(OP, cells);
                    // A browser has no vectors to gain by, and every reader downloads the code.
                    let by_lanes = if cfg!(target_family = "wasm") { compute_any } else { own_lanes };
                    evaluate(OP, (one_lane, by_lanes), compute, registers, masks, spare)
                });
            }
        }};
    }
    offer!(Code::Mov => U64);
    offer!(Code::Select => U64);
    offer!(Code::Add => S32, S64, F32);
    offer!(Code::Sub => S32, F32);
    offer!(Code::Mul => S32, F32);
    offer!(Code::Mad => S32, F32);
    offer!(Code::MulWide => U32, S32);
    offer!(Code::Max => F32);
    offer!(Code::Shl => U32, U64);
    offer!(Code::Shr => U32, S32);
    offer!(Code::And => Pred, U32);
    offer!(Code::Or => Pred, U32);
    offer!(Code::Not => Pred);
    offer!(compare(false, true, false) => S32, F32);
    offer!(compare(true, false, true) => S32);
    offer!(compare(true, false, false) => U32, S32, U64, F32);
    offer!(compare(false, false, true) => U32, S32);
    offer!(compare(true, true, false) => U32, S32);
    offer!(compare(false, true, true) => U32, S32, U64);
    offer!(convert(Ty::U32, Ty::U64));
    offer!(convert(Ty::S32, Ty::S64));
    offer!(convert(Ty::U64, Ty::U32));
    offer!(convert(Ty::S32, Ty::F32));
    None
}

/// `op` is that of `compute`, `one_lane` does it for one lane, and `by_lanes` for each of a warp's.
#[inline(always)]
fn evaluate(
    op: &AluOp,
    (one_lane, by_lanes): (impl FnOnce([u64; 4]) -> u64, Evaluator),
    compute: &Compute,
    registers: &mut [Register],
    masks: Masks,
    spare: &mut Register,
) {
    let operands = Register::operands(registers, compute);
    match pattern::of_result(op, one_lane, operands, masks.active) {
        Some(pattern) => registers[compute.dst as usize].set_lanes(masks.writable, pattern),
        None => by_lanes(compute, registers, masks, spare),
    }
}
