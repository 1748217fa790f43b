//! What a kernel that has passed its cases must still stand: large counts, and a second launch.

use super::CaseRun;
use super::cases::Cases;
use super::infer::Inference;
use super::plan::{Case, Coverage, Plan};
use crate::base::finding::{Finding, Severity};
use crate::base::value::Value;
use crate::base::words::quoted_list;
use crate::reduction::reference::Precision;
use crate::reduction::{DataShape, Op};

/// More than 16 bits can count.
const PAST_SHORT: usize = 70_001;
/// Two halves of this many have a product past 32 bits.
const PAST_INT_PRODUCT: usize = 140_001;
const LONGEST: usize = 1 << 21;

/// A longer case that fails, for a kernel whose `shown` case passed.
pub fn large_count(inference: &Inference, cases: &Cases, shown: &CaseRun) -> Option<CaseRun> {
    let Inference { plan, request, .. } = inference;
    if request.fixed_size().is_some() || request.data.is_some() || !shown.case.size.is_flat() {
        return None;
    }
    // Were the grid our guess, a larger one would spread the count thinner.
    let is_grid_settled =
        request.grid.is_some() || inference.is_single_block || cases.follows_file();
    let has_fixed_share = plan.coverage == Coverage::Strided && is_grid_settled;
    let blocks = if has_fixed_share { shown.case.grid.count() } else { 1 };
    let chains = if has_fixed_share { &shown.run.roundings.narrow[..] } else { &[] };
    // An accumulator stalls once it has taken 1/u values.
    let stalling = chains.iter().filter(|chain| chain.length > 1).filter_map(|chain| {
        let steps = 1.5 / Precision::of(chain.ty.filter(|ty| ty.size() == 2)?).unit;
        Some(blocks * plan.threads() * steps as usize)
    });
    let (n, data) = match plan.op? {
        Op::Histogram => ((PAST_SHORT * blocks).min(LONGEST / 2), DataShape::Ones),
        // The squares of a long ramp are too much for integers.
        Op::Variance if plan.inputs().all(|input| input.ty().is_float()) => {
            (PAST_INT_PRODUCT, DataShape::Ramp)
        }
        Op::Variance => (PAST_INT_PRODUCT, DataShape::Original),
        _ if let Some(n) = stalling.min() => (n.min(LONGEST), DataShape::Ones),
        _ if inference.is_single_block && plan.coverage == Coverage::Strided => {
            (PAST_SHORT, DataShape::Original)
        }
        _ => return None,
    };
    let holds_count = |ty| Value::cast(n as f64, ty).to_f64() == n as f64;
    if plan.op == Some(Op::Histogram) && !plan.results().all(|output| holds_count(output.ty())) {
        return None;
    }
    let case = cases.at((n as u32).into())?;
    let trial =
        CaseRun::of(plan, Case { data: Some(data), schedule: request.schedule, ..case }).ok()?;
    // A kernel with a capacity says so with an assert, or has an array that long.
    let is_wrong_value = trial.run.kinds().into_iter().all(|kind| kind.is_about_values());
    (trial.failed() && is_wrong_value).then_some(trial)
}

/// Launches a kernel with variables of its own again, on other data. If that goes wrong, it is an
/// error where the file launches the kernel twice, and otherwise a warning.
pub fn second_launch(inference: &Inference, mut shown: CaseRun) -> CaseRun {
    let Inference { candidate, facts, plan, .. } = inference;
    let program = &candidate.subject.program;
    let shares_variables = candidate.subject.kernels().iter().any(|other| {
        let uses =
            other.kernel.program().map(|code| !code.facts.variables.is_disjoint(&facts.variables));
        other.kernel.index != candidate.kernel.index && uses.unwrap_or(true)
    });
    let may_be_reset = shares_variables
        || [
            "cudaMemcpyToSymbol",
            "cudaMemcpyToSymbolAsync",
            "cudaGetSymbolAddress",
            "__managed__",
            "cudaDeviceReset",
        ]
        .iter()
        .any(|word| program.has(word));
    let keeps_state = inference.has_own_memory() && candidate.definition.is_some() && !may_be_reset;
    if !keeps_state || shown.failed() || plan.op.is_none() {
        return shown;
    }
    let again = CaseRun::of(&Plan { is_launched_before: true, ..shown.plan.clone() }, shown.case);
    let Some(mut again) = again.ok().filter(CaseRun::failed) else { return shown };

    let variables = facts.variables.iter().map(|&index| &plan.kernel.module.variables()[index]);
    let names =
        quoted_list(variables.filter(|one| !one.symbol.starts_with('$')).map(|one| one.name()));
    let notes = [
        "the first launch is right, and this is a second, on other data".to_owned(),
        format!(
            "what a launch leaves in {names} is there for the next: put back any count or total"
        ),
    ];
    let first = &mut again.run.findings[0];
    first.pass = None;
    first.notes.extend(notes);
    if candidate.sites().len() > 1 {
        return again;
    }
    let message = format!("on a second launch, {}", first.message);
    shown.run.findings.insert(0, Finding { severity: Severity::Warning, message, ..first.clone() });
    shown
}
