//! The host of a kernel from `kernels/cases/`.
//!
//! Nothing is inferred from the learner's code: the launch is the one that the task states.

use std::sync::Arc;

use anyhow::Context;
use serde::Deserialize;

use super::judge::Evidence;
use super::trial::Trial;
use crate::device::{self, Arg, Content, Device, Error, Kernel, Launch, Purpose, SimulatorOptions};
use crate::finding::Kind;
use crate::labs::reference::{Rules, fold};
use crate::labs::{Answer, Op, Reference, Run, kernels};
use crate::ptx::Module;
use crate::report::command::Replay;
use crate::report::words::counted;
use crate::source::Sources;
use crate::value::{Type, Value, bits_of};

const KERNEL: &str = "kernel";

pub struct Case {
    name: String,
    op: Op,
    facts: Facts,
    /// Whether the grid is fixed, so that threads must stride over the input.
    strides: bool,
    /// A second launch shows whether the first left the kernel's variables fit for it.
    launches: u32,
}

/// What the exercise takes from `case.json`.
#[derive(Deserialize)]
struct Facts {
    op: String,
    #[serde(rename = "type")]
    ty: Type,
    grid: u32,
    block: u32,
    shared_bytes: usize,
    out_len: usize,
    /// A number, or "uninit".
    out_init: serde_json::Value,
    combine: Output,
    expect: Vec<String>,
    why: String,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Output {
    Single,
    Partials,
    Bins,
}

impl Case {
    pub fn load(name: String, strides: bool, launches: u32) -> anyhow::Result<Case> {
        let json = kernels::text(&format!("cases/{name}/case.json")).context("no such case")?;
        let facts: Facts = serde_json::from_str(json)?;
        let op = Op::from_name(&facts.op).context("no such operation")?;
        Ok(Case { name, op, facts, strides, launches })
    }

    pub fn text(&self, file: &str) -> &'static str {
        kernels::text(&format!("cases/{}/{file}", self.name)).expect("a case has both kernels")
    }

    pub fn why(&self) -> &str {
        &self.facts.why
    }

    pub fn kinds(&self) -> Vec<Kind> {
        self.facts.expect.iter().filter_map(|name| Kind::from_name(name)).collect()
    }

    pub fn block(&self) -> u32 {
        self.facts.block
    }

    pub fn fixed_grid(&self) -> Option<u32> {
        self.strides.then_some(self.facts.grid)
    }

    fn grid(&self, trial: &Trial) -> u32 {
        self.fixed_grid().unwrap_or(trial.n.div_ceil(trial.block as usize) as u32)
    }

    fn inputs(&self) -> &'static [&'static str] {
        if self.op.inputs() == 2 { &["a", "b"] } else { &["in"] }
    }

    /// The operation's identity, if the host sets the output at all.
    fn start(&self) -> Option<Value> {
        self.facts.out_init.is_number().then(|| match self.op {
            Op::Max => Value::F32(f32::NEG_INFINITY),
            _ => Value::from_bits(self.facts.ty, 0),
        })
    }

    /// The launch, in words.
    pub fn host(&self, trials: &[Trial]) -> String {
        let blocks = || trials.iter().map(|trial| trial.block);
        let (least, most) = (blocks().min().unwrap_or(1), blocks().max().unwrap_or(1));
        let (block, sizes) = match least == most {
            true => (most.to_string(), String::new()),
            false => ("threads".to_owned(), format!(" and from {least} to {most} threads")),
        };
        let grid = self.fixed_grid().map_or("blocks".to_owned(), |grid| grid.to_string());
        let shared = match self.facts.shared_bytes {
            0 => String::new(),
            bytes => format!(", {bytes}"),
        };
        let cover =
            if self.strides { "" } else { ", with enough blocks to give each element a thread" };
        let start = match self.start() {
            Some(value) => format!("sets `out` to {value}"),
            None => "does not clear `out`".to_owned(),
        };
        let answer = match (self.facts.combine, self.op) {
            (Output::Single, _) => "takes `*out` as the answer".to_owned(),
            (Output::Bins, _) => format!("reads its {} bins", self.facts.out_len),
            (Output::Partials, Op::Min) => "takes the least of the blocks' results".to_owned(),
            (Output::Partials, Op::Max) => "takes the greatest of the blocks' results".to_owned(),
            (Output::Partials, _) => "adds up the blocks' results".to_owned(),
        };
        let again = if self.launches > 1 { " It may call the kernel more than once." } else { "" };
        format!(
            "The host calls {KERNEL}<<<{grid}, {block}{shared}>>>({}, out, n) for any n from 1 \
             up{sizes}{cover}. It {start} first, and afterwards {answer}.{again}",
            self.inputs().join(", ")
        )
    }

    pub fn attempt(
        &self,
        file: &str,
        module: &Arc<Module>,
        sources: &Sources,
        trial: &Trial,
    ) -> anyhow::Result<Evidence> {
        let (op, ty, kernel) = (self.op, self.facts.ty, self.kernel(file, module)?);
        let range = trial.range.context("a case's trials have ranges for data")?;
        let vectors: Vec<_> = (0..op.inputs()).map(|i| range.values(ty, trial.n, i)).collect();
        let columns: Vec<_> = vectors.iter().map(Vec::as_slice).collect();
        let rules = Rules { result: ty, depth: trial.n, nan_may_vanish: true };
        let reference = match self.facts.combine {
            Output::Bins => Reference::histogram(columns[0], self.facts.out_len),
            _ => Reference::of(op, &columns, rules)?,
        };
        let options = SimulatorOptions {
            combine: op.combine(),
            schedule: trial.schedule,
            ..Default::default()
        };
        let run = Run::simulate(file, options, sources.clone(), Some(&reference), |device| {
            self.drive(device, &kernel, trial, &columns)
        })?;
        let values = counted(trial.n, if op.inputs() == 2 { "pair" } else { "value" });
        let blocks = counted(self.grid(trial) as usize, "block");
        let threads = counted(trial.block as usize, "thread");
        let setting = format!("the {op} of {values} in {range}, {blocks} of {threads}");
        Ok(Evidence { setting, run, trace: self.trace(file, trial) })
    }

    fn kernel(&self, file: &str, module: &Arc<Module>) -> device::Result<Kernel> {
        let pointers = self.op.inputs() + 1;
        let index = module.entries().iter().position(|entry| {
            let takes_arguments = entry
                .param_sizes
                .split_last()
                .is_some_and(|(length, rest)| matches!(length, 4 | 8) && rest == vec![8; pointers]);
            entry.name == KERNEL && takes_arguments
        });
        index.map(|index| Kernel { module: module.clone(), index }).ok_or_else(|| {
            let inputs = self.inputs().join(", ");
            Error::Invalid(format!(
                "the host launches `{KERNEL}({inputs}, out, n)`, but {file} has no such kernel"
            ))
        })
    }

    fn drive(
        &self,
        device: &mut dyn Device,
        kernel: &Kernel,
        trial: &Trial,
        columns: &[&[Value]],
    ) -> device::Result<Answer> {
        let (Facts { ty, combine, .. }, grid) = (&self.facts, self.grid(trial));
        let bytes = |values: &[Value]| -> Vec<u8> {
            values.iter().flat_map(|&value| Arg::from(value).0).collect()
        };
        let mut args = Vec::new();
        for (name, column) in self.inputs().iter().zip(columns) {
            let buffer = device.alloc(name, *ty, trial.n)?;
            device.write(buffer, &bytes(column), Content::Input { width: 1 })?;
            args.push(buffer.into());
        }
        let len = if *combine == Output::Partials { grid as usize } else { self.facts.out_len };
        let out = device.alloc("out", *ty, len)?;
        let is_wide = kernel.entry().param_sizes.last() == Some(&8);
        let length = if is_wide { Arg::from(trial.n as u64) } else { Arg::from(trial.n as u32) };
        args.extend([out.into(), length]);

        let launch = Launch::new(kernel, grid, trial.block, self.facts.shared_bytes, args);
        for _ in 0..self.launches {
            if let Some(start) = self.start() {
                device.write(out, &bytes(&vec![start; len]), Content::Constant)?;
            }
            device.launch(&launch)?;
        }
        let read = device.read(out, Purpose::Result)?;
        let values: Vec<_> =
            read.chunks(ty.size()).map(|chunk| Value::from_bits(*ty, bits_of(chunk))).collect();
        Ok(match combine {
            Output::Bins => Answer::Histogram(values.iter().map(|n| n.to_f64() as i64).collect()),
            _ => {
                let folded = fold(self.op, &values).expect("there is at least one block");
                // A minimum or maximum is one of the partials, and keeps their type.
                let is_it = |partial: &Value| partial.to_f64() == folded.to_f64();
                values.into_iter().find(is_it).unwrap_or(folded).into()
            }
        })
    }

    /// The same launch under `lab trace`, which draws shared memory and chooses its own data.
    fn trace(&self, file: &str, trial: &Trial) -> Option<Replay> {
        let is_tree = self.facts.combine == Output::Partials;
        is_tree.then(|| {
            let replay = Replay::new("trace").arg(file).flag("--op", self.op).flag("--n", trial.n);
            let shared = Some(self.facts.shared_bytes).filter(|&bytes| bytes > 0);
            let replay = replay.optional("--grid", self.fixed_grid()).flag("--block", trial.block);
            replay.optional("--shared", shared)
        })
    }
}
