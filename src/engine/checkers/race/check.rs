//! One access against the history of one element.

use std::cell::LazyCell;
use std::ops::Range;

use super::access::{AccessRole, LoggedAccess, Stamp};
use super::history::{Earlier, History, Lists};
use super::limits::Limit;
use super::order::{Need, Order};
use super::release::Address;
use crate::engine::checkers::shadow::Shadow;
use crate::engine::ptx::program::{Intent, Strength};
use crate::engine::sim::{Step, WarpAccess, lanes};

/// What is wrong with a pair of conflicting accesses, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Hazard {
    /// A read through the read-only cache follows a write.
    StaleReadOnly,
    /// Nobody has waited for the asynchronous copy.
    UnfinishedCopy,
    Unordered,
    /// The later thread saw the signal, but no fence before it reaches beyond the signaller's block.
    NotReleased,
    /// The write was released and the reader saw the signal, but made no fence.
    NotAcquired,
    /// They took turns at a lock, and one made no fence wide enough after it took it.
    LockNotAcquired,
    /// They took turns at a lock, and the second made no fence wide enough before it gave it back.
    LockNotReleased,
    /// As `NotAcquired`, where the read asks to skip the cache.
    OnlyUncached,
    /// A write follows a read through the read-only cache.
    OverwrittenReadOnly,
}

impl Hazard {
    /// Whether CUDA leaves it undefined, but today's cards do as its author expects.
    pub fn is_forgiven(self) -> bool {
        self >= Hazard::OnlyUncached
    }
}

pub struct Race {
    /// One lane of each access.
    pub earlier: Stamp,
    pub lane: usize,
    pub hazard: Hazard,
    /// It is a race only if this lock is given back with no release of the later access.
    pub unless_released: Option<Address>,
}

impl Race {
    fn new(earlier: Stamp, lane: usize, hazard: Hazard) -> Race {
        Race { earlier, lane, hazard, unless_released: None }
    }
}

/// A warp's access, as it is checked.
pub struct CheckedAccess<'a> {
    pub step: &'a Step<'a>,
    pub warp_access: &'a WarpAccess<'a>,
    pub entry: LoggedAccess,
    pub order: &'a Order,
    /// Accesses below this precede it.
    pub settled: Stamp,
}

impl CheckedAccess<'_> {
    /// Notes a plain access in which lane `i` has `cells[i]`, if all that could race with it is the
    /// same lane's plain read of what it now overwrites, or its plain write. Returns whether it did.
    #[inline(always)]
    pub fn note_if_quiet(
        &self,
        time: u32,
        shadow: &mut Shadow<History>,
        cells: Range<usize>,
    ) -> bool {
        let is_plain = |access: &LoggedAccess| {
            (access.strength, access.intent, access.together) == (Strength::Plain, Intent::Data, 0)
        };
        let own_time = |stamp: Stamp| {
            let before = (stamp >= self.settled).then(|| self.order.entry(stamp))?;
            (is_plain(before) && before.distance(&self.entry) == 0).then_some(stamp.time())
        };
        if !is_plain(&self.entry) {
            return false;
        }
        let (first, overwrites) = (shadow.get(cells.start), self.entry.overwrites());
        let wrote = own_time(first.write).unwrap_or(0);
        let read = if overwrites { own_time(first.latest).unwrap_or(0) } else { 0 };
        let is_quiet = |(lane, history): (usize, &History)| {
            let is_own_read = (history.latest == Stamp::new(read, lane))
                & (history.earlier == Earlier::default());
            ((history.write < self.settled) | (history.write == Stamp::new(wrote, lane)))
                & ((history.latest < self.settled) | is_own_read)
        };
        let noted = |lane: usize, mut history: History| {
            history.earlier = Earlier::default();
            *if overwrites { &mut history.write } else { &mut history.latest } =
                Stamp::new(time, lane);
            history
        };
        if shadow.run(&cells).is_some() {
            return is_quiet((0, &first)).then(|| shadow.fill(cells, noted(0, first))).is_some();
        }
        let Some(histories) = shadow.cells_mut(cells) else { return false };
        let are_quiet = histories.iter().enumerate().map(is_quiet).fold(true, |all, it| all & it);
        if are_quiet {
            histories.iter_mut().enumerate().for_each(|(lane, it)| *it = noted(lane, *it));
        }
        are_quiet
    }

    /// Calls `report` for the races between `stamp` and what an element remembers.
    #[inline(always)]
    pub fn find_races(
        &self,
        stamp: Stamp,
        history: &History,
        lists: &Lists,
        mut report: impl FnMut(Race),
    ) {
        let observed_until = LazyCell::new(|| self.last_observation(stamp, history, lists));
        let mut races_with = |earlier: Stamp| {
            let before = self.order.entry(earlier);
            if !before.conflicts_with(&self.entry) {
                // A read that is free to run beside the write may yet be meant to follow it.
                let wants_order = self.order.keeps_meant()
                    && self.entry.role == AccessRole::Read
                    && matches!(self.entry.intent, Intent::Data | Intent::Test)
                    && before.role != AccessRole::Read;
                return wants_order
                    && self.misses_release(earlier, stamp).map(&mut report).is_some();
            }
            let is_plain = self.entry.intent == Intent::Data && before.intent == Intent::Data;
            if is_plain && self.is_same_thread(before, earlier, stamp) {
                return false;
            }
            // A strong read is over once the write that came after it has been observed.
            let end = if before.role == AccessRole::Read { history.write } else { earlier };
            let is_observed =
                before.strength != Strength::Plain && earlier <= end && end < *observed_until;
            self.race_with(earlier, stamp, is_observed).is_some_and(|race| {
                let is_certain = race.unless_released.is_none();
                report(race);
                is_certain
            })
        };
        if history.write >= self.settled {
            races_with(history.write);
        }
        let mut others = lists.accesses(history, self.settled);
        let has_raced = others.by_ref().take(2).fold(false, |raced, it| races_with(it) | raced);
        if has_raced || history.latest < self.settled {
            return;
        }
        let is_worth_searching = lists.is_worth_searching(history, &self.entry);
        if is_worth_searching {
            others.take_while(|_| self.order.limits.spend()).any(races_with);
        }
        if lists.is_full() && history.earlier != Earlier::default() {
            let conflicts = self.order.entry(history.latest).conflicts_with(&self.entry);
            self.order.limits.stops(Limit::Lists, conflicts || is_worth_searching);
        }
    }

    #[inline(always)]
    fn is_same_thread(&self, before: &LoggedAccess, earlier: Stamp, stamp: Stamp) -> bool {
        (before.block, before.warp) == (self.entry.block, self.entry.warp)
            && before.lanes(earlier) | self.entry.lanes(stamp) == 1 << stamp.lane()
    }

    #[inline(never)]
    fn race_with(&self, earlier: Stamp, stamp: Stamp, is_observed: bool) -> Option<Race> {
        let before = self.order.entry(earlier);
        let race = |hazard| Some(Race::new(earlier, stamp.lane(), hazard));
        if self.entry.intent == Intent::ReadOnly {
            return race(Hazard::StaleReadOnly);
        }
        if before.intent == Intent::AsyncCopy {
            return race(Hazard::UnfinishedCopy);
        }
        let need = if self.entry.is_weak_read() { Need::Acquired } else { Need::Seen };
        for lane in lanes(if is_observed { 0 } else { self.entry.lanes(stamp) }) {
            let unordered = self.order.unordered(earlier, self.step, lane, need);
            let Some(author) = lanes(self.not_awaited(earlier, unordered, lane)).next() else {
                continue;
            };
            let earlier = Stamp::new(earlier.time(), author);
            let is_seen = self.order.unordered(earlier, self.step, lane, Need::Seen) == 0;
            let hazard = match (is_seen, self.entry.intent) {
                (false, _) if self.is_meant_to_follow(earlier, lane) => Hazard::NotReleased,
                (false, _) => Hazard::Unordered,
                (true, Intent::Uncached) => Hazard::OnlyUncached,
                (true, _) => Hazard::NotAcquired,
            };
            return Some(Race::new(earlier, lane, hazard));
        }
        if before.intent == Intent::ReadOnly {
            return race(Hazard::OverwrittenReadOnly);
        }
        if self.order.locks.is_empty() {
            None
        } else {
            self.race_in_other_turn(earlier, stamp.lane())
        }
    }

    fn address(&self, lane: usize) -> Address {
        (self.warp_access.region, self.warp_access.offsets[lane])
    }

    /// Those of `authors` whose load a lane's write does not depend on.
    fn not_awaited(&self, earlier: Stamp, authors: u32, lane: usize) -> u32 {
        let (order, step, before) = (self.order, self.step, self.order.entry(earlier));
        if authors == 0
            || before.role != AccessRole::Read
            || !order.has_exchanged_since(earlier, step)
        {
            return authors;
        }
        let load = (step.pc + before.site.0 - step.site.0, earlier.time());
        authors & !order.exchanges.loaders(load, step, order.now(), &order.limits)[lane]
    }

    /// Whether a lane has seen a signal, at another address, that was meant to follow an access.
    fn is_meant_to_follow(&self, earlier: Stamp, lane: usize) -> bool {
        let own = [self.address(lane)];
        self.order.keeps_meant()
            && self.order.entry(earlier).block != self.entry.block
            && self.order.unreleased(
                earlier,
                1 << earlier.lane(),
                self.step,
                lane,
                Need::Meant,
                &own,
            ) == 0
    }

    #[inline(never)]
    fn misses_release(&self, earlier: Stamp, stamp: Stamp) -> Option<Race> {
        let lane = lanes(self.entry.lanes(stamp)).find(|&lane| {
            self.is_meant_to_follow(earlier, lane)
                && self.order.unordered(earlier, self.step, lane, Need::Seen) >> earlier.lane() & 1
                    != 0
        })?;
        Some(Race::new(earlier, lane, Hazard::NotReleased))
    }

    /// The race of two accesses that only a lock orders, with the turns taken in either order.
    fn race_in_other_turn(&self, earlier: Stamp, lane: usize) -> Option<Race> {
        let (order, step) = (self.order, self.step);
        let author =
            order.unordered_in_block(earlier, (step.block, step.warp), lane) & 1 << earlier.lane();
        let mut locks =
            if author == 0 { Vec::new() } else { order.shared_locks(earlier, step, lane) };
        locks.retain(|&(lock, _)| lock != self.address(lane));
        let unfenced: Vec<Address> = locks.iter().filter(|it| !it.1).map(|it| it.0).collect();
        if !unfenced.is_empty() && order.hangs_on(&unfenced, earlier, step, lane) {
            return Some(Race::new(earlier, lane, Hazard::LockNotAcquired));
        }
        let unless_released = Some(locks.first()?.0);
        Some(Race { unless_released, ..Race::new(earlier, lane, Hazard::LockNotReleased) })
    }

    /// The latest strong read of the element that precedes this access. Strong writes to one
    /// address happen in one order, so those before that read precede this access too. That is why
    /// the holder of the last ticket may reset the counter.
    #[inline(never)]
    fn last_observation(&self, stamp: Stamp, history: &History, lists: &Lists) -> Stamp {
        let is_known = |read: Stamp| {
            let entry = self.order.entry(read);
            let follows =
                |lane| self.order.unordered(read, self.step, lane, Need::Seen) != entry.lanes(read);
            entry.observes() && lanes(self.entry.lanes(stamp)).all(follows)
        };
        for (depth, read) in lists.accesses(history, self.settled).enumerate() {
            // In doubt, no one is accused.
            let limits = &self.order.limits;
            let is_in_doubt =
                depth >= 2 && (limits.stops(Limit::Lists, lists.is_full()) || !limits.spend());
            if is_in_doubt || is_known(read) {
                return read;
            }
        }
        Stamp::default()
    }
}
