//! One pass down the pipeline: infer a launch, search it, and ask any question that its guesses
//! raise about that outcome.

use strum::VariantArray;

use super::candidate::Candidate;
use super::error::{Result, Unclear};
use super::guess::{Evidence, Guess, When};
use super::infer::{Clues, easy, infer, is_chained, is_right};
use super::report::{KernelReport, LaunchStatus, OwnLaunch};
use super::request::CheckRequest;
use super::source::LaunchSite;
use crate::base::finding::{Finding, Kind};
use crate::engine::checkers::Combine;
use crate::reduction::launch::{self, CaseRun, Extent, LaunchSpec, Param, Start};
use crate::reduction::search::{Scope, SearchResult, search};
use crate::reduction::{Along, DataShape, Op};

/// The order in which a report lists its assumptions. Any other flag comes after these.
const FLAG_ORDER: [&str; 4] = ["--args", "--type", "--block", "--grid"];

pub struct Attempt {
    pub guesses: Vec<Guess>,
    pub outcome: Result<KernelReport>,
}

impl Attempt {
    pub fn of(candidate: &Candidate, request: &CheckRequest, site: Option<LaunchSite>) -> Attempt {
        let mut guesses = Vec::new();
        let outcome =
            Clues::new(candidate, request, site).and_then(|clues| report(&clues, &mut guesses));
        Attempt { guesses, outcome }
    }
}

fn report(clues: &Clues, guesses: &mut Vec<Guess>) -> Result<KernelReport> {
    let (spec, scope) = infer(clues, guesses)?;
    let search = search(&spec, &scope)?;
    let computes_instead = search.shown.failed().then(|| other_computation(&spec)).flatten();
    if computes_instead.is_none()
        && let Some(question) = question(clues, &spec, guesses, &search)
    {
        return Err(question.into());
    }
    if search.is_narrowed_by_assert {
        let flag = if spec.domain.is_line() { "--n" } else { "--size" };
        guesses.push(Guess::new(flag, Evidence::Read, "only sizes that its assert accepts"));
    }
    let is_unbounded = |param: &&Param| {
        let is_touched = search.shown.footprints().any(|seen| param.reach(seen).any() > 0);
        spec.op().is_none() && param.elastic.is_some() && is_touched
    };
    Ok(KernelReport {
        kernel: spec.name.clone(),
        op: clues.request.op,
        arch: clues.candidate.file.arch,
        guesses: listed(guesses.iter().cloned()),
        launches: Vec::from_iter(
            clues.site.map(|site| OwnLaunch {
                line: site.line(),
                status: status(clues, &scope, &search),
            }),
        ),
        unbounded: spec
            .params
            .iter()
            .filter(is_unbounded)
            .map(|param| param.name.clone())
            .collect(),
        search,
        computes_instead,
        selector: None,
        is_unasked: false,
    })
}

/// Those that a report lists, in order.
pub fn listed(guesses: impl Iterator<Item = Guess>) -> Vec<Guess> {
    let mut listed: Vec<Guess> = guesses.filter(|guess| !guess.said.is_empty()).collect();
    listed.sort_by_key(|guess| {
        FLAG_ORDER.iter().position(|flag| *flag == guess.flag).unwrap_or(usize::MAX)
    });
    listed
}

fn status(clues: &Clues, scope: &Scope, search: &SearchResult) -> LaunchStatus {
    match (scope.own, &search.real) {
        (Some(own), Some(real)) if real.case.is_launch_of(&own) && real.failed() => {
            LaunchStatus::Failed(real.case)
        }
        (Some(own), Some(real)) if real.case.is_launch_of(&own) => LaunchStatus::Passed(own),
        (Some(own), _) => LaunchStatus::TooLarge(own),
        _ if scope.is_grid_stated && !clues.request.replaces_launch() => LaunchStatus::Followed,
        _ => LaunchStatus::Unread,
    }
}

/// What must be asked before this outcome means anything.
fn question(
    clues: &Clues,
    spec: &LaunchSpec,
    guesses: &[Guess],
    search: &SearchResult,
) -> Option<Unclear> {
    let shown = &search.shown;
    let is_doubtful =
        could_be_misread(shown) && search.further.as_ref().is_none_or(could_be_misread);
    let always_fails = std::cell::LazyCell::new(|| {
        is_doubtful
            && match CaseRun::of(spec, easy(spec)) {
                Ok(trial) => could_be_misread(&trial),
                Err(error) => matches!(error, launch::Error::TooLong(_)),
            }
    });
    let applies = |(when, _): &&(When, Unclear)| match when {
        When::AlwaysFails => *always_fails,
        When::Fails => is_doubtful,
        When::Passes => !shown.failed(),
        When::Ends => shown.run.error.is_none(),
    };
    if let Some((_, question)) =
        guesses.iter().filter_map(|guess| guess.question.as_ref()).find(applies)
    {
        return Some(question.clone());
    }
    let Clues { candidate, request, .. } = clues;
    let is_named =
        |kernel: &Candidate| request.op.is_some() && kernel.words().operation() == request.op;
    let is_array = spec.op().is_some_and(|op| op.is_elementwise() || op.is_index())
        || spec.along() != Along::Whole;
    let may_be_other_job = request.kernel.is_none() && is_array && shown.failed();
    // Footprints leave out `__device__` variables, so a kernel that has one may have written there.
    let is_idle = !spec.is_judged() && !search.has_effect && !clues.has_own_memory();
    Some(match () {
        _ if may_be_other_job
            && !is_named(candidate)
            && candidate.file.kernels().iter().any(is_named)
            && *always_fails =>
        {
            Unclear::misfit(
                "another kernel has the operation's name, and this one gives other values",
            )
        }
        _ if may_be_other_job && is_chained(candidate) && *always_fails => Unclear::at_any_block(
            "alone it gives other values",
            "choose it with --kernel if it does the whole job",
        ),
        _ if is_idle && !shown.failed() => Unclear::at_any_block(
            "no thread wrote anything in any launch that was tried",
            "give it values that it acts on, with --args, --n or --values",
        ),
        _ => return None,
    })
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
    let (asked, along) = (spec.op()?, spec.along());
    let computes = |&(op, along): &(Op, Along)| {
        let mut other = spec.computing(|it| (it.op, it.along) = (op, along));
        other.start = Start::Identity;
        for output in other
            .params
            .iter_mut()
            .filter(|param| param.is_result() && along != spec.along() && !op.is_elementwise())
        {
            output.extent =
                if along == Along::Rows { Extent::PerRow(1) } else { Extent::PerColumn(1) };
        }
        let case = easy(&other);
        let shapes = other
            .shapes()
            .into_iter()
            .filter(|shape| matches!(shape, DataShape::Original | DataShape::Negative));
        case.n() > 2
            && other.results().next().is_some()
            && shapes.into_iter().all(|shape| is_right(&other, case.with(shape)))
    };
    // Those that take the same arrays and give an answer of the same shape.
    let family = |op: Op| {
        let is_plain = matches!(op.combine(), Combine::Sum | Combine::Min | Combine::Max);
        is_plain.then_some((op.is_elementwise(), op.is_index(), op.inputs()))
    };
    let kin = Op::VARIANTS
        .iter()
        .filter(|&&op| op != asked && family(op).is_some() && family(op) == family(asked));
    let turned = match along {
        _ if asked.is_elementwise() || asked == Op::Histogram || spec.domain.is_line() => None,
        Along::Rows => Some((asked, Along::Columns)),
        Along::Columns => Some((asked, Along::Rows)),
        _ => None,
    };
    let others: Vec<(Op, Along)> = kin.map(|&op| (op, along)).chain(turned).collect();
    (!others.is_empty() && !computes(&(asked, along))).then(|| others.into_iter().find(computes))?
}
