#[cfg(target_os = "linux")]
mod console;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod traced;

use std::ffi::OsString;
use std::path::PathBuf;

#[cfg(target_os = "linux")]
pub use linux::run;
#[cfg(target_os = "linux")]
pub use traced::TracedProgramArgs;

use super::options::{count, device_parser, op_parser};
use crate::compiler::Arch;
use crate::reduction::{DeviceChoice, Op};

const DETAILS: &str = "\
The program is built with nvcc and runs on this machine, as you, with its own input and output.
Only its CUDA calls go to the simulator.

Examples:
  lab exec sum.cu
  lab exec sum.cu --op sum                           check the result too
  lab exec main.cu kernels.cu -I include -D TILE=16
  lab exec bench.cu -- 4096 < data.txt               arguments and input";

/// Run a whole CUDA program, with no GPU
#[derive(clap::Args)]
#[command(after_help = DETAILS)]
pub struct Args {
    /// The program's .cu, .cpp and .c files
    #[arg(required = true, value_name = "FILE.cu")]
    files: Vec<PathBuf>,
    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// What the program computes from the data that it uploads
    #[arg(long, value_parser = op_parser(|_| true))]
    op: Option<Op>,
    /// The operation gives one answer for each row of a matrix
    #[arg(long, requires = "op")]
    rows: bool,
    /// The operation runs down each column of a matrix
    #[arg(long, requires = "op", conflicts_with = "rows")]
    columns: bool,
    /// The GPU architecture to compile for, such as sm_80
    #[arg(long, value_name = "SM")]
    arch: Option<Arch>,
    /// Count memory traffic, bank conflicts and divergence, line by line
    #[arg(long)]
    profile: bool,
    /// Fail on a warning too
    #[arg(long)]
    strict: bool,
    /// Seeds another order for the simulator's blocks, warps and lanes
    #[arg(long, value_name = "S", value_parser = count::<u64>)]
    schedule: Option<u64>,
    /// The most warp instructions to simulate, such as 1e10 [default: 2e9]
    #[arg(long, value_name = "N", value_parser = count::<u64>)]
    budget: Option<u64>,
    /// The most time for the host's own code [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    time_limit: Option<u32>,
    /// Where to run; the simulator always does, and a GPU runs the program again
    #[arg(long, value_parser = device_parser(), default_value = "auto")]
    device: DeviceChoice,
    /// Print one JSON object, with the program's output inside
    #[arg(long)]
    json: bool,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGUMENT")]
    arguments: Vec<OsString>,
}

#[cfg(not(target_os = "linux"))]
pub fn run(_: Args) -> anyhow::Result<super::Status> {
    let why = "`lab exec` needs Linux or WSL; `lab check` tries a file's kernels anywhere";
    Err(crate::compiler::Error::Unavailable(why.into()).into())
}
