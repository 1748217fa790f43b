//! Functions of the host's that run in a stream's order, on a thread of their own.
//!
//! One sees the work before it as finished. The other threads do only once it has signalled to them,
//! by an atomic, a volatile store, a mutex, a semaphore, a pipe or a new thread.

use std::collections::VecDeque;

use super::Runtime;
use super::races::Work;
use super::status::{CallResult, CudaStatus};
use super::streams::{Clock, WorkId};
use crate::engine::observers::accesses::{AccessKind, Accesses};
use crate::tools::exec::Halt;
use crate::tools::exec::program::ProgramMemory;

/// Of one function's runs of accesses, these many count as its work.
const MAX_RUNS: usize = 64;

#[derive(Default)]
pub struct HostFunctions {
    waiting: VecDeque<HostFunction>,
    /// With its thread.
    running: Option<(u64, HostFunction)>,
}

struct HostFunction {
    id: WorkId,
    follows: Clock,
    /// With no accesses. Those of each run are kept apart.
    work: Work,
    runs: Vec<Accesses>,
}

impl<P: ProgramMemory> Runtime<'_, P> {
    pub(super) fn add_host_function(&mut self, stream: u64) -> CallResult {
        let (stream, work) = (self.stream(stream)?, self.work_of_call(Accesses::default()));
        let (id, follows) = self.streams.issue(stream);
        let function = HostFunction { id, follows: follows.clone(), work, runs: Vec::new() };
        self.host_functions.waiting.push_back(function);
        // It may touch any of them, so the program lets it run before it does so itself.
        self.forget_hazards(self.shared.regions())
    }

    pub(super) fn start_host_function(&mut self) -> CallResult {
        let Some(function) = self.host_functions.waiting.pop_front() else { return Ok(()) };
        let regions = self.unfinished.hide_from_host(function.follows.clone());
        self.host_functions.running = Some((self.request.thread, function));
        regions.iter().try_for_each(|&region| self.finish_work_on(region))?;
        self.forget_hazards(regions)
    }

    pub(super) fn touch_from_host_function(&mut self, address: u64, bytes: usize, is_store: bool) {
        let Some((region, run)) = self.held_bytes(address, bytes.max(1)) else { return };
        let mut accesses = Accesses::default();
        accesses.add(
            region,
            if is_store { AccessKind::Write } else { AccessKind::Read },
            run.into(),
        );
        match &mut self.host_functions.running {
            Some((_, function)) if function.runs.len() < MAX_RUNS => function.runs.push(accesses),
            _ => self.leave_unchecked(
                "races with the later accesses of a host function that makes very many",
            ),
        }
    }

    pub(super) fn signal_from_host_function(&mut self) -> CallResult {
        let Some((_, function)) = &self.host_functions.running else { return Ok(()) };
        self.streams.host.join(&function.follows);
        self.retire_finished_work()
    }

    pub(super) fn end_host_function(&mut self) -> CallResult {
        let regions = self.unfinished.hide_from_host(Clock::default());
        let ended = self.host_functions.running.take();
        let is_overtaken =
            |it: &HostFunction| !it.runs.is_empty() && self.unfinished.has_any_after(it.id);
        if ended.as_ref().is_some_and(|(_, it)| is_overtaken(it)) {
            let why = "a host function stalled and then used memory, after the work that \
                follows it had been done";
            return Err(Halt::Unsupported(why.into()).into());
        }
        let unfinished = ended.filter(|(_, it)| !self.streams.host.covers(it.id));
        if let Some((_, HostFunction { id, follows, work, runs })) = unfinished {
            for accesses in runs {
                self.add_work(
                    id,
                    follows.clone(),
                    Work { accesses: accesses.into(), ..work.clone() },
                )?;
            }
        }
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
