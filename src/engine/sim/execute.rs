//! The interpreter's loop: one warp's turn.

use super::arithmetic::Arithmetic;
use super::block::Block;
use super::progress::ProgressWatch;
use super::recent::RecentAccesses;
use super::schedule::{LONGEST_TURN, Schedule};
use super::warp::{Group, Warp};
use super::{
    BlockId, Event, KernelFault, LaunchShape, Memory, Observer, Pattern, RegionId, Register, Site,
    Step, Stop, lanes,
};
use crate::engine::ptx::program::{Action, Program, Reg};

/// A launch under way.
pub struct Interpreter<'a, O> {
    pub program: &'a Program,
    pub shape: &'a LaunchShape,
    pub launch: u32,
    pub first_site: u32,
    /// The regions of the first parameter and of the module's first variable.
    pub params: RegionId,
    pub variables: RegionId,
    /// The barrier of a cooperative launch.
    pub workspace: Option<RegionId>,
    pub memory: &'a mut Memory,
    pub schedule: &'a mut Schedule,
    pub observer: &'a mut O,
    /// Each thread's local memory.
    pub stack_bytes: usize,
    pub printed: &'a mut String,
    pub max_printed_bytes: usize,
    pub steps: u64,
    /// The step at which the running warp gives way.
    pub turn_ends: u64,
    pub watch: Option<Box<ProgressWatch>>,
    pub arithmetic: &'a [Arithmetic],
    pub accesses: RecentAccesses<'a>,
    /// A register for arithmetic to work in.
    pub spare: Register,
    /// See [`Observer::needs_every_instruction`].
    pub reports_everything: bool,
    pub is_lane_by_lane: bool,
}

/// How a warp's turn ended.
#[derive(PartialEq)]
pub enum Turn {
    /// Its time is up, or every lane waits or has exited.
    Over,
    /// It ran for as long as any warp may, so another block should have a go.
    Exhausted,
}

impl<'a, O: Observer> Interpreter<'a, O> {
    pub fn site(&self, pc: u32) -> Site {
        Site(self.first_site + pc)
    }

    #[inline(always)]
    pub fn step<'w>(
        &self,
        block: BlockId,
        warp_index: usize,
        warp: &'w Warp,
        group: Group,
    ) -> Step<'w>
    where
        'a: 'w,
    {
        Step {
            site: self.site(group.pc),
            pc: group.pc,
            block,
            warp: warp_index,
            mask: group.mask,
            registers: &warp.registers,
            usage: &self.program.usage,
            program: self.program,
        }
    }

    pub fn run_warp(&mut self, block: &mut Block, warp_index: usize) -> Result<Turn, Stop> {
        let length = self.schedule.turn_length();
        self.turn_ends = self.steps + u64::from(length);
        loop {
            let Some((group, catch_up)) = block.warps[warp_index].take_next(self.schedule) else {
                if !block.warps[warp_index].is_stuck_at_collective() {
                    return Ok(Turn::Over);
                }
                self.gather(block.id, warp_index, &mut block.warps[warp_index], true);
                continue;
            };
            if let Some(watch) = &mut self.watch {
                watch.note_run((block.id.resident_slot, warp_index), group.mask);
            }
            let Some(Group { pc, mask }) = self.run_group(block, warp_index, group, catch_up)?
            else {
                continue;
            };
            let warp = &mut block.warps[warp_index];
            warp.make_ready(pc, mask);
            if length == LONGEST_TURN {
                warp.deferred |= mask;
                return Ok(Turn::Exhausted);
            }
            return Ok(Turn::Over);
        }
    }

    /// Runs lanes until they split, wait or catch up with others. Returns them if the turn is over.
    #[inline(always)]
    fn run_group(
        &mut self,
        block: &mut Block,
        warp_index: usize,
        group: Group,
        catch_up: u32,
    ) -> Result<Option<Group>, Stop> {
        let code = &self.program.code;
        let id = block.id;
        let Group { mut pc, mut mask } = group;
        while mask != 0 && pc < catch_up {
            // A GPU moves a vector at once, and CUB's scan keeps a flag and its value in one.
            if self.steps >= self.turn_ends && !code[pc as usize].action.continues_vector() {
                return Ok(Some(Group { pc, mask }));
            }
            let warp = &mut block.warps[warp_index];
            let mut here = Group { pc, mask };
            let stretch = self.arithmetic[pc as usize].stretch;
            if stretch > 0 {
                let count = stretch.min(catch_up - pc).min((self.turn_ends - self.steps) as u32);
                self.compute(id, warp_index, warp, here, count);
                self.steps += u64::from(count);
                pc += count;
                continue;
            }
            self.steps += 1;
            let instruction = &code[pc as usize];
            if let Some(guard) = instruction.guard {
                self.observer.observe(
                    Event::PredicateRead(&self.step(id, warp_index, warp, here), guard.predicate),
                    self.memory,
                );
                let holds = warp.registers[guard.predicate as usize].truth() & mask;
                here.mask = if guard.negated { mask & !holds } else { holds };
            }
            if self.reports_everything {
                let active = self.step(id, warp_index, warp, Group { pc, mask });
                self.observer.observe(Event::Issued(&active, instruction, here.mask), self.memory);
            }
            pc += 1;
            if here.mask == 0 {
                continue;
            }
            match &instruction.action {
                Action::Compute(_) => self.compute(id, warp_index, warp, here, 1),
                action @ (Action::Load { .. } | Action::Store { .. } | Action::Atomic(_)) => {
                    self.access(block, warp_index, here, action)?
                }
                &Action::Branch(target) => {
                    let may_wait = warp.spin.has_polled() || self.watch.is_some();
                    if target < pc && may_wait && self.is_waiting(id, warp_index, warp, here) {
                        warp.spin.park(Group { pc: target, mask: here.mask });
                        mask &= !here.mask;
                        break;
                    }
                    if here.mask == mask && (target >= pc || warp.is_converged()) {
                        pc = target;
                    } else {
                        warp.make_ready(target, here.mask);
                        mask &= !here.mask;
                        break;
                    }
                }
                Action::Exit => {
                    warp.live &= !here.mask;
                    block.live -= here.mask.count_ones();
                    mask &= !here.mask;
                }
                Action::Barrier(barrier) => {
                    self.wait_at_barrier(id, warp_index, warp, here, barrier);
                    mask &= !here.mask;
                }
                action @ Action::ActiveMask(_) => {
                    let behind = self.split_off(warp, here.mask);
                    warp.make_ready(here.pc, behind);
                    mask &= !behind;
                    here.mask &= !behind;
                    self.rare(block, warp_index, here, action)?;
                }
                Action::Collective(collective) => {
                    if !self.run_converged_collective(id, warp_index, warp, here, collective) {
                        warp.at_collective.push(here);
                        self.gather(id, warp_index, warp, false);
                        mask &= !here.mask;
                        break;
                    }
                }
                &Action::Jump { selector, table } => {
                    self.jump(id, warp_index, warp, here, selector, table)?;
                    mask &= !here.mask;
                    break;
                }
                other => self.rare(block, warp_index, here, other)?,
            }
        }
        block.warps[warp_index].make_ready(pc, mask);
        Ok(None)
    }

    /// Whether lanes that take a backward branch have got nowhere since they last did.
    #[inline(never)]
    fn is_waiting(&mut self, id: BlockId, warp_index: usize, warp: &mut Warp, here: Group) -> bool {
        let polls_in_vain = warp.spin.end_iteration();
        let repeats = self.watch.as_mut().is_some_and(|watch| {
            watch.note_iteration(self.program, (id.resident_slot, warp_index), warp, here)
        });
        polls_in_vain || repeats
    }

    /// The lanes that stay behind the others at `__activemask()`, which CUDA lets any do.
    fn split_off(&mut self, warp: &mut Warp, mask: u32) -> u32 {
        let behind = if warp.split_off & mask == 0 { self.schedule.some_of(mask) } else { 0 };
        warp.split_off = warp.split_off & !mask | behind;
        behind
    }

    fn jump(
        &mut self,
        id: BlockId,
        warp_index: usize,
        warp: &mut Warp,
        here: Group,
        selector: Reg,
        table: u32,
    ) -> Result<(), Stop> {
        let step = self.step(id, warp_index, warp, here);
        self.observer.observe(Event::PredicateRead(&step, selector), self.memory);
        for lane in lanes(here.mask) {
            let choice = warp.registers[selector as usize].lane(lane) as u32;
            let Some(&Some(target)) = self.program.jump_tables[table as usize].get(choice as usize)
            else {
                let step = self.step(id, warp_index, warp, here);
                return Err(KernelFault::WildJump(step.site, step.thread(lane)).into());
            };
            warp.make_ready(target, 1 << lane);
        }
        Ok(())
    }

    /// Whether the trap at `pc` is how `grid.sync()` ends a launch that is not cooperative.
    fn lacks_grid_barrier(&self, pc: u32) -> bool {
        let place = self.program.places[pc as usize].as_ref();
        self.program.facts.syncs_grid
            && !self.shape.cooperative
            && place.is_none_or(|place| place.in_library)
    }

    #[inline(never)]
    fn rare(
        &mut self,
        block: &mut Block,
        warp_index: usize,
        here: Group,
        action: &Action,
    ) -> Result<(), Stop> {
        let step = self.step(block.id, warp_index, &block.warps[warp_index], here);
        let first = here.mask.trailing_zeros() as usize;
        match *action {
            Action::Fence(scope, order) => {
                self.observer.observe(Event::Fenced(&step, scope, order), self.memory)
            }
            Action::CopyGroups(groups) => {
                self.observer.observe(Event::CopiesGrouped(&step, groups), self.memory)
            }
            Action::ActiveMask(dst) | Action::Clock(dst) => {
                self.observer.observe(Event::Defined(&step, dst), self.memory);
                let value =
                    if matches!(action, Action::Clock(_)) { self.steps } else { here.mask.into() };
                block.warps[warp_index].registers[dst as usize]
                    .set_lanes(here.mask, Pattern::uniform(value));
            }
            Action::Sleep => {}
            Action::Print { format, values } => {
                for lane in lanes(here.mask) {
                    self.print(block, &step, lane, [format, values].map(|it| step.value(it, lane)));
                }
            }
            Action::FailAssert { condition } => {
                let condition =
                    self.text_at(block, step.thread(first).thread, step.value(condition, first));
                return Err(KernelFault::FailedAssert(
                    step.site,
                    step.thread(first),
                    Some(condition),
                )
                .into());
            }
            Action::Trap if self.lacks_grid_barrier(here.pc) => {
                return Err(KernelFault::NotCooperative(step.site, step.thread(first)).into());
            }
            Action::Trap => {
                return Err(KernelFault::FailedAssert(step.site, step.thread(first), None).into());
            }
            Action::Unsupported(ref what) => {
                return Err(Stop::Unsupported(step.site, what.to_string()));
            }
            _ => unreachable!("`run_group` handles the common actions"),
        }
        Ok(())
    }
}
