//! Which array holds the answer, and how it lies there.
//!
//! Each way of reading the outputs is a whole launch. The first that is right on an easy case is
//! kept. Where none is, the usual one is, so that the kernel is not excused. A histogram has no usual
//! layout, and gets the nearest.

use super::clues::Clues;
use super::usage::{ArrayUse, NO_REDUCTION};
use super::{numbers, probe, site};
use crate::base::words::counted;
use crate::engine::checkers::Combine;
use crate::reduction::data::TrialData;
use crate::reduction::host::OutputLayout;
use crate::reduction::launch::{Case, CaseRun, Extent, LaunchSpec, Param, Role, Start};
use crate::reduction::reference::Affine;
use crate::reduction::{Along, DataShape, Op};
use crate::tools::check::error::{Result, Unclear};
use crate::tools::check::guess::{Amendment, Evidence, Guess, When};
use crate::tools::check::names;

/// What people compile into a layer norm, the commonest first.
const EPSILONS: [f64; 8] = [Affine::EPSILON, 1e-6, 1e-12, 1e-8, 1e-7, 1e-9, 1e-4, 1e-3];

pub fn choose(clues: &Clues, spec: &mut LaunchSpec, uses: &[ArrayUse]) -> Result<Vec<Guess>> {
    let op = spec.op().expect("there is an operation to read the answer of");
    let mut contenders = contenders(clues, spec, op, uses);
    let why = if contenders.is_empty() {
        "it writes its result to none of its parameters"
    } else {
        NO_REDUCTION
    };
    // A tree in global memory has a slot for each element too.
    let is_tree = |used: &ArrayUse| used.three.read > 0 && clues.facts().has_barrier;
    let may_be_long = op.is_elementwise() || clues.request.out_len.is_some();
    contenders
        .retain(|it| may_be_long || spec.params[it.at].extent != Extent::Input || is_tree(it));
    if contenders.is_empty() {
        return Err(Unclear::misfit(why).into());
    }
    let readings: Vec<LaunchSpec> =
        contenders.iter().flat_map(|&used| of_array(clues, spec, op, used)).collect();
    // A ramp fills every bin alike, and so would suit any layout.
    let is_ordered = op != Op::Histogram && !op.is_elementwise() && spec.domain.is_line();
    let shape = if is_ordered { TrialData::ordered(Some(op)) } else { DataShape::Original };
    let is_right =
        |reading: &&LaunchSpec| probe::is_right(reading, probe::easy(reading).with(shape));
    let is_given = contenders.len() == 1 && clues.request.out_len.is_some() && op != Op::Histogram;
    let is_only_one = readings.len() == 1 || is_given;
    let right = if is_only_one { None } else { readings.iter().find(is_right) };
    if right.is_none() && contenders.len() > 1 && !op.is_elementwise() {
        let places: Vec<usize> = contenders.iter().map(|used| used.at).collect();
        return Err(clues.ask_roles(&places, "out-OR-scratch").into());
    }
    let is_unsettled = right.is_none() && !is_only_one;
    let nearest = || (is_unsettled && op == Op::Histogram).then(|| nearest(&readings))?;
    *spec = right.or_else(nearest).unwrap_or(&readings[0]).clone();
    let used = contenders.iter().find(|used| spec.params[used.at].is_result());
    let used = *used.expect("each reading has a result");
    check_fit(clues, spec, op, used)?;

    let described = describe(clues, spec, op, used.at);
    let mut guesses =
        Vec::from_iter(described.map(|(flag, said)| Guess::new(flag, Evidence::Measured, said)));
    guesses.extend(late_output(clues, spec, uses)?);
    let has_blocks = spec.geometry.columns.axis.is_some();
    if is_unsettled && has_blocks && op != Op::Histogram && !spec.params[used.at].extent.grows() {
        let why = "its output has several slots, and it is not clear which is the answer";
        let question = Unclear::new(why, "give --out-len, or leave out --op");
        guesses.push(Guess::doubt(When::AlwaysFails, question));
    }
    guesses.extend(gaps(clues, spec, used));
    if op.is_elementwise() && !spec.domain.is_line() && clues.request.along.is_none() {
        guesses.push(Guess::unsaid(Evidence::Named, [Amendment::Along(Along::Columns)]));
    }
    Ok(guesses)
}

/// The layout under which a wrong histogram of equal values has most of them in their own bin.
fn nearest(readings: &[LaunchSpec]) -> Option<&LaunchSpec> {
    let error = |reading: &LaunchSpec| {
        let run = CaseRun::of(reading, probe::easy(reading).with(DataShape::Ones)).ok()?.run;
        Some(run.result?.cosine_distance(&run.reference?))
    };
    let alike = readings.iter().filter(|it| it.along() == readings[0].along());
    let errors = alike.filter_map(|reading| Some((error(reading)?, reading)));
    errors.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, reading)| reading)
}

/// Partials with gaps between them may be padded on purpose. A gap as long as a block comes from a
/// thread's index in place of the block's, and is no such case.
fn gaps(clues: &Clues, spec: &LaunchSpec, used: ArrayUse) -> Option<Guess> {
    let (step, request) = (used.step(), clues.request);
    let is_open = request.out_init.is_none() && request.out_len.is_none();
    let is_folded = spec.layout == OutputLayout::Slots && spec.along() == Along::Whole;
    let has_gaps = used.one.changed() == 1 && step > 1 && !step.is_multiple_of(spec.threads());
    (is_open && is_folded && has_gaps)
        .then(|| Guess::unsaid(Evidence::Measured, [Amendment::Start(Start::Identity)]))
}

/// The last of a set number of blocks may write the answer, which only the file's own grid shows.
fn late_output(clues: &Clues, spec: &LaunchSpec, uses: &[ArrayUse]) -> Result<Option<Guess>> {
    let is_unseen = |it: &&ArrayUse| it.easy.any() == 0 && spec.params[it.at].role.is_none();
    let grid = site::constant_grid(clues, spec).filter(|grid| grid.count() <= 1 << 12);
    let Some((unseen, grid)) = uses.iter().find(is_unseen).zip(grid) else { return Ok(None) };
    let seen = probe::unless_stopped(probe::footprint(spec, &Case { grid, ..probe::easy(spec) }))?;
    let is_written = seen.is_some_and(|seen| spec.params[unseen.at].reach(&seen).changed() > 0);
    let question = clues.ask_roles(&[unseen.at], "out-OR-scratch");
    Ok(is_written.then(|| Guess::doubt(When::Passes, question)))
}

/// The arrays that may hold the answer, after setting aside those that look like something else.
fn contenders(clues: &Clues, spec: &LaunchSpec, op: Op, uses: &[ArrayUse]) -> Vec<ArrayUse> {
    let param = |used: &ArrayUse| &spec.params[used.at];
    let is_called = |used: &ArrayUse, list| clues.formals[used.at].is_called(list);
    let among =
        |test: &dyn Fn(&ArrayUse) -> bool| uses.iter().copied().filter(test).collect::<Vec<_>>();
    let touched = among(&|used| param(used).role.is_none() && used.three.any() > 0);
    let overwritten = among(&|used| param(used).is_input() && used.three.changed() > 0);
    let either = if op.is_elementwise() { [&touched[..], &overwritten].concat() } else { touched };
    let lists = [
        among(&|used| param(used).is_result()),
        either,
        overwritten,
        among(&|used| param(used).role.is_none()),
    ];
    let mut contenders = lists.into_iter().find(|list| !list.is_empty()).unwrap_or_default();
    let longest = contenders.iter().map(|used| used.easy.changed()).max().unwrap_or(0);
    let has_staging = contenders.iter().any(|used| used.is_staging());
    let is_float =
        op != Op::Histogram && !op.is_index() && spec.inputs().any(|input| input.ty.is_float());
    let named = |used: &ArrayUse| clues.formals[used.at].words().operation();
    let preferences: [&dyn Fn(&ArrayUse) -> bool; 6] = [
        &|used| !op.is_elementwise() || 2 * used.easy.changed() > longest,
        &|used| param(used).ty.is_float() == is_float,
        &|used| op.is_elementwise() || !used.is_staging(),
        &|used| !has_staging || used.three.atomic == 0,
        &|used| named(used).is_none_or(|named| named.combine() == op.combine()),
        &|used| {
            !is_called(used, names::BOOKKEEPING)
                && (op.is_index() || !is_called(used, names::INDICES))
        },
    ];
    for is_preferred in preferences {
        if contenders.iter().any(is_preferred) {
            contenders.retain(is_preferred);
        }
    }
    contenders.sort_by_key(|used| !is_called(used, names::OUTPUT));
    contenders
}

/// The ways in which one array may hold the answer, the usual one first.
fn of_array(clues: &Clues, spec: &LaunchSpec, op: Op, used: ArrayUse) -> Vec<LaunchSpec> {
    let mut spec = spec.clone();
    let output = &mut spec.params[used.at];
    output.role = Some(if output.is_input() { Role::InPlace } else { Role::Output });
    let each = spec.bins().unwrap_or(1);
    let along = |along: Along| {
        let mut reading = spec.computing(|computation| computation.along = along);
        let [per_group, per_place] = match along {
            Along::Columns => [Extent::PerColumn(each), Extent::PerRow(1)],
            _ => [Extent::PerRow(each), Extent::PerColumn(1)],
        };
        reading.params[used.at].extent =
            if op.is_elementwise() { Extent::Input } else { per_group };
        let is_affine = |it: &&mut Param| matches!(it.role, Some(Role::Gain | Role::Bias));
        reading.params.iter_mut().filter(is_affine).for_each(|it| it.extent = per_place);
        reading
    };
    match spec.along() {
        Along::Whole if op.is_elementwise() && !spec.domain.is_line() => vec![along(Along::Rows)],
        Along::Whole if op.is_elementwise() => {
            let segments =
                spec.geometry.columns.tiling().filter(|_| has_next_pass(clues, &spec, used));
            let segments = segments.map(|(_, share)| along(Along::Segments(share)));
            // It is the usual reading, and a scan that does join its blocks is not right under it.
            segments.into_iter().chain([along(Along::Whole)]).collect()
        }
        Along::Whole => {
            let easy = probe::easy(&spec);
            let is_matrix = !spec.domain.is_line() && !spec.geometry.is_flat;
            let mut groups = vec![(Along::Rows, easy.height()), (Along::Columns, easy.width())];
            groups.retain(|&(_, count)| is_matrix && used.easy.changed().div_ceil(each) == count);
            groups.sort_by_key(|&(along, _)| {
                (along == Along::Rows) != spec.geometry.rows.axis.is_some()
            });
            let mut readings: Vec<_> = groups.into_iter().map(|(group, _)| along(group)).collect();
            // The answers for the rows, or for the columns, may be partials too.
            let whole = readings.first().map(|it| it.computing(|all| all.along = Along::Whole));
            readings
                .extend(whole.map_or_else(|| folded(clues, &spec, op, used), |whole| vec![whole]));
            readings
        }
        given if op == Op::Layernorm => {
            let with = |epsilon| along(given).computing(|norm| norm.affine.epsilon = epsilon);
            let passed = passed_epsilon(clues, &spec);
            passed.map_or_else(|| EPSILONS.map(with).into(), |epsilon| vec![with(epsilon)])
        }
        given => vec![along(given)],
    }
}

/// The ways in which partials may lie, for the host to fold.
fn folded(clues: &Clues, spec: &LaunchSpec, op: Op, used: ArrayUse) -> Vec<LaunchSpec> {
    use OutputLayout::{BinMajor, First, Slots};

    let mut spec = spec.clone();
    let bins = spec.bins();
    let output = &mut spec.params[used.at];
    let is_tree = output.extent == Extent::Input;
    let share_a_total = (1..=used.one.atomic).contains(&used.three.atomic);
    if let Some(bins) = bins {
        let (one, three) = (used.one.any(), used.three.any());
        // A total may come before the blocks' rows. A sparse table's last row may stop short.
        let has_total = share_a_total && used.three.atomic <= bins && one == 2 * bins;
        let first = if has_total && three > one { one } else { bins };
        output.extent = Extent::Blocks { first, step: if three > first { bins } else { 0 } };
    }
    let spaced = OutputLayout::Spaced(used.step().max(1));
    let layouts = match output.extent {
        _ if is_tree => vec![if used.step() == 0 { First } else { spaced }],
        Extent::Blocks { step: 1.., .. } if op == Op::Histogram => vec![Slots, First, BinMajor],
        Extent::Blocks { first: 1, step: 0 } => vec![Slots],
        Extent::Blocks { step: 0, .. } if op != Op::Histogram => vec![First, Slots],
        _ if used.is_staging() && used.step() > 1 => vec![spaced, First, Slots],
        _ if used.is_staging() => vec![Slots, First],
        _ => vec![Slots],
    };
    // Where each block has slots of its own, the first is the answer only if blocks can hand on their
    // results. Otherwise a kernel in which every block does all the work would pass.
    let facts = clues.facts();
    let can_wait = facts.has_atomic || facts.syncs_grid || facts.orders_some_threads;
    let reads_by_atomics = used.three.atomic > 0 && facts.depends_on_schedule;
    let can_hand_on = (used.is_staging() && can_wait) || reads_by_atomics || share_a_total;
    let is_possible = |layout: &OutputLayout| *layout != First || used.step() == 0 || can_hand_on;
    let layouts = layouts.into_iter().filter(is_possible);
    layouts.map(|layout| LaunchSpec { layout, ..spec.clone() }).collect()
}

/// Whether blocks that never hear from each other leave their scans for another pass to join.
fn has_next_pass(clues: &Clues, spec: &LaunchSpec, output: ArrayUse) -> bool {
    let Ok(seen) = probe::footprint(spec, &probe::easy(spec)) else { return false };
    let others =
        spec.params.iter().enumerate().filter(|&(at, param)| at != output.at && !param.is_input());
    let mut reaches = others.map(|(_, param)| param.reach(&seen));
    let is_one_block = clues.site.and_then(|site| site.configuration(&[]).grid) == Some(1.into());
    let has_other_kernel = clues.candidate.file.kernels().len() > 1 && !is_one_block;
    let is_isolated = !clues.facts().has_atomic
        && !clues.has_own_memory()
        && reaches.clone().all(|it| it.read == 0);
    is_isolated && (has_other_kernel || reaches.any(|reach| reach.written > 0))
}

fn passed_epsilon(clues: &Clues, spec: &LaunchSpec) -> Option<f64> {
    spec.params.iter().enumerate().find_map(|(at, param)| match param.role {
        Some(Role::Number(number)) if numbers::is_epsilon(clues, at) => {
            Some(number.to_value(param.ty).ok()?.to_f64())
        }
        _ => None,
    })
}

/// Turns away a kernel whose output cannot be this operation's answer as it stands.
fn check_fit(clues: &Clues, spec: &LaunchSpec, op: Op, used: ArrayUse) -> Result<()> {
    let request = clues.request;
    let output = &spec.params[used.at];
    let name = &output.name;
    let across =
        if spec.along() == Along::Columns { spec.geometry.rows } else { spec.geometry.columns };
    let is_split = spec.along() != Along::Whole && !op.is_elementwise() && across.axis.is_some();
    let is_float = spec.inputs().any(|input| input.ty.is_float());
    let is_extreme = matches!(op.combine(), Combine::Min | Combine::Max) && !op.is_index();
    let easy = probe::easy(spec);
    let written = used.easy.changed();
    // A value for each row, or for each column, may be the other of the two.
    let is_other_way = !spec.domain.is_line() && [easy.width(), easy.height()].contains(&written);
    let has_partials = written > output.extent.len(&easy)
        || (used.step() > 0 && used.three.atomic == 0 && across.axis == Some(0));
    let is_too_few = (1..probe::in_blocks(spec, 1).width().min(4)).contains(&used.one.changed());
    let unclear = if op.is_index() && used.one.atomic > 0 && request.out_init.is_none() {
        let why =
            format!("it updates `{name}` atomically, and it is not clear what that starts as");
        Unclear::new(why, "give --out-init, or leave out --op if it packs a value beside the index")
    } else if is_extreme && is_float && !output.ty.is_float() && request.out_len.is_none() {
        let why =
            format!("it puts a float's {op} into `{name}`, an integer, in some code of its own");
        Unclear::new(why, "if that is the number itself, give --out-len; else leave out --op")
    } else if is_split && has_partials && !is_other_way {
        Unclear::misfit("several blocks share a row, and each leaves a partial result")
    } else if op.is_elementwise() && is_too_few && clues.candidate.words().operation() != Some(op) {
        Unclear::misfit(format!("it does not write a value for each element, as {op} does"))
    } else {
        return Ok(());
    };
    Err(unclear.into())
}

/// What was measured of the answer, and the flag that it bears on.
fn describe(clues: &Clues, spec: &LaunchSpec, op: Op, at: usize) -> Option<(&'static str, String)> {
    let output = &spec.params[at];
    if op == Op::Layernorm && passed_epsilon(clues, spec).is_none() {
        let epsilon = spec.computation.as_ref()?.affine.epsilon;
        return Some(("--op", format!("its epsilon is {epsilon:e}")));
    }
    let is_unasked = clues.request.along.is_none() && !op.is_by_row();
    match spec.along() {
        Along::Segments(share) => {
            let said = format!("each block scans its own {share}, for a later pass to join");
            return Some(("--op", said));
        }
        along @ (Along::Rows | Along::Columns) if is_unasked => {
            return along.flag().zip(Some(format!("the {}", along.of(op))));
        }
        Along::Whole if clues.request.out_len.is_none() => {}
        _ => return None,
    }
    let said = match (spec.layout, output.extent) {
        (OutputLayout::First, _) if op == Op::Histogram => {
            "the first row of bins is the answer".into()
        }
        (_, extent) if op == Op::Histogram && extent.grows() => {
            "bins for each block, which the host adds".into()
        }
        _ if op == Op::Histogram => "one set of bins".into(),
        (OutputLayout::First, _) => format!("the answer is `{}[0]`", output.name),
        (OutputLayout::Spaced(per), _) | (_, Extent::Guarded { per, .. }) => {
            format!("a partial for every {}, which the host folds", counted(per, "element"))
        }
        (_, Extent::Blocks { first: 1, step: 0 }) => "one value, the answer".into(),
        (_, Extent::Blocks { first, step: 0 }) => format!("{first} slots, which the host folds"),
        (_, Extent::Blocks { first, .. }) => {
            format!("{} a block, which the host folds", counted(first, "partial"))
        }
        _ => return None,
    };
    Some(("--out-len", said))
}
