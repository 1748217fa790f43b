//! How many bins a histogram kernel has, and which values go in them.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::clues::Clues;
use super::probe;
use crate::base::finding::Kind;
use crate::base::value::Type;
use crate::input::Number;
use crate::reduction::launch::{Case, CaseRun, Extent, LaunchSpec, Param, Role, Start, Steps};
use crate::reduction::limits::MAX_BINS;
use crate::reduction::{Along, Answer, Binning, DataShape};
use crate::tools::check::error::{Result, Unclear};
use crate::tools::check::guess::{Evidence, Guess, When};
use crate::tools::check::names::Words;

const BYTE_VALUES: usize = 256;
/// For a kernel that is told how many there are.
pub const USUAL_BINS: usize = 100;

pub fn settle(clues: &Clues, spec: &mut LaunchSpec) -> Result<Option<Guess>> {
    let request = clues.request;
    let input = clues.such(spec, Param::is_input)[0];
    // A `char` holds any byte, and those above 127 are where its sign matters.
    if spec.params[input].ty == Type::I8 && request.input.is_none() {
        spec.params[input].ty = Type::U8;
    }
    if request.bins.or(request.out_len).is_some() {
        return Ok(None);
    }
    let ty = spec.params[input].ty;
    if ty.is_float() && request.input.is_none() {
        let why = "it bins floats, and it is not clear how";
        let help = "if each value is its own bin's index, give --bins";
        return Err(Unclear::at_any_block(why, help).into());
    }
    let (bins, evidence, reason) = count(clues, spec, ty)?;
    let bins = bins.clamp(1, MAX_BINS);
    *spec = spec.computing(|histogram| histogram.bins = Some(bins));
    if let Some(binning) = (!ty.is_float()).then(|| learn_binning(spec, bins)).flatten() {
        let counted = binning.values().flatten().count();
        let how = format!("{counted} values each go where the kernel puts that value alone");
        let said = format!("{bins}, {reason}; {how}");
        *spec = spec.computing(|histogram| histogram.binning = Some(Arc::new(binning)));
        return Ok(Some(Guess::new("--bins", Evidence::Measured, said)));
    }
    let why = "it does not count each value in the bin of that index, and its rule is not clear";
    let question = Unclear::new(why, "if each value is meant as its bin's index, give --bins");
    let guess =
        Guess::new("--bins", evidence, format!("{bins}, {reason}; each value is its bin's index"));
    // Values that have no bin are not lost, so a kernel that loses some is wrong under any rule.
    let total = |bins: &Option<Answer>| bins.iter().flat_map(|it| it.values.floats()).sum::<f64>();
    let loses_count =
        |trial: CaseRun| ![0.0, total(&trial.run.reference)].contains(&total(&trial.run.result));
    let is_certain = with_output(spec, bins).is_some_and(|spec| {
        let case = probe::in_blocks(&spec, 1);
        CaseRun::of(&spec, case).is_ok_and(loses_count)
            || probe::is_right(&spec, case.with(DataShape::Ones))
    });
    Ok(Some(if is_certain { guess } else { guess.asking(When::AlwaysFails, question) }))
}

fn count(clues: &Clues, spec: &LaunchSpec, input: Type) -> Result<(usize, Evidence, String)> {
    if let Some(at) = spec.position(Role::Bins) {
        let usual = if input.size() == 1 { BYTE_VALUES } else { USUAL_BINS };
        let (bins, evidence) = match clues.passed(at) {
            Some(Number::Integer(bins)) => (bins.max(1) as usize, Evidence::Read),
            _ => (usual, Evidence::Usual),
        };
        return Ok((bins, evidence, "passed to it".into()));
    }
    let is_count = |(name, bins): &(String, i128)| {
        Words::of(name).is_bin_count() && (1..=MAX_BINS as i128).contains(bins)
    };
    if let Some((name, bins)) = clues.candidate.constants().into_iter().find(is_count) {
        return Ok((bins as usize, Evidence::Named, format!("as `{name}` says")));
    }
    let outputs = clues.such(spec, may_be_output);
    let mut declared = outputs.iter().filter_map(|&at| clues.formals[at].variable.as_ref());
    if let Some(array) = declared.find(|array| array.len > 1) {
        return Ok((array.len, Evidence::Read, format!("as many as `{}` has", array.name)));
    }

    // The bins of its shared table, or else of its output, given every byte.
    let bytes = spec.computing(|histogram| histogram.bins = Some(BYTE_VALUES));
    let mut case = probe::in_blocks(&bytes, 1).with(DataShape::Falling);
    case.size.0[1] = 1;
    let seen = probe::footprint(&bytes, &case)?;
    let filled =
        outputs.iter().map(|&at| spec.params[at].reach(&seen).changed()).max().unwrap_or(0);
    let tables = seen.shared.iter().filter(|array| !array.dynamic && array.atomic.is_some());
    let runs_backwards = seen.buffers.iter().flat_map(|it| &it.atomic).any(|range| range.start < 0);
    let allocated = |&at: &usize| Some(clues.site?.allocated(at, &[])? / spec.params[at].ty.size());
    let bins = match tables.map(|array| array.bytes / array.width.max(1)).max() {
        // A larger table holds several copies, unless each thread flushes just one bin.
        Some(table) if filled > 0 && filled < table && filled != spec.threads() => filled,
        Some(table) => table,
        None if runs_backwards && input.size() == 1 => {
            outputs.iter().find_map(allocated).unwrap_or(BYTE_VALUES).min(BYTE_VALUES)
        }
        None => filled,
    };
    Ok((bins, Evidence::Measured, "as many as it fills".into()))
}

fn may_be_output(param: &Param) -> bool {
    param.is_array() && param.role.is_none_or(Role::is_result)
}

/// The launch, with the one array that could be its output taken as one set of bins.
fn with_output(spec: &LaunchSpec, bins: usize) -> Option<LaunchSpec> {
    let mut spec = spec.computing(|histogram| histogram.along = Along::Whole);
    let output = spec.params.iter_mut().filter(|it| may_be_output(it)).exactly_one().ok()?;
    output.role = Some(Role::Output);
    output.extent = Extent::fixed(bins);
    Some(spec)
}

/// Where the kernel counts each byte value, if that is plainly its design: letters in groups of
/// four, say. A value one bin off, or a gap between bins, is more likely a fault.
fn learn_binning(spec: &LaunchSpec, bins: usize) -> Option<Binning> {
    let spec = with_output(spec, bins)?;
    let case = match spec.domain.widths {
        Steps::Every(step) if step == spec.domain.group => {
            Case { grid: 1.into(), ..spec.case((step as u32).into()) }
        }
        _ => probe::in_blocks(&spec, 1),
    };
    // `None` if the kernel cannot take the value, and `Some(None)` if it leaves it out.
    let bin_of = |value| {
        let (counts, _) =
            counts_of(&spec, &case, value).filter(|&(_, is_in_bounds)| is_in_bounds)?;
        counts.iter().positions(|&count| count != 0).at_most_one().ok()
    };
    if (0..4).all(|value| bin_of(value) == Some(Some(value as usize))) {
        return None;
    }
    let binning: Binning =
        (0..BYTE_VALUES as i128).filter_map(|value| Some((value, bin_of(value)?))).collect();
    let used: BTreeSet<usize> = binning.values().flatten().copied().collect();
    let is_by_index =
        binning.iter().all(|(value, bin)| bin.is_none_or(|bin| value.abs_diff(bin as i128) <= 1));
    (used.len() > 1 && used.iter().copied().eq(0..used.len()) && !is_by_index).then_some(binning)
}

/// The histogram of a case of nothing but `value`, and whether that stays in bounds.
fn counts_of(spec: &LaunchSpec, case: &Case, value: i128) -> Option<(Vec<i64>, bool)> {
    let mut alone =
        spec.computing(|histogram| histogram.binning = Some(Arc::new([(value, Some(0))].into())));
    alone.start = Start::Identity;
    let run = CaseRun::of(&alone, *case).ok()?.run;
    Some((run.result.as_ref()?.bins()?, !run.kinds().contains(&Kind::OutOfBounds)))
}

/// How many values the kernel counts in each element, if it counts each byte of a word.
pub fn packed_bytes(clues: &Clues, spec: &LaunchSpec) -> Result<Option<usize>> {
    let input = spec.inputs().next().filter(|it| spec.bins().is_some() && !it.ty.is_float());
    let Some(input) = input else { return Ok(None) };
    let case = probe::in_blocks(spec, 1);
    let counts_of = |value| counts_of(spec, &case, value).map(|(counts, _)| counts);
    let Some(ones) = counts_of(1) else { return Ok(None) };
    let total = |counts: &[i64]| counts.iter().fold(0, |sum: i64, &x| sum.saturating_add(x));
    let total_of = |value| counts_of(value).map(|counts| total(&counts));
    if total(&ones) > 0 && total_of(0) == Some(0) && total_of(2) == Some(2 * total(&ones)) {
        return Err(Unclear::misfit("it adds its values up, and does not count them").into());
    }
    let (bytes, n) = (input.ty.size() as i64, case.n() as i64);
    // With four values to a bin, a byte of 1 shares its bin with the zeros beside it.
    let has_zero_bytes = |counts: &[i64]| counts.first() == Some(&((bytes - 1) * n));
    let is_packed = bytes > 1
        && total(&ones) == bytes * n
        && (has_zero_bytes(&ones) || counts_of(255).is_some_and(|last| has_zero_bytes(&last)));
    if is_packed && (clues.request.ty.is_some() || clues.request.input.is_some()) {
        let why = format!("it counts each of the {bytes} bytes of an element");
        return Err(Unclear::new(why, "leave out --type and your own data").into());
    }
    Ok(is_packed.then_some(bytes as usize))
}
