//! The one search: runs a launch's cases until one fails, and makes that one small.
//!
//! Whatever is wrong at the real launch comes first, since a failure at one element may hide it.

mod cases;
mod safeguards;
mod shrink;
mod sizes;

use std::sync::atomic::{AtomicUsize, Ordering};

use cases::Cases;
pub use cases::{AsHost, Covers, Exclusion, Relaunch, SearchScope};
use rayon::iter::{ParallelBridge, ParallelIterator};
pub use safeguards::as_warning;
use shrink::{fails_alike, is_same_fault, shrink};
pub use sizes::full;

use super::Run;
use super::launch::{Case, CaseRun, Error, LaunchSpec, Result};
use crate::base::finding::Finding;

/// Two cases longer than this never run at once, so that memory does not grow with the cores.
const MAX_PARALLEL: usize = 1 << 20;

pub struct SearchResult {
    pub tried: Vec<Case>,
    /// The smallest case with the leading fault; or else the first with a warning; or else the
    /// longest.
    pub shown: CaseRun,
    /// A case with a fault that `shown` lacks.
    pub further: Option<CaseRun>,
    /// The host's own launch, a miniature of that, or else full blocks.
    pub real: Option<CaseRun>,
    /// The first failure among the cases that it does not seem to be made for.
    pub unmeant: Option<CaseRun>,
    /// `shown` on a schedule that turns its right answer wrong.
    pub wrong_schedule: Option<Run>,
    /// The kernel's own `assert` turned some sizes down.
    pub is_narrowed_by_assert: bool,
    /// Whether any launch wrote or printed anything.
    pub has_effect: bool,
}

impl SearchResult {
    /// Whether any failure is only at an awkward size.
    pub fn passes_at_real_size(&self) -> bool {
        !self.shown.failed() || self.real.as_ref().is_some_and(|real| !real.failed())
    }

    /// The errors of `further` that are news.
    pub fn further_errors(&self) -> impl Iterator<Item = &Finding> {
        self.further.iter().flat_map(|further| news(further, &self.shown))
    }
}

pub fn search(spec: &LaunchSpec, scope: &SearchScope) -> Result<SearchResult> {
    let cases = Cases::new(spec, scope);
    let program = spec.kernel.program()?;
    let (mut meant, mut excluded): (Vec<Case>, Vec<Case>) =
        cases.all(&program.facts).into_iter().partition(|case| cases.exclusion(case).is_none());
    // An exclusion that leaves nothing to run tells nothing.
    if meant.is_empty() {
        meant = std::mem::take(&mut excluded);
    }
    let Sweep { passed, failed, real, turned_down } = Sweep::of(&cases, &meant, cases.real())?;
    let mut tried: Vec<Case> = passed.iter().chain(&failed).map(|trial| trial.case).collect();
    let has_effect = passed.iter().any(has_effect);

    let mut unmeant = None;
    let (shown, further, real) = match failed {
        Some(failed) => {
            let passed: Vec<Case> = passed.iter().map(|trial| trial.case).collect();
            lead_with_real(&cases, failed, real, &passed)
        }
        None => {
            let telling = most_telling(passed);
            let overflowing = safeguards::overflow(&cases, &telling);
            tried.extend(overflowing.as_ref().map(|trial| trial.case));
            let mut shown = match overflowing {
                Some(overflowing) => overflowing,
                None => safeguards::second_launch(scope.relaunch, telling)?,
            };
            if !shown.failed() {
                for (warning, failed) in warnings(&cases, &excluded) {
                    shown.run.findings.push(warning);
                    unmeant.get_or_insert(failed);
                }
            }
            (shown, None, real)
        }
    };
    let wrong_schedule =
        if scope.schedule.is_none() { safeguards::wrong_schedule(&shown)? } else { None };
    let is_narrowed_by_assert = turned_down;
    Ok(SearchResult {
        tried,
        shown,
        further,
        real,
        unmeant,
        wrong_schedule,
        is_narrowed_by_assert,
        has_effect,
    })
}

/// Some cases, run in order as far as the first that fails. At least one passed or failed.
struct Sweep {
    passed: Vec<CaseRun>,
    failed: Option<CaseRun>,
    /// It is run wherever it stands in the order.
    real: Option<CaseRun>,
    turned_down: bool,
}

impl Sweep {
    fn of(cases: &Cases, all: &[Case], real: Option<Case>) -> Result<Sweep> {
        let is_turned_down = |trial: &CaseRun| cases.is_ours(&trial.case) && trial.is_turned_down();
        let is_skipped = |error: &Error| matches!(error, Error::OutOfRange(_) | Error::TooLong(_));
        let real = all.iter().position(|case| Some(*case) == real);
        let end = AtomicUsize::new(usize::MAX);
        let run = |at: usize| {
            if at > end.load(Ordering::Relaxed) && Some(at) != real {
                return None;
            }
            let outcome = CaseRun::of(cases.spec, all[at]);
            let ends_sweep = match &outcome {
                Ok(trial) => trial.failed() && !is_turned_down(trial),
                Err(error) => !is_skipped(error),
            };
            if ends_sweep {
                end.fetch_min(at, Ordering::Relaxed);
            }
            Some((at, outcome))
        };
        let order = real.into_iter().chain((0..all.len()).filter(|&at| Some(at) != real));
        let long = all.iter().filter(|case| case.n() * cases.spec.dim() > MAX_PARALLEL);
        let mut outcomes: Vec<_> = match long.count() {
            0 | 1 => order.par_bridge().filter_map(run).collect(),
            _ => order.filter_map(run).collect(),
        };
        outcomes.sort_by_key(|&(at, _)| at);

        let end = end.into_inner();
        let mut sweep = Sweep { passed: Vec::new(), failed: None, real: None, turned_down: false };
        let mut skipped = None;
        for (at, outcome) in outcomes {
            if Some(at) == real {
                sweep.real = outcome.as_ref().ok().filter(|it| !is_turned_down(it)).cloned();
            }
            match outcome {
                // Whether it ran at all depends on the number of cores.
                _ if at > end => {}
                Err(error) if is_skipped(&error) => skipped = Some(error),
                Err(error) => return Err(error),
                Ok(trial) if is_turned_down(&trial) => sweep.turned_down = true,
                Ok(trial) if trial.failed() => sweep.failed = Some(trial),
                Ok(trial) => sweep.passed.push(trial),
            }
        }
        match skipped {
            _ if sweep.failed.is_some() || !sweep.passed.is_empty() => Ok(sweep),
            _ if sweep.turned_down => Err(Error::AlwaysAsserts),
            skipped => Err(skipped.unwrap_or(Error::NoSize)),
        }
    }
}

/// What to show, what to show after it, and the real launch on data like the failure's.
fn lead_with_real(
    cases: &Cases,
    failed: CaseRun,
    real: Option<CaseRun>,
    passed: &[Case],
) -> (CaseRun, Option<CaseRun>, Option<CaseRun>) {
    let real = real.map(|plain| match plain.case.run_like(&failed.case) {
        alike if plain.failed() || alike == plain.case => plain,
        alike => CaseRun::of(cases.spec, alike).unwrap_or(plain),
    });
    let (lead, other) = match &real {
        Some(real) if real.failed() && !fails_alike(real, &failed) => (real.clone(), Some(failed)),
        _ => (failed, real.clone()),
    };
    let shown = shrink(cases, lead, passed);
    let further = real.iter().cloned().chain(other).find(|it| news(it, &shown).next().is_some());
    (shown, further, real)
}

/// The errors of `trial` that `shown` lacks. A wrong value is no news beside its likely cause,
/// unless it takes other data to bring it out.
fn news<'a>(trial: &'a CaseRun, shown: &'a CaseRun) -> impl Iterator<Item = &'a Finding> {
    let has_other_data = trial.case.data != shown.case.data;
    trial.errors().filter(move |error| {
        let is_telling = !error.kind.is_about_values() || (has_other_data && error.place.is_some());
        is_telling && !shown.errors().any(|known| is_same_fault(known, error))
    })
}

/// Of cases that all passed, the first with a warning, or else the longest with plain data.
fn most_telling(mut passed: Vec<CaseRun>) -> CaseRun {
    let first = passed[0].case;
    let plain = passed.iter().rposition(|trial| trial.case.run_like(&first) == trial.case);
    let warned = passed.iter().position(|trial| !trial.run.is_clean());
    passed.swap_remove(warned.or(plain).unwrap_or(0))
}

/// For each exclusion, what goes wrong first among its cases.
fn warnings(cases: &Cases, excluded: &[Case]) -> Vec<(Finding, CaseRun)> {
    let warning = |(at, exclusion): (usize, &Exclusion)| {
        let own = excluded.iter().copied().filter(|case| cases.exclusion(case) == Some(at));
        let failed = Sweep::of(cases, &own.collect::<Vec<_>>(), None).ok()?.failed?;
        let mut warning = as_warning(&format!("with {}", exclusion.cases), failed.errors().next()?);
        warning.notes.push(format!("this is with {}; {}", failed.case, exclusion.help));
        Some((warning, failed))
    };
    cases.scope.exclusions.iter().enumerate().filter_map(warning).collect()
}

fn has_effect(trial: &CaseRun) -> bool {
    let mut buffers = trial.footprints().flat_map(|footprint| &footprint.buffers);
    !trial.run.printed.is_empty() || buffers.any(|it| it.written.is_some() || it.atomic.is_some())
}
