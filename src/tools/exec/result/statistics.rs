//! Values that are not the result, but some other statistic of the same data.

use itertools::Itertools;

use super::readings::{Claim, Comparison, DataSet};
use crate::base::value::{Column, Type};
use crate::reduction::{Computation, Op};

/// How near a value must come to another statistic to be taken for it, and so for no failed result.
const RESEMBLANCE: f64 = 1e-4;
/// A fetch this short may be several statistics side by side.
const MAX_SIDE_BY_SIDE: usize = 8;

#[derive(Clone, Copy)]
pub struct OtherStatistic {
    /// What it is, or is derived from.
    op: Op,
    /// For a derived one: its name, and how to get `op` back from it and the number of inputs.
    derived: Option<(&'static str, Undo)>,
}

type Undo = fn(f64, f64) -> f64;

const PLAIN: [Op; 8] =
    [Op::Sum, Op::SumOfSquares, Op::Min, Op::Max, Op::MaxAbs, Op::Variance, Op::Argmax, Op::Argmin];
const DERIVED: [(Op, &str, Undo); 5] = [
    (Op::Sum, "mean", |x, len| x * len),
    (Op::SumOfSquares, "norm", |x, _| x * x),
    (Op::Variance, "standard deviation", |x, _| x * x),
    (Op::Variance, "sample variance", |x, len| x * (len - 1.0) / len),
    (Op::Variance, "sample standard deviation", |x, len| x * x * (len - 1.0) / len),
];

impl OtherStatistic {
    pub fn name(self) -> &'static str {
        self.derived.map_or(self.op.name(), |(name, _)| name)
    }

    /// Whether a host may rightly go on from it to `op`.
    pub fn leads_to(self, op: Op) -> bool {
        let is_moment = op == Op::Variance && matches!(self.op, Op::Sum | Op::SumOfSquares);
        self.op == op || is_moment || op.is_index() || op.is_elementwise()
    }
}

impl DataSet<'_> {
    pub fn other_statistic(&self, op: Op, claim: &Claim) -> Option<OtherStatistic> {
        let derived =
            DERIVED.map(|(op, name, undo)| OtherStatistic { op, derived: Some((name, undo)) });
        let is_other = |other: &Op| *other != op && !(other.is_index() && claim.all.ty.is_float());
        let plain =
            PLAIN.into_iter().filter(is_other).map(|op| OtherStatistic { op, derived: None });
        let layouts = self.hints().of_reduction(claim.all.len(), None, false);
        let mut all = derived.into_iter().chain(plain).cartesian_product(layouts);
        let found = all.find(|&(statistic, layout)| {
            let computation = Computation { along: layout.along, ..Computation::of(statistic.op) };
            let len = computation.group_len(layout.size) as f64;
            let undone = |x: f64| statistic.derived.map_or(x, |(_, undo)| undo(x, len));
            let Ok(reference) = self.reference(&computation, layout.size, Type::F64) else {
                return false;
            };
            let Some(wanted) = reference.answer else { return false };
            self.finished(statistic.op, layout, claim).iter().any(|values| {
                let mut pairs = values.floats().zip(wanted.values.floats());
                pairs
                    .all(|(got, wanted)| (undone(got) - wanted).abs() <= RESEMBLANCE * wanted.abs())
            })
        });
        found.map(|(statistic, _)| statistic)
    }

    /// A host can finish a variance from a sum and a sum of squares.
    pub fn compare_moments(&self, op: Op, claims: &[Claim]) -> Option<Comparison> {
        let right = |moment: Op| {
            claims.iter().find_map(|claim| match self.compare(moment, claim) {
                Comparison::Right(right) => Some(right),
                _ => None,
            })
        };
        let mut squares =
            (op == Op::Variance).then(|| right(Op::Sum).and(right(Op::SumOfSquares)))??;
        squares.subject.insert_str(0, "sum and the ");
        Some(Comparison::Right(squares))
    }

    /// Reads a few values one by one. Each must be right by itself, or be some other statistic.
    pub fn compare_side_by_side(&self, op: Op, values: &Column) -> Option<Comparison> {
        if !(2..=MAX_SIDE_BY_SIDE).contains(&values.len()) || self.along.is_some() {
            return None;
        }
        let singles =
            values.values().map(|value| Claim::of(Column::filled(value, 1))).collect_vec();
        let mut right = None;
        for single in &singles {
            match self.compare(op, single) {
                found @ Comparison::Right(_) => right = Some(found),
                _ => _ = self.other_statistic(op, single)?,
            }
        }
        right.or_else(|| self.compare_moments(op, &singles))
    }
}
