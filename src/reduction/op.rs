//! What a reduction computes.

use std::cmp::Ordering;

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::AnswerShape;
use crate::base::value::{Type, Value};
use crate::engine::checkers::Combine;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Op {
    Sum,
    InnerProduct,
    SumOfSquares,
    Min,
    Max,
    MinAbs,
    MaxAbs,
    /// Of the population: the mean squared deviation.
    Variance,
    Histogram,
    /// Of points under a Gaussian mixture.
    LogLikelihood,
    /// The index of the greatest value. The first wins a tie.
    Argmax,
    Argmin,
    Softmax,
    Layernorm,
    /// Each output is the sum of the inputs up to its own, and that too.
    Scan,
    ExclusiveScan,
}

impl Op {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The shorter names by which people know some of them.
    pub const ALIASES: [(&str, Op); 3] =
        [("dot", Op::InnerProduct), ("bincount", Op::Histogram), ("likelihood", Op::LogLikelihood)];

    /// By its name or an alias.
    pub fn from_name(name: &str) -> Option<Op> {
        let aliased = Op::ALIASES.iter().find(|(alias, _)| *alias == name);
        aliased.map(|&(_, op)| op).or(name.parse().ok())
    }

    /// What leaves a partial result as it is.
    pub fn identity(self, ty: Type) -> Value {
        let identity = match self {
            Op::Max => f64::NEG_INFINITY,
            Op::Min | Op::MinAbs => f64::INFINITY,
            _ => 0.0,
        };
        Value::cast(identity, ty)
    }

    /// How many vectors it takes.
    pub fn inputs(self) -> usize {
        if self == Op::InnerProduct { 2 } else { 1 }
    }

    pub fn combine(self) -> Combine {
        match self {
            Op::Sum | Op::InnerProduct | Op::SumOfSquares | Op::Scan | Op::ExclusiveScan => {
                Combine::Sum
            }
            Op::Min | Op::MinAbs | Op::Argmin => Combine::Min,
            Op::Max | Op::MaxAbs | Op::Argmax => Combine::Max,
            Op::Histogram => Combine::Histogram,
            Op::Variance | Op::LogLikelihood => Combine::Blend,
            Op::Softmax | Op::Layernorm => Combine::Formula,
        }
    }

    /// Whether it gives a value for each input.
    pub fn is_elementwise(self) -> bool {
        matches!(self, Op::Softmax | Op::Layernorm | Op::Scan | Op::ExclusiveScan)
    }

    /// Whether it gives the index of an input.
    pub fn is_index(self) -> bool {
        matches!(self, Op::Argmax | Op::Argmin)
    }

    /// Whether it is taken along rows even unasked.
    pub fn is_by_row(self) -> bool {
        matches!(self, Op::Softmax | Op::Layernorm)
    }

    /// The shape of its answer for `n` inputs, if they lie in rows of `row_len`. A histogram has
    /// bins, which the operation does not know.
    pub fn shape(self, row_len: Option<usize>, n: usize) -> AnswerShape {
        match row_len {
            Some(len) if self.is_elementwise() => AnswerShape::Matrix(len),
            Some(_) => AnswerShape::Rows,
            None if self.is_by_row() => AnswerShape::Matrix(n),
            None if self.is_elementwise() => AnswerShape::List,
            None => AnswerShape::Scalar,
        }
    }

    /// The place of the first of the least or greatest `values`. A NaN never wins.
    pub fn winner(self, values: impl Iterator<Item = Value>) -> Option<usize> {
        let numbers = values.enumerate().filter(|(_, value)| !value.to_f64().is_nan());
        let winning =
            if self.combine() == Combine::Min { Ordering::Less } else { Ordering::Greater };
        let key = |value: Value| (value.to_integer(), value.to_f64());
        let better = |best: (usize, Value), next: (usize, Value)| {
            if key(next.1).partial_cmp(&key(best.1)) == Some(winning) { next } else { best }
        };
        numbers.reduce(better).map(|(at, _)| at)
    }
}
