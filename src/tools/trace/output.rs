//! Which of a journal's values an output is, and its working.

use std::str::FromStr;

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use crate::base::digits::{digits_to_tell, rounded};
use crate::base::finding::Severity;
use crate::base::value::Value;
use crate::base::words::{counted, plain, quoted_list};
use crate::engine::checkers::Combine;
use crate::engine::observers::journal::{Journal, MAX_RECORDS, Making, ValueId};
use crate::reduction::host::OutputLayout;
use crate::reduction::{Answer, AnswerShape, Run};
use crate::view::trace::{Landmark, Scene};
use crate::view::working::equation::Equation;
use crate::view::working::notation::{Notation, USUAL_DIGITS};
use crate::view::working::{Sought, Thoroughness, Working};

/// A journal of this size takes about a tenth of a second.
pub const QUICK_RECORDS: usize = 1 << 20;

/// An output as a user names it.
#[derive(Clone, Debug, PartialEq)]
pub enum OutputName {
    Index(usize),
    RowAndColumn(usize, usize),
    /// Any element that a thread stored, as it was last.
    Element(String, i32),
}

impl FromStr for OutputName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<OutputName, Self::Err> {
        let number = |text: &str| text.trim().parse().ok();
        let element = text.trim().strip_suffix(']').and_then(|text| text.rsplit_once('['));
        let name = match (element, text.split_once(',')) {
            (Some((array, index)), _) => index
                .trim()
                .parse()
                .ok()
                .map(|index| OutputName::Element(array.trim().into(), index)),
            (_, Some((row, column))) => number(row)
                .zip(number(column))
                .map(|(row, column)| OutputName::RowAndColumn(row, column)),
            _ => number(text).map(OutputName::Index),
        };
        name.ok_or(
            "give a number from 0, a row and a column such as 1,5, or an element such as 'out[3]'",
        )
    }
}

/// The working of a whole program's first wrong value. An error says why it has none.
pub fn working_of_program(run: &Run) -> Result<Option<Working>> {
    Ok(TracedOutput::first_wrong(run, MAX_RECORDS)?
        .map(|output| output.working(run, Thoroughness::Brief)))
}

/// That of a case or a trial. One that is still long after a search fails for its length, as its
/// finding says, and is not worth the wait.
pub fn working_of_case(run: &Run) -> Option<Working> {
    Some(TracedOutput::first_wrong(run, QUICK_RECORDS).ok()??.working(run, Thoroughness::Brief))
}

/// One output of a run, with all that went into it.
pub struct TracedOutput {
    journal: Journal,
    sought: Sought,
}

impl TracedOutput {
    pub fn new(run: &Run, name: &OutputName) -> Result<TracedOutput> {
        let journal = journal(run, MAX_RECORDS)?;
        Ok(TracedOutput { sought: seek(run, &journal, name)?, journal })
    }

    /// `None` if a fault of memory or order explains it.
    pub fn first_wrong(run: &Run, room: usize) -> Result<Option<TracedOutput>> {
        let mut errors = run.findings.iter().filter(|finding| finding.severity == Severity::Error);
        if run.correct || errors.any(|finding| !finding.kind.is_about_values()) {
            return Ok(None);
        }
        let journal = journal(run, room)?;
        let first = run.mismatch.map(|mismatch| OutputName::Index(mismatch.first));
        let sought = first.and_then(|first| seek(run, &journal, &first).ok());
        Ok(sought.map(|sought| TracedOutput { journal, sought }))
    }

    pub fn working(&self, run: &Run, how: Thoroughness) -> Working {
        Working::new(&self.journal, &self.sought, &run.sources, how)
    }

    /// Its way from launch to launch.
    pub fn scene(&self, title: String, run: Run) -> Scene {
        Scene::across(title, run, &self.journal, &self.sought)
    }

    /// The last store that changes it, or a part of it.
    pub fn landmark(&self) -> Option<Landmark> {
        let Sought { name, parts, .. } = &self.sought;
        let last = parts.iter().copied().max_by_key(|&part| self.journal[part].making.carried())?;
        // The last of many atomics may only add 0.
        let journal = &self.journal;
        let before = |&store: &ValueId| {
            let step = Some(Equation::of(journal, store)).filter(|step| step.is_idle(journal))?;
            let cell = journal[store].making.cell();
            let mut sources = step.sources.into_iter();
            sources.find(|&it| journal.is_store(it) && journal[it].making.cell() == cell)
        };
        let store = journal.store_of(last);
        Landmark::of_store(name, journal, std::iter::successors(store, before).last()?)
    }
}

fn journal(run: &Run, room: usize) -> Result<Journal> {
    let journal = run.tape.as_ref().and_then(|tape| tape.journal(&[], room));
    journal.context("the run is too long to record every value; try a smaller input")
}

fn seek(run: &Run, journal: &Journal, output: &OutputName) -> Result<Sought> {
    let row_len = run.tape.as_ref().and_then(|tape| tape.row_len);
    let combine = run.tape.as_ref().map(|tape| tape.combine());
    let discounts_statistics = matches!(combine, Some(Combine::Formula | Combine::Blend));
    let sought =
        |name, parts, digits| Sought { name, parts, row_len, digits, discounts_statistics };
    let result = run.result.as_ref();
    let index = match (output, result.map(|result| &result.shape)) {
        (OutputName::Element(array, index), _) => {
            let name = format!("`{array}[{index}]`");
            return Ok(sought(name, vec![last_store(journal, array, *index)?], USUAL_DIGITS));
        }
        (&OutputName::RowAndColumn(row, column), Some(&AnswerShape::Matrix(columns))) => {
            anyhow::ensure!(
                column < columns,
                "there is no column {column}: a row has {columns}, from 0"
            );
            row.saturating_mul(columns).saturating_add(column)
        }
        (OutputName::RowAndColumn(..), _) => {
            bail!("the result has no rows and columns; give one number")
        }
        (&OutputName::Index(index), _) => index,
    };
    let result = result.with_context(|| {
        format!(
            "the run has no result to count in; name an element of {}, as in --output 'out[0]'",
            stored_arrays(journal)
        )
    })?;
    let name = result.shape.element(index);
    let count = counted(result.values.len(), result.shape.noun());
    anyhow::ensure!(
        index < result.values.len(),
        "there is no output {index}: the result has {count}, from 0"
    );
    let parts = parts(journal, result, run.layout, index).with_context(|| {
        format!(
            "the host makes {name} in a way of its own; name an element of {}",
            stored_arrays(journal)
        )
    })?;
    let wanted =
        run.reference.as_ref().filter(|it| index < it.values.len()).map(|it| it.values.get(index));
    let pair = wanted.map(|wanted| (wanted, result.values.get(index))).filter(|_| !run.correct);
    let reads_alike =
        |&(a, b): &(Value, Value)| a != b && rounded(a, USUAL_DIGITS) == rounded(b, USUAL_DIGITS);
    Ok(sought(
        name,
        parts,
        pair.filter(reads_alike).map_or(USUAL_DIGITS, |pair| digits_to_tell(&[pair])),
    ))
}

/// Of the values that the host read, those that make one element of its result.
fn parts(
    journal: &Journal,
    result: &Answer,
    layout: Option<OutputLayout>,
    index: usize,
) -> Option<Vec<ValueId>> {
    let (read, len) = (&journal.outputs, result.values.len());
    let parts: Vec<ValueId> = match (&result.shape, layout) {
        (AnswerShape::Scalar, _) => read.clone(),
        (AnswerShape::Bins, Some(layout)) => {
            let slots = (0..read.len()).filter(|&slot| layout.bin(slot, read.len(), len) == index);
            slots.map(|slot| read[slot]).collect()
        }
        _ => {
            // A host that read more than it reports may have dropped the rest, or folded it in.
            let reported = rounded(result.values.get(index), USUAL_DIGITS);
            let notation = Notation::new(journal, USUAL_DIGITS);
            let is_it = |&id: &ValueId| read.len() == len || notation.text(id) == reported;
            read.get(index).copied().filter(is_it).into_iter().collect()
        }
    };
    Some(parts).filter(|parts| !parts.is_empty())
}

fn last_store(journal: &Journal, array: &str, index: i32) -> Result<ValueId> {
    let is_it = |making| {
        matches!(making, Making::Stored { cell, .. }
            if cell.element == index && *journal.arrays[cell.array as usize].name == *array)
    };
    let found = journal.records.iter().rposition(|record| is_it(record.making));
    found.map(|id| id as ValueId).with_context(|| {
        format!(
            "no thread stores `{}[{index}]`; they store to {}",
            plain(array),
            stored_arrays(journal)
        )
    })
}

fn stored_arrays(journal: &Journal) -> String {
    let stores = (0..journal.records.len() as ValueId).filter(|&id| journal.is_store(id));
    let cells = stores.filter_map(|id| journal[id].making.cell());
    let names: Vec<&str> =
        cells.map(|cell| &*journal.arrays[cell.array as usize].name).unique().collect();
    if names.is_empty() { "no array".into() } else { quoted_list(names) }
}
