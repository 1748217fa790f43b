//! Loads, stores and atomics: from a warp's addresses to the bytes of a region.

use super::block::Block;
use super::execute::Grid;
use super::warp::Group;
use super::{
    Event, Memory, Observer, RegionId, Row, Stop, Storage, Touch, WARP_SIZE, alu, for_lanes, lanes,
    lanes_where,
};
use crate::ptx::program::{Access, Atomic, Reg, Space, Strength, Update, layout};

/// Where byte `offset` of a thread's stack lies in its block's local region.
pub fn interleaved(offset: i64, thread: usize, threads: usize) -> i64 {
    (offset / 8 * threads as i64 + thread as i64) * 8 + offset % 8
}

impl<O: Observer> Grid<'_, O> {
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

    /// Takes from `pending` the lanes that reach for the same region as the lowest of them.
    #[inline(always)]
    fn touch<'t>(
        &mut self,
        block: &Block,
        number: usize,
        pending: &mut Group,
        access: &'t Access,
    ) -> Result<(Group, Touch<'t>), Stop> {
        let (kept_bits, window) = match access.space {
            Space::Generic => (u64::MAX, 0),
            Space::Shared => (u32::MAX.into(), layout::SHARED_WINDOW),
            Space::Local => (u32::MAX.into(), layout::LOCAL_WINDOW),
        };
        let bases = &block.warps[number].registers[access.base as usize];
        let address =
            |lane: usize| bases[lane].wrapping_add_signed(access.offset) & kept_bits | window;
        let (region, start) =
            self.region_at(block, address(pending.mask.trailing_zeros() as usize));
        let (width, extent) = (access.ty.bytes() as i64, self.memory.regions[region].extent as i64);

        let mut touch = Touch {
            access,
            region,
            offsets: [0; WARP_SIZE],
            reach: 0..0,
            valid: pending.mask,
            stray: 0,
        };
        let (mut lowest, mut highest, mut bits) = (i64::MAX, i64::MIN, 0);
        for_lanes(pending.mask, |lane| {
            let offset = address(lane).wrapping_sub(start) as i64;
            touch.offsets[lane] = offset;
            (lowest, highest, bits) = (lowest.min(offset), highest.max(offset), bits | offset);
        });
        let mut here = *pending;
        if lowest < 0 || highest > extent - width || bits & (i64::from(access.align) - 1) != 0 {
            here.mask =
                lanes_where(pending.mask, |lane| self.region_at(block, address(lane)).0 == region);
            let offsets = lanes(here.mask).map(|lane| touch.offsets[lane]);
            (lowest, highest) = offsets.fold((i64::MAX, i64::MIN), |(low, high), offset| {
                (low.min(offset), high.max(offset))
            });
            touch.valid = lanes_where(here.mask, |lane| {
                (0..=extent - width).contains(&touch.offsets[lane])
                    && touch.offsets[lane] % width == 0
            });
            touch.stray = here.mask & !touch.valid
                | lanes_where(here.mask, |lane| touch.offsets[lane] % i64::from(access.align) != 0);
        }
        touch.reach = lowest..highest.saturating_add(width);
        pending.mask &= !here.mask;
        if self.memory.regions[region].storage == Storage::Local {
            self.spread_over_stacks(block, number, here, &mut touch)?;
        }
        Ok((here, touch))
    }

    fn spread_over_stacks(
        &mut self,
        block: &Block,
        number: usize,
        here: Group,
        touch: &mut Touch,
    ) -> Result<(), Stop> {
        let (threads, extent) = (self.shape.threads() as usize, self.program.stack_bytes as i64);
        if self.program.recursive && touch.reach.end > extent {
            let step = self.step(block.id, number, &block.warps[number], here);
            return Err(Stop::StackOverflow(
                step.site,
                step.thread(here.mask.trailing_zeros() as usize),
            ));
        }
        for_lanes(touch.valid, |lane| {
            touch.offsets[lane] =
                interleaved(touch.offsets[lane], number * WARP_SIZE + lane, threads)
        });
        self.memory.grow(
            touch.region,
            (touch.reach.end.clamp(0, extent) as usize).next_multiple_of(8) * threads,
        );
        Ok(())
    }

    pub fn load(
        &mut self,
        block: &mut Block,
        number: usize,
        mut pending: Group,
        access: &Access,
        dst: Reg,
    ) -> Result<(), Stop> {
        let (width, extend) = (access.ty.bytes(), access.ty.extender());
        while pending.mask != 0 {
            let (here, touch) = self.touch(block, number, &mut pending, access)?;
            let warp = &mut block.warps[number];
            self.observer.observe(
                Event::Loaded(&self.step(block.id, number, warp, here), &touch, dst),
                self.memory,
            );
            let (region, row) =
                (&self.memory.regions[touch.region], &mut warp.registers[dst as usize]);
            for_lanes(touch.valid, |lane| {
                row[lane] = extend(region.load(touch.offsets[lane] as usize, width))
            });
            lanes(here.mask & !touch.valid)
                .for_each(|lane| row[lane] = extend(Memory::junk_at(touch.offsets[lane])));
            warp.polls += u32::from(access.strength != Strength::Plain);
        }
        Ok(())
    }

    pub fn store(
        &mut self,
        block: &mut Block,
        number: usize,
        mut pending: Group,
        access: &Access,
        src: Reg,
    ) -> Result<(), Stop> {
        let width = access.ty.bytes();
        while pending.mask != 0 {
            let (here, touch) = self.touch(block, number, &mut pending, access)?;
            let warp = &block.warps[number];
            self.observer.observe(
                Event::Stored(&self.step(block.id, number, warp, here), &touch, src),
                self.memory,
            );
            let (region, row) =
                (&mut self.memory.regions[touch.region], &warp.registers[src as usize]);
            // Highest lane first, so that the lowest wins a contested address, as on an H100.
            for_lanes(touch.valid.reverse_bits(), |mirrored| {
                let lane = WARP_SIZE - 1 - mirrored;
                region.store(touch.offsets[lane] as usize, width, row[lane]);
            });
        }
        Ok(())
    }

    pub fn update(
        &mut self,
        block: &mut Block,
        number: usize,
        mut pending: Group,
        atomic: &Atomic,
    ) -> Result<(), Stop> {
        let ty = atomic.access.ty;
        while pending.mask != 0 {
            let (here, touch) = self.touch(block, number, &mut pending, &atomic.access)?;
            let (warp, region) = (&mut block.warps[number], &mut self.memory.regions[touch.region]);
            let operand = &warp.registers[atomic.operand as usize];
            let (mut old, mut new): (Row, Row) = ([0; WARP_SIZE], [0; WARP_SIZE]);
            lanes(here.mask & !touch.valid)
                .for_each(|lane| old[lane] = Memory::junk_at(touch.offsets[lane]));
            for lane in lanes(touch.valid) {
                let (at, given) = (touch.offsets[lane] as usize, operand[lane] & ty.mask());
                old[lane] = region.load(at, ty.bytes());
                new[lane] = ty.mask()
                    & match atomic.update {
                        Update::Apply(_) if ty.is_float() => {
                            alu::atomic_sum(ty, old[lane], given, region.storage.is_shared())
                        }
                        Update::Apply(op) => {
                            alu::execute(
                                &op,
                                [&old, operand, operand, operand],
                                1 << lane,
                                &mut new,
                            );
                            new[lane]
                        }
                        Update::Increment if old[lane] >= given => 0,
                        Update::Increment => old[lane] + 1,
                        Update::Decrement if old[lane] == 0 || old[lane] > given => given,
                        Update::Decrement => old[lane] - 1,
                        Update::CompareAndSwap { expected }
                            if warp.registers[expected as usize][lane] & ty.mask() != old[lane] =>
                        {
                            old[lane]
                        }
                        Update::CompareAndSwap { .. } | Update::Exchange => given,
                    };
                region.store(at, ty.bytes(), new[lane]);
            }
            let step = self.step(block.id, number, warp, here);
            self.observer.observe(Event::Updated(&step, &touch, atomic, &old, &new), self.memory);
            let changed = lanes_where(touch.valid, |lane| old[lane] != new[lane]) != 0;
            warp.polls = if changed { 0 } else { warp.polls + 1 };
            for_lanes(here.mask, |lane| warp.registers[atomic.dst as usize][lane] = old[lane]);
        }
        Ok(())
    }
}
