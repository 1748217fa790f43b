//! What the checkers report, as plain data.

use std::fmt;
use std::sync::Arc;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::source::Span;

/// Kinds are ordered as reports list them: causes before their consequences.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    ApiError,
    LaunchError,
    Hang,
    FailedAssert,
    UseAfterFree,
    OutOfBounds,
    BarrierDivergence,
    DataRace,
    WarpSync,
    UninitRead,
    Crash,
    DroppedInput,
    RepeatedInput,
    ForeignValue,
    Overflow,
    NonFinite,
    LostPrecision,
    WrongResult,
    OrderDependent,
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_race(self) -> bool {
        matches!(self, Kind::DataRace | Kind::WarpSync)
    }

    /// Whether it is about what a kernel computes, and not about how it runs.
    pub fn is_about_values(self) -> bool {
        use Kind::{
            DroppedInput, ForeignValue, LostPrecision, NonFinite, OrderDependent, Overflow,
            RepeatedInput, WrongResult,
        };
        matches!(
            self,
            DroppedInput
                | RepeatedInput
                | ForeignValue
                | Overflow
                | NonFinite
                | LostPrecision
                | WrongResult
                | OrderDependent
        )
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ThreadId {
    pub launch: u32,
    pub block: u32,
    pub thread: u32,
}

impl ThreadId {
    pub fn launch_and_block(self) -> (u32, u32) {
        (self.launch, self.block)
    }
}

/// An array's element, as the kernel indexes it.
#[derive(Clone, Debug, PartialEq)]
pub struct ArrayElement {
    pub array: Arc<str>,
    /// `None` in memory whose type is not known.
    pub index: Option<i64>,
}

impl fmt::Display for ArrayElement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.array)?;
        self.index.map_or(Ok(()), |index| write!(f, "[{index}]"))
    }
}

/// A launch of a kernel that has run before. It runs on partials, which the reader needs to know.
#[derive(Clone, Debug, PartialEq)]
pub struct LaterPass {
    pub kernel: String,
    /// The kernel's first launch is pass 1.
    pub number: usize,
    /// How many of the finding's notes come before the one that names the pass.
    pub notes_before: usize,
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
    /// In a race with `first`: the other access.
    pub rival: Option<(ThreadId, Span)>,
    /// The first element involved, such as `counts[0]`.
    pub element: Option<ArrayElement>,
    /// Where it was first seen, unless that is its kernel's first launch.
    pub pass: Option<LaterPass>,
    /// For an address that lies in no array, what the thread does there, such as "reads".
    pub wild_access: Option<&'static str>,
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
            rival: None,
            element: None,
            pass: None,
            wild_access: None,
        }
    }

    pub fn error(kind: Kind, message: impl Into<String>) -> Finding {
        Finding::new(kind, Severity::Error, message)
    }

    /// Errors and warnings count against a kernel; notes do not.
    pub fn is_fault(&self) -> bool {
        self.severity != Severity::Note
    }

    /// The notes as a reader sees them, with the one for its pass.
    pub fn shown_notes(&self) -> Vec<String> {
        let mut notes = self.notes.clone();
        if let Some(LaterPass { kernel, number, notes_before }) = &self.pass {
            let note = format!("first seen in pass {number} of `{kernel}`");
            notes.insert(notes.len().min(*notes_before), note);
        }
        notes
    }
}

/// `file`, `line`, `column` and `label` are null for a finding with no place in a kernel.
impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let place = self.place.as_ref();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("kind", &self.kind)?;
        map.serialize_entry("severity", &self.severity)?;
        map.serialize_entry("message", &self.message)?;
        map.serialize_entry("file", &place.map(|label| &label.span.file))?;
        map.serialize_entry("line", &place.map(|label| label.span.line))?;
        map.serialize_entry("column", &place.map(|label| label.span.column))?;
        map.serialize_entry("label", &place.map(|label| &label.text))?;
        map.serialize_entry("related", &self.related)?;
        map.serialize_entry("notes", &self.shown_notes())?;
        map.serialize_entry("count", &self.count)?;
        map.serialize_entry("first", &self.first)?;
        map.serialize_entry("element", &self.element.as_ref().map(ArrayElement::to_string))?;
        map.end()
    }
}
