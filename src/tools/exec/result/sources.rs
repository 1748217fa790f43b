//! Compares some fetches with the uploads that they may have been made from.

use std::borrow::Cow;

use itertools::Itertools;

use super::counts_inputs;
use super::fetches::Fetch;
use super::lineage::Traces;
use super::readings::{Claim, Comparison, DataSet};
use super::record::{ResultRecord, Upload};
use crate::base::value::Column;
use crate::base::words::quoted_list;
use crate::engine::checkers::Dataflow;
use crate::reduction::Op;

/// The most uploads that one fetch is compared with singly.
const MAX_CANDIDATES: usize = 16;

/// Uploads and fetches go by their places in the record.
pub struct Comparer<'a, 't> {
    pub op: Op,
    pub record: &'a ResultRecord,
    pub traces: Option<&'t Traces<'a>>,
    depth: Option<usize>,
    /// The uploads that kernels read as data, with the second vector of a product left out.
    pub data: Vec<usize>,
}

/// Some fetches, read as one claim about some uploads.
pub struct Compared {
    pub comparison: Comparison,
    pub fetches: Vec<usize>,
    pub uploads: Vec<usize>,
}

impl Compared {
    pub fn is_right(&self) -> bool {
        matches!(self.comparison, Comparison::Right(_))
    }

    pub fn is_related(&self) -> bool {
        !matches!(self.comparison, Comparison::Unrelated)
    }

    pub fn doubted(self, why: impl Into<String>) -> Compared {
        Compared { comparison: Comparison::Unknown(why.into()), ..self }
    }
}

impl<'a, 't> Comparer<'a, 't> {
    pub fn new(
        op: Op,
        record: &'a ResultRecord,
        traces: Option<&'t Traces<'a>>,
        depth: Option<usize>,
    ) -> Self {
        let uploads = record.uploads.iter().positions(|it| it.is_data && it.was_read);
        let data = uploads.unique_by(|&index| record.uploads[index].inputs.start).collect();
        Comparer { op, record, traces, depth, data }
    }

    /// The best that can be said of the fetches. A doubt outweighs a conviction.
    pub fn compare(&self, fetches: &[usize]) -> Option<Compared> {
        let mut failures = Vec::new();
        for uploads in self.sources_of(fetches) {
            let compared = self.compare_with(uploads, fetches);
            if compared.is_right() {
                return Some(compared);
            }
            failures.push(compared);
        }
        failures
            .into_iter()
            .min_by_key(|it| (!it.is_related(), matches!(it.comparison, Comparison::Wrong(_))))
    }

    pub fn compare_with(&self, uploads: Vec<usize>, fetches: &[usize]) -> Compared {
        let (data, mut claim) = (self.data_set(&uploads), self.claim(fetches));
        if let Some(first) = self.model_of_result(&uploads, claim.all.len()) {
            claim.all = Cow::Owned(without_padding(first, &claim.all).into_owned());
        }
        let comparison = match data.compare(self.op, &claim) {
            right @ Comparison::Right(_) => right,
            whole => self
                .compare_with_prefixes(&data, &claim, &whole)
                .or_else(|| data.compare_side_by_side(self.op, &claim.all))
                .unwrap_or(whole),
        };
        Compared { comparison, fetches: fetches.into(), uploads }
    }

    /// The upload that a result of `len` values lies like, padding and all.
    pub fn model_of_result(&self, uploads: &[usize], len: usize) -> Option<&'a Upload> {
        let first = &self.record.uploads[*uploads.first()?];
        (self.op.is_elementwise() && len == first.values.len()).then_some(first)
    }

    /// Zeros may pad the data. And a program that fetches several results may sweep over lengths.
    fn compare_with_prefixes(
        &self,
        data: &DataSet,
        claim: &Claim,
        whole: &Comparison,
    ) -> Option<Comparison> {
        let last_value = (0..data.len()).rfind(|&at| data.columns[0].get(at).bits() != 0);
        let unpadded = last_value.map_or(1, |at| at + 1);
        let may_sweep = self.record.fetches.len() > 1 && counts_inputs(Some(self.op));
        let shorter = if may_sweep { 1 } else { unpadded }..data.len();
        let of_array = self.op.is_elementwise().then_some(claim.all.len());
        let mut lengths =
            data.hints().integers.into_iter().chain(of_array).filter(|len| shorter.contains(len));
        lengths.find_map(|len| match data.first(len).compare(self.op, claim) {
            right @ Comparison::Right(_) => Some(right),
            other => (len >= unpadded && matches!(whole, Comparison::Unrelated)).then_some(other),
        })
    }

    /// The lists of uploads that the fetches may be made from, the likeliest first.
    fn sources_of(&self, fetches: &[usize]) -> Vec<Vec<usize>> {
        let own = || fetches.iter().map(|&index| &self.record.fetches[index]);
        let earlier = own().map(|fetch| fetch.lengths.len()).max().unwrap_or(0);
        let mut all = self.data.iter().copied().filter(|&index| index < earlier).collect_vec();
        let arrives = |&upload: &usize| self.traces.is_some_and(|it| it.arrives(upload, fetches));
        let is_traced = all.iter().any(arrives);
        all.retain(|upload| !is_traced || arrives(upload));

        // Equal chunks that pass through one buffer are one upload, taken several times.
        let taken = own().flat_map(|it| &it.taken).copied().filter(|it| all.contains(it)).collect();
        let singly = all.iter().rev().take(MAX_CANDIDATES).map(|&index| vec![index]);
        let lists = match fetches {
            [_] if is_traced => [all.clone(), taken].into_iter().chain(singly).collect(),
            [_] => [taken].into_iter().chain(singly).collect(),
            _ => vec![all.clone(), taken],
        };
        lists.into_iter().filter(|list| self.can_be_joined(list)).unique().collect()
    }

    pub fn can_be_joined(&self, uploads: &[usize]) -> bool {
        let values = uploads.iter().map(|&index| &self.record.uploads[index].values);
        values.clone().map(|it| it.ty).all_equal()
            && (1..=Dataflow::MAX_INPUTS).contains(&values.map(Column::len).sum())
    }

    /// The second vector of a product. A kernel that was given one may have failed to read it.
    pub fn partner(&self, index: usize) -> Option<&'a Upload> {
        let uploads = &self.record.uploads;
        let others = uploads
            .iter()
            .enumerate()
            .filter(|&(at, it)| at != index && it.inputs == uploads[index].inputs);
        others.min_by_key(|&(at, it)| (!it.was_read, at < index)).map(|(_, it)| it)
    }

    pub fn data_set(&self, indices: &[usize]) -> DataSet<'a> {
        let all = &self.record.uploads;
        let first = indices.iter().map(|&index| &all[index]).collect_vec();
        let second =
            indices.iter().map(|&index| self.partner(index).unwrap_or(&all[index])).collect_vec();
        let vectors = &[first, second][..self.op.inputs()];
        let values = |parts: &Vec<&'a Upload>| {
            joined(
                parts
                    .iter()
                    .zip(&vectors[0])
                    .map(|(own, first)| without_padding(first, &own.values)),
            )
        };
        // A layer norm's gain may be as long as its data.
        let is_beside =
            |it: &&Upload| it.sizes == all[indices[0]].sizes && it.region != all[indices[0]].region;
        let others = self.data.iter().map(|&it| &all[it]).filter(is_beside).map(|it| &it.values);
        DataSet {
            name: quoted_list(vectors.iter().flatten().map(|it| &it.name).unique()),
            columns: vectors.iter().map(values).collect(),
            launches: vectors[0].iter().flat_map(|it| &it.sizes).take(1 << 10).collect(),
            parameters: self.record.parameters.iter().rev().chain(others).collect(),
            depth: self.depth,
            along: self.record.along,
        }
    }

    /// Of those fetches that have the last one's type.
    pub fn claim(&self, fetches: &[usize]) -> Claim<'a> {
        let mut own = fetches.iter().map(|&index| &self.record.fetches[index]).collect_vec();
        let ty = own[own.len() - 1].fetched.values.ty;
        own.retain(|it| it.fetched.values.ty == ty);
        let chosen = |choose: fn(&Fetch) -> Column| {
            joined(own.iter().map(|it| Cow::Owned(choose(it)))).into_owned()
        };
        let mut partials = vec![chosen(|it| it.inner.clone().unwrap_or_else(|| it.fetched.used()))];
        // A constant among them counts if the host reads it, and otherwise may be padding.
        if own.iter().any(|it| it.is_read.is_empty()) || !counts_inputs(Some(self.op)) {
            partials.insert(0, chosen(|it| it.fetched.data()));
        }
        let all = joined(own.iter().map(|it| Cow::Borrowed(&it.fetched.values)));
        Claim { all, partials, is_partly_read: own.iter().any(|it| it.is_partly_read) }
    }
}

/// `values` lie as the upload's do.
fn without_padding<'a>(upload: &Upload, values: &'a Column) -> Cow<'a, Column> {
    if upload.padded_rows.is_none() {
        return Cow::Borrowed(values);
    }
    let kept = values.values().enumerate().filter(|&(at, _)| !upload.is_padding(at));
    Cow::Owned(Column::new(values.ty, kept.map(|(_, value)| value)))
}

/// One or more columns of one type, end to end.
fn joined<'a>(columns: impl Iterator<Item = Cow<'a, Column>>) -> Cow<'a, Column> {
    let join = |mut all: Cow<'a, Column>, next: Cow<Column>| {
        all.to_mut().bytes.extend(&next.bytes);
        all
    };
    columns.reduce(join).expect("there is a column")
}
