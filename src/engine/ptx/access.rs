//! What an instruction asks of memory.

use super::op::{AluOp, Ty};
use super::program::Reg;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Global, constant, local or shared, as the address says.
    Generic,
    /// Its addresses are generic.
    Global,
    /// Constant memory or a parameter. Its addresses are generic.
    Constant,
    /// A 32-bit address.
    Shared,
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Block,
    Device,
}

impl Scope {
    /// The narrowest that holds threads of these two blocks.
    pub fn between(one: u32, other: u32) -> Scope {
        if one == other { Scope::Block } else { Scope::Device }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Plain,
    Volatile,
    /// Atomic among the threads of a scope.
    Atomic(Scope),
}

/// Whether a fence or an atomic access orders what comes after it, and what came before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryOrder {
    pub acquires: bool,
    pub releases: bool,
}

impl MemoryOrder {
    pub const RELAXED: MemoryOrder = MemoryOrder { acquires: false, releases: false };
}

/// What an access is for, by its modifiers or by what the program does round it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    Data,
    /// `__ldg`: a read of memory that the launch promises never to write.
    ReadOnly,
    /// `__ldcg`: a plain read that asks to skip the multiprocessor's cache.
    Uncached,
    /// The write of a `cp.async`, which may happen at any time until its thread waits for it.
    AsyncCopy,
    /// A read for which a stale value costs only time, since an atomic checks it and it
    /// decides nothing else: the first guess of a compare-and-swap loop, or the look in
    /// `if (x > *best) atomicMax(best, x)`.
    Guess,
    /// A strong read that a loop repeats until it likes the value.
    Poll,
    /// Any other volatile read that decides a branch, in its thread or in its block.
    Test,
    /// A volatile store of a value that comes from no memory.
    Flag,
}

/// One scalar access. A vector access becomes one for each element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Access {
    pub space: Space,
    pub base: Reg,
    pub offset: i64,
    pub ty: Ty,
    pub vector: VectorPart,
    pub strength: Strength,
    pub order: MemoryOrder,
    pub intent: Intent,
}

/// Which element of which size of vector an access is. The hardware moves them all at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorPart {
    pub index: u8,
    pub len: u8,
}

impl VectorPart {
    pub const SCALAR: VectorPart = VectorPart { index: 0, len: 1 };
}

impl Access {
    pub fn plain(space: Space, (base, offset): (Reg, i64), ty: Ty) -> Access {
        Access {
            space,
            base,
            offset,
            ty,
            vector: VectorPart::SCALAR,
            strength: Strength::Plain,
            order: MemoryOrder::RELAXED,
            intent: Intent::Data,
        }
    }

    /// The threads among which its `order` holds.
    pub fn scope(&self) -> Scope {
        if let Strength::Atomic(scope) = self.strength { scope } else { Scope::Device }
    }

    /// The bytes that the whole instruction moves for each lane: 16 for a `float4`.
    pub fn width(&self) -> usize {
        self.ty.bytes() * usize::from(self.vector.len)
    }

    /// What the address must be a multiple of.
    pub fn align(&self) -> u8 {
        (if self.vector.index == 0 { self.width() } else { self.ty.bytes() }) as u8
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Atomic {
    pub access: Access,
    pub update: Update,
    pub dst: Reg,
    pub operand: Reg,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    Apply(AluOp),
    Increment,
    Decrement,
    Exchange,
    CompareAndSwap { expected: Reg },
}
