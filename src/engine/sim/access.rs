//! Loads, stores and atomics: from a warp's addresses to the bytes of a region.

use super::block::Block;
use super::execute::Interpreter;
use super::placement::{self, Placement};
use super::warp::{Group, Warp};
use super::{
    Event, KernelFault, Memory, Observer, Pattern, RegionId, Row, Spread, Stop, Storage, WARP_SIZE,
    WarpAccess, alu, for_lanes, lanes, lanes_where,
};
use crate::engine::ptx::program::{Access, Atomic, Intent, Reg, Space, Strength, Update, layout};

/// Where byte `offset` of a thread's stack lies in its block's local region.
pub fn interleaved(offset: i64, thread: usize, threads: usize) -> i64 {
    (offset / 8 * threads as i64 + thread as i64) * 8 + offset % 8
}

impl<O: Observer> Interpreter<'_, O> {
    /// The region nearest to a generic address, and the address of its start.
    #[inline]
    pub fn region_at(&self, block: &Block, address: u64) -> (RegionId, u64) {
        let window = address >> layout::GLOBAL_SLOT_BITS << layout::GLOBAL_SLOT_BITS;
        if window == layout::SHARED_WINDOW {
            let array = (((address - window) >> layout::SHARED_SLOT_BITS) as usize).wrapping_sub(1);
            if array < self.program.shared.len() {
                return (block.regions.start + array, window + layout::shared_base(array));
            }
        } else if window == layout::LOCAL_WINDOW {
            return (block.regions.end - 1, layout::STACK_BASE);
        }
        let (region, offset) = self.memory.resolve(address);
        (region, address.wrapping_sub(offset as u64))
    }

    /// Takes from `pending` the lanes that reach for the same region as the lowest of them, and
    /// describes their access in `warp_access`.
    fn resolve(
        &mut self,
        block: &Block,
        warp_index: usize,
        pending: &mut Group,
        warp_access: &mut WarpAccess,
    ) -> Result<Group, Stop> {
        let access = warp_access.access;
        let (kept_bits, window) = match access.space {
            Space::Generic | Space::Global | Space::Constant => (u64::MAX, 0),
            Space::Shared => (u32::MAX.into(), layout::SHARED_WINDOW),
            Space::Local => (u32::MAX.into(), layout::LOCAL_WINDOW),
        };
        let bases = &block.warps[warp_index].registers[access.base as usize];
        let address_of = |base: u64| base.wrapping_add_signed(access.offset) & kept_bits | window;
        let address = |lane: usize| address_of(bases.lane(lane));
        let first_address = address(pending.mask.trailing_zeros() as usize);
        let (region, start) = self.region_at(block, first_address);
        let width = access.ty.bytes() as i64;
        let extent = self.memory.regions[region].extent as i64;
        let offset_of = |base: u64| address_of(base).wrapping_sub(start) as i64;
        let first = first_address.wrapping_sub(start) as i64;

        warp_access.region = region;
        warp_access.valid = pending.mask;
        warp_access.stray = 0;
        let offsets = &mut warp_access.offsets;
        let is_fast = !self.is_lane_by_lane;
        let Placement { mut lowest, mut highest, bits, spread } = match bases.pattern() {
            _ if is_fast && pending.mask.is_power_of_two() => {
                Placement::of_ramp(first, 0, 1, width, offsets)
            }
            Some(Pattern::Affine { base, step })
                if is_fast && let Some(stride) = placement::stride(offset_of, base, step) =>
            {
                Placement::of_ramp(offset_of(base), stride, pending.mask, width, offsets)
            }
            _ => Placement::of_lanes(
                |lane| offset_of(bases.lane(lane)),
                pending.mask,
                width,
                offsets,
            ),
        };
        warp_access.spread = spread;
        let mut here = *pending;
        let is_aligned = bits & (i64::from(access.align()) - 1) == 0;
        let is_inside = lowest >= 0 && (lowest..=extent - width).contains(&highest);
        if !(is_fast && is_inside && is_aligned) {
            warp_access.spread = Spread::Scattered;
            here.mask =
                lanes_where(pending.mask, |lane| self.region_at(block, address(lane)).0 == region);
            let offsets = lanes(here.mask).map(|lane| warp_access.offsets[lane]);
            (lowest, highest) = offsets.fold((i64::MAX, i64::MIN), |(low, high), offset| {
                (low.min(offset), high.max(offset))
            });
            warp_access.valid = lanes_where(here.mask, |lane| {
                (0..=extent - width).contains(&warp_access.offsets[lane])
                    && warp_access.offsets[lane] % width == 0
            });
            warp_access.stray = here.mask & !warp_access.valid
                | lanes_where(here.mask, |lane| {
                    warp_access.offsets[lane] % i64::from(access.align()) != 0
                });
        }
        warp_access.reach = lowest..highest.saturating_add(width);
        pending.mask &= !here.mask;
        if self.memory.regions[region].storage == Storage::Local {
            warp_access.spread = Spread::Scattered;
            self.spread_over_stacks(block, warp_index, here, warp_access)?;
        }
        Ok(here)
    }

    fn spread_over_stacks(
        &mut self,
        block: &Block,
        warp_index: usize,
        here: Group,
        warp_access: &mut WarpAccess,
    ) -> Result<(), Stop> {
        let threads = self.shape.threads() as usize;
        let extent = self.stack_bytes as i64;
        if !self.program.recursive.is_empty() && warp_access.reach.end > extent {
            let step = self.step(block.id, warp_index, &block.warps[warp_index], here);
            return Err(KernelFault::StackOverflow(
                step.site,
                step.thread(here.mask.trailing_zeros() as usize),
            )
            .into());
        }
        for_lanes(warp_access.valid, |lane| {
            warp_access.offsets[lane] =
                interleaved(warp_access.offsets[lane], warp_index * WARP_SIZE + lane, threads)
        });
        self.memory.grow(
            warp_access.region,
            (warp_access.reach.end.clamp(0, extent) as usize).next_multiple_of(8) * threads,
        );
        Ok(())
    }

    fn let_others_contend(&mut self, warp: &mut Warp) {
        if self.schedule.contends {
            warp.is_held = true;
            self.turn_ends = self.steps;
        }
    }

    pub fn load(
        &mut self,
        block: &mut Block,
        warp_index: usize,
        mut pending: Group,
        access: &Access,
        dst: Reg,
    ) -> Result<(), Stop> {
        let width = access.ty.bytes();
        let extend = access.ty.extender();
        let mut warp_access = WarpAccess::unresolved(access);
        while pending.mask != 0 {
            let here = self.resolve(block, warp_index, &mut pending, &mut warp_access)?;
            let warp = &mut block.warps[warp_index];
            self.observer.observe(
                Event::Loaded(&self.step(block.id, warp_index, warp, here), &warp_access, dst),
                self.memory,
            );
            let region = &self.memory.regions[warp_access.region];
            let written = warp.writable(here.mask);
            let register = &mut warp.registers[dst as usize];
            let start = warp_access.reach.start as usize;
            match warp_access.spread {
                Spread::OneAddress => {
                    register.set_lanes(written, Pattern::uniform(extend(region.load(start, width))))
                }
                Spread::Contiguous(count) => {
                    let cells = &mut register.cells_mut(written)[..count];
                    region.load_run(start, width, cells);
                    if access.ty.is_signed() {
                        cells.iter_mut().for_each(|cell| *cell = extend(*cell));
                    }
                }
                Spread::Scattered => {
                    let cells = register.cells_mut(written);
                    for_lanes(warp_access.valid, |lane| {
                        cells[lane] = extend(region.load(warp_access.offsets[lane] as usize, width))
                    });
                    for lane in lanes(here.mask & !warp_access.valid) {
                        cells[lane] = extend(Memory::junk_at(warp_access.offsets[lane]));
                    }
                }
            }
            if access.strength != Strength::Plain && self.program.usage[dst as usize].steers {
                warp.spin.note_polls(&warp_access, warp_access.valid, register.spell_out());
            }
            if access.strength != Strength::Plain || access.intent == Intent::Guess {
                self.let_others_contend(warp);
            }
            if let Some(watch) = &mut self.watch {
                watch.note_read(&warp_access, dst);
            }
        }
        Ok(())
    }

    pub fn store(
        &mut self,
        block: &mut Block,
        warp_index: usize,
        mut pending: Group,
        access: &Access,
        src: Reg,
    ) -> Result<(), Stop> {
        let width = access.ty.bytes();
        let mut warp_access = WarpAccess::unresolved(access);
        while pending.mask != 0 {
            let here = self.resolve(block, warp_index, &mut pending, &mut warp_access)?;
            let warp = &mut block.warps[warp_index];
            self.observer.observe(
                Event::Stored(&self.step(block.id, warp_index, warp, here), &warp_access, src),
                self.memory,
            );
            let region = &mut self.memory.regions[warp_access.region];
            let row = warp.registers[src as usize].spell_out();
            if let Some(watch) = &mut self.watch {
                let changing = lanes_where(warp_access.valid, |lane| {
                    let old = region.load(warp_access.offsets[lane] as usize, width);
                    old != row[lane] & access.ty.mask()
                });
                watch.note_change(&warp_access, changing);
            }
            if let Spread::Contiguous(count) = warp_access.spread {
                region.store_run(warp_access.reach.start as usize, width, &row[..count]);
            } else {
                // Highest lane first, so that the lowest wins a contested address, as on an H100.
                for_lanes(warp_access.valid.reverse_bits(), |mirrored| {
                    let lane = WARP_SIZE - 1 - mirrored;
                    region.store(warp_access.offsets[lane] as usize, width, row[lane]);
                });
            }
            if access.strength != Strength::Plain {
                self.let_others_contend(warp);
            }
        }
        Ok(())
    }

    pub fn update(
        &mut self,
        block: &mut Block,
        warp_index: usize,
        mut pending: Group,
        atomic: &Atomic,
    ) -> Result<(), Stop> {
        let ty = atomic.access.ty;
        let mut warp_access = WarpAccess::unresolved(&atomic.access);
        while pending.mask != 0 {
            let here = self.resolve(block, warp_index, &mut pending, &mut warp_access)?;
            let warp = &mut block.warps[warp_index];
            let region = &mut self.memory.regions[warp_access.region];
            let operand = &warp.registers[atomic.operand as usize];
            let (mut old, mut new): (Row, Row) = ([0; WARP_SIZE], [0; WARP_SIZE]);
            lanes(here.mask & !warp_access.valid)
                .for_each(|lane| old[lane] = Memory::junk_at(warp_access.offsets[lane]));
            for lane in lanes(warp_access.valid) {
                let at = warp_access.offsets[lane] as usize;
                let given = operand.lane(lane) & ty.mask();
                old[lane] = region.load(at, ty.bytes());
                new[lane] = ty.mask()
                    & match atomic.update {
                        Update::Apply(_) if ty.is_float() => {
                            alu::atomic_sum(ty, old[lane], given, region.storage.is_shared())
                        }
                        Update::Apply(op) => alu::execute_one(&op, [old[lane], given, 0, 0]),
                        Update::Increment if old[lane] >= given => 0,
                        Update::Increment => old[lane] + 1,
                        Update::Decrement if old[lane] == 0 || old[lane] > given => given,
                        Update::Decrement => old[lane] - 1,
                        Update::CompareAndSwap { expected }
                            if warp.registers[expected as usize].lane(lane) & ty.mask()
                                != old[lane] =>
                        {
                            old[lane]
                        }
                        Update::CompareAndSwap { .. } | Update::Exchange => given,
                    };
                region.store(at, ty.bytes(), new[lane]);
            }
            let step = self.step(block.id, warp_index, warp, here);
            self.observer
                .observe(Event::Updated(&step, &warp_access, atomic, &old, &new), self.memory);
            let changed = lanes_where(warp_access.valid, |lane| old[lane] != new[lane]);
            if self.program.usage[atomic.dst as usize].steers {
                warp.spin.note_polls(&warp_access, warp_access.valid & !changed, &old);
            }
            if let Some(watch) = &mut self.watch {
                watch.note_read(&warp_access, atomic.dst);
                watch.note_change(&warp_access, changed);
            }
            self.let_others_contend(warp);
            let cells = warp.registers[atomic.dst as usize].cells_mut(here.mask);
            for_lanes(here.mask, |lane| cells[lane] = old[lane]);
        }
        Ok(())
    }
}
