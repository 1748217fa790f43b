//! The sizes at which a launch is worth trying, and what each costs.

use crate::base::dims::Dims;
use crate::engine::sim::WARP_SIZE;
use crate::reduction::launch::{BlockShare, Case, Geometry, LaunchSpec, Role, Side};
use crate::reduction::lengths::{PAST_SHORT, around};
use crate::reduction::limits::MAX_VECTOR;

/// Enough rows for each kind that the data has, and for one to have a neighbour on both sides.
const FEW_ROWS: usize = 3;
/// A longer row is tried alone.
const WIDE: usize = 1 << 12;
/// CUDA's limit on a grid's y and z.
const MAX_GRID_ROWS: usize = 65_535;

/// On either side of each edge: of a warp, a block, a block's share and each of `further`.
pub fn awkward(spec: &LaunchSpec, further: &[usize]) -> Vec<Dims> {
    let Geometry { columns, rows, .. } = spec.geometry;
    let threads = spec.geometry.threads_per_row(spec.threads()).max(2);
    let span = columns.share().unwrap_or(threads * spec.domain.group).max(2);
    let mut widths = around([WARP_SIZE, threads, span].into_iter().chain(further.iter().copied()));
    if spec.domain.is_square {
        let side = full_side(spec);
        let sides = [1, 2, 3, WARP_SIZE + 1, side - 1, side, side + 1, 2 * side + 1];
        let past_tile = columns.share().max(rows.share()).map(|tile| tile + 1);
        let sides = sides.into_iter().chain(past_tile).chain(around(further.iter().copied()));
        return sides.map(|side| filling_grid(spec, [side, side, 1])).collect();
    }
    widths.extend([4, 100, 1000, 2 * span + 1, 3 * span + threads / 2 + 1, 4 * span, 7 * span + 5]);
    if columns.share == BlockShare::All {
        let step = span * columns.blocks(spec.case(Dims::from(PAST_SHORT as u32)).grid);
        widths.extend([4 * step + 5, 9 * step + threads + 3, spec.domain.easy_width]);
    }
    // Each thread of a row then takes more values than a narrow accumulator can.
    widths.push(if spec.domain.is_line() { PAST_SHORT } else { PAST_SHORT.min(300 * threads + 1) });

    let each = rows.share().unwrap_or(4);
    let heights = [1, each + 1, 2 * each + 3, 37, spec.threads() + 1];
    let tall = [4, WARP_SIZE + 1, threads].into_iter().flat_map(|w| heights.map(|h| [w, h]));
    let wide = widths.into_iter().map(|width| [width, if width <= WIDE { FEW_ROWS } else { 1 }]);
    let depths = if spec.has(Role::Depth) { &[1, 5, WARP_SIZE + 1][..] } else { &[1] };
    let sizes = wide.chain(tall).zip(depths.iter().cycle());
    sizes.map(|([width, height], &depth)| filling_grid(spec, [width, height, depth])).collect()
}

/// Under a stated grid, all blocks but the last are full, and `size` goes to that one.
fn filling_grid(spec: &LaunchSpec, mut size: [usize; 3]) -> Dims {
    let Geometry { columns, rows, layers, is_flat, .. } = spec.geometry;
    if let Some(grid) = spec.grid.filter(|_| !is_flat) {
        for (len, side) in size.iter_mut().zip([columns, rows, layers]) {
            if let Some((_, share)) = side.tiling() {
                let before = side.blocks(grid).saturating_sub(1);
                *len = len.saturating_add(share.saturating_mul(before));
            }
        }
    }
    spec.domain.nearest(size)
}

/// A size with nothing awkward about it, which fills `blocks` along the grid's x and y.
pub fn full(spec: &LaunchSpec, blocks: [usize; 2]) -> Dims {
    let Geometry { columns, rows, layers, is_flat, .. } = spec.geometry;
    let count = |side: Side| side.axis.and_then(|axis| blocks.get(axis).copied()).unwrap_or(1);
    let is_block_a_column = columns.tiling().is_some_and(|(_, share)| share < WARP_SIZE);
    let usual_height = if is_block_a_column { spec.threads() } else { WARP_SIZE };
    let depth = if spec.has(Role::Depth) { layers.share().unwrap_or(WARP_SIZE) } else { 1 };
    spec.domain.nearest(match columns.share() {
        _ if spec.domain.is_square => [full_side(spec), 1, 1],
        Some(share) if is_flat => [share, count(columns), depth],
        share => {
            let width = share.unwrap_or(spec.domain.easy_width) * count(columns);
            [width, rows.share().unwrap_or(usual_height) * count(rows), depth]
        }
    })
}

/// The side of a square that whole blocks cover. A product of such squares costs its cube.
fn full_side(spec: &LaunchSpec) -> usize {
    const USUAL: usize = 64;
    let Geometry { columns, rows, is_flat, .. } = spec.geometry;
    let tile = columns.share().max(rows.share()).filter(|&tile| !is_flat && tile <= 2 * USUAL);
    USUAL.next_multiple_of(tile.unwrap_or(1))
}

/// A launch that is too large to run, with all but a few of its full blocks taken out. It keeps its
/// ragged edges, and has too many blocks or too few if the real one has.
pub fn miniature(spec: &LaunchSpec, real: &Case) -> Case {
    let geometry = spec.geometry;
    let most_kept = if spec.domain.is_square { 2 } else { 4 };
    let reads_grid = spec.kernel.program().is_ok_and(|program| program.facts.reads_grid_size);
    let step = geometry.threads_per_row(spec.threads()) * spec.domain.group;
    let steps = [MAX_VECTOR * step, WARP_SIZE, WARP_SIZE];
    let mut size = [1; 3];
    let mut grid = real.grid;
    for (at, (side, len)) in geometry.sides(real.size).into_iter().enumerate() {
        let launched = side.blocks(real.grid);
        // A stride that is compiled in needs all its blocks.
        let is_fixed = side.share == BlockShare::All && !reads_grid;
        let kept = if is_fixed { launched } else { launched.min(most_kept) };
        let (unit, units) = match side.share {
            BlockShare::All => (steps[at], kept + 1),
            BlockShare::Each(share) => (share, adjusted(kept, len.div_ceil(share), launched)),
        };
        size[at] = len - len.div_ceil(unit).saturating_sub(units) * unit;
        if let Some(axis) = side.axis.filter(|&axis| axis == 0 || launched <= MAX_GRID_ROWS) {
            grid.0[axis] = kept as u32;
        }
    }
    if spec.domain.is_square && geometry.columns.tiling().is_none() {
        size[0] = size[1];
    }
    let size = spec.domain.nearest(size);
    // The sides of a square cannot lose blocks apart, nor can two that share an axis.
    if spec.domain.is_square || geometry.rows.axis == geometry.columns.axis {
        let [needed, wanted] = [size, real.size].map(|size| geometry.grid(size, step).0);
        for (axis, _) in geometry.sides(size).into_iter().filter_map(|(side, _)| side.tiling()) {
            let [needed, wanted, launched] =
                [needed, wanted, real.grid.0].map(|it| it[axis] as usize);
            grid.0[axis] = adjusted(needed, launched, wanted) as u32;
        }
    }
    Case { size, grid, ..*real }
}

/// `count`, with up to two more if `one` is more than `other`, or fewer if it is less.
fn adjusted(count: usize, one: usize, other: usize) -> usize {
    count.saturating_add_signed((one as isize - other as isize).clamp(-2, 2)).max(1)
}
