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
//! - if it is a strong write, whatever follows a strong read of it.
//!
//! Lockstep, shuffles, and an atomic with no fence order nothing. A write and a read through the
//! read-only cache conflict in any order, and an asynchronous copy precedes nothing until its
//! thread has waited for it.
//!
//! This is stricter than the ISA in one way. There, volatile accesses never race, which would pass
//! a lost update; here they are atomic only where they signal, as [`Intent`] tells. It is more
//! lenient in four, on each of which NVIDIA's own code relies:
//!
//! - The reader's fence is needed only before a plain read, which alone can be stale.
//! - A fence and its strong access may be in two threads that a barrier joins.
//! - A lane may tell its warp by a shuffle what it has read or acquired.
//! - A plain read that is only a [guess](Intent::Guess) counts as atomic.
//!
//! Every access is kept that could race where no later one would, so no race of a run is missed,
//! short of the limits in [`history`] and [`order`]. Past those, none is invented.

mod access;
mod block;
mod check;
mod copies;
mod histories;
mod history;
mod order;
mod release;
mod report;

use std::sync::Arc;

use access::{AccessRole, LoggedAccess, Stamp};
use check::{CheckedAccess, Race};
use copies::{CopiedWord, PendingCopies};
use histories::Histories;
use history::{Earlier, Lists};
use order::Order;
use report::{Conflict, Conflicts, RaceSide, Sighting};
use rustc_hash::FxHashSet;

use crate::base::finding::{ArrayElement, Finding};
use crate::engine::ptx::program::{CopyGroups, Exchange, Intent, Reg, Scope, Strength};
use crate::engine::sim::{
    BarrierRelease, Event, LaunchShape, Memory, Observer, RegionId, Site, Sites, Spread, Step,
    Storage, WarpAccess, WarpCollective, lanes,
};

#[derive(Default)]
pub struct Races {
    /// Every element has a whole history. Lanes that read one address still share a stamp, since
    /// that decides which of them a finding names, and how many races it counts.
    pub is_lane_by_lane: bool,
    order: Order,
    histories: Histories,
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
                self.shape = Some(*shape);
            }
            Event::LaunchEnded(first_own) => self.histories.end_launch(first_own),
            Event::BlockStarted(block, _) => {
                self.order.start_block(block);
                self.copies.forget(block);
            }
            Event::Loaded(step, warp_access, _) => {
                self.access(step, warp_access, AccessRole::Read, None, memory)
            }
            Event::Stored(step, warp_access, src) => {
                self.access(step, warp_access, AccessRole::Write, Some(src), memory)
            }
            Event::Updated(step, warp_access, atomic, ..) => {
                let is_read = step.usage[atomic.dst as usize].read;
                let role = if is_read { AccessRole::Ticket } else { AccessRole::Update };
                self.access(step, warp_access, role, None, memory);
            }
            Event::Fenced(step, scope, order) => {
                let (block, now) = self.order.block(step.block);
                for lane in lanes(step.mask) {
                    block.fence(step.thread(lane).thread, scope, order, now);
                }
            }
            Event::Collective(step, warp_op) => self.meet_in_warp(step, warp_op),
            Event::Arrived(step, name) => {
                let (block, now) = self.order.block(step.block);
                block.arrive(name, step.warp, now);
            }
            Event::BarrierReleased(release) => self.meet_at_barrier(release),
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
        if self.order.forget() {
            self.histories = Histories::default();
        }
    }

    fn meet_in_warp(&mut self, step: &Step, warp_op: &WarpCollective) {
        let (block, now) = self.order.block(step.block);
        if warp_op.exchange != Exchange::Sync {
            return block.exchange(step.warp, step.mask, now);
        }
        // Lanes that the mask names have made all their accesses, if they have exited.
        let present = step.mask | warp_op.named & !warp_op.live;
        let is_whole = self.shape.is_some_and(|shape| shape.lanes_of(step.warp) & !present == 0);
        block.sync_lanes(step.warp, present, is_whole, now);
    }

    fn meet_at_barrier(&mut self, release: &BarrierRelease) {
        let (block, now) = self.order.block(release.block);
        if release.whole_block || release.waiting_warps.count_ones() as usize == block.warps.len() {
            block.sync_all(now);
        } else {
            block.sync_warps(release.name, release.waiting_warps, now);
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
                let span = shadow.span(offset, size_of::<u32>());
                shadow.cells[span].iter_mut().for_each(|cell| cell.write = Stamp::new(time, lane));
            }
        }
    }

    fn access(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        role: AccessRole,
        stored: Option<Reg>,
        memory: &Memory,
    ) {
        let WarpAccess { access, region, valid, ref offsets, .. } = *warp_access;
        let storage = memory.regions[region].storage;
        if valid == 0 || storage == Storage::Local {
            return;
        }
        if self.order.is_full() {
            self.forget_all();
        }
        let entry = describe(step, warp_access, role, storage.is_shared());
        let (barrier, fresh) = self.order.horizons(step.block, storage.is_shared());
        // A barrier does not finish a copy.
        let settled = if self.copies.are_used_by(step.block) { fresh } else { barrier };
        let time = self.order.record(entry);
        let checked = CheckedAccess { step, entry, order: &self.order, settled };
        let width = access.ty.bytes();
        let overwrites = entry.overwrites();
        let mut apart = if entry.together == 0 { valid } else { 1 << valid.trailing_zeros() };
        if entry.is_weak_read()
            && storage == Storage::Buffer
            && access.intent != Intent::AsyncCopy
            && !self.is_lane_by_lane
        {
            let replaces = |lane, earlier| checked.replaces(lane, earlier);
            apart = self.histories.note_first_reads(warp_access, apart, time, replaces, memory);
            if apart == 0 {
                return;
            }
        }
        let shadow = self.histories.fitted(region, width, memory);
        if let Spread::Contiguous(count) = warp_access.spread {
            let span = shadow.span_of(&warp_access.reach);
            if span.len() == count && checked.note_if_quiet(time, &mut shadow.cells[span]) {
                apart = 0;
            }
        }
        for lane in lanes(apart) {
            let stamp = Stamp::new(time, lane);
            let span = shadow.span(offsets[lane] as usize, width);
            for history in &mut shadow.cells[span] {
                let mut earlier = Earlier::default();
                if history.write.max(history.latest) >= settled {
                    let is_unwritten = history.write < fresh;
                    checked.find_races(stamp, history, &self.lists, |race| {
                        self.found.note(race, &checked, warp_access, stored, is_unwritten, memory)
                    });
                    if !overwrites {
                        earlier =
                            self.lists.behind(history, &entry, stamp, step, settled, &self.order);
                    }
                }
                history.earlier = earlier;
                *if overwrites { &mut history.write } else { &mut history.latest } = stamp;
            }
        }
        if access.strength != Strength::Plain {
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

    /// Reads that came before the first write of their element, and raced with it. The race is the
    /// cause of the junk that they read.
    pub fn early_reads(&self) -> &FxHashSet<Site> {
        &self.found.early_reads
    }

    /// The addresses of the watched block that have been raced on, in order.
    pub fn contested(&self) -> &[(RegionId, i64)] {
        &self.found.contested
    }

    pub fn forget(&mut self, region: RegionId) {
        self.histories.forget(region);
    }

    pub fn variables(&self) -> Vec<Arc<str>> {
        self.found.conflicts.variables()
    }

    pub fn findings(&self, sites: &Sites) -> Vec<Finding> {
        self.found.conflicts.findings(sites)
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
    // One thread often fetches a global flag for its block, and leaves the test to the others.
    let is_fetched_flag = (role, strength, access.intent, is_shared)
        == (AccessRole::Read, Strength::Volatile, Intent::Data, false);
    let intent = if is_fetched_flag { Intent::Test } else { access.intent };
    let is_one_address =
        warp_access.reach.end - warp_access.reach.start == access.ty.bytes() as i64;
    // Lanes that write may race with each other, and each that takes a ticket sees the one before.
    let are_alike = matches!(role, AccessRole::Read | AccessRole::Update);
    let together = if is_one_address && are_alike { warp_access.valid } else { 0 };
    LoggedAccess { together, role, strength, intent, ..plain_write(step) }
}

#[derive(Default)]
struct RaceLog {
    conflicts: Conflicts,
    early_reads: FxHashSet<Site>,
    watched: Option<(u32, u32)>,
    contested: Vec<(RegionId, i64)>,
}

impl RaceLog {
    #[cold]
    fn note(
        &mut self,
        Race { earlier, lane, hazard }: Race,
        &CheckedAccess { step, entry, order, .. }: &CheckedAccess,
        warp_access: &WarpAccess,
        stored: Option<Reg>,
        is_unwritten: bool,
        memory: &Memory,
    ) {
        let before = *order.entry(earlier);
        let region = &memory.regions[warp_access.region];
        let offset = warp_access.offsets[lane];
        if before.role != AccessRole::Write && is_unwritten && !hazard.is_forgiven() {
            self.early_reads.insert(before.site);
        }
        let is_same_value = before.role == AccessRole::Write
            && stored.is_some_and(|src| {
                let ty = warp_access.access.ty;
                let other = if earlier.time() + 1 == order.now() {
                    step.value(src, earlier.lane())
                } else {
                    region.load(offset as usize, ty.bytes())
                };
                (other ^ step.value(src, lane)) & ty.mask() == 0
            });
        let sighting = Sighting {
            parties: [
                RaceSide::new(before, earlier.lane(), step),
                RaceSide::new(entry, lane, step),
            ],
            spot: (warp_access.region, offset, order.horizons(step.block, true).0),
            hazard,
            is_same_value,
            is_across_exchange: order.has_exchanged_since(earlier, step),
        };
        self.conflicts.note(&sighting, || {
            Conflict::new(&sighting, ArrayElement::touched(warp_access, lane, memory))
        });
        if self.watched == Some((step.block.launch, step.block.index)) {
            self.contested.push((warp_access.region, offset));
        }
    }
}
