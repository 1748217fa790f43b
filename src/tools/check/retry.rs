//! A guess never convicts, and never acquits.
//!
//! The one rule: a kernel that fails is tried under the other values of each guess. If one passes,
//! and nothing spoke for the first, it is taken. If something did, the lab asks, with its flag.

use super::attempt::{Checked, attempt, could_be_misread, is_in_argument, listed};
use super::candidate::Candidate;
use super::error::{Cause, Error, Unclear};
use super::guess::{Amendment, Evidence, Guess};
use super::report::{KernelReport, LaunchStatus, OwnLaunch};
use super::request::CheckRequest;
use super::variables::{LiftedVariable, liftable};
use crate::base::finding::Kind;
use crate::engine::sim::WARP_SIZE;
use crate::reduction::search::as_warning;

/// How many of the file's launches of one kernel are followed.
const MAX_SITES: usize = 4;

/// Checks a kernel with the variables that its host fills as parameters. If it then seems to do no
/// such job, its result may be in one of the others.
pub fn check(candidate: &Candidate, request: &CheckRequest) -> Checked {
    let all = liftable(&candidate.kernel, &candidate.file.source, !candidate.sites().is_empty())?;
    let filled: Vec<LiftedVariable> = all.iter().filter(|it| it.is_set_by_host).cloned().collect();
    let has_others = filled.len() < all.len();
    let with = |variables: Vec<LiftedVariable>| {
        let mut kernel = candidate.kernel.clone();
        let indices: Vec<usize> = variables.iter().map(|variable| variable.index).collect();
        if !indices.is_empty() {
            kernel.module = kernel.module.with_variables_lifted(kernel.index, &indices)?.into();
        }
        at_each_site(&Candidate { kernel, variables, ..candidate.clone() }, request)
    };
    match with(filled) {
        Err(Error::Unclear(why)) if why.is_misfit() && has_others => with(all),
        outcome => outcome,
    }
}

/// Follows the file's first launch, and then each that differs from those before it.
fn at_each_site(candidate: &Candidate, request: &CheckRequest) -> Checked {
    let sites = candidate.sites();
    let follow = |site| under_guesses(&Candidate { site, ..candidate.clone() }, request);
    let mut report = follow(sites.first().copied())?;
    let mut followed = Vec::from_iter(sites.first());
    let has_own_sites = request.block.is_none() && candidate.owns_its_launches();
    for site in sites.iter().skip(1).filter(|_| has_own_sites) {
        if !report.passed() || followed.iter().any(|known| known.is_like(site)) {
            continue;
        }
        let is_followed = followed.len() < MAX_SITES && site.configuration(&[]).block.is_some();
        followed.push(site);
        let unread = OwnLaunch { line: site.line(), status: LaunchStatus::Unread };
        match is_followed.then(|| follow(Some(*site))) {
            Some(Ok(other)) if !other.passed() => report = other,
            Some(Ok(other)) => report.launches.extend(other.launches),
            _ => report.launches.push(unread),
        }
    }
    Ok(report)
}

fn under_guesses(candidate: &Candidate, request: &CheckRequest) -> Checked {
    let (guesses, outcome) = attempt(candidate, request, false);
    let retry = |other: &Amendment| {
        // Another block, or other data, is of interest even if it fails too.
        let is_hasty = !matches!(other, Amendment::Block(_) | Amendment::Data(_));
        attempt(candidate, &other.apply(request), is_hasty).1.ok()
    };
    let report = match outcome {
        Ok(report) if report.passed() => report,
        outcome => reconsider(candidate, &guesses, outcome, retry)?,
    };
    let fails =
        |rival: &&Amendment| report.passed() && retry(rival).is_some_and(|other| !other.passed());
    let Some(rival) = guesses.iter().flat_map(|guess| &guess.rivals).find(fails) else {
        return Ok(report);
    };
    let (ours, line) = (report.block(), candidate.site.map_or(0, |site| site.line()));
    let unread = format!("the block on line {line} could not be read");
    let why = format!("it is right with --block {ours} but not with {rival}, and {unread}");
    Err(Unclear::new(why, "say which you launch, with --block").into())
}

/// Tries the other values of each guess on a kernel that failed, or that raised a question.
fn reconsider(
    candidate: &Candidate,
    guesses: &[Guess],
    outcome: Checked,
    retry: impl Fn(&Amendment) -> Option<KernelReport>,
) -> Checked {
    let mut fewer_faults = None;
    for guess in guesses {
        for other in guess.others.iter().filter(|other| may_cure(other, &outcome, candidate)) {
            let Some(report) = retry(other) else { continue };
            match (guess.evidence, report.passed()) {
                (Evidence::Usual, true) => return Ok(adopt(other, report, &outcome)),
                (_, true) => return Err(ask(guesses, other, &outcome).into()),
                (Evidence::Usual, false) if is_milder(&report, &outcome) => {
                    fewer_faults.get_or_insert_with(|| adopt(other, report, &outcome));
                }
                _ => {}
            }
        }
    }
    fewer_faults.map_or(outcome, Ok)
}

/// Whether a failure lacks faults of the first that may have come from a guess: it is only at the
/// edges, or only in a value.
fn is_milder(report: &KernelReport, first: &Checked) -> bool {
    let is_in_values = |it: &KernelReport| {
        it.search.further.is_none() && it.shown().errors().all(|error| error.kind.is_about_values())
    };
    let Ok(first) = first else { return report.search.passes_at_real_size() };
    let is_at_edges = report.search.passes_at_real_size();
    !first.search.passes_at_real_size()
        && (is_at_edges || (is_in_values(report) && !is_in_values(first)))
}

/// Whether the first outcome could be down to the guess that `other` would replace.
fn may_cure(other: &Amendment, outcome: &Checked, candidate: &Candidate) -> bool {
    let report = match outcome {
        Ok(report) => report,
        Err(Error::Unclear(why)) => {
            return why.cause == Cause::MayBeTheBlock && !matches!(other, Amendment::Data(_));
        }
        Err(_) => return false,
    };
    let shown = report.shown();
    let kinds = shown.run.kinds();
    let has = |kind| kinds.contains(&kind);
    let is_tiled = !report.block().is_flat();
    match *other {
        // Another tile would fail at the edges too.
        Amendment::Block(_) if is_tiled && report.search.passes_at_real_size() => false,
        // A barrier that waits for more threads than there are opens in a larger block.
        Amendment::Block(block) if has(Kind::Hang) => block.count() > report.block().count(),
        // A smaller block has fewer warps and fewer levels, so it can hide a race without curing it.
        Amendment::Block(block) => {
            let has_shared =
                candidate.kernel.program().is_ok_and(|program| program.facts.has_shared);
            let is_conclusive =
                (has(Kind::DataRace) || has(Kind::BarrierDivergence)) && !has(Kind::OutOfBounds);
            !is_conclusive || (block.count() == WARP_SIZE && !has_shared)
        }
        // No other grid excuses the file's own.
        Amendment::Grid(_) if report.failed_launch().is_some() => false,
        Amendment::Data(_) => {
            shown.errors().any(|error| error.kind.is_race() && is_in_argument(shown, error))
        }
        _ => could_be_misread(shown),
    }
}

/// The report under another value, which says that it was taken, and why.
fn adopt(other: &Amendment, mut report: KernelReport, first: &Checked) -> KernelReport {
    let instead = first.as_ref().map_or("otherwise".into(), |it| format!("with {}", it.block()));
    let (flag, said) = match other {
        Amendment::Block(it) => {
            ("--block", format!("{}, since it fails {instead}", it.counting("thread")))
        }
        Amendment::Data(it) => ("--data", format!("{}, since it fails otherwise", it.summary())),
        // The report lists the roles as they were taken.
        _ => return report,
    };
    let adopted = Guess::new(flag, Evidence::Measured, said);
    report.guesses = listed(report.guesses.into_iter().chain([adopted]));
    // Other data narrows the cases, which only a flag may do without a word.
    if let (Amendment::Data(_), Ok(first), true) = (other, first, report.passed())
        && let Some(error) = first.shown().errors().next()
    {
        let mut warning = as_warning("if an index comes twice", error);
        warning.notes.push(format!("if none ever does, give {other}"));
        report.search.shown.run.findings.push(warning);
    }
    report
}

fn ask(guesses: &[Guess], other: &Amendment, first: &Checked) -> Unclear {
    let block = guesses.iter().find(|it| it.flag == "--block").map(|it| &it.said);
    let block = block.filter(|_| matches!(other, Amendment::Block(_)));
    let assumed = block.map_or("as the lab took it".into(), |said| format!("with {said}"));
    let shows = match block.and(first.as_ref().ok()) {
        Some(first) => format!("and --block {} shows what goes wrong", first.block()),
        None => "or else say how it is".into(),
    };
    let why = format!("it is right with {other}, but not {assumed}");
    Unclear::new(why, format!("give {other} if it is meant so, {shows}"))
}
