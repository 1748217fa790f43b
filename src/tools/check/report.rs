//! What became of one kernel.

use super::error::Result;
use super::guess::Guess;
use crate::base::dims::Dims;
use crate::compiler::Arch;
use crate::engine::observers::Instrument;
use crate::reduction::launch::{Case, CaseRun};
use crate::reduction::search::SearchResult;
use crate::reduction::{Along, Answer, Op, Run};

pub struct KernelReport {
    pub kernel: String,
    /// `None` if its value was not judged, or was by a serial version.
    pub op: Option<Op>,
    /// What it was compiled for, if that was asked for or makes a difference.
    pub arch: Option<Arch>,
    pub(super) guesses: Vec<Guess>,
    /// The file's own launches, starting with the one that the cases follow.
    pub(super) launches: Vec<OwnLaunch>,
    /// The arrays that were made as long as it needed, so that no access could be past their end.
    pub(super) unbounded: Vec<String>,
    pub(super) search: SearchResult,
    /// What a failing kernel computes correctly, if it is not what was asked.
    pub(super) computes_instead: Option<(Op, Along)>,
    /// What `--kernel` must say to choose it, if the request left a choice.
    pub(super) selector: Option<String>,
    /// The request was not meant for it, or raised a question, so it was checked without that.
    pub(super) is_unasked: bool,
}

/// A `<<<…>>>` in the file.
#[derive(Clone, Copy, Debug)]
pub struct OwnLaunch {
    pub line: u32,
    pub status: LaunchStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum LaunchStatus {
    Passed(Case),
    Failed,
    /// It takes its length from its caller, and the cases have its block and grid.
    Followed,
    /// A miniature of it was run in its place.
    TooLarge(Case),
    /// A flag asked for another launch.
    Replaced,
    Unread,
}

impl KernelReport {
    /// The case that is reported.
    pub fn shown(&self) -> &CaseRun {
        &self.search.shown
    }

    /// Whether its value was compared with that of an operation or of a serial version.
    pub fn is_judged(&self) -> bool {
        self.shown().spec.is_judged()
    }

    /// What the reported case returned. With nothing to judge it by, that is its arrays as they are.
    pub fn output(&self) -> Result<Option<Answer>> {
        let CaseRun { case, run, spec } = self.shown();
        let unfolded = || Ok(spec.unfolded().simulate(case, None)?.result);
        if self.is_judged() { Ok(run.result.clone()) } else { unfolded() }
    }

    /// No case was wrong, and none drew an error.
    pub fn passed(&self) -> bool {
        !self.shown().failed()
    }

    /// No case drew a warning either.
    pub fn is_clean(&self) -> bool {
        self.shown().run.is_clean()
    }

    /// The file's own launch if that fails, and the case that it was run as.
    pub(super) fn failed_launch(&self) -> Option<(OwnLaunch, Case)> {
        let real = self.search.real.as_ref().filter(|real| real.failed())?;
        let is_run = |own: &&OwnLaunch| {
            matches!(own.status, LaunchStatus::Failed | LaunchStatus::TooLarge(_))
        };
        Some((*self.launches.first().filter(is_run)?, real.case))
    }

    pub fn block(&self) -> Dims {
        self.shown().case.block
    }

    /// Runs the reported case on the simulator again.
    pub fn rerun(&self, instrument: Instrument) -> Result<Run> {
        Ok(self.shown().spec.simulate(&self.shown().case, Some(instrument))?)
    }
}
