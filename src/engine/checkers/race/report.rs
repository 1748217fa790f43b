//! From racing pairs of accesses to one finding for each cause.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::access::{AccessRole, LoggedAccess, Stamp};
use super::check::Hazard;
use crate::base::finding::{ArrayElement, Finding, Kind, Label, Severity, ThreadId};
use crate::base::words::{quoted_list, some_numbers};
use crate::engine::checkers::wording::{by_cause, other_names, who};
use crate::engine::ptx::program::{Scope, Strength};
use crate::engine::sim::{RegionId, Site, Sites, Step};

/// An address, and the barrier that its block last passed.
pub type RaceLocation = (RegionId, i64, Stamp);

/// One side of a race.
#[derive(Clone, Copy)]
pub struct RaceSide {
    entry: LoggedAccess,
    thread: ThreadId,
}

impl RaceSide {
    pub fn new(entry: LoggedAccess, lane: usize, step: &Step) -> RaceSide {
        RaceSide { entry, thread: entry.thread(lane, step) }
    }

    fn verb(&self) -> &'static str {
        match self.entry.role {
            AccessRole::Read => "reads",
            AccessRole::Write => "writes",
            AccessRole::Update | AccessRole::Ticket => "atomically updates",
        }
    }
}

/// One racing pair of accesses, the earlier first.
pub struct Sighting {
    pub parties: [RaceSide; 2],
    pub spot: RaceLocation,
    pub hazard: Hazard,
    /// Both sides stored the same value.
    pub is_same_value: bool,
    /// They are lanes of one warp, which shuffled or voted in between.
    pub is_across_exchange: bool,
}

/// The races between two instructions, as they first showed.
pub struct Conflict {
    /// A writer first.
    parties: [RaceSide; 2],
    element: ArrayElement,
    spot: RaceLocation,
    /// Every thread seen in this race at this spot.
    crowd: BTreeSet<ThreadId>,
    hazard: Hazard,
    /// Whether each sighting was so.
    is_same_value: bool,
    is_across_exchange: bool,
    count: u64,
}

impl Conflict {
    pub fn new(sighting: &Sighting, element: ArrayElement) -> Conflict {
        let Sighting { parties: [earlier, later], spot, hazard, .. } = *sighting;
        let parties =
            if earlier.entry.role == AccessRole::Write || later.entry.role == AccessRole::Read {
                [earlier, later]
            } else {
                [later, earlier]
            };
        Conflict {
            parties,
            element,
            spot,
            crowd: BTreeSet::new(),
            hazard,
            is_same_value: true,
            is_across_exchange: true,
            count: 0,
        }
    }

    fn is_harmless(&self) -> bool {
        self.is_same_value || self.hazard.is_forgiven()
    }

    fn crosses_blocks(&self) -> bool {
        self.parties[0].thread.block != self.parties[1].thread.block
    }

    fn is_within_a_warp(&self) -> bool {
        !self.crosses_blocks() && self.parties[0].entry.warp == self.parties[1].entry.warp
    }

    /// Many threads run one store.
    fn is_one_line_of_writers(&self) -> bool {
        self.parties[0].entry.site == self.parties[1].entry.site
    }

    fn kind(&self) -> Kind {
        let is_volatile =
            self.parties.iter().any(|party| party.entry.strength == Strength::Volatile);
        if is_volatile && self.is_within_a_warp() && self.hazard == Hazard::Unordered {
            Kind::WarpSync
        } else {
            Kind::DataRace
        }
    }
}

#[derive(Default)]
pub struct Conflicts {
    list: Vec<Conflict>,
    by_sites: FxHashMap<(Site, Site, Hazard), usize>,
}

impl Conflicts {
    #[cold]
    pub fn note(&mut self, sighting: &Sighting, first: impl FnOnce() -> Conflict) {
        let Sighting { parties, spot, hazard, .. } = *sighting;
        let [one, two] = parties.map(|party| party.entry.site);
        let index =
            *self.by_sites.entry((one.min(two), one.max(two), hazard)).or_insert_with(|| {
                self.list.push(first());
                self.list.len() - 1
            });
        let conflict = &mut self.list[index];
        conflict.count += 1;
        conflict.is_same_value &= sighting.is_same_value;
        conflict.is_across_exchange &= sighting.is_across_exchange;
        let known = conflict.parties[0].thread;
        let thread = parties[1].thread;
        let is_same_moment =
            conflict.crosses_blocks() || (known.block, conflict.spot.2) == (thread.block, spot.2);
        if (known.launch, conflict.spot.0, conflict.spot.1) == (thread.launch, spot.0, spot.1)
            && is_same_moment
        {
            conflict.crowd.extend(parties.map(|party| party.thread));
        }
    }

    pub fn variables(&self) -> Vec<Arc<str>> {
        self.list
            .iter()
            .filter(|conflict| !conflict.hazard.is_forgiven())
            .map(|conflict| conflict.element.array.clone())
            .collect()
    }

    pub fn findings(&self, sites: &Sites) -> Vec<Finding> {
        // One missing barrier can leave several arrays exposed at the same index.
        let moment = |conflict: &Conflict| {
            (conflict.parties.map(|party| party.thread), conflict.element.index)
        };
        // The instances of a template are one kernel, and share its place in the source.
        let kernel = |conflict: &Conflict| {
            let (program, _) = sites.locate(conflict.parties[0].entry.site)?;
            Some(program.entry.span.as_ref().ok_or(&program.entry.symbol))
        };
        let alike = |a: &&Conflict, b: &&Conflict| {
            (a.kind(), kernel(a)) == (b.kind(), kernel(b))
                && (a.element.array == b.element.array || moment(a) == moment(b))
        };
        // NVIDIA's headers have every lane store one value, and let a shuffle part a warp's uses
        // of that slot. The user cannot change that.
        let is_the_users = |conflict: &&Conflict| {
            let is_in_library =
                |party: &RaceSide| sites.place(party.entry.site).is_some_and(|at| at.in_library);
            let is_their_way = conflict.is_same_value && conflict.is_one_line_of_writers()
                || conflict.is_across_exchange && conflict.hazard == Hazard::Unordered;
            !(is_their_way && conflict.parties.iter().all(is_in_library))
        };
        by_cause(self.list.iter().filter(is_the_users), alike)
            .into_iter()
            .map(|cause| finding(cause, sites))
            .collect()
    }
}

fn finding(mut cause: Vec<&Conflict>, sites: &Sites) -> Finding {
    let is_harmless = cause.iter().all(|conflict| conflict.is_harmless());
    cause.sort_by_key(|conflict| {
        (conflict.is_harmless(), conflict.hazard, !conflict.is_one_line_of_writers())
    });
    let lead = cause[0];
    let [writer, other] = &lead.parties;
    let (message, label) = headline(lead);
    let mut finding = Finding::new(
        lead.kind(),
        if is_harmless { Severity::Warning } else { Severity::Error },
        message,
    )
    .at(sites, writer.entry.site, label)
    .first_seen(
        writer.thread,
        Some(&lead.element),
        cause.iter().map(|conflict| conflict.count).sum(),
    );

    finding.rival = sites.place(other.entry.site).map(|place| (other.thread, place.span.clone()));

    let name = |party: &RaceSide| {
        if lead.crosses_blocks() {
            who(party.thread)
        } else {
            format!("thread {}", party.thread.thread)
        }
    };
    // Both sides are shown even when they share a line, as in `slots[t] += slots[t + gap]`.
    if !lead.is_one_line_of_writers()
        && let Some(place) = sites.place(other.entry.site)
    {
        finding.related.insert(
            0,
            Label {
                span: place.span.clone(),
                text: format!("{} {} it here", name(other), other.verb()),
            },
        );
    }
    for conflict in &cause[1..] {
        let what = if conflict.element == lead.element {
            "it".into()
        } else {
            format!("`{}`", conflict.element)
        };
        for party in &conflict.parties {
            finding.see_also(
                sites,
                party.entry.site,
                format!("{} {} {what} here", name(party), party.verb()),
            );
        }
    }
    let others = other_names(cause.iter().map(|conflict| &conflict.element.array));
    if !others.is_empty() {
        finding.notes.push(format!("the same race is on {}", quoted_list(&others)));
    }
    finding.notes.extend(advice(lead).map(String::from));
    finding
}

/// The message, and the label for the writer's line.
fn headline(conflict: &Conflict) -> (String, String) {
    let Conflict { parties: [writer, other], element, crowd, .. } = conflict;
    let between = match conflict.kind() {
        _ if conflict.crosses_blocks() => "with nothing to order them",
        Kind::WarpSync => "with no `__syncwarp` between them",
        _ => "with no barrier between them",
    };
    let verb = writer.verb();
    let label = format!("{} {verb} it here", who(writer.thread));
    let between = match conflict.hazard {
        Hazard::StaleReadOnly | Hazard::OverwrittenReadOnly => {
            return (
                format!("`{element}` is read as read-only data, but the launch writes it"),
                label,
            );
        }
        Hazard::UnfinishedCopy => {
            return (format!("`{element}` is used before the copy into it is waited for"), label);
        }
        Hazard::NotAcquired | Hazard::OnlyUncached => "with no fence on the reader's side",
        Hazard::NotReleased => "with no device-wide fence before the signal",
        Hazard::LockNotAcquired => "under a lock that is taken without a fence that covers both",
        Hazard::LockNotReleased => {
            "under a lock that is given back without a fence that covers both"
        }
        Hazard::Unordered => between,
    };
    let (noun, number): (&str, fn(&ThreadId) -> usize) = if conflict.crosses_blocks() {
        ("block", |thread| thread.block as usize)
    } else {
        ("thread", |thread| thread.thread as usize)
    };
    if !conflict.is_one_line_of_writers() {
        let first = number(&writer.thread);
        let second = number(&other.thread);
        let message = format!(
            "{noun} {first} {verb} `{element}` and {noun} {second} {} it, {between}",
            other.verb()
        );
        return (message, label);
    }
    let numbers = crowd.iter().map(number).collect::<BTreeSet<_>>();
    let verb = verb.trim_end_matches('s');
    let of_block = if conflict.crosses_blocks() {
        String::new()
    } else {
        format!(" of block {}", writer.thread.block)
    };
    (
        format!("{} {noun}s {verb} `{element}` {between}", numbers.len()),
        format!("{noun}s {}{of_block} {verb} it here", some_numbers(numbers)),
    )
}

fn advice(conflict: &Conflict) -> Option<&'static str> {
    Some(match conflict.hazard {
        Hazard::StaleReadOnly | Hazard::OverwrittenReadOnly => {
            "`__ldg` and `const __restrict__` promise that the launch never writes the data, so the \
             read may move past any write or barrier"
        }
        Hazard::UnfinishedCopy => {
            "the thread that copies must commit and wait, and a barrier for other threads comes after that"
        }
        Hazard::NotAcquired if conflict.crosses_blocks() => {
            "the writer's fence is half of it: put `__threadfence()` between the signal and this \
             read, or the read may be stale"
        }
        Hazard::NotAcquired => {
            "the writer's fence is half of it: put `__threadfence_block()` between the signal and \
             this read, or the read may be stale"
        }
        Hazard::NotReleased => {
            "neither `volatile` nor `__threadfence_block()` orders anything for another block: put \
             `__threadfence()` between the data and the signal"
        }
        Hazard::LockNotAcquired | Hazard::LockNotReleased => {
            "any thread may get the lock first, so each must fence after taking it and before giving \
             it back: `__threadfence()`, or `__threadfence_block()` if one block has the lock to itself"
        }
        Hazard::OnlyUncached => {
            "`__ldcg` skips the cache on today's cards, but it is only a hint: fence before the read"
        }
        Hazard::Unordered => return advice_on_order(conflict),
    })
}

fn advice_on_order(conflict: &Conflict) -> Option<&'static str> {
    Some(if conflict.is_same_value {
        "they all store the same value, so it does no harm here; let one thread store it"
    } else if conflict.kind() == Kind::WarpSync {
        "`volatile` orders nothing, and a warp's lanes need not run in lockstep"
    } else if !conflict.crosses_blocks() {
        return None;
    } else if conflict
        .parties
        .iter()
        .any(|party| party.entry.strength == Strength::Atomic(Scope::Block))
    {
        "a block-scoped atomic is atomic only among the threads of one block"
    } else {
        "blocks run in any order: only a kernel's end, or a fence and then an atomic, orders them"
    })
}
