//! What each register's value is later used for. PTX has lost the source's intent, such as which
//! integers are unsigned, and this recovers what the checkers need of it.

use super::op::{AluOp, Code, Ty};
use super::program::{Action, Compute, Instruction, Reg};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// It can end up in memory, so it is data rather than an index.
    pub stored: bool,
    /// Some instruction reads it.
    pub read: bool,
    /// It goes into something other than an address.
    pub is_value: bool,
    /// It can decide a branch.
    pub steers: bool,
    /// It is widened or divided as an unsigned number.
    pub unsigned: bool,
    /// It is a float, or an integer made from a float's bits, as inside `logf`.
    pub float_bits: bool,
    /// Arithmetic takes it as one number, so each of its bytes matters.
    pub is_number: bool,
    /// It never holds data or junk.
    pub plain: bool,
    /// It is plain, and each thread gives it one value, which is the same in every block.
    pub invariant: bool,
}

pub fn analyse(code: &[Instruction], registers: usize) -> Vec<Usage> {
    let mut usage = vec![Usage::default(); registers];
    let mut writers: Vec<Vec<&Action>> = vec![Vec::new(); registers];
    for Instruction { guard, action, .. } in code {
        if let Some(guard) = guard {
            usage[guard.predicate as usize].steers = true;
        }
        action.operands().for_each(|reg| usage[reg as usize].read = true);
        let values = match action {
            Action::Compute(compute) if compute.op.result_type() != Ty::Pred => None,
            _ => Some(action.operands().skip(action.access().is_some().into())),
        };
        values.into_iter().flatten().for_each(|reg| usage[reg as usize].is_value = true);
        match action {
            Action::Store { src, .. } => usage[*src as usize].stored = true,
            Action::Atomic(atomic) => usage[atomic.operand as usize].stored = true,
            Action::Compute(Compute { op, dst, src }) => {
                let widens = matches!(op.code, Code::Convert { .. })
                    && (op.ty.is_float() || op.ty.bytes() > op.from.bytes());
                if (widens || matches!(op.code, Code::Div | Code::MulWide))
                    && matches!(op.from, Ty::U32 | Ty::U64)
                {
                    src[..2].iter().for_each(|&reg| usage[reg as usize].unsigned = true);
                }
                if takes_numbers(op) {
                    src.iter().for_each(|&reg| usage[reg as usize].is_number = true);
                }
                writers[*dst as usize].push(action);
            }
            Action::Collective(collective) => {
                writers[collective.dst as usize].push(action);
                writers[collective.flag as usize].push(action);
            }
            _ => {}
        }
    }
    let mut pending: Vec<Reg> = (0..registers).map(|reg| reg as Reg).collect();
    while let Some(reg) = pending.pop() {
        for writer in &writers[reg as usize] {
            let (sources, inherited) = inheritance(writer, usage[reg as usize]);
            for &source in sources {
                let before = usage[source as usize];
                let after = Usage {
                    stored: before.stored | inherited.stored,
                    is_value: before.is_value | inherited.is_value,
                    steers: before.steers | inherited.steers,
                    unsigned: before.unsigned | inherited.unsigned,
                    ..before
                };
                if after != before {
                    usage[source as usize] = after;
                    pending.push(source);
                }
            }
        }
    }
    mark_float_bits(code, &mut usage);
    usage
}

/// An integer may also be a struct with padding, or several small values, and is then taken apart.
pub fn takes_numbers(op: &AluOp) -> bool {
    use Code::{Add, Compare, Div, Mad, Max, Min, Mov, Mul, MulWide, Pack, Select, Sub, Unpack};
    match op.from {
        Ty::F32 | Ty::F64 => !matches!(op.code, Mov | Select | Pack | Unpack { .. }),
        ty if ty.is_float() => false,
        _ => {
            let to_float = matches!(op.code, Code::Convert { .. }) && op.ty.is_float();
            to_float
                || matches!(op.code, Add | Sub | Mul | MulWide | Mad | Div | Min | Max | Compare(_))
        }
    }
}

/// One pass will do: these tricks are straight-line code.
fn mark_float_bits(code: &[Instruction], usage: &mut [Usage]) {
    for instruction in code {
        match &instruction.action {
            Action::Load { access, dst } => usage[*dst as usize].float_bits |= access.ty.is_float(),
            Action::Compute(Compute { op, dst, src }) => {
                let keeps_bits =
                    !matches!(op.code, Code::Convert { .. }) && op.result_type() != Ty::Pred;
                let inherits = keeps_bits && src.iter().any(|&reg| usage[reg as usize].float_bits);
                usage[*dst as usize].float_bits |= op.result_type().is_float() || inherits;
            }
            _ => {}
        }
    }
}

/// An instruction's sources, and which uses of its result are also uses of them.
fn inheritance(writer: &Action, result: Usage) -> (&[Reg], Usage) {
    match writer {
        Action::Compute(Compute { op, src, .. }) => {
            let stored = result.stored && op.result_type() != Ty::Pred;
            let unsigned = result.unsigned && matches!(op.code, Code::Mov | Code::Add | Code::Mad);
            (src, Usage { stored, unsigned, ..result })
        }
        Action::Collective(collective) => (&collective.src[..1], result),
        _ => (&[], result),
    }
}
