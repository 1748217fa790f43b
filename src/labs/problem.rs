//! Settings resolved and checked: the data, the launch shape and the right answer.

use super::lab::LabData;
use super::{Flags, Lab, Settings, Width};
use crate::base::dims::Dims;
use crate::base::refusal::{Refusal, require};
use crate::base::value::Column;
use crate::base::words::{choices, counted};
use crate::input::Table;
use crate::reduction::data::Sample;
use crate::reduction::limits::{MAX_DIM, MAX_LEN, MAX_VALUES, check_block, check_length};
use crate::reduction::reference::Rules;
use crate::reduction::{Computation, DataShape, Model, Op, Reference, mixture};

pub const MAX_SPARE_BLOCKS: u32 = 1 << 16;

pub struct Problem {
    pub lab: &'static Lab,
    pub op: Op,
    pub n: usize,
    pub block: u32,
    pub spare_blocks: u32,
    /// Coordinates in a point; 1 where inputs are not points.
    pub dim: usize,
    /// Rows of `n` inputs each; 1 for a lab that takes no matrix.
    pub batch: usize,
    pub model: Option<Model>,
    /// `None` for the user's own data.
    pub shape: Option<DataShape>,
    /// The data in a few words: "2048 values in 0..4".
    pub description: String,
    pub reference: Reference,
    /// The input vectors. Points lie one after another in the first.
    pub columns: Vec<Column>,
}

impl Problem {
    pub fn new(lab: &'static Lab, settings: &Settings) -> Result<Problem, Refusal> {
        Problem::with_limit(lab, settings, MAX_LEN)
    }

    /// For a GPU alone, which takes longer inputs than the simulator does.
    pub fn with_limit(
        lab: &'static Lab,
        settings: &Settings,
        max_len: usize,
    ) -> Result<Problem, Refusal> {
        check_flags(lab, settings)?;
        let size = Size::resolve(lab, settings)?;
        size.check(max_len)?;

        let Size { op, n, block, spare_blocks, dim, batch } = size;
        let LabData { distribution, range, seed } = lab.data;
        let seed = settings.seed.unwrap_or(seed);
        let model = match lab.width {
            Width::Point => Some(mixture::model(settings.model.as_ref(), seed, dim)),
            Width::PerOp | Width::Row => None,
        };
        model.iter().try_for_each(|model| mixture::check_work(model, n))?;
        let shape = settings.flags.shape.unwrap_or(DataShape::Original);
        let (columns, origin) = match &settings.table {
            Some(table) => {
                (table.vectors(&vec![lab.ty; op.inputs()])?, format!("from {}", table.name()))
            }
            None => {
                shape.check(op, lab.ty)?;
                let sample =
                    |vector| Sample { op: Some(op), ty: lab.ty, seed, vector, n, width: dim };
                let vector = |index| distribution.rows(shape, sample(index), batch);
                ((0..op.inputs()).map(vector).collect(), shape.describe(&distribution, range, n))
            }
        };

        let depth = size.depth();
        let rules = Rules { result: lab.ty, depth, nan_may_vanish: false };
        let computation = Computation { model: model.clone(), ..Computation::of(op) };
        let reference =
            computation.reference(&columns, Dims([n as u32, batch as u32, 1]), rules)?;
        let noun = match (lab.width, op.inputs()) {
            (Width::Point, _) => format!("{dim}-D point"),
            (_, 1) => "value".to_owned(),
            _ => "pair".to_owned(),
        };
        let mut description = format!("{} {origin}", counted(n, &noun));
        if lab.width == Width::Row {
            description = format!("{} of {description}", counted(batch, "row"));
        }
        let shape = settings.table.is_none().then_some(shape);
        Ok(Problem {
            lab,
            op,
            n,
            block,
            spare_blocks,
            dim,
            batch,
            model,
            shape,
            description,
            reference,
            columns,
        })
    }

    /// How many numbers make each vector.
    pub fn values(&self) -> usize {
        self.n * self.dim * self.batch
    }

    /// The blocks that give each input a thread.
    pub fn blocks(&self) -> u32 {
        self.n.div_ceil(self.block as usize) as u32
    }

    /// Flags that ask for this problem, beside any seed, input and model.
    pub fn flags(&self) -> Flags {
        let defaults = self.lab.defaults;
        Flags {
            op: defaults.op.and(Some(self.op)),
            n: self.shape.and(Some(self.n)),
            block: Some(self.block),
            spare_blocks: defaults.spare_blocks.and(Some(self.spare_blocks)),
            dim: defaults.dim.and(Some(self.dim)),
            batch: defaults.batch.and(self.shape).and(Some(self.batch)),
            shape: self.shape.filter(|&shape| shape != DataShape::Original),
        }
    }
}

/// Refuses what the lab would otherwise have to ignore.
fn check_flags(lab: &Lab, settings: &Settings) -> Result<(), Refusal> {
    let Settings { flags, table, model, .. } = settings;
    let name = lab.name;
    type Takes = fn(&Lab) -> bool;
    let specific: [(&str, bool, Takes); 4] = [
        ("--spare-blocks", flags.spare_blocks.is_some(), |lab| lab.defaults.spare_blocks.is_some()),
        ("--dim", flags.dim.is_some(), |lab| lab.width == Width::Point),
        ("--batch", flags.batch.is_some(), |lab| lab.width == Width::Row),
        ("--model", model.is_some(), |lab| lab.width == Width::Point),
    ];
    for (flag, given, takes) in specific {
        require(!given || takes(lab), || {
            let takers = choices(super::LABS.iter().filter(|lab| takes(lab)).map(|lab| lab.name));
            format!("{name} does not take {flag}; it belongs to {takers}")
        })?;
    }
    if let Some(op) = flags.op {
        require(lab.ops.contains(&op), || {
            let ops = choices(lab.ops.iter().map(|op| op.name()));
            format!("{name} does not take --op {op}; it computes {ops}")
        })?;
    }
    require(flags.shape != Some(DataShape::Nan) || lab.ty.is_float(), || {
        format!("{name} does not take --data nan; its values are integers")
    })?;
    require(flags.shape.is_none() || table.is_none(), || {
        "--data generates the input, so it cannot go with data of your own".to_owned()
    })
}

/// A table is the matrix. A single column is one row, unless a flag cuts it into several.
fn matrix_shape(table: &Table, flags: Flags) -> Result<Flags, Refusal> {
    let values = table.rows() * table.columns();
    let n = match (flags.n, flags.batch) {
        _ if table.columns() > 1 => table.columns(),
        (Some(n), _) => n,
        (None, rows) => values / rows.unwrap_or(1).max(1),
    };
    let batch = flags.batch.unwrap_or(values / n.max(1));
    let n_asked = flags.n.unwrap_or(n);
    require(n_asked == n && n.checked_mul(batch) == Some(values), || {
        let has = match table.columns() {
            1 => counted(values, "number"),
            columns => format!("{} of {columns}", counted(table.rows(), "row")),
        };
        format!("{} has {has}, which does not fit --n and --batch; leave them out", table.name())
    })?;
    Ok(flags.n(n).batch(batch))
}

struct Size {
    op: Op,
    n: usize,
    block: u32,
    spare_blocks: u32,
    dim: usize,
    batch: usize,
}

impl Size {
    /// The user's data and model settle the length and the dimension, and flags must agree.
    fn resolve(lab: &Lab, settings: &Settings) -> Result<Size, Refusal> {
        let mut flags = settings.flags;
        if let Some(table) = &settings.table
            && lab.width == Width::Row
        {
            flags = matrix_shape(table, flags)?;
        } else if let Some(table) = &settings.table {
            let name = table.name();
            let rows = table.rows();
            let columns = table.columns();
            let n = *flags.n.get_or_insert(rows);
            require(n == rows, || {
                format!("--n is {n}, but {name} has {rows} rows; leave --n out")
            })?;
            let wanted = lab.columns(&flags).unwrap_or(columns);
            require(columns == wanted, || {
                format!("{} needs {wanted} numbers a row, but {name} has {columns}", lab.name)
            })?;
            flags.dim = lab.defaults.dim.and(Some(columns));
        }
        if let Some(model) = &settings.model {
            let dim = *flags.dim.get_or_insert(model.dim());
            require(dim == model.dim(), || {
                format!("the model has dimension {}, but the points have {dim}", model.dim())
            })?;
        }
        let flags = flags.or(lab.defaults);
        Ok(Size {
            op: flags.op.unwrap_or(lab.ops[0]),
            n: flags.n.expect("every lab has a default length"),
            block: flags.block.expect("every lab has a default block size"),
            spare_blocks: flags.spare_blocks.unwrap_or(0),
            dim: flags.dim.unwrap_or(1),
            batch: flags.batch.unwrap_or(1),
        })
    }

    /// The most additions that one input may pass through, in any kernel that fits the driver.
    fn depth(&self) -> usize {
        let across_blocks = match self.op {
            // These merge blocks in a tree or in f64, but a tuned thread takes many inputs in turn.
            Op::Variance | Op::LogLikelihood => self.n / 4096,
            _ => self.n.div_ceil(self.block as usize),
        };
        self.block as usize + across_blocks + 32
    }

    fn check(&self, max_len: usize) -> Result<(), Refusal> {
        let &Size { n, block, spare_blocks, dim, batch, .. } = self;
        check_block(block.into())?;
        check_length(n, max_len)?;
        require(batch > 0, || "--batch is 0, but a matrix has at least 1 row".to_owned())?;
        require(n.saturating_mul(batch) <= max_len, || {
            format!("{batch} rows of {n} are past the limit of {max_len} elements; use fewer rows")
        })?;
        require(spare_blocks <= MAX_SPARE_BLOCKS, || {
            format!("--spare-blocks is {spare_blocks}, past the limit of {MAX_SPARE_BLOCKS}")
        })?;
        require((1..=MAX_DIM).contains(&dim), || {
            format!("the points have dimension {dim}; it must be from 1 to {MAX_DIM}")
        })?;
        let max_values = max_len.saturating_mul(MAX_VALUES / MAX_LEN);
        require(n.saturating_mul(dim) <= max_values, || {
            format!(
                "{n} points of dimension {dim} are past the limit of {max_values} coordinates; \
                 use fewer points"
            )
        })
    }
}
