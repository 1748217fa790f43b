//! Which inputs a value is made from, and how they are named.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Sought;
use super::notation::Notation;
use crate::base::value::Column;
use crate::base::words::{counted, some_numbers};
use crate::engine::observers::journal::{Cell, Journal, JournalArray, Making, ValueId};
use crate::engine::ptx::op::Code;

/// The characters of input that are shown for each array.
const INPUT_WIDTH: usize = 44;
const MAX_ARRAYS: usize = 3;

pub struct Ancestry<'a> {
    journal: &'a Journal,
    /// If inputs go by row and column.
    row_len: Option<usize>,
    discounts_statistics: bool,
    /// The first element of each run of inputs, and its number among its array's.
    runs: BTreeMap<Cell, usize>,
    /// For each record, the last search that met it.
    met: Vec<u32>,
    searches: u32,
    is_statistic: FxHashMap<ValueId, bool>,
    /// The records that all searches have met.
    pub work: usize,
}

impl<'a> Ancestry<'a> {
    pub fn new(journal: &'a Journal, sought: &Sought) -> Ancestry<'a> {
        let Sought { row_len, discounts_statistics, .. } = *sought;
        let (met, is_statistic) = (vec![0; journal.records.len()], FxHashMap::default());
        let mut runs = BTreeMap::new();
        for (array, JournalArray { inputs, .. }) in (0..).zip(&journal.arrays) {
            let mut number = 0;
            for (first, values) in inputs.iter().sorted_unstable_by_key(|(first, _)| *first) {
                runs.insert(Cell { array, element: *first as i32 }, number);
                number += values.len();
            }
        }
        Ancestry {
            journal,
            row_len,
            discounts_statistics,
            runs,
            met,
            searches: 0,
            is_statistic,
            work: 0,
        }
    }

    /// In order.
    pub fn inputs(&mut self, values: &[ValueId]) -> Vec<Cell> {
        let journal = self.journal;
        self.searches += 1;
        let mut inputs = Vec::new();
        let mut pending = values.to_vec();
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut self.met[id as usize], self.searches) == self.searches {
                continue;
            }
            self.work += 1;
            match journal[id].making {
                Making::Input(cell) => inputs.push(cell),
                Making::Computed(Code::Sub, [from, taken, _])
                    if self.discounts_statistics
                        && journal[from].has_input
                        && self.is_statistic(taken) =>
                {
                    pending.push(from)
                }
                _ => pending.extend(journal.sources(id).filter(|&it| journal[it].has_input)),
            }
        }
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    /// Whether it comes from two elements of one array.
    fn is_statistic(&mut self, value: ValueId) -> bool {
        let journal = self.journal;
        *self.is_statistic.entry(journal.origin(value)).or_insert_with(|| {
            let mut found: Vec<Cell> = Vec::new();
            let mut pending = BTreeSet::from([value]);
            while let Some(id) = pending.pop_first() {
                match journal[id].making {
                    Making::Input(cell) if found.contains(&cell) => {}
                    Making::Input(cell) if found.iter().any(|it| it.array == cell.array) => {
                        return true;
                    }
                    Making::Input(cell) => found.push(cell),
                    _ => pending.extend(journal.sources(id).filter(|&it| journal[it].has_input)),
                }
            }
            false
        })
    }

    /// The length of an array's rows, unless it is a shorter one such as a gain.
    fn row_len(&self, array: u32) -> Option<usize> {
        let longest = self.journal.arrays.iter().map(JournalArray::input_len).max();
        self.row_len.filter(|_| Some(self.journal.arrays[array as usize].input_len()) == longest)
    }

    /// How many of its array's inputs lie before it. Gaps may lie between the rows.
    fn input_number(&self, input: Cell) -> usize {
        let run = self.runs.range(..=input).next_back();
        run.map_or(0, |(first, number)| number + (input.element - first.element) as usize)
    }

    /// "columns 32 to 63 of row 1", or "a[0 to 7], b[0 to 7]".
    pub fn describe(&self, inputs: &[Cell]) -> String {
        let is_one_array = inputs.iter().map(|cell| cell.array).all_equal();
        let part = |cells: &[Cell]| {
            let array = &self.journal.arrays[cells[0].array as usize];
            let elements = cells.iter().map(|cell| cell.element as usize);
            let some = |noun: &str, numbers: Vec<usize>| {
                let plural = if numbers.len() == 1 { "" } else { "s" };
                format!("{noun}{plural} {}", some_numbers(numbers))
            };
            if let Some(len) = self.row_len(cells[0].array).filter(|_| is_one_array) {
                let numbers = cells.iter().map(|&cell| self.input_number(cell));
                let (rows, columns): (Vec<_>, Vec<_>) =
                    numbers.map(|at| (at / len, at % len)).unzip();
                let is_one_row = array.input_len() <= len;
                if is_one_row {
                    return some("column", columns);
                } else if rows.iter().all_equal() {
                    return format!("{} of row {}", some("column", columns), rows[0]);
                } else if columns.iter().all_equal() {
                    return format!("{} of column {}", some("row", rows), columns[0]);
                }
            }
            format!("{}[{}]", array.name, some_numbers(elements))
        };
        match inputs {
            [] => "no input".into(),
            _ => inputs.chunk_by(|a, b| a.array == b.array).map(part).join(", "),
        }
    }

    /// A line for each array of input: the whole of a short one, or else from where `used` begins.
    pub fn listing(&self, notation: &Notation, used: &[Cell]) -> Vec<String> {
        let line = |(number, array): (u32, &JournalArray)| {
            let earliest = used.iter().find(|cell| cell.array == number);
            if earliest.is_none() && !used.is_empty() {
                return None;
            }
            let holds = |(first, values): &&(usize, Column)| {
                earliest.is_none_or(|it| {
                    (*first..first + values.len()).contains(&(it.element as usize))
                })
            };
            let (first, values) = array.inputs.iter().find(holds)?;
            let row_len = self.row_len(number).unwrap_or(values.len()).max(1);
            let listed = |start: usize| {
                let mut text = String::new();
                for at in start..values.len() {
                    if text.len() > INPUT_WIDTH {
                        return Err(format!(
                            "{text}, … ({} in all)",
                            counted(values.len(), "value")
                        ));
                    }
                    text += if at == start {
                        ""
                    } else if at % row_len == 0 {
                        "; "
                    } else {
                        ", "
                    };
                    text += &notation.number(values.get(at));
                }
                Ok(text)
            };
            let earliest =
                earliest.map_or(0, |cell| (cell.element as usize).saturating_sub(*first));
            let start = if listed(0).is_ok() { 0 } else { earliest / row_len * row_len };
            let from = if first + start > 0 {
                format!(", from element {}", first + start)
            } else {
                String::new()
            };
            Some(format!("{}{from}: {}", array.name, listed(start).unwrap_or_else(|cut| cut)))
        };
        (0..).zip(&self.journal.arrays).filter_map(line).take(MAX_ARRAYS).collect()
    }
}
