//! Float atomics, whose rounding depends on the order in which threads arrive.

use rustc_hash::FxHashMap;

use super::wording::who;
use crate::base::finding::{ArrayElement, Finding, Kind, Severity, ThreadId};
use crate::engine::ptx::program::{Atomic, Update};
use crate::engine::sim::alu::FloatFormat;
use crate::engine::sim::{
    Event, Memory, Observer, RegionId, Row, Site, Sites, Step, WarpAccess, lanes,
};

/// Two terms give the same sum either way round.
const TERMS_THAT_CAN_DIFFER: u32 = 3;

#[derive(Default)]
pub struct AtomicOrder {
    /// For each total of this launch: its last contributor and its terms so far.
    totals: FxHashMap<(RegionId, i64), (ThreadId, u32)>,
    first: Option<(Site, ThreadId, ArrayElement)>,
    additions: u64,
}

impl Observer for AtomicOrder {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::LaunchStarted(..) => self.totals.clear(),
            Event::Updated(
                step,
                warp_access,
                atomic @ Atomic { update: Update::Apply(op), .. },
                old,
                _,
            ) if op.ty.is_float() => {
                self.added(step, warp_access, atomic, old, memory);
            }
            _ => {}
        }
    }
}

impl AtomicOrder {
    fn added(
        &mut self,
        step: &Step,
        warp_access: &WarpAccess,
        atomic: &Atomic,
        old: &Row,
        memory: &Memory,
    ) {
        self.additions += u64::from(warp_access.valid.count_ones());
        let is_term =
            |cell: u64| u32::from(FloatFormat::of(warp_access.access.ty).magnitude(cell) != 0);
        for lane in lanes(if self.first.is_none() { warp_access.valid } else { 0 }) {
            let thread = step.thread(lane);
            let (last, terms) = self
                .totals
                .entry((warp_access.region, warp_access.offsets[lane]))
                .or_insert((thread, is_term(old[lane])));
            if last.block != thread.block && memory.regions[warp_access.region].storage.is_shared()
            {
                (*last, *terms) = (thread, is_term(old[lane]));
            }
            *terms += is_term(step.value(atomic.operand, lane));
            if std::mem::replace(last, thread) != thread && *terms >= TERMS_THAT_CAN_DIFFER {
                self.first.get_or_insert_with(|| {
                    (step.site, thread, ArrayElement::touched(warp_access, lane, memory))
                });
            }
        }
    }

    pub fn findings(&self, sites: &Sites) -> Option<Finding> {
        let (site, thread, element) = self.first.as_ref()?;
        let message =
            format!("the last bits of `{element}` depend on the order in which threads add to it");
        let mut finding = Finding::new(Kind::OrderDependent, Severity::Note, message)
            .at(sites, *site, format!("{} is one of them", who(*thread)))
            .first_seen(*thread, Some(element), self.additions);
        finding
            .notes
            .push("each float addition rounds, so two runs can differ and both be right".into());
        Some(finding)
    }
}
