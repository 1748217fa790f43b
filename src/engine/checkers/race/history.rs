//! The accesses that each element remembers.
//!
//! An element has room for its last write and two other accesses. Any more go on a list. Lists are
//! never changed, only added to at the front, so elements can share them when a shadow is refined.

use super::access::{AccessRole, LoggedAccess, Stamp};
use super::order::Order;
use crate::engine::checkers::shadow::Record;
use crate::engine::sim::BlockId;

/// Past this many in a launch, further accesses are not remembered.
const MAX_LINKS: usize = 1 << 22;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct History {
    /// The last plain or volatile store.
    pub write: Stamp,
    /// Reads and atomics: the latest, and those before it, which count only while the latest does.
    pub latest: Stamp,
    pub earlier: Earlier,
}

/// A run is of lanes that made the same accesses, and has nothing `earlier`.
impl Record for History {
    #[inline(always)]
    fn after(self, steps: usize) -> History {
        let later = |Stamp(first): Stamp| Stamp(if first == 0 { 0 } else { first + steps as u32 });
        History { write: later(self.write), latest: later(self.latest), ..self }
    }
}

/// No access, one access, or a list.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Earlier(u32);

impl Earlier {
    const LIST: u32 = 1 << 31;

    fn list(self) -> Option<usize> {
        (self.0 & Earlier::LIST != 0).then_some((self.0 & !Earlier::LIST) as usize)
    }
}

/// The kinds of access on a list, so that one which cannot conflict need not be searched.
#[derive(Clone, Copy, Default)]
struct ListContents {
    weak_reads: bool,
    writes: bool,
}

impl ListContents {
    fn with(self, access: &LoggedAccess) -> ListContents {
        ListContents {
            weak_reads: self.weak_reads || access.is_weak_read(),
            writes: self.writes || access.role != AccessRole::Read,
        }
    }

    fn may_conflict(self, access: &LoggedAccess) -> bool {
        access.overwrites()
            || self.writes && access.is_weak_read()
            || self.weak_reads && access.role != AccessRole::Read
    }
}

struct ListNode {
    stamp: Stamp,
    rest: Earlier,
    contents: ListContents,
}

#[derive(Default)]
pub struct Lists {
    links: Vec<ListNode>,
    /// Without fences, masks or counted barriers, whatever follows the two accesses that are
    /// furthest apart follows those between them too, and those need not be kept.
    pub keeps_all: bool,
    /// Through a shuffle or a vote, a store can follow the loads of some lanes and not of others.
    pub keeps_lanes: bool,
}

impl Lists {
    pub fn clear(&mut self) {
        self.links.clear();
    }

    pub fn is_full(&self) -> bool {
        self.links.len() == MAX_LINKS
    }

    fn split(&self, earlier: Earlier) -> (Stamp, Earlier) {
        match earlier.list() {
            Some(index) => (self.links[index].stamp, self.links[index].rest),
            None => (Stamp(earlier.0), Earlier::default()),
        }
    }

    /// An element's reads and atomics from `settled` on, the latest first.
    pub fn accesses(&self, history: &History, settled: Stamp) -> impl Iterator<Item = Stamp> {
        let mut chain = (history.latest, history.earlier);
        std::iter::from_fn(move || {
            let stamp = chain.0;
            if stamp < settled {
                return None;
            }
            chain = self.split(chain.1);
            Some(stamp)
        })
    }

    /// Whether any but the two latest accesses could conflict with a new one.
    pub fn is_worth_searching(&self, history: &History, access: &LoggedAccess) -> bool {
        history.earlier.list().is_some_and(|index| self.links[index].contents.may_conflict(access))
    }

    /// Adds one lane's access, which has been checked, to an element's history.
    #[inline]
    pub fn remember(
        &mut self,
        history: &mut History,
        (new, stamp): (&LoggedAccess, Stamp),
        block: BlockId,
        settled: Stamp,
        order: &Order,
    ) {
        if new.overwrites() {
            (history.write, history.earlier) = (stamp, Earlier::default());
        } else {
            history.earlier = self.behind(history, (new, stamp), block, settled, order);
            history.latest = stamp;
        }
    }

    /// What to remember behind a new read or atomic.
    #[inline]
    fn behind(
        &mut self,
        history: &History,
        (new, stamp): (&LoggedAccess, Stamp),
        block: BlockId,
        settled: Stamp,
        order: &Order,
    ) -> Earlier {
        if history.latest < settled {
            return Earlier::default();
        }
        let is_needed = |old: Stamp| old >= settled && !order.is_superseded(old, new, stamp, block);
        let (second, rest) = self.split(history.earlier);
        let earlier = if is_needed(second) { history.earlier } else { rest };
        if !is_needed(history.latest) {
            return earlier;
        }
        let (second, _) = self.split(earlier);
        if second < settled {
            return Earlier(history.latest.0);
        }
        let (first_entry, second_entry) = (order.entry(history.latest), order.entry(second));
        let is_one_warp = || first_entry.distance(new) + second_entry.distance(new) == 0;
        let keeps_all = self.keeps_all || self.keeps_lanes && is_one_warp();
        if !keeps_all && first_entry.is_like(new) && second_entry.is_like(new) {
            if first_entry.distance(new) <= second_entry.distance(new) {
                return earlier;
            }
            if earlier.list().is_none() {
                return Earlier(history.latest.0);
            }
        }
        if self.is_full() {
            return earlier;
        }
        let contents = match earlier.list() {
            Some(index) => self.links[index].contents,
            None => ListContents::default().with(second_entry),
        };
        let contents = contents.with(first_entry);
        self.links.push(ListNode { stamp: history.latest, rest: earlier, contents });
        Earlier(Earlier::LIST | (self.links.len() - 1) as u32)
    }
}
