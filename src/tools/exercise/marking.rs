//! From the runs of an exercise's trials to its points.
//!
//! | Points | Are for |
//! |---|---|
//! | A group's | A right result within budget in each of its trials, with no finding that fails one |
//! | `clean_points` | A right result in every trial, with no error. Errors then fail no trial |
//! | The rest | Earning every group |
//!
//! A kind of finding that has a price fails nothing. It is taken off once, down to 0.

use std::collections::BTreeMap;

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::budget::{self, Spending};
use super::{Exercise, FailedTrial, TrialRun, Verdict};
use crate::base::finding::{Finding, Kind};
use crate::base::words::{choices, listed};
use crate::reduction::Policy;

/// What a manifest says of findings.
#[derive(Clone, Default)]
pub struct Scheme {
    pub penalties: BTreeMap<Kind, Penalty>,
    pub clean_points: f64,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum Penalty {
    Points(f64),
    FailsTrial,
    /// No manifest names it: it is what an error costs where there are such points.
    CleanPoints,
}

const FREE: Penalty = Penalty::Points(0.0);

impl TryFrom<toml::Value> for Penalty {
    type Error = anyhow::Error;

    fn try_from(value: toml::Value) -> anyhow::Result<Penalty> {
        if value.as_str() == Some("fail") {
            return Ok(Penalty::FailsTrial);
        }
        let points = value.as_float().or(value.as_integer().map(|points| points as f64));
        let points = points.filter(|points| (0.0..1e6).contains(points));
        points.map(Penalty::Points).context("expected the points to take off, 0, or \"fail\"")
    }
}

impl Scheme {
    fn penalty(&self, finding: &Finding, taught: &[Kind]) -> Penalty {
        match self.penalties.get(&finding.kind) {
            Some(&penalty) if finding.is_fault() => penalty,
            _ if !(Policy::Graded { taught }).counts(finding) => FREE,
            _ if self.clean_points > 0.0 => Penalty::CleanPoints,
            _ => Penalty::FailsTrial,
        }
    }

    /// Sentences for the learner, on whatever is not as usual.
    pub fn describe(&self) -> impl Iterator<Item = String> {
        let kinds = |wanted: Penalty| {
            let chosen = self.penalties.iter().filter(move |(_, penalty)| **penalty == wanted);
            choices(chosen.map(|(kind, _)| format!("`{kind}`")))
        };
        let prices = listed(self.penalties.iter().filter_map(|(kind, penalty)| match penalty {
            Penalty::Points(points) if *points > 0.0 => Some(format!("{points} for `{kind}`")),
            _ => None,
        }));
        let clean = Some(self.clean_points).filter(|&points| points > 0.0);
        let sentences = [
            ("Of the points, ", listed(clean), " go to code that draws no error."),
            ("Points are taken off: ", prices, "."),
            ("Even a warning of ", kinds(Penalty::FailsTrial), " fails a trial."),
            ("A finding of ", kinds(FREE), " costs nothing."),
        ];
        let said = sentences.into_iter().filter(|(_, what, _)| !what.is_empty());
        said.map(|(start, what, end)| format!("{start}{what}{end}"))
    }
}

/// How the points of a file that does not pass come about.
#[derive(Debug, Default)]
pub struct Breakdown {
    pub score: f64,
    /// The parts that have points of their own.
    pub groups: Vec<GroupResult>,
    pub penalties: BTreeMap<Kind, f64>,
}

#[derive(Debug, Serialize)]
pub struct GroupResult {
    pub name: String,
    pub points: f64,
    pub passed: bool,
}

/// A sum of points, without the rounding error that would show in a mark.
pub fn total(points: impl IntoIterator<Item = f64>) -> f64 {
    (points.into_iter().fold(0.0, |sum, points| sum + points) * 1e6).round() / 1e6
}

/// What one trial loses, whatever the others do.
pub fn failure_by_itself(exercise: &Exercise, number: usize, run: TrialRun) -> Option<FailedTrial> {
    let mut marker = Marker::new(exercise);
    marker.add(number, run);
    marker.failures.pop()
}

/// The marks of one file, as its trials come in.
pub struct Marker<'a> {
    exercise: &'a Exercise,
    has_failed: Vec<bool>,
    is_clean: bool,
    penalties: BTreeMap<Kind, f64>,
    /// Each trial that lost something which no earlier one had.
    failures: Vec<FailedTrial>,
    warned: Option<Box<TrialRun>>,
}

impl<'a> Marker<'a> {
    pub fn new(exercise: &'a Exercise) -> Marker<'a> {
        Marker {
            exercise,
            has_failed: vec![false; exercise.groups.len()],
            is_clean: true,
            penalties: BTreeMap::new(),
            failures: Vec::new(),
            warned: None,
        }
    }

    /// Whether a trial of this group can still change the mark.
    pub fn needs(&self, group: usize) -> bool {
        (self.exercise.groups[group].points > 0.0 && !self.has_failed[group])
            || (self.exercise.scheme.clean_points > 0.0 && self.is_clean)
            || !self.has_failed.contains(&true)
    }

    pub fn has_failure(&self) -> bool {
        !self.failures.is_empty()
    }

    /// One of its trials could not be run, through the file's fault.
    pub fn forfeit(&mut self, group: usize) {
        self.has_failed[group] = true;
        self.is_clean = false;
    }

    pub fn add(&mut self, number: usize, mut trial_run: TrialRun) {
        let Exercise { scheme, kinds, groups, .. } = self.exercise;
        let group = self.exercise.trial(number).group;
        let penalty = |finding: &Finding| scheme.penalty(finding, kinds);
        let is_right = trial_run.is_right();
        let spent = Spending::of(&trial_run.run.launches);
        let overspent = budget::overspent(&self.exercise.limits(number), &spent);

        let before = (self.has_failed[group], self.is_clean, self.penalties.len());
        self.has_failed[group] |= !is_right || overspent.is_some();
        self.is_clean &= is_right || scheme.clean_points == 0.0;
        for finding in trial_run.run.findings.iter().filter(|_| is_right) {
            match penalty(finding) {
                FREE => {}
                Penalty::Points(points) => drop(self.penalties.insert(finding.kind, points)),
                Penalty::CleanPoints => self.is_clean = false,
                Penalty::FailsTrial => self.forfeit(group),
            }
        }
        if before == (self.has_failed[group], self.is_clean, self.penalties.len()) {
            if self.warned.is_none() && !trial_run.run.is_clean() {
                self.warned = Some(Box::new(trial_run));
            }
            return;
        }
        trial_run.run.findings.sort_by_key(|finding| penalty(finding) == FREE);
        let first = trial_run.run.findings.first();
        let cause = first.filter(|&finding| penalty(finding) != FREE).cloned();
        self.failures.push(FailedTrial {
            number,
            is_hidden: groups[group].hidden,
            overspent: overspent.filter(|_| is_right),
            cause,
            trial_run,
        });
    }

    pub fn finish(self) -> Verdict {
        let trials = self.exercise.trials.len();
        match (self.failures.is_empty(), self.exercise.has_answers()) {
            (true, true) => Verdict::Passed { trials, warned: self.warned },
            (true, false) => Verdict::Ungraded(format!(
                "no fault was found in {trials} trials, but this copy of the assignment has \
                 nothing to compare the results with\n  = help: test them yourself: only the \
                 teacher's copy can say that they are right"
            )),
            (false, true) => {
                Verdict::Failed { trials, marks: self.marks(), failures: self.failures }
            }
            (false, false) => {
                Verdict::Failed { trials, marks: Breakdown::default(), failures: self.failures }
            }
        }
    }

    fn marks(&self) -> Breakdown {
        let Exercise { groups, scheme, points, .. } = self.exercise;
        let result = |name: &str, points, passed| GroupResult { name: name.into(), points, passed };
        let mut parts: Vec<_> = (groups.iter().zip(&self.has_failed).zip(1..))
            .map(|((group, has_failed), number)| match group.name.as_str() {
                "" => result(&format!("group {number}"), group.points, !has_failed),
                name => result(name, group.points, !has_failed),
            })
            .collect();
        let shared = total(parts.iter().map(|part| part.points));
        let rest = total([*points, -shared, -scheme.clean_points]);
        if rest < *points || !self.penalties.is_empty() {
            parts.push(result("every trial", rest, !self.has_failed.contains(&true)));
        }
        parts.push(result("right, with no error", scheme.clean_points, self.is_clean));
        parts.retain(|part| part.points > 0.0);
        let earned = parts.iter().filter(|part| part.passed).map(|part| part.points);
        let score = total(earned.chain(self.penalties.values().map(|points| -points)));
        Breakdown { score: score.max(0.0), groups: parts, penalties: self.penalties.clone() }
    }
}
