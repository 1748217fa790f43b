//! What a reduction computes.

use std::fmt;

use crate::check::Combine;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
}

impl Op {
    pub const ALL: [Op; 10] = [
        Op::Sum,
        Op::InnerProduct,
        Op::SumOfSquares,
        Op::Min,
        Op::Max,
        Op::MinAbs,
        Op::MaxAbs,
        Op::Variance,
        Op::Histogram,
        Op::LogLikelihood,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Op::Sum => "sum",
            Op::InnerProduct => "inner-product",
            Op::SumOfSquares => "sum-of-squares",
            Op::Min => "min",
            Op::Max => "max",
            Op::MinAbs => "min-abs",
            Op::MaxAbs => "max-abs",
            Op::Variance => "variance",
            Op::Histogram => "histogram",
            Op::LogLikelihood => "log-likelihood",
        }
    }

    /// `dot` is another name for the inner product.
    pub fn from_name(name: &str) -> Option<Op> {
        let alias = (name == "dot").then_some(Op::InnerProduct);
        alias.or_else(|| Op::ALL.into_iter().find(|op| op.name() == name))
    }

    /// How many vectors it takes.
    pub fn inputs(self) -> usize {
        if self == Op::InnerProduct { 2 } else { 1 }
    }

    pub fn combine(self) -> Combine {
        match self {
            Op::Sum | Op::InnerProduct | Op::SumOfSquares => Combine::Sum,
            Op::Min | Op::MinAbs => Combine::Min,
            Op::Max | Op::MaxAbs => Combine::Max,
            Op::Histogram => Combine::Histogram,
            Op::Variance | Op::LogLikelihood => Combine::Blend,
        }
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
