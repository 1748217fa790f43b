//! Integers that wrap, and floats that leave their range. Correct code does both all the time, so
//! a fault is reported only if it is on the way to a wrong result.

use super::flow::Operation;
use super::flow::graph::Tag;
use crate::engine::ptx::op::{AluOp, Code, Ty};
use crate::engine::sim::alu::FloatFormat;
use crate::engine::sim::{Register, WARP_SIZE, all_lanes_where};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NumericFaultKind {
    Wrap,
    Underflow,
    Infinity,
    NotANumber,
    /// An operand was already infinite, as when a library function returns a ready-made infinity.
    Inherited,
}

#[derive(Clone, Debug)]
pub struct NumericFault {
    pub kind: NumericFaultKind,
    pub op: AluOp,
    pub operands: [u64; 4],
    pub result: u64,
}

#[inline(always)]
pub fn can_fault(Operation { op, is_judged, .. }: &Operation) -> bool {
    match op.code {
        Code::Add | Code::Sub | Code::Mul | Code::Mad => {
            !op.ty.is_pair() && (*is_judged || op.ty.is_float())
        }
        Code::Div | Code::Rcp | Code::Sqrt | Code::Rsqrt | Code::Ex2 | Code::Lg2 => {
            op.ty.is_float()
        }
        Code::Convert { .. } => op.from.is_float() && op.ty.is_float(),
        _ => false,
    }
}

pub fn exact(op: &AluOp, ty: Ty, operands: [u64; 4]) -> i128 {
    let [a, b, c, _] = operands.map(|cell| ty.integer(cell));
    match op.code {
        Code::Add => a + b,
        Code::Sub => a - b,
        _ => a.saturating_mul(b).saturating_add(c),
    }
}

/// Whether one look shows that no lane has a fault.
#[inline(always)]
pub fn is_plainly_sound(op: &AluOp, result: &Register) -> bool {
    op.ty == Ty::F32 && result.uniform().is_some_and(|cell| f32::from_bits(cell as u32).is_normal())
}

/// Whether a lane of `mask` may have a fault.
#[inline(always)]
pub fn is_suspect(
    operation: &Operation,
    operands: [&Register; 4],
    result: &Register,
    mask: u32,
) -> bool {
    let [a, b, c, _] = operands;
    let Operation { op: AluOp { code, ty, .. }, is_judged, .. } = *operation;
    // Most float results are normal, and then the operands do not matter.
    if ty.is_float() {
        let (exponent, cells) = (FloatFormat::of(ty).infinity(), result.row());
        let may_underflow = is_judged && !matches!(code, Code::Add | Code::Sub);
        let least = if may_underflow { 0 } else { exponent };
        let is_extreme = |bits: u64| (bits == exponent) | (bits == least);
        if all_lanes_where(|lane| is_extreme(cells[lane] & exponent)) & mask == 0 {
            return false;
        }
    }
    let is_uniform = |register: &Register| register.uniform().is_some();
    if is_uniform(result) && is_uniform(a) && is_uniform(b) && is_uniform(c)
        || mask.is_power_of_two()
    {
        let lane = mask.trailing_zeros() as usize;
        let cell = |register: &Register| [register.lane(lane)];
        return any_suspect(operation, [&cell(a), &cell(b), &cell(c)], &cell(result), 1);
    }
    // Lanes outside the mask hold anything, and at worst cost time.
    let count = WARP_SIZE - mask.leading_zeros() as usize;
    any_suspect(operation, [&a.row(), &b.row(), &c.row()], &result.row(), count)
}

/// A quick test that clears most warps, on their first `count` lanes.
#[inline(always)]
fn any_suspect<const N: usize>(
    operation: &Operation,
    [a, b, c]: [&[u64; N]; 3],
    result: &[u64; N],
    count: usize,
) -> bool {
    let AluOp { code, ty, .. } = operation.op;
    let sums = matches!(code, Code::Add | Code::Sub);
    if ty.is_float() {
        let format = FloatFormat::of(ty);
        let exponent = format.infinity();
        // Subtraction stands for comparison, which does not vectorise on every host.
        let mut huge = 0;
        let mut tiny = 0;
        for cell in &result[..count] {
            huge |= (cell & exponent ^ exponent).wrapping_sub(1);
            tiny |= (cell & exponent).wrapping_sub(1);
        }
        if huge >> 63 != 0 {
            return true;
        }
        if sums || tiny >> 63 == 0 {
            return false;
        }
        // Nearly every tiny result is a zero that came from one.
        let is_product = matches!(code, Code::Mul | Code::Mad);
        let is_zero = |cell| FloatFormat::of(operation.op.from).magnitude(cell) == 0;
        let shrinks = |lane: usize| {
            format.is_tiny(result[lane])
                & !is_zero(a[lane])
                & !(is_product & is_zero(b[lane]))
                & is_zero(c[lane])
        };
        return (0..count).fold(false, |any, lane| any | shrinks(lane));
    }
    // Operands that are small and not negative cannot wrap in a sum or a product.
    let safe_bits = if sums { ty.bits() - 2 } else { ty.bits() / 2 - 1 };
    let large = ty.mask() & u64::MAX << safe_bits;
    let all = (0..count).fold(0, |all, lane| all | a[lane] | b[lane] | c[lane]);
    code == Code::Sub && operation.unsigned || all & large != 0
}

/// The fault that is worth a mark on a result with this tag. Junk overflows all the time, and is
/// reported for what it is. An infinity that was made on the way has its mark already.
#[inline(always)]
pub fn unmarked_fault(
    operation: &Operation,
    operands: [u64; 4],
    result: u64,
    tag: Tag,
) -> Option<NumericFault> {
    if !can_fault(operation) || tag.is_junk() {
        return None;
    }
    numeric_fault(operation, operands, result)
        .filter(|fault| fault.kind != NumericFaultKind::Inherited || tag.is_blank())
        .filter(|fault| fault.kind != NumericFaultKind::Underflow || operation.is_judged)
}

pub fn is_infinite(ty: Ty, cell: u64) -> bool {
    ty.is_float() && FloatFormat::of(ty).magnitude(cell) == FloatFormat::of(ty).infinity()
}

/// The fault of a function that returns `result` ready-made, as a logarithm does for zero.
pub fn pole(ty: Ty, result: u64, tag: Tag) -> Option<NumericFault> {
    let op = AluOp::new(Code::Lg2, ty);
    let fault = NumericFault { kind: NumericFaultKind::Infinity, op, operands: [0; 4], result };
    (is_infinite(ty, result) && !tag.is_junk()).then_some(fault)
}

#[inline(always)]
fn numeric_fault(operation: &Operation, operands: [u64; 4], result: u64) -> Option<NumericFault> {
    let op = operation.op;
    if op.ty.is_float() {
        let kind = float_fault(&op, operands, result)?;
        return Some(NumericFault { kind, op, operands, result });
    }
    let op = AluOp { ty: op.ty.with_sign(!operation.unsigned), ..op };
    // Compilers write `n - 1` as `n + -1`, whatever the sign of `n`.
    let subtracts = op.code == Code::Add
        && op.ty.with_sign(true).integer(operands[1]) < 0
        && op.ty.integer(operands[1]) > op.ty.integer_range().1 - 0x1_0000;
    let wraps = exact(&op, op.ty, operands) != op.ty.integer(result) && !subtracts;
    wraps.then_some(NumericFault { kind: NumericFaultKind::Wrap, op, operands, result })
}

/// The operands that `op` does not use are zero.
#[inline(always)]
fn float_fault(op: &AluOp, [a, b, c, _]: [u64; 4], result: u64) -> Option<NumericFaultKind> {
    let (from, to) = (FloatFormat::of(op.from), FloatFormat::of(op.ty));
    let (a, b, c) = (from.magnitude(a), from.magnitude(b), from.magnitude(c));
    let greatest = a.max(b).max(c);
    if from.is_nan(greatest) {
        None
    } else if to.is_nan(result) {
        Some(NumericFaultKind::NotANumber)
    } else if greatest == from.infinity() {
        Some(NumericFaultKind::Inherited)
    } else if to.magnitude(result) == to.infinity() {
        Some(NumericFaultKind::Infinity)
    } else {
        let shrinks = match op.code {
            Code::Mad | Code::Mul | Code::Div => a != 0 && b != 0 && c == 0,
            Code::Add | Code::Sub | Code::Lg2 => false,
            _ => a != 0,
        };
        (shrinks && to.is_tiny(result)).then_some(NumericFaultKind::Underflow)
    }
}
