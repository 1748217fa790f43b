//! Follows every value through registers, memory and launches, and builds the [`Graph`] of where
//! each came from. Junk, inputs, stray constants and numeric faults all travel this one way.

mod compute;
mod copies;
mod exchange;
pub mod graph;
mod host;
mod memory;
mod narrowing;
mod progressions;
mod ramp;
mod registers;
mod rules;
mod tag;
pub mod trail;

use std::sync::Arc;

use compute::TagTransfer;
pub use copies::{Flaw, HeldTags, TagRuns};
use graph::{Graph, Junk, Mark, MarkKind, Origin, Tag};
use registers::{Summary, Tags, WarpTags};
pub use rules::{ConstantWin, Operation};
use rustc_hash::{FxHashMap, FxHashSet};
use trail::Trail;

use super::shadow::Shadows;
use super::{Combine, numeric};
use crate::base::finding::ThreadId;
use crate::base::value::{Type, Value};
use crate::engine::ptx::Usage;
use crate::engine::ptx::program::{Program, Reg};
use crate::engine::sim::{Event, Memory, Observer, Site, Step, Storage, for_lanes, lanes_where};

/// Past this many, reads of junk share one mark for each instruction.
const MAX_MARKS: usize = 1 << 18;

/// What tells apart the marks that the lanes of one instruction share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum MarkKey {
    /// A constant's bits without the sign, so that it and its negation are one.
    Constant(u64),
    /// Any constant, once there are too many marks.
    AnyConstant,
    UnsetRegister,
    StrayRead,
    OtherJunk,
    NumericFault(numeric::NumericFaultKind),
    Narrowed,
}

/// How junk came to matter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JunkUse {
    Branch(Site),
    Address(Site),
    Print(Site),
    Host,
    /// What was computed from it lay in global memory when the run was cut short.
    Left,
}

/// Elements that the host read, and no one had written.
pub struct UnwrittenRead {
    pub array: Arc<str>,
    pub elements: Vec<usize>,
}

#[derive(Default)]
pub struct Dataflow {
    pub combine: Combine,
    /// It follows every register, and never a whole warp or a run of nodes at once.
    pub(super) is_lane_by_lane: bool,
    pub graph: Graph,
    /// What the host read as the result, less the plain zeros.
    pub results: Vec<(Tag, Value)>,
    /// Every element of the result, but for a histogram's.
    pub outputs: Vec<(Tag, Value)>,
    /// The marks of the junk that was used.
    pub used_junk: Vec<(usize, JunkUse)>,
    pub unwritten_reads: Vec<UnwrittenRead>,
    /// How often kernels have read what nothing wrote in a buffer.
    pub buffer_junk_reads: u64,
    pub printed_non_finite: FxHashSet<Tag>,
    pub constant_wins: Vec<ConstantWin>,
    inputs_are_unsigned: bool,
    input_type: Option<Type>,

    memory: Shadows<Tag>,
    /// Each resident block's warps in turn.
    warps: Vec<WarpTags>,
    warps_a_block: usize,
    /// The serial number of each resident block's first thread.
    block_serials: Vec<u32>,
    initial: Vec<Summary>,
    /// For each instruction of the launch.
    transfers: Vec<TagTransfer>,
    /// Marks that all lanes share, by their site and key.
    shared_marks: FxHashMap<(Site, MarkKey), Tag>,
    searched_for_junk: FxHashSet<Tag>,
}

impl Observer for Dataflow {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::LaunchStarted(program, shape) => self.start_launch(program, shape.warps()),
            Event::LaunchEnded(first_own) => self.memory.regions.truncate(first_own),
            Event::Issued(..)
            | Event::BlockFinished(_)
            | Event::Fenced(..)
            | Event::CopiesGrouped(..)
            | Event::Arrived(..)
            | Event::BarrierReleased(_) => {}
            Event::BlockStarted(block, regions) => {
                let warps = block.resident_slot * self.warps_a_block
                    ..(block.resident_slot + 1) * self.warps_a_block;
                self.block_serials.resize(self.block_serials.len().max(block.resident_slot + 1), 0);
                self.block_serials[block.resident_slot] =
                    self.graph.trail.start_block(block, self.warps_a_block);
                self.warps.resize_with(self.warps.len().max(warps.end), WarpTags::default);
                self.warps[warps].iter_mut().for_each(|warp| warp.reset(&self.initial));
                self.memory
                    .regions
                    .iter_mut()
                    .take(regions.end)
                    .skip(regions.start)
                    .for_each(|shadow| shadow.clear());
            }
            Event::Computed(step, compute, result) => self.computed(step, compute, result),
            Event::Defined(step, reg) => self.warp(step).write_plain(reg, step.mask),
            Event::PredicateRead(step, reg) => self.consult(step, reg, JunkUse::Branch(step.site)),
            Event::Loaded(step, warp_access, dst) => self.loaded(step, warp_access, dst, memory),
            Event::Stored(step, warp_access, src) => self.stored(step, warp_access, src, memory),
            Event::Updated(step, warp_access, atomic, old, new) => {
                self.updated(step, warp_access, atomic, [old, new], memory)
            }
            Event::Printed(step, value) => self.printed(step, value, memory),
            Event::Collective(step, warp_op) => self.collective(step, warp_op),
        }
    }
}

impl Dataflow {
    pub fn new(combine: Combine) -> Dataflow {
        Dataflow { combine, ..Dataflow::default() }
    }

    fn start_launch(&mut self, program: &Program, warps: usize) {
        self.warps_a_block = warps;
        let computes = program.code.iter().map(|instruction| instruction.action.arithmetic());
        self.transfers = computes.map(|it| self.transfer_of(&it, &program.usage)).collect();
        for (pc, [test, choice]) in program.code.array_windows().enumerate() {
            self.transfers[pc + 1]
                .follow_test(&test.action.arithmetic(), &choice.action.arithmetic());
        }
        let at_start =
            |usage: &Usage| if self.passes_by(usage) { Summary::default() } else { Summary::UNSET };
        self.initial = program.usage.iter().map(at_start).collect();
        program
            .presets
            .iter()
            .for_each(|&(reg, _)| self.initial[reg as usize] = Summary::default());
    }

    #[inline(always)]
    fn passes_by(&self, usage: &Usage) -> bool {
        usage.plain && !self.is_lane_by_lane
    }

    #[inline(always)]
    fn warp(&mut self, step: &Step) -> &mut WarpTags {
        let number = self.warp_number(step);
        &mut self.warps[number]
    }

    #[inline(always)]
    fn warp_number(&self, step: &Step) -> usize {
        step.block.resident_slot * self.warps_a_block + step.warp
    }

    pub fn peek_register(&self, step: &Step, reg: Reg, lane: usize) -> Tag {
        self.warps[self.warp_number(step)].rows[reg as usize][lane]
    }

    /// A register's tags in the lanes of `mask`.
    #[inline(always)]
    fn read(&mut self, step: &Step, reg: Reg, mask: u32) -> Tags {
        self.mark_unset(step, reg, mask);
        self.warp(step).rows[reg as usize]
    }

    /// Makes junk of the lanes that are about to be read, and were never written.
    #[inline(always)]
    fn mark_unset(&mut self, step: &Step, reg: Reg, mask: u32) {
        let unset = self.warp(step).summaries[reg as usize].unset & mask;
        if unset != 0 {
            self.make_junk(step, reg, unset);
        }
    }

    #[cold]
    fn make_junk(&mut self, step: &Step, reg: Reg, unset: u32) {
        let thread = step.thread(unset.trailing_zeros() as usize);
        let what = || MarkKind::Junk(Junk::UnsetRegister);
        let junk = self.shared_mark(step.site, thread, MarkKey::UnsetRegister, what);
        self.warp(step).write(reg, unset, &[junk; _]);
    }

    fn shared_mark(
        &mut self,
        site: Site,
        thread: ThreadId,
        key: MarkKey,
        what: impl FnOnce() -> MarkKind,
    ) -> Tag {
        let key = match key {
            MarkKey::Constant(_) if self.graph.marks.len() >= MAX_MARKS => MarkKey::AnyConstant,
            key => key,
        };
        *self
            .shared_marks
            .entry((site, key))
            .or_insert_with(|| self.graph.mark(Mark { site, thread, what: what() }))
    }

    fn junk(&mut self, site: Site, thread: ThreadId, junk: Junk) -> Tag {
        self.buffer_junk_reads += u64::from(matches!(junk, Junk::Unwritten(_, Storage::Buffer)));
        if self.graph.marks.len() < MAX_MARKS && junk != Junk::Stray {
            return self.graph.mark(Mark { site, thread, what: MarkKind::Junk(junk) });
        }
        let key = if junk == Junk::Stray { MarkKey::StrayRead } else { MarkKey::OtherJunk };
        self.shared_mark(site, thread, key, || MarkKind::Junk(junk))
    }

    /// Says that lane 0 of this step makes the next nodes.
    #[inline(always)]
    fn enter(&mut self, step: &Step) {
        self.graph.here = Trail::doer(step, self.block_serials[step.block.resident_slot]);
    }

    #[inline(always)]
    fn enter_lane(&mut self, lane: usize) {
        self.graph.here = self.graph.here.in_lane(lane);
    }

    #[inline(always)]
    fn consult(&mut self, step: &Step, reg: Reg, how: JunkUse) {
        if !self.passes_by(&step.usage[reg as usize])
            && self.warp(step).notable(reg) & step.mask != 0
        {
            self.consult_notable(step, reg, how);
        }
    }

    fn consult_notable(&mut self, step: &Step, reg: Reg, how: JunkUse) {
        let tags = self.read(step, reg, step.mask);
        for_lanes(lanes_where(step.mask, |lane| tags[lane].is_junk()), |lane| {
            self.use_junk(tags[lane], how)
        });
    }

    /// Notes every source of junk in a value that has not been noted yet.
    #[cold]
    fn use_junk(&mut self, tag: Tag, how: JunkUse) {
        let mut pending = vec![tag];
        let known = self.used_junk.len();
        while let Some(tag) = pending.pop() {
            if tag.is_junk() && self.searched_for_junk.insert(tag) {
                match tag.origin() {
                    Origin::Node(index) => pending.extend(self.graph.nodes.get(index).parents),
                    Origin::Mark(index) => self.used_junk.push((index, how)),
                    _ => {}
                }
            }
        }
        self.used_junk[known..].sort_by_key(|&(mark, _)| mark);
    }
}
