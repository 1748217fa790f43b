//! Runs one kernel's cases until one fails, and makes that one small.

use super::cases::Cases;
use super::infer::{BlockChoice, Firmness, Inference};
use super::plan::{Case, Plan};
use super::subject::Candidate;
use super::{Assumption, Dims, Report, Request, Trial, Unclear};
use crate::check::Combine;
use crate::check::footprint::Footprint;
use crate::finding::Kind;
use crate::labs::reference::OutOfRange;
use crate::labs::{Answer, Op, Run, Shape};
use crate::report::words::counted;

/// How many schedules are tried on a race that left the answer right.
const RACE_SCHEDULES: u64 = 8;
/// Longer cases are not run again, to shrink them or to reorder them.
const RETRY_LIMIT: usize = 1 << 20;

/// Checks a kernel by its parameters and, where they are not the whole story, its variables.
pub fn check(candidate: &Candidate, request: &Request) -> anyhow::Result<Report> {
    let Some(lifted) = candidate.with_variables()? else {
        return at_suitable_block(candidate, request);
    };
    if !lifted.variables.iter().any(|variable| variable.is_set_by_host) {
        match at_suitable_block(candidate, request) {
            Err(error) if error.downcast_ref().is_some_and(|why: &Unclear| why.is_misfit) => {}
            outcome => return outcome,
        }
    }
    at_suitable_block(&lifted, request)
}

/// The block size that was asked for or, if none was, one that suits the kernel.
fn at_suitable_block(candidate: &Candidate, request: &Request) -> anyhow::Result<Report> {
    let mut inference = Inference::new(candidate, request)?;
    let BlockChoice { first, reason, firmness, others } = inference.choose_block()?;
    let attempt = |block: Dims, reason: Option<String>| {
        let threads = if block.is_flat() {
            counted(block.count(), "thread")
        } else {
            format!("{block} threads")
        };
        let mut report = search(&inference.probed(block)?)?;
        let place = report
            .assumptions
            .iter()
            .take_while(|a| ["--args", "--type"].contains(&a.flag))
            .count();
        let assumption =
            reason.map(|reason| Assumption::new("--block", format!("{threads}, {reason}")));
        report.assumptions.splice(place..place, assumption);
        anyhow::Ok(report)
    };
    let outcome = attempt(first, reason.clone());
    let kinds = match &outcome {
        Ok(report) if !report.passed() => report.trial.run.kinds(),
        Err(error) if error.downcast_ref().is_some_and(|why: &Unclear| why.may_be_the_block) => {
            Vec::new()
        }
        _ => return outcome,
    };
    // A smaller block has fewer warps and fewer levels, so it can hide a race without curing it.
    let races = kinds.iter().any(|kind| matches!(kind, Kind::DataRace | Kind::BarrierDivergence));
    let is_conclusive =
        kinds.contains(&Kind::Hang) || (races && !kinds.contains(&Kind::OutOfBounds));
    for other in others {
        let is_lone_warp = other.count() == 32 && !inference.has_shared();
        if is_conclusive && (kinds.contains(&Kind::Hang) || !is_lone_warp) {
            continue;
        }
        let why = format!("since it fails with {first}");
        let Some(report) = attempt(other, Some(why)).ok().filter(Report::passed) else { continue };
        let is_suspect = other.count() <= 64 && inference.adapts_to_block();
        if firmness == Firmness::Guessed && !is_suspect {
            return Ok(report);
        }
        let reason = reason.unwrap_or_default();
        return Err(Unclear::new(
            format!("it is right with blocks of {other} threads, but not with {first} ({reason})"),
            format!("say which you launch: --block {first} shows what goes wrong, --block {other} passes"),
        )
        .into());
    }
    outcome
}

fn search(inference: &Inference) -> anyhow::Result<Report> {
    let (plan, cases) = (&inference.plan, Cases::new(inference));
    let mut tried: Vec<Case> = Vec::new();
    let mut shown: Option<Trial> = None;
    let mut skipped = None;
    let mut refused: Option<Trial> = None;
    for case in cases.all()? {
        let trial = match plan.simulate(&case, None) {
            Err(error) if error.is::<OutOfRange>() => {
                skipped = Some(error);
                continue;
            }
            run => Trial { case, run: run? },
        };
        if cases.is_optional(&case) && is_precondition(&trial.run) {
            refused.get_or_insert(trial);
            continue;
        }
        tried.push(case);
        if trial.failed() {
            shown = Some(shrink(plan, &cases, trial, &tried)?);
            break;
        }
        // The first warning, or else the longest plain case.
        let is_plain = case.data == tried[0].data && case.schedule == tried[0].schedule;
        if shown
            .as_ref()
            .is_none_or(|shown| shown.run.is_clean() && (is_plain || !trial.run.is_clean()))
        {
            shown = Some(trial);
        }
    }
    let mut assumptions = inference.assumptions.clone();
    match refused {
        Some(first) if shown.is_none() => {
            tried = vec![first.case];
            shown = Some(first);
        }
        Some(_) => {
            assumptions.push(Assumption::new("--n", "only lengths that its assert accepts".into()))
        }
        None => {}
    }
    let Some(trial) = shown else {
        return Err(skipped.unwrap_or_else(|| anyhow::anyhow!("no case could be run")));
    };
    if inference.is_blind && trial.run.error.is_none() {
        let why =
            "it hangs or crashes on some launches but not on others, so its shape is not clear";
        return Err(Unclear::new(why, "give --n, --grid, --block and --out-len").into());
    }
    if let Some(doubt) = &inference.doubt
        && trial.failed()
        && could_be_misread(plan, &plan.simulate(&inference.friendly(1), None)?)
    {
        return Err(doubt.clone().into());
    }

    let place = assumptions.iter().take_while(|a| ["--args", "--type"].contains(&a.flag)).count();
    assumptions
        .splice(place..place, cases.reason.clone().map(|why| Assumption::new("--grid", why)));
    Ok(Report {
        kernel: plan.name.clone(),
        assumptions,
        wrong_schedule: wrong_schedule(plan, &trial, inference.request)?,
        computes_instead: trial.failed().then(|| other_operation(inference)).flatten(),
        tried,
        trial,
        plan: plan.clone(),
    })
}

/// An assert that fails before the kernel has touched memory is about the launch, not the work.
fn is_precondition(run: &Run) -> bool {
    let is_untouched = run.launches.iter().all(|launch| launch.footprint == Footprint::default());
    run.kinds() == [Kind::FailedAssert] && is_untouched
}

/// Whether a run is wrong only as a correct kernel would be if it were asked the wrong question.
fn could_be_misread(plan: &Plan, run: &Run) -> bool {
    let is_about_values = |kind: &Kind| *kind >= Kind::DroppedInput;
    let total = |answer: &Option<Answer>| match answer {
        Some(Answer::Histogram(bins)) => bins.iter().map(|&count| i128::from(count)).sum(),
        _ => 0i128,
    };
    // A histogram of other values than these counts all of them or none.
    let keeps_count =
        plan.op != Some(Op::Histogram) || [0, total(&run.reference)].contains(&total(&run.result));
    !run.correct && run.kinds().iter().all(is_about_values) && keeps_count
}

/// Halves the gap between a failing length and the longest that passed.
fn shrink(plan: &Plan, cases: &Cases, mut failing: Trial, tried: &[Case]) -> anyhow::Result<Trial> {
    let like = failing.case;
    let is_comparable = |case: &&Case| {
        case.n() < like.n() && case.data == like.data && case.schedule == like.schedule
    };
    let mut passing = tried.iter().rfind(is_comparable).map_or(0, Case::n);
    let is_ours = like.size.is_flat() && cases.is_optional(&like);
    if !is_ours || like.n() > RETRY_LIMIT || failing.run.kinds().contains(&Kind::Hang) {
        return Ok(failing);
    }
    while failing.case.n() > passing + 1 {
        let middle = failing.case.n().midpoint(passing);
        let case = cases.at((middle as u32).into()).map(|case| Case {
            data: like.data,
            schedule: like.schedule,
            ..case
        });
        let trial = case.map(|case| plan.simulate(&case, None).map(|run| Trial { case, run }));
        match trial {
            Some(Ok(trial)) if trial.failed() && !is_precondition(&trial.run) => failing = trial,
            Some(Err(error)) if !error.is::<OutOfRange>() => return Err(error),
            _ => passing = middle,
        }
    }
    Ok(failing)
}

fn wrong_schedule(plan: &Plan, trial: &Trial, request: &Request) -> anyhow::Result<Option<Run>> {
    let races =
        trial.run.kinds().iter().any(|kind| matches!(kind, Kind::DataRace | Kind::WarpSync));
    if !races
        || !trial.run.correct
        || plan.op.is_none()
        || request.schedule.is_some()
        || trial.case.n() > RETRY_LIMIT
    {
        return Ok(None);
    }
    let runs = (1..=RACE_SCHEDULES)
        .map(|seed| plan.simulate(&Case { schedule: Some(seed), ..trial.case }, None));
    runs.into_iter().find(|run| !run.as_ref().is_ok_and(|run| run.correct)).transpose()
}

/// An operation that the kernel does get right.
fn other_operation(inference: &Inference) -> Option<Op> {
    let asked = inference.plan.op.filter(|_| !inference.is_blind)?;
    let is_simple = |op: Op| {
        op.inputs() == 1 && matches!(op.combine(), Combine::Sum | Combine::Min | Combine::Max)
    };
    let computes = |op: Op| {
        let plan = Plan { op: Some(op), start: super::Start::Identity, ..inference.plan.clone() };
        let shapes = super::data::shapes(&plan);
        let mut shapes =
            shapes.into_iter().filter(|shape| matches!(shape, Shape::Original | Shape::Negative));
        let case = inference.friendly(2);
        case.n() > 2
            && shapes
                .all(|shape| plan.simulate(&case.with(shape), None).is_ok_and(|run| run.correct))
    };
    if !is_simple(asked) || computes(asked) {
        return None;
    }
    Op::ALL.into_iter().find(|&op| op != asked && is_simple(op) && computes(op))
}
