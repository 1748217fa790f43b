//! One access against the history of one element.

use std::cell::LazyCell;

use super::access::{AccessRole, LoggedAccess, Stamp};
use super::history::{Earlier, History, Lists};
use super::order::{Need, Order};
use crate::engine::ptx::program::{Intent, Strength};
use crate::engine::sim::{Step, lanes};

/// What is wrong with a pair of conflicting accesses, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Hazard {
    /// A read through the read-only cache follows a write.
    StaleReadOnly,
    /// Nobody has waited for the asynchronous copy.
    UnfinishedCopy,
    Unordered,
    /// The write was released and the reader saw the signal, but made no fence.
    NotAcquired,
    /// The same, where the read asks to skip the cache.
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
}

/// A warp's access, as it is checked.
pub struct CheckedAccess<'a> {
    pub step: &'a Step<'a>,
    pub entry: LoggedAccess,
    pub order: &'a Order,
    /// Accesses below this precede it.
    pub settled: Stamp,
}

impl CheckedAccess<'_> {
    /// Notes a plain access in which lane `i` has `histories[i]`, if all that could race with it is
    /// the same lane's plain read of what it now overwrites, or its plain write. Returns whether it did.
    #[inline(always)]
    pub fn note_if_quiet(&self, time: u32, histories: &mut [History]) -> bool {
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
        let overwrites = self.entry.overwrites();
        let wrote = own_time(histories[0].write).unwrap_or(0);
        let read = if overwrites { own_time(histories[0].latest).unwrap_or(0) } else { 0 };
        let is_quiet = |(lane, history): (usize, &History)| {
            let is_own_read = (history.latest == Stamp::new(read, lane))
                & (history.earlier == Earlier::default());
            ((history.write < self.settled) | (history.write == Stamp::new(wrote, lane)))
                & ((history.latest < self.settled) | is_own_read)
        };
        if !histories.iter().enumerate().map(is_quiet).fold(true, |all, quiet| all & quiet) {
            return false;
        }
        for (lane, history) in histories.iter_mut().enumerate() {
            history.earlier = Earlier::default();
            *if overwrites { &mut history.write } else { &mut history.latest } =
                Stamp::new(time, lane);
        }
        true
    }

    /// Whether all that races with an earlier read races with this lane's read too.
    #[inline(always)]
    pub fn replaces(&self, lane: usize, earlier: Stamp) -> bool {
        earlier < self.settled || {
            let before = self.order.entry(earlier);
            before.is_like(&self.entry) && self.is_same_thread(before, earlier, Stamp::new(0, lane))
        }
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
                return false;
            }
            let is_plain = self.entry.intent == Intent::Data && before.intent == Intent::Data;
            if is_plain && self.is_same_thread(before, earlier, stamp) {
                return false;
            }
            // A strong read is over once the write that came after it has been observed.
            let end = if before.role == AccessRole::Read { history.write } else { earlier };
            let is_observed =
                before.strength != Strength::Plain && earlier <= end && end < *observed_until;
            self.race_with(earlier, stamp, is_observed).map(&mut report).is_some()
        };
        if history.write >= self.settled {
            races_with(history.write);
        }
        let mut others = lists.accesses(history, self.settled);
        let has_raced = others.by_ref().take(2).fold(false, |raced, it| races_with(it) | raced);
        if !has_raced
            && history.latest >= self.settled
            && lists.is_worth_searching(history, &self.entry)
        {
            others.take_while(|_| self.order.budget.spend()).any(races_with);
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
        let race = |hazard| Some(Race { earlier, lane: stamp.lane(), hazard });
        if self.entry.intent == Intent::ReadOnly {
            return race(Hazard::StaleReadOnly);
        }
        if before.intent == Intent::AsyncCopy {
            return race(Hazard::UnfinishedCopy);
        }
        if is_observed {
            return None;
        }
        let need = if self.entry.is_weak_read() { Need::Acquired } else { Need::Seen };
        for lane in lanes(self.entry.lanes(stamp)) {
            let Some(author) = lanes(self.order.unordered(earlier, self.step, lane, need)).next()
            else {
                continue;
            };
            let is_seen = self.order.unordered(earlier, self.step, lane, Need::Seen) == 0;
            let hazard = match (is_seen, self.entry.intent) {
                (false, _) => Hazard::Unordered,
                (true, Intent::Uncached) => Hazard::OnlyUncached,
                (true, _) => Hazard::NotAcquired,
            };
            return Some(Race { earlier: Stamp::new(earlier.time(), author), lane, hazard });
        }
        if before.intent == Intent::ReadOnly { race(Hazard::OverwrittenReadOnly) } else { None }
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
            let is_in_doubt = depth >= 2 && (lists.is_full() || !self.order.budget.spend());
            if is_in_doubt || is_known(read) {
                return read;
            }
        }
        Stamp::default()
    }
}
