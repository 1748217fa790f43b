//! The two places where a kernel can run, behind one trait.

pub mod gpu;
mod simulated;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
pub use simulated::{
    Diagnosis, LaunchEnd, LaunchRecord, MAX_MEMORY_BYTES, PITCH_BYTES, Simulator, SimulatorOptions,
    Snapshot, Tape,
};

use crate::base::value;
use crate::base::value::{Column, Element, Type, Value};
use crate::engine::ptx;
use crate::engine::ptx::program::Program;
use crate::engine::ptx::{Entry, Module};

/// What a host program needs of CUDA. Every call has finished when it returns.
pub trait Device {
    /// Like `cudaMalloc`: the contents are unspecified. Findings call the buffer `name`.
    fn alloc(&mut self, name: &str, ty: Type, len: usize) -> Result<Buffer>;

    /// Like `cudaMallocPitch`. Also returns the distance between rows, in bytes.
    fn alloc_pitched(
        &mut self,
        name: &str,
        ty: Type,
        width: usize,
        rows: usize,
    ) -> Result<(Buffer, usize)>;

    fn write(&mut self, to: Buffer, bytes: &[u8], content: Content) -> Result<()>;

    fn read(&mut self, from: Buffer, purpose: Purpose) -> Result<Vec<u8>>;

    fn launch(&mut self, launch: &Launch) -> Result<()>;

    /// How many multiprocessors a grid has to fill.
    fn multiprocessors(&self) -> u32;
}

impl dyn Device + '_ {
    pub fn upload<T: Element>(
        &mut self,
        name: &str,
        values: &[T],
        content: Content,
    ) -> Result<Buffer> {
        self.upload_column(name, &Column::of(values), content)
    }

    pub fn upload_column(
        &mut self,
        name: &str,
        column: &Column,
        content: Content,
    ) -> Result<Buffer> {
        let buffer = self.alloc(name, column.ty, column.len())?;
        self.write(buffer, &column.bytes, content)?;
        Ok(buffer)
    }

    pub fn download_column(&mut self, from: Buffer, purpose: Purpose) -> Result<Column> {
        Ok(Column { ty: from.ty, bytes: self.read(from, purpose)? })
    }

    pub fn download<T: Element>(&mut self, from: Buffer, purpose: Purpose) -> Result<Vec<T>> {
        Ok(value::from_bytes(&self.read(from, purpose)?))
    }
}

/// What the host is writing, so that lineage knows where inputs begin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// The data being reduced, `width` elements to an input. Inputs are numbered from 0 in each
    /// write, so `a[i]` and `b[i]` of a dot product are together input `i`.
    Input { width: usize },
    /// Anything else: a model, or a total's starting value.
    Constant,
}

/// Why the host is reading. Either way, it uses every element that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The answer, the partials that the host folds into it, or a histogram's bins.
    Result,
    /// A value on the way, such as the maximum that sizes a histogram.
    Intermediate,
}

/// A run of elements in device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    pub address: u64,
    pub ty: Type,
    pub len: usize,
}

impl Buffer {
    /// Unchecked, as pointer arithmetic in C is: a host's mistakes are part of the lesson.
    pub fn slice(self, start: usize, len: usize) -> Buffer {
        Buffer { address: self.address + (start * self.ty.size()) as u64, len, ..self }
    }

    pub fn bytes(self) -> usize {
        self.len * self.ty.size()
    }
}

/// One entry of a module. Its `__device__` variables last as long as the device does.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub module: Arc<Module>,
    /// An index into `module.entries()`.
    pub index: usize,
}

impl Kernel {
    /// By its name in the source, with any template arguments: `initKernel<double>`.
    pub fn named(module: &Arc<Module>, name: &str) -> Result<Kernel> {
        let index = module.entries().iter().position(|entry| entry.name == name);
        let index = index.ok_or_else(|| ptx::Error::NoSuchKernel(name.into()))?;
        Ok(Kernel { module: module.clone(), index })
    }

    pub fn program(&self) -> Result<Arc<Program>> {
        Ok(self.module.program(self.index)?)
    }

    /// Whether it calls `grid.sync()`, so that its launch must be cooperative.
    pub fn syncs_grid(&self) -> bool {
        self.program().is_ok_and(|program| program.facts.syncs_grid)
    }

    pub fn entry(&self) -> &Entry {
        &self.module.entries()[self.index]
    }
}

/// A kernel argument's bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arg(pub Vec<u8>);

impl From<Buffer> for Arg {
    fn from(buffer: Buffer) -> Arg {
        buffer.address.into()
    }
}

impl From<Value> for Arg {
    fn from(value: Value) -> Arg {
        Arg(value.bits().to_le_bytes()[..value.ty().size()].to_vec())
    }
}

impl<T: Element> From<T> for Arg {
    fn from(value: T) -> Arg {
        Arg::from(Into::<Value>::into(value))
    }
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: Kernel,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
    /// As by `cudaLaunchCooperativeKernel`: all blocks run at once, and may call `grid.sync()`.
    pub cooperative: bool,
    pub args: Vec<Arg>,
}

impl Launch {
    fn check_arguments(&self) -> Result<()> {
        let Entry { name, param_sizes, .. } = self.kernel.entry();
        let given: Vec<usize> = self.args.iter().map(|arg| arg.0.len()).collect();
        if given == *param_sizes {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "`{name}` takes parameters of {param_sizes:?} bytes, but the host passes {given:?}"
        )))
    }

    /// `kernel<<<grid, block, shared_bytes>>>(args)`, or a cooperative launch if the kernel needs one.
    pub fn new(
        kernel: &Kernel,
        grid: u32,
        block: u32,
        shared_bytes: usize,
        args: Vec<Arg>,
    ) -> Launch {
        Launch {
            kernel: kernel.clone(),
            grid: [grid, 1, 1],
            block: [block, 1, 1],
            shared_bytes,
            cooperative: kernel.syncs_grid(),
            args,
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Error {
    /// CUDA refused the launch. The device still works, so a host that checks nothing carries on.
    Refused(String),
    /// An illegal address, a failed `assert` or a trap ended the program.
    Fault(String),
    /// A kernel, or the host loop around it, would never end.
    Hang(String),
    /// The simulator gave up on a kernel that may yet end. That is no fault of the kernel.
    OutOfBudget(String),
    /// The host program refuses data that has no answer.
    Declined(String),
    /// The request is malformed.
    Invalid(String),
    /// A user's file lacks a kernel that a lab's host launches.
    MissingKernel(String),
    /// The request is past a stated limit.
    TooLarge(String),
    /// The device is missing or broken.
    Unavailable(String),
    Ptx(ptx::Error),
}

impl From<ptx::Error> for Error {
    fn from(error: ptx::Error) -> Error {
        Error::Ptx(error)
    }
}

impl std::error::Error for Error {}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.why())?;
        self.help().map_or(Ok(()), |help| write!(f, "\n  = help: {help}"))
    }
}

impl Error {
    /// The message, without its help.
    pub fn why(&self) -> String {
        match self {
            Error::Refused(why)
            | Error::Fault(why)
            | Error::Hang(why)
            | Error::OutOfBudget(why)
            | Error::Declined(why)
            | Error::Invalid(why)
            | Error::MissingKernel(why)
            | Error::TooLarge(why)
            | Error::Unavailable(why) => why.clone(),
            Error::Ptx(error) => error.to_string(),
        }
    }

    pub fn help(&self) -> Option<&str> {
        match self {
            Error::OutOfBudget(_) => Some("give it less work, or spread the work over more blocks"),
            Error::MissingKernel(_) => Some("`lab check` takes kernels of any name and signature"),
            _ => None,
        }
    }

    /// Whether this is something the program did, to be shown as its result.
    pub fn is_outcome(&self) -> bool {
        matches!(self, Error::Refused(_) | Error::Fault(_) | Error::Hang(_))
    }

    /// Whether it says only that this machine, or the simulator, lacks something.
    pub fn cannot_run_here(&self) -> bool {
        matches!(
            self,
            Error::Unavailable(_)
                | Error::OutOfBudget(_)
                | Error::Ptx(ptx::Error::Unsupported { .. })
        )
    }
}
