//! Runs that only watch where a kernel reads and writes.

use std::ops::Range;

use super::{Inference, Lengths};
use crate::base::dims::Dims;
use crate::device::{Error, Simulator, SimulatorOptions};
use crate::engine::checkers::Correctness;
use crate::engine::observers::footprint::{ArrayFootprint, Footprint};
use crate::engine::sim::MAX_SHARED_BYTES;
use crate::tools::check;
use crate::tools::check::data::CaseData;
use crate::tools::check::error::{Result, Stopped};
use crate::tools::check::plan::{Case, Coverage, Extent, Plan, Tiling};
use crate::tools::check::signature::Param;

/// A probe's dynamic shared memory. It sees how far the kernel reaches beyond this too.
pub const ROOMY_SHARED: usize = 16 << 10;

/// How far one kind of access got into a buffer, in elements.
#[derive(Clone, Copy, Debug, Default)]
pub struct HighWater {
    pub read: usize,
    pub written: usize,
    pub atomic: usize,
}

impl HighWater {
    pub fn of(footprint: &Footprint, param: &Param) -> HighWater {
        let touched = footprint.buffers.iter().find(|touched| touched.name == param.name);
        touched.map_or_else(HighWater::default, |touched| {
            HighWater::in_units(touched, param.ty().size())
        })
    }

    /// The furthest read of any input, if the plan has one.
    pub fn read_of_inputs(footprint: &Footprint, plan: &Plan) -> Option<usize> {
        plan.inputs().map(|input| HighWater::of(footprint, input).read).max()
    }

    pub fn in_units(touched: &ArrayFootprint, unit: usize) -> HighWater {
        let end = |range: &Option<Range<i64>>| {
            range.as_ref().map_or(0, |range| (range.end.max(0) as usize).div_ceil(unit))
        };
        HighWater {
            read: end(&touched.read),
            written: end(&touched.written),
            atomic: end(&touched.atomic),
        }
    }

    pub fn changed(self) -> usize {
        self.written.max(self.atomic)
    }

    /// Whether it was read at least this far, and never changed.
    pub fn is_source(self, least: usize) -> bool {
        self.read >= least && self.changed() == 0
    }

    pub fn any(self) -> usize {
        self.read.max(self.changed())
    }
}

impl Inference<'_> {
    /// The side of a square that whole blocks cover.
    pub fn square_side(&self) -> u32 {
        const FLAT: u32 = 64;
        let [width, height] = self.plan.tile();
        match self.plan.coverage {
            Coverage::Tiled(Tiling::Tiles | Tiling::Transposed) if !self.plan.block.is_flat() => {
                width.max(height) * 32u32.div_ceil(width.max(height))
            }
            // Its arrays may grow with the cube of the side.
            _ if self.has_tied_sizes() => FLAT,
            Coverage::Tiled(Tiling::Flat) => FLAT,
            Coverage::Tiled(Tiling::Rows) => height.max(FLAT),
            Coverage::Tiled(Tiling::Columns) => width.max(FLAT),
            _ => width.max(height),
        }
    }

    /// Whole blocks, as far as the kernel's lengths allow.
    pub fn easy_case(&self, blocks: u32) -> Case {
        let case = self.plan.full_blocks(if self.is_single_block { 1 } else { blocks });
        let takes_any_grid = blocks > 1 && self.plan.coverage == Coverage::Strided;
        let named_grid = if takes_any_grid { self.named_grid() } else { None };
        let case = Case { grid: named_grid.unwrap_or(case.grid), ..case };
        match (self.lengths, self.longest) {
            (Lengths::Squares, _) => {
                let side = self.square_side();
                let size = Dims([side, side, 1]);
                let grid = if self.is_single_block { 1.into() } else { self.plan.covering(size) };
                Case::new(size, grid)
            }
            (Lengths::Only(n), _) if let Some(grid) = self.only_grid => {
                Case::new((n as u32).into(), grid)
            }
            (Lengths::Only(n), _) => Case { size: (n as u32).into(), ..case },
            (_, Some(n)) if case.n() > n as usize => Case { size: n.into(), ..case },
            _ => case,
        }
    }

    /// Where a launch reads and writes, unless it stops.
    pub fn watch(&self, case: &Case) -> Option<Footprint> {
        let mut probing = self.clone();
        probing.plan.table = None;
        probing.probe(case).ok()
    }

    /// Runs a case with room to spare in every buffer but the inputs, and notes how much dynamic
    /// shared memory it wanted.
    pub fn probe(&mut self, case: &Case) -> Result<Footprint> {
        let mut plan = self.plan.clone();
        let blocks = case.grid.count();
        let room = (case.n() * plan.dim).max(blocks * plan.threads().max(plan.bins)) + 4096;
        plan.params.iter_mut().for_each(|param| param.extent = Extent::fixed(room));
        let mut sizes = vec![0];
        if self.facts.has_dynamic_shared {
            // Static arrays may leave less than that.
            sizes.extend([
                plan.shared.min(MAX_SHARED_BYTES),
                plan.shared.clamp(ROOMY_SHARED, MAX_SHARED_BYTES),
            ]);
        }
        while let Some(shared) = sizes.pop() {
            plan.shared = shared;
            let mut simulator = Simulator::new(SimulatorOptions::default());
            match plan.host(case, &CaseData::new(&plan, case)?)?.launch(&mut simulator) {
                Err(Error::Refused(_)) => continue,
                Err(Error::Hang(_)) => return Err(check::Error::ProbeStopped(Stopped::Hung)),
                Err(Error::Fault(_)) => break,
                outcome => outcome?,
            };
            let launch = simulator.finish(&Correctness::Unjudged).launches.pop();
            let footprint = launch.map(|launch| launch.footprint).unwrap_or_default();
            for array in footprint.shared.iter().filter(|array| array.dynamic) {
                // A read far past all that was written is a wild index, not a need.
                let reach = HighWater::in_units(array, 1);
                let wanted = reach.any().min(2 * reach.changed()).max(1);
                self.plan.shared = self.plan.shared.max(wanted);
            }
            return Ok(footprint);
        }
        Err(check::Error::ProbeStopped(Stopped::Crashed))
    }
}
