//! Checkers: observers of the simulator that turn what they see into findings.
//!
//! | Module | Watches | Reports |
//! |---|---|---|
//! | `bounds` | addresses | `out-of-bounds` |
//! | `misuse` | address spaces and declared alignment | `out-of-bounds` |
//! | `race` | accesses and what orders them | `data-race`, `warp-sync` |
//! | `sync` | barriers and masks | `barrier-divergence`, `warp-sync` |
//! | `atomic_order` | float atomics | `order-dependent` |
//! | `flow` | where each value came from | nothing itself: those below read its graph |
//! | `uninit` | junk that is used | `uninit-read`, `warp-sync` |
//! | `lineage` | inputs and constants | `dropped-input`, `repeated-input`, `foreign-value` |
//! | `outputs` | the inputs of one element of an array | those three again, in its terms |
//! | `precision` | roundings to a narrow type | `lost-precision` |
//! | `numeric` | wraps and float ranges | `overflow`, `non-finite` |

mod arrivals;
mod atomic_order;
mod bounds;
pub(super) mod flow;

mod lineage;
mod misuse;
mod numeric;
mod numeric_report;
mod outputs;
mod precision;
mod race;
pub(super) mod reach;
mod shadow;
mod shares;
mod stop;
mod sync;

mod uninit;
mod whereabouts;
mod wording;

use std::ops::Range;

pub use arrivals::{Fetched, InputFates};
pub use flow::{Dataflow, Flaw, HeldTags, JunkUse};
pub use outputs::{Expectation, ExpectedInputs, InputSet, Lineages};
pub use precision::{PrecisionLoss, RoundingChain, Roundings};
use reach::Reach;
use rustc_hash::FxHashSet;
pub use stop::describe as describe_stop;

use crate::base::finding::{Finding, Kind, Severity};
use crate::base::value::{Type, Value};
use crate::engine::sim::{Event, Memory, Observer, RegionId, Site, Sites};

/// How a program is meant to combine its inputs. Lineage needs this and nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Combine {
    /// Each input is one term: sums, dot products and sums of squares.
    Sum,
    /// Nothing is stated, and there is no reference. Terms are counted as in a sum, but only an
    /// input that goes astray or a number that is not finite can be reported.
    Presumed,
    /// Also the least magnitude.
    Min,
    /// Also the greatest magnitude.
    Max,
    /// Each input picks the address that is counted.
    Histogram,
    /// Every input must reach the result, by any arithmetic: a variance or a likelihood.
    Blend,
    /// Each output is any formula of its own inputs. A minimum or a maximum on the way counts as
    /// its winner alone, or the one in a softmax would hide every input that its sum had lost.
    Formula,
    /// Nothing is known, so lineage is off.
    #[default]
    Unknown,
}

impl Combine {
    fn counts_terms(self) -> bool {
        matches!(self, Combine::Sum | Combine::Presumed)
    }

    /// Whether a finding may name the store that a constant came from.
    fn follows_constants(self) -> bool {
        self == Combine::Sum || self.is_extreme()
    }

    fn is_extreme(self) -> bool {
        matches!(self, Combine::Min | Combine::Max)
    }
}

/// How the result compared with the reference.
#[derive(Clone, Debug, PartialEq)]
pub enum Correctness {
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
#[derive(Clone, Debug)]
pub struct HostAccess {
    pub region: RegionId,
    pub bytes: Range<usize>,
    pub ty: Type,
}

impl HostAccess {
    pub fn elements(&self) -> usize {
        self.bytes.len() / self.ty.size()
    }
}

/// Every checker, watching one run of one host program.
pub struct Checkers {
    bounds: bounds::Bounds,
    misuses: misuse::Misuses,
    races: race::Races,
    /// Reads that came before the first write of their element, and raced with it. The race is the
    /// cause of the junk that they read.
    early_reads: FxHashSet<Site>,
    sync: sync::Sync,
    atomic_order: atomic_order::AtomicOrder,
    pub flow: Dataflow,
    pub expectation: Expectation,
}

impl Observer for Checkers {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        self.bounds.observe(event, memory);
        self.misuses.observe(event, memory);
        self.races.observe(event, memory);
        if matches!(event, Event::Stored(..) | Event::Updated(..)) {
            while let Some((site, region, offset)) = self.races.overtaken_reads().pop() {
                self.early_reads.extend(self.flow.peek(region, offset).is_none().then_some(site));
            }
        }
        self.sync.observe(event, memory);
        self.atomic_order.observe(event, memory);
        self.flow.observe(event, memory);
    }

    fn needs_every_instruction(&self) -> bool {
        false
    }
}

impl Checkers {
    /// Races are kept by element in the `watched` launch and block.
    pub fn new(combine: Combine, watched: Option<(u32, u32)>) -> Checkers {
        Checkers {
            bounds: Default::default(),
            misuses: Default::default(),
            races: race::Races::new(watched),
            early_reads: Default::default(),
            sync: Default::default(),
            atomic_order: Default::default(),
            flow: flow::Dataflow::new(combine),
            expectation: Expectation::default(),
        }
    }

    /// Turns off the fast paths that do not depend on the machine's patterns and spreads.
    pub fn go_lane_by_lane(&mut self) {
        self.races.is_lane_by_lane = true;
        self.flow.is_lane_by_lane = true;
    }

    /// `input_width` is the elements to each input, if these are the data being reduced.
    pub fn host_wrote(&mut self, access: &HostAccess, input_width: Option<usize>, memory: &Memory) {
        self.flow.host_wrote(access, input_width, memory);
    }

    pub fn host_read(&mut self, access: &HostAccess, is_result: bool, memory: &Memory) {
        self.flow.host_read(access, is_result, memory);
    }

    pub fn roundings(&self, counts_additions: bool) -> Roundings {
        Roundings::of(&self.flow, counts_additions && self.flow.combine == Combine::Sum)
    }

    pub fn lineages(&self) -> Lineages {
        Lineages::of_run(&self.flow)
    }

    /// The elements on which the watched block has raced so far.
    pub(super) fn contested(&self) -> &[(RegionId, i64)] {
        self.races.contested()
    }

    /// What the checkers' limits have left unchecked.
    pub fn limits_reached(&self) -> Vec<&'static str> {
        let lineage = "whether an input is lost or a number overflows, in more arithmetic than \
            lineage can follow";
        let mut all = self.races.limits_reached();
        all.extend(self.flow.graph.is_incomplete.then_some(lineage));
        all
    }

    /// Whether a run that stops here has an error to show.
    pub fn has_found_error(&self, sites: &Sites) -> bool {
        has_error(&self.finish(Vec::new(), &Correctness::Stopped, sites).0)
    }

    /// `stops` are the findings of launches that did not run to their end.
    pub fn finish(
        &self,
        stops: Vec<Finding>,
        correctness: &Correctness,
        sites: &Sites,
    ) -> (Vec<Finding>, Option<Reach>) {
        let ran_whole = stops.is_empty() && *correctness != Correctness::Stopped;
        let mut findings = stops;
        findings.extend(self.bounds.findings(sites));
        findings.extend(self.misuses.findings(sites));
        findings.extend(self.races.findings(sites));
        findings.extend(self.sync.findings(sites));
        // A result that a refused launch never wrote is that launch's fault, not a second one.
        findings.extend(uninit::findings(&self.flow, &self.early_reads, ran_whole, sites));

        let Expectation { output, precision } = &self.expectation;
        let (reach, of_output) = match output {
            _ if !ran_whole => (None, None),
            Some(output) => output.follow(&self.flow, correctness).unzip(),
            None => (Reach::of(&self.flow, correctness), None),
        };
        if let Some(reach) = &reach {
            let raced = self.races.variables();
            let found = lineage::findings(&self.flow, reach, correctness, &raced, sites);
            findings.extend(match &of_output {
                Some(lineage) => lineage.reword(found, &self.flow, reach, sites),
                None => found,
            });
            let is_explained = has_error(&findings);
            findings.extend(numeric_report::finding(
                &self.flow,
                reach,
                correctness,
                is_explained,
                sites,
            ));
        }
        if !has_error(&findings) {
            findings.extend(precision.as_ref().map(|loss| loss.finding(sites)));
        }
        if let Correctness::Wrong { description, .. } = correctness
            && !has_error(&findings)
        {
            let mut finding = Finding::error(Kind::WrongResult, description);
            finding.notes.push(lineage::clearance(&self.flow, reach.as_ref()).into());
            findings.push(match output {
                Some(output) => output.place(finding, &self.flow, sites),
                None => finding,
            });
        }
        findings.extend(self.atomic_order.findings(sites));
        self.sync.blame_active_mask(&mut findings);
        findings.sort_by_key(|finding| (finding.severity, finding.kind));
        (findings, reach)
    }
}

fn has_error(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.severity == Severity::Error)
}
