//! Float atomics, whose rounding depends on the order in which threads arrive.

use rustc_hash::FxHashMap;

use super::wording::{Element, who};
use crate::finding::{Finding, Kind, Severity, ThreadId};
use crate::ptx::program::{Atomic, Update};
use crate::sim::alu::Format;
use crate::sim::{Event, Memory, Observer, RegionId, Row, Site, Sites, Step, Touch, lanes};

/// Two terms give the same sum either way round.
const TERMS_THAT_CAN_DIFFER: u32 = 3;

#[derive(Default)]
pub struct AtomicOrder {
    /// For each total of this launch: its last contributor and its terms so far.
    totals: FxHashMap<(RegionId, i64), (ThreadId, u32)>,
    first: Option<(Site, ThreadId, Element)>,
    additions: u64,
}

impl Observer for AtomicOrder {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::LaunchStarted(..) => self.totals.clear(),
            Event::Updated(
                step,
                touch,
                atomic @ Atomic { update: Update::Apply(op), .. },
                old,
                _,
            ) if op.ty.is_float() => {
                self.added(step, touch, atomic, old, memory);
            }
            _ => {}
        }
    }
}

impl AtomicOrder {
    fn added(&mut self, step: &Step, touch: &Touch, atomic: &Atomic, old: &Row, memory: &Memory) {
        self.additions += u64::from(touch.valid.count_ones());
        let is_term = |cell: u64| u32::from(Format::of(touch.access.ty).magnitude(cell) != 0);
        for lane in lanes(if self.first.is_none() { touch.valid } else { 0 }) {
            let thread = step.thread(lane);
            let (last, terms) = self
                .totals
                .entry((touch.region, touch.offsets[lane]))
                .or_insert((thread, is_term(old[lane])));
            if last.block != thread.block && memory.regions[touch.region].storage.is_shared() {
                (*last, *terms) = (thread, is_term(old[lane]));
            }
            *terms += is_term(step.value(atomic.operand, lane));
            if std::mem::replace(last, thread) != thread && *terms >= TERMS_THAT_CAN_DIFFER {
                self.first.get_or_insert_with(|| {
                    (step.site, thread, Element::touched(touch, lane, memory))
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
