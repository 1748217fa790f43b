//! Races between pieces of work, and between work and the host.
//!
//! A launch, copy or memset is unfinished until the host has waited for it. New work races with
//! unfinished work that it does not follow, if they share a byte, one writes it, and they are not
//! both atomic. Only the latest [`MAX_UNFINISHED`] are kept, so a race can be missed but not invented.

use std::rc::Rc;

use super::Runtime;
use super::streams::{StreamId, WorkId};
use crate::base::finding::{Finding, Kind, Severity};
use crate::engine::observers::accesses::{AccessKind, Accesses};
use crate::engine::sim::RegionId;
use crate::tools::exec::host::{HostPlace, relate};

const MAX_UNFINISHED: usize = 512;

/// A launch, a copy or a memset.
#[derive(Clone)]
pub struct Work {
    /// The kernel or the function.
    pub name: Rc<str>,
    pub place: HostPlace,
    pub accesses: Rc<Accesses>,
    /// It is a kernel that uses fences or atomics which reach the host.
    pub talks_to_host: bool,
}

pub struct Unfinished {
    pub id: WorkId,
    pub work: Work,
}

/// One side of a race.
struct RacingWork<'a> {
    work: &'a Work,
    how: AccessKind,
}

impl Runtime<'_> {
    pub(super) fn issue(&mut self, stream: StreamId, work: Work) {
        let (id, follows) = self.streams.issue(stream);
        let unordered = self.unfinished.iter().filter(|earlier| !follows.covers(earlier.id));
        let races: Vec<_> = unordered
            .filter_map(|earlier| Some((earlier, earlier.work.accesses.conflict(&work.accesses)?)))
            .collect();
        let mut findings = Vec::new();
        for (earlier, conflict) in races {
            let first = RacingWork { work: &earlier.work, how: conflict.kinds[0] };
            let second = RacingWork { work: &work, how: conflict.kinds[1] };
            let mut finding = self.race(conflict.region, conflict.offset, &first, Some(&second));
            let advice = if self.streams.is_default_and_non_blocking([earlier.id.stream, stream]) {
                "the default stream and a `cudaStreamNonBlocking` stream do not wait for each other"
            } else {
                "they are in different streams, and no event or wait orders them"
            };
            finding.notes.push(advice.into());
            findings.push(finding);
        }
        findings.into_iter().for_each(|finding| self.report(finding));

        for region in work.accesses.regions() {
            self.shared.start_work(region);
        }
        // A repeat stands for the work that it repeats.
        self.unfinished.retain(|earlier| {
            earlier.id.stream != stream || !Rc::ptr_eq(&earlier.work.accesses, &work.accesses)
        });
        if self.unfinished.len() == MAX_UNFINISHED {
            self.unfinished.remove(0);
        }
        self.unfinished.push(Unfinished { id, work });
    }

    pub(super) fn retire_finished_work(&mut self) {
        let host = &self.streams.host;
        let finished: Vec<_> =
            self.unfinished.extract_if(.., |work| host.covers(work.id)).collect();
        for Unfinished { work, .. } in finished {
            work.accesses.regions().for_each(|region| self.finish_work_on(region));
        }
    }

    /// Returns whether the host's access to a byte races with unfinished work, and reports it.
    pub(super) fn check_host_access(&mut self, region: RegionId, at: usize, writes: bool) -> bool {
        let works = self.unfinished.iter().rev().map(|unfinished| &unfinished.work);
        let conflict = works.filter(|work| !work.talks_to_host).find_map(|work| {
            let mut kinds = work.accesses.kinds_at(region, at);
            kinds.find(|&how| writes || how != AccessKind::Read).map(|how| RacingWork { work, how })
        });
        let Some(side) = conflict else { return false };
        let mut finding = self.race(region, at, &side, None);
        finding.notes.push(
            "launches and asynchronous copies return before their work is done: wait with \
             `cudaDeviceSynchronize` or `cudaStreamSynchronize` first"
                .into(),
        );
        self.report(finding);
        true
    }

    /// With no `second`, the host itself is the other side.
    fn race(
        &self,
        region: RegionId,
        at: usize,
        first: &RacingWork,
        second: Option<&RacingWork>,
    ) -> Finding {
        let allocation = &self.allocations[region];
        let element = allocation.element_at(at);
        let subject = match second {
            Some(second) => format!("`{}` {}", second.work.name, second.how.verb()),
            None if first.how == AccessKind::Read => "the host writes".into(),
            None => "the host uses".into(),
        };
        let (name, doing) = (&first.work.name, first.how.participle());
        let message = format!("{subject} `{element}` while `{name}` may still be {doing} it");
        let mut finding = Finding::error(Kind::DataRace, message);
        second
            .map_or(&self.place, |side| &side.work.place)
            .mark(&mut finding, "this does not wait");
        first.work.place.relate(&mut finding, format!("`{name}` starts here"));
        for side in [Some(first), second].into_iter().flatten() {
            let site = side.work.accesses.site(region, side.how);
            let span = self.simulator.span_of(site);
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
