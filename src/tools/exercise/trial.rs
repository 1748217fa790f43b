//! The lengths, block sizes, data and schedules on which a learner's code is tried.

use std::fmt;

use anyhow::{Context, ensure};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;
use strum::VariantArray;

use super::budget::Budget;
use super::harness::Harness;
use crate::base::dims::Dims;
use crate::base::value::{Column, Value};
use crate::base::words::{choices, listed, plain};
use crate::engine::observers::Instrument;
use crate::engine::sim::is_contended;
use crate::labs::Flags;
use crate::reduction::data::{Distribution, Draw, Sample};
use crate::reduction::limits::MAX_BLOCK;
use crate::reduction::{DataShape, Op};

/// How many of the trials are run again, each on a schedule of its own.
const SCHEDULES: u64 = 16;
/// Of a trial that names none: a lone row, and then enough to tell one from the next.
const USUAL_ROWS: [usize; 2] = [1, 3];
const MAX_TRIALS: usize = 5000;
/// One such trial takes some seconds.
const MAX_VALUES: usize = 1 << 22;

/// Every combination of these values. An empty list leaves the choice to the harness.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrialGroup {
    pub name: String,
    /// What passing all of its trials earns.
    pub points: f64,
    /// Whether students' copies leave it out.
    pub hidden: bool,
    pub budget: Budget,
    blocks: Vec<u32>,
    lengths: Vec<usize>,
    pub rows: Vec<usize>,
    data: Vec<DataSpec>,
    // These four are for a lab's host.
    ops: Vec<String>,
    spare_blocks: Vec<u32>,
    dims: Vec<usize>,
    variances: Vec<f32>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum DataSpec {
    Shape(DataShape),
    Range(DataRange),
}

impl TryFrom<toml::Value> for DataSpec {
    type Error = anyhow::Error;

    fn try_from(value: toml::Value) -> anyhow::Result<DataSpec> {
        if let Some(name) = value.as_str() {
            let known = choices(DataShape::VARIANTS);
            let shape = name.parse().ok();
            return shape
                .map(DataSpec::Shape)
                .context(format!("`{}` is none of {known}", plain(name)));
        }
        let range: DataRange = value.try_into()?;
        ensure!(range.from <= range.to, "`from` is greater than `to`");
        ensure!(range.scale.is_none_or(f64::is_finite), "`scale` must be finite");
        Ok(DataSpec::Range(range))
    }
}

/// Random whole numbers, both ends included, times `scale`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DataRange {
    from: i64,
    to: i64,
    scale: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Trial {
    /// The index of its [`TrialGroup`].
    pub group: usize,
    /// The length of the input, or of each of its `rows`.
    pub n: usize,
    pub rows: Option<usize>,
    pub block: u32,
    /// The data's shape, and the rest of a lab's flags.
    pub flags: Flags,
    /// Data in place of a shape.
    pub range: Option<DataRange>,
    /// Roughly, that of a mixture's components.
    pub variance: Option<f32>,
    pub schedule: Option<u64>,
    /// Profiles it, for its group's budget.
    pub instrument: Option<Instrument>,
}

impl Trial {
    pub fn with(self, instrument: Option<Instrument>) -> Trial {
        Trial { instrument, ..self }
    }

    pub fn row_count(&self) -> usize {
        self.rows.unwrap_or(1)
    }

    pub fn values(&self) -> usize {
        self.row_count().saturating_mul(self.n)
    }

    pub fn size(&self) -> Dims {
        Dims([self.n as u32, self.row_count() as u32, 1])
    }

    pub fn shape(&self) -> DataShape {
        self.flags.shape.unwrap_or(DataShape::Original)
    }
}

/// The trials that students have, then a sample of them on other schedules; and then the same for
/// those that are hidden.
pub fn expand(groups: &[TrialGroup], harness: &Harness) -> anyhow::Result<Vec<Trial>> {
    let mut all = Vec::new();
    for hidden in [false, true] {
        let mut trials = Vec::new();
        for (index, group) in groups.iter().enumerate().filter(|(_, group)| group.hidden == hidden)
        {
            group.check(harness)?;
            trials.extend(group.trials(index, harness));
        }
        trials.extend(rescheduled(&trials));
        all.extend(trials);
    }
    let is_small = |trial: &Trial| (1..=MAX_VALUES).contains(&trial.values());
    ensure!(all.iter().all(is_small), "a trial must have from 1 to {MAX_VALUES} values");
    ensure!(all.len() <= MAX_TRIALS, "it has more than {MAX_TRIALS} trials");
    Ok(all)
}

/// A sample of the trials, each on a schedule of its own. Every style of schedule gets a turn.
fn rescheduled(trials: &[Trial]) -> Vec<Trial> {
    let blocks = |trial: &Trial| trial.n.div_ceil(trial.block as usize);
    let Some(most) = trials.iter().map(blocks).max() else { return Vec::new() };
    // Blocks can contend only where there are several.
    let crowded: Vec<Trial> = trials.iter().copied().filter(|it| 2 * blocks(it) >= most).collect();
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let again = |seed: u64| {
        let choices = if is_contended(seed) { &crowded } else { trials };
        Trial {
            schedule: Some(seed),
            // A schedule keeps divergent lanes apart, which raises the counts.
            instrument: None,
            ..choices[rng.random_range(0..choices.len() as u32) as usize]
        }
    };
    (1..=(trials.len() as u64).clamp(3, SCHEDULES)).map(again).collect()
}

impl TrialGroup {
    /// For the learner, if it has one that is not hidden.
    pub fn describe_budget(&self) -> Option<String> {
        let rows = if self.rows.is_empty() {
            String::new()
        } else {
            format!(" in {} rows", listed(&self.rows))
        };
        (!self.hidden && !self.budget.is_empty()).then(|| {
            let lengths = listed(&self.lengths);
            format!("At a length of {lengths}{rows}, the budget is {}.", self.budget.describe())
        })
    }

    fn check(&self, harness: &Harness) -> anyhow::Result<()> {
        let is_block = |block| (1..=MAX_BLOCK).contains(block);
        ensure!(self.blocks.iter().all(is_block), "`blocks` must be from 1 to {MAX_BLOCK}");
        let is_length = |length| (1..=MAX_VALUES).contains(length);
        ensure!(self.lengths.iter().all(is_length), "`lengths` must be from 1 to {MAX_VALUES}");
        if !self.budget.is_empty() {
            ensure!(!self.lengths.is_empty(), "a `budget` needs the `lengths` that it is for");
        }
        for name in &self.ops {
            ensure!(Op::from_name(name).is_some(), "`{}` is no operation", plain(name));
        }
        let for_labs =
            [self.ops.len(), self.spare_blocks.len(), self.dims.len(), self.variances.len()];
        let sizes = [self.blocks.len(), self.lengths.len(), self.rows.len(), self.data.len()];
        let count =
            sizes.iter().chain(&for_labs).fold(1, |all, &size| size.max(1).saturating_mul(all));
        ensure!(count <= MAX_TRIALS, "it has more than {MAX_TRIALS} trials");
        let Some(task) = harness.task() else { return Ok(()) };
        ensure!(for_labs == [0; 4], "`ops`, `spare_blocks`, `dims` and `variances` are for labs");
        let is_program = matches!(harness, Harness::Program(_));
        ensure!(
            !is_program || self.blocks.is_empty(),
            "with a `main`, the student chooses `blocks`"
        );
        for data in &self.data {
            if let DataSpec::Shape(shape) = data {
                shape.check(task.data_op(), task.ty)?;
            }
        }
        Ok(())
    }

    fn trials(&self, group: usize, harness: &Harness) -> Vec<Trial> {
        let instrument = (!self.budget.is_empty()).then_some(Instrument::Profile);
        let first = Trial { group, instrument, block: harness.block(), ..Trial::default() };
        let mut trials = Vec::new();
        for trial in vary(vec![first], &self.blocks, |t, &block| t.block = block) {
            let usual = harness.lengths(trial.block);
            let lengths = if self.lengths.is_empty() { &usual } else { &self.lengths };
            trials.extend(lengths.iter().map(|&n| Trial { n, ..trial }));
        }
        trials = vary(trials, &self.ops, |t, name| t.flags.op = Op::from_name(name));
        trials = vary(trials, &self.spare_blocks, |t, &spare| t.flags.spare_blocks = Some(spare));
        trials = vary(trials, &self.dims, |t, &dim| t.flags.dim = Some(dim));
        trials = vary(trials, &self.variances, |t, &variance| t.variance = Some(variance));
        let task = harness.task();
        if task.is_some_and(|task| task.has_rows) {
            let rows = if self.rows.is_empty() { &USUAL_ROWS[..] } else { &self.rows };
            trials = vary(trials, rows, |t, &rows| t.rows = Some(rows));
        }
        let data = match task {
            Some(task) if self.data.is_empty() => {
                &task.usual_shapes().into_iter().map(DataSpec::Shape).collect()
            }
            _ => &self.data,
        };
        trials = vary(trials, data, |t, &data| match data {
            DataSpec::Range(range) => t.range = Some(range),
            DataSpec::Shape(shape) => t.flags.shape = Some(shape),
        });
        if let Some((n, shape)) = harness.large_count().filter(|_| self.lengths.is_empty()) {
            let flags = Flags { shape: Some(shape), ..trials[0].flags };
            trials.push(Trial {
                n,
                rows: trials[0].rows.and(Some(1)),
                range: None,
                flags,
                ..trials[0]
            });
        }
        trials
    }
}

fn vary<T>(trials: Vec<Trial>, values: &[T], set: impl Fn(&mut Trial, &T)) -> Vec<Trial> {
    if values.is_empty() {
        return trials;
    }
    let mut varied = Vec::new();
    for mut trial in trials {
        for value in values {
            set(&mut trial, value);
            varied.push(trial);
        }
    }
    varied
}

impl DataRange {
    pub fn values(self, sample: Sample) -> Column {
        let draw = Draw::Whole { low: self.from, high: self.to, scale: self.scale.unwrap_or(1.0) };
        Distribution::plain(draw).column(DataShape::Original, sample)
    }
}

impl fmt::Display for DataRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{}", self.from, self.to)?;
        self.scale.map_or(Ok(()), |scale| write!(f, " times {}", Value::F64(scale)))
    }
}
