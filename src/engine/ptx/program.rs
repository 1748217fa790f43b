//! A kernel ready to run: every operand is a register and every label an index.

use std::sync::Arc;

pub use super::access::{
    Access, Atomic, Intent, MemoryOrder, Scope, Space, Strength, Update, VectorPart,
};
use super::op::{AluOp, Code, Ty};
use super::{Entry, Facts, Usage};
use crate::base::source::Span;

/// An index into a warp's registers. Constants and special registers are registers too.
pub type Reg = u16;

/// Always zero. It pads unused operands.
pub const ZERO: Reg = 0;
/// Takes results that no one reads.
pub const SINK: Reg = 1;

/// How the simulator lays out addresses. Arrays lie far apart, each in the middle of its own
/// slot, so a stray address still says which array it strayed from.
pub mod layout {
    pub const GLOBAL_SLOT_BITS: u32 = 40;
    /// The slots below it are a host process's addresses.
    pub const FIRST_SLOT: u64 = 256;
    pub const SHARED_SLOT_BITS: u32 = 24;
    /// Where shared memory appears among generic addresses.
    pub const SHARED_WINDOW: u64 = 0x7F_FFF0 << GLOBAL_SLOT_BITS;
    pub const LOCAL_WINDOW: u64 = 0x7F_FFF1 << GLOBAL_SLOT_BITS;
    pub const STACK_BASE: u64 = LOCAL_WINDOW + (1 << 30);

    pub const fn global_base(region: usize) -> u64 {
        (2 * (FIRST_SLOT + region as u64) + 1) << (GLOBAL_SLOT_BITS - 1)
    }

    /// Slot 0 stays empty, so that a null pointer belongs to no array.
    pub const fn shared_base(array: usize) -> u64 {
        (2 * array as u64 + 3) << (SHARED_SLOT_BITS - 1)
    }
}

#[derive(Debug)]
pub struct Program {
    pub entry: Entry,
    /// Called functions come first, so that lanes inside a call run before those that skipped it.
    pub code: Vec<Instruction>,
    pub start: u32,
    /// One for each instruction.
    pub places: Vec<Option<Place>>,
    /// One for each register.
    pub usage: Vec<Usage>,
    pub facts: Facts,
    pub presets: Vec<(Reg, Preset)>,
    pub shared: Vec<SharedArray>,
    /// Each thread's local memory, with one frame for each function.
    pub stack_bytes: usize,
    /// The symbol of each function that can call itself, and its frame's bytes.
    pub recursive: Vec<(String, usize)>,
    /// The destinations of `Action::Jump`.
    pub jump_tables: Vec<Vec<Option<u32>>>,
}

impl Program {
    /// Whether the two have the same instructions, constants and shared arrays.
    pub fn does_the_same_as(&self, other: &Program) -> bool {
        self.code == other.code && self.presets == other.presets && self.shared == other.shared
    }
}

/// The innermost line of the user's own code, and the line that it was inlined into.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub span: Span,
    pub caller: Option<Span>,
    /// The instruction itself comes from a toolkit's header, which that line calls.
    pub in_library: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SharedArray {
    pub name: Arc<str>,
    /// `None` for `extern __shared__`, which the launch sizes.
    pub bytes: Option<usize>,
    pub align: usize,
    /// Its place among the declarations, which is the order in which ptxas lays arrays out. `None`
    /// for the memory that the driver reserves.
    pub declared: Option<usize>,
}

/// What a register holds when a thread starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Preset {
    Bits(u64),
    /// The stack pointer: the one preset that instructions change.
    Frame,
    Param {
        index: usize,
        offset: usize,
        ty: Ty,
    },
    ParamAddress(usize),
    /// The address of one of the module's variables.
    Variable(usize),
    ThreadIndex(usize),
    BlockSize(usize),
    BlockIndex(usize),
    GridSize(usize),
    Lane,
    /// The lanes below, at and above this one.
    LaneMask {
        below: bool,
        own: bool,
        above: bool,
    },
    Warp,
    /// The multiprocessor that runs the block, and how many there are.
    Multiprocessor,
    Multiprocessors,
    DynamicSharedBytes,
    /// 32 bits of the address of a cooperative launch's barrier, which is null in any other.
    GridWorkspace {
        shift: u32,
    },
}

impl Preset {
    pub fn is_set_for_each_block(self) -> bool {
        matches!(self, Preset::BlockIndex(_) | Preset::Multiprocessor | Preset::Frame)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub guard: Option<Guard>,
    pub action: Action,
    /// False for the further actions into which the decoder lowers one line of PTX.
    pub starts_line: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Guard {
    pub predicate: Reg,
    pub negated: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Compute(Compute),
    Load {
        access: Access,
        dst: Reg,
    },
    Store {
        access: Access,
        src: Reg,
    },
    Atomic(Atomic),
    Fence(Scope, MemoryOrder),
    CopyGroups(CopyGroups),
    Branch(u32),
    /// Goes to `jump_tables[table][selector]`: a switch, a return or a call through a pointer.
    Jump {
        selector: Reg,
        table: u32,
    },
    Exit,
    Barrier(Barrier),
    Collective(Collective),
    ActiveMask(Reg),
    /// Reads the count of instructions run so far.
    Clock(Reg),
    Sleep,
    Print {
        format: Reg,
        values: Reg,
    },
    FailAssert {
        condition: Reg,
    },
    Trap,
    /// Refused only if a thread reaches it.
    Unsupported(Box<str>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Compute {
    pub op: AluOp,
    pub dst: Reg,
    pub src: [Reg; 4],
}

/// What a thread does about its asynchronous copies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CopyGroups {
    /// Makes a group of those that are in none.
    Commit,
    /// Waits until only this many groups are unfinished.
    Wait { left: usize },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Barrier {
    pub name: Reg,
    /// How many threads take part, if not the whole block.
    pub threads: Option<Reg>,
    /// False for `bar.arrive`.
    pub waits: bool,
    /// It promises that the threads all come to this one instruction, as `__syncthreads()` does.
    pub is_aligned: bool,
    pub poll: Option<Poll>,
}

/// The vote of `__syncthreads_count`, `_and` and `_or`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Poll {
    pub tally: VoteKind,
    pub dst: Reg,
    pub predicate: Reg,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VoteKind {
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

/// An instruction at which the lanes named by `members` meet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Collective {
    pub exchange: Exchange,
    pub members: Reg,
    pub dst: Reg,
    /// The optional second result.
    pub flag: Reg,
    /// The value; then a shuffle's lane and clamp.
    pub src: [Reg; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exchange {
    /// `__syncwarp`
    Sync,
    Shuffle(Shuffle),
    Vote(VoteKind),
    MatchAny(Ty),
    MatchAll(Ty),
    Reduce(AluOp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

impl Action {
    /// What it computes. Any other action gives a move that has no effect.
    pub fn arithmetic(&self) -> Compute {
        match *self {
            Action::Compute(compute) => compute,
            _ => Compute { op: AluOp::new(Code::Mov, Ty::U64), dst: SINK, src: [ZERO; 4] },
        }
    }

    /// Whether it loads or stores a vector's second element, or a later one.
    pub fn continues_vector(&self) -> bool {
        matches!(self, Action::Load { access, .. } | Action::Store { access, .. } if access.vector.index > 0)
    }
}
