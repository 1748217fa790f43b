//! How the grid shares out the rows and the columns.
//!
//! A second block along an axis moves the furthest access on by whole rows, or by some columns.
//! That distance is a block's share. It is taken between blocks, so that a gap or an overlap shows.

use std::cmp::Reverse;

use super::clues::Clues;
use super::lengths::has_grid_rows;
use super::numbers::has_tied_sizes;
use super::{probe, site};
use crate::engine::observers::footprint::Footprint;
use crate::engine::ptx::Influence;
use crate::engine::sim::WARP_SIZE;
use crate::reduction::launch::{BlockShare, Geometry, LaunchSpec, Param, Role, Side};
use crate::reduction::limits::{MAX_LEN, MAX_VECTOR};
use crate::tools::check::error::{Error, Result, Unclear};
use crate::tools::check::guess::{Guess, When};

/// A block that takes this many elements a thread is taken to take any number.
const LONG_STEPS: usize = 128;

/// Launches of one block, and of two along each axis of the grid, on an input of one size.
#[derive(Clone)]
struct GridSurvey {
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

impl GridSurvey {
    fn of(clues: &Clues, spec: &LaunchSpec, [width, height]: [usize; 2]) -> Result<GridSurvey> {
        let watch = |grid| probe::watch(spec, [width, height], grid);
        let one = watch([1, 1])?.ok_or(Error::ProbeStopped)?;
        let mut two = Vec::new();
        // A block may take its place from a counter, and never ask for its index.
        if clues.facts().block_axes[0] || clues.facts().has_atomic {
            two.extend(watch([2, 1])?.map(|seen| (0, seen)));
        }
        if has_grid_rows(clues, spec) {
            two.extend(watch([1, 2])?.map(|seen| (1, seen)));
        }
        Ok(GridSurvey { width, height, one, two })
    }

    /// How a second block moves on through an array: by whole rows, or else by columns.
    fn shift(&self, spec: &LaunchSpec, array: &Param, by_rows: bool) -> Option<Shift> {
        let end = |seen| array.reach(seen).any().div_ceil(spec.dim());
        let first = end(&self.one);
        let (rows, columns) =
            (first.div_ceil(self.width), first.saturating_sub(1) % self.width + 1);
        let strides = !spec.domain.is_square && 4 * columns > 3 * self.width;
        self.two.iter().find_map(|(axis, seen)| {
            let second = end(seen);
            let step = second.checked_sub(first).filter(|&step| step > 0)?;
            // A second block that meets the edge takes less than its share.
            let share = match (by_rows, step.is_multiple_of(self.width)) {
                (true, true) if second.div_ceil(self.width) == self.height => {
                    rows.max(step / self.width)
                }
                (true, true) => step / self.width,
                (false, false) if strides => return None,
                (false, false) if second.is_multiple_of(self.width) => step.max(columns),
                (false, false) => step,
                _ => return None,
            };
            Some(Shift { axis: *axis, share })
        })
    }
}

/// Measures the geometry, and the kernel's capacity. `width` is one that it is known to take.
pub fn measure(clues: &Clues, spec: &mut LaunchSpec, width: usize) -> Result<Option<Guess>> {
    let width = spec.domain.widths.nearest(width);
    let arrays = telling_arrays(clues, spec);
    let tall = tall_survey(clues, spec, width)?;
    let downs =
        arrays.iter().filter_map(|&array| Some((array, tall.as_ref()?.shift(spec, array, true)?)));
    // An array with a value for each row moves on by less than the matrix does.
    let rank =
        |(array, shift): &(&Param, Shift)| (!is_principal(spec, array), Reverse(shift.share));
    let matrix = downs.min_by_key(rank);
    let down = matrix.map(|(_, shift)| shift);

    let rows_each = down.map_or(1, |shift| shift.share);
    // A stride that is compiled in shows only on a row that is longer than the file's whole grid.
    let launched = site::constant_grid(clues, spec).filter(|_| !clues.facts().reads_grid_size);
    let steps =
        launched.filter(|_| tall.is_none()).map_or(0, |grid| 5 * grid.count()).max(LONG_STEPS);
    let long =
        (steps * spec.threads().div_ceil(rows_each)).min(MAX_LEN / 4).next_multiple_of(width);
    // A kernel that is not told how many rows there are takes all of its own.
    let height = if spec.takes_rows_from_grid() { rows_each } else { 1 };
    let capacity = if spec.domain.is_square { None } else { capacity(spec, width, long, height)? };
    let widest = spec.domain.widths.nearest(capacity.unwrap_or(long));
    let wide = match &tall {
        Some(square) if spec.domain.is_square => square.clone(),
        _ => GridSurvey::of(clues, spec, [widest, height])?,
    };
    // No block takes part of a group. One axis runs along both sides only in the matrix itself.
    let acrosses =
        arrays.iter().filter_map(|&array| Some((array, wide.shift(spec, array, false)?)));
    let acrosses = acrosses.filter(|(array, shift)| {
        (array.is_input() || shift.share >= spec.domain.group)
            && matrix
                .is_none_or(|(matrix, down)| down.axis != shift.axis || matrix.name == array.name)
    });
    let across = acrosses.min_by_key(rank).map(|(_, shift)| shift);

    spec.geometry = sides(clues, spec, tall.as_ref(), &wide, [down, across]);
    spec.domain.capacity = capacity;
    spec.domain.easy_width = easy_width(spec, width)?;
    let is_lost = down.is_none() && across.is_none() && spec.geometry.rows.tiling().is_some();
    let why = "it is not clear what grid covers its input";
    let doubt = Guess::doubt(When::AlwaysFails, Unclear::new(why, "give --size and --grid"));
    Ok(is_lost.then_some(doubt))
}

/// The sizes are those of the input. Under a serial version, each input may have its own.
fn is_principal(spec: &LaunchSpec, array: &Param) -> bool {
    let has_own_sizes = spec.has(Role::Depth) && spec.serial.is_some();
    if has_own_sizes { array.is_result() } else { array.is_input() }
}

/// On more rows than a block could take. There is none for a line.
fn tall_survey(clues: &Clues, spec: &LaunchSpec, known_width: usize) -> Result<Option<GridSurvey>> {
    if spec.domain.is_line() {
        return Ok(None);
    }
    if spec.domain.is_square {
        return GridSurvey::of(clues, spec, [square_side(clues, spec); 2]).map(Some);
    }
    // A tile's width must not pass for a whole row.
    let narrow = if has_grid_rows(clues, spec) { 9 * WARP_SIZE } else { WARP_SIZE };
    let at = |width| GridSurvey::of(clues, spec, [width, 2 * spec.threads() + WARP_SIZE]);
    let usual = probe::unless_stopped(at(spec.domain.widths.nearest(narrow)))?;
    usual.map_or_else(|| at(known_width), Ok).map(Some)
}

/// Along a side where a second block moves nothing, one block takes it all, or as much as it can.
fn sides(
    clues: &Clues,
    spec: &LaunchSpec,
    tall: Option<&GridSurvey>,
    wide: &GridSurvey,
    shifts: [Option<Shift>; 2],
) -> Geometry {
    let [down, across] = shifts;
    let rows_taken = tall.map_or(1, |tall| probe::taken(spec, &tall.one).div_ceil(tall.width));
    let takes_all_rows = tall.is_none_or(|tall| 4 * rows_taken > 3 * tall.height);
    let mut spare = spare_axes(clues, spec, shifts);
    let rows = match down {
        Some(Shift { axis, share }) => Side::each(share, axis),
        None if tall.is_none() || (across.is_some() && spare.is_empty()) => Side::WHOLE,
        None if takes_all_rows => Side { share: BlockShare::All, axis: spare.pop() },
        None => Side { share: BlockShare::Each(rows_taken.max(1)), axis: spare.pop() },
    };

    let taken = probe::taken(spec, &wide.one);
    let columns_taken =
        taken - (taken.saturating_sub(1) / wide.width).min(wide.height - 1) * wide.width;
    // Less than a warp's worth is a slip, and no design.
    let least = WARP_SIZE.min(spec.threads().div_ceil(down.map_or(1, |shift| shift.share)));
    let columns = match across {
        Some(Shift { axis, share }) => Side::each(share, axis),
        None if (least..wide.width / 4 * 3).contains(&columns_taken) => {
            Side { share: BlockShare::Each(columns_taken), axis: spare.pop() }
        }
        None => {
            Side { share: BlockShare::All, axis: spare.pop().filter(|_| !are_blocks_alike(clues)) }
        }
    };
    let is_flat = match (across, down, tall) {
        (Some(across), Some(down), Some(tall)) => {
            across.axis == down.axis && across.share == down.share * tall.width
        }
        (Some(_), None, Some(_)) => rows.axis.is_none() && !takes_all_rows,
        _ => false,
    };
    let layers = Side::each(spec.block.0[2].max(1) as usize, 2);
    let has_layers = spec.has(Role::Depth) && clues.facts().block_axes[2];
    let reads_whole_rows =
        |input: &Param| input.reach(&wide.one).read.max(1).is_multiple_of(wide.width);
    Geometry {
        columns,
        rows: if is_flat { Side::WHOLE } else { rows },
        layers: if has_layers { layers } else { Side::WHOLE },
        is_flat,
        is_quadratic: (across.is_some() && spec.inputs().any(reads_whole_rows))
            || has_tied_sizes(spec)
            || (spec.serial.is_some() && spec.domain.is_square),
    }
}

/// A whole number of any usual tile, while no usual block is a whole number of it. Tied sizes on a
/// flat grid may cost a cube for each block, so they get the least.
fn square_side(clues: &Clues, spec: &LaunchSpec) -> usize {
    match spec.block.0[0] {
        _ if has_tied_sizes(spec) && !has_grid_rows(clues, spec) => 5 * WARP_SIZE,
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
    spec.arrays().filter(is_telling).collect()
}

/// The axes that the kernel asks for and that moved nothing, so that it may stride along them.
fn spare_axes(clues: &Clues, spec: &LaunchSpec, shifts: [Option<Shift>; 2]) -> Vec<usize> {
    let is_read =
        [clues.facts().block_axes[0], has_grid_rows(clues, spec) && !spec.domain.is_line()];
    let is_idle = |axis| shifts.iter().flatten().all(|shift| shift.axis != axis);
    (0..2).filter(|&axis| is_read[axis] && is_idle(axis)).collect()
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
fn easy_width(spec: &LaunchSpec, known: usize) -> Result<usize> {
    let threads = spec.geometry.threads_per_row(spec.threads());
    let group = spec.domain.group;
    // Each thread has work, however many elements it loads at once.
    let usual = match spec.domain.is_line() {
        true => threads * if group > MAX_VECTOR { group } else { group * MAX_VECTOR },
        false => 2 * threads.max(WARP_SIZE) * group,
    };
    let usual = spec.domain.widths.nearest(usual.min(spec.domain.capacity.unwrap_or(usize::MAX)));
    Ok(probe::watch(spec, [usual, 1], [1, 1])?.map_or(known, |_| usual))
}
