//! Races between pieces of work, and between work and the host.
//!
//! A launch, copy or memset is unfinished until the host has waited for it. New work races with
//! unfinished work that it does not follow, if they share a byte, one writes it, and they are not
//! both atomic. Only the latest [`MAX_UNFINISHED`] are kept, and the report says if that could
//! matter.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Runtime;
use super::status::CallResult;
use super::streams::{Clock, StreamId, Streams, WorkId};
use crate::base::finding::{Finding, Kind, Severity};
use crate::engine::observers::accesses::{AccessKind, Accesses};
use crate::engine::sim::RegionId;
use crate::tools::exec::program::{HostPlace, ProgramMemory, relate};

const MAX_UNFINISHED: usize = 4096;

#[derive(Clone)]
pub struct Work {
    /// The kernel or the function.
    pub name: Rc<str>,
    pub kind: WorkKind,
    pub place: HostPlace,
    pub accesses: Rc<Accesses>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WorkKind {
    /// It talks to the host if it has fences or atomics that reach it.
    Kernel {
        talks_to_host: bool,
        may_lock: bool,
    },
    /// A copy, a memset or a host function.
    Transfer,
    Allocation,
    Release,
}

#[derive(Default)]
pub struct Unfinished {
    /// Oldest first.
    kept: VecDeque<(WorkId, Work)>,
    /// The latest of each stream that was not kept, with the regions that those used.
    forgotten: Vec<(WorkId, BTreeSet<RegionId>)>,
    /// All that each kernel which talks to the host follows, itself included.
    followed_by: FxHashMap<WorkId, Clock>,
    /// What a host function that is running follows.
    hidden: Clock,
    /// What any host function has followed.
    once_hidden: Clock,
}

impl Unfinished {
    /// What the host's own code may run beside, latest first.
    pub fn beside_host(&self) -> impl Iterator<Item = &Work> {
        self.kept.iter().rev().filter(|(id, _)| !self.hidden.covers(*id)).map(|(_, work)| work)
    }

    /// What no code of the host's can have come after.
    pub fn beside_all_host_code(&self) -> impl Iterator<Item = &Work> {
        self.kept.iter().filter(|(id, _)| !self.once_hidden.covers(*id)).map(|(_, work)| work)
    }

    pub fn is_writing(&self, region: RegionId) -> bool {
        self.beside_host().any(|work| work.accesses.written_span(region).is_some())
    }

    /// Whether later work of its stream has been issued.
    pub fn has_any_after(&self, id: WorkId) -> bool {
        self.kept.iter().any(|(other, _)| other.stream == id.stream && *other > id)
    }

    pub fn has_kernel(&self) -> bool {
        self.kept.iter().any(|(_, work)| matches!(work.kind, WorkKind::Kernel { .. }))
    }

    /// Returns the regions whose hazards that changes.
    pub fn hide_from_host(&mut self, follows: Clock) -> BTreeSet<RegionId> {
        let changed =
            self.kept.iter().filter(|(id, _)| follows.covers(*id) != self.hidden.covers(*id));
        let regions = changed.flat_map(|(_, work)| work.accesses.regions()).collect();
        self.once_hidden.join(&follows);
        self.hidden = follows;
        regions
    }

    /// Returns the work that it forgets to make room.
    fn push(&mut self, id: WorkId, work: Work) -> Option<Work> {
        // A repeat stands for the work that it repeats.
        self.kept.retain(|(earlier, other)| {
            earlier.stream != id.stream || !Rc::ptr_eq(&other.accesses, &work.accesses)
        });
        self.kept.push_back((id, work));
        let is_full = self.kept.len() > MAX_UNFINISHED;
        let (id, work) = self.kept.pop_front_if(|_| is_full)?;
        let own = self.forgotten.extract_if(.., |(other, _)| other.stream == id.stream).next();
        let mut regions = own.map(|(_, regions)| regions).unwrap_or_default();
        regions.extend(work.accesses.regions());
        self.forgotten.push((id, regions));
        Some(work)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HostTouch {
    Load,
    Store,
    /// One that no hook reported.
    EarlierStore,
}

/// One side of a race.
struct RacingWork<'a> {
    work: &'a Work,
    how: AccessKind,
}

impl<P: ProgramMemory> Runtime<'_, P> {
    pub(super) fn issue(&mut self, stream: StreamId, work: Work) -> CallResult {
        let (id, follows) = self.streams.issue(stream);
        let follows = follows.clone();
        self.add_work(id, follows, work)
    }

    pub(super) fn add_work(&mut self, id: WorkId, follows: Clock, work: Work) -> CallResult {
        // A launch has just pulled all its memory.
        if !matches!(work.kind, WorkKind::Kernel { .. }) {
            self.find_unseen_stores_in(std::slice::from_ref(&work.accesses))?;
        }
        self.check_order(&work, &follows, |streams, earlier| {
            if streams.is_default_and_non_blocking([earlier, id.stream]) {
                "the default stream and a `cudaStreamNonBlocking` stream do not wait for each other"
            } else {
                "they are in different streams, and no event or wait orders them"
            }
        });
        if matches!(work.kind, WorkKind::Kernel { talks_to_host: true, .. }) {
            self.unfinished.followed_by.insert(id, follows);
        }
        self.forget_hazards(work.accesses.regions())?;
        let forgotten = self.unfinished.push(id, work);
        if forgotten.is_some_and(|old| old.accesses.regions().any(|region| self.shared.has(region)))
        {
            self.note_forgotten_work();
        }
        Ok(())
    }

    /// For what the host does at once, in no stream.
    pub(super) fn check_beside_host(&mut self, work: &Work) {
        let advice =
            "`cudaFree` does not wait if the memory is from `cudaMallocAsync`: use `cudaFreeAsync`";
        self.check_order(work, &self.streams.host.clone(), |_, _| advice);
    }

    fn check_order(
        &mut self,
        work: &Work,
        follows: &Clock,
        advice: impl Fn(&Streams, StreamId) -> &'static str,
    ) {
        let (mut findings, mut has_lock) = (Vec::new(), false);
        for (id, earlier) in self.unfinished.kept.iter().filter(|(id, _)| !follows.covers(*id)) {
            let Some(conflict) = earlier.accesses.conflict(&work.accesses) else { continue };
            let may_lock =
                |work: &Work| matches!(work.kind, WorkKind::Kernel { may_lock: true, .. });
            if may_lock(earlier)
                && may_lock(work)
                && earlier.accesses.shares_an_atomic(&work.accesses)
            {
                has_lock = true;
                continue;
            }
            let first = RacingWork { work: earlier, how: conflict.kinds[0] };
            let second = RacingWork { work, how: conflict.kinds[1] };
            let mut finding =
                self.race(conflict.region, conflict.offset, &first, Some(&second), false);
            if &*earlier.name == "cudaMemcpy" {
                let why =
                    "`cudaMemcpy` may return before its bytes have reached the device's memory";
                finding.notes.push(why.into());
            }
            finding.notes.push(advice(&self.streams, id.stream).into());
            findings.push(finding);
        }
        findings.into_iter().for_each(|finding| self.report(finding));
        if has_lock {
            self.leave_unchecked(
                "races between launches that run at once and seem to share a lock",
            );
        }
        let could_race = |(id, regions): &(WorkId, BTreeSet<RegionId>)| {
            !follows.covers(*id) && work.accesses.regions().any(|region| regions.contains(&region))
        };
        if self.unfinished.forgotten.iter().any(could_race) {
            self.note_forgotten_work();
        }
    }

    fn note_forgotten_work(&mut self) {
        self.leave_unchecked(&format!(
            "races with work that was unfinished for more than {MAX_UNFINISHED} launches and copies"
        ));
    }

    pub(super) fn retire_finished_work(&mut self) -> CallResult {
        let finished = self.unfinished.kept.iter().filter(|(id, _)| self.streams.host.covers(*id));
        let finished: Vec<_> = finished.map(|(_, work)| work.accesses.clone()).collect();
        self.find_unseen_stores_in(&finished)?;
        let regions: BTreeSet<_> = finished.iter().flat_map(|own| own.regions()).collect();
        self.unfinished.kept.retain(|(id, _)| !self.streams.host.covers(*id));
        self.unfinished.followed_by.retain(|id, _| !self.streams.host.covers(*id));
        regions.iter().try_for_each(|&region| self.finish_work_on(region))?;
        self.forget_hazards(regions)
    }

    /// Returns whether the host's access to a byte races with unfinished work, and reports it.
    pub(super) fn check_host_access(
        &mut self,
        region: RegionId,
        at: usize,
        touch: HostTouch,
        synchronises: bool,
    ) -> CallResult<bool> {
        let is_store = touch != HostTouch::Load;
        let conflict = self.unfinished.kept.iter().rev().find_map(|(id, work)| {
            let mut kinds = work.accesses.kinds_at(region, at);
            let how = kinds.find(|&how| is_store || how != AccessKind::Read)?;
            (!self.unfinished.hidden.covers(*id)).then_some((*id, RacingWork { work, how }))
        });
        let Some((id, side)) = conflict else { return Ok(false) };
        // The kernel has ended here, so a flag that it raises for the host is up, and stands for a
        // wait.
        if synchronises && matches!(side.work.kind, WorkKind::Kernel { talks_to_host: true, .. }) {
            self.streams.host.join(&self.unfinished.followed_by[&id]);
            return self.retire_finished_work().map(|()| false);
        }
        let mut finding = self.race(region, at, &side, None, is_store);
        if let (HostTouch::EarlierStore, Some(label)) = (touch, &mut finding.place) {
            label.text = "it is written before this call".into();
        }
        finding.notes.push(
            "launches and asynchronous copies return before their work is done: wait with \
             `cudaDeviceSynchronize` or `cudaStreamSynchronize` first"
                .into(),
        );
        self.report(finding);
        Ok(true)
    }

    /// With no `second`, the host itself is the other side.
    fn race(
        &self,
        region: RegionId,
        at: usize,
        first: &RacingWork,
        second: Option<&RacingWork>,
        is_store: bool,
    ) -> Finding {
        let element = self.allocations[region].element_at(at);
        let subject = match second {
            Some(side) if side.work.kind == WorkKind::Release => {
                format!("`{}` frees", side.work.name)
            }
            Some(side) => format!("`{}` {}", side.work.name, side.how.verb()),
            None => format!("the host {}", if is_store { "writes" } else { "reads" }),
        };
        let name = &first.work.name;
        let doing = if first.work.kind == WorkKind::Allocation {
            "allocating"
        } else {
            first.how.participle()
        };
        let message = format!("{subject} `{element}` while `{name}` may still be {doing} it");
        let mut finding = Finding::error(Kind::DataRace, message);
        second
            .map_or(&self.place, |side| &side.work.place)
            .mark(&mut finding, "this does not wait");
        first.work.place.relate(&mut finding, format!("`{name}` starts here"));
        for side in [Some(first), second].into_iter().flatten() {
            let span = self.simulator.span_of(side.work.accesses.site(region, side.how));
            relate(
                &mut finding,
                &span,
                format!("`{}` {} it here", side.work.name, side.how.verb()),
            );
        }
        // Two runs of one launch write the same values, as when a benchmark spreads it over streams.
        if second.is_some_and(|second| {
            Rc::ptr_eq(&first.work.accesses, &second.work.accesses)
                && [first.how, second.how] == [AccessKind::Write; 2]
        }) {
            finding.severity = Severity::Warning;
            finding.notes.push("both write the same values".into());
        }
        Finding { element: Some(element), ..finding }
    }
}
