//! Ordering by release and acquire.
//!
//! Each address has a *channel*: a log of what the strong writes to it have released. What a thread
//! knows is a length of some channels, so a counter that every block bumps costs an entry a block,
//! not a clock a block. Reading the address makes that length *seen*, and a fence then makes it
//! *acquired*. Releases whose scope is one block go to a channel of that block's own, and to one
//! with no scope, which orders nothing but shows other blocks what a signal was meant to release.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::access::LoggedAccess;
use super::limits::SearchLimits;
use crate::base::finding::ThreadId;
use crate::engine::ptx::program::Scope;
use crate::engine::sim::{RegionId, WARP_SIZE, lanes_where};

/// A number for each of a few keys, where none means zero.
#[derive(Clone, PartialEq)]
pub struct SparseClock<K>(Vec<(K, u32)>);

impl<K> Default for SparseClock<K> {
    fn default() -> SparseClock<K> {
        SparseClock(Vec::new())
    }
}

impl<K: Copy + Ord> SparseClock<K> {
    pub fn get(&self, key: K) -> u32 {
        self.0.binary_search_by_key(&key, |&(key, _)| key).map_or(0, |at| self.0[at].1)
    }

    pub fn raise(&mut self, key: K, value: u32) {
        match self.0.binary_search_by_key(&key, |&(key, _)| key) {
            Ok(at) => self.0[at].1 = value.max(self.0[at].1),
            Err(at) => self.0.insert(at, (key, value)),
        }
    }

    pub fn join(&mut self, other: &SparseClock<K>) {
        other.iter().for_each(|(key, value)| self.raise(key, value));
    }

    pub fn iter(&self) -> impl Iterator<Item = (K, u32)> + Clone {
        self.0.iter().copied()
    }
}

/// Some threads of a block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ThreadGroup {
    All,
    Warp(u8),
    One(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChannelId {
    index: u32,
    pub scope: Option<Scope>,
}

/// All that preceded a fence or a releasing write.
#[derive(Clone, Default)]
pub struct Release {
    /// For threads of its own block, the time before which their accesses did.
    pub accesses: SparseClock<ThreadGroup>,
    pub acquired: SparseClock<ChannelId>,
}

impl Release {
    /// Those of `lanes` whose part in an access it covers.
    fn covers(&self, access: &LoggedAccess, time: u32, lanes: u32) -> u32 {
        let has = |threads: ThreadGroup| time < self.accesses.get(threads);
        if has(ThreadGroup::All) || has(ThreadGroup::Warp(access.warp)) {
            return lanes;
        }
        let first = usize::from(access.warp) * WARP_SIZE;
        lanes_where(lanes, |lane| has(ThreadGroup::One((first + lane) as u32)))
    }
}

/// What a thread has learnt from strong reads, and what its next strong write would release.
#[derive(Clone, Default)]
pub struct Knowledge {
    pub seen: SparseClock<ChannelId>,
    pub acquired: SparseClock<ChannelId>,
    /// What preceded a fence of at least each scope.
    fenced_for_block: Option<Arc<Release>>,
    fenced_for_device: Option<Arc<Release>>,
}

fn join_releases(into: &mut Option<Arc<Release>>, from: &Option<Arc<Release>>) {
    match (into, from) {
        (Some(into), Some(from)) if !Arc::ptr_eq(into, from) => {
            let into = Arc::make_mut(into);
            into.accesses.join(&from.accesses);
            into.acquired.join(&from.acquired);
        }
        (into @ None, from) => into.clone_from(from),
        _ => {}
    }
}

impl Knowledge {
    pub fn is_empty(&self) -> bool {
        self.seen.0.is_empty() && self.fenced_for_block.is_none()
    }

    pub fn join(&mut self, other: &Knowledge) {
        self.join_reads(other);
        join_releases(&mut self.fenced_for_block, &other.fenced_for_block);
        join_releases(&mut self.fenced_for_device, &other.fenced_for_device);
    }

    pub fn join_reads(&mut self, other: &Knowledge) {
        self.seen.join(&other.seen);
        self.acquired.join(&other.acquired);
    }

    /// Acquires as much of `seen` as a fence of this scope can.
    pub fn acquire(&mut self, seen: &SparseClock<ChannelId>, scope: Scope) {
        let reaches = |(channel, _): &(ChannelId, u32)| channel.scope.is_some_and(|it| it <= scope);
        for (channel, length) in seen.iter().filter(reaches) {
            self.seen.raise(channel, length);
            self.acquired.raise(channel, length);
        }
    }

    pub fn note_fence(&mut self, release: Release, scope: Scope) {
        let release = Some(Arc::new(release));
        join_releases(&mut self.fenced_for_block, &release);
        if scope == Scope::Device {
            join_releases(&mut self.fenced_for_device, &release);
        }
    }

    pub fn fenced(&self, scope: Scope) -> Option<&Arc<Release>> {
        match scope {
            Scope::Block => self.fenced_for_block.as_ref(),
            Scope::Device => self.fenced_for_device.as_ref(),
        }
    }
}

pub type Address = (RegionId, i64);

/// An address, a scope, and the block if the channel is that block's own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ChannelKey(Address, Option<Scope>, u32);

impl ChannelKey {
    pub fn new(address: Address, scope: Option<Scope>, block: u32) -> ChannelKey {
        ChannelKey(address, scope, if scope == Some(Scope::Block) { block } else { 0 })
    }
}

#[derive(Clone)]
struct Logged {
    place: u32,
    time: u32,
    release: Arc<Release>,
}

/// The entries before `length` that are late enough to know of an access at `time`, latest first.
fn able_to_tell(log: &[Logged], length: u32, time: u32) -> impl Iterator<Item = &Release> {
    let known = &log[..log.partition_point(|logged| logged.place < length)];
    known.iter().rev().take_while(move |logged| time < logged.time).map(|logged| &*logged.release)
}

#[derive(Default)]
struct ChannelState {
    address: Address,
    length: u32,
    last_writer: ThreadId,
    /// The releases that pass on what was acquired from other channels.
    relaying: Vec<Logged>,
}

#[derive(Default)]
pub struct Channels {
    by_key: FxHashMap<ChannelKey, ChannelId>,
    channels: Vec<ChannelState>,
    /// Each channel's releases, by the block that made them.
    logs: FxHashMap<(ChannelId, u32), Vec<Logged>>,
}

impl Channels {
    pub fn is_empty(&self) -> bool {
        self.channels.is_empty()
    }

    pub fn address(&self, channel: ChannelId) -> Address {
        self.channels[channel.index as usize].address
    }

    /// What a strong read of the address sees.
    pub fn read(&self, key: ChannelKey) -> Option<(ChannelId, u32)> {
        self.by_key.get(&key).map(|&id| (id, self.channels[id.index as usize].length))
    }

    /// An atomic update passes on the releases before it, but a store does so only if its thread
    /// knows of them: whoever reads the store learns nothing of what it overwrote.
    pub fn overwrite(
        &mut self,
        key: ChannelKey,
        writer: ThreadId,
        seen: impl Fn(ChannelId) -> u32,
    ) {
        if let Some((id, length)) = self.read(key)
            && seen(id) < length
            && self.channels[id.index as usize].last_writer != writer
        {
            self.by_key.remove(&key);
        }
    }

    pub fn release(
        &mut self,
        key: ChannelKey,
        writer: ThreadId,
        time: u32,
        release: &Arc<Release>,
    ) {
        let id = *self.by_key.entry(key).or_insert_with(|| {
            self.channels.push(ChannelState { address: key.0, ..ChannelState::default() });
            ChannelId { index: self.channels.len() as u32 - 1, scope: key.1 }
        });
        let log = self.logs.entry((id, writer.block)).or_default();
        // A thread may release its own fence and its block's in turn, again and again.
        if log.iter().rev().take(2).any(|logged| Arc::ptr_eq(&logged.release, release)) {
            return;
        }
        let channel = &mut self.channels[id.index as usize];
        let logged = Logged { place: channel.length, time, release: release.clone() };
        if id.scope.is_some() && release.acquired.iter().any(|(other, _)| other != id) {
            channel.relaying.push(logged.clone());
        }
        log.push(logged);
        channel.length += 1;
        channel.last_writer = writer;
    }

    /// Those of `lanes` whose part in an earlier access was not released to any of `known`, short
    /// of the channels at the addresses `without`.
    pub fn unreleased(
        &self,
        known: impl Iterator<Item = (ChannelId, u32)> + Clone,
        (access, time): (&LoggedAccess, u32),
        mut lanes: u32,
        without: &[Address],
        limits: &SearchLimits,
    ) -> u32 {
        let counts = |&(channel, _): &(ChannelId, u32)| !without.contains(&self.address(channel));
        let known = known.filter(counts);
        let mut covers_all = |(channel, length): (ChannelId, u32)| {
            let log = self.logs.get(&(channel, access.block)).map_or(&[][..], Vec::as_slice);
            able_to_tell(log, length, time).any(|release| {
                lanes &= !release.covers(access, time, lanes);
                lanes == 0
            })
        };
        if known.clone().any(&mut covers_all) {
            return 0;
        }
        let mut pending: Vec<(ChannelId, u32)> = known.collect();
        let mut searched: FxHashMap<ChannelId, u32> = pending.iter().copied().collect();
        while let Some((channel, length)) = pending.pop() {
            let relaying = &self.channels[channel.index as usize].relaying;
            let relayed = able_to_tell(relaying, length, time).flat_map(|it| it.acquired.iter());
            for (other, length) in relayed.filter(counts) {
                // In doubt, no one is accused.
                if !limits.spend() {
                    return 0;
                }
                let longest = searched.entry(other).or_default();
                if *longest < length {
                    *longest = length;
                    if covers_all((other, length)) {
                        return 0;
                    }
                    pending.push((other, length));
                }
            }
        }
        lanes
    }
}
