//! Tags through loads, stores, atomics and the host's copies.

use std::ops::Range;

use super::graph::{Alibi, Junk, Link, Origin, Tag, Trail};
use super::registers::Tags;
use super::rules::Operation;
use super::{Flow, UnwrittenRead, Use};
use crate::check::wording::Element;
use crate::check::{Combine, HostAccess};
use crate::ptx::program::{Atomic, Reg, Update};
use crate::sim::{Memory, RegionId, Row, Site, Step, Storage, Touch, for_lanes, lanes};
use crate::value::Value;

impl Flow {
    /// The tag of an element, or `None` if nothing has written it.
    pub fn peek(&self, region: RegionId, offset: usize) -> Option<Tag> {
        self.memory.regions.get(region)?.peek(offset).filter(|&tag| tag != Tag::PLAIN)
    }

    /// `Tag::PLAIN` if nothing has written any of the cells.
    #[inline(always)]
    fn fetch(&mut self, region: RegionId, cells: Range<usize>) -> Tag {
        match &self.memory.regions[region].cells[cells] {
            [only] => *only,
            several => {
                self.graph.assemble(several.iter().copied().filter(|&tag| tag != Tag::PLAIN))
            }
        }
    }

    #[inline(always)]
    fn fetch_lane(&mut self, step: &Step, touch: &Touch, lane: usize, memory: &Memory) -> Tag {
        let cells = self.memory.regions[touch.region]
            .span(touch.offsets[lane] as usize, touch.access.ty.bytes());
        match self.fetch(touch.region, cells) {
            Tag::PLAIN => self.unwritten(step, touch, lane, memory),
            tag => tag,
        }
    }

    #[cold]
    fn unwritten(&mut self, step: &Step, touch: &Touch, lane: usize, memory: &Memory) -> Tag {
        match memory.regions[touch.region].storage {
            Storage::Static => Tag::constant(Site::HOST),
            storage => self.junk(
                step.site,
                step.thread(lane),
                Junk::Unwritten(Element::touched(touch, lane, memory), storage),
            ),
        }
    }

    #[inline(always)]
    fn put(&mut self, site: Site, touch: &Touch, lane: usize, tag: Tag) {
        let (offset, width) = (touch.offsets[lane] as usize, touch.access.ty.bytes());
        let (shadow, sighting) = (&mut self.memory.regions[touch.region], self.graph.here.sighting);
        let cells = shadow.span(offset, width);
        let stored = if tag == Tag::PLAIN { Tag::constant(site) } else { tag };
        match &mut shadow.cells[cells] {
            [only] => *only = stored,
            several => several.fill(stored),
        }
        if let Some(trail) = self.graph.trail_mut(tag) {
            (trail.sighting, trail.slot) =
                (sighting, (offset >> width.trailing_zeros()).min(u16::MAX.into()) as u16);
        }
    }

    /// Checks the addresses for junk. If `matters`, returns the inputs that chose them.
    #[inline(always)]
    fn addressed(
        &mut self,
        step: &Step,
        touch: &Touch,
        matters: bool,
        memory: &Memory,
    ) -> Option<Tags> {
        self.memory.fitted(touch.region, touch.access.ty.bytes(), memory);
        self.consult(step, touch.access.base, Use::Address(step.site));
        let is_chosen = matters && self.warp(step).notable(touch.access.base) & step.mask != 0;
        is_chosen.then(|| {
            self.read(step, touch.access.base, step.mask)
                .map(|tag| if tag.is_data() && !tag.is_junk() { tag } else { Tag::PLAIN })
        })
    }

    pub(super) fn loaded(&mut self, step: &Step, touch: &Touch, dst: Reg, memory: &Memory) {
        let choosers = self.addressed(step, touch, self.combine != Combine::Sum, memory);
        let follows_constants = self.combine == Combine::Sum || self.combine.is_extreme();
        let (mut tags, mut is_sighted) = (Tags::default(), false);
        for lane in lanes(touch.valid) {
            let tag = self.fetch_lane(step, touch, lane, memory);
            match tag.origin() {
                Origin::Input(index) if self.graph.inputs[index].sighting == 0 => {
                    if !std::mem::replace(&mut is_sighted, true) {
                        self.sight(step, None, true);
                    }
                    self.graph.inputs[index] = Trail { slot: lane as u16, ..self.graph.here };
                }
                Origin::Constant(site) if !follows_constants => {
                    // An input that looks its bin up in a table leaves no other trace.
                    if let Some(choosers) = choosers.as_ref().filter(|_| site == Site::HOST) {
                        self.graph.give_alibi(choosers[lane], Alibi::Excused);
                    }
                    continue;
                }
                _ => {}
            }
            tags[lane] = tag;
        }
        // `slots[a > b ? i : j]` chooses a value as surely as `a > b ? a : b` does.
        if let Some(choosers) = choosers.filter(|_| self.combine != Combine::Histogram) {
            self.sight(step, None, false);
            for_lanes(touch.valid, |lane| {
                tags[lane] = self.graph.union(tags[lane], choosers[lane])
            });
        }
        for lane in lanes(step.mask & !touch.valid) {
            tags[lane] = self.junk(step.site, step.thread(lane), Junk::Stray);
        }
        self.warp(step).write(dst, step.mask, &tags);
    }

    /// What a store or an atomic carries to memory. Lanes that go astray take theirs with them.
    #[inline(always)]
    fn outgoing(&mut self, step: &Step, touch: &Touch, src: Reg, memory: &Memory) -> Tags {
        let choosers = self.addressed(step, touch, self.combine == Combine::Histogram, memory);
        let mut tags = self.read(step, src, step.mask);
        if choosers.is_some() || self.warp(step).notable(src) & step.mask != 0 {
            let region = &memory.regions[touch.region];
            self.sight(step, Some(&region.name).filter(|_| region.storage != Storage::Local), true);
        }
        if let Some(choosers) = choosers {
            for_lanes(step.mask, |lane| {
                tags[lane] = self.add(
                    Link::Add,
                    touch.access.ty,
                    step,
                    lane,
                    [tags[lane], choosers[lane]],
                    [0; 2],
                )
            });
        }
        lanes(step.mask & !touch.valid)
            .for_each(|lane| self.graph.give_alibi(tags[lane], Alibi::Excused));
        tags
    }

    pub(super) fn stored(&mut self, step: &Step, touch: &Touch, src: Reg, memory: &Memory) {
        let tags = self.outgoing(step, touch, src, memory);
        for mirrored in lanes(touch.valid.reverse_bits()) {
            let lane = tags.len() - 1 - mirrored;
            self.put(step.site, touch, lane, tags[lane]);
        }
    }

    pub(super) fn updated(
        &mut self,
        step: &Step,
        touch: &Touch,
        atomic: &Atomic,
        [old, new]: [&Row; 2],
        memory: &Memory,
    ) {
        let given = self.outgoing(step, touch, atomic.operand, memory);
        let mut found = [self.junk_if_stray(step, touch); _];
        for lane in lanes(touch.valid) {
            let held = self.fetch_lane(step, touch, lane, memory);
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
                    self.mark_mishap(&operation, step, lane, tag, values, new[lane])
                }
                Update::Increment | Update::Decrement => {
                    self.add(Link::Add, touch.access.ty, step, lane, [held, given[lane]], [0; 2])
                }
                Update::Exchange => given[lane],
                Update::CompareAndSwap { expected }
                    if (step.value(expected, lane) ^ old[lane]) & touch.access.ty.mask() != 0 =>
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
            self.put(step.site, touch, lane, tag);
            found[lane] = held;
        }
        self.warp(step).write(atomic.dst, step.mask, &found);
    }

    fn junk_if_stray(&mut self, step: &Step, touch: &Touch) -> Tag {
        lanes(step.mask & !touch.valid)
            .next()
            .map_or(Tag::PLAIN, |lane| self.junk(step.site, step.thread(lane), Junk::Stray))
    }

    pub fn host_wrote(&mut self, access: &HostAccess, input_width: Option<usize>, memory: &Memory) {
        let (size, count) = (access.ty.size(), access.bytes.len() / access.ty.size());
        let width = input_width.filter(|&width| {
            self.combine != Combine::Unknown && width > 0 && count / width < Tag::MOST_INPUTS
        });
        if let Some(width) = width {
            self.graph
                .inputs
                .resize(self.graph.inputs.len().max(count.div_ceil(width)), Trail::default());
            self.inputs_are_unsigned = access.ty.is_unsigned() && size >= 4;
        }
        let (shadow, mut offsets) =
            (self.memory.fitted(access.region, size, memory), access.bytes.clone().step_by(size));
        for input in 0..count.div_ceil(width.unwrap_or(1)) {
            for offset in offsets.by_ref().take(width.unwrap_or(1)) {
                let cells = shadow.span(offset, size);
                shadow.cells[cells].fill(if width.is_some() {
                    Tag::input(input)
                } else {
                    Tag::constant(Site::HOST)
                });
            }
        }
    }

    pub fn host_read(&mut self, access: &HostAccess, is_result: bool, memory: &Memory) {
        let (region, size) = (&memory.regions[access.region], access.ty.size());
        self.memory.fitted(access.region, size, memory);
        let mut unwritten = Vec::new();
        for offset in access.bytes.clone().step_by(size) {
            let (tag, bits) = (
                self.fetch(access.region, self.memory.regions[access.region].span(offset, size)),
                region.load(offset, size),
            );
            if tag == Tag::PLAIN {
                unwritten.push(offset / size);
            } else if is_result && (!tag.is_blank() || bits != 0 || self.combine.is_extreme()) {
                self.results.push((tag, Value::from_bits(access.ty, bits)));
            }
            if tag.is_junk() {
                self.use_junk(tag, Use::Host);
            }
        }
        if !unwritten.is_empty() {
            self.unwritten_reads
                .push(UnwrittenRead { array: region.name.clone(), elements: unwritten });
        }
    }
}
