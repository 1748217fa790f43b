//! A whole program as the subject of `lab trace`.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use crate::base::words::{listed, plain};
use crate::cli::check::CheckFlags;
use crate::cli::terminal;
use crate::compiler::nvcc::{BuildThreads, Nvcc};
use crate::compiler::{InstalledCompiler, Unit};
use crate::tools::check::{CheckRequest, has_main};
use crate::tools::exec::{Executable, Halt, InputRecording, ProgramEnd, ProgramInput, RunOptions};
use crate::tools::trace::Rerunnable;

#[derive(clap::Args)]
#[command(next_help_heading = "A whole program")]
pub struct TracedProgramArgs {
    /// A whole program's other files
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Its own arguments
    #[arg(last = true, value_name = "ARGUMENT")]
    arguments: Vec<OsString>,
}

impl TracedProgramArgs {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.arguments.is_empty()
    }

    /// `None` if the subject is a kernel: a flag describes its launch, or there is no program to run.
    pub fn build(
        &self,
        path: &Path,
        flags: &CheckFlags,
        request: &CheckRequest,
        has_block_sizes: bool,
    ) -> anyhow::Result<Option<Rerunnable<'static>>> {
        let is_launch_given = has_block_sizes || request.describes_launch();
        ensure!(
            self.is_empty() || !is_launch_given,
            "a whole program makes its own data and launches, so flags such as --n and --block go only with a kernel"
        );
        if is_launch_given || path.extension().is_some_and(|extension| extension == "ptx") {
            return Ok(None);
        }
        let options = flags.compile_options();
        let paths = [path].into_iter().chain(self.files.iter().map(PathBuf::as_path));
        let units = paths.map(Unit::read).collect::<Result<Vec<_>, _>>()?;
        if self.is_empty() && !has_main(&units[0], &options) {
            return Ok(None);
        }
        let nvcc = match InstalledCompiler::find()? {
            InstalledCompiler::Nvcc(nvcc) => nvcc,
            _ if !self.is_empty() => Nvcc::find()?,
            _ => {
                terminal::note("a whole program needs nvcc, so this takes its kernels alone");
                return Ok(None);
            }
        };
        let spinner = terminal::spinner("compiling");
        let built = Executable::build(&nvcc, &units, &options, BuildThreads::Many);
        drop(spinner);
        if self.is_empty() {
            terminal::note(match built {
                Ok(_) => {
                    "running the whole program; --kernel NAME takes the case that `lab check` reports"
                }
                Err(_) => "the whole program does not build, so this takes its kernels alone",
            });
        }
        let executable = match built {
            Err(_) if self.is_empty() => return Ok(None),
            built => built?,
        };

        let name = plain(&listed(units.iter().map(Unit::name)));
        let CheckRequest { op, along, schedule, .. } = *request;
        let (title, arguments) = (format!("{name} · the whole program"), self.arguments.clone());
        let (recording, has_run) = (InputRecording::default(), Cell::new(false));
        let run = move |instrument| {
            let input = match has_run.replace(true) {
                true => recording.replay(),
                false => ProgramInput::Recorded(recording.clone()),
            };
            let (arguments, instrument) = (arguments.clone(), Some(instrument));
            let options = RunOptions {
                arguments,
                input,
                op,
                along,
                schedule,
                instrument,
                ..Default::default()
            };
            let ran = executable.run(&options)?;
            match &ran.end {
                ProgramEnd::Stopped(Halt::Interrupted) => bail!("{}", Halt::Interrupted),
                end if ran.records.is_empty() => {
                    bail!("the program {end} before any kernel ran; `lab exec` says more")
                }
                _ => Ok(ran.to_run(&name)),
            }
        };
        Ok(Some(Rerunnable { title, block: None, op, main_kernel: "", run: Box::new(run) }))
    }
}
