//! Loads, stores and atomics: from a warp's addresses to the bytes of a region.

use super::block::Block;
use super::execute::Interpreter;
use super::placement::{self, Placement};
use super::region::PAGE_BYTES;
use super::warp::{Group, Warp};
use super::{
    BlockId, Event, HALF_WARP, KernelFault, Memory, Observer, Pattern, Region, RegionId, Row,
    Spread, Stop, Storage, WARP_SIZE, WarpAccess, all_lanes_where, alu, blend, for_lanes, lanes,
    lanes_where, vectorised,
};
use crate::engine::ptx::op::{Code, Ty};
use crate::engine::ptx::program::{Action, Atomic, Intent, Reg, Space, Strength, Update, layout};

/// The block, the warp and the lanes that make an access.
type Issuer = (BlockId, usize, Group);

/// Where byte `offset` of a thread's stack lies in its block's local region.
pub fn interleaved(offset: i64, thread: usize, threads: usize) -> i64 {
    (offset / 8 * threads as i64 + thread as i64) * 8 + offset % 8
}

/// Describes an access lane by lane. Returns the lanes of `mask` that reach for its region.
#[cold]
fn sort_out_strays(
    warp_access: &mut WarpAccess,
    mask: u32,
    is_here: &dyn Fn(usize) -> bool,
    extent: i64,
) -> u32 {
    let WarpAccess { access, ref offsets, .. } = *warp_access;
    let (width, align) = (access.ty.bytes() as i64, i64::from(access.align()));
    let here = lanes_where(mask, is_here);
    let (lowest, highest) = lanes(here).fold((i64::MAX, i64::MIN), |(low, high), lane| {
        (low.min(offsets[lane]), high.max(offsets[lane]))
    });
    let is_valid = |offset: i64| (0..=extent - width).contains(&offset) && offset % width == 0;
    let valid = lanes_where(here, |lane| is_valid(offsets[lane]));
    warp_access.stray = here & !valid | lanes_where(here, |lane| offsets[lane] % align != 0);
    warp_access.valid = valid;
    warp_access.spread = Spread::Scattered;
    warp_access.reach = lowest..highest.saturating_add(width);
    here
}

/// Lowest lane first. `apply` gives a lane's new value from its old one, and both are kept.
#[inline(always)]
fn update_each(
    region: &mut Region,
    warp_access: &WarpAccess,
    ty: Ty,
    [old, new]: [&mut Row; 2],
    apply: impl Fn(usize, u64) -> u64,
) {
    for lane in lanes(warp_access.valid) {
        let at = warp_access.offsets[lane] as usize;
        old[lane] = region.load(at, ty.bytes());
        new[lane] = apply(lane, old[lane]) & ty.mask();
        region.store(at, ty.bytes(), new[lane]);
    }
}

#[inline(always)]
fn touch(buffer: &mut Region, warp_access: &WarpAccess) {
    let WarpAccess { ref reach, ref offsets, valid, stray, .. } = *warp_access;
    if stray == 0 && reach.end - reach.start <= PAGE_BYTES as i64 {
        return buffer.touch(reach.start as usize..reach.end as usize);
    }
    lanes(valid).for_each(|lane| buffer.touch(offsets[lane] as usize..offsets[lane] as usize + 1));
}

impl<'a, O: Observer> Interpreter<'a, O> {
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
    #[inline(always)]
    fn resolve(
        &mut self,
        block: &Block,
        warp_index: usize,
        pending: &mut Group,
        warp_access: &mut WarpAccess,
    ) -> Result<Group, Stop> {
        warp_access.is_repeat = warp_access.slot != 0
            && (warp_access.valid, warp_access.stray) == (pending.mask, 0)
            && block.regions.contains(&warp_access.region);
        if warp_access.is_repeat {
            return Ok(Group { mask: std::mem::take(&mut pending.mask), ..*pending });
        }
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
        let Placement { lowest, highest, bits, spread } = match bases.pattern() {
            _ if is_fast && pending.mask.is_power_of_two() => {
                Placement::of_ramp(first, 0, 1, width, offsets)
            }
            Some(Pattern::Affine { base, step })
                if is_fast && let Some(stride) = placement::stride(offset_of, base, step) =>
            {
                Placement::of_ramp(offset_of(base), stride, pending.mask, width, offsets)
            }
            _ => {
                let row = &*bases.row();
                Placement::of_lanes(|lane| offset_of(row[lane]), pending.mask, width, offsets)
            }
        };
        warp_access.spread = spread;
        warp_access.reach = lowest..highest.saturating_add(width);
        let mut here = *pending;
        let is_aligned = bits & (i64::from(access.align()) - 1) == 0;
        let is_inside = lowest >= 0 && (lowest..=extent - width).contains(&highest);
        if !(is_fast && is_inside && is_aligned) {
            let is_here = |lane| self.region_at(block, address(lane)).0 == region;
            here.mask = sort_out_strays(warp_access, pending.mask, &is_here, extent);
        }
        pending.mask &= !here.mask;
        let array = &mut self.memory.regions[region];
        match array.storage {
            Storage::Local => {
                warp_access.spread = Spread::Scattered;
                self.spread_over_stacks(block, warp_index, here, warp_access)?;
            }
            Storage::Buffer => touch(array, warp_access),
            _ => {}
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

    /// Runs a load, a store or an atomic.
    #[inline(never)]
    pub fn access(
        &mut self,
        block: &mut Block,
        warp_index: usize,
        mut pending: Group,
        action: &'a Action,
    ) -> Result<(), Stop> {
        let access = action.access().expect("the action touches memory");
        let mut warp_access = self.accesses.take(pending.pc, warp_index, access);
        vectorised(
            #[inline(always)]
            || {
                while pending.mask != 0 {
                    let here = self.resolve(block, warp_index, &mut pending, &mut warp_access)?;
                    let (warp, place) =
                        (&mut block.warps[warp_index], (block.id, warp_index, here));
                    match *action {
                        Action::Load { dst, .. } => self.load(warp, place, &warp_access, dst),
                        Action::Store { src, .. } => self.store(warp, place, &warp_access, src),
                        Action::Atomic(ref atomic) => {
                            self.update(warp, place, &warp_access, atomic)
                        }
                        _ => unreachable!("no other action touches memory"),
                    }
                }
                Ok::<(), Stop>(())
            },
        )?;
        self.accesses.put_back(warp_access);
        Ok(())
    }

    #[inline(always)]
    fn load(
        &mut self,
        warp: &mut Warp,
        (id, warp_index, here): Issuer,
        warp_access: &WarpAccess,
        dst: Reg,
    ) {
        let access = warp_access.access;
        let (width, extend) = (access.ty.bytes(), access.ty.extender());
        self.observer.observe(
            Event::Loaded(&self.step(id, warp_index, warp, here), warp_access, dst),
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
            spread => {
                let cells = register.cells_mut(written);
                match spread {
                    Spread::Contiguous(count) => region.load_run(start, width, &mut cells[..count]),
                    Spread::Halves { are_contiguous } => {
                        for (half, own) in
                            cells.as_chunks_mut::<HALF_WARP>().0.iter_mut().enumerate()
                        {
                            let start = warp_access.offsets[half * HALF_WARP] as usize;
                            match are_contiguous {
                                true => region.load_run(start, width, own),
                                false => *own = [region.load(start, width); HALF_WARP],
                            }
                        }
                    }
                    _ => region.gather(&warp_access.offsets, warp_access.valid, width, cells),
                }
                for lane in lanes(here.mask & !warp_access.valid) {
                    cells[lane] = Memory::junk_at(warp_access.offsets[lane]) & access.ty.mask();
                }
                if access.ty.is_signed() {
                    let loaded = *cells;
                    blend(cells, here.mask, |lane| extend(loaded[lane]));
                }
            }
        }
        if access.strength != Strength::Plain && self.program.usage[dst as usize].steers {
            warp.spin.note_polls(warp_access, warp_access.valid, register.spell_out());
        }
        if access.strength != Strength::Plain || access.intent == Intent::Guess {
            self.let_others_contend(warp);
        }
        if let Some(watch) = &mut self.watch {
            watch.note_read(warp_access, dst);
        }
    }

    #[inline(always)]
    fn store(
        &mut self,
        warp: &mut Warp,
        (id, warp_index, here): Issuer,
        warp_access: &WarpAccess,
        src: Reg,
    ) {
        let access = warp_access.access;
        let width = access.ty.bytes();
        self.observer.observe(
            Event::Stored(&self.step(id, warp_index, warp, here), warp_access, src),
            self.memory,
        );
        let region = &mut self.memory.regions[warp_access.region];
        let row = warp.registers[src as usize].spell_out();
        if let Some(watch) = &mut self.watch {
            let changing = lanes_where(warp_access.valid, |lane| {
                let old = region.load(warp_access.offsets[lane] as usize, width);
                old != row[lane] & access.ty.mask()
            });
            watch.note_change(warp_access, changing);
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

    #[inline(always)]
    fn update(
        &mut self,
        warp: &mut Warp,
        (id, warp_index, here): Issuer,
        warp_access: &WarpAccess,
        atomic: &Atomic,
    ) {
        let ty = atomic.access.ty;
        let region = &mut self.memory.regions[warp_access.region];
        let (mut old, mut new): (Row, Row) = ([0; WARP_SIZE], [0; WARP_SIZE]);
        lanes(here.mask & !warp_access.valid)
            .for_each(|lane| old[lane] = Memory::junk_at(warp_access.offsets[lane]));
        let (operands, is_shared) =
            (&*warp.registers[atomic.operand as usize].row(), region.storage.is_shared());
        let rows = [&mut old, &mut new];
        match atomic.update {
            // Nearly every atomic is this one, which gets a loop of its own.
            Update::Apply(op) if op.code == Code::Add && matches!(ty, Ty::U32 | Ty::S32) => {
                update_each(region, warp_access, Ty::U32, rows, |lane, old| {
                    old.wrapping_add(operands[lane])
                })
            }
            update => update_each(region, warp_access, ty, rows, |lane, old| {
                let given = operands[lane] & ty.mask();
                match update {
                    Update::Apply(_) if ty.is_float() => alu::atomic_sum(ty, old, given, is_shared),
                    Update::Apply(op) => alu::execute_one(&op, [old, given, 0, 0]),
                    Update::Increment if old >= given => 0,
                    Update::Increment => old + 1,
                    Update::Decrement if old == 0 || old > given => given,
                    Update::Decrement => old - 1,
                    Update::CompareAndSwap { expected }
                        if warp.registers[expected as usize].lane(lane) & ty.mask() != old =>
                    {
                        old
                    }
                    Update::CompareAndSwap { .. } | Update::Exchange => given,
                }
            }),
        }
        let step = self.step(id, warp_index, warp, here);
        self.observer.observe(Event::Updated(&step, warp_access, atomic, &old, &new), self.memory);
        let changed = all_lanes_where(|lane| old[lane] != new[lane]) & warp_access.valid;
        if self.program.usage[atomic.dst as usize].steers {
            warp.spin.note_polls(warp_access, warp_access.valid & !changed, &old);
        }
        if let Some(watch) = &mut self.watch {
            watch.note_read(warp_access, atomic.dst);
            watch.note_change(warp_access, changed);
        }
        self.let_others_contend(warp);
        let cells = warp.registers[atomic.dst as usize].cells_mut(here.mask);
        blend(cells, here.mask, |lane| old[lane]);
    }
}
