//! A launch, from the program's call to what it leaves behind.

use std::rc::Rc;

use super::Runtime;
use super::budget::Supervisor;
use super::memo::{LaunchEffects, LaunchKey};
use super::parameters::PassedPointers;
use super::races::Work;
use super::status::{CallResult, CudaStatus, Failure};
use crate::base::dims::Dims;
use crate::base::finding::{Finding, Kind};
use crate::base::value::from_bytes;
use crate::device::{Arg, Kernel, Launch, LaunchEnd};
use crate::engine::observers::accesses::{AccessRecorder, FatalAccess};
use crate::engine::sim::{MULTIPROCESSORS, RegionId};
use crate::tools::exec::host::HostPlace;
use crate::tools::exec::{Halt, ProgramLaunch};

/// The name of the call that `kernel<<<…>>>(…)` makes.
pub const CHEVRONS: &str = "launch";
/// Later launches are counted, but not listed.
const MAX_LISTED: usize = 100_000;
/// As much as CUDA's own buffer holds by default.
const MAX_UNPRINTED_BYTES: usize = 8 << 20;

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

impl Runtime<'_> {
    pub(super) fn push_launch(&mut self) {
        self.pushed.entry(self.call.thread).or_default().push(self.place.clone());
    }

    pub(super) fn pop_launch(&mut self) {
        if let Some(place) = self.pushed.get_mut(&self.call.thread).and_then(Vec::pop) {
            self.place = place;
        }
    }

    pub(super) fn launch(&mut self, cooperative: bool) -> CallResult {
        let [function, gx, gy, gz, bx, by, bz, pointers, shared, stream, ..] = self.call.arguments;
        let kernel = self.kernel(function)?;
        let stream = self.stream(stream)?;
        let key = LaunchKey {
            kernel: function,
            grid: [gx, gy, gz].map(|side| side as u32),
            block: [bx, by, bz].map(|side| side as u32),
            shared_bytes: shared as usize,
            cooperative,
            arguments: self.arguments(&kernel, pointers)?,
        };
        if cooperative {
            self.require_resident(&key)?;
        }
        if self.unseen_fault.is_some() {
            return Ok(());
        }
        let given = self.given(&kernel, &key);
        self.pull_exposed()?;
        self.follow_inputs(&key, &given);

        self.list(&kernel, &key);
        let (effects, is_repeat) = match self.repeat(&key)? {
            Some(effects) => (effects, true),
            None => (self.simulate(&kernel, key, given)?, false),
        };
        self.repeats += usize::from(is_repeat);
        if let Some(listed) = self.launches.get_mut(self.launch_count - 1) {
            listed.record = Some(effects.simulated);
        }
        self.device_time += effects.steps;
        self.inputs.after_launch(&effects.accesses);
        if !effects.printed.is_empty() {
            let (text, _) =
                self.unprinted.get_or_insert_with(|| (String::new(), self.place.clone()));
            if text.len() < MAX_UNPRINTED_BYTES {
                *text += &effects.printed;
            }
        }
        let work = Work {
            name: short_name(&kernel).into(),
            place: self.place.clone(),
            accesses: effects.accesses,
            talks_to_host: kernel.entry().has_system_scope,
        };
        self.issue(stream, work);
        Ok(())
    }

    fn arguments(&mut self, kernel: &Kernel, pointers: u64) -> CallResult<Vec<Vec<u8>>> {
        let sizes = &kernel.entry().param_sizes;
        let pointers: Vec<u64> = from_bytes(&self.take_from_host(pointers, 8 * sizes.len())?);
        pointers.into_iter().zip(sizes).map(|(at, &size)| self.take_from_host(at, size)).collect()
    }

    fn require_resident(&mut self, key: &LaunchKey) -> CallResult {
        let each = self.occupancy(key.kernel, Dims(key.block).volume(), key.shared_bytes as u64)?;
        let most = each * MULTIPROCESSORS as usize;
        let blocks = Dims(key.grid).count();
        if each > 0 && blocks > most {
            let why = format!("all {blocks} blocks must run at once, and the device holds {most}");
            return Err(CudaStatus::COOPERATIVE_TOO_LARGE.because(why).of_kind(Kind::LaunchError));
        }
        Ok(())
    }

    fn list(&mut self, kernel: &Kernel, key: &LaunchKey) {
        self.launch_count += 1;
        if self.launches.len() < MAX_LISTED {
            self.launches.push(ProgramLaunch {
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
        given: PassedPointers,
    ) -> CallResult<LaunchEffects> {
        let before = self.digests_before(&key, &given.regions);
        let max_shared = self.max_shared(key.kernel)?;
        let LaunchKey { grid, block, shared_bytes, cooperative, .. } = key;
        let args = key.arguments.iter().cloned().map(Arg).collect();
        let launch =
            Launch { kernel: kernel.clone(), grid, block, shared_bytes, cooperative, args };
        let name = short_name(kernel);
        let mut supervisor = Supervisor {
            recorder: AccessRecorder::new(self.simulator.memory()),
            process: &self.channel.process,
            console: self.options.console,
            kernel: &name,
            number: self.launch_count,
            blocks: Dims(grid).volume(),
            budget: self.options.limits.steps,
            spent: self.steps,
            progress: Default::default(),
        };
        let outcome = self.simulator.launch_supervised(&launch, max_shared, &mut supervisor);
        let Supervisor { recorder, progress, .. } = supervisor;
        self.channel.process.skip_time();
        let (end, steps) =
            outcome.inspect_err(|_| self.note_launch(&name, &key, PassedPointers::default()))?;
        self.steps += steps;

        let fatal = recorder.fatal();
        let effects = LaunchEffects {
            accesses: Rc::new(recorder.finish()),
            printed: self.simulator.take_printed().into(),
            steps,
            simulated: self.simulated.len(),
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
            (_, Some(FatalAccess::Unmapped)) => CudaStatus::ILLEGAL_ADDRESS,
            (_, Some(FatalAccess::Misaligned)) => CudaStatus::MISALIGNED_ADDRESS,
            (LaunchEnd::Finished, None) => {
                self.remember(key, &before, &effects);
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
                self.halted_in_kernel = span;
                return Err(progress
                    .end
                    .expect("the supervisor says why it halts a launch")
                    .into());
            }
        };
        self.unseen_fault = Some(fault);
        self.simulated[effects.simulated].fault = Some(fault);
        Ok(effects)
    }

    /// Short launches end before their supervisor looks.
    fn require_budget(&self) -> CallResult {
        if self.simulated.len().is_multiple_of(64) {
            self.options.console.progress(&format!("launch {}", self.launch_count));
        }
        let budget = self.options.limits.steps;
        if self.steps > budget {
            return Err(super::budget::spent(self.launch_count, budget).into());
        }
        Ok(())
    }

    fn note_launch(&mut self, name: &str, key: &LaunchKey, given: PassedPointers) {
        let shared = match key.shared_bytes {
            0 => String::new(),
            bytes => format!(", {bytes}"),
        };
        self.simulated.push(SimulatedLaunch {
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
