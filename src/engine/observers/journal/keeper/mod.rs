//! Watches a run, and writes its [`Journal`].

mod memory;
mod registers;
mod writers;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use writers::Writers;

use super::{
    Journal, JournalLaunch, Making, NO_VALUE, THREAD_BITS, ValueId, ValueRecord, Visit, VisitEnd,
};
use crate::engine::ptx::op::{Code, Ty};
use crate::engine::ptx::program::{Action, Exchange, Reg};
use crate::engine::sim::{
    BlockId, Event, Memory, RegionId, Site, Sites, Step, WARP_SIZE, alu, lanes,
};

const MAX_TEST_DEPTH: usize = 6;

pub struct JournalKeeper {
    journal: Journal,
    room: usize,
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
    /// It gives up once it holds `room` records.
    pub fn new(watched: &[(u32, u32)], room: usize) -> JournalKeeper {
        let mut keeper = JournalKeeper {
            journal: Journal::default(),
            room,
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
        let Journal { records, visits, tests, .. } = &self.journal;
        records.len() + visits.len() + (tests.len() + self.writers.bytes_covered) / 8 > self.room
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

    pub fn add_launch(&mut self, launch: JournalLaunch) {
        self.journal.launches.push(launch);
    }

    #[inline(never)]
    pub fn record(&mut self, event: Event, memory: &Memory) {
        match event {
            _ if self.is_full() => {}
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
}
