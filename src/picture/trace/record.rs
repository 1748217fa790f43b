//! Finding the block that matters, and recording it.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::check::trace::Target;
use crate::device::LaunchRecord;
use crate::labs::Run;
use crate::report::words::counted;

/// Each try is a whole run of the program.
const MOST_TRIES: usize = 6;

/// Which block to record. What is left open goes to the first fault.
#[derive(Clone, Copy, Debug, Default)]
pub struct Wish<'a> {
    pub launch: Option<u32>,
    pub block: Option<u32>,
    /// A run to be compared with. With no fault of its own, this one shows the same block.
    pub beside: Option<&'a Run>,
    /// Failing that, a kernel with this in its name is preferred to its helpers.
    pub subject: &'a str,
}

/// The run that holds the wished-for trace. `run` must do the same each time that it is called.
pub fn record(run: impl Fn(Target) -> Result<Run>, wish: Wish) -> Result<Run> {
    let guess = Target { launch: wish.launch.unwrap_or(0), block: wish.block.unwrap_or(0) };
    let first = run(guess)?;
    let has_tree = |run: &Run| run.trace.as_ref().is_some_and(|trace| !trace.arrays.is_empty());
    let mut fallback = None;
    for target in candidates(&first, wish)?.into_iter().take(MOST_TRIES) {
        let traced = if target == guess { first.clone() } else { run(target)? };
        if has_tree(&traced) {
            return Ok(traced);
        }
        fallback = fallback.or(Some(traced));
    }
    Ok(fallback.unwrap_or(first))
}

pub(super) fn blocks(launch: &LaunchRecord) -> usize {
    launch.grid.iter().fold(1, |blocks: usize, &extent| blocks.saturating_mul(extent as usize))
}

/// The blocks that fit the wish, the most telling first.
fn candidates(run: &Run, wish: Wish) -> Result<Vec<Target>> {
    let launches = &run.launches;
    if let Some(launch) = wish.launch {
        let count = launches.len();
        ensure!(
            (launch as usize) < count,
            "there is no launch {launch}: launches count from 0, and this run makes {count}"
        );
    }
    let faults = run
        .findings
        .iter()
        .filter(|finding| finding.is_fault())
        .filter_map(|finding| finding.first);
    let faults = faults.map(|thread| Target { launch: thread.launch, block: thread.block });
    let same = wish.beside.and_then(|other| other.trace.as_ref()).filter(|trace| {
        launches
            .get(trace.target.launch as usize)
            .is_some_and(|launch| launch.kernel == trace.kernel)
    });
    let mut kernels = BTreeSet::new();
    let mut openings: Vec<(u32, &LaunchRecord)> = (0..)
        .zip(launches)
        .filter(|(index, launch)| {
            wish.launch.map_or(kernels.insert(&launch.kernel), |wished| wished == *index)
        })
        .collect();
    openings.sort_by_key(|(_, launch)| !launch.kernel.contains(wish.subject));
    let openings = openings.into_iter().map(|(launch, _)| Target { launch, block: 0 });

    let mut targets = Vec::new();
    for found in faults.chain(same.map(|trace| trace.target)).chain(openings) {
        let target = Target { block: wish.block.unwrap_or(found.block), ..found };
        let exists = launches
            .get(target.launch as usize)
            .is_some_and(|launch| (target.block as usize) < blocks(launch));
        if exists
            && wish.launch.is_none_or(|launch| launch == target.launch)
            && !targets.contains(&target)
        {
            targets.push(target);
        }
    }
    if let Some(block) = wish.block {
        let (which, most) = match wish.launch {
            Some(launch) => (format!("launch {launch}"), blocks(&launches[launch as usize])),
            None => ("the largest launch".into(), launches.iter().map(blocks).max().unwrap_or(0)),
        };
        let most = counted(most, "block");
        ensure!(
            !targets.is_empty(),
            "there is no block {block}: blocks count from 0, and {which} has {most}"
        );
    }
    Ok(targets)
}
