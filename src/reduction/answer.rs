//! What a reduction returns: an array, of which a scalar and a histogram are cases.

use std::fmt;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::Op;
use super::reference::float;
use crate::base::value::{Column, Type, Value};
use crate::base::words::{counted, quoted_list};
use crate::engine::checkers::Combine;

/// The most values of an array that its JSON holds.
const MAX_JSON_VALUES: usize = 1024;

/// A result with a greater relative error has no digit that can be trusted.
const MAX_USEFUL_ERROR: f64 = 0.125;

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub values: Column,
    pub shape: AnswerShape,
}

/// What an answer's elements stand for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AnswerShape {
    Scalar,
    Bins,
    /// One for each row of the input, or for each column.
    Rows,
    Columns,
    /// One for each element of the input.
    List,
    /// Rows of this many columns.
    Matrix(usize),
    /// Arrays of these names and lengths, one after another.
    Named(Vec<(String, usize)>),
}

impl AnswerShape {
    /// Whether it is more than the one number or the histogram that a whole input comes to.
    pub fn is_array(&self) -> bool {
        !matches!(self, AnswerShape::Scalar | AnswerShape::Bins)
    }

    /// "row 3", "row 3, column 5" or "`y[7]`".
    pub fn element(&self, mut index: usize) -> String {
        match self {
            AnswerShape::Scalar => "the result".into(),
            AnswerShape::Bins => format!("bin {index}"),
            AnswerShape::Rows => format!("row {index}"),
            AnswerShape::Columns => format!("column {index}"),
            AnswerShape::List => format!("output {index}"),
            AnswerShape::Matrix(columns) => {
                format!("row {}, column {}", index / columns, index % columns)
            }
            AnswerShape::Named(arrays) => {
                for (name, len) in arrays {
                    if index < *len {
                        return format!("`{name}[{index}]`");
                    }
                    index -= len;
                }
                AnswerShape::List.element(index)
            }
        }
    }

    /// What one element is called.
    pub fn noun(&self) -> &'static str {
        match self {
            AnswerShape::Bins => "bin",
            AnswerShape::Rows => "row",
            AnswerShape::Columns => "column",
            _ => "value",
        }
    }
}

impl Answer {
    pub fn histogram(counts: Vec<i64>) -> Answer {
        Answer { values: Column::of(&counts), shape: AnswerShape::Bins }
    }

    pub fn scalar(&self) -> Option<Value> {
        (self.shape == AnswerShape::Scalar).then(|| self.values.get(0))
    }

    /// A histogram's counts.
    pub fn bins(&self) -> Option<Vec<i64>> {
        let counts = self.values.values().map(|count| count.bits() as i64);
        (self.shape == AnswerShape::Bins).then(|| counts.collect())
    }

    /// How unlike two histograms are in shape, whatever their totals: 0 if they are in proportion,
    /// and 1 if they share no bin.
    pub fn cosine_distance(&self, other: &Answer) -> f64 {
        let dot = |a: &Answer, b: &Answer| -> f64 {
            a.values.floats().zip(b.values.floats()).map(|(a, b)| a * b).sum()
        };
        let scale = (dot(self, self) * dot(other, other)).sqrt();
        if scale > 0.0 { 1.0 - dot(self, other) / scale } else { 1.0 }
    }

    /// The length of each axis, as NumPy has it.
    pub fn dimensions(&self) -> Vec<usize> {
        match self.shape {
            AnswerShape::Scalar => Vec::new(),
            AnswerShape::Matrix(columns) => vec![self.values.len() / columns, columns],
            _ => vec![self.values.len()],
        }
    }

    /// Whether a result that passed tells anything of `reference`. Where terms cancel, rounding
    /// can excuse a result that is nothing like it.
    pub fn resembles(&self, reference: &Answer) -> bool {
        let finite = |x: &f64| x.is_finite();
        let size = reference.values.floats().map(f64::abs).filter(finite).fold(0.0, f64::max);
        let pairs = self.values.floats().zip(reference.values.floats());
        let mut errors = pairs.map(|(got, wanted)| (got - wanted).abs()).filter(finite);
        errors.all(|error| error <= MAX_USEFUL_ERROR * size)
    }
}

impl<T: Into<Value>> From<T> for Answer {
    fn from(value: T) -> Answer {
        Answer { values: Column::filled(value.into(), 1), shape: AnswerShape::Scalar }
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let len = self.values.len();
        f.pad(&match &self.shape {
            AnswerShape::Scalar => self.values.get(0).to_string(),
            AnswerShape::Bins => {
                let total: i128 = self.values.values().filter_map(Value::to_integer).sum();
                format!("{total} counted in {}", counted(len, "bin"))
            }
            AnswerShape::Rows | AnswerShape::Columns | AnswerShape::List => {
                counted(len, self.shape.noun())
            }
            // The last of a scan's segments may be short.
            AnswerShape::Matrix(columns) if !len.is_multiple_of(*columns) => counted(len, "value"),
            AnswerShape::Matrix(columns) => {
                format!("{} of {columns}", counted(len / columns, "row"))
            }
            AnswerShape::Named(arrays) => {
                let names = quoted_list(arrays.iter().map(|(name, _)| name));
                format!("{} in {names}", counted(len, "value"))
            }
        })
    }
}

/// A scalar is a number and a histogram a list. Any other array is its shape and its first values.
impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.shape {
            AnswerShape::Scalar => self.values.get(0).serialize(serializer),
            AnswerShape::Bins => serializer.collect_seq(self.values.values()),
            _ => {
                let first: Vec<Value> = self.values.values().take(MAX_JSON_VALUES).collect();
                let mut map = serializer.serialize_map(None)?;
                map.serialize_entry("shape", &self.dimensions())?;
                map.serialize_entry("values", &first)?;
                map.end()
            }
        }
    }
}

/// Folds the blocks' partials as a careful host would: a sum in f64 or in 64-bit integers, and a
/// NaN survives. A minimum or maximum, or a lone partial, keeps its type. `None` if there are none.
pub fn fold(op: Op, partials: &Column) -> Option<Value> {
    let ty = partials.ty;
    if partials.len() <= 1 {
        return partials.values().next();
    }
    let integers = partials.values().filter_map(Value::to_integer);
    let floats = || partials.floats().reduce(|a, b| float::combine(op, a, b));
    match op.combine() {
        Combine::Min | Combine::Max if ty.is_float() => Value::nearest(floats()?, ty),
        Combine::Min => Some(Value::from_bits(ty, integers.min()? as u64)),
        Combine::Max => Some(Value::from_bits(ty, integers.max()? as u64)),
        _ if ty.is_float() => floats().map(Value::F64),
        _ => {
            let wide = if ty.is_unsigned() { Type::U64 } else { Type::I64 };
            Some(Value::from_bits(wide, integers.sum::<i128>() as u64))
        }
    }
}

/// Of the blocks' `candidates`, the index whose input wins. One that names no input, as an idle
/// block's may, counts only if all do.
pub fn fold_indices(op: Op, candidates: &Column, input: &Column) -> Option<Value> {
    let index = |candidate: Value| candidate.to_f64() as usize;
    let names_input = |candidate: &Value| (0.0..input.len() as f64).contains(&candidate.to_f64());
    let mut valid: Vec<Value> = candidates.values().filter(names_input).collect();
    valid.sort_by_key(|&candidate| index(candidate));
    let winner = op.winner(valid.iter().map(|&candidate| input.get(index(candidate))));
    winner.map(|at| valid[at]).or(candidates.values().next())
}
