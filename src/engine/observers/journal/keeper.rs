//! Watches a run, and writes its [`Journal`].

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::writers::Writers;
use super::{
    Cell, Journal, JournalArray, Making, NO_VALUE, THREAD_BITS, ValueId, ValueRecord, Visit,
    VisitEnd,
};
use crate::base::value::Column;
use crate::engine::checkers::HostAccess;
use crate::engine::ptx::op::{AluOp, Code, Ty};
use crate::engine::ptx::program::{
    Action, Atomic, Compute, Exchange, Reg, Update, VoteKind, layout,
};
use crate::engine::sim::{
    BlockId, Event, Memory, RegionId, Site, Sites, Step, Storage, WARP_SIZE, WarpAccess,
    WarpCollective, alu, lanes,
};

/// Enough for a tree sum of a million elements. A page may be on a phone, and gets less.
const MAX_RECORDS: usize = if cfg!(target_family = "wasm") { 1 << 21 } else { 3 << 22 };

const MAX_TEST_DEPTH: usize = 6;
/// A little short of the first shared array.
const LEAST_ADDRESS: i128 = layout::shared_base(0) as i128 * 3 / 4;

pub struct JournalKeeper {
    journal: Journal,
    /// By launch and index.
    watched: Vec<(u32, u32)>,
    /// By resident slot.
    blocks: Vec<RunningBlock>,
    writers: Writers,
    /// Each region's place among the journal's arrays.
    arrays: FxHashMap<RegionId, u32>,
    constants: FxHashMap<(u64, Ty), ValueId>,
}

#[derive(Default)]
struct RunningBlock {
    number: u32,
    is_recorded: bool,
    issued: u32,
    /// What each lane of a warp's register holds.
    registers: FxHashMap<(usize, Reg), [ValueId; WARP_SIZE]>,
}

/// One lane at one instruction.
#[derive(Clone, Copy)]
struct Lane<'a> {
    step: &'a Step<'a>,
    index: usize,
}

fn each<'a>(step: &'a Step<'a>) -> impl Iterator<Item = Lane<'a>> {
    lanes(step.mask).map(move |index| Lane { step, index })
}

impl JournalKeeper {
    /// The warp instructions of a run that would fill a journal, unless few of them make data.
    pub const MAX_STEPS: u64 = MAX_RECORDS as u64 / 2;

    pub fn new(watched: &[(u32, u32)]) -> JournalKeeper {
        let mut keeper = JournalKeeper {
            journal: Journal::default(),
            watched: watched.to_vec(),
            blocks: Vec::new(),
            writers: Writers::default(),
            arrays: FxHashMap::default(),
            constants: FxHashMap::default(),
        };
        keeper.add(None, Making::Constant, Ty::S32, 0);
        keeper
    }

    pub fn is_full(&self) -> bool {
        self.journal.records.len() + self.writers.bytes_covered / 8 > MAX_RECORDS
    }

    pub fn watches_a_block(&self) -> bool {
        !self.watched.is_empty()
    }

    pub fn finish(mut self, sites: Sites) -> Journal {
        // Padding that nothing reads has only its neighbours to say that it is a float.
        let floats = self.journal.records.iter().filter(|record| record.ty.is_float());
        let types = floats.filter_map(|record| Some((record.making.cell()?.array, record.ty)));
        let types: FxHashMap<u32, Ty> = types.dedup().collect();
        for id in 0..self.journal.records.len() as ValueId {
            let ValueRecord { making, bits, is_data, .. } = self.journal[id];
            if let Some(&ty) =
                making.cell().and_then(|cell| types.get(&cell.array)).filter(|_| !is_data)
                && let format = alu::FloatFormat::of(ty)
                && !format.is_tiny(bits)
                && !format.is_nan(bits)
            {
                self.retype(id, ty);
            }
        }
        Journal { sites, ..self.journal }
    }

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
        let array = self.array(region, memory);
        let values = Column { ty, bytes: memory.regions[region].bytes[bytes.clone()].to_vec() };
        let first = bytes.start / ty.size();
        for (element, value) in (first..).zip(values.values()) {
            let cell = Cell { array, element: element as i32 };
            let input = self.add(None, Making::Input(cell), ty.into(), value.bits());
            self.writers.set(region, element * ty.size()..(element + 1) * ty.size(), input);
        }
        self.journal.arrays[array as usize].input = Some((first, values));
    }

    /// The host reads this element as its result.
    pub fn add_output(&mut self, access: &HostAccess, element: usize, memory: &Memory) {
        let offset = access.bytes.start + element * access.ty.size();
        let ty = Ty::from(access.ty);
        let cell = self.cell(access.region, offset as i64, ty, memory);
        let (value, bits) = self.held(None, access.region, offset, ty, memory);
        let output = self.add(None, Making::Loaded { cell, value, index: NO_VALUE }, ty, bits);
        self.retype(value, ty);
        self.journal.outputs.push(output);
    }

    #[inline(never)]
    pub fn record(&mut self, event: Event, memory: &Memory) {
        match event {
            _ if self.is_full() => {}
            Event::LaunchStarted(program, shape) => {
                self.journal.launches.push((program.entry.name.clone(), shape.threads()))
            }
            Event::LaunchEnded(first) => {
                (first..memory.regions.len()).for_each(|it| self.forget(it))
            }
            Event::BlockStarted(block, regions) => {
                self.start(block);
                regions.clone().for_each(|region| self.forget(region));
            }
            Event::Stored(step, done, _) | Event::Updated(step, done, ..)
                if !self.is_recorded(step) =>
            {
                for offset in lanes(done.valid).map(|lane| done.offsets[lane] as usize) {
                    self.writers.set(
                        done.region,
                        offset..offset + done.access.ty.bytes(),
                        NO_VALUE,
                    );
                }
            }
            Event::Issued(step, ..)
            | Event::Computed(step, ..)
            | Event::Loaded(step, ..)
            | Event::Collective(step, _)
                if !self.is_recorded(step) => {}
            Event::Issued(step, instruction, _) => self.visit(step, &instruction.action),
            Event::Computed(step, compute, result) => {
                each(step).for_each(|lane| self.compute(lane, compute, result.lane(lane.index)))
            }
            Event::Defined(step, reg) => each(step).for_each(|lane| self.set(lane, reg, NO_VALUE)),
            Event::PredicateRead(step, reg) => {
                for lane in each(step) {
                    self.note_test(self.get(lane, reg), MAX_TEST_DEPTH);
                }
            }
            Event::Loaded(step, done, dst) => {
                for lane in each(step) {
                    let loaded = self.load(lane, done, None, memory);
                    self.set(lane, dst, loaded);
                }
            }
            Event::Stored(step, done, src) => {
                for lane in each(step) {
                    let value = self.operand(lane, src, done.access.ty);
                    self.store(lane, done, value, step.value(src, lane.index), memory);
                }
            }
            Event::Updated(step, done, atomic, old, new) => {
                for lane in each(step) {
                    self.update(lane, done, atomic, [old[lane.index], new[lane.index]], memory);
                }
            }
            Event::Collective(step, met) => self.exchange(step, met),
            Event::BarrierReleased(release) => {
                let registers = &mut self.blocks[release.block.resident_slot].registers;
                for poll in release.waiters.iter().filter_map(|waiters| waiters.barrier.poll) {
                    registers.retain(|&(_, reg), _| reg != poll.dst);
                }
            }
            _ => {}
        }
    }

    /// Looks through `&&`, `||` and `!`, which a compiler rearranges past knowing.
    fn note_test(&mut self, test: ValueId, depth: usize) {
        match self.journal[test].making {
            _ if !self.journal[test].is_data || depth == 0 => {}
            Making::Computed(Code::And | Code::Or | Code::Xor | Code::Not, operands) => {
                operands.into_iter().for_each(|operand| self.note_test(operand, depth - 1))
            }
            _ => self.journal.tests.push(test),
        }
    }

    fn is_recorded(&self, step: &Step) -> bool {
        self.blocks[step.block.resident_slot].is_recorded
    }

    fn start(&mut self, block: BlockId) {
        let slots = self.blocks.len().max(block.resident_slot + 1);
        self.blocks.resize_with(slots, RunningBlock::default);
        self.blocks[block.resident_slot] = RunningBlock {
            number: self.journal.blocks.len() as u32,
            is_recorded: self.watched.is_empty()
                || self.watched.contains(&(block.launch, block.index)),
            ..RunningBlock::default()
        };
        self.journal.blocks.push((block.launch, block.index));
    }

    /// Its contents are gone, and its number may come to mean another array.
    pub fn forget(&mut self, region: RegionId) {
        self.writers.forget(region);
        self.arrays.remove(&region);
    }

    fn visit(&mut self, step: &Step, action: &Action) {
        let block = &mut self.blocks[step.block.resident_slot];
        let line = |site: Site| {
            let pc = (step.pc + site.0).checked_sub(step.site.0)?;
            step.program.places.get(pc as usize)?.as_ref().map(|place| &place.span)
        };
        let (first, next) = (step.thread(0), self.journal.records.len() as ValueId);
        let visits = &mut self.journal.visits;
        let goes_on = visits.last().is_some_and(|last| {
            let is_same_line = match (line(step.site), line(last.site)) {
                (Some(now), Some(before)) => now.same_line(before),
                (now, _) => now.is_none(),
            };
            (last.first, last.mask) == (first, step.mask) && last.end.is_none() && is_same_line
        });
        if !goes_on {
            let Step { site, mask, .. } = *step;
            let (records, moment) = (next..next, block.issued);
            visits.push(Visit { site, first, mask, records, moment, end: None });
        }
        block.issued += 1;
        if let Some(visit) = visits.last_mut() {
            visit.end = match action {
                Action::Branch(_) => {
                    step.program.code[step.pc as usize].guard.and(Some(VisitEnd::Branch))
                }
                Action::Collective(met) if met.exchange == Exchange::Sync => {
                    Some(VisitEnd::Barrier)
                }
                Action::Barrier(_) => Some(VisitEnd::Barrier),
                Action::Exit => Some(VisitEnd::Exit),
                _ => None,
            };
        }
    }

    fn add(&mut self, lane: Option<Lane>, making: Making, ty: Ty, bits: u64) -> ValueId {
        let journal = &mut self.journal;
        let operands =
            || making.operands().into_iter().filter(|&it| it != NO_VALUE).map(|it| &journal[it]);
        let has_input = matches!(making, Making::Input(_)) || operands().any(|it| it.has_input);
        let is_data =
            has_input || matches!(making, Making::Loaded { .. }) || operands().any(|it| it.is_data);
        let (site, maker) = lane.map_or((Site::HOST, 0), |Lane { step, index }| {
            let block = self.blocks[step.block.resident_slot].number;
            (step.site, block << THREAD_BITS | step.thread(index).thread)
        });
        let (id, bits) = (journal.records.len() as ValueId, bits & ty.mask());
        journal.records.push(ValueRecord {
            making,
            bits,
            ty,
            is_data,
            has_input,
            is_index: false,
            is_address: false,
            site,
            maker,
        });
        if let Some(visit) = journal.visits.last_mut().filter(|_| site != Site::HOST) {
            visit.records.end = id + 1;
        }
        id
    }

    fn get(&self, Lane { step, index }: Lane, reg: Reg) -> ValueId {
        let registers = &self.blocks[step.block.resident_slot].registers;
        registers.get(&(step.warp, reg)).map_or(NO_VALUE, |lanes| lanes[index])
    }

    fn set(&mut self, Lane { step, index }: Lane, reg: Reg, value: ValueId) {
        let registers = &mut self.blocks[step.block.resident_slot].registers;
        registers.entry((step.warp, reg)).or_default()[index] = value;
    }

    /// What a register holds, for an instruction that takes it as a `ty`.
    fn operand(&mut self, lane: Lane, reg: Reg, ty: Ty) -> ValueId {
        match self.get(lane, reg) {
            NO_VALUE => self.constant(lane.step.value(reg, lane.index), ty),
            value => {
                self.retype(value, ty);
                value
            }
        }
    }

    fn constant(&mut self, bits: u64, ty: Ty) -> ValueId {
        let key = (bits & ty.mask(), ty);
        self.constants.get(&key).copied().unwrap_or_else(|| {
            let constant = self.add(None, Making::Constant, ty, bits);
            self.constants.insert(key, constant);
            constant
        })
    }

    /// What is used as a float was one all the while that it was moved about or chosen.
    fn retype(&mut self, id: ValueId, ty: Ty) {
        let is_bits = |record: &ValueRecord| {
            ty.is_float() && !record.ty.is_float() && record.ty.bytes() == ty.bytes()
        };
        let mut pending = Vec::new();
        let mut next = Some(id);
        while let Some(id) = next.take().or_else(|| pending.pop()) {
            let mut record = self.journal[id];
            if !is_bits(&record) || record.site == Site::HOST {
                continue;
            }
            for moved in
                record.making.moved_mut().into_iter().flatten().filter(|it| **it != NO_VALUE)
            {
                match self.journal[*moved] {
                    it if it.making == Making::Constant => *moved = self.constant(it.bits, ty),
                    _ => pending.push(*moved),
                }
            }
            self.journal.records[id as usize] = ValueRecord { ty, ..record };
        }
    }

    /// `declared`, unless that is plain bits and the value is known to be more.
    fn moved_type(&self, value: ValueId, declared: Ty) -> Ty {
        let known = self.journal[value].ty;
        let is_better =
            value != NO_VALUE && !declared.is_float() && known.bytes() == declared.bytes();
        if is_better { known } else { declared }
    }

    fn compute(&mut self, lane: Lane, &Compute { op, dst, src }: &Compute, bits: u64) {
        if op.code == Code::Mov {
            return self.set(lane, dst, self.get(lane, src[0]));
        }
        let mut operands = [NO_VALUE; 3];
        for ((operand, reg), ty) in operands.iter_mut().zip(src).zip(op.operand_types()) {
            *operand = self.operand(lane, reg, ty);
        }
        let first = self.journal.records.len();
        let [a, b, c] = operands;
        let ty = op.result_type();
        let product = match op.code {
            Code::Mad => Some(Code::Mul),
            Code::MadWide => Some(Code::MulWide),
            _ => None,
        };
        let making = product.map_or(Making::Computed(op.code, operands), |code| {
            let factors = src.map(|reg| lane.step.value(reg, lane.index));
            let bits = alu::execute_one(&AluOp::new(code, op.ty), factors);
            let product = self.add(Some(lane), Making::Computed(code, [a, b, NO_VALUE]), ty, bits);
            // As the source most likely has them: an accumulator comes first.
            let is_later = c > a.max(b) && matches!(self.journal[c].making, Making::Computed(..));
            let [left, right] = if is_later { [product, c] } else { [c, product] };
            Making::Computed(Code::Add, [left, right, NO_VALUE])
        });
        let result = self.add(Some(lane), making, ty, bits);
        if op.code == Code::Select {
            [a, b].into_iter().for_each(|arm| self.retype(result, self.journal[arm].ty));
        }
        let usage = lane.step.usage[dst as usize];
        let records = &mut self.journal.records;
        records[first..].iter_mut().for_each(|record| record.is_index = usage.plain);
        if !usage.stored && !ty.is_float() && ty.with_sign(true).integer(bits) >= LEAST_ADDRESS {
            let is_scaled = |making| {
                matches!(making, Making::Computed(Code::Shl | Code::Mul | Code::MulWide, _))
            };
            for id in making.operands().into_iter().chain([result]) {
                let record = &mut records[id as usize];
                record.is_address |=
                    id == result || (op.code != Code::Shl && is_scaled(record.making));
            }
        }
        self.set(lane, dst, result);
    }

    fn array(&mut self, region: RegionId, memory: &Memory) -> u32 {
        *self.arrays.entry(region).or_insert_with(|| {
            let region = &memory.regions[region];
            let (name, is_shared) = (region.name.clone(), region.storage.is_shared());
            let declared_bytes = matches!(region.storage, Storage::Shared | Storage::Static)
                .then_some(region.extent);
            self.journal.arrays.push(JournalArray { name, is_shared, declared_bytes, input: None });
            self.journal.arrays.len() as u32 - 1
        })
    }

    fn cell(&mut self, region: RegionId, offset: i64, ty: Ty, memory: &Memory) -> Cell {
        let array = self.array(region, memory);
        let input = self.journal.arrays[array as usize].input.as_ref();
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
    fn load(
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

    fn store(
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

    fn update(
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
        let operands = [found, given, NO_VALUE];
        let value = match atomic.update {
            Update::CompareAndSwap { .. } if new != self.journal[given].bits => return,
            Update::CompareAndSwap { .. } | Update::Exchange => given,
            Update::Apply(op) => self.add(Some(lane), Making::Computed(op.code, operands), ty, new),
            Update::Increment | Update::Decrement => {
                let code = if atomic.update == Update::Increment { Code::Add } else { Code::Sub };
                let operands = [found, self.constant(1, ty), NO_VALUE];
                self.add(Some(lane), Making::Computed(code, operands), ty, new)
            }
        };
        self.store(lane, done, value, new, memory);
    }

    fn exchange(&mut self, step: &Step, met: &WarpCollective) {
        let ty = match met.exchange {
            Exchange::Sync => return,
            Exchange::Shuffle(_) => Ty::U32,
            Exchange::Vote(_) => Ty::Pred,
            Exchange::MatchAny(ty) | Exchange::MatchAll(ty) => ty,
            Exchange::Reduce(op) => op.ty,
        };
        let members = met.parts.iter().flat_map(|part| lanes(part.mask).map(move |it| (part, it)));
        let mut offered = [NO_VALUE; WARP_SIZE];
        for (part, index) in members.clone() {
            offered[index] = self.operand(Lane { step, index }, part.collective.src[0], ty);
        }
        let first = Some(Lane { step, index: step.mask.trailing_zeros() as usize });
        let all = lanes(step.mask).map(|index| offered[index]);
        let combined = match met.exchange {
            Exchange::Shuffle(_) => None,
            Exchange::Reduce(op) => all.reduce(|a, b| {
                let bits =
                    alu::execute_one(&op, [self.journal[a].bits, self.journal[b].bits, 0, 0]);
                self.add(first, Making::Computed(op.code, [a, b, NO_VALUE]), ty, bits)
            }),
            _ => all.reduce(|a, b| self.add(first, Making::Derived([a, b]), ty, 0)),
        };
        for (part, index) in members {
            let (lane, source) = (Lane { step, index }, met.sources[index]);
            let value = combined.unwrap_or(offered[usize::from(source)]);
            let carried = self.moved_type(value, ty);
            let mut add = |making, ty| self.add(Some(lane), making, ty, met.results[index]);
            let result = match met.exchange {
                Exchange::Reduce(_) => value,
                Exchange::Shuffle(_) => add(Making::Shuffled { lane: source, value }, carried),
                Exchange::Vote(VoteKind::All | VoteKind::Any | VoteKind::Uniform) => {
                    add(Making::Derived([value, NO_VALUE]), Ty::Pred)
                }
                _ => add(Making::Derived([value, NO_VALUE]), Ty::U32),
            };
            self.set(lane, part.collective.dst, result);
            self.set(lane, part.collective.flag, NO_VALUE);
        }
    }
}
