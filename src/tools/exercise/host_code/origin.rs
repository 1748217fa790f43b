//! Whether kernels computed a right result, or the host did. It is settled by running the program
//! again, with what crosses between the two tampered with.
//!
//! | Question | Experiment |
//! |---|---|
//! | Does the result come from the device at all? | Spoil all that the host fetches, in any trial |
//! | Does the host work on the input itself? | Change an input for the host alone: [`probes`] |
//! | Does it make the result from many fetched values? | Count them, and spoil those past its share |
//!
//! What it misses: a host that finds a maximum for a kernel to locate, or the reverse; and where no
//! one input changes the result, as in an integral, a host that passes its own through the device.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::probes;
use crate::base::dims::Dims;
use crate::base::value::{Column, Type};
use crate::base::words::counted;
use crate::engine::checkers::Combine;
use crate::reduction::Op;
use crate::tools::exec::{LoggedFetch, ProgramRun, TrafficMode};
use crate::tools::exercise::Verdict;
use crate::tools::exercise::harness::{HostWork, ProgramHarness};
use crate::tools::exercise::trial::Trial;

/// Unless the manifest says otherwise, the host may take one value for this many inputs.
const INPUTS_PER_PARTIAL: usize = 8;
/// And it may take so many in any case.
pub const FEW_VALUES: usize = 32;
/// One result may come in this many fields, as a variance comes as a count and two sums.
const FIELDS: usize = 4;
/// A long result is recognised by runs of this many values.
const RUN: usize = 8;
/// As bytes of any number: zero, nearly the greatest, and far below zero.
const SPOILERS: [u8; 3] = [0x00, 0x7f, 0xfe];

/// The words of a result, or `None` if the program stops without one.
pub type ResultWords = Option<Vec<String>>;

/// Runs the program again, on this data.
pub type Rerun<'a> = &'a dyn Fn(&[Column], TrafficMode) -> Result<ResultWords, Verdict>;

/// A run whose result is right.
pub struct RightRun<'a> {
    pub harness: &'a ProgramHarness,
    pub trial: &'a Trial,
    pub data: &'a [Column],
    pub ran: &'a ProgramRun,
    pub result: ResultWords,
    pub rerun: Rerun<'a>,
}

/// How many of the kernels' values the host may make a result from.
pub fn host_share(harness: &ProgramHarness, trial: &Trial) -> usize {
    let inputs = trial.values() * harness.task.inputs;
    harness.host_partials.unwrap_or((inputs / INPUTS_PER_PARTIAL).max(FEW_VALUES))
}

pub fn describe(work: HostWork, share: usize) -> String {
    match work {
        HostWork::Everything => "the result does not come from any kernel".to_owned(),
        HostWork::OwnPass => "the host works on the input itself".to_owned(),
        HostWork::Finishing(count) => {
            let values = counted(count, "value");
            format!("the kernels leave {values} for the host to work on, where {share} are allowed")
        }
    }
}

/// Values are compared as floats, so that neither a conversion nor printing tells two apart.
fn keys(values: impl Iterator<Item = f64>) -> Vec<u32> {
    values.map(|value| (value as f32 + 0.0).to_bits()).collect()
}

impl RightRun<'_> {
    /// The gravest thing that the host does past its share and past what is `excused`, in a program
    /// that needs the device.
    pub fn host_work(&self, excused: Option<HostWork>) -> Result<Option<HostWork>, Verdict> {
        if excused < Some(HostWork::OwnPass) && probes::host_takes_input(self)? {
            return Ok(Some(HostWork::OwnPass));
        }
        if excused.is_some() {
            return Ok(None);
        }
        Ok(self.excess_of_partials()?.map(HostWork::Finishing))
    }

    /// Whether spoiling these fetches ever gives a result that `is_changed`.
    fn is_spoilt_by(
        &self,
        chosen: &dyn Fn(usize) -> bool,
        is_changed: impl Fn(&ResultWords) -> bool,
    ) -> Result<bool, Verdict> {
        for byte in SPOILERS {
            if is_changed(&(self.rerun)(self.data, TrafficMode::Spoil { byte, chosen })?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn needs_device(&self) -> Result<bool, Verdict> {
        self.is_spoilt_by(&|_| true, |result| *result != self.result)
    }

    /// How many fetched values the host makes the result from, if that is too many.
    fn excess_of_partials(&self) -> Result<Option<usize>, Verdict> {
        let op = self.harness.task.op;
        let is_plain =
            |op: Op| !op.is_index() && ![Combine::Blend, Combine::Formula].contains(&op.combine());
        let least = self.trial.row_count() * if op.is_some_and(is_plain) { 1 } else { FIELDS };
        let most = host_share(self.harness, self.trial).max(least);

        // A loop that times the work fetches the same again and again.
        let fetches = &self.ran.traffic.fetches;
        let distinct = fetches.iter().unique_by(|fetch| &fetch.bytes);
        let groups = self.groups_of_threads();
        let mut counts: Vec<_> =
            distinct.map(|it| (&it.bytes, self.partials(it, groups))).collect();
        // Each step of an iteration may be finished on the host, unless the manifest sets a total.
        if self.harness.host_partials.is_none() {
            counts.retain(|&(_, count)| count > groups.min(most));
        }
        if counts.iter().map(|it| it.1).sum::<usize>() <= most {
            return Ok(None);
        }
        let printed = keys(self.result.iter().flatten().filter_map(|word| word.parse().ok()));
        let printed = PrintedResult::new(&printed, self.harness.task.result);
        counts.retain(|(bytes, _)| !printed.is_in(bytes));
        counts.sort_by_key(|&(_, count)| Reverse(count));
        let total: usize = counts.iter().map(|it| it.1).sum();

        // The largest may be fetched only to be checked or printed.
        let mut left = total;
        let past_share = counts.into_iter().take_while(|(_, count)| {
            let is_past = left > most;
            left -= count;
            is_past
        });
        let past_share: FxHashSet<_> = past_share.map(|(bytes, _)| bytes).collect();
        let chosen = |number| {
            fetches.get(number).is_some_and(|it: &LoggedFetch| past_share.contains(&it.bytes))
        };
        // A host that checks them may give up, and that is no use of them.
        let is_other_result = |result: &ResultWords| result.is_some() && *result != self.result;
        let is_excess = total > most && self.is_spoilt_by(&chosen, is_other_result)?;
        Ok(is_excess.then_some(total))
    }

    /// The most partial results that a launch could leave, where threads work together on each.
    fn groups_of_threads(&self) -> usize {
        let groups = self.ran.launches.iter().map(|launch| {
            let in_block = Dims(launch.block).count().div_ceil(INPUTS_PER_PARTIAL);
            in_block.saturating_mul(Dims(launch.grid).count())
        });
        groups.max().unwrap_or(0)
    }

    /// How many values a fetch gives the host to work on. Those of a histogram's bins count as one.
    fn partials(&self, fetch: &LoggedFetch, groups: usize) -> usize {
        // A struct's fields may be as wide as this.
        let values = Column { ty: fetch.element.unwrap_or(Type::U64), bytes: fetch.bytes.clone() };
        let values = keys(values.floats());
        let is_input = || values.starts_with(&keys(self.data[0].floats().take(FEW_VALUES)));
        let repeats = || values.iter().counts().into_values().max().map_or(0, |it| it - 1);
        match self.harness.task.bins {
            Some(bins) if !is_input() => values.len().div_ceil(bins),
            // Idle blocks all give one value, which is no work.
            _ if values.len() <= groups => values.len() - repeats(),
            _ => values.len(),
        }
    }
}

/// Tells a fetch of the result, or of a part of it, from one of values for the host to work on.
struct PrintedResult<'a> {
    ty: Type,
    values: &'a [u32],
    distinct: FxHashSet<u32>,
    runs: HashMap<&'a [u32], usize>,
}

impl<'a> PrintedResult<'a> {
    fn new(values: &'a [u32], ty: Type) -> PrintedResult<'a> {
        let distinct = values.iter().copied().collect();
        PrintedResult { ty, values, distinct, runs: values.windows(RUN).counts() }
    }

    fn is_in(&self, bytes: &[u8]) -> bool {
        // An array may be used under several types, and a result may be one field of a struct.
        let mut types = [self.ty].into_iter().chain(Type::ALL.iter().copied());
        types.any(|ty| {
            let values = keys(Column { ty, bytes: bytes.to_vec() }.floats());
            let mut fields = (1..=FIELDS).flat_map(|all| (0..all).map(move |field| (field, all)));
            fields.any(|(field, all)| {
                self.is_among(&values.iter().copied().skip(field).step_by(all).collect_vec())
            })
        })
    }

    fn is_among(&self, fetched: &[u32]) -> bool {
        let shorter = self.values.len().min(fetched.len());
        if shorter >= RUN {
            let shared = |(run, count): (_, usize)| count.min(*self.runs.get(run).unwrap_or(&0));
            let found: usize = fetched.windows(RUN).counts().into_iter().map(shared).sum();
            return 2 * found > shorter - RUN;
        }
        // The total of a sum in place lies at the start, and that of a scan at the end.
        let is_whole = fetched.starts_with(self.values) || fetched.ends_with(self.values);
        let is_piece = || fetched.iter().all(|value| self.distinct.contains(value));
        shorter > 0 && (is_whole || fetched.len() < self.values.len() && is_piece())
    }
}
