//! The grids and the shared memory to launch with, and what the search may vary.

use super::clues::Clues;
use super::{exclusions, outputs, site};
use crate::base::dims::Dims;
use crate::base::words::counted;
use crate::engine::sim::MAX_SHARED_BYTES;
use crate::reduction::host::OutputLayout;
use crate::reduction::launch::{BlockShare, Case, LaunchSpec, Role, Steps};
use crate::reduction::limits::{MAX_BLOCK, MAX_LEN};
use crate::reduction::search::{AsHost, Relaunch, SearchScope};
use crate::tools::check::error::{Result, Unclear};
use crate::tools::check::guess::{Amendment, Evidence, Guess};
use crate::tools::check::names::Words;

/// A larger grid of the file's is run once, and not at every size.
const MAX_REPEATED_THREADS: usize = 1 << 18;

pub fn settle<'a>(
    clues: &'a Clues,
    spec: &mut LaunchSpec,
) -> Result<(SearchScope<'a>, Vec<Guess>)> {
    let request = clues.request;
    let cooperates = cooperates(clues, spec);
    let own = site::own_case(clues, spec);
    let grid = choose_grid(clues, spec);
    let is_grid_stated = grid.as_ref().is_none_or(|guess| guess.evidence == Evidence::Read);
    let guesses = grid.into_iter().chain(choose_shared(clues, spec)?).collect();
    if let Some((_, share)) = spec.rows_from_grid() {
        spec.domain.heights = Steps::Every(share);
    }

    let as_host = as_host(clues, spec.clone());
    let fixed = request.fixed_size().map(|size| given_case(clues, spec, size)).transpose()?;
    let scope = SearchScope {
        fixed: fixed.map(|case| as_host(case).filter(|it| it.size == case.size).unwrap_or(case)),
        data: request.data,
        schedule: request.schedule,
        own: own.filter(|_| !request.replaces_launch()),
        as_host,
        is_grid_stated,
        exclusions: exclusions::all(clues, spec, cooperates)?,
        relaunch: relaunch(clues),
    };
    Ok((scope, guesses))
}

/// Whether its blocks may meet in memory.
fn cooperates(clues: &Clues, spec: &LaunchSpec) -> bool {
    let has_scratch = spec.has(Role::Scratch) || spec.layout == OutputLayout::First;
    has_scratch || clues.has_own_memory() || clues.facts().syncs_grid
}

/// Whether the file has a formula for the grid, which can be followed at any size.
fn has_formula(clues: &Clues, spec: &LaunchSpec) -> bool {
    site::own_site(clues, spec).is_some() && site::follows_size(clues, spec, |it| it.grid)
}

/// Sets the grid, if one serves at every size. There is no guess if the user gave it.
fn choose_grid(clues: &Clues, spec: &mut LaunchSpec) -> Option<Guess> {
    let cooperates = cooperates(clues, spec);
    let filling_output = outputs::take_given_length(clues, spec);
    if clues.request.grid.is_some() {
        spec.grid = clues.request.grid;
        return None;
    }
    let is_any_grid = spec.geometry.suits_any_grid();
    let constant = site::constant_grid(clues, spec);
    let is_compiled_in = !clues.facts().reads_grid_size;
    let launched = constant.filter(|grid| {
        let is_repeatable = grid.count() * spec.threads() <= MAX_REPEATED_THREADS;
        let is_designed = spec.domain.is_line() && (cooperates || grid.count() == 1);
        (is_any_grid && is_compiled_in) || (is_repeatable && (is_any_grid || is_designed))
    });
    // A kernel that strides and never asks for the grid's size has that compiled in.
    let is_strided =
        spec.geometry.columns.share == BlockShare::All && spec.geometry.columns.axis.is_some();
    let mut constants = clues.candidate.constants();
    constants.retain(|(_, blocks)| {
        (2..=1 << 16).contains(blocks) && spec.domain.is_line() && (is_strided || cooperates)
    });
    let named = constants.iter().find(|(name, _)| Words::of(name).is_grid_size());
    let (grid, evidence, reason) = match (filling_output, spec.grid, launched, named) {
        (Some(blocks), ..) => (blocks.into(), Evidence::Measured, "to fill --out-len".into()),
        (_, Some(corner), ..) => {
            (corner, Evidence::Usual, "since its sizes are compiled in".into())
        }
        _ if has_formula(clues, spec) => {
            return Some(Guess::new("--grid", Evidence::Read, site::as_launched(clues)));
        }
        (.., Some(grid), _) => (grid, Evidence::Read, site::as_launched(clues)),
        (.., Some((name, blocks))) => {
            ((*blocks as u32).into(), Evidence::Named, format!("as `{name}` says"))
        }
        _ => {
            let others = constants.iter().filter(|_| is_strided && is_compiled_in);
            let others = constant.into_iter().chain(others.map(|&(_, it)| (it as u32).into()));
            let said = spec.geometry.describe(spec.domain.is_line());
            return Some(
                Guess::new("--grid", Evidence::Measured, said).or(others.map(Amendment::Grid)),
            );
        }
    };
    spec.grid = Some(grid);
    Some(Guess::new("--grid", evidence, format!("{}, {reason}", grid.counting("block"))))
}

/// The flag wins, then the file's own launch, and then what the kernel touches.
fn choose_shared(clues: &Clues, spec: &mut LaunchSpec) -> Result<Option<Guess>> {
    // The file may have sized it for other bins or other points than ours.
    let case = spec.case(1.into());
    let differs = |role| {
        let theirs = spec.position(role).and_then(|at| clues.passed(at));
        theirs.is_some() && theirs != spec.number(role, &case)
    };
    let is_as_launched =
        site::own_site(clues, spec).is_some() && !differs(Role::Bins) && !differs(Role::Dim);
    let launched = site::configuration(clues, spec).shared.filter(|_| is_as_launched);
    spec.shared = clues.request.shared.or(launched);
    let opts_in = clues.candidate.file.source.has_call("cudaFuncSetAttribute");
    if spec.shared > Some(MAX_SHARED_BYTES) && opts_in {
        let why = "its host opts in to more than 48 KiB of shared memory, and the lab does not";
        return Err(Unclear::at_any_block(why, "check it with a smaller tile").into());
    }
    let (evidence, said) = match launched {
        Some(bytes) => (Evidence::Read, format!("{bytes} bytes, {}", site::as_launched(clues))),
        None => (Evidence::Measured, format!("{} bytes, or more if it needs", spec.shared_touched)),
    };
    let guess = Guess::new("--shared", evidence, said);
    Ok((clues.request.shared.is_none() && clues.facts().has_dynamic_shared).then_some(guess))
}

/// How the file would launch a case of another size than its own. `None` if it could not.
fn as_host<'a>(clues: &'a Clues<'a>, spec: LaunchSpec) -> AsHost<'a> {
    if site::own_site(clues, &spec).is_none() {
        return Box::new(Some);
    }
    let request = clues.request;
    let follows_formula = spec.grid.is_none() && has_formula(clues, &spec);
    let sizes_block = request.block.is_none() && site::follows_size(clues, &spec, |it| it.block);
    // A host of one size may have made its shared memory to match, and so it is never given less.
    let least_shared = site::stated_size(clues, &spec).and(spec.shared).unwrap_or(0);
    Box::new(move |mut case: Case| {
        let launch = site::configuration_at(clues, &spec, case.size);
        let is_possible =
            |block: &Dims| sizes_block && (1..=MAX_BLOCK as usize).contains(&block.count());
        case.block = launch.block.filter(|block| *block == spec.block || is_possible(block))?;
        if request.shared.is_none() && spec.shared.is_some() {
            let bytes =
                launch.shared.filter(|&bytes| bytes <= MAX_SHARED_BYTES.max(least_shared))?;
            case.shared = Some(bytes.max(least_shared));
        }
        if follows_formula {
            case.grid = launch.grid.filter(|grid| grid.count() > 0)?;
            if let Some((axis, share)) = spec.rows_from_grid() {
                case.size.0[1] = case.grid.0[axis].checked_mul(share as u32)?;
            }
        }
        Some(case)
    })
}

/// The case for a size that the user gave.
fn given_case(clues: &Clues, spec: &LaunchSpec, size: Dims) -> std::result::Result<Case, Unclear> {
    let n = size.count();
    let is_bare = size.is_flat() && !spec.domain.is_line();
    let rows = spec.rows_from_grid();
    let size = match (rows, spec.geometry.columns.limit().or(spec.domain.only_width())) {
        _ if !is_bare => size,
        _ if spec.domain.is_square => Dims([size.0[0], size.0[0], 1]),
        // Each block takes a row as long as its share, so a longer input is several.
        (Some(_), Some(width)) if !clues.request.is_of_matrix() && n.is_multiple_of(width) => {
            Dims([width as u32, (n / width) as u32, 1])
        }
        (Some((axis, share)), _) => {
            let blocks = clues.request.grid.map_or(1, |grid| grid.0[axis]);
            Dims([size.0[0], blocks.saturating_mul(share as u32), 1])
        }
        (None, _) => size,
    };
    let (width, group) = (size.0[0] as usize, spec.domain.group);
    let own = spec.domain.only_width().filter(|_| spec.domain.is_line() && spec.grid.is_none());
    if size.count() != n && (clues.request.input.is_some() || size.count() > MAX_LEN) {
        let why = format!("its length is a row's, so this launch reads {size} elements, not {n}");
        let help = "give --size WxH and a --grid to match, or name its sizes with --args";
        Err(Unclear::new(why, help))
    } else if let Some(own) = own.filter(|&own| own != n) {
        let why = format!("it takes no length, and reads {}, not {n}", counted(own, "element"));
        Err(Unclear::new(why, format!("give it {own}")))
    } else if spec.domain.is_square && size.0[0] != size.0[1] {
        let why = format!("it takes the side of a square, and {size} is no square");
        Err(Unclear::new(why, "give a square, or name its sizes with --args"))
    } else if !width.is_multiple_of(group) {
        let why =
            format!("its length counts groups of {group}, and {width} is no whole number of them");
        Err(Unclear::new(why, "give another length"))
    } else if spec.domain.is_line() && !size.is_flat() && clues.request.is_of_matrix() {
        let why = format!("it takes one row, and not {size}");
        Err(Unclear::new(why, "give --n, or name its sizes with --args"))
    } else {
        Ok(spec.case(if spec.domain.is_line() { (n as u32).into() } else { size }))
    }
}

/// Whether a launch can meet what the last one left in the kernel's variables.
fn relaunch(clues: &Clues) -> Relaunch {
    // A kernel that shares a variable, and counts nothing itself, may be there to put it back.
    let may_be_reset =
        clues.candidate.others().filter_map(|it| it.kernel.program().ok()).any(|other| {
            !other.facts.has_atomic && !other.facts.variables.is_disjoint(&clues.facts().variables)
        });
    let sites = clues.candidate.sites();
    match () {
        _ if !clues.has_own_memory() || may_be_reset => Relaunch::Never,
        _ if sites.len() > 1 || sites.iter().any(|site| site.approach().is_in_loop) => {
            Relaunch::Certainly
        }
        _ => Relaunch::Possibly,
    }
}
