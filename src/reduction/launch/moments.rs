//! The host's share of a variance: from whatever statistics a kernel returns, to the answer.

use super::role::{Role, Statistic};
use crate::base::value::Column;
use crate::reduction::reference::exact_sum;

impl Statistic {
    pub const ALL: [Statistic; 7] = [
        Statistic::Count,
        Statistic::Mean,
        Statistic::Variance,
        Statistic::SampleVariance,
        Statistic::M2,
        Statistic::Sum,
        Statistic::Squares,
    ];

    /// Its value for this data.
    pub fn of(self, values: &[f64]) -> f64 {
        let n = values.len() as f64;
        let sum = exact_sum(values.iter().copied());
        let squares_about = |centre: f64| exact_sum(values.iter().map(|x| (x - centre).powi(2)));
        match self {
            Statistic::Count => n,
            Statistic::Mean => sum / n,
            Statistic::Variance => squares_about(sum / n) / n,
            Statistic::SampleVariance => squares_about(sum / n) / (n - 1.0),
            Statistic::M2 => squares_about(sum / n),
            Statistic::Sum => sum,
            Statistic::Squares => squares_about(0.0),
        }
    }

    /// What turns it into a sum of squared deviations, if it is a measure of spread.
    pub fn weight(self, count: f64) -> Option<f64> {
        match self {
            Statistic::Variance => Some(count),
            Statistic::SampleVariance => Some(count - 1.0),
            Statistic::M2 => Some(1.0),
            _ => None,
        }
    }
}

/// The population variance of `n` elements. Each output holds one slot for each group.
pub fn variance(outputs: &[(Role, Column)], n: usize) -> f64 {
    let n = n as f64;
    let slots = |statistic| -> Option<Vec<f64>> {
        let (_, slots) = outputs.iter().find(|(role, _)| *role == Role::Statistic(statistic))?;
        Some(slots.floats().collect())
    };
    let mut spreads = Statistic::ALL.into_iter().filter(|kind| kind.weight(n).is_some());
    let Some((kind, spread)) = spreads.find_map(|kind| Some((kind, slots(kind)?))) else {
        let mean = |statistic| slots(statistic).map_or(f64::NAN, exact_sum) / n;
        return mean(Statistic::Squares) - mean(Statistic::Sum).powi(2);
    };
    // A lone element has no sample variance, and needs none.
    let m2 =
        |spread: f64, count| kind.weight(count).filter(|&w| w > 0.0).map_or(0.0, |w| w * spread);
    let (Some(counts), Some(means)) = (slots(Statistic::Count), slots(Statistic::Mean)) else {
        return m2(exact_sum(spread), n) / n;
    };
    let groups = counts.iter().zip(&means).zip(&spread).filter(|((count, _), _)| **count != 0.0);
    let total = exact_sum(counts.iter().copied());
    let mean = exact_sum(groups.clone().map(|((count, mean), _)| count * mean)) / total;
    let deviations =
        groups.map(|((&count, own), &spread)| m2(spread, count) + count * (own - mean).powi(2));
    exact_sum(deviations) / total
}
