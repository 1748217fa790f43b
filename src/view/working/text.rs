//! A working in the terminal: each line of source, and under it its steps, with notes in a column.

use super::{Working, WorkingLine, WorkingStep};
use crate::base::words::plain;
use crate::view::style::{BOLD, DIM, WIDTH, paint, wrapped_to};

const INDENT: &str = "  ";
const GAP: &str = "   ";

/// Rows that start with a line's number and a rule.
struct Ruled {
    margin: usize,
    text: String,
}

impl Ruled {
    fn room(&self) -> usize {
        WIDTH - self.margin - " | ".len()
    }

    fn row(&mut self, number: &str, text: &str) {
        let margin = self.margin;
        self.text += &format!("{} {text}\n", paint(DIM, format!("{number:>margin$} |")));
    }

    fn paragraph(&mut self, text: &str, indent: &str) {
        let lines = wrapped_to(self.room(), &plain(text), indent, &format!("{indent}{INDENT}"));
        lines.lines().for_each(|line| self.row("", line));
    }

    /// The note starts at `column`, on the same row if there is room.
    fn noted(&mut self, text: &str, note: &str, column: usize) {
        let text = format!("{INDENT}{}", plain(text));
        let is_beside = width(&text).max(column) + GAP.len() + width(note) <= self.room();
        if !is_beside {
            self.paragraph(text.trim_start(), INDENT);
        }
        let text = if is_beside { &text } else { "" };
        self.row("", &format!("{text:column$}{GAP}{}", paint(DIM, note)));
    }
}

impl Working {
    pub fn text(&self) -> String {
        let spans = || self.lines.iter().filter_map(|line| line.span.as_ref());
        let margin = spans().map(|span| span.line.to_string().len()).max().unwrap_or(1);
        let title = format!("How {} was made, from the last step back:", plain(&self.of));
        let mut rows = Ruled { margin, text: paint(BOLD, title) + "\n" };

        let steps = || self.lines.iter().flat_map(|line| &line.steps);
        let has_blocks = steps().any(|step| step.thread.block > 0);
        let note = |WorkingStep { thread, from, .. }: &WorkingStep| match has_blocks {
            true => {
                plain(&format!("thread {} of block {}, from {from}", thread.thread, thread.block))
            }
            false => plain(&format!("thread {}, from {from}", thread.thread)),
        };
        let longest_note = steps().map(|step| width(&note(step))).max().unwrap_or(0);
        let widest = rows.room().saturating_sub(longest_note + GAP.len());
        let widths = steps().map(|step| INDENT.len() + width(&step.equation));
        let column = widths.filter(|&width| width <= widest).max().unwrap_or(widest);

        self.input.iter().chain(&self.host).for_each(|text| rows.paragraph(text, ""));
        let (mut launch, mut file) = (&None, spans().next().map(|span| &span.file));
        for line in &self.lines {
            if let Some(heading) = line.launch.as_ref().filter(|_| line.launch != *launch) {
                rows.row("", &paint(DIM, plain(heading)));
            }
            launch = &line.launch;
            let is_new_file =
                line.span.as_ref().is_some_and(|it| file.replace(&it.file) != Some(&it.file));
            let number = line.span.as_ref().map_or("?".into(), |span| span.line.to_string());
            let (source, remark) = (plain(&line.source), self.remark(line, is_new_file));
            let style = if line.steps.is_empty() { DIM } else { BOLD };
            if remark.is_empty() || width(&source) + GAP.len() + width(&remark) > rows.room() {
                rows.row(&number, &paint(style, source));
                if !remark.is_empty() {
                    rows.row("", &format!("{INDENT}{}", paint(DIM, remark)));
                }
            } else {
                rows.row(&number, &format!("{}{GAP}{}", paint(style, source), paint(DIM, remark)));
            }
            line.steps.iter().for_each(|step| rows.noted(&step.equation, &note(step), column));
        }
        if self.is_cut_short && self.lines.iter().all(|line| line.count == line.steps.len()) {
            rows.text += "It has more steps than can be listed. Try a smaller input.\n";
        }
        rows.text
    }

    fn remark(&self, line: &WorkingLine, is_new_file: bool) -> String {
        let WorkingLine { span, called_from, steps, count, .. } = line;
        let all = if self.is_cut_short { "many".into() } else { count.to_string() };
        let remarks = [
            span.as_ref().filter(|_| is_new_file).map(|span| format!("in {}", plain(&span.file))),
            called_from.map(|line| format!("called from line {line}")),
            (*count == 0).then(|| "no step here".into()),
            (*count > steps.len()).then(|| format!("{} of {all} steps", steps.len())),
        ];
        let remarks: Vec<String> = remarks.into_iter().flatten().collect();
        if remarks.is_empty() { String::new() } else { format!("({})", remarks.join("; ")) }
    }
}

fn width(text: &str) -> usize {
    text.chars().count()
}
