//! Runs that only watch where a kernel reads and writes, and never say whether it is right.

use crate::base::dims::Dims;
use crate::base::finding::{Finding, Kind};
use crate::device;
use crate::device::{Simulator, SimulatorOptions};
use crate::engine::checkers::Correctness;
use crate::engine::observers::footprint::Footprint;
use crate::reduction::DataShape;
use crate::reduction::launch::{self, Case, CaseRun, Extent, LaunchSpec, Start};
use crate::reduction::search::full;
use crate::tools::check::error::{Error, Result};

/// Dynamic shared memory. A probe sees how far the kernel reaches beyond this too.
pub const ROOMY_SHARED: usize = 16 << 10;

/// A launch, and where it read and wrote.
pub struct Probe {
    pub case: Case,
    pub seen: Footprint,
}

/// A launch on ones, with this many blocks along x and y.
pub fn case(spec: &LaunchSpec, [width, height]: [usize; 2], grid: [u32; 2]) -> Case {
    let size = Dims([width as u32, height as u32, 1]);
    Case { grid: Dims([grid[0], grid[1], 1]), ..spec.case(size).with(DataShape::Ones) }
}

/// Several full blocks: a case with nothing awkward about it.
pub fn easy(spec: &LaunchSpec) -> Case {
    let [x, y, _] = spec.grid.map_or([3, 2, 1], |grid| grid.0);
    spec.case(full(spec, [x.min(3) as usize, y.min(2) as usize]))
}

/// The same with just this many blocks, if the kernel tells them apart.
pub fn in_blocks(spec: &LaunchSpec, blocks: u32) -> Case {
    let has_blocks =
        [spec.geometry.columns, spec.geometry.rows].iter().any(|it| it.axis == Some(0));
    let blocks = if has_blocks { blocks } else { 1 };
    Case { grid: blocks.into(), ..spec.case(full(spec, [blocks as usize, 1])) }
}

/// Whether the kernel gives the right answer. This is no probe: it chooses among readings.
pub fn is_right(spec: &LaunchSpec, case: Case) -> bool {
    CaseRun::of(spec, case).is_ok_and(|trial| trial.run.correct)
}

/// Where a launch reads and writes.
pub fn footprint(spec: &LaunchSpec, case: &Case) -> Result<Footprint> {
    Ok(run(spec, case, Simulator::unchecked)?.0)
}

/// `None` if the kernel refuses this launch, or has a bug that the search will find.
pub fn unless_stopped<T>(probed: Result<T>) -> Result<Option<T>> {
    match probed {
        Err(Error::ProbeStopped) => Ok(None),
        probed => probed.map(Some),
    }
}

/// As [`footprint`], and whether it stays within the arrays that the kernel itself declares.
pub fn checked(spec: &LaunchSpec, case: &Case) -> Result<(Footprint, bool)> {
    let (seen, findings) = run(spec, case, || Simulator::new(SimulatorOptions::default()))?;
    let sized_by_host = seen.buffers.iter().chain(seen.shared.iter().filter(|array| array.dynamic));
    let overruns = findings.iter().filter(|finding| finding.kind == Kind::OutOfBounds);
    let mut overrun = overruns.filter_map(|finding| finding.element.as_ref());
    let has_room = overrun.all(|element| sized_by_host.clone().any(|it| it.name == *element.array));
    Ok((seen, has_room))
}

/// The footprint of a launch on ones, unless that is stopped.
pub fn watch(spec: &LaunchSpec, size: [usize; 2], grid: [u32; 2]) -> Result<Option<Footprint>> {
    unless_stopped(footprint(spec, &case(spec, size, grid)))
}

/// How much of its input that launch takes.
pub fn reach(spec: &LaunchSpec, size: [usize; 2], grid: [u32; 2]) -> Result<Option<usize>> {
    Ok(watch(spec, size, grid)?.map(|seen| taken(spec, &seen)))
}

/// How many inputs lie before the furthest that a launch takes.
pub fn taken(spec: &LaunchSpec, seen: &Footprint) -> usize {
    let read = spec.inputs().map(|input| input.reach(seen).read).max();
    let touched = spec.arrays().map(|array| array.reach(seen).any()).max();
    // An exclusive scan has no use for its last input.
    let is_elementwise = spec.op().is_some_and(|op| op.is_elementwise());
    let taken = if is_elementwise { touched } else { read.or(touched) };
    taken.unwrap_or(0).div_ceil(spec.dim())
}

/// Runs a case with room to spare in every array but the inputs.
fn run(
    spec: &LaunchSpec,
    case: &Case,
    new: fn() -> Simulator,
) -> Result<(Footprint, Vec<Finding>)> {
    let mut roomy = LaunchSpec { start: Start::Identity, ..spec.clone() };
    let per_block = spec.threads().max(spec.bins().unwrap_or(0));
    let room = (case.n() * spec.dim()).max(case.grid.count() * per_block) + 4096;
    for param in roomy.params.iter_mut().filter(|param| !param.is_input()) {
        param.extent = Extent::fixed(room);
    }
    let data = roomy.data(case)?;
    // Static arrays may leave less than is roomy.
    for shared in [ROOMY_SHARED, 0] {
        let host = match roomy.host(&Case { shared: Some(shared), ..*case }, &data) {
            Err(launch::Error::Refused(_)) => break,
            host => host?,
        };
        let mut simulator = new();
        match host.launch(&mut simulator) {
            Err(device::Error::Refused(_)) => continue,
            Err(error) if error.is_outcome() => break,
            outcome => outcome?,
        };
        let mut diagnosis = simulator.finish(&Correctness::Unjudged);
        let seen = diagnosis.launches.pop().map(|launch| launch.footprint);
        return Ok((seen.unwrap_or_default(), diagnosis.findings));
    }
    Err(Error::ProbeStopped)
}
