//! What a kernel's parameter is for, and what its output starts as, as people spell them.

use std::fmt;
use std::str::FromStr;

use crate::base::value::{Type, Value};
use crate::input::Number;
use crate::reduction::Op;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Input,
    Output,
    /// An input over which the kernel writes its result.
    InPlace,
    /// Zeroed working memory: a counter, a lock, or partials that the kernel folds itself.
    Scratch,
    /// An array that is longer than the lengths say, such as one with a halo.
    Padded,
    Length,
    Width,
    Height,
    Depth,
    Bins,
    Blocks,
    Threads,
    Identity,
    Number(Number),
    /// The data's mean, found beforehand.
    Mean,
    /// An array of ones or zeros as long as the input: each element's count and variance.
    Ones,
    Zeros,
    /// One output of a variance.
    Statistic(Statistic),
    Means,
    Variances,
    Weights,
    Dim,
    Components,
    /// A layer norm's two arrays, with a value for each column.
    Gain,
    Bias,
    /// An array of made-up values that a serial reference reads beside its input.
    Values,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    Count,
    Mean,
    Variance,
    SampleVariance,
    /// The sum of squared deviations.
    M2,
    Sum,
    Squares,
}

const NAMES: [(&str, Role); 33] = [
    ("in", Role::Input),
    ("out", Role::Output),
    ("in-place", Role::InPlace),
    ("scratch", Role::Scratch),
    ("padded", Role::Padded),
    ("n", Role::Length),
    ("width", Role::Width),
    ("height", Role::Height),
    ("depth", Role::Depth),
    ("columns", Role::Width),
    ("rows", Role::Height),
    ("gain", Role::Gain),
    ("bias", Role::Bias),
    ("values", Role::Values),
    ("bins", Role::Bins),
    ("blocks", Role::Blocks),
    ("threads", Role::Threads),
    ("identity", Role::Identity),
    ("mean", Role::Mean),
    ("ones", Role::Ones),
    ("zeros", Role::Zeros),
    ("out-count", Role::Statistic(Statistic::Count)),
    ("out-mean", Role::Statistic(Statistic::Mean)),
    ("out-variance", Role::Statistic(Statistic::Variance)),
    ("out-sample-variance", Role::Statistic(Statistic::SampleVariance)),
    ("out-m2", Role::Statistic(Statistic::M2)),
    ("out-sum", Role::Statistic(Statistic::Sum)),
    ("out-squares", Role::Statistic(Statistic::Squares)),
    ("means", Role::Means),
    ("variances", Role::Variances),
    ("weights", Role::Weights),
    ("dim", Role::Dim),
    ("components", Role::Components),
];

impl Role {
    pub fn is_input(self) -> bool {
        matches!(self, Role::Input | Role::InPlace)
    }

    pub fn is_result(self) -> bool {
        matches!(self, Role::Output | Role::InPlace | Role::Statistic(_))
    }

    /// Whether it gives one of the input's dimensions.
    pub fn is_size(self) -> bool {
        matches!(self, Role::Length | Role::Width | Role::Height | Role::Depth)
    }

    /// Any other role is one number, which a pointer parameter receives in a buffer of its own.
    pub fn needs_pointer(self) -> bool {
        use Role::{Input, Means, Ones, Padded, Scratch, Variances, Weights, Zeros};
        self.is_result()
            || matches!(self, Role::Gain | Role::Bias | Role::Values)
            || [Input, Scratch, Padded, Ones, Zeros, Means, Variances, Weights].contains(&self)
    }
}

impl FromStr for Role {
    type Err = String;

    fn from_str(text: &str) -> Result<Role, String> {
        let named = NAMES.iter().find(|(name, _)| *name == text).map(|&(_, role)| role);
        named.or(number(text).map(Role::Number)).ok_or_else(|| {
            format!(
                "`{text}` is not a number or a role: {}",
                NAMES.map(|(name, _)| name).join(", ")
            )
        })
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Role::Number(number) => number.fmt(f),
            _ => {
                NAMES.iter().find(|(_, role)| role == self).map_or(Ok(()), |(name, _)| name.fmt(f))
            }
        }
    }
}

/// What the output holds before the launch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Uninit,
    /// The operation's identity: 0 for a sum, the least number for a maximum.
    Identity,
    Value(Number),
}

impl Start {
    /// What the host puts in an output of this type, if it sets it at all.
    pub fn value(self, op: Option<Op>, ty: Type) -> Result<Option<Value>, String> {
        match self {
            Start::Uninit => Ok(None),
            Start::Identity => Ok(Some(op.unwrap_or(Op::Sum).identity(ty))),
            Start::Value(number) => number.to_value(ty).map(Some),
        }
    }
}

impl FromStr for Start {
    type Err = String;

    fn from_str(text: &str) -> Result<Start, String> {
        match text {
            "uninit" => Ok(Start::Uninit),
            "identity" => Ok(Start::Identity),
            _ => {
                number(text).map(Start::Value).ok_or("expected a number, uninit or identity".into())
            }
        }
    }
}

impl fmt::Display for Start {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Start::Uninit => f.write_str("uninit"),
            Start::Identity => f.write_str("identity"),
            Start::Value(number) => number.fmt(f),
        }
    }
}

/// One item of `--args`, or of an exercise's `args`: `NAME=ROLE`, or a `ROLE` for the parameter at its place in the list.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub name: Option<String>,
    pub role: Role,
}

impl FromStr for Assignment {
    type Err = String;

    fn from_str(text: &str) -> Result<Assignment, String> {
        let (name, role) = match text.split_once('=') {
            Some((name, role)) => (Some(name.trim().to_owned()), role),
            None => (None, text),
        };
        Ok(Assignment { name, role: role.trim().parse()? })
    }
}

impl fmt::Display for Assignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => write!(f, "{name}={}", self.role),
            None => self.role.fmt(f),
        }
    }
}

fn number(text: &str) -> Option<Number> {
    text.parse().map(Number::Integer).or_else(|_| text.parse::<f64>().map(Number::from)).ok()
}
