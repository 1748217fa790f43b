//! Values on their way through memory, by a kernel's accesses and by the host's.

use std::ops::Range;

use itertools::Itertools;

use super::{JournalKeeper, Lane};
use crate::base::value::Column;
use crate::engine::checkers::HostAccess;
use crate::engine::observers::journal::{Cell, JournalArray, Making, NO_VALUE, ValueId};
use crate::engine::ptx::op::{Code, Ty};
use crate::engine::ptx::program::{Atomic, Update};
use crate::engine::sim::{Memory, RegionId, Storage, WarpAccess};

impl JournalKeeper {
    pub fn host_wrote(&mut self, region: RegionId, bytes: Range<usize>) {
        self.writers.set(region, bytes, NO_VALUE);
    }

    /// For a copy within the device, which keeps each value's history.
    pub fn copy_out(&self, region: RegionId, bytes: Range<usize>) -> Vec<ValueId> {
        self.writers.get(region, bytes).collect()
    }

    pub fn copy_in(&mut self, region: RegionId, mut offset: usize, writers: &[ValueId]) {
        for run in writers.chunk_by(|a, b| a == b) {
            self.writers.set(region, offset..offset + run.len(), run[0]);
            offset += run.len();
        }
    }

    pub fn mark_inputs(&mut self, access: &HostAccess, memory: &Memory) {
        let HostAccess { region, ref bytes, ty } = *access;
        let values = Column { ty, bytes: memory.regions[region].contents(bytes.clone()).to_vec() };
        let first = bytes.start / ty.size();
        let array = self.array_for_input(region, (first, values.clone()), memory);
        for (element, value) in (first..).zip(values.values()) {
            let cell = Cell { array, element: element as i32 };
            let input = self.add(None, Making::Input(cell), ty.into(), value.bits());
            self.writers.set(region, element * ty.size()..(element + 1) * ty.size(), input);
        }
    }

    fn array_for_input(&mut self, region: RegionId, run: (usize, Column), memory: &Memory) -> u32 {
        let (first, values) = &run;
        let mut array = self.array(region, memory);
        let known = &self.journal.arrays[array as usize].inputs;
        let overlaps = |(start, old): &(usize, Column)| {
            *start < first + values.len() && *first < start + old.len()
        };
        if known.contains(&run) {
            return array;
        } else if known.iter().any(overlaps) {
            let name = &memory.regions[region].name;
            let namesakes =
                self.journal.arrays.iter().filter(|it| it.name.split('#').next() == Some(name));
            let name = format!("{name}#{}", namesakes.count() + 1);
            self.arrays.remove(&region);
            array = self.array(region, memory);
            self.journal.arrays[array as usize].name = name.into();
        }
        let known = &mut self.journal.arrays[array as usize].inputs;
        match known.last_mut() {
            Some((start, old)) if *start + old.len() == *first && old.ty == values.ty => {
                old.bytes.extend(&values.bytes)
            }
            _ => known.push(run),
        }
        array
    }

    /// The host reads this element as its result's value number `at`.
    pub fn add_output(&mut self, at: usize, access: &HostAccess, element: usize, memory: &Memory) {
        let offset = access.bytes.start + element * access.ty.size();
        let ty = Ty::from(access.ty);
        let cell = self.cell(access.region, offset as i64, ty, memory);
        let (value, bits) = self.held(None, access.region, offset, ty, memory);
        let output = self.add(None, Making::Loaded { cell, value, index: NO_VALUE }, ty, bits);
        self.retype(value, ty);
        let outputs = &mut self.journal.outputs;
        outputs.resize(outputs.len().max(at + 1), NO_VALUE);
        outputs[at] = output;
    }

    /// Its contents are gone, and its number may come to mean another array.
    pub fn forget(&mut self, region: RegionId) {
        self.writers.forget(region);
        self.arrays.remove(&region);
    }

    fn array(&mut self, region: RegionId, memory: &Memory) -> u32 {
        *self.arrays.entry(region).or_insert_with(|| {
            let region = &memory.regions[region];
            let (name, is_shared) = (region.name.clone(), region.storage.is_shared());
            let declared_bytes = matches!(region.storage, Storage::Shared | Storage::Static)
                .then_some(region.extent);
            self.journal.arrays.push(JournalArray {
                name,
                is_shared,
                declared_bytes,
                inputs: Vec::new(),
            });
            self.journal.arrays.len() as u32 - 1
        })
    }

    fn cell(&mut self, region: RegionId, offset: i64, ty: Ty, memory: &Memory) -> Cell {
        let array = self.array(region, memory);
        let input = self.journal.arrays[array as usize].inputs.first();
        let size = input.map_or(ty.bytes(), |(_, values)| values.ty.size());
        let element = offset.div_euclid(size as i64).clamp(i32::MIN.into(), i32::MAX.into());
        Cell { array, element: element as i32 }
    }

    /// The record of what memory holds, and its bits. Several narrow values are packed into one.
    fn held(
        &mut self,
        lane: Option<Lane>,
        region: RegionId,
        offset: usize,
        ty: Ty,
        memory: &Memory,
    ) -> (ValueId, u64) {
        let bits = memory.regions[region].load(offset, ty.bytes());
        let writers = self.writers.get(region, offset..offset + ty.bytes());
        let parts: Vec<ValueId> = writers.dedup().filter(|&it| it != NO_VALUE).collect();
        let pack = |low, high| self.add(lane, Making::Derived([low, high]), ty, bits);
        (parts.into_iter().reduce(pack).unwrap_or(NO_VALUE), bits)
    }

    /// The index that went into an address, if data chose it.
    fn index(&self, lane: Lane, done: &WarpAccess, cell: Cell) -> ValueId {
        let journal = &self.journal;
        let has_data = |&id: &ValueId| journal[id].is_data;
        let from_address = |&id: &ValueId| match journal[id].making {
            Making::Computed(
                Code::Add | Code::Shl | Code::Mul | Code::MulWide | Code::Convert { .. },
                operands,
            ) => operands.into_iter().filter(has_data).max(),
            _ => None,
        };
        let address = Some(self.get(lane, done.access.base)).filter(has_data);
        let is_index =
            |&id: &ValueId| journal[id].ty.integer(journal[id].bits) == cell.element.into();
        let chain = std::iter::successors(address, from_address).take(6);
        chain.clone().filter(is_index).last().or(chain.last()).unwrap_or(NO_VALUE)
    }

    /// `found` is what an atomic read, since memory already has its result.
    pub(super) fn load(
        &mut self,
        lane: Lane,
        done: &WarpAccess,
        found: Option<u64>,
        memory: &Memory,
    ) -> ValueId {
        let (ty, offset, region) = (done.access.ty, done.offsets[lane.index], done.region);
        let (value, bits) = if done.valid >> lane.index & 1 != 0 {
            self.held(Some(lane), region, offset as usize, ty, memory)
        } else {
            (NO_VALUE, Memory::junk_at(offset))
        };
        let bits = found.unwrap_or(bits) & ty.mask();
        if memory.regions[region].storage == Storage::Local {
            return match self.journal[value].bits == bits {
                true => value,
                false => self.add(Some(lane), Making::Derived([value, NO_VALUE]), ty, bits),
            };
        }
        let cell = self.cell(region, offset, ty, memory);
        let index = self.index(lane, done, cell);
        self.retype(value, ty);
        self.add(
            Some(lane),
            Making::Loaded { cell, value, index },
            self.moved_type(value, ty),
            bits,
        )
    }

    pub(super) fn store(
        &mut self,
        lane: Lane,
        done: &WarpAccess,
        mut value: ValueId,
        bits: u64,
        memory: &Memory,
    ) {
        let (ty, offset, region) = (done.access.ty, done.offsets[lane.index], done.region);
        if memory.regions[region].storage != Storage::Local {
            let cell = self.cell(region, offset, ty, memory);
            let making = Making::Stored { cell, value, index: self.index(lane, done, cell) };
            value = self.add(Some(lane), making, self.moved_type(value, ty), bits);
        }
        if done.valid >> lane.index & 1 != 0 {
            self.writers.set(region, offset as usize..offset as usize + ty.bytes(), value);
        }
    }

    pub(super) fn update(
        &mut self,
        lane: Lane,
        done: &WarpAccess,
        atomic: &Atomic,
        [old, new]: [u64; 2],
        memory: &Memory,
    ) {
        let ty = atomic.access.ty;
        let found = self.load(lane, done, Some(old), memory);
        let given = self.operand(lane, atomic.operand, ty);
        self.set(lane, atomic.dst, found);
        let value = match atomic.update {
            Update::CompareAndSwap { .. } if new != self.journal[given].bits => return,
            Update::CompareAndSwap { .. } | Update::Exchange => given,
            Update::Apply(op) => {
                let [found, given] = [found, given].map(|it| self.reinterpret(lane, it, ty));
                self.add(Some(lane), Making::Computed(op.code, [found, given, NO_VALUE]), ty, new)
            }
            // It has gone round.
            Update::Increment | Update::Decrement
                if old.abs_diff(new) != 1
                    || (new > old) != (atomic.update == Update::Increment) =>
            {
                self.add(Some(lane), Making::Derived([found, NO_VALUE]), ty, new)
            }
            Update::Increment | Update::Decrement => {
                let code = if atomic.update == Update::Increment { Code::Add } else { Code::Sub };
                let operands = [found, self.constant(1, ty), NO_VALUE];
                self.add(Some(lane), Making::Computed(code, operands), ty, new)
            }
        };
        self.store(lane, done, value, new, memory);
    }
}
