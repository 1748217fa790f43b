//! Makes a failing case small, and keeps its fault.

use super::cases::Cases;
use crate::base::finding::{Finding, Kind};
use crate::reduction::launch::{Case, CaseRun};

/// Longer cases are not run again to shrink them.
const MAX_SHRUNK: usize = 1 << 20;

/// Whether two findings have one cause. A wrong value's place depends on the value.
pub fn is_same_fault(one: &Finding, other: &Finding) -> bool {
    let line = |finding: &Finding| finding.place.as_ref().map(|place| place.span.line);
    match [one.kind, other.kind] {
        // That says no more than that some value is wrong.
        [Kind::WrongResult, kind] | [kind, Kind::WrongResult] => kind.is_about_values(),
        [kind, others] => kind == others && (kind.is_about_values() || line(one) == line(other)),
    }
}

/// Whether the two fail, first of all, for one cause.
pub fn fails_alike(one: &CaseRun, other: &CaseRun) -> bool {
    match (one.errors().next(), other.errors().next()) {
        (Some(one), Some(other)) => is_same_fault(one, other),
        (one_error, other_error) => one_error == other_error && one.failed() && other.failed(),
    }
}

/// Halves the gap between a failing size and the largest that passed, in rows and then in width.
pub fn shrink(cases: &Cases, mut failing: CaseRun, passed: &[Case]) -> CaseRun {
    let like = failing.case;
    if cases.scope.fixed.is_some() || like.n() > MAX_SHRUNK || failing.run.hangs() {
        return failing;
    }
    for side in [1, 0] {
        let is_comparable = |case: &&Case| {
            let is_shorter = case.size.0[side] < failing.case.size.0[side];
            let is_aligned =
                cases.spec.domain.is_square || case.size.0[1 - side] == like.size.0[1 - side];
            is_shorter && is_aligned && case.run_like(&like) == **case
        };
        let longest_passed = passed.iter().filter(is_comparable).map(|case| case.size.0[side]);
        let mut passing = longest_passed.max().unwrap_or(0);
        while failing.case.size.0[side] > passing + 1 {
            let mut size = failing.case.size.0.map(|len| len as usize);
            let middle = passing.midpoint(size[side] as u32);
            size[side] = middle as usize;
            let smaller = cases.at(cases.spec.domain.nearest(size)).map(|it| it.run_like(&like));
            let smaller =
                smaller.filter(|it| it.n() < failing.case.n() && cases.exclusion(it).is_none());
            match smaller.and_then(|case| CaseRun::of(cases.spec, case).ok()) {
                Some(trial) if fails_alike(&trial, &failing) => failing = trial,
                _ => passing = middle,
            }
        }
    }
    failing
}
