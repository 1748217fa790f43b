//! A running block: its warps, its memory and its barriers.

use std::ops::Range;

use super::barrier::{Arrivals, BARRIERS};
use super::execute::Interpreter;
use super::warp::Warp;
use super::{
    ALL_LANES, Alignment, BlockId, Event, LaunchShape, MULTIPROCESSORS, Observer, Pattern,
    RegionId, Register, Storage, WARP_SIZE, Waiters,
};
use crate::base::value::bits_of;
use crate::engine::ptx::program::{Preset, SharedArray, layout};

pub struct Block {
    pub id: BlockId,
    pub warps: Vec<Warp>,
    /// The kernel's shared arrays in order, then the stacks.
    pub regions: Range<RegionId>,
    /// How many threads have not exited.
    pub live: u32,
    /// One bit for each warp that has such a thread.
    pub live_warps: u32,
    pub barriers: [Arrivals; BARRIERS],
    /// One bit for each barrier at which a warp has arrived.
    pub barriers_in_use: u32,
    /// Kept from one barrier to the next, for its memory alone.
    pub waiters: Vec<Waiters>,
    pub next_warp: usize,
}

/// `None` for dynamic and reserved memory, which are aligned for any access.
fn alignment(array: &SharedArray, all: &[SharedArray]) -> Option<Alignment> {
    let position = array.bytes.and(array.declared)?;
    let mut before: Vec<&SharedArray> =
        all.iter().filter(|other| other.declared.is_some_and(|at| at < position)).collect();
    before.sort_by_key(|other| other.declared);
    let sizes = before.iter().filter_map(|other| Some((other.bytes?, other.align)));
    Some(Alignment::packed_after(sizes, array.align))
}

impl<O: Observer> Interpreter<'_, O> {
    /// Makes room for one more block. Blocks that follow one another reuse it.
    pub fn new_resident_block(&mut self, resident_slot: usize) -> Block {
        let first = self.memory.regions.len();
        for array in &self.program.shared {
            let storage =
                if array.bytes.is_some() { Storage::Shared } else { Storage::DynamicShared };
            let region = self.memory.add(
                array.name.clone(),
                storage,
                array.bytes.unwrap_or(self.shape.shared_bytes),
            );
            self.memory.regions[region].is_reserved = array.declared.is_none();
            self.memory.regions[region].alignment = alignment(array, &self.program.shared);
        }
        self.memory.add("local array".into(), Storage::Local, self.stack_bytes);
        let warp = |warp: usize| {
            let mut registers = vec![Register::default(); self.program.usage.len()];
            for &(reg, preset) in &self.program.presets {
                registers[reg as usize] = match preset {
                    Preset::ThreadIndex(_) | Preset::Lane | Preset::LaneMask { .. } => {
                        std::array::from_fn(|lane| self.preset(preset, 0, warp * WARP_SIZE + lane))
                            .into()
                    }
                    _ => Pattern::uniform(self.preset(preset, 0, warp * WARP_SIZE)).into(),
                };
            }
            self.compute_hoisted(&mut registers);
            Warp::with_registers(registers)
        };
        Block {
            id: BlockId { launch: self.launch, index: 0, resident_slot },
            warps: (0..self.shape.warps()).map(warp).collect(),
            regions: first..self.memory.regions.len(),
            live: 0,
            live_warps: 0,
            barriers: Default::default(),
            barriers_in_use: 0,
            waiters: Vec::new(),
            next_warp: 0,
        }
    }

    pub fn start_block(&mut self, block: &mut Block, index: u32) {
        let threads = self.shape.threads();
        block.id.index = index;
        block.live = threads;
        block.live_warps = u32::MAX >> (u32::BITS as usize - block.warps.len());
        block.next_warp = 0;
        (block.barriers, block.barriers_in_use) = Default::default();
        for region in block.regions.clone() {
            self.memory.regions[region].bytes.clear();
            if self.memory.regions[region].storage.is_shared() {
                self.memory.grow(region, self.memory.regions[region].extent);
            }
        }
        for &(reg, preset) in &self.program.presets {
            if preset.is_set_for_each_block() {
                let value = Pattern::uniform(self.preset(preset, index, 0));
                block.warps.iter_mut().for_each(|warp| warp.registers[reg as usize].set(value));
            }
        }
        for (warp_index, warp) in block.warps.iter_mut().enumerate() {
            warp.start(self.program.start, self.shape.lanes_of(warp_index));
        }
        self.observer.observe(Event::BlockStarted(block.id, &block.regions), self.memory);
    }

    fn preset(&self, preset: Preset, block: u32, thread: usize) -> u64 {
        let LaunchShape { grid, block: size, shared_bytes, .. } = *self.shape;
        let coordinate = |index: u32, size: [u32; 3], axis: usize| {
            index / size[..axis].iter().product::<u32>() % size[axis]
        };
        let own_bit = 1u32 << (thread % WARP_SIZE);
        match preset {
            Preset::Bits(bits) => bits,
            Preset::Frame => layout::STACK_BASE,
            Preset::Param { index, offset, ty } => ty.extender()(bits_of(
                &self.memory.regions[self.params + index].bytes[offset..offset + ty.bytes()],
            )),
            Preset::ParamAddress(index) => layout::global_base(self.params + index),
            Preset::Variable(index) => layout::global_base(self.variables + index),
            Preset::ThreadIndex(axis) => coordinate(thread as u32, size, axis).into(),
            Preset::BlockSize(axis) => size[axis].into(),
            Preset::BlockIndex(axis) => coordinate(block, grid, axis).into(),
            Preset::GridSize(axis) => grid[axis].into(),
            Preset::Lane => (thread % WARP_SIZE) as u64,
            Preset::LaneMask { below, own, above } => {
                let part = |wanted: bool, mask: u32| if wanted { mask } else { 0 };
                (part(below, own_bit - 1)
                    | part(own, own_bit)
                    | part(above, ALL_LANES << (thread % WARP_SIZE) ^ own_bit))
                .into()
            }
            Preset::Warp => (thread / WARP_SIZE) as u64,
            Preset::Multiprocessor => (block % MULTIPROCESSORS).into(),
            Preset::Multiprocessors => MULTIPROCESSORS.into(),
            Preset::DynamicSharedBytes => shared_bytes as u64,
            Preset::GridWorkspace { shift } => {
                self.workspace.map_or(0, layout::global_base) >> shift & u64::from(u32::MAX)
            }
        }
    }
}
