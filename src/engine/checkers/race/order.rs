//! The log of a launch's accesses, and whether one of them precedes what a thread does now.

use std::sync::Arc;

use super::access::{AccessRole, LoggedAccess, Stamp};
use super::block::BlockOrder;
use super::exchanges::Exchanges;
use super::limits::SearchLimits;
use super::locks::{Locks, Passage};
use super::release::{Address, ChannelId, ChannelKey, Channels, SparseClock};
use crate::engine::ptx::program::{Action, Intent, MemoryOrder, Program, Scope};
use crate::engine::sim::{BlockId, LaunchShape, RegionId, Step, lanes};

/// Past this many accesses in one launch, the earlier ones are forgotten.
const MAX_ENTRIES: usize = 1 << 24;
/// Stamps keep five bits for the lane, and leave the top one free.
const LATEST_START: u32 = (1 << 26) - MAX_ENTRIES as u32 - 1;

/// How far a release must have come for an access to follow it.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// Seen, though its fence covered only another block; or waited for, though it had no fence.
    Meant,
    Seen,
    Acquired,
}

#[derive(Default)]
pub struct Order {
    /// The accesses after the first `forgotten`, which precede everything.
    entries: Vec<LoggedAccess>,
    forgotten: u32,
    warps: usize,
    residents: Vec<BlockOrder>,
    channels: Channels,
    /// Whether global memory needs channels for single blocks.
    has_block_scope: bool,
    /// Whether what looks like a flag and its test may be data, behind a signal that is waited for.
    has_flags_and_polls: bool,
    pub locks: Locks,
    pub exchanges: Exchanges,
    pub limits: SearchLimits,
}

impl Order {
    fn first(&self) -> u32 {
        self.forgotten + 1
    }

    pub fn now(&self) -> u32 {
        self.first() + self.entries.len() as u32
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() >= MAX_ENTRIES
    }

    /// Returns true if the numbers start again, so that every stamp must be dropped.
    pub fn forget(&mut self) -> bool {
        let starts_again = self.now() > LATEST_START;
        self.forgotten = if starts_again { 0 } else { self.now() - 1 };
        self.entries.clear();
        self.channels = Channels::default();
        self.locks = Locks::default();
        self.exchanges = Exchanges::default();
        self.limits.renew();
        let now = self.now();
        self.residents.fill_with(|| BlockOrder::new(now, self.warps));
        starts_again
    }

    pub fn start_launch(&mut self, program: &Program, shape: &LaunchShape) {
        self.warps = shape.warps();
        self.residents.clear();
        self.has_block_scope = program.code.iter().any(|line| match &line.action {
            Action::Fence(scope, _) => *scope == Scope::Block,
            action => action.access().is_some_and(|access| {
                access.order != MemoryOrder::RELAXED && access.scope() == Scope::Block
            }),
        });
        let accesses = program.code.iter().filter_map(|line| line.action.access());
        let has = |intent| accesses.clone().any(|access| access.intent == intent);
        self.has_flags_and_polls = [Intent::Flag, Intent::Test, Intent::Poll].into_iter().all(has);
    }

    /// Whether it keeps what signals were [meant](Need::Meant) to release.
    pub fn keeps_meant(&self) -> bool {
        self.has_block_scope || self.has_flags_and_polls
    }

    pub fn start_block(&mut self, block: BlockId) {
        if self.residents.len() <= block.resident_slot {
            self.residents.resize_with(block.resident_slot + 1, BlockOrder::default);
        }
        self.residents[block.resident_slot] = BlockOrder::new(self.now(), self.warps);
    }

    /// A running block's order, and the time.
    #[inline]
    pub fn block(&mut self, block: BlockId) -> (&mut BlockOrder, u32) {
        let now = self.now();
        (&mut self.residents[block.resident_slot], now)
    }

    /// Returns the access's time.
    #[inline]
    pub fn record(&mut self, entry: LoggedAccess) -> u32 {
        self.entries.push(entry);
        self.now() - 1
    }

    #[inline(always)]
    pub fn entry(&self, stamp: Stamp) -> &LoggedAccess {
        &self.entries[(stamp.time() - self.first()) as usize]
    }

    /// The stamp below which accesses precede all that the block does now, and the one below which
    /// they belong to an earlier life of the memory.
    #[inline(always)]
    pub fn horizons(&self, block: BlockId, is_shared: bool) -> (Stamp, Stamp) {
        let resident = &self.residents[block.resident_slot];
        let from = |time: u32| Stamp::new(if is_shared { time } else { self.first() }, 0);
        (from(resident.barrier), from(resident.started))
    }

    /// The lanes of an earlier access that do not precede what `lane` does now.
    #[inline(always)]
    pub fn unordered(&self, earlier: Stamp, step: &Step, lane: usize, need: Need) -> u32 {
        let authors = self.unordered_in_block(earlier, (step.block, step.warp), lane);
        if authors == 0 || self.channels.is_empty() {
            return authors;
        }
        self.unreleased(earlier, authors, step, lane, need, &[])
    }

    #[inline(always)]
    pub fn unordered_in_block(
        &self,
        earlier: Stamp,
        (block, warp): (BlockId, usize),
        lane: usize,
    ) -> u32 {
        let entry = self.entry(earlier);
        let authors = entry.lanes(earlier);
        if entry.block != block.index {
            return authors;
        }
        let resident = &self.residents[block.resident_slot];
        authors & !resident.preceding((entry, earlier.time()), authors, warp, lane)
    }

    /// The channels that a lane knows of.
    fn known(
        &self,
        step: &Step,
        lane: usize,
        need: Need,
    ) -> impl Iterator<Item = (ChannelId, u32)> + Clone {
        let resident = &self.residents[step.block.resident_slot];
        let known = resident.knowledge_of(step.thread(lane).thread).flat_map(move |knowledge| {
            if need == Need::Acquired { &knowledge.acquired } else { &knowledge.seen }.iter()
        });
        known.filter(move |(channel, _)| channel.scope.is_none() == (need == Need::Meant))
    }

    /// Those of `authors` whose part in an access reaches `lane` by no address but those `without`.
    #[inline(never)]
    pub fn unreleased(
        &self,
        earlier: Stamp,
        authors: u32,
        step: &Step,
        lane: usize,
        need: Need,
        without: &[Address],
    ) -> u32 {
        let access = (self.entry(earlier), earlier.time());
        self.channels.unreleased(
            self.known(step, lane, need),
            access,
            authors,
            without,
            &self.limits,
        )
    }

    /// Whether a lane would not have heard of an access but for these addresses.
    pub fn hangs_on(
        &self,
        addresses: &[Address],
        earlier: Stamp,
        step: &Step,
        lane: usize,
    ) -> bool {
        self.unreleased(earlier, 1 << earlier.lane(), step, lane, Need::Seen, addresses) != 0
    }

    /// Whether the writes to an address have released an access to the threads of a block.
    pub fn is_released(&self, stamp: Stamp, address: Address, block: u32) -> bool {
        let keys =
            [Scope::Block, Scope::Device].map(|it| ChannelKey::new(address, Some(it), block));
        let known = keys.iter().filter_map(|&key| self.channels.read(key));
        let access = (self.entry(stamp), stamp.time());
        self.channels.unreleased(known, access, 1 << stamp.lane(), &[], &self.limits) == 0
    }

    /// The locks at which an earlier access and what `lane` does now took turns, and for each
    /// whether both had fenced.
    pub fn shared_locks(&self, earlier: Stamp, step: &Step, lane: usize) -> Vec<(Address, bool)> {
        let author = self.entry(earlier).thread(earlier.lane(), step);
        let sides = [(author, earlier.time()), (step.thread(lane), self.now() - 1)];
        let addresses = self.known(step, lane, Need::Seen).map(|(it, _)| self.channels.address(it));
        let mut locks: Vec<(Address, bool)> = addresses
            .filter_map(|lock| Some((lock, self.locks.are_fenced(lock, sides, &self.limits)?)))
            .collect();
        locks.sort_unstable();
        locks.dedup();
        locks
    }

    /// Tells the locks of a fence or a meeting.
    #[inline]
    pub fn pass(&mut self, block: BlockId, warps: u32, lanes: u32, fence: Option<Scope>) {
        if !self.locks.is_empty() {
            self.locks.pass(block.index, self.now(), Passage { warps, lanes, fence });
        }
    }

    /// Whether all that could race with an old access would race with the new one too.
    #[inline]
    pub fn is_superseded(
        &self,
        old: Stamp,
        new: &LoggedAccess,
        stamp: Stamp,
        block: BlockId,
    ) -> bool {
        let entry = self.entry(old);
        if entry.block != new.block || !entry.is_like(new) {
            return false;
        }
        let is_repeated = entry.warp == new.warp && entry.lanes(old) & !new.lanes(stamp) == 0;
        is_repeated
            || !entry.observes()
                && self.unordered_in_block(old, (block, new.warp.into()), stamp.lane()) == 0
    }

    /// Whether a warp has shuffled or voted since one of its own accesses.
    pub fn has_exchanged_since(&self, earlier: Stamp, step: &Step) -> bool {
        let entry = self.entry(earlier);
        (entry.block, usize::from(entry.warp)) == (step.block.index, step.warp)
            && self.exchanges.any_since(earlier.time(), step)
    }

    /// A strong access sees what was released to its address, and may release more. `scope` is that
    /// of its own `order`.
    pub fn communicate(
        &mut self,
        step: &Step,
        entry: &LoggedAccess,
        (order, scope): (MemoryOrder, Scope),
        (region, is_shared): (RegionId, bool),
        offsets: &[i64],
        mask: u32,
    ) {
        let (now, keeps_meant) = (self.now(), self.keeps_meant());
        let resident = &mut self.residents[step.block.resident_slot];
        let releases = order.releases || self.has_flags_and_polls && !is_shared;
        let is_idle = resident.private.is_empty() && resident.common.is_empty() && !releases;
        if is_idle && self.channels.is_empty() || entry.intent == Intent::Guess {
            return;
        }
        let scopes: &[Option<Scope>] = match (is_shared, keeps_meant) {
            (true, _) => &[Some(Scope::Block)],
            (false, false) => &[Some(Scope::Device)],
            (false, true) => &[Some(Scope::Block), Some(Scope::Device), None],
        };
        for lane in lanes(mask) {
            let thread = step.thread(lane);
            let key = |scope| ChannelKey::new((region, offsets[lane]), scope, thread.block);
            if entry.role != AccessRole::Read {
                let own = releases.then(|| Arc::new(resident.past_of(thread.thread, now)));
                let known = resident.knowledge_of(thread.thread);
                for &channel in scopes {
                    let wanted = channel.unwrap_or(Scope::Block);
                    if entry.role == AccessRole::Write {
                        let seen = |id| known.clone().map(|it| it.seen.get(id)).max().unwrap_or(0);
                        self.channels.overwrite(key(channel), thread, seen);
                    }
                    let fenced = known.clone().filter_map(|knowledge| knowledge.fenced(wanted));
                    let own = own
                        .iter()
                        .filter(|_| channel.is_none() || order.releases && wanted <= scope);
                    for release in fenced.chain(own) {
                        self.channels.release(key(channel), thread, now, release);
                    }
                }
            }
            // It sees its own release too, which it may pass on to its warp.
            if matches!(entry.role, AccessRole::Read | AccessRole::Ticket) || order.acquires {
                let mut seen = SparseClock::default();
                let sees_meant = self.has_block_scope || entry.intent == Intent::Poll;
                let heard = scopes.iter().filter(|scope| scope.is_some() || sees_meant);
                let read = heard.filter_map(|&scope| self.channels.read(key(scope)));
                for (channel, length) in read {
                    resident.private.entry(thread.thread).or_default().seen.raise(channel, length);
                    if order.acquires {
                        seen.raise(channel, length);
                    }
                }
                if let Some(own) = resident.private.get_mut(&thread.thread) {
                    own.acquire(&seen, scope);
                }
            }
        }
    }
}
