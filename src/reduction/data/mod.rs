//! Seeded input, in the shapes that matter.

mod edges;
mod trial;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
pub use trial::TrialData;

use super::Op;
use crate::base::refusal::{Refusal, require};
use crate::base::value::{Column, Type};
use crate::engine::checkers::Combine;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum DataShape {
    Original,
    Ones,
    Ramp,
    Falling,
    Negative,
    Outlier,
    Offset,
    OneNegative,
    Nan,
    Lowest,
    Highest,
    Extremes,
    Zeros,
    OneZero,
    Ties,
    Large,
    Masked,
    Distinct,
}

impl DataShape {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn summary(self) -> &'static str {
        match self {
            DataShape::Original => "random values like those of the original program",
            DataShape::Ones => "every value is 1",
            DataShape::Ramp => "0, 1, 2 and so on",
            DataShape::Falling => "from n down to 1",
            DataShape::Negative => "random values, all below zero",
            DataShape::Outlier => "the original's values, with one far from the rest",
            DataShape::Offset => "the original's values, with a large number added to each",
            DataShape::OneNegative => "the original's values, with one -3",
            DataShape::Nan => "the original's values, with one NaN",
            DataShape::Lowest => "every value is the lowest of its type",
            DataShape::Highest => "every value is the highest of its type",
            DataShape::Extremes => {
                "values near the ends of their type, or as large as a sum allows"
            }
            DataShape::Zeros => "+0 and -0, with one value that beats them",
            DataShape::OneZero => "one zero, which beats every other value and has its sign",
            DataShape::Ties => "the winning value comes several times",
            DataShape::Large => "the original's values, times 256",
            DataShape::Masked => "the original's values, with half of each row -inf",
            DataShape::Distinct => "each array of integers holds every index once",
        }
    }

    /// As it follows "1000 elements, ". `None` for the plainest.
    pub fn in_brief(self) -> Option<&'static str> {
        Some(match self {
            DataShape::Original => return None,
            DataShape::Ones => "all ones",
            DataShape::Ramp => "in order",
            DataShape::Falling => "in falling order",
            DataShape::Negative => "all negative",
            DataShape::Outlier => "with an outlier",
            DataShape::Offset => "far from zero",
            DataShape::OneNegative => "one of them negative",
            DataShape::Nan => "one of them NaN",
            DataShape::Lowest => "all the lowest of their type",
            DataShape::Highest => "all the highest of their type",
            DataShape::Extremes => "of extreme size",
            DataShape::Zeros => "all but one of them +0 or -0",
            DataShape::OneZero => "with a zero that wins",
            DataShape::Ties => "with ties",
            DataShape::Large => "with large values",
            DataShape::Masked => "half of them masked with -inf",
            DataShape::Distinct => "with no index twice",
        })
    }

    /// As it follows "1000 values". `range` describes the distribution's draws: "in 0..4".
    pub fn describe(self, distribution: &Distribution, range: &str, n: usize) -> String {
        let row = planted_row(n);
        match self {
            DataShape::Original => range.to_owned(),
            DataShape::Ones => "of 1".to_owned(),
            DataShape::Ramp => format!("rising from 0 to {}", n - 1),
            DataShape::Falling => format!("falling from {n} to 1"),
            DataShape::Negative => "below zero".to_owned(),
            DataShape::Offset => format!("{range}, plus {}", distribution.offset),
            DataShape::Outlier => format!("{range}, with {} at index {row}", distribution.outlier),
            DataShape::OneNegative => format!("{range}, with -3 at index {row}"),
            DataShape::Nan => format!("{range}, with NaN at index {row}"),
            _ => format!("({})", self.in_brief().unwrap_or_default()),
        }
    }

    /// Refuses a shape that means nothing for this operation or type.
    pub fn check(self, op: Op, ty: Type) -> Result<(), Refusal> {
        let is_extreme = matches!(op.combine(), Combine::Min | Combine::Max);
        let (suits, needs) = match self {
            DataShape::Nan if op == Op::Softmax => (false, "an answer for a row with a NaN"),
            DataShape::Nan => (ty.is_float(), "floats"),
            DataShape::Lowest | DataShape::Highest => (is_extreme, "a minimum or a maximum"),
            DataShape::Zeros | DataShape::OneZero => {
                (is_extreme && ty.is_float(), "a minimum or a maximum of floats")
            }
            DataShape::Extremes => (
                is_extreme || (op.combine() == Combine::Sum && !ty.is_float()),
                "a minimum, a maximum or a sum of integers",
            ),
            DataShape::Ties => (is_extreme || op == Op::Softmax, "a value that wins"),
            DataShape::Large => (op.is_by_row(), "a softmax or a layer norm"),
            DataShape::Masked => (
                matches!(op, Op::Softmax | Op::Argmax) && ty.is_float(),
                "a softmax or an argmax of floats",
            ),
            DataShape::Distinct => (false, "a kernel with no operation"),
            _ => return Ok(()),
        };
        require(suits, || format!("--data {self} needs {needs}, and this is the {op} of {ty}"))
    }
}

/// How one plain value is drawn.
#[derive(Clone, Copy, Debug)]
pub enum Draw {
    /// A whole number, both ends included, times `scale`.
    Whole {
        low: i64,
        high: i64,
        scale: f64,
    },
    /// Quarters add up exactly in any order, and show a conversion to `int`.
    Quarters {
        below: u32,
    },
    Custom(fn(&mut ChaCha8Rng) -> f64),
}

impl Draw {
    pub const fn whole(low: i64, high: i64) -> Draw {
        Draw::Whole { low, high, scale: 1.0 }
    }

    #[inline(always)]
    pub fn sample(self, rng: &mut ChaCha8Rng) -> f64 {
        match self {
            Draw::Whole { low, high, scale } => match (i32::try_from(low), i32::try_from(high)) {
                (Ok(low), Ok(high)) => f64::from(rng.random_range(low..=high)) * scale,
                _ => rng.random_range(low..=high) as f64 * scale,
            },
            Draw::Quarters { below } => {
                let whole = rng.random_range(0..below);
                f64::from(whole) + f64::from(rng.random_range(1..=3u32)) / 4.0
            }
            Draw::Custom(draw) => draw(rng),
        }
    }
}

/// What the shapes mean for one kernel.
#[derive(Clone, Copy, Debug)]
pub struct Distribution {
    pub draw: Draw,
    pub outlier: f64,
    /// Data that is far from zero is `offset + offset_scale * draw`.
    pub offset: f64,
    pub offset_scale: f64,
    pub ramp: RampLimit,
}

/// How high a ramp may go.
#[derive(Clone, Copy, Debug)]
pub enum RampLimit {
    None,
    /// A longer ramp takes smaller steps.
    Ceiling(f64),
    /// A longer ramp starts again. A falling one starts at the last bin, so a short input has it.
    Bins(usize),
}

/// One vector of a reduction's input.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub op: Option<Op>,
    pub ty: Type,
    pub seed: u64,
    /// Which of the operation's vectors it is.
    pub vector: usize,
    /// It has `n` inputs, of `width` values each.
    pub n: usize,
    pub width: usize,
}

/// Each vector has a stream of its own, so a longer input starts as a shorter one does.
pub fn stream(seed: u64, number: u64) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(number);
    rng
}

impl Distribution {
    pub const fn new(draw: Draw, outlier: f64, offset: f64) -> Distribution {
        Distribution { draw, outlier, offset, offset_scale: 1.0, ramp: RampLimit::None }
    }

    /// For data that is asked for in its original shape alone.
    pub const fn plain(draw: Draw) -> Distribution {
        Distribution::new(draw, 0.0, 0.0)
    }

    pub fn column(self, shape: DataShape, sample: Sample) -> Column {
        let Sample { ty, seed, vector, n, width, .. } = sample;
        edges::column(shape, sample)
            .unwrap_or_else(|| Column::cast(ty, self.generate(shape, seed, vector, n, width)))
    }

    /// `rows` samples one after another, no two alike. Odd rows are masked at their other end,
    /// and lie on the other side of zero if the operation normalises them.
    pub fn rows(self, shape: DataShape, sample: Sample, rows: usize) -> Column {
        if rows == 1 {
            return self.column(shape, sample);
        }
        let mut all = Column::new(sample.ty, []);
        for row in 0..rows {
            let seed = sample.seed.wrapping_add((row as u64) << 32);
            let values = self.column(shape, Sample { seed, ..sample });
            let scaled = |factor: f64| Column::cast(sample.ty, values.floats().map(|x| x * factor));
            let is_odd = row % 2 == 1;
            let values = match (shape, sample.op) {
                (DataShape::Masked, _) if is_odd => {
                    Column::new(sample.ty, (0..values.len()).rev().map(|at| values.get(at)))
                }
                (DataShape::Offset, Some(op)) if is_odd && op.is_by_row() => scaled(-1.0),
                // Only a small spread shows what a kernel does with its epsilon.
                (DataShape::Original, Some(Op::Layernorm)) if row % 3 == 2 => scaled(1.0 / 256.0),
                _ => values,
            };
            all.bytes.extend(values.bytes);
        }
        all
    }

    /// One vector of `n` inputs, `width` values to each. A planted value, or a sign, goes into
    /// vector 0 alone: in both vectors of a dot product, two signs would cancel.
    pub fn generate(
        self,
        shape: DataShape,
        seed: u64,
        vector: usize,
        n: usize,
        width: usize,
    ) -> impl Iterator<Item = f64> {
        let mut rng = stream(seed, vector as u64);
        let planted = (vector == 0).then_some(planted_row(n) * width);
        (0..n * width).map(move |index| {
            let drawn = self.draw.sample(&mut rng);
            let is_planted = Some(index) == planted;
            let row = index / width;
            match (shape, self.ramp) {
                (DataShape::Ones, RampLimit::Bins(1)) => 0.0,
                (DataShape::Ones, _) => 1.0,
                (DataShape::Ramp, RampLimit::Bins(bins)) => (row % bins) as f64,
                (DataShape::Falling, RampLimit::Bins(bins)) => (bins - 1 - row % bins) as f64,
                (DataShape::Ramp, _) => self.ramp_step(n) * row as f64,
                (DataShape::Falling, _) => self.ramp_step(n) * (n - row) as f64,
                (DataShape::Negative, _) if vector == 0 => -drawn.abs() - 1.0,
                (DataShape::Offset, _) => self.offset + self.offset_scale * drawn,
                (DataShape::Large, _) => 256.0 * drawn,
                (DataShape::Masked, _) if row < n / 2 => f64::NEG_INFINITY,
                (DataShape::Outlier, _) if is_planted => self.outlier,
                (DataShape::OneNegative, _) if is_planted => -3.0,
                (DataShape::Nan, _) if is_planted => f64::NAN,
                _ => drawn,
            }
        })
    }

    fn ramp_step(self, n: usize) -> f64 {
        match self.ramp {
            RampLimit::Ceiling(ceiling) => (ceiling / n as f64).min(1.0),
            _ => 1.0,
        }
    }
}

/// Early enough for a small trace to show, and at no special place in a block.
fn planted_row(n: usize) -> usize {
    5.min(n.saturating_sub(1))
}
