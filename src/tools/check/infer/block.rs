//! The block to launch, and how firmly the file asks for it.

use itertools::Itertools;

use super::clues::Clues;
use super::{probe, site};
use crate::base::dims::Dims;
use crate::engine::ptx::Influence;
use crate::engine::sim::WARP_SIZE;
use crate::reduction::launch::{HighWater, LaunchSpec, Role};
use crate::reduction::limits::MAX_BLOCK;
use crate::tools::check::error::Result;
use crate::tools::check::guess::{Amendment, Evidence, Guess};
use crate::tools::check::names::{self, Words};
use crate::tools::check::templates::template_block;

const USUAL: [u32; 6] = [256, 128, 512, 1024, 64, 32];
const USUAL_2D: [[u32; 3]; 5] = [[16, 16, 1], [32, 8, 1], [32, 32, 1], [8, 8, 1], [32, 4, 1]];
const USUAL_3D: [[u32; 3]; 3] = [[8, 8, 4], [8, 8, 8], [4, 4, 4]];

/// The likeliest block first, and why it is.
struct Ranking {
    blocks: Vec<Dims>,
    evidence: Evidence,
    reason: String,
}

pub fn choose(clues: &Clues, spec: &mut LaunchSpec) -> Result<Vec<Guess>> {
    if let Some(block) = clues.request.block {
        spec.block = block;
        return Ok(Vec::new());
    }
    let Ranking { blocks, evidence, reason } = match stated(clues, spec) {
        Some((block, reason)) => Ranking { blocks: vec![block], evidence: Evidence::Read, reason },
        None => match dimensions(clues, spec) {
            1 => flat(clues, spec)?,
            dimensions => tiled(clues, dimensions),
        },
    };
    spec.block = blocks[0];
    // A kernel that tries to suit any block, and is right only with a warp or two, may be wrong.
    let adapts = clues.facts().reads_block_size && !clues.candidate.words().has(names::WARP);
    let is_suspect = |block: &Dims| block.count() <= 2 * WARP_SIZE && adapts && spec.is_judged();
    let (suspect, others): (Vec<_>, Vec<_>) =
        blocks.into_iter().unique().skip(1).partition(is_suspect);
    let said = format!("{}, {reason}", spec.block.counting("thread"));
    let guess = Guess::new("--block", evidence, said).or(others.into_iter().map(Amendment::Block));
    let small = Guess::unsaid(Evidence::Named, suspect.into_iter().map(Amendment::Block));
    Ok(vec![Guess { rivals: rivals(clues, spec, evidence), ..guess }, small])
}

fn limit(clues: &Clues) -> u32 {
    clues.program.entry.max_threads.unwrap_or(MAX_BLOCK)
}

/// A block that the file or the kernel leaves no doubt about.
fn stated(clues: &Clues, spec: &LaunchSpec) -> Option<(Dims, String)> {
    let Clues { candidate, .. } = clues;
    let is_own = candidate.owns_its_launches() || template_block(candidate).is_none();
    if let Some(block) = site::configuration(clues, spec).block.filter(|_| is_own) {
        let follows_size = site::follows_size(clues, spec, |launch| launch.block);
        let varies = if follows_size { "or as the size needs, " } else { "" };
        return Some((block, format!("{varies}{}", site::as_launched(clues))));
    }
    if let Some(threads) =
        candidate.definition.and_then(|it| candidate.file.source.collective_block(it))
    {
        return Some((threads.into(), "as its BlockReduce says".into()));
    }
    let is_serial = !clues.facts().thread_axes.contains(&true) && !clues.facts().reads_lane;
    is_serial.then(|| (1.into(), "since it never asks which thread it is".into()))
}

/// Cooperative groups read every axis to number a flat block, so only the input tells for those.
fn dimensions(clues: &Clues, spec: &LaunchSpec) -> usize {
    match clues.facts().thread_axes {
        [_, _, true] if spec.has(Role::Depth) => 3,
        [_, true, false] => 2,
        _ => 1,
    }
}

fn tiled(clues: &Clues, dimensions: usize) -> Ranking {
    // A tile's side is a constant of the kernel more often than not. A shorter side with it is the
    // block's height, for threads that each take several rows.
    let mut sides = clues.candidate.constants();
    sides.retain(|(_, side)| (4..=32).contains(side));
    let height = sides.iter().find(|(name, _)| Words::of(name).has(names::TILE_HEIGHT));
    let widest = sides.iter().map(|&(_, side)| side as u32).max();
    let oblong = widest.zip(height).map(|(width, &(_, height))| [width, height as u32, 1]);
    let cube = |side: u32| [side, side, if dimensions == 3 { side } else { 1 }];
    let cubes = sides.iter().map(|&(_, side)| cube(side as u32));
    let usual = if dimensions == 3 { &USUAL_3D[..] } else { &USUAL_2D };
    let all = oblong.into_iter().chain(cubes).chain(usual.iter().copied()).map(Dims);
    let mut blocks = all.filter(|block| block.count() <= limit(clues) as usize).collect_vec();
    if blocks.is_empty() {
        blocks.push(limit(clues).into());
    }
    Ranking { blocks, evidence: Evidence::Usual, reason: "a usual size".into() }
}

fn flat(clues: &Clues, spec: &LaunchSpec) -> Result<Ranking> {
    let Clues { candidate, .. } = clues;
    let slots = threads_with_slots(clues, spec)?;
    let most = slots.as_ref().map_or(MAX_BLOCK, |(threads, _)| *threads).min(limit(clues));
    let fits = |threads: i128| u32::try_from(threads).ok().filter(|it| (1..=most).contains(it));
    let named = |constants: Vec<(String, i128)>| {
        let (name, threads) = constants.into_iter().find(|(name, threads)| {
            Words::of(name).is_block_size() && (1..=MAX_BLOCK.into()).contains(threads)
        })?;
        Some((fits(threads)?, format!("as `{name}` says")))
    };
    let (first, reason, evidence) = match (slots, clues.program.entry.max_threads) {
        _ if let Some((threads, reason)) = named(candidate.constants()) => {
            (threads, reason, Evidence::Read)
        }
        _ if let Some((threads, reason)) = named(candidate.file.source.constant_macros()) => {
            (threads, reason, Evidence::Named)
        }
        _ if let Some(threads) = template_block(candidate).and_then(|it| fits(it.into())) => {
            (threads, "as its template says".into(), Evidence::Named)
        }
        (Some((threads, array)), _) if threads == most && threads < MAX_BLOCK => {
            // A size that is no whole number of warps is padding.
            let threads = if threads % 32 == 0 { threads } else { 1 << threads.ilog2() };
            (threads, format!("as many as `{array}` has room for"), Evidence::Measured)
        }
        (_, Some(limit)) => (limit, "as __launch_bounds__ allows".into(), Evidence::Usual),
        _ => (USUAL[0], "a usual size".into(), Evidence::Usual),
    };
    // Whatever it is called, a constant of whole warps may be the block's size.
    let constants = candidate.constants().into_iter().filter_map(|(_, value)| fits(value));
    let others = USUAL.into_iter().chain(constants.filter(|threads| threads % 32 == 0));
    let others =
        others.filter(|&other| other <= most && evidence != Evidence::Read).map(Dims::from);
    let may_be_tiled = clues.facts().thread_axes[1] && !spec.domain.is_line();
    let tiles = USUAL_2D.map(Dims).into_iter().filter(|_| may_be_tiled);
    let blocks = [first.into()].into_iter().chain(others).chain(tiles).collect();
    Ok(Ranking { blocks, evidence, reason })
}

/// The largest block that fits a shared array whose use grows with the block, and that array.
pub fn threads_with_slots(clues: &Clues, spec: &LaunchSpec) -> Result<Option<(u32, String)>> {
    if !clues.facts().has_shared || limit(clues) < 64 {
        return Ok(None);
    }
    // What grows with the length says nothing of the block, unless the host ties the two.
    let is_tied = site::follows_size(clues, spec, |launch| launch.block);
    let shared_by = |threads: u32| {
        let spec = LaunchSpec { block: threads.into(), ..spec.clone() };
        let len = 4 * if is_tied { threads as usize } else { 2 * WARP_SIZE };
        let side = if spec.domain.is_line() { len } else { 2 * WARP_SIZE };
        let case = probe::case(&spec, [side, spec.domain.heights.nearest(side)], [1, 1]);
        probe::unless_stopped(probe::checked(&spec, &case).map(|(seen, _)| seen.shared))
    };
    let Some(warp) = shared_by(32)? else { return Ok(None) };
    let Some(two_warps) = shared_by(64)? else { return Ok(None) };
    let capacities = warp.iter().filter(|array| !array.dynamic).filter_map(|array| {
        let doubled = two_warps.iter().find(|other| other.name == array.name)?;
        let [used, twice] = [array, doubled].map(|array| HighWater::in_units(array, 1).written);
        let threads = (used > 0 && twice == 2 * used).then(|| 32 * array.bytes / used)?;
        // A kernel that tests `threadIdx.x < 10` expects more than ten threads.
        let expects_more =
            threads < WARP_SIZE && Influence::of_thread(&clues.program).is_bounded_by(threads);
        (!expects_more).then(|| (threads.clamp(1, MAX_BLOCK as usize) as u32, array.name.clone()))
    });
    Ok(capacities.min())
}

/// Where the file has a launch that cannot be read, a pass must not hang on the block we chose.
fn rivals(clues: &Clues, spec: &LaunchSpec, evidence: Evidence) -> Vec<Amendment> {
    // A caller's block is the caller's affair, unless that caller may be in this very file.
    let may_be_called = clues.candidate.file.source.has_main() && evidence != Evidence::Usual;
    let is_unread = clues.site.is_some_and(|site| may_be_called || !site.leaves_block_to_caller());
    let is_in_template = template_block(clues.candidate).is_some();
    let unlike = match spec.block.0 {
        _ if !is_unread || is_in_template || evidence == Evidence::Read => Vec::new(),
        [_, 1, 1] => [96, MAX_BLOCK, 64].map(Dims::from).into(),
        [_, _, 1] => vec![Dims([32, 32, 1]), Dims([8, 8, 1])],
        _ => vec![Dims([16, 16, 3]), Dims([4, 4, 4])],
    };
    let is_rival = |other: &Dims| *other != spec.block && other.count() <= limit(clues) as usize;
    unlike.into_iter().filter(is_rival).map(Amendment::Block).collect()
}
