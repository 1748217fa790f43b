//! The calls that make streams and events, and that wait for them.

use super::Runtime;
use super::status::{CallResult, CudaStatus, Failure};
use super::streams::{Clock, StreamId};
use crate::base::finding::{Finding, Kind, Severity};
use crate::tools::exec::program::ProgramMemory;

const NON_BLOCKING: u64 = 1;
const EVENT_FLAGS: u64 = 0b111;
const DISABLE_TIMING: u64 = 2;
/// An event counts a warp instruction as a microsecond: far too slow to pass for any GPU.
const STEPS_A_MILLISECOND: f32 = 1000.0;

/// A query finds its work unfinished this many times, so that only a program that polls has waited.
const BUSY_QUERIES: u32 = 3;

impl<P: ProgramMemory> Runtime<'_, P> {
    pub(super) fn stream(&mut self, handle: u64) -> CallResult<StreamId> {
        self.streams.find(handle, self.request.thread)
    }

    pub(super) fn create_stream(&mut self, out: u64, flags: u64) -> CallResult {
        if flags > NON_BLOCKING {
            return Err(CudaStatus::INVALID_VALUE.because(format!("{flags} is no stream's flag")));
        }
        let handle = self.streams.create(flags == NON_BLOCKING);
        self.give(out, handle)
    }

    /// Either result may be unwanted.
    pub(super) fn priority_range(&mut self, least: u64, greatest: u64) -> CallResult {
        let mut wanted = [(least, 0), (greatest, -5)].into_iter().filter(|&(out, _)| out != 0);
        wanted.try_for_each(|(out, priority)| self.give::<i32>(out, priority))
    }

    pub(super) fn create_event(&mut self, out: u64, flags: u64) -> CallResult {
        if flags > EVENT_FLAGS {
            return Err(CudaStatus::INVALID_VALUE.because(format!("{flags} is no event's flag")));
        }
        let handle = self.streams.create_event(flags & DISABLE_TIMING == 0);
        self.give(out, handle)
    }

    pub(super) fn record_event(&mut self, event: u64, stream: u64) -> CallResult {
        let stream = self.stream(stream)?;
        self.streams.event(event)?;
        // It is work like any other, which even an idle stream takes time to do.
        let clock = self.streams.issue(stream).1.clone();
        self.streams.event(event)?.recorded = Some((clock, self.launches.device_time));
        Ok(())
    }

    /// An event that was never recorded follows nothing.
    fn event_clock(&mut self, event: u64) -> CallResult<Clock> {
        Ok(self.streams.event(event)?.recorded.clone().unwrap_or_default().0)
    }

    pub(super) fn make_stream_wait(&mut self, stream: u64, event: u64) -> CallResult {
        let stream = self.stream(stream)?;
        let clock = self.event_clock(event)?;
        self.streams.advance(stream, &clock);
        Ok(())
    }

    pub(super) fn elapsed_time(&mut self, out: u64, events: [u64; 2]) -> CallResult {
        let mut times = [0; 2];
        for (time, handle) in times.iter_mut().zip(events) {
            let event = self.streams.event(handle)?;
            if !event.is_timed {
                return Err(CudaStatus::INVALID_HANDLE.because("an event was made without timing"));
            }
            let Some((clock, recorded_at)) = event.recorded.clone() else {
                return Err(CudaStatus::INVALID_HANDLE.because("an event was never recorded"));
            };
            if !self.streams.host.covers_all(&clock) {
                return Err(CudaStatus::NOT_READY
                    .because("an event may not have happened yet")
                    .with_note("call `cudaEventSynchronize` on the later event first"));
            }
            *time = recorded_at as i64;
        }
        self.streams.has_timed = true;
        self.give(out, (times[1] - times[0]) as f32 / STEPS_A_MILLISECOND)
    }

    pub(super) fn wait_for_event(&mut self, event: u64) -> CallResult {
        let clock = self.event_clock(event)?;
        self.wait(&clock)
    }

    pub(super) fn wait_for_stream(&mut self, stream: StreamId) -> CallResult {
        let clock = self.streams.contents(stream);
        self.wait(&clock)
    }

    pub(super) fn query_stream(&mut self, handle: u64) -> CallResult {
        let stream = self.stream(handle)?;
        let clock = self.streams.contents(stream);
        self.query(handle, &clock)
    }

    pub(super) fn query_event(&mut self, event: u64) -> CallResult {
        let clock = self.event_clock(event)?;
        self.query(event, &clock)
    }

    fn query(&mut self, handle: u64, work: &Clock) -> CallResult {
        if !self.streams.host.covers_all(work)
            && (self.streams.count_query(handle, work) <= BUSY_QUERIES || self.discards_status())
        {
            return Err(Failure::Silent(CudaStatus::NOT_READY));
        }
        self.wait(work)
    }

    pub(super) fn wait_for_device(&mut self) -> CallResult {
        self.wait(&self.streams.issued.clone())
    }

    /// Only now does the host see what kernels printed, and whether one failed.
    fn wait(&mut self, clock: &Clock) -> CallResult {
        self.streams.host.join(clock);
        self.retire_finished_work()?;
        if let Some((text, _)) = self.launches.unprinted.take() {
            self.program.print(&text)?;
        }
        if let Some(status) = self.unseen_fault.take() {
            self.sticky = Some(status);
            return Err(Failure::Silent(status));
        }
        Ok(())
    }

    /// A GPU drops what kernels print if the program ends first.
    pub(super) fn report_lost_output(&mut self) {
        let Some((_, place)) = self.launches.unprinted.take() else { return };
        let message = "the program ends without waiting for a kernel, so what it prints is lost";
        let mut finding = Finding::new(Kind::DataRace, Severity::Warning, message);
        place.mark(&mut finding, "this launch prints");
        finding.notes.push("call `cudaDeviceSynchronize` before the program ends".into());
        self.findings.push(finding);
    }
}
