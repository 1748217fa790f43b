//! From the instructions that a block ran to the steps that its source would show.

use std::collections::BTreeSet;

use crate::base::finding::ThreadId;
use crate::base::source::Span;
use crate::engine::observers::journal::{Journal, Making, ValueId, Visit, VisitEnd};
use crate::engine::observers::trace::Trace;
use crate::engine::ptx::op::{Code, Ty};
use crate::engine::sim::lanes;

/// The visits that make one step, with the records in them that the source would show.
pub struct Stay<'a> {
    pub visit: &'a Visit,
    pub span: &'a Span,
    pub records: Vec<ValueId>,
    pub phase: usize,
    pub end: Option<VisitEnd>,
}

impl Stay<'_> {
    pub fn has(&self, thread: ThreadId) -> bool {
        let lane = thread.thread.wrapping_sub(self.visit.first.thread);
        thread.launch_and_block() == self.visit.first.launch_and_block()
            && self.visit.mask.checked_shr(lane).is_some_and(|it| it & 1 != 0)
    }

    pub fn threads(&self) -> impl Iterator<Item = ThreadId> {
        let first = self.visit.first;
        lanes(self.visit.mask)
            .map(move |lane| ThreadId { thread: first.thread + lane as u32, ..first })
    }
}

/// An optimiser scatters the making of addresses among other lines, and those visits are left out.
pub fn stays<'a>(journal: &'a Journal, trace: &Trace) -> Vec<Stay<'a>> {
    let mut stays: Vec<Stay> = Vec::new();
    let mut phase = 0;
    for visit in &journal.visits {
        let records = shown_records(journal, visit);
        let Some(place) = journal.sites.place(visit.site) else { continue };
        if visit.first.launch_and_block() == (trace.target.launch, trace.target.block) {
            phase = trace.steps.partition_point(|step| step.moment <= visit.moment);
        }
        match stays.last_mut() {
            _ if records.is_empty() && visit.end.is_none() => {}
            Some(last)
                if (last.visit.first, last.visit.mask) == (visit.first, visit.mask)
                    && last.span.same_line(&place.span)
                    && (last.end.is_none()
                        || last.end == Some(VisitEnd::Branch)
                            && last.records.iter().all(|&id| !journal[id].is_data)) =>
            {
                last.records.extend(records);
                last.end = visit.end;
            }
            _ => stays.push(Stay { visit, span: &place.span, records, phase, end: visit.end }),
        }
    }
    stays
}

/// Those that stand for something in the source. Besides addresses, a compiler makes up masks, counts
/// of a loop's turns, halves of doubles and its own logic.
fn shown_records(journal: &Journal, visit: &Visit) -> Vec<ValueId> {
    use Code::{Add, And, Convert, Div, Max, Min, Mul, Not, Or, Rem, Shl, Shr, Sub, Unpack, Xor};
    let (mut shown, mut made_up) = (Vec::new(), BTreeSet::new());
    for id in visit.records.clone().filter(|&id| journal.thread(id).is_some()) {
        let record = &journal[id];
        let has_float = |operands: [ValueId; 3]| {
            record.ty.is_float() || operands.iter().any(|&it| journal[it].ty.is_float())
        };
        let is_shown = match record.making {
            Making::Computed(Unpack { .. }, _) => false,
            Making::Computed(And | Or | Xor | Not, _) if record.ty == Ty::Pred => false,
            Making::Computed(code, operands) if !record.is_data && !has_float(operands) => {
                matches!(code, Add | Sub | Mul | Div | Rem | Shl | Shr | Min | Max | Convert { .. })
                    && visit.end != Some(VisitEnd::Branch)
                    && !operands.iter().any(|operand| made_up.contains(operand))
            }
            _ => true,
        };
        if is_shown && !record.is_address { shown.push(id) } else { made_up.extend([id]) }
    }
    shown
}
