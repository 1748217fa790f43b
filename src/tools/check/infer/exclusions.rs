//! The cases that a kernel does not seem to be made for.
//!
//! Only a flag or an executed `assert` rules a case out. These are run too, and a failure among
//! them is a warning, so that no such guess can hide a bug or invent one.

use super::clues::Clues;
use super::{block, probe, site};
use crate::base::dims::Dims;
use crate::base::words::counted;
use crate::reduction::launch::{LaunchSpec, Role};
use crate::reduction::search::{Covers, Exclusion};
use crate::reduction::{Along, DataShape, Op};
use crate::tools::check::error::Result;

/// Blocks that meet in memory that the kernel sizes may be meant to be this few.
const FEW_BLOCKS: usize = 8;

/// `cooperates` says that its blocks may meet in memory.
pub fn all<'a>(
    clues: &'a Clues,
    spec: &LaunchSpec,
    cooperates: bool,
) -> Result<Vec<Exclusion<'a>>> {
    let mut all = Vec::new();
    if clues.request.data.is_none() && spec.shapes().contains(&DataShape::Masked) {
        all.push(Exclusion {
            cases: "values that are masked with -inf".into(),
            help: "--data masked makes it an error".into(),
            edge: None,
            covers: Box::new(|case| case.data == Some(DataShape::Masked)),
        });
    }
    if clues.request.fixed_size().is_some() {
        return Ok(all);
    }
    let (noun, flag) =
        if spec.domain.is_line() { ("element", "--n") } else { ("column", "--size") };
    let help = format!("if it is never so launched, `assert` that in the kernel, or give {flag}");
    let mut exclude = |cases: String, edge: Option<usize>, covers: Covers<'a>| {
        all.push(Exclusion { cases, help: help.clone(), edge, covers });
    };
    let is_grid_fixed = !site::follows_size(clues, spec, |it| it.grid);
    if !clues.candidate.sites().is_empty() {
        let cases = "sizes that its host tests for, and avoids".into();
        exclude(cases, None, avoided_by_host(clues, spec));
    }
    if let Some(share) = unguarded_share(clues, spec)? {
        let cases = format!("any other length than {share}");
        exclude(cases, Some(share), Box::new(move |case| case.width() != share));
    } else if let Some(most) = widest(clues, spec) {
        let cases = format!("more than {}", counted(most, noun));
        exclude(cases, Some(most), Box::new(move |case| case.width() > most));
    }
    if site::follows_size(clues, spec, |it| it.block)
        && let Some((most, array)) = block::threads_with_slots(clues, spec)?
    {
        let cases = format!("more threads than `{array}` has room for");
        exclude(cases, None, Box::new(move |case| case.block.count() > most as usize));
    }
    if let Some(most) = spec.geometry.rows.limit().filter(|_| is_grid_fixed) {
        let cases = format!("more than {}", counted(most, "row"));
        exclude(cases, None, Box::new(move |case| case.height() > most));
    }
    if let Some(each) = whole_rows(clues, spec) {
        let cases = format!("rows that are no multiple of {each}");
        exclude(cases, None, Box::new(move |case| !case.height().is_multiple_of(each)));
    }
    if let Some(unit) = promised_multiple(clues, spec)? {
        let cases = format!("a length that is no multiple of {unit}");
        exclude(cases, Some(unit), Box::new(move |case| !case.width().is_multiple_of(unit)));
    }
    if cooperates && spec.grid.is_none() && spec.domain.is_line() && is_grid_fixed {
        let cases = format!("more than {FEW_BLOCKS} blocks");
        exclude(cases, None, Box::new(|case| case.grid.count() > FEW_BLOCKS));
    }
    Ok(all)
}

/// The host's tests around its launch are evaluated at each size, however they are spelt.
fn avoided_by_host<'a>(clues: &'a Clues<'a>, spec: &LaunchSpec) -> Covers<'a> {
    let sites =
        site::own_site(clues, spec).map_or_else(|| clues.candidate.sites(), |own| vec![own]);
    let spec = spec.clone();
    Box::new(move |case| {
        let bindings = site::bindings(clues, &spec, case.size);
        sites.iter().all(|site| !site.is_reached(&bindings))
    })
}

/// The most that the kernel can take of a row, unless its host plainly expects more of it.
fn widest(clues: &Clues, spec: &LaunchSpec) -> Option<usize> {
    let columns = spec.geometry.columns;
    let grid_at = |width| site::configuration_at(clues, spec, Dims([width, 4, 1])).grid;
    let grows_with_width =
        site::stated_size(clues, spec).is_none() && grid_at(64) != grid_at(1 << 20);
    if site::follows_size(clues, spec, |it| it.block)
        || (grows_with_width && !spec.domain.is_square)
    {
        return None;
    }
    // Blocks that never hear from each other scan or normalise no more than their own shares.
    let is_isolated = spec.op().is_some_and(Op::is_elementwise)
        && spec.domain.is_line()
        && !matches!(spec.along(), Along::Segments(_))
        && !clues.facts().has_atomic
        && !clues.has_own_memory()
        && !spec.geometry.is_quadratic;
    // An array that is no longer than the block is one with a slot for each thread, indexed wrongly.
    let room = spec.domain.capacity.filter(|&most| columns.axis.is_none() && most > spec.threads());
    columns.share().filter(|_| columns.axis.is_none() || is_isolated).or(room)
}

/// How many elements a block takes, if its length tells it so and guards no access. The textbook's
/// scans are written so.
fn unguarded_share(clues: &Clues, spec: &LaunchSpec) -> Result<Option<usize>> {
    let length = spec.position(Role::Length).or(spec.position(Role::Width));
    let is_any_length = clues.site.is_some()
        && site::stated_size(clues, spec).is_none()
        && !site::follows_size(clues, spec, |it| it.block);
    let is_open =
        |&at: &usize| !clues.is_given(at) && clues.formals[at].is_used && !spec.has(Role::Height);
    let Some(at) =
        length.filter(is_open).filter(|_| spec.geometry.columns.axis.is_none() && !is_any_length)
    else {
        return Ok(None);
    };
    let influence = clues.influence(at);
    let is_lone_block = spec.domain.is_line();
    if !influence.decides_barrier_loop() && (!is_lone_block || influence.is_compared_with_thread())
    {
        return Ok(None);
    }
    let ends = |seen| spec.arrays().map(|array| array.reach(&seen).any()).collect::<Vec<_>>();
    let reaches = |n| Result::Ok(probe::watch(spec, [n, 1], [1, 1])?.map(ends));
    let usual = reaches(spec.threads())?;
    let share = usual.iter().flatten().copied().max().filter(|&share| share >= spec.threads());
    let Some(share) = share else { return Ok(None) };
    Ok((reaches(2)? == usual && reaches(share)? == usual).then_some(share))
}

/// A kernel that never asks how many rows there are needs each block to have its share, unless the
/// file shows that its host gives it any number.
fn whole_rows(clues: &Clues, spec: &LaunchSpec) -> Option<usize> {
    let is_ignored = !clues.formals[spec.position(Role::Height)?].is_used;
    let is_lenient =
        is_ignored && spec.along() == Along::Rows && site::own_site(clues, spec).is_none();
    spec.geometry.rows.share().filter(|&each| each > 1 && is_lenient)
}

/// A template's switch, such as `nIsPow2`, may promise whole blocks and take away their guards.
fn promised_multiple(clues: &Clues, spec: &LaunchSpec) -> Result<Option<usize>> {
    let has_switch = clues.candidate.template_arguments().iter().any(|(_, value)| value == "true");
    if !has_switch || !spec.domain.is_line() {
        return Ok(None);
    }
    let reached = probe::reach(spec, [1, 1], [1, 1])?;
    let unit = spec.geometry.columns.share().unwrap_or(8 * spec.threads());
    Ok(reached.is_some_and(|reached| reached > 1).then_some(unit))
}
