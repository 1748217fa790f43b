//! Runs a grid: starts its blocks, gives their warps turns, and decides what to do when none can run.
//!
//! Only as many blocks run at once as the schedule asks for, until they all wait for memory. Then
//! more start, up to what the card would hold.

use std::cmp::Reverse;
use std::vec;

use super::block::Block;
use super::execute::{Interpreter, Turn};
use super::progress::ProgressWatch;
use super::warp::Warp;
use super::{Course, EndlessCause, Event, KernelFault, MULTIPROCESSORS, Observer, Stop, WARP_SIZE};
use crate::base::dims::Dims;
use crate::base::finding::ThreadId;

/// When no block has finished for this many steps more than ever before, a [`ProgressWatch`] looks
/// for a hang. It looks again each time that the wait has doubled.
const STEPS_BEFORE_WATCHING: u64 = 1 << 16;
/// What each running warp adds to the length of a watch, and to the budget.
const WATCHED_STEPS_A_WARP: u64 = 256;
const BUDGET_A_WARP: u64 = 4096;
/// How often the observer is asked whether the launch may continue.
const STEPS_A_CHECK: u64 = 1 << 16;

struct Residents {
    unstarted: vec::IntoIter<u32>,
    /// Blocks are being left out, so those that run may wait for them in vain.
    has_skipped: bool,
    running: Vec<Block>,
    /// Finished blocks, whose memory the next ones reuse.
    spare: Vec<Block>,
    /// How many the card holds at once.
    capacity: usize,
    current: usize,
    /// In steps: when a block last finished, and when the next watch begins or this one ends.
    last_finish: u64,
    watch_due: u64,
    /// The most steps that have passed between one finish and the next.
    longest_wait: u64,
}

impl Residents {
    fn warps(&mut self) -> impl Iterator<Item = &mut Warp> {
        self.running.iter_mut().flat_map(|block| &mut block.warps)
    }

    fn has_room(&self) -> bool {
        self.running.len() < self.capacity && self.unstarted.len() > 0
    }
}

impl<O: Observer> Interpreter<'_, O> {
    /// Gives up when no block finishes within `budget` steps.
    pub fn run(&mut self, budget: u64) -> Result<(), Stop> {
        let blocks = Dims(self.shape.grid).volume() as u32;
        let mut grid = Residents {
            unstarted: self.schedule.block_order(blocks).into_iter(),
            has_skipped: false,
            running: Vec::new(),
            spare: Vec::new(),
            capacity: (MULTIPROCESSORS * self.shape.blocks_a_multiprocessor(self.program)) as usize,
            current: 0,
            last_finish: 0,
            longest_wait: 0,
            watch_due: STEPS_BEFORE_WATCHING,
        };
        self.admit(&mut grid, self.schedule.blocks_at_once);
        let mut next_check = STEPS_A_CHECK;
        while !grid.running.is_empty() {
            let Some(warp_index) = self.choose_warp(&mut grid)? else {
                self.end_stall(&mut grid)?;
                continue;
            };
            let block = &mut grid.running[grid.current];
            if self.steps >= next_check {
                next_check = self.steps + STEPS_A_CHECK;
                match self.observer.course(self.steps) {
                    Course::Continue => {}
                    Course::SkipToEnd => {
                        grid.unstarted.as_mut_slice().sort_unstable_by_key(|&index| Reverse(index));
                        grid.has_skipped = true;
                    }
                    Course::Halt => {
                        let position = block.warps[warp_index].position();
                        return Err(Stop::Halted(position.map(|group| self.site(group.pc))));
                    }
                }
            }
            let turn = self.run_warp(block, warp_index)?;
            self.update_barriers(block, warp_index)?;
            if block.live == 0 {
                self.finish_block(&mut grid);
                continue;
            }
            let warps = (block.warps.len() * grid.running.len()) as u64;
            let waited = self.steps - grid.last_finish;
            if waited > budget + BUDGET_A_WARP * warps
                && let Some(group) = grid.running[grid.current].warps[warp_index].position()
            {
                return Err(Stop::OutOfBudget(self.site(group.pc), waited));
            }
            if self.steps >= grid.watch_due {
                self.toggle_watch(&mut grid, waited, warps);
            }
            if turn == Turn::Exhausted {
                grid.current += 1;
            }
        }
        Ok(())
    }

    fn admit(&mut self, grid: &mut Residents, blocks: usize) {
        for index in grid.unstarted.by_ref().take(blocks.min(grid.capacity - grid.running.len())) {
            let spare = grid.spare.pop();
            let mut block = spare.unwrap_or_else(|| self.new_resident_block(grid.running.len()));
            self.start_block(&mut block, index);
            grid.running.push(block);
        }
    }

    fn finish_block(&mut self, grid: &mut Residents) {
        let has_successor = grid.running.len() <= self.schedule.blocks_at_once;
        let block = &mut grid.running[grid.current];
        self.observer.observe(Event::BlockFinished(block.id), self.memory);
        if has_successor && let Some(index) = grid.unstarted.next() {
            self.start_block(block, index);
        } else {
            grid.spare.push(grid.running.remove(grid.current));
        }
        let waited = self.steps - std::mem::replace(&mut grid.last_finish, self.steps);
        grid.longest_wait = grid.longest_wait.max(waited);
        grid.watch_due = self.steps + STEPS_BEFORE_WATCHING + grid.longest_wait;
        self.watch = None;
    }

    fn toggle_watch(&mut self, grid: &mut Residents, waited: u64, warps: u64) {
        if self.watch.take().is_none() {
            self.watch = Some(Box::<ProgressWatch>::default());
            grid.watch_due = self.steps + waited / 4 + WATCHED_STEPS_A_WARP * warps;
        } else {
            grid.watch_due = self.steps + waited / 2;
            // The wait may be of a kind that neither parking nor the watch recognises.
            self.admit(grid, usize::from(self.program.facts.has_atomic));
            grid.current += 1;
        }
    }

    /// Makes a block current and returns one of its warps, unless no warp of any block can run.
    fn choose_warp(&mut self, grid: &mut Residents) -> Result<Option<usize>, Stop> {
        let blocks = grid.running.len();
        if grid.current >= blocks {
            grid.current %= blocks;
        }
        let first_block = self.schedule.pick(blocks).unwrap_or(grid.current);
        let warps = grid.running[first_block].warps.len();
        let picked = self.schedule.pick(warps);
        for current in (first_block..blocks).chain(0..first_block) {
            let block = &mut grid.running[current];
            let first = picked.unwrap_or(block.next_warp);
            let mut in_turn = (first..warps).chain(0..first);
            if let Some(index) = in_turn.find(|&index| block.warps[index].can_run(self.memory)) {
                block.next_warp = index + 1;
                grid.current = current;
                return Ok(Some(index));
            }
            if !block.warps.iter().any(|warp| warp.is_held || warp.spin.has_parked()) {
                return Err(self.deadlock(block).into());
            }
        }
        Ok(None)
    }

    fn end_stall(&mut self, grid: &mut Residents) -> Result<(), Stop> {
        if grid.warps().any(|warp| warp.is_held) {
            for warp in grid.warps().filter(|warp| warp.is_held) {
                warp.is_held = self.schedule.pick(2) == Some(0);
            }
            return Ok(());
        }
        let mut awaits_memory = grid.warps().any(|warp| warp.spin.awaits_memory());
        if let Some(watch) = &mut self.watch
            && let Some((block, thread, pc)) = watch.endless_loop(&grid.running)
        {
            awaits_memory = watch.polls_memory();
            if !(awaits_memory && (grid.has_room() || grid.has_skipped)) {
                let cause = if awaits_memory {
                    EndlessCause::Waits { unstarted_blocks: grid.unstarted.len() }
                } else {
                    EndlessCause::Repeats
                };
                let thread = ThreadId { launch: self.launch, block, thread };
                return Err(KernelFault::Endless(self.site(pc), thread, cause).into());
            }
        }
        if awaits_memory && grid.has_skipped {
            return Err(Stop::Halted(None));
        }
        if awaits_memory && grid.has_room() {
            grid.current = grid.running.len();
            self.admit(grid, grid.running.len());
            self.watch = None;
        }
        grid.warps().for_each(Warp::wake_all);
        Ok(())
    }

    fn deadlock(&self, block: &Block) -> KernelFault {
        let waits = block.warps.iter().enumerate().flat_map(|(index, warp)| {
            warp.at_barrier.iter().map(move |(_, group)| {
                let thread = (index * WARP_SIZE) as u32 + group.mask.trailing_zeros();
                let thread = ThreadId { launch: self.launch, block: block.id.index, thread };
                (self.site(group.pc), thread)
            })
        });
        KernelFault::Deadlock(waits.collect())
    }
}
