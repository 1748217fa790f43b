//! Builds a learner's file with the teacher's `main`, and runs the two on one input.

use std::path::Path;
use std::time::Duration;

use anyhow::Context;

use super::sandbox::{self, Sandbox};
use crate::base::interrupt;
use crate::base::value::Column;
use crate::compiler::nvcc::{BuildThreads, Nvcc};
use crate::compiler::sealed::Sealed;
use crate::compiler::{self, CompileOptions, Unit};
use crate::device::MAX_MEMORY_BYTES;
use crate::tools::exec::{
    BuildError, Executable, Halt, Limits, PRINTS_ASIDE, ProgramEnd, ProgramInput, ProgramRun,
    RunOptions,
};
use crate::tools::exercise::Verdict;
use crate::tools::exercise::trial::Trial;

const HOST_TIME: Duration = Duration::from_secs(10);
/// Room for each value of a result, written in full.
const OUTPUT_BYTES: usize = 16 << 20;
const OUTPUT_BYTES_PER_VALUE: usize = 32;
/// Warp instructions: a fixed allowance, and more for each value than one thread alone would need.
const STEPS: u64 = 20_000_000;
const STEPS_PER_VALUE: u64 = 200;

pub struct Builder<'a> {
    pub nvcc: Nvcc,
    /// `None` for code that is trusted.
    pub toolkit: Option<&'a Path>,
}

impl Builder<'_> {
    /// `work` gets the file's name, and a program whose standard output is `main`'s alone.
    pub fn with_program<T: Send>(
        &self,
        sealed: &Sealed,
        main: Unit,
        work: impl FnOnce(&str, &Executable) -> T + Send,
    ) -> anyhow::Result<Result<T, Verdict>> {
        sealed.enter(self.toolkit, |unit: &Unit| {
            // Of an inline function that both files have, the linker keeps the first's.
            let units = [main, unit.with_prelude(PRINTS_ASIDE)];
            let options = CompileOptions::default();
            match Executable::build(&self.nvcc, &units, &options, BuildThreads::Current) {
                Ok(program) => Ok(Ok(work(unit.name(), &program))),
                Err(BuildError::Compiler(compiler::Error::Rejected(why))) => {
                    Ok(Err(Verdict::Rejected(why)))
                }
                Err(BuildError::Incomplete { why, .. }) => {
                    let help = "keep the function's name and parameters, and write no `main`";
                    Ok(Err(Verdict::Broken(format!("{why}\n  = help: {help}"))))
                }
                Err(BuildError::Unsupported(why)) => Ok(Err(Verdict::Ungraded(why))),
                Err(BuildError::Compiler(error)) => Err(error.into()),
            }
        })?
    }
}

/// `options` say what to watch for. An error is never the program's fault.
pub fn run(
    program: &Executable,
    trial: &Trial,
    data: &[Column],
    options: RunOptions,
) -> anyhow::Result<ProgramRun> {
    // Trusted code is confined too where it can be, so that `check` and `grade` agree.
    let sandbox = Sandbox::beside(program.path(), sandbox::probe().is_ok())?;
    let sizes = trial.rows.into_iter().chain([trial.n]);
    let values = data.iter().flat_map(Column::values);
    let options = RunOptions {
        arguments: sizes.map(|size| size.to_string().into()).collect(),
        input: ProgramInput::Bytes(values.map(|x| format!("{x}\n")).collect::<String>().into()),
        schedule: trial.schedule,
        is_stderr_aside: true,
        limits: Limits {
            steps: STEPS + STEPS_PER_VALUE * trial.values() as u64,
            host_time: HOST_TIME,
            copy_time: HOST_TIME,
            output_bytes: OUTPUT_BYTES.max(OUTPUT_BYTES_PER_VALUE * trial.values()),
            device_bytes: MAX_MEMORY_BYTES,
        },
        spawner: &sandbox,
        ..options
    };
    let run = sandbox.watching(|| program.run(&options))?;
    if run.end == ProgramEnd::Stopped(Halt::Interrupted) {
        interrupt::pass_on();
    }
    sandbox.check_end(&run).context("this machine did not let the program run")?;
    Ok(run)
}
