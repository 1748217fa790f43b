//! One block's values at each barrier and shuffle, recorded from a real execution.

use crate::base::source::Span;
use crate::base::value::{Type, Value};

/// The block to record. Launches count from 0, refused ones included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TraceTarget {
    pub launch: u32,
    pub block: u32,
    /// The warp whose shuffles are followed.
    pub warp: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trace {
    pub target: TraceTarget,
    pub kernel: String,
    pub threads: u32,
    pub arrays: Vec<Array>,
    /// Each array as the block found it.
    pub start: Vec<Vec<Slot>>,
    pub steps: Vec<TraceStep>,
    /// The block took more steps than a trace keeps.
    pub truncated: bool,
}

/// Where an array's values are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Home {
    /// Slot `t` is what thread `t` offers to a shuffle.
    Lanes,
    Shared,
    Global,
}

/// An array that the block touched.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub name: String,
    pub ty: Type,
    pub home: Home,
    /// The slots that were recorded, ascending. A shared array has all up to the last one touched.
    pub indices: Vec<i64>,
    /// The block touched more of it than a trace keeps.
    pub is_partial: bool,
}

impl Array {
    /// Where slot `index` stands among the recorded ones.
    pub fn position(&self, index: i64) -> Option<usize> {
        self.indices.binary_search(&index).ok()
    }
}

/// The work up to a barrier, a shuffle, a `__syncwarp` that follows a store, or the block's end.
#[derive(Clone, Debug, PartialEq)]
pub struct TraceStep {
    /// What ended it. `None` for the block's end.
    pub barrier: Option<Span>,
    pub end: StepEnd,
    /// The instructions that the block had issued by then.
    pub moment: u32,
    /// In the order in which they ran.
    pub accesses: Vec<SlotAccess>,
    /// Each array as the step left it.
    pub slots: Vec<Vec<Slot>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepEnd {
    Barrier,
    Shuffle,
    /// In a trace of one value through a whole run, each step is a launch.
    Launch(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct SlotAccess {
    pub thread: u32,
    pub array: usize,
    /// Not among the array's indices, for an access that is out of bounds.
    pub slot: i64,
    /// True for stores and atomics.
    pub writes: bool,
    pub span: Option<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    pub value: Value,
    /// No thread has written it.
    pub unwritten: bool,
    /// Its value was computed from unwritten or out-of-bounds memory.
    pub junk: bool,
    /// It holds a constant that is no input, in a run whose result such a constant spoilt.
    pub foreign: bool,
    /// Its value carries inputs, and neither it nor they reach the result.
    pub dropped: bool,
    /// Its value enters the result more than once.
    pub doubled: bool,
    /// Threads raced on it during this step.
    pub contested: bool,
}

impl Slot {
    /// With nothing wrong with it.
    pub fn holding(value: Value) -> Slot {
        Slot {
            value,
            unwritten: false,
            junk: false,
            foreign: false,
            dropped: false,
            doubled: false,
            contested: false,
        }
    }
}
