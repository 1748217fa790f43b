//! How to launch one kernel and read its answer, at any length.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::arrays::ArrayJob;
use super::signature::Param;
use super::{Role, Start};
use crate::base::dims::Dims;
use crate::base::source::Sources;
use crate::base::words::counted;
use crate::device::Kernel;
use crate::input::Table;
use crate::reduction::host::OutputLayout;
use crate::reduction::limits::MAX_BLOCK;
use crate::reduction::{DataShape, Model, Op};

/// The most elements that one load takes.
const MAX_VECTOR: usize = 16;

#[derive(Clone)]
pub struct Plan {
    pub name: String,
    pub kernel: Kernel,
    pub sources: Sources,
    pub op: Option<Op>,
    pub params: Vec<Param>,
    pub block: Dims,
    pub shared: usize,
    pub coverage: Coverage,
    /// For a tiled kernel, how many rows or columns a block takes along the grid's x and y, where
    /// that was measured.
    pub share: Option<[u32; 2]>,
    /// The size of its dynamic shared memory is a guess, and grows to fit.
    pub is_shared_guessed: bool,
    /// How many elements the length parameter counts as one: 4 if it counts `float4`s.
    pub group: usize,
    pub layout: OutputLayout,
    pub start: Start,
    pub bins: usize,
    /// For a histogram whose values are not their own bins: the bin of each value that it takes, or
    /// `None` for one that it leaves out.
    pub binning: Option<Arc<Binning>>,
    /// Values in one input: a point's coordinates, or else 1.
    pub dim: usize,
    pub model: Option<Model>,
    pub table: Option<Arc<Table>>,
    pub seed: u64,
    /// Set for each case, if the result is an array or an index.
    pub array: Option<ArrayJob>,
    /// The kernel first runs on other data.
    pub is_launched_before: bool,
    /// Each generated array of integers holds every index once.
    pub has_distinct_indices: bool,
}

pub type Binning = BTreeMap<i128, Option<usize>>;

/// How the blocks share out the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// Any grid reads it all.
    Strided,
    /// Each block reads this many elements.
    Span(usize),
    /// The kernel takes a width and a height.
    Tiled(Tiling),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tiling {
    Tiles,
    /// The grid's x runs along the height.
    Transposed,
    Rows,
    Columns,
    /// A thread for each element, as if the input had one dimension.
    Flat,
}

/// A buffer's length in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// `first` with one block, and `step` more with each further block.
    Blocks { first: usize, step: usize },
    /// Up to `step` for each block, of which only one for every `per` inputs is written.
    Guarded { step: usize, per: usize },
    /// As long as the input.
    Input,
    /// What the kernel writes may depend on the data, so the larger of `Blocks` and `Input`.
    Roomy { first: usize, step: usize },
}

/// One run of the kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Case {
    pub size: Dims,
    pub grid: Dims,
    /// `None` for the user's own data.
    pub data: Option<DataShape>,
    pub schedule: Option<u64>,
    /// Its width is that of a row, which has an answer of its own.
    pub is_by_rows: bool,
}

impl Plan {
    /// For sizing cases. A file may ask for a block that CUDA refuses, and the launch will say so.
    pub fn threads(&self) -> usize {
        self.block.count().clamp(1, MAX_BLOCK as usize)
    }

    pub fn position(&self, role: Role) -> Option<usize> {
        self.params.iter().position(|param| param.role == Some(role))
    }

    pub fn scratch(&self) -> Vec<usize> {
        (0..self.params.len()).filter(|&at| self.params[at].role == Some(Role::Scratch)).collect()
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Param> {
        self.params.iter().filter(|param| param.has(Role::is_input))
    }

    pub fn results(&self) -> impl Iterator<Item = &Param> {
        self.params.iter().filter(|param| param.has(Role::is_result))
    }

    /// The elements that one block takes, or one step of a strided block.
    pub fn span(&self) -> usize {
        if let Coverage::Span(span) = self.coverage { span } else { self.threads() * self.group }
    }

    fn share(&self) -> [u32; 2] {
        let Dims([x, y, _]) = self.block;
        let usual = match self.coverage {
            Coverage::Tiled(Tiling::Rows | Tiling::Columns) => [1, 1],
            Coverage::Tiled(Tiling::Flat) => [self.threads() as u32, 1],
            _ => [x, y],
        };
        self.share.unwrap_or(usual).map(|share| share.max(1))
    }

    /// A width and a height that keep every thread of one block busy.
    pub fn tile(&self) -> [u32; 2] {
        const WARP: u32 = 32;
        const LONG_ROW: u32 = 256;
        let [x, y] = self.share();
        match self.coverage {
            Coverage::Tiled(Tiling::Transposed) => [y, x],
            Coverage::Tiled(Tiling::Rows) if x >= WARP => [WARP, x],
            Coverage::Tiled(Tiling::Rows) => [self.block.0[0].max(LONG_ROW), x],
            Coverage::Tiled(Tiling::Columns) if x >= WARP => [x, WARP],
            Coverage::Tiled(Tiling::Columns) => [x, self.threads() as u32],
            _ => [x, y],
        }
    }

    /// The grid that reads the input in one step.
    pub fn covering(&self, size: Dims) -> Dims {
        let Dims([width, height, depth]) = size;
        let [x, y] = self.share();
        let layers = depth.div_ceil(self.block.0[2].max(1));
        Dims(match self.coverage {
            Coverage::Tiled(Tiling::Tiles) => [width.div_ceil(x), height.div_ceil(y), layers],
            Coverage::Tiled(Tiling::Transposed) => [height.div_ceil(x), width.div_ceil(y), layers],
            Coverage::Tiled(Tiling::Rows) => [(height * depth).div_ceil(x), 1, 1],
            Coverage::Tiled(Tiling::Columns) => [width.div_ceil(x), 1, 1],
            Coverage::Tiled(Tiling::Flat) => [size.count().div_ceil(x as usize) as u32, 1, 1],
            _ => [size.count().div_ceil(self.span()) as u32, 1, 1],
        })
    }

    /// A case with nothing awkward about it: each of its blocks is full.
    pub fn full_blocks(&self, blocks: u32) -> Case {
        let [width, height] = self.tile();
        let depth = if self.position(Role::Depth).is_some() { self.block.0[2] } else { 1 };
        let size = match self.coverage {
            // Several steps, so that each block has work even if it loads vectors.
            Coverage::Strided => {
                let steps = if self.group > MAX_VECTOR { 1 } else { MAX_VECTOR };
                Dims::from(blocks * (steps * self.span()) as u32)
            }
            Coverage::Span(span) => Dims::from(blocks * span as u32),
            Coverage::Tiled(Tiling::Transposed | Tiling::Rows) => {
                Dims([width, height * blocks, depth])
            }
            Coverage::Tiled(_) => Dims([width * blocks, height, depth]),
        };
        Case::new(size, blocks.into())
    }

    /// The value of a parameter that gives one of the input's dimensions.
    pub fn dimension(&self, role: Role, size: Dims) -> Option<usize> {
        match role {
            Role::Length => Some(size.count() / self.group),
            Role::Width => Some(size.0[0] as usize),
            Role::Height => Some(size.0[1] as usize),
            Role::Depth => Some(size.0[2] as usize),
            _ => None,
        }
    }
}

impl Extent {
    pub fn fixed(len: usize) -> Extent {
        Extent::Blocks { first: len, step: 0 }
    }

    pub fn len(self, case: &Case) -> usize {
        match self {
            Extent::Blocks { first, step } => {
                step.saturating_mul(case.grid.count().saturating_sub(1)).saturating_add(first)
            }
            Extent::Guarded { step, per } => case.n().div_ceil(per).min(step * case.grid.count()),
            Extent::Input => case.n(),
            Extent::Roomy { first, step } => Extent::Blocks { first, step }.len(case).max(case.n()),
        }
    }

    /// Whether more blocks need more of it.
    pub fn grows(self) -> bool {
        !matches!(self, Extent::Blocks { step: 0, .. })
    }
}

impl Default for Extent {
    fn default() -> Extent {
        Extent::fixed(1)
    }
}

impl Case {
    pub fn new(size: Dims, grid: Dims) -> Case {
        Case { size, grid, data: Some(DataShape::Original), schedule: None, is_by_rows: false }
    }

    pub fn with(self, data: DataShape) -> Case {
        Case { data: Some(data), ..self }
    }

    /// Whether the two differ only in their data and schedule.
    pub fn is_launch_of(&self, other: &Case) -> bool {
        (self.size, self.grid) == (other.size, other.grid)
    }

    pub fn n(&self) -> usize {
        self.size.count()
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sized = |dims: Dims, noun| match dims.is_flat() {
            true => counted(dims.count(), noun),
            false => format!("{dims} {noun}s"),
        };
        let input = match self.size.0 {
            [width, rows, 1] if self.is_by_rows => {
                format!("{} of {width}", counted(rows as usize, "row"))
            }
            _ => sized(self.size, "element"),
        };
        write!(f, "{input} in {}", sized(self.grid, "block"))?;
        if let Some(shape) = self.data.and_then(DataShape::in_brief) {
            write!(f, ", {shape}")?;
        }
        self.schedule.map_or(Ok(()), |seed| write!(f, ", on schedule {seed}"))
    }
}
