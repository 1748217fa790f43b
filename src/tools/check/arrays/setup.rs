//! Everything that is settled before the search: from a size to the plan and the case for it.

use super::contract::Widths;
use super::geometry::{BlockShare, Geometry};
use super::{ArrayJob, serial};
use crate::base::dims::Dims;
use crate::engine::sim::MAX_SHARED_BYTES;
use crate::reduction::host::OutputLayout;
use crate::reduction::limits::MAX_BLOCK;
use crate::reduction::reference::Affine;
use crate::reduction::{DataShape, Op};
use crate::tools::check::error::Result;
use crate::tools::check::infer::{Inference, Lengths};
use crate::tools::check::plan::{Case, Extent, Plan};
use crate::tools::check::signature::{LengthBounds, ParamKind};
use crate::tools::check::{CaseRun, Role, Unclear};

#[derive(Clone)]
pub struct ArraySetup<'a> {
    pub inference: Inference<'a>,
    pub job: ArrayJob,
    pub geometry: Geometry,
    pub widths: Widths,
    /// The width, if no parameter gives one.
    pub only_width: Option<usize>,
    /// A width with nothing awkward about it.
    pub easy_width: usize,
    /// A scan's first pass scans each block's share by itself.
    pub segment: Option<usize>,
}

impl Inference<'_> {
    pub(super) fn has_rows(&self) -> bool {
        self.request.by_rows()
            || self.has_row_a_block
            || self.lengths == Lengths::Squares
            || self.plan.position(Role::Height).is_some()
    }

    /// The block for a usual width, if the file's launch takes its block from the width, and the
    /// width from its caller.
    pub fn block_by_width(&self) -> Option<Dims> {
        let block = |width| self.configuration_at(Dims([width, 4, 1])).block;
        let is_ours = self.request.block.is_none() && self.candidate.owns_its_launches();
        let follows_width = self.launched_size().is_none() && block(64) != block(512);
        if self.request.is_for_arrays() && is_ours && follows_width { block(256) } else { None }
    }

    pub(super) fn sizes_block_by_width(&self) -> bool {
        self.block_by_width().is_some()
    }
}

impl<'a> ArraySetup<'a> {
    pub fn new(inference: &Inference<'a>, block: Dims) -> Result<ArraySetup<'a>> {
        let mut inference = inference.clone();
        inference.plan.block = block;
        if inference.plan.op.is_some() && inference.fit_length_to_block().is_some() {
            inference.has_row_a_block = !inference.is_single_block;
        }
        let mut sources = inference.candidate.subject.serial.iter();
        let serial = sources.find_map(|source| source.version_of(&inference.plan.kernel));
        if serial.is_none() && inference.plan.op.is_none() {
            return Err(Unclear::misfit("the reference takes other parameters").into());
        }
        let epsilon = inference.passed_epsilon().unwrap_or(Affine::EPSILON);
        let mut setup = ArraySetup {
            job: ArrayJob { row_len: None, epsilon, serial },
            geometry: Geometry::USUAL,
            widths: Widths::of(&inference),
            only_width: None,
            easy_width: inference.plan.threads(),
            segment: None,
            inference,
        };
        let alternatives = match setup.inference.plan.op {
            Some(op) => setup.for_operation(op)?,
            None => setup.for_serial_version()?,
        };
        let is_right = |one: &&ArraySetup| one.easy_run().is_ok_and(|trial| trial.run.correct);
        let right = if alternatives.len() > 1 { alternatives.iter().find(is_right) } else { None };
        let mut setup = right.unwrap_or(&alternatives[0]).clone();
        if right.is_none()
            && setup.job.serial.is_some()
            && !setup.is_launch_stated()
            && alternatives.len() > 1
        {
            let why =
                "it is wrong on each grid that was tried, and none is known to be the one meant";
            setup.inference.doubt =
                Some(Unclear::new(why, "give --n or --size, with --grid and --block"));
        }
        setup.state_assumptions();
        Ok(setup)
    }

    pub fn follows_file(&self) -> bool {
        self.launched_grid(self.easy_size()).is_some()
    }

    fn is_launch_stated(&self) -> bool {
        self.inference.request.grid.is_some() || self.follows_file()
    }

    /// The file's grid for this size, unless that is a constant which would not cover it.
    pub fn launched_grid(&self, size: Dims) -> Option<Dims> {
        let inference = &self.inference;
        if inference.own_site().is_none() && !inference.sizes_block_by_width() {
            return None;
        }
        let grid = inference.configuration_at(size).grid.filter(|grid| grid.count() > 0)?;
        let [small, large] = [[32, 1, 1], [1 << 16, 1 << 12, 1]]
            .map(|size| inference.configuration_at(Dims(size)).grid);
        let sides = [self.geometry.rows(), self.geometry.columns()];
        let strides = sides.iter().all(|side| side.axis.is_none() || side.share == BlockShare::All);
        let is_own_size = Some(size) == self.own_size();
        (small != large || is_own_size || (strides && grid.count() <= 64)).then_some(grid)
    }

    pub fn easy_size(&self) -> Dims {
        let rows = match self.geometry.rows().share {
            _ if !self.inference.has_rows() => 1,
            _ if self.inference.lengths == Lengths::Squares => {
                return Dims([self.easy_width as u32, self.easy_width as u32, 1]);
            }
            _ if self.job.serial.is_some() && !self.inference.plan.block.is_flat() => {
                1 + 2 * self.inference.plan.block.0[1] as usize
            }
            // One more than a block takes, so that a grid which is too small shows.
            BlockShare::Each(each) if self.job.serial.is_some() => each + 1,
            _ => 3,
        };
        let depth = if self.inference.plan.position(Role::Depth).is_some() { 8 } else { 1 };
        Dims([self.easy_width as u32, self.nearest_rows(rows) as u32, depth])
    }

    /// A kernel that never asks how many rows there are needs each block to have its share, unless
    /// the file shows that its host gives it any number.
    pub fn nearest_rows(&self, rows: usize) -> usize {
        let inference = &self.inference;
        let height = inference.plan.position(Role::Height).map(|at| &inference.plan.params[at]);
        let takes_any =
            height.is_some_and(|param| inference.is_used(param) || inference.own_site().is_some());
        let side = self.geometry.rows();
        let rows = rows.min(side.limit().unwrap_or(usize::MAX));
        match side.share {
            BlockShare::Each(each) if !takes_any => rows.next_multiple_of(each),
            _ => rows,
        }
    }

    pub fn easy_run(&self) -> Result<CaseRun> {
        let size = self.easy_size();
        let (plan, case) = self.launch(size, Some(DataShape::Original));
        self.run(&Plan { table: None, ..plan }, case)
    }

    /// Whether the file could launch this size as it does its own. One of a constant size may well
    /// have made its block to match.
    pub fn suits_file(&self, size: Dims) -> bool {
        let inference = &self.inference;
        let launched = inference.configuration_at(size);
        let fits_shared = launched.shared.is_none_or(|bytes| bytes <= MAX_SHARED_BYTES);
        match launched.block {
            Some(block) if inference.sizes_block_by_width() => {
                (1..=MAX_BLOCK as usize).contains(&block.count()) && fits_shared
            }
            block if inference.own_site().is_some() => {
                block == Some(inference.plan.block) && fits_shared
            }
            _ => true,
        }
    }

    pub fn launch(&self, size: Dims, data: Option<DataShape>) -> (Plan, Case) {
        let inference = &self.inference;
        let request = inference.request;
        let mut plan = inference.plan.clone();
        let launched = inference.configuration_at(size);
        if inference.sizes_block_by_width() {
            plan.block = launched.block.unwrap_or(plan.block);
        }
        let follows_file = inference.own_site().is_some() || inference.sizes_block_by_width();
        let shared = request.shared.or(if follows_file { launched.shared } else { None });
        plan.shared = shared.unwrap_or(0);
        plan.is_shared_guessed = shared.is_none();
        let grid = request.grid.or_else(|| self.launched_grid(size));
        let grid = grid.unwrap_or_else(|| self.geometry.grid(size, plan.threads()));
        let case = Case {
            data,
            schedule: request.schedule,
            is_by_rows: inference.has_rows(),
            ..Case::new(size, grid)
        };

        let width = size.0[0] as usize;
        let whole_segments = self.segment.filter(|&span| width > span);
        let row_len = if inference.has_rows() { Some(width) } else { whole_segments };
        let (layout, len) = match plan.op {
            None => (OutputLayout::Named, 0),
            Some(Op::Histogram) => (OutputLayout::Matrix(plan.bins), case.n() / width * plan.bins),
            Some(op) if !inference.has_rows() => {
                (OutputLayout::of(op, None, width), op.output_len(None, width))
            }
            Some(op) => (OutputLayout::of(op, row_len, case.n()), op.output_len(row_len, case.n())),
        };
        plan.layout = layout;
        let has_partials = layout == OutputLayout::Slots && !inference.blocks_cooperate_on_answer();
        for param in
            plan.params.iter_mut().filter(|param| matches!(param.kind, ParamKind::Pointer { .. }))
        {
            param.extent = match param.role {
                Some(Role::Scratch) => {
                    param.bounds = LengthBounds::Guessed(0);
                    Extent::fixed(grid.count().max(size.0[1] as usize))
                }
                _ if self.job.serial.is_some() => param.extent,
                Some(Role::Gain | Role::Bias) => Extent::fixed(width),
                Some(Role::Output) if has_partials => {
                    Extent::fixed(request.out_len.unwrap_or(grid.count()))
                }
                Some(Role::Output) => Extent::fixed(len),
                _ => Extent::Input,
            };
        }
        plan.array = Some(ArrayJob { row_len, ..self.job.clone() });
        (plan, case)
    }

    pub fn run(&self, plan: &Plan, case: Case) -> Result<CaseRun> {
        let mut plan = plan.clone();
        if self.job.serial.is_some() {
            serial::fit(&mut plan, &self.job, &case)?;
        }
        CaseRun::of(&plan, case)
    }
}

impl Inference<'_> {
    /// Whether one block gathers what the others found, so that there is one result and no partials.
    fn blocks_cooperate_on_answer(&self) -> bool {
        self.facts.has_atomic
            && self.request.out_len.is_none()
            && self.facts.block_axes.contains(&true)
    }
}
