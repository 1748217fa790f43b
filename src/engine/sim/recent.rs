//! Each warp's last access at each instruction whose addresses in shared memory are invariant.
//!
//! Blocks mostly use shared memory alike, so such an access is seldom worked out twice.

use super::{LaunchShape, WarpAccess};
use crate::engine::ptx::program::{Access, Program, Space};

pub struct RecentAccesses<'a> {
    /// For each instruction, the slot of warp 0. All other instructions share slot 0.
    first_slots: Vec<u32>,
    slots: Vec<Option<Box<WarpAccess<'a>>>>,
}

impl<'a> RecentAccesses<'a> {
    pub fn new(program: &Program, shape: &LaunchShape, is_on: bool) -> RecentAccesses<'a> {
        let is_invariant =
            |it: &Access| it.space == Space::Shared && program.usage[it.base as usize].invariant;
        let (mut first_slots, mut slots) = (vec![0; program.code.len()], 1);
        for (first, instruction) in first_slots.iter_mut().zip(&program.code) {
            if is_on && instruction.action.access().is_some_and(is_invariant) {
                *first = slots as u32;
                slots += shape.warps();
            }
        }
        RecentAccesses { first_slots, slots: std::iter::repeat_with(|| None).take(slots).collect() }
    }

    #[inline(always)]
    pub fn take(&mut self, pc: u32, warp: usize, access: &'a Access) -> Box<WarpAccess<'a>> {
        let first = self.first_slots[pc as usize] as usize;
        let slot = if first == 0 { 0 } else { first + warp };
        let mut recent =
            self.slots[slot].take().unwrap_or_else(|| WarpAccess::unresolved(access, slot).into());
        recent.access = access;
        recent
    }

    #[inline(always)]
    pub fn put_back(&mut self, access: Box<WarpAccess<'a>>) {
        let slot = access.slot;
        self.slots[slot] = Some(access);
    }
}
