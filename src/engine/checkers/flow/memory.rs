//! Tags through loads, stores and atomics.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::graph::{Exemption, Graph, Junk, Link, Origin, Tag};
use super::registers::Tags;
use super::trail::Store;
use super::{Dataflow, JunkUse};
use crate::base::finding::ArrayElement;
use crate::engine::checkers::shadow::Record;
use crate::engine::checkers::{Combine, numeric};
use crate::engine::ptx::program::{Atomic, Reg, Update};
use crate::engine::ptx::takes_numbers;
use crate::engine::sim::alu::FloatFormat;
use crate::engine::sim::{
    ALL_LANES, EvenLanes, Memory, PrintedValue, RegionId, Row, Site, Spread, Step, Storage,
    WarpAccess, all_lanes_where, blend, for_lanes, lane_numbers, lanes,
};

impl Dataflow {
    /// The tag of an element, or `None` if nothing has written it.
    pub fn peek(&self, region: RegionId, offset: usize) -> Option<Tag> {
        self.memory.regions.get(region)?.peek(offset).filter(|&tag| tag != Tag::PLAIN)
    }

    /// `Tag::PLAIN` if nothing has written any of the cells.
    #[inline(always)]
    pub(super) fn fetch(&mut self, region: RegionId, cells: Range<usize>) -> Tag {
        let shadow = &self.memory.regions[region];
        if cells.len() == 1 {
            return shadow.get(cells.start);
        }
        self.graph.assemble(cells.map(|cell| shadow.get(cell)).filter(|&tag| tag != Tag::PLAIN))
    }

    #[inline(always)]
    fn fetch_lane(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        lane: usize,
        needs_every_byte: bool,
        memory: &Memory,
    ) -> Tag {
        let cells = self.memory.regions[warp_access.region]
            .span(warp_access.offsets[lane] as usize, warp_access.access.ty.bytes());
        self.enter_lane(lane);
        let mut has_gap = false;
        for tag in cells.clone().map(|cell| self.memory.regions[warp_access.region].get(cell)) {
            has_gap |= tag == Tag::PLAIN;
            if let Origin::Input(index) = tag.origin() {
                self.graph.trail.note_loads(index, 1, self.graph.here);
            }
        }
        match self.fetch(warp_access.region, cells) {
            Tag::PLAIN => self.unwritten(step, warp_access, lane, memory),
            tag if has_gap && needs_every_byte => {
                let gap = self.unwritten(step, warp_access, lane, memory);
                self.graph.union(tag, gap)
            }
            tag => tag,
        }
    }

    #[cold]
    fn unwritten(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        lane: usize,
        memory: &Memory,
    ) -> Tag {
        let region = &memory.regions[warp_access.region];
        match region.storage {
            Storage::Static => Tag::constant(Site::HOST),
            // A tile's warps each clear their own bit of a word there, and never look at the rest.
            _ if region.is_reserved => Tag::constant(Site::HOST),
            storage => self.junk(
                step.site,
                step.thread(lane),
                Junk::Unwritten(ArrayElement::touched(warp_access, lane, memory), storage),
            ),
        }
    }

    #[inline(always)]
    fn put(&mut self, site: Site, warp_access: &WarpAccess, lane: usize, tag: Tag) {
        let shadow = &mut self.memory.regions[warp_access.region];
        let stored = if tag == Tag::PLAIN { Tag::constant(site) } else { tag };
        match shadow.element_mut(warp_access.offsets[lane] as usize, warp_access.access.ty.bytes())
        {
            [only] => *only = stored,
            several => several.fill(stored),
        }
    }

    /// The trail's number for the array, unless there is no input to follow.
    #[inline(always)]
    fn trailed_array(&mut self, warp_access: &WarpAccess, memory: &Memory) -> Option<u32> {
        let region = &memory.regions[warp_access.region];
        match region.storage {
            _ if self.graph.input_count() == 0 => None,
            Storage::Local => Some(0),
            _ => Some(self.graph.trail.array_number(&region.name)),
        }
    }

    #[inline(always)]
    fn store_by(&self, lane: usize, tag: Tag, array: u32, warp_access: &WarpAccess) -> Store {
        Store {
            tag,
            doer: self.graph.here.in_lane(lane),
            array,
            element: element(warp_access, lane),
        }
    }

    #[inline(always)]
    fn note_store(&mut self, lane: usize, tag: Tag, array: u32, warp_access: &WarpAccess) {
        let store = self.store_by(lane, tag, array, warp_access);
        self.graph.trail.note_stores(store, [0; 3], 1, self.graph.nodes.count());
    }

    /// Checks the addresses for junk. If `matters`, returns the inputs that chose them.
    #[inline(always)]
    fn addressed(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        matters: bool,
        memory: &Memory,
    ) -> Option<Tags> {
        self.enter(step);
        self.memory.fitted(warp_access.region, warp_access.access.ty.bytes(), memory);
        self.consult(step, warp_access.access.base, JunkUse::Address(step.site));
        let is_chosen =
            matters && self.warp(step).notable(warp_access.access.base) & step.mask != 0;
        is_chosen.then(|| {
            self.read(step, warp_access.access.base, step.mask)
                .map(|tag| if tag.is_data() && !tag.is_junk() { tag } else { Tag::PLAIN })
        })
    }

    #[inline(always)]
    pub(super) fn loaded(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        dst: Reg,
        memory: &Memory,
    ) {
        let choosers = self.addressed(step, warp_access, !self.combine.counts_terms(), memory);
        if choosers.is_some() || !self.loaded_warp(step, warp_access, dst, memory) {
            self.loaded_lanes(step, warp_access, dst, choosers, memory);
        }
    }

    #[inline(never)]
    fn loaded_lanes(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        dst: Reg,
        choosers: Option<Tags>,
        memory: &Memory,
    ) {
        let mut tags = Tags::default();
        let is_number = step.usage[dst as usize].is_number;
        for lane in lanes(warp_access.valid) {
            let tag = self.fetch_lane(step, warp_access, lane, is_number, memory);
            match tag.origin() {
                Origin::Constant(site) if !self.combine.follows_constants() => {
                    // An input that looks its bin up in a table leaves no other trace.
                    if site == Site::HOST
                        && let Some(choosers) = choosers.as_ref()
                    {
                        self.graph.exempt(choosers[lane], Exemption::Excused);
                    }
                    continue;
                }
                _ => {}
            }
            tags[lane] = tag;
        }
        // `slots[a > b ? i : j]` chooses a value as surely as `a > b ? a : b` does.
        if self.combine != Combine::Histogram
            && let Some(choosers) = choosers
        {
            for lane in lanes(warp_access.valid) {
                self.enter_lane(lane);
                tags[lane] = self.graph.union(tags[lane], choosers[lane]);
            }
        }
        for lane in lanes(step.mask & !warp_access.valid) {
            tags[lane] = self.junk(step.site, step.thread(lane), Junk::Stray);
        }
        self.warp(step).write(dst, step.mask, &tags);
    }

    /// Whether each lane has one cell, and the access's reach spans them.
    #[inline(always)]
    fn is_regular(&self, warp_access: &WarpAccess, memory: &Memory) -> bool {
        !self.is_lane_by_lane
            && warp_access.stray == 0
            && memory.regions[warp_access.region].storage != Storage::Local
            && self.memory.regions[warp_access.region].cell_bytes() == warp_access.access.ty.bytes()
    }

    /// Whether a regular access meets only constants, which need not be followed.
    #[inline(always)]
    fn meets_only_constants(&self, warp_access: &WarpAccess) -> bool {
        let shadow = &self.memory.regions[warp_access.region];
        !self.combine.follows_constants()
            && shadow.run(&shadow.span_of(&warp_access.reach)).is_some_and(Tag::is_constant)
    }

    /// Returns whether the warp was regular enough to be done at once.
    #[inline(always)]
    fn loaded_warp(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        dst: Reg,
        memory: &Memory,
    ) -> bool {
        if !self.is_regular(warp_access, memory) {
            return false;
        } else if self.meets_only_constants(warp_access) {
            self.warp(step).write_plain(dst, step.mask);
            return true;
        }
        let mut tags = self.memory.regions[warp_access.region].gather(warp_access);
        let blank = all_lanes_where(|lane| tags[lane].is_blank()) & step.mask;
        if blank != 0 && all_lanes_where(|lane| tags[lane] == Tag::PLAIN) & blank != 0 {
            return false;
        }
        // What lies in shared memory has been loaded before.
        if !memory.regions[warp_access.region].storage.is_shared() {
            self.note_loads(step.mask, &tags, warp_access.spread);
        }
        if blank == 0 || self.combine.follows_constants() {
            self.warp(step).write_tagged(dst, step.mask, |lane| tags[lane]);
        } else {
            blend(&mut tags, blank, |_| Tag::PLAIN);
            self.warp(step).write(dst, step.mask, &tags);
        }
        true
    }

    #[inline(always)]
    fn note_loads(&mut self, mask: u32, tags: &Tags, spread: Spread) {
        let Graph { trail, here, .. } = &mut self.graph;
        if let (Spread::Contiguous(count), Origin::Input(first)) = (spread, tags[0].origin())
            && is_run(tags, mask)
        {
            return trail.note_loads(first, count, *here);
        }
        let inputs = all_lanes_where(|lane| tags[lane].is_like(Tag::input(0))) & mask;
        for lane in lanes(inputs) {
            trail.note_loads(tags[lane].place(0).unwrap_or_default(), 1, here.in_lane(lane));
        }
    }

    /// What a store or an atomic carries to memory. Lanes that go astray take theirs with them.
    #[inline(always)]
    fn outgoing(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        src: Reg,
        memory: &Memory,
    ) -> Tags {
        let choosers =
            self.addressed(step, warp_access, self.combine == Combine::Histogram, memory);
        let mut tags = self.read(step, src, step.mask);
        if let Some(choosers) = choosers {
            for_lanes(step.mask, |lane| {
                self.enter_lane(lane);
                tags[lane] = self.add(
                    Link::Add,
                    warp_access.access.ty,
                    step,
                    lane,
                    [tags[lane], choosers[lane]],
                    [0; 2],
                )
            });
        }
        lanes(step.mask & !warp_access.valid)
            .for_each(|lane| self.graph.exempt(tags[lane], Exemption::Excused));
        tags
    }

    #[inline(always)]
    pub(super) fn stored(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        src: Reg,
        memory: &Memory,
    ) {
        let tags = self.outgoing(step, warp_access, src, memory);
        let (valid, is_regular) = (warp_access.valid, self.is_regular(warp_access, memory));
        let mut stored = tags;
        let constant = Tag::constant(step.site);
        blend(&mut stored, ALL_LANES, |lane| {
            select_unpredictable(tags[lane] == Tag::PLAIN, constant, tags[lane])
        });
        let shadow = &mut self.memory.regions[warp_access.region];
        match warp_access.spread {
            Spread::Contiguous(_) if is_regular && is_run(&stored, valid) => {
                shadow.fill(shadow.span_of(&warp_access.reach), stored[0])
            }
            _ => shadow.scatter(warp_access, &stored, is_regular),
        }
        let Some(array) = self.trailed_array(warp_access, memory) else { return };
        if is_regular
            && let Some(even) = EvenLanes::of(valid)
            && let Some(of_tags) = even.stride(valid, |lane| tags[lane].bits())
            && let Some(of_elements) = even.stride(valid, |lane| element(warp_access, lane))
        {
            let first = self.store_by(even.first, tags[even.first], array, warp_access);
            let (strides, nodes) =
                ([of_tags, even.gap as u32, of_elements], self.graph.nodes.count());
            return self.graph.trail.note_stores(first, strides, even.count, nodes);
        }
        lanes(valid).for_each(|lane| self.note_store(lane, tags[lane], array, warp_access));
    }

    /// Whether an atomic joins constants, and gives one. It then changes no tag.
    #[inline(always)]
    fn only_counts(
        &self,
        step: &Step,
        warp_access: &WarpAccess,
        atomic: &Atomic,
        new: &Row,
        memory: &Memory,
    ) -> bool {
        let ty = warp_access.access.ty;
        let is_finite =
            |cell: u64| cell & FloatFormat::of(ty).infinity() != FloatFormat::of(ty).infinity();
        self.combine == Combine::Presumed
            && self.is_regular(warp_access, memory)
            && self.warps[self.warp_number(step)].notable(atomic.operand) & step.mask == 0
            && !(ty.is_float() && all_lanes_where(|lane| !is_finite(new[lane])) & step.mask != 0)
            && (self.meets_only_constants(warp_access) || {
                let held = self.memory.regions[warp_access.region].gather(warp_access);
                all_lanes_where(|lane| !held[lane].is_constant()) & step.mask == 0
            })
    }

    #[inline(always)]
    pub(super) fn updated(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        atomic: &Atomic,
        [old, new]: [&Row; 2],
        memory: &Memory,
    ) {
        let given = self.outgoing(step, warp_access, atomic.operand, memory);
        if self.only_counts(step, warp_access, atomic, new, memory) {
            return self.warp(step).write_plain(atomic.dst, step.mask);
        }
        self.updated_lanes(step, warp_access, atomic, ([old, new], &given), memory);
    }

    #[inline(never)]
    fn updated_lanes(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        atomic: &Atomic,
        ([old, new], given): ([&Row; 2], &Tags),
        memory: &Memory,
    ) {
        let array = self.trailed_array(warp_access, memory);
        let mut found = [self.junk_if_stray(step, warp_access); _];
        let is_number = matches!(&atomic.update, Update::Apply(op) if takes_numbers(op));
        for lane in lanes(warp_access.valid) {
            let held = self.fetch_lane(step, warp_access, lane, is_number, memory);
            let values = [old[lane], step.value(atomic.operand, lane), 0, 0];
            let tag = match atomic.update {
                Update::Apply(op) => {
                    let operation = self.operation(op, false, self.inputs_are_unsigned);
                    let tag = self.apply(
                        self.rule_for(&op),
                        &operation,
                        step,
                        lane,
                        [held, given[lane], Tag::PLAIN, Tag::PLAIN],
                        values,
                    );
                    let narrow = self.narrow_type(&op, false);
                    let tag = narrow.map_or(tag, |ty| self.narrowed(step, lane, tag, ty));
                    numeric::unmarked_fault(&operation, values, new[lane], tag)
                        .map_or(tag, |fault| self.mark_numeric_fault(fault, step, lane, tag))
                }
                Update::Increment | Update::Decrement => self.add(
                    Link::Add,
                    warp_access.access.ty,
                    step,
                    lane,
                    [held, given[lane]],
                    [0; 2],
                ),
                Update::Exchange => given[lane],
                Update::CompareAndSwap { expected }
                    if (step.value(expected, lane) ^ old[lane]) & warp_access.access.ty.mask()
                        != 0 =>
                {
                    held
                }
                Update::CompareAndSwap { expected }
                    if self.warp(step).rows[expected as usize][lane] == held =>
                {
                    given[lane]
                }
                // Another thread's update left the same bits, and must not be lost with them.
                Update::CompareAndSwap { .. } => self.graph.union(given[lane], held),
            };
            self.put(step.site, warp_access, lane, tag);
            if let Some(array) = array
                && tag.is_data()
            {
                self.note_store(lane, tag, array, warp_access);
            }
            found[lane] = held;
        }
        self.warp(step).write(atomic.dst, step.mask, &found);
    }

    pub(super) fn printed(&mut self, step: &Step, value: PrintedValue, memory: &Memory) {
        let PrintedValue { lane, offset, is_finite, .. } = value;
        let region = &memory.regions[value.region];
        let tag = match self.peek(value.region, offset) {
            Some(tag) => tag,
            None if region.storage == Storage::Static => return,
            None => {
                let element = ArrayElement { array: region.name.clone(), index: None };
                self.junk(step.site, step.thread(lane), Junk::Unwritten(element, region.storage))
            }
        };
        if tag.is_junk() {
            self.use_junk(tag, JunkUse::Print(step.site));
        } else if !is_finite && !tag.is_blank() {
            self.printed_non_finite.insert(tag);
        }
    }

    fn junk_if_stray(&mut self, step: &Step, warp_access: &WarpAccess) -> Tag {
        lanes(step.mask & !warp_access.valid)
            .next()
            .map_or(Tag::PLAIN, |lane| self.junk(step.site, step.thread(lane), Junk::Stray))
    }
}

#[inline(always)]
fn element(warp_access: &WarpAccess, lane: usize) -> u32 {
    (warp_access.offsets[lane] >> warp_access.access.ty.bytes().trailing_zeros()) as u32
}

/// Whether the tags of the leading lanes, `mask`, are a run.
#[inline(always)]
fn is_run(tags: &Tags, mask: u32) -> bool {
    let (first, numbers) = (tags[0], lane_numbers());
    all_lanes_where(|lane| tags[lane] != first.after(numbers[lane] as usize)) & mask == 0
}
