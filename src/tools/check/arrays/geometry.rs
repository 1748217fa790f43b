//! How a grid shares out the rows and the columns, from where single blocks write and read.

use crate::base::dims::Dims;
use crate::base::words::counted;
use crate::reduction::Op;
use crate::tools::check::Role;
use crate::tools::check::infer::{HighWater, Inference};
use crate::tools::check::plan::Case;

/// How many blocks an axis gets if they stride over it.
const STRIDING_BLOCKS: usize = 3;
/// A block that takes this many elements a thread is taken to take any number.
const LONG_STEPS: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockShare {
    /// It strides over them.
    All,
    Each(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GridSide {
    pub share: BlockShare,
    /// The grid's axis that runs along it, if any does.
    pub axis: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Geometry {
    Sides {
        rows: GridSide,
        columns: GridSide,
    },
    /// Each block makes this many outputs, whatever rows they lie in.
    Flat(usize),
}

impl GridSide {
    fn blocks(self, len: usize, threads: usize) -> usize {
        match self.share {
            BlockShare::All => len.div_ceil(threads).min(STRIDING_BLOCKS),
            BlockShare::Each(each) => len.div_ceil(each),
        }
    }

    /// Of a block's `threads`, how many work on one row. Rows that are strided over get a warp.
    pub fn threads_each(self, threads: usize) -> usize {
        match self.share {
            BlockShare::All => threads.min(32),
            BlockShare::Each(rows) => threads.div_ceil(rows),
        }
    }

    /// The most that the kernel can take, if no further block would take more.
    pub fn limit(self) -> Option<usize> {
        if let (BlockShare::Each(each), None) = (self.share, self.axis) { Some(each) } else { None }
    }
}

impl Geometry {
    /// A block for each row, which is the commonest.
    pub const USUAL: Geometry = Geometry::Sides {
        rows: GridSide { share: BlockShare::Each(1), axis: Some(0) },
        columns: GridSide { share: BlockShare::All, axis: None },
    };

    /// `output` is the parameter that holds the answer, and `width` one that the kernel accepts.
    /// `None` if a probe stopped.
    pub fn of(
        inference: &Inference,
        output: usize,
        width: usize,
        widest: usize,
    ) -> Option<Geometry> {
        let plan = &inference.plan;
        let threads = plan.threads();
        let op = plan.op?;
        let probe = |width: usize, rows: usize, grid: [u32; 3]| {
            let case = Case::new(Dims([width as u32, rows as u32, 1]), Dims(grid));
            let footprint = inference.watch(&case)?;
            let read = HighWater::read_of_inputs(&footprint, plan)?;
            Some((read, HighWater::of(&footprint, &plan.params[output]).changed()))
        };
        let axes: Vec<usize> = (0..2).filter(|&axis| inference.facts.block_axes[axis]).collect();
        let has_rows = inference.has_rows();

        let mut rows = GridSide { share: BlockShare::Each(1), axis: None };
        // With no parameter for them, there are further rows only if a further block goes to one.
        let is_one_row = has_rows
            && plan.position(Role::Height).is_none()
            && probe(width, 2 * threads, [2, 1, 1])
                .is_some_and(|(read, written)| read.max(written) <= width);
        if has_rows && !is_one_row {
            let tall = 2 * threads + 1;
            let per_row = match op {
                Op::Histogram => plan.bins,
                _ => op.output_len(Some(width), width),
            };
            let written = |grid| Some(probe(width, tall, grid)?.1);
            let first = written([1, 1, 1])?;
            let rows_of = |outputs: usize| outputs.div_ceil(per_row).max(1);
            if op.is_elementwise()
                && plan.position(Role::Length).is_none()
                && axes == [0]
                && first == threads
                && written([2, 1, 1])? == 2 * threads
                && probe(width.div_ceil(2), tall, [1, 1, 1])
                    .is_some_and(|(_, outputs)| outputs == threads)
            {
                return Some(Geometry::Flat(threads));
            }
            rows = match rows_of(first) {
                all if all >= tall => {
                    GridSide { share: BlockShare::All, axis: axes.last().copied() }
                }
                each => {
                    let along_y = axes.contains(&1) && rows_of(written([1, 2, 1])?) > each;
                    let axis = if along_y { Some(1) } else { axes.first().copied() };
                    GridSide { share: BlockShare::Each(each), axis }
                }
            };
        }

        let axis = axes.into_iter().find(|&axis| Some(axis) != rows.axis);
        let long = (LONG_STEPS
            * if rows.share == BlockShare::All { threads } else { rows.threads_each(threads) })
        .next_multiple_of(width)
        .min(widest);
        // With no parameter for its rows, a block takes all of its own however few there are.
        let own_rows = match rows.share {
            BlockShare::Each(each) if plan.position(Role::Height).is_none() => each,
            _ => 1,
        };
        let taken = |grid| {
            let (read, written) = probe(long, own_rows, grid)?;
            let reached = if op.is_elementwise() { written } else { read };
            Some(reached.saturating_sub((own_rows - 1) * long))
        };
        // A kernel that crashes on a long row has a limit of its own, which the cases will meet.
        let share = match (taken([1, 1, 1]), axis) {
            (Some(first @ 1..), Some(axis)) if first < long / 4 * 3 => {
                let mut two = [1; 3];
                two[axis] = 2;
                // The distance between blocks, so that a gap or an overlap shows.
                let step = taken(two).unwrap_or(0).saturating_sub(first);
                BlockShare::Each(if step > 0 { step } else { first })
            }
            // Less than a warp's worth is a slip, and no design.
            (Some(first @ 32..), None) if first < long / 4 * 3 => BlockShare::Each(first),
            _ => BlockShare::All,
        };
        Some(Geometry::Sides { rows, columns: GridSide { share, axis } })
    }

    pub fn grid(self, size: Dims, threads: usize) -> Dims {
        let [width, height, _] = size.0.map(|side| side as usize);
        let mut grid = [1; 3];
        match self {
            Geometry::Flat(each) => grid[0] = size.count().div_ceil(each) as u32,
            Geometry::Sides { rows, columns } => {
                for (side, blocks) in
                    [(rows, rows.blocks(height, 2)), (columns, columns.blocks(width, threads))]
                {
                    side.axis.into_iter().for_each(|axis| grid[axis] = blocks as u32);
                }
            }
        }
        Dims(grid)
    }

    pub fn rows(self) -> GridSide {
        match self {
            Geometry::Sides { rows, .. } => rows,
            Geometry::Flat(_) => GridSide { share: BlockShare::All, axis: Some(0) },
        }
    }

    pub fn columns(self) -> GridSide {
        match self {
            Geometry::Sides { columns, .. } => columns,
            Geometry::Flat(each) => GridSide { share: BlockShare::Each(each), axis: Some(0) },
        }
    }

    /// As the reason for a grid.
    pub fn describe(self) -> String {
        let of = |side: GridSide, noun: &str| {
            side.axis?;
            Some(match side.share {
                BlockShare::All => {
                    format!("up to {STRIDING_BLOCKS} blocks, which stride over the {noun}s")
                }
                BlockShare::Each(1) => format!("a block for each {noun}"),
                BlockShare::Each(each) => format!("a block for every {}", counted(each, noun)),
            })
        };
        let rows = if let Geometry::Sides { rows, .. } = self { of(rows, "row") } else { None };
        let columns = of(self.columns(), if rows.is_some() { "column" } else { "element" });
        match (rows, columns) {
            (Some(rows), Some(columns)) => format!("{rows}, and {columns}"),
            (rows, columns) => {
                rows.or(columns).unwrap_or("1 block, since no other would differ".into())
            }
        }
    }
}
