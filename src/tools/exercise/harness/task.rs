//! What an exercise's code is to compute: its data, and the right answer.

use anyhow::{Context, ensure};

use crate::base::value::{Column, Type};
use crate::base::words::counted;
use crate::reduction::data::{Sample, TrialData};
use crate::reduction::limits::MAX_BINS;
use crate::reduction::{Along, Computation, DataShape, Op};
use crate::tools::exercise::trial::Trial;

pub struct Task {
    /// With none, the teacher's own code says what is right.
    pub op: Option<Op>,
    pub ty: Type,
    pub result: Type,
    pub bins: Option<usize>,
    /// Whether each row of a matrix is reduced by itself.
    pub has_rows: bool,
    /// How many arrays it takes.
    pub inputs: usize,
}

impl Task {
    /// Of a whole input, and with the usual type for its result.
    pub fn new(op: Option<Op>, ty: Type, bins: Option<usize>) -> anyhow::Result<Task> {
        ensure!(op != Some(Op::LogLikelihood), "a log-likelihood needs a `reference`, not an `op`");
        if op == Some(Op::Histogram) {
            let bins = bins.context("a histogram needs `bins`")?;
            ensure!((1..=MAX_BINS).contains(&bins), "`bins` must be from 1 to {MAX_BINS}");
            ensure!(!ty.is_float(), "a histogram's values are its bins: give an integer `type`");
        } else {
            ensure!(bins.is_none(), "`bins` goes with op = \"histogram\"");
        }
        let is_count = bins.is_some() || op.is_some_and(Op::is_index);
        Ok(Task {
            op,
            ty,
            result: if is_count { Type::I32 } else { ty },
            bins,
            has_rows: op.is_some_and(Op::is_by_row),
            inputs: op.map_or(1, Op::inputs),
        })
    }

    /// The operation whose data it gets. A sum's suits most formulas.
    pub fn data_op(&self) -> Op {
        self.op.unwrap_or(Op::Sum)
    }

    fn source(&self, seed: u64) -> TrialData {
        let Task { ty, result, bins, .. } = *self;
        TrialData { op: Some(self.data_op()), ty, result, seed, bins: bins.unwrap_or(0) }
    }

    /// The data of a trial that names none.
    pub fn usual_shapes(&self) -> Vec<DataShape> {
        if self.op.is_some() { self.source(0).shapes() } else { vec![DataShape::Original] }
    }

    /// A column for each input. Each `variation` has values of its own.
    pub fn data(&self, trial: &Trial, variation: u64) -> Vec<Column> {
        let seed = trial.n as u64 + (variation << 32);
        let column = |vector| match trial.range {
            Some(range) => {
                let n = trial.values();
                range.values(Sample { op: self.op, ty: self.ty, seed, vector, n, width: 1 })
            }
            None => self.source(seed).column(trial.shape(), vector, trial.row_count(), trial.n),
        };
        (0..self.inputs).map(column).collect()
    }

    /// `None` where there is no operation.
    pub fn computation(&self) -> Option<Computation> {
        let along = if self.has_rows { Along::Rows } else { Along::Whole };
        Some(Computation { along, bins: self.bins, ..Computation::of(self.op?) })
    }

    /// "the sum of 3 values in 1..100"
    pub fn describe(&self, trial: &Trial) -> String {
        let mut text = counted(trial.n, if self.inputs == 2 { "pair" } else { "value" });
        if let Some(rows) = trial.rows {
            text = format!("{} of {text}", counted(rows, "row"));
        }
        if let Some(op) = self.op {
            text = format!("the {op} of {text}");
        }
        match (trial.range, trial.shape().in_brief()) {
            (Some(range), _) => format!("{text} in {range}"),
            (None, Some(shape)) => format!("{text}, {shape}"),
            (None, None) => text,
        }
    }
}
