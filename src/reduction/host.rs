//! The host program of a kernel that is launched alone: allocate, launch, and read the output.

use super::answer::fold_indices;
use super::{Answer, AnswerShape, Op, fold};
use crate::base::dims::Dims;
use crate::base::value::{Column, Type, Value};
use crate::device;
use crate::device::{Arg, Buffer, Content, Device, Kernel, Launch, Purpose};

#[derive(Clone)]
pub struct Host {
    pub kernel: Kernel,
    pub grid: Dims,
    pub block: Dims,
    pub shared_bytes: usize,
    pub bindings: Vec<Binding>,
    pub layout: OutputLayout,
    /// The bins of a histogram's row.
    pub bins: Option<usize>,
    /// Other data, a column for each input, on which the kernel is launched first. That shows
    /// whether a launch leaves the kernel's variables fit for the next, and dirties the output.
    pub earlier_inputs: Vec<Column>,
}

/// What the host passes for a parameter, or for one field of a struct.
#[derive(Clone)]
pub struct Binding {
    pub name: String,
    /// Which of the launch's arguments holds it, and at which byte.
    pub argument: usize,
    pub offset: usize,
    pub passed: Passed,
}

#[derive(Clone)]
pub enum Passed {
    /// Data to reduce, `width` values to an input. The kernel may leave its result there.
    Input {
        column: Column,
        width: usize,
        is_result: bool,
    },
    /// With `start`, it is filled before each launch.
    Output {
        ty: Type,
        len: usize,
        start: Option<Value>,
    },
    /// Any other array.
    Array(Column),
    Scalar(Value),
    /// A pointer just past the array before it.
    End,
    Nothing,
}

/// Where in the output the answer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OutputLayout {
    /// The host folds every slot. A histogram's slots are rows of bins.
    Slots,
    /// The kernel leaves it in the first slot, or the first row.
    First,
    /// Each block leaves a partial this far from the last block's.
    Spaced(usize),
    /// A histogram with a row for each bin and a column for each block.
    BinMajor,
    /// A value for each row of the input, or for each column.
    Rows,
    Columns,
    /// A value for each input.
    List,
    /// Rows of this many values.
    Matrix(usize),
    /// Every element of every output, by its array's name.
    Named,
}

impl OutputLayout {
    /// Whether the output is the answer as it stands, with nothing for the host to fold.
    pub fn is_array(self) -> bool {
        use OutputLayout::{Columns, List, Matrix, Named, Rows};
        matches!(self, Rows | Columns | List | Matrix(_) | Named)
    }

    /// The bin that the host adds one of a histogram's `slots` to.
    pub fn bin(self, slot: usize, slots: usize, bins: usize) -> usize {
        let side_by_side = if self == OutputLayout::BinMajor { slots.div_ceil(bins) } else { 1 };
        slot / side_by_side % bins
    }

    /// Adds up a histogram's slots.
    pub fn count(self, slots: &Column, bins: usize) -> Vec<i64> {
        let mut counts = vec![0i64; bins];
        for (slot, count) in slots.floats().enumerate() {
            let total = &mut counts[self.bin(slot, slots.len(), bins)];
            *total = total.wrapping_add(count as i64);
        }
        counts
    }
}

impl Passed {
    pub fn input(&self) -> Option<&Column> {
        if let Passed::Input { column, .. } = self { Some(column) } else { None }
    }

    fn is_result(&self) -> bool {
        matches!(self, Passed::Output { .. } | Passed::Input { is_result: true, .. })
    }
}

impl Host {
    /// Runs the kernel, and folds its output unless that is an array. With no operation, the slots
    /// are added.
    pub fn answer(&self, device: &mut dyn Device, op: Option<Op>) -> device::Result<Answer> {
        let outputs = self.run(device)?;
        if self.layout.is_array() {
            return Ok(self.assemble(&outputs));
        }
        let slots = outputs.first();
        if let Some(bins) = self.bins {
            let counts = slots.map_or(vec![0; bins], |slots| self.layout.count(slots, bins));
            return Ok(Answer::histogram(counts));
        }
        let op = op.unwrap_or(Op::Sum);
        let input = self.bindings.iter().find_map(|binding| binding.passed.input());
        let folded = slots.and_then(|slots| match input {
            Some(input) if op.is_index() => fold_indices(op, slots, input),
            _ => fold(op, slots),
        });
        Ok(folded.unwrap_or(Value::I64(0)).into())
    }

    /// The outputs as one array. Those of several types become doubles.
    pub(super) fn assemble(&self, outputs: &[Column]) -> Answer {
        let values = match outputs {
            [first, ..] if outputs.iter().all(|output| output.ty == first.ty) => {
                Column::new(first.ty, outputs.iter().flat_map(Column::values))
            }
            _ => Column::cast(Type::F64, outputs.iter().flat_map(Column::floats)),
        };
        let shape = match self.layout {
            OutputLayout::Rows => AnswerShape::Rows,
            OutputLayout::Columns => AnswerShape::Columns,
            OutputLayout::Matrix(columns) => AnswerShape::Matrix(columns),
            OutputLayout::Named => {
                let results = self.bindings.iter().filter(|binding| binding.passed.is_result());
                let names = results.map(|binding| binding.name.clone());
                AnswerShape::Named(names.zip(outputs.iter().map(Column::len)).collect())
            }
            _ => AnswerShape::List,
        };
        Answer { values, shape }
    }

    /// Runs the kernel, and reads the slots of each result.
    pub fn run(&self, device: &mut dyn Device) -> device::Result<Vec<Column>> {
        let results = self.launch(device)?;
        results.into_iter().map(|buffer| self.read(device, buffer)).collect()
    }

    /// Runs the kernel, and returns the buffers that hold results.
    pub fn launch(&self, device: &mut dyn Device) -> device::Result<Vec<Buffer>> {
        let sizes = self.kernel.entry().param_sizes.iter();
        let mut args: Vec<Arg> = sizes.map(|&size| Arg(vec![0; size])).collect();
        let mut results = Vec::new();
        let mut inputs = Vec::new();
        let mut starts = Vec::new();
        let mut previous: Option<Buffer> = None;
        for Binding { name, argument, offset, passed } in &self.bindings {
            let buffer = match passed {
                Passed::Input { column, width, is_result } => {
                    let buffer = device.alloc(name, column.ty, column.len())?;
                    inputs.push((buffer, column, Content::Input { width: *width }));
                    results.extend(is_result.then_some(buffer));
                    Some(buffer)
                }
                &Passed::Output { ty, len, start } => {
                    let buffer = device.alloc(name, ty, len)?;
                    results.push(buffer);
                    starts.extend(start.map(|start| (buffer, Column::filled(start, len))));
                    Some(buffer)
                }
                Passed::Array(column) => {
                    let buffer = device.alloc(name, column.ty, column.len())?;
                    starts.push((buffer, column.clone()));
                    Some(buffer)
                }
                Passed::Scalar(_) | Passed::End | Passed::Nothing => None,
            };
            let Arg(bytes) = match (buffer, passed, previous) {
                (Some(buffer), ..) => buffer.into(),
                (_, &Passed::Scalar(value), _) => value.into(),
                (_, Passed::End, Some(array)) => array.slice(array.len, 0).into(),
                _ => Arg(Vec::new()),
            };
            let place = args[*argument].0.iter_mut().skip(*offset);
            place.zip(bytes).for_each(|(place, byte)| *place = byte);
            previous = buffer;
        }

        let launch = Launch {
            kernel: self.kernel.clone(),
            grid: self.grid.0,
            block: self.block.0,
            shared_bytes: self.shared_bytes,
            cooperative: self.kernel.syncs_grid(),
            args,
        };
        let mut launch_on = |inputs: &[(Buffer, &Column, Content)]| {
            for &(buffer, column, content) in inputs {
                device.write(buffer, &column.bytes, content)?;
            }
            for (buffer, start) in &starts {
                device.write(*buffer, &start.bytes, Content::Constant)?;
            }
            device.launch(&launch)
        };
        if !self.earlier_inputs.is_empty() {
            let earlier = inputs.iter().zip(&self.earlier_inputs);
            let earlier =
                earlier.map(|(&(buffer, ..), column)| (buffer, column, Content::Constant));
            launch_on(&earlier.collect::<Vec<_>>())?;
        }
        launch_on(&inputs)?;
        Ok(results)
    }

    fn read(&self, device: &mut dyn Device, buffer: Buffer) -> device::Result<Column> {
        let parts = match self.layout {
            OutputLayout::First => vec![buffer.slice(0, self.bins.unwrap_or(1).min(buffer.len))],
            OutputLayout::BinMajor => {
                vec![buffer.slice(0, (self.bins.unwrap_or(1) * self.grid.count()).min(buffer.len))]
            }
            OutputLayout::Spaced(step) => {
                let starts = (0..buffer.len).step_by(step).take(self.grid.count());
                starts.map(|start| buffer.slice(start, 1)).collect()
            }
            _ => vec![buffer],
        };
        let mut bytes = Vec::new();
        for part in parts {
            bytes.extend(device.read(part, Purpose::Result)?);
        }
        Ok(Column { ty: buffer.ty, bytes })
    }
}
