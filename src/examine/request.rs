//! What the user has settled. Whatever is `None` is inferred, or varied.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::ensure;

use super::Role;
use crate::input::model::Model;
use crate::input::{Number, Table};
use crate::labs::{MAX_BINS, MAX_BLOCK, MAX_LEN, Op, Shape};
use crate::value::Type;

/// The most threads in one launch.
pub const MAX_THREADS: usize = 2 * MAX_LEN;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Without one, only memory, races and barriers are checked.
    pub op: Option<Op>,
    /// A name, with or without its namespaces and template arguments.
    pub kernel: Option<String>,
    /// The type of the input's elements.
    pub ty: Option<Type>,
    pub args: Vec<Assignment>,
    pub n: Option<usize>,
    /// The width, height and depth, for a kernel that takes them in place of a length.
    pub size: Option<Dims>,
    pub grid: Option<Dims>,
    pub block: Option<Dims>,
    pub shared: Option<usize>,
    pub out_len: Option<usize>,
    pub out_init: Option<Start>,
    pub bins: Option<usize>,
    pub input: Option<Arc<Table>>,
    pub data: Option<Shape>,
    pub seed: Option<u64>,
    pub schedule: Option<u64>,
    /// For a log-likelihood.
    pub dim: Option<usize>,
    pub model: Option<Model>,
}

impl Request {
    /// The input's size, if a flag or the data settles it.
    pub(super) fn fixed_size(&self) -> Option<Dims> {
        let n = self.n.or(self.input.as_ref().map(|table| table.rows()));
        self.size.or(n.map(|n| Dims::from(n as u32)))
    }

    /// Refuses what no kernel could be run with.
    pub fn validate(&self) -> anyhow::Result<()> {
        let rows = self.input.as_ref().map(|table| table.rows());
        let lengths: Vec<usize> =
            [self.n, self.size.map(Dims::count), rows].into_iter().flatten().collect();
        for &n in &lengths {
            ensure!(n > 0, "the input is empty; a reduction needs at least 1 element");
            ensure!(n <= MAX_LEN, "{n} elements are past the limit of {MAX_LEN}; use fewer");
            ensure!(n == lengths[0], "the length is given as both {} and {n}", lengths[0]);
        }
        if let Some(block) = self.block {
            ensure!(
                (1..=MAX_BLOCK as usize).contains(&block.count()),
                "--block is {block}, but a CUDA block has from 1 to {MAX_BLOCK} threads"
            );
        }
        if let Some(grid) = self.grid {
            ensure!(grid.count() > 0, "--grid is {grid}, but a launch needs at least 1 block");
        }
        if let Some(len) = self.out_len {
            ensure!((1..=MAX_LEN).contains(&len), "--out-len must be from 1 to {MAX_LEN}");
        }
        if let Some(bins) = self.bins {
            ensure!((1..=MAX_BINS).contains(&bins), "--bins must be from 1 to {MAX_BINS}");
            ensure!(self.op == Some(Op::Histogram), "--bins goes with --op histogram");
        }
        ensure!(
            self.op == Some(Op::LogLikelihood) || (self.dim.is_none() && self.model.is_none()),
            "--dim and --model go with --op {}",
            Op::LogLikelihood
        );
        ensure!(
            self.input.is_none() || self.data.is_none(),
            "--data generates the input, so it cannot go with data of your own"
        );
        Ok(())
    }
}

/// A size in up to three dimensions, written `256` or `16x16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dims(pub [u32; 3]);

impl Dims {
    pub fn count(self) -> usize {
        self.0.iter().fold(1, |count, &side| count.saturating_mul(side as usize))
    }

    pub fn is_flat(self) -> bool {
        self.0[1..] == [1, 1]
    }
}

impl From<u32> for Dims {
    fn from(x: u32) -> Dims {
        Dims([x, 1, 1])
    }
}

impl FromStr for Dims {
    type Err = String;

    fn from_str(text: &str) -> Result<Dims, String> {
        let sides: Result<Vec<u32>, _> = text.split(['x', ',']).map(|s| s.trim().parse()).collect();
        match sides.as_deref() {
            Ok(&[x]) => Ok(Dims([x, 1, 1])),
            Ok(&[x, y]) => Ok(Dims([x, y, 1])),
            Ok(&[x, y, z]) => Ok(Dims([x, y, z])),
            _ => Err("expected a whole number such as 256, or a shape such as 16x16".into()),
        }
    }
}

impl fmt::Display for Dims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [x, 1, 1] => write!(f, "{x}"),
            [x, y, 1] => write!(f, "{x}x{y}"),
            [x, y, z] => write!(f, "{x}x{y}x{z}"),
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

/// One item of `--args`: `NAME=ROLE`, or a `ROLE` for the parameter at its place in the list.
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

pub(super) fn number(text: &str) -> Option<Number> {
    text.parse().map(Number::Integer).or_else(|_| text.parse::<f64>().map(Number::from)).ok()
}
