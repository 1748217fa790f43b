//! The lines that a working's steps depend on, and that have no step of their own.
//!
//! An index has none, and an optimiser leaves none for `sum = 0` or `last = next`. Those are common
//! places for a bug, so a report quotes the nearest. They are found by their text, and decide nothing.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::base::source::{Sources, Span};

const MAX_LINES: usize = 3;
/// How far back a variable may have been set, and how far on, for the next turn of a loop.
const BEFORE: u32 = 12;
const AFTER: u32 = 2;

static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([A-Za-z_][A-Za-z_0-9]*) *[-+*/]?=([^=][^,;]*)").unwrap());

static CONTROL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(\}|(for|if|while|else)[ (])").unwrap());

/// A line without its indentation and its comment.
pub fn code<'a>(sources: &'a Sources, span: &Span) -> &'a str {
    let line = sources.line(span).unwrap_or_default();
    line.split_once("//").filter(|(code, _)| !code.contains('"')).map_or(line, |it| it.0).trim()
}

/// Each with the place among `shown` of a line that uses what it sets. `stepped` are the lines of all
/// the steps, shown or not.
pub fn assignments(
    sources: &Sources,
    shown: &[Option<Span>],
    stepped: &[Span],
) -> Vec<(usize, Span)> {
    let mut found = Vec::new();
    for (place, user) in shown.iter().enumerate() {
        let Some(user) = user else { continue };
        let words = || code(sources, user).split(|it: char| !it.is_alphanumeric() && it != '_');
        let at = |line| Span { line, ..user.clone() };
        // A function's own braces, and its heading, stand at the margin.
        let is_inside = |span: &Span| {
            sources.line(span).is_some_and(|text| text.is_empty() || text.starts_with([' ', '\t']))
        };
        let before =
            (user.line.saturating_sub(BEFORE)..user.line).rev().map(at).take_while(is_inside);
        let after = (user.line + 1..=user.line + AFTER).map(at).take_while(is_inside);
        for span in before.chain(after) {
            let text = code(sources, &span);
            let sets_one = ASSIGNMENT.captures_iter(text).any(|found| {
                words().any(|word| *word == found[1])
                    && !matches!(found[2].trim(), "threadIdx.x" | "blockIdx.x")
            });
            if sets_one && !CONTROL.is_match(text) && !stepped.iter().any(|it| it.same_line(&span))
            {
                found.push((span.line.abs_diff(user.line), place, span));
            }
        }
    }
    let nearest =
        found.into_iter().sorted_unstable().unique_by(|(.., span)| (span.file.clone(), span.line));
    nearest.take(MAX_LINES).map(|(_, place, span)| (place, span)).sorted_unstable().collect()
}
