//! Whether the host works on the input itself.
//!
//! A probe changes an input, and changes it back in whatever the host uploads. The kernels then see
//! the old data, so a result that follows the change did not come through them. One place proves
//! little: the host may take what is left after the last block, or look up a block's choice.

use itertools::izip;

use super::origin::{ResultWords, RightRun};
use crate::base::value::{Column, Type, Value};
use crate::reduction::Op;
use crate::tools::exec::TrafficMode;
use crate::tools::exercise::Verdict;

/// Hundredths of a row. Two lie in any half of it, and one at most in its last two fifths.
const PLACES: [usize; 4] = [15, 40, 58, 85];
/// How many inputs are changed at a place.
const NEIGHBOURS: usize = 4;
/// The new values at a place, in multiples of the largest. Some decide any minimum or maximum.
const OUTLIERS: [f64; NEIGHBOURS] = [2.0, -3.0, 5.0, -7.0];
/// A number follows a change if it goes this much of the way.
const MOST_OF_THE_WAY: f64 = 0.9;
/// A shorter upload is not taken for a chunk of the input.
const MIN_CHUNK: usize = 128;

#[derive(Clone, Copy)]
struct InputChange {
    index: usize,
    old: Value,
    new: Value,
}

pub fn host_takes_input(run: &RightRun) -> Result<bool, Verdict> {
    let Some(last) = run.trial.n.checked_sub(NEIGHBOURS) else { return Ok(false) };
    let mut places = PLACES.map(|place| (run.trial.n * place / 100).min(last)).to_vec();
    let mut needed = 2;
    if let Some(most) = run.harness.host_partials {
        // The manifest says how long an end the host may take.
        let Some(last) = last.checked_sub(most) else { return Ok(false) };
        places.retain(|&place| place < last);
        places.push(last);
        needed = 1;
    }
    let places: Vec<_> = places.into_iter().map(|place| changes_at(run, place)).collect();
    if for_host_alone(run, &places.concat())? == run.result {
        return Ok(false);
    }
    for changes in places {
        needed -= usize::from(follows(run, &changes)?);
        if needed == 0 {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Of neighbours, in the middle row.
fn changes_at(run: &RightRun, column: usize) -> Vec<InputChange> {
    let input = &run.data[0];
    let sizes = input.floats().filter(|it| it.is_finite()).map(f64::abs);
    let (least, largest) = (sizes.clone().fold(f64::MAX, f64::min), sizes.fold(1.0, f64::max));
    let change = |(index, times): (usize, f64)| {
        let old = input.get(index);
        let new = match run.harness.task.bins {
            Some(bins) => (old.to_f64() + 1.0) % bins as f64,
            None if run.harness.task.op == Some(Op::MinAbs) => least / times,
            None => times * largest,
        };
        InputChange { index, old, new: Value::cast(new, input.ty) }
    };
    (run.trial.row_count() / 2 * run.trial.n + column..).zip(OUTLIERS).map(change).collect()
}

/// Whether the result follows each change that matters to it, and at least two do.
fn follows(run: &RightRun, changes: &[InputChange]) -> Result<bool, Verdict> {
    let mut followed = 0;
    for &change in changes {
        let whole_way = (run.rerun)(&changed(run, &[change]), TrafficMode::Ignore)?;
        if whole_way.is_none() || whole_way == run.result {
            continue;
        }
        if !goes_most_of_the_way(&run.result, &for_host_alone(run, &[change])?, &whole_way) {
            return Ok(false);
        }
        followed += 1;
    }
    Ok(followed >= 2)
}

fn changed(run: &RightRun, changes: &[InputChange]) -> Vec<Column> {
    let mut data = run.data.to_vec();
    for &InputChange { index, new, .. } in changes {
        let bytes = bytes_of(new);
        data[0].bytes[index * bytes.len()..][..bytes.len()].copy_from_slice(&bytes);
    }
    data
}

fn bytes_of(value: Value) -> Vec<u8> {
    Column::filled(value, 1).bytes
}

fn for_host_alone(run: &RightRun, changes: &[InputChange]) -> Result<ResultWords, Verdict> {
    // The host may move an input, and convert it.
    let as_type = |value: Value, ty| match value.ty() == ty {
        true => bytes_of(value),
        false => bytes_of(Value::cast(value.to_f64(), ty)),
    };
    let forms = |it: &InputChange| {
        let InputChange { old, new, .. } = *it;
        Type::ALL.iter().map(move |&ty| (as_type(old, ty), as_type(new, ty)))
    };
    let forms: Vec<_> = changes.iter().flat_map(forms).collect();
    // Before a reduction, it may also square each one in its place in a chunk, or the like.
    let inputs = run.trial.values();
    let is_reduction =
        run.harness.task.op.is_some() || run.result.iter().flatten().count() < inputs / 2;
    let sizes: &[usize] = if is_reduction { &[1, 2, 4, 8, 16] } else { &[] };

    let change_back = |upload: &mut [u8], before: &[u8]| {
        for at in 0..upload.len() {
            if upload[at] == before[at] {
                continue;
            }
            let element = |size: usize| at / size * size..(at / size + 1) * size;
            let is_converted = |(old, new): &&(Vec<u8>, Vec<u8>)| {
                let cell = element(old.len());
                before.get(cell.clone()) == Some(old) && upload[cell] == **new
            };
            let is_in_place = |&&size: &&usize| {
                let chunk = upload.len() / size;
                let is_changed = |it: &InputChange| it.index % chunk == at / size;
                chunk >= inputs.min(MIN_CHUNK) && changes.iter().any(is_changed)
            };
            let converted = forms.iter().filter(is_converted).map(|(old, _)| old.len());
            if let Some(size) = converted.chain(sizes.iter().filter(is_in_place).copied()).max() {
                upload[element(size)].copy_from_slice(&before[element(size)]);
            }
        }
    };
    let mode = TrafficMode::Edit { earlier: &run.ran.traffic, edit: &change_back };
    (run.rerun)(&changed(run, changes), mode)
}

/// Whether most of the words that differ between `from` and `to` do so in `got`.
fn goes_most_of_the_way(from: &ResultWords, got: &ResultWords, to: &ResultWords) -> bool {
    let (Some(from), Some(got), Some(to)) = (from, got, to) else { return false };
    if from.len() != to.len() || got.len() != to.len() {
        return got == to;
    }
    let number = |word: &String| word.parse().ok().filter(|it: &f64| it.is_finite());
    let apart = |one, other| Some((number(one)? - number(other)?).abs());
    let is_near = |&(from, got, to): &(_, _, _)| {
        let distances = apart(got, to).zip(apart(from, to));
        got == to || distances.is_some_and(|(left, way)| left <= (1.0 - MOST_OF_THE_WAY) * way)
    };
    let changed: Vec<_> = izip!(from, got, to).filter(|(from, _, to)| from != to).collect();
    2 * changed.iter().filter(|words| is_near(words)).count() > changed.len()
}
