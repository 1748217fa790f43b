//! The simulator and its checkers as a [`Device`].

use super::{Buffer, Content, Device, Error, Launch, Purpose, Result};
use crate::check::footprint::Footprint;
use crate::check::trace::{Target, Trace};
use crate::check::{Checkers, Combine, HostAccess, Verdict, describe_stop};
use crate::finding::{Finding, Kind};
use crate::ptx::{self, program::layout};
use crate::sim::{MULTIPROCESSORS, Machine, Shape, Stop, Storage};
use crate::value::Type;

/// With the checkers' records, a run needs several times this much of the host's memory.
const MAX_MEMORY_BYTES: usize = 2 << 30;
/// As on an H100.
const PITCH_BYTES: usize = 512;

#[derive(Clone, Copy, Debug, Default)]
pub struct SimulatorOptions {
    pub combine: Combine,
    /// Reorders blocks, warps and divergent lanes. `None` runs them in order, warps in lockstep.
    pub schedule: Option<u64>,
    pub trace: Option<Target>,
}

/// What one run of a host program on the simulator revealed.
#[derive(Clone, Debug, Default)]
pub struct Diagnosis {
    /// Errors first, causes before consequences.
    pub findings: Vec<Finding>,
    pub launches: Vec<LaunchRecord>,
    /// What the kernels wrote with `printf`.
    pub printed: String,
    pub trace: Option<Trace>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchRecord {
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
    pub footprint: Footprint,
}

/// One run of one host program: use it as a [`Device`], then call [`Simulator::finish`].
pub struct Simulator {
    machine: Machine,
    checkers: Checkers,
    launches: Vec<LaunchRecord>,
    /// One for each different way in which a launch failed.
    stops: Vec<Finding>,
}

impl Simulator {
    pub fn new(options: SimulatorOptions) -> Simulator {
        Simulator {
            machine: Machine::new(options.schedule),
            checkers: Checkers::new(options.combine, options.trace),
            launches: Vec::new(),
            stops: Vec::new(),
        }
    }

    /// Refused launches, hangs and failed asserts that the simulator saw are among the findings.
    pub fn finish(self, verdict: &Verdict) -> Diagnosis {
        let (mut findings, trace) = self.checkers.finish(self.stops, verdict, &self.machine.sites);
        for finding in &mut findings {
            // A kernel that is launched again runs on partials, which the reader needs to know.
            let Some(launch) = finding.first.map(|thread| thread.launch as usize) else { continue };
            let kernel = &self.launches[launch].kernel;
            let earlier =
                self.launches[..launch].iter().filter(|other| other.kernel == *kernel).count();
            if earlier > 0 {
                finding.notes.push(format!("first seen in pass {} of `{kernel}`", earlier + 1));
            }
        }
        Diagnosis { findings, launches: self.launches, printed: self.machine.printed, trace }
    }

    fn reserve(&self, bytes: usize) -> Result<()> {
        let total = self
            .machine
            .memory
            .regions
            .iter()
            .fold(bytes, |total, region| total.saturating_add(region.extent));
        if total > MAX_MEMORY_BYTES {
            let (wanted, limit) = (total.div_ceil(1 << 20), MAX_MEMORY_BYTES >> 20);
            return Err(Error::Invalid(format!(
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

    fn failure(&mut self, stop: Stop, launch: &Launch) -> Error {
        let finding = match stop {
            Stop::TooLarge(why) => return Error::Invalid(why),
            Stop::Unsupported(site, what) => {
                let span = self.machine.sites.place(site).map(|place| place.span.clone());
                return ptx::Error::Unsupported { what, span }.into();
            }
            stop => describe_stop(&stop, launch.kernel.entry(), &self.machine.sites),
        };
        let error = match finding.kind {
            Kind::LaunchError => Error::Refused,
            Kind::Hang => Error::Hang,
            _ => Error::Fault,
        }(finding.message.clone());
        match self.stops.iter_mut().find(|known| known.message == finding.message) {
            Some(known) => known.count += 1,
            None => self.stops.push(finding),
        }
        error
    }
}

impl Device for Simulator {
    fn alloc(&mut self, name: &str, ty: Type, len: usize) -> Result<Buffer> {
        let bytes = len.saturating_mul(ty.size());
        self.reserve(bytes)?;
        let region = self.machine.memory.add(name.into(), Storage::Buffer, bytes);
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
        self.machine.memory.regions[access.region].bytes[access.bytes.clone()]
            .copy_from_slice(&bytes[..access.bytes.len()]);
        let input_width = if let Content::Input { width } = content { Some(width) } else { None };
        self.checkers.host_wrote(&access, input_width, &self.machine.memory);
        Ok(())
    }

    fn read(&mut self, from: Buffer, purpose: Purpose) -> Result<Vec<u8>> {
        let access = self.locate(from)?;
        self.checkers.host_read(&access, purpose == Purpose::Result, &self.machine.memory);
        Ok(self.machine.memory.regions[access.region].bytes[access.bytes].to_vec())
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        let Launch { ref kernel, grid, block, shared_bytes, .. } = *launch;
        let (entry, args) =
            (kernel.entry(), launch.args.iter().map(|arg| arg.0.as_slice()).collect::<Vec<_>>());
        let given: Vec<usize> = args.iter().map(|arg| arg.len()).collect();
        if given != entry.param_sizes {
            let (name, taken) = (&entry.name, &entry.param_sizes);
            return Err(Error::Invalid(format!(
                "`{name}` takes parameters of {taken:?} bytes, but the host passes {given:?}"
            )));
        }
        let program = kernel.module.program(kernel.index)?;
        if !self.machine.has_loaded(&kernel.module) {
            self.reserve(kernel.module.variables().iter().map(|variable| variable.bytes).sum())?;
        }
        let outcome = self.machine.launch(
            &kernel.module,
            &program,
            &Shape { grid, block, shared_bytes },
            &args,
            &mut self.checkers,
        );
        let footprint = self.checkers.take_footprint();
        self.launches.push(LaunchRecord {
            kernel: entry.name.clone(),
            grid,
            block,
            shared_bytes,
            footprint,
        });
        outcome.map_err(|stop| self.failure(stop, launch))
    }

    fn multiprocessors(&self) -> u32 {
        MULTIPROCESSORS
    }
}
