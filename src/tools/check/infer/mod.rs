//! Works out a launch from the signature, the file's own launch, and runs that only watch.
//!
//! Each step reads the [`Clues`], fills in its part of the `LaunchSpec`, and returns the guesses
//! that it made. Results are compared only to choose between readings of the output.

mod bins;
mod block;
mod bounds;
mod clues;
mod exclusions;
mod geometry;
mod inputs;
mod lengths;
mod numbers;
mod outputs;
mod passes;
mod probe;
mod readings;
mod scope;
mod site;
mod statistics;
mod usage;

pub use clues::Clues;
use itertools::Itertools;
pub use passes::is_chained;
use probe::Probe;
pub use probe::{easy, is_right};

use super::candidate::Candidate;
use super::error::{Cause, Error, Result, Unclear};
use super::guess::{Evidence, Guess, When};
use super::names;
use super::templates;
use crate::base::value::Type;
use crate::engine::observers::footprint::Footprint;
use crate::engine::sim::WARP_SIZE;
use crate::reduction::launch::{
    Extent, Geometry, LaunchSpec, Param, ParamKind, Role, Side, Start, Steps,
};
use crate::reduction::reference::serial;
use crate::reduction::search::SearchScope;
use crate::reduction::{Along, Computation, Op, mixture};

/// Adds to `guesses` as it goes, since another value of one may settle an error too.
pub fn infer<'a>(
    clues: &'a Clues,
    guesses: &mut Vec<Guess>,
) -> Result<(LaunchSpec, SearchScope<'a>)> {
    let mut spec = as_requested(clues)?;
    numbers::take_given(clues, &mut spec)?;
    inputs::by_name(clues, &mut spec)?;
    guesses.extend(numbers::assign(clues, &mut spec)?);
    guesses.extend(block::choose(clues, &mut spec)?);
    guesses.extend(made_up_instance(clues));

    let mut measured = spec.clone();
    match probe::unless_stopped(by_probes(clues, &mut measured))? {
        Some(further) => {
            spec = measured;
            guesses.push(Guess::new("--args", Evidence::Measured, roles(&spec)));
            guesses.extend(further);
        }
        None => guesses.extend(without_probes(clues, &mut spec)?),
    }
    let (scope, of_launch) = scope::settle(clues, &mut spec)?;
    guesses.extend(of_launch);
    Ok((spec, scope))
}

/// The parameters with no roles yet, and what they are to compute.
fn as_requested(clues: &Clues) -> Result<LaunchSpec> {
    let Clues { request, candidate, .. } = clues;
    let is_relative = candidate.words().has(names::RELATIVE) && request.kernel.is_none();
    if is_relative && request.op.is_some_and(Op::is_by_row) {
        return Err(Unclear::misfit("its name says that it does another job").into());
    }
    let Candidate { kernel, file, .. } = candidate;
    let serial = file.serial.iter().find_map(|module| serial::version_of(kernel, module));
    if serial.is_none() && request.reference.is_some() {
        return Err(Unclear::misfit("the reference takes other parameters").into());
    }
    let seed = request.seed.unwrap_or(1);
    let computation = request.op.map(|op| {
        let usual = Computation::of(op);
        let bins = request.bins.or(request.out_len).unwrap_or(bins::USUAL_BINS);
        let dim = request.input.as_ref().map(|table| table.columns()).or(request.dim).unwrap_or(2);
        Computation {
            along: request.along.unwrap_or(usual.along),
            bins: (op == Op::Histogram).then_some(bins),
            model: (op == Op::LogLikelihood)
                .then(|| mixture::model(request.model.as_ref(), seed, dim)),
            ..usual
        }
    });
    let params = clues.formals.iter().map(|formal| formal.param.clone()).collect();
    Ok(LaunchSpec {
        computation,
        serial: serial.filter(|_| request.reference.is_some()),
        table: request.input.clone(),
        seed,
        ..LaunchSpec::new(candidate.name(), kernel.clone(), file.sources.clone(), params)
    })
}

fn by_probes(clues: &Clues, spec: &mut LaunchSpec) -> Result<Vec<Guess>> {
    let first = first_look(clues, spec)?;
    let types = inputs::assign(clues, spec, &first)?;
    let lanes = clues.such(spec, Param::is_input).into_iter().map(|at| clues.formals[at].lanes());
    let (width, lanes) = (first.case.width(), lanes.max().unwrap_or(1));
    let unshaped = spec.clone();
    let guesses = [shape(clues, spec, width, lanes)?, types].concat();
    let Some(bytes) = bins::packed_bytes(clues, spec)? else { return Ok(guesses) };
    *spec = unshaped;
    spec.params.iter_mut().filter(|it| it.is_input()).for_each(|input| input.ty = Type::U8);
    let packed = Guess::new("--type", Evidence::Measured, format!("u8, packed {bytes} to a word"));
    Ok([shape(clues, spec, width, bytes * lanes)?, vec![packed]].concat())
}

/// All that follows from the inputs: the sizes, the geometry, and each array's length.
fn shape(clues: &Clues, spec: &mut LaunchSpec, width: usize, lanes: usize) -> Result<Vec<Guess>> {
    let mut guesses = lengths::settle(clues, spec, lanes)?;
    if let Some(computation) = spec.computation.as_mut().filter(|it| !it.op.is_elementwise())
        && computation.along == Along::Rows
        && spec.domain.is_line()
    {
        // The answer for one row is that for the whole input, which the host may fold.
        computation.along = Along::Whole;
    }
    // A line with no length has been measured already.
    if !spec.domain.is_line() || spec.has(Role::Length) || spec.has(Role::Width) {
        guesses.extend(geometry::measure(clues, spec, width)?);
    }
    if spec.op() == Some(Op::Histogram) {
        guesses.extend(bins::settle(clues, spec)?);
    }
    guesses.extend(outputs::assign(clues, spec)?);
    guesses.extend(bounds::settle(clues, spec)?);
    Ok(guesses)
}

/// A launch of one block that the kernel accepts, and where it goes. One within its own arrays is
/// the best.
fn first_look(clues: &Clues, spec: &LaunchSpec) -> Result<Probe> {
    let across = (spec.block.0[0] as usize).min(spec.threads());
    let stated = clues.request.fixed_size().or(site::stated_size(clues, spec));
    let stated = stated.map(|size| size.0[0] as usize).filter(|&width| width <= 1 << 14);
    let usual =
        if spec.domain.is_square { 2 * WARP_SIZE } else { 4 * spec.threads().max(WARP_SIZE) };
    let mut overrunning = None;
    let is_told_width = spec.has(Role::Length) || spec.has(Role::Width);
    let others = [across, WARP_SIZE].into_iter().chain(stated).chain([1024]);
    for width in [usual].into_iter().chain(others.filter(|_| is_told_width)) {
        let [width, height, _] = spec.domain.nearest([width, WARP_SIZE, 1]).0;
        let case = probe::case(spec, [width as usize, height as usize], [1, 1]);
        match probe::unless_stopped(probe::checked(spec, &case))? {
            Some((seen, true)) if !seen.buffers.is_empty() => return Ok(Probe { case, seen }),
            Some((seen, _)) => overrunning = overrunning.or(Some(Probe { case, seen })),
            None => {}
        }
    }
    overrunning.ok_or(Error::ProbeStopped)
}

/// For a kernel that hangs or crashes when it is watched: takes the signature at its word, and
/// gives every array room. No result is judged unless flags describe the launch and the output.
fn without_probes(clues: &Clues, spec: &mut LaunchSpec) -> Result<Option<Guess>> {
    let request = clues.request;
    // A pointer that was misread could be what stopped the probe.
    let unwatched = Probe { case: spec.case(1.into()), seen: Footprint::default() };
    match inputs::assign(clues, spec, &unwatched) {
        Err(Error::Unclear(why)) if !why.is_misfit() => {
            return Err(Unclear { cause: Cause::Stalled, ..why }.into());
        }
        assigned => assigned?,
    };
    let threads = spec.threads();
    let room = 16 * threads + spec.bins().unwrap_or(0).max(256);
    let written = clues.such(spec, |param| {
        param.is_array() && !param.is_input() && param.role.is_none_or(Role::needs_pointer)
    });
    for (at, param) in spec.params.iter_mut().enumerate() {
        if written.contains(&at) {
            param.role = param.role.filter(|role| !role.is_result()).or(Some(Role::Scratch));
            param.extent = Extent::Blocks { first: room, step: room };
        }
        if written.contains(&at) || (param.is_array() && request.op.is_none()) {
            param.elastic = Some(0);
        }
    }
    spec.geometry = match spec.domain.is_line() {
        true => Geometry::line(Side::each(threads, 0)),
        false => Geometry { rows: Side::each(1, 0), ..Geometry::line(Side::WHOLE) },
    };
    spec.shared_touched = if clues.facts().has_dynamic_shared { probe::ROOMY_SHARED } else { 0 };
    if !clues.has_stated_length(spec) {
        spec.domain.widths = Steps::Every(threads);
    }
    let is_described = request.grid.is_some() && request.fixed_size().is_some();
    let has_one_answer =
        request.out_len.is_some() && request.op != Some(Op::Variance) && !request.is_of_matrix();
    if let [output] = written[..]
        && is_described
        && has_one_answer
    {
        spec.params[output].role = Some(Role::Output);
        spec.start = request.out_init.unwrap_or(Start::Identity);
        return Ok(None);
    }
    spec.serial = None;
    spec.computation.take_if(|computation| computation.model.is_none());
    let why = "it hangs or crashes on some launches but not on others, so its shape is not clear";
    let question = Unclear::new(why, "give --n, --grid, --block and --out-len");
    Ok((!is_described || request.judges_value()).then(|| Guess::doubt(When::Ends, question)))
}

/// The lab may have had to make up a number to instantiate a template.
fn made_up_instance(clues: &Clues) -> Option<Guess> {
    let Clues { candidate, request, .. } = clues;
    let is_ours =
        candidate.is_made_up() && request.kernel.as_ref().is_none_or(|name| !name.contains('<'));
    let definition = candidate.definition.filter(|_| is_ours)?;
    let name = definition.template[templates::unnamed_number(definition)?].name.clone()?;
    Some(Guess::doubt(When::Fails, templates::ask_for_arguments(definition, &name)))
}

/// As `--args` would give them.
fn roles(spec: &LaunchSpec) -> String {
    let is_by_rows = spec.case(1.into()).is_by_rows;
    let role = |param: &Param| match param.role.unwrap_or(Role::Scratch) {
        Role::Width if is_by_rows => "columns".into(),
        Role::Height if is_by_rows => "rows".into(),
        role => role.to_string(),
    };
    let listed = spec.params.iter().filter(|param| param.kind != ParamKind::Empty);
    listed.map(|param| format!("{}={}", param.name, role(param))).join(", ")
}
