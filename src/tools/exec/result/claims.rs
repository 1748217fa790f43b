//! Decides which fetches claim to be the result, and of which data.
//!
//! A program may run several kernels on one array or one kernel on several, fetch a result in parts, and
//! fetch other things besides. Its result is right if each array that it reduces has a right claim, and no
//! other claim looks like a failed attempt at the same thing.

use std::borrow::Cow;
use std::collections::BTreeSet;

use itertools::Itertools;

use super::counts_inputs;
use super::lineage::{Suspect, Traces};
use super::readings::{Claim, Comparison, DataSet};
use super::record::{Fetch, ResultRecord, Upload};
use crate::base::value::Column;
use crate::base::words::quoted_list;
use crate::engine::checkers::{Combine, Dataflow};
use crate::reduction::Op;

/// The most uploads that one fetch is compared with singly, if lineage cannot say which made it.
const MAX_CANDIDATES: usize = 16;
/// A fetch this short may be several statistics side by side.
const MAX_STATISTICS: usize = 8;

pub struct Claims<'a, 't> {
    op: Op,
    record: &'a ResultRecord,
    traces: Option<&'t Traces<'a>>,
    depth: Option<usize>,
    /// The uploads that kernels read as data, with the second vector of a product left out.
    data: Vec<usize>,
}

/// Some fetches, read as one claim about some uploads.
struct Compared {
    comparison: Comparison,
    fetches: Vec<usize>,
    uploads: Vec<usize>,
}

impl<'a, 't> Claims<'a, 't> {
    pub fn new(
        op: Op,
        record: &'a ResultRecord,
        traces: Option<&'t Traces<'a>>,
        depth: Option<usize>,
    ) -> Self {
        let uploads = record.uploads.iter().positions(|it| it.is_data && it.was_read);
        let data = uploads.unique_by(|&index| record.uploads[index].inputs.start).collect();
        Claims { op, record, traces, depth, data }
    }

    /// A wrong one comes with what it was made from.
    pub fn verdict(&self) -> (Comparison, Option<Suspect<'a>>) {
        let unknown = |why: &str| (Comparison::Unknown(why.into()), None);
        if self.record.is_incomplete {
            return unknown("the program moves more data than can be kept");
        }
        if self.data.is_empty() {
            return unknown(
                "no kernel read an array of numbers that could be the data: one that the host or a kernel has filled, with more than zeros",
            );
        }
        let Some(Compared { comparison, fetches, uploads }) = self.decide() else {
            return (Comparison::Unrelated, None);
        };
        if !matches!(comparison, Comparison::Wrong(_)) {
            return (comparison, None);
        }
        let own: Vec<&Upload> = uploads.iter().map(|&index| &self.record.uploads[index]).collect();
        let fetches: Vec<&Fetch> =
            fetches.iter().map(|&index| &self.record.fetches[index]).collect();
        if own.iter().any(|upload| upload.is_patched) {
            unknown("the host changes a part of the data between launches")
        } else if self.record.has_unfollowed_data {
            unknown("it does not match the longest array alone, and a kernel reads others too")
        } else if fetches.iter().any(|fetch| !fetch.is_typed) {
            unknown("no kernel takes what the host fetches as an array of numbers")
        } else if self.op.inputs() == 2 && self.partner(uploads[0]).is_none() {
            unknown("the launch has only one array that could be a vector of the product")
        } else {
            (comparison, Some(Suspect::of_value(self.record, &own, fetches)))
        }
    }

    fn decide(&self) -> Option<Compared> {
        let all = &self.record.fetches;
        let has_data = |fetch: &Fetch| fetch.fetched.has_data() || fetch.inner.is_some();
        let any_has_data = all.iter().any(has_data);
        // An index that a branch chose carries no input.
        let is_claim = |fetch: &Fetch| {
            (has_data(fetch) || !any_has_data || self.op.is_index()) && !fetch.is_input
        };
        let fetches: Vec<usize> = all.iter().positions(is_claim).collect();
        let outer = fetches.iter().copied().filter(|&at| all[at].inner.is_none()).collect_vec();
        let are_parts = outer.len() > 1 && self.traces.is_none_or(|it| it.may_be_parts(&outer));
        let together = are_parts.then(|| self.compare(&outer)).flatten();
        if together.as_ref().is_some_and(Compared::is_right) {
            return together.map(|right| self.covering(vec![right]));
        }

        let (mut right, mut failed, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for &fetch in &fetches {
            let Some(compared) = self.compare(&[fetch]) else { continue };
            if compared.is_right() {
                right.push(compared);
            } else if let Some(statistic) = self.other_statistic(&compared) {
                others.push((statistic, compared));
            } else if all[fetch].inner.is_none()
                && !matches!(compared.comparison, Comparison::Unrelated)
            {
                failed.push(compared);
            }
            if failed.len() > MAX_CANDIDATES {
                break;
            }
        }
        if right.is_empty()
            || (!failed.is_empty()
                && together.is_some()
                && self.traces.is_some_and(|it| it.are_known()))
        {
            let related = together.filter(|it| !matches!(it.comparison, Comparison::Unrelated));
            return match related
                .filter(|_| others.is_empty() && !failed.is_empty())
                .or(failed.pop())
            {
                Some(failed) => Some(failed),
                None => self.by_other_statistics(others),
            };
        }
        let attempt = failed.into_iter().rev().find_map(|failed| self.as_attempt(failed, &right));
        Some(attempt.unwrap_or_else(|| self.covering(right)))
    }

    /// Where nothing is right, and nothing is unexplained.
    fn by_other_statistics(&self, mut others: Vec<((&str, bool), Compared)>) -> Option<Compared> {
        let claims =
            others.iter().map(|((name, _), it)| (*name, self.claim(&it.fetches))).collect_vec();
        let moments = claims.iter().map(|(name, claim)| (*name, claim)).collect_vec();
        let ((name, may_be_finished), mut last) = others.pop()?;
        if let Some(right) = self.data_set(&last.uploads).compare_moments(self.op, &moments) {
            last.comparison = right;
        } else if may_be_finished {
            let why = format!("the host fetches the {name} of the data, and not its {}", self.op);
            last.comparison = Comparison::Unknown(why);
        }
        Some(last)
    }

    /// Beside a right result, a claim that fails is wrong if it is plainly another try at it.
    fn as_attempt(&self, mut failed: Compared, right: &[Compared]) -> Option<Compared> {
        let own = &self.record.fetches[failed.fetches[0]];
        let models = right.iter().map(|it| &self.record.fetches[it.fetches[0]]);
        let values = &own.fetched.values;
        let mut alike = models.filter(|it| it.fetched.values.ty == values.ty).peekable();
        alike.peek()?;
        let is_twin = alike.clone().any(|it| it.region == own.region || it.place == own.place);
        let is_sum = self.op.combine() == Combine::Sum
            && self.traces.is_some_and(|it| it.only_adds(failed.fetches[0]));
        if is_twin || is_sum {
            return Some(failed);
        }
        let line = own.place.span.as_ref().map_or(0, |span| span.line);
        let why = format!(
            "one result is right, but what the host gets on line {line} is not the {}, nor any other statistic that the lab knows",
            self.op
        );
        failed.comparison = Comparison::Unknown(why);
        alike.any(|it| it.fetched.values.len() >= values.len()).then_some(failed)
    }

    /// The last of the right claims, if between them they account for all the data.
    fn covering(&self, mut right: Vec<Compared>) -> Compared {
        let covered: BTreeSet<usize> = right.iter().flat_map(|it| it.uploads.clone()).collect();
        let mut last = right.pop().expect("one is right");
        let upload = |index: usize| &self.record.uploads[index];
        let is_missed = |&index: &usize| {
            // A layer norm's gain may be as long as its data.
            self.op != Op::Layernorm
                && covered.iter().all(|&it| upload(it).values != upload(index).values)
        };
        let Some(missed) = self.data.iter().copied().find(is_missed) else { return last };
        let is_chunk = |&it: &usize| upload(it).region == upload(missed).region;
        let chunks = self.data.iter().copied().filter(is_chunk).collect_vec();
        if chunks.iter().map(|&it| &upload(it).runs).all_unique()
            && last.uploads.iter().all(is_chunk)
        {
            last.comparison = self.data_set(&chunks).compare(self.op, &self.claim(&last.fetches));
            last.uploads = chunks;
        } else {
            let name = &upload(missed).name;
            let why = format!(
                "one result is right, but a kernel also reads data in `{name}` whose {} the host never fetches",
                self.op
            );
            last.comparison = Comparison::Unknown(why);
        }
        last
    }

    /// The best that can be said of some fetches, read as one claim.
    fn compare(&self, fetches: &[usize]) -> Option<Compared> {
        let claim = self.claim(fetches);
        let mut best: Option<Compared> = None;
        for uploads in self.sources_of(fetches) {
            let comparison = self.compare_with(&self.data_set(&uploads), &claim);
            let compared = Compared { comparison, fetches: fetches.into(), uploads };
            if compared.is_right() {
                return Some(compared);
            }
            if best.as_ref().is_none_or(|best| compared.rank() > best.rank()) {
                best = Some(compared);
            }
        }
        best
    }

    fn compare_with(&self, data: &DataSet, claim: &Claim) -> Comparison {
        let whole = data.compare(self.op, claim);
        if matches!(whole, Comparison::Right(_)) {
            return whole;
        }
        // Zeros may pad the data. And a program that fetches several results may sweep over lengths.
        let unpadded =
            (0..data.len()).rfind(|&at| data.columns[0].get(at).bits() != 0).map_or(1, |at| at + 1);
        let least = if self.record.fetches.len() > 1 && counts_inputs(Some(self.op)) {
            1
        } else {
            unpadded
        };
        let lengths = data
            .hints()
            .integers
            .into_iter()
            .chain([claim.all.len()].into_iter().filter(|_| self.op.is_elementwise()));
        let shorter = lengths.filter(|len| (least..data.len()).contains(len));
        let mut comparisons = shorter.map(|len| (len, data.first(len).compare(self.op, claim)));
        let is_better = |(len, it): &(usize, Comparison)| {
            matches!(it, Comparison::Right(_))
                || (*len >= unpadded && matches!(whole, Comparison::Unrelated))
        };
        let better = comparisons.find(is_better).map(|(_, it)| it);
        better.or_else(|| self.among_statistics(data, claim)).unwrap_or(whole)
    }

    /// A few values, of which each is right by itself or is some other statistic.
    fn among_statistics(&self, data: &DataSet, claim: &Claim) -> Option<Comparison> {
        if !(2..=MAX_STATISTICS).contains(&claim.all.len()) || data.along.is_some() {
            return None;
        }
        let singles =
            claim.all.values().map(|value| Claim::of(Column::filled(value, 1))).collect_vec();
        let (mut right, mut moments) = (None, Vec::new());
        for single in &singles {
            match data.compare(self.op, single) {
                found @ Comparison::Right(_) => right = Some(found),
                _ => moments.push((data.other_statistic(self.op, single)?.0, single)),
            }
        }
        right.or_else(|| data.compare_moments(self.op, &moments))
    }

    fn other_statistic(&self, compared: &Compared) -> Option<(&'static str, bool)> {
        if self.op.is_elementwise() && !matches!(compared.comparison, Comparison::Unrelated) {
            return None;
        }
        self.data_set(&compared.uploads).other_statistic(self.op, &self.claim(&compared.fetches))
    }

    /// The lists of uploads that the fetches may be made from, the likeliest first.
    fn sources_of(&self, fetches: &[usize]) -> Vec<Vec<usize>> {
        let own = || fetches.iter().map(|&index| &self.record.fetches[index]);
        let earlier = own().map(|fetch| fetch.lengths.len()).max().unwrap_or(0);
        let mut uploads = self.data.iter().copied().filter(|&index| index < earlier).collect_vec();
        let arrives = |&upload: &usize| self.traces.is_some_and(|it| it.arrives(upload, fetches));
        if uploads.iter().any(arrives) {
            uploads.retain(arrives);
        }
        let taken =
            own().flat_map(|it| &it.taken).copied().filter(|it| uploads.contains(it)).collect_vec();
        let singly = uploads.iter().rev().take(MAX_CANDIDATES).map(|&index| vec![index]);
        let can_be_joined = |list: &Vec<usize>| {
            let values = list.iter().map(|&index| &self.record.uploads[index].values);
            values.clone().map(|it| it.ty).all_equal()
                && (1..=Dataflow::MAX_INPUTS).contains(&values.map(Column::len).sum())
        };
        // Fetches that are read together are of everything, which each upload singly would hide.
        let singly = singly.filter(|_| fetches.len() == 1);
        let is_traced = self.traces.is_some_and(|it| it.are_known());
        let lists = if is_traced || fetches.len() > 1 {
            [uploads.clone(), taken]
        } else {
            [taken, Vec::new()]
        };
        lists.into_iter().chain(singly).filter(can_be_joined).unique().collect()
    }

    fn partner(&self, index: usize) -> Option<&'a Upload> {
        let uploads = &self.record.uploads;
        uploads[index + 1..].iter().find(|it| it.was_read && it.inputs == uploads[index].inputs)
    }

    fn data_set(&self, indices: &[usize]) -> DataSet<'a> {
        let all = &self.record.uploads;
        let first = indices.iter().map(|&index| &all[index]).collect_vec();
        let second =
            indices.iter().map(|&index| self.partner(index).unwrap_or(&all[index])).collect_vec();
        let vectors = &[first, second][..self.op.inputs()];
        let others = self.data.iter().filter(|it| !indices.contains(it)).map(|&it| &all[it].values);
        DataSet {
            name: quoted_list(vectors.iter().flatten().map(|it| &it.name).unique()),
            columns: vectors
                .iter()
                .map(|parts| joined(parts.iter().map(|it| &it.values)))
                .collect(),
            launches: vectors[0].iter().flat_map(|it| &it.sizes).take(1 << 10).collect(),
            parameters: self.record.parameters.iter().rev().chain(others).collect(),
            depth: self.depth,
            along: self.record.along,
        }
    }

    fn claim(&self, fetches: &[usize]) -> Claim<'a> {
        let last = &self.record.fetches[fetches[fetches.len() - 1]];
        let own = fetches.iter().map(|&index| &self.record.fetches[index]);
        let own = own.filter(|it| it.fetched.values.ty == last.fetched.values.ty).collect_vec();
        let all = joined(own.iter().map(|it| &it.fetched.values));
        let chosen = |choose: &dyn Fn(&Fetch) -> Column| {
            joined(own.iter().map(|&it| choose(it)).collect_vec().iter()).into_owned()
        };
        let mut partials =
            vec![chosen(&|it| it.inner.clone().unwrap_or_else(|| it.fetched.used()))];
        // A constant among them counts if the host reads it, and otherwise may be padding.
        if own.iter().any(|it| it.is_read.is_empty()) || !counts_inputs(Some(self.op)) {
            partials.insert(0, chosen(&|it| it.fetched.data()));
        }
        Claim { all, partials, is_partly_read: own.iter().any(|it| it.is_partly_read) }
    }
}

impl Compared {
    fn is_right(&self) -> bool {
        matches!(self.comparison, Comparison::Right(_))
    }

    /// A doubt outweighs a conviction.
    fn rank(&self) -> u8 {
        match self.comparison {
            Comparison::Unrelated => 0,
            Comparison::Wrong(_) => 1,
            Comparison::Unknown(_) | Comparison::Right(_) => 2,
        }
    }
}

/// One or more columns of one type, end to end.
fn joined<'a>(columns: impl Iterator<Item = &'a Column>) -> Cow<'a, Column> {
    let mut columns = columns.map(Cow::Borrowed);
    let first = columns.next().expect("there is a column");
    columns.fold(first, |mut all, next| {
        all.to_mut().bytes.extend(&next.bytes);
        all
    })
}
