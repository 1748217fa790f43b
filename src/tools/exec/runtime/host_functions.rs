//! Functions of the host's that run in a stream's order, on a thread of their own.
//!
//! One sees the work before it as finished. The other threads do only once it has signalled to them,
//! by an atomic, a volatile store, a mutex, a semaphore, a pipe or a new thread.

use std::collections::VecDeque;

use super::Runtime;
use super::status::{CallResult, CudaStatus};
use super::streams::Clock;
use crate::tools::exec::program::ProgramMemory;

#[derive(Default)]
pub struct HostFunctions {
    /// What each follows.
    waiting: VecDeque<Clock>,
    /// The thread of the one that runs, and what that follows.
    running: Option<(u64, Clock)>,
}

impl<P: ProgramMemory> Runtime<'_, P> {
    pub(super) fn add_host_function(&mut self, stream: u64) -> CallResult {
        let stream = self.stream(stream)?;
        let (_, follows) = self.streams.issue(stream);
        self.host_functions.waiting.push_back(follows.clone());
        Ok(())
    }

    pub(super) fn start_host_function(&mut self) -> CallResult {
        let Some(follows) = self.host_functions.waiting.pop_front() else { return Ok(()) };
        self.host_functions.running = Some((self.request.thread, follows.clone()));
        let regions = self.unfinished.hide_from_host(follows);
        regions.iter().try_for_each(|&region| self.finish_work_on(region))?;
        self.forget_hazards(regions)
    }

    pub(super) fn signal_from_host_function(&mut self) -> CallResult {
        let Some((_, follows)) = self.host_functions.running.clone() else { return Ok(()) };
        self.streams.host.join(&follows);
        self.retire_finished_work()
    }

    pub(super) fn end_host_function(&mut self) -> CallResult {
        self.host_functions.running = None;
        let regions = self.unfinished.hide_from_host(Clock::default());
        self.forget_hazards(regions)
    }

    pub(super) fn require_no_host_function(&self) -> CallResult {
        match self.host_functions.running {
            Some((thread, _)) if thread == self.request.thread => {
                Err(CudaStatus::NOT_PERMITTED.because("a host function may not call CUDA"))
            }
            _ => Ok(()),
        }
    }
}
