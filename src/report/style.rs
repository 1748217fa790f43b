//! The few styles that every command shares.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default();
/// Something to type.
pub const COMMAND: Style = AnsiColor::Cyan.on_default();

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// A user's text on one line, with nothing in it that a terminal would obey.
pub fn plain(text: &str) -> String {
    let visible = |symbol: char| match symbol {
        '\t' | '\n' | '\r' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if symbol.is_control() => char::REPLACEMENT_CHARACTER,
        _ => symbol,
    };
    text.chars().map(visible).collect()
}

/// Rows of cells in aligned columns, each line indented by two spaces. Cells may be painted.
pub fn columns(rows: &[Vec<String>]) -> String {
    let width = |cell: &String| textwrap::core::display_width(cell);
    // A row's last cell pushes nothing aside, so it may be as long as it likes.
    let widest = |column: usize| {
        rows.iter().filter(|row| column + 1 < row.len()).map(|row| width(&row[column])).max()
    };
    let mut text = String::new();
    for row in rows {
        let mut line = String::from("  ");
        for (column, cell) in row.iter().enumerate() {
            let padding = widest(column).unwrap_or(0).saturating_sub(width(cell));
            line += cell;
            line += &" ".repeat(padding + 3);
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}
