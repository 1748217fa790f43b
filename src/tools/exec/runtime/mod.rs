//! The CUDA runtime, served to one program from the simulator.
//!
//! Each call is done at once, in the order of its arrival. What CUDA would have left unordered is
//! tracked beside that, in `streams` and `races`. A kernel's failure is kept from the host until it
//! next waits, and from then on every call that needs the device returns it.

mod allocations;
mod budget;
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
use super::{Halt, ProgramEnd, ProgramLaunch, ProgramRun, RunOptions};
use crate::base::finding::Finding;
use crate::base::source::Span;
use crate::compiler::nvcc::Objects;
use crate::device::{Simulator, SimulatorOptions};
use crate::engine::checkers::Combine;
use crate::engine::observers::Instrument;
use crate::reduction::Op;
use allocations::{Allocations, MemoryKind};
use copies::{CopyDirection, PitchedRows};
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
        let [first, second, ..] = self.call.arguments;
        let thread = self.call.thread;
        let value = match self.call.name.as_str() {
            "signal" => self.signal(first as i32, second).into(),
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

    /// The calls that need no working device, and then the rest.
    fn dispatch(&mut self) -> CallResult {
        let [a, b, c, d, ..] = self.call.arguments;
        match self.call.name.as_str() {
            "registerModule" => self.modules.add_module(a, b, c),
            "registerKernel" => {
                let symbol = self.symbol(a, c, d)?;
                self.modules.add_kernel(b, symbol);
            }
            "registerVariable" => {
                let symbol = self.symbol(a, c, d)?;
                self.modules.add_variable(b, symbol);
            }
            "registerManagedVariable" => {
                let symbol = self.symbol(a, c, d)?;
                self.add_managed_variable(b, &symbol)?;
            }
            "pushLaunch" => self.push_launch(),
            "unsupported" => {
                let why = format!("the simulator does not support `{}`", self.text(a, b)?);
                return Err(Halt::Unsupported(why).into());
            }
            "cudaGetErrorName" => {
                self.hand_to_host(b, CudaStatus(a as u32).texts()[0].as_bytes())?
            }
            "cudaGetErrorString" => {
                self.hand_to_host(b, CudaStatus(a as u32).texts()[1].as_bytes())?
            }
            "cudaGetDeviceCount" => self.give(a, 1)?,
            "cudaGetDevice" => self.give(a, 0)?,
            "cudaSetDevice" => queries::require_device(a)?,
            "cudaGetDeviceProperties" => self.device_properties([a, b, c, d])?,
            "cudaDeviceGetAttribute" => self.device_attribute(a, b, c)?,
            "cudaDeviceCanAccessPeer" => {
                queries::require_device(b).and(queries::require_device(c))?;
                self.give(a, 0)?;
            }
            "cudaDriverGetVersion" | "cudaRuntimeGetVersion" => {
                self.give(a, self.modules.cuda_version)?
            }
            "cudaDeviceReset" | "cudaThreadExit" => self.reset_device()?,
            _ => return self.dispatch_to_device(),
        }
        Ok(())
    }

    fn dispatch_to_device(&mut self) -> CallResult {
        if self.call.name == launches::CHEVRONS {
            self.pop_launch();
        }
        if let Some(status) = self.sticky {
            return Err(Failure::Sticky(status));
        }
        let [a, b, c, d, e, f, g, h, ..] = self.call.arguments;
        // An asynchronous call's stream is its last argument.
        let is_async = self.call.name.ends_with("Async");
        let stream = |handle: u64| is_async.then_some(handle);
        match self.call.name.as_str() {
            launches::CHEVRONS | "cudaLaunchKernel" => self.launch(false),
            "cudaLaunchCooperativeKernel" => self.launch(true),
            "cudaFuncGetAttributes" => self.kernel_attributes(a, b),
            "cudaFuncSetAttribute" => self.set_kernel_attribute(a, b, c),
            "cudaOccupancyMaxActiveBlocksPerMultiprocessor" => {
                self.occupancy(b, c, d).and_then(|blocks| self.give(a, blocks as i32))
            }

            "cudaMalloc" | "cudaMallocAsync" => self.allocate(a, b, MemoryKind::Device),
            "cudaMallocPitch" | "cudaMalloc3D" => self.allocate_pitched([a, b], c, d),
            "cudaMallocManaged" => self.allocate_managed(a, b, c),
            "cudaMallocHost" | "cudaHostAlloc" => self.allocate(a, b, MemoryKind::Pinned),
            "cudaHostRegister" => self.register(a, b),
            "cudaHostUnregister" => self.unregister(a),
            "cudaHostGetDevicePointer" => self.device_pointer(a, b),
            "cudaFree" => self.free(a, &[MemoryKind::Device, MemoryKind::Managed]),
            "cudaFreeHost" => self.free(a, &[MemoryKind::Pinned]),
            "cudaFreeAsync" => self.free_in_stream(a, b),
            "cudaMemGetInfo" => self.memory_info(a, b),
            "cudaPointerGetAttributes" => self.pointer_attributes(a, [b, c, d, e]),
            "cudaMemPrefetchAsync" | "cudaMemAdvise" => self.require_managed(a, b),
            "cudaGetSymbolAddress" => {
                self.variable(b).and_then(|region| self.give(a, self.allocations[region].address))
            }
            "cudaGetSymbolSize" => self
                .variable(b)
                .and_then(|region| self.give(a, self.allocations[region].bytes as u64)),

            "cudaMemcpy" | "cudaMemcpyAsync" => {
                self.copy(PitchedRows::flat(a, c), PitchedRows::flat(b, c), d, stream(e))
            }
            "cudaMemcpy2D" | "cudaMemcpy2DAsync" | "cudaMemcpy3D" | "cudaMemcpy3DAsync" => {
                let rows = |address, pitch| PitchedRows { address, pitch, width: e, count: f };
                self.copy(rows(a, b), rows(c, d), g, stream(h))
            }
            "cudaMemcpyToSymbol" | "cudaMemcpyToSymbolAsync" => {
                let to = self.symbol_side(a, d, e, CopyDirection::HostToDevice)?;
                self.copy(PitchedRows::flat(to, c), PitchedRows::flat(b, c), e, stream(f))
            }
            "cudaMemcpyFromSymbol" | "cudaMemcpyFromSymbolAsync" => {
                let from = self.symbol_side(b, d, e, CopyDirection::DeviceToHost)?;
                self.copy(PitchedRows::flat(a, c), PitchedRows::flat(from, c), e, stream(f))
            }
            "cudaMemset" | "cudaMemsetAsync" => {
                self.set(PitchedRows::flat(a, c), b as u8, stream(d))
            }
            "cudaMemset2D" | "cudaMemset2DAsync" | "cudaMemset3D" => self.set(
                PitchedRows { address: a, pitch: b, width: d, count: e },
                c as u8,
                stream(f),
            ),

            "cudaDeviceSynchronize" | "cudaThreadSynchronize" => self.wait_for_device(),
            "cudaStreamCreate" | "cudaStreamCreateWithFlags" | "cudaStreamCreateWithPriority" => {
                self.create_stream(a, b)
            }
            "cudaStreamDestroy" => self.streams.destroy(a, self.call.thread),
            // Work is always done by the time that the host asks.
            "cudaStreamSynchronize"
            | "cudaStreamQuery"
            | "cudaLaunchHostFunc"
            | "cudaStreamAddCallback" => {
                self.stream(a).and_then(|stream| self.wait_for_stream(stream))
            }
            "cudaStreamWaitEvent" => self.make_stream_wait(a, b),
            "cudaStreamGetFlags" => self
                .stream(a)
                .and_then(|id| self.give(b, u32::from(self.streams.is_non_blocking(id)))),
            "cudaDeviceGetStreamPriorityRange" => self.priority_range(a, b),
            "cudaEventCreate" | "cudaEventCreateWithFlags" => self.create_event(a, b),
            "cudaEventDestroy" => self.streams.event(a).map(|event| event.is_destroyed = true),
            "cudaEventRecord" | "cudaEventRecordWithFlags" => self.record_event(a, b),
            "cudaEventSynchronize" | "cudaEventQuery" => self.wait_for_event(a),
            "cudaEventElapsedTime" => self.elapsed_time(a, [b, c]),

            "cudaDeviceGetLimit" => self.give(a, self.limits.get(&b).copied().unwrap_or(0)),
            "cudaDeviceSetLimit" => {
                self.limits.insert(a, b);
                Ok(())
            }
            other => {
                Err(Halt::Unsupported(format!("the simulator does not support `{other}`")).into())
            }
        }
    }
}
