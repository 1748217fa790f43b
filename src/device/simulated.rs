//! The simulator and its checkers as a [`Device`].

use super::{Buffer, Content, Device, Error, Launch, Purpose, Result};
use crate::check::footprint::Footprint;
use crate::check::trace::{Target, Trace};
use crate::check::{Combine, Verdict};
use crate::finding::Finding;
use crate::value::Type;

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
pub struct Simulator {}

impl Simulator {
    pub fn new(_options: SimulatorOptions) -> Simulator {
        Simulator {}
    }

    /// Refused launches, hangs and failed asserts that the simulator saw are among the findings.
    pub fn finish(self, _verdict: &Verdict) -> Diagnosis {
        Diagnosis::default()
    }
}

fn pending<T>() -> Result<T> {
    Err(Error::Unavailable("the simulator is not written yet".into()))
}

impl Device for Simulator {
    fn multiprocessors(&self) -> u32 {
        132
    }
    fn alloc(&mut self, _: &str, _: Type, _: usize) -> Result<Buffer> {
        pending()
    }
    fn alloc_pitched(&mut self, _: &str, _: Type, _: usize, _: usize) -> Result<(Buffer, usize)> {
        pending()
    }
    fn write(&mut self, _: Buffer, _: &[u8], _: Content) -> Result<()> {
        pending()
    }
    fn read(&mut self, _: Buffer, _: Purpose) -> Result<Vec<u8>> {
        pending()
    }
    fn launch(&mut self, _: &Launch) -> Result<()> {
        pending()
    }
}
