//! One pass down the pipeline: infer a launch, search it, and ask any question that its guesses
//! raise about that outcome.

use std::cell::LazyCell;

use itertools::Itertools;
use strum::VariantArray;

use super::candidate::Candidate;
use super::error::{Error, Result, Unclear};
use super::guess::{Evidence, Guess, When};
use super::infer::{Clues, easy, infer, is_chained, is_right};
use super::report::{KernelReport, LaunchStatus, OwnLaunch};
use super::request::CheckRequest;
use crate::base::finding::{Finding, Kind};
use crate::engine::checkers::Combine;
use crate::reduction::launch::{self, CaseRun, Extent, LaunchSpec, Param, Start};
use crate::reduction::search::{SearchResult, SearchScope, search};
use crate::reduction::{Along, DataShape, Op};

/// The order in which a report lists its assumptions. Any other flag comes after these.
const FLAG_ORDER: [&str; 4] = ["--args", "--type", "--block", "--grid"];

pub type Checked = Result<KernelReport>;

/// With `is_hasty`, it gives up if an easy case fails, and so has a report only of a near miss.
pub fn attempt(of: &Candidate, request: &CheckRequest, is_hasty: bool) -> (Vec<Guess>, Checked) {
    let mut guesses = Vec::new();
    let outcome = Clues::new(of, request).and_then(|it| report(&it, &mut guesses, is_hasty));
    (guesses, outcome)
}

fn report(clues: &Clues, guesses: &mut Vec<Guess>, is_hasty: bool) -> Checked {
    let (spec, scope) = infer(clues, guesses)?;
    if is_hasty && CaseRun::of(&spec, easy(&spec))?.failed() {
        return Err(Error::ProbeStopped);
    }
    let search = search(&spec, &scope)?;
    let computes_instead = search.shown.failed().then(|| other_computation(&spec)).flatten();
    if let (Some(question), None) = (question(clues, guesses, &search), computes_instead) {
        return Err(question.into());
    }
    if search.is_narrowed_by_assert {
        let flag = if spec.domain.is_line() { "--n" } else { "--size" };
        guesses.push(Guess::new(flag, Evidence::Read, "only sizes that its assert accepts"));
    }
    let is_touched = |param: &Param| search.shown.footprints().any(|it| param.reach(it).any() > 0);
    let elastic = spec.params.iter().filter(|it| spec.op().is_none() && it.elastic.is_some());
    let status = status(clues, &scope, &search);
    Ok(KernelReport {
        kernel: spec.name.clone(),
        op: clues.request.op,
        arch: clues.candidate.file.arch,
        guesses: listed(guesses.iter().cloned()),
        launches: Vec::from_iter(clues.site.map(|site| OwnLaunch { line: site.line(), status })),
        unbounded: elastic.filter(|it| is_touched(it)).map(|it| it.name.clone()).collect(),
        search,
        computes_instead,
        selector: None,
        is_unasked: false,
    })
}

/// Those that a report lists, in order.
pub fn listed(guesses: impl Iterator<Item = Guess>) -> Vec<Guess> {
    let place = |guess: &Guess| FLAG_ORDER.iter().take_while(|flag| **flag != guess.flag).count();
    guesses.filter(|guess| !guess.said.is_empty()).sorted_by_key(place).collect()
}

fn status(clues: &Clues, scope: &SearchScope, search: &SearchResult) -> LaunchStatus {
    let request = clues.request;
    let is_own = |real: &&CaseRun| scope.own.is_some_and(|own| real.case.is_launch_of(&own));
    match (scope.own, search.real.as_ref().filter(is_own)) {
        (_, Some(real)) if real.failed() => LaunchStatus::Failed,
        (Some(own), Some(_)) => LaunchStatus::Passed(own),
        (Some(own), None) => LaunchStatus::TooLarge(own),
        _ if request.replaces_launch() => LaunchStatus::Replaced,
        _ if scope.is_grid_stated => LaunchStatus::Followed,
        _ if request.block.is_some() => LaunchStatus::Replaced,
        _ => LaunchStatus::Unread,
    }
}

/// What must be asked before this outcome means anything.
fn question(clues: &Clues, guesses: &[Guess], search: &SearchResult) -> Option<Unclear> {
    let (shown, spec) = (&search.shown, &search.shown.spec);
    let is_doubtful =
        could_be_misread(shown) && search.further.as_ref().is_none_or(could_be_misread);
    let always_fails = LazyCell::new(|| {
        let is_too_long = |error| matches!(error, launch::Error::TooLong(_));
        is_doubtful
            && !search.passes_at_real_size()
            && CaseRun::of(spec, easy(spec)).map_or_else(is_too_long, |it| could_be_misread(&it))
    });
    let applies = |(when, _): &&(When, Unclear)| match when {
        When::AlwaysFails => *always_fails,
        When::Fails => is_doubtful,
        When::FailsWithinBounds => {
            let overruns = shown.run.kinds().contains(&Kind::OutOfBounds);
            shown.failed() && search.passes_at_real_size() && spec.block.is_flat() && !overruns
        }
        When::Passes => !shown.failed(),
        When::Ends => shown.run.error.is_none(),
    };
    let mut questions = guesses.iter().filter_map(|guess| guess.question.as_ref());
    if let Some((_, question)) = questions.find(applies) {
        return Some(question.clone());
    }
    let Clues { candidate, request, .. } = clues;
    let is_named =
        |kernel: &Candidate| request.op.is_some() && kernel.words().operation() == request.op;
    let is_array = spec.op().is_some_and(|op| op.is_elementwise() || op.is_index())
        || spec.along() != Along::Whole;
    if request.kernel.is_none() && is_array && shown.failed() && *always_fails {
        if !is_named(candidate) && candidate.others().any(|it| is_named(&it)) {
            let why = "another kernel has the operation's name, and this one gives other values";
            return Some(Unclear::misfit(why));
        }
        let help = "name it with --kernel if it should give the answer by itself";
        return is_chained(candidate)
            .then(|| Unclear::at_any_block("alone, it gives other values", help));
    }
    // Footprints leave out `__device__` variables, so a kernel that has one may have written there.
    let is_idle = !spec.is_judged() && !search.has_effect && !clues.has_own_memory();
    let why = "no thread wrote anything in any launch that was tried";
    let help = "give it values that it acts on, with --args, --n or --values";
    (is_idle && !shown.failed()).then(|| Unclear::at_any_block(why, help))
}

/// Whether a run fails only as a correct kernel would if it were launched wrongly. With no
/// operation, that may be anywhere that it reaches.
pub fn could_be_misread(trial: &CaseRun) -> bool {
    let is_about_reach = |error: &Finding| {
        matches!(error.kind, Kind::OutOfBounds | Kind::FailedAssert | Kind::UninitRead)
    };
    let is_excusable = |error| {
        may_follow_from_arguments(trial, error)
            || (!trial.spec.is_judged() && is_about_reach(error))
    };
    trial.failed() && trial.errors().all(is_excusable)
}

/// Whether it has a fault, as at a barrier or in shared memory, whatever its arguments mean.
pub fn is_beyond_doubt(trial: &CaseRun) -> bool {
    trial.errors().any(|error| !may_follow_from_arguments(trial, error))
}

fn may_follow_from_arguments(trial: &CaseRun, error: &Finding) -> bool {
    error.kind.is_about_values() || error.kind == Kind::FailedAssert || is_in_argument(trial, error)
}

pub fn is_in_argument(trial: &CaseRun, finding: &Finding) -> bool {
    let array = finding.element.as_ref().map(|element| &*element.array);
    trial.spec.params.iter().any(|param| Some(&*param.name) == array)
}

/// Something that the kernel does get right, in place of what was asked.
fn other_computation(spec: &LaunchSpec) -> Option<(Op, Along)> {
    let (asked, along) = (spec.results().next().and(spec.op())?, spec.along());
    let computes = |&(op, along): &(Op, Along)| {
        let mut other = spec.computing(|it| (it.op, it.along) = (op, along));
        other.start = Start::Identity;
        if along != spec.along() {
            let extent =
                if along == Along::Rows { Extent::PerRow(1) } else { Extent::PerColumn(1) };
            other.params.iter_mut().filter(|it| it.is_result()).for_each(|it| it.extent = extent);
        }
        let case = easy(&other);
        let mut shapes = other.shapes();
        shapes.retain(|shape| matches!(shape, DataShape::Original | DataShape::Negative));
        case.n() > 2 && shapes.into_iter().all(|shape| is_right(&other, case.with(shape)))
    };
    // Those that take the same arrays and give an answer of the same shape.
    let family = |op: Op| {
        let is_plain = matches!(op.combine(), Combine::Sum | Combine::Min | Combine::Max);
        is_plain.then_some((op.is_elementwise(), op.inputs()))
    };
    let is_kin = |&&op: &&Op| op != asked && family(op).is_some() && family(op) == family(asked);
    let kin = Op::VARIANTS.iter().filter(is_kin);
    let turned = match along {
        _ if asked.is_elementwise() || asked == Op::Histogram || spec.domain.is_line() => None,
        Along::Rows => Some((asked, Along::Columns)),
        Along::Columns => Some((asked, Along::Rows)),
        _ => None,
    };
    let others: Vec<(Op, Along)> = kin.map(|&op| (op, along)).chain(turned).collect();
    (!others.is_empty() && !computes(&(asked, along))).then(|| others.into_iter().find(computes))?
}
