//! The CUDA runtime, served to one program from the simulator.
//!
//! Each call is done at once, in the order of its arrival. What CUDA would have left unordered is
//! tracked beside that, in `streams` and `races`. A kernel's failure is kept from the host until it
//! next waits, and from then on every call that needs the device returns it.

mod allocations;
mod budget;
mod copies;
mod dispatch;
mod errors;
mod findings;
mod hazards;
mod host_functions;
mod junk;
mod launches;
mod memo;
mod memory;
mod modules;
mod parameters;
mod queries;
mod races;
mod resources;
mod shared;
mod signals;
mod status;
mod streams;
mod traffic;
mod transfers;
mod waiting;

use super::call::{Call, Request};
use super::program::{HostPlace, HostSymbols, ProgramMemory};
use super::result::ResultRecord;
use super::{ProgramEnd, RunOptions};
use crate::base::finding::{Finding, Kind};
use crate::device::{Simulator, SimulatorOptions};
use crate::engine::checkers::Combine;
use crate::reduction::Op;
use status::{CudaStatus, Failure};
pub use traffic::{HostTraffic, LoggedFetch, TrafficMode};

pub struct Runtime<'a, P> {
    pub program: &'a mut P,
    symbols: &'a mut dyn HostSymbols,
    options: &'a RunOptions<'a>,
    simulator: Simulator,

    /// The call in progress, and where the user's code makes it.
    request: Request,
    place: HostPlace,

    modules: modules::Modules,
    resources: resources::Resources,
    allocations: allocations::Allocations,
    shared: shared::SharedMemory,
    streams: streams::Streams,
    host_functions: host_functions::HostFunctions,
    unfinished: races::Unfinished,
    launches: launches::Launches,
    memo: memo::Memo,

    errors: errors::Errors,
    /// A kernel's failure, before and after the host has waited for it.
    unseen_fault: Option<CudaStatus>,
    sticky: Option<CudaStatus>,

    junk: junk::HostJunk,
    record: ResultRecord,
    traffic: traffic::TrafficLog<'a>,
    awaited: Vec<transfers::AwaitedResult>,
    findings: Vec<Finding>,
    /// What a limit has kept from being checked.
    unchecked: Vec<String>,
}

impl<'a, P: ProgramMemory> Runtime<'a, P> {
    pub fn new(
        program: &'a mut P,
        symbols: &'a mut dyn HostSymbols,
        options: &'a RunOptions<'a>,
    ) -> Self {
        let combine = options.op.map_or(Combine::Presumed, Op::combine);
        let RunOptions { schedule, instrument, .. } = *options;
        let simulator = SimulatorOptions { combine, schedule, instrument };
        Runtime {
            program,
            symbols,
            options,
            simulator: Simulator::new(simulator).with_memory(options.limits.device_bytes),
            request: Default::default(),
            place: Default::default(),
            modules: Default::default(),
            resources: Default::default(),
            allocations: Default::default(),
            shared: Default::default(),
            streams: Default::default(),
            host_functions: Default::default(),
            unfinished: Default::default(),
            launches: Default::default(),
            memo: Default::default(),
            errors: Default::default(),
            unseen_fault: None,
            sticky: None,
            junk: Default::default(),
            record: ResultRecord::new(options.op, options.along),
            traffic: traffic::TrafficLog::new(options.traffic),
            awaited: Vec::new(),
            findings: Vec::new(),
            unchecked: Vec::new(),
        }
    }

    /// Returns what the program's call returns, unless the program ends or is stopped in it.
    pub fn serve(&mut self, request: Request) -> Result<u64, ProgramEnd> {
        self.place = self.symbols.place(&request.stack);
        self.request = request;
        if let Some(end) = self.program.end() {
            return Err(end);
        }
        let outcome = self.dispatch(self.request.call);
        self.program.count_as_copying(false);
        let value = match outcome {
            Ok(value) => value,
            Err(failure) => self.status_of(failure)?.0.into(),
        };
        // If the program ends between calls, the last one's place says nothing of where.
        self.place = HostPlace::default();
        Ok(value)
    }

    fn status_of(&mut self, failure: Failure) -> Result<CudaStatus, ProgramEnd> {
        let is_configured = matches!(self.request.call, Call::LaunchConfigured { .. });
        let (status, mut finding) = match failure {
            Failure::Ended(end) => return Err(end),
            Failure::Silent(status) => {
                self.errors.set_last(self.request.thread, status);
                return Ok(status);
            }
            Failure::RefusedLaunch(status, finding) => (status, finding),
            Failure::Refused(status, mut finding) => {
                let function = &self.request.function;
                let call = if is_configured { "a launch".into() } else { format!("`{function}`") };
                finding.message = format!("{call} fails: {}", finding.message);
                (status, finding)
            }
        };
        self.place.mark(&mut finding, format!("CUDA refuses this with `{status}`"));
        let is_ignored = is_configured || self.discards_status();
        let is_launch = finding.kind == Kind::LaunchError;
        let refusal = self.errors.refuse(&self.place, status, *finding, is_ignored);
        self.launches.refusals.extend(is_launch.then_some(refusal));
        self.errors.leave_as_last(self.request.thread, refusal);
        Ok(status)
    }

    fn discards_status(&mut self) -> bool {
        let discards = self.symbols.discards_status(&self.request.function, &self.place);
        self.program.excuse_wait();
        discards
    }

    fn leave_unchecked(&mut self, what: &str) {
        if !self.unchecked.iter().any(|known| known == what) {
            self.unchecked.push(what.into());
        }
    }
}
