//! Watches the target block.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::shuffles::Shuffles;
use crate::engine::checkers::flow::Dataflow;
use crate::engine::checkers::flow::graph::Tag;
use crate::engine::observers::trace::{Home, TraceTarget};
use crate::engine::ptx::op::Ty;
use crate::engine::ptx::program::{Compute, Exchange, Shuffle, Space};
use crate::engine::sim::{
    BlockId, Event, Memory, RegionId, Row, Site, Step, Storage, WarpAccess, WarpCollective, lanes,
};

const MAX_STEPS: usize = 64;
const MAX_ACCESSES_A_STEP: usize = 1 << 16;
/// For each global array, in the whole trace. A loop may go through millions of elements.
const MAX_GLOBAL_ACCESSES: usize = 1 << 13;

#[derive(Default)]
pub struct Tracer {
    pub target: TraceTarget,
    pub kernel: String,
    pub threads: u32,
    pub arrays: Vec<TracedArray>,
    pub steps: Vec<Recorded>,
    pub truncated: bool,
    /// The block's regions, while it runs.
    regions: Option<Range<RegionId>>,
    current: Recorded,
    has_stored_shared: bool,
    contested_so_far: usize,
    issued: u32,
    shuffles: Shuffles,
}

pub struct TracedArray {
    pub home: Home,
    /// `None` for the lanes.
    pub region: Option<RegionId>,
    pub name: String,
    pub ty: Ty,
    /// The elements that were touched, by offset. Those in global memory are as the block found them.
    pub touched: BTreeMap<usize, Held>,
    pub is_partial: bool,
    accesses: usize,
}

/// The contents of a slot. It has no tag until it is written.
#[derive(Clone, Copy, Default)]
pub struct Held {
    /// Its own bytes, and perhaps some that follow.
    pub bits: u64,
    pub tag: Option<Tag>,
}

#[derive(Clone, Copy)]
pub struct RecordedAccess {
    pub site: Site,
    pub thread: u32,
    pub array: usize,
    /// In bytes; for the lanes, in threads.
    pub offset: i64,
    pub writes: bool,
}

#[derive(Default)]
pub struct Recorded {
    pub barrier: Option<Site>,
    pub is_shuffle: bool,
    pub moment: u32,
    pub accesses: Vec<RecordedAccess>,
    pub contested: FxHashSet<(RegionId, i64)>,
    /// By array and offset, for the elements that had been touched.
    pub contents: BTreeMap<(usize, usize), Held>,
}

fn held(memory: &Memory, flow: &Dataflow, region: RegionId, offset: usize) -> Held {
    let array = &memory.regions[region];
    // Variables start out set, though nothing has written them.
    let preset = (array.storage == Storage::Static).then_some(Tag::PLAIN);
    let bits = u64::from_le_bytes(std::array::from_fn(|at| array.byte(offset + at).unwrap_or(0)));
    Held { bits, tag: flow.peek(region, offset).or(preset) }
}

impl Tracer {
    pub fn new(target: TraceTarget) -> Tracer {
        Tracer { target, ..Tracer::default() }
    }

    fn is_target(&self, block: BlockId) -> bool {
        self.target.launch == block.launch && self.target.block == block.index
    }

    fn is_followed(&self, block: BlockId, warp: usize) -> bool {
        self.is_target(block) && self.target.warp == warp
    }

    pub fn issued(&mut self, block: BlockId) {
        self.issued += u32::from(self.is_target(block));
    }

    #[inline(never)]
    pub fn computed(&mut self, block: BlockId, warp: usize, compute: &Compute) {
        if self.is_followed(block, warp) {
            self.shuffles.computed(compute);
        }
    }

    #[inline(never)]
    pub fn record(
        &mut self,
        event: Event,
        memory: &Memory,
        flow: &Dataflow,
        contested: &[(RegionId, i64)],
    ) {
        let end_step = |tracer: &mut Tracer, barrier| {
            tracer.current.contested.extend(&contested[tracer.contested_so_far..]);
            tracer.contested_so_far = contested.len();
            tracer.end_step(barrier, memory, flow);
        };
        match event {
            Event::LaunchStarted(program, shape) if self.steps.is_empty() => {
                self.kernel = program.entry.name.clone();
                self.threads = shape.threads();
            }
            Event::BlockStarted(block, regions) if self.is_target(block) => {
                self.regions = Some(regions.clone());
            }
            Event::Loaded(step, done, dst) => {
                if self.is_followed(step.block, step.warp) {
                    self.shuffles.loaded(dst, done.access.ty);
                }
                self.access(step, done, false, None, memory, flow);
            }
            Event::Stored(step, done, _) => self.access(step, done, true, None, memory, flow),
            Event::Updated(step, done, _, old, _) => {
                self.access(step, done, true, Some(old), memory, flow)
            }
            Event::BarrierReleased(release) if self.is_target(release.block) => {
                self.shuffles.end_round();
                end_step(self, release.waiters.first().map(|waiters| waiters.site));
            }
            Event::Collective(step, met) if self.is_target(step.block) => match met.exchange {
                Exchange::Sync if self.has_stored_shared => end_step(self, Some(step.site)),
                Exchange::Shuffle(shuffle)
                    if step.warp == self.target.warp && self.shuffles.starts_round(step, met) =>
                {
                    let array = self.offer(step, met, flow);
                    end_step(self, Some(step.site));
                    self.take_offers(array, step, met, shuffle);
                }
                _ => {}
            },
            Event::BlockFinished(block) if !self.is_target(block) => {}
            Event::BlockFinished(_) | Event::LaunchEnded(_) if self.regions.is_some() => {
                end_step(self, None);
                self.regions = None;
            }
            _ => {}
        }
    }

    fn end_step(&mut self, barrier: Option<Site>, memory: &Memory, flow: &Dataflow) {
        let mut step =
            Recorded { barrier, moment: self.issued, ..std::mem::take(&mut self.current) };
        self.has_stored_shared = false;
        if self.steps.len() == MAX_STEPS {
            self.truncated = true;
            return;
        }
        for (index, array) in self.arrays.iter().enumerate() {
            let Some(region) = array.region else { continue };
            let now = |&offset: &usize| ((index, offset), held(memory, flow, region, offset));
            step.contents.extend(array.touched.keys().map(now));
        }
        self.steps.push(step);
    }

    /// The index of the array, which is added if it is new.
    fn array(&mut self, home: Home, region: Option<RegionId>, name: &str, ty: Ty) -> usize {
        let known = self.arrays.iter().position(|array| array.region == region);
        let index = known.unwrap_or_else(|| {
            self.arrays.push(TracedArray {
                home,
                region,
                name: name.to_owned(),
                ty,
                touched: BTreeMap::new(),
                is_partial: false,
                accesses: 0,
            });
            self.arrays.len() - 1
        });
        // Compilers move floats as plain bits, but never integers as floats.
        if ty.is_float() && !self.arrays[index].ty.is_float() {
            self.arrays[index].ty = ty;
        }
        index
    }

    /// `replaced` is what an atomic found, since memory already has its result.
    fn access(
        &mut self,
        step: &Step,
        done: &WarpAccess,
        writes: bool,
        replaced: Option<&Row>,
        memory: &Memory,
        flow: &Dataflow,
    ) {
        let region = &memory.regions[done.region];
        let home = match region.storage {
            _ if !self.is_target(step.block) || done.access.space == Space::Constant => return,
            Storage::Local | Storage::Nowhere => return,
            storage if storage.is_shared() => Home::Shared,
            _ => Home::Global,
        };
        let index = self.array(home, Some(done.region), &region.name, done.access.ty);
        let array = &mut self.arrays[index];
        if home == Home::Global && array.accesses >= MAX_GLOBAL_ACCESSES {
            array.is_partial = true;
            return;
        }
        array.accesses += step.mask.count_ones() as usize;
        for lane in lanes(done.valid) {
            let offset = done.offsets[lane] as usize;
            // An access may be wider than the array's elements.
            for offset in (offset..offset + done.access.ty.bytes()).step_by(array.ty.bytes()) {
                array.touched.entry(offset).or_insert_with(|| match home {
                    Home::Global => {
                        let found = held(memory, flow, done.region, offset);
                        Held { bits: replaced.map_or(found.bits, |old| old[lane]), ..found }
                    }
                    _ => Held::default(),
                });
            }
        }

        self.has_stored_shared |= writes && home == Home::Shared;
        if self.current.accesses.len() >= MAX_ACCESSES_A_STEP {
            self.truncated = true;
            return;
        }
        self.current.accesses.extend(lanes(step.mask).map(|lane| RecordedAccess {
            site: step.site,
            thread: step.thread(lane).thread,
            array: index,
            offset: done.offsets[lane],
            writes,
        }));
    }

    /// Each lane writes the value that it brings to a shuffle. Returns the lanes' array.
    fn offer(&mut self, step: &Step, met: &WarpCollective, flow: &Dataflow) -> usize {
        let (_, ty) = self.shuffles.whole(met.parts[0].collective.src[0]);
        let array = self.array(Home::Lanes, None, "lanes", ty);
        for part in met.parts {
            let (reg, _) = self.shuffles.whole(part.collective.src[0]);
            for lane in lanes(part.mask) {
                let thread = step.thread(lane).thread;
                let tag = Some(flow.peek_register(step, reg, lane));
                let offered = Held { bits: step.value(reg, lane), tag };
                self.arrays[array].touched.insert(thread as usize, Held::default());
                self.current.contents.insert((array, thread as usize), offered);
                let offset = thread.into();
                let access =
                    RecordedAccess { site: step.site, thread, array, offset, writes: true };
                self.current.accesses.push(access);
            }
        }
        self.current.is_shuffle = true;
        array
    }

    /// Each lane reads its partner's value. Unless that is a broadcast, it keeps its own as well.
    fn take_offers(&mut self, array: usize, step: &Step, met: &WarpCollective, shuffle: Shuffle) {
        for lane in lanes(step.mask) {
            let own = if shuffle == Shuffle::Index { 0 } else { 1 << lane };
            for source in lanes((own | 1 << met.sources[lane]) & step.mask) {
                self.current.accesses.push(RecordedAccess {
                    site: step.site,
                    thread: step.thread(lane).thread,
                    array,
                    offset: step.thread(source).thread.into(),
                    writes: false,
                });
            }
        }
    }
}
