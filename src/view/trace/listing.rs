//! The source lines that stand beside a stepper.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Scene;
use super::tree::TreeColumn;
use crate::base::source::Span;

/// The lines shown on either side of one that ran.
const CONTEXT: u32 = 4;

#[derive(Debug, PartialEq)]
pub struct Listing {
    pub lines: Vec<ListingLine>,
}

#[derive(Debug, PartialEq)]
pub struct ListingLine {
    pub file: Arc<str>,
    pub number: u32,
    pub text: String,
}

impl Listing {
    /// Every line that `scenes` light, with its surroundings.
    pub fn new(scenes: &[&Scene]) -> Listing {
        let mut lines = BTreeMap::new();
        for scene in scenes {
            let walked = scene.walk.iter().flat_map(|walk| &walk.steps).map(|step| &step.span);
            let spans: BTreeSet<&Span> =
                scene.tree.columns.iter().flat_map(spans).chain(walked).collect();
            for span in spans {
                for line in span.line.saturating_sub(CONTEXT)..=span.line.saturating_add(CONTEXT) {
                    if let Some(text) = scene.run.sources.line(&Span { line, ..span.clone() }) {
                        lines.insert(
                            (span.file.clone(), line),
                            text.trim_end().replace('\t', "    "),
                        );
                    }
                }
            }
        }
        let lines =
            lines.into_iter().map(|((file, number), text)| ListingLine { file, number, text });
        Listing { lines: lines.collect() }
    }

    /// The positions in the listing of the lines that `column` lights.
    pub fn lit(&self, column: &TreeColumn) -> BTreeSet<usize> {
        spans(column).filter_map(|span| self.position(span)).collect()
    }

    pub fn position(&self, span: &Span) -> Option<usize> {
        self.lines.iter().position(|line| line.file == span.file && line.number == span.line)
    }
}

fn spans(column: &TreeColumn) -> impl Iterator<Item = &Span> {
    column.lines.iter().chain(&column.barrier)
}
