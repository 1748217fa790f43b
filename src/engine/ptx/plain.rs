//! Finds the registers that can never hold data or junk, such as indices and loop counters.
//!
//! Most instructions compute one, and whatever follows values through a kernel can pass them by.

use super::op::Code;
use super::program::{Action, Compute, Program, Reg};

pub fn mark(program: &mut Program) {
    let mut is_tainted = read_while_unset(program);
    let mut readers: Vec<Vec<Reg>> = vec![Vec::new(); is_tainted.len()];
    for instruction in &program.code {
        match instruction.action {
            Action::Compute(compute) => {
                compute.src.iter().for_each(|&reg| readers[reg as usize].push(compute.dst));
                // Arithmetic whose result is stored may overflow, and the result must show that.
                let may_overflow =
                    compute.op.code != Code::Mov && program.usage[compute.dst as usize].stored;
                is_tainted[compute.dst as usize] |= may_overflow;
            }
            ref other => other.results().for_each(|reg| is_tainted[reg as usize] = true),
        }
    }
    let mut pending: Vec<usize> = (0..is_tainted.len()).filter(|&reg| is_tainted[reg]).collect();
    while let Some(reg) = pending.pop() {
        for &reader in &readers[reg] {
            if !std::mem::replace(&mut is_tainted[reader as usize], true) {
                pending.push(reader as usize);
            }
        }
    }
    for (usage, is_tainted) in program.usage.iter_mut().zip(is_tainted) {
        usage.plain = !is_tainted;
    }
    mark_invariant(program);
}

/// One pass in the program's order, so each is marked after those that it is computed from.
fn mark_invariant(program: &mut Program) {
    let mut writes = vec![0u32; program.usage.len()];
    let results = program.code.iter().flat_map(|instruction| instruction.action.results());
    results.for_each(|reg| writes[reg as usize] += 1);
    for &(reg, preset) in &program.presets {
        program.usage[reg as usize].invariant = !preset.is_set_for_each_block();
    }
    for instruction in &program.code {
        if let Action::Compute(Compute { dst, src, .. }) = instruction.action
            && writes[dst as usize] == 1
            && src.iter().all(|&reg| program.usage[reg as usize].invariant)
        {
            program.usage[dst as usize].invariant = program.usage[dst as usize].plain;
        }
    }
}

/// For each register, whether some path from the start reads it before writing it.
fn read_while_unset(program: &Program) -> Vec<bool> {
    const GROUP: usize = u128::BITS as usize;
    /// Past this many steps the search would cost more than it saves.
    const MOST_WORK: usize = 1 << 21;

    let registers = program.usage.len();
    if registers.div_ceil(GROUP) * program.code.len() > MOST_WORK {
        return vec![true; registers];
    }
    let mut found = Vec::with_capacity(registers);
    for group in 0..registers.div_ceil(GROUP) {
        let bit = |reg: Reg| u128::from(reg as usize / GROUP == group) << (reg as usize % GROUP);
        let mut unset_before = vec![0; program.code.len()];
        let mut read = 0;
        let at_start = program.presets.iter().fold(u128::MAX, |unset, &(reg, _)| unset & !bit(reg));
        let mut pending = vec![(program.start, at_start)];
        while let Some((pc, arriving)) = pending.pop() {
            let Some(known) = unset_before.get_mut(pc as usize) else { continue };
            let mut unset = arriving & !*known;
            if unset == 0 {
                continue;
            }
            *known |= unset;
            let instruction = &program.code[pc as usize];
            let guard = instruction.guard.map(|guard| guard.predicate);
            instruction.action.operands().chain(guard).for_each(|reg| read |= unset & bit(reg));
            if guard.is_none() {
                instruction.action.results().for_each(|reg| unset &= !bit(reg));
            }
            pending.extend(program.successors(pc).map(|next| (next, unset)));
        }
        found.extend((0..GROUP).map(|at| read >> at & 1 != 0));
    }
    found.truncate(registers);
    found
}
