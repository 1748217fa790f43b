//! A map of where a program goes wrong, over lengths and block sizes.

mod svg;
mod text;

use std::collections::BTreeMap;

use anstyle::Style;
use rayon::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use serde::Serialize;

use crate::finding::Kind;
use crate::labs::Run;
use crate::report::style::{BAD, GOOD, WARN};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// A wrong answer, or none.
    Wrong,
    /// The right answer, with an error or a warning.
    Unsafe,
    Clean,
}

impl State {
    const ALL: [State; 3] = [State::Wrong, State::Unsafe, State::Clean];

    pub(super) fn of(run: &Run) -> State {
        match (run.correct, run.is_clean()) {
            (false, _) => State::Wrong,
            (true, false) => State::Unsafe,
            (true, true) => State::Clean,
        }
    }

    /// Its colour's class in the style sheets.
    pub(super) fn class(self) -> &'static str {
        match self {
            State::Wrong => "bad",
            State::Unsafe => "risky",
            State::Clean => "good",
        }
    }

    pub(super) fn style(self) -> Style {
        match self {
            State::Wrong => BAD,
            State::Unsafe => WARN,
            State::Clean => GOOD,
        }
    }

    fn meaning(self) -> &'static str {
        match self {
            State::Wrong => "wrong",
            State::Unsafe => "right but unsafe",
            State::Clean => "clean",
        }
    }
}

/// One run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cell {
    pub n: usize,
    pub block: u32,
    pub state: State,
    /// The kinds of its errors and warnings, causes first.
    pub kinds: Vec<Kind>,
}

impl Cell {
    pub fn new(n: usize, block: u32, run: &Run) -> Cell {
        Cell { n, block, state: State::of(run), kinds: run.kinds() }
    }

    fn is_all_powers_of_two(&self) -> bool {
        self.n.is_power_of_two() && self.block.is_power_of_two()
    }
}

/// Sizes with the powers of two first, so that the runs that people usually try lie in one corner.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Axis(Vec<usize>);

impl Axis {
    pub fn new(sizes: impl IntoIterator<Item = usize>) -> Axis {
        let mut sizes: Vec<usize> = sizes.into_iter().collect();
        sizes.sort_by_key(|&size| (!size.is_power_of_two(), size));
        sizes.dedup();
        Axis(sizes)
    }

    pub fn sizes(&self) -> &[usize] {
        &self.0
    }

    fn powers(&self) -> usize {
        self.0.partition_point(|size| size.is_power_of_two())
    }

    /// Whether the size at `index` comes after a gap between the two groups.
    fn is_past_gap(&self, index: usize) -> bool {
        self.powers() > 0 && index >= self.powers()
    }

    fn digits(&self) -> usize {
        self.0.iter().map(|size| size.to_string().len()).max().unwrap_or(0)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Map {
    #[serde(skip)]
    title: String,
    lengths: Axis,
    blocks: Axis,
    /// A row of block sizes for each length.
    cells: Vec<Cell>,
}

impl Map {
    /// Runs every cell, on all cores. The map, or the error, is the same however many there are.
    pub fn survey<E: Send>(
        title: String,
        lengths: Axis,
        blocks: Axis,
        run: impl Fn(usize, u32) -> Result<Cell, E> + Sync,
    ) -> Result<Map, E> {
        let columns = blocks.0.len();
        let cells: Vec<Result<Cell, E>> = (0..lengths.0.len() * columns)
            .into_par_iter()
            .with_max_len(1)
            .map(|index| run(lengths.0[index / columns], blocks.0[index % columns] as u32))
            .collect();
        Ok(Map { title, lengths, blocks, cells: cells.into_iter().collect::<Result<_, E>>()? })
    }

    /// A small one among the worst runs, with a full block if possible. `None` if all are clean.
    pub fn example(&self) -> Option<&Cell> {
        let faulty = self.cells.iter().filter(|cell| cell.state != State::Clean);
        faulty.min_by_key(|cell| {
            (cell.state != State::Wrong, cell.n < 2 * cell.block as usize, cell.block, cell.n)
        })
    }

    fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunks(self.blocks.0.len().max(1))
    }

    /// What testing only powers of two would find, and what it would miss.
    fn lesson(&self) -> Vec<String> {
        let (corner, rest): (Vec<&Cell>, _) =
            self.cells.iter().partition(|cell| cell.is_all_powers_of_two());
        let elsewhere = if corner.is_empty() { "In all" } else { "Everywhere else" };
        let groups = [("Both powers of two", corner), (elsewhere, rest)];
        let sentences =
            groups.iter().filter(|(_, cells)| !cells.is_empty()).map(|(name, cells)| {
                let count = |state| cells.iter().filter(|cell| cell.state == state).count();
                let hidden = match count(State::Unsafe) {
                    0 => String::new(),
                    count => format!(", {count} right but unsafe"),
                };
                format!("{name}: {} of {} wrong{hidden}.", count(State::Wrong), cells.len())
            });
        sentences.collect()
    }

    /// Each kind of finding, with the number of runs that drew it.
    fn causes(&self) -> Option<String> {
        let mut runs = BTreeMap::<Kind, usize>::new();
        for kind in self.cells.iter().flat_map(|cell| &cell.kinds) {
            *runs.entry(*kind).or_default() += 1;
        }
        let causes: Vec<String> =
            runs.iter().map(|(kind, runs)| format!("{kind} in {runs}")).collect();
        (!causes.is_empty()).then(|| format!("Found: {}.", causes.join(", ")))
    }
}
