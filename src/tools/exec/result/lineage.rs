//! Judges whether the inputs that were uploaded reached the values that were fetched.
//!
//! With `--op` the user says that each input counts once, so any loss is an error. Without it,
//! a correct program may well skip inputs or use them twice: a stencil, a gather, a sum over the
//! diagonal. So there is a warning only for a few patterns that such programs do not make.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::fetches::Fetch;
use super::record::{LengthGiven, ResultRecord, Upload};
use crate::base::finding::Kind;
use crate::base::value::Value;
use crate::engine::checkers::{Combine, Correctness, Dataflow, InputFates};
use crate::engine::sim::WARP_SIZE;
use crate::reduction::Op;

/// Past this many fetches they are judged only as a whole, since each takes a walk of the graph.
const MAX_JUDGED_ALONE: usize = 16;
/// A reduction has at least this many inputs to each value that it delivers.
const INPUTS_A_RESULT: usize = 8;

/// With no operation, only plain arithmetic can be suspected. A kernel that compares an input, as with
/// a flag or a threshold, may skip others by design.
pub fn can_suspect(record: &ResultRecord, flow: &Dataflow) -> bool {
    let has_results = record.fetches.iter().any(|fetch| fetch.fetched.has_data());
    record.op.is_some() || has_results && !record.has_unfollowed_data && !flow.has_compared_input()
}

/// Once each fetch has only its outermost values: whether any is short enough to be a reduction.
pub fn may_reduce(record: &ResultRecord) -> bool {
    let longest = record.uploads.iter().map(|upload| upload.inputs.len()).max().unwrap_or(0);
    let few = 1..=(longest / INPUTS_A_RESULT).max(1);
    record.fetches.iter().any(|fetch| few.contains(&fetch.fetched.data_count()))
}

/// An upload whose inputs went astray, and the fetches that show it.
pub struct Suspect<'a> {
    pub upload: &'a Upload,
    /// Its inputs, and those of any other chunks of the same data.
    inputs: Range<usize>,
    pub fetches: Vec<&'a Fetch>,
    /// If one fetch shows it: the last launch before an earlier result was fetched.
    pub earlier_launch: Option<usize>,
    pub correctness: Correctness,
    /// The kinds of finding that the evidence bears out.
    pub kinds: Vec<Kind>,
}

impl<'a> Suspect<'a> {
    fn new(
        record: &ResultRecord,
        upload: &'a Upload,
        fetches: Vec<&'a Fetch>,
        kinds: Vec<Kind>,
    ) -> Self {
        let correctness =
            Correctness::Wrong { result: None, description: "the result is wrong".into() };
        let results = record.fetches.iter().filter(|other| other.fetched.has_data());
        let earlier = results.filter_map(|other| other.launch);
        let earlier_launch =
            earlier.filter(|&last| fetches.len() == 1 && Some(last) < fetches[0].launch).max();
        Suspect {
            upload,
            inputs: upload.inputs.clone(),
            fetches,
            earlier_launch,
            correctness,
            kinds,
        }
    }

    /// For a wrong value, which is made from one or more `uploads`.
    pub(super) fn of_value(
        record: &ResultRecord,
        uploads: &[&'a Upload],
        fetches: Vec<&'a Fetch>,
    ) -> Self {
        let mut suspect = Suspect::new(record, uploads[0], fetches, Vec::new());
        for upload in uploads {
            if upload.inputs.start == suspect.inputs.end {
                suspect.inputs.end = upload.inputs.end;
            }
        }
        suspect
    }

    pub(super) fn shares_a_fetch(&self, other: &Suspect) -> bool {
        self.fetches.iter().any(|&own| other.fetches.iter().any(|&it| std::ptr::eq(own, it)))
    }

    pub(super) fn focus(&self, flow: &mut Dataflow) {
        flow.focus(self.inputs.clone(), self.fetches.iter().map(|fetch| &fetch.fetched));
    }
}

/// How each input arrives in the fetches.
pub struct Traces<'a> {
    record: &'a ResultRecord,
    /// In all of them together.
    overall: InputFates,
    /// In each that carries any, with its number. Empty if there are too many.
    alone: Vec<(usize, InputFates)>,
}

impl<'a> Traces<'a> {
    /// `None` if lineage cannot tell.
    pub fn of(record: &'a ResultRecord, flow: &Dataflow) -> Option<Traces<'a>> {
        if record.is_incomplete || record.fetches.is_empty() {
            return None;
        }
        let overall = flow.arrivals(record.fetches.iter().map(|fetch| &fetch.fetched))?;
        let mut traces = Traces { record, overall, alone: Vec::new() };
        let with_data = record.fetches.iter().enumerate().filter(|(_, it)| it.fetched.has_data());
        traces.alone = match with_data.clone().count() {
            1 => with_data.map(|(index, _)| (index, traces.overall.clone())).collect(),
            ..=MAX_JUDGED_ALONE => with_data
                .filter_map(|(index, it)| Some((index, flow.arrivals([&it.fetched].into_iter())?)))
                .collect(),
            _ => Vec::new(),
        };
        Some(traces)
    }

    pub fn reaches_a_fetch(&self) -> bool {
        self.data().next().is_some()
    }

    /// Whether each fetch has been followed by itself.
    pub fn are_known(&self) -> bool {
        !self.alone.is_empty()
    }

    fn of_fetches(&self, fetches: &[usize]) -> impl Iterator<Item = &InputFates> + Clone {
        self.alone.iter().filter(|(index, _)| fetches.contains(index)).map(|(_, it)| it)
    }

    pub fn arrives(&self, upload: usize, fetches: &[usize]) -> bool {
        let inputs = &self.record.uploads[upload].inputs;
        self.of_fetches(fetches).any(|all| all.arrived.contains_any_in_range(inputs.clone()))
    }

    pub fn only_adds(&self, fetch: usize) -> bool {
        self.of_fetches(&[fetch]).any(|all| !all.has_uncounted)
    }

    /// Whether the fetches may share out an upload's inputs, as the parts of one result do.
    pub fn may_be_parts(&self, fetches: &[usize]) -> bool {
        let each = self.of_fetches(fetches);
        let shares = |upload: &Upload| {
            let arriving = |all: &InputFates| all.arrived.count_ones(upload.inputs.clone());
            let counts = each.clone().map(arriving).filter(|&count| count > 0);
            counts.clone().count() > 1 && counts.sum::<usize>() <= upload.inputs.len()
        };
        // Each output of a scan is made from the chunks before its own.
        let is_scan = matches!(self.record.op, Some(Op::Scan | Op::ExclusiveScan));
        !self.are_known() || is_scan || self.data().any(|(_, upload)| shares(upload))
    }

    fn data(&self) -> impl Iterator<Item = (usize, &'a Upload)> + use<'a> {
        let uploads = self.record.uploads.iter().enumerate();
        uploads.filter(|(_, upload)| {
            upload.is_data && !upload.is_patched && upload.padded_rows.is_none()
        })
    }

    pub fn suspect(&self, flow: &Dataflow) -> Option<Suspect<'a>> {
        if self.record.op.is_none() && self.is_steered(flow) {
            return None;
        }
        let record = self.record;
        let with_data = || record.fetches.iter().filter(|fetch| fetch.fetched.has_data());
        self.data().find_map(|(index, upload)| {
            let overall = &self.overall.arrived;
            // Data that never comes back was a warm-up, unless nothing else comes back either.
            if !overall.contains_any_in_range(upload.inputs.clone())
                && (self.record.op.is_none() || with_data().next().is_some())
            {
                return None;
            }
            let by_itself = self.alone.iter().find_map(|(fetch, arrivals)| {
                let fetch = &record.fetches[*fetch];
                let kinds = self.faults_of_fetch(index, fetch, arrivals, flow);
                (!kinds.is_empty()).then(|| Suspect::new(record, upload, vec![fetch], kinds))
            });
            let results = with_data().map(|fetch| fetch.fetched.data_count()).sum();
            let lengths = with_data().filter_map(|fetch| fetch.lengths.get(index).copied());
            let length = lengths.max().unwrap_or(LengthGiven::Other);
            by_itself.or_else(|| {
                let all = || {
                    Suspect::new(
                        record,
                        upload,
                        record.fetches.iter().collect(),
                        vec![Kind::DroppedInput],
                    )
                };
                self.is_loss(upload, overall, (results, length), flow).then(all)
            })
        })
    }

    /// Whether an upload only steered a kernel, as an index does. Such a kernel may skip inputs by
    /// design.
    fn is_steered(&self, flow: &Dataflow) -> bool {
        let only_steers = |Upload { inputs, .. }: &Upload| {
            flow.read_inputs().contains_any_in_range(inputs.clone())
                && !self.overall.arrived.contains_any_in_range(inputs.clone())
        };
        self.record.uploads.iter().any(only_steers)
    }

    /// A program may try several kernels on one upload, so each result is judged by itself too.
    fn faults_of_fetch(
        &self,
        index: usize,
        fetch: &Fetch,
        own: &InputFates,
        flow: &Dataflow,
    ) -> Vec<Kind> {
        let upload = &self.record.uploads[index];
        let Some(&length) = fetch.lengths.get(index) else { return Vec::new() };
        if !own.arrived.contains_any_in_range(upload.inputs.clone()) {
            return Vec::new();
        }
        let results = fetch.fetched.data_count();
        let is_doubling = !upload.is_reloaded && self.is_doubling(upload, own, results);
        // Other fetches may bring other parts of the same result.
        let mut arrived = own.arrived.clone();
        for (_, other) in &self.alone {
            if !(&arrived & &other.arrived).contains_any_in_range(upload.inputs.clone()) {
                arrived.union_with(&other.arrived);
            }
        }
        let is_meant_whole = self.alone.len() == 1 || length != LengthGiven::Other;
        let is_loss = is_meant_whole && self.is_loss(upload, &arrived, (results, length), flow);
        let faults = [(is_loss, Kind::DroppedInput), (is_doubling, Kind::RepeatedInput)];
        faults.into_iter().filter_map(|(holds, kind)| holds.then_some(kind)).collect()
    }

    fn is_loss(
        &self,
        upload: &Upload,
        arrived: &FixedBitSet,
        (results, length): (usize, LengthGiven),
        flow: &Dataflow,
    ) -> bool {
        let (inputs, len) = (&upload.inputs, upload.inputs.len());
        let lost_count = arrived.count_zeroes(inputs.clone());
        if lost_count == 0 {
            return false;
        }
        match self.record.op {
            Some(Op::Histogram) => return !self.counts_all(upload),
            // Zeros that pad an array to a whole number of blocks are no inputs of a sum.
            Some(op) if op.combine() != Combine::Sum => return true,
            _ => {}
        }
        let lost = || inputs.clone().filter(|&input| !arrived[input]);
        let first_lost = lost().next().map_or(len, |input| input - inputs.start);
        // With no operation, only a loss at the end could be told from padding.
        let are_zeros = match self.record.op {
            Some(_) => lost().all(|input| upload.values.get(input - inputs.start).bits() == 0),
            None => first_lost >= upload.nonzero_len,
        };
        let combined = flow.combined_inputs();
        let is_padding = are_zeros && lost().all(|input| !combined[input]);
        if is_padding || self.record.op.is_some() {
            return !is_padding;
        }
        // Work that was done on an input and then thrown away, or a last block that never ran.
        let is_lost_on_the_way = lost().all(|input| combined[input]);
        let is_short_grid = length == LengthGiven::Exact
            && first_lost + lost_count == len
            && first_lost.is_multiple_of(WARP_SIZE)
            && (2..len / INPUTS_A_RESULT).contains(&lost_count);
        let is_reduction = len - lost_count >= INPUTS_A_RESULT * results;
        is_reduction && length != LengthGiven::Other && (is_lost_on_the_way || is_short_grid)
    }

    /// Whether some fetch is of bins that add up to the number of inputs.
    fn counts_all(&self, upload: &Upload) -> bool {
        let total = |fetch: &Fetch| fetch.fetched.values.values().map(Value::to_f64).sum::<f64>();
        self.record.fetches.iter().any(|fetch| total(fetch) == upload.inputs.len() as f64)
    }

    fn is_doubling(&self, upload: &Upload, own: &InputFates, results: usize) -> bool {
        let (doubled, len) = (own.repeated.count_ones(upload.inputs.clone()), upload.inputs.len());
        match self.record.op.map(Op::combine) {
            // Several values may each be a whole result, and then all inputs count alike.
            Some(Combine::Sum) => doubled > 0 && (results == 1 || doubled < len),
            Some(_) => false,
            // A rule of integration counts most inputs twice, and overlapping tiles only a few.
            None => results == 1 && (1..len / 2).contains(&doubled),
        }
    }
}
