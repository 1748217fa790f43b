//! What the user has settled. Whatever is `None` is inferred, or varied.

use std::sync::Arc;

use super::error::Result;
use crate::base::dims::Dims;
use crate::base::refusal::require;
use crate::base::value::Type;
use crate::compiler::Unit;
use crate::input::Table;
use crate::reduction::launch::{Assignment, Start};
use crate::reduction::limits::{MAX_BINS, MAX_LEN, check_block, check_length};
use crate::reduction::{Along, DataShape, Model, Op};

#[derive(Clone, Debug, Default)]
pub struct CheckRequest {
    /// Without one, only memory, races and barriers are checked.
    pub op: Option<Op>,
    /// The operation gives one answer for each row, or for each column.
    pub along: Option<Along>,
    /// A serial version of the kernel, in place of an operation.
    pub reference: Option<Unit>,
    /// A name, with or without its namespaces and template arguments.
    pub kernel: Option<String>,
    /// The type of the input's elements.
    pub ty: Option<Type>,
    pub args: Vec<Assignment>,
    pub n: Option<usize>,
    /// The width, height and depth, for a kernel that takes them in place of a length.
    pub size: Option<Dims>,
    pub grid: Option<Dims>,
    pub block: Option<Dims>,
    pub shared: Option<usize>,
    pub out_len: Option<usize>,
    pub out_init: Option<Start>,
    pub bins: Option<usize>,
    pub input: Option<Arc<Table>>,
    pub data: Option<DataShape>,
    pub seed: Option<u64>,
    pub schedule: Option<u64>,
    /// For a log-likelihood.
    pub dim: Option<usize>,
    pub model: Option<Model>,
}

impl CheckRequest {
    /// The input's size, if a flag or the data settles it.
    pub fn fixed_size(&self) -> Option<Dims> {
        let n = self.n.or(self.input.as_ref().map(|table| table.rows()));
        self.size.or(n.map(|n| Dims::from(n as u32)))
    }

    /// Whether the input is taken as a matrix, though it may have just one row.
    pub fn is_of_matrix(&self) -> bool {
        self.along.is_some() || self.op.is_some_and(Op::is_by_row)
    }

    /// Whether there is anything to compare a result with.
    pub fn judges_value(&self) -> bool {
        self.op.is_some() || self.reference.is_some()
    }

    /// Whether it says anything of the launch or the data, which a whole program makes for itself.
    pub fn describes_launch(&self) -> bool {
        let given = [
            self.reference.is_some(),
            self.kernel.is_some(),
            self.ty.is_some(),
            !self.args.is_empty(),
            self.block.is_some(),
            self.shared.is_some(),
            self.out_init.is_some(),
            self.bins.is_some(),
            self.data.is_some(),
            self.seed.is_some(),
            self.dim.is_some(),
            self.model.is_some(),
        ];
        self.replaces_launch() || given.contains(&true)
    }

    /// Whether it asks for another launch than the file's own.
    pub(super) fn replaces_launch(&self) -> bool {
        self.fixed_size().is_some() || self.grid.is_some() || self.out_len.is_some()
    }

    /// What is left without the operation and the roles. The launch is kept for a kernel that was
    /// named, or that `is_meant`.
    pub(super) fn without_operation(&self, is_meant: bool) -> CheckRequest {
        let any = CheckRequest { seed: self.seed, schedule: self.schedule, ..Default::default() };
        if self.kernel.is_none() && !is_meant {
            return any;
        }
        let CheckRequest { n, size, grid, block, shared, .. } = *self;
        CheckRequest { kernel: self.kernel.clone(), n, size, grid, block, shared, ..any }
    }

    /// Refuses what no kernel could be run with.
    pub fn validate(&self) -> Result<()> {
        require(self.op.is_none() || self.reference.is_none(), || {
            "--reference says what the kernel computes, so it cannot go with --op".into()
        })?;
        let can_be_split = self.judges_value() && self.op != Some(Op::LogLikelihood);
        require(self.along.is_none() || can_be_split, || {
            format!("--rows and --columns go with an --op other than {}", Op::LogLikelihood)
        })?;
        let rows = self.input.as_ref().map(|table| table.rows());
        let lengths: Vec<usize> =
            [self.n, self.size.map(Dims::count), rows].into_iter().flatten().collect();
        for &n in &lengths {
            check_length(n, MAX_LEN)?;
            require(n == lengths[0], || {
                format!("the length is given as both {} and {n}", lengths[0])
            })?;
        }
        self.block.map(check_block).transpose()?;
        if let Some(grid) = self.grid {
            require(grid.count() > 0, || {
                format!("--grid is {grid}, but a launch needs at least 1 block")
            })?;
        }
        for (flag, count, most) in
            [("--out-len", self.out_len, MAX_LEN), ("--bins", self.bins, MAX_BINS)]
        {
            let is_in_range = count.is_none_or(|count| (1..=most).contains(&count));
            require(is_in_range, || format!("{flag} must be from 1 to {most}"))?;
        }
        let can_have_bins = self.op == Some(Op::Histogram);
        require(self.bins.is_none() || can_have_bins, || "--bins goes with --op histogram".into())?;
        let has_model = self.dim.is_some() || self.model.is_some();
        let misplaced = || format!("--dim and --model go with --op {}", Op::LogLikelihood);
        require(self.op == Some(Op::LogLikelihood) || !has_model, misplaced)?;
        require(self.input.is_none() || self.data.is_none(), || {
            "--data generates the input, so it cannot go with data of your own".into()
        })?;
        Ok(())
    }
}
