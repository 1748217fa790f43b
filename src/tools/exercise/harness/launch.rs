//! A manifest's `launch`: what it may say, the launch that it states, and the same in words
//! for the learner.

use anyhow::{anyhow, ensure};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::Task;
use crate::base::dims::Dims;
use crate::base::source::Sources;
use crate::base::value::{Type, Value};
use crate::base::words::counted;
use crate::device::Kernel;
use crate::engine::checkers::Combine;
use crate::input::Number;
use crate::reduction::host::OutputLayout;
use crate::reduction::launch::{
    Assignment, Domain, Extent, Geometry, LaunchSpec, Param, ParamKind, Role, Side, Start,
};
use crate::reduction::limits::{MAX_BLOCK, MAX_THREADS};
use crate::reduction::{Op, lengths};
use crate::tools::exercise::trial::Trial;

const ROW_ROLES: [(&str, Role); 2] = [("rows", Role::Height), ("columns", Role::Width)];

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StatedLaunch {
    pub kernel: String,
    #[serde(deserialize_with = "arguments")]
    pub args: Vec<Assignment>,
    pub block: u32,
    /// Without one, there are enough blocks for the input.
    pub grid: Option<u32>,
    pub per_thread: usize,
    pub rows_per_block: usize,
    /// Dynamic shared memory, in bytes.
    pub shared: usize,
    pub shared_per_thread: usize,
    /// Whether each block leaves a result of its own, which the host folds.
    pub partials: bool,
    /// Under a reference: whether there is an output for each input, and not for each row.
    pub elementwise: bool,
    #[serde(deserialize_with = "start")]
    pub out_init: Start,
    /// A first launch on other data shows whether it leaves its variables fit for the next.
    pub twice: bool,
}

impl Default for StatedLaunch {
    fn default() -> StatedLaunch {
        StatedLaunch {
            kernel: "kernel".to_owned(),
            args: Vec::new(),
            block: 256,
            grid: None,
            per_thread: 1,
            rows_per_block: 1,
            shared: 0,
            shared_per_thread: 0,
            partials: false,
            elementwise: false,
            out_init: Start::Uninit,
            twice: false,
        }
    }
}

/// A string, or a bare number.
fn as_typed(value: &toml::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn arguments<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Assignment>, D::Error> {
    let argument = |value: &toml::Value| {
        let text = as_typed(value);
        let (name, word) = text.split_once('=').unwrap_or((&text, &text));
        let role = word.parse().ok().filter(|&role| is_supplied(role));
        let roles = "in, out, n, rows, columns, bins, blocks, threads, scratch, ones, zeros";
        let role =
            role.ok_or_else(|| Error::custom(format!("expected a number or one of {roles}")))?;
        Ok(Assignment { name: Some(name.to_owned()), role })
    };
    Vec::deserialize(from)?.iter().map(argument).collect()
}

fn start<'de, D: Deserializer<'de>>(from: D) -> Result<Start, D::Error> {
    as_typed(&Deserialize::deserialize(from)?).parse().map_err(Error::custom)
}

fn is_supplied(role: Role) -> bool {
    use Role::{Bins, Blocks, Height, Input, Length, Ones, Output, Scratch, Threads, Width, Zeros};
    let roles = [Input, Output, Scratch, Ones, Zeros, Length, Height, Width, Bins, Blocks, Threads];
    roles.contains(&role) || matches!(role, Role::Number(_))
}

/// The type in which a number is passed to a parameter of `size` bytes.
fn scalar_type(role: Role, size: usize) -> Option<Type> {
    Some(match (role, size) {
        (Role::Number(Number::Float(_)), 4) => Type::F32,
        (Role::Number(Number::Float(_)), 8) => Type::F64,
        // A parameter takes as many of a whole number's bytes as it has room for.
        (_, 4 | 8) => Type::I64,
        _ => return None,
    })
}

fn for_each_block(len: usize) -> Extent {
    Extent::Blocks { first: len, step: len }
}

impl StatedLaunch {
    pub fn count(&self, role: Role) -> usize {
        self.args.iter().filter(|arg| arg.role == role).count()
    }

    /// Gives it the usual `args` if it has none, and refuses what cannot be launched.
    pub fn complete(&mut self, task: &Task) -> anyhow::Result<()> {
        let inputs = task.inputs;
        if self.args.is_empty() {
            let names: &[&str] = if inputs == 2 { &["a", "b"] } else { &["in"] };
            let sizes: &[_] = if task.has_rows { &ROW_ROLES } else { &[("n", Role::Length)] };
            let arrays =
                names.iter().map(|&name| (name, Role::Input)).chain([("out", Role::Output)]);
            let named = |(name, role): (&str, Role)| Assignment { name: Some(name.into()), role };
            self.args = arrays.chain(sizes.iter().copied()).map(named).collect();
        }
        ensure!(
            self.count(Role::Input) == inputs,
            "`args` must have `in` {}",
            counted(inputs, "time")
        );
        ensure!(self.count(Role::Output) == 1, "`args` must have one `out`");
        ensure!(
            !task.has_rows || self.count(Role::Length) == 0,
            "`n` could mean a row or the whole matrix: put `rows` and `columns` in `args`"
        );
        ensure!((1..=MAX_BLOCK).contains(&self.block), "`block` must be from 1 to {MAX_BLOCK}");
        let most_blocks = MAX_THREADS as u32 / MAX_BLOCK;
        let is_grid = |grid| (1..=most_blocks).contains(&grid);
        ensure!(self.grid.is_none_or(is_grid), "`grid` must be from 1 to {most_blocks}");
        ensure!(
            [self.per_thread, self.rows_per_block].iter().all(|count| (1..=1024).contains(count)),
            "`per_thread` and `rows_per_block` must be from 1 to 1024"
        );
        ensure!(self.shared.max(self.shared_per_thread) < 1 << 20, "no GPU has so much `shared`");
        let folds = |op: Op| {
            [Combine::Sum, Combine::Min, Combine::Max].contains(&op.combine())
                && !op.is_elementwise()
        };
        ensure!(
            !self.partials || (task.op.is_some_and(folds) && !task.has_rows),
            "`partials` goes with a sum, a minimum or a maximum of a whole input"
        );
        ensure!(!self.elementwise || task.op.is_none(), "`elementwise` goes with a `reference`");
        self.start(task).map(drop)
    }

    pub fn lengths(&self, block: u32) -> Vec<usize> {
        let has_rows = self.count(Role::Width) > 0;
        let blocks = if has_rows { 2 } else { self.grid.unwrap_or(2) };
        lengths::awkward(block as usize * self.per_thread, blocks as usize)
    }

    /// What it states of `kernel` in one trial. `None` if the kernel does not take its arguments.
    pub fn spec(&self, task: &Task, trial: &Trial, kernel: Kernel) -> Option<LaunchSpec> {
        let sizes = &kernel.entry().param_sizes;
        let param = |(at, (arg, &size)): (usize, (&Assignment, &usize))| {
            let (kind, ty, extent) = match arg.role {
                role if !role.needs_pointer() => {
                    (ParamKind::Scalar, scalar_type(role, size)?, Extent::Input)
                }
                _ if size != 8 => return None,
                Role::Output => (ParamKind::Array, task.result, self.output_extent(task)),
                Role::Scratch => {
                    (ParamKind::Array, task.result, for_each_block(8 / task.result.size()))
                }
                Role::Input => (ParamKind::Array, task.ty, Extent::Input),
                _ => (ParamKind::Array, task.ty, Extent::PerColumn(1)),
            };
            let param = Param::new(arg.name.clone().unwrap_or_default(), at, kind, ty);
            Some(Param { role: Some(arg.role), extent, ..param })
        };
        let params: Option<Vec<Param>> =
            self.args.iter().zip(sizes).enumerate().map(param).collect();
        let params = params.filter(|_| sizes.len() == self.args.len())?;
        let (domain, geometry) = match task.has_rows {
            true => (
                Domain::MATRIX,
                Geometry {
                    rows: Side::each(self.rows_per_block, 0),
                    ..Geometry::line(Side::WHOLE)
                },
            ),
            false => (
                Domain::LINE,
                Geometry::line(Side::each(trial.block as usize * self.per_thread, 0)),
            ),
        };
        Some(LaunchSpec {
            computation: task.computation(),
            domain,
            geometry,
            grid: self.grid.map(Dims::from),
            block: trial.block.into(),
            shared: Some(self.shared_bytes(trial.block)),
            layout: if task.op.is_some() { OutputLayout::Slots } else { OutputLayout::Named },
            start: self.out_init,
            ..LaunchSpec::new(self.kernel.clone(), kernel, Sources::default(), params)
        })
    }

    fn output_extent(&self, task: &Task) -> Extent {
        match () {
            _ if self.partials => for_each_block(1),
            _ if self.elementwise || task.op.is_some_and(Op::is_elementwise) => Extent::Input,
            _ => Extent::PerRow(task.bins.unwrap_or(1)),
        }
    }

    pub fn shared_bytes(&self, block: u32) -> usize {
        self.shared + self.shared_per_thread * block as usize
    }

    /// What the host puts in the output, if it sets it at all.
    pub fn start(&self, task: &Task) -> anyhow::Result<Option<Value>> {
        self.out_init.value(task.op, task.result).map_err(|why| anyhow!("for `out_init`, {why}"))
    }

    fn name_of(&self, role: Role) -> Option<&str> {
        self.args.iter().find(|arg| arg.role == role)?.name.as_deref()
    }

    /// "in, out, n"
    pub fn argument_names(&self) -> String {
        let names = self.args.iter().filter_map(|arg| arg.name.as_deref());
        names.collect::<Vec<_>>().join(", ")
    }

    pub fn describe(&self, task: &Task, trials: &[Trial]) -> String {
        let blocks = || trials.iter().map(|trial| trial.block);
        let least = blocks().min().unwrap_or(1);
        let most = blocks().max().unwrap_or(1);
        let (block, sizes) = match least == most {
            true => (most.to_string(), String::new()),
            false => ("threads".to_owned(), format!(" and from {least} to {most} threads")),
        };
        let shared = match (self.shared, self.shared_per_thread) {
            (0, 0) => String::new(),
            (bytes, 0) => format!(", {bytes}"),
            (0, each) => format!(", {each} * {block}"),
            (bytes, each) => format!(", {bytes} + {each} * {block}"),
        };
        let input = match task.has_rows {
            true => "a matrix of any size, stored row by row".to_owned(),
            false => format!("any {} from 1 up", self.name_of(Role::Length).unwrap_or("length")),
        };
        let grid = self.grid.map_or("blocks".to_owned(), |grid| grid.to_string());
        format!(
            "The host calls {}<<<{grid}, {block}{shared}>>>({}) for {input}{sizes}{}. {}",
            self.kernel,
            self.argument_names(),
            self.describe_cover(task),
            self.describe_output(task)
        )
    }

    fn describe_cover(&self, task: &Task) -> String {
        let blocks = match (self.grid, task.has_rows) {
            (Some(_), _) => return String::new(),
            (_, true) if self.rows_per_block == 1 => "a block for each row".to_owned(),
            (_, true) => format!("a block for every {} rows", self.rows_per_block),
            _ if self.per_thread == 1 => "enough blocks to give each element a thread".to_owned(),
            _ => format!("a block for every {} * blockDim.x elements", self.per_thread),
        };
        format!(", with {blocks}")
    }

    fn describe_output(&self, task: &Task) -> String {
        let out = self.name_of(Role::Output).unwrap_or_default();
        let start = match self.start(task) {
            Ok(Some(value)) => format!("sets `{out}` to {value}"),
            _ => format!("does not clear `{out}`"),
        };
        let op = task.data_op();
        let answer = match (task.bins, op.combine()) {
            (Some(bins), _) if task.has_rows => format!("reads {bins} bins for each row"),
            (Some(bins), _) => format!("reads its {bins} bins"),
            _ if self.elementwise || op.is_elementwise() => {
                "reads a value for each input".to_owned()
            }
            _ if task.has_rows => "reads a value for each row".to_owned(),
            _ if !self.partials => format!("takes `*{out}` as the answer"),
            _ if op.is_index() => "takes the best of the blocks' indices".to_owned(),
            (_, Combine::Min) => "takes the least of the blocks' results".to_owned(),
            (_, Combine::Max) => "takes the greatest of the blocks' results".to_owned(),
            _ => "adds up the blocks' results".to_owned(),
        };
        let scratch = self.name_of(Role::Scratch);
        let scratch = scratch.map(|name| format!(" `{name}` has 8 bytes of zeros for each block."));
        let again = if self.twice { " It may call the kernel more than once." } else { "" };
        format!("It {start} first, and afterwards {answer}.{}{again}", scratch.unwrap_or_default())
    }
}
