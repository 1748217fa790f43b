//! A guess, as a value: what was assumed, on what evidence, and what else it might have been.

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use super::error::Unclear;
use super::request::CheckRequest;
use crate::base::dims::Dims;
use crate::base::value::Type;
use crate::reduction::launch::{Assignment, Start};
use crate::reduction::{Along, DataShape};

/// Why something was assumed, from the weakest reason up. What the user gives is no guess.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// Nothing speaks for it, so another value that passes is as good.
    Usual,
    Named,
    Measured,
    /// The file says so.
    Read,
}

#[derive(Clone, Debug, Serialize)]
pub struct Guess {
    /// The flag that overrides it.
    pub flag: &'static str,
    /// In words. One with none is not listed in the report.
    #[serde(rename = "value")]
    pub said: String,
    pub evidence: Evidence,
    /// What to try if the kernel fails, the likeliest first.
    #[serde(skip)]
    pub others: Vec<Amendment>,
    /// What must pass as well, if the file may well mean one of them.
    #[serde(skip)]
    pub rivals: Vec<Amendment>,
    /// For a guess whose other values are too many to try.
    #[serde(skip)]
    pub question: Option<(When, Unclear)>,
}

/// The outcome that a guess may be to blame for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// Even the easiest case fails.
    AlwaysFails,
    Fails,
    /// A flat block fails at some sizes and not at others, and overruns nothing.
    FailsWithinBounds,
    Passes,
    /// The kernel runs to its end, rightly or wrongly.
    Ends,
}

/// Another value of a guess, as the flag that would give it.
#[derive(Clone, Debug, PartialEq)]
pub enum Amendment {
    Block(Dims),
    Grid(Dims),
    Args(Vec<Assignment>),
    Type(Type),
    Along(Along),
    Data(DataShape),
    Start(Start),
}

impl Guess {
    pub fn new(flag: &'static str, evidence: Evidence, said: impl Into<String>) -> Guess {
        let said = said.into();
        Guess { flag, said, evidence, others: Vec::new(), rivals: Vec::new(), question: None }
    }

    /// One that goes without saying, unless this outcome raises a question about it.
    pub fn doubt(when: When, question: Unclear) -> Guess {
        Guess::unsaid(Evidence::Usual, []).asking(when, question)
    }

    /// One that goes without saying, unless another value is taken.
    pub fn unsaid(evidence: Evidence, others: impl IntoIterator<Item = Amendment>) -> Guess {
        Guess::new("", evidence, "").or(others)
    }

    pub fn or(self, others: impl IntoIterator<Item = Amendment>) -> Guess {
        Guess { others: others.into_iter().collect(), ..self }
    }

    pub fn asking(self, when: When, question: Unclear) -> Guess {
        Guess { question: Some((when, question)), ..self }
    }
}

impl Amendment {
    pub fn apply(&self, request: &CheckRequest) -> CheckRequest {
        let mut amended = request.clone();
        match self.clone() {
            Amendment::Block(block) => amended.block = Some(block),
            Amendment::Grid(grid) => amended.grid = Some(grid),
            Amendment::Args(args) => amended.args.extend(args),
            Amendment::Type(ty) => amended.ty = Some(ty),
            Amendment::Along(along) => amended.along = Some(along),
            Amendment::Data(shape) => amended.data = Some(shape),
            Amendment::Start(start) => amended.out_init = Some(start),
        }
        amended
    }
}

impl fmt::Display for Amendment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Amendment::Block(block) => write!(f, "--block {block}"),
            Amendment::Grid(grid) => write!(f, "--grid {grid}"),
            Amendment::Args(args) => write!(f, "--args {}", args.iter().join(",")),
            Amendment::Type(ty) => write!(f, "--type {ty}"),
            Amendment::Along(along) => f.write_str(along.flag().unwrap_or_default()),
            Amendment::Data(shape) => write!(f, "--data {shape}"),
            Amendment::Start(start) => write!(f, "--out-init {start}"),
        }
    }
}
