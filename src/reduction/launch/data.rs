//! A case's data: such as shows faults, and leaves a correct kernel room to be right.

use rand::seq::SliceRandom;

use super::case::Case;
use super::param::Param;
use super::role::{Role, Start, Statistic};
use super::spec::{LaunchSpec, Result};
use crate::base::refusal::{Refusal, require};
use crate::base::value::{Column, Type};
use crate::engine::checkers::Combine;
use crate::reduction::computation::transposed;
use crate::reduction::data::{Distribution, Draw, TrialData, stream};
use crate::reduction::{Along, DataShape, Op, mixture};

/// A column for each input parameter.
pub struct CaseData {
    pub inputs: Vec<Column>,
    /// For the launch before, if there is one.
    pub earlier: Vec<Column>,
}

impl LaunchSpec {
    /// The shapes worth trying, the plainest first.
    pub fn shapes(&self) -> Vec<DataShape> {
        use DataShape::{
            Extremes, Highest, Lowest, Negative, Offset, OneZero, Ones, Original, Zeros,
        };

        let Some(input) = self.inputs().next() else { return vec![Original] };
        if self.serial.is_some() {
            let is_signed = input.ty.is_float();
            return if is_signed { vec![Original, Negative, Ones] } else { vec![Original, Ones] };
        }
        let mut shapes = self.trial_data(input.ty, self.seed).shapes();
        // The mean square less the squared mean is the host's formula, not the kernel's fault.
        if self.has(Role::Statistic(Statistic::Squares)) {
            shapes.retain(|&shape| shape != Offset);
        }
        // Whoever picks where a minimum or a maximum starts knows that the data stays within that.
        if matches!(self.start, Start::Value(_))
            && matches!(self.op().map(Op::combine), Some(Combine::Min | Combine::Max))
        {
            let beyond = [Offset, Lowest, Highest, Extremes, Zeros, OneZero];
            shapes.retain(|shape| !beyond.contains(shape));
        }
        shapes
    }

    pub fn data(&self, case: &Case) -> Result<CaseData> {
        let generated = |shape, seed| -> Vec<Column> {
            let column = |(vector, input)| self.generate(input, vector, case, shape, seed);
            self.inputs().enumerate().map(column).collect()
        };
        let inputs = match (case.data, &self.table) {
            (None, Some(table)) => {
                let types: Vec<Type> = self.inputs().map(|input| input.ty).collect();
                let wanted = types.len() * self.dim();
                require(table.columns() == wanted || types.is_empty(), || {
                    let (name, has) = (table.name(), table.columns());
                    format!("the kernel takes {wanted} numbers a row, but {name} has {has}")
                })?;
                table.vectors(&types).map_err(Refusal::from)?
            }
            (shape, _) => {
                let shape = shape.unwrap_or(DataShape::Original);
                self.check_shape(shape)?;
                generated(shape, self.seed)
            }
        };
        let earlier = match case.is_second_launch {
            true => generated(DataShape::Original, self.seed.wrapping_add(1)),
            false => Vec::new(),
        };
        Ok(CaseData { inputs, earlier })
    }

    fn trial_data(&self, ty: Type, seed: u64) -> TrialData {
        // Under a serial version, integers may be indices, and floats should have fractions.
        let op = self.op().or((self.serial.is_some() && ty.is_float()).then_some(Op::Sum));
        let result = self.results().next().map_or(ty, |output| output.ty);
        TrialData { op, ty, result, seed, bins: self.bins().unwrap_or(0) }
    }

    fn check_shape(&self, shape: DataShape) -> std::result::Result<(), Refusal> {
        use DataShape::{Distinct, Large, Masked, Nan, Negative, OneNegative, Ties};

        let Some(&Param { ty, .. }) = self.inputs().next() else { return Ok(()) };
        match shape {
            Negative | OneNegative | Nan if self.op() == Some(Op::Histogram) => {
                Err(Refusal(format!("--data {shape} has values with no bin")))
            }
            Negative | OneNegative => require(!ty.is_unsigned(), || {
                format!("--data {shape} needs signed elements, not {ty}")
            }),
            Nan => require(ty.is_float(), || format!("--data nan needs float elements, not {ty}")),
            // With no operation, only the user knows what the kernel can take.
            Large | Masked | Ties | Distinct if self.op().is_none() => Ok(()),
            _ => shape.check(self.op().unwrap_or(Op::Sum), ty),
        }
    }

    fn generate(
        &self,
        input: &Param,
        vector: usize,
        case: &Case,
        shape: DataShape,
        seed: u64,
    ) -> Column {
        let (ty, len) = (input.ty, input.extent.len(case));
        if self.model().is_some() {
            return Column::cast(
                ty,
                mixture::POINTS.generate(shape, seed, vector, len, self.dim()),
            );
        }
        if shape == DataShape::Distinct && !ty.is_float() {
            let mut indices: Vec<u32> = (0..len as u32).collect();
            indices.shuffle(&mut stream(seed, vector as u64));
            return Column::cast(ty, indices.into_iter().map(f64::from));
        }
        let in_groups = |data: TrialData| match self.along() {
            Along::Rows => data.column(shape, vector, len / case.width(), case.width()),
            Along::Columns => {
                transposed(&data.column(shape, vector, case.width(), case.height()), case.height())
            }
            Along::Whole | Along::Segments(_) => data.column(shape, vector, 1, len),
        };
        let binning = self.computation.iter().flat_map(|it| it.binning.as_deref()).flatten();
        let counted: Vec<f64> =
            binning.filter_map(|(&value, bin)| bin.and(Some(value as f64))).collect();
        if counted.is_empty() {
            return in_groups(self.trial_data(ty, seed));
        }
        let places =
            in_groups(TrialData { bins: counted.len(), ..self.trial_data(Type::I64, seed) });
        Column::cast(ty, places.floats().map(|at| counted.get(at as usize).copied().unwrap_or(at)))
    }

    /// An array that goes with the input, such as a gain for each column. No two are alike.
    pub(super) fn operand(&self, param: &Param, len: usize) -> Column {
        let draw = match param.role {
            _ if !param.ty.is_float() => Draw::whole(0, 7),
            Some(Role::Bias) => Draw::Whole { low: -8, high: 8, scale: 0.125 },
            _ => Draw::Whole { low: 4, high: 16, scale: 0.125 },
        };
        let vector = 2 + param.argument + param.offset;
        let values =
            Distribution::plain(draw).generate(DataShape::Original, self.seed, vector, len, 1);
        Column::cast(param.ty, values)
    }
}
