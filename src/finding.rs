//! What the checkers report, as plain data.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::source::Span;

/// Kinds are ordered as reports list them: causes before their consequences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    LaunchError,
    Hang,
    FailedAssert,
    OutOfBounds,
    BarrierDivergence,
    DataRace,
    WarpSync,
    UninitRead,
    DroppedInput,
    RepeatedInput,
    ForeignValue,
    Overflow,
    NonFinite,
    WrongResult,
    OrderDependent,
}

impl Kind {
    pub const ALL: [Kind; 15] = [
        Kind::LaunchError,
        Kind::Hang,
        Kind::FailedAssert,
        Kind::OutOfBounds,
        Kind::BarrierDivergence,
        Kind::DataRace,
        Kind::WarpSync,
        Kind::UninitRead,
        Kind::DroppedInput,
        Kind::RepeatedInput,
        Kind::ForeignValue,
        Kind::Overflow,
        Kind::NonFinite,
        Kind::WrongResult,
        Kind::OrderDependent,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Kind::LaunchError => "launch-error",
            Kind::Hang => "hang",
            Kind::FailedAssert => "failed-assert",
            Kind::OutOfBounds => "out-of-bounds",
            Kind::BarrierDivergence => "barrier-divergence",
            Kind::DataRace => "data-race",
            Kind::WarpSync => "warp-sync",
            Kind::UninitRead => "uninit-read",
            Kind::DroppedInput => "dropped-input",
            Kind::RepeatedInput => "repeated-input",
            Kind::ForeignValue => "foreign-value",
            Kind::Overflow => "overflow",
            Kind::NonFinite => "non-finite",
            Kind::WrongResult => "wrong-result",
            Kind::OrderDependent => "order-dependent",
        }
    }

    pub fn from_name(name: &str) -> Option<Kind> {
        Kind::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// A place in the source, and what happened there.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Label {
    #[serde(flatten)]
    pub span: Span,
    #[serde(rename = "label")]
    pub text: String,
}

/// One thread of a run. Launches count from 0; blocks and threads are numbered with x fastest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ThreadId {
    pub launch: u32,
    pub block: u32,
    pub thread: u32,
}

/// One cause, however many times it struck.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    pub message: String,
    /// `None` when the cause has no place in a kernel.
    pub place: Option<Label>,
    pub related: Vec<Label>,
    pub notes: Vec<String>,
    /// How many accesses, threads or inputs it touched.
    pub count: u64,
    pub first: Option<ThreadId>,
    /// The first element involved, such as `counts[0]`.
    pub element: Option<String>,
}

impl Finding {
    pub fn new(kind: Kind, severity: Severity, message: impl Into<String>) -> Finding {
        Finding {
            kind,
            severity,
            message: message.into(),
            place: None,
            related: Vec::new(),
            notes: Vec::new(),
            count: 1,
            first: None,
            element: None,
        }
    }

    pub fn error(kind: Kind, message: impl Into<String>) -> Finding {
        Finding::new(kind, Severity::Error, message)
    }

    /// Errors and warnings count against a kernel; notes do not.
    pub fn is_fault(&self) -> bool {
        self.severity != Severity::Note
    }
}
