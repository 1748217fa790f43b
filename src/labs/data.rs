//! Seeded input, in the shapes that matter.

use std::fmt;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Original,
    Ones,
    Ramp,
    Negative,
    Outlier,
    Offset,
    OneNegative,
    Nan,
}

impl Shape {
    pub const ALL: [Shape; 8] = [
        Shape::Original,
        Shape::Ones,
        Shape::Ramp,
        Shape::Negative,
        Shape::Outlier,
        Shape::Offset,
        Shape::OneNegative,
        Shape::Nan,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Shape::Original => "original",
            Shape::Ones => "ones",
            Shape::Ramp => "ramp",
            Shape::Negative => "negative",
            Shape::Outlier => "outlier",
            Shape::Offset => "offset",
            Shape::OneNegative => "one-negative",
            Shape::Nan => "nan",
        }
    }

    pub fn summary(self) -> &'static str {
        match self {
            Shape::Original => "random values like those of the original program",
            Shape::Ones => "every value is 1",
            Shape::Ramp => "0, 1, 2 and so on",
            Shape::Negative => "random values, all below zero",
            Shape::Outlier => "the original's values, with one far from the rest",
            Shape::Offset => "the original's values, with a large number added to each",
            Shape::OneNegative => "the original's values, with one -3",
            Shape::Nan => "the original's values, with one NaN",
        }
    }

    pub fn from_name(name: &str) -> Option<Shape> {
        Shape::ALL.into_iter().find(|shape| shape.name() == name)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What the shapes mean for one lab.
pub(super) struct Recipe {
    /// One value like the original's.
    pub draw: fn(&mut ChaCha8Rng) -> f64,
    /// Describes what `draw` gives: "in 0..4".
    pub range: &'static str,
    pub outlier: f64,
    pub offset: f64,
    /// The default seed: one on which the buggy program's error is plain to see.
    pub seed: u64,
}

/// A whole number from `low` to `high`, both included.
pub(super) fn whole(rng: &mut ChaCha8Rng, low: i32, high: i32) -> f64 {
    rng.random_range(low..=high).into()
}

/// Each vector has a stream of its own, so a longer input starts as a shorter one does.
pub(super) fn stream(seed: u64, number: u64) -> ChaCha8Rng {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(number);
    rng
}

impl Recipe {
    /// One vector of `n` inputs, `width` values to each. A planted value, or a sign, goes into
    /// vector 0 alone: in both vectors of a dot product, two signs would cancel.
    pub fn generate(
        &self,
        shape: Shape,
        seed: u64,
        vector: usize,
        n: usize,
        width: usize,
    ) -> impl Iterator<Item = f64> + use<'_> {
        let mut rng = stream(seed, vector as u64);
        let planted = (vector == 0).then_some(planted_row(n) * width);
        (0..n * width).map(move |index| {
            let drawn = (self.draw)(&mut rng);
            let is_planted = Some(index) == planted;
            match shape {
                Shape::Ones => 1.0,
                Shape::Ramp => (index / width) as f64,
                Shape::Negative if vector == 0 => -drawn.abs() - 1.0,
                Shape::Offset => self.offset + drawn,
                Shape::Outlier if is_planted => self.outlier,
                Shape::OneNegative if is_planted => -3.0,
                Shape::Nan if is_planted => f64::NAN,
                _ => drawn,
            }
        })
    }

    /// Follows "1000 values".
    pub fn describe(&self, shape: Shape, n: usize) -> String {
        let (range, row) = (self.range, planted_row(n));
        match shape {
            Shape::Original => range.to_owned(),
            Shape::Ones => "of 1".to_owned(),
            Shape::Ramp => format!("rising from 0 to {}", n - 1),
            Shape::Negative => "below zero".to_owned(),
            Shape::Offset => format!("{range}, plus {}", self.offset),
            Shape::Outlier => format!("{range}, with {} at index {row}", self.outlier),
            Shape::OneNegative => format!("{range}, with -3 at index {row}"),
            Shape::Nan => format!("{range}, with NaN at index {row}"),
        }
    }
}

/// Early enough for a small trace to show, and at no special place in a block.
fn planted_row(n: usize) -> usize {
    5.min(n - 1)
}
