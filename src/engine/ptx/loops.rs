//! Which registers can have a say in whether a loop ends.

use rustc_hash::FxHashSet;

use super::program::{Action, Instruction, Program, Reg, SINK};

/// The registers that decide the branches of the loop through `pc`, and all that the loop computes
/// them from. If memory is among those sources, so is whatever the loop stores. A loop with no way
/// out has none.
pub fn deciding_registers(program: &Program, pc: u32) -> Vec<Reg> {
    let body = loop_through(program, pc);
    let can_leave = |&pc: &u32| {
        let action = &program.code[pc as usize].action;
        action.ends_thread() || leads_out(program, &body, pc)
    };
    if !body.iter().any(can_leave) {
        return Vec::new();
    }
    let body: Vec<&Instruction> = body.iter().map(|&pc| &program.code[pc as usize]).collect();
    let mut deciding = FxHashSet::default();
    let mut reads_memory = false;
    loop {
        let known = (deciding.len(), reads_memory);
        for Instruction { guard, action, .. } in &body {
            let feeds = action.results().any(|reg| reg != SINK && deciding.contains(&reg));
            reads_memory |= feeds && action.access().is_some();
            let matters = match action {
                Action::Store { .. } | Action::Atomic(_) => reads_memory,
                Action::Branch(_) | Action::Jump { .. } | Action::Barrier(_) => true,
                _ => feeds || action.ends_thread(),
            };
            if matters {
                deciding.extend(action.operands().chain(guard.map(|guard| guard.predicate)));
            }
        }
        if known == (deciding.len(), reads_memory) {
            return deciding.into_iter().collect();
        }
    }
}

/// The predicates of the branches that leave the loop through `pc`.
pub fn exit_conditions(program: &Program, pc: u32) -> Vec<Reg> {
    let body = loop_through(program, pc);
    let exits = body.iter().filter(|&&pc| leads_out(program, &body, pc));
    exits.filter_map(|&pc| Some(program.code[pc as usize].guard?.predicate)).collect()
}

fn leads_out(program: &Program, body: &FxHashSet<u32>, pc: u32) -> bool {
    program.successors(pc).any(|next| !body.contains(&next))
}

/// The instructions that can both follow `pc` and lead back to it.
fn loop_through(program: &Program, pc: u32) -> FxHashSet<u32> {
    let mut predecessors = vec![Vec::new(); program.code.len()];
    for from in reachable(pc, |from| program.successors(from).collect()) {
        program.successors(from).for_each(|to| predecessors[to as usize].push(from));
    }
    reachable(pc, |to| predecessors[to as usize].clone())
}

pub fn reachable(start: u32, next: impl Fn(u32) -> Vec<u32>) -> FxHashSet<u32> {
    let mut seen = FxHashSet::from_iter([start]);
    let mut pending = vec![start];
    while let Some(pc) = pending.pop() {
        pending.extend(next(pc).into_iter().filter(|&next| seen.insert(next)));
    }
    seen
}
