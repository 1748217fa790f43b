//! Data that shows faults, and on which a correct kernel has room to be right.

use rand::seq::SliceRandom;

use super::error::Result;
use super::plan::{Case, Plan};
use super::role::Statistic;
use super::signature::Param;
use super::{Role, Start};
use crate::base::refusal::{Refusal, require};
use crate::base::value::{Column, Type, Value};
use crate::engine::checkers::Combine;
use crate::reduction::data::{TrialData, stream};
use crate::reduction::limits::MAX_BLOCK;
use crate::reduction::reference::{Rules, exact_sum};
use crate::reduction::{DataShape, Model, Op, Reference, mixture};

pub struct CaseData {
    /// One for each input parameter.
    pub columns: Vec<Column>,
    pub model: Option<Model>,
}

/// The shapes worth trying, the plainest first.
pub fn shapes(plan: &Plan) -> Vec<DataShape> {
    use DataShape::{Extremes, Highest, Lowest, Offset, OneZero, Zeros};

    let Some(ty) = plan.inputs().next().map(Param::ty) else { return vec![DataShape::Original] };
    let mut shapes = trial_data(plan, ty).shapes();
    // The mean square less the squared mean is the host's formula, not the kernel's fault.
    if plan.position(Role::Statistic(Statistic::Squares)).is_some() {
        shapes.retain(|&shape| shape != Offset);
    }
    // Whoever picks where a minimum or a maximum starts knows that the data stays within that.
    if matches!(plan.start, Start::Value(_))
        && matches!(plan.op.map(Op::combine), Some(Combine::Min | Combine::Max))
    {
        shapes.retain(|shape| ![Offset, Lowest, Highest, Extremes, Zeros, OneZero].contains(shape));
    }
    shapes
}

pub fn ordered(op: Option<Op>) -> DataShape {
    TrialData::ordered(op)
}

fn trial_data(plan: &Plan, ty: Type) -> TrialData {
    let result = plan.results().next().map_or(ty, Param::ty);
    TrialData { op: plan.op, ty, result, seed: plan.seed, bins: plan.bins }
}

fn check_shape(plan: &Plan, shape: DataShape) -> Result<()> {
    let Some(ty) = plan.inputs().next().map(Param::ty) else { return Ok(()) };
    let is_counted = plan.op == Some(Op::Histogram);
    match shape {
        DataShape::Negative | DataShape::OneNegative | DataShape::Nan if is_counted => {
            return Err(Refusal(format!("--data {shape} has values with no bin")).into());
        }
        DataShape::Negative | DataShape::OneNegative => require(!ty.is_unsigned(), || {
            format!("--data {shape} needs signed elements, not {ty}")
        })?,
        DataShape::Nan => {
            require(ty.is_float(), || format!("--data nan needs float elements, not {ty}"))?
        }
        // Whoever wrote a serial version knows what it can take.
        DataShape::Large | DataShape::Masked | DataShape::Ties
            if plan.array.is_some() && plan.op.is_none() => {}
        _ => shape.check(plan.op.unwrap_or(Op::Sum), ty)?,
    }
    Ok(())
}

fn generate(plan: &Plan, shape: DataShape, vector: usize, ty: Type, n: usize) -> Column {
    if plan.op == Some(Op::LogLikelihood) {
        return Column::cast(ty, mixture::POINTS.generate(shape, plan.seed, vector, n, plan.dim));
    }
    if plan.has_distinct_indices && !ty.is_float() {
        let mut indices: Vec<u32> = (0..n as u32).collect();
        indices.shuffle(&mut stream(plan.seed, vector as u64));
        return Column::cast(ty, indices.into_iter().map(f64::from));
    }
    let binning = plan.binning.iter().flat_map(|binning| binning.iter());
    let counted: Vec<f64> =
        binning.filter_map(|(&value, bin)| bin.and(Some(value as f64))).collect();
    if counted.is_empty() {
        return trial_data(plan, ty).column(shape, vector, 1, n);
    }
    let places = TrialData { bins: counted.len(), ..trial_data(plan, Type::I64) };
    let places = places.column(shape, vector, 1, n);
    Column::cast(ty, places.floats().map(|at| counted.get(at as usize).copied().unwrap_or(at)))
}

impl CaseData {
    pub fn new(plan: &Plan, case: &Case) -> Result<CaseData> {
        let types: Vec<Type> = plan.inputs().map(Param::ty).collect();
        let is_mixture = plan.op == Some(Op::LogLikelihood);
        let columns = match (case.data, &plan.table) {
            (None, Some(table)) => {
                let wanted = types.len() * plan.dim;
                require(table.columns() == wanted || types.is_empty(), || {
                    format!(
                        "the kernel takes {wanted} numbers a row, but {} has {}",
                        table.name(),
                        table.columns()
                    )
                })?;
                table.vectors(&types)?
            }
            (shape, _) => {
                let shape = shape.unwrap_or(DataShape::Original);
                check_shape(plan, shape)?;
                let column = |(index, &ty)| match &plan.array {
                    Some(job) => job.generate(plan, case, shape, index),
                    None => generate(plan, shape, index, ty, case.n()),
                };
                types.iter().enumerate().map(column).collect()
            }
        };
        let model =
            is_mixture.then(|| mixture::model(plan.model.as_ref(), plan.seed, case.n(), plan.dim));
        Ok(CaseData { columns, model: model.transpose()? })
    }

    pub fn mean(&self) -> f64 {
        let Some(column) = self.columns.first() else { return 0.0 };
        exact_sum(column.floats()) / column.len().max(1) as f64
    }

    /// `None` with no operation.
    pub fn reference(&self, plan: &Plan, case: &Case) -> Result<Option<Reference>> {
        let (Some(op), Some(first)) = (plan.op, self.columns.first()) else { return Ok(None) };
        if let Some(model) = &self.model {
            // As many additions as the widest block has threads, and a tuned thread's share.
            let depth = MAX_BLOCK as usize + case.n() / 4096 + 32;
            return Ok(Some(mixture::reference(first, model, depth)?));
        }
        if let Some(binning) = &plan.binning {
            let mut bins = Column::new(Type::U64, []);
            for (row, value) in first.values().enumerate() {
                match value.to_integer().and_then(|value| binning.get(&value)) {
                    Some(&Some(bin)) => bins.push(Value::U64(bin as u64)),
                    Some(None) => {}
                    None => {
                        let why =
                            format!("element {row} is {value}, which the kernel has no bin for");
                        return Err(Refusal(why).into());
                    }
                }
            }
            return Ok(Some(Reference::histogram(&bins, plan.bins)));
        }
        if op == Op::Histogram {
            let has_bin = |value: Value| (0.0..plan.bins as f64).contains(&value.to_f64());
            if let Some((row, value)) =
                first.values().enumerate().find(|&(_, value)| !has_bin(value))
            {
                let last = plan.bins - 1;
                let why = format!(
                    "element {row} is {value}, but the bins are for 0 to {last}; see --bins"
                );
                return Err(Refusal(why).into());
            }
            return Ok(Some(Reference::histogram(first, plan.bins)));
        }
        let types = || plan.results().map(Param::ty);
        let coarsest = types().filter(|ty| ty.is_float()).min_by_key(|ty| ty.size());
        let result = match coarsest.or(types().next()).unwrap_or(Type::F64) {
            // If the user's own data overflows the output, the kernel is wrong for that data.
            ty if case.data.is_none() && !ty.is_float() && ty != Type::U64 => Type::I64,
            ty => ty,
        };
        let rules = Rules { result, depth: case.n(), nan_may_vanish: true };
        Ok(Some(Reference::of(op, &self.columns, rules)?))
    }
}
