//! Which arrays have a length that the kernel can be held to.
//!
//! An operation or a serial version says so. With neither, a length counts an array if a launch of
//! full blocks reaches just to that length, and an access past it is then an error at any length.
//! Every other array is sized by a guess, so it grows to hold whatever the kernel reaches for.

use super::clues::Clues;
use super::numbers::has_tied_sizes;
use super::probe::{self, Probe};
use super::site;
use crate::base::dims::Dims;
use crate::base::setting::IN_A_TERMINAL;
use crate::engine::observers::footprint::Footprint;
use crate::input::Number;
use crate::reduction::host::OutputLayout;
use crate::reduction::launch::{Case, Extent, LaunchSpec, Param, Role, Steps};
use crate::reduction::limits::MAX_LEN;
use crate::reduction::search::full;
use crate::reduction::{Along, DataShape, Op};
use crate::tools::check::error::{Result, Unclear};
use crate::tools::check::guess::{Amendment, Evidence, Guess, When};

/// How far an array's use goes, beside the input's length.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Coverage {
    /// To the end, give or take a stencil's edge.
    Whole,
    /// A little past it: a halo, or a slip.
    Beyond,
    Unrelated,
}

impl Coverage {
    fn of(array: &Param, seen: &Footprint, n: usize) -> Coverage {
        match array.reach(seen).any() {
            reached if (n - (n / 8).min(8)..=n).contains(&reached) => Coverage::Whole,
            reached if (n..=n + n.div_ceil(4)).contains(&reached) => Coverage::Beyond,
            _ => Coverage::Unrelated,
        }
    }
}

pub fn settle(clues: &Clues, spec: &mut LaunchSpec) -> Result<Vec<Guess>> {
    // Enough blocks that a halo is small beside the input.
    let is_spanned = spec.domain.is_line() && spec.geometry.columns.tiling().is_some();
    let case = spec.case(full(spec, [if is_spanned { 8 } else { 3 }, 2]));
    let has_offset =
        clues.site.is_some_and(|site| (0..spec.params.len()).any(|at| site.passes_offset(at)));
    let is_needed = has_offset || !spec.is_judged();
    let seen = if is_needed { probe::footprint(spec, &case)? } else { Footprint::default() };
    let mut guesses = Vec::from_iter(offset_pointer(clues, spec, &seen));
    match spec.op() {
        Some(op) => for_operation(spec, op),
        None if spec.serial.is_some() => as_serial_version(spec)?,
        None => guesses.extend(for_any_kernel(clues, spec, &Probe { case, seen })?),
    }
    for (param, formal) in spec.params.iter_mut().zip(&clues.formals) {
        // A variable keeps the length that it is declared with, unless it is the data.
        let Some(variable) = formal.variable.as_ref().filter(|_| !param.is_input()) else {
            continue;
        };
        param.elastic = None;
        param.fill = variable.start.unwrap_or(param.fill);
        param.extent = match param.extent {
            Extent::Blocks { first, step: 0 } if param.is_result() => {
                Extent::fixed(first.min(variable.len))
            }
            extent if param.is_result() => extent,
            _ => Extent::fixed(variable.len),
        };
    }
    Ok(guesses)
}

/// A kernel may reach before a pointer that its host points into the middle of an array.
fn offset_pointer(clues: &Clues, spec: &LaunchSpec, seen: &Footprint) -> Option<Guess> {
    let site = clues.site?;
    let starts_early = |param: &Param| {
        let touched = param.touched(seen).into_iter();
        let mut ranges = touched.flat_map(|it| [&it.read, &it.written, &it.atomic]).flatten();
        ranges.any(|range| range.start < 0)
    };
    let at = clues.such(spec, starts_early).into_iter().find(|&at| site.passes_offset(at))?;
    let (name, line) = (&spec.params[at].name, site.line());
    let why =
        format!("it reaches before `{name}`, which line {line} points into the middle of an array");
    let help = format!("run the whole program, with `lab exec`{IN_A_TERMINAL}");
    Some(Guess::doubt(When::Fails, Unclear::at_any_block(why, help)))
}

/// An operation says how long its inputs and its answer are, but not how many partials there are.
fn for_operation(spec: &mut LaunchSpec, op: Op) {
    let has_partials = spec.along() == Along::Whole && !op.is_elementwise() && op != Op::Histogram;
    for param in spec.params.iter_mut().filter(|param| param.is_array() && !param.is_input()) {
        if param.role == Some(Role::Scratch) || (param.is_result() && has_partials) {
            param.elastic = Some(0);
        }
    }
}

fn as_serial_version(spec: &mut LaunchSpec) -> Result<()> {
    spec.layout = OutputLayout::Named;
    let of_side = |side| {
        let depth = if spec.has(Role::Depth) { side / 2 + 1 } else { 1 };
        let case = spec.case(spec.domain.nearest([side, side - 3, depth]));
        Result::Ok((case.n(), spec.serial_footprint(&case)?))
    };
    let ((_, shorter), (n, seen)) = (of_side(16)?, of_side(32)?);
    for param in spec.params.iter_mut().filter(|param| param.is_array()) {
        let reached = param.reach(&seen).any();
        param.extent =
            if (n - n / 16..=n).contains(&reached) { Extent::Input } else { Extent::AsSerial };
        // A table, of which this data may have used only the start.
        let is_table =
            param.extent != Extent::Input && reached > 1 && reached == param.reach(&shorter).any();
        if is_table || param.role == Some(Role::Scratch) {
            param.elastic = Some(reached);
        }
    }
    Ok(())
}

fn for_any_kernel(clues: &Clues, spec: &mut LaunchSpec, full: &Probe) -> Result<Vec<Guess>> {
    let Probe { case, seen } = full;
    let mut guesses = Vec::from_iter(scatter(clues, spec, seen));
    // A halo may then be no more than a number that the lab made up.
    let is_made_up = |at: usize| {
        clues.formals[at].is_integer() && clues.formals[at].is_used && !clues.is_given(at)
    };
    let numbers = clues.such(spec, |param| matches!(param.role, Some(Role::Number(_))));
    let has_made_up_numbers = has_tied_sizes(spec) || numbers.into_iter().any(is_made_up);
    let is_counted = clues.has_stated_length(spec) && !may_have_longer_arrays(spec, case)?;
    for at in
        clues.such(spec, |param| param.is_array() && param.role.is_some_and(Role::needs_pointer))
    {
        let param = &spec.params[at];
        let coverage = Coverage::of(param, seen, case.n());
        let reached = param.reach(seen).any();
        if let Some(table) = clues.formals[at].variable.as_ref().filter(|_| param.is_input()) {
            if table.len != case.n() && coverage == Coverage::Unrelated {
                spec.params[at].role = Some(Role::Scratch);
            }
            continue;
        }
        let may_be_known =
            is_counted && param.role != Some(Role::Scratch) && param.elastic.is_none();
        let is_known = match coverage {
            Coverage::Beyond if may_be_known => is_overrun(clues, spec, at, full)?,
            coverage => Some(may_be_known && coverage == Coverage::Whole),
        };
        if is_known.is_none() && !has_made_up_numbers {
            guesses.push(ask_about_halo(param, reached, case.n()));
        }
        let is_only_case =
            spec.grid.is_some() && spec.domain.only_width().is_some() && reached <= MAX_LEN;
        let param = &mut spec.params[at];
        match is_known {
            Some(true) => param.extent = Extent::Input,
            _ => param.elastic = Some(if is_only_case { reached } else { 0 }),
        }
    }
    Ok(guesses)
}

/// `out[index[i]] = x` races if an index comes twice, and the indices are ours. A kernel that also
/// reads `out` combines what lands there, and must expect that.
fn scatter(clues: &Clues, spec: &LaunchSpec, seen: &Footprint) -> Option<Guess> {
    let is_generated = clues.request.input.is_none() && clues.request.data.is_none();
    let has_indices = spec.inputs().any(|input| !input.ty.is_float());
    let is_overwritten = |array: &Param| {
        let reach = array.reach(seen);
        reach.written > 0 && reach.read == 0 && reach.atomic == 0
    };
    let guess = Guess::unsaid(Evidence::Usual, [Amendment::Data(DataShape::Distinct)]);
    (is_generated && has_indices && spec.arrays().any(is_overwritten)).then_some(guess)
}

/// With one thread for each value of `width * height * 3`, the grid alone makes the arrays look as
/// long as the input. More blocks then reach further, and yet come to an end.
fn may_have_longer_arrays(spec: &LaunchSpec, case: &Case) -> Result<bool> {
    const TIMES: usize = 8;
    if spec.domain.is_line() || !case.grid.is_flat() {
        return Ok(false);
    }
    let wider = Case { grid: Dims::from((TIMES * case.grid.count()) as u32), ..*case };
    let seen = probe::unless_stopped(probe::footprint(spec, &wider))?;
    let reached = seen.map_or(0, |seen| probe::taken(spec, &seen));
    let is_unguarded = reached > (TIMES - 1) * case.n() && !has_tied_sizes(spec);
    let takes_rows = spec.geometry.is_flat || spec.geometry.rows.tiling().is_some();
    Ok(takes_rows && reached > case.n() + case.n().div_ceil(4) && !is_unguarded)
}

/// Whether going a little past the length is a fault. `None` if nothing tells.
fn is_overrun(clues: &Clues, spec: &LaunchSpec, at: usize, full: &Probe) -> Result<Option<bool>> {
    let Probe { case, seen } = full;
    let reached = spec.params[at].reach(seen).any();
    let is_built_in = matches!(spec.domain.widths, Steps::Only(_));
    let allocated = site::allocated(clues, spec, at, case.size);
    // A size that does not follow the length cannot be compared at another length.
    let doubled = site::allocated(clues, spec, at, Dims(case.size.0.map(|side| 2 * side)));
    if let Some(len) = allocated.filter(|_| is_built_in || doubled != allocated) {
        return Ok(Some(len < reached));
    }
    if clues.is_given(at) {
        return Ok(Some(true));
    }
    if is_built_in {
        // A halo is longer than some array beside it.
        let has_exact =
            spec.arrays().any(|array| Coverage::of(array, seen, case.n()) == Coverage::Whole);
        return Ok((!has_exact).then_some(true));
    }
    // Told that a side is empty, a kernel with a halo touches nothing. One with `i <= n` still does.
    for size in clues.such(spec, |param| param.is_size() && !has_tied_sizes(spec)) {
        let mut empty = spec.clone();
        empty.params[size].role = Some(Role::Number(Number::Integer(0)));
        let touched = probe::unless_stopped(probe::footprint(&empty, case))?;
        let touched = touched.map_or(0, |seen| spec.params[at].reach(&seen).any());
        let excess = reached - case.n();
        if touched > 0 && (touched == excess || !spec.domain.is_line()) && touched < case.n() / 4 {
            return Ok(Some(true));
        }
    }
    Ok(None)
}

fn ask_about_halo(array: &Param, reached: usize, n: usize) -> Guess {
    let (name, role) = (&array.name, array.role.unwrap_or(Role::Input));
    let overrun = format!("it reaches `{name}[{}]` when its length is {n}", reached - 1);
    let why = format!("{overrun}, and only the host knows whether `{name}` is that long");
    let exact = format!("--args {name}={role} if the length is all there is of it");
    let help = format!("give {exact}, or --args {name}=padded if it has room for that");
    Guess::doubt(When::Passes, Unclear::at_any_block(why, help))
}
