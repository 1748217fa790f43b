//! Observers of the simulator that check nothing.

pub mod accesses;
pub mod footprint;
pub mod journal;
pub mod profile;
mod profiler;
pub mod request;
pub mod trace;
mod tracer;

pub(crate) use profiler::Profiler;
pub(crate) use tracer::Traced;

/// What a run records besides its findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instrument {
    Trace(trace::TraceTarget),
    Profile,
}
