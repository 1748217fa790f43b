//! CUDA C++ to PTX. Only device code is generated, so a file's `main` never runs.

mod arch;
#[cfg(feature = "cli")]
mod choice;
pub mod clang;
mod dialect;
mod empty_headers;
#[cfg(feature = "cli")]
mod folder;
mod host_code;
pub mod includes;
pub mod lexer;
#[cfg(feature = "cli")]
mod names;
#[cfg(feature = "cli")]
pub mod nvcc;
pub mod outline;
mod packages;
#[cfg(feature = "cli")]
mod pip;
#[cfg(feature = "cli")]
mod process;
#[cfg(target_family = "wasm")]
mod provided;
mod rejected;
mod repairs;
#[cfg(feature = "cli")]
pub mod sealed;
mod undefined;
mod unit;

use std::path::PathBuf;
use std::sync::Arc;

pub use arch::Arch;
#[cfg(feature = "cli")]
pub use choice::{CompilerName, InstalledCompiler, Setup, find, set_up};
#[cfg(feature = "cli")]
pub use folder::data_folder;
#[cfg(feature = "cli")]
pub use names::read_ptx;
#[cfg(feature = "cli")]
pub use pip::Freshness;
#[cfg(feature = "cli")]
pub use process::TIME_LIMIT;
#[cfg(target_family = "wasm")]
pub use provided::{MakeCompiler, find, provide, read_ptx};
pub use rejected::{ErrorCause, Rejected, SourceError};
pub use repairs::{Repairs, compile_portably};
pub use unit::{MAX_SOURCE_BYTES, Unit};

use crate::base::source::Sources;

/// The most PTX that one file may yield.
pub const MAX_PTX_BYTES: u64 = 64 << 20;

/// What the name of a toolkit's or the system's header begins with.
const LIBRARY: &str = "<cuda>/";

pub trait Compiler: Sync {
    fn compile(&self, unit: &Unit, options: &CompileOptions) -> Result<Compiled, Error>;

    /// The folder that holds its `bin`, if it opens nothing but that and the system's own files.
    fn toolkit(&self) -> Option<PathBuf> {
        None
    }

    /// Finding a compiler is not enough: nvcc also needs a host compiler that it accepts.
    fn prove(&self) -> Result<(), Error> {
        let unit = Unit::from_text("probe.cu", "__global__ void probe(int* out) { *out = 1; }");
        self.compile(&unit, &CompileOptions::default()).map(drop)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The source is at fault.
    #[error(transparent)]
    Rejected(#[from] Rejected),
    /// There is no working compiler. The message says what to type.
    #[error("{0}")]
    Unavailable(String),
    /// A flag is malformed, or a file could not be written.
    #[error("{0:#}")]
    Failed(anyhow::Error),
}

impl Error {
    /// Whether this machine lacks something, and the file may be right.
    pub fn cannot_run_here(&self) -> bool {
        match self {
            Error::Rejected(rejected) => rejected.needs_nvcc(),
            Error::Unavailable(_) => true,
            Error::Failed(_) => false,
        }
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Error {
        Error::Failed(error)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error::Failed(error.into())
    }
}

#[derive(Clone, Debug, Default)]
pub struct CompileOptions {
    /// As after `-D`: `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub include_dirs: Vec<PathBuf>,
    /// Headers that count as empty if they are found nowhere.
    pub empty_headers: Vec<String>,
    /// `None` is the oldest for which the file compiles.
    pub arch: Option<Arch>,
    /// Code that comes before the file's own.
    pub prelude: String,
    /// Code that follows the file's own, such as a line that instantiates a template.
    pub appendix: String,
}

#[derive(Clone, Debug)]
pub struct Compiled {
    /// Its `.file` names are as the user would type them, or `<cuda>/NAME` for library headers.
    pub ptx: String,
    /// The unit, and those of the user's headers that hold device code.
    pub sources: Sources,
}

/// A file that a compiler mentioned, under the name that the user would type.
struct Named {
    name: String,
    /// `None` for library code.
    text: Option<Arc<str>>,
}
