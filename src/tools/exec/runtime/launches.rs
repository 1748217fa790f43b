//! A launch, from the program's call to what it leaves behind.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Runtime;
use super::budget::{self, Supervisor};
use super::memo::{LaunchEffects, LaunchKey, Repeatable};
use super::parameters::PassedPointers;
use super::races::{Work, WorkKind};
use super::resources::PRINTF_LIMIT;
use super::status::{CallResult, CudaStatus, Failure};
use crate::base::dims::Dims;
use crate::base::finding::{Finding, Kind};
use crate::base::source::Span;
use crate::base::value::from_bytes;
use crate::device::{Arg, Kernel, Launch, LaunchEnd};
use crate::engine::observers::accesses::{AccessRecorder, FatalAccess};
use crate::engine::ptx::program::{Action, Program, Update};
use crate::engine::sim::{MULTIPROCESSORS, RegionId};
use crate::tools::exec::call::LaunchCall;
use crate::tools::exec::program::{HostPlace, ProgramMemory};
use crate::tools::exec::result::LaunchSizes;
use crate::tools::exec::{Halt, ProgramLaunch};

/// Later launches are counted, but not listed.
const MAX_LISTED: usize = 100_000;

#[derive(Default)]
pub struct Launches {
    /// For each thread, the places of the `<<<…>>>` whose arguments it is evaluating.
    configured: FxHashMap<u64, Vec<HostPlace>>,
    /// The launch in progress, or the last one if it was refused.
    attempt: Option<LaunchKey>,
    /// The refusals of that launch, in each shape that it has been tried in.
    pub refusals: Vec<usize>,
    pub listed: Vec<ProgramLaunch>,
    pub simulated: Vec<SimulatedLaunch>,
    pub count: usize,
    /// Warp instructions that were simulated, and that events count, repeats included.
    pub steps: u64,
    pub device_time: u64,
    /// What kernels have printed since the host last waited, and the first one's launch.
    pub unprinted: Option<(String, HostPlace)>,
    pub halted_at: Option<Span>,
}

impl Launches {
    /// Only a launch of the same kernel on the same arguments makes up for one that was refused.
    fn begin(&mut self, key: &LaunchKey) {
        let last = self.attempt.replace(key.clone());
        if last.is_none_or(|last| (last.kernel, &last.arguments) != (key.kernel, &key.arguments)) {
            self.refusals.clear();
        }
    }
}

/// What findings need to know of a launch that the simulator was given.
pub struct SimulatedLaunch {
    pub label: String,
    pub place: HostPlace,
    /// The allocations that it was given or touched.
    pub regions: Vec<RegionId>,
    /// The parameters, from 1, that point to the host's pageable memory.
    pub host_pointers: Vec<usize>,
    /// The status with which it leaves the device unusable.
    pub fault: Option<CudaStatus>,
}

impl<P: ProgramMemory> Runtime<'_, P> {
    pub(super) fn push_launch(&mut self) {
        self.launches.configured.entry(self.request.thread).or_default().push(self.place.clone());
    }

    pub(super) fn pop_launch(&mut self) {
        if let Some(place) =
            self.launches.configured.get_mut(&self.request.thread).and_then(Vec::pop)
        {
            self.place = place;
        }
    }

    pub(super) fn launch(&mut self, call: LaunchCall, cooperative: bool) -> CallResult {
        let LaunchCall { grid, block, shared_bytes, .. } = call;
        let kernel = self.kernel(call.kernel)?;
        let stream = self.stream(call.stream)?;
        let arguments = self.arguments(&kernel, call.arguments)?;
        let key =
            LaunchKey { kernel: call.kernel, grid, block, shared_bytes, cooperative, arguments };
        self.launches.begin(&key);
        self.require_registers(call.kernel, Dims(block).volume())?;
        if cooperative {
            self.require_resident(&key)?;
        }
        if self.unseen_fault.is_some() {
            return Ok(());
        }
        let (given, numbers) = self.given(&kernel, &key);
        self.pull_exposed()?;
        let regions =
            given.regions.iter().copied().chain(self.modules.variables_beside(call.kernel));
        let arrays: Vec<_> = regions.map(|region| self.known_array(region)).collect();
        let sizes = LaunchSizes { numbers, grid, block };
        for region in self.record.before_launch(&mut self.simulator, &arrays, call.kernel, sizes) {
            self.allocations[region].version += 1;
        }

        self.list(&kernel, &key);
        let repeatable = self.repeatable(&key, &*kernel.program()?);
        let effects = match self.repeat(&repeatable)? {
            Some(effects) => {
                self.simulator.count_repeat(&kernel);
                effects
            }
            None => self.simulate(&kernel, key, repeatable, given)?,
        };
        if let Some(listed) = self.launches.listed.get_mut(self.launches.count - 1) {
            listed.record = Some(effects.simulated);
        }
        self.launches.device_time += effects.steps;
        self.launches.attempt = None;
        self.launches.refusals.drain(..).for_each(|refusal| self.errors.note_retry(refusal));
        self.record.after_launch(&effects.accesses, self.launches.simulated.len() - 1, &self.place);
        self.keep_printed(&effects.printed);
        let work = Work {
            name: short_name(&kernel).into(),
            kind: WorkKind::Kernel {
                talks_to_host: kernel.entry().has_system_scope,
                may_lock: may_lock(&*kernel.program()?),
            },
            place: self.place.clone(),
            accesses: effects.accesses,
        };
        self.issue(stream, work)
    }

    /// CUDA's buffer is emptied only when the host waits.
    fn keep_printed(&mut self, printed: &str) {
        if printed.is_empty() {
            return;
        }
        let (room, most) = (self.limit(PRINTF_LIMIT) as usize, self.max_printed_bytes());
        let (text, _) =
            self.launches.unprinted.get_or_insert_with(|| (String::new(), self.place.clone()));
        if text.len() < most {
            *text += printed;
        }
        if text.len() >= room {
            self.leave_unchecked(
                "what kernels printed once CUDA's buffer was full, which was dropped",
            );
        }
    }

    fn arguments(&mut self, kernel: &Kernel, pointers: u64) -> CallResult<Vec<Vec<u8>>> {
        let sizes = &kernel.entry().param_sizes;
        let pointers: Vec<u64> = from_bytes(&self.take_from_host(pointers, 8 * sizes.len())?);
        pointers.into_iter().zip(sizes).map(|(at, &size)| self.take_from_host(at, size)).collect()
    }

    fn require_resident(&mut self, key: &LaunchKey) -> CallResult {
        let each = self.occupancy(
            key.kernel,
            Dims(key.block).volume().min(1 << 20) as i32,
            key.shared_bytes,
        )?;
        let most = each * MULTIPROCESSORS as usize;
        let blocks = Dims(key.grid).count();
        if each > 0 && blocks > most {
            let why = format!("all {blocks} blocks must run at once, and the device holds {most}");
            return Err(CudaStatus::COOPERATIVE_TOO_LARGE.because(why).of_kind(Kind::LaunchError));
        }
        Ok(())
    }

    fn list(&mut self, kernel: &Kernel, key: &LaunchKey) {
        self.launches.count += 1;
        if self.launches.listed.len() < MAX_LISTED {
            self.launches.listed.push(ProgramLaunch {
                kernel: kernel.clone(),
                grid: key.grid,
                block: key.block,
                shared_bytes: key.shared_bytes,
                span: self.place.span.clone(),
                record: None,
            });
        }
    }

    fn simulate(
        &mut self,
        kernel: &Kernel,
        key: LaunchKey,
        repeatable: Repeatable,
        given: PassedPointers,
    ) -> CallResult<LaunchEffects> {
        let before = self.digests_before(&repeatable, &given.regions);
        let allowed = self.kernel_limits(key.kernel)?;
        let LaunchKey { grid, block, shared_bytes, cooperative, .. } = key;
        let args = key.arguments.iter().cloned().map(Arg).collect();
        let launch =
            Launch { kernel: kernel.clone(), grid, block, shared_bytes, cooperative, args };
        let name = short_name(kernel);
        let junk_reads = self.simulator.dataflow().buffer_junk_reads;
        let mut supervisor = Supervisor {
            recorder: AccessRecorder::new(self.simulator.memory()),
            program: self.program,
            console: self.options.console,
            kernel: &name,
            number: self.launches.count,
            blocks: Dims(grid).volume(),
            budget: self.options.limits.steps,
            spent: self.launches.steps,
            progress: Default::default(),
        };
        let outcome = self.simulator.launch_supervised(&launch, allowed, &mut supervisor);
        let Supervisor { recorder, progress, .. } = supervisor;
        self.program.excuse_wait();
        let (end, steps) =
            outcome.inspect_err(|_| self.note_launch(&name, &key, PassedPointers::default()))?;
        self.launches.steps += steps;

        let fatal = recorder.fatal();
        let effects = LaunchEffects {
            is_flawed: recorder.has_strayed
                || self.simulator.dataflow().buffer_junk_reads > junk_reads,
            accesses: Rc::new(recorder.finish()),
            printed: self.simulator.take_printed().into(),
            steps,
            simulated: self.launches.simulated.len(),
        };
        let regions = given.regions.iter().copied().chain(effects.accesses.regions()).collect();
        self.note_launch(&name, &key, PassedPointers { regions, ..given });
        for region in effects.accesses.regions() {
            if let Some(written) = effects.accesses.written_span(region) {
                self.push(region, written)?;
            }
        }
        let fault = match (end, fatal) {
            (LaunchEnd::Refused(finding), _) => return Err(self.refusal(finding)),
            (_, Some(FatalAccess::Unmapped)) | (LaunchEnd::StackOverflowed, None) => {
                CudaStatus::ILLEGAL_ADDRESS
            }
            (_, Some(FatalAccess::Misaligned)) => CudaStatus::MISALIGNED_ADDRESS,
            (LaunchEnd::Finished, None) => {
                self.remember(repeatable, &before, &effects);
                return self.require_budget().map(|()| effects);
            }
            (LaunchEnd::Asserted, None) => CudaStatus::ASSERT,
            (LaunchEnd::Trapped, None) => CudaStatus::LAUNCH_FAILURE,
            (LaunchEnd::Hung, None)
                if effects.accesses.regions().any(|region| self.shared.has(region))
                    && kernel.entry().has_system_scope =>
            {
                let why = format!(
                    "`{name}` may be waiting for the host, which cannot run beside a kernel here"
                );
                return Err(Halt::Unsupported(why).into());
            }
            (LaunchEnd::Hung, None) => return Err(Halt::Hang.into()),
            (LaunchEnd::Halted(span), None) => {
                self.launches.halted_at = span;
                self.note_junk_left(&effects.accesses);
                return Err(progress.into_end(&name, Dims(grid).volume()).into());
            }
        };
        self.unseen_fault = Some(fault);
        self.launches.simulated[effects.simulated].fault = Some(fault);
        Ok(effects)
    }

    /// Short launches end before their supervisor looks.
    fn require_budget(&self) -> CallResult {
        if self.launches.simulated.len().is_multiple_of(64) {
            self.options.console.progress(&format!("launch {}", self.launches.count));
        }
        let budget = self.options.limits.steps;
        if self.launches.steps > budget {
            return Err(budget::spent(self.launches.count, budget).into());
        }
        Ok(())
    }

    fn note_launch(&mut self, name: &str, key: &LaunchKey, given: PassedPointers) {
        let shared = match key.shared_bytes {
            0 => String::new(),
            bytes => format!(", {bytes}"),
        };
        self.launches.simulated.push(SimulatedLaunch {
            label: format!(
                "`{name}<<<{}, {}{shared}>>>` is launched here",
                Dims(key.grid),
                Dims(key.block)
            ),
            place: self.place.clone(),
            regions: given.regions,
            host_pointers: given.host_pointers,
            fault: None,
        });
    }

    fn refusal(&self, mut finding: Box<Finding>) -> Failure {
        finding.related.extend(finding.place.take());
        finding.notes.clear();
        let is_old = self.modules.cuda_version < 13_000;
        let status =
            if is_old { CudaStatus::INVALID_CONFIGURATION } else { CudaStatus::INVALID_VALUE };
        Failure::RefusedLaunch(status, finding)
    }
}

/// Whether it has a fence, and an atomic that can take a lock.
fn may_lock(program: &Program) -> bool {
    let actions = || program.code.iter().map(|instruction| &instruction.action);
    let swaps = |update| matches!(update, Update::CompareAndSwap { .. } | Update::Exchange);
    actions().any(|action| matches!(action, Action::Fence(..)))
        && actions().any(|action| matches!(action, Action::Atomic(atomic) if swaps(atomic.update)))
}

/// A library's kernels have names of thousands of characters.
fn short_name(kernel: &Kernel) -> String {
    const MAX_CHARS: usize = 60;
    let name = &kernel.entry().name;
    if name.len() <= MAX_CHARS {
        return name.clone();
    }
    let path = name.split('<').next().unwrap_or_default();
    format!("{}<…>", path.rsplit("::").next().unwrap_or_default())
}
