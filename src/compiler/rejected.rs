//! A compiler's complaints, pointed at the user's own lines.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{MAX_PTX_BYTES, Unit, packages, undefined};
use crate::base::source::Span;

/// Later errors are mostly echoes of the first few.
const ERRORS_SHOWN: usize = 5;

/// The source cannot be compiled. Displays as a report with the offending lines.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Rejected {
    pub summary: String,
    /// Empty when no one line is at fault.
    pub errors: Vec<SourceError>,
}

#[derive(Clone, Debug)]
pub struct SourceError {
    pub span: Span,
    pub message: String,
    pub cause: ErrorCause,
    pub notes: Vec<String>,
    pub line_text: Option<String>,
    /// It may be only what clang lacks, and no fault of the file.
    pub needs_nvcc: bool,
}

/// What each compiler says in words of its own.
#[derive(Clone, Debug, PartialEq)]
pub enum ErrorCause {
    MissingHeader(String),
    /// A member of `std` has that before it.
    Undefined(String),
    MissingSemicolon,
    Other,
}

impl Rejected {
    /// On one line.
    pub fn first_complaint(&self) -> String {
        let first = self.errors.first();
        first.map_or(self.summary.clone(), |first| format!("{}: {}", first.span, first.message))
    }

    /// Whether clang cannot tell if the file compiles. Later errors may only follow from the first.
    pub fn needs_nvcc(&self) -> bool {
        self.errors.first().is_some_and(|first| first.needs_nvcc)
    }

    pub(super) fn blames_line(&self, span: &Span) -> bool {
        self.errors.iter().any(|error| error.span.file == span.file && error.span.line == span.line)
    }

    pub(super) fn whole(summary: String) -> Rejected {
        Rejected { summary, errors: Vec::new() }
    }

    #[cfg(feature = "cli")]
    pub(super) fn too_slow(unit: &Unit, limit: std::time::Duration) -> Rejected {
        Rejected::whole(format!(
            "{} took more than {} s to compile: remove what the kernel does not need, or raise \
             the limit with LAB_COMPILE_SECONDS",
            unit.name(),
            limit.as_secs()
        ))
    }

    pub(super) fn too_large(unit: &Unit) -> Rejected {
        Rejected::whole(format!(
            "{} compiles to more than {} MiB of PTX: put the kernel in a file of its own",
            unit.name(),
            MAX_PTX_BYTES >> 20
        ))
    }
}

impl SourceError {
    pub(super) fn new(span: Span, message: String, line_text: Option<String>) -> SourceError {
        let cause = ErrorCause::Other;
        SourceError { span, message, cause, notes: Vec::new(), line_text, needs_nvcc: false }
    }

    /// Adds what to do about it, where that is the same for every compiler.
    pub(super) fn caused_by(mut self, cause: ErrorCause) -> SourceError {
        match &cause {
            ErrorCause::MissingHeader(header) => self.notes.push(packages::advice(header)),
            ErrorCause::Undefined(name) => self.notes.extend(undefined::advice(name)),
            ErrorCause::MissingSemicolon | ErrorCause::Other => {}
        }
        SourceError { cause, ..self }
    }

    fn group(&self) -> Group<'_> {
        let title = Level::ERROR.primary_title(&self.message);
        let group = match &self.line_text {
            Some(text) => {
                let column = self.span.column as usize;
                let marked = match text.char_indices().nth(column.wrapping_sub(1)) {
                    Some((at, first)) => {
                        let word = text[at..].find(|c: char| !c.is_alphanumeric() && c != '_');
                        at..at + word.unwrap_or(text.len() - at).max(first.len_utf8())
                    }
                    None => text.len() - text.trim_start().len()..text.len(),
                };
                title.element(
                    Snippet::source(text)
                        .path(&*self.span.file)
                        .line_start(self.span.line as usize)
                        .annotation(AnnotationKind::Primary.span(marked)),
                )
            }
            None => title.element(Origin::path(&*self.span.file).line(self.span.line as usize)),
        };
        group.elements(self.notes.iter().map(|note| Level::NOTE.message(note)))
    }
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)?;
        for error in self.errors.iter().take(ERRORS_SHOWN) {
            write!(f, "\n\n{}", Renderer::plain().render(&[error.group()]))?;
        }
        match self.errors.len().saturating_sub(ERRORS_SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n\nand {more} more"),
        }
    }
}
