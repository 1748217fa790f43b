//! Counts in columns, beside the lines that they belong to.

use std::collections::BTreeMap;

use textwrap::core::display_width;

use crate::base::source::{Sources, Span};
use crate::base::words::plain;
use crate::engine::observers::profile::{Counts, Metric};
use crate::engine::observers::request::Cost;
use crate::engine::sim::WARP_SIZE;
use crate::view::style::{DIM, WARN, WIDTH, paint};

/// Source text keeps this much room, however wide the numbers are.
const MIN_SOURCE_WIDTH: usize = 24;

/// A heading, and the cell for some counts, which is empty if they have none of its kind.
type CountColumn = (&'static str, fn(&Counts) -> String);

const COLUMNS: [CountColumn; 4] = [
    ("lanes", active_lanes),
    ("sectors", |counts| against_ideal(counts.sectors())),
    ("wavefronts", |counts| against_ideal(counts.wavefronts())),
    ("divergent", |counts| match counts[Metric::DivergentBranches] {
        0 => String::new(),
        count => count.to_string(),
    }),
];

/// The mean over the instructions.
fn active_lanes(counts: &Counts) -> String {
    match counts[Metric::Instructions] {
        0 => String::new(),
        count => {
            format!("{:.1}", WARP_SIZE as f64 - counts[Metric::IdleLanes] as f64 / count as f64)
        }
    }
}

pub fn against_ideal(cost: Cost) -> String {
    let text = format!("{}/{}", cost.actual, cost.ideal);
    match cost {
        Cost { actual: 0, .. } => String::new(),
        _ if cost.excess() > 0 => paint(WARN, text),
        _ => text,
    }
}

/// Lines of plain arithmetic count in the total, but have no row.
fn is_shown(counts: &Counts) -> bool {
    let others = [Metric::DivergentBranches, Metric::Shuffles, Metric::Atomics];
    counts.sectors().actual + counts.wavefronts().actual > 0
        || others.into_iter().any(|metric| counts[metric] > 0)
}

pub fn text(lines: &BTreeMap<&Span, Counts>, total: &Counts, sources: &Sources) -> String {
    let columns: Vec<_> = COLUMNS.iter().filter(|(_, cell)| !cell(total).is_empty()).collect();
    let cells = |counts: &Counts, label: String| -> Vec<String> {
        columns.iter().map(|(_, cell)| cell(counts)).chain([label]).collect()
    };
    let shown: Vec<_> = lines.iter().filter(|(_, counts)| is_shown(counts)).collect();
    let has_one_file = shown.windows(2).all(|pair| pair[0].0.file == pair[1].0.file);

    let headings = columns.iter().map(|(heading, _)| *heading).chain(["line"]);
    let mut rows = vec![(headings.map(|heading| paint(DIM, heading)).collect(), String::new())];
    let mut file = None;
    for (span, counts) in shown {
        if !has_one_file && file.replace(&span.file) != Some(&span.file) {
            rows.push((vec![String::new(); columns.len() + 1], format!("// {}", span.file)));
        }
        let source = sources.line(span).unwrap_or_default().trim();
        rows.push((cells(counts, span.line.to_string()), source.to_owned()));
    }
    rows.push((cells(total, "all".into()), String::new()));
    aligned(&rows)
}

/// Cells stand to the right, and the source after them is cut to fit.
fn aligned(rows: &[(Vec<String>, String)]) -> String {
    let widest = |column: usize| rows.iter().map(|(cells, _)| display_width(&cells[column])).max();
    let mut text = String::new();
    for (cells, source) in rows {
        let mut line = String::new();
        for (column, cell) in cells.iter().enumerate() {
            line += &" ".repeat(2 + widest(column).unwrap_or(0) - display_width(cell));
            line += cell;
        }
        let room = WIDTH.saturating_sub(display_width(&line) + 2).max(MIN_SOURCE_WIDTH);
        let mut source = plain(source);
        if source.chars().count() > room {
            source = source.chars().take(room - 1).chain(['…']).collect();
        }
        text += format!("{line}  {source}").trim_end();
        text.push('\n');
    }
    text
}
