//! The ways in which a kernel may be meant: which array is its answer, and how wide its rows are.

use super::ArrayJob;
use super::contract::Widths;
use super::geometry::{BlockShare, Geometry};
use super::setup::ArraySetup;
use crate::base::dims::Dims;
use crate::engine::observers::footprint::Footprint;
use crate::reduction::Op;
use crate::reduction::limits::MAX_BLOCK;
use crate::reduction::reference::Affine;
use crate::tools::check::error::Result;
use crate::tools::check::infer::{HighWater, Inference, Lengths};
use crate::tools::check::plan::{Case, Plan};
use crate::tools::check::{Role, Start, Unclear};

/// What people compile into a layer norm, the commonest first.
const EPSILONS: [f64; 8] = [Affine::EPSILON, 1e-6, 1e-12, 1e-8, 1e-7, 1e-9, 1e-4, 1e-3];

/// A serial product of square matrices takes the cube of this.
const MAX_SQUARE_SIDE: usize = 64;

impl<'a> ArraySetup<'a> {
    /// One setup for each reading of the kernel, the likeliest first.
    pub(super) fn for_operation(&mut self, op: Op) -> Result<Vec<ArraySetup<'a>>> {
        let inference = &self.inference;
        let threads = inference.plan.threads();
        let stated = inference.request.fixed_size().or(inference.launched_size());
        let stated = stated.map(|size| size.0[0] as usize).filter(|&width| width <= 1 << 14);
        let widths = [Some(32), Some(threads), stated, Some(1024)].into_iter().flatten();
        let rows = if inference.has_rows() { threads as u32 } else { 1 };
        let probe = widths.map(|width| self.widths.nearest(width)).find_map(|width| {
            let case = Case::new(Dims([width as u32, rows, 1]), 1.into());
            Some((width, inference.watch(&case)?))
        });
        self.easy_width = probe.as_ref().map_or(self.widths.nearest(threads), |&(width, _)| width);
        let seen = probe.map(|(_, seen)| seen);
        let outputs = self.inference.name_arrays(op, seen.as_ref())?;
        self.widths = Widths::of(&self.inference);
        self.find_only_width(seen.as_ref());
        self.find_total();

        let mut setups = Vec::new();
        for output in outputs {
            let mut setup = self.clone();
            match setup.take_output(op, output, seen.as_ref()) {
                Err(error) if setups.is_empty() => return Err(error),
                Err(_) => continue,
                Ok(()) => setups.push(setup),
            }
        }
        if op == Op::Layernorm && self.inference.passed_epsilon().is_none() {
            let with = |epsilon| ArraySetup {
                job: ArrayJob { epsilon, ..setups[0].job.clone() },
                ..setups[0].clone()
            };
            let others: Vec<ArraySetup> = EPSILONS[1..].iter().copied().map(with).collect();
            setups.extend(others);
        }
        Ok(setups)
    }

    /// With no parameter for it, the width is what a block reads for each row that it takes.
    fn find_only_width(&mut self, seen: Option<&Footprint>) {
        let Inference { plan, request, .. } = &self.inference;
        if [Role::Width, Role::Length].iter().any(|&role| plan.position(role).is_some()) {
            return;
        }
        let one_row = Case::new(Dims([MAX_BLOCK * 16, 1, 1]), 1.into());
        let alone = if plan.position(Role::Height).is_some() {
            self.inference.watch(&one_row)
        } else {
            None
        };
        let taken = |seen: &Footprint| {
            let read = HighWater::read_of_inputs(seen, plan)?;
            // An exclusive scan has no use for its last input.
            let writes_more = |param| HighWater::of(seen, param).written == read + 1;
            let skips_last =
                plan.op == Some(Op::ExclusiveScan) && plan.params.iter().any(writes_more);
            Some(read + usize::from(skips_last))
        };
        let measured = alone.as_ref().or(seen).and_then(taken).filter(|&taken| taken > 0);
        let width = request.fixed_size().map(|size| size.0[0] as usize).or(measured);
        self.easy_width = width.unwrap_or(self.easy_width);
        self.only_width = Some(self.easy_width);
    }

    /// A lone size may count all the elements, for a kernel whose rows are as wide as its blocks.
    fn find_total(&mut self) {
        const LONG: usize = 1 << 16;
        let Inference { plan, facts, request, .. } = &self.inference;
        let Some(size) = plan.position(Role::Width) else { return };
        if !request.by_rows() || plan.position(Role::Height).is_some() || facts.has_atomic {
            return;
        }
        let read = |blocks: u32| {
            let seen = self.inference.watch(&Case::new((LONG as u32).into(), blocks.into()))?;
            HighWater::read_of_inputs(&seen, plan)
        };
        if let Some(width) =
            read(1).filter(|&width| (1..LONG / 2).contains(&width) && read(2) == Some(2 * width))
        {
            self.inference.plan.params[size].role = Some(Role::Length);
            self.easy_width = width;
            self.only_width = Some(width);
        }
    }

    fn take_output(&mut self, op: Op, output: usize, seen: Option<&Footprint>) -> Result<()> {
        let param = &mut self.inference.plan.params[output];
        if param.role != Some(Role::InPlace) {
            param.role = Some(Role::Output);
        }
        let reach = seen.map(|seen| HighWater::of(seen, param)).unwrap_or_default();
        let name = param.name.clone();
        let widest = self.only_width.unwrap_or(self.widths.nearest(1 << 20));
        self.geometry = Geometry::of(&self.inference, output, self.easy_width, widest)
            .unwrap_or(Geometry::USUAL);
        let inference = &mut self.inference;
        let is_added_to = reach.atomic > 0 || (reach.read > 0 && !op.is_elementwise());
        let usual =
            if is_added_to || op == Op::Histogram { Start::Identity } else { Start::Uninit };
        inference.plan.start = inference.request.out_init.unwrap_or(usual);

        let columns = self.geometry.columns();
        let is_split = columns.axis.is_some() && inference.has_rows() && !op.is_elementwise();
        if op.is_index() && reach.atomic > 0 && inference.request.out_init.is_none() {
            let why =
                format!("it updates `{name}` atomically, and it is not clear what that starts as");
            return Err(Unclear::new(
                why,
                "give --out-init, or leave out --op if it packs a value beside the index",
            )
            .into());
        }
        if is_split && reach.atomic == 0 && !inference.blocks_cooperate() {
            return Err(Unclear::misfit(
                "several blocks share a row, and each leaves a partial result",
            )
            .into());
        }
        if op.is_elementwise()
            && (1..self.easy_width.min(4)).contains(&reach.changed())
            && inference.candidate.words().operation() != Some(op)
        {
            return Err(Unclear::misfit(format!(
                "it does not write a value for each element, as {op} does"
            ))
            .into());
        }
        if let (Op::Scan | Op::ExclusiveScan, BlockShare::Each(span), Some(_)) =
            (op, columns.share, columns.axis)
            && !inference.has_rows()
        {
            self.settle_scan(span, seen);
        }
        Ok(())
    }

    /// Blocks that never hear from each other scan no more than their own shares. That is all they
    /// should do if another pass follows, and otherwise one block is all that is meant.
    fn settle_scan(&mut self, span: usize, seen: Option<&Footprint>) {
        let Inference { plan, facts, candidate, .. } = &self.inference;
        let two = Case::new((2 * span as u32).into(), 2.into());
        let both = self.inference.watch(&two);
        let scratch = |seen: Option<&Footprint>, test: fn(HighWater) -> bool| {
            seen.is_some_and(|seen| {
                plan.scratch().iter().any(|&at| test(HighWater::of(seen, &plan.params[at])))
            })
        };
        if facts.has_atomic
            || self.inference.has_own_memory()
            || scratch(both.as_ref(), |reach| reach.read > 0)
        {
            return;
        }
        let (whole, case) = self.launch(two.size, two.data);
        if self
            .run(&Plan { table: None, ..whole }, Case { grid: two.grid, ..case })
            .is_ok_and(|trial| trial.run.correct)
        {
            return;
        }
        let launched = self.inference.configuration().grid.map(Dims::count);
        let has_next_pass = candidate.subject.kernels().len() > 1 && launched != Some(1);
        if has_next_pass || scratch(seen, |reach| reach.written > 0) {
            self.segment = Some(span);
        } else if launched.is_none_or(|blocks| blocks == 1)
            || self.inference.launched_size().is_some()
        {
            self.widths.most = self.widths.most.min(span);
        }
    }

    pub(super) fn for_serial_version(&mut self) -> Result<Vec<ArraySetup<'a>>> {
        self.inference.name_arrays_as_used(&self.job)?;
        self.widths = Widths::of(&self.inference);
        if self.inference.lengths == Lengths::Squares {
            self.widths.most = self.widths.most.min(MAX_SQUARE_SIDE);
        }
        // Wide enough for several blocks, so that a grid which is too small shows.
        let threads = self.inference.plan.threads();
        let has_blocks = self.inference.facts.block_axes.contains(&true);
        let across = self.inference.plan.block.0[0] as usize;
        let wide = if has_blocks && !self.inference.has_rows() {
            8 * threads
        } else {
            2 * across.min(128)
        };
        self.easy_width = self.widths.nearest(wide);
        let plan = &mut self.inference.plan;
        plan.start = self.inference.request.out_init.unwrap_or(Start::Identity);
        if [Role::Width, Role::Length].iter().all(|&role| plan.position(role).is_none()) {
            let why = || Unclear::new("it takes no length", "give --n, or --size");
            self.easy_width = self.inference.request.fixed_size().ok_or_else(why)?.0[0] as usize;
            self.only_width = Some(self.easy_width);
        }
        let with = |geometry: Geometry| {
            let easy_width = self.easy_width.min(geometry.columns().limit().unwrap_or(usize::MAX));
            ArraySetup { geometry, easy_width, ..self.clone() }
        };
        Ok(self.inference.usual_geometries().into_iter().map(with).collect())
    }
}
