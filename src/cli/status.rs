//! How a command's outcome becomes its exit status.

use std::io::ErrorKind;

use super::terminal;
use crate::engine::ptx;
use crate::{compiler, device, tools};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    FoundError = 1,
    BadInput = 2,
    CannotRunHere = 3,
    #[cfg(target_os = "linux")]
    Interrupted = 130,
}

pub fn report(error: &anyhow::Error) -> Status {
    if error.chain().any(is_closed_pipe) {
        return Status::Done;
    }
    let red = anstyle::AnsiColor::Red.on_default().bold();
    terminal::complain(format_args!("{red}error{red:#}: {error:#}"));
    if error.chain().any(is_missing_capability) { Status::CannotRunHere } else { Status::BadInput }
}

/// A reader who stops early, as `head` does, must not turn a failure into a success.
pub fn conclude(
    printed: Result<(), impl Into<anyhow::Error>>,
    status: Status,
) -> anyhow::Result<Status> {
    match printed.map_err(Into::<anyhow::Error>::into) {
        Err(error) if !error.chain().any(is_closed_pipe) => Err(error),
        _ => Ok(status),
    }
}

fn is_closed_pipe(cause: &(dyn std::error::Error + 'static)) -> bool {
    cause.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == ErrorKind::BrokenPipe)
}

/// Every kind of error ends here, where its type decides the exit status.
fn is_missing_capability(cause: &(dyn std::error::Error + 'static)) -> bool {
    #[cfg(target_os = "linux")]
    if cause.downcast_ref().is_some_and(tools::exec::BuildError::cannot_run_here) {
        return true;
    }
    cause.downcast_ref().is_some_and(compiler::Error::cannot_run_here)
        || matches!(cause.downcast_ref(), Some(ptx::Error::Unsupported { .. }))
        || cause.downcast_ref().is_some_and(device::Error::cannot_run_here)
        || cause.downcast_ref().is_some_and(tools::check::Error::cannot_run_here)
}
