//! What the host fetches and then reads, which is where lineage ends.

use std::ops::Range;

use super::record::{KnownArray, LengthGiven, ResultRecord};
use super::{counts_inputs, layouts};
use crate::base::value::{Column, Type};
use crate::device::Simulator;
use crate::engine::checkers::{Dataflow, Fetched, HostAccess};
use crate::engine::sim::RegionId;
use crate::reduction::Op;
use crate::tools::exec::program::HostPlace;

const MAX_FETCHES: usize = 4096;
const MAX_FETCHED_ELEMENTS: usize = 1 << 28;

pub struct Fetch {
    pub fetched: Fetched,
    pub place: HostPlace,
    /// The last launch before it.
    pub launch: Option<usize>,
    pub(super) region: RegionId,
    /// Its first byte in that region.
    pub(super) start: usize,
    /// Its values' numbers, among all that the host has read.
    numbers: Vec<Range<usize>>,
    /// Whether the values' type is known, and not guessed.
    pub(super) is_typed: bool,
    /// Otherwise it lay in memory that the host shares, and may be a kernel's scratch.
    is_copy: bool,
    /// For each value, whether the host read it. Empty if it is not known to have read any.
    pub(super) is_read: Vec<bool>,
    /// It is the data itself, come back.
    pub(super) is_input: bool,
    /// For each upload so far.
    pub(super) lengths: Vec<LengthGiven>,
    pub(super) taken: Vec<usize>,
    /// These two are set once the program has ended. If every value is a part of some other fetch's,
    /// this has those that carry inputs.
    pub(super) inner: Option<Column>,
    pub(super) is_partly_read: bool,
}

/// The values of a fetch that one copy brought, from the first.
#[derive(Clone, Copy)]
pub struct FetchPart {
    fetch: usize,
    first: usize,
}

impl Fetch {
    /// The numbers of its values. Of one value's parts, those that the host never read are left out.
    pub(super) fn outputs(&self, is_one_value: bool) -> impl Iterator<Item = usize> {
        let counts = move |at: usize| !is_one_value || self.is_read.get(at) != Some(&false);
        let all = self.numbers.iter().cloned().flatten().enumerate();
        all.filter(move |&(at, _)| counts(at)).map(|(_, number)| number)
    }
}

impl ResultRecord {
    /// The part of an array that the host shares which counts as fetched, once kernels have written
    /// `fresh`. They need not touch an empty bin, or the first output of a scan.
    pub fn extent_of_result(&self, fresh: Range<usize>, bytes: usize) -> Range<usize> {
        let is_array = self.op.is_some_and(|op| op == Op::Histogram || op.is_elementwise());
        if is_array && (self.op == Some(Op::Histogram) || 2 * fresh.len() > bytes) {
            0..bytes
        } else {
            fresh
        }
    }

    /// Returns a part if it matters which of its values the host reads.
    pub fn fetch(
        &mut self,
        simulator: &mut Simulator,
        array: KnownArray,
        bytes: Range<usize>,
        place: &HostPlace,
        is_copy: bool,
    ) -> Option<FetchPart> {
        self.has_launched_since_fetch = false;
        if self.uploads.is_empty() || self.is_incomplete {
            return None;
        }
        let fits = |ty: &Type| (bytes.start | bytes.end).is_multiple_of(ty.size());
        let declared = array.element.filter(fits);
        let likely = [self.uploads[0].values.ty, Type::U32].into_iter().find(fits);
        let ty = declared.or(likely).unwrap_or(Type::U8);
        let access = HostAccess { region: array.region, bytes: bytes.clone(), ty };
        let (fetched, numbers) = simulator.fetched(&access, self.op.is_some());
        let reads_matter = self.op.is_some_and(|op| !is_copy || !op.is_elementwise());

        // The rows of a pitched array, or partial results that are fetched one by one, are one fetch.
        let open = self.open_fetch.replace((array.region, bytes.end));
        let continues =
            open.is_some_and(|(region, end)| region == array.region && end <= bytes.start);
        let count = self.fetches.len();
        let part = if let Some(last) =
            self.fetches.last_mut().filter(|it| continues && it.fetched.values.ty == ty)
        {
            let first = last.fetched.values.len();
            last.fetched.append(fetched);
            last.numbers.push(numbers);
            FetchPart { fetch: count - 1, first }
        } else if let Some(fetch) = self.fetches.iter().rposition(|known| known.fetched == fetched)
        {
            self.open_fetch = None;
            self.taken.clear();
            return reads_matter.then_some(FetchPart { fetch, first: 0 });
        } else {
            self.fetches.push(Fetch {
                is_input: fetched.is_input()
                    && self.uploads.iter().any(|it| it.has_values(&fetched.values)),
                fetched,
                place: place.clone(),
                launch: self.launch,
                region: array.region,
                start: bytes.start,
                numbers: vec![numbers],
                is_typed: declared.is_some(),
                is_copy,
                is_read: Vec::new(),
                lengths: self.uploads.iter().map(|upload| upload.length).collect(),
                taken: std::mem::take(&mut self.taken),
                inner: None,
                is_partly_read: false,
            });
            FetchPart { fetch: count, first: 0 }
        };
        self.fetched_elements += access.elements();
        if self.fetches.len() > MAX_FETCHES || self.fetched_elements > MAX_FETCHED_ELEMENTS {
            self.give_up(format!(
                "more than {MAX_FETCHES} fetches or {MAX_FETCHED_ELEMENTS} values in them"
            ));
        }
        reads_matter.then_some(part)
    }

    /// `runs` are the bytes of a part that the host has read.
    pub fn note_reads(&mut self, part: FetchPart, runs: &[Range<usize>]) {
        let Fetch { fetched, is_read, .. } = &mut self.fetches[part.fetch];
        let size = fetched.values.ty.size();
        for run in runs {
            is_read.resize(fetched.values.len(), false);
            is_read[part.first..][run.start / size..run.end.div_ceil(size)].fill(true);
        }
    }

    /// Leaves of each fetch the values that count as the result. The program has ended.
    pub(super) fn close(&mut self, flow: &Dataflow) {
        if self.fetches.iter().any(|fetch| !fetch.is_read.is_empty() && fetch.fetched.has_data()) {
            self.fetches.retain(|fetch| fetch.is_copy || !fetch.is_read.is_empty());
        }
        // A host that reads a few rows of many has lost nothing, but one that reads a few partials
        // has.
        let mut data = self.uploads.iter().filter(|upload| upload.is_data && upload.was_read);
        let is_one_value = counts_inputs(self.op)
            && self.op != Some(Op::Histogram)
            && self.along.is_none()
            && data.all(layouts::is_plainly_flat);
        for fetch in self.fetches.iter_mut().filter(|fetch| !fetch.is_read.is_empty()) {
            fetch.is_read.resize(fetch.fetched.values.len(), false);
            if is_one_value {
                fetch.fetched.keep(&fetch.is_read);
            }
        }
        if self.op.is_none() {
            return flow
                .keep_outermost(self.fetches.iter_mut().map(|it| &mut it.fetched).collect());
        }
        let mut outer: Vec<Fetched> = self.fetches.iter().map(|it| it.fetched.clone()).collect();
        flow.keep_outermost(outer.iter_mut().collect());
        let lengths: Vec<usize> =
            outer.iter().filter(|it| it.has_data()).map(|it| it.values.len()).collect();
        for (fetch, outer) in self.fetches.iter_mut().zip(outer) {
            // An array's elements go into its statistics too, but only another array can take its
            // place.
            let can_be_inner =
                !self.op.is_some_and(Op::is_elementwise) || lengths.contains(&outer.values.len());
            let is_inner = can_be_inner && fetch.fetched.has_data() && !outer.has_data();
            fetch.inner = is_inner.then(|| fetch.fetched.data());
            let mut read = outer.clone();
            read.keep(&fetch.is_read);
            fetch.is_partly_read = read.data_count() < outer.data_count();
            if counts_inputs(self.op) {
                fetch.fetched = outer;
            }
        }
    }
}
