//! A block's barriers, as the PTX ISA counts them.
//!
//! A warp arrives when all its lanes that have not exited are at the barrier, and then counts as 32
//! threads. A barrier with a thread count waits for that many, even if warps have exited. One
//! without waits for every warp that has not.

use super::block::Block;
use super::collective::tally;
use super::execute::Interpreter;
use super::warp::{Group, Warp};
use super::{
    BarrierRelease, BlockId, Event, KernelFault, Observer, Pattern, Stop, WARP_SIZE, Waiters, lanes,
};
use crate::engine::ptx::program::{Action, Barrier, Reg};

pub const BARRIERS: usize = 16;

#[derive(Clone, Copy, Default)]
pub struct Arrivals {
    threads: u32,
    /// How many the barrier waits for, if not the whole block.
    expected: Option<u32>,
    /// One bit for each warp that has arrived and waits.
    waiting_warps: u32,
}

/// An operand that is the same for all the lanes.
fn uniform(warp: &Warp, group: Group, reg: Reg) -> u32 {
    warp.registers[reg as usize].lane(group.mask.trailing_zeros() as usize) as u32
}

impl<'a, O: Observer> Interpreter<'a, O> {
    pub fn wait_at_barrier(
        &mut self,
        id: BlockId,
        warp_index: usize,
        warp: &mut Warp,
        here: Group,
        barrier: &Barrier,
    ) {
        if let Some(poll) = barrier.poll {
            self.observer.observe(
                Event::PredicateRead(&self.step(id, warp_index, warp, here), poll.predicate),
                self.memory,
            );
        }
        warp.at_barrier.push((uniform(warp, here, barrier.name) as usize % BARRIERS, here));
    }

    /// After a warp's turn, counts its arrival and opens each barrier that has all its threads.
    pub fn update_barriers(&mut self, block: &mut Block, warp_index: usize) -> Result<(), Stop> {
        if block.warps[warp_index].live == 0 {
            block.live_warps &= !(1 << warp_index);
        }
        self.count_arrival(block, warp_index)?;
        for name in lanes(block.barriers_in_use) {
            let arrivals = block.barriers[name];
            let is_complete = match arrivals.expected {
                Some(expected) => arrivals.threads >= expected,
                None => arrivals.waiting_warps == block.live_warps,
            };
            if is_complete {
                self.release(block, name, arrivals);
                block.barriers[name] = Arrivals::default();
                block.barriers_in_use &= !(1 << name);
            }
        }
        Ok(())
    }

    fn count_arrival(&mut self, block: &mut Block, warp_index: usize) -> Result<(), Stop> {
        let warp = &mut block.warps[warp_index];
        let Some(&(name, first)) = warp.at_barrier.first() else { return Ok(()) };
        let here = warp.at_barrier.iter().filter(|(at, _)| *at == name);
        if here.fold(0, |mask, (_, group)| mask | group.mask) != warp.live {
            return Ok(());
        }
        let barrier = self.barrier_at(first);
        let count = barrier.threads.map_or(0, |threads| uniform(warp, first, threads));
        if !count.is_multiple_of(WARP_SIZE as u32) {
            let step = self.step(block.id, warp_index, warp, first);
            let thread = step.thread(first.mask.trailing_zeros() as usize);
            return Err(KernelFault::BarrierCount(step.site, thread, count).into());
        }
        let arrivals = &mut block.barriers[name];
        arrivals.threads += WARP_SIZE as u32;
        if count != 0 {
            arrivals.expected = Some(count);
        }
        block.barriers_in_use |= 1 << name;
        // Lanes that only arrive stay with those of their warp that wait.
        if warp.at_barrier.iter().any(|&(_, group)| self.barrier_at(group).waits) {
            arrivals.waiting_warps |= 1 << warp_index;
            return Ok(());
        }
        self.observer.observe(
            Event::Arrived(&self.step(block.id, warp_index, warp, first), name),
            self.memory,
        );
        while let Some((_, group)) = warp.at_barrier.pop() {
            warp.make_ready(group.pc + 1, group.mask);
        }
        Ok(())
    }

    fn release(&mut self, block: &mut Block, name: usize, arrivals: Arrivals) {
        let mut waiters = std::mem::take(&mut block.waiters);
        waiters.clear();
        let mut voters = 0;
        let mut yes_votes = 0;
        for warp_index in lanes(arrivals.waiting_warps) {
            let warp = &block.warps[warp_index];
            for &(_, group) in &warp.at_barrier {
                let (site, barrier) = (self.site(group.pc), self.barrier_at(group));
                let warps = 1 << warp_index;
                let count = group.mask.count_ones();
                let first = (warp_index * WARP_SIZE) as u32 + group.mask.trailing_zeros();
                match waiters.iter_mut().find(|known| known.site == site) {
                    Some(known) => {
                        known.count += count;
                        known.first = known.first.min(first);
                        known.warps |= warps;
                    }
                    None => waiters.push(Waiters { site, barrier: *barrier, count, first, warps }),
                }
                if let Some(poll) = barrier.poll {
                    let votes = warp.registers[poll.predicate as usize].truth();
                    voters += count;
                    yes_votes += (votes & group.mask).count_ones();
                }
            }
        }
        waiters.sort_by_key(|waiters| waiters.first);
        let exited = self.shape.threads() - block.live;
        let release = BarrierRelease {
            block: block.id,
            name,
            waiters: &waiters,
            waiting_warps: arrivals.waiting_warps,
            whole_block: arrivals.expected.is_none(),
            exited,
            first_exited: if exited > 0 { self.first_exited(block) } else { None },
        };
        self.observer.observe(Event::BarrierReleased(&release), self.memory);

        for warp_index in lanes(arrivals.waiting_warps) {
            let warp = &mut block.warps[warp_index];
            while let Some((_, group)) = warp.at_barrier.pop() {
                if let Some(poll) = self.barrier_at(group).poll {
                    let step = self.step(block.id, warp_index, warp, group);
                    self.observer.observe(Event::Defined(&step, poll.dst), self.memory);
                    let outcome = Pattern::uniform(tally(poll.tally, yes_votes, voters));
                    warp.registers[poll.dst as usize].set_lanes(group.mask, outcome);
                }
                warp.make_ready(group.pc + 1, group.mask);
            }
        }
        block.next_warp = 0;
        block.waiters = waiters;
    }

    fn first_exited(&self, block: &Block) -> Option<u32> {
        block.warps.iter().enumerate().find_map(|(warp_index, warp)| {
            let lane = lanes(self.shape.lanes_of(warp_index) & !warp.live).next()?;
            Some((warp_index * WARP_SIZE + lane) as u32)
        })
    }

    fn barrier_at(&self, group: Group) -> &'a Barrier {
        let Action::Barrier(barrier) = &self.program.code[group.pc as usize].action else {
            unreachable!("lanes wait at a barrier only where there is one")
        };
        barrier
    }
}
