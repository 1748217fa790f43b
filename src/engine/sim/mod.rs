//! Executes decoded PTX a warp at a time, and tells an [`Observer`] what happened.
//!
//! One step runs one instruction for the lanes of a warp that stand at it. Memory is sequentially
//! consistent: a store is visible to everyone at once. Whether a kernel *relies* on that, or on
//! the order in which warps happen to run, is for the checkers to judge.

mod access;
pub mod alu;
mod arithmetic;
mod barrier;
mod block;
mod collective;
mod event;
mod execute;
mod grid;
mod lanes;
mod launch;
mod memory;
mod placement;
mod printf;
mod progress;
mod recent;
mod region;
mod register;
mod schedule;
mod sites;
mod spin;
mod warp;

pub use event::{
    BarrierRelease, BlockId, Course, Event, Observer, Participant, PrintedValue, Spread, Step,
    Waiters, WarpAccess, WarpCollective,
};
pub use lanes::{
    ALL_LANES, EvenLanes, HALF_WARP, Row, WARP_SIZE, all_lanes_where, blend, for_lanes,
    lane_numbers, lanes, lanes_where, leading_lanes, vectorised,
};
pub use launch::{
    BLOCKS_A_MULTIPROCESSOR, EndlessCause, KernelFault, KernelLimits, LaunchShape,
    MAX_SHARED_BYTES, MAX_STACK_BYTES, MULTIPROCESSORS, Machine, RESERVED_SHARED_BYTES_A_BLOCK,
    SHARED_BYTES_A_MULTIPROCESSOR, Stop, WARPS_A_MULTIPROCESSOR,
};
pub use memory::{Memory, RegionId};
pub use region::{Alignment, Region, Storage};
pub use register::{Pattern, Register};
pub use schedule::is_contended;
pub use sites::{Site, Sites};
