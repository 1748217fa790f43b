//! What a kernel that has passed its cases must still stand: counts that overflow, a second launch,
//! and schedules on which a race does harm.

use super::cases::{Cases, Relaunch};
use crate::base::finding::{Finding, Kind, Severity};
use crate::base::words::quoted_list;
use crate::reduction::launch::{BlockShare, Case, CaseRun, Result};
use crate::reduction::lengths::large_count;
use crate::reduction::reference::Precision;
use crate::reduction::{Along, DataShape, Run, schedules};

const LONGEST: usize = 1 << 21;

/// The same case on a schedule that turns its right answer wrong.
pub fn wrong_schedule(trial: &CaseRun) -> Result<Option<Run>> {
    let CaseRun { case, run, spec } = trial;
    let reordered = |seed| spec.simulate(&Case { schedule: Some(seed), ..*case }, None);
    schedules::find_wrong(run, case.n() * spec.dim(), reordered)
}

/// A failing case with more inputs to a counter, or to an accumulator, than it can hold.
pub fn overflow(cases: &Cases, passed: &CaseRun) -> Option<CaseRun> {
    let Cases { spec, scope, .. } = *cases;
    let op = spec.op().filter(|_| scope.fixed.is_none() && scope.data.is_none())?;
    let (side, at) = match spec.along() {
        Along::Columns => (spec.geometry.rows, 1),
        _ => (spec.geometry.columns, 0),
    };
    // Were the grid our guess, a larger one would spread the count thinner.
    let has_fixed_share =
        side.share == BlockShare::All && (scope.is_grid_stated || side.axis.is_none());
    let blocks = if has_fixed_share { side.blocks(passed.case.grid) } else { 1 };
    let chains = if has_fixed_share { &passed.run.roundings.narrow[..] } else { &[] };
    // An accumulator stalls once it has taken 1/u values.
    let stalling = chains.iter().filter(|chain| chain.length > 1).filter_map(|chain| {
        let steps = 1.5 / Precision::of(chain.ty.filter(|ty| ty.size() == 2)?).unit;
        Some((
            blocks * spec.geometry.threads_per_row(spec.threads()) * steps as usize,
            DataShape::Ones,
        ))
    });
    let counted = large_count(op, [spec.inputs().next()?.ty, spec.results().next()?.ty], blocks);
    let (n, data) = counted.or(stalling.min_by_key(|&(n, _)| n))?;
    let mut size = [1; 3];
    size[at] = n.min(LONGEST);
    let case = cases.at(spec.domain.nearest(size))?.with(data);
    let is_meant = cases.is_affordable(&case) && cases.exclusion(&case).is_none();
    let trial = is_meant.then(|| CaseRun::of(spec, case).ok())??;
    // A kernel with a capacity says so with an assert, or has an array that long.
    let is_wrong_value = trial.run.kinds().into_iter().all(Kind::is_about_values);
    (trial.failed() && is_wrong_value).then_some(trial)
}

/// Launches a kernel with variables of its own again, on other data. If that goes wrong, it is an
/// error where the host certainly does so, and otherwise a warning.
pub fn second_launch(relaunch: Relaunch, mut passed: CaseRun) -> Result<CaseRun> {
    if relaunch == Relaunch::Never || !passed.spec.is_judged() {
        return Ok(passed);
    }
    let mut again = CaseRun::of(&passed.spec, Case { is_second_launch: true, ..passed.case })?;
    let kernel = &passed.spec.kernel;
    let program = kernel.program()?;
    let variables = program.facts.variables.iter().map(|&index| &kernel.module.variables()[index]);
    let names = quoted_list(variables.filter(|it| it.is_working_memory()).map(|it| it.name()));
    let has_failed = again.failed();
    let Some(first) = again.run.findings.first_mut().filter(|_| has_failed) else {
        return Ok(passed);
    };
    first.pass = None;
    first.notes.extend([
        "the first launch is right, and this is a second, on other data".to_owned(),
        format!(
            "what a launch leaves in {names} is there for the next: put back any count or total"
        ),
    ]);
    if relaunch == Relaunch::Certainly {
        return Ok(again);
    }
    passed.run.findings.insert(0, as_warning("on a second launch", first));
    Ok(passed)
}

/// A finding of another run, as a warning that it comes under some `condition`.
pub fn as_warning(condition: &str, finding: &Finding) -> Finding {
    let message = format!("{condition}, {}", finding.message);
    Finding { severity: Severity::Warning, message, first: None, ..finding.clone() }
}
