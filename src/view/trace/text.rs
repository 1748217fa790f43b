//! A tree in the terminal.

use std::collections::BTreeMap;

use anstyle::{AnsiColor, Style};

use super::Scene;
use super::flow::{Highlight, Liveness};
use super::tree::{RowKind, Tree, TreeCell, TreeColumn};
use crate::base::words::plain;
use crate::reduction::Standing;
use crate::view::style::{BAD, BOLD, DIM, WARN, paint};

fn style(mark: Option<Highlight>) -> Style {
    match mark {
        None => Style::new(),
        Some(Highlight::Dropped | Highlight::OutOfBounds) => BAD,
        Some(Highlight::Unwritten | Highlight::Junk | Highlight::Foreign) => WARN,
        Some(Highlight::Contested | Highlight::Doubled) => AnsiColor::Magenta.on_default().bold(),
    }
}

impl Scene {
    /// Barriers that do not fit in `width` columns continue in a further band.
    pub fn to_text(&self, width: usize) -> String {
        let paragraph = |style, prose: &str| {
            let options = textwrap::Options::new(width).subsequent_indent("  ");
            format!("{}\n", paint(style, textwrap::fill(&plain(prose), options)))
        };
        let outcome = self.state().map_or(Style::new(), Standing::style);
        let mut text = paragraph(BOLD, &self.title);
        text.extend(self.outcome().map(|said| paragraph(outcome, &said)));
        text.extend(self.findings().into_iter().map(|finding| paragraph(Style::new(), &finding)));
        text.extend(self.whereabouts().map(|whereabouts| paragraph(DIM, &whereabouts)));
        text += "\n";
        text += &bands(&self.tree, width);
        for mark in self.tree.marks() {
            text += &format!("  {} {}\n", paint(style(Some(mark)), mark.glyph()), mark.meaning());
        }
        if !self.tree.rows.is_empty() {
            text += &format!("  {} finished with\n\n", paint(DIM, "·"));
        }
        // The first time that each kind of trouble strikes tells the story.
        let mut troubles = self.tree.marks();
        for column in &self.tree.columns {
            for sentence in column
                .story
                .iter()
                .filter(|sentence| sentence.mark.is_some_and(|mark| troubles.remove(&mark)))
            {
                let moment = if column.barrier.is_some() { "Before" } else { "At the" };
                text += &paragraph(
                    Style::new(),
                    &format!("{moment} {}: {}", column.name, sentence.text),
                );
            }
        }
        text.extend(self.notes().map(|note| paragraph(DIM, note)));
        format!("{}\n", text.trim_end())
    }
}

/// A column and the wires that lead to it: two lines of heading, then a line for each row.
struct Strip {
    width: usize,
    lines: Vec<String>,
    /// Whether each row shows anything of interest.
    live: Vec<bool>,
}

fn bands(tree: &Tree, width: usize) -> String {
    let gutter = tree.label_width().max("barrier".len()) + 1;
    let mut bands: Vec<Vec<Strip>> = Vec::new();
    let mut used = 0;
    for (index, column) in tree.columns.iter().enumerate() {
        let next = strip(tree, column, index > 0);
        if index == 0 || used + next.width > width {
            // A further band opens with the column that the last one ended on.
            let again =
                index.checked_sub(1).map(|before| strip(tree, &tree.columns[before], false));
            used = gutter + again.as_ref().map_or(0, |strip| strip.width);
            bands.push(again.into_iter().collect());
        }
        used += next.width;
        bands.last_mut().expect("the first column opens a band").push(next);
    }

    let mut text = String::new();
    for (number, band) in bands.iter().enumerate() {
        let across =
            |line: usize| band.iter().map(|strip| strip.lines[line].as_str()).collect::<String>();
        let line = |label: &str, index| right(DIM, label, gutter) + &across(index);
        let mut lines = match tree.is_by_launch {
            true => vec![line("", 0)],
            false => vec![line("barrier", 0), line("line", 1)],
        };
        // A later band has no use for the rows that an earlier one finished with.
        let is_live = |row: usize| number == 0 || band.iter().any(|strip| strip.live[row]);
        for (index, row) in tree.rows.iter().enumerate() {
            match row.kind {
                RowKind::Heading => lines.push(format!(" {}", paint(BOLD, plain(&row.label)))),
                _ if is_live(index) => lines.push(line(&row.label, index + 2)),
                _ => {}
            }
        }
        text.extend(lines.iter().map(|line| format!("{}\n", line.trim_end())));
        text += "\n";
    }
    text
}

fn strip(tree: &Tree, column: &TreeColumn, wired: bool) -> Strip {
    let cell_width = column.text_width().max(1)
        + usize::from(column.cells.iter().any(|cell| cell.mark.is_some()));
    let wires = if wired { Wire::all(tree, column) } else { Vec::new() };
    let lanes = wires.iter().map(|wire| wire.lane + 1).max().unwrap_or(0);
    let name = column.name.trim_start_matches("barrier ").replace("shuffle ", "shfl");
    let line = column.barrier.as_ref().map(|span| span.line.to_string()).unwrap_or_default();
    let heading = name.len().max(line.len());
    // A space, a lead-in, the lanes, an arrowhead and a space.
    let width = (lanes + 4 + cell_width).max(heading + 2);
    let mut lines = vec![right(BOLD, &name, width), right(DIM, &line, width)];
    for (index, (row, cell)) in tree.rows.iter().zip(&column.cells).enumerate() {
        let wiring: String = (0..width - cell_width - 2)
            .map(|x| wire_at(&wires, index, x, width - cell_width - 3))
            .collect();
        let look =
            if cell.life == Liveness::Spent || (row.kind == RowKind::Gap && cell.mark.is_none()) {
                DIM
            } else {
                style(cell.mark)
            };
        lines.push(format!(" {wiring} {}", right(look, &cell_text(row.kind, cell), cell_width)));
    }
    Strip {
        width,
        lines,
        live: column.cells.iter().map(|cell| cell.life != Liveness::Spent).collect(),
    }
}

/// Padding stays outside the style, so that it can be trimmed from a line's end.
fn right(style: Style, text: &str, width: usize) -> String {
    let padding = " ".repeat(width.saturating_sub(text.chars().count()));
    if text.is_empty() { padding } else { format!("{padding}{}", paint(style, text)) }
}

fn cell_text(kind: RowKind, cell: &TreeCell) -> String {
    let glyph = cell.mark.map_or("", Highlight::glyph);
    match (kind, cell.life) {
        (RowKind::Slot, Liveness::Spent) if !cell.text.is_empty() => "·".into(),
        (_, Liveness::Spent) => String::new(),
        (RowKind::Gap, _) if cell.mark.is_none() => "⋮".into(),
        (RowKind::Gap, _) => format!("{}{glyph}", cell.text),
        _ => format!("{glyph}{}", cell.text),
    }
}

/// The edges into one row, joined in a vertical lane.
struct Wire {
    to: usize,
    from: Vec<usize>,
    top: usize,
    bottom: usize,
    lane: usize,
    mark: Option<Highlight>,
}

impl Wire {
    /// Edges from a gap are left out, since a terminal cannot draw them faintly.
    fn all(tree: &Tree, column: &TreeColumn) -> Vec<Wire> {
        let mut sources = BTreeMap::<usize, Vec<usize>>::new();
        for edge in &column.edges {
            sources.entry(edge.to).or_default().push(edge.from);
        }
        let is_drawn = |row: usize| tree.rows[row].kind == RowKind::Slot;
        sources.retain(|&to, from| {
            let is_whole = from.iter().all(|&row| is_drawn(row));
            from.retain(|&row| is_drawn(row));
            is_whole || from.iter().any(|&row| row != to)
        });
        let mut wires: Vec<Wire> = Vec::new();
        for (to, from) in sources {
            let (top, bottom) =
                from.iter().fold((to, to), |(top, bottom), &row| (top.min(row), bottom.max(row)));
            let crossed = wires
                .iter()
                .filter(|wire| wire.top <= bottom && top <= wire.bottom && wire.top < wire.bottom);
            let lane = if top == bottom {
                0
            } else {
                crossed.map(|wire| wire.lane + 1).max().unwrap_or(0)
            };
            wires.push(Wire { to, from, top, bottom, lane, mark: column.cells[to].mark });
        }
        wires
    }
}

/// The character at `x` in `row`. Lane 0 is at `x = 1`, and arrowheads are at `last`.
fn wire_at(wires: &[Wire], row: usize, x: usize, last: usize) -> String {
    let in_lane = |wire: &&Wire| {
        wire.lane + 1 == x && (wire.top..=wire.bottom).contains(&row) && wire.top < wire.bottom
    };
    let is_across = |wire: &&Wire| {
        (wire.from.contains(&row) && x <= wire.lane + 1) || (wire.to == row && x > wire.lane)
    };
    let drawn = if let Some(wire) = wires.iter().find(in_lane) {
        let up = row > wire.top;
        let down = row < wire.bottom;
        let shape = match (wire.from.contains(&row), wire.to == row) {
            (true, true) => ["┼", "┴", "┬"],
            (true, false) => ["┤", "╯", "╮"],
            (false, true) => ["├", "╰", "╭"],
            (false, false) => ["│"; 3],
        };
        Some((wire, shape[usize::from(!down) + 2 * usize::from(!up)]))
    } else {
        wires.iter().find(is_across).map(|wire| (wire, if x == last { ">" } else { "─" }))
    };
    drawn.map_or(" ".into(), |(wire, shape)| paint(style(wire.mark), shape))
}
