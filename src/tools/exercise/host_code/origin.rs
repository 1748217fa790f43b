//! Whether kernels computed a right result, or the host did. It is settled by running the program
//! again, with what crosses between the two tampered with.
//!
//! | Question | Experiment |
//! |---|---|
//! | Does the result come from the device at all? | Spoil all that the host fetches |
//! | Does the host work on the input itself? | Change an input for the host alone: [`probes`] |
//! | Does it make the result from many fetched values? | Count them, and spoil those past its share |
//!
//! What it misses: where the input does not decide the result, as in an integral, a host that
//! computes it and passes it through the device.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::probes;
use crate::base::value::{Column, Type};
use crate::base::words::counted;
use crate::engine::checkers::Combine;
use crate::reduction::Op;
use crate::tools::exec::{HostTraffic, LoggedFetch, TrafficMode};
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
    pub has_launched: bool,
    pub traffic: &'a HostTraffic,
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
            format!("the host makes the result from {values}, and may take {share}")
        }
    }
}

/// Values are compared as floats, so that neither a conversion nor printing tells two apart.
fn keys(values: impl Iterator<Item = f64>) -> Vec<u32> {
    values.map(|value| (value as f32 + 0.0).to_bits()).collect()
}

impl RightRun<'_> {
    /// The gravest thing that the host does past its share.
    pub fn host_work(&self) -> Result<Option<HostWork>, Verdict> {
        // Probes can tell for any operation, even where a NaN in the host's part decides the result.
        let is_probed = self.harness.task.op.is_some() && self.trial.n >= probes::NEIGHBOURS;
        if !self.has_launched || !is_probed && !self.needs_device()? {
            return Ok(Some(HostWork::Everything));
        }
        if probes::host_takes_input(self)? {
            return Ok(Some(HostWork::OwnPass));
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

    fn needs_device(&self) -> Result<bool, Verdict> {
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
        let fetches = &self.traffic.fetches;
        let distinct = fetches.iter().unique_by(|fetch| &fetch.bytes);
        let count = |fetch: &'_ LoggedFetch| self.partials(fetch);
        let mut counts: Vec<_> = distinct.map(|fetch| (&fetch.bytes, count(fetch))).collect();
        if counts.iter().map(|it| it.1).sum::<usize>() <= most {
            return Ok(None);
        }
        counts.retain(|(bytes, _)| !self.is_result(bytes));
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

    /// How many values a fetch gives the host to work on. Those of a histogram's bins count as one.
    fn partials(&self, fetch: &LoggedFetch) -> usize {
        let task = &self.harness.task;
        let values = Column { ty: fetch.element.unwrap_or(task.ty), bytes: fetch.bytes.clone() };
        let values = keys(values.floats());
        let is_input = || values.starts_with(&keys(self.data[0].floats().take(FEW_VALUES)));
        match task.bins {
            Some(bins) if !is_input() => values.len().div_ceil(bins),
            // Idle blocks all give one value, which is no work.
            _ => values.len() - values.iter().counts().into_values().max().map_or(0, |it| it - 1),
        }
    }

    /// Whether a fetch holds the result, or a part of it, as it is printed.
    fn is_result(&self, bytes: &[u8]) -> bool {
        let result = keys(self.result.iter().flatten().filter_map(|word| word.parse().ok()));
        let holds = |values: Vec<u32>| {
            // The total of a sum in place lies at the start, and that of a scan at the end.
            if result.len() < RUN || values.len() < RUN {
                return !result.is_empty()
                    && (values.starts_with(&result) || values.ends_with(&result));
            }
            let runs: FxHashSet<_> = values.windows(RUN).collect();
            let found = result.windows(RUN).filter(|run| runs.contains(run)).count();
            2 * found > result.len().min(values.len()) - RUN
        };
        // An array may be used under several types, and a result may be one field of a struct.
        let mut types = [self.harness.task.result].into_iter().chain(Type::ALL.iter().copied());
        types.any(|ty| {
            let values = keys(Column { ty, bytes: bytes.to_vec() }.floats());
            let mut fields = (1..=FIELDS).flat_map(|all| (0..all).map(move |field| (field, all)));
            fields.any(|(field, all)| {
                holds(values.iter().copied().skip(field).step_by(all).collect())
            })
        })
    }
}
