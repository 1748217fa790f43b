//! What is remembered of an access, and which pairs of accesses conflict.

use crate::base::finding::ThreadId;
use crate::engine::ptx::program::{Intent, Scope, Strength};
use crate::engine::sim::{Site, Step, WARP_SIZE};

/// One lane's access: the number of the warp's access, and the lane. Zero is no access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(pub u32);

impl Stamp {
    pub fn new(time: u32, lane: usize) -> Stamp {
        Stamp(time * WARP_SIZE as u32 + lane as u32)
    }

    pub fn time(self) -> u32 {
        self.0 / WARP_SIZE as u32
    }

    pub fn lane(self) -> usize {
        self.0 as usize % WARP_SIZE
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessRole {
    Read,
    Write,
    Update,
    /// An atomic whose thread looks at the old value.
    Ticket,
}

/// One access by a warp.
#[derive(Clone, Copy, Debug)]
pub struct LoggedAccess {
    pub site: Site,
    pub block: u32,
    /// If its lanes share one address, those lanes: one stamp then stands for all. Otherwise none.
    pub together: u32,
    pub warp: u8,
    pub role: AccessRole,
    pub strength: Strength,
    pub intent: Intent,
}

impl LoggedAccess {
    /// The lanes that one of its stamps stands for.
    #[inline(always)]
    pub fn lanes(&self, stamp: Stamp) -> u32 {
        self.together | 1 << stamp.lane()
    }

    /// Those of its `valid` lanes that get a stamp.
    #[inline(always)]
    pub fn stamped_lanes(&self, valid: u32) -> u32 {
        if self.together == 0 { valid } else { 1 << valid.trailing_zeros() }
    }

    pub fn thread(&self, lane: usize, step: &Step) -> ThreadId {
        let thread = (usize::from(self.warp) * WARP_SIZE + lane) as u32;
        ThreadId { launch: step.block.launch, block: self.block, thread }
    }

    /// A plain or volatile store.
    pub fn overwrites(&self) -> bool {
        self.role == AccessRole::Write && !matches!(self.strength, Strength::Atomic(_))
    }

    /// A read that may be served from a register or a cache.
    pub fn is_weak_read(&self) -> bool {
        self.role == AccessRole::Read && self.strength == Strength::Plain
    }

    /// Whether its thread learns from it that the strong writes before it have happened.
    pub fn observes(&self) -> bool {
        match (self.role, self.strength) {
            (AccessRole::Ticket, _) => true,
            (AccessRole::Read, Strength::Volatile) => self.intent != Intent::Data,
            (AccessRole::Read, Strength::Atomic(_)) => self.intent != Intent::Guess,
            _ => false,
        }
    }

    /// Whether the two conflict with the same accesses.
    pub fn is_like(&self, other: &LoggedAccess) -> bool {
        (self.role, self.strength, self.intent) == (other.role, other.strength, other.intent)
    }

    /// How much it takes to order this before what follows `later`.
    pub fn distance(&self, later: &LoggedAccess) -> u8 {
        if self.block != later.block { 2 } else { u8::from(self.warp != later.warp) }
    }

    /// Whether the two would race if nothing ordered them.
    #[inline(always)]
    pub fn conflicts_with(&self, other: &LoggedAccess) -> bool {
        match (self.strength, other.strength) {
            _ if self.role == AccessRole::Read && other.role == AccessRole::Read => false,
            (Strength::Plain, _) | (_, Strength::Plain) => true,
            (Strength::Atomic(one), Strength::Atomic(two)) => {
                one.min(two) == Scope::Block && self.block != other.block
            }
            _ if self.overwrites() => !other.expects(self),
            _ if other.overwrites() => !self.expects(other),
            _ => false,
        }
    }

    /// Whether it is meant to run at the same time as a volatile store.
    fn expects(&self, store: &LoggedAccess) -> bool {
        match (self.intent, self.role, self.strength) {
            (Intent::Poll, ..) => true,
            (Intent::Test, ..) => store.intent == Intent::Flag,
            (Intent::Data, AccessRole::Read, Strength::Atomic(_)) => true,
            _ => false,
        }
    }
}
