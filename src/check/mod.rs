//! Checkers: observers of the simulator that turn what they see into findings.
//!
//! | Module | Watches | Reports |
//! |---|---|---|
//! | `bounds` | addresses | `out-of-bounds` |
//! | `race` | accesses and what orders them | `data-race`, `warp-sync` |
//! | `sync` | barriers and masks | `barrier-divergence`, `warp-sync` |
//! | `atomic_order` | float atomics | `order-dependent` |
//! | `flow` | where each value came from | nothing itself: the next three read its graph |
//! | `uninit` | junk that is used | `uninit-read`, `warp-sync` |
//! | `lineage` | inputs and constants | `dropped-input`, `repeated-input`, `foreign-value` |
//! | `numeric` | wraps and float ranges | `overflow`, `non-finite` |

mod atomic_order;
mod bounds;
mod flow;
pub mod footprint;
mod lineage;
mod numeric;
mod race;
mod reach;
mod shadow;
mod stop;
mod sync;
pub mod trace;
mod tracer;
mod uninit;
mod wording;

use std::ops::Range;

pub use stop::describe as describe_stop;

use crate::finding::{Finding, Kind, Severity};
use crate::sim::{Event, Memory, Observer, RegionId, Sites};
use crate::value::{Type, Value};
use footprint::{Footprint, Footprints};
use reach::Reach;
use trace::{Target, Trace};

/// How a program is meant to combine its inputs. Lineage needs this and nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Combine {
    /// Each input is one term: sums, dot products and sums of squares.
    Sum,
    /// Also the least magnitude.
    Min,
    /// Also the greatest magnitude.
    Max,
    /// Each input picks the address that is counted.
    Histogram,
    /// Every input must reach the result, by any arithmetic: a variance or a likelihood.
    Blend,
    /// Nothing is known, so lineage is off.
    #[default]
    Unknown,
}

impl Combine {
    fn is_extreme(self) -> bool {
        matches!(self, Combine::Min | Combine::Max)
    }
}

/// How the result compared with the reference.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Right,
    /// `result` is the answer if that is one number; `description` words a `wrong-result` finding.
    Wrong {
        result: Option<Value>,
        description: String,
    },
    /// The run finished, with no reference to compare it with.
    Unjudged,
    /// The run stopped before it had a result.
    Stopped,
}

/// Elements of a buffer that the host writes or reads.
pub struct HostAccess {
    pub region: RegionId,
    pub bytes: Range<usize>,
    pub ty: Type,
}

/// Every checker, watching one run of one host program.
pub struct Checkers {
    bounds: bounds::Bounds,
    races: race::Races,
    sync: sync::Sync,
    atomic_order: atomic_order::AtomicOrder,
    flow: flow::Flow,
    footprints: Footprints,
    tracer: Option<tracer::Tracer>,
}

impl Observer for Checkers {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        // First, since it reads what the others are about to forget.
        if let Some(tracer) = &mut self.tracer
            && !matches!(event, Event::Computed(..) | Event::Consulted(..))
        {
            tracer.record(event, memory, &self.flow, self.races.contested());
        }
        self.bounds.observe(event, memory);
        self.races.observe(event, memory);
        self.sync.observe(event, memory);
        self.atomic_order.observe(event, memory);
        self.flow.observe(event, memory);
        self.footprints.observe(event, memory);
    }
}

impl Checkers {
    pub fn new(combine: Combine, trace: Option<Target>) -> Checkers {
        Checkers {
            bounds: Default::default(),
            races: race::Races::new(trace),
            sync: Default::default(),
            atomic_order: Default::default(),
            flow: flow::Flow::new(combine),
            footprints: Default::default(),
            tracer: trace.map(tracer::Tracer::new),
        }
    }

    /// `input_width` is the elements to each input, if these are the data being reduced.
    pub fn host_wrote(&mut self, access: &HostAccess, input_width: Option<usize>, memory: &Memory) {
        self.flow.host_wrote(access, input_width, memory);
    }

    pub fn host_read(&mut self, access: &HostAccess, is_result: bool, memory: &Memory) {
        self.flow.host_read(access, is_result, memory);
    }

    /// What the last launch touched.
    pub fn take_footprint(&mut self) -> Footprint {
        self.footprints.take()
    }

    /// `stops` are the findings of launches that did not run to their end.
    pub fn finish(
        self,
        stops: Vec<Finding>,
        verdict: &Verdict,
        sites: &Sites,
    ) -> (Vec<Finding>, Option<Trace>) {
        let ran_whole = stops.is_empty() && *verdict != Verdict::Stopped;
        let mut findings = stops;
        findings.extend(self.bounds.findings(sites));
        findings.extend(self.races.findings(sites));
        findings.extend(self.sync.findings(sites));
        // A result that a refused launch never wrote is that launch's fault, not a second one.
        findings.extend(uninit::findings(&self.flow, self.races.early_reads(), ran_whole, sites));

        let reach = ran_whole.then(|| Reach::of(&self.flow, verdict)).flatten();
        if let Some(reach) = &reach {
            findings.extend(lineage::findings(
                &self.flow,
                reach,
                verdict,
                &self.races.variables(),
                sites,
            ));
            let is_explained = has_error(&findings);
            findings.extend(numeric::finding(
                &self.flow.graph,
                reach,
                verdict,
                is_explained,
                sites,
            ));
        }
        if let Verdict::Wrong { description, .. } = verdict
            && !has_error(&findings)
        {
            let mut finding = Finding::error(Kind::WrongResult, description);
            finding.notes.push(lineage::clearance(&self.flow, reach.as_ref()).into());
            findings.push(finding);
        }
        findings.extend(self.atomic_order.findings(sites));
        findings.sort_by_key(|finding| (finding.severity, finding.kind));
        let trace =
            self.tracer.and_then(|tracer| tracer.finish(&self.flow.graph, reach.as_ref(), sites));
        (findings, trace)
    }
}

fn has_error(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.severity == Severity::Error)
}
