//! Streams and events as a happens-before order.
//!
//! The simulator does each piece of work as soon as it is asked to. What CUDA *promises* of the
//! order is kept here, in vector clocks with one count for each stream. The host's threads share
//! one clock, since they order themselves by means that cannot be seen from here.

use rustc_hash::FxHashMap;

use super::status::{CallResult, CudaStatus};
use crate::base::finding::Kind;

const LEGACY: StreamId = 0;
const PER_THREAD_HANDLE: u64 = 2;
const FIRST_STREAM_HANDLE: u64 = 1 << 32;
const FIRST_EVENT_HANDLE: u64 = 2 << 32;

pub type StreamId = usize;

/// One piece of work: its stream, and its number there from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Hash)]
pub struct WorkId {
    pub stream: StreamId,
    number: u64,
}

/// How much of each stream's work has certainly finished, at some point.
#[derive(Clone, Debug, Default)]
pub struct Clock(Vec<u64>);

impl Clock {
    pub fn covers(&self, work: WorkId) -> bool {
        self.0.get(work.stream).is_some_and(|&count| count >= work.number)
    }

    pub fn covers_all(&self, other: &Clock) -> bool {
        let mut counts = other.0.iter().enumerate();
        counts.all(|(stream, &number)| number == 0 || self.covers(WorkId { stream, number }))
    }

    pub fn join(&mut self, other: &Clock) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, &other)| *own = other.max(*own));
    }
}

#[derive(Default)]
struct Stream {
    clock: Clock,
    is_non_blocking: bool,
    is_destroyed: bool,
}

#[derive(Default)]
pub struct CudaEvent {
    /// What it follows, and the simulator's time, when it was last recorded.
    pub recorded: Option<(Clock, u64)>,
    pub is_timed: bool,
    pub is_destroyed: bool,
}

pub struct Streams {
    /// What the host has waited for.
    pub host: Clock,
    pub issued: Clock,
    /// What the legacy default stream has to follow: all that the blocking streams follow.
    blocking: Clock,
    streams: Vec<Stream>,
    per_thread: FxHashMap<u64, StreamId>,
    events: Vec<CudaEvent>,
    queries: FxHashMap<u64, (Clock, u32)>,
    /// The program read the time between two events.
    pub has_timed: bool,
}

impl Default for Streams {
    fn default() -> Streams {
        Streams {
            host: Clock::default(),
            issued: Clock::default(),
            blocking: Clock::default(),
            streams: vec![Stream::default()],
            per_thread: FxHashMap::default(),
            events: Vec::new(),
            queries: FxHashMap::default(),
            has_timed: false,
        }
    }
}

impl Streams {
    /// Returns its handle.
    pub fn create(&mut self, is_non_blocking: bool) -> u64 {
        self.streams.push(Stream { is_non_blocking, ..Stream::default() });
        FIRST_STREAM_HANDLE + self.streams.len() as u64 - 1
    }

    pub fn find(&mut self, handle: u64, thread: u64) -> CallResult<StreamId> {
        if handle < PER_THREAD_HANDLE {
            return Ok(LEGACY);
        }
        if handle == PER_THREAD_HANDLE {
            return Ok(*self.per_thread.entry(thread).or_insert_with(|| {
                self.streams.push(Stream::default());
                self.streams.len() - 1
            }));
        }
        let id = handle.wrapping_sub(FIRST_STREAM_HANDLE) as usize;
        check_handle("stream", self.streams.get(id).map(|stream| stream.is_destroyed))?;
        Ok(id)
    }

    pub fn destroy(&mut self, handle: u64, thread: u64) -> CallResult {
        if handle <= PER_THREAD_HANDLE {
            return Err(
                CudaStatus::INVALID_HANDLE.because("the default stream cannot be destroyed")
            );
        }
        let id = self.find(handle, thread)?;
        self.streams[id].is_destroyed = true;
        self.streams[id].clock = Clock::default();
        Ok(())
    }

    pub fn is_non_blocking(&self, id: StreamId) -> bool {
        self.streams[id].is_non_blocking
    }

    /// Whether the two are the default stream and one that it does not wait for.
    pub fn is_default_and_non_blocking(&self, pair: [StreamId; 2]) -> bool {
        pair.contains(&LEGACY) && pair.into_iter().any(|id| self.is_non_blocking(id))
    }

    /// Makes the stream follow `more`, and returns all that its next work follows. The legacy
    /// default stream and the blocking streams wait for each other.
    pub fn advance(&mut self, id: StreamId, more: &Clock) -> &Clock {
        let mut clock = std::mem::take(&mut self.streams[id].clock);
        clock.join(more);
        clock.join(&self.host);
        if !self.is_non_blocking(id) {
            clock.join(if id == LEGACY { &self.blocking } else { &self.streams[LEGACY].clock });
            self.blocking.join(&clock);
        }
        self.streams[id].clock = clock;
        &self.streams[id].clock
    }

    /// What the host has waited for once it has waited for the stream. An idle stream of its own
    /// holds nothing that would wait for the default one.
    pub fn contents(&mut self, id: StreamId) -> Clock {
        match id {
            LEGACY => self.advance(id, &Clock::default()).clone(),
            _ => self.streams[id].clock.clone(),
        }
    }

    /// Counts a query of a stream or an event, and returns how many there have been since its
    /// work was last known to be done.
    pub fn count_query(&mut self, handle: u64, work: &Clock) -> u32 {
        let (known, count) = self.queries.entry(handle).or_default();
        if self.host.covers_all(known) {
            (*known, *count) = (work.clone(), 0);
        }
        *count += 1;
        *count
    }

    /// Adds work to a stream, and returns it with all that it follows.
    pub fn issue(&mut self, stream: StreamId) -> (WorkId, &Clock) {
        let counts = &mut self.issued.0;
        counts.resize(counts.len().max(stream + 1), 0);
        counts[stream] += 1;
        let work = WorkId { stream, number: counts[stream] };
        let mut own = Clock(vec![0; stream]);
        own.0.push(work.number);
        (work, self.advance(stream, &own))
    }

    /// Returns its handle.
    pub fn create_event(&mut self, is_timed: bool) -> u64 {
        self.events.push(CudaEvent { is_timed, ..CudaEvent::default() });
        FIRST_EVENT_HANDLE + self.events.len() as u64 - 1
    }

    pub fn event(&mut self, handle: u64) -> CallResult<&mut CudaEvent> {
        let id = handle.wrapping_sub(FIRST_EVENT_HANDLE) as usize;
        check_handle("event", self.events.get(id).map(|event| event.is_destroyed))?;
        Ok(&mut self.events[id])
    }
}

/// CUDA follows a handle unchecked, so on a GPU these mostly crash.
fn check_handle(what: &str, is_destroyed: Option<bool>) -> CallResult {
    match is_destroyed {
        Some(false) => Ok(()),
        Some(true) => Err(CudaStatus::INVALID_HANDLE
            .because(format!("the {what} has been destroyed"))
            .of_kind(Kind::UseAfterFree)),
        None => Err(CudaStatus::INVALID_HANDLE.because(format!("the {what} was never created"))),
    }
}
