//! How to launch one kernel and read its answer, at any size.

use std::sync::Arc;

use super::case::Case;
use super::geometry::{Domain, Geometry, Side};
use super::param::Param;
use super::role::{Role, Start};
use crate::base::dims::Dims;
use crate::base::refusal::Refusal;
use crate::base::source::Sources;
use crate::base::value::{Type, Value};
use crate::device;
use crate::device::Kernel;
use crate::input::{Number, Table};
use crate::reduction::host::OutputLayout;
use crate::reduction::limits::MAX_BLOCK;
use crate::reduction::reference::OutOfRange;
use crate::reduction::{Along, Computation, DataShape, Model, Op};

pub type Result<T> = std::result::Result<T, Error>;

/// Why a case has no run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No kernel with this output could be right on this data.
    #[error(transparent)]
    OutOfRange(#[from] OutOfRange),
    /// An array whose length is a guess would have to be longer than can be simulated.
    #[error("{0}")]
    TooLong(String),
    #[error("how far it reaches into its arrays depends on what they hold")]
    Unfitted,
    #[error("its own `assert` refuses every launch that was tried")]
    AlwaysAsserts,
    #[error("it is not clear what size suits this launch")]
    NoSize,
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Device(#[from] device::Error),
}

#[derive(Clone)]
pub struct LaunchSpec {
    pub name: String,
    pub kernel: Kernel,
    pub sources: Sources,
    /// With neither this nor a serial version, only memory, races and barriers are checked.
    pub computation: Option<Computation>,
    pub serial: Option<Kernel>,
    pub params: Vec<Param>,
    pub domain: Domain,
    pub geometry: Geometry,
    /// The grid at every size, in place of the one that covers it.
    pub grid: Option<Dims>,
    pub block: Dims,
    /// Bytes of dynamic shared memory: those that are stated, or else those that it has touched.
    pub shared: Option<usize>,
    pub shared_touched: usize,
    /// Where the partials of an answer lie, if the host folds them.
    pub layout: OutputLayout,
    pub start: Start,
    /// The user's own data, and the seed of any other.
    pub table: Option<Arc<Table>>,
    pub seed: u64,
}

impl LaunchSpec {
    /// One block over one row, with nothing to judge it by.
    pub fn new(name: String, kernel: Kernel, sources: Sources, params: Vec<Param>) -> LaunchSpec {
        LaunchSpec {
            name,
            kernel,
            sources,
            computation: None,
            serial: None,
            params,
            domain: Domain::LINE,
            geometry: Geometry::line(Side::WHOLE),
            grid: None,
            block: 1.into(),
            shared: None,
            shared_touched: 0,
            layout: OutputLayout::Slots,
            start: Start::Identity,
            table: None,
            seed: 1,
        }
    }

    /// The same launch, with a change to what it computes.
    pub fn computing(&self, change: impl FnOnce(&mut Computation)) -> LaunchSpec {
        let mut changed = self.clone();
        if let Some(computation) = &mut changed.computation {
            change(computation);
        }
        changed
    }

    pub fn op(&self) -> Option<Op> {
        self.computation.as_ref().map(|computation| computation.op)
    }

    pub fn along(&self) -> Along {
        self.computation.as_ref().map_or(Along::Whole, |computation| computation.along)
    }

    pub fn bins(&self) -> Option<usize> {
        self.computation.as_ref()?.bins
    }

    pub fn model(&self) -> Option<&Model> {
        self.computation.as_ref()?.model.as_ref()
    }

    /// Values in one input: a point's coordinates, or else 1.
    pub fn dim(&self) -> usize {
        self.model().map_or(1, Model::dim)
    }

    /// Whether there is anything to compare its result with.
    pub fn is_judged(&self) -> bool {
        self.computation.is_some() || self.serial.is_some()
    }

    pub fn identity(&self, ty: Type) -> Value {
        self.op().unwrap_or(Op::Sum).identity(ty)
    }

    /// For sizing cases. A file may ask for a block that CUDA refuses, and the launch will say so.
    pub fn threads(&self) -> usize {
        self.block.count().clamp(1, MAX_BLOCK as usize)
    }

    pub fn position(&self, role: Role) -> Option<usize> {
        self.params.iter().position(|param| param.role == Some(role))
    }

    pub fn has(&self, role: Role) -> bool {
        self.position(role).is_some()
    }

    /// Whether it is told how long a row is, and has as many rows as its grid takes.
    pub fn takes_rows_from_grid(&self) -> bool {
        let is_told = self.has(Role::Height) || self.has(Role::Length) || self.domain.is_square;
        !self.domain.is_line() && !is_told
    }

    /// The grid's axis and a block's rows, if those alone say how many rows there are.
    pub fn rows_from_grid(&self) -> Option<(usize, usize)> {
        self.geometry.rows.tiling().filter(|_| self.takes_rows_from_grid())
    }

    pub fn arrays(&self) -> impl Iterator<Item = &Param> + Clone {
        self.params.iter().filter(|param| param.is_array())
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Param> + Clone {
        self.params.iter().filter(|param| param.is_input())
    }

    pub fn results(&self) -> impl Iterator<Item = &Param> + Clone {
        self.params.iter().filter(|param| param.is_result())
    }

    /// Its launch for an input of this size, on the plainest data.
    pub fn case(&self, size: Dims) -> Case {
        let is_split = matches!(self.along(), Along::Rows | Along::Columns);
        let step = self.threads() * self.domain.group;
        Case {
            size,
            grid: self.grid.unwrap_or_else(|| self.geometry.grid(size, step)),
            block: self.block,
            shared: self.shared,
            data: Some(DataShape::Original),
            schedule: None,
            is_second_launch: false,
            is_by_rows: is_split || (self.serial.is_some() && !self.domain.is_line()),
        }
    }

    /// What is passed for a role that neither the data nor a type decides.
    pub fn number(&self, role: Role, case: &Case) -> Option<Number> {
        let count = match role {
            Role::Number(number) => return Some(number),
            Role::Length => case.n() / self.domain.group,
            Role::Width => case.width() / self.domain.group,
            Role::Height => case.height(),
            Role::Depth => case.size.0[2] as usize,
            Role::Bins => self.bins().unwrap_or(0),
            Role::Blocks => case.grid.count(),
            Role::Threads => case.block.count(),
            Role::Dim => self.dim(),
            Role::Components => self.model().map_or(0, |model| model.weights.len()),
            _ => return None,
        };
        Some(Number::Integer(count as i128))
    }
}
