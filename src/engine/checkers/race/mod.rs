//! Data races, judged by the PTX memory model and never by the order in which things happened to run.
//!
//! Two accesses to one element race if one writes, they are not both atomic, and neither precedes
//! the other. An access precedes:
//!
//! - what its own thread does later, and all that later kernels do;
//! - what follows a barrier or a `__syncwarp`, in the threads that took part;
//! - what follows an *acquire* of a *release* that it precedes. A release is a fence and then a
//!   strong (atomic or volatile) write. An acquire is a strong read of that write and then a fence.
//!   Both fences must have a scope that holds both threads;
//! - if it is a strong write, whatever follows a strong read of it;
//! - if it is a load, a write in its warp whose value, address or execution [depends](exchanges) on
//!   it, since no value comes out of thin air.
//!
//! Lockstep, and an atomic with no fence, order nothing, and a shuffle nothing else. A write and a
//! read through the read-only cache conflict in any order, and an asynchronous copy precedes nothing
//! until its thread has waited for it.
//!
//! This is stricter than the ISA in three ways:
//!
//! - There, volatile accesses never race, which would pass a lost update. Here they are atomic only
//!   where they signal, as [`Intent`] tells.
//! - Even so, a strong read races with a write that a signal was meant to release to it, if the
//!   fence between them is too narrow, or is missing though the reader waited for the signal.
//! - A [lock](locks) orders two of its holders only if it would in either order: each must fence
//!   after taking it and before giving it back.
//!
//! It is more lenient in four, on each of which NVIDIA's own code relies:
//!
//! - Locks apart, the reader's fence is needed only before a plain read, which alone can be stale.
//! - A fence and its strong access may be in two threads that a barrier joins.
//! - A lane may tell its warp by a shuffle what it has read or acquired.
//! - A read that is only a [guess](Intent::Guess) counts as atomic.
//!
//! Most accesses need no check: see [`uses`] for global memory, and [`backlog`] for shared.
//!
//! Every access is kept that could race where no later one would, so no race of a run is missed,
//! short of the [`limits`]. Past those, none is invented, and [`Races::limits_reached`] says so. A
//! race that the run's order of turns hides, as when data is used both inside a lock and after it,
//! needs another schedule.

mod access;
mod backlog;
mod block;
mod check;
mod copies;
mod exchanges;
mod history;
mod limits;
mod locks;
mod log;
mod order;
mod release;
mod report;
mod uses;

use std::ops::Range;
use std::sync::Arc;

use access::{AccessRole, LoggedAccess, Stamp};
use backlog::{Backlog, Postponed, Precedents};
use check::CheckedAccess;
use copies::{CopiedWord, PendingCopies};
use history::{History, Lists};
use limits::Limit;
use log::RaceLog;
use order::Order;
use uses::{ArrayUses, Exposure};

use super::shadow::Shadows;
use crate::base::finding::Finding;
use crate::engine::ptx::op::Code;
use crate::engine::ptx::program::{
    Action, Atomic, CopyGroups, Exchange, Intent, Reg, Scope, Strength, Update,
};
use crate::engine::sim::{
    ALL_LANES, BarrierRelease, BlockId, Event, LaunchShape, Memory, Observer, RegionId, Row, Site,
    Sites, Spread, Step, Storage, WarpAccess, WarpCollective, lanes,
};

#[derive(Default)]
pub struct Races {
    /// Every access is checked. Lanes that read one address still share a stamp, since that decides
    /// which of them a finding names, and how many races it counts.
    pub is_lane_by_lane: bool,
    order: Order,
    histories: Shadows<History>,
    uses: ArrayUses,
    /// For each resident block, one for each of its regions, and the first of those.
    backlogs: Vec<(RegionId, Vec<Backlog>)>,
    /// False if a barrier does not settle all that came before it.
    may_postpone: bool,
    precedents: Precedents,
    lists: Lists,
    copies: PendingCopies,
    shape: Option<LaunchShape>,
    found: RaceLog,
}

impl Observer for Races {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::LaunchStarted(program, shape) => {
                self.order.start_launch(program, shape);
                self.forget_all();
                self.lists.keeps_all = program.facts.orders_some_threads;
                self.lists.keeps_lanes = program.facts.has_shuffle || program.facts.has_vote;
                self.shape = Some(*shape);
                self.uses = ArrayUses::default();
                self.backlogs.clear();
                self.precedents = Precedents::default();
                let copies = |action: &Action| {
                    action.access().is_some_and(|access| access.intent == Intent::AsyncCopy)
                };
                self.may_postpone =
                    !self.is_lane_by_lane && !program.code.iter().any(|it| copies(&it.action));
            }
            Event::LaunchEnded(first_own) => {
                self.histories.regions.truncate(first_own);
                self.uses.regions().for_each(|region| self.histories.forget(region));
            }
            Event::BlockStarted(block, regions) => self.start_block(block, regions),
            Event::Loaded(step, warp_access, _) => {
                self.access(step, warp_access, AccessRole::Read, None, memory);
                if warp_access.access.strength != Strength::Plain {
                    self.use_locks(step, warp_access, LockUse::Load, memory);
                }
            }
            Event::Stored(step, warp_access, src) => {
                self.access(step, warp_access, AccessRole::Write, Some(src), memory);
                if warp_access.access.strength != Strength::Plain {
                    self.use_locks(step, warp_access, LockUse::Store, memory);
                }
            }
            Event::Updated(step, warp_access, atomic, old, new) => {
                let is_read = step.usage[atomic.dst as usize].read;
                let role = if is_read { AccessRole::Ticket } else { AccessRole::Update };
                self.access(step, warp_access, role, None, memory);
                self.use_locks(step, warp_access, LockUse::Update(atomic, old, new), memory);
            }
            Event::Fenced(step, scope, order) => {
                self.catch_up(step.block, memory);
                let (block, now) = self.order.block(step.block);
                for lane in lanes(step.mask) {
                    block.fence(step.thread(lane).thread, scope, order, now);
                }
                if order.acquires {
                    self.order.pass(step.block, 1 << step.warp, step.mask, Some(scope));
                }
            }
            Event::Collective(step, warp_op) => {
                self.catch_up(step.block, memory);
                self.meet_in_warp(step, warp_op)
            }
            Event::Arrived(step, name) => {
                self.catch_up(step.block, memory);
                let (block, now) = self.order.block(step.block);
                block.arrive(name, step.warp, now);
            }
            Event::BarrierReleased(release) => self.meet_at_barrier(release, memory),
            Event::CopiesGrouped(step, groups) => self.group_copies(step, groups, memory),
            _ => {}
        }
    }
}

impl Races {
    pub fn new(watched: Option<(u32, u32)>) -> Races {
        Races { found: RaceLog { watched, ..RaceLog::default() }, ..Races::default() }
    }

    fn forget_all(&mut self) {
        self.lists.clear();
        self.found.unless_released.clear();
        if self.order.forget() {
            self.histories = Shadows::default();
        }
        self.backlogs.iter_mut().flat_map(|(_, own)| own).for_each(Backlog::close);
    }

    fn start_block(&mut self, block: BlockId, regions: &Range<RegionId>) {
        self.order.start_block(block);
        self.copies.forget(block);
        self.backlogs
            .resize_with(self.backlogs.len().max(block.resident_slot + 1), Default::default);
        let (first, backlogs) = &mut self.backlogs[block.resident_slot];
        *first = regions.start;
        backlogs.resize_with(regions.len(), Backlog::default);
        backlogs.iter_mut().for_each(Backlog::restart);
    }

    fn meet_in_warp(&mut self, step: &Step, warp_op: &WarpCollective) {
        self.order.pass(step.block, 1 << step.warp, step.mask, None);
        let (block, now) = self.order.block(step.block);
        if warp_op.exchange != Exchange::Sync {
            block.exchange(step.warp, step.mask);
            let barrier = block.barrier;
            return self.order.exchanges.note(step, warp_op, barrier, now);
        }
        // Lanes that the mask names have made all their accesses, if they have exited.
        let present = step.mask | warp_op.named & !warp_op.live;
        let is_whole = self.shape.is_some_and(|shape| shape.lanes_of(step.warp) & !present == 0);
        block.sync_lanes(step.warp, present, is_whole, now);
    }

    fn meet_at_barrier(&mut self, release: &BarrierRelease, memory: &Memory) {
        self.order.pass(release.block, release.waiting_warps, ALL_LANES, None);
        let (block, now) = self.order.block(release.block);
        if release.whole_block || release.waiting_warps.count_ones() as usize == block.warps.len() {
            block.sync_all(now);
            self.backlogs[release.block.resident_slot].1.iter_mut().for_each(Backlog::restart);
        } else {
            self.catch_up(release.block, memory);
            let (block, now) = self.order.block(release.block);
            block.sync_warps(release.name, release.waiting_warps, now);
        }
    }

    #[inline(always)]
    fn backlog(&mut self, block: BlockId, region: RegionId) -> &mut Backlog {
        let (first, backlogs) = &mut self.backlogs[block.resident_slot];
        &mut backlogs[region - *first]
    }

    /// Some of the block's threads are about to be ordered, so the time of each access matters.
    #[inline]
    fn catch_up(&mut self, block: BlockId, memory: &Memory) {
        let (first, backlogs) = &self.backlogs[block.resident_slot];
        for region in *first..first + backlogs.len() {
            if !self.backlog(block, region).is_fresh() {
                self.backlog(block, region).close();
                self.enter_backlog(block, region, memory);
            }
        }
    }

    /// Moves an array's backlog into its histories.
    fn enter_backlog(&mut self, block: BlockId, region: RegionId, memory: &Memory) {
        let (first, backlogs) = &mut self.backlogs[block.resident_slot];
        let (settled, _) = self.order.horizons(block, true);
        let backlog = &mut backlogs[region - *first];
        for &Postponed { entry, width, valid, ref offsets, .. } in
            backlog.accesses(&self.precedents)
        {
            let (entry, width) = (LoggedAccess { block: block.index, ..entry }, width.into());
            let time = self.order.record(entry);
            let shadow = self.histories.fitted(region, width, memory);
            for lane in lanes(entry.stamped_lanes(valid)) {
                for history in shadow.element_mut(offsets[lane] as usize, width) {
                    let new = (&entry, Stamp::new(time, lane));
                    self.lists.remember(history, new, block, settled, &self.order);
                }
            }
        }
        backlog.clear();
    }

    /// Notes the locks that a strong access takes or gives back.
    fn use_locks(&mut self, step: &Step, warp_access: &WarpAccess, how: LockUse, memory: &Memory) {
        let WarpAccess { access, region, valid, ref offsets, .. } = *warp_access;
        let facts = &step.program.facts;
        if !facts.orders_some_threads {
            return;
        }
        let ticket = facts.turns.iter().find(|&&(pc, _)| pc == step.pc).map(|&(_, reg)| reg);
        let now = self.order.now();
        for lane in lanes(valid) {
            let (lock, thread) = ((region, offsets[lane]), step.thread(lane));
            let locks = &mut self.order.locks;
            let is_given_back = match how {
                LockUse::Store => locks.give_back(lock, None, now),
                LockUse::Update(atomic, old, new) if old[lane] != new[lane] => {
                    let is_given_back = locks.give_back(lock, Some(new[lane]), now);
                    if !is_given_back && swaps(atomic) && step.usage[atomic.dst as usize].steers {
                        locks.take(lock, thread, Some(old[lane]), now);
                    }
                    is_given_back
                }
                _ => {
                    let served = || memory.regions[region].load(lock.1 as usize, access.ty.bytes());
                    if ticket
                        .is_some_and(|it| (step.value(it, lane) ^ served()) & access.ty.mask() == 0)
                    {
                        locks.take(lock, thread, None, now);
                    }
                    false
                }
            };
            if is_given_back {
                self.found.settle(lock, &self.order, step, lane);
            }
        }
        if access.order.acquires {
            self.order.pass(step.block, 1 << step.warp, valid, Some(access.scope()));
        }
    }

    /// A copy that has been waited for becomes a plain write, made at the wait.
    fn group_copies(&mut self, step: &Step, groups: CopyGroups, memory: &Memory) {
        let mut recorded: Vec<(Site, u32)> = Vec::new();
        for lane in lanes(step.mask) {
            let thread = step.thread(lane).thread;
            let CopyGroups::Wait { left } = groups else {
                self.copies.commit(step.block, thread);
                continue;
            };
            for CopiedWord { site, region, offset } in self.copies.wait(step.block, thread, left) {
                let known = recorded.iter().find(|&&(known, _)| known == site).copied();
                let (_, time) = known.unwrap_or_else(|| {
                    let time = self.order.record(LoggedAccess { site, ..plain_write(step) });
                    recorded.push((site, time));
                    (site, time)
                });
                let shadow = self.histories.fitted(region, size_of::<u32>(), memory);
                let cells = shadow.element_mut(offset, size_of::<u32>());
                cells.iter_mut().for_each(|cell| cell.write = Stamp::new(time, lane));
            }
        }
    }

    #[inline(always)]
    fn access(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        role: AccessRole,
        stored: Option<Reg>,
        memory: &Memory,
    ) {
        let WarpAccess { access, region, valid, .. } = *warp_access;
        let storage = memory.regions[region].storage;
        if valid == 0 || storage == Storage::Local {
            return;
        }
        self.order.limits.earn();
        if self.order.limits.stops(Limit::Log, self.order.is_full()) {
            self.forget_all();
        }
        let is_strong = access.strength != Strength::Plain;
        let may_signal = is_strong && step.program.facts.orders_some_threads;
        if may_signal {
            self.catch_up(step.block, memory);
        }
        if storage.is_shared() && self.postpone(step, warp_access, role, may_signal, memory) {
            return;
        }
        let may_race = storage.is_shared() || self.may_race(step, region, memory);
        if may_race || is_strong {
            self.note(step, warp_access, (role, stored), may_race, memory);
        }
    }

    /// Checks an access if it `may_race`, and notes what it signals or starts.
    #[inline(never)]
    fn note(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        (role, stored): (AccessRole, Option<Reg>),
        may_race: bool,
        memory: &Memory,
    ) {
        let WarpAccess { access, region, valid, ref offsets, .. } = *warp_access;
        let (storage, is_strong) =
            (memory.regions[region].storage, access.strength != Strength::Plain);
        let entry = describe(step, warp_access, role, storage.is_shared());
        if storage.is_shared() {
            let is_sound = self.check(step, warp_access, entry, stored, memory);
            let (first, backlogs) = &mut self.backlogs[step.block.resident_slot];
            let backlog = &mut backlogs[region - *first];
            if is_sound { backlog.note_sound(&mut self.precedents) } else { backlog.close() }
        } else if may_race {
            self.check(step, warp_access, entry, stored, memory);
        } else if step.program.facts.orders_some_threads {
            self.order.record(entry);
        }
        if is_strong {
            let order = (access.order, access.scope());
            let place = (region, storage.is_shared());
            self.order.communicate(step, &entry, order, place, offsets, valid);
        } else if access.intent == Intent::AsyncCopy {
            for lane in lanes(valid) {
                let word = CopiedWord { site: step.site, region, offset: offsets[lane] as usize };
                self.copies.start(step.block, step.thread(lane).thread, word);
            }
        }
    }

    #[inline(always)]
    fn may_race(&mut self, step: &Step, region: RegionId, memory: &Memory) -> bool {
        self.is_lane_by_lane
            || match self.uses.judge(step, region, memory) {
                Exposure::CannotRace => false,
                Exposure::MayRace => true,
                Exposure::Unforeseen => self.order.limits.stops(Limit::Pointers, true),
            }
    }

    /// Returns whether a shared array's backlog takes the access. If not, it is left empty.
    #[inline(always)]
    fn postpone(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        role: AccessRole,
        may_signal: bool,
        memory: &Memory,
    ) -> bool {
        let (block, blocks) = (step.block, self.backlogs.len());
        let (first, backlogs) = &mut self.backlogs[block.resident_slot];
        let backlog = &mut backlogs[warp_access.region - *first];
        if !self.may_postpone || may_signal || warp_access.access.intent != Intent::Data {
            backlog.close();
        }
        let entry = || describe(step, warp_access, role, true);
        let is_taken = backlog.offer((role, entry), warp_access, &mut self.precedents, blocks);
        if !is_taken {
            self.enter_backlog(block, warp_access.region, memory);
        }
        is_taken
    }

    /// Checks an access against the histories, and adds it to them. Returns whether it has no race.
    fn check(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        entry: LoggedAccess,
        stored: Option<Reg>,
        memory: &Memory,
    ) -> bool {
        let WarpAccess { access, region, valid, ref offsets, .. } = *warp_access;
        let is_shared = memory.regions[region].storage.is_shared();
        let (barrier, fresh) = self.order.horizons(step.block, is_shared);
        // A barrier does not finish a copy.
        let settled = if self.copies.are_used_by(step.block) { fresh } else { barrier };
        let time = self.order.record(entry);
        let checked = CheckedAccess { step, warp_access, entry, order: &self.order, settled };
        let width = access.ty.bytes();
        let shadow = self.histories.fitted(region, width, memory);
        if let Spread::Contiguous(count) = warp_access.spread {
            let span = shadow.span_of(&warp_access.reach);
            if span.len() == count && checked.note_if_quiet(time, shadow, span) {
                return true;
            }
        }
        let mut is_sound = true;
        for lane in lanes(entry.stamped_lanes(valid)) {
            let stamp = Stamp::new(time, lane);
            let cells = (offsets[lane] as usize..).step_by(shadow.cell_bytes());
            for (cell, history) in cells.zip(shadow.element_mut(offsets[lane] as usize, width)) {
                if history.write.max(history.latest) >= settled {
                    checked.find_races(stamp, history, &self.lists, |race| {
                        is_sound = false;
                        self.found.note(race, cell, &checked, stored, memory)
                    });
                }
                self.lists.remember(history, (&entry, stamp), step.block, settled, &self.order);
            }
        }
        is_sound
    }

    /// The reads that the last write raced with, each with the element that it read.
    #[inline(always)]
    pub fn overtaken_reads(&mut self) -> &mut Vec<(Site, RegionId, usize)> {
        &mut self.found.overtaken_reads
    }

    /// The addresses of the watched block that have been raced on, in order.
    pub fn contested(&self) -> &[(RegionId, i64)] {
        &self.found.contested
    }

    /// What this run left unchecked, each in words that can follow "Not checked: ".
    pub fn limits_reached(&self) -> Vec<&'static str> {
        self.order.limits.unchecked()
    }

    pub fn variables(&self) -> Vec<Arc<str>> {
        self.found.conflicts.variables()
    }

    pub fn findings(&self, sites: &Sites) -> Vec<Finding> {
        self.found.conflicts.findings(sites)
    }
}

#[derive(Clone, Copy)]
enum LockUse<'a> {
    Load,
    Store,
    /// With each lane's old and new value.
    Update(&'a Atomic, &'a Row, &'a Row),
}

/// Whether an atomic sets a word or its bits, where another would count.
fn swaps(atomic: &Atomic) -> bool {
    match atomic.update {
        Update::Apply(op) => matches!(op.code, Code::And | Code::Or),
        update => matches!(update, Update::Exchange | Update::CompareAndSwap { .. }),
    }
}

fn plain_write(step: &Step) -> LoggedAccess {
    LoggedAccess {
        site: step.site,
        block: step.block.index,
        together: 0,
        warp: step.warp as u8,
        role: AccessRole::Write,
        strength: Strength::Plain,
        intent: Intent::Data,
    }
}

#[inline(always)]
fn describe(
    step: &Step,
    warp_access: &WarpAccess,
    role: AccessRole,
    is_shared: bool,
) -> LoggedAccess {
    let access = warp_access.access;
    let strength = match access.strength {
        _ if access.intent == Intent::Guess => Strength::Atomic(Scope::Device),
        Strength::Atomic(_) if is_shared => Strength::Atomic(Scope::Device),
        strength => strength,
    };
    let is_one_address =
        warp_access.reach.end - warp_access.reach.start == access.ty.bytes() as i64;
    // Lanes that write may race with each other, and each that takes a ticket sees the one before.
    let are_alike = matches!(role, AccessRole::Read | AccessRole::Update);
    let together = if is_one_address && are_alike { warp_access.valid } else { 0 };
    LoggedAccess { together, role, strength, intent: access.intent, ..plain_write(step) }
}
