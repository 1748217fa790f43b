//! What a kernel's one length counts, or how much it takes if it has none.

use itertools::Itertools;

use super::clues::Clues;
use super::probe::{reach, watch};
use super::site;
use crate::base::dims::Dims;
use crate::engine::observers::footprint::Footprint;
use crate::engine::sim::WARP_SIZE;
use crate::input::Number;
use crate::reduction::Along;
use crate::reduction::launch::{
    BlockShare, Domain, Geometry, LaunchSpec, Param, Role, Side, Steps,
};
use crate::reduction::limits::MAX_LEN;
use crate::tools::check::error::{Error, Result, Unclear};
use crate::tools::check::guess::{Amendment, Evidence, Guess, When};
use crate::tools::check::names;

/// A length at which reach is measured, beside half and twice as much.
const N: usize = WARP_SIZE;
/// Enough blocks to give each row of the largest such square one.
const BLOCKS: u32 = 2 * N as u32;
const LONG: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    Elements,
    /// Vectors, pixels or rows of this many elements.
    Groups(usize),
    /// The length of each row, with as many rows as the grid takes.
    Row,
    /// The side of a square.
    Side,
    /// Something that bounds no array, such as the width of a shuffle.
    Other,
}

/// Settles the sizes that the kernel can be told. Its input is loaded `lanes` elements at a time.
pub fn settle(clues: &Clues, spec: &mut LaunchSpec, lanes: usize) -> Result<Vec<Guess>> {
    spec.domain.widths = Steps::Every(lanes);
    let Some(at) = spec.position(Role::Length).or(spec.position(Role::Width)) else {
        return built_in(clues, spec);
    };
    if let Some([length, other]) = unrelated_sizes(clues, spec)? {
        spec.params[length].role = Some(Role::Length);
        spec.domain = Domain::LINE;
        let guess = take_as_number(clues, spec, other, 3);
        return Ok(guess.into_iter().chain(settle(clues, spec, lanes)?).collect());
    }
    if !spec.domain.is_line() {
        if lanes > 1 && reach(spec, [N * lanes, 1], [1, 1])? > Some(N * lanes) {
            spec.domain.group = lanes;
        }
        return Ok(Vec::new());
    }
    let is_of_matrix = may_have_rows(clues);
    let meaning = meaning(clues, spec, at, lanes)?;
    let (role, domain) = match meaning {
        Meaning::Elements if is_of_matrix => return rows_of_blocks(clues, spec),
        Meaning::Elements => return Ok(Vec::new()),
        Meaning::Groups(width) if is_of_matrix && width != lanes => {
            (Role::Height, Domain { widths: Steps::Only(width), ..Domain::MATRIX })
        }
        Meaning::Groups(group) => {
            (Role::Length, Domain { widths: Steps::Every(group), group, ..Domain::LINE })
        }
        Meaning::Row => (Role::Width, Domain { widths: Steps::Every(lanes), ..Domain::MATRIX }),
        Meaning::Side => (Role::Width, Domain { widths: Steps::Every(lanes), ..Domain::SQUARE }),
        Meaning::Other if is_of_matrix => {
            spec.params[at].role = Some(Role::Height);
            spec.domain = Domain::MATRIX;
            return built_in(clues, spec);
        }
        Meaning::Other => {
            let guess = take_as_number(clues, spec, at, WARP_SIZE as i128);
            return Ok(guess.into_iter().chain(built_in(clues, spec)?).collect());
        }
    };
    for at in clues.such(spec, Param::is_size) {
        spec.params[at].role = Some(role);
    }
    // A kernel with a block for each row has no use for their number, but its host has.
    let unused = clues.formals.iter().positions(|formal| formal.is_integer() && !formal.is_used);
    if let Some(at) =
        unused.exactly_one().ok().filter(|&at| meaning == Meaning::Row && !clues.is_given(at))
    {
        spec.params[at].role = Some(Role::Height);
    }
    spec.domain = domain;
    Ok(Vec::new())
}

/// Two sizes that were taken for a matrix's by their letters alone, if the input is not as long as
/// their product. The length comes first.
fn unrelated_sizes(clues: &Clues, spec: &LaunchSpec) -> Result<Option<[usize; 2]>> {
    let sizes = clues.such(spec, Param::is_size);
    let is_plain = |&at: &usize| clues.is_given(at) || clues.formals[at].is_called(names::WIDTH);
    let is_open = !clues.request.is_of_matrix() && spec.serial.is_none() && spec.has(Role::Height);
    let (&[first, second], true) = (&sizes[..], is_open && !sizes.iter().any(is_plain)) else {
        return Ok(None);
    };
    let is_turned = !clues.formals[first].is_called(names::LENGTH);
    let is_short = reach(spec, [N, N], [BLOCKS, 2])?.is_some_and(|it| (1..=2 * N).contains(&it));
    Ok(is_short.then_some(if is_turned { [second, first] } else { [first, second] }))
}

/// For an integer that is no length after all.
fn take_as_number(clues: &Clues, spec: &mut LaunchSpec, at: usize, usual: i128) -> Option<Guess> {
    let passed = clues.passed(at);
    spec.params[at].role = Some(Role::Number(passed.unwrap_or(Number::Integer(usual))));
    let doubt = Guess::doubt(When::Fails, clues.ask_roles(&[at], "n-OR-NUMBER"));
    (passed.is_none() || spec.is_judged()).then_some(doubt)
}

fn may_have_rows(clues: &Clues) -> bool {
    clues.request.is_of_matrix() && !clues.request.fixed_size().is_some_and(Dims::is_flat)
}

/// From how the reach grows with the length, and with the grid.
fn meaning(clues: &Clues, spec: &LaunchSpec, at: usize, lanes: usize) -> Result<Meaning> {
    let reach_at = |n: usize, blocks: u32| reach(spec, [n, 1], [blocks, 1]);
    let has_rows = may_have_rows(clues) && clues.facts().block_axes[0];
    let unprobed = if has_rows { Meaning::Row } else { Meaning::Elements };
    let Some(first) = reach_at(N, 2)? else { return Ok(unprobed) };
    if is_side_of_tiles(clues, spec)? {
        return Ok(Meaning::Side);
    }
    if first <= N + 1 {
        // With nothing to go by, a length counts what the pointer points to.
        let is_grouped = first == 0 && lanes > 1;
        return Ok(if is_grouped { Meaning::Groups(lanes) } else { Meaning::Elements });
    }
    let [Some(half), Some(short), Some(long)] =
        [reach_at(N / 2, BLOCKS)?, reach_at(N, BLOCKS)?, reach_at(2 * N, BLOCKS)?]
    else {
        return Ok(unprobed);
    };
    let growth = long.saturating_sub(short);
    let group = growth / N;
    // Doubling the length doubles a line's growth, and quadruples a square's.
    if group > 1 && half < short && growth > 3 * (short - half) {
        return Ok(Meaning::Side);
    }
    if group > 1
        && let [Some(short), Some(long)] = [reach_at(N, 2 * BLOCKS)?, reach_at(2 * N, 2 * BLOCKS)?]
        && long.saturating_sub(short) > growth + N
    {
        return Ok(Meaning::Row);
    }
    // Give or take one group, which is for the search to report.
    let is_grouped = group > 1 && growth.is_multiple_of(N) && short.abs_diff(N * group) <= group;
    let formal = &clues.formals[at];
    let is_vague = !formal.is_called(names::LENGTH) && !clues.is_given(at);
    let may_be_other = match spec.op() {
        Some(_) if may_have_rows(clues) => !formal.is_used,
        // A tree within each block of a longer input is told the length of a segment.
        Some(_) => {
            short > first && !clues.is_given(at) && clues.influence(at).decides_barrier_loop()
        }
        None => formal.is_used && is_vague && ignores_length(spec)?,
    };
    Ok(match () {
        _ if is_grouped && !allocates_fewer(clues, spec, group) => Meaning::Groups(group),
        _ if growth == 0 && may_be_other => Meaning::Other,
        _ => Meaning::Elements,
    })
}

fn ignores_length(spec: &LaunchSpec) -> Result<bool> {
    let seen = |n| watch(spec, [n, 1], [1, 1]);
    let reaches = |seen: Footprint| {
        seen.buffers.into_iter().chain(seen.shared).map(|it| (it.read, it.written)).collect_vec()
    };
    Ok([seen(N / 2)?, seen(N)?, seen(N * N)?].into_iter().flatten().map(reaches).all_equal())
}

/// Whether a grid with rows reads the square of the length.
fn is_side_of_tiles(clues: &Clues, spec: &LaunchSpec) -> Result<bool> {
    let [x, y, _] = spec.block.0.map(|side| side.max(1));
    let side = x.max(y).max(64);
    let reached = || reach(spec, [side as usize, 1], [side.div_ceil(x), side.div_ceil(y)]);
    Ok(has_grid_rows(clues, spec) && reached()? > Some((side * side / 2) as usize))
}

/// Whether the grid has a second dimension. Cooperative groups read every axis to number a flat one.
pub fn has_grid_rows(clues: &Clues, spec: &LaunchSpec) -> bool {
    let [_, y, z] = clues.facts().block_axes;
    y && !(z && spec.block.is_flat() && clues.facts().thread_axes[2])
}

/// Whether the file's own buffer shows that the length counts single elements.
fn allocates_fewer(clues: &Clues, spec: &LaunchSpec, group: usize) -> bool {
    let inputs = clues.such(spec, Param::is_input);
    let len = |n: u32| site::allocated(clues, spec, *inputs.first()?, n.into());
    let each = len(2048).zip(len(1024)).map(|(long, short)| long.abs_diff(short) / 1024);
    inputs.len() == spec.op().map_or(1, |op| op.inputs())
        && each.is_some_and(|each| (1..group).contains(&each))
}

/// A matrix with one length is one row. But if each block keeps to itself, the length may count the
/// elements of rows that are as wide as a block.
fn rows_of_blocks(clues: &Clues, spec: &mut LaunchSpec) -> Result<Vec<Guess>> {
    let read = |blocks| -> Result<Option<usize>> {
        let seen = watch(spec, [LONG / 16, 1], [blocks, 1])?;
        Ok(seen.and_then(|seen| spec.inputs().map(|input| input.reach(&seen).read).max()))
    };
    let (one, two) = (read(1)?, read(2)?);
    let keeps_to_itself =
        |&width: &usize| width > 0 && two == Some(2 * width) && !clues.facts().has_atomic;
    let Some(width) = one.filter(keeps_to_itself) else { return Ok(Vec::new()) };
    if clues.request.fixed_size().is_none() && clues.request.along.is_none() {
        return Ok(vec![Guess::unsaid(Evidence::Named, [Amendment::Along(Along::Rows)])]);
    }
    spec.domain = Domain { widths: Steps::Only(width), ..Domain::MATRIX };
    Ok(Vec::new())
}

/// A kernel that takes no length either trusts its grid or has the length compiled in.
fn built_in(clues: &Clues, spec: &mut LaunchSpec) -> Result<Vec<Guess>> {
    let with_blocks = |spec: &LaunchSpec, blocks: u32| {
        reach(spec, [LONG, 1], [blocks, 1])?.ok_or(Error::ProbeStopped)
    };
    let first = with_blocks(spec, 1)?.max(1);
    let step = with_blocks(spec, 2)?.saturating_sub(first);
    if may_have_rows(clues) || !spec.domain.is_line() {
        let given = clues.request.fixed_size().map(|size| size.0[0] as usize);
        let domain = if step > 0 || spec.has(Role::Height) { Domain::MATRIX } else { Domain::LINE };
        spec.domain = Domain { widths: Steps::Only(given.unwrap_or(first)), ..domain };
        let why = "it takes no width, and it is not clear how wide its rows are";
        let doubt = Guess::doubt(When::AlwaysFails, Unclear::new(why, "give --size"));
        return Ok(Vec::from_iter(given.is_none().then_some(doubt)));
    }
    let launched = site::own_site(clues, spec).and_then(|site| site.configuration(&[]).grid);
    if spec.op().is_none() && has_grid_rows(clues, spec) {
        // With its sizes compiled in, it does the same on any grid, so a few blocks will do.
        let corner = launched.map_or(Dims([2, 2, 1]), |grid| Dims(grid.0.map(|side| side.min(2))));
        spec.grid = Some(corner);
        spec.domain.widths = Steps::Only(first.min(MAX_LEN));
        return Ok(Vec::new());
    }

    const SOME: usize = 16;
    let is_bounded = step == 0 || (step < spec.threads() && first > 2 * step);
    let grid = clues.request.grid.or(launched).filter(|grid| (1..=1024).contains(&grid.count()));
    let columns = match step {
        0 => Side::WHOLE,
        _ if is_bounded => Side { share: BlockShare::All, axis: Some(0) },
        _ => Side::each(step, 0),
    };
    spec.geometry = Geometry::line(columns);
    let unknown = "it takes no length, and it is not clear how long its input is";
    let doubt = Guess::doubt(When::Fails, Unclear::new(unknown, "give --n and --grid"));
    let end = match grid {
        _ if step == 0 => first,
        Some(grid) if is_bounded => first.max(with_blocks(spec, grid.count() as u32)?),
        None if is_bounded => first,
        _ => match with_blocks(spec, SOME as u32)? {
            end if end < SOME * step => end,
            end => {
                spec.domain.widths = Steps::Every(step);
                // Each block reads past its share: a halo, or a slip.
                return Ok(Vec::from_iter((end > SOME * step).then_some(doubt)));
            }
        },
    };
    if end > MAX_LEN {
        let why = format!("it takes no length, and reads {end} elements");
        return Err(Unclear::new(why, "make its length smaller, or a parameter").into());
    }
    // `i <= N` must not pass for a length of N + 1, nor `i < N - 1` for one of N - 1.
    let mut constants = clues.candidate.constants().into_iter().map(|(_, value)| value);
    let stated = constants.find(|&n| n > 1 && n.abs_diff(end as i128) <= 1);
    spec.domain.widths = Steps::Only(stated.map_or(end, |n| n as usize));
    Ok(Vec::from_iter((step > 0 && is_bounded && grid.is_none()).then_some(doubt)))
}
