//! Data that shows faults, and on which a correct kernel has room to be right.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::plan::{Case, Plan};
use super::role::Statistic;
use super::signature::Param;
use super::{Role, Start};
use crate::check::Combine;
use crate::input::Table;
use crate::input::model::Model;
use crate::labs::reference::{Precision, Rules, exact_sum};
use crate::labs::{self, Flags, Op, Problem, Reference, Settings, Shape};
use crate::value::{Type, Value};

/// Past the 24 bits of an f32 and the 32 of an `int`, and well within an f64.
const FAR: f64 = (1u64 << 40) as f64;

pub struct Data {
    /// One for each input parameter.
    pub columns: Vec<Vec<Value>>,
    pub model: Option<Model>,
    /// A likelihood's comes with its data.
    reference: Option<Reference>,
}

/// The shapes worth trying, the plainest first.
pub fn shapes(plan: &Plan) -> Vec<Shape> {
    use Shape::{Negative, Offset, OneNegative, Ones, Original, Outlier, Ramp};
    // The mean square less the squared mean is the host's formula, not the kernel's fault.
    let has_raw_moments = plan.position(Role::Statistic(Statistic::Squares)).is_some();
    let shapes: &[Shape] = match plan.op {
        None => &[Original],
        Some(Op::Histogram) => &[Original, Ones, Ramp],
        Some(Op::LogLikelihood) => &[Original, Outlier],
        Some(Op::Variance) if has_raw_moments => &[Original, Negative],
        Some(op) if matches!(op.combine(), Combine::Min | Combine::Max) => match plan.start {
            // Whoever picks a starting value knows that the data stays within it.
            Start::Value(_) => &[Original, Negative, OneNegative, Ramp],
            _ => &[Original, Negative, OneNegative, Ramp, Offset],
        },
        Some(_) => &[Original, Negative, Offset],
    };
    shapes.iter().copied().filter(|&shape| check_shape(plan, shape).is_ok()).collect()
}

fn check_shape(plan: &Plan, shape: Shape) -> anyhow::Result<()> {
    let Some(ty) = plan.inputs().next().map(Param::ty) else { return Ok(()) };
    let is_counted = plan.op == Some(Op::Histogram);
    match shape {
        Shape::Negative | Shape::OneNegative | Shape::Nan if is_counted => {
            bail!("--data {shape} has values with no bin")
        }
        Shape::Negative | Shape::OneNegative => {
            ensure!(!ty.is_unsigned(), "--data {shape} needs signed elements, not {ty}")
        }
        Shape::Nan => ensure!(ty.is_float(), "--data nan needs float elements, not {ty}"),
        _ => {}
    }
    Ok(())
}

/// The greatest value of a type, or for a float the greatest up to which it can count.
fn ceiling(ty: Type) -> f64 {
    if ty.is_float() {
        return Precision::of(ty).unit.recip() - 1.0;
    }
    f64::from(8 * ty.size() as u32 - u32::from(!ty.is_unsigned())).exp2() - 1.0
}

/// For an integer type, rounds towards zero and saturates.
pub fn convert(x: f64, ty: Type) -> Value {
    let (bits, signed) = (8 * ty.size(), usize::from(!ty.is_unsigned()));
    let most = (1i128 << (bits - signed)) - 1;
    Value::nearest(x, ty).unwrap_or_else(|| {
        Value::from_bits(ty, (x as i128).clamp((-most - 1) * signed as i128, most) as u64)
    })
}

struct Recipe {
    op: Option<Op>,
    ty: Type,
    n: usize,
    /// Values lie in `0..=top`.
    top: f64,
    /// The least value of the shape that is far from zero.
    offset: f64,
    /// If there are any, a value is an index into these: what a histogram counts.
    counted: Vec<f64>,
}

impl Recipe {
    fn new(plan: &Plan, ty: Type, n: usize) -> Recipe {
        let result = plan.results().next().map_or(ty, Param::ty);
        let combine = plan.op.map_or(Combine::Unknown, Op::combine);
        let binning = plan.binning.iter().flat_map(|binning| binning.iter());
        let counted: Vec<f64> =
            binning.filter_map(|(&value, bin)| bin.and(Some(value as f64))).collect();
        let top = match combine {
            Combine::Histogram if !counted.is_empty() => counted.len() as f64 - 1.0,
            Combine::Histogram => ceiling(ty).min(plan.bins as f64 - 1.0),
            Combine::Min | Combine::Max => ceiling(ty).min(1000.0) - 1.0,
            Combine::Unknown => 7.0,
            _ if ty.is_float() && ty.size() == 2 => 3.0,
            _ => 15.0,
        };
        // Each term must fit the type that C computes it in, and their sum the result's type.
        let promoted = ceiling(if ty.size() < 4 && !ty.is_float() { Type::I32 } else { ty });
        let term = (ceiling(result) / n as f64 / 16.0).min(promoted).min(FAR);
        let far = match plan.op {
            Some(Op::Sum) => term,
            Some(Op::InnerProduct) => term / top,
            Some(Op::SumOfSquares) => term.sqrt(),
            Some(Op::Variance) if ty == Type::F64 && result == Type::F64 => 1e9,
            Some(Op::Variance) if ty.is_float() => 4096.0,
            _ if matches!(combine, Combine::Min | Combine::Max) => FAR,
            Some(Op::Variance) => 100.0,
            _ => 0.0,
        };
        let far = if ty.is_float() && ty.size() > 2 { far } else { far.min(ceiling(ty)) };
        Recipe { op: plan.op, ty, n, top, offset: (far - top).floor().max(0.0), counted }
    }

    fn draw(&self, rng: &mut ChaCha8Rng) -> f64 {
        match self.op {
            None | Some(Op::Histogram) => rng.random_range(0..=self.top as u32).into(),
            // Quarters add up exactly in any order, and show a conversion to `int`.
            _ if self.ty.is_float() => {
                f64::from(rng.random_range(0..self.top as u32))
                    + [0.25, 0.5, 0.75][rng.random_range(0..3u32) as usize]
            }
            _ => rng.random_range(1..=self.top as u32).into(),
        }
    }

    fn value(&self, shape: Shape, index: usize, drawn: f64) -> f64 {
        let is_planted = index == 5.min(self.n - 1);
        let is_min = self.op.is_some_and(|op| op.combine() == Combine::Min);
        match (shape, self.op) {
            (Shape::Ones, _) => self.top.min(1.0),
            // From the top, so that even a short input reaches the last bin.
            (Shape::Ramp, None | Some(Op::Histogram)) => self.top - index as f64 % (self.top + 1.0),
            // The winner comes last.
            (Shape::Ramp, _) => {
                let step = (ceiling(self.ty) / self.n as f64).min(1.0);
                step * if is_min { self.n - index } else { index + 1 } as f64
            }
            (Shape::Negative, _) => -drawn - 1.0,
            (Shape::Offset, _) => {
                let is_coarse = self.ty == Type::F32 && self.offset > ceiling(Type::F32);
                let far = if is_coarse { drawn * FAR / 1024.0 } else { self.offset + drawn };
                // Beyond any number that merely looks like a maximum's identity.
                if self.op == Some(Op::Max) && !self.ty.is_unsigned() { -far } else { far }
            }
            (Shape::Outlier, Some(Op::Histogram)) if is_planted => self.top,
            (Shape::Outlier, _) if is_planted => 100.0 * self.top,
            (Shape::OneNegative, _) if is_planted => -3.0,
            (Shape::Nan, _) if is_planted => f64::NAN,
            _ => drawn,
        }
    }
}

impl Data {
    pub fn new(plan: &Plan, case: &Case) -> anyhow::Result<Data> {
        let table = plan.table.as_ref().filter(|_| case.data.is_none());
        if plan.op == Some(Op::LogLikelihood) {
            return Data::mixture(plan, case, table.cloned());
        }
        let column = |(index, param): (usize, &Param)| -> anyhow::Result<Vec<Value>> {
            let ty = param.ty();
            if let Some(table) = table {
                let (name, wanted) = (table.name(), plan.inputs().count());
                let columns = table.columns();
                ensure!(
                    columns == wanted,
                    "the kernel takes {wanted} numbers a row, but {name} has {columns}"
                );
                return (0..table.rows()).map(|row| Ok(table.value(row, index, ty)?)).collect();
            }
            // In both vectors of a dot product, two signs would cancel.
            let shape = case.data.filter(|&shape| index == 0 || shape == Shape::Ones);
            let shape = shape.unwrap_or(Shape::Original);
            check_shape(plan, shape)?;
            let recipe = Recipe::new(plan, ty, case.n());
            let mut rng = ChaCha8Rng::seed_from_u64(plan.seed);
            rng.set_stream(index as u64);
            let value = |at| {
                let value = recipe.value(shape, at, recipe.draw(&mut rng));
                convert(recipe.counted.get(value as usize).copied().unwrap_or(value), ty)
            };
            Ok((0..case.n()).map(value).collect())
        };
        let columns = plan.inputs().enumerate().map(column).collect::<Result<_, _>>()?;
        Ok(Data { columns, model: None, reference: None })
    }

    fn mixture(plan: &Plan, case: &Case, table: Option<Arc<Table>>) -> anyhow::Result<Data> {
        let flags = Flags::NONE.n(case.n()).dim(plan.dim).block(labs::MAX_BLOCK);
        let settings = Settings {
            flags: Flags { shape: case.data, ..flags },
            seed: Some(plan.seed),
            table,
            model: plan.model.clone(),
        };
        let problem = Problem::new(labs::find("likelihood")?, &settings)?;
        let points = |param: &Param| {
            problem.column::<f32>(0).iter().map(|&x| convert(x.into(), param.ty())).collect()
        };
        let columns = plan.inputs().map(points).collect();
        Ok(Data { columns, model: problem.model, reference: Some(problem.reference) })
    }

    pub fn mean(&self) -> f64 {
        let values = self.columns.first().map_or(&[][..], Vec::as_slice);
        exact_sum(values.iter().map(|value| value.to_f64())) / values.len().max(1) as f64
    }

    /// `None` with no operation. An [`OutOfRange`](labs::reference::OutOfRange) error means that
    /// no kernel with this output could be right.
    pub fn reference(&self, plan: &Plan, case: &Case) -> anyhow::Result<Option<Reference>> {
        let Some(op) = plan.op.filter(|_| self.reference.is_none()) else {
            return Ok(self.reference.clone());
        };
        let columns: Vec<&[Value]> = self.columns.iter().map(Vec::as_slice).collect();
        if let Some(binning) = &plan.binning {
            let bin = |(row, value): (usize, &Value)| {
                let bin = value.to_integer().and_then(|value| binning.get(&value));
                bin.with_context(|| {
                    format!("element {row} is {value}, which the kernel has no bin for")
                })
            };
            let bins =
                columns[0].iter().enumerate().map(bin).collect::<anyhow::Result<Vec<_>>>()?;
            let bins: Vec<u64> = bins.into_iter().flatten().map(|&bin| bin as u64).collect();
            return Ok(Some(Reference::histogram(&bins, plan.bins)));
        }
        if op == Op::Histogram {
            let has_bin = |value: &Value| (0.0..plan.bins as f64).contains(&value.to_f64());
            if let Some(row) = columns[0].iter().position(|value| !has_bin(value)) {
                let (value, last) = (columns[0][row], plan.bins - 1);
                bail!("element {row} is {value}, but the bins are for 0 to {last}; see --bins");
            }
            return Ok(Some(Reference::histogram(columns[0], plan.bins)));
        }
        let types = || plan.results().map(Param::ty);
        let coarsest = types().filter(|ty| ty.is_float()).min_by_key(|ty| ty.size());
        let result = match coarsest.or(types().next()).unwrap_or(Type::F64) {
            // If the user's own data overflows the output, the kernel is wrong for that data.
            ty if case.data.is_none() && !ty.is_float() && ty != Type::U64 => Type::I64,
            ty => ty,
        };
        let rules = Rules { result, depth: case.n(), nan_may_vanish: true };
        Ok(Some(Reference::of(op, &columns, rules)?))
    }
}
