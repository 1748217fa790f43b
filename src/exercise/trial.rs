//! The lengths, block sizes, data and schedules on which a kernel is tried.

use std::fmt;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::Deserialize;

use crate::labs::{Flags, Op, Shape};
use crate::value::{Type, Value};

/// How many of the trials are run again, each on a schedule of its own.
const SCHEDULES: u64 = 16;

/// Every combination of these values. An empty list leaves the choice to the host.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grid {
    blocks: Vec<u32>,
    lengths: Vec<usize>,
    ops: Vec<String>,
    spare_blocks: Vec<u32>,
    dims: Vec<usize>,
    variances: Vec<f32>,
    data: Vec<Data>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Data {
    Shape(String),
    Range(Range),
}

/// Random whole numbers, both ends included, times `scale`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Range {
    from: i64,
    to: i64,
    scale: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Trial {
    pub n: usize,
    pub block: u32,
    /// The rest of a lab's flags.
    pub flags: Flags,
    /// Data in place of the lab's own shapes.
    pub range: Option<Range>,
    /// Roughly, that of a mixture's components.
    pub variance: Option<f32>,
    pub schedule: Option<u64>,
}

/// All the trials in order, and then a sample of them on other schedules. `block` serves a grid
/// that names none, and `fixed_grid` is the number of blocks, if that does not follow the length.
pub fn expand(grids: &[Grid], block: u32, fixed_grid: Option<u32>) -> Vec<Trial> {
    let mut trials: Vec<_> = grids.iter().flat_map(|grid| grid.trials(block, fixed_grid)).collect();
    let (count, mut rng) = (trials.len() as u32, ChaCha8Rng::seed_from_u64(0));
    for seed in 1..=SCHEDULES {
        let again = trials[rng.random_range(0..count) as usize];
        trials.push(Trial { schedule: Some(seed), ..again });
    }
    trials
}

impl Grid {
    fn trials(&self, block: u32, fixed_grid: Option<u32>) -> Vec<Trial> {
        let mut trials = Vec::new();
        for trial in vary(vec![Trial { block, ..Trial::default() }], &self.blocks, |t, &block| {
            t.block = block;
        }) {
            let awkward = awkward_lengths(trial.block as usize, fixed_grid);
            let lengths = if self.lengths.is_empty() { &awkward } else { &self.lengths };
            trials.extend(lengths.iter().map(|&n| Trial { n, ..trial }));
        }
        trials = vary(trials, &self.ops, |t, name| {
            t.flags.op = Some(Op::from_name(name).expect("the manifest names real operations"));
        });
        trials = vary(trials, &self.spare_blocks, |t, &spare| t.flags.spare_blocks = Some(spare));
        trials = vary(trials, &self.dims, |t, &dim| t.flags.dim = Some(dim));
        trials = vary(trials, &self.variances, |t, &variance| t.variance = Some(variance));
        vary(trials, &self.data, |t, data| match data {
            Data::Range(range) => t.range = Some(*range),
            Data::Shape(name) => {
                t.flags.shape = Some(Shape::from_name(name).expect("the manifest names real data"));
            }
        })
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

/// Either side of the edges of one block, of two, and of the whole grid.
fn awkward_lengths(block: usize, fixed_grid: Option<u32>) -> Vec<usize> {
    let whole = block * fixed_grid.unwrap_or(2) as usize;
    let edges = [2, block, 2 * block, whole].into_iter().flat_map(|n| [n - 1, n, n + 1]);
    let mut lengths: Vec<_> = edges.chain([block / 2 + 1, 2 * whole + block / 3 + 5]).collect();
    lengths.retain(|&n| n > 0);
    lengths.sort_unstable();
    lengths.dedup();
    lengths
}

impl Range {
    /// One vector of input. Each `vector` and length has values of its own.
    pub fn values(self, ty: Type, n: usize, vector: usize) -> Vec<Value> {
        let mut rng = ChaCha8Rng::seed_from_u64(n as u64);
        rng.set_stream(vector as u64);
        let value = |whole: i64| match ty {
            Type::F32 => Value::F32(self.scaled(whole) as f32),
            Type::F64 => Value::F64(self.scaled(whole)),
            _ => Value::from_bits(ty, whole as u64),
        };
        (0..n).map(|_| value(rng.random_range(self.from..=self.to))).collect()
    }

    fn scaled(self, whole: i64) -> f64 {
        whole as f64 * self.scale.unwrap_or(1.0)
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{}", self.from, self.to)?;
        self.scale.map_or(Ok(()), |scale| write!(f, " times {}", Value::F64(scale)))
    }
}
