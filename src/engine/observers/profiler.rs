//! Counts each instruction's work, for a [`Profile`].

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::profile::{Counts, Metric, Profile, RequestSample, Stage};
use super::request::{Cost, Direction, WarpRequest, distinct};
use crate::base::source::Span;
use crate::engine::ptx::program::{Action, Exchange, Instruction, Space};
use crate::engine::sim::{
    BarrierRelease, Event, Memory, Observer, Site, Sites, Step, Storage, WARP_SIZE, WarpAccess,
};

/// A picture has no room for more.
const MAX_STAGES: usize = 32;

#[derive(Default)]
pub(crate) struct Profiler {
    /// By site.
    sites: Vec<SiteCounts>,
    /// By block and warp.
    instructions: FxHashMap<(u32, usize), u64>,
    /// The first block's stages that have ended, each with its barrier.
    stages: Vec<(Site, Vec<u32>)>,
    /// The lanes of each of its warps that have worked since.
    busy: Vec<u32>,
    /// Whether the latest instruction has been counted as a request. Its lanes may reach into
    /// several arrays, which is an event for each.
    has_requested: bool,
}

#[derive(Default)]
struct SiteCounts {
    counts: Counts,
    global: Worst,
    shared: Worst,
}

#[derive(Default)]
struct Worst(Option<Box<(Cost, RequestSample)>>);

impl Worst {
    fn offer(&mut self, cost: Cost, sample: impl FnOnce() -> RequestSample) {
        if self.0.as_ref().is_none_or(|worst| cost.excess() > worst.0.excess()) {
            self.0 = Some(Box::new((cost, sample())));
        }
    }
}

impl Observer for Profiler {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::LaunchStarted(_, shape) => self.busy = vec![0; shape.warps()],
            Event::Issued(step, instruction, enabled) => self.issued(step, instruction, enabled),
            Event::Loaded(step, access, _) => self.accessed(step, access, Direction::Load, memory),
            Event::Stored(step, access, _) => self.accessed(step, access, Direction::Store, memory),
            Event::Updated(step, access, ..) => self.updated(step, access),
            Event::Collective(step, met) if matches!(met.exchange, Exchange::Shuffle(_)) => {
                self.at(step.site).counts[Metric::Shuffles] += 1;
                self.note_busy(step);
            }
            Event::BarrierReleased(release) => self.released(release),
            _ => {}
        }
    }
}

impl Profiler {
    fn at(&mut self, site: Site) -> &mut SiteCounts {
        let index = site.0 as usize;
        if self.sites.len() <= index {
            self.sites.resize_with(index + 1, SiteCounts::default);
        }
        &mut self.sites[index]
    }

    fn note_busy(&mut self, step: &Step) {
        if step.block.index == 0 {
            self.busy[step.warp] |= step.mask;
        }
    }

    #[inline(never)]
    fn issued(&mut self, step: &Step, instruction: &Instruction, enabled: u32) {
        self.has_requested = false;
        if !instruction.starts_line {
            return;
        }
        *self.instructions.entry((step.block.index, step.warp)).or_default() += 1;
        let (counts, active) = (&mut self.at(step.site).counts, step.mask);
        let is_branch = matches!(instruction.action, Action::Branch(_));
        // A lane that falls through a branch has still executed it.
        let working = if is_branch { active } else { enabled };
        counts[Metric::Instructions] += 1;
        counts[Metric::IdleLanes] += WARP_SIZE as u64 - u64::from(working.count_ones());
        if is_branch && instruction.guard.is_some() {
            counts[Metric::Branches] += 1;
            counts[Metric::DivergentBranches] += u64::from(enabled != 0 && enabled != active);
        }
    }

    #[inline(never)]
    fn accessed(&mut self, step: &Step, done: &WarpAccess, direction: Direction, memory: &Memory) {
        let region = &memory.regions[done.region];
        let is_private = region.storage == Storage::Local || done.access.space == Space::Constant;
        if is_private || done.access.vector.index > 0 {
            return;
        }
        self.note_busy(step);
        let is_new = !std::mem::replace(&mut self.has_requested, true);
        let width = done.access.width() as i64;
        let request = WarpRequest { direction, width, mask: step.mask, offsets: done.offsets };
        let sample = || RequestSample {
            span: None,
            array: region.name.clone(),
            block: step.block.index,
            warp: step.warp,
            request: request.clone(),
            total: Cost::default(),
        };

        let SiteCounts { counts, global, shared } = self.at(step.site);
        if region.storage.is_shared() {
            let cost = request.wavefronts();
            let wavefronts = match direction {
                Direction::Load => Metric::SharedLoadWavefronts,
                Direction::Store => Metric::SharedStoreWavefronts,
            };
            counts[wavefronts] += cost.actual;
            counts[Metric::IdealWavefronts] += cost.ideal;
            shared.offer(cost, sample);
        } else {
            let cost = request.sectors();
            let (requests, sectors) = match direction {
                Direction::Load => (Metric::GlobalLoadRequests, Metric::GlobalLoadSectors),
                Direction::Store => (Metric::GlobalStoreRequests, Metric::GlobalStoreSectors),
            };
            counts[requests] += u64::from(is_new);
            counts[sectors] += cost.actual;
            counts[Metric::IdealSectors] += cost.ideal;
            global.offer(cost, sample);
        }
    }

    #[inline(never)]
    fn updated(&mut self, step: &Step, done: &WarpAccess) {
        self.note_busy(step);
        let firsts = distinct(step.mask, |lane| done.offsets[lane]);
        let counts = &mut self.at(step.site).counts;
        counts[Metric::Atomics] += u64::from(step.mask.count_ones());
        counts[Metric::AtomicConflicts] += u64::from((step.mask & !firsts).count_ones());
    }

    #[inline(never)]
    fn released(&mut self, release: &BarrierRelease) {
        let Some(waiters) = release.waiters.first() else { return };
        self.at(waiters.site).counts[Metric::Barriers] += 1;
        if release.block.index == 0 && self.stages.len() < MAX_STAGES {
            let idle = vec![0; self.busy.len()];
            self.stages.push((waiters.site, std::mem::replace(&mut self.busy, idle)));
        }
    }

    /// The last launch's profile. The next launch starts from nothing.
    pub fn take(&mut self, sites: &Sites) -> Profile {
        let Profiler { sites: counted, instructions, stages, busy, .. } = std::mem::take(self);
        let span = |site: Site| sites.place(site).map(|place| place.span.clone());
        let ran = || {
            let numbered = (0..).map(Site).zip(&counted);
            numbered.filter(|(_, at)| at.counts != Counts::default())
        };

        let mut lines = BTreeMap::<Span, Counts>::new();
        for (site, at) in ran() {
            if let Some(span) = span(site) {
                *lines.entry(Span { column: 0, ..span }).or_default() += &at.counts;
            }
        }
        // By line, since one compiler unrolls a loop into many instructions and another does not.
        let worst = |of: fn(&SiteCounts) -> &Worst, cost: fn(&Counts) -> Cost| {
            let samples = ran().filter_map(|(site, at)| {
                let (own, sample) = &**of(at).0.as_ref()?;
                let line =
                    span(site).map_or(&at.counts, |span| &lines[&Span { column: 0, ..span }]);
                Some((own, RequestSample { span: span(site), total: cost(line), ..sample.clone() }))
            });
            let worst = samples.min_by_key(|(own, RequestSample { total, request, .. })| {
                let first = request.offsets[request.mask.trailing_zeros() as usize % WARP_SIZE];
                let lanes = request.mask.count_ones();
                (Reverse((total.excess(), total.actual, own.excess(), lanes)), first)
            });
            worst.map(|(_, sample)| sample)
        };
        let global = worst(|at| &at.global, Counts::sectors);
        let shared = worst(|at| &at.shared, Counts::wavefronts);
        let ended = stages.into_iter().map(|(site, busy)| Stage { barrier: span(site), busy });
        Profile {
            counts: counted.iter().map(|at| &at.counts).sum(),
            depth: instructions.into_values().max().unwrap_or(0),
            lines: lines.into_iter().collect(),
            global,
            shared,
            stages: ended.chain([Stage { barrier: None, busy }]).collect(),
        }
    }
}
