//! Finding the block that matters, and recording it.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use crate::base::words::{counted, some_numbers};
use crate::device::LaunchRecord;
use crate::engine::observers::trace::TraceTarget;
use crate::engine::sim::WARP_SIZE;
use crate::reduction::Run;

/// Each try is a whole run of the program.
const MAX_TRIES: usize = 6;

/// Which block to record. What is left open goes to the first fault.
#[derive(Clone, Copy, Debug, Default)]
pub struct TraceRequest<'a> {
    pub launch: Option<u32>,
    pub block: Option<u32>,
    /// A run to be compared with. With no fault of its own, this one shows the same block.
    pub beside: Option<&'a Run>,
}

/// The run that holds the trace that was asked for. `run` must do the same each time that it is called.
pub fn record(
    run: impl Fn(TraceTarget) -> Result<Run>,
    request: TraceRequest,
    main_kernel: &str,
) -> Result<Run> {
    let guess = TraceTarget {
        launch: request.launch.unwrap_or(0),
        block: request.block.unwrap_or(0),
        warp: 0,
    };
    let first = run(guess)?;
    let has_tree = |run: &Run| run.trace.as_ref().is_some_and(|trace| !trace.arrays.is_empty());
    let mut fallback = None;
    for target in candidates(&first, request, main_kernel)?.into_iter().take(MAX_TRIES) {
        let traced = if target == guess { first.clone() } else { run(target)? };
        if has_tree(&traced) {
            return Ok(traced);
        }
        fallback = fallback.or(Some(traced));
    }
    Ok(fallback.unwrap_or(first))
}

/// The blocks that fit the request, the most telling first.
fn candidates(run: &Run, request: TraceRequest, main_kernel: &str) -> Result<Vec<TraceTarget>> {
    let launches = &run.launches;
    let launch = request.launch.map(|number| launch_index(run, number)).transpose()?;
    let request = TraceRequest { launch: launch.map(|index| index as u32), ..request };
    let faults = run
        .findings
        .iter()
        .filter(|finding| finding.is_fault())
        .filter_map(|finding| finding.first);
    let faults = faults.map(|thread| TraceTarget {
        launch: thread.launch,
        block: thread.block,
        warp: thread.thread as usize / WARP_SIZE,
    });
    let same = request.beside.and_then(|other| other.trace.as_ref()).filter(|trace| {
        launches
            .get(trace.target.launch as usize)
            .is_some_and(|launch| launch.kernel == trace.kernel)
    });
    let mut kernels = BTreeSet::new();
    let mut openings: Vec<(u32, &LaunchRecord)> = (0..)
        .zip(launches)
        .filter(|(index, launch)| {
            request.launch.map_or(kernels.insert(&launch.kernel), |asked| asked == *index)
        })
        .collect();
    openings.sort_by_key(|(_, launch)| !launch.kernel.contains(main_kernel));
    let openings =
        openings.into_iter().map(|(launch, _)| TraceTarget { launch, block: 0, warp: 0 });

    let mut targets = Vec::new();
    for found in faults.chain(same.map(|trace| trace.target)).chain(openings) {
        let target = TraceTarget { block: request.block.unwrap_or(found.block), ..found };
        let exists = launches
            .get(target.launch as usize)
            .is_some_and(|launch| (target.block as usize) < launch.blocks());
        if exists
            && request.launch.is_none_or(|launch| launch == target.launch)
            && !targets.contains(&target)
        {
            targets.push(target);
        }
    }
    if let Some(block) = request.block {
        let (which, most) = match request.launch {
            Some(launch) => {
                let launch = &launches[launch as usize];
                (format!("launch {}", launch.number), launch.blocks())
            }
            None => (
                "the largest launch".into(),
                launches.iter().map(LaunchRecord::blocks).max().unwrap_or(0),
            ),
        };
        let most = counted(most, "block");
        ensure!(
            !targets.is_empty(),
            "there is no block {block}: blocks count from 0, and {which} has {most}"
        );
    }
    Ok(targets)
}

/// The place among a run's records of the launch that has this number.
pub(super) fn launch_index(run: &Run, number: u32) -> Result<usize> {
    let numbers = run.launches.iter().map(|launch| launch.number as usize);
    numbers.clone().position(|own| own == number as usize).with_context(|| {
        match numbers.clone().next_back().map_or(0, |last| last + 1) {
            count if count == run.launches.len() => {
                format!("there is no launch {number}: launches count from 0, and this run simulates {count}")
            }
            _ => format!("launch {number} was not simulated: choose among {}, since any other repeats one of those", some_numbers(numbers)),
        }
    })
}
