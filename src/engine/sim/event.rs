//! What the simulator tells its observer: every instruction that a warp issues, then what it does.

use std::ops::Range;

use super::{LaunchShape, Memory, RegionId, Register, Row, Site, WARP_SIZE};
use crate::base::finding::ThreadId;
use crate::engine::ptx::Usage;
use crate::engine::ptx::program::{
    Access, Atomic, Barrier, Collective, Compute, CopyGroups, Exchange, Instruction, MemoryOrder,
    Program, Reg, Scope,
};

pub trait Observer {
    fn observe(&mut self, event: Event, memory: &Memory);

    /// If no observer does, the simulator saves time by leaving out [`Event::Issued`], and
    /// [`Event::Computed`] for the registers that are [plain](Usage::plain).
    fn needs_every_instruction(&self) -> bool {
        true
    }

    /// Asked now and then, with the launch's warp instructions so far.
    fn course(&mut self, _steps: u64) -> Course {
        Course::Continue
    }
}

/// What is to become of a launch. Of two observers' wishes, the later one here holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Course {
    Continue,
    /// Start the grid's last blocks next, the very last first. The launch then ends as halted.
    SkipToEnd,
    Halt,
}

impl<O: Observer> Observer for &mut O {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        (**self).observe(event, memory);
    }

    fn needs_every_instruction(&self) -> bool {
        (**self).needs_every_instruction()
    }

    fn course(&mut self, steps: u64) -> Course {
        (**self).course(steps)
    }
}

/// Watches nothing.
impl Observer for () {
    #[inline(always)]
    fn observe(&mut self, _: Event, _: &Memory) {}

    fn needs_every_instruction(&self) -> bool {
        false
    }
}

impl<A: Observer, B: Observer> Observer for (A, B) {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        self.0.observe(event, memory);
        self.1.observe(event, memory);
    }

    fn needs_every_instruction(&self) -> bool {
        self.0.needs_every_instruction() || self.1.needs_every_instruction()
    }

    fn course(&mut self, steps: u64) -> Course {
        self.0.course(steps).max(self.1.course(steps))
    }
}

impl<O: Observer> Observer for Option<O> {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        if let Some(observer) = self {
            observer.observe(event, memory);
        }
    }

    fn needs_every_instruction(&self) -> bool {
        self.as_ref().is_some_and(O::needs_every_instruction)
    }

    fn course(&mut self, steps: u64) -> Course {
        self.as_mut().map_or(Course::Continue, |observer| observer.course(steps))
    }
}

/// Events come before their effect on registers and memory, except where they say otherwise.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    LaunchStarted(&'a Program, &'a LaunchShape),
    /// However it ended. The regions from this one on were the launch's own, and now go.
    LaunchEnded(RegionId),
    /// The regions are the block's own shared and local memory, which it inherits unwritten.
    BlockStarted(BlockId, &'a Range<RegionId>),
    BlockFinished(BlockId),
    /// Any instruction: a branch, an exit and an arrival at a barrier too. The step has the active
    /// lanes, and the mask those that pass the guard, which for a branch are those that take it.
    Issued(&'a Step<'a>, &'a Instruction, u32),
    /// The register holds the result in the step's lanes, and the operands are still intact.
    Computed(&'a Step<'a>, &'a Compute, &'a Register),
    /// The register gets a value that depends on no data, such as the active mask.
    Defined(&'a Step<'a>, Reg),
    /// The register decides what the lanes do next.
    PredicateRead(&'a Step<'a>, Reg),
    Loaded(&'a Step<'a>, &'a WarpAccess<'a>, Reg),
    Stored(&'a Step<'a>, &'a WarpAccess<'a>, Reg),
    /// Memory is already updated, lowest lane first. The rows are each lane's old and new value.
    Updated(&'a Step<'a>, &'a WarpAccess<'a>, &'a Atomic, &'a Row, &'a Row),
    Printed(&'a Step<'a>, PrintedValue),
    Fenced(&'a Step<'a>, Scope, MemoryOrder),
    CopiesGrouped(&'a Step<'a>, CopyGroups),
    Collective(&'a Step<'a>, &'a WarpCollective<'a>),
    /// A warp arrives at the barrier of this name, and goes on without waiting.
    Arrived(&'a Step<'a>, usize),
    BarrierReleased(&'a BarrierRelease<'a>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockId {
    pub launch: u32,
    pub index: u32,
    /// A small number that no other running block has, for observers to keep state under.
    pub resident_slot: usize,
}

/// A value or a character that a lane's `printf` shows.
#[derive(Clone, Copy)]
pub struct PrintedValue {
    pub lane: usize,
    /// Where it starts.
    pub region: RegionId,
    pub offset: usize,
    pub is_finite: bool,
}

/// Some lanes of one warp, at one instruction.
pub struct Step<'a> {
    pub site: Site,
    /// The instruction's place in the program that was launched.
    pub pc: u32,
    pub block: BlockId,
    pub warp: usize,
    pub mask: u32,
    pub registers: &'a [Register],
    pub usage: &'a [Usage],
    pub program: &'a Program,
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
        self.registers[reg as usize].lane(lane)
    }
}

/// The accesses of a step that fall to one region. The step's mask holds just those lanes.
pub struct WarpAccess<'a> {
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
    pub spread: Spread,
    /// A small number for this warp and instruction, if its addresses are invariant. Otherwise 0.
    pub slot: usize,
    /// It is the very same as the last access with this `slot`.
    pub is_repeat: bool,
}

impl WarpAccess<'_> {
    pub(super) fn unresolved(access: &Access, slot: usize) -> WarpAccess<'_> {
        let offsets = [0; WARP_SIZE];
        WarpAccess {
            access,
            region: 0,
            offsets,
            reach: 0..0,
            valid: 0,
            stray: 0,
            spread: Spread::Scattered,
            slot,
            is_repeat: false,
        }
    }
}

/// How the addresses of an access lie. Only the last can have a stray lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// This many lanes, from lane 0, each just after the one before.
    Contiguous(usize),
    OneAddress,
    /// A whole warp of a block that is 16 threads wide. Each half is contiguous, or has one address.
    Halves {
        are_contiguous: bool,
    },
    Scattered,
}

/// Lanes that met at a shuffle, vote, match, `redux` or `__syncwarp`.
pub struct WarpCollective<'a> {
    pub exchange: Exchange,
    /// Lanes may meet from different instructions.
    pub parts: &'a [Participant],
    /// The mask that they gave.
    pub named: u32,
    /// The lanes of the warp that have not exited.
    pub live: u32,
    /// For a shuffle, the lane that each lane reads.
    pub sources: [u8; WARP_SIZE],
    /// What each lane gets.
    pub results: Row,
}

#[derive(Clone, Copy)]
pub struct Participant {
    pub site: Site,
    pub mask: u32,
    pub collective: Collective,
}

/// A barrier lets its threads go.
pub struct BarrierRelease<'a> {
    pub block: BlockId,
    pub name: usize,
    /// By instruction, in order of their lowest thread.
    pub waiters: &'a [Waiters],
    /// One bit for each of their warps.
    pub waiting_warps: u32,
    /// False for a barrier that names a thread count.
    pub whole_block: bool,
    pub exited: u32,
    pub first_exited: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Waiters {
    pub site: Site,
    pub barrier: Barrier,
    pub count: u32,
    pub first: u32,
    /// One bit for each of their warps.
    pub warps: u32,
}
