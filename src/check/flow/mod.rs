//! Follows every value through registers, memory and launches, and builds the [`Graph`] of where
//! each came from. Junk, inputs, stray constants and numeric mishaps all travel this one way.

mod exchange;
pub mod graph;
mod memory;
mod registers;
mod rules;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use rules::{Contest, Operation};

use super::shadow::Shadows;
use super::{Combine, numeric};
use crate::finding::ThreadId;
use crate::ptx::program::{Compute, Program, Reg};
use crate::sim::{Event, Memory, Observer, Row, Site, Step, for_lanes, lanes, lanes_where};
use crate::value::Value;
use graph::{Graph, Junk, Mark, Origin, Sighting, Tag, What};
use registers::{Summary, Tags, WarpTags};

/// Past this many, reads of junk share one mark for each instruction.
const MOST_MARKS: usize = 1 << 18;

/// How junk came to matter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Use {
    Branch(Site),
    Address(Site),
    Host,
}

/// Elements that the host read, and no one had written.
pub struct UnwrittenRead {
    pub array: Arc<str>,
    pub elements: Vec<usize>,
}

#[derive(Default)]
pub struct Flow {
    pub combine: Combine,
    pub graph: Graph,
    /// What the host read as the result, less the plain zeros.
    pub results: Vec<(Tag, Value)>,
    /// The marks of the junk that was used.
    pub used_junk: Vec<(usize, Use)>,
    pub unwritten_reads: Vec<UnwrittenRead>,
    pub contests: Vec<Contest>,
    inputs_are_unsigned: bool,

    memory: Shadows<Tag>,
    /// Each seat's warps in turn.
    warps: Vec<WarpTags>,
    warps_a_block: usize,
    initial: Vec<Summary>,
    /// Marks that all lanes share, by their site and a detail.
    shared_marks: FxHashMap<(Site, u64), Tag>,
    searched_for_junk: FxHashSet<Tag>,
}

impl Observer for Flow {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::LaunchStarted(program, shape) => self.start_launch(program, shape.warps()),
            Event::LaunchEnded(first_own) => self.memory.regions.truncate(first_own),
            Event::BlockFinished(_) | Event::Fenced(..) | Event::Released(_) => {}
            Event::BlockStarted(block, regions) => {
                let warps = block.seat * self.warps_a_block..(block.seat + 1) * self.warps_a_block;
                self.warps.resize_with(self.warps.len().max(warps.end), WarpTags::default);
                self.warps[warps].iter_mut().for_each(|warp| warp.reset(&self.initial));
                self.memory
                    .regions
                    .iter_mut()
                    .take(regions.end)
                    .skip(regions.start)
                    .for_each(|shadow| shadow.cells.clear());
            }
            Event::Computed(step, compute, result) => self.computed(step, compute, result),
            Event::Defined(step, reg) => self.warp(step).write_plain(reg, step.mask),
            Event::Consulted(step, reg) => self.consult(step, reg, Use::Branch(step.site)),
            Event::Loaded(step, touch, dst) => self.loaded(step, touch, dst, memory),
            Event::Stored(step, touch, src) => self.stored(step, touch, src, memory),
            Event::Updated(step, touch, atomic, old, new) => {
                self.updated(step, touch, atomic, [old, new], memory)
            }
            Event::Met(step, meeting) => self.met(step, meeting),
        }
    }
}

impl Flow {
    pub fn new(combine: Combine) -> Flow {
        Flow { combine, ..Flow::default() }
    }

    fn start_launch(&mut self, program: &Program, warps: usize) {
        self.warps_a_block = warps;
        self.initial = vec![Summary::UNSET; program.usage.len()];
        program
            .presets
            .iter()
            .for_each(|&(reg, _)| self.initial[reg as usize] = Summary::default());
    }

    #[inline(always)]
    fn warp(&mut self, step: &Step) -> &mut WarpTags {
        &mut self.warps[step.block.seat * self.warps_a_block + step.warp]
    }

    /// A register's tags in the lanes of `mask`.
    #[inline]
    fn read(&mut self, step: &Step, reg: Reg, mask: u32) -> Tags {
        let unset = self.warp(step).summaries[reg as usize].unset & mask;
        if unset != 0 {
            let thread = step.thread(unset.trailing_zeros() as usize);
            let junk =
                self.shared_mark(step.site, thread, u64::MAX, || What::Junk(Junk::UnsetRegister));
            self.warp(step).write(reg, unset, &[junk; _]);
        }
        self.warp(step).rows[reg as usize]
    }

    fn shared_mark(
        &mut self,
        site: Site,
        thread: ThreadId,
        detail: u64,
        what: impl FnOnce() -> What,
    ) -> Tag {
        let detail =
            if self.graph.marks.len() < MOST_MARKS { detail } else { detail.max(u64::MAX - 8) };
        *self
            .shared_marks
            .entry((site, detail))
            .or_insert_with(|| self.graph.mark(Mark { site, thread, what: what() }))
    }

    fn junk(&mut self, site: Site, thread: ThreadId, junk: Junk) -> Tag {
        if self.graph.marks.len() < MOST_MARKS && junk != Junk::Stray {
            return self.graph.mark(Mark { site, thread, what: What::Junk(junk) });
        }
        self.shared_mark(site, thread, u64::MAX - 1 - u64::from(junk == Junk::Stray), || {
            What::Junk(junk)
        })
    }

    fn sight(&mut self, step: &Step, array: Option<&Arc<str>>, is_kept: bool) {
        self.graph.sight(
            Sighting { site: step.site, thread: step.thread(0), array: array.cloned() },
            is_kept,
        );
    }

    #[inline(always)]
    fn computed(&mut self, step: &Step, compute: &Compute, result: &Row) {
        let usage = step.usage[compute.dst as usize];
        let is_bit_trick = usage.float_bits && !compute.op.ty.is_float();
        let may_slip = usage.stored && !is_bit_trick && numeric::can_slip(&compute.op);
        let warp = self.warp(step);
        let notable =
            compute.src.iter().fold(0, |lanes, &reg| lanes | warp.notable(reg)) & step.mask;
        if notable == 0 && !may_slip {
            warp.write_plain(compute.dst, step.mask);
        } else {
            self.follow(step, compute, result, notable, may_slip);
        }
    }

    fn follow(
        &mut self,
        step: &Step,
        compute: &Compute,
        result: &Row,
        notable: u32,
        may_slip: bool,
    ) {
        let usage = step.usage[compute.dst as usize];
        let operation = Operation {
            op: compute.op,
            steers: usage.steers,
            unsigned: usage.unsigned || self.inputs_are_unsigned,
        };
        let rows = compute.src.map(|reg| &step.registers[reg as usize]);
        let suspects =
            if may_slip { numeric::suspects(&operation, rows, result, step.mask) } else { 0 };
        if notable | suspects == 0 {
            return self.warp(step).write_plain(compute.dst, step.mask);
        }
        let first = self.read(step, compute.src[0], step.mask);
        if suspects == 0 && self.copies_its_operand(&compute.op) {
            return self.warp(step).write(compute.dst, step.mask, &first);
        }
        let [_, second, third, fourth] = compute.src;
        let sources = [
            first,
            self.read(step, second, step.mask),
            self.read(step, third, step.mask),
            self.read(step, fourth, step.mask),
        ];
        self.sight(step, None, false);
        let (rule, mut tags) = (self.rule_for(&compute.op), Tags::default());
        for lane in lanes(notable | suspects) {
            let (operands, values) =
                (std::array::from_fn(|at| sources[at][lane]), rows.map(|row| row[lane]));
            self.graph.here.slot = lane as u16;
            tags[lane] = self.apply(rule, &operation, step, lane, operands, values);
            if suspects >> lane & 1 != 0 {
                tags[lane] =
                    self.mark_mishap(&operation, step, lane, tags[lane], values, result[lane]);
            }
        }
        self.warp(step).write(compute.dst, step.mask, &tags);
    }

    #[inline(always)]
    fn consult(&mut self, step: &Step, reg: Reg, how: Use) {
        if self.warp(step).notable(reg) & step.mask != 0 {
            self.consult_notable(step, reg, how);
        }
    }

    fn consult_notable(&mut self, step: &Step, reg: Reg, how: Use) {
        let tags = self.read(step, reg, step.mask);
        for_lanes(lanes_where(step.mask, |lane| tags[lane].is_junk()), |lane| {
            self.use_junk(tags[lane], how)
        });
    }

    /// Notes every source of junk in a value that has not been noted yet.
    #[cold]
    fn use_junk(&mut self, tag: Tag, how: Use) {
        let (mut pending, known) = (vec![tag], self.used_junk.len());
        while let Some(tag) = pending.pop() {
            if tag.is_junk() && self.searched_for_junk.insert(tag) {
                match tag.origin() {
                    Origin::Node(index) => pending.extend(self.graph.nodes[index].parents),
                    Origin::Mark(index) => self.used_junk.push((index, how)),
                    _ => {}
                }
            }
        }
        self.used_junk[known..].sort_by_key(|&(mark, _)| mark);
    }
}
