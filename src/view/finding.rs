//! A finding in the manner of rustc, and as JSON.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::style::{WIDTH, wrapped};
use crate::base::finding::{Finding, Label, Severity};
use crate::base::source::Sources;
use crate::base::words::plain;

/// Each finding in turn, with a blank line between them.
pub fn render_all<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
    sources: &Sources,
) -> String {
    findings.into_iter().map(|finding| render(finding, sources)).collect::<Vec<_>>().join("\n")
}

/// A finding with its source lines. The text ends with a line break.
pub fn render(finding: &Finding, sources: &Sources) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let title = level.primary_title(plain(&finding.message)).id(finding.kind.name());
    let mut group = Group::with_title(title);

    let primary = finding.place.iter().map(|label| (label, AnnotationKind::Primary));
    let related = finding.related.iter().map(|label| (label, AnnotationKind::Context));
    let (quotable, unquotable): (Vec<_>, Vec<_>) =
        primary.chain(related).partition(|(label, _)| sources.line(&label.span).is_some());
    for (index, (label, _)) in quotable.iter().enumerate() {
        let in_file = |(other, _): &&(&Label, AnnotationKind)| other.span.file == label.span.file;
        if !quotable[..index].iter().any(|other| in_file(&other)) {
            let labels: Vec<_> = quotable.iter().filter(in_file).copied().collect();
            group = group.element(snippet(&labels, sources));
        }
    }
    let mut notes = Vec::new();
    for (label, kind) in unquotable {
        if kind == AnnotationKind::Primary {
            group =
                group.element(Origin::path(plain(&label.span.file)).line(label.span.line as usize));
        }
        if !label.text.is_empty() {
            notes.push(format!("{}: {}", label.span, label.text));
        }
    }
    // The renderer puts about this much before each line of a note.
    let margin = " ".repeat("999 = note: ".len());
    for note in notes.into_iter().chain(finding.shown_notes()) {
        let lines = textwrap::dedent(&wrapped(&plain(&note), &margin, &margin));
        group = group.element(Level::NOTE.message(lines.trim_end().to_owned()));
    }
    Renderer::styled().render(&[group]) + "\n"
}

/// The lines of one file that `labels` point at.
fn snippet(
    labels: &[(&Label, AnnotationKind)],
    sources: &Sources,
) -> Snippet<'static, annotate_snippets::Annotation<'static>> {
    let file = &labels[0].0.span.file;
    let numbers = || labels.iter().map(|(label, _)| label.span.line as usize);
    let first = numbers().min().unwrap_or(1);
    let last = numbers().max().unwrap_or(1);
    let lines = sources.text(file).unwrap_or_default().lines().take(last).skip(first - 1);
    let keep_tabs = |line: &str| line.split('\t').map(plain).collect::<Vec<_>>().join("\t");
    let lines: Vec<String> = lines.map(keep_tabs).collect();

    let mut annotations = Vec::new();
    for (label, kind) in labels {
        let index = label.span.line as usize - first;
        let line = &lines[index];
        let text = plain(&label.text);
        // Columns count bytes of the line as it was, before control characters were replaced.
        let original = sources.line(&label.span).unwrap_or_default();
        let start = original.floor_char_boundary(label.span.column.saturating_sub(1) as usize);
        let Range { start, end } = underline(line, keep_tabs(&original[..start]).len());
        let offset: usize = lines[..index].iter().map(|line| line.len() + 1).sum();
        let annotation = |end: usize| kind.span(offset + start..offset + end);
        if text.is_empty() {
            annotations.push(annotation(end));
        } else if "999 | ".len() + end + text.len() < WIDTH || end - start < 8 {
            annotations.push(annotation(end).label(text));
        } else {
            // A label hangs below its underline when another annotation is in its way.
            let first_symbol = line.ceil_char_boundary(start + 1);
            annotations.extend([annotation(end), annotation(first_symbol).label(text)]);
        }
    }
    Snippet::source(lines.join("\n")).path(plain(file)).line_start(first).annotations(annotations)
}

/// The bytes to underline. The compiler gives only a start, so this runs to the end of the
/// statement, or of the condition if the statement has a body.
pub fn underline(line: &str, given: usize) -> Range<usize> {
    let given = if line[given..].trim().is_empty() { 0 } else { given };
    let start = line.len() - line[given..].trim_start().len();
    let rest = &line[start..];
    let keyword = rest.split(|symbol: char| !symbol.is_alphanumeric() && symbol != '_').next();
    let has_body = matches!(keyword, Some("if" | "for" | "while" | "switch"));

    let mut depth = 0;
    let mut in_string = false;
    let mut escaped = false;
    let mut end = rest.len();
    for (index, symbol) in rest.char_indices() {
        let stop = match symbol {
            _ if std::mem::take(&mut escaped) => None,
            '\\' | '"' => {
                escaped = symbol == '\\';
                in_string ^= symbol == '"';
                None
            }
            _ if in_string => None,
            '/' if rest[index..].starts_with("//") => Some(index),
            ';' | '{' | '}' | ')' | ']' if depth == 0 => Some(index),
            '(' | '[' => {
                depth += 1;
                None
            }
            ')' | ']' => {
                depth -= 1;
                (has_body && depth == 0).then_some(index + 1)
            }
            _ => None,
        };
        if let Some(stop) = stop {
            end = stop;
            break;
        }
    }
    let least = rest.chars().next().map_or(0, char::len_utf8);
    start..start + rest[..end].trim_end().len().max(least)
}
