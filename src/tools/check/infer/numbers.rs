//! What each number is for: as the user gives it, or as its name, its place or the file suggests.

use super::clues::Clues;
use crate::base::refusal::{Refusal, require};
use crate::base::words::quoted_list;
use crate::input::Number;
use crate::reduction::Op;
use crate::reduction::launch::{Assignment, Domain, LaunchSpec, ParamKind, Role};
use crate::reduction::reference::Affine;
use crate::tools::check::error::{Result, Unclear};
use crate::tools::check::guess::{Amendment, Evidence, Guess, When};
use crate::tools::check::names::{self, Words};
use crate::tools::check::signature::Formal;

const fn whole(number: i128) -> Role {
    Role::Number(Number::Integer(number))
}

/// The roles of `--args`.
pub fn take_given(clues: &Clues, spec: &mut LaunchSpec) -> Result<()> {
    let names = quoted_list(spec.params.iter().map(|param| &param.name));
    for (place, assignment) in clues.request.args.iter().enumerate() {
        let param = match &assignment.name {
            Some(name) => spec.params.iter_mut().find(|param| param.name == *name),
            None => spec.params.get_mut(place),
        };
        let why = || format!("it has no parameter for `{assignment}` in --args; it takes {names}");
        let param = param.ok_or_else(|| Unclear::misfit(why()))?;
        let role = assignment.role;
        if role.needs_pointer() && !param.is_array() {
            let why =
                format!("`{}` is not a pointer to numbers, so it cannot be `{role}`", param.name);
            return Err(Unclear::misfit(why).into());
        }
        let needed = match role {
            Role::Statistic(_) => Some(Op::Variance),
            Role::Means | Role::Variances | Role::Weights => Some(Op::LogLikelihood),
            _ => None,
        };
        if let Some(op) = needed.filter(|_| needed != clues.request.op) {
            return Err(Refusal(format!("the role `{role}` goes with --op {op}")).into());
        }
        if role == Role::Padded {
            require(clues.request.op.is_none(), || "the role `padded` goes with no --op".into())?;
            param.elastic = Some(0);
        } else {
            param.role = Some(role);
        }
    }
    Ok(())
}

/// Gives a role to each number, and so settles whether the input is a line or a matrix.
pub fn assign(clues: &Clues, spec: &mut LaunchSpec) -> Result<Vec<Guess>> {
    let is_number = |formal: &Formal| !formal.is_array() && formal.param.kind != ParamKind::Empty;
    for at in clues.open(spec, is_number) {
        let is_free =
            |&role: &Role| matches!(role, Role::Number(_) | Role::Length) || !spec.has(role);
        spec.params[at].role = by_name(clues, spec, at).filter(is_free);
    }
    let mut guesses = Vec::from_iter(assign_sizes(clues, spec));
    let is_alone = clues.open(spec, |formal| formal.is_integer() && formal.is_used).len() == 1;
    for at in clues.open(spec, is_number) {
        spec.params[at].role = last_resort(clues, spec, at, is_alone);
    }
    if spec.has(Role::Height) || (spec.has(Role::Length) && spec.has(Role::Width)) {
        spec.domain = Domain::MATRIX;
    }
    guesses.extend(tie_sizes(clues, spec));
    let open = clues.open(spec, is_number);
    if !open.is_empty() {
        let question = clues.ask_roles(&open, "ROLE-OR-NUMBER");
        return Err(Unclear::at_any_block(question.why, question.help).into());
    }

    let is_made_up = |&at: &usize| {
        let (formal, role) = (&clues.formals[at], spec.params[at].role);
        // Without an operation, only an integer that is not the file's own can do harm.
        let matters = match spec.op() {
            Some(_) => !is_epsilon(clues, at),
            None => !formal.param.ty.is_float() && clues.passed(at).map(Role::Number) != role,
        };
        let is_pitch =
            role == Some(Role::Width) && formal.is_called(names::PITCH) && spec.is_judged();
        let is_constant = matches!(role, Some(Role::Number(_))) && matters;
        formal.is_used && !clues.is_given(at) && (is_constant || is_pitch)
    };
    let made_up: Vec<usize> = (0..spec.params.len()).filter(is_made_up).collect();
    let doubt = Guess::doubt(When::AlwaysFails, clues.ask_roles(&made_up, "NUMBER"));
    guesses.extend((!made_up.is_empty()).then_some(doubt));
    Ok(guesses)
}

/// A layer norm has no other use for a fraction.
pub fn is_epsilon(clues: &Clues, at: usize) -> bool {
    let formal = &clues.formals[at];
    let is_likely = clues.request.op == Some(Op::Layernorm) && !formal.is_called(names::SCALE);
    let is_fraction = !formal.is_array() && formal.param.ty.is_float();
    is_fraction && (is_likely || formal.is_called(names::EPSILON))
}

fn by_name(clues: &Clues, spec: &LaunchSpec, at: usize) -> Option<Role> {
    let formal = &clues.formals[at];
    let (name, op) = (formal.words(), spec.op());
    let passed = clues.passed(at).map(Role::Number);
    // An operation says what leaves its result as it is. With none, the file knows best.
    let neutral =
        |number| if op.is_some() { whole(number) } else { passed.unwrap_or(whole(number)) };
    let block = clues.site.and_then(|site| site.configuration(&[]).block);
    let block = block.map_or(passed, |block| Some(whole(block.count() as i128)));
    let is_mixture = op == Some(Op::LogLikelihood);
    let names_bins = |(name, _): &(String, i128)| Words::of(name).is_bin_count();
    let may_count_tables =
        !name.has(names::BINS) && clues.candidate.constants().iter().any(names_bins);
    Some(match () {
        _ if formal.param.kind == ParamKind::End => Role::Length,
        _ if formal.declared == "bool" => passed.unwrap_or(whole(0)),
        _ if name.has(names::IDENTITY) => Role::Identity,
        _ if name.has(names::MEAN) && op == Some(Op::Variance) => Role::Mean,
        _ if is_epsilon(clues, at) => passed.unwrap_or(Role::Number(Affine::EPSILON.into())),
        // Unlike 1, it shows whether the kernel uses it as the serial version does.
        _ if !formal.is_integer() && spec.serial.is_some() => {
            passed.unwrap_or(Role::Number(0.75.into()))
        }
        _ if name.has(names::SCALE) => neutral(1),
        _ if !formal.is_integer() => name.has(names::BIAS).then(|| neutral(0))?,
        _ if is_mixture && name.has(names::DIMENSIONS) => Role::Dim,
        _ if is_mixture && name.has(names::COMPONENTS) => Role::Components,
        _ if op.is_none() && name.has(names::SMALL_SIZE) => passed.unwrap_or(whole(3)),
        _ if name.is_bin_count() && op == Some(Op::Histogram) && !may_count_tables => Role::Bins,
        _ if name.is_bin_count() && !may_count_tables => passed.unwrap_or(whole(100)),
        // To a lone block, the number of blocks is that of the pass before it: a length.
        _ if name.is_grid_size() && clues.facts().block_axes.contains(&true) => Role::Blocks,
        _ if name.is_block_size() => {
            passed.filter(|&it| Some(it) != block).unwrap_or(Role::Threads)
        }
        _ if name.has(names::OFFSET) || (op.is_none() && name.has(names::COUNTER)) => neutral(0),
        _ if name.has(names::INCREMENT) => neutral(1),
        _ => return None,
    })
}

/// One length, or the sides of a matrix. Any other integer is left open.
fn assign_sizes(clues: &Clues, spec: &mut LaunchSpec) -> Option<Guess> {
    let is_called = |at: usize, list| clues.formals[at].is_called(list);
    let mut sizes = clues.open(spec, Formal::is_integer);
    sizes.retain(|&at| !is_called(at, names::PITCH) && !is_called(at, names::DISTANCE));
    let Some((mut sides, is_plain)) = matrix_sides(clues, spec, &sizes) else {
        let lengths = if count_given(spec) == 0 { lengths(clues, &sizes) } else { Vec::new() };
        lengths.into_iter().for_each(|at| spec.params[at].role = Some(Role::Length));
        return None;
    };
    let mut rest = sizes.iter().copied().filter(|at| !sides.contains(at));
    let depth = match spec.serial {
        Some(_) => rest.next(),
        None => rest.find(|&at| is_called(at, names::DEPTH) && !clues.request.is_of_matrix()),
    };
    sides.extend(depth);
    let roles = [Role::Width, Role::Height, Role::Depth];
    sides.iter().zip(roles).for_each(|(&at, role)| spec.params[at].role = Some(role));

    // A serial version is given the same numbers, so their order only decides the grid.
    let evidence =
        if is_plain && spec.serial.is_none() { Evidence::Named } else { Evidence::Usual };
    let turned = |turn: &[usize; 3]| {
        let named = |(&from, role): (&usize, Role)| {
            Some(Assignment { name: Some(spec.params[*sides.get(from)?].name.clone()), role })
        };
        let turned: Option<_> = turn.iter().zip(roles).take(sides.len()).map(named).collect();
        turned.map(Amendment::Args)
    };
    let is_open = spec.is_judged() && !sides.iter().any(|&at| clues.is_given(at));
    let others = [[1, 0, 2], [2, 1, 0], [0, 2, 1]].iter().filter_map(turned);
    is_open.then(|| Guess::unsaid(evidence, others))
}

/// Which of `sizes` are the width and the height, and whether their names say so plainly.
fn matrix_sides(clues: &Clues, spec: &LaunchSpec, sizes: &[usize]) -> Option<(Vec<usize>, bool)> {
    let wants_matrix =
        clues.request.is_of_matrix() || spec.serial.is_some() || spec.has(Role::Height);
    let called = |list, taken: Option<usize>| {
        let free = sizes.iter().copied().filter(move |&at| Some(at) != taken);
        free.filter(move |&at| clues.formals[at].is_called(list))
    };
    let given = spec.position(Role::Width).or(spec.position(Role::Length).filter(|_| wants_matrix));
    let width = given.or(called(names::WIDTH, None).next());
    // `H` is a height only beside a width.
    let inner = width.or(called(names::INNER, None).next_back());
    let height = spec.position(Role::Height).or(called(names::HEIGHT, inner).next());
    if let Some(sides) = width.zip(height).filter(|_| wants_matrix || !spec.has(Role::Length)) {
        return Some((vec![sides.0, sides.1], true));
    }
    let rows = height.or(called("m", None).next()).or(called(names::OUTER, inner).next());
    let columns = width.or(called("n", rows).next()).or(inner.filter(|&at| Some(at) != rows));
    let is_pair = sizes.len() == 2 && count_given(spec) == 0 && rows.is_some() && columns.is_some();
    if !wants_matrix && !is_pair {
        return None;
    }
    // Sizes are written outermost first.
    let columns = columns.or(sizes.iter().copied().rfind(|&at| Some(at) != rows))?;
    let rows = rows.or(sizes.iter().copied().find(|&at| at != columns))?;
    // Letters go either way, but only a width goes into an address.
    let is_pitch = |at: usize| clues.influence(at).decides_loads();
    let is_turned = width.is_none() && height.is_none() && is_pitch(rows) && !is_pitch(columns);
    Some((if is_turned { vec![rows, columns] } else { vec![columns, rows] }, false))
}

fn count_given(spec: &LaunchSpec) -> usize {
    spec.params.iter().filter(|param| param.is_size()).count()
}

/// Those of `sizes` that give the length of a line, if that is plain.
fn lengths(clues: &Clues, sizes: &[usize]) -> Vec<usize> {
    let such = |test: fn(&Formal) -> bool| -> Vec<usize> {
        sizes.iter().copied().filter(|&at| test(&clues.formals[at])).collect()
    };
    let field = |at: usize| clues.formals[at].param.name.split_once('.').map(|(_, field)| field);
    let is_plain = |found: &Vec<usize>| match found[..] {
        [_] => true,
        // Each of a dot product's vectors may come in a struct with its own length.
        [one, other] => field(one).is_some() && field(one) == field(other),
        _ => false,
    };
    let lists = [such(|it| it.is_called(names::LENGTH)), sizes.to_vec(), such(|it| it.is_used)];
    lists.into_iter().find(is_plain).unwrap_or_default()
}

/// `is_alone` says that no other integer is open. Several of the file's own sizes may be far too
/// large to simulate together.
fn last_resort(clues: &Clues, spec: &LaunchSpec, at: usize, is_alone: bool) -> Option<Role> {
    let formal = &clues.formals[at];
    let passed = clues.passed(at).map(Role::Number);
    let has_op = spec.op().is_some();
    let has_input = clues.formals.iter().any(Formal::is_const);
    match () {
        _ if !formal.is_used => Some(whole(0)),
        _ if !formal.is_integer() => passed.or((!has_op).then_some(whole(1))),
        _ if formal.is_called(names::PITCH) && spec.has(Role::Height) => Some(Role::Width),
        _ if formal.is_called(names::PITCH) && has_input && spec.has(Role::Length) => {
            Some(if clues.request.is_of_matrix() { Role::Width } else { whole(1) })
        }
        // A further outer size, such as `T` in `B, T, C`, only multiplies the rows.
        _ if clues.request.is_of_matrix() && spec.has(Role::Height) => Some(whole(1)),
        _ => passed.filter(|_| is_alone || spec.is_judged()),
    }
}

/// With no result to judge, sizes whose parts are not clear can all be the same. That suits
/// matrices and leading dimensions alike. A distance between elements is no such size.
fn tie_sizes(clues: &Clues, spec: &mut LaunchSpec) -> Vec<Guess> {
    let mut tied = clues.open(spec, Formal::is_integer);
    let is_distance = |&at: &usize| clues.formals[at].is_called(names::DISTANCE);
    if spec.is_judged() || tied.is_empty() || tied.iter().any(is_distance) {
        return Vec::new();
    }
    tied.extend(clues.such(spec, |param| !param.is_array() && param.is_size()));
    tied.sort_unstable();
    tied.iter().for_each(|&at| spec.params[at].role = Some(Role::Width));
    spec.domain = Domain::SQUARE;
    tied.retain(|&at| !clues.is_given(at));
    let question = clues.ask_roles(&tied, "NUMBER");
    // One of them may be a segment's length, which has to be a power of two.
    [When::AlwaysFails, When::FailsWithinBounds].map(|it| Guess::doubt(it, question.clone())).into()
}

/// Whether several parameters are given one value, for want of knowing each one's part.
pub fn has_tied_sizes(spec: &LaunchSpec) -> bool {
    spec.domain.is_square && count_given(spec) > 1
}
