//! A warp's registers, and where each of its lanes stands in the program.

use super::schedule::Schedule;
use super::spin::Spin;
use super::{ALL_LANES, Memory, Register};

/// Lanes that stand at the same instruction.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    pub pc: u32,
    pub mask: u32,
}

#[derive(Default)]
pub struct Warp {
    pub registers: Vec<Register>,
    /// The lanes that exist and have not exited.
    pub live: u32,
    /// In order of `pc`, one group for each.
    ready: Vec<Group>,
    /// Waiting for the rest of a shuffle's, vote's or `__syncwarp`'s mask.
    pub at_collective: Vec<Group>,
    /// Waiting at the barrier of this name.
    pub at_barrier: Vec<(usize, Group)>,
    /// Lanes that used up a whole turn, and now let the warp's other lanes go first.
    pub deferred: u32,
    /// Lanes that were left behind at `__activemask()`, and are not split again there.
    pub split_off: u32,
    pub spin: Spin,
    /// The schedule keeps it back until no other warp can run.
    pub is_held: bool,
}

impl Warp {
    pub fn with_registers(registers: Vec<Register>) -> Warp {
        Warp { registers, ..Warp::default() }
    }

    pub fn start(&mut self, pc: u32, live: u32) {
        self.live = live;
        self.deferred = 0;
        self.split_off = 0;
        self.spin = Spin::default();
        self.is_held = false;
        self.make_ready(pc, live);
    }

    /// The lanes to write for `mask`. Those with no thread can take anything, so that a register
    /// keeps its pattern in a warp that is not full.
    #[inline(always)]
    pub fn writable(&self, mask: u32) -> u32 {
        if mask == self.live { ALL_LANES } else { mask }
    }

    pub fn is_converged(&self) -> bool {
        self.ready.is_empty()
    }

    /// Where the lanes that are furthest behind stand.
    pub fn position(&self) -> Option<Group> {
        let waiting = self.at_barrier.iter().map(|&(_, group)| group).chain(self.spin.parked());
        self.ready.iter().copied().chain(waiting).next()
    }

    /// Wakes the parked lanes whose wait is over.
    #[inline]
    pub fn can_run(&mut self, memory: &Memory) -> bool {
        if self.is_held {
            return false;
        }
        while self.spin.has_parked()
            && let Some(Group { pc, mask }) = self.spin.wake_one(memory)
        {
            self.make_ready(pc, mask);
        }
        !self.ready.is_empty() || self.is_stuck_at_collective()
    }

    /// With no lane ready, whether some wait for lanes that cannot come.
    pub fn is_stuck_at_collective(&self) -> bool {
        !self.at_collective.is_empty() && !self.spin.has_parked()
    }

    pub fn wake_all(&mut self) {
        for Group { pc, mask } in self.spin.wake_all() {
            self.make_ready(pc, mask);
        }
    }

    #[inline]
    pub fn make_ready(&mut self, pc: u32, mask: u32) {
        if mask == 0 {
            return;
        }
        if self.ready.is_empty() {
            return self.ready.push(Group { pc, mask });
        }
        let at = self.ready.iter().take_while(|group| group.pc < pc).count();
        match self.ready.get_mut(at) {
            Some(group) if group.pc == pc => group.mask |= mask,
            _ => self.ready.insert(at, Group { pc, mask }),
        }
    }

    /// The group to run, and the `pc` at which it catches up with another. Running the group that
    /// is furthest behind brings divergent lanes together again.
    #[inline]
    pub fn take_next(&mut self, schedule: &mut Schedule) -> Option<(Group, u32)> {
        if self.ready.is_empty() {
            return None;
        }
        let patient = self.ready.iter().position(|group| group.mask & !self.deferred != 0);
        if patient.is_none() {
            self.deferred = 0;
        }
        if self.ready.len() == 1 {
            return self.ready.pop().map(|only| (only, u32::MAX));
        }
        let at = schedule.pick(self.ready.len()).or(patient).unwrap_or(0);
        let group = self.ready.remove(at);
        Some((group, self.ready.get(at).map_or(u32::MAX, |ahead| ahead.pc)))
    }
}
