//! Runs arithmetic, a whole stretch at a time where nothing between its instructions can branch.

use super::alu::{Masks, PreparedCompute};
use super::execute::Interpreter;
use super::warp::{Group, Warp};
use super::{ALL_LANES, BlockId, Event, Observer, Register};
use crate::engine::ptx::program::{Action, Compute, Program, SINK};

/// What a launch works out in advance for each instruction.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    /// How many instructions from this one on compute with no guard, and may run as a stretch.
    pub stretch: u32,
    prepared: PreparedCompute,
    compute: Compute,
    is_observed: bool,
    /// It overwrites an operand that the observer must still see, so its result waits in [`SINK`].
    is_held_back: bool,
    /// How many instructions from this one on have results that are invariant, and so are still there
    /// from before the first block.
    hoisted: u32,
}

impl Arithmetic {
    /// One for each instruction. `has_successors` says that some blocks take over from others.
    pub fn of(
        program: &Program,
        reports_everything: bool,
        is_lane_by_lane: bool,
        has_successors: bool,
    ) -> Vec<Arithmetic> {
        let prepare =
            if is_lane_by_lane { PreparedCompute::lane_by_lane } else { PreparedCompute::new };
        let (mut stretch, mut hoisted) = (0, 0);
        let backwards = program.code.iter().rev().map(|instruction| {
            let compute = instruction.action.arithmetic();
            let is_straight =
                matches!(instruction.action, Action::Compute(_)) && instruction.guard.is_none();
            stretch = if is_straight && !reports_everything { stretch + 1 } else { 0 };
            let is_observed = reports_everything || !program.usage[compute.dst as usize].plain;
            let is_held_back = is_observed && compute.src.contains(&compute.dst);
            let dst = if is_held_back { SINK } else { compute.dst };
            let prepared = prepare(Compute { dst, ..compute });
            let is_hoisted =
                has_successors && !is_observed && program.usage[dst as usize].invariant;
            hoisted = if is_hoisted { hoisted + 1 } else { 0 };
            Arithmetic { stretch, prepared, compute, is_observed, is_held_back, hoisted }
        });
        let mut all: Vec<Arithmetic> = backwards.collect();
        all.reverse();
        all
    }
}

impl<O: Observer> Interpreter<'_, O> {
    /// Gives a new warp's invariant registers their values.
    pub fn compute_hoisted(&self, registers: &mut [Register]) {
        let (masks, mut spare) =
            (Masks { active: ALL_LANES, writable: ALL_LANES }, Register::default());
        for arithmetic in self.arithmetic.iter().filter(|arithmetic| arithmetic.hoisted > 0) {
            arithmetic.prepared.run(registers, masks, &mut spare);
        }
    }

    /// Runs `count` instructions from `first` on.
    #[inline(always)]
    pub fn compute(
        &mut self,
        id: BlockId,
        warp_index: usize,
        warp: &mut Warp,
        first: Group,
        count: u32,
    ) {
        let masks = Masks { active: first.mask, writable: warp.writable(first.mask) };
        let mut pc = first.pc;
        while pc < first.pc + count {
            let arithmetic = &self.arithmetic[pc as usize];
            if arithmetic.is_observed {
                self.compute_observed(id, warp_index, warp, Group { pc, ..first }, arithmetic);
            } else if arithmetic.hoisted == 0 {
                arithmetic.prepared.run(&mut warp.registers, masks, &mut self.spare);
            }
            pc += arithmetic.hoisted.max(1);
        }
    }

    #[inline(never)]
    fn compute_observed(
        &mut self,
        id: BlockId,
        warp_index: usize,
        warp: &mut Warp,
        here: Group,
        &Arithmetic { ref prepared, ref compute, is_held_back, .. }: &Arithmetic,
    ) {
        let writable = warp.writable(here.mask);
        let (target, overwritten) =
            if is_held_back { (SINK, ALL_LANES) } else { (compute.dst, writable) };
        let masks = Masks { active: here.mask, writable: overwritten };
        prepared.run(&mut warp.registers, masks, &mut self.spare);
        let result = &warp.registers[target as usize];
        let step = self.step(id, warp_index, warp, here);
        self.observer.observe(Event::Computed(&step, compute, result), self.memory);
        if is_held_back
            && let Ok([dst, held]) =
                warp.registers.get_disjoint_mut([compute.dst as usize, SINK as usize])
        {
            dst.take_lanes(writable, held);
        }
    }
}
