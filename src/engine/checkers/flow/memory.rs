//! Tags through loads, stores and atomics.

use std::ops::Range;

use super::graph::{Exemption, Junk, Link, Origin, Tag};
use super::ramp::TagRamp;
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
    EvenLanes, Memory, PrintedValue, RegionId, Row, Site, Spread, Step, Storage, WarpAccess,
    all_lanes_where, blend, for_lanes, lanes,
};

impl Dataflow {
    /// The tag of an element, or `None` if nothing has written it.
    pub fn peek(&self, region: RegionId, offset: usize) -> Option<Tag> {
        self.memory.regions.get(region)?.peek(offset).filter(|&tag| tag != Tag::PLAIN)
    }

    /// `Tag::PLAIN` if nothing has written any of the cells.
    #[inline]
    pub(super) fn fetch(&mut self, region: RegionId, cells: Range<usize>) -> Tag {
        let shadow = &self.memory.regions[region];
        if cells.len() == 1 {
            return shadow.get(cells.start);
        }
        self.graph.assemble(cells.map(|cell| shadow.get(cell)).filter(|&tag| tag != Tag::PLAIN))
    }

    #[inline]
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
                self.graph.trail.note_load(index, self.graph.here);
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

    /// What memory holds once a plain value is stored. Where no finding can ask which store that was,
    /// all constants are one, and so make longer runs.
    #[inline(always)]
    fn constant_from(&self, site: Site) -> Tag {
        Tag::constant(if self.combine == Combine::Presumed { Site::HOST } else { site })
    }

    #[inline]
    fn put(&mut self, site: Site, warp_access: &WarpAccess, lane: usize, tag: Tag) {
        let constant = self.constant_from(site);
        let shadow = &mut self.memory.regions[warp_access.region];
        let stored = if tag == Tag::PLAIN { constant } else { tag };
        match shadow.element_mut(warp_access.offsets[lane] as usize, warp_access.access.ty.bytes())
        {
            [only] => *only = stored,
            several => several.fill(stored),
        }
    }

    /// The trail's number for the array, unless there is no input to follow.
    #[inline]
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

    #[inline]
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
            && shadow.is_plainly(shadow.span_of(&warp_access.reach), Tag::is_constant)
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
        let (shadow, even) = (&self.memory.regions[warp_access.region], EvenLanes::of(step.mask));
        // What lies in shared memory has been loaded before.
        let may_be_first = !memory.regions[warp_access.region].storage.is_shared();
        let run = shadow
            .run(&shadow.span_of(&warp_access.reach))
            .filter(|it| it.is_data() && !it.is_junk());
        let mut tags = Tags::default();
        let ramp = match (run, warp_access.spread) {
            (Some(first), Spread::Contiguous(_)) if even.is_some() => {
                Some(TagRamp { first, stride: 1 })
            }
            _ => {
                shadow.gather(warp_access, &mut tags);
                even.and_then(
                    #[inline(always)]
                    |lanes| TagRamp::of(&tags, lanes),
                )
            }
        };
        if let (Some(ramp), Some(lanes)) = (ramp.filter(|ramp| ramp.first.is_data()), even) {
            if may_be_first && let Origin::Input(first) = ramp.first.origin() {
                self.graph.trail.note_loads(first, ramp.stride, lanes, self.graph.here);
            }
            self.warp(step).write_ramp(dst, lanes, ramp);
            return true;
        }
        if all_lanes_where(|lane| tags[lane] == Tag::PLAIN) & step.mask != 0 {
            return false;
        }
        if may_be_first {
            for lane in lanes(all_lanes_where(|lane| tags[lane].is_like(Tag::input(0))) & step.mask)
            {
                let input = tags[lane].place(0).unwrap_or_default();
                self.graph.trail.note_load(input, self.graph.here.in_lane(lane));
            }
        }
        if !self.combine.follows_constants() {
            let constants = all_lanes_where(|lane| tags[lane].is_constant());
            blend(&mut tags, constants, |_| Tag::PLAIN);
        }
        self.warp(step).write(dst, step.mask, &tags);
        true
    }

    /// What a store or an atomic carries to memory. Lanes that go astray take theirs with them.
    #[inline]
    fn outgoing(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        src: Reg,
        choosers: Option<Tags>,
    ) -> Tags {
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
        let choosers =
            self.addressed(step, warp_access, self.combine == Combine::Histogram, memory);
        let (array, is_regular) =
            (self.trailed_array(warp_access, memory), self.is_regular(warp_access, memory));
        if choosers.is_none()
            && is_regular
            && self.stored_ramp(step, warp_access, src, array).is_some()
        {
            return;
        }
        let tags = self.outgoing(step, warp_access, src, choosers);
        let (mut stored, constant) = (tags, self.constant_from(step.site));
        blend(&mut stored, all_lanes_where(|lane| tags[lane] == Tag::PLAIN), |_| constant);
        self.memory.regions[warp_access.region].scatter(warp_access, &stored, is_regular);
        if let Some(array) = array {
            lanes(warp_access.valid)
                .for_each(|lane| self.note_store(lane, tags[lane], array, warp_access));
        }
    }

    /// If the access is regular, and both its tags and its elements rise evenly.
    #[inline(always)]
    fn stored_ramp(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        src: Reg,
        array: Option<u32>,
    ) -> Option<()> {
        let lanes = EvenLanes::of(step.mask)?;
        let warp = &self.warps[self.warp_number(step)];
        let ramp = warp.ramp(src, lanes)?;
        let is_contiguous = matches!(warp_access.spread, Spread::Contiguous(_));
        if let Some(array) = array {
            let apart =
                if is_contiguous { 1 } else { lanes.stride(|lane| element(warp_access, lane))? };
            let first = self.store_by(lanes.first(), ramp.first, array, warp_access);
            let nodes = self.graph.nodes.count();
            self.graph.trail.note_stores(
                first,
                [ramp.stride, lanes.gap(), apart],
                lanes.count(),
                nodes,
            );
        }
        let first =
            if ramp.first == Tag::PLAIN { self.constant_from(step.site) } else { ramp.first };
        let shadow = &mut self.memory.regions[warp_access.region];
        let span = shadow.span_of(&warp_access.reach);
        if is_contiguous && first.after(1) == first.stepped(ramp.stride, 1) {
            shadow.fill(span, first);
        } else if first == ramp.first {
            shadow.scatter(warp_access, &warp.rows[src as usize], true);
        } else if !shadow.is_plainly(span, |held| held == first) {
            shadow.scatter(warp_access, &[first; _], true);
        }
        Some(())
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
                let mut held = Tags::default();
                self.memory.regions[warp_access.region].gather(warp_access, &mut held);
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
        let choosers =
            self.addressed(step, warp_access, self.combine == Combine::Histogram, memory);
        if self.only_counts(step, warp_access, atomic, new, memory) {
            return self.warp(step).write_plain(atomic.dst, step.mask);
        }
        let given = self.outgoing(step, warp_access, atomic.operand, choosers);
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
