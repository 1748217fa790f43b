//! What is to be computed, and the one way from that to its reference.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::host::OutputLayout;
use super::reference::{Affine, OutOfRange, Rules};
use super::{Model, Op, Reference, mixture};
use crate::base::dims::Dims;
use crate::base::value::{Column, Type, Value};

#[derive(Clone, Debug)]
pub struct Computation {
    pub op: Op,
    pub along: Along,
    /// Of a histogram. With none, there are as many as the greatest value needs.
    pub bins: Option<usize>,
    /// For a histogram whose values are not their own bins.
    pub binning: Option<Arc<Binning>>,
    /// Of a layer norm.
    pub affine: Affine,
    /// Of a log-likelihood.
    pub model: Option<Model>,
}

/// Which inputs are taken together. A matrix lies row by row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Along {
    Whole,
    Rows,
    Columns,
    /// Each run of this many, as in the first pass of a long scan.
    Segments(usize),
}

/// The bin of each value that a histogram takes, or `None` for a value that it leaves out.
pub type Binning = BTreeMap<i128, Option<usize>>;

impl Along {
    /// The flag that asks for it.
    pub fn flag(self) -> Option<&'static str> {
        match self {
            Along::Rows => Some("--rows"),
            Along::Columns => Some("--columns"),
            Along::Whole | Along::Segments(_) => None,
        }
    }

    /// "sum", or "sum of each row".
    pub fn of(self, op: Op) -> String {
        match self {
            Along::Rows => format!("{op} of each row"),
            Along::Columns => format!("{op} of each column"),
            Along::Whole | Along::Segments(_) => op.to_string(),
        }
    }
}

impl Computation {
    /// Of a whole input, unless the operation goes by rows unasked.
    pub fn of(op: Op) -> Computation {
        let along = if op.is_by_row() { Along::Rows } else { Along::Whole };
        Computation { op, along, bins: None, binning: None, affine: Affine::default(), model: None }
    }

    /// How many inputs of a matrix of this size are taken together.
    pub fn group_len(&self, size: Dims) -> usize {
        match self.along {
            Along::Whole => size.count(),
            Along::Rows => size.0[0] as usize,
            Along::Columns => size.0[1] as usize,
            Along::Segments(len) => len.min(size.count()),
        }
    }

    /// How an answer that is an array lies. `None` for one that the host may fold from partials.
    pub fn layout(&self, size: Dims) -> Option<OutputLayout> {
        Some(match (self.along, self.bins) {
            (Along::Whole | Along::Segments(_), _) if self.op.is_elementwise() => {
                OutputLayout::List
            }
            (Along::Whole | Along::Segments(_), _) => return None,
            (_, Some(bins)) => OutputLayout::Matrix(bins),
            _ if self.op.is_elementwise() => OutputLayout::Matrix(size.0[0] as usize),
            (Along::Rows, None) => OutputLayout::Rows,
            (Along::Columns, None) => OutputLayout::Columns,
        })
    }

    /// `inputs` has a column for each vector that the operation takes, each of this `size`.
    pub fn reference(
        &self,
        inputs: &[Column],
        size: Dims,
        rules: Rules,
    ) -> Result<Reference, OutOfRange> {
        let len = self.group_len(size);
        match (self.along, self.bins, &self.model) {
            (.., Some(model)) => mixture::reference(&inputs[0], model, rules.depth),
            (Along::Columns, ..) => {
                let Dims([width, height, _]) = size;
                let turned: Vec<Column> =
                    inputs.iter().map(|input| transposed(input, width as usize)).collect();
                let by_rows = Computation { along: Along::Rows, ..self.clone() };
                Ok(by_rows.reference(&turned, Dims([height, width, 1]), rules)?.down_columns(size))
            }
            (Along::Whole, Some(bins), _) => {
                Ok(Reference::histogram(&self.binned(&inputs[0]), bins))
            }
            (_, Some(bins), _) => Ok(Reference::histograms(&self.binned(&inputs[0]), len, bins)),
            (Along::Whole, ..) => Reference::of(self.op, inputs, rules),
            _ if self.op == Op::Layernorm => {
                Reference::layernorm(&inputs[0], len, &self.affine, rules)
            }
            _ => Reference::by_rows(self.op, inputs, len, rules),
        }
    }

    /// Whether a histogram has a place for this value, if only to leave it out.
    pub fn takes(&self, value: Value) -> bool {
        match (&self.binning, self.bins) {
            (Some(binning), _) => value.to_integer().is_some_and(|key| binning.contains_key(&key)),
            (None, Some(bins)) => (0.0..bins as f64).contains(&value.to_f64()),
            (None, None) => true,
        }
    }

    /// The bin of each value that is counted.
    fn binned(&self, values: &Column) -> Column {
        let Some(binning) = &self.binning else { return values.clone() };
        let bins = values.values().filter_map(|value| *binning.get(&value.to_integer()?)?);
        Column::new(Type::U64, bins.map(|bin| Value::U64(bin as u64)))
    }
}

/// The columns of a matrix with rows of `width`, one after another.
pub(super) fn transposed(matrix: &Column, width: usize) -> Column {
    let down = |column| (column..matrix.len()).step_by(width).map(|at| matrix.get(at));
    Column::new(matrix.ty, (0..width).flat_map(down))
}
