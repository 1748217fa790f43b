//! Compares a result with its reference, element by element.

use serde::{Deserialize, Serialize};

use super::bound::{Allowance, ErrorBound};
use super::{InputSets, Reference};
use crate::base::digits::told_apart;
use crate::base::value::Value;
use crate::base::words::counted;
use crate::device::Simulator;
use crate::engine::checkers::{
    Correctness, Expectation, ExpectedInputs, InputSet, PrecisionLoss, Roundings,
};
use crate::engine::sim::Observer;
use crate::reduction::{Answer, AnswerShape};

/// The elements of a result that are wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mismatch {
    pub first: usize,
    pub count: usize,
}

/// What became of a result on the simulator.
pub struct Judgement {
    /// For [`Simulator::finish`].
    pub correctness: Correctness,
    pub mismatch: Option<Mismatch>,
    /// The greatest of any element.
    pub tolerance: f64,
    pub roundings: Roundings,
}

impl Reference {
    pub fn accepts(&self, result: &Answer) -> bool {
        self.answer.is_some() && self.mismatch(result).is_none()
    }

    /// `None` too if there is no right answer.
    pub fn mismatch(&self, result: &Answer) -> Option<Mismatch> {
        self.compare(result, &Allowance::new(self.types, &self.roundings))
    }

    /// The greatest absolute error that rounding can explain, in any element.
    pub fn tolerance(&self) -> f64 {
        self.greatest_tolerance(&Allowance::new(self.types, &self.roundings))
    }

    /// For another device, where the kernel does the arithmetic that it did on the simulator.
    pub fn allowing(self, roundings: Roundings) -> Reference {
        Reference { roundings, ..self }
    }

    /// Judges `result` by the arithmetic that made it, and tells the checkers which element matters.
    pub fn judge<O: Observer>(&self, simulator: &mut Simulator<O>, result: &Answer) -> Judgement {
        let counts_additions = self.bounds.iter().any(|bound| bound.additions > 0)
            && ((!self.is_depth_known && self.tolerance() > 0.0) || !self.accepts(result));
        let roundings = simulator.roundings(counts_additions);
        let allowance = Allowance::new(self.types, &roundings);
        let mismatch = self.compare(result, &allowance);
        let tolerance = self.greatest_tolerance(&allowance);

        let Some(wanted) = &self.answer else {
            let description = "some values have no bin, yet the program returns a histogram".into();
            let correctness = Correctness::Wrong { result: None, description };
            return Judgement { correctness, mismatch, tolerance, roundings };
        };
        let is_comparable = wanted.values.len() == result.values.len();
        let precision = match mismatch {
            Some(Mismatch { first, .. }) if is_comparable => {
                let error = distance(wanted.values.get(first), result.values.get(first));
                allowance.culprit(&self.bound(first), error).map(PrecisionLoss::Spoils)
            }
            Some(_) => None,
            None if !result.resembles(wanted) => Some(PrecisionLoss::Hides { tolerance }),
            None => allowance.accumulator().map(PrecisionLoss::Threatens),
        };
        let examined = mismatch.map_or(result.values.len().saturating_sub(1), |wrong| wrong.first);
        let output = if is_comparable { self.inputs_of(examined, result) } else { None };
        simulator.expect(Expectation { output, precision });

        let correctness = match mismatch {
            None => Correctness::Right,
            Some(_) if !is_comparable => Correctness::Wrong {
                result: None,
                description: format!(
                    "the result has {}, but should have {}",
                    counted(result.values.len(), wanted.shape.noun()),
                    wanted.values.len()
                ),
            },
            Some(mismatch) => {
                // An index or a count is no value that the arithmetic made.
                let is_value = self.inputs.rivals().is_none() && result.shape != AnswerShape::Bins;
                Correctness::Wrong {
                    result: is_value.then(|| result.values.get(mismatch.first)),
                    description: self.describe(mismatch, wanted, result),
                }
            }
        };
        Judgement { correctness, mismatch, tolerance, roundings }
    }

    fn bound(&self, index: usize) -> ErrorBound {
        self.bounds.get(index).copied().unwrap_or(ErrorBound::exact(0.0))
    }

    fn greatest_tolerance(&self, allowance: &Allowance) -> f64 {
        self.bounds.iter().map(|bound| allowance.tolerance(bound)).fold(0.0, f64::max)
    }

    fn compare(&self, result: &Answer, allowance: &Allowance) -> Option<Mismatch> {
        let wanted = &self.answer.as_ref()?.values;
        let got = &result.values;
        if wanted.len() != got.len() {
            let first = wanted.len().min(got.len());
            return Some(Mismatch { first, count: wanted.len().abs_diff(got.len()) });
        }
        let is_wrong = |&index: &usize| {
            let tolerance = allowance.tolerance(&self.bound(index));
            let alternative = self.alternatives.get(&index).copied();
            let mut right = alternative.into_iter().chain([wanted.get(index)]);
            !right.any(|right| distance(right, got.get(index)) <= tolerance)
        };
        let mut wrong = (0..wanted.len()).filter(is_wrong);
        Some(Mismatch { first: wrong.next()?, count: wrong.count() + 1 })
    }

    fn describe(
        &self,
        Mismatch { first, count }: Mismatch,
        wanted: &Answer,
        got: &Answer,
    ) -> String {
        let element = got.shape.element(first);
        let values = [got, wanted].map(|answer| answer.values.get(first));
        let [is, should] = told_apart(values[0], values[1]);
        let mut text = match got.shape {
            AnswerShape::Bins => format!("{element} holds {is}, but should hold {should}"),
            _ => format!("{element} is {is}, but should be {should}"),
        };
        if let Some((row_len, keys)) = self.inputs.rivals() {
            let held = values.map(|index| {
                let index = Some(index.to_f64()).filter(|x| (0.0..row_len as f64).contains(x));
                index.map(|index| keys.get(first * row_len + index as usize))
            });
            text += &match held {
                [Some(a), Some(b)] if a == b => {
                    format!(": both hold {a}, and a tie goes to the first index")
                }
                [Some(a), Some(b)] => format!(": those hold {a} and {b}"),
                _ => format!(": there is no element {is}"),
            };
        }
        if got.shape != AnswerShape::Scalar {
            text += &format!(" (wrong {}s: {count} of {})", got.shape.noun(), got.values.len());
        }
        text
    }

    /// `None` where every input belongs to the result as a whole.
    fn inputs_of(&self, index: usize, result: &Answer) -> Option<ExpectedInputs> {
        let row = match result.shape {
            AnswerShape::Matrix(columns) => index / columns,
            _ => index,
        };
        let whole_row = |row_len: usize| row * row_len..(row + 1) * row_len;
        let mut name = result.shape.element(index);
        let (set, row_len) = match &self.inputs {
            InputSets::All => return None,
            &InputSets::Rows { row_len } => {
                name = format!("row {row}");
                (InputSet::Range(whole_row(row_len)), Some(row_len))
            }
            &InputSets::Winner { row_len, .. } => {
                (InputSet::Rivals(whole_row(row_len)), Some(row_len))
            }
            &InputSets::Prefix { row_len, is_inclusive } => {
                let prefix = index - index % row_len..index + usize::from(is_inclusive);
                (InputSet::Range(prefix), Some(row_len))
            }
            &InputSets::Columns { ref by_rows, width, height } => {
                let rows = match **by_rows {
                    InputSets::Prefix { is_inclusive, .. } => row + usize::from(is_inclusive),
                    // An index is made from no input's value.
                    InputSets::Winner { .. } => 0,
                    _ => height,
                };
                name = format!("column {}", index % width);
                let inputs = (0..rows).map(|row| row * width + index % width);
                (InputSet::Listed(inputs.collect()), Some(width))
            }
            InputSets::Traced(lineages) => (InputSet::Listed(lineages.of(index)), None),
        };
        let has_rows = !matches!(result.shape, AnswerShape::Scalar | AnswerShape::List);
        let row_len = if has_rows { row_len } else { None };
        Some(ExpectedInputs { index, name, element: result.shape.element(index), set, row_len })
    }
}

/// Zero for two NaNs, and infinite if just one is not finite.
fn distance(a: Value, b: Value) -> f64 {
    if let (Some(a), Some(b)) = (a.to_integer(), b.to_integer()) {
        return a.abs_diff(b) as f64;
    }
    let [a, b] = [a, b].map(Value::to_f64);
    match (a - b).abs() {
        _ if a == b || (a.is_nan() && b.is_nan()) => 0.0,
        error if error.is_nan() => f64::INFINITY,
        error => error,
    }
}
