//! What the host uploads, which is where lineage begins.
//!
//! A copy has no type, so an upload becomes inputs only when a kernel first takes it as an array of
//! numbers. Of the arrays that one launch takes, the longest are the data, and the rest are its
//! parameters or starting values. A program that uploads no data may make it with a kernel.

use std::collections::BTreeSet;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::fetches::Fetch;
use super::pending::Pending;
use crate::base::dims::Dims;
use crate::base::value::{Column, Type, Value, bits_of};
use crate::device::Simulator;
use crate::engine::checkers::{Dataflow, HostAccess};
use crate::engine::observers::accesses::{AccessKind, Accesses};
use crate::engine::sim::alu::FloatFormat;
use crate::engine::sim::{RegionId, Storage};
use crate::reduction::{Along, Op};
use crate::tools::exec::program::HostPlace;

const MAX_UPLOADS: usize = 4096;
/// Of the launches that take one upload.
const MAX_SIZES: usize = 64;
/// An upload this small holds a few parameters, and no flag or index for each input.
const PARAMETER_BYTES: usize = 64;

#[derive(Default)]
pub struct ResultRecord {
    pub(super) op: Option<Op>,
    pub(super) along: Option<Along>,
    pending: FxHashMap<RegionId, Pending>,
    /// The span of each array that may hold what a kernel made.
    computed: FxHashMap<RegionId, Range<usize>>,
    pub(super) uploads: Vec<Upload>,
    pub(super) fetches: Vec<Fetch>,
    /// The shorter arrays beside a layer norm's data, which may be its gain and bias.
    pub(super) parameters: Vec<Column>,
    /// The uploads that launches have taken afresh since the last fetch, in order.
    pub(super) taken: Vec<usize>,
    inputs: usize,
    pub(super) fetched_elements: usize,
    /// The last launch, among those simulated, and whether any has come since the last fetch.
    pub(super) launch: Option<usize>,
    pub(super) has_launched_since_fetch: bool,
    /// Where the last fetch ended, if the next may continue it.
    pub(super) open_fetch: Option<(RegionId, usize)>,
    /// The host has uploaded more than a few parameters, so no kernel need make the data.
    has_host_data: bool,
    /// A kernel read data that lineage does not follow.
    pub(super) has_unfollowed_data: bool,
    pub has_non_finite_data: bool,
    /// What lineage has left out, and why.
    pub unchecked: BTreeSet<String>,
    /// Some uploads or fetches were not kept.
    pub(super) is_incomplete: bool,
}

pub struct KnownArray {
    pub region: RegionId,
    pub name: String,
    pub element: Option<Type>,
}

/// What a launch says of its data's size.
#[derive(Clone, PartialEq)]
pub struct LaunchSizes {
    /// Its arguments that are numbers.
    pub numbers: Vec<Value>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
}

impl LaunchSizes {
    pub(super) fn integers(&self) -> impl Iterator<Item = usize> {
        self.numbers.iter().filter_map(|number| usize::try_from(number.to_integer()?).ok())
    }

    fn is_told(&self, size: usize) -> bool {
        self.integers().any(|it| it == size)
    }
}

pub struct Upload {
    pub region: RegionId,
    pub name: String,
    pub runs: Vec<Range<usize>>,
    pub inputs: Range<usize>,
    /// Empty if no operation is given, since nothing is then computed from them.
    pub values: Column,
    digest: u128,
    /// How many there are before the zeros at their end.
    pub(super) nonzero_len: usize,
    /// That of the launch that first took it.
    kernel: u64,
    pub place: HostPlace,
    pub is_generated: bool,
    /// It is the longest array of the launch that first took it.
    pub(super) is_data: bool,
    pub(super) was_read: bool,
    /// The host has since changed a part of it, so some inputs are lost on purpose.
    pub(super) is_patched: bool,
    pub(super) is_read_past_its_end: bool,
    /// The width and the pitch of its rows, if the launch is told both and reads none of the padding.
    pub(super) padded_rows: Option<(usize, usize)>,
    /// The same values were uploaded again, and may then rightly count again.
    pub(super) is_reloaded: bool,
    pub(super) sizes: Vec<LaunchSizes>,
    pub(super) length: LengthGiven,
    is_in_memory: bool,
}

/// The values in an array that a launch could take as data. Its fields are those of an [`Upload`].
struct Offer<'a> {
    array: &'a KnownArray,
    len: usize,
    nonzero_len: usize,
    digest: u128,
    values: Column,
}

impl Upload {
    pub(super) fn has_values(&self, values: &Column) -> bool {
        (self.values.ty, self.inputs.len()) == (values.ty, values.len())
            && self.digest == xxh3_128(&values.bytes)
    }

    /// Whether a value lies between two rows.
    pub(super) fn is_padding(&self, at: usize) -> bool {
        self.padded_rows.is_some_and(|(width, pitch)| at % pitch >= width)
    }

    fn span(&self) -> Range<usize> {
        self.runs[0].start..self.runs[self.runs.len() - 1].end
    }

    /// Whether any launch that took it was given this number.
    pub(super) fn is_told(&self, size: usize) -> bool {
        self.sizes.iter().any(|launch| launch.is_told(size))
    }

    fn note_reads(&mut self, accesses: &Accesses) {
        let reads =
            accesses.runs(self.region, self.span()).filter(|(how, _)| *how != AccessKind::Write);
        let element = |at: usize| (at - self.runs[0].start) / self.values.ty.size();
        let first: Vec<_> =
            reads.take(2).map(|(_, run)| element(run.start)..element(run.end)).collect();
        if let ([row, next], [_]) = (&first[..], &self.runs[..])
            && row.start == 0
            && self.inputs.len().is_multiple_of(next.start.max(1))
            && row.end < next.start
            && self.is_told(row.end)
            && self.is_told(next.start)
        {
            self.padded_rows = Some((row.end, next.start));
        }
        self.was_read = !first.is_empty();
        self.is_read_past_its_end =
            accesses.kinds_at(self.region, self.span().end).any(|how| how == AccessKind::Read);
    }
}

/// What the launches since the last fetch were told of an upload's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LengthGiven {
    /// They have integer parameters, and none is the length.
    Other,
    /// They have no integer parameter, so their shape says how much they cover.
    Implied,
    Exact,
}

impl ResultRecord {
    pub fn new(op: Option<Op>, along: Option<Along>) -> ResultRecord {
        ResultRecord { op, along, ..ResultRecord::default() }
    }

    pub fn overwrite(&mut self, region: RegionId, bytes: &Range<usize>) {
        if let Some(pending) = self.pending.get_mut(&region) {
            pending.remove(bytes);
        }
        let is_covered = |span: &Range<usize>| bytes.start <= span.start && span.end <= bytes.end;
        if self.computed.get(&region).is_some_and(is_covered) {
            self.computed.remove(&region);
        }
        for upload in self.uploads.iter_mut().filter(|it| it.region == region && it.is_in_memory) {
            let own = &upload.runs[upload.runs.partition_point(|run| run.end <= bytes.start)..];
            if own.first().is_some_and(|run| run.start < bytes.end) {
                upload.is_in_memory = false;
                upload.is_patched |=
                    bytes.start > upload.runs[0].start || bytes.end < upload.runs[0].end;
            }
        }
    }

    pub fn upload(&mut self, region: RegionId, bytes: Range<usize>, place: &HostPlace) {
        let fresh = || Pending { runs: Vec::new(), place: place.clone(), is_generated: false };
        let pending = self.pending.entry(region).or_insert_with(fresh);
        if pending.runs.is_empty() {
            *pending = fresh();
        }
        pending.add(bytes);
        self.has_host_data |= pending.runs.last().is_some_and(|run| run.len() > PARAMETER_BYTES);
    }

    /// A copy within the device, which may be how an upload reaches a kernel.
    pub fn copy(&mut self, (to, offset): (RegionId, usize), from: RegionId, bytes: Range<usize>) {
        let source = self.pending.get(&from).cloned();
        if source.is_none() {
            self.note_computed(to, offset..offset + bytes.len());
        }
        if let Some(pending) = self.pending.get_mut(&to) {
            pending.remove(&(offset..offset + bytes.len()));
        }
        let Some(source) = source else { return };
        let moved = |at: usize| at.clamp(bytes.start, bytes.end) - bytes.start + offset;
        let runs = source.runs.iter().map(|run| moved(run.start)..moved(run.end));
        runs.filter(|run| !run.is_empty()).for_each(|run| self.upload(to, run, &source.place));
    }

    fn note_computed(&mut self, region: RegionId, bytes: Range<usize>) {
        let span = self.computed.entry(region).or_insert(bytes.clone());
        *span = span.start.min(bytes.start)..span.end.max(bytes.end);
    }

    /// The array is freed.
    pub fn forget(&mut self, region: RegionId) {
        self.computed.remove(&region);
        self.pending.remove(&region);
    }

    /// Makes inputs of the uploads that a launch is about to take. Returns the arrays that this
    /// changes.
    pub fn before_launch(
        &mut self,
        simulator: &mut Simulator,
        arrays: &[KnownArray],
        kernel: u64,
        sizes: LaunchSizes,
    ) -> Vec<RegionId> {
        let mut offered: Vec<Offer> = Vec::new();
        for array in arrays {
            if offered.iter().all(|offer| offer.array.region != array.region) {
                offered.extend(self.offer(simulator, array, &sizes));
            }
        }
        self.has_non_finite_data |= sizes.numbers.iter().any(|it| !it.to_f64().is_finite());
        let is_generated = |offer: &Offer| self.pending[&offer.array.region].is_generated;
        if !offered.iter().all(is_generated) || self.uploads.iter().any(|it| !it.is_generated) {
            offered.retain(|array| !is_generated(array));
        }
        // Images and matrices seldom reduce to a few values, and cost the most to follow.
        if self.op.is_none() && !(Dims(sizes.grid).is_flat() && Dims(sizes.block).is_flat()) {
            let what = "whether a launch in two or three dimensions loses an input";
            self.unchecked.extend(offered.drain(..).map(|_| what.into()));
        }

        let longest = offered.iter().map(|offer| offer.len).max().unwrap_or(0);
        let mut partner = None;
        let mut changed = Vec::new();
        for offer in offered {
            let (region, is_data) = (offer.array.region, offer.len == longest);
            if is_data || self.op.is_none() {
                let first = self.take(simulator, offer, (kernel, &sizes), is_data, partner);
                partner = first.filter(|_| self.op.is_some_and(|op| op.inputs() == 2));
                changed.push(region);
            } else if self.op == Some(Op::Layernorm) {
                self.pending.remove(&region);
                self.parameters.retain(|known| *known != offer.values);
                self.parameters.push(offer.values);
            }
        }
        self.note_sizes(arrays, sizes);
        changed
    }

    /// What is pending in an array, if that could be data.
    fn offer<'a>(
        &mut self,
        simulator: &mut Simulator,
        array: &'a KnownArray,
        sizes: &LaunchSizes,
    ) -> Option<Offer<'a>> {
        let (pending, ty) = self.pending.get_mut(&array.region).zip(array.element)?;
        if !pending.runs.iter().all(|run| (run.start | run.end).is_multiple_of(ty.size())) {
            return None;
        }
        if let [run] = &pending.runs[..]
            && let Some(len) = unpadded_len(ty, simulator.bytes(array.region, run.clone()), sizes)
        {
            pending.remove(&(run.start + len * ty.size()..usize::MAX));
        }
        let (mut hasher, mut values) = (Xxh3::new(), Column { ty, bytes: Vec::new() });
        let (mut len, mut nonzero_len) = (0, 0);
        for run in &pending.runs {
            let bytes = simulator.bytes(array.region, run.clone());
            hasher.update(bytes);
            values.bytes.extend(self.op.map_or(&[][..], |_| bytes));
            self.has_non_finite_data |= !are_finite(ty, bytes);
            let last = bytes.iter().rposition(|&byte| byte != 0);
            nonzero_len = last.map_or(nonzero_len, |last| len + last / ty.size() + 1);
            len += bytes.len() / ty.size();
        }
        // Zeros, or one value alone, are a starting value.
        if len <= 1 || nonzero_len == 0 {
            self.pending.remove(&array.region);
            return None;
        }
        Some(Offer { array, len, nonzero_len, digest: hasher.digest128(), values })
    }

    /// Returns the number of its first input. The second vector of a product shares the first's
    /// numbers.
    fn take(
        &mut self,
        simulator: &mut Simulator,
        Offer { array, len, nonzero_len, digest, values }: Offer,
        (kernel, sizes): (u64, &LaunchSizes),
        is_data: bool,
        partner: Option<usize>,
    ) -> Option<usize> {
        let Pending { runs, place, is_generated } = self.pending[&array.region].clone();
        let ty = values.ty;
        // The same data again is the same inputs, so that a repeated launch meets the same memory.
        let is_equal = |known: &Upload| {
            (&known.runs, known.values.ty, known.digest) == (&runs, ty, digest)
                && partner.is_none_or(|first| first == known.inputs.start)
        };
        // A timing loop may allocate its data afresh. Its first round keeps inputs of its own. Equal
        // chunks of one input are no rounds: what was made of the last is still on the device.
        let is_earlier_round = |known: &Upload| {
            self.computed.is_empty()
                && is_equal(known)
                && simulator.memory().regions[known.region].storage == Storage::Freed
                && (&known.place, known.kernel, known.sizes.first())
                    == (&place, kernel, Some(sizes))
        };
        let known =
            self.uploads.iter().position(|known| known.region == array.region && is_equal(known));
        let known = known.or_else(|| self.uploads.iter().positions(is_earlier_round).nth(1));
        if known.is_none() {
            let first = partner.unwrap_or(self.inputs);
            let inputs = first..first + len;
            if inputs.end > Dataflow::MAX_INPUTS || self.uploads.len() == MAX_UPLOADS {
                let most = Dataflow::MAX_INPUTS;
                self.give_up(format!("more than {most} inputs or {MAX_UPLOADS} uploads"));
                return None;
            }
            self.inputs = self.inputs.max(inputs.end);
            self.uploads.push(Upload {
                region: array.region,
                name: array.name.clone(),
                runs: runs.clone(),
                inputs,
                values,
                digest,
                nonzero_len,
                kernel,
                place,
                is_generated,
                is_data,
                was_read: false,
                is_patched: false,
                is_read_past_its_end: false,
                padded_rows: None,
                is_reloaded: false,
                sizes: Vec::new(),
                length: LengthGiven::Other,
                is_in_memory: true,
            });
        }
        let index = known.unwrap_or(self.uploads.len() - 1);
        let upload = &mut self.uploads[index];
        upload.is_reloaded |= known.is_some() && upload.region == array.region;
        (upload.region, upload.is_in_memory, upload.is_patched) = (array.region, true, false);
        let mut next = upload.inputs.start;
        for bytes in runs {
            let access = HostAccess { region: array.region, bytes, ty };
            simulator.mark_inputs(&access, next);
            next += access.elements();
        }
        self.taken.push(index);
        self.pending.remove(&array.region);
        Some(upload.inputs.start)
    }

    pub(super) fn give_up(&mut self, excess: String) {
        self.is_incomplete = true;
        self.unchecked.insert(format!("whether an input is lost, since there are {excess}"));
    }

    fn note_sizes(&mut self, arrays: &[KnownArray], sizes: LaunchSizes) {
        let is_first_since_fetch = !std::mem::replace(&mut self.has_launched_since_fetch, true);
        for upload in self.uploads.iter_mut().filter(|upload| upload.is_in_memory) {
            if arrays.iter().all(|array| array.region != upload.region) {
                continue;
            }
            let length = match sizes.integers().next() {
                None => LengthGiven::Implied,
                _ if sizes.is_told(upload.inputs.len()) => LengthGiven::Exact,
                _ => LengthGiven::Other,
            };
            upload.length = if is_first_since_fetch { length } else { length.max(upload.length) };
            if upload.sizes.len() < MAX_SIZES && !upload.sizes.contains(&sizes) {
                upload.sizes.push(sizes.clone());
            }
        }
    }

    /// `launch` is its place among those that were simulated.
    pub fn after_launch(&mut self, accesses: &Accesses, launch: usize, place: &HostPlace) {
        self.launch = Some(launch);
        self.open_fetch = None;
        let reads = |region| accesses.spans(region).any(|(how, _)| how != AccessKind::Write);
        for region in accesses.regions() {
            if let Some(written) = accesses.written_span(region) {
                self.note_computed(region, written);
            }
            if let Some(left) = self.pending.remove(&region).filter(|left| !left.is_generated) {
                self.has_unfollowed_data |= left.bytes() > PARAMETER_BYTES && reads(region);
            }
        }
        for upload in self.uploads.iter_mut().filter(|it| it.is_in_memory && !it.was_read) {
            upload.note_reads(accesses);
        }
        if self.op.is_some() && !self.has_host_data && !accesses.regions().any(reads) {
            for region in accesses.regions() {
                let runs = accesses.runs(region, 0..usize::MAX).map(|(_, run)| run).collect();
                self.pending
                    .insert(region, Pending { runs, place: place.clone(), is_generated: true });
            }
        }
    }
}

/// The length that a launch is told, if all that follows it is one value that pads: zero, or an
/// extreme.
fn unpadded_len(ty: Type, bytes: &[u8], sizes: &LaunchSizes) -> Option<usize> {
    let elements = bytes.chunks_exact(ty.size()).map(|bytes| Value::from_bits(ty, bits_of(bytes)));
    let (all, last) = (elements.len(), elements.clone().next_back()?);
    let extremes = [Op::Sum, Op::Min, Op::Max].map(|op| op.identity(ty));
    let pads = extremes.contains(&last) || last.to_f64().abs() >= 1e30;
    let mut lengths = sizes.integers().filter(|len| (all / 2 + 1..all).contains(len));
    let is_padding = |len: usize| elements.clone().rev().take(all - len).all(|it| it == last);
    lengths.find(|&len| pads && !sizes.is_told(all) && is_padding(len))
}

fn are_finite(ty: Type, bytes: &[u8]) -> bool {
    let (format, size) = (FloatFormat::of(ty.into()), ty.size());
    let is_finite = |bytes: &[u8]| format.magnitude(bits_of(bytes)) < format.infinity();
    match ty {
        // With its size known, this loop vectorises.
        Type::F32 => bytes
            .as_chunks()
            .0
            .iter()
            .fold(true, |all, &it| all & f32::from_le_bytes(it).is_finite()),
        _ => !ty.is_float() || bytes.chunks_exact(size).all(is_finite),
    }
}
