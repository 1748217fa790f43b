//! Why a kernel gets no verdict. Callers match on these, since most are expected.

use crate::base::refusal::Refusal;
use crate::engine::ptx;
use crate::reduction::launch;
use crate::{compiler, device};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Unclear(#[from] Unclear),
    /// It hung or crashed in a run that was only to watch it.
    #[error("the kernel did not finish")]
    ProbeStopped,
    /// The flags or the data are at fault.
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Device(#[from] device::Error),
    #[error(transparent)]
    Compiler(#[from] compiler::Error),
    /// None of the file's kernels was checked, and this is why the likeliest was not.
    #[error("cannot check `{kernel}`: {cause}")]
    NothingChecked { kernel: String, cause: Box<Error> },
}

impl Error {
    /// Whether this machine, or the simulator, lacks something.
    pub fn cannot_run_here(&self) -> bool {
        match self {
            Error::Device(error) => error.cannot_run_here(),
            Error::Compiler(error) => error.cannot_run_here(),
            Error::NothingChecked { cause, .. } => cause.cannot_run_here(),
            _ => false,
        }
    }
}

impl From<ptx::Error> for Error {
    fn from(error: ptx::Error) -> Error {
        Error::Device(error.into())
    }
}

impl From<launch::Error> for Error {
    fn from(error: launch::Error) -> Error {
        let help = match error {
            launch::Error::OutOfRange(why) => return Error::Refused(Refusal(why.0)),
            launch::Error::Refused(refusal) => return Error::Refused(refusal),
            launch::Error::Device(error) => return Error::Device(error),
            launch::Error::TooLong(_) => "give it smaller sizes, with --args, --n or --size",
            launch::Error::Unfitted => "say what its parameters are with --args",
            launch::Error::AlwaysAsserts | launch::Error::NoSize => {
                "give --n or --size, --grid and --block"
            }
        };
        Unclear::new(error.to_string(), help).into()
    }
}

/// A kernel cannot be checked until the user says more. This is no verdict on the kernel.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{why}\n  = help: {help}")]
pub struct Unclear {
    pub why: String,
    pub help: String,
    pub(super) cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// Another block size may not raise the question.
    MayBeTheBlock,
    Other,
    /// It plainly does some other job.
    Misfit,
    /// No run of it has come to an end, so that more would only take time.
    Stalled,
}

impl Unclear {
    pub(super) fn new(why: impl Into<String>, help: impl Into<String>) -> Unclear {
        Unclear { why: why.into(), help: help.into(), cause: Cause::MayBeTheBlock }
    }

    /// A question that no other block size would settle.
    pub(super) fn at_any_block(why: impl Into<String>, help: impl Into<String>) -> Unclear {
        Unclear { cause: Cause::Other, ..Unclear::new(why, help) }
    }

    pub(super) fn misfit(why: impl Into<String>) -> Unclear {
        let help = "see that --op, --kernel and --args say what you mean";
        Unclear { cause: Cause::Misfit, ..Unclear::new(why, help) }
    }

    pub(super) fn is_misfit(&self) -> bool {
        self.cause == Cause::Misfit
    }
}
