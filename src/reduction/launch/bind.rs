//! From a launch and a case to the host program, its reference and its run.

use super::case::Case;
use super::data::CaseData;
use super::moments;
use super::param::{Param, ParamKind};
use super::role::{Role, Start};
use super::spec::{LaunchSpec, Result};
use crate::base::refusal::{Refusal, require};
use crate::base::value::{Column, Type, Value};
use crate::device;
use crate::device::{Device, Kernel, SimulatorOptions};
use crate::engine::checkers::Combine;
use crate::engine::observers::Instrument;
use crate::input::Number;
use crate::reduction::host::{Binding, Host, OutputLayout, Passed};
use crate::reduction::limits::{MAX_BLOCK, MAX_THREADS, MAX_VALUES};
use crate::reduction::reference::{Affine, Rules, exact_sum};
use crate::reduction::{Answer, Computation, Op, Reference, Run, mixture};

impl LaunchSpec {
    /// Runs a case on the simulator, and judges it.
    pub fn simulate(&self, case: &Case, instrument: Option<Instrument>) -> Result<Run> {
        let data = self.data(case)?;
        let reference = self.reference(case, &data)?;
        self.simulate_on(case, &data, reference.as_ref(), instrument)
    }

    /// As [`LaunchSpec::simulate`], for a caller that has the data and the reference.
    pub fn simulate_on(
        &self,
        case: &Case,
        data: &CaseData,
        reference: Option<&Reference>,
        instrument: Option<Instrument>,
    ) -> Result<Run> {
        let host = self.host(case, data)?;
        let unnamed = if reference.is_some() { Combine::Formula } else { Combine::Unknown };
        let combine = self.op().map_or(unnamed, Op::combine);
        let options = SimulatorOptions { combine, schedule: case.schedule, instrument };
        let answer = |device: &mut dyn Device| self.answer(&host, case, device);
        let run = Run::simulate(&self.name, options, self.sources.clone(), reference, answer)?;
        Ok(Run { layout: Some(host.layout), ..run })
    }

    /// A job for another device, which may round as the `simulated` run did.
    pub fn job(
        &self,
        case: &Case,
        simulated: &Run,
    ) -> Result<impl Fn(&mut dyn Device) -> device::Result<Run>> {
        let data = self.data(case)?;
        let host = self.host(case, &data)?;
        let reference = self.reference(case, &data)?;
        let reference = reference.map(|reference| reference.allowing(simulated.roundings.clone()));
        Ok(move |device: &mut dyn Device| {
            let answer = |device: &mut dyn Device| self.answer(&host, case, device);
            Run::on(device, "gpu", &self.name, reference.as_ref(), answer)
        })
    }

    /// `None` if there is nothing to judge by.
    pub fn reference(&self, case: &Case, data: &CaseData) -> Result<Option<Reference>> {
        if let Some(serial) = &self.serial {
            return Ok(Some(Reference::serial(&self.serial_host(serial, case, data)?)?));
        }
        let (Some(computation), Some(first)) = (&self.computation, data.inputs.first()) else {
            return Ok(None);
        };
        if let Some((at, value)) = first.values().enumerate().find(|it| !computation.takes(it.1)) {
            let bins = match (&computation.binning, computation.bins) {
                (None, Some(bins)) => format!("but the bins are for 0 to {}; see --bins", bins - 1),
                _ => "which the kernel has no bin for".to_owned(),
            };
            return Err(Refusal(format!("element {at} is {value}, {bins}")).into());
        }
        let operand = |role| {
            let param = &self.params[self.position(role)?];
            Some(self.operand(param, param.extent.len(case)))
        };
        let affine =
            Affine { gain: operand(Role::Gain), bias: operand(Role::Bias), ..computation.affine };
        let rules = self.rules(computation, case)?;
        let computation = Computation { affine, ..computation.clone() };
        Ok(Some(computation.reference(&data.inputs, case.size, rules)?))
    }

    fn rules(&self, computation: &Computation, case: &Case) -> Result<Rules> {
        let types = self.results().map(|output| output.ty);
        let coarsest = types.clone().filter(|ty| ty.is_float()).min_by_key(|ty| ty.size());
        let result = match coarsest.or(types.clone().next()).unwrap_or(Type::F64) {
            // If the user's own data overflows the output, the kernel is wrong for that data.
            ty if case.data.is_none() && !ty.is_float() && ty != Type::U64 => Type::I64,
            ty => ty,
        };
        let depth = match &computation.model {
            Some(model) => {
                mixture::check_work(model, case.n())?;
                // As many additions as the widest block has threads, and a tuned thread's share.
                MAX_BLOCK as usize + case.n() / 4096 + 32
            }
            None => computation.group_len(case.size),
        };
        Ok(Rules { result, depth, nan_may_vanish: true })
    }

    fn answer(&self, host: &Host, case: &Case, device: &mut dyn Device) -> device::Result<Answer> {
        let roles = self.results().filter_map(|output| output.role);
        if !roles.clone().any(|role| matches!(role, Role::Statistic(_))) {
            return host.answer(device, self.op());
        }
        let outputs: Vec<(Role, Column)> = roles.zip(host.run(device)?).collect();
        Ok(moments::variance(&outputs, case.n()).into())
    }

    /// The same arguments, for one thread of a serial version. What that leaves unwritten is 0.
    pub fn serial_host(&self, serial: &Kernel, case: &Case, data: &CaseData) -> Result<Host> {
        let start = if self.start == Start::Uninit { Start::Identity } else { self.start };
        let host = LaunchSpec { start, ..self.clone() }.host(case, data)?;
        let (grid, block) = (1.into(), 1.into());
        let earlier_inputs = Vec::new();
        Ok(Host { kernel: serial.clone(), grid, block, shared_bytes: 0, earlier_inputs, ..host })
    }

    pub fn host(&self, case: &Case, data: &CaseData) -> Result<Host> {
        let threads = case.grid.count().saturating_mul(self.threads());
        require(threads <= MAX_THREADS, || {
            format!("{threads} threads are past the limit of {MAX_THREADS}; use a smaller grid")
        })?;
        let mut columns = data.inputs.iter();
        let mut bindings = Vec::new();
        for param in &self.params {
            let input = if param.is_input() { columns.next() } else { None };
            let passed = match (input, param.kind) {
                (Some(column), _) => Passed::Input {
                    column: column.repeated_to(param.elastic.unwrap_or(0)),
                    width: self.dim(),
                    is_result: param.is_result(),
                },
                (None, ParamKind::Array) => self.array(param, case, data)?,
                (None, ParamKind::Scalar) => Passed::Scalar(self.scalar(param, case, data)?),
                (None, ParamKind::End) => Passed::End,
                (None, ParamKind::Empty) => Passed::Nothing,
            };
            let Param { argument, offset, .. } = *param;
            bindings.push(Binding { name: param.name.clone(), argument, offset, passed });
        }
        let of_array = self.computation.as_ref().and_then(|it| it.layout(case.size));
        Ok(Host {
            kernel: self.kernel.clone(),
            grid: case.grid,
            block: case.block,
            shared_bytes: case.shared.unwrap_or(self.shared_touched),
            bindings,
            layout: of_array.unwrap_or(self.layout),
            bins: self.bins(),
            earlier_inputs: data.earlier.clone(),
        })
    }

    fn array(&self, param: &Param, case: &Case, data: &CaseData) -> Result<Passed> {
        let ty = param.ty;
        let len = param.extent.len(case).max(param.elastic.unwrap_or(0));
        require(len <= MAX_VALUES, || {
            format!("`{}` would need more than {MAX_VALUES} elements", param.name)
        })?;
        let floats = |values: &[f32]| Column::cast(ty, values.iter().map(|&x| x.into()));
        Ok(Passed::Array(match (param.role, self.model()) {
            (None | Some(Role::Scratch), _) => Column::filled(typed(param.fill, param)?, len),
            (Some(Role::Gain | Role::Bias | Role::Values), _) => self.operand(param, len),
            (Some(Role::Zeros), _) => Column::filled(Value::cast(0.0, ty), len),
            (Some(Role::Ones), _) => Column::filled(Value::cast(1.0, ty), len),
            (Some(Role::Means), Some(model)) => floats(&model.means.concat()),
            (Some(Role::Variances), Some(model)) => floats(&model.variances.concat()),
            (Some(Role::Weights), Some(model)) => floats(&model.weights),
            (Some(role), _) if role.is_result() => {
                return Ok(Passed::Output { ty, len, start: self.start_of(param)? });
            }
            _ => Column::filled(self.scalar(param, case, data)?, len),
        }))
    }

    fn start_of(&self, output: &Param) -> Result<Option<Value>> {
        let start = self.start.value(self.op(), output.ty);
        Ok(start.map_err(|why| Refusal(format!("for `{}`, {why}", output.name)))?)
    }

    fn scalar(&self, param: &Param, case: &Case, data: &CaseData) -> Result<Value> {
        match (param.role, data.inputs.first()) {
            (Some(Role::Identity), _) => Ok(self.identity(param.ty)),
            (Some(Role::Mean), Some(input)) => {
                Ok(Value::cast(exact_sum(input.floats()) / input.len() as f64, param.ty))
            }
            (role, _) => {
                typed(role.and_then(|role| self.number(role, case)).unwrap_or(param.fill), param)
            }
        }
    }

    /// The same launch, with every output returned as it stands.
    pub fn unfolded(&self) -> LaunchSpec {
        LaunchSpec { layout: OutputLayout::Named, ..self.clone() }
    }
}

fn typed(number: Number, param: &Param) -> Result<Value> {
    Ok(number.to_value(param.ty).map_err(|why| Refusal(format!("for `{}`, {why}", param.name)))?)
}
