//! Right answers: for each element its value, how near a result must come, and its inputs.
//!
//! Integers, minima, maxima and histograms must match exactly. So must a float sum whose terms
//! are such that no order of additions can round. Any other float gets the worst-case error bound
//! of the arithmetic that the kernel did, so that rounding is never called a bug.

mod bound;
pub(super) mod float;
mod judge;
mod normalise;
mod scan;
pub mod serial;

use std::collections::BTreeMap;
use std::sync::Arc;

use bound::{ErrorBound, JobTypes};
pub use float::{Precision, exact_sum};
pub use judge::{Judgement, Mismatch};
pub use normalise::Affine;

use super::computation::transposed;
use super::limits::MAX_BINS;
pub use super::op::Op;
use super::{Answer, AnswerShape};
use crate::base::dims::Dims;
use crate::base::refusal::Refusal;
use crate::base::value::{Column, Type, Value};
use crate::engine::checkers::{Lineages, Roundings};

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

#[derive(Clone, Debug)]
pub struct Reference {
    /// `None` when the data has no right answer, and a correct program refuses it.
    pub answer: Option<Answer>,
    /// One for each element, or none if all are counts.
    bounds: Vec<ErrorBound>,
    /// A second right value for some elements, where non-finite data leaves room for two.
    alternatives: BTreeMap<usize, Value>,
    inputs: InputSets,
    types: JobTypes,
    /// Whether the rules said more of the kernel's depth than the length does.
    is_depth_known: bool,
    roundings: Roundings,
}

/// Which inputs each element of an answer is made from.
#[derive(Clone, Debug)]
enum InputSets {
    /// The elements share them out, or there is one element.
    All,
    Rows {
        row_len: usize,
    },
    /// It is the index of the best of a row's `keys`.
    Winner {
        row_len: usize,
        keys: Column,
    },
    Prefix {
        row_len: usize,
        is_inclusive: bool,
    },
    /// Those that `by_rows` has for the transpose of a matrix of this width and height.
    Columns {
        by_rows: Box<InputSets>,
        width: usize,
        height: usize,
    },
    /// As in a run of a serial version.
    Traced(Arc<Lineages>),
}

impl InputSets {
    /// For an answer that is an index: how many rivals each has, and their values in turn.
    fn rivals(&self) -> Option<(usize, &Column)> {
        match self {
            InputSets::Winner { row_len, keys } => Some((*row_len, keys)),
            InputSets::Columns { by_rows, .. } => by_rows.rivals(),
            _ => None,
        }
    }
}

/// One element of a reference.
struct Expected {
    value: Value,
    bound: ErrorBound,
    alternative: Option<Value>,
}

impl Expected {
    fn new(value: impl Into<Value>, bound: ErrorBound) -> Expected {
        Expected { value: value.into(), bound, alternative: None }
    }
}

impl Reference {
    /// The whole input as one row. `columns` holds `op.inputs()` vectors of one type and one
    /// length, which is not 0.
    ///
    /// # Panics
    /// For a log-likelihood, which needs a model as well.
    pub fn of(op: Op, columns: &[Column], rules: Rules) -> Result<Reference, OutOfRange> {
        if op == Op::Histogram {
            return Ok(Reference::histogram(&columns[0], bins_for(&columns[0])?));
        }
        let mut reference = Reference::by_rows(op, columns, columns[0].len(), rules)?;
        if let Some(answer) = &mut reference.answer {
            answer.shape = op.shape(None, columns[0].len());
        }
        if matches!(reference.inputs, InputSets::Rows { .. }) && !op.is_elementwise() {
            reference.inputs = InputSets::All;
        }
        Ok(reference)
    }

    /// As [`Reference::of`], for each `row_len` inputs in turn. The last row may be short.
    pub fn by_rows(
        op: Op,
        columns: &[Column],
        row_len: usize,
        rules: Rules,
    ) -> Result<Reference, OutOfRange> {
        let input = &columns[0];
        match op {
            Op::Histogram => return Ok(Reference::histograms(input, row_len, bins_for(input)?)),
            Op::Layernorm => {
                return Reference::layernorm(input, row_len, &Affine::default(), rules);
            }
            _ => {}
        }
        let types = JobTypes { input: input.ty, result: rules.result };
        let mut elements = Vec::new();
        for start in (0..input.len()).step_by(row_len) {
            let range = start..input.len().min(start + row_len);
            let [x, y] = [0, columns.len() - 1].map(|at| columns[at].slice(range.clone()));
            match op {
                Op::Softmax => elements.extend(normalise::softmax(x, types)?),
                Op::Scan | Op::ExclusiveScan => elements.extend(scan::sums(op, x, types, rules)?),
                _ => elements.push(reduce(op, x, y, types, rules)?),
            }
        }
        let inputs = match op {
            Op::Argmax | Op::Argmin => InputSets::Winner { row_len, keys: input.clone() },
            Op::Scan | Op::ExclusiveScan => {
                InputSets::Prefix { row_len, is_inclusive: op == Op::Scan }
            }
            _ => InputSets::Rows { row_len },
        };
        let reference = Reference::new(elements, op.shape(Some(row_len), input.len()), types);
        Ok(Reference { inputs, is_depth_known: rules.depth < row_len, ..reference })
    }

    /// Each value is its bin's index. If one lies outside `0..bins` there is no right answer.
    pub fn histogram(values: &Column, bins: usize) -> Reference {
        Reference::counts(count(values, usize::MAX, bins).map(Answer::histogram))
    }

    /// A row of `bins` for each `row_len` values.
    pub fn histograms(values: &Column, row_len: usize, bins: usize) -> Reference {
        let shape = AnswerShape::Matrix(bins);
        let counts = count(values, row_len, bins);
        Reference::counts(counts.map(|counts| Answer { values: Column::of(&counts), shape }))
    }

    /// This is the reference by rows of a matrix's transpose. Returns that of its columns.
    pub(super) fn down_columns(mut self, size: Dims) -> Reference {
        let [width, height, _] = size.0.map(|side| side as usize);
        // A histogram's answer has a row of bins for each column, as it stands.
        let Some(answer) = self.answer.as_mut().filter(|_| !self.bounds.is_empty()) else {
            return self;
        };
        if answer.shape == AnswerShape::Rows {
            answer.shape = AnswerShape::Columns;
        } else {
            let turned = |at: usize| at % width * height + at / width;
            self.bounds = (0..self.bounds.len()).map(|at| self.bounds[turned(at)]).collect();
            answer.values = transposed(&answer.values, height);
            answer.shape = AnswerShape::Matrix(width);
        }
        let inputs = InputSets::Columns { by_rows: Box::new(self.inputs.clone()), width, height };
        Reference { inputs, ..self }
    }

    /// A number that float arithmetic makes from values of `magnitude` in all.
    pub(super) fn within(tolerance: f64, magnitude: f64, value: f64, input: Type) -> Reference {
        let element = Expected::new(value, ErrorBound::fixed(tolerance, magnitude));
        Reference::new(vec![element], AnswerShape::Scalar, JobTypes { input, result: Type::F32 })
    }

    fn new(elements: Vec<Expected>, shape: AnswerShape, types: JobTypes) -> Reference {
        let ty = elements.first().map_or(types.result, |element| element.value.ty());
        let values = Column::new(ty, elements.iter().map(|element| element.value));
        let numbered = elements.iter().enumerate();
        Reference {
            bounds: elements.iter().map(|element| element.bound).collect(),
            alternatives: numbered.filter_map(|(at, one)| Some((at, one.alternative?))).collect(),
            types,
            ..Reference::counts(Some(Answer { values, shape }))
        }
    }

    fn counts(answer: Option<Answer>) -> Reference {
        Reference {
            answer,
            bounds: Vec::new(),
            alternatives: BTreeMap::new(),
            inputs: InputSets::All,
            types: JobTypes { input: Type::I64, result: Type::I64 },
            is_depth_known: true,
            roundings: Roundings::default(),
        }
    }
}

/// One row's result. `y` is the second vector of an inner product, and otherwise `x` again.
fn reduce(
    op: Op,
    x: impl Iterator<Item = Value> + Clone,
    y: impl Iterator<Item = Value>,
    types: JobTypes,
    rules: Rules,
) -> Result<Expected, OutOfRange> {
    let is_float = types.input.is_float() || types.result.is_float();
    let floats = x.clone().map(Value::to_f64);
    let integers = x.clone().filter_map(Value::to_integer);
    let is_plain = op == Op::Sum;
    let is_abs = matches!(op, Op::MinAbs | Op::MaxAbs);
    match op {
        Op::Sum | Op::InnerProduct | Op::SumOfSquares if is_float => {
            let factors = y.map(|y| if is_plain { 1.0 } else { y.to_f64() });
            float::sum(floats.zip(factors), types, rules.depth)
        }
        Op::Sum | Op::InnerProduct | Op::SumOfSquares => {
            let mut factors = y.filter_map(Value::to_integer);
            let mut magnitude = 0;
            let total = integers.clone().try_fold(0i128, |total, x| {
                let term = if is_plain { x } else { x.checked_mul(factors.next()?)? };
                magnitude = term.unsigned_abs().saturating_add(magnitude);
                total.checked_add(term)
            });
            integer(op, total, magnitude as f64, types.result)
        }
        Op::Min | Op::Max | Op::MinAbs | Op::MaxAbs if is_float => {
            let keys = floats.map(|x| if is_abs { x.abs() } else { x });
            Ok(float::extreme(op, keys, types, rules.nan_may_vanish))
        }
        Op::Min | Op::Max | Op::MinAbs | Op::MaxAbs => {
            let keys = integers.map(|x| if is_abs { x.abs() } else { x });
            let best = if matches!(op, Op::Min | Op::MinAbs) { keys.min() } else { keys.max() };
            integer(op, best, best.unwrap_or(0) as f64, types.result)
        }
        Op::Argmax | Op::Argmin => {
            // NumPy takes the first NaN, and a kernel that compares with `>` skips them all.
            let first_nan = floats.clone().position(f64::is_nan);
            let winner = op.winner(x);
            let index = |at: Option<usize>| at.map(|at| at as i128);
            let expected = integer(op, index(first_nan.or(winner)), 0.0, types.result)?;
            let skips_nan = first_nan.is_some() && rules.nan_may_vanish;
            let alternative = if skips_nan { winner.map(|at| Value::U64(at as u64)) } else { None };
            Ok(Expected { alternative, ..expected })
        }
        Op::Variance => float::variance(floats, types, rules.depth),
        _ => panic!("{op} needs more than a row's values to give one number"),
    }
}

/// A sum may wrap on its way and still be right, so only the final value has to fit.
fn integer(op: Op, exact: Option<i128>, magnitude: f64, ty: Type) -> Result<Expected, OutOfRange> {
    let typed = |exact: i128| {
        Value::nearest(exact as f64, ty).unwrap_or(Value::from_bits(ty, exact as u64))
    };
    exact
        .map(typed)
        .filter(|value| value.to_integer().or(Some(value.to_f64() as i128)) == exact)
        .map(|value| Expected::new(value, ErrorBound::exact(magnitude)))
        .ok_or_else(|| {
            let value = exact.map(|exact| format!(", {exact},")).unwrap_or_default();
            OutOfRange(format!("the {op} of this data{value} does not fit in {ty}"))
        })
}

/// One bin for each whole number up to the greatest value, as in NumPy.
fn bins_for(values: &Column) -> Result<usize, OutOfRange> {
    let greatest = values.floats().fold(0.0, f64::max);
    if greatest >= MAX_BINS as f64 {
        let bins = greatest + 1.0;
        return Err(OutOfRange(format!(
            "the value {greatest} needs {bins} bins, past the limit of {MAX_BINS}"
        )));
    }
    Ok(greatest as usize + 1)
}

fn count(values: &Column, row_len: usize, bins: usize) -> Option<Vec<i64>> {
    let mut counts = vec![0; values.len().div_ceil(row_len).max(1) * bins];
    for (at, value) in values.floats().enumerate() {
        let bin = (0.0..bins as f64).contains(&value).then_some(value as usize)?;
        counts[at / row_len * bins + bin] += 1;
    }
    Some(counts)
}

impl From<OutOfRange> for Refusal {
    fn from(error: OutOfRange) -> Refusal {
        Refusal(format!("{error}; use smaller values"))
    }
}
