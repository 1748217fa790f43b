//! `lab exec`: runs a whole CUDA program, its own `main` included, against the simulator.
//!
//! [`Executable::build`] compiles the program with nvcc and links it to the thin runtime in
//! `client/`. [`Executable::run`] starts it as a child process and serves its CUDA calls.
//!
//! | Module | Job |
//! |---|---|
//! | `process`, `clock`, `channel` | The child and its limits; the protocol |
//! | `call`, `program` | What the runtime is asked, and what it needs of any program |
//! | `host` | The user's lines and names, from a stack |
//! | `runtime` | CUDA's semantics, and the host's faults |
//! | `result` | Which arrays are the data and the result, and whether that is right |
//! | `gpu`, `page` | The same program on a GPU; the report |

mod build;
pub mod call;
mod channel;
mod clock;
mod fatbin;
mod gpu;
mod host;
mod outcome;
pub mod page;
mod process;
pub mod program;
mod result;
mod runtime;

use std::convert::Infallible;
use std::ffi::OsString;
use std::io::{self, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::Context;
use command_fds::{CommandFdExt, FdMapping};

pub use build::{BuildError, Executable, PRINTS_ASIDE};
pub use gpu::{GpuRun, InputRecording};
pub use outcome::{Halt, Printed, ProgramEnd, ProgramLaunch, ProgramRun, ResultCheck};
pub use runtime::{HostTraffic, LoggedFetch, Runtime, TrafficMode};

use crate::engine::observers::Instrument;
use crate::reduction::{Along, Op};
use channel::ProgramChannel;
use process::ProgramProcess;

/// Where the program finds its socket and its lifeline, as in `client/channel.cpp`.
const CHILD_FDS: [i32; 2] = [3, 4];

/// An H100's memory.
const CARD_BYTES: usize = 80 << 30;

pub const START_ADVICE: &str = "set TMPDIR to a folder from which programs may run";

pub struct RunOptions<'a> {
    pub arguments: Vec<OsString>,
    pub input: ProgramInput,
    /// What the program computes from the data that it uploads.
    pub op: Option<Op>,
    /// Which inputs it takes together, if the user says.
    pub along: Option<Along>,
    pub schedule: Option<u64>,
    pub instrument: Option<Instrument>,
    /// Whether kernels print to standard error, and what is past the limit there is only dropped.
    pub is_stderr_aside: bool,
    pub traffic: TrafficMode<'a>,
    pub limits: Limits,
    pub spawner: &'a dyn Spawner,
    pub console: &'a dyn Console,
}

impl Default for RunOptions<'_> {
    /// No arguments, no input, and nothing shown.
    fn default() -> Self {
        RunOptions {
            arguments: Vec::new(),
            input: ProgramInput::Bytes(Vec::new()),
            op: None,
            along: None,
            schedule: None,
            instrument: None,
            is_stderr_aside: false,
            traffic: TrafficMode::Ignore,
            limits: Limits::default(),
            spawner: &Unconfined,
            console: &Unseen,
        }
    }
}

/// The program's standard input.
pub enum ProgramInput {
    /// Our own.
    Inherited,
    /// Our own, kept as it passes so that it can be given again.
    Recorded(InputRecording),
    Bytes(Vec<u8>),
}

impl ProgramInput {
    fn is_inherited(&self) -> bool {
        !matches!(self, ProgramInput::Bytes(_))
    }

    fn open(&self, folder: &Path) -> io::Result<Stdio> {
        match self {
            ProgramInput::Inherited => Ok(Stdio::inherit()),
            ProgramInput::Recorded(recording) => recording.start(),
            ProgramInput::Bytes(bytes) => {
                let mut file = tempfile::tempfile_in(folder)?;
                file.write_all(bytes)?;
                file.rewind()?;
                Ok(file.into())
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Warp instructions, over all the launches that are simulated.
    pub steps: u64,
    /// The time outside simulated kernels, as `clock` counts it.
    pub host_time: Duration,
    pub copy_time: Duration,
    /// For standard output, and again for standard error.
    pub output_bytes: usize,
    pub device_bytes: usize,
}

impl Default for Limits {
    fn default() -> Limits {
        let machine = rustix::system::sysinfo();
        let machine_bytes = machine.totalram as usize * machine.mem_unit as usize;
        Limits {
            steps: 2_000_000_000,
            host_time: Duration::from_secs(60),
            copy_time: Duration::from_secs(60),
            output_bytes: 256 << 20,
            device_bytes: (machine_bytes / 4 * 3).next_multiple_of(1 << 20).min(CARD_BYTES),
        }
    }
}

/// How the program is started, for a caller who confines it.
///
/// The program must end up as the spawned process itself, with file descriptors 0 to 4 open.
pub trait Spawner {
    /// The command, to which the program's arguments and files are then added.
    fn command(&self, program: &Path) -> Command {
        Command::new(program)
    }

    fn spawn(&self, mut command: Command) -> io::Result<Child> {
        command.spawn()
    }
}

/// Runs the program as the user, in the current folder.
struct Unconfined;

impl Spawner for Unconfined {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputStream {
    Stdout,
    Stderr,
}

/// Hears of a run as it goes.
pub trait Console {
    fn output(&self, _stream: OutputStream, _bytes: &[u8]) {}

    /// What the simulator is doing, now and then while it is busy.
    fn progress(&self, _text: &str) {}
}

struct Unseen;

impl Console for Unseen {}

impl Executable {
    /// Whatever the program does is part of the run. An error means that it could not be started.
    pub fn run(&self, options: &RunOptions) -> anyhow::Result<ProgramRun> {
        let image = std::fs::read(self.path())?;
        let mut host = host::HostCode::new(&image, &self.objects)?;
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_nonblocking(true)?;
        // The program is killed when this pipe closes, even if we are killed outright.
        let (watched, _lifeline) = io::pipe()?;

        let mut command = options.spawner.command(self.path());
        let files = [OwnedFd::from(theirs), watched.into()].into_iter().zip(CHILD_FDS);
        command.fd_mappings(
            files.map(|(parent_fd, child_fd)| FdMapping { parent_fd, child_fd }).collect(),
        )?;
        command.stdin(options.input.open(self.objects.folder())?);
        let process = ProgramProcess::spawn(command, options)
            .with_context(|| format!("cannot start the program: {START_ADVICE}"))?;
        let mut channel = ProgramChannel::new(process, socket);
        let mut runtime = Runtime::new(&mut channel, &mut host, options);
        let Err(end) = serve(&mut runtime);
        let mut run = runtime.finish(end);
        run.printed = channel.process.finish();
        run.findings.extend(self.repairs.warnings());
        run.findings.sort_by_key(|finding| (finding.severity, finding.kind));
        Ok(run)
    }
}

fn serve(runtime: &mut Runtime<ProgramChannel>) -> Result<Infallible, ProgramEnd> {
    loop {
        let request = runtime.program.next_request()?;
        let value = runtime.serve(request)?;
        runtime.program.reply(value)?;
    }
}
