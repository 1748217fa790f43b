//! Which arrays are inputs, what else the kernel reads, and the type of each.

use std::cmp::Reverse;

use itertools::Itertools;

use super::clues::Clues;
use super::probe::{self, Probe};
use crate::base::cpp_types::integer_type;
use crate::base::refusal::require;
use crate::base::value::Type;
use crate::base::words::{counted, listed};
use crate::engine::checkers::Combine;
use crate::engine::observers::footprint::{ArrayFootprint, Footprint};
use crate::engine::ptx::op::Ty;
use crate::reduction::launch::{Case, Extent, HighWater, LaunchSpec, Param, Role};
use crate::reduction::{Along, Op};
use crate::tools::check::error::{Result, Unclear};
use crate::tools::check::guess::{Amendment, Evidence, Guess, When};
use crate::tools::check::names;
use crate::tools::check::signature::Formal;

/// Roles that only a name can tell: a model's arrays, and a variance's starting groups.
pub fn by_name(clues: &Clues, spec: &mut LaunchSpec) -> Result<()> {
    let open = clues.open(spec, Formal::is_array);
    for &at in &open {
        let formal = &clues.formals[at];
        let is_read = formal.is_const() || formal.is_called("*in");
        let holds_length = formal.is_supplied()
            && !formal.param.ty.is_float()
            && formal.is_called("n len length size");
        spec.params[at].role = match spec.op() {
            _ if holds_length => Some(Role::Length),
            Some(Op::LogLikelihood) if formal.is_called(names::MEAN) => Some(Role::Means),
            Some(Op::LogLikelihood) if formal.is_called(names::SPREAD) => Some(Role::Variances),
            Some(Op::LogLikelihood) if formal.is_called(names::WEIGHTS) => Some(Role::Weights),
            Some(Op::Variance) if is_read && formal.is_called(names::SPREAD) => Some(Role::Zeros),
            Some(Op::Variance) if is_read && formal.is_called(names::COUNTS) => Some(Role::Ones),
            _ => None,
        };
    }
    spec.params.iter_mut().for_each(|param| give(param, param.role));
    match spec.op() {
        Some(op) if spec.arrays().count() < op.inputs() => {
            Err(Unclear::misfit(format!("it takes too few arrays for {op}")).into())
        }
        Some(Op::LogLikelihood) if !spec.has(Role::Means) => {
            Err(clues.ask_roles(&open, "ROLE").into())
        }
        _ => Ok(()),
    }
}

/// Gives an array its role, and the length that goes with that.
fn give(param: &mut Param, role: Option<Role>) {
    param.role = role;
    if matches!(role, Some(Role::Input | Role::InPlace | Role::Ones | Role::Zeros)) {
        param.extent = Extent::Input;
    }
}

/// Inputs are what one block reads widely. If it was not watched, `const` and names decide.
pub fn assign(clues: &Clues, spec: &mut LaunchSpec, first: &Probe) -> Result<Vec<Guess>> {
    let seen = &first.seen;
    for (param, formal) in spec.params.iter_mut().zip(&clues.formals) {
        if let Some(touched) = param.touched(seen).filter(|_| formal.is_untyped()) {
            param.ty = type_as_used(clues, touched, seen);
        }
    }
    match spec.op() {
        Some(op) => for_operation(clues, spec, op, seen)?,
        None if spec.serial.is_some() => as_serial_version(clues, spec, &first.case)?,
        None => for_any_kernel(clues, spec, first)?,
    }
    // Nothing shows the type behind a pointer that the probe never used.
    let is_unseen = |it: &Formal| it.is_untyped() && it.is_used && it.param.touched(seen).is_none();
    let unseen = clues.formals.iter().any(is_unseen).then(|| Guess::doubt(When::Fails, untyped()));
    Ok(settle_types(clues, spec)?.into_iter().chain(unseen).collect())
}

fn untyped() -> Unclear {
    Unclear::new("it is not clear what its pointers point to", "give its source, or --type")
}

/// How many elements one block reads, at the least, of an array that it reads widely.
fn wide(spec: &LaunchSpec) -> usize {
    (spec.threads() / 2).clamp(2, 16)
}

fn is_named_input(formal: &Formal) -> bool {
    formal.is_const() || formal.is_called(names::INPUT)
}

fn for_operation(clues: &Clues, spec: &mut LaunchSpec, op: Op, seen: &Footprint) -> Result<()> {
    let wide = wide(spec);
    let reaches: Vec<HighWater> = spec.params.iter().map(|param| param.reach(seen)).collect();
    let is_called = |at: usize, list| clues.formals[at].is_called(list);
    let mut open = clues.open(spec, Formal::is_array);
    open.sort_by_key(|&at| {
        let reach = reaches[at];
        let is_affine =
            op == Op::Layernorm && (is_called(at, names::GAIN) || is_called(at, names::BIAS));
        let is_named = is_named_input(&clues.formals[at]);
        let is_wide = (reach.is_source(wide), reach.read >= wide);
        Reverse((!is_affine, is_wide, is_named, reach.changed() == 0, reach.read))
    });
    // An input that a faulty kernel never reads is still an input, if that leaves an output.
    let has_spare = open.len() == op.inputs() + 1;
    let is_plausible = |at: &mut usize| {
        let reach = reaches[*at];
        let is_read = reach.read >= wide.min(spec.threads()) || *seen == Footprint::default();
        is_read || is_named_input(&clues.formals[*at]) || (has_spare && reach.changed() == 0)
    };
    let wanted = op.inputs().saturating_sub(spec.inputs().count());
    let chosen: Vec<usize> = open.extract_if(.., is_plausible).take(wanted).collect();
    chosen.iter().for_each(|&at| give(&mut spec.params[at], Some(Role::Input)));

    if op == Op::Layernorm {
        open.sort_by_key(|&at| (is_called(at, names::BIAS), at));
        let is_operand =
            |at: &mut usize| reaches[*at].is_source(1) && !is_called(*at, names::ROW_STATISTIC);
        for at in open.clone().extract_if(.., is_operand) {
            let roles = [Role::Gain, Role::Bias].into_iter();
            let mut roles = roles.skip(usize::from(is_called(at, names::BIAS)));
            spec.params[at].role = roles.find(|&role| !spec.has(role));
        }
        open.retain(|&at| spec.params[at].role.is_none());
    }
    let is_array_op = op.is_elementwise() || spec.along() != Along::Whole;
    let further =
        open.iter().filter(|&&at| reaches[at].is_source(if is_array_op { 1 } else { wide }));
    let arrays = spec.inputs().count() + further.count();
    if arrays != op.inputs() {
        let read = if arrays == 0 { "no array".into() } else { counted(arrays, "array") };
        let why = format!("it reads {read}, and {op} takes {}", op.inputs());
        return Err(Unclear::misfit(why).into());
    }

    // An array of offsets is read a little, and with zeros in it the data is not read at all.
    let may_be_misread =
        clues.request.args.is_empty() && chosen.iter().any(|&at| reaches[at].read <= 2);
    let mut unexplained = Vec::new();
    for at in clues.open(spec, Formal::is_supplied) {
        let is_const = clues.formals[at].is_const();
        match reaches[at].read {
            read if !is_const && (read == 0 || reaches[at].changed() > 0) => {}
            0 if !may_be_misread => spec.params[at].role = Some(Role::Scratch),
            1 if op == Op::Variance => spec.params[at].role = Some(Role::Mean),
            _ => unexplained.push(at),
        }
    }
    match unexplained[..] {
        [] => Ok(()),
        _ => Err(clues.ask_roles(&unexplained, "ROLE-OR-NUMBER").into()),
    }
}

/// In `if (keep[i]) out[place[i]] = x[i]`, two arrays go unread until `keep` has values. So the
/// kernel is watched again once it has some inputs.
fn for_any_kernel(clues: &Clues, spec: &mut LaunchSpec, first: &Probe) -> Result<()> {
    let (wide, seen) = (wide(spec), &first.seen);
    let is_unwatched = *seen == Footprint::default();
    let mut unread = Vec::new();
    for at in clues.open(spec, Formal::is_array) {
        let reach = spec.params[at].reach(seen);
        if reach.read >= wide || (is_unwatched && is_named_input(&clues.formals[at])) {
            give(&mut spec.params[at], Some(Role::Input));
        } else if reach.any() == 0 && !is_unwatched {
            unread.push(at);
        }
    }
    if !unread.is_empty()
        && let Some(on_ones) = probe::unless_stopped(probe::footprint(spec, &first.case))?
    {
        unread.retain(|&at| spec.params[at].reach(&on_ones).is_source(wide));
        unread.iter().for_each(|&at| give(&mut spec.params[at], Some(Role::Input)));
    }
    Ok(())
}

/// What the serial version writes is the answer. The longest that it reads is the input.
fn as_serial_version(clues: &Clues, spec: &mut LaunchSpec, first: &Case) -> Result<()> {
    let height = if spec.domain.is_line() { 1 } else { 32 };
    let size = spec.domain.nearest([32, height, if spec.has(Role::Depth) { height } else { 1 }]);
    let seen = spec.serial_footprint(&Case { size, ..*first })?;
    let sources =
        spec.arrays().map(|array| array.reach(&seen)).filter(|reach| reach.changed() == 0);
    let longest = sources.map(|reach| reach.read).max().unwrap_or(0);
    for at in clues.open(spec, Formal::is_array) {
        let reach = spec.params[at].reach(&seen);
        let role = match (reach.read, reach.changed()) {
            (0, 0) => Role::Scratch,
            (1.., 1..) if longest == 0 => Role::InPlace,
            (_, 1..) => Role::Output,
            (read, 0) if read == longest => Role::Input,
            (_, 0) => Role::Values,
        };
        give(&mut spec.params[at], Some(role));
    }
    let has_result = spec.results().next().is_some();
    Ok(require(has_result, || "the reference writes to none of its parameters".into())?)
}

/// The type of the elements behind an untyped pointer, from how the code treats that width.
fn type_as_used(clues: &Clues, touched: &ArrayFootprint, seen: &Footprint) -> Type {
    let facts = clues.facts();
    let bytes = touched.width.clamp(1, 8);
    let floats =
        [(Ty::Bf16, Type::Bf16), (Ty::F16, Type::F16), (Ty::F32, Type::F32), (Ty::F64, Type::F64)];
    let float = floats.into_iter().find(|(ty, _)| ty.bytes() == bytes && facts.types.contains(ty));
    // Some compilers move floats as plain bits, and all move halves so.
    let marks_floats =
        bytes > 2 && seen.buffers.iter().any(|buffer| buffer.float && buffer.read.is_some());
    if let Some((_, float)) = float.filter(|_| touched.float || !marks_floats) {
        return float;
    }
    let [signed, unsigned] = [true, false].map(|is_signed| Ty::integer_of(bytes, is_signed));
    let is_unsigned = match bytes {
        1 | 2 => !facts.types.contains(&signed),
        // Indices are signed too, so only a minimum or a maximum tells.
        _ => facts.extremum_types.contains(&unsigned) && !facts.extremum_types.contains(&signed),
    };
    integer_type(bytes, is_unsigned)
}

fn settle_types(clues: &Clues, spec: &mut LaunchSpec) -> Result<Option<Guess>> {
    let inputs = clues.such(spec, Param::is_input);
    for &at in &inputs {
        let (param, formal) = (&mut spec.params[at], &clues.formals[at]);
        let is_alike =
            |ty: Type| ty.size() == param.ty.size() && ty.is_float() == param.ty.is_float();
        match clues.request.ty {
            Some(ty) if formal.is_untyped() || is_alike(ty) => param.ty = ty,
            Some(ty) => {
                let why =
                    format!("`{}` is a `{}`, and --type is {ty}", param.name, formal.declared);
                return Err(Unclear::misfit(why).into());
            }
            None => {}
        }
    }
    let types = spec.inputs().map(|input| input.ty).dedup().collect_vec();
    let Some(&input) = types.first() else { return Ok(None) };
    let op = spec.op();
    for (param, formal) in spec.params.iter_mut().zip(&clues.formals).filter(|it| !it.0.is_input())
    {
        let is_like_input = formal.is_untyped() && param.ty.size() == input.size();
        match op {
            Some(op) if formal.is_untyped() && (op.is_index() || op == Op::Histogram) => {
                param.ty = integer_type(param.ty.size(), false);
            }
            Some(_) if is_like_input && !param.ty.is_float() => param.ty = input,
            _ => {}
        }
        // CUDA has no atomicAdd for `long long`, so signed sums are often kept in unsigned words.
        let is_signed_sum = op.map(Op::combine) == Some(Combine::Sum) && !input.is_unsigned();
        if is_signed_sum && param.is_array() && param.ty.is_unsigned() {
            param.ty = integer_type(param.ty.size(), false);
        }
    }
    let is_untyped = inputs.iter().any(|&at| clues.formals[at].is_untyped());
    let evidence = if is_untyped { Evidence::Measured } else { Evidence::Read };
    let alike =
        Type::ALL.iter().filter(|ty| is_untyped && ty.size() == input.size() && **ty != input);
    let guess =
        Guess::new("--type", evidence, listed(&types)).or(alike.map(|&ty| Amendment::Type(ty)));
    // Halves are moved as plain bits, alone or in pairs.
    let may_be_halves = is_untyped && (input.size() == 2 || clues.facts().types.contains(&Ty::F16));
    let guess = if may_be_halves { guess.asking(When::AlwaysFails, untyped()) } else { guess };
    Ok(clues.request.ty.is_none().then_some(guess))
}
