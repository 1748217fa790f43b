//! The CUDA runtime, served to one program from the simulator.
//!
//! Each call is done at once, in the order of its arrival. What CUDA would have left unordered is
//! tracked beside that, in `streams` and `races`. A kernel's failure is kept from the host until it
//! next waits, and from then on every call that needs the device returns it.

mod allocations;
mod budget;
mod calls;
mod copies;
mod errors;
mod findings;
mod inputs;
mod launches;
mod lineage;
mod memo;
mod memory;
mod modules;
mod pages;
mod parameters;
mod queries;
mod races;
mod shared;
mod signals;
mod status;
mod streams;
mod transfers;
mod value;
mod waiting;

use rustc_hash::FxHashMap;

use super::channel::{ProgramChannel, RuntimeCall};
use super::host::{HostCode, HostPlace};
use super::{ProgramEnd, ProgramLaunch, ProgramRun, RunOptions};
use crate::base::finding::Finding;
use crate::base::source::Span;
use crate::compiler::nvcc::Objects;
use crate::device::{Simulator, SimulatorOptions};
use crate::engine::checkers::Combine;
use crate::engine::observers::Instrument;
use crate::reduction::Op;
use allocations::Allocations;
use status::{CallResult, CudaStatus, Failure};

pub struct Runtime<'a> {
    channel: ProgramChannel<'a>,
    host: HostCode<'a>,
    objects: &'a Objects,
    options: &'a RunOptions<'a>,
    simulator: Simulator,

    /// The call in progress, and where the user's code makes it.
    call: RuntimeCall,
    place: HostPlace,
    /// For each thread, the places of the `<<<…>>>` whose arguments it is evaluating.
    pushed: FxHashMap<u64, Vec<HostPlace>>,

    modules: modules::Modules,
    allocations: Allocations,
    shared: shared::SharedMemory,
    streams: streams::Streams,
    unfinished: Vec<races::Unfinished>,
    memo: memo::Memo,
    inputs: inputs::Inputs,
    dynamic_shared_limits: FxHashMap<u64, usize>,
    limits: FxHashMap<u64, u64>,

    errors: errors::Errors,
    /// A kernel's failure, before and after the host has waited for it.
    unseen_fault: Option<CudaStatus>,
    sticky: Option<CudaStatus>,
    /// What kernels have printed since the host last waited, and the first one's launch.
    unprinted: Option<(String, HostPlace)>,

    findings: Vec<Finding>,
    /// Where the host first got junk that began in each simulated launch.
    junk_fetches: FxHashMap<u32, HostPlace>,
    halted_in_kernel: Option<Span>,
    launches: Vec<ProgramLaunch>,
    simulated: Vec<launches::SimulatedLaunch>,
    launch_count: usize,
    repeats: usize,
    /// Warp instructions that were simulated, and that events count, repeats included.
    steps: u64,
    device_time: u64,
    has_timed: bool,
}

/// Serves the program until it ends.
pub fn serve<'a>(
    channel: ProgramChannel<'a>,
    host: HostCode<'a>,
    objects: &'a Objects,
    options: &'a RunOptions<'a>,
) -> ProgramRun {
    // Counting additions is the most that can be done for an operation that is not known.
    let combine = options.op.map_or(Combine::Sum, Op::combine);
    let instrument = options.profile.then_some(Instrument::Profile);
    let simulator = SimulatorOptions { combine, schedule: options.schedule, instrument };
    let mut runtime = Runtime {
        channel,
        host,
        objects,
        options,
        simulator: Simulator::new(simulator),
        call: RuntimeCall::default(),
        place: HostPlace::default(),
        pushed: FxHashMap::default(),
        modules: Default::default(),
        allocations: Default::default(),
        shared: Default::default(),
        streams: Default::default(),
        unfinished: Vec::new(),
        memo: Default::default(),
        inputs: Default::default(),
        dynamic_shared_limits: FxHashMap::default(),
        limits: (0..).zip(queries::DEFAULT_LIMITS).collect(),
        errors: Default::default(),
        unseen_fault: None,
        sticky: None,
        unprinted: None,
        findings: Vec::new(),
        junk_fetches: FxHashMap::default(),
        halted_in_kernel: None,
        launches: Vec::new(),
        simulated: Vec::new(),
        launch_count: 0,
        repeats: 0,
        steps: 0,
        device_time: 0,
        has_timed: false,
    };
    loop {
        if let Err(end) = runtime.serve_call() {
            return runtime.finish(end);
        }
    }
}

impl Runtime<'_> {
    fn serve_call(&mut self) -> Result<(), ProgramEnd> {
        // If the program ends between calls, the last one's place says nothing of where.
        self.place = HostPlace::default();
        self.call = self.channel.next_call()?;
        self.place = self.host.place(&self.call.stack);
        if let Some(halt) = self.channel.process.halt() {
            return Err(ProgramEnd::Stopped(halt));
        }
        let thread = self.call.thread;
        let value = match self.call.name.as_str() {
            "signal" => {
                let [number, address, ..] = self.call.arguments;
                self.signal(number as i32, address).into()
            }
            "cudaPeekAtLastError" => self.errors.peek(thread, self.is_status_ignored()).0,
            "cudaGetLastError" => {
                let status = self.errors.peek(thread, self.is_status_ignored());
                self.errors.clear(thread);
                status.0
            }
            _ => {
                let outcome = self.dispatch();
                self.status_of(outcome)?.0
            }
        };
        let updated = self.update_protection();
        self.status_of(updated)?;
        self.channel.reply(value.into())
    }

    fn is_status_ignored(&self) -> bool {
        self.errors.is_pending(self.call.thread)
            && self.host.discards_status(&self.call.name, &self.place)
    }

    fn status_of(&mut self, outcome: CallResult) -> Result<CudaStatus, ProgramEnd> {
        match outcome {
            Ok(()) => Ok(CudaStatus::SUCCESS),
            Err(Failure::Ended(end)) => Err(end),
            Err(Failure::Sticky(status)) => {
                self.errors.set_last(self.call.thread, status);
                Ok(status)
            }
            Err(Failure::Refused(status, mut finding)) => {
                let call = match self.call.name.as_str() {
                    launches::CHEVRONS => "a launch".into(),
                    name => format!("`{name}`"),
                };
                finding.message = format!("{call} fails: {}", finding.message);
                Ok(self.refuse(status, *finding))
            }
            Err(Failure::RefusedLaunch(status, finding)) => Ok(self.refuse(status, *finding)),
        }
    }

    fn refuse(&mut self, status: CudaStatus, mut finding: Finding) -> CudaStatus {
        self.place.mark(&mut finding, format!("CUDA refuses this with `{status}`"));
        let is_ignored = self.call.name == launches::CHEVRONS
            || self.host.discards_status(&self.call.name, &self.place);
        self.errors.refuse(self.call.thread, &self.place, (status, finding), is_ignored);
        status
    }
}
