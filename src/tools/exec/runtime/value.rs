//! Compares what the host fetched with the right answer for what it uploaded.
//!
//! The host may use one value of several, or finish the reduction itself. So a result is doubted
//! only if no way of reading the fetches is right, and only in a program with one set of data.

use super::inputs::{Fetch, Inputs, Upload};
use crate::base::value::{Column, Value};
use crate::engine::checkers::Combine;
use crate::reduction::reference::Rules;
use crate::reduction::{Answer, Computation, Op, Reference, fold, fold_indices};

pub enum ValueCheck {
    Right(Answer),
    /// The likeliest reading, which is wrong unless the kernel's own roundings excuse it.
    Doubted {
        reference: Box<Reference>,
        result: Answer,
        fetch: usize,
    },
}

/// `None` if nothing can be said.
pub fn check(op: Op, inputs: &Inputs) -> Option<ValueCheck> {
    let data: Vec<&Upload> = inputs.uploads.iter().filter(|upload| upload.is_data).collect();
    let is_like_first = |own: &&Upload| {
        !own.is_patched && own.inputs == data[0].inputs && own.values.ty == data[0].values.ty
    };
    let is_one_set = data.len() == op.inputs() && data.iter().all(is_like_first);
    let is_legible = inputs.fetches.iter().all(|fetch| fetch.is_typed || !fetch.fetched.has_data());
    // A histogram's bins may be mapped in any way, and the host usually finishes a variance.
    let is_comparable = !matches!(op.combine(), Combine::Histogram | Combine::Blend);
    if !is_comparable || !is_one_set || !is_legible || inputs.has_unfollowed_data {
        return None;
    }
    let columns: Vec<Column> = data.iter().map(|upload| upload.values.clone()).collect();
    let n = columns[0].len();
    let suits = |fetch: &Fetch| {
        let values = &fetch.fetched.values;
        let are_indices =
            || !values.ty.is_float() && values.floats().all(|at| (0.0..n as f64).contains(&at));
        fetch.is_typed
            && (!op.is_index() || are_indices())
            && (!op.is_elementwise() || values.len() == n)
    };
    let fetches: Vec<(usize, &Fetch)> =
        inputs.fetches.iter().enumerate().filter(|(_, fetch)| suits(fetch)).collect();
    let &(index, last) =
        fetches.iter().rfind(|(_, fetch)| fetch.fetched.has_data()).or(fetches.last())?;
    let last = &last.fetched;
    let ty = last.values.ty;
    let rules = Rules { result: ty, depth: n, nan_may_vanish: true };
    let reference = Computation::of(op).reference(&columns, (n as u32).into(), rules).ok()?;
    let wanted = reference.answer.clone()?;

    let finish = |parts: &Column| -> Option<Answer> {
        let value: Value = if op.is_elementwise() {
            return Some(Answer { values: parts.clone(), shape: wanted.shape.clone() });
        } else if op.is_index() {
            fold_indices(op, parts, &columns[0])?
        } else {
            fold(op, parts)?
        };
        Some(value.into())
    };
    let all = || fetches.iter().map(|(_, fetch)| &fetch.fetched);
    let alike = all().filter(|fetched| fetched.values.ty == ty);
    let together = Column { ty, bytes: alike.flat_map(|fetched| fetched.data().bytes).collect() };
    let parts =
        all().flat_map(|fetched| [fetched.values.clone(), fetched.data()]).chain([together]);
    let singles = all().flat_map(|fetched| fetched.values.values()).map(Answer::from);
    if parts
        .filter_map(|parts| finish(&parts))
        .chain(singles)
        .any(|reading| reference.accepts(&reading))
    {
        return Some(ValueCheck::Right(wanted));
    }
    // Equal chunks of a larger array may have passed through one buffer, and rows are not known.
    if data[0].is_reloaded || op.is_by_row() {
        return None;
    }
    let is_plain = op.is_elementwise() || op.is_index() || !last.has_data();
    let result = finish(&if is_plain { last.values.clone() } else { last.data() })?;
    Some(ValueCheck::Doubted { reference: Box::new(reference), result, fetch: index })
}
