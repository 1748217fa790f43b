//! Whether kernels computed a right result, or the host did.
//!
//! The result is looked for among the values that crossed between the two. If it came from the
//! device before the host had it, it is *delivered*. Otherwise the host finished it, which is allowed
//! if it needed few of the kernels' values, if the result changes when those are spoilt, and if it
//! does not follow the input when those are held fixed. Either way, kernels must have read the input.
//!
//! What it misses: a host that computes one number, disguises it, and has it written out by kernels
//! that also read the input.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::words::counted;
use crate::tools::exec::{Crossing, HostTraffic};

/// A result this short is looked for value by value, and a longer one by runs of [`RUN`].
const SHORT_RESULT: usize = 32;
const RUN: usize = 8;
/// One result may come in this many fields, as a variance comes as a count and two sums.
const FIELDS: usize = 4;

pub struct ObservedRun<'a> {
    pub traffic: &'a HostTraffic,
    /// Its arrays, end to end.
    pub input: &'a [f64],
    pub result: &'a [f64],
    /// Of a histogram, whose partial results each have so many values.
    pub bins: Option<usize>,
}

/// Further runs of the program.
pub trait Experiments {
    type Error;

    /// Whether the result changes if the first so many crossings are spoilt.
    fn depends_on_fetches(&self, crossings: usize) -> Result<bool, Self::Error>;

    /// Whether it follows a change of the input, though the host fetches just what it did before.
    fn depends_on_input(&self) -> Result<bool, Self::Error>;
}

/// How many values the host may work on.
#[derive(Clone, Copy)]
pub struct HostShare {
    pub partials: usize,
    /// Inputs that no kernel reads, as past the last whole block.
    pub leftovers: usize,
}

/// More than the host's share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HostWork {
    Everything,
    /// It made the result from this many of the kernels' values.
    Finishing(usize),
    /// It went over the input itself, as for a variance whose mean came from a kernel.
    OwnPass,
    /// It took this many inputs that no kernel read.
    Leftovers(usize),
    /// It gave the first kernels this many values of its own. They may be a table, or the answer.
    Preparing(usize),
}

impl HostWork {
    pub fn describe(self, share: HostShare) -> String {
        match self {
            HostWork::Everything => "the result does not come from any kernel".to_owned(),
            HostWork::Finishing(count) => format!(
                "the host makes the result from {}, and may take {}",
                counted(count, "value"),
                share.partials
            ),
            HostWork::OwnPass => "the host goes over the input itself to finish".to_owned(),
            HostWork::Leftovers(count) => format!("no kernel reads {count} of the inputs"),
            HostWork::Preparing(count) => format!(
                "the host gives the kernels {count} different values of its own making, which may \
                 or may not be part of the answer"
            ),
        }
    }
}

/// Values are compared as floats, so that neither a conversion nor printing tells two apart.
type Key = u32;

fn key(value: f64) -> Key {
    (value as f32 + 0.0).to_bits()
}

fn keys(values: impl IntoIterator<Item = f64>) -> Vec<Key> {
    values.into_iter().map(key).collect()
}

/// Constants and indices are so, and owe nothing to the data.
fn is_regular(run: &[Key]) -> bool {
    let steps = run.windows(2).map(|pair| f32::from_bits(pair[1]) - f32::from_bits(pair[0]));
    steps.map(f32::to_bits).collect::<Vec<_>>().windows(2).all(|pair| pair[0] == pair[1])
}

/// The values that went one way, end to end, and the crossing that each was in.
#[derive(Default)]
struct OneWay {
    keys: Vec<Key>,
    crossings: Vec<usize>,
}

impl OneWay {
    fn add(&mut self, crossing: usize, values: impl Iterator<Item = f64>) {
        self.keys.extend(values.map(key));
        self.crossings.resize(self.keys.len(), crossing);
    }

    /// The first crossing to hold each of these runs.
    fn find<'a>(&self, runs: &FxHashSet<&'a [Key]>, len: usize) -> FxHashMap<&'a [Key], usize> {
        let mut found = FxHashMap::default();
        for (run, &crossing) in self.keys.windows(len).zip(&self.crossings) {
            if let Some(Entry::Vacant(entry)) = runs.get(run).map(|&run| found.entry(run)) {
                entry.insert(crossing);
            }
        }
        found
    }
}

/// Where the result first shows itself.
struct Appearance {
    is_delivered: bool,
    /// How many crossings there were before the host had it.
    crossings_before: usize,
}

impl ObservedRun<'_> {
    pub fn host_work<E: Experiments>(
        &self,
        share: HostShare,
        experiments: &E,
    ) -> Result<Option<HostWork>, E::Error> {
        let Appearance { is_delivered, crossings_before } = self.appearance(share);
        let inputs: FxHashSet<Key> = self.input.iter().copied().map(key).collect();
        let leftovers = self.input.len().saturating_sub(self.traffic.uploads_read);
        let is_untouched =
            made_by_kernels(&self.traffic.crossings[..crossings_before]).count() == 0;
        // The winner of a search may be a leftover that nothing can beat.
        let may_be_leftover = leftovers > 0 && inputs.contains(&key(self.result[0]));
        let uses_kernels =
            || Ok(may_be_leftover || experiments.depends_on_fetches(crossings_before)?);
        if self.traffic.uploads_read == 0 || !is_delivered && (is_untouched || !uses_kernels()?) {
            return Ok(Some(HostWork::Everything));
        }

        let is_long = self.result.len() > SHORT_RESULT;
        let (partials, least) = match (is_delivered, is_long) {
            (true, true) => (0, 0),
            (true, false) if self.starts_or_ends_a_fetch() => (0, 0),
            (false, true) if self.bins.is_none() => {
                (self.partials(crossings_before).max(self.result.len()), 0)
            }
            _ if self.bins.is_some() => (self.partials(crossings_before), 1),
            _ => (self.partials(crossings_before), FIELDS * self.result.len()),
        };
        let [before_fetch, after_fetch] = self.values_of_its_own(inputs, crossings_before);
        Ok(if partials > share.partials.max(least) {
            Some(HostWork::Finishing(partials))
        } else if after_fetch > share.partials.max(FIELDS) * self.bins.unwrap_or(1) {
            Some(HostWork::Finishing(after_fetch))
        } else if leftovers > share.leftovers {
            Some(HostWork::Leftovers(leftovers))
        } else if !is_delivered && leftovers == 0 && experiments.depends_on_input()? {
            Some(HostWork::OwnPass)
        } else {
            let is_bulk = before_fetch > share.partials.max(self.input.len() / 8).max(SHORT_RESULT);
            is_bulk.then_some(HostWork::Preparing(before_fetch))
        })
    }

    fn appearance(&self, share: HostShare) -> Appearance {
        let (mut given, mut fetched, mut input) = <(OneWay, OneWay, OneWay)>::default();
        input.add(0, self.input.iter().copied());
        for (at, crossing) in self.traffic.crossings.iter().enumerate() {
            match crossing {
                Crossing::Upload(values) | Crossing::Arguments(values) => {
                    given.add(at, values.iter().copied())
                }
                Crossing::Fetch(values) => fetched.add(at, values.iter().map(|it| it.0)),
            }
        }
        let result = keys(self.result.iter().copied());
        let len = if result.len() > SHORT_RESULT { RUN } else { 1 };
        let runs = result.windows(len).collect();
        let [given, fetched, input] = [given, fetched, input].map(|it| it.find(&runs, len));

        // A result may be what its memory started as, which no kernel then needs to write.
        let needs_no_work = |run: &[Key]| {
            run.iter().all(|it| [key(0.0), key(-1.0)].contains(it))
                || len > 1 && input.contains_key(run)
        };
        // A host has other reasons to send a size, an index or an input.
        let is_telling = |run: &[Key]| match run {
            [only] => {
                let value = f32::from_bits(*only);
                let is_size = value.fract() == 0.0 && value.abs() <= 2.0 * self.input.len() as f32;
                !is_size && !input.contains_key(run)
            }
            _ => !is_regular(run),
        };
        let mut crossings_before = self.traffic.crossings.len();
        let (mut delivered, mut missing) = (0, 0);
        for run in result.windows(len).filter(|run| !needs_no_work(run)) {
            let sent = given.get(run).filter(|_| is_telling(run));
            match fetched.get(run) {
                Some(at) if sent.is_none_or(|sent| at < sent) => delivered += 1,
                _ => {
                    missing += 1;
                    crossings_before = crossings_before.min(*sent.unwrap_or(&usize::MAX));
                }
            }
        }
        let is_delivered = missing == 0 || missing <= (share.leftovers + RUN).min(delivered / 2);
        Appearance { is_delivered, crossings_before }
    }

    /// As the total of a sum in place does, or of a scan. The host may print the rest to debug it.
    fn starts_or_ends_a_fetch(&self) -> bool {
        let result = keys(self.result.iter().copied());
        self.traffic.crossings.iter().any(|crossing| {
            let Crossing::Fetch(values) = crossing else { return false };
            let values = keys(values.iter().map(|it| it.0));
            values.starts_with(&result) || values.ends_with(&result)
        })
    }

    /// How many of the kernels' values the host read. An idle block's zero is no work for it.
    fn partials(&self, crossings: usize) -> usize {
        let made = keys(made_by_kernels(&self.traffic.crossings[..crossings]));
        let count = made.iter().filter(|&&it| it != key(0.0)).count();
        let Some(bins) = self.bins else { return count };
        // A kernel that hands the input back has made no bins.
        let input = keys(self.input.iter().copied());
        let input: FxHashSet<_> = input.windows(RUN).filter(|run| !is_regular(run)).collect();
        let copied = made.windows(RUN).filter(|run| input.contains(run)).count();
        if 2 * copied > count { count } else { count.div_ceil(bins) }
    }

    /// How many different values the host uploads that are neither inputs nor the kernels' own,
    /// before it has read any of the kernels' and after.
    fn values_of_its_own(&self, mut known: FxHashSet<Key>, crossings: usize) -> [usize; 2] {
        let mut counts = [0; 2];
        let mut has_read = false;
        for crossing in &self.traffic.crossings[..crossings] {
            if let Crossing::Upload(values) = crossing {
                let values = keys(values.iter().copied());
                let irregular = values.windows(3).filter(|run| !is_regular(run));
                let new = irregular.filter(|run| known.insert(run[1])).count();
                counts[usize::from(has_read)] += new;
            }
            for value in made_by_kernels(std::slice::from_ref(crossing)) {
                known.insert(key(value));
                has_read = true;
            }
        }
        counts
    }
}

/// The values that kernels wrote, and the host read.
fn made_by_kernels(crossings: &[Crossing]) -> impl Iterator<Item = f64> {
    let fetches = crossings.iter().filter_map(|crossing| match crossing {
        Crossing::Fetch(values) => Some(values),
        _ => None,
    });
    fetches.flatten().filter_map(|&(value, is_made)| is_made.then_some(value))
}
