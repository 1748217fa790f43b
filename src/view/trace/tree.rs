//! A trace laid out as a grid, which the terminal, the SVG and the page all draw.

use std::collections::{BTreeMap, BTreeSet};

use super::flow::{Highlight, Liveness, SlotFlow, SlotId};
use super::story::Sentence;
use super::{focus, story};
use crate::base::source::Span;
use crate::engine::observers::trace::{StepEnd, TraceStep};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree {
    pub rows: Vec<TreeRow>,
    pub columns: Vec<TreeColumn>,
    /// Its columns are launches, and not one block's barriers.
    pub is_by_launch: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TreeRow {
    pub kind: RowKind,
    pub label: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    /// An array's name, above its slots.
    Heading,
    Slot,
    /// Slots that a sparse view leaves out.
    Gap,
}

/// Shared memory at one barrier, and the work that led there.
#[derive(Clone, Debug, PartialEq)]
pub struct TreeColumn {
    /// `start`, `barrier 3`, `shuffle 2` or `end`.
    pub name: String,
    /// The trace's steps that are over by then.
    pub phase: usize,
    pub barrier: Option<Span>,
    /// The lines that touched shared memory.
    pub lines: BTreeSet<Span>,
    /// One for each row.
    pub cells: Vec<TreeCell>,
    pub edges: BTreeSet<Edge>,
    pub story: Vec<Sentence>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TreeCell {
    /// A slot's value, or the number of marked slots in a gap.
    pub text: String,
    pub life: Liveness,
    pub mark: Option<Highlight>,
}

/// From a row of the column before to a row of this one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub to: usize,
    pub from: usize,
    /// The mark of the value that it carries.
    pub mark: Option<Highlight>,
    pub stored: bool,
    /// It starts in this column: the value was stored and read with no barrier between.
    pub within_step: bool,
}

impl Tree {
    pub fn new(flow: &SlotFlow, arrays: &[usize]) -> Tree {
        let (rows, contents): (Vec<TreeRow>, Vec<Vec<SlotId>>) =
            arrays.iter().flat_map(|&array| rows(flow, array)).unzip();
        if rows.is_empty() {
            return Tree::default();
        }
        let numbered = contents.iter().enumerate();
        let row_of: BTreeMap<SlotId, usize> = numbered
            .flat_map(|(row, places)| places.iter().map(move |&place| (place, row)))
            .collect();
        let reads_before_writing = flow
            .phases
            .get(1)
            .is_some_and(|first| first.consumed.iter().any(|place| row_of.contains_key(place)));

        let columns = (usize::from(!reads_before_writing)..flow.phases.len()).map(|phase| {
            let step = phase.checked_sub(1).map(|step| &flow.trace.steps[step]);
            let barrier = step.and_then(|step| step.barrier.clone());
            let accesses = step.into_iter().flat_map(|step| &step.accesses);
            TreeColumn {
                name: match barrier {
                    _ if phase == 0 => "start".into(),
                    None if step.is_some_and(|step| step.end == StepEnd::Barrier)
                        && phase + 1 == flow.phases.len() =>
                    {
                        "end".into()
                    }
                    _ => step_name(&flow.trace.steps[..phase]),
                },
                phase,
                barrier,
                lines: accesses.filter_map(|access| access.span.clone()).collect(),
                cells: rows
                    .iter()
                    .zip(&contents)
                    .map(|(row, places)| cell(flow, phase, row.kind, places))
                    .collect(),
                edges: edges(flow, phase, &rows, &row_of),
                story: story::tell(flow, phase, arrays),
            }
        });
        let is_by_launch = flow.trace.steps.iter().any(|it| matches!(it.end, StepEnd::Launch(_)));
        Tree { columns: columns.collect(), rows, is_by_launch }
    }

    /// The marks in use, for a legend.
    pub fn marks(&self) -> BTreeSet<Highlight> {
        self.columns.iter().flat_map(|column| &column.cells).filter_map(|cell| cell.mark).collect()
    }

    pub fn has_edge(&self, wanted: impl Fn(&Edge) -> bool) -> bool {
        self.columns.iter().flat_map(|column| &column.edges).any(wanted)
    }

    pub fn is_sparse(&self) -> bool {
        self.rows.iter().any(|row| row.kind == RowKind::Gap)
    }

    pub fn label_width(&self) -> usize {
        let slots = self.rows.iter().filter(|row| row.kind != RowKind::Heading);
        slots.map(|row| row.label.chars().count()).max().unwrap_or(0)
    }
}

impl TreeColumn {
    pub fn text_width(&self) -> usize {
        self.cells.iter().map(|cell| cell.text.len()).max().unwrap_or(0)
    }
}

/// What ends the last of `steps`. Barriers and shuffles are numbered apart.
fn step_name(steps: &[TraceStep]) -> String {
    let end = steps.last().map_or(StepEnd::Barrier, |step| step.end);
    let number = steps.iter().filter(|step| step.end == end).count();
    match end {
        StepEnd::Barrier => format!("barrier {number}"),
        StepEnd::Shuffle => format!("shuffle {number}"),
        StepEnd::Launch(launch) => format!("launch {launch}"),
    }
}

/// An array's rows, each with the places that it stands for.
fn rows(flow: &SlotFlow, array: usize) -> Vec<(TreeRow, Vec<SlotId>)> {
    let shown = focus::places(flow, array);
    let all: Vec<SlotId> = flow.places(array).into_iter().collect();
    let is_same_gap = |a: &SlotId, b: &SlotId| {
        !shown.contains(a)
            && !shown.contains(b)
            && flow.is_inside(*a) == flow.is_inside(*b)
            && (a.slot < 0) == (b.slot < 0)
    };
    let heading =
        TreeRow { kind: RowKind::Heading, label: format!("{}[ ]", flow.trace.arrays[array].name) };
    let slots = all.chunk_by(is_same_gap).map(|places| {
        let kind = if places.len() == 1 { RowKind::Slot } else { RowKind::Gap };
        let label = story::span(places[0].slot, places[places.len() - 1].slot);
        (TreeRow { kind, label }, places.to_vec())
    });
    std::iter::once((heading, Vec::new())).chain(slots).collect()
}

fn cell(flow: &SlotFlow, phase: usize, kind: RowKind, places: &[SlotId]) -> TreeCell {
    let marks: Vec<Highlight> =
        places.iter().filter_map(|&place| flow.mark(phase, place)).collect();
    let mark = marks.iter().copied().min();
    let life = places.iter().map(|&place| flow.life(phase, place)).min().unwrap_or(Liveness::Spent);
    let text = match kind {
        RowKind::Slot => flow.slot(phase, places[0]).map(|slot| story::short(slot.value)),
        _ => mark.map(|gravest| marks.iter().filter(|&&mark| mark == gravest).count().to_string()),
    };
    let life = match mark {
        Some(_) => life.min(Liveness::Held),
        None if text.is_none() && kind == RowKind::Slot => Liveness::Spent,
        None => life,
    };
    TreeCell { text: text.unwrap_or_default(), life, mark }
}

fn edges(
    flow: &SlotFlow,
    phase: usize,
    rows: &[TreeRow],
    row_of: &BTreeMap<SlotId, usize>,
) -> BTreeSet<Edge> {
    let mut edges = BTreeSet::new();
    for transfer in &flow.phases[phase].transfers {
        let Some(&to) = row_of.get(&transfer.target).filter(|&&to| rows[to].kind == RowKind::Slot)
        else {
            continue;
        };
        for source in &transfer.sources {
            let Some(&from) = row_of.get(&source.place) else { continue };
            let within_step = source.within_step;
            if !(within_step && from == to) {
                let mark = flow.mark(phase - usize::from(!within_step), source.place);
                edges.insert(Edge { to, from, mark, stored: transfer.stored, within_step });
            }
        }
    }
    edges
}
