//! Proof that a grid will never end.
//!
//! A thread *repeats* when it comes round a loop with the same values in every register that has a
//! say in that loop's branches. If every thread repeats or stays blocked, and none of the memory
//! that those registers come from has changed, then what has happened will happen for ever. A
//! loop that counts, however slowly, never repeats.

use std::hash::Hasher;

use rustc_hash::{FxHashMap, FxHashSet, FxHasher};

use super::block::Block;
use super::warp::{Group, Warp};
use super::{RegionId, WARP_SIZE, WarpAccess, lanes, lanes_where};
use crate::engine::ptx::deciding_registers;
use crate::engine::ptx::program::{Program, Reg};

/// A warp, by its block's resident slot and its number there.
pub type WarpSlot = (usize, usize);

/// Watches a stretch of a launch in which no block finishes.
#[derive(Default)]
pub struct ProgressWatch {
    /// The deciding registers of each loop, by its backward branch, and those of all loops.
    loops: FxHashMap<u32, LoopState>,
    deciding: FxHashSet<Reg>,
    warps: FxHashMap<WarpSlot, WatchedWarp>,
    polled: WordSet,
    changed: WordSet,
    /// A thread may repeat while it waits for the vote of one that has yet to, and then move on.
    /// So once all have repeated, all must repeat again.
    has_repeated_once: bool,
}

#[derive(Default)]
struct WatchedWarp {
    marks: [Option<FirstIteration>; WARP_SIZE],
    ran: u32,
    repeated: u32,
}

/// A loop's deciding registers. Its counters are among the few that are plain, and so those alone
/// show that most iterations are no repeat.
struct LoopState {
    plain: Vec<Reg>,
    others: Vec<Reg>,
}

/// The first backward branch that a lane took, and hashes of the [`LoopState`] there.
#[derive(Clone, Copy)]
struct FirstIteration {
    pc: u32,
    plain: u64,
    others: u64,
}

/// A set of 32-bit words of memory, with a bit for each.
#[derive(Default)]
struct WordSet(FxHashMap<(RegionId, i64), u64>);

impl WordSet {
    fn insert(&mut self, warp_access: &WarpAccess, mask: u32) {
        let width = warp_access.access.ty.bytes() as i64;
        for offset in lanes(mask).map(|lane| warp_access.offsets[lane]) {
            for word in offset / 4..=(offset + width - 1) / 4 {
                *self.0.entry((warp_access.region, word / 64)).or_default() |= 1 << (word % 64);
            }
        }
    }

    fn is_disjoint(&self, other: &WordSet) -> bool {
        self.0.iter().all(|(key, bits)| other.0.get(key).is_none_or(|theirs| bits & theirs == 0))
    }
}

impl ProgressWatch {
    pub fn note_run(&mut self, slot: WarpSlot, mask: u32) {
        self.warps.entry(slot).or_default().ran |= mask;
    }

    pub fn note_read(&mut self, warp_access: &WarpAccess, dst: Reg) {
        if self.deciding.contains(&dst) {
            self.polled.insert(warp_access, warp_access.valid);
        }
    }

    pub fn note_change(&mut self, warp_access: &WarpAccess, mask: u32) {
        self.changed.insert(warp_access, mask);
    }

    /// Lanes take the backward branch at `branch.pc`. Returns whether they all repeat.
    pub fn note_iteration(
        &mut self,
        program: &Program,
        slot: WarpSlot,
        warp: &Warp,
        branch: Group,
    ) -> bool {
        let LoopState { plain, others } = self.loops.entry(branch.pc).or_insert_with(|| {
            let registers = deciding_registers(program, branch.pc);
            self.deciding.extend(&registers);
            let (plain, others) =
                registers.into_iter().partition(|&reg| program.usage[reg as usize].plain);
            LoopState { plain, others }
        });
        let hash = |registers: &[Reg], lane: usize| {
            let mut hasher = FxHasher::default();
            for &reg in registers {
                hasher.write_u64(warp.registers[reg as usize].lane(lane));
            }
            hasher.finish()
        };
        let watched = self.warps.entry(slot).or_default();
        let repeating = lanes_where(branch.mask, |lane| match watched.marks[lane] {
            Some(first) => {
                first.pc == branch.pc
                    && first.plain == hash(plain, lane)
                    && first.others == hash(others, lane)
            }
            None => {
                let (plain, others) = (hash(plain, lane), hash(others, lane));
                watched.marks[lane] = Some(FirstIteration { pc: branch.pc, plain, others });
                false
            }
        });
        watched.repeated |= repeating;
        repeating != 0 && watched.repeated & branch.mask == branch.mask
    }

    /// Whether the loops depend on memory, which a block that has not started could change.
    pub fn polls_memory(&self) -> bool {
        !self.polled.0.is_empty()
    }

    /// Asked when no lane can run: if the blocks are stuck for good, a block's index, one of its
    /// threads and the backward branch that the thread keeps taking.
    pub fn endless_loop(&mut self, blocks: &[Block]) -> Option<(u32, u32, u32)> {
        let mut first = None;
        for block in blocks {
            for (index, warp) in block.warps.iter().enumerate() {
                let watched = self.warps.entry((block.id.resident_slot, index)).or_default();
                let parked = warp.spin.parked().fold(0, |mask, group| mask | group.mask);
                if (watched.ran | parked) & !watched.repeated != 0 {
                    return None;
                }
                if let Some(lane) = lanes(watched.repeated).next()
                    && let Some(FirstIteration { pc, .. }) = watched.marks[lane]
                {
                    first.get_or_insert((block.id.index, (index * WARP_SIZE + lane) as u32, pc));
                }
            }
        }
        if !std::mem::replace(&mut self.has_repeated_once, true) {
            self.warps.values_mut().for_each(|watched| watched.repeated = 0);
            return None;
        }
        if self.polled.is_disjoint(&self.changed) { first } else { None }
    }
}
