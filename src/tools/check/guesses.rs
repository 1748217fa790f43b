//! A guess never convicts, and never acquits.
//!
//! A kernel that fails is tried under the other reasonable guesses. Where its verdict hangs on one,
//! the answer is a question.

use super::candidate::Candidate;
use super::error::Result;
use super::infer::{BlockChoice, Confidence, HighWater, Inference};
use super::report::{Fared, OwnLaunch};
use super::search::search;
use super::source::LaunchSite;
use super::{Assumption, CaseRun, CheckRequest, Error, KernelReport, Unclear, arrays};
use crate::base::dims::Dims;
use crate::base::finding::{Finding, Kind, Severity};
use crate::base::words::counted;
use crate::reduction::{Answer, Op};

/// How many of the file's launches of one kernel are followed.
const MAX_SITES: usize = 4;

/// Checks a kernel by its parameters and, where they are not the whole story, its variables.
pub fn check(candidate: &Candidate, request: &CheckRequest) -> Result<KernelReport> {
    let Some(lifted) = candidate.with_variables()? else {
        return at_each_launch(candidate, request);
    };
    if !lifted.variables.iter().any(|variable| variable.is_set_by_host) {
        match at_each_launch(candidate, request) {
            Err(Error::Unclear(why)) if why.is_misfit => {}
            outcome => return outcome,
        }
    }
    at_each_launch(&lifted, request)
}

/// Follows the file's first launch, and then each that has another block.
fn at_each_launch(candidate: &Candidate, request: &CheckRequest) -> Result<KernelReport> {
    let sites = candidate.sites();
    let mut report = at_suitable_block(candidate, request, sites.first().copied())?;
    if request.block.is_some() || !candidate.owns_its_launches() {
        return Ok(report);
    }
    let mut blocks = vec![report.block()];
    for &site in sites.iter().skip(1) {
        let block = site.configuration(&[]).block;
        if !report.passed() || block.is_some_and(|block| blocks.contains(&block)) {
            continue;
        }
        let outcome = match block {
            Some(block) if blocks.len() < MAX_SITES => {
                blocks.push(block);
                at_suitable_block(candidate, request, Some(site)).ok()
            }
            _ => None,
        };
        match outcome {
            Some(other) if !other.passed() => return Ok(other),
            Some(other) => report.launches.extend(other.launches),
            None => report.launches.push(OwnLaunch { line: site.line(), fared: Fared::Unread }),
        }
    }
    Ok(report)
}

/// The block size that was asked for or, if none was, one that suits the kernel.
fn at_suitable_block<'a>(
    candidate: &'a Candidate<'a>,
    request: &'a CheckRequest,
    site: Option<LaunchSite<'a>>,
) -> Result<KernelReport> {
    let mut inference = Inference::new(candidate, request, site)?;
    let choice = inference.choose_block()?;
    let outcome = attempt(&inference, choice.first, choice.reason.clone());
    let report = reconsider(&inference, &choice, outcome)?;
    if report.passed() && choice.confidence != Confidence::Stated {
        confirm(&inference, &choice, report.block())?;
    }
    Ok(report)
}

fn attempt(inference: &Inference, block: Dims, reason: Option<String>) -> Result<KernelReport> {
    let threads =
        if block.is_flat() { counted(block.count(), "thread") } else { format!("{block} threads") };
    let mut report = match inference.request.is_for_arrays() {
        true => arrays::search(inference, block)?,
        false => on_suitable_indices(inference.probed(block)?)?,
    };
    let comes_first = |assumption: &&Assumption| ["--args", "--type"].contains(&assumption.flag);
    let place = report.assumptions.iter().take_while(comes_first).count();
    let assumption =
        reason.map(|reason| Assumption::new("--block", format!("{threads}, {reason}")));
    report.assumptions.splice(place..place, assumption);
    Ok(report)
}

/// `out[index[i]] = x` races if an index comes twice, and the indices were ours. A kernel that
/// also reads `out` combines what lands there, and must expect that.
fn on_suitable_indices(mut inference: Inference) -> Result<KernelReport> {
    let report = search(&inference)?;
    let is_generated = inference.request.input.is_none() && inference.request.data.is_none();
    let has_integers = inference.plan.inputs().any(|input| !input.ty().is_float());
    if inference.plan.op.is_some() || !is_generated || !has_integers || !only_writes_race(&report) {
        return Ok(report);
    }
    inference.plan.has_distinct_indices = true;
    inference.assume("--data", "no index twice, since it writes where they point".into());
    Ok(search(&inference).ok().filter(|distinct| !only_writes_race(distinct)).unwrap_or(report))
}

/// Whether threads race on a buffer that the kernel never reads.
fn only_writes_race(report: &KernelReport) -> bool {
    let buffers = || report.shown.footprints().flat_map(|footprint| &footprint.buffers);
    let races = report.shown.run.findings.iter().filter(|finding| finding.kind == Kind::DataRace);
    races.filter_map(array_of).any(|array| {
        buffers().any(|it| it.name == array && it.read.is_none() && it.atomic.is_none())
    })
}

fn array_of(finding: &Finding) -> Option<&str> {
    Some(&finding.element.as_ref()?.array)
}

/// Tries the other block sizes on a kernel that failed with the first.
fn reconsider(
    inference: &Inference,
    choice: &BlockChoice,
    outcome: Result<KernelReport>,
) -> Result<KernelReport> {
    let BlockChoice { first, reason, confidence, others } = choice;
    let kinds = match &outcome {
        // Another tile would fail at the edges too.
        Ok(report) if !first.is_flat() && report.passes_at_real_size() => return outcome,
        Ok(report) if !report.passed() => report.shown.run.kinds(),
        Err(Error::Unclear(why)) if why.may_be_the_block => Vec::new(),
        _ => return outcome,
    };
    // A smaller block has fewer warps and fewer levels, so it can hide a race without curing it.
    let races = kinds.iter().any(|kind| matches!(kind, Kind::DataRace | Kind::BarrierDivergence));
    let is_conclusive = races && !kinds.contains(&Kind::OutOfBounds);
    let mut fewer_faults = None;
    for &other in others {
        let is_lone_warp = other.count() == 32 && !inference.facts.has_shared;
        // A barrier that waits for more threads than there are opens in a larger block.
        let may_cure = match kinds.contains(&Kind::Hang) {
            true => other.count() > first.count(),
            false => !is_conclusive || is_lone_warp,
        };
        if !may_cure {
            continue;
        }
        let why = format!("since it fails with {first}");
        let Ok(report) = attempt(inference, other, Some(why)) else { continue };
        let is_suspect =
            other.count() <= 64 && inference.adapts_to_block() && inference.request.judges_value();
        let is_acceptable = *confidence == Confidence::Guessed && !is_suspect;
        if report.passed() && is_acceptable {
            return Ok(report);
        }
        if report.passed() {
            let reason = reason.as_deref().unwrap_or_default();
            return Err(Unclear::new(
                format!("it is right with blocks of {other} threads, but not with {first} ({reason})"),
                format!("say which you launch: --block {first} shows what goes wrong, --block {other} passes"),
            )
            .into());
        }
        if is_acceptable && report.passes_at_real_size() {
            fewer_faults.get_or_insert(report);
        }
    }
    match fewer_faults {
        Some(report) if !outcome.as_ref().is_ok_and(KernelReport::passes_at_real_size) => {
            Ok(report)
        }
        _ => outcome,
    }
}

/// Where the file has a launch that cannot be read, a pass must not hang on the block we chose.
fn confirm(inference: &Inference, choice: &BlockChoice, block: Dims) -> Result<()> {
    let Some(site) = inference.site else { return Ok(()) };
    // A caller's block is the caller's affair, unless that caller may be in this very file.
    let has_caller = inference.candidate.subject.program.has_main();
    if site.leaves_block_to_caller() && !(has_caller && choice.confidence == Confidence::Hinted) {
        return Ok(());
    }
    let fails =
        |&other: &Dims| attempt(inference, other, None).is_ok_and(|report| !report.passed());
    let Some(other) = inference.unlike_blocks(block).into_iter().find(fails) else { return Ok(()) };
    let why = format!(
        "it is right with blocks of {block} threads but not of {other}, and the block on line {} \
         could not be read",
        site.line()
    );
    Err(Unclear::new(why, "say which you launch, with --block").into())
}

/// Turns a failure into a question if one of our guesses could be its cause.
pub fn excuse(inference: &Inference, failing: &CaseRun) -> Result<()> {
    let params = &failing.plan.params;
    let starts_early = |at: &usize| {
        let buffers = failing.footprints().flat_map(|footprint| &footprint.buffers);
        let touched = buffers.filter(|buffer| buffer.name == params[*at].name);
        let mut ranges = touched.flat_map(|b| [&b.read, &b.written, &b.atomic]).flatten();
        ranges.any(|range| range.start < 0)
    };
    if let Some(site) = inference.site
        && let Some(at) = (0..params.len()).filter(starts_early).find(|&at| site.passes_offset(at))
    {
        let why = format!(
            "it reaches before `{}`, which line {} points into the middle of an array",
            params[at].name,
            site.line()
        );
        let help = "run the whole program, with `lab exec`";
        return Err(Unclear { may_be_the_block: false, ..Unclear::new(why, help) }.into());
    }

    let overruns_input = |footprint| {
        failing.plan.inputs().any(|input| HighWater::of(footprint, input).read > failing.case.n())
    };
    let miscounts = |kind: &Kind| matches!(kind, Kind::DroppedInput | Kind::RepeatedInput);
    if !inference.has_stated_length
        && failing.plan.op.is_some()
        && failing.footprints().any(overruns_input)
        && could_be_misread(failing)
        && !failing.run.kinds().iter().any(miscounts)
    {
        let why = "it takes no length, and it is not clear how long its input is";
        return Err(Unclear::new(why, "give --n and --grid").into());
    }
    if let Some(doubt) = &inference.doubt {
        let easy =
            if failing.plan.op.is_some() { inference.easy_case(1) } else { inference.whole_case() };
        let is_misread = |trial: &CaseRun| trial.failed() && could_be_misread(trial);
        let fails_when_easy = match CaseRun::of(&inference.plan, easy) {
            Err(Error::TooLong(_)) => true,
            trial => is_misread(&trial?),
        };
        // One of the tied sizes may be a segment's length, which has to be a power of two.
        let may_be_no_size = inference.has_tied_sizes()
            && failing.plan.block.is_flat()
            && !failing.run.kinds().contains(&Kind::OutOfBounds)
            && CaseRun::of(&inference.plan, easy).is_ok_and(|trial| !trial.failed());
        if fails_when_easy
            || may_be_no_size
            || (is_misread(failing) && !inference.has_stated_length)
        {
            return Err(doubt.clone().into());
        }
    }
    Ok(())
}

/// Whether a run is wrong only as a correct kernel would be if it were asked the wrong question.
fn could_be_misread(trial: &CaseRun) -> bool {
    let CaseRun { run, plan, .. } = trial;
    let total = |answer: &Option<Answer>| -> i128 {
        answer.iter().filter_map(Answer::bins).flatten().map(i128::from).sum()
    };
    // A histogram of other values than these counts all of them or none.
    let keeps_count =
        plan.op != Some(Op::Histogram) || [0, total(&run.reference)].contains(&total(&run.result));
    let is_in_argument =
        |finding: &Finding| plan.params.iter().any(|param| Some(&*param.name) == array_of(finding));
    // A race in shared memory, or a barrier, is wrong whatever the sizes are.
    let may_follow_from_sizes = |finding: &Finding| match finding.kind {
        Kind::OutOfBounds | Kind::FailedAssert | Kind::UninitRead if plan.op.is_none() => true,
        Kind::DataRace | Kind::WarpSync => plan.op.is_none() && is_in_argument(finding),
        Kind::OutOfBounds => is_in_argument(finding),
        kind => kind.is_about_values(),
    };
    let mut errors = run.findings.iter().filter(|finding| finding.severity == Severity::Error);
    keeps_count && errors.all(may_follow_from_sizes)
}
