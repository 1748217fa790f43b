//! The most that a right answer may cost: in the counts of `--profile`, in launches, threads and depth.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Context;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::base::dims::Dims;
use crate::base::finding::Label;
use crate::base::words::{choices, listed, plain};
use crate::device::LaunchRecord;
use crate::engine::observers::profile::Metric;

/// Something that a budget can limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Expense {
    Launches,
    /// Of all the grids, whether or not they have work.
    Threads,
    /// The instructions of each launch's busiest warp.
    Depth,
    Counted(Metric),
}

impl Expense {
    fn all() -> impl Iterator<Item = Expense> {
        let counted = Metric::VARIANTS.iter().copied().map(Expense::Counted);
        [Expense::Launches, Expense::Threads, Expense::Depth].into_iter().chain(counted)
    }

    fn of(self, launch: &LaunchRecord) -> u64 {
        match self {
            Expense::Launches => 1,
            Expense::Threads => Dims(launch.grid).volume() * Dims(launch.block).volume(),
            Expense::Depth => launch.profile.as_ref().map_or(0, |it| it.depth),
            Expense::Counted(metric) => launch.profile.as_ref().map_or(0, |it| it.counts[metric]),
        }
    }
}

impl fmt::Display for Expense {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Expense::Launches => f.write_str("launches"),
            Expense::Threads => f.write_str("threads"),
            Expense::Depth => f.write_str("depth"),
            Expense::Counted(metric) => metric.fmt(f),
        }
    }
}

impl From<Expense> for String {
    fn from(expense: Expense) -> String {
        expense.to_string()
    }
}

impl TryFrom<String> for Expense {
    type Error = anyhow::Error;

    fn try_from(name: String) -> anyhow::Result<Expense> {
        let found = Expense::all().find(|expense| expense.to_string() == name);
        found.with_context(|| format!("`{}` is none of {}", plain(&name), choices(Expense::all())))
    }
}

/// What the launches of one trial cost together. It lists nothing that is 0.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Spending(pub BTreeMap<Expense, u64>);

impl Spending {
    pub fn of(launches: &[LaunchRecord]) -> Spending {
        let total = |expense: Expense| (expense, launches.iter().map(|it| expense.of(it)).sum());
        Spending(Expense::all().map(total).filter(|&(_, spent)| spent > 0).collect())
    }

    pub fn on(&self, expense: Expense) -> u64 {
        self.0.get(&expense).copied().unwrap_or(0)
    }
}

/// What the solution spends in each trial whose budget goes by that, by the trial's number.
pub type SolutionCounts = BTreeMap<usize, Spending>;

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
enum Ceiling {
    Fixed(u64),
    TimesSolution(f64),
}

impl TryFrom<toml::Value> for Ceiling {
    type Error = anyhow::Error;

    fn try_from(value: toml::Value) -> anyhow::Result<Ceiling> {
        let fixed = value.as_integer().and_then(|most| u64::try_from(most).ok());
        let times = value.as_str().and_then(|text| text.strip_suffix('x')?.parse().ok());
        let times = times.filter(|times| (1.0..1e6).contains(times));
        (fixed.map(Ceiling::Fixed).or(times.map(Ceiling::TimesSolution))).context(
            "expected a count, or a multiple of the solution's from 1 up, such as \"1.5x\"",
        )
    }
}

/// For all the launches of one trial together.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Budget(BTreeMap<Expense, Ceiling>);

impl Budget {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_relative(&self) -> bool {
        self.0.values().any(|most| matches!(most, Ceiling::TimesSolution(_)))
    }

    /// "128 `global_load_requests` and 2 times the solution's `atomics`"
    pub fn describe(&self) -> String {
        listed(self.0.iter().map(|(expense, most)| match most {
            Ceiling::Fixed(most) => format!("{most} `{expense}`"),
            Ceiling::TimesSolution(times) => format!("{times} times the solution's `{expense}`"),
        }))
    }

    /// The most of each thing, in a trial in which the solution spends this.
    pub fn limits(&self, solution: &Spending) -> Vec<(Expense, u64)> {
        let limit = |(&expense, &most)| match most {
            Ceiling::Fixed(most) => (expense, most),
            Ceiling::TimesSolution(times) => {
                (expense, (times * solution.on(expense) as f64).round() as u64)
            }
        };
        self.0.iter().map(limit).collect()
    }
}

/// The line that spends the most on the first count that is over its limit.
pub fn costliest_line(limits: &[(Expense, u64)], launches: &[LaunchRecord]) -> Option<Label> {
    let spent = Spending::of(launches);
    let (metric, most) = limits.iter().find_map(|&(expense, most)| match expense {
        Expense::Counted(metric) if spent.on(expense) > most => Some((metric, most)),
        _ => None,
    })?;
    let lines = launches.iter().flat_map(|launch| &launch.profile).flat_map(|it| &it.lines);
    let totals = lines.map(|(span, counts)| (span, counts[metric])).into_grouping_map().sum();
    let (span, count) = totals.into_iter().max_by_key(|&(span, count)| (count, span))?;
    Some(Label {
        span: span.clone(),
        text: format!("{count} {metric} here, and {most} are allowed in all"),
    })
}

/// What was spent too much of, in words.
pub fn overspent(limits: &[(Expense, u64)], spent: &Spending) -> Option<String> {
    let over = limits.iter().filter(|&&(expense, most)| spent.on(expense) > most);
    let over = listed(over.map(|&(expense, most)| {
        format!("{} `{expense}` where {most} are allowed", spent.on(expense))
    }));
    let launches = match spent.on(Expense::Launches) {
        0 | 1 => String::new(),
        count => format!(", in {count} launches together"),
    };
    (!over.is_empty()).then(|| format!("over budget: {over}{launches}"))
}
