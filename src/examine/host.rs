//! The host program that a plan describes: allocate, launch once, and fold the output.

use super::data::{Data, convert};
use super::plan::{Case, Plan, Reading};
use super::signature::{Kind, Param};
use super::{MAX_THREADS, Role, Start, moments};
use crate::check::Combine;
use crate::check::trace::Target;
use crate::device::{self, Arg, Buffer, Content, Device, Error, Launch, Purpose, SimulatorOptions};
use crate::input::Number;
use crate::labs::reference::fold;
use crate::labs::{Answer, MAX_VALUES, Op, Run};
use crate::value::{Type, Value, bits_of};

/// One case, ready for a device.
pub struct Host<'a> {
    plan: &'a Plan,
    case: Case,
    data: Data,
}

impl Plan {
    pub fn host(&self, case: &Case) -> anyhow::Result<Host<'_>> {
        let threads = case.grid.count().saturating_mul(self.threads());
        anyhow::ensure!(
            threads <= MAX_THREADS,
            "{threads} threads are past the limit of {MAX_THREADS}; use a smaller grid"
        );
        Ok(Host { plan: self, case: *case, data: Data::new(self, case)? })
    }

    pub fn simulate(&self, case: &Case, trace: Option<Target>) -> anyhow::Result<Run> {
        let host = self.host(case)?;
        let reference = host.data.reference(self, case)?;
        let combine = self.op.map_or(Combine::Unknown, Op::combine);
        let options = SimulatorOptions { combine, schedule: case.schedule, trace };
        let sources = self.sources.clone();
        let run = Run::simulate(&self.name, options, sources, reference.as_ref(), |d| host.run(d));
        Ok(run?)
    }

    /// A job for another device.
    pub fn job(
        &self,
        case: &Case,
    ) -> anyhow::Result<impl Fn(&mut dyn Device) -> device::Result<Run>> {
        let host = self.host(case)?;
        let reference = host.data.reference(self, case)?;
        Ok(move |device: &mut dyn Device| {
            Run::on(device, "gpu", &self.name, reference.as_ref(), |device| host.run(device))
        })
    }

    pub fn identity(&self, ty: Type) -> Value {
        let identity = match self.op {
            Some(Op::Max) => f64::NEG_INFINITY,
            Some(Op::Min | Op::MinAbs) => f64::INFINITY,
            _ => 0.0,
        };
        convert(identity, ty)
    }
}

impl Host<'_> {
    fn run(&self, device: &mut dyn Device) -> device::Result<Answer> {
        let buffers = self.launch(device)?;
        let mut outputs = Vec::new();
        for (param, buffer) in self.plan.params.iter().zip(buffers) {
            if let (Some(role), Some(buffer)) = (param.role.filter(|role| role.is_result()), buffer)
            {
                outputs.push((role, self.read(device, buffer)?));
            }
        }
        let slots = outputs.first().map_or(&[][..], |(_, slots)| slots);
        Ok(match self.plan.op {
            Some(Op::Histogram) => Answer::Histogram(self.count(slots)),
            Some(Op::Variance) => moments::variance(&outputs, self.case.n()).into(),
            _ if slots.len() == 1 => slots[0].into(),
            op => {
                let op = op.unwrap_or(Op::Sum);
                let folded = fold(op, slots).unwrap_or(Value::I64(0));
                // A winner is one of the partials, and keeps their type.
                let winner = slots
                    .iter()
                    .find(|slot| slot.ty().is_float() && slot.to_f64() == folded.to_f64());
                (*winner.filter(|_| op.combine() != Combine::Sum).unwrap_or(&folded)).into()
            }
        })
    }

    /// Returns each parameter's buffer.
    pub fn launch(&self, device: &mut dyn Device) -> device::Result<Vec<Option<Buffer>>> {
        let Host { plan, case, data } = self;
        let mut columns = data.columns.iter();
        let sizes = plan.kernel.entry().param_sizes.iter();
        let mut args: Vec<Arg> = sizes.map(|&size| Arg(vec![0; size])).collect();
        let mut buffers: Vec<Option<Buffer>> = Vec::new();
        for param in &plan.params {
            let buffer = match param.has(Role::is_input).then(|| columns.next()).flatten() {
                Some(column) => {
                    Some(upload(device, param, column, Content::Input { width: plan.dim })?)
                }
                None => param.is_pointer().then(|| self.buffer(device, param)).transpose()?,
            };
            let Arg(bytes) = match (buffer, param.kind, buffers.last()) {
                (Some(buffer), ..) => buffer.into(),
                (_, Kind::Scalar(_), _) => self.scalar(param)?.into(),
                (_, Kind::End, Some(Some(before))) => before.slice(before.len, 0).into(),
                _ => Arg(Vec::new()),
            };
            let place = args[param.argument].0.iter_mut().skip(param.offset);
            place.zip(bytes).for_each(|(place, byte)| *place = byte);
            buffers.push(buffer);
        }
        let (kernel, shared_bytes) = (plan.kernel.clone(), plan.shared);
        device.launch(&Launch {
            kernel,
            grid: case.grid.0,
            block: plan.block.0,
            shared_bytes,
            args,
        })?;
        Ok(buffers)
    }

    fn buffer(&self, device: &mut dyn Device, param: &Param) -> device::Result<Buffer> {
        let (ty, len) = (param.ty(), param.extent.len(&self.case));
        if len > MAX_VALUES {
            let name = &param.name;
            return Err(Error::Invalid(format!(
                "`{name}` would need more than {MAX_VALUES} elements"
            )));
        }
        let floats = |values: &[f32]| values.iter().map(|&x| convert(x.into(), ty)).collect();
        let variable = param.variable.as_ref();
        let declared = |len| variable.map_or(len, |variable| variable.len);
        let len = if param.extent.grows() { len } else { len.min(declared(len)) };
        let values = match (param.role, &self.data.model) {
            (None | Some(Role::Scratch), _) => {
                let start = variable.and_then(|variable| variable.start);
                vec![typed(start.unwrap_or(Number::Integer(0)), param)?; declared(len)]
            }
            (Some(Role::Zeros), _) => vec![convert(0.0, ty); self.case.n()],
            (Some(Role::Ones), _) => vec![convert(1.0, ty); self.case.n()],
            (Some(Role::Means), Some(model)) => floats(&model.means.concat()),
            (Some(Role::Variances), Some(model)) => floats(&model.variances.concat()),
            (Some(Role::Weights), Some(model)) => floats(&model.weights),
            (Some(role), _) if role.is_result() => match self.plan.start {
                Start::Uninit => return device.alloc(&param.name, ty, len),
                Start::Identity => vec![self.plan.identity(ty); len],
                Start::Value(number) => vec![typed(number, param)?; len],
            },
            _ => vec![self.scalar(param)?; declared(1)],
        };
        upload(device, param, &values, Content::Constant)
    }

    fn scalar(&self, param: &Param) -> device::Result<Value> {
        let Host { plan, case, data } = self;
        let count = match param.role {
            Some(Role::Number(number)) => return typed(number, param),
            Some(Role::Identity) => return Ok(plan.identity(param.ty())),
            Some(Role::Mean) => return Ok(convert(data.mean(), param.ty())),
            Some(Role::Length) => case.n() / plan.group,
            Some(Role::Width) => case.size.0[0] as usize,
            Some(Role::Height) => case.size.0[1] as usize,
            Some(Role::Depth) => case.size.0[2] as usize,
            Some(Role::Bins) => plan.bins,
            Some(Role::Blocks) => case.grid.count(),
            Some(Role::Threads) => plan.threads(),
            Some(Role::Dim) => plan.dim,
            Some(Role::Components) => data.model.as_ref().map_or(0, |model| model.weights.len()),
            _ => 0,
        };
        typed(Number::Integer(count as i128), param)
    }

    fn read(&self, device: &mut dyn Device, buffer: Buffer) -> device::Result<Vec<Value>> {
        let row = if self.plan.op == Some(Op::Histogram) { self.plan.bins } else { 1 };
        let parts = match self.plan.reading {
            Reading::Slots | Reading::Columns => vec![buffer],
            Reading::First => vec![buffer.slice(0, row.min(buffer.len))],
            Reading::Spaced(step) => {
                let starts = (0..buffer.len).step_by(step).take(self.case.grid.count());
                starts.map(|start| buffer.slice(start, 1)).collect()
            }
        };
        let mut values = Vec::new();
        for part in parts {
            let bytes = device.read(part, Purpose::Result)?;
            let cells = bytes.chunks_exact(buffer.ty.size());
            values.extend(cells.map(|cell| Value::from_bits(buffer.ty, bits_of(cell))));
        }
        Ok(values)
    }

    fn count(&self, slots: &[Value]) -> Vec<i64> {
        let bins = self.plan.bins;
        let mut counts = vec![0i64; bins];
        for (at, slot) in slots.iter().enumerate() {
            let is_by_column = self.plan.reading == Reading::Columns;
            let bin = if is_by_column { at / self.case.grid.count() } else { at } % bins;
            counts[bin] = counts[bin].wrapping_add(slot.to_f64() as i64);
        }
        counts
    }
}

fn typed(number: Number, param: &Param) -> device::Result<Value> {
    number
        .to_value(param.ty())
        .map_err(|why| Error::Invalid(format!("for `{}`, {why}", param.name)))
}

fn upload(
    device: &mut dyn Device,
    param: &Param,
    values: &[Value],
    content: Content,
) -> device::Result<Buffer> {
    let buffer = device.alloc(&param.name, param.ty(), values.len())?;
    let mut bytes = Vec::with_capacity(buffer.bytes());
    for value in values {
        bytes.extend_from_slice(&value.bits().to_le_bytes()[..buffer.ty.size()]);
    }
    device.write(buffer, &bytes, content)?;
    Ok(buffer)
}
