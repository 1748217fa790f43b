//! Who held each lock when, and whether they had fenced since they took it.
//!
//! A thread *takes* a lock when an atomic swap that it tests changes a word, or when its ticket
//! comes up. Two threads that took a word from the same value could have come in either order, so
//! the first owes the fence that it would have needed had it come second.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::limits::SearchLimits;
use super::release::Address;
use crate::base::finding::ThreadId;
use crate::engine::ptx::program::Scope;
use crate::engine::sim::{WARP_SIZE, lanes};

/// Enough for each warp of a block to meet and fence a few times. Only a longer search is charged for.
const FREE_PASSAGES: usize = 4 * WARP_SIZE;

struct Hold {
    taker: ThreadId,
    /// The value that the taker found. A ticket lock has no one such value.
    free: Option<u64>,
    during: Range<u32>,
}

/// These lanes of these warps make an acquiring fence, or else meet and tell each other what they know.
pub struct Passage {
    pub warps: u32,
    pub lanes: u32,
    pub fence: Option<Scope>,
}

#[derive(Default)]
pub struct Locks {
    holds: FxHashMap<Address, Vec<Hold>>,
    /// With their times, for each block that has taken a lock.
    passages: FxHashMap<u32, Vec<(u32, Passage)>>,
}

impl Locks {
    pub fn is_empty(&self) -> bool {
        self.holds.is_empty()
    }

    pub fn take(&mut self, lock: Address, taker: ThreadId, free: Option<u64>, now: u32) {
        self.holds.entry(lock).or_default().push(Hold { taker, free, during: now..u32::MAX });
        self.passages.entry(taker.block).or_default();
    }

    /// Returns whether a write gives back a lock. `value` is what an atomic leaves there.
    pub fn give_back(&mut self, lock: Address, value: Option<u64>, now: u32) -> bool {
        let last = self.holds.get_mut(&lock).and_then(|holds| holds.last_mut());
        last.filter(|hold| {
            now < hold.during.end && hold.free.zip(value).is_none_or(|(a, b)| a == b)
        })
        .map(|hold| hold.during.end = now)
        .is_some()
    }

    #[inline]
    pub fn pass(&mut self, block: u32, now: u32, passage: Passage) {
        if let Some(passages) = self.passages.get_mut(&block) {
            passages.push((now, passage));
        }
    }

    /// If two threads took turns at a lock for their accesses at these times, whether both had fenced.
    pub fn are_fenced(
        &self,
        lock: Address,
        sides: [(ThreadId, u32); 2],
        limits: &SearchLimits,
    ) -> Option<bool> {
        let holds = self.holds.get(&lock)?;
        let [first, second] = sides.map(|(thread, time)| {
            let hold = holds[..holds.partition_point(|hold| hold.during.start <= time)].last()?;
            (hold.during.contains(&time) && hold.taker.block == thread.block).then_some(hold)
        });
        let (first, second) = first.zip(second).filter(|(a, b)| a.free == b.free)?;
        let scope = Scope::between(first.taker.block, second.taker.block);
        let is_fenced = |hold, side| self.is_fenced(hold, side, scope, limits);
        (first.taker != second.taker)
            .then(|| Some(is_fenced(first, sides[0])? & is_fenced(second, sides[1])?))?
    }

    /// `None` if the thread is not the taker and has not heard from it.
    fn is_fenced(
        &self,
        hold: &Hold,
        (thread, time): (ThreadId, u32),
        scope: Scope,
        limits: &SearchLimits,
    ) -> Option<bool> {
        let place =
            |id: ThreadId| (id.thread as usize / WARP_SIZE, 1 << (id.thread as usize % WARP_SIZE));
        let ((taker_warp, taker), (warp, lane)) = (place(hold.taker), place(thread));
        let (mut told, mut fenced) = ([0u32; WARP_SIZE], [0u32; WARP_SIZE]);
        told[taker_warp] = taker;
        let passages = &self.passages[&thread.block];
        let since = &passages[passages.partition_point(|&(at, _)| at < hold.during.start)..];
        for (depth, (_, passage)) in since.iter().take_while(|it| it.0 <= time).enumerate() {
            let warps = lanes(passage.warps);
            match passage.fence {
                _ if depth >= FREE_PASSAGES && !limits.spend() => return None,
                Some(width) if width < scope => {}
                Some(_) => warps.for_each(|warp| fenced[warp] |= told[warp] & passage.lanes),
                None => {
                    for known in [&mut told, &mut fenced] {
                        if warps.clone().any(|warp| known[warp] & passage.lanes != 0) {
                            warps.clone().for_each(|warp| known[warp] |= passage.lanes);
                        }
                    }
                }
            }
            if fenced[warp] & lane != 0 {
                return Some(true);
            }
        }
        (told[warp] & lane != 0).then_some(false)
    }
}
