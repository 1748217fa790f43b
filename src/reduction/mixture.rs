//! A Gaussian mixture: the default model and points, and their log-likelihood in f64.

use std::f64::consts::TAU;

use libm::{exp, log};

use super::Reference;
use super::data::{Distribution, Draw, stream};
use super::limits::MAX_WORK;
use super::model::Model;
use super::reference::{OutOfRange, Precision, exact_sum};
use crate::base::refusal::{Refusal, require};
use crate::base::value::Column;

pub const POINTS: Distribution =
    Distribution::new(Draw::Whole { low: -8, high: 8, scale: 0.125 }, 20.0, 1e3);

/// The points are stream 0.
const MODEL_STREAM: u64 = 1;

/// The user's model, or three seeded components of unit variance near the origin.
pub fn model(given: Option<&Model>, seed: u64, dim: usize) -> Model {
    given.cloned().unwrap_or_else(|| {
        let mut rng = stream(seed, MODEL_STREAM);
        let eighths = Draw::Whole { low: -4, high: 4, scale: 0.125 };
        let mut mean = || (0..dim).map(|_| eighths.sample(&mut rng) as f32).collect();
        Model {
            weights: vec![0.5, 0.25, 0.25],
            means: vec![mean(), mean(), mean()],
            variances: vec![vec![1.0; dim]; 3],
        }
    })
}

/// Refuses `n` points if they would take too long under this model.
pub fn check_work(model: &Model, n: usize) -> Result<(), Refusal> {
    let (dim, components) = (model.dim(), model.weights.len());
    require((n * dim).saturating_mul(components) <= MAX_WORK, || {
        format!(
            "{n} points × {dim} dimensions × {components} components is past the limit of \
             {MAX_WORK}; use fewer points"
        )
    })
}

struct Component<'a> {
    mean: &'a [f32],
    variance: &'a [f32],
    /// The logarithm of its weighted density at its mean.
    peak: f64,
    /// The sum of the magnitudes of the terms of `peak`.
    peak_size: f64,
}

impl<'a> Component<'a> {
    fn new(model: &'a Model, index: usize) -> Component<'a> {
        let mean = &model.means[index];
        let variance = &model.variances[index];
        let spread = variance.iter().flat_map(|&v| [-0.5 * log(v.into()), -0.5 * log(TAU)]);
        let terms = spread.chain([log(model.weights[index].into())]);
        Component {
            mean,
            variance,
            peak: terms.clone().sum(),
            peak_size: terms.map(f64::abs).sum(),
        }
    }

    /// The squared distance in standard deviations, and the greatest square on the way to it.
    fn distance(&self, point: &[f64]) -> (f64, f64) {
        let axes = point.iter().zip(self.mean).zip(self.variance);
        axes.fold((0.0, 0.0), |(sum, greatest), ((&x, &mean), &variance)| {
            let offset = x - f64::from(mean);
            let sum = sum + offset * offset / f64::from(variance);
            (sum, f64::max(greatest, offset * offset).max(sum))
        })
    }
}

pub fn reference(points: &Column, model: &Model, depth: usize) -> Result<Reference, OutOfRange> {
    let weighted = (0..model.weights.len()).filter(|&index| model.weights[index] > 0.0);
    let components: Vec<_> = weighted.map(|index| Component::new(model, index)).collect();
    let mut greatest = 0.0;
    let mut magnitude = 0.0;
    let mut size = 0.0;
    let mut terms = Vec::new();

    let mut coordinates = points.floats();
    let mut point = Vec::new();

    let total = exact_sum((0..points.len() / model.dim()).map(|_| {
        point.clear();
        point.extend(coordinates.by_ref().take(model.dim()));
        terms.clear();
        for component in &components {
            let (distance, square) = component.distance(&point);
            if !distance.is_finite() {
                return -distance;
            }
            greatest = square.max(greatest);
            terms.push((component.peak - distance / 2.0, component.peak_size + distance / 2.0));
        }
        let high = terms.iter().map(|&(term, _)| term).fold(f64::NEG_INFINITY, f64::max);
        // A component's rounding errors count as much as its share of the density does.
        let (density, weighted_size) = terms.iter().fold((0.0, 0.0), |sums, &(term, size)| {
            let share = exp(term - high);
            (sums.0 + share, sums.1 + share * size)
        });
        let value = high + log(density);
        magnitude += value.abs();
        size += 1.0 + weighted_size / density;
        value
    }));

    let precision = Precision::F32;
    precision.check("a point's squared distance from a component", greatest)?;
    precision.check("the log-likelihood of these points", magnitude)?;
    let per_point = precision.after(2 * (model.dim() + components.len()) + 16);
    let summing = precision.after(depth.min(points.len() / model.dim()));
    Ok(Reference::within(per_point * size + summing * magnitude, size, total, points.ty))
}
