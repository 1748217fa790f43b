//! A tree as SVG.

use std::collections::BTreeMap;

use super::Scene;
use super::flow::{Highlight, Liveness};
use super::tree::{Edge, RowKind, Tree, TreeCell, TreeColumn};
use crate::reduction::Standing;
use crate::view::markup::{Figure, MONO_WIDTH, escape, text};

pub const TREE_STYLE: &str = include_str!("../assets/tree.css");

const HEADER: usize = 30;
const CELL_HEIGHT: usize = 18;
/// The least and the most room for edges between two columns.
const REACH: (usize, usize) = (32, 72);
/// Past this width, only the very longest edges get extra room.
const PAGE_WIDTH: usize = 700;
/// The room for half of a column's heading, which is wider than its cells.
const OVERHANG: usize = 14;

pub fn colour(mark: Option<Highlight>) -> &'static str {
    match mark {
        None => "sound",
        Some(Highlight::Dropped | Highlight::OutOfBounds) => "bad",
        Some(Highlight::Unwritten | Highlight::Junk | Highlight::Foreign) => "risky",
        Some(Highlight::Contested | Highlight::Doubled) => "odd",
    }
}

fn mono_width(characters: usize) -> usize {
    (characters as f64 * MONO_WIDTH).ceil() as usize
}

/// Where a tree's parts go. The labels of its rows are drawn apart, so that a page can pin them.
pub struct Drawing<'a> {
    tree: &'a Tree,
    /// The height of each row's middle.
    middles: Vec<usize>,
    /// The room before each column. Long edges get more, so that they stay apart.
    reaches: Vec<usize>,
    cell_width: usize,
    pub labels_width: usize,
    pub columns_width: usize,
    pub height: usize,
}

impl<'a> Drawing<'a> {
    pub fn new(tree: &'a Tree) -> Drawing<'a> {
        let mut middles = Vec::new();
        let mut height = HEADER;
        for row in &tree.rows {
            let pitch = if row.kind == RowKind::Gap { 16 } else { CELL_HEIGHT + 4 };
            middles.push(height + pitch / 2);
            height += pitch;
        }
        let characters = tree.columns.iter().map(TreeColumn::text_width).max().unwrap_or(0);
        let glyph = if tree.marks().is_empty() { 0 } else { 12 };
        let cell_width = (mono_width(characters) + glyph + 10).max(36);
        let spare = (PAGE_WIDTH / tree.columns.len().max(1)).saturating_sub(cell_width);
        let reach = |column: &TreeColumn| {
            let rises =
                column.edges.iter().map(|edge| middles[edge.from].abs_diff(middles[edge.to]));
            let rise = rises.max().unwrap_or(0);
            (rise * 2 / 5).min(spare).max(rise / 10).clamp(REACH.0, REACH.1)
        };
        let reaches: Vec<usize> = tree
            .columns
            .iter()
            .enumerate()
            .map(
                |(index, column)| {
                    if index == 0 && column.edges.is_empty() { OVERHANG } else { reach(column) }
                },
            )
            .collect();
        Drawing {
            tree,
            middles,
            cell_width,
            labels_width: mono_width(tree.label_width()) + 6,
            columns_width: reaches.iter().sum::<usize>()
                + tree.columns.len() * cell_width
                + OVERHANG
                + 6,
            reaches,
            height: height + 6,
        }
    }

    pub fn labels(&self) -> String {
        let rows = self.tree.rows.iter().zip(&self.middles);
        let labels = rows.filter(|(row, _)| row.kind != RowKind::Heading).map(|(row, y)| {
            let class = if row.kind == RowKind::Gap { "small" } else { "" };
            text(class, self.labels_width - 4, y + 4, &row.label)
        });
        format!("<g class=\"mono end quiet\">{}</g>\n", labels.collect::<String>())
    }

    /// A group of class `column` for each barrier, and the arrays' names.
    pub fn columns(&self) -> String {
        let mut markup = String::new();
        let mut right = 0;
        for (column, &reach) in self.tree.columns.iter().zip(&self.reaches) {
            let x = right + reach;
            right = x + self.cell_width;
            markup += &format!(
                "<g class=\"column\" transform=\"translate({x})\">{}{}{}</g>\n",
                self.header(column),
                self.edges(column, reach),
                self.cells(column)
            );
        }
        for (row, y) in self.tree.rows.iter().zip(&self.middles) {
            if row.kind == RowKind::Heading {
                markup +=
                    &text("mono", self.reaches.first().unwrap_or(&OVERHANG) - 4, y + 5, &row.label);
            }
        }
        markup
    }

    fn header(&self, column: &TreeColumn) -> String {
        let middle = self.cell_width / 2;
        let line = column.barrier.as_ref().map(|span| format!("line {}", span.line));
        let top = HEADER + CELL_HEIGHT + 2;
        let width = self.cell_width + 8;
        format!(
            r#"<rect class="lane" x="-4" y="{top}" width="{width}" height="{}" rx="7"/>{}{}"#,
            self.height - top - 3,
            text("middle", middle, 12, &column.name),
            line.map(|line| text("middle quiet small", middle, 26, &line)).unwrap_or_default(),
        )
    }

    fn edges(&self, column: &TreeColumn, reach: usize) -> String {
        let mut paths = BTreeMap::<String, String>::new();
        for edge in &column.edges {
            let mut class = format!("edges {}", colour(edge.mark));
            class += if edge.stored { "" } else { " unstored" };
            class += if self.tree.rows[edge.from].kind == RowKind::Gap { " faint" } else { "" };
            *paths.entry(class).or_default() += &self.curve(edge, reach);
        }
        paths.iter().map(|(class, path)| format!(r#"<path class="{class}" d="{path}"/>"#)).collect()
    }

    fn curve(&self, edge: &Edge, reach: usize) -> String {
        let y = self.middles[edge.from];
        let rise = self.middles[edge.to] as i64 - y as i64;
        match rise {
            _ if edge.within_step => {
                let bulge = (10 + rise.abs() / 4).min(36);
                format!("M0 {y}c-{bulge} 0-{bulge} {rise} 0 {rise}")
            }
            0 => format!("M-{reach} {y}H0"),
            _ => format!("M-{reach} {y}c16 0 {} {rise} {reach} {rise}", reach - 16),
        }
    }

    fn cells(&self, column: &TreeColumn) -> String {
        let mut groups = BTreeMap::<String, String>::new();
        for ((cell, row), &y) in column.cells.iter().zip(&self.tree.rows).zip(&self.middles) {
            let (class, markup) = match row.kind {
                RowKind::Slot => (cell_class(cell), slot(cell, self.cell_width, y)),
                RowKind::Gap if cell.life != Liveness::Spent => {
                    let summary = cell
                        .mark
                        .map_or("⋮".into(), |mark| format!("{} {}", cell.text, mark.glyph()));
                    (
                        format!("middle small {}", colour(cell.mark)),
                        text("", self.cell_width / 2, y + 4, &summary),
                    )
                }
                _ => continue,
            };
            *groups.entry(class).or_default() += &markup;
        }
        groups.iter().map(|(class, cells)| format!(r#"<g class="{class}">{cells}</g>"#)).collect()
    }
}

fn cell_class(cell: &TreeCell) -> String {
    let look = match (cell.life, cell.mark) {
        (Liveness::Spent, _) => return "cells quiet spent".into(),
        (_, Some(Highlight::Unwritten | Highlight::OutOfBounds)) => " unwritten",
        (Liveness::Stranded, _) => " stranded",
        (Liveness::Held, _) => " held",
        (Liveness::Fresh, _) => "",
    };
    format!("cells {}{look}", colour(cell.mark))
}

fn slot(cell: &TreeCell, width: usize, middle: usize) -> String {
    let mut markup = String::new();
    if cell.life != Liveness::Spent {
        let top = middle - CELL_HEIGHT / 2;
        markup += &format!(r#"<rect y="{top}" width="{width}" height="{CELL_HEIGHT}" rx="4"/>"#);
    }
    if let Some(mark) = cell.mark {
        markup += &text(
            "glyph",
            if cell.text.is_empty() { width / 2 } else { 8 },
            middle + 4,
            mark.glyph(),
        );
    }
    if !cell.text.is_empty() {
        markup +=
            &format!(r#"<text x="{}" y="{}">{}</text>"#, width - 5, middle + 4, escape(&cell.text));
    }
    markup
}

/// A sample of each kind of cell and edge in `tree`, with its meaning.
pub fn legend(tree: &Tree) -> Vec<(String, String)> {
    let sample = |text: &str, life, mark| {
        let cell = TreeCell { text: text.into(), life, mark };
        format!(r#"<g class="{}">{}</g>"#, cell_class(&cell), slot(&cell, 24, CELL_HEIGHT / 2))
    };
    let edge = |class, path| format!(r#"<path class="edges sound{class}" d="{path}"/>"#);
    let marks = tree
        .marks()
        .into_iter()
        .map(|mark| (sample("", Liveness::Fresh, Some(mark)), mark.meaning()));
    let mut entries: Vec<(String, &str)> = marks.collect();
    entries.push((sample("7", Liveness::Fresh, None), "in use"));
    entries.push((sample("7", Liveness::Spent, None), "finished with"));
    if tree.has_edge(|edge| !edge.stored) {
        entries.push((edge(" unstored", "M0 9h24"), "read, nothing stored"));
    }
    if tree.has_edge(|edge| edge.within_step) {
        entries.push((edge("", "M18 2c-14 0-14 14 0 14"), "stored and read between two barriers"));
    }
    entries.into_iter().map(|(sample, meaning)| (sample, meaning.to_owned())).collect()
}

impl Scene {
    pub(super) fn outcome_colour(&self) -> &'static str {
        self.state().map_or("quiet", Standing::class)
    }

    pub fn to_svg(&self) -> String {
        let drawing = Drawing::new(&self.tree);
        let mut figure = Figure::new(&self.title, drawing.labels_width + drawing.columns_width);
        if let Some(outcome) = self.outcome() {
            figure.paragraph(self.outcome_colour(), &outcome);
        }
        for finding in self.findings() {
            figure.paragraph("", &finding);
        }
        if let Some(whereabouts) = self.whereabouts() {
            figure.paragraph("quiet", &whereabouts);
        }
        figure.space(12);
        if !self.tree.rows.is_empty() {
            let columns = format!(
                r#"<g transform="translate({})">{}</g>"#,
                drawing.labels_width,
                drawing.columns()
            );
            figure.drawing(&(drawing.labels() + &columns), drawing.height + 10);
            figure.legend(legend(&self.tree));
        }
        for note in self.notes() {
            figure.paragraph("quiet", note);
        }
        figure.finish(TREE_STYLE)
    }
}
