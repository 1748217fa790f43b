//! Floating-point operations. Approximate instructions give the correctly rounded result, which
//! lies within every error bound that the ISA states, except where the ISA defines a cruder one.

use super::rounding::{FloatFormat, exact_sign, redirect, sticky_sum};
use super::{Lanes, quick};
use crate::engine::ptx::op::{AluOp, Code, FloatClass, Relation, Round, Ty};

#[inline(always)]
pub fn execute<const N: usize>(op: &AluOp, lanes: Lanes<N>) {
    let is_nearest = op.round == Round::Nearest && !op.saturate;
    let is_plain = is_nearest && !op.flush && !op.approximate;
    // The common operations use the host's arithmetic. Hosts differ in the NaNs that they make,
    // so those take the long way, and any other case can ask for it by giving a NaN.
    macro_rules! native {
        ($float:ty, $apply:expr) => {{
            let read = |cell: u64| <$float>::from_bits(cell as _);
            let apply = of_three::<$float, _>(
                #[inline(always)]
                $apply,
            );
            lanes.map_then_mend(
                #[inline(always)]
                |a, b, c| apply(read(a), read(b), read(c)).to_bits().into(),
                |result| read(result).is_nan(),
                |a, b, c| scalar(op, a, b, c),
            )
        }};
    }
    macro_rules! plain {
        ($float:ty, $fused:expr) => {{
            // A NaN, or a tie between the two zeros, is left in doubt.
            #[inline(always)]
            fn choose(a: $float, b: $float, a_wins: bool, b_wins: bool) -> $float {
                let other = if b_wins { b } else { <$float>::NAN };
                if a_wins | (a.to_bits() == b.to_bits()) { a } else { other }
            }
            match op.code {
                Code::Add => native!($float, |a, b, _| a + b),
                Code::Sub => native!($float, |a, b, _| a - b),
                Code::Mul => native!($float, |a, b, _| a * b),
                Code::Div => native!($float, |a, b, _| a / b),
                Code::Mad => native!($float, $fused),
                Code::Abs => native!($float, |a, _, _| a.abs()),
                Code::Neg => native!($float, |a, _, _| -a),
                Code::Min => native!($float, |a, b, _| choose(a, b, a < b, b < a)),
                Code::Max => native!($float, |a, b, _| choose(a, b, a > b, b > a)),
                Code::Compare(Relation { less, equal, greater, unordered }) => {
                    lanes.map(|a, b, _, _| {
                        let (x, y) = (<$float>::from_bits(a as _), <$float>::from_bits(b as _));
                        let ordered = (x < y) & less | (x == y) & equal | (x > y) & greater;
                        (ordered | (x.is_nan() | y.is_nan()) & unordered).into()
                    })
                }
                _ => lanes.map(|a, b, c, _| scalar(op, a, b, c)),
            }
        }};
    }
    match (op.ty, op.code) {
        (Ty::F32, Code::Mad) if is_plain && has_fused_instruction() => {
            native!(f32, |a, b, c| a.mul_add(b, c))
        }
        // `expf`, `logf` and their like are made of these. Doubles do for all but a few operands.
        (Ty::F32, Code::Ex2) if !op.saturate => native!(f32, |a, _, _| quick::exp2(a)),
        (Ty::F32, Code::Add | Code::Mad)
            if op.round != Round::Nearest && !op.flush && !op.saturate =>
        {
            let (is_sum, round) = (op.code == Code::Add, op.round);
            native!(f32, |a, b, c| quick::directed(
                a,
                if is_sum { 1.0 } else { b },
                if is_sum { b } else { c },
                round
            ))
        }
        (Ty::F32, Code::Rcp) if is_nearest => native!(f32, |a, _, _| quick::if_normal(a, 1.0 / a)),
        (Ty::F32, Code::Sqrt) if is_nearest => {
            native!(f32, |a, _, _| quick::if_normal(a, a.sqrt()))
        }
        (Ty::F32, Code::Rsqrt) if is_nearest => {
            native!(f32, |a, _, _| quick::if_normal(a, (1.0 / f64::from(a).sqrt()) as f32))
        }
        #[expect(clippy::redundant_closure, reason = "only a closure can be told to inline")]
        (Ty::F32, _) if is_plain => plain!(f32, |a, b, c| quick::fused(a, b, c)),
        (Ty::F64, _) if is_plain => plain!(f64, |a, b, c| a.mul_add(b, c)),
        (Ty::F64, _) if op.approximate && op.flush => {
            lanes.map(|a, _, _, _| upper_word_only(op, a))
        }
        (Ty::F16x2 | Ty::Bf16x2, _) => lanes.map(|a, b, c, _| {
            scalar(op, a, b, c) & 0xFFFF | scalar(op, a >> 16, b >> 16, c >> 16) << 16
        }),
        _ => lanes.map(|a, b, c, _| scalar(op, a, b, c)),
    }
}

/// Gives a closure the types of its parameters.
#[inline(always)]
fn of_three<T, F: Fn(T, T, T) -> T>(apply: F) -> F {
    apply
}

#[inline(always)]
fn has_fused_instruction() -> bool {
    #[cfg(target_arch = "x86_64")]
    return std::is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(target_arch = "aarch64")
}

#[inline(never)]
pub(super) fn scalar(op: &AluOp, a: u64, b: u64, c: u64) -> u64 {
    let format = FloatFormat::of(op.ty);
    let read = |cell: u64| if op.flush { format.flushed(cell) } else { cell };
    let a = read(a);
    let b = read(b);
    let c = read(c);
    let x = format.value(a);
    let y = format.value(b);
    let z = format.value(c);
    let result = match op.code {
        Code::Compare(relation) => return relation.holds(x.partial_cmp(&y)).into(),
        Code::Test(class) => return is_in_class(format, a, class).into(),
        Code::Copysign => return a & format.sign() | format.magnitude(b),
        Code::Min | Code::Max
            if x.is_nan() && y.is_nan() || op.keeps_nan && (x.is_nan() || y.is_nan()) =>
        {
            nan(format, [b, a, 0])
        }
        Code::Min | Code::Max if x.is_nan() => b,
        Code::Min | Code::Max
            if y.is_nan() || x.total_cmp(&y).is_lt() == (op.code == Code::Min) =>
        {
            a
        }
        Code::Min | Code::Max => b,
        Code::Abs | Code::Neg if x.is_nan() => nan(format, [a, 0, 0]),
        Code::Abs => format.magnitude(a),
        Code::Neg => a ^ format.sign(),
        _ => {
            let value = if format == FloatFormat::DOUBLE {
                double(op, x, y, z)
            } else {
                before_narrowing(op, x, y, z)
            };
            match op.code {
                _ if !value.is_nan() => narrow(op, format, value),
                Code::Div => nan(format, [a, b, 0]),
                _ => nan(format, [b, a, c]),
            }
        }
    };
    finish(op, format, result)
}

/// `rcp.approx.ftz.f64` and `rsqrt.approx.ftz.f64` neither read nor write the lower 32 bits.
fn upper_word_only(op: &AluOp, a: u64) -> u64 {
    const UPPER: u64 = u64::MAX << 32;
    let result = scalar(op, a & UPPER, 0, 0);
    UPPER & if FloatFormat::DOUBLE.is_nan(result) { u64::MAX >> 1 } else { result }
}

/// Rounds a result. `.ftz` flushes it if it would be tiny with no limit on the exponent, even where
/// the coarser steps between subnormals round it up to the least normal number.
#[inline(always)]
pub fn narrow(op: &AluOp, format: FloatFormat, value: f64) -> u64 {
    let result = format.narrow(value, op.round);
    let rounded_up_to_normal = op.flush
        && format.magnitude(result) == format.least_normal()
        && format.magnitude(format.narrow(2.0 * value, op.round)) < 2 * format.least_normal();
    if rounded_up_to_normal { result & format.sign() } else { result }
}

/// The sum that an atomic leaves in memory. Global memory has adders of its own, which flush a
/// float's subnormals and pass on a double's NaN untouched.
pub fn atomic_sum(ty: Ty, old: u64, given: u64, is_shared: bool) -> u64 {
    let op = AluOp { flush: ty == Ty::F32 && !is_shared, ..AluOp::new(Code::Add, ty) };
    let add = |shift: u32| scalar(&op, given >> shift, old >> shift, 0);
    match ty {
        Ty::F64 if !is_shared => [given, old]
            .into_iter()
            .find(|&x| FloatFormat::DOUBLE.is_nan(x))
            .unwrap_or_else(|| add(0)),
        Ty::F16x2 | Ty::Bf16x2 => add(0) | add(16) << 16,
        _ => add(0),
    }
}

/// Applies `.ftz`, `.relu` and `.sat` to a result.
#[inline(always)]
pub fn finish(op: &AluOp, format: FloatFormat, result: u64) -> u64 {
    let result = if op.flush { format.flushed(result) } else { result };
    if op.relu && result & format.sign() != 0 && !format.is_nan(result) {
        return 0;
    }
    if !op.saturate {
        return result;
    }
    let value = format.value(result);
    format.narrow(if value > 0.0 { value.min(1.0) } else { 0.0 }, Round::Nearest)
}

/// Doubles pass an operand's NaN on; the narrower types have just one.
fn nan(format: FloatFormat, operands: [u64; 3]) -> u64 {
    const QUIET: u64 = 1 << 51;
    let given =
        operands.into_iter().find(|&cell| format == FloatFormat::DOUBLE && format.is_nan(cell));
    given.map_or(format.default_nan(), |cell| cell | QUIET)
}

fn is_in_class(format: FloatFormat, cell: u64, class: FloatClass) -> bool {
    let size = format.magnitude(cell);
    let is_subnormal = size != 0 && format.is_tiny(cell);
    match class {
        FloatClass::Finite => size < format.infinity(),
        FloatClass::Infinite => size == format.infinity(),
        FloatClass::Number => size <= format.infinity(),
        FloatClass::NotANumber => size > format.infinity(),
        // The ISA counts zeros as normal.
        FloatClass::Normal => size < format.infinity() && !is_subnormal,
        FloatClass::Subnormal => is_subnormal,
    }
}

/// The result for halves or floats, with enough bits to spare that narrowing it rounds correctly.
#[inline(always)]
fn before_narrowing(op: &AluOp, x: f64, y: f64, z: f64) -> f64 {
    match op.code {
        Code::Add => sticky_sum(x, y, op.round),
        Code::Sub => sticky_sum(x, -y, op.round),
        Code::Mad => sticky_sum(x * y, z, op.round),
        // The ISA: `div.approx` multiplies by a reciprocal, which is zero for so large a divisor.
        Code::Div if op.by_reciprocal && y.abs() > 1.0 / f64::from(f32::MIN_POSITIVE) => {
            x * 0f64.copysign(y)
        }
        Code::Sin => libm::sin(x),
        Code::Cos => libm::cos(x),
        Code::Lg2 => libm::log2(x),
        Code::Ex2 => libm::exp2(x),
        Code::Tanh => libm::tanh(x),
        _ => nearest(op.code, x, y, z),
    }
}

fn nearest(code: Code, x: f64, y: f64, z: f64) -> f64 {
    match code {
        Code::Add => x + y,
        Code::Sub => x - y,
        Code::Mul => x * y,
        Code::Mad => x.mul_add(y, z),
        Code::Div => x / y,
        Code::Rcp => 1.0 / x,
        Code::Sqrt => x.sqrt(),
        Code::Rsqrt => 1.0 / x.sqrt(),
        _ => unreachable!("{code:?} is no float operation"),
    }
}

fn double(op: &AluOp, x: f64, y: f64, z: f64) -> f64 {
    let result = nearest(op.code, x, y, z);
    let (x, y, z) = match op.code {
        Code::Add => (x, 1.0, y),
        Code::Sub => (x, 1.0, -y),
        Code::Rcp => (1.0, x, 0.0),
        _ => (x, y, z),
    };
    let divides = matches!(op.code, Code::Div | Code::Rcp);
    if op.round == Round::Nearest
        || result.is_nan()
        || ![x, y, z].iter().all(|v| v.is_finite())
        || divides && y == 0.0
    {
        return result;
    }
    let sums = matches!(op.code, Code::Add | Code::Sub | Code::Mad);
    if sums && result == 0.0 && op.round == Round::Down && exact_sign(&[(x, y), (z, 1.0)]).is_eq() {
        return -(-x).mul_add(y, -z);
    }
    redirect(result, op.round, || match op.code {
        _ if divides => exact_sign(&[(x, y.signum()), (-result, y.abs())]),
        Code::Sqrt => exact_sign(&[(x, 1.0), (-result, result)]),
        _ => exact_sign(&[(x, y), (z, 1.0), (result, -1.0)]),
    })
}
