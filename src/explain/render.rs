//! An explanation as text for a terminal.

use anstyle::{AnsiColor, Style};
use textwrap::{Options, WordSeparator, WordSplitter};

use super::Explanation;
use crate::report::style::{BOLD, COMMAND, DIM, GOOD, paint};

/// Prose is hard to read in longer lines, however wide the terminal is.
const PROSE_WIDTH: usize = 88;

impl Explanation {
    /// Carries ANSI styles.
    pub fn render(&self, width: usize) -> String {
        let options = Options::new(width.clamp(20, PROSE_WIDTH))
            .initial_indent("  ")
            .subsequent_indent("  ")
            .word_separator(WordSeparator::AsciiSpace)
            .word_splitter(WordSplitter::NoHyphenation)
            .break_words(false);
        let prose = |text: &str| textwrap::fill(text, &options) + "\n";
        let diff: String = self.diff.lines().map(|line| indented(style_of(line), line)).collect();
        let commands = self.commands.iter().map(|command| indented(COMMAND, command)).collect();

        let mut sections = vec![
            ("Cause", prose(self.cause)),
            ("Why testing misses it", prose(self.missed)),
            ("Fix", format!("{}\n{diff}", prose(self.fix))),
            ("Try", commands),
        ];
        if !self.related.is_empty() {
            let heading = if self.lab.is_some() { "Reported as" } else { "In the labs" };
            sections.push((heading, prose(&self.related.join(", "))));
        }
        let mut text = paint(BOLD, format_args!("{}: {}", self.full_name(), self.title)) + "\n";
        for (heading, body) in sections {
            text += &format!("\n{}\n{body}", paint(BOLD, heading));
        }
        text
    }
}

fn indented(style: Style, line: &str) -> String {
    if line.trim().is_empty() { "\n".into() } else { format!("  {}\n", paint(style, line)) }
}

fn style_of(line: &str) -> Style {
    match line.as_bytes() {
        [b'-', b'-', b'-', b' ', ..] | [b'+', b'+', b'+', b' ', ..] | [b'@', ..] => DIM,
        [b'-', ..] => AnsiColor::Red.on_default(),
        [b'+', ..] => GOOD,
        _ => Style::new(),
    }
}
