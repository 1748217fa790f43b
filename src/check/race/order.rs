//! Happens-before. An access precedes another if they are in one thread, or are parted by the end
//! of a kernel, a barrier, a `__syncwarp` that names both lanes, or a [`release`](super::release).
//! Lockstep, shuffles, `volatile` and an atomic with no fence order nothing.
//!
//! There is no clock per thread. Accesses are numbered as they run, and a barrier just remembers
//! the number at which it opened.

use super::release::{Address, Channels, Fence, Knowledge};
use crate::ptx::program::{Scope, Strength};
use crate::sim::{BlockId, Shape, Site, Step, WARP_SIZE, lanes};

/// Past this many accesses in one launch, the earlier ones are forgotten.
const MOST_ENTRIES: usize = 1 << 24;
/// Stamps keep five bits for the lane.
const LATEST_START: u32 = (1 << 27) - MOST_ENTRIES as u32 - 1;

/// One lane's access: the number of the warp's access, and the lane. Zero is no access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp(u32);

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
pub enum Role {
    Read,
    Write,
    /// A volatile write after a fence.
    Flag,
    Update,
    /// An atomic whose thread looks at the old value.
    Ticket,
}

/// One access by a warp.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub site: Site,
    pub block: u32,
    pub warp: u8,
    pub role: Role,
    pub strength: Strength,
}

impl Entry {
    /// Whether the two would race if nothing ordered them.
    pub fn conflicts_with(&self, other: &Entry) -> bool {
        let polls =
            |read: &Entry, write: &Entry| read.role == Role::Read && write.role != Role::Flag;
        match (self.strength, other.strength) {
            _ if self.role == Role::Read && other.role == Role::Read => false,
            (Strength::Atomic(one), Strength::Atomic(two)) => {
                one.min(two) == Scope::Block && self.block != other.block
            }
            (Strength::Volatile, Strength::Atomic(_)) => !polls(self, other),
            (Strength::Atomic(_), Strength::Volatile) => !polls(other, self),
            _ => true,
        }
    }
}

#[derive(Clone, Default)]
struct WarpOrder {
    /// When all its lanes last met.
    synced: u32,
    /// For each lane, when it last heard from each other lane. Only partial masks need this.
    heard: Option<Box<[[u32; WARP_SIZE]; WARP_SIZE]>>,
}

#[derive(Default)]
struct BlockOrder {
    started: u32,
    barrier: u32,
    warps: Vec<WarpOrder>,
    knowledge: Knowledge,
}

pub struct Order {
    /// The accesses from `first` on. Earlier ones precede everything.
    entries: Vec<Entry>,
    first: u32,
    warps: usize,
    seats: Vec<BlockOrder>,
    channels: Channels,
}

impl Default for Order {
    fn default() -> Order {
        Order {
            entries: Vec::new(),
            first: 1,
            warps: 0,
            seats: Vec::new(),
            channels: Channels::default(),
        }
    }
}

impl Order {
    fn now(&self) -> u32 {
        self.first + self.entries.len() as u32
    }

    fn forget(&mut self) {
        self.first = self.now();
        self.entries.clear();
        self.channels = Channels::default();
        self.seats.iter_mut().for_each(|seat| seat.knowledge = Knowledge::default());
    }

    pub fn start_launch(&mut self, shape: &Shape) {
        self.forget();
        self.warps = shape.warps();
    }

    /// Returns true if the numbers start again, so that every stamp must be dropped.
    #[inline]
    pub fn make_room(&mut self) -> bool {
        if self.entries.len() == MOST_ENTRIES {
            self.forget();
        }
        let starts_again = self.first > LATEST_START;
        if starts_again {
            self.first = 1;
            for seat in &mut self.seats {
                (seat.started, seat.barrier) = (1, 1);
                seat.warps.fill(WarpOrder::default());
            }
        }
        starts_again
    }

    pub fn start_block(&mut self, block: BlockId) {
        if self.seats.len() <= block.seat {
            self.seats.resize_with(block.seat + 1, BlockOrder::default);
        }
        let (started, warps) = (self.now(), vec![WarpOrder::default(); self.warps]);
        self.seats[block.seat] =
            BlockOrder { started, barrier: started, warps, knowledge: Knowledge::default() };
    }

    /// Returns the access's time.
    pub fn record(&mut self, entry: Entry) -> u32 {
        self.entries.push(entry);
        self.now() - 1
    }

    #[inline]
    pub fn entry(&self, stamp: Stamp) -> Entry {
        self.entries[(stamp.time() - self.first) as usize]
    }

    /// The stamp below which accesses precede all that the block does now, and the one below which
    /// they belong to an earlier life of the memory.
    pub fn horizons(&self, block: BlockId, is_shared: bool) -> (Stamp, Stamp) {
        let seat = &self.seats[block.seat];
        let from =
            |time: u32| Stamp::new(if is_shared { time.max(self.first) } else { self.first }, 0);
        (from(seat.barrier), from(seat.started))
    }

    #[inline]
    pub fn precedes(&self, earlier: Stamp, step: &Step, lane: usize) -> bool {
        let (entry, time, seat) =
            (self.entry(earlier), earlier.time(), &self.seats[step.block.seat]);
        if entry.block == step.block.index {
            let warp = &seat.warps[step.warp];
            let heard = || {
                warp.heard
                    .as_ref()
                    .map_or(warp.synced, |heard| heard[lane][earlier.lane()].max(warp.synced))
            };
            if time < seat.barrier
                || usize::from(entry.warp) == step.warp
                    && (earlier.lane() == lane || time < heard())
            {
                return true;
            }
        }
        !self.channels.is_empty()
            && self.channels.tell_of(&seat.knowledge, step.thread(lane), &entry, earlier)
    }

    /// How much it takes to order an earlier access before what follows `entry`.
    pub fn distance(&self, earlier: Stamp, entry: &Entry) -> u8 {
        let earlier = self.entry(earlier);
        if earlier.block != entry.block { 2 } else { u8::from(earlier.warp != entry.warp) }
    }

    pub fn sync_block(&mut self, block: BlockId) {
        let now = self.now();
        self.seats[block.seat].barrier = now;
        self.seats[block.seat].knowledge.pool_in_block();
    }

    pub fn sync_warp(&mut self, step: &Step, live: u32) {
        let now = self.now();
        let seat = &mut self.seats[step.block.seat];
        seat.knowledge.pool_among(lanes(step.mask).map(|lane| step.thread(lane).thread));
        let warp = &mut seat.warps[step.warp];
        if step.mask == live {
            warp.synced = now;
            return;
        }
        let heard = warp.heard.get_or_insert_default();
        let pooled: [u32; WARP_SIZE] = std::array::from_fn(|other| match step.mask >> other & 1 {
            0 => lanes(step.mask).map(|lane| heard[lane][other]).max().unwrap_or(0),
            _ => now,
        });
        lanes(step.mask).for_each(|lane| heard[lane] = pooled);
    }

    /// A shuffle or a vote orders nothing between its lanes, but passes on what they have acquired.
    pub fn exchange_in_warp(&mut self, step: &Step) {
        let threads = lanes(step.mask).map(|lane| step.thread(lane).thread);
        self.seats[step.block.seat].knowledge.share_views(threads);
    }

    pub fn fence(&mut self, step: &Step, scope: Scope) {
        let time = self.now();
        let seat = &mut self.seats[step.block.seat];
        let warp = &seat.warps[step.warp];
        for lane in lanes(step.mask) {
            let heard = warp.heard.iter().flat_map(|heard| heard[lane]).fold(warp.synced, u32::max);
            seat.knowledge.fence(Fence {
                thread: step.thread(lane).thread,
                scope,
                own: time,
                warp: heard,
                block: seat.barrier,
            });
        }
    }

    pub fn has_fenced(&self, step: &Step) -> bool {
        let knowledge = &self.seats[step.block.seat].knowledge;
        lanes(step.mask).all(|lane| knowledge.has_fenced(step.thread(lane).thread))
    }

    /// An atomic or volatile access learns what was released to its address, and may release more.
    pub fn communicate(
        &mut self,
        step: &Step,
        lane: usize,
        address: Address,
        role: Role,
        strength: Strength,
    ) {
        let (knowledge, thread) = (&mut self.seats[step.block.seat].knowledge, step.thread(lane));
        if role != Role::Read && strength != Strength::Volatile {
            self.channels.release(address, knowledge, thread);
        }
        // Its own release too, which it may pass on to its warp.
        if matches!(role, Role::Read | Role::Update | Role::Ticket) {
            self.channels.acquire(address, knowledge, thread.thread);
        }
    }
}
