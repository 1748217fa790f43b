//! Runs that only watch where a kernel reads and writes.

use std::ops::Range;

use super::Inference;
use crate::check::Verdict;
use crate::check::footprint::{Footprint, Touched};
use crate::device::{Error, Simulator, SimulatorOptions};
use crate::examine::plan::{Case, Extent};
use crate::examine::signature::Param;

/// A probe's dynamic shared memory. It sees how far the kernel reaches beyond this too.
pub const ROOMY_SHARED: usize = 16 << 10;
/// What a launch may ask for.
pub const MAX_SHARED: usize = 48 << 10;

#[derive(Debug, thiserror::Error)]
#[error("the kernel did not finish")]
pub enum Stopped {
    Hung,
    /// Or CUDA would refuse its block.
    Crashed,
}

/// How far one kind of access got into a buffer, in elements.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reach {
    pub read: usize,
    pub written: usize,
    pub atomic: usize,
}

impl Reach {
    pub fn of(footprint: &Footprint, param: &Param) -> Reach {
        let touched = footprint.buffers.iter().find(|touched| touched.name == param.name);
        touched.map_or_else(Reach::default, |touched| Reach::in_units(touched, param.ty().size()))
    }

    pub fn in_units(touched: &Touched, unit: usize) -> Reach {
        let end = |range: &Option<Range<i64>>| {
            range.as_ref().map_or(0, |range| (range.end.max(0) as usize).div_ceil(unit))
        };
        Reach {
            read: end(&touched.read),
            written: end(&touched.written),
            atomic: end(&touched.atomic),
        }
    }

    pub fn changed(self) -> usize {
        self.written.max(self.atomic)
    }

    pub fn any(self) -> usize {
        self.read.max(self.changed())
    }
}

impl Inference<'_> {
    /// Runs a case with room to spare in every buffer but the inputs, and notes how much dynamic
    /// shared memory it wanted.
    pub(super) fn probe(&mut self, case: &Case) -> anyhow::Result<Footprint> {
        let mut plan = self.plan.clone();
        let blocks = case.grid.count();
        let room = (case.n() * plan.dim).max(blocks * plan.threads().max(plan.bins)) + 4096;
        plan.params.iter_mut().for_each(|param| param.extent = Extent::fixed(room));
        let mut sizes = vec![0];
        if self.code_has_dynamic_shared() {
            // Static arrays may leave less than that.
            sizes
                .extend([plan.shared.min(MAX_SHARED), plan.shared.clamp(ROOMY_SHARED, MAX_SHARED)]);
        }
        while let Some(shared) = sizes.pop() {
            plan.shared = shared;
            let mut simulator = Simulator::new(SimulatorOptions::default());
            match plan.host(case)?.launch(&mut simulator) {
                Err(Error::Refused(_)) => continue,
                Err(Error::Hang(_)) => return Err(Stopped::Hung.into()),
                Err(Error::Fault(_)) => break,
                outcome => outcome?,
            };
            let launch = simulator.finish(&Verdict::Unjudged).launches.pop();
            let footprint = launch.map(|launch| launch.footprint).unwrap_or_default();
            for array in footprint.shared.iter().filter(|array| array.dynamic) {
                // A read far past all that was written is a wild index, not a need.
                let reach = Reach::in_units(array, 1);
                let wanted = reach.any().min(2 * reach.changed()).max(1);
                self.plan.shared = self.plan.shared.max(wanted);
            }
            return Ok(footprint);
        }
        Err(Stopped::Crashed.into())
    }
}
