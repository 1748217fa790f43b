//! Integers that wrap, and floats that leave their range. Correct code does both all the time, so
//! a mishap is reported only if it is on the way to a wrong result.

use super::Verdict;
use super::flow::Operation;
use super::flow::graph::{Graph, Mark, What};
use super::reach::Reach;
use super::wording::{number, who};
use crate::finding::{Finding, Kind};
use crate::ptx::op::{Code, Op, Ty};
use crate::sim::alu::Format;
use crate::sim::{Row, Sites, lanes_where};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slip {
    Wrap,
    Underflow,
    Infinity,
    NotANumber,
    /// An operand was already infinite, as when a library function returns a ready-made infinity.
    Inherited,
}

#[derive(Clone, Debug)]
pub struct Mishap {
    pub slip: Slip,
    op: Op,
    operands: [u64; 4],
    result: u64,
}

#[inline(always)]
pub fn can_slip(op: &Op) -> bool {
    match op.code {
        Code::Add | Code::Sub | Code::Mul | Code::Mad => op.ty != Ty::F16x2,
        Code::Div | Code::Rcp | Code::Sqrt | Code::Rsqrt | Code::Ex2 | Code::Lg2 => {
            op.ty.is_float()
        }
        Code::Convert { .. } => op.from.is_float() && op.ty.is_float(),
        _ => false,
    }
}

fn exact(op: &Op, ty: Ty, operands: [u64; 4]) -> i128 {
    let [a, b, c, _] = operands.map(|cell| ty.integer(cell));
    match op.code {
        Code::Add => a + b,
        Code::Sub => a - b,
        _ => a.saturating_mul(b).saturating_add(c),
    }
}

/// The lanes in which [`mishap`] might find something: a quick test that passes most.
pub fn suspects(operation: &Operation, [a, b, c, _]: [&Row; 4], result: &Row, mask: u32) -> u32 {
    let Op { code, ty, .. } = operation.op;
    if ty.is_float() {
        let exponent = Format::of(ty).infinity();
        let underflows = !matches!(code, Code::Add | Code::Sub);
        return lanes_where(mask, |lane| {
            result[lane] & exponent == exponent || underflows && result[lane] & exponent == 0
        });
    }
    // Operands that are small and not negative cannot wrap in a sum or a product.
    let safe_bits =
        if matches!(code, Code::Add | Code::Sub) { ty.bits() - 2 } else { ty.bits() / 2 - 1 };
    let large = ty.mask() & u64::MAX << safe_bits;
    let may_go_negative = code == Code::Sub && operation.unsigned;
    lanes_where(mask, |lane| may_go_negative || (a[lane] | b[lane] | c[lane]) & large != 0)
}

pub fn mishap(operation: &Operation, operands: [u64; 4], result: u64) -> Option<Mishap> {
    let op = operation.op;
    if !can_slip(&op) {
        return None;
    }
    if !op.ty.is_float() {
        let op = Op { ty: op.ty.with_sign(!operation.unsigned), ..op };
        // Compilers write `n - 1` as `n + -1`, whatever the sign of `n`.
        let subtracts = op.code == Code::Add
            && op.ty.with_sign(true).integer(operands[1]) < 0
            && op.ty.integer(operands[1]) > op.ty.integer_range().1 - 0x1_0000;
        let wraps = exact(&op, op.ty, operands) != op.ty.integer(result) && !subtracts;
        return wraps.then_some(Mishap { slip: Slip::Wrap, op, operands, result });
    }
    let count = match op.code {
        Code::Mad => 3,
        Code::Add | Code::Sub | Code::Mul | Code::Div => 2,
        _ => 1,
    };
    let (given, value) =
        (operands.map(|cell| Format::of(op.from).value(cell)), Format::of(op.ty).value(result));
    let given = &given[..count];
    let slip = if given.iter().any(|operand| operand.is_nan()) {
        return None;
    } else if value.is_nan() {
        Slip::NotANumber
    } else if given.iter().any(|operand| operand.is_infinite()) {
        Slip::Inherited
    } else if value.is_infinite() {
        Slip::Infinity
    } else {
        let shrinks = match op.code {
            Code::Mad => given[0] != 0.0 && given[1] != 0.0 && given[2] == 0.0,
            Code::Add | Code::Sub | Code::Lg2 => false,
            _ => given.iter().all(|&operand| operand != 0.0),
        };
        (shrinks && Format::of(op.ty).is_tiny(result)).then_some(Slip::Underflow)?
    };
    Some(Mishap { slip, op, operands, result })
}

/// `is_explained` says that another checker has already accounted for the wrong result, if it is finite.
pub fn finding(
    graph: &Graph,
    reach: &Reach,
    verdict: &Verdict,
    is_explained: bool,
    sites: &Sites,
) -> Option<Finding> {
    let Verdict::Wrong { result, .. } = verdict else { return None };
    let is_finite = result.is_none_or(|result| result.to_f64().is_finite());
    if is_finite && is_explained {
        return None;
    }
    let mishaps = reach.marks.iter().filter_map(|&index| match &graph.marks[index] {
        mark @ Mark { what: What::Mishap(mishap), .. } => Some((mark, mishap)),
        _ => None,
    });
    // Wraps cannot make an infinity. An infinity made on the way says more than one that was given.
    let (mark, mishap) = mishaps
        .filter(
            |(_, mishap)| {
                if is_finite { mishap.slip != Slip::Inherited } else { mishap.slip != Slip::Wrap }
            },
        )
        .min_by_key(|(_, mishap)| (mishap.slip != Slip::Wrap, mishap.slip == Slip::Inherited))?;
    let (kind, message, label) = describe(mishap);
    let outcome =
        result.filter(|_| !is_finite).map(|result| format!(", and the result becomes {result}"));
    let finding = Finding::error(kind, message + &outcome.unwrap_or_default());
    Some(finding.at(sites, mark.site, format!("{label}, in {}", who(mark.thread))).first_seen(
        mark.thread,
        None,
        1,
    ))
}

fn describe(Mishap { slip, op, operands, result }: &Mishap) -> (Kind, String, String) {
    let (ty, got) = (op.ty, number(op.ty, *result));
    if *slip == Slip::Wrap {
        let [a, b, c, _] = operands.map(|cell| number(ty, cell));
        let sum = match op.code {
            Code::Add => format!("{a} + {b}"),
            Code::Sub => format!("{a} - {b}"),
            Code::Mul => format!("{a} * {b}"),
            _ => format!("{a} * {b} + {c}"),
        };
        let message = format!(
            "{sum} is {}, which does not fit in {} bits",
            exact(op, ty, *operands),
            ty.bits()
        );
        return (Kind::Overflow, message, format!("it wraps to {got} here"));
    }
    let name = match ty {
        Ty::F64 => "double",
        Ty::F32 => "float",
        _ => "half",
    };
    let message = match slip {
        Slip::Underflow => format!("a {name} underflows to {got}"),
        Slip::NotANumber => "an invalid operation gives NaN".into(),
        Slip::Infinity if divides_by_zero(op, operands) => {
            format!("an operation on zero gives {got}")
        }
        _ => format!("a {name} overflows to {got}"),
    };
    (Kind::NonFinite, message, "first here".into())
}

fn divides_by_zero(op: &Op, operands: &[u64; 4]) -> bool {
    let divisor = match op.code {
        Code::Div => operands[1],
        Code::Rcp | Code::Rsqrt | Code::Lg2 => operands[0],
        _ => return false,
    };
    Format::of(op.ty).magnitude(divisor) == 0
}
