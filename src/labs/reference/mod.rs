//! Right answers, and how near to them a result must come.
//!
//! Integers, minima, maxima and histograms must match exactly. So must a float sum whose terms
//! are such that no order of additions can round. Any other float gets the worst-case error bound
//! of a correct kernel, so that rounding is never called a bug.

mod float;
mod op;

use std::fmt;

use serde::Serialize;

pub use float::{Precision, exact_sum};
pub use op::Op;

use crate::check::{Combine, Verdict};
use crate::value::{Type, Value};

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Answer {
    Scalar(Value),
    Histogram(Vec<i64>),
}

impl Answer {
    pub fn scalar(&self) -> Option<Value> {
        match self {
            Answer::Scalar(value) => Some(*value),
            Answer::Histogram(_) => None,
        }
    }
}

impl<T: Into<Value>> From<T> for Answer {
    fn from(value: T) -> Answer {
        Answer::Scalar(value.into())
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Answer::Scalar(value) => value.fmt(f),
            Answer::Histogram(bins) => {
                let total: i128 = bins.iter().map(|&count| i128::from(count)).sum();
                let plural = if bins.len() == 1 { "" } else { "s" };
                f.pad(&format!("{total} counted in {} bin{plural}", bins.len()))
            }
        }
    }
}

/// What a correct kernel is free to do.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// The type of the kernel's result.
    pub result: Type,
    /// The most additions that one input may pass through. The length is always safe.
    pub depth: usize,
    /// Whether a minimum or maximum may skip NaNs, as `fmaxf` does, instead of returning NaN.
    pub nan_may_vanish: bool,
}

/// Data on which even a correct kernel may overflow, so that no result could be judged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct OutOfRange(pub String);

#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    /// `None` when the data has no right answer, and a correct program refuses it.
    pub answer: Option<Answer>,
    /// The greatest absolute error that rounding can explain.
    pub tolerance: f64,
    /// A second right answer, where non-finite data leaves room for two.
    alternative: Option<Value>,
}

impl Reference {
    /// `columns` holds `op.inputs()` vectors of one type and one length, which is not 0.
    ///
    /// # Panics
    /// For a log-likelihood, which needs a model as well.
    pub fn of<T: Copy + Into<Value>>(
        op: Op,
        columns: &[&[T]],
        rules: Rules,
    ) -> Result<Reference, OutOfRange> {
        let values = |column: usize| columns[column].iter().map(|&x| x.into());
        let floats = |column| values(column).map(Value::to_f64);
        let integers = |column| values(column).filter_map(Value::to_integer);
        let input = values(0).next().map_or(rules.result, Value::ty);
        let precision = Precision::between(input, rules.result);
        let last = columns.len() - 1;
        match op {
            Op::Sum | Op::InnerProduct | Op::SumOfSquares => {
                let is_plain = op == Op::Sum;
                if input.is_float() || rules.result.is_float() {
                    let factors = floats(last).map(|y| if is_plain { 1.0 } else { y });
                    float::sum(floats(0).zip(factors), precision, rules.depth)
                } else {
                    let factors = integers(last).map(|y| if is_plain { 1 } else { y });
                    let total = integers(0)
                        .zip(factors)
                        .try_fold(0i128, |total, (x, y)| total.checked_add(x.checked_mul(y)?));
                    integer(op, total, rules.result)
                }
            }
            Op::Min | Op::Max | Op::MinAbs | Op::MaxAbs => {
                let is_abs = matches!(op, Op::MinAbs | Op::MaxAbs);
                if input.is_float() || rules.result.is_float() {
                    let keys = floats(0).map(|x| if is_abs { x.abs() } else { x });
                    Ok(float::extreme(op, keys, precision, rules.nan_may_vanish))
                } else {
                    let keys = integers(0).map(|x| if is_abs { x.abs() } else { x });
                    let best = if op.combine() == Combine::Min { keys.min() } else { keys.max() };
                    integer(op, best, rules.result)
                }
            }
            Op::Variance => float::variance(floats(0), precision, rules.depth),
            Op::Histogram => {
                let bins = floats(0).fold(0.0, f64::max) as usize;
                Ok(Reference::histogram(columns[0], bins.saturating_add(1)))
            }
            Op::LogLikelihood => panic!("a log-likelihood's reference needs a model"),
        }
    }

    /// Each value is its bin's index. If one lies outside `0..bins` there is no right answer.
    pub fn histogram<T: Copy + Into<Value>>(values: &[T], bins: usize) -> Reference {
        let counts = values.iter().try_fold(vec![0; bins], |mut counts, &value| {
            let value = value.into().to_f64();
            *counts.get_mut((value >= 0.0).then_some(value as usize)?)? += 1;
            Some(counts)
        });
        Reference { answer: counts.map(Answer::Histogram), tolerance: 0.0, alternative: None }
    }

    pub fn within(tolerance: f64, value: impl Into<Value>) -> Reference {
        Reference { answer: Some(Answer::Scalar(value.into())), tolerance, alternative: None }
    }

    pub fn accepts(&self, result: &Answer) -> bool {
        match (&self.answer, result) {
            (Some(Answer::Scalar(wanted)), &Answer::Scalar(got)) => {
                self.alternative.iter().chain([wanted]).any(|&wanted| self.is_near(wanted, got))
            }
            (wanted, got) => wanted.as_ref() == Some(got),
        }
    }

    fn is_near(&self, wanted: Value, got: Value) -> bool {
        if let (Some(wanted), Some(got)) = (wanted.to_integer(), got.to_integer()) {
            return wanted == got;
        }
        let (wanted, got) = (wanted.to_f64(), got.to_f64());
        let error = (wanted - got).abs();
        wanted == got
            || (wanted.is_nan() && got.is_nan())
            || (error.is_finite() && error <= self.tolerance)
    }

    pub fn verdict(&self, result: &Answer) -> Verdict {
        if self.accepts(result) {
            return Verdict::Right;
        }
        let description = match (&self.answer, result) {
            (None, _) => "some values have no bin, yet the program returns a histogram".to_owned(),
            (Some(Answer::Histogram(wanted)), Answer::Histogram(got)) => compare_bins(wanted, got),
            (Some(wanted), got) => format!("the result is {got}, but should be {wanted}"),
        };
        Verdict::Wrong { result: result.scalar(), description }
    }
}

fn compare_bins(wanted: &[i64], got: &[i64]) -> String {
    let mut wrong = (0..wanted.len()).filter(|&bin| got.get(bin) != Some(&wanted[bin]));
    match wrong.next() {
        Some(bin) if got.len() == wanted.len() => format!(
            "bin {bin} holds {}, but should hold {} (wrong bins: {} of {})",
            got[bin],
            wanted[bin],
            wrong.count() + 1,
            wanted.len()
        ),
        _ => format!("the histogram has {} bins, but should have {}", got.len(), wanted.len()),
    }
}

/// A sum may wrap on its way and still be right, so only the final value has to fit.
fn integer(op: Op, exact: Option<i128>, ty: Type) -> Result<Reference, OutOfRange> {
    exact
        .map(|exact| Value::from_bits(ty, exact as u64))
        .filter(|value| value.to_integer() == exact)
        .map(|value| Reference::within(0.0, value))
        .ok_or_else(|| {
            let value = exact.map(|exact| format!(", {exact},")).unwrap_or_default();
            OutOfRange(format!("the {op} of this data{value} does not fit in {ty}"))
        })
}

/// Folds the blocks' partials as a careful host would: floats in f64, integers in 64 bits, and
/// a NaN survives. `None` if there are none.
pub fn fold<T: Copy + Into<Value>>(op: Op, partials: &[T]) -> Option<Value> {
    let values = partials.iter().map(|&partial| partial.into());
    let ty = values.clone().next()?.ty();
    if ty.is_float() {
        return values.map(Value::to_f64).reduce(|a, b| float::combine(op, a, b)).map(Value::F64);
    }
    let integers = values.filter_map(Value::to_integer);
    let folded = match op.combine() {
        Combine::Min => integers.min()?,
        Combine::Max => integers.max()?,
        _ => integers.sum(),
    };
    Some(Value::from_bits(if ty.is_unsigned() { Type::U64 } else { Type::I64 }, folded as u64))
}
