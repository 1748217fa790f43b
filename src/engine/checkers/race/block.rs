//! The order within one block: its barriers, its warps' meetings, and what its threads know.
//!
//! There is no clock per thread. Accesses are numbered as they run, and a barrier just remembers
//! the number at which it opened.

use rustc_hash::FxHashMap;

use super::access::LoggedAccess;
use super::release::{Knowledge, Release, SparseClock, ThreadGroup};
use crate::engine::ptx::program::{MemoryOrder, Scope};
use crate::engine::sim::{ALL_LANES, WARP_SIZE, lanes, lanes_where};

#[derive(Clone, Default)]
pub struct WarpOrder {
    /// When all its lanes last met.
    synced: u32,
    /// For each lane, when it last heard from each other lane. Only partial masks need this.
    heard: Option<Box<[[u32; WARP_SIZE]; WARP_SIZE]>>,
    /// When it last heard from other warps. Only barriers with a thread count need this.
    met: SparseClock<u8>,
}

/// What the warps that have reached a counted barrier bring to it.
#[derive(Default)]
struct Brought {
    met: SparseClock<u8>,
    knowledge: Knowledge,
}

#[derive(Default)]
pub struct BlockOrder {
    pub started: u32,
    /// When all its threads last met.
    pub barrier: u32,
    pub warps: Vec<WarpOrder>,
    at_barriers: FxHashMap<usize, Brought>,
    /// What every thread knows, and what some know besides.
    pub common: Knowledge,
    pub private: FxHashMap<u32, Knowledge>,
}

fn threads(warp: usize, mask: u32) -> impl Iterator<Item = u32> + Clone {
    lanes(mask).map(move |lane| (warp * WARP_SIZE + lane) as u32)
}

impl BlockOrder {
    pub fn new(now: u32, warps: usize) -> BlockOrder {
        let warps = vec![WarpOrder::default(); warps];
        BlockOrder { started: now, barrier: now, warps, ..BlockOrder::default() }
    }

    /// Those of `authors` whose part in an access by this block precedes what a lane does now.
    #[inline(always)]
    pub fn preceding(
        &self,
        (access, time): (&LoggedAccess, u32),
        authors: u32,
        warp_index: usize,
        lane: usize,
    ) -> u32 {
        let is_own_warp = usize::from(access.warp) == warp_index;
        if is_own_warp && authors == 1 << lane || time < self.barrier {
            return authors;
        }
        let warp = &self.warps[warp_index];
        if !is_own_warp {
            return if time < warp.met.get(access.warp) { authors } else { 0 };
        }
        match &warp.heard {
            _ if time < warp.synced => authors,
            Some(heard) => lanes_where(authors, |other| other == lane || time < heard[lane][other]),
            None => authors & 1 << lane,
        }
    }

    pub fn knowledge_of(&self, thread: u32) -> impl Iterator<Item = &Knowledge> + Clone {
        self.private.get(&thread).into_iter().chain([&self.common])
    }

    pub fn sync_all(&mut self, now: u32) {
        self.barrier = now;
        if !self.private.is_empty() {
            self.private.drain().for_each(|(_, knowledge)| self.common.join(&knowledge));
        }
    }

    pub fn arrive(&mut self, name: usize, warp: usize, now: u32) {
        let brought = self.at_barriers.entry(name).or_default();
        brought.met.join(&self.warps[warp].met);
        brought.met.raise(warp as u8, now);
        let known = threads(warp, ALL_LANES).filter_map(|thread| self.private.get(&thread));
        known.for_each(|knowledge| brought.knowledge.join(knowledge));
    }

    /// A barrier with a thread count opens, for the warps that wait at it.
    pub fn sync_warps(&mut self, name: usize, waiting: u32, now: u32) {
        lanes(waiting).for_each(|warp| self.arrive(name, warp, now));
        let Some(brought) = self.at_barriers.remove(&name) else { return };
        for warp in lanes(waiting) {
            self.warps[warp].synced = now;
            self.warps[warp].met.clone_from(&brought.met);
            self.tell(threads(warp, ALL_LANES), &brought.knowledge);
        }
    }

    /// `__syncwarp`. `is_whole` says that its mask left no lane out.
    pub fn sync_lanes(&mut self, warp_index: usize, mask: u32, is_whole: bool, now: u32) {
        if !self.private.is_empty() {
            let mut pooled = Knowledge::default();
            let known = threads(warp_index, mask).filter_map(|thread| self.private.get(&thread));
            known.for_each(|knowledge| pooled.join(knowledge));
            self.tell(threads(warp_index, mask), &pooled);
        }
        let warp = &mut self.warps[warp_index];
        if is_whole {
            warp.synced = now;
            return;
        }
        let heard = warp.heard.get_or_insert_default();
        let pooled: [u32; WARP_SIZE] = std::array::from_fn(|other| match mask >> other & 1 {
            0 => lanes(mask).map(|lane| heard[lane][other]).max().unwrap_or(0),
            _ => now,
        });
        lanes(mask).for_each(|lane| heard[lane] = pooled);
    }

    fn tell(&mut self, threads: impl Iterator<Item = u32>, knowledge: &Knowledge) {
        if !knowledge.is_empty() {
            self.private.extend(threads.map(|thread| (thread, knowledge.clone())));
        }
    }

    /// A shuffle or a vote orders nothing between its lanes, but passes on what they have read.
    #[inline]
    pub fn exchange(&mut self, warp: usize, mask: u32) {
        if self.private.is_empty() {
            return;
        }
        let mut pooled = Knowledge::default();
        let known = threads(warp, mask).filter_map(|thread| self.private.get(&thread));
        known.for_each(|knowledge| pooled.join_reads(knowledge));
        if !pooled.is_empty() {
            for thread in threads(warp, mask) {
                self.private.entry(thread).or_default().join_reads(&pooled);
            }
        }
    }

    pub fn fence(&mut self, thread: u32, scope: Scope, order: MemoryOrder, now: u32) {
        if order.acquires {
            let mut seen = self.common.seen.clone();
            let own = self.private.entry(thread).or_default();
            seen.join(&own.seen);
            own.acquire(&seen, scope);
        }
        if order.releases {
            let release = self.past_of(thread, now);
            self.private.entry(thread).or_default().note_fence(release, scope);
        }
    }

    /// All that precedes what a thread does now.
    pub fn past_of(&self, thread: u32, now: u32) -> Release {
        let warp_index = thread as usize / WARP_SIZE;
        let warp = &self.warps[warp_index];
        let mut past = Release::default();
        past.accesses.raise(ThreadGroup::All, self.barrier);
        let warps = warp.met.iter().chain([(warp_index as u8, warp.synced)]);
        for (other, time) in warps.filter(|&(_, time)| time > self.barrier) {
            past.accesses.raise(ThreadGroup::Warp(other), time);
        }
        let heard = warp.heard.iter().flat_map(|heard| heard[thread as usize % WARP_SIZE]);
        for (other, time) in threads(warp_index, ALL_LANES).zip(heard) {
            if time > self.barrier.max(warp.synced) {
                past.accesses.raise(ThreadGroup::One(other), time);
            }
        }
        past.accesses.raise(ThreadGroup::One(thread), now);
        self.knowledge_of(thread).for_each(|knowledge| past.acquired.join(&knowledge.acquired));
        past
    }
}
