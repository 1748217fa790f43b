//! Compares some fetched values with the reference for some data, in each way that they can be read.
//!
//! They are right if a credible reading is, and wrong only if no reading is.

use std::borrow::Cow;

use itertools::{Itertools, iproduct};

use super::layouts::{DataLayout, SizeHints};
use super::record::LaunchSizes;
use crate::base::dims::Dims;
use crate::base::value::{Column, Type, Value};
use crate::reduction::host::OutputLayout;
use crate::reduction::reference::{Affine, Rules};
use crate::reduction::{Along, Answer, Computation, Op, Reference, fold, fold_indices};
use crate::tools::exec::ResultCheck;

/// For a product, a scale factor and the host's fold, which lineage does not show.
const UNSEEN_ROUNDINGS: usize = 4;
/// Those that layer norms use, beside any that the launch is given.
const EPSILONS: [f64; 6] = [Affine::EPSILON, 1e-6, 1e-12, 1e-8, 1e-4, 1e-3];

/// The vectors of one operation.
pub struct DataSet<'a> {
    pub name: String,
    pub columns: Vec<Cow<'a, Column>>,
    pub launches: Vec<&'a LaunchSizes>,
    /// The other arrays beside it.
    pub parameters: Vec<&'a Column>,
    /// The most operations that any input passed through.
    pub depth: Option<usize>,
    pub along: Option<Along>,
}

/// Values that may be the result.
#[derive(Clone)]
pub struct Claim<'a> {
    pub all: Cow<'a, Column>,
    /// The ways to choose those that the host may fold into one.
    pub partials: Vec<Column>,
    pub is_partly_read: bool,
}

pub struct Reading {
    /// Such as "sum of each row of `x`".
    pub subject: String,
    pub reference: Reference,
    pub result: Answer,
    pub layout: DataLayout,
    /// How the fetched values lie, if the host folds them.
    pub slots: OutputLayout,
    /// Why it would settle nothing even if it were right.
    pub(super) doubt: Option<String>,
}

pub enum Comparison {
    Right(Box<Reading>),
    /// The likeliest reading.
    Wrong(Box<Reading>),
    Unknown(String),
    /// Values of this type and number cannot be the result.
    Unrelated,
}

impl Claim<'_> {
    pub fn of(values: Column) -> Self {
        Claim { partials: vec![values.clone()], all: Cow::Owned(values), is_partly_read: false }
    }
}

impl From<Box<Reading>> for ResultCheck {
    fn from(reading: Box<Reading>) -> ResultCheck {
        let answer = reading.reference.answer.unwrap_or(reading.result);
        ResultCheck::Right { subject: reading.subject, answer }
    }
}

impl Reading {
    /// How far it is from right: by its share of wrong values, and then by its first.
    fn distance(&self) -> f64 {
        let Some((wrong, wanted)) =
            self.reference.mismatch(&self.result).zip(self.reference.answer.as_ref())
        else {
            return 0.0;
        };
        let pair = wanted.values.floats().zip(self.result.values.floats()).nth(wrong.first);
        let gap = pair.map_or(1.0, |(a, b)| (a - b).abs() / (a.abs() + b.abs())).min(1.0);
        let count = wanted.values.len();
        wrong.count as f64 / count as f64 + if count == 1 { gap } else { 0.0 }
    }
}

impl<'a> DataSet<'a> {
    pub fn len(&self) -> usize {
        self.columns[0].len()
    }

    /// The first `len` values of each vector.
    pub fn first(&self, len: usize) -> DataSet<'a> {
        DataSet {
            name: format!("the first {len} values of {}", self.name),
            columns: self.columns.iter().map(|column| Cow::Owned(prefix(column, len))).collect(),
            launches: self.launches.clone(),
            parameters: self.parameters.clone(),
            ..*self
        }
    }

    pub fn hints(&self) -> SizeHints {
        SizeHints::new(self.len(), self.launches.iter().copied())
    }

    fn floats_given(&self) -> Vec<f64> {
        let numbers = self.launches.iter().flat_map(|launch| &launch.numbers);
        numbers.filter(|it| it.ty().is_float()).map(|it| it.to_f64()).collect()
    }

    pub fn compare(&self, op: Op, claim: &Claim) -> Comparison {
        let mut doubt = None;
        let mut nearest: Option<(f64, Reading)> = None;
        let readings: Box<dyn Iterator<Item = Result<Reading, String>>> = match op {
            Op::LogLikelihood => {
                return Comparison::Unknown("a log-likelihood needs its model".into());
            }
            _ if op.is_index()
                && claim.all.floats().any(|it| it >= 2f64.powi(32))
                && !claim.all.ty.is_float() =>
            {
                return Comparison::Unknown("the index seems to be packed with a value".into());
            }
            Op::Histogram => Box::new(self.histogram(&claim.all).into_iter()),
            _ if op.is_elementwise() => Box::new(self.arrays(op, &claim.all)),
            _ => Box::new(self.reductions(op, claim)),
        };
        for reading in readings {
            match reading {
                Ok(reading) if reading.reference.accepts(&reading.result) => {
                    let Some(why) = reading.doubt else { return Comparison::Right(reading.into()) };
                    let unread = format!(
                        "the host reads only some of the values that make the {}: if each is a \
                            row's, add --rows",
                        reading.subject
                    );
                    doubt.get_or_insert(if claim.is_partly_read { unread } else { why });
                }
                Ok(reading) => {
                    let distance =
                        reading.distance() + if reading.doubt.is_none() { 0.0 } else { 2.0 };
                    if nearest.as_ref().is_none_or(|(least, _)| distance < *least) {
                        nearest = Some((distance, reading));
                    }
                }
                Err(why) => drop(doubt.get_or_insert(why)),
            }
        }
        match (doubt, nearest) {
            (Some(why), _) => Comparison::Unknown(why),
            (None, Some((_, reading))) => Comparison::Wrong(reading.into()),
            (None, None) => Comparison::Unrelated,
        }
    }

    pub fn reference(
        &self,
        computation: &Computation,
        size: Dims,
        result: Type,
    ) -> Result<Reference, String> {
        let columns = match computation.op.inputs() {
            1 => Cow::Borrowed(std::slice::from_ref(self.columns[0].as_ref())),
            _ => self.columns.iter().map(|it| it.as_ref().clone()).collect(),
        };
        let depth = self.depth.map_or(self.len(), |depth| self.len().min(depth + UNSEEN_ROUNDINGS));
        // A total that has wrapped is wrong, and no reason to give up.
        let result = match result {
            _ if result.is_float() => result,
            _ if columns[0].ty.is_float() && !computation.op.is_index() => columns[0].ty,
            Type::U64 => Type::U64,
            _ => Type::I64,
        };
        let rules = Rules { result, depth, nan_may_vanish: true };
        computation.reference(&columns, size, rules).map_err(|error| error.to_string())
    }

    pub fn reading(
        &self,
        op: Op,
        layout: DataLayout,
        reference: Reference,
        values: Column,
    ) -> Option<Reading> {
        let wanted = reference.answer.as_ref().filter(|it| it.values.len() == values.len())?;
        let result = Answer { values, shape: wanted.shape.clone() };
        let subject = format!("{} of {}", layout.along.of(op), self.name);
        let doubt = (!layout.is_credible).then(|| match layout.along {
            Along::Whole => format!(
                "the values fit the {subject} as a whole, but the launch is \
                told of rows: if each row has its own, add --rows"
            ),
            _ => format!(
                "the values fit the {subject}, which may be a fault or the aim: if it \
                is the aim, add --rows or --columns"
            ),
        });
        Some(Reading { subject, reference, result, layout, slots: OutputLayout::Slots, doubt })
    }

    /// The values that stand for each group of inputs, in each way that they can be chosen.
    pub fn finished(&self, op: Op, layout: DataLayout, claim: &Claim) -> Vec<Column> {
        let one = |partials: &Column| match op.is_index() {
            true => fold_indices(op, partials, &self.columns[0]),
            false => fold(op, partials),
        };
        let mut all = vec![claim.all.as_ref().clone()];
        match layout.along {
            Along::Whole => {
                all =
                    claim.partials.iter().filter_map(one).map(|it| Column::filled(it, 1)).collect()
            }
            // An index may count from the start of the matrix.
            Along::Rows if op.is_index() => {
                let width = layout.size.0[0] as i128;
                let in_row = |(row, at): (i128, Value)| Some(at.to_integer()? - row * width);
                let indices = (0..).zip(claim.all.values()).filter_map(in_row);
                all.push(Column::new(Type::I64, indices.map(|at| Value::I64(at as i64))));
            }
            _ => {}
        }
        all
    }

    fn reductions(&self, op: Op, claim: &Claim) -> impl Iterator<Item = Result<Reading, String>> {
        let ty = claim.all.ty;
        let layouts = match op.is_index() && ty.is_float() {
            true => Vec::new(),
            false => self.hints().of_reduction(claim.all.len(), self.along, claim.is_partly_read),
        };
        layouts.into_iter().flat_map(move |layout| {
            let computation = Computation { along: layout.along, ..Computation::of(op) };
            let mut finished = self.finished(op, layout, claim);
            if op == Op::Variance {
                // The host may divide a sum of squared deviations itself.
                let len = computation.group_len(layout.size) as f64;
                let divided =
                    |sums: &Column| Column::cast(Type::F64, sums.floats().map(|it| it / len));
                finished.extend(finished.iter().map(divided).collect_vec());
            }
            let has_overflowed = finished.iter().flat_map(Column::floats).any(|it| !it.is_finite());
            let reference =
                self.reference(&computation, layout.size, ty).or_else(|why| match has_overflowed {
                    true => self.reference(&computation, layout.size, Type::F64),
                    false => Err(why),
                });
            let read = move |values| Ok(self.reading(op, layout, reference.clone()?, values));
            finished.into_iter().map(read).filter_map(Result::transpose)
        })
    }

    fn arrays(&self, op: Op, values: &Column) -> impl Iterator<Item = Result<Reading, String>> {
        let suits = |width| self.first_row(op, values, width).1 == 0.0;
        let is_long_enough = values.len() >= self.len();
        let layouts =
            if is_long_enough { self.hints().of_array(op, self.along, suits) } else { Vec::new() };
        let total = values.floats().sum::<f64>();
        let is_scaled = op == Op::Softmax
            && (total - total.round().max(1.0)).abs() < 1e-3 * total
            && self.floats_given().iter().any(|it| it.is_normal() && *it != 1.0);
        let doubt = is_scaled
            .then(|| Err("the launch is given a number that may scale the softmax".into()));
        let readings = layouts.into_iter().filter_map(move |layout| {
            let along = if op.is_by_row() && layout.along == Along::Whole {
                Along::Rows
            } else {
                layout.along
            };
            let affine = match (op, along) {
                (Op::Layernorm, Along::Rows) => {
                    self.first_row(op, values, layout.size.0[0] as usize).0
                }
                _ => Affine::default(),
            };
            let given =
                self.parameters.iter().filter(|it| it.len() == layout.size.0[0] as usize).count();
            let used = affine.gain.iter().chain(&affine.bias).count();
            let computation = Computation { along, affine, ..Computation::of(op) };
            let mut reading = match self.reference(&computation, layout.size, values.ty) {
                Ok(reference) => self.reading(op, layout, reference, prefix(values, self.len()))?,
                Err(why) => return Some(Err(why)),
            };
            if op == Op::Layernorm && used < given.min(2) {
                reading.doubt = Some(
                    "it is a layer norm only without a gain or a bias that the launch is given"
                        .into(),
                );
            }
            Some(Ok(reading))
        });
        readings.chain(doubt.filter(|_| is_long_enough))
    }

    /// How far the first row is from right if it has this width, under the gain and bias that suit
    /// it best.
    fn first_row(&self, op: Op, values: &Column, width: usize) -> (Affine, f64) {
        let row = self.first(width);
        let arrays =
            self.parameters.iter().filter(|it| it.len() == width).map(|&it| Some(it.clone()));
        let arrays = arrays.take(4).chain([None]).collect_vec();
        let epsilons =
            Some(self.floats_given()).filter(|it| !it.is_empty()).unwrap_or(EPSILONS.into());
        let affines = iproduct!(arrays.clone(), arrays, epsilons)
            .map(|(gain, bias, epsilon)| Affine { gain, bias, epsilon });
        let tried = affines.take(if op == Op::Layernorm { usize::MAX } else { 1 }).map(|affine| {
            let computation = Computation { along: Along::Rows, affine, ..Computation::of(op) };
            let layout = row.hints().whole(true);
            let reference = row.reference(&computation, layout.size, values.ty).ok();
            let reading =
                reference.and_then(|it| row.reading(op, layout, it, prefix(values, width)));
            (computation.affine, reading.map_or(f64::INFINITY, |it| it.distance()))
        });
        tried.min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is an epsilon")
    }
}

fn prefix(column: &Column, len: usize) -> Column {
    Column { ty: column.ty, bytes: column.bytes[..len * column.ty.size()].to_vec() }
}
