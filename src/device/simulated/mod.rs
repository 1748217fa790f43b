//! The simulator and its checkers as a [`Device`].

mod program;
mod tape;

pub use program::{LaunchEnd, Snapshot};
use tape::HostCall;
pub use tape::Tape;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Buffer, Content, Device, Error, Kernel, Launch, Purpose, Result};
use crate::base::dims::Dims;
use crate::base::finding::{Finding, LaterPass};
use crate::base::value::Type;
use crate::engine::checkers::{
    Combine, Correctness, Expectation, HostAccess, Lineages, Roundings, describe_stop,
};
use crate::engine::observers::footprint::{Footprint, Footprints};
use crate::engine::observers::profile::Profile;
use crate::engine::observers::trace::Trace;
use crate::engine::observers::{Instrument, Profiler, Traced};
use crate::engine::ptx;
use crate::engine::ptx::program::layout;
use crate::engine::sim::{
    KernelFault, LaunchShape, MULTIPROCESSORS, Machine, Observer, Site, Stop,
};

/// Unless [`Simulator::with_memory`] says otherwise. With its data and its reference, a run needs
/// several times this much of the host's memory.
pub const MAX_MEMORY_BYTES: usize = 2 << 30;
/// As on an H100.
pub const PITCH_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, Default)]
pub struct SimulatorOptions {
    pub combine: Combine,
    /// Reorders blocks, warps and divergent lanes. `None` runs them in order, warps in lockstep.
    pub schedule: Option<u64>,
    pub instrument: Option<Instrument>,
}

/// What one run of a host program on the simulator revealed.
#[derive(Clone, Debug, Default)]
pub struct Diagnosis {
    /// Errors first, causes before consequences.
    pub findings: Vec<Finding>,
    /// What a checker left unchecked, since it reached a limit.
    pub unchecked: Vec<&'static str>,
    pub launches: Vec<LaunchRecord>,
    /// The launches that took an earlier one's results, and have no record.
    pub repeats: usize,
    /// What the kernels wrote with `printf`.
    pub printed: String,
    pub trace: Option<Trace>,
    /// Kept if the result is wrong, or a block was traced.
    pub tape: Option<Arc<Tape>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchRecord {
    /// From 0, among all that the host made. Those that repeat another have no record.
    pub number: u32,
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
    pub footprint: Footprint,
    pub profile: Option<Box<Profile>>,
}

impl LaunchRecord {
    pub fn blocks(&self) -> usize {
        Dims(self.grid).count()
    }
}

/// One run of one host program: use it as a [`Device`], then call [`Simulator::finish`].
///
/// `O` is any further observer, or a tuple of them.
pub struct Simulator<O = ()> {
    machine: Machine,
    observers: (Traced, ((Footprints, Option<Profiler>), O)),
    launches: Vec<LaunchRecord>,
    /// One for each different way in which a launch failed.
    stops: Vec<Finding>,
    /// The launches that were not simulated.
    repeats: u32,
    /// How often each kernel has been launched, and which of those each simulated launch was.
    launch_counts: FxHashMap<String, usize>,
    passes: Vec<usize>,
    tape: Tape,
    memory_bytes: usize,
}

impl Simulator {
    pub fn new(options: SimulatorOptions) -> Simulator {
        Simulator::with_observer(options, ())
    }

    /// For a probe, which wants only each launch's footprint. Its only findings are of launches that
    /// did not run to their end.
    pub fn unchecked() -> Simulator {
        let mut simulator = Simulator::new(SimulatorOptions::default());
        simulator.observers.0.is_off = true;
        simulator.tape.give_up();
        simulator
    }
}

impl<O: Observer> Simulator<O> {
    pub fn with_observer(options: SimulatorOptions, observer: O) -> Simulator<O> {
        let (target, profiler) = match options.instrument {
            Some(Instrument::Trace(target)) => (Some(target), None),
            Some(Instrument::Profile) => (None, Some(Profiler::default())),
            None => (None, None),
        };
        let checkers = Traced::new(options.combine, target);
        Simulator {
            machine: Machine::new(options.schedule),
            observers: (checkers, ((Footprints::default(), profiler), observer)),
            launches: Vec::new(),
            stops: Vec::new(),
            repeats: 0,
            launch_counts: FxHashMap::default(),
            passes: Vec::new(),
            tape: Tape::new(options),
            memory_bytes: MAX_MEMORY_BYTES,
        }
    }

    pub fn with_memory(self, memory_bytes: usize) -> Simulator<O> {
        Simulator { memory_bytes, ..self }
    }

    /// Turns off the fast paths of the interpreter and the checkers, so that a test can compare them
    /// with the plain ones. Results and findings are the same.
    pub fn lane_by_lane(mut self) -> Simulator<O> {
        self.machine.is_lane_by_lane = true;
        self.observers.0.checkers.go_lane_by_lane();
        self
    }

    pub fn observer(&self) -> &O {
        let (_, (_, observer)) = &self.observers;
        observer
    }

    /// The roundings on the way to the results read so far. Counting additions takes a pass.
    pub fn roundings(&self, counts_additions: bool) -> Roundings {
        self.observers.0.checkers.roundings(counts_additions)
    }

    /// The inputs of each result read so far.
    pub fn lineages(&self) -> Lineages {
        self.observers.0.checkers.lineages()
    }

    /// Tells the checkers what a reference knows, before [`Simulator::finish`].
    pub fn expect(&mut self, expectation: Expectation) {
        self.tape.row_len = expectation.output.as_ref().and_then(|output| output.row_len);
        self.observers.0.checkers.expectation = expectation;
    }

    /// Refused launches, hangs and failed asserts that the simulator saw are among the findings.
    pub fn finish(self, correctness: &Correctness) -> Diagnosis {
        let (traced, _) = self.observers;
        let unchecked = traced.checkers.limits_reached();
        let (mut findings, trace) = traced.finish(self.stops, correctness, &self.machine.sites);
        for finding in &mut findings {
            let Some(launch) = finding.first.map(|thread| thread.launch as usize) else { continue };
            finding.pass = (self.passes[launch] > 1).then(|| LaterPass {
                kernel: self.launches[launch].kernel.clone(),
                number: self.passes[launch],
                notes_before: finding.notes.len(),
            });
        }
        let is_wrong = matches!(correctness, Correctness::Wrong { .. });
        Diagnosis {
            findings,
            unchecked,
            launches: self.launches,
            repeats: self.repeats as usize,
            printed: self.machine.printed,
            trace,
            tape: self.tape.is_kept(is_wrong).then(|| Arc::new(self.tape)),
        }
    }

    fn reserve(&self, bytes: usize) -> Result<()> {
        let total = self.machine.memory.total_bytes().saturating_add(bytes);
        if total > self.memory_bytes {
            let wanted = total.div_ceil(1 << 20);
            let limit = self.memory_bytes >> 20;
            return Err(Error::TooLarge(format!(
                "this run needs {wanted} MiB of device memory, and the simulator has {limit} MiB: use less data"
            )));
        }
        Ok(())
    }

    fn locate(&self, buffer: Buffer) -> Result<HostAccess> {
        let (region, start) = self.machine.memory.resolve(buffer.address);
        let end = usize::try_from(start).ok().and_then(|start| start.checked_add(buffer.bytes()));
        match end.filter(|&end| end <= self.machine.memory.regions[region].extent) {
            Some(end) => Ok(HostAccess { region, bytes: start as usize..end, ty: buffer.ty }),
            None => Err(Error::Invalid(format!(
                "the host copies {} elements, which do not all lie in one allocation",
                buffer.len
            ))),
        }
    }

    /// An error that the checkers have already found is a verdict, whether or not the kernel ends.
    fn give_up(&self, launch: &Launch, site: Site, steps: u64) -> Error {
        let name = &launch.kernel.entry().name;
        let sites = &self.machine.sites;
        let place = sites.place(site).map(|place| format!(" at {}", place.span));
        let state = format!(
            "still running{} after {} million warp instructions in which no block finished",
            place.unwrap_or_default(),
            steps / 1_000_000
        );
        if self.observers.0.checkers.has_found_error(sites) {
            return Error::Fault(format!("`{name}` was stopped, {state}"));
        }
        Error::OutOfBudget(format!("cannot tell whether `{name}` ends: it was {state}"))
    }

    /// The outer error is of a launch that the machine was never given.
    fn run(
        &mut self,
        launch: &Launch,
        supervisor: &mut impl Observer,
    ) -> Result<std::result::Result<(), Stop>> {
        let Launch { ref kernel, grid, block, shared_bytes, cooperative, .. } = *launch;
        launch.check_arguments()?;
        let args: Vec<&[u8]> = launch.args.iter().map(|arg| arg.0.as_slice()).collect();
        let program = kernel.program()?;
        self.load(&kernel.module)?;
        let outcome = self.machine.launch(
            &kernel.module,
            &program,
            &LaunchShape { grid, block, shared_bytes, cooperative },
            &args,
            &mut (&mut self.observers, supervisor),
        );
        let number = self.launches.len() as u32 + self.repeats;
        self.tape.note_launch(launch, number, &self.machine);
        let (_, ((footprints, profiler), _)) = &mut self.observers;
        let footprint = footprints.take();
        let profile = profiler.as_mut().map(|counted| Box::new(counted.take(&self.machine.sites)));
        let pass = self.count_launch(kernel);
        self.passes.push(pass);
        self.launches.push(LaunchRecord {
            number,
            kernel: kernel.entry().name.clone(),
            grid,
            block,
            shared_bytes,
            footprint,
            profile,
        });
        Ok(outcome)
    }

    fn count_launch(&mut self, kernel: &Kernel) -> usize {
        let count = self.launch_counts.entry(kernel.entry().name.clone()).or_default();
        *count += 1;
        *count
    }

    fn failure(&mut self, stop: Stop, launch: &Launch) -> Error {
        let fault = match stop {
            Stop::TooLarge(why) => return Error::TooLarge(why),
            Stop::Halted(_) => return Error::TooLarge("the launch was halted".into()),
            Stop::Unsupported(site, what) => {
                return ptx::Error::Unsupported { what, span: self.span_of(site) }.into();
            }
            Stop::OutOfBudget(site, steps) => return self.give_up(launch, site, steps),
            Stop::Fault(fault) => fault,
        };
        let finding = describe_stop(&fault, launch.kernel.entry(), &self.machine.sites);
        let error = match fault {
            KernelFault::Refused(_) => Error::Refused,
            KernelFault::Endless(..) | KernelFault::Deadlock(_) => Error::Hang,
            _ => Error::Fault,
        }(finding.message.clone());
        match self.stops.iter_mut().find(|known| known.message == finding.message) {
            Some(known) => known.count += 1,
            None => self.stops.push(finding),
        }
        error
    }
}

impl<O: Observer> Device for Simulator<O> {
    fn alloc(&mut self, name: &str, ty: Type, len: usize) -> Result<Buffer> {
        let bytes = len.saturating_mul(ty.size());
        let region = self.allocate(name, bytes)?;
        Ok(Buffer { address: layout::global_base(region), ty, len })
    }

    fn alloc_pitched(
        &mut self,
        name: &str,
        ty: Type,
        width: usize,
        rows: usize,
    ) -> Result<(Buffer, usize)> {
        let pitch = (width * ty.size()).next_multiple_of(PITCH_BYTES);
        Ok((self.alloc(name, ty, (pitch / ty.size()).saturating_mul(rows))?, pitch))
    }

    fn write(&mut self, to: Buffer, bytes: &[u8], content: Content) -> Result<()> {
        if bytes.len() > to.bytes() {
            return Err(Error::Invalid(format!(
                "the host copies {} bytes into a buffer of {}",
                bytes.len(),
                to.bytes()
            )));
        }
        let access = self.locate(to.slice(0, bytes.len() / to.ty.size()))?;
        let (region, start) = (access.region, access.bytes.start);
        self.machine.memory.regions[region].write(start, &bytes[..access.bytes.len()]);
        self.tape.note(access.bytes.len(), || {
            HostCall::Store(region, start, bytes[..access.bytes.len()].to_vec())
        });
        if content != Content::Constant {
            self.tape.note(0, || HostCall::MarkInputs(access.clone()));
        }
        let input_width = if let Content::Input { width } = content { Some(width) } else { None };
        if let Traced { checkers, is_off: false, .. } = &mut self.observers.0 {
            checkers.host_wrote(&access, input_width, &self.machine.memory);
        }
        Ok(())
    }

    fn read(&mut self, from: Buffer, purpose: Purpose) -> Result<Vec<u8>> {
        let access = self.locate(from)?;
        let bytes = self.bytes(access.region, access.bytes.clone()).to_vec();
        if purpose == Purpose::Result {
            let elements = self.tape.note_read(&access);
            self.tape.outputs.push(elements);
        }
        if let Traced { checkers, is_off: false, .. } = &mut self.observers.0 {
            checkers.host_read(&access, purpose == Purpose::Result, &self.machine.memory);
        }
        Ok(bytes)
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        self.run(launch, &mut ())?.map_err(|stop| self.failure(stop, launch))
    }

    fn multiprocessors(&self) -> u32 {
        MULTIPROCESSORS
    }
}
