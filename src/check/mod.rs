//! Checkers: observers of the simulator that turn what they see into findings.

pub mod footprint;
pub mod trace;

use crate::value::Value;

/// How a program is meant to combine its inputs. Lineage needs this and nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Combine {
    /// Each input is one term: sums, dot products and sums of squares.
    Sum,
    /// Also the least magnitude.
    Min,
    /// Also the greatest magnitude.
    Max,
    /// Each input picks the address that is counted.
    Histogram,
    /// Every input must reach the result, by any arithmetic: a variance or a likelihood.
    Blend,
    /// Nothing is known, so lineage is off.
    #[default]
    Unknown,
}

/// How the result compared with the reference.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Right,
    /// `result` is the answer if that is one number; `description` words a `wrong-result` finding.
    Wrong {
        result: Option<Value>,
        description: String,
    },
    /// The run finished, with no reference to compare it with.
    Unjudged,
    /// The run stopped before it had a result.
    Stopped,
}
