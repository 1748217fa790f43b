//! What the simulator tells its observer: one event for each instruction that a warp runs.

use std::ops::Range;

use super::{Memory, RegionId, Row, Shape, Site, WARP_SIZE};
use crate::finding::ThreadId;
use crate::ptx::Usage;
use crate::ptx::program::{Access, Atomic, Collective, Compute, Exchange, Program, Reg, Scope};

pub trait Observer {
    fn observe(&mut self, event: Event, memory: &Memory);
}

/// Events come before their effect on registers and memory, except where they say otherwise.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    LaunchStarted(&'a Program, &'a Shape),
    /// However it ended. The regions from this one on were the launch's own, and now go.
    LaunchEnded(RegionId),
    /// The regions are the block's own shared and local memory, which it inherits unwritten.
    BlockStarted(BlockId, &'a Range<RegionId>),
    BlockFinished(BlockId),
    Computed(&'a Step<'a>, &'a Compute, &'a Row),
    /// The register gets a value that depends on no data, such as the active mask.
    Defined(&'a Step<'a>, Reg),
    /// The register decides what the lanes do next.
    Consulted(&'a Step<'a>, Reg),
    Loaded(&'a Step<'a>, &'a Touch<'a>, Reg),
    Stored(&'a Step<'a>, &'a Touch<'a>, Reg),
    /// Memory is already updated, lowest lane first. The rows are each lane's old and new value.
    Updated(&'a Step<'a>, &'a Touch<'a>, &'a Atomic, &'a Row, &'a Row),
    Fenced(&'a Step<'a>, Scope),
    Met(&'a Step<'a>, &'a Meeting<'a>),
    Released(&'a Release<'a>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockId {
    pub launch: u32,
    pub index: u32,
    /// A small number that no other running block has, for observers to keep state under.
    pub seat: usize,
}

/// Some lanes of one warp, at one instruction.
pub struct Step<'a> {
    pub site: Site,
    pub block: BlockId,
    pub warp: usize,
    pub mask: u32,
    pub registers: &'a [Row],
    pub usage: &'a [Usage],
}

impl Step<'_> {
    pub fn thread(&self, lane: usize) -> ThreadId {
        ThreadId {
            launch: self.block.launch,
            block: self.block.index,
            thread: (self.warp * WARP_SIZE + lane) as u32,
        }
    }

    pub fn value(&self, reg: Reg, lane: usize) -> u64 {
        self.registers[reg as usize][lane]
    }
}

/// The accesses of a step that fall to one region. The step's mask holds just those lanes.
pub struct Touch<'a> {
    pub access: &'a Access,
    pub region: RegionId,
    /// In bytes from the region's start.
    pub offsets: [i64; WARP_SIZE],
    /// The bytes that the lanes reached for.
    pub reach: Range<i64>,
    /// The lanes whose access took place. The others load junk and store nothing.
    pub valid: u32,
    /// The lanes that are out of bounds or misaligned.
    pub stray: u32,
}

/// Lanes that met at a shuffle, vote, match, `redux` or `__syncwarp`.
pub struct Meeting<'a> {
    pub exchange: Exchange,
    /// Lanes may meet from different instructions.
    pub parts: &'a [Part],
    /// The mask that they gave.
    pub named: u32,
    /// The lanes of the warp that have not exited.
    pub live: u32,
    /// For a shuffle, the lane that each lane reads.
    pub sources: [u8; WARP_SIZE],
}

#[derive(Clone, Copy)]
pub struct Part {
    pub site: Site,
    pub mask: u32,
    pub collective: Collective,
}

/// A barrier lets its threads go.
pub struct Release<'a> {
    pub block: BlockId,
    /// By instruction, in order of their lowest thread.
    pub waiters: &'a [Waiters],
    /// False for a barrier that names a thread count.
    pub whole_block: bool,
    pub exited: u32,
    pub first_exited: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Waiters {
    pub site: Site,
    pub count: u32,
    pub first: u32,
}
