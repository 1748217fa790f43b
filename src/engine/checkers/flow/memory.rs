//! Tags through loads, stores and atomics.

use std::ops::Range;

use super::graph::{Exemption, Junk, Link, Origin, Tag};
use super::registers::Tags;
use super::rules::Operation;
use super::trail::Store;
use super::{Dataflow, JunkUse};
use crate::base::finding::ArrayElement;
use crate::engine::checkers::{Combine, numeric};
use crate::engine::ptx::program::{Atomic, Reg, Update};
use crate::engine::ptx::takes_numbers;
use crate::engine::sim::{
    Memory, PrintedValue, RegionId, Row, Site, Spread, Step, Storage, WarpAccess, for_lanes, lanes,
};

impl Dataflow {
    /// The tag of an element, or `None` if nothing has written it.
    pub fn peek(&self, region: RegionId, offset: usize) -> Option<Tag> {
        self.memory.regions.get(region)?.peek(offset).filter(|&tag| tag != Tag::PLAIN)
    }

    /// `Tag::PLAIN` if nothing has written any of the cells.
    #[inline(always)]
    pub(super) fn fetch(&mut self, region: RegionId, cells: Range<usize>) -> Tag {
        match &self.memory.regions[region].cells[cells] {
            [only] => *only,
            several => {
                self.graph.assemble(several.iter().copied().filter(|&tag| tag != Tag::PLAIN))
            }
        }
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
        for &tag in &self.memory.regions[warp_access.region].cells[cells.clone()] {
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
        let cells = shadow.span(warp_access.offsets[lane] as usize, warp_access.access.ty.bytes());
        let stored = if tag == Tag::PLAIN { Tag::constant(site) } else { tag };
        match &mut shadow.cells[cells] {
            [only] => *only = stored,
            several => several.fill(stored),
        }
    }

    /// The trail's number for the array, unless lineage is off.
    #[inline(always)]
    fn trailed_array(&mut self, warp_access: &WarpAccess, memory: &Memory) -> Option<u32> {
        let region = &memory.regions[warp_access.region];
        match region.storage {
            _ if self.combine == Combine::Unknown => None,
            Storage::Local => Some(0),
            _ => Some(self.graph.trail.array_number(&region.name)),
        }
    }

    #[inline(always)]
    fn store_by(&self, lane: usize, tag: Tag, array: u32, warp_access: &WarpAccess) -> Store {
        let element = warp_access.offsets[lane] >> warp_access.access.ty.bytes().trailing_zeros();
        let doer = self.graph.here.in_lane(lane);
        Store { tag, doer, array, element: element as u32, nodes: self.graph.nodes.count() as u32 }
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

    pub(super) fn loaded(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        dst: Reg,
        memory: &Memory,
    ) {
        let choosers = self.addressed(step, warp_access, self.combine != Combine::Sum, memory);
        let follows_constants = self.combine == Combine::Sum || self.combine.is_extreme();
        if choosers.is_none() && self.loaded_warp(step, warp_access, dst, follows_constants) {
            return;
        }
        let mut tags = Tags::default();
        let is_number = step.usage[dst as usize].is_number;
        for lane in lanes(warp_access.valid) {
            let tag = self.fetch_lane(step, warp_access, lane, is_number, memory);
            match tag.origin() {
                Origin::Constant(site) if !follows_constants => {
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

    /// Returns whether the warp was regular enough to be done at once.
    #[inline(always)]
    fn loaded_warp(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        dst: Reg,
        follows_constants: bool,
    ) -> bool {
        let shadow = &self.memory.regions[warp_access.region];
        let cells = &shadow.cells[match warp_access.spread {
            Spread::Scattered => return false,
            _ => shadow.span_of(&warp_access.reach),
        }];
        match (warp_access.spread, cells) {
            (Spread::OneAddress, [tag]) if tag.born_at().is_some() && !follows_constants => {
                self.warp(step).write_plain(dst, step.mask)
            }
            (Spread::Contiguous(count), &[first, ..])
                if cells.len() == count && Tag::are_consecutive(cells) =>
            {
                if let Origin::Input(index) = first.origin() {
                    self.graph.trail.note_loads(index, count, self.graph.here);
                }
                self.warp(step).write_leading(dst, count, |lane| first.after(lane));
            }
            _ => return false,
        }
        true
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

    pub(super) fn stored(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        src: Reg,
        memory: &Memory,
    ) {
        let tags = self.outgoing(step, warp_access, src, memory);
        let array = self.trailed_array(warp_access, memory);
        if let Spread::Contiguous(count) = warp_access.spread
            && let Some(stride) = tag_stride(&tags[..count])
        {
            let first = if tags[0] == Tag::PLAIN { Tag::constant(step.site) } else { tags[0] };
            let shadow = &mut self.memory.regions[warp_access.region];
            let span = shadow.span_of(&warp_access.reach);
            if span.len() == count {
                for (lane, cell) in shadow.cells[span].iter_mut().enumerate() {
                    *cell = first.after(if stride == 0 { 0 } else { lane });
                }
                if let Some(array) = array {
                    let store = self.store_by(0, tags[0], array, warp_access);
                    self.graph.trail.note_stores(store, stride, count);
                }
                return;
            }
        }
        for mirrored in lanes(warp_access.valid.reverse_bits()) {
            let lane = tags.len() - 1 - mirrored;
            self.put(step.site, warp_access, lane, tags[lane]);
        }
        if let Some(array) = array {
            for lane in lanes(warp_access.valid) {
                let store = self.store_by(lane, tags[lane], array, warp_access);
                self.graph.trail.note_stores(store, 0, 1);
            }
        }
    }

    pub(super) fn updated(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        atomic: &Atomic,
        [old, new]: [&Row; 2],
        memory: &Memory,
    ) {
        let given = self.outgoing(step, warp_access, atomic.operand, memory);
        let array = self.trailed_array(warp_access, memory);
        let mut found = [self.junk_if_stray(step, warp_access); _];
        let is_number = matches!(&atomic.update, Update::Apply(op) if takes_numbers(op));
        for lane in lanes(warp_access.valid) {
            let held = self.fetch_lane(step, warp_access, lane, is_number, memory);
            let values = [old[lane], step.value(atomic.operand, lane), 0, 0];
            let tag = match atomic.update {
                Update::Apply(op) => {
                    let operation =
                        Operation { op, steers: false, unsigned: self.inputs_are_unsigned };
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
                let store = self.store_by(lane, tag, array, warp_access);
                self.graph.trail.note_stores(store, 0, 1);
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

/// 0 if the tags are all the same, and 1 if they are consecutive.
#[inline(always)]
fn tag_stride(tags: &[Tag]) -> Option<u32> {
    if Tag::are_consecutive(tags) {
        return Some(1);
    }
    tags.iter().all(|&tag| tag == tags[0]).then_some(0)
}
