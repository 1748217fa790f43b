//! Which arrays are results, how long they are, and what they must hold beforehand.

use super::clues::Clues;
use super::usage::ArrayUse;
use super::{readings, statistics, usage};
use crate::reduction::host::OutputLayout;
use crate::reduction::launch::{Extent, LaunchSpec, Param, Role, Start};
use crate::reduction::{Along, Op};
use crate::tools::check::error::Result;
use crate::tools::check::guess::{Evidence, Guess};
use crate::tools::check::signature::Formal;

pub fn assign(clues: &Clues, spec: &mut LaunchSpec) -> Result<Vec<Guess>> {
    let uses = usage::measure(clues, spec)?;
    let mut guesses = Vec::new();
    match spec.op() {
        Some(Op::Variance) if spec.along() == Along::Whole => {
            statistics::assign(clues, spec, &uses)?
        }
        Some(_) => guesses = readings::choose(clues, spec, &uses)?,
        None => take_all(spec, &uses),
    }
    for at in clues.open(spec, Formal::is_array) {
        spec.params[at].role = Some(Role::Scratch);
    }
    guesses.extend(start(clues, spec, &uses));
    Ok(guesses)
}

/// With no operation, whatever is written is a result, unless blocks meet in it.
fn take_all(spec: &mut LaunchSpec, uses: &[ArrayUse]) {
    let has_staging = uses.iter().any(|used| used.is_staging());
    for used in uses.iter().filter(|used| used.easy.changed() > 0) {
        let is_working_memory = has_staging && (used.is_staging() || used.three.atomic > 0);
        if !is_working_memory {
            spec.params[used.at].role.get_or_insert(Role::Output);
        }
    }
}

/// Gives the results the length of `--out-len`. Returns the grid that fills them, if one does.
pub fn take_given_length(clues: &Clues, spec: &mut LaunchSpec) -> Option<u32> {
    let is_folded = spec.along() == Along::Whole && spec.op().is_none_or(|op| !op.is_elementwise());
    let len = clues.request.out_len.filter(|_| is_folded && spec.serial.is_none())?;
    let measured = spec.results().next()?.extent;
    for at in clues.such(spec, |param| param.is_result() && !param.is_input()) {
        spec.params[at].extent = Extent::fixed(len);
        spec.params[at].elastic = None;
        if spec.layout != OutputLayout::BinMajor {
            spec.layout = OutputLayout::Slots;
        }
    }
    match measured {
        Extent::Blocks { first, step: step @ 1.. } => {
            Some((len.saturating_sub(first) / step + 1) as u32)
        }
        _ => None,
    }
}

/// An output that the kernel builds on starts at the identity, unless the file leaves it unset.
fn start(clues: &Clues, spec: &mut LaunchSpec, uses: &[ArrayUse]) -> Option<Guess> {
    if let Some(given) = clues.request.out_init {
        spec.start = given;
        return None;
    }
    let said = |evidence, said: String| Some(Guess::new("--out-init", evidence, said));
    let results = clues.such(spec, Param::is_result);
    if let Some(start) = results.iter().find_map(|&at| clues.formals[at].variable.as_ref()?.start) {
        spec.start = Start::Value(start);
        return said(Evidence::Read, format!("{start}, as it is declared"));
    }
    // A softmax keeps its exponentials in its output, and reads them back.
    let is_elementwise = spec.op().is_some_and(Op::is_elementwise);
    let built_on = uses.iter().find(|used| {
        let is_output = results.contains(&used.at) && !spec.params[used.at].is_input();
        let is_read = used.three.atomic > 0 || (used.three.read > 0 && !is_elementwise);
        is_output && (is_read || spec.serial.is_some())
    });
    let Some(&ArrayUse { at, .. }) = built_on else {
        // With no operation, nothing says that every slot ought to be written. Nor need a histogram
        // write the bins in which it counts nothing.
        let counts_nothing =
            spec.op() == Some(Op::Histogram) && uses.iter().all(|used| used.three.changed() == 0);
        spec.start =
            if spec.op().is_none() || counts_nothing { Start::Identity } else { Start::Uninit };
        return None;
    };
    if let Some(site) = clues.site.filter(|it| it.passes_fresh_memory(at) && spec.serial.is_none())
    {
        spec.start = Start::Uninit;
        let why = format!("uninit: nothing sets it between cudaMalloc and line {}", site.line());
        return said(Evidence::Read, why);
    }
    let identity = spec.identity(spec.params[at].ty);
    said(Evidence::Usual, format!("{identity}, which the host must set first"))
}
