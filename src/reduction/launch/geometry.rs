//! The sizes that a kernel can be told, and how its grid shares them out.

use crate::base::dims::Dims;
use crate::base::words::counted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub columns: Side,
    pub rows: Side,
    pub layers: Side,
    /// Blocks take the elements in order, whatever rows they lie in. `columns` says how many.
    pub is_flat: bool,
    /// Each block reads whole rows for its few columns, so the work grows with the width's square.
    pub is_quadratic: bool,
}

/// One dimension of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Side {
    pub share: BlockShare,
    /// The grid's axis that runs along it, if any does.
    pub axis: Option<usize>,
}

/// How much of a side one block takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockShare {
    /// Any number of blocks take it all, by striding.
    All,
    Each(usize),
}

impl Side {
    /// One block takes the whole of it.
    pub const WHOLE: Side = Side { share: BlockShare::All, axis: None };

    pub fn each(share: usize, axis: usize) -> Side {
        Side { share: BlockShare::Each(share), axis: Some(axis) }
    }

    pub fn share(self) -> Option<usize> {
        if let BlockShare::Each(each) = self.share { Some(each) } else { None }
    }

    /// How many of a grid's blocks lie along it.
    pub fn blocks(self, grid: Dims) -> usize {
        self.axis.map_or(1, |axis| grid.0[axis] as usize)
    }

    /// The axis and the share, if a longer side needs more blocks.
    pub fn tiling(self) -> Option<(usize, usize)> {
        self.axis.zip(self.share())
    }

    /// The most that the kernel can take, if no further block would take more.
    pub fn limit(self) -> Option<usize> {
        self.share().filter(|_| self.axis.is_none())
    }
}

impl Geometry {
    /// An odd number, so that the blocks' shares differ.
    pub const STRIDING_BLOCKS: usize = 3;

    /// For an input of one row.
    pub const fn line(columns: Side) -> Geometry {
        Geometry {
            columns,
            rows: Side::WHOLE,
            layers: Side::WHOLE,
            is_flat: false,
            is_quadratic: false,
        }
    }

    /// Each side, with its length in an input of this size.
    pub fn sides(self, size: Dims) -> [(Side, usize); 3] {
        let [width, height, depth] = size.0.map(|side| side as usize);
        match self.is_flat {
            true => [(self.columns, size.count()), (Side::WHOLE, 1), (Side::WHOLE, 1)],
            false => [(self.columns, width), (self.rows, height), (self.layers, depth)],
        }
    }

    /// Of a block's `threads`, how many work on one row. Rows that are strided over get a warp.
    pub fn threads_per_row(self, threads: usize) -> usize {
        match (self.rows.share, self.rows.axis) {
            (BlockShare::Each(rows), _) => threads.div_ceil(rows),
            (BlockShare::All, Some(_)) => threads.min(32),
            (BlockShare::All, None) => threads,
        }
    }

    /// The grid that covers an input of this size.
    pub fn grid(self, size: Dims, threads: usize) -> Dims {
        let mut grid = [1u32; 3];
        // A striding block that would start past the end is not launched.
        for ((side, len), step) in self.sides(size).into_iter().zip([threads, 2, 2]) {
            let blocks = match side.share {
                BlockShare::All => len.div_ceil(step).min(Geometry::STRIDING_BLOCKS),
                BlockShare::Each(each) => len.div_ceil(each),
            };
            if let Some(axis) = side.axis {
                grid[axis] = grid[axis].saturating_mul(blocks as u32);
            }
        }
        Dims(grid)
    }

    /// Whether this size needs all of `grid`, and no more.
    pub fn fills(self, grid: Dims, size: Dims) -> bool {
        let needed = self.grid(size, 1);
        let mut tilings = self.sides(size).into_iter().filter_map(|(side, _)| side.tiling());
        tilings.all(|(axis, _)| needed.0[axis] == grid.0[axis])
    }

    /// How many elements of an input of this size the blocks of `grid` take.
    pub fn covered(self, grid: Dims, size: Dims) -> usize {
        let taken = |(side, len): (Side, usize)| {
            side.share().map_or(len, |share| len.min(share.saturating_mul(side.blocks(grid))))
        };
        self.sides(size).into_iter().map(taken).product()
    }

    /// Whether any grid covers any size.
    pub fn suits_any_grid(self) -> bool {
        [self.columns, self.rows, self.layers].iter().all(|side| side.tiling().is_none())
    }

    /// As the reason for a grid.
    pub fn describe(self, is_line: bool) -> String {
        let across = if is_line || self.is_flat { "element" } else { "column" };
        let sides = [(self.rows, "row"), (self.columns, across)].into_iter();
        let parts =
            sides.filter(|(side, _)| side.axis.is_some()).map(|(side, noun)| match side.share {
                BlockShare::All => {
                    format!(
                        "up to {} blocks, which stride over the {noun}s",
                        Geometry::STRIDING_BLOCKS
                    )
                }
                BlockShare::Each(1) => format!("a block for each {noun}"),
                BlockShare::Each(each) => format!("a block for every {}", counted(each, noun)),
            });
        let said = parts.reduce(|rows, columns| format!("{rows}, and {columns}"));
        said.unwrap_or("1 block, since no other would read anything new".into())
    }
}

/// The sizes that a kernel's parameters and grid can express.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Domain {
    pub widths: Steps,
    pub heights: Steps,
    /// One number gives both the width and the height.
    pub is_square: bool,
    /// How many elements a length or a width counts as one: 4 if it counts `float4`s.
    pub group: usize,
    /// How much of a row one striding block takes, in a case with nothing awkward about it.
    pub easy_width: usize,
    /// The widest row that the kernel's own arrays have room for, if there is a limit.
    pub capacity: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steps {
    Every(usize),
    Only(usize),
}

impl Steps {
    /// The least that is at least `len`, or else the only one.
    pub fn nearest(self, len: usize) -> usize {
        match self {
            Steps::Every(step) => len.max(1).div_ceil(step).saturating_mul(step),
            Steps::Only(only) => only,
        }
    }
}

impl Domain {
    pub const LINE: Domain = Domain {
        widths: Steps::Every(1),
        heights: Steps::Only(1),
        is_square: false,
        group: 1,
        easy_width: 1024,
        capacity: None,
    };
    pub const MATRIX: Domain = Domain { heights: Steps::Every(1), ..Domain::LINE };
    pub const SQUARE: Domain = Domain { is_square: true, ..Domain::MATRIX };

    pub fn is_line(self) -> bool {
        self.heights == Steps::Only(1)
    }

    pub fn only_width(self) -> Option<usize> {
        if let Steps::Only(width) = self.widths { Some(width) } else { None }
    }

    pub fn nearest(self, [width, height, depth]: [usize; 3]) -> Dims {
        let width = self.widths.nearest(width);
        let height = if self.is_square { width } else { self.heights.nearest(height) };
        Dims([width, height, depth].map(|side| side.try_into().unwrap_or(u32::MAX)))
    }

    pub fn contains(self, size: Dims) -> bool {
        self.nearest(size.0.map(|side| side as usize)) == size
    }
}
