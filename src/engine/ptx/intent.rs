//! Works out the [`Intent`] of accesses from what the program goes on to do.

use rustc_hash::{FxHashMap, FxHashSet};

use super::dependence::Dependences;
use super::loops::reachable;
use super::op::Code;
use super::program::{
    Access, Action, Atomic, Compute, Intent, Program, Reg, Space, Strength, Update,
};

pub fn mark(program: &mut Program) {
    let is_strong = |access: &Access| access.strength != Strength::Plain;
    if !program.code.iter().filter_map(|line| line.action.access()).any(is_strong) {
        return;
    }
    let dependences = Dependences::of(program);
    let polls = polls(&dependences);
    let atomics: Vec<(u32, &Atomic)> = (0..)
        .zip(&program.code)
        .filter_map(|(pc, line)| match &line.action {
            Action::Atomic(atomic) => Some((pc, atomic)),
            _ => None,
        })
        .collect();
    let intent = |pc: u32| match *dependences.action(pc) {
        _ if polls.contains(&pc) => Some(Intent::Poll),
        Action::Load { access, dst } => {
            let checks = || checks_of(&dependences, &atomics, &access, dst);
            match (access.strength, access.intent) {
                (Strength::Atomic(_), _) | (_, Intent::ReadOnly) => None,
                _ if is_guess(&dependences, pc, dst, &checks()) => Some(Intent::Guess),
                (Strength::Plain, _) => None,
                _ if program.usage[dst as usize].steers => Some(Intent::Test),
                _ => fetches_flag(&dependences, pc, &access).then_some(Intent::Test),
            }
        }
        Action::Store { access, src } if access.strength == Strength::Volatile => {
            (!dependences.comes_from_memory(src)).then_some(Intent::Flag)
        }
        _ => None,
    };
    let intents: Vec<Option<Intent>> = (0..program.code.len() as u32).map(intent).collect();
    for (line, intent) in program.code.iter_mut().zip(intents) {
        if let Some((access, intent)) = line.action.access_mut().zip(intent) {
            access.intent = intent;
        }
    }
}

/// Whether a load only fetches a global value for its block, which votes on it or tests it in
/// shared memory.
fn fetches_flag(dependences: &Dependences, load: u32, access: &Access) -> bool {
    let program = dependences.program;
    let is_tested = |stored: &Access| {
        program.code.iter().any(|line| {
            matches!(&line.action, Action::Load { access, dst } if access.space != Space::Global
                && program.usage[*dst as usize].steers && dependences.same_address(access, stored))
        })
    };
    let uses = dependences.uses(&[load], &FxHashSet::default());
    let mut stores = uses.iter().filter_map(|&pc| dependences.action(pc).access()).peekable();
    let is_voted_on = uses.iter().any(|&pc| matches!(dependences.action(pc), Action::Barrier(_)));
    access.space != Space::Shared
        && (is_voted_on || stores.peek().is_some() && stores.all(is_tested))
}

/// The polls that wait for their thread's ticket to come up, each with the ticket's register.
pub fn turns(program: &Program) -> Vec<(u32, Reg)> {
    let is_poll = |action: &Action| action.access().is_some_and(|it| it.intent == Intent::Poll);
    if !program.code.iter().any(|line| is_poll(&line.action)) {
        return Vec::new();
    }
    let dependences = Dependences::of(program);
    let origins = |reg: Reg| {
        let copies = dependences.sources_through([reg], is_copy).into_iter();
        copies.flat_map(|reg| dependences.writers(reg))
    };
    let is_ticket =
        |(_, action): (u32, &Action)| matches!(action, Action::Atomic(_)) && !is_poll(action);
    let tests = program.code.iter().map(|line| line.action.arithmetic());
    tests
        .filter(|test| matches!(test.op.code, Code::Compare(_)))
        .flat_map(|Compute { src: [a, b, ..], .. }| [(a, b), (b, a)])
        .filter(|&(_, ticket)| origins(ticket).any(is_ticket))
        .flat_map(|(polled, ticket)| {
            origins(polled).filter(|(_, action)| is_poll(action)).map(move |(pc, _)| (pc, ticket))
        })
        .collect()
}

fn is_copy(action: &Action) -> bool {
    matches!(action, Action::Compute(compute) if compute.op.code == Code::Mov)
}

/// The reads that decide whether a loop ends, and the copies of them that stand before the loop.
fn polls(dependences: &Dependences) -> FxHashSet<u32> {
    let program = dependences.program;
    let deciding = dependences.sources(loop_conditions(program));
    // An atomic that counts or brings data is at work, even in a loop that retries it.
    let only_waits = |atomic: &Atomic| match atomic.update {
        Update::Increment | Update::Decrement => false,
        Update::Apply(op) if op.code == Code::Add => {
            dependences.constant(atomic.operand) == Some(0)
        }
        _ => !dependences.comes_from_memory(atomic.operand),
    };
    let tests: Vec<(u32, &Access, Reg)> = (0..)
        .zip(&program.code)
        .filter_map(|(pc, line)| match &line.action {
            Action::Load { access, dst } if access.strength != Strength::Plain => {
                Some((pc, access, *dst))
            }
            Action::Atomic(atomic) => Some((pc, &atomic.access, atomic.dst)),
            _ => None,
        })
        .filter(|&(_, _, dst)| deciding.contains(&dst) || program.usage[dst as usize].steers)
        .filter(|&(pc, ..)| match dependences.action(pc) {
            Action::Atomic(atomic) => only_waits(atomic),
            _ => true,
        })
        .collect();
    let is_polled = |access: &Access| {
        let mut in_loops = tests.iter().filter(|(_, _, dst)| deciding.contains(dst));
        in_loops.any(|(_, polled, _)| dependences.same_address(access, polled))
    };
    tests.iter().filter(|(_, access, _)| is_polled(access)).map(|&(pc, ..)| pc).collect()
}

/// The predicates of the branches that can leave a loop. A loop is taken to run from a backward
/// branch's target to the last branch there, which is how compilers lay them out.
fn loop_conditions(program: &Program) -> Vec<Reg> {
    let backward = (0..).zip(&program.code).filter_map(|(pc, line)| match line.action {
        Action::Branch(target) if target <= pc => Some((target, pc)),
        _ => None,
    });
    let destination = |pc: u32| match &program.code[pc as usize] {
        line if let (None, &Action::Branch(target)) = (line.guard, &line.action) => target,
        _ => pc,
    };
    let mut conditions = Vec::new();
    for (first, last) in backward.collect::<FxHashMap<u32, u32>>() {
        for pc in first..=last {
            let line = &program.code[pc as usize];
            let leaves = line.action.ends_thread()
                || program.successors(pc).any(|next| !(first..=last).contains(&destination(next)));
            if let (Some(guard), true) = (line.guard, leaves) {
                conditions.push(guard.predicate);
            }
        }
    }
    conditions
}

/// The atomics that would do no harm if the load had read a stale value.
fn checks_of(
    dependences: &Dependences,
    atomics: &[(u32, &Atomic)],
    load: &Access,
    loaded: Reg,
) -> Vec<u32> {
    let checks = |atomic: &Atomic| match atomic.update {
        Update::CompareAndSwap { expected } => {
            dependences.same_address(load, &atomic.access)
                || dependences.sources_through([expected], is_copy).contains(&loaded)
        }
        Update::Apply(op) => {
            matches!(op.code, Code::Min | Code::Max | Code::And | Code::Or)
                && dependences.same_address(load, &atomic.access)
        }
        _ => false,
    };
    atomics.iter().filter(|(_, atomic)| checks(atomic)).map(|&(pc, _)| pc).collect()
}

/// Whether a load only decides whether to try one of `checks`, or what to offer a compare-and-swap
/// whose success is then tested. What the atomics return is not stale, so it may decide anything.
fn is_guess(dependences: &Dependences, load: u32, loaded: Reg, checks: &[u32]) -> bool {
    if checks.is_empty() {
        return false;
    }
    let controlled = |branches: &FxHashSet<u32>| -> FxHashSet<u32> {
        branches.iter().flat_map(|&pc| dependences.program.controlled_by(pc)).collect()
    };
    let checked = dependences.uses(checks, &FxHashSet::default());
    let after_check = controlled(&checked);

    let mut origins = vec![load];
    let (uses, guarded) = loop {
        let uses = dependences.uses(&origins, &checked);
        let guarded = controlled(&uses);
        let known = origins.len();
        for &pc in guarded.difference(&after_check) {
            if !checked.contains(&pc)
                && !origins.contains(&pc)
                && records_the_branch(dependences, pc, &guarded)
            {
                origins.push(pc);
            }
        }
        if origins.len() == known {
            break (uses, guarded);
        }
    };

    let is_tested_swap = |pc: u32| {
        matches!(dependences.action(pc), Action::Atomic(atomic)
            if matches!(atomic.update, Update::CompareAndSwap { .. })
                && dependences.program.usage[atomic.dst as usize].steers)
    };
    let is_only_guarded = |pc: u32| {
        uses.contains(&pc)
            && !dependences.sources(dependences.action(pc).operands()).contains(&loaded)
    };
    let is_harmless_use = |&pc: &u32| match dependences.action(pc) {
        Action::Compute(_) | Action::Collective(_) | Action::Branch(_) | Action::Exit => true,
        _ => checks.contains(&pc) && (is_tested_swap(pc) || is_only_guarded(pc)),
    };
    let is_harmless_if_skipped = |&pc: &u32| match dependences.action(pc) {
        Action::Store { access, .. } => access.space == Space::Local,
        Action::Atomic(_) => checks.contains(&pc) || checked.contains(&pc),
        action => !matches!(action, Action::Barrier(_) | Action::Print { .. }),
    };
    let is_tried = |pc: &u32| {
        guarded.contains(pc)
            || is_only_guarded(*pc)
            || is_tested_swap(*pc) && (uses.contains(pc) || checked.contains(pc))
    };
    checks.iter().any(is_tried)
        && uses.iter().all(is_harmless_use)
        && guarded.difference(&after_check).all(is_harmless_if_skipped)
}

/// Whether an instruction on one side of a branch sets a variable that the other side sets
/// differently, as `mine = true` does. `guarded` has the instructions of both.
fn records_the_branch(dependences: &Dependences, pc: u32, guarded: &FxHashSet<u32>) -> bool {
    let Action::Compute(Compute { op, dst, src }) = dependences.action(pc) else { return false };
    let within =
        |pc| dependences.program.successors(pc).filter(|next| guarded.contains(next)).collect();
    let is_on_its_way = |other: u32| {
        guarded.contains(&other)
            && (reachable(pc, within).contains(&other) || reachable(other, within).contains(&pc))
    };
    let mut others =
        dependences.writers(*dst).filter(|&(other, _)| !is_on_its_way(other)).peekable();
    others.peek().is_some()
        && !others.any(|(_, other)| {
            matches!(other, Action::Compute(other) if other.op == *op && other.src == *src)
        })
}
