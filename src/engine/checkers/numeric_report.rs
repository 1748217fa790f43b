//! Reports a wrap, an overflow or an underflow that is on the way to a wrong result.

use super::flow::Dataflow;
use super::flow::graph::{Mark, MarkKind, Tag};
use super::numeric::{NumericFault, NumericFaultKind, exact, is_infinite};
use super::reach::Reach;
use super::wording::{number, who};
use super::{Combine, Correctness};
use crate::base::finding::{Finding, Kind};
use crate::engine::ptx::op::{AluOp, Code, Ty};
use crate::engine::sim::Sites;
use crate::engine::sim::alu::FloatFormat;

/// `is_explained` says that another checker has already accounted for the wrong result, if it is finite.
pub fn finding(
    flow: &Dataflow,
    reach: &Reach,
    correctness: &Correctness,
    is_explained: bool,
    sites: &Sites,
) -> Option<Finding> {
    let Correctness::Wrong { result, .. } = correctness else { return None };
    let is_finite = result.is_none_or(|result| result.to_f64().is_finite());
    if is_finite && is_explained {
        return None;
    }
    let numeric_faults = faults_on_the_way(flow, reach);
    let of_kind = |kind| numeric_faults.clone().find(|(_, fault)| fault.kind == kind);
    let in_floats = || {
        let is_made = |kind| ![NumericFaultKind::Wrap, NumericFaultKind::Inherited].contains(&kind);
        numeric_faults.clone().find(|(_, fault)| is_made(fault.kind))
    };
    let (mark, numeric_fault) = match (flow.combine, is_finite) {
        // The terms of a right softmax underflow all the time, and an overflow can end as a zero.
        (Combine::Formula, true) => of_kind(NumericFaultKind::Wrap).or_else(|| {
            let is_zero = result.is_some_and(|result| result.to_f64() == 0.0);
            if is_zero { of_kind(NumericFaultKind::Infinity) } else { None }
        }),
        (Combine::Formula, false) => match of_kind(NumericFaultKind::NotANumber) {
            Some(nan) if nan.1.operands[0] == 0 => {
                of_kind(NumericFaultKind::Underflow).or(Some(nan))
            }
            Some(nan) if nan.1.op.code == Code::Sub => Some(nan),
            nan => of_kind(NumericFaultKind::Infinity).or(nan).or_else(in_floats),
        },
        (_, true) => of_kind(NumericFaultKind::Wrap).or_else(in_floats),
        // Wraps cannot make an infinity. One made on the way says more than one that was given.
        (_, false) => in_floats().or_else(|| of_kind(NumericFaultKind::Inherited)),
    }?;
    let mut finding = placed(mark, numeric_fault, flow.combine, sites);
    if let Some(result) = result.filter(|_| !is_finite) {
        finding.message += &format!(", and the result becomes {result}");
    }
    Some(finding)
}

/// Where the first of these values to leave the finite numbers did so. One that began with an
/// infinity counts only if the data has none.
pub fn non_finite(
    flow: &Dataflow,
    values: impl IntoIterator<Item = Tag>,
    is_data_finite: bool,
    sites: &Sites,
) -> Option<Finding> {
    use NumericFaultKind::{Infinity, Inherited, NotANumber};
    let reach = Reach::of_values(flow, values, &Correctness::Unjudged)?;
    let mut faults = faults_on_the_way(flow, &reach);
    let is_made = |(_, fault): &(_, &NumericFault)| {
        matches!(fault.kind, Infinity | NotANumber)
            && !fault.operands.iter().any(|&cell| is_infinite(fault.op.from, cell))
    };
    let of_kind = |kind| faults_on_the_way(flow, &reach).find(|(_, fault)| fault.kind == kind);
    let inherited = || of_kind(NotANumber).or_else(|| of_kind(Inherited));
    let (mark, fault) = faults.find(is_made).or_else(|| inherited().filter(|_| is_data_finite))?;
    Some(placed(mark, fault, flow.combine, sites))
}

/// Oldest first.
fn faults_on_the_way<'a>(
    flow: &'a Dataflow,
    reach: &'a Reach,
) -> impl Iterator<Item = (&'a Mark, &'a NumericFault)> + Clone {
    reach.marks.iter().filter_map(|&index| match &flow.graph.marks[index] {
        mark @ Mark { what: MarkKind::NumericFault(fault), .. } => Some((mark, fault)),
        _ => None,
    })
}

fn placed(mark: &Mark, fault: &NumericFault, combine: Combine, sites: &Sites) -> Finding {
    let (kind, message, label) = describe(fault);
    let mut finding = Finding::error(kind, message);
    finding.notes.extend(advice(fault, combine).map(str::to_owned));
    let label = format!("{label}, in {}", who(mark.thread));
    finding.at(sites, mark.site, label).first_seen(mark.thread, None, 1)
}

fn describe(NumericFault { kind, op, operands, result }: &NumericFault) -> (Kind, String, String) {
    let ty = op.ty;
    let got = number(op.ty, *result);
    if *kind == NumericFaultKind::Wrap {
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
    let message = match kind {
        NumericFaultKind::Underflow => format!("a {name} underflows to {got}"),
        NumericFaultKind::NotANumber if op.code == Code::Sub => {
            format!("{} minus {} is NaN", number(ty, operands[0]), number(ty, operands[1]))
        }
        NumericFaultKind::NotANumber => "an invalid operation gives NaN".into(),
        NumericFaultKind::Infinity if divides_by_zero(op, operands) => {
            format!("an operation on zero gives {got}")
        }
        _ => format!("a {name} overflows to {got}"),
    };
    (Kind::NonFinite, message, "first here".into())
}

/// The usual cure, where the operation tells which it is.
fn advice(fault: &NumericFault, combine: Combine) -> Option<&'static str> {
    let is_half = matches!(fault.op.ty, Ty::F16 | Ty::F16x2);
    match fault.kind {
        NumericFaultKind::Infinity if is_half => {
            Some("a half ends at 65504: keep sums and products in a float")
        }
        NumericFaultKind::NotANumber
            if combine == Combine::Formula && fault.op.code == Code::Sub =>
        {
            Some("a maximum is still -inf where all its values are masked, or it has none")
        }
        _ => None,
    }
}

fn divides_by_zero(op: &AluOp, operands: &[u64; 4]) -> bool {
    let divisor = match op.code {
        Code::Div => operands[1],
        Code::Rcp | Code::Rsqrt | Code::Lg2 => operands[0],
        _ => return false,
    };
    FloatFormat::of(op.ty).magnitude(divisor) == 0
}
