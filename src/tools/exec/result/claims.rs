//! Decides from all of a program's fetches whether its result is right.
//!
//! A program may run several kernels on one array or one kernel on several, fetch a result in
//! parts, and fetch other things besides. Each fetch that may be the result is a *claim*. The
//! result is right only if:
//!
//! 1. some claim is right, by itself or together with the other parts;
//! 2. each other claim is a step on the way, another statistic, or nothing like the result;
//! 3. the right claims agree on how the data lies;
//! 4. between them they cover all the data.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::fetches::Fetch;
use super::lineage::Suspect;
use super::readings::Comparison;
use super::record::Upload;
use super::sources::{Compared, Comparer};
use super::statistics::OtherStatistic;
use crate::engine::checkers::Combine;
use crate::reduction::Op;

/// Each costs several references, so no more are looked at.
const MAX_FAILURES: usize = 16;

#[derive(Default)]
struct SortedClaims {
    right: Vec<Compared>,
    others: Vec<(OtherStatistic, Compared)>,
    failed: Vec<Compared>,
}

impl<'a> Comparer<'a, '_> {
    pub fn verdict(&self) -> Compared {
        let about_nothing =
            |comparison| Compared { comparison, fetches: Vec::new(), uploads: Vec::new() };
        let unknown = |why: &str| about_nothing(Comparison::Unknown(why.into()));
        if self.record.is_incomplete {
            return unknown("the program moves more data than can be kept");
        } else if self.data.is_empty() {
            return unknown(
                "no kernel read an array of numbers that the host or a kernel had filled with \
                    more than zeros",
            );
        }
        let Some(decided) = self.decide() else { return about_nothing(Comparison::Unrelated) };
        let Compared { comparison, uploads, .. } = &decided;
        if self.op.inputs() == 2 && self.partner(uploads[0]).is_none() {
            return unknown("the launch has only one array that could be a vector of the product");
        } else if matches!(comparison, Comparison::Right(_)) && self.counts_bytes(uploads[0]) {
            return unknown(
                "a launch is told of as many values as the host uploads bytes: a copy counts bytes",
            );
        } else if !matches!(comparison, Comparison::Wrong(_)) {
            return decided;
        }
        let (uploads, fetches) = self.ends(&decided);
        if uploads.iter().any(|upload| upload.is_patched) {
            unknown("the host changes a part of the data between launches")
        } else if uploads.iter().any(|upload| upload.padded_rows.is_some()) {
            unknown("it does not match the data, whose rows seem to be padded")
        } else if self.record.has_unfollowed_data {
            unknown("it does not match the longest array alone, and a kernel reads others too")
        } else if fetches.iter().any(|fetch| !fetch.is_typed) {
            unknown("what the host fetches is not declared as an array of numbers")
        } else {
            decided
        }
    }

    /// What a wrong verdict's values were made from.
    pub fn suspect(&self, verdict: &Compared) -> Option<Suspect<'a>> {
        let (uploads, fetches) = self.ends(verdict);
        let is_wrong = matches!(verdict.comparison, Comparison::Wrong(_));
        is_wrong.then(|| Suspect::of_value(self.record, &uploads, fetches))
    }

    fn ends(&self, compared: &Compared) -> (Vec<&'a Upload>, Vec<&'a Fetch>) {
        (
            compared.uploads.iter().map(|&index| self.upload(index)).collect(),
            compared.fetches.iter().map(|&index| self.fetch(index)).collect(),
        )
    }

    /// Whether an upload seems to have been given a count of elements for its size.
    fn counts_bytes(&self, index: usize) -> bool {
        let upload = self.upload(index);
        upload.is_told(upload.values.bytes.len())
            && !upload.is_told(upload.values.len())
            && upload.is_read_past_its_end
    }

    fn upload(&self, index: usize) -> &'a Upload {
        &self.record.uploads[index]
    }

    fn fetch(&self, index: usize) -> &'a Fetch {
        &self.record.fetches[index]
    }

    /// The claim that settles it.
    fn decide(&self) -> Option<Compared> {
        let claims = self.claims();
        let together = self.as_parts(&claims).filter(Compared::is_related);
        if together.as_ref().is_some_and(Compared::is_right) {
            return Some(self.covering(together.into_iter().collect()));
        }
        let SortedClaims { right, others, mut failed } = self.sorted(&claims);
        // Parts that are known not to overlap fail as one.
        let are_parts = together.is_some() && self.traces.is_some_and(|it| it.are_known());
        if !failed.is_empty() && (right.is_empty() || are_parts) {
            return together.filter(|_| others.is_empty()).or(failed.pop());
        } else if right.is_empty() {
            return self.by_other_statistics(others);
        }
        let attempt = failed.into_iter().rev().find_map(|failed| self.as_attempt(failed, &right));
        Some(attempt.unwrap_or_else(|| self.covering(right)))
    }

    /// The fetches that carry inputs, and those that would if a kernel had not failed to write them.
    fn claims(&self) -> Vec<usize> {
        let all = &self.record.fetches;
        let with_data =
            all.iter().filter(|it| it.fetched.has_data() || it.inner.is_some()).collect_vec();
        let is_like_a_result = |own: &Fetch| {
            let ty = own.fetched.values.ty;
            let has_new_work = with_data.iter().all(|it| it.launch != own.launch);
            with_data.iter().any(|it| {
                std::ptr::eq(*it, own)
                    || has_new_work
                        && it.fetched.values.ty == ty
                        && (ty.is_float() || are_twins(it, own))
            })
        };
        // An index that a branch chose carries no input.
        let takes_any = with_data.is_empty() || self.op.is_index();
        all.iter().positions(|it| !it.is_input && (takes_any || is_like_a_result(it))).collect()
    }

    /// All the claims as one, if each may have only a share of the inputs.
    fn as_parts(&self, claims: &[usize]) -> Option<Compared> {
        let mut outer =
            claims.iter().copied().filter(|&it| self.fetch(it).inner.is_none()).collect_vec();
        let has_chunks = self.data.iter().any(|&it| self.chunks_of(it).is_some());
        if outer.len() < 2 || !(has_chunks || self.traces.is_none_or(|it| it.may_be_parts(&outer)))
        {
            return None;
        }
        if outer.iter().any(|&it| !self.fetch(it).is_read.is_empty()) {
            outer.retain(|&it| !self.fetch(it).is_read.is_empty());
        }
        // Chunks come back as they went. The parts of one array may be fetched in any order.
        let mut orders = vec![outer.clone()];
        if outer.iter().map(|&it| self.fetch(it).region).all_equal() {
            outer.sort_by_key(|&it| self.fetch(it).start);
            orders.insert(usize::from(has_chunks), outer);
        }
        let compared = orders.iter().dedup().filter_map(|order| self.compare(order));
        compared.find_or_first(Compared::is_right)
    }

    fn sorted(&self, claims: &[usize]) -> SortedClaims {
        let mut sorted = SortedClaims::default();
        for compared in claims.iter().filter_map(|&fetch| self.compare(&[fetch])) {
            let statistic = || {
                let is_array = self.op.is_elementwise()
                    && self.fetch(compared.fetches[0]).fetched.values.len() > 1;
                let claim = Some(&compared.fetches).filter(|_| !is_array)?;
                self.data_set(&compared.uploads).other_statistic(self.op, &self.claim(claim))
            };
            if compared.is_right() {
                sorted.right.push(compared);
            } else if let Some(statistic) = statistic() {
                sorted.others.push((statistic, compared));
            } else if compared.is_related() && self.fetch(compared.fetches[0]).inner.is_none() {
                sorted.failed.push(compared);
                if sorted.failed.len() == MAX_FAILURES {
                    break;
                }
            }
        }
        sorted
    }

    /// Where nothing is right, and nothing is unexplained.
    fn by_other_statistics(&self, mut others: Vec<(OtherStatistic, Compared)>) -> Option<Compared> {
        let claims = others.iter().map(|(_, it)| self.claim(&it.fetches)).collect_vec();
        let (statistic, last) = others.pop()?;
        let why = format!(
            "the host fetches the {} of the data, and not its {}",
            statistic.name(),
            self.op
        );
        Some(match self.data_set(&last.uploads).compare_moments(self.op, &claims) {
            Some(comparison) => Compared { comparison, ..last },
            None if statistic.leads_to(self.op) => last.doubted(why),
            None => last,
        })
    }

    /// Beside a right result, a claim that fails is wrong if it is plainly another try at it, and a
    /// doubt if it may be.
    fn as_attempt(&self, failed: Compared, right: &[Compared]) -> Option<Compared> {
        let own = self.fetch(failed.fetches[0]);
        let values = &own.fetched.values;
        let models = right.iter().map(|it| self.fetch(it.fetches[0]));
        let alike = models.filter(|it| it.fetched.values.ty == values.ty).collect_vec();
        // An array may be fetched on its way to being right.
        let is_draft = |model: &Fetch| {
            self.op.is_elementwise() && own.place != model.place && own.launch < model.launch
        };
        let only_adds = self.op.combine() == Combine::Sum
            && self.traces.is_some_and(|it| it.only_adds(failed.fetches[0]));
        if alike.iter().any(|model| (only_adds || are_twins(model, own)) && !is_draft(model)) {
            return Some(failed);
        }
        let line = own.place.span.as_ref().map_or(0, |span| span.line);
        let why = format!(
            "one result is right, but what the host gets on line {line} is not the {}, nor any \
                usual statistic",
            self.op
        );
        alike.iter().any(|it| it.fetched.values.len() >= values.len()).then(|| failed.doubted(why))
    }

    /// The uploads to different parts of this one's array, if there are several. Some may be unread.
    fn chunks_of(&self, index: usize) -> Option<Vec<usize>> {
        let is_chunk = |it: &Upload| it.is_data && it.region == self.upload(index).region;
        let chunks = self.record.uploads.iter().positions(is_chunk).collect_vec();
        let are_apart = chunks.iter().map(|&it| self.upload(it).runs[0].start).all_unique();
        (chunks.len() > 1 && are_apart && self.can_be_joined(&chunks)).then_some(chunks)
    }

    /// The last of the right claims, if they agree and account for all the data.
    fn covering(&self, mut right: Vec<Compared>) -> Compared {
        let last = right.pop().expect("one is right");
        if let Some(other) = right.iter().find_map(|other| self.disagreement(other, &last)) {
            return last.doubted(other);
        }
        let covered: BTreeSet<usize> =
            right.iter().chain([&last]).flat_map(|it| it.uploads.clone()).collect();
        if let Some(chunks) = self.chunks_of(last.uploads[0])
            && let Some(&missed) = chunks.iter().find(|it| !covered.contains(it))
        {
            let fetches = (0..self.record.fetches.len()).collect_vec();
            return match self.traces.is_some_and(|it| it.arrives(missed, &fetches)) {
                true => {
                    last.doubted("the host reads the results of only some of the data's chunks")
                }
                false => self.compare_with(chunks, &last.fetches),
            };
        }
        // A shorter array that comes later is made from results, and a layer norm's gain is no data.
        let is_missed = |&index: &usize| {
            let own = &self.upload(index).values;
            let stands_for = |&it: &usize| {
                self.upload(it).values == *own
                    || it < index && own.len() < self.upload(it).values.len()
            };
            self.op != Op::Layernorm && !covered.contains(&index) && !covered.iter().any(stands_for)
        };
        match self.data.iter().copied().find(is_missed).map(|missed| &self.upload(missed).name) {
            Some(name) => last.doubted(format!(
                "one result is right, but a kernel also reads \
                data in `{name}` whose {} the host never fetches",
                self.op
            )),
            None => last,
        }
    }

    /// Two tries at one result may each be right only for another shape of the data.
    fn disagreement(&self, first: &Compared, second: &Compared) -> Option<String> {
        let (Comparison::Right(one), Comparison::Right(other)) =
            (&first.comparison, &second.comparison)
        else {
            return None;
        };
        let is_retry = first.uploads == second.uploads
            && are_twins(self.fetch(first.fetches[0]), self.fetch(second.fetches[0]))
            && one.result.values.len() == other.result.values.len();
        let is_same_size = one.layout.size.count() == other.layout.size.count();
        (is_retry
            && is_same_size
            && one.layout != other.layout
            && !one.reference.accepts(&other.result))
        .then(|| {
            "two results of the same data differ, and each is right for another shape of it".into()
        })
    }
}

/// Whether they come from one array, or from one call in a loop.
fn are_twins(one: &Fetch, other: &Fetch) -> bool {
    one.region == other.region || one.place == other.place
}
