//! What `--profile` prints: counts beside the source, and the worst of them in words.

mod chart;
mod table;

use std::collections::BTreeMap;

pub use chart::{Chart, ChartKind};
use serde_json::{Value as Json, json};

use super::style::{BOLD, DIM, WARN, paint, wrapped};
use crate::base::dims::Dims;
use crate::base::source::{Sources, Span};
use crate::base::words::{counted, counted_as, listed, plain};
use crate::device::LaunchRecord;
use crate::engine::observers::profile::{Counts, Metric, Profile, RequestSample};
use crate::engine::observers::request::{Cost, Direction};
use crate::engine::sim::WARP_SIZE;

const CAVEAT: &str = "After each slash is the ideal. Counts are not times, and they are of the PTX: \
    ptxas may still join neighbouring accesses, or predicate a short branch. Instructions, and \
    so mean lanes, vary with the compiler: clang unrolls no loops.";

/// What the table has no column for. Only the first varies with the compiler.
const OTHER_TOTALS: [(Metric, &str); 5] = [
    (Metric::Instructions, "warp instruction"),
    (Metric::GlobalLoadRequests, "global load"),
    (Metric::Barriers, "barrier"),
    (Metric::Shuffles, "shuffle"),
    (Metric::Atomics, "atomic"),
];

/// A request or a branch is worth a sentence once it adds this share to its kind's total.
const NOTABLE_SHARE: f64 = 0.1;
/// Divergence must also idle this share of the lanes: `if (lane == 0)` before one store does not.
const NOTABLE_IDLENESS: f64 = 1.0 / 6.0;

/// Each kernel's counts, summed over its launches. It is empty if nothing was profiled.
pub fn text(launches: &[LaunchRecord], sources: &Sources) -> String {
    let mut kernels: Vec<KernelProfile> = Vec::new();
    for launch in launches {
        let Some(profile) = &launch.profile else { continue };
        match kernels.iter_mut().find(|kernel| kernel.first.kernel == launch.kernel) {
            Some(kernel) => kernel.profiles.push(profile),
            None => kernels.push(KernelProfile { first: launch, profiles: vec![profile] }),
        }
    }
    let mut parts: Vec<String> = kernels.iter().map(|kernel| kernel.text(sources)).collect();
    if !parts.is_empty() {
        parts.push(paint(DIM, wrapped(CAVEAT, "", "").trim_end()) + "\n");
    }
    parts.join("\n")
}

/// The totals that do not vary with the compiler, on one line. `None` if nothing was profiled.
pub fn summary(launches: &[LaunchRecord]) -> Option<String> {
    let mut profiles = launches.iter().filter_map(|launch| launch.profile.as_ref()).peekable();
    profiles.peek()?;
    let total: Counts = profiles.map(|profile| &profile.counts).sum();
    let costs = [(total.sectors(), "sectors"), (total.wavefronts(), "wavefronts")];
    let costs = costs.into_iter().filter(|(cost, _)| cost.actual > 0);
    let costs = costs.map(|(cost, noun)| format!("{} {noun}", table::against_ideal(cost)));
    Some(costs.chain(other_counts(&total, &OTHER_TOTALS[1..])).collect::<Vec<_>>().join(" · "))
}

/// Adds `counts` and `lines` to a launch's JSON, if it was profiled.
pub fn add_json(launch: &LaunchRecord, to: &mut Json) {
    let Some(profile) = &launch.profile else { return };
    let line = |(span, counts): &(Span, Counts)| json!({"file": span.file, "line": span.line, "counts": counts});
    to["counts"] = json!(profile.counts);
    to["lines"] = profile.lines.iter().map(line).collect();
}

/// The `launches` of a profiled run.
pub fn json(launches: &[LaunchRecord]) -> Option<Json> {
    let entry = |launch: &LaunchRecord| {
        let LaunchRecord { kernel, grid, block, shared_bytes, .. } = launch;
        let mut entry =
            json!({"kernel": kernel, "grid": grid, "block": block, "shared": shared_bytes});
        add_json(launch, &mut entry);
        entry
    };
    let is_profiled = launches.iter().any(|launch| launch.profile.is_some());
    is_profiled.then(|| launches.iter().map(entry).collect())
}

/// All the launches of one kernel.
struct KernelProfile<'a> {
    first: &'a LaunchRecord,
    profiles: Vec<&'a Profile>,
}

impl KernelProfile<'_> {
    fn text(&self, sources: &Sources) -> String {
        let total: Counts = self.profiles.iter().map(|profile| &profile.counts).sum();
        let mut lines = BTreeMap::<&Span, Counts>::new();
        for (span, counts) in self.profiles.iter().flat_map(|profile| &profile.lines) {
            *lines.entry(span).or_default() += counts;
        }
        let mut text = format!("{}\n{}\n", self.heading(), table::text(&lines, &total, sources));
        text += &wrapped(&other_totals(&total), "  ", "  ");
        for remark in self.remarks(&lines, &total) {
            text += &wrapped(&plain(&remark), &format!("  {} ", paint(WARN, ">")), "    ");
        }
        text
    }

    fn heading(&self) -> String {
        let blocks = counted(self.first.blocks(), "block");
        let shape = format!("{blocks} of {}", counted(Dims(self.first.block).count(), "thread"));
        let launches = match self.profiles.len() {
            1 => shape,
            count => format!("{count} launches, the first with {shape}"),
        };
        format!("Counts for {} · {launches}\n", paint(BOLD, plain(&self.first.kernel)))
    }

    /// The worst of each kind of waste.
    fn remarks(&self, lines: &BTreeMap<&Span, Counts>, total: &Counts) -> Vec<String> {
        let is_notable = |part: u64, whole: u64| part as f64 > NOTABLE_SHARE * whole as f64;
        let worst = |of: fn(&Profile) -> &Option<RequestSample>, all: Cost| {
            let samples = self.profiles.iter().filter_map(|profile| of(profile).as_ref());
            let worst = samples.max_by_key(|sample| sample.total.excess());
            if is_notable(all.excess(), all.ideal) { worst } else { None }
        };
        let worst_line = |metric: Metric, whole: Metric| {
            let worst = lines.iter().rev().max_by_key(|(_, counts)| counts[metric]);
            if is_notable(total[metric], total[whole]) { worst } else { None }
        };

        let mut remarks = Vec::new();
        if let Some(sample) = worst(|profile| &profile.global, total.sectors()) {
            remarks.push(format!("Uncoalesced{}: {}", at(&sample.span), about_sectors(sample)));
        }
        if let Some(sample) = worst(|profile| &profile.shared, total.wavefronts()) {
            remarks.push(format!("Bank conflict{}: {}", at(&sample.span), about_banks(sample)));
        }
        let lane_slots = total[Metric::Instructions] * WARP_SIZE as u64;
        if let Some((span, counts)) = worst_line(Metric::DivergentBranches, Metric::Branches)
            && total[Metric::IdleLanes] as f64 > NOTABLE_IDLENESS * lane_slots as f64
        {
            remarks.push(format!(
                "Divergence on line {}: a warp's lanes go different ways {} of {}.",
                span.line,
                counts[Metric::DivergentBranches],
                counted(counts[Metric::Branches] as usize, "time"),
            ));
        }
        if let Some((span, counts)) = worst_line(Metric::AtomicConflicts, Metric::Atomics) {
            remarks.push(format!(
                "Contention on line {}: {} of {} atomics share an address with a lower lane.",
                span.line,
                counts[Metric::AtomicConflicts],
                counts[Metric::Atomics],
            ));
        }
        remarks
    }
}

fn other_counts(total: &Counts, nouns: &[(Metric, &str)]) -> impl Iterator<Item = String> {
    let present = nouns.iter().filter(|&&(metric, _)| total[metric] > 0);
    present.map(|&(metric, noun)| counted_as(total[metric], noun, &format!("{noun}s")))
}

fn other_totals(total: &Counts) -> String {
    match listed(other_counts(total, &OTHER_TOTALS)) {
        items if items.is_empty() => "It ran no instruction.".into(),
        items => format!("In all, {items}."),
    }
}

fn at(span: &Option<Span>) -> String {
    span.as_ref().map(|span| format!(" on line {}", span.line)).unwrap_or_default()
}

fn noun(direction: Direction) -> &'static str {
    match direction {
        Direction::Load => "load from",
        Direction::Store => "store to",
    }
}

fn about_sectors(sample: &RequestSample) -> String {
    let request = &sample.request;
    let Cost { actual, ideal } = request.sectors();
    let enough = if actual == ideal { "no fewer".into() } else { ideal.to_string() };
    format!(
        "one {} `{}[]` touches {} for {} bytes, and {enough} would do.",
        noun(request.direction),
        sample.array,
        counted(actual as usize, "sector"),
        request.bytes(request.mask),
    )
}

fn about_banks(sample: &RequestSample) -> String {
    let request = &sample.request;
    let access = format!("one {} `{}[]`", noun(request.direction), sample.array);
    let wavefronts = counted(request.wavefronts().actual as usize, "wavefront");
    match request.worst_conflict() {
        (_, ..=1) => format!("{access} has no conflict, and takes {wavefronts}."),
        (bank, lanes) => {
            format!(
                "{lanes} lanes want different words of bank {bank}, so {access} takes {wavefronts}."
            )
        }
    }
}
