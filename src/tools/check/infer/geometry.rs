//! How the grid shares out the rows and the columns.
//!
//! A second block along an axis moves the furthest access on by whole rows, or by some columns.
//! That distance is a block's share. It is taken between blocks, so that a gap or an overlap shows.

use std::cmp::Reverse;

use super::clues::Clues;
use super::lengths::has_grid_rows;
use super::numbers::has_tied_sizes;
use super::probe;
use crate::engine::observers::footprint::Footprint;
use crate::engine::ptx::Influence;
use crate::engine::sim::WARP_SIZE;
use crate::reduction::launch::{Geometry, LaunchSpec, Param, Role, Share, Side};
use crate::tools::check::error::{Result, Unclear};
use crate::tools::check::guess::{Evidence, Guess, When};

/// A block that takes this many elements a thread is taken to take any number.
const LONG_STEPS: usize = 128;

/// Launches of one block, and of two along each axis of the grid, on an input of one size.
struct Survey {
    width: usize,
    height: usize,
    one: Footprint,
    two: Vec<(usize, Footprint)>,
}

/// What a second block adds.
#[derive(Clone, Copy)]
struct Shift {
    axis: usize,
    share: usize,
}

impl Survey {
    fn of(clues: &Clues, spec: &LaunchSpec, [width, height]: [usize; 2]) -> Result<Survey> {
        let watch = |grid| probe::footprint(spec, &probe::case(spec, [width, height], grid));
        let one = watch([1, 1])?;
        let mut two = Vec::new();
        // A block may take its place from a counter, and never ask for its index.
        if clues.facts().block_axes[0] || clues.facts().has_atomic {
            two.extend(probe::unless_stopped(watch([2, 1]))?.map(|seen| (0, seen)));
        }
        if has_grid_rows(clues, spec) {
            two.extend(probe::unless_stopped(watch([1, 2]))?.map(|seen| (1, seen)));
        }
        Ok(Survey { width, height, one, two })
    }

    /// How a second block moves on through an array: by whole rows, or else by columns.
    fn shift(&self, spec: &LaunchSpec, array: &Param, by_rows: bool) -> Option<Shift> {
        let end = |seen| array.reach(seen).any().div_ceil(spec.dim());
        let first = end(&self.one);
        self.two.iter().find_map(|(axis, seen)| {
            let step = end(seen).checked_sub(first).filter(|&step| step > 0)?;
            // A second block that meets the edge takes less than its share.
            let share = match (by_rows, step.is_multiple_of(self.width)) {
                (true, true) if end(seen).div_ceil(self.width) == self.height => {
                    first.div_ceil(self.width).max(step / self.width)
                }
                (true, true) => step / self.width,
                (false, false) if end(seen).is_multiple_of(self.width) => {
                    step.max(first % self.width)
                }
                (false, false) => step,
                _ => return None,
            };
            Some(Shift { axis: *axis, share })
        })
    }
}

/// Measures the geometry. `width` is one that the kernel is known to take. Returns the widest row
/// that it has room for too, if there is a limit.
pub fn measure(
    clues: &Clues,
    spec: &mut LaunchSpec,
    width: usize,
) -> Result<(Option<usize>, Vec<Guess>)> {
    let threads = spec.threads();
    let width = spec.domain.widths.nearest(width);
    let is_told_height = spec.has(Role::Height) || spec.has(Role::Length) || spec.domain.is_square;
    let tall = match spec.domain {
        domain if domain.is_line() => None,
        domain if domain.is_square => Some(Survey::of(clues, spec, [square_side(clues, spec); 2])?),
        domain => {
            let at = |width| Survey::of(clues, spec, [width, 2 * threads + WARP_SIZE]);
            Some(
                probe::unless_stopped(at(domain.widths.nearest(WARP_SIZE)))?
                    .map_or_else(|| at(width), Ok)?,
            )
        }
    };
    let arrays = telling_arrays(clues, spec);
    let down = |array: &Param| tall.as_ref()?.shift(spec, array, true);
    let row_share = arrays.iter().find_map(|array| down(array)).map_or(1, |shift| shift.share);

    let long = spec
        .domain
        .widths
        .nearest((LONG_STEPS * threads.div_ceil(row_share)).max(width).next_multiple_of(width));
    // A kernel that is not told how many rows there are takes all of its own.
    let height = if is_told_height || spec.domain.is_line() { 1 } else { row_share };
    let capacity = if spec.domain.is_square { None } else { capacity(spec, width, long, height)? };
    let wide = match spec.domain.is_square {
        true => None,
        false => Some(Survey::of(clues, spec, [capacity.unwrap_or(long), height])?),
    };
    let wide = wide.as_ref().or(tall.as_ref()).expect("a square is no line");
    let across = |array: &Param| wide.shift(spec, array, false);

    // The array that moves most ways is the matrix, and not a vector beside it.
    let mut arrays = arrays;
    arrays.sort_by_key(|array| {
        let shifts = [down(array), across(array)];
        Reverse((
            shifts.iter().flatten().count(),
            array.is_input(),
            shifts.map(|it| it.map(|it| it.share)),
        ))
    });
    let down = arrays.iter().find_map(|array| down(array));
    let is_own_axis =
        |shift: &Shift| !spec.domain.is_square || down.is_none_or(|down| down.axis != shift.axis);
    let across = arrays.iter().find_map(|array| across(array).filter(is_own_axis));

    let rows_taken =
        tall.as_ref().map_or(1, |tall| probe::taken(spec, &tall.one).div_ceil(tall.width));
    let takes_all_rows = tall.as_ref().is_none_or(|tall| 4 * rows_taken > 3 * tall.height);
    let columns_taken = probe::taken(spec, &wide.one).saturating_sub(1) % wide.width + 1;
    let mut spare = spare_axes(clues, spec, [down, across]);
    let rows = match down {
        Some(Shift { axis, share }) => Side::each(share, axis),
        None if spec.domain.is_line() || across.is_some_and(|_| spare.is_empty()) => Side::WHOLE,
        None if takes_all_rows => Side { share: Share::All, axis: spare.pop() },
        None => Side { share: Share::Each(rows_taken.max(1)), axis: spare.pop() },
    };
    // Less than a warp's worth is a slip, and no design.
    let is_share =
        (WARP_SIZE.min(threads.div_ceil(row_share))..wide.width / 4 * 3).contains(&columns_taken);
    let columns = match across {
        Some(Shift { axis, share }) => Side::each(share, axis),
        None if is_share => Side { share: Share::Each(columns_taken), axis: spare.pop() },
        None => Side { share: Share::All, axis: spare.pop().filter(|_| !are_blocks_alike(clues)) },
    };
    let is_flat = match (across, down, &tall) {
        (Some(across), Some(down), Some(tall)) => {
            across.axis == down.axis && across.share == down.share * tall.width
        }
        (Some(_), None, Some(_)) => rows.axis.is_none() && !takes_all_rows,
        _ => false,
    };
    let has_layers = spec.has(Role::Depth) && clues.facts().block_axes[2];
    let layers =
        if has_layers { Side::each(spec.block.0[2].max(1) as usize, 2) } else { Side::WHOLE };
    let rereads = across.is_some()
        && spec.inputs().any(|input| {
            input.reach(&wide.one).read % wide.width == 0 && input.reach(&wide.one).read > 0
        });
    let is_quadratic =
        rereads || has_tied_sizes(spec) || (spec.serial.is_some() && spec.domain.is_square);
    let rows = if is_flat { Side::WHOLE } else { rows };
    spec.geometry = Geometry { columns, rows, layers, is_flat, is_quadratic };
    spec.domain.easy_width = easy_width(spec, capacity, width)?;

    let is_lost = tall.is_some()
        && down.is_none()
        && across.is_none()
        && !takes_all_rows
        && rows.axis.is_some();
    let question =
        Unclear::new("it is not clear what grid covers its input", "give --size and --grid");
    let guess = Guess::unsaid("--grid", Evidence::Measured).asking(When::AlwaysFails, question);
    Ok((capacity, Vec::from_iter(is_lost.then_some(guess))))
}

/// A whole number of any usual tile, while no usual block is a whole number of it. Tied sizes on a
/// flat grid may cost a cube for each block, so they get the least.
fn square_side(clues: &Clues, spec: &LaunchSpec) -> usize {
    match spec.block.0[0] {
        _ if has_tied_sizes(spec) && !has_grid_rows(clues, spec) => 9 * WARP_SIZE,
        ..=256 => 12 * WARP_SIZE,
        _ => 36 * WARP_SIZE,
    }
}

/// The arrays that a block's share may show in. Partial results move on with any grid.
fn telling_arrays<'a>(clues: &Clues, spec: &'a LaunchSpec) -> Vec<&'a Param> {
    let may_have_partials = match spec.op() {
        Some(op) => !op.is_elementwise(),
        None => clues.facts().reads_grid_size || are_blocks_alike(clues),
    };
    let is_telling =
        |array: &&Param| array.is_input() || !may_have_partials || spec.inputs().next().is_none();
    let mut arrays: Vec<&Param> = spec.arrays().filter(is_telling).collect();
    arrays.sort_by_key(|array| !array.is_input());
    arrays
}

/// The axes that the kernel asks for and that moved nothing, so that it may stride along them.
fn spare_axes(clues: &Clues, spec: &LaunchSpec, shifts: [Option<Shift>; 2]) -> Vec<usize> {
    let is_read =
        [clues.facts().block_axes[0], has_grid_rows(clues, spec) && !spec.domain.is_line()];
    (0..2)
        .filter(|&axis| is_read[axis] && shifts.iter().flatten().all(|shift| shift.axis != axis))
        .collect()
}

/// Whether every block would do the same work, and differ only in where it writes.
fn are_blocks_alike(clues: &Clues) -> bool {
    let block_index = Influence::of_block(&clues.program);
    !clues.facts().reads_grid_size && !block_index.decides_loads() && block_index.decides_stores()
}

/// The widest row, in whole warps, that the kernel's `assert`s and its own arrays allow. `None` if
/// it takes a `long` one, or if it overruns them even at `width`.
fn capacity(spec: &LaunchSpec, width: usize, long: usize, height: usize) -> Result<Option<usize>> {
    let has_room = |width| -> Result<bool> {
        let case = probe::case(spec, [spec.domain.widths.nearest(width), height], [1, 1]);
        Ok(probe::unless_stopped(probe::checked(spec, &case))?
            .is_some_and(|(_, has_room)| has_room))
    };
    if has_room(long)? || !has_room(width)? {
        return Ok(None);
    }
    let (mut fits, mut overruns) = (width, long);
    while overruns - fits > WARP_SIZE {
        let middle = fits + ((overruns - fits) / 2).next_multiple_of(WARP_SIZE);
        *(if has_room(middle)? { &mut fits } else { &mut overruns }) = middle;
    }
    Ok(Some(fits))
}

/// How much of a row one striding block takes in an easy case.
fn easy_width(spec: &LaunchSpec, capacity: Option<usize>, known: usize) -> Result<usize> {
    /// The most elements that one load takes, so that each thread has work.
    const MAX_VECTOR: usize = 16;
    let threads = spec.geometry.threads_per_row(spec.threads());
    let group = spec.domain.group;
    let usual = match spec.domain.is_line() {
        true => threads * if group > MAX_VECTOR { group } else { group * MAX_VECTOR },
        false => 2 * threads.max(WARP_SIZE) * group,
    };
    let usual = spec.domain.widths.nearest(usual.min(capacity.unwrap_or(usize::MAX)));
    let case = probe::case(spec, [usual, 1], [1, 1]);
    Ok(probe::unless_stopped(probe::footprint(spec, &case))?.map_or(known, |_| usual))
}
