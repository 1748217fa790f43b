//! Which statistic each output of a variance kernel holds.

use super::clues::Clues;
use super::probe;
use super::usage::{ArrayUse, NO_REDUCTION};
use crate::reduction::Op;
use crate::reduction::launch::{CaseRun, Extent, LaunchSpec, Role, Statistic};
use crate::tools::check::error::{Cause, Result, Unclear};

/// Tells a population's variance from a sample's in the largest block that is probed.
const CLOSE: f64 = 2e-5;

pub fn assign(clues: &Clues, spec: &mut LaunchSpec, uses: &[ArrayUse]) -> Result<()> {
    let is_open = |used: &&ArrayUse| matches!(spec.params[used.at].role, None | Some(Role::Output));
    let written: Vec<&ArrayUse> =
        uses.iter().filter(|used| used.three.changed() > 0).filter(is_open).collect();
    if written.iter().any(|used| spec.params[used.at].extent == Extent::Input) {
        return Err(Unclear::misfit(NO_REDUCTION).into());
    }
    for used in &written {
        let is_added_up = used.one.atomic > 0 || spec.params[used.at].extent.grows();
        let alone = if is_added_up { Statistic::M2 } else { Statistic::Variance };
        let statistic = by_value(spec, used.at)?.or(clues.formals[used.at].words().statistic());
        spec.params[used.at].role =
            statistic.or((written.len() == 1).then_some(alone)).map(Role::Statistic);
    }

    let find = |statistic| spec.position(Role::Statistic(statistic));
    let has = |statistic| find(statistic).is_some();
    let spread =
        Statistic::ALL.into_iter().filter(|kind| kind.weight(1.0).is_some()).find_map(find);
    let can_fold = match spread {
        Some(at) if spec.params[at].extent.grows() => {
            spec.has(Role::Mean) || (has(Statistic::Count) && has(Statistic::Mean))
        }
        Some(_) => true,
        None => has(Statistic::Sum) && has(Statistic::Squares),
    };
    if can_fold {
        return Ok(());
    }
    let help = "name them with --args: out-count, out-mean and out-variance or out-m2 for each \
                block, or out-sum and out-squares";
    let cause = if spread.is_none() { Cause::Misfit } else { Cause::MayBeTheBlock };
    Err(Unclear { cause, ..Unclear::new("its outputs do not add up to a variance", help) }.into())
}

/// The statistic that one block puts in an array.
fn by_value(spec: &LaunchSpec, at: usize) -> Result<Option<Statistic>> {
    let mut adding = spec.computing(|computation| computation.op = Op::Sum);
    adding.params.iter_mut().filter(|it| it.is_result()).for_each(|it| it.role = None);
    adding.params[at].role = Some(Role::Output);
    let case = probe::in_blocks(&adding, 1);
    let values: Vec<f64> = adding.data(&case)?.inputs[0].floats().collect();
    let result = CaseRun::of(&adding, case).ok().and_then(|trial| trial.run.result?.scalar());
    let is_close = |statistic: &Statistic| {
        result.is_some_and(|result| (result.to_f64() / statistic.of(&values) - 1.0).abs() < CLOSE)
    };
    Ok(Statistic::ALL.into_iter().find(is_close))
}
