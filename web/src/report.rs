//! What the terminal would print, as data for the page to show.

use anstream::adapter::WinconBytes;
use anstyle::{Color, Effects, Style};
use reduction_lab::base::finding::{Finding, Label, Severity};
use reduction_lab::base::source::Span;
use reduction_lab::compiler::SourceError;
use reduction_lab::view::finding::underline;
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Report {
    /// As a command's exit status.
    pub status: u8,
    /// Whether an answer went through its exercise's trials.
    pub was_run: bool,
    /// What stays in view: the verdict, its reason and any counts.
    pub verdict: Vec<Vec<StyledText>>,
    pub lines: Vec<Vec<StyledText>>,
    pub picture: Option<String>,
    pub underlines: Vec<Underline>,
}

#[derive(Clone, Serialize)]
pub struct StyledText {
    text: String,
    classes: String,
}

/// Columns are in UTF-16 units, as the editor counts them.
#[derive(Serialize)]
pub struct Underline {
    line: u32,
    from: usize,
    to: usize,
    severity: &'static str,
    label: String,
    message: String,
}

/// Text with ANSI styles, line by line.
pub fn lines(text: &str) -> Vec<Vec<StyledText>> {
    let mut styles = WinconBytes::new();
    let line = |line: &str| {
        let parts = styles.extract_next(line.as_bytes());
        parts.map(|(style, text)| StyledText { text, classes: classes(style) }).collect()
    };
    text.trim_end().lines().map(line).collect()
}

/// A verdict, its reason and its counts, where there are such.
pub fn summary(parts: [Option<String>; 3]) -> Vec<Vec<StyledText>> {
    parts.iter().flatten().flat_map(|part| lines(part)).collect()
}

/// As `book.css` names them.
fn classes(style: Style) -> String {
    let colour = match style.get_fg_color() {
        Some(Color::Ansi(colour)) => Some(format!("{:?}", colour.bright(false)).to_lowercase()),
        _ => None,
    };
    let mut effects = vec![(Effects::BOLD, "bold"), (Effects::DIMMED, "dim")];
    effects.retain(|(effect, _)| style.get_effects().contains(*effect));
    let names: Vec<&str> =
        colour.as_deref().into_iter().chain(effects.iter().map(|(_, name)| *name)).collect();
    names.join(" ")
}

/// Gathers the places in one file that a report points at.
pub struct Underlines<'a> {
    file: &'a str,
    source: &'a str,
    found: Vec<Underline>,
}

impl<'a> Underlines<'a> {
    pub fn new(file: &'a str, source: &'a str) -> Self {
        Underlines { file, source, found: Vec::new() }
    }

    pub fn errors(mut self, errors: Vec<SourceError>) -> Self {
        for SourceError { span, message, .. } in errors {
            self.add(&span, "error", message, "This does not compile.");
        }
        self
    }

    pub fn findings<'f>(mut self, findings: impl IntoIterator<Item = &'f Finding>) -> Self {
        for finding in findings.into_iter().filter(|finding| finding.is_fault()) {
            let severity = if finding.severity == Severity::Error { "error" } else { "warning" };
            // Both sides of a race are at fault. Other related places only give context.
            let related = if finding.kind.is_race() { severity } else { "info" };
            let places = finding.place.iter().map(|place| (place, severity));
            for (place, severity) in places.chain(finding.related.iter().map(|it| (it, related))) {
                let text = if place.text.is_empty() { &finding.message } else { &place.text };
                let label = format!("{}: {text}", finding.kind);
                self.add(&place.span, severity, label, &finding.message);
            }
        }
        self
    }

    pub fn cost(mut self, costliest: Option<Label>) -> Self {
        if let Some(Label { span, text }) = costliest {
            self.add(&span, "warning", format!("over budget: {text}"), "This line costs the most.");
        }
        self
    }

    pub fn finish(self) -> Vec<Underline> {
        self.found
    }

    fn add(&mut self, span: &Span, severity: &'static str, label: String, message: &str) {
        let line = self.source.lines().nth((span.line as usize).wrapping_sub(1));
        let is_new = |known: &Underline| known.line != span.line || known.label != label;
        let Some(line) = line.filter(|_| *span.file == *self.file && self.found.iter().all(is_new))
        else {
            return;
        };
        let bytes = match span.column.checked_sub(1) {
            Some(column) => underline(line, line.floor_char_boundary(column as usize)),
            None => line.len() - line.trim_start().len()..line.len(),
        };
        let [from, to] = [bytes.start, bytes.end].map(|at| line[..at].encode_utf16().count());
        let message = message.to_owned();
        self.found.push(Underline { line: span.line, from, to, severity, label, message });
    }
}
