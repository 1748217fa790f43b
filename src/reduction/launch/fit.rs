//! Runs a case, with each array whose length is not stated made as long as it must be.

use super::case::Case;
use super::param::{Extent, HighWater};
use super::role::{Role, Start};
use super::spec::{Error, LaunchSpec, Result};
use crate::base::finding::{Finding, Kind, Severity};
use crate::base::refusal::Refusal;
use crate::device::{Simulator, SimulatorOptions};
use crate::engine::checkers::Correctness;
use crate::engine::observers::footprint::Footprint;
use crate::engine::sim::MAX_SHARED_BYTES;
use crate::reduction::{DataShape, Policy, Run};

/// An index that was read out of bounds leads elsewhere once its array has grown.
const ROUNDS: usize = 5;
const MAX_FITTED: usize = 1 << 24;
/// No host allocates this many elements by accident, so such an index has wrapped.
const WILD: usize = 1 << 30;

#[derive(Clone)]
pub struct CaseRun {
    pub case: Case,
    pub run: Run,
    /// With its arrays fitted to this case.
    pub spec: LaunchSpec,
}

impl CaseRun {
    pub fn of(spec: &LaunchSpec, case: Case) -> Result<CaseRun> {
        let mut spec = spec.clone();
        if spec.params.iter().any(|param| param.extent == Extent::AsSerial) {
            let seen = spec.serial_footprint(&case)?;
            for param in spec.params.iter_mut().filter(|param| param.extent == Extent::AsSerial) {
                param.extent = Extent::fixed(param.reach(&seen).any().max(1));
            }
        }
        for _ in 0..ROUNDS {
            let run = spec.simulate(&case, None)?;
            let overran = run.launches.last().filter(|_| run.kinds().contains(&Kind::OutOfBounds));
            match overran {
                Some(launch) if spec.grow(&case, &launch.footprint)? => {}
                _ => return Ok(CaseRun { case, run, spec }),
            }
        }
        Err(Error::Unfitted)
    }

    pub fn failed(&self) -> bool {
        !self.run.passes(Policy::Lenient)
    }

    /// Causes before their consequences.
    pub fn errors(&self) -> impl Iterator<Item = &Finding> + Clone {
        self.run.findings.iter().filter(|finding| finding.severity == Severity::Error)
    }

    pub fn footprints(&self) -> impl Iterator<Item = &Footprint> + Clone {
        self.run.launches.iter().map(|launch| &launch.footprint)
    }

    /// An `assert` that fails before the kernel has touched memory is about the launch, and not
    /// about the work.
    pub fn is_turned_down(&self) -> bool {
        let is_untouched = self.footprints().all(|footprint| *footprint == Footprint::default());
        self.run.kinds() == [Kind::FailedAssert] && is_untouched
    }
}

impl LaunchSpec {
    /// How far the serial version gets into each array, when all have room to spare.
    pub fn serial_footprint(&self, case: &Case) -> Result<Footprint> {
        let Some(serial) = &self.serial else { return Ok(Footprint::default()) };
        let mut roomy = self.clone();
        for param in roomy.params.iter_mut().filter(|param| param.is_array()) {
            param.extent = Extent::fixed(4 * case.n() + 4096);
            if param.role.is_none_or(Role::needs_pointer) {
                param.role = Some(Role::Values);
            }
        }
        let case = case.with(DataShape::Original);
        let mut simulator = Simulator::new(SimulatorOptions::default());
        match roomy.serial_host(serial, &case, &roomy.data(&case)?)?.launch(&mut simulator) {
            Err(error) if error.is_outcome() => {
                return Err(Refusal(format!("the reference fails, with {case}: {error}")).into());
            }
            outcome => outcome?,
        };
        let launch = simulator.finish(&Correctness::Unjudged).launches.pop();
        Ok(launch.map(|launch| launch.footprint).unwrap_or_default())
    }

    /// Makes room for what a launch reached for. False if nothing that may grow was too short.
    fn grow(&mut self, case: &Case, footprint: &Footprint) -> Result<bool> {
        let mut has_grown = false;
        let mut too_long = None;
        for param in self.params.iter_mut().filter(|param| param.elastic.is_some()) {
            let Some(touched) = param.touched(footprint) else { continue };
            let reached = param.reach(footprint).any();
            match reached {
                _ if reached <= touched.bytes / param.ty.size() => {}
                ..=MAX_FITTED => {
                    param.elastic = Some(reached);
                    has_grown = true;
                    // Nothing says that the kernel fills every slot of a longer output.
                    if param.is_result() && self.start == Start::Uninit {
                        self.start = Start::Identity;
                    }
                }
                WILD.. => {}
                _ => too_long = Some(format!("it reaches `{}[{}]`", param.name, reached - 1)),
            }
        }
        for array in footprint.shared.iter().filter(|array| array.dynamic && case.shared.is_none())
        {
            let reached = HighWater::in_units(array, 1).changed();
            if reached > MAX_SHARED_BYTES {
                too_long = Some(format!("it reaches {reached} bytes into dynamic shared memory"));
            } else if reached > self.shared_touched {
                self.shared_touched = reached;
                has_grown = true;
            }
        }
        match too_long {
            Some(why) if !has_grown => Err(Error::TooLong(why)),
            _ => Ok(has_grown),
        }
    }
}
