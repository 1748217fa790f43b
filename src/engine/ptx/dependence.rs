//! Which instructions depend on which, by data and by control.

use rustc_hash::{FxHashMap, FxHashSet};

use super::loops::reachable;
use super::op::Code;
use super::program::{Access, Action, Compute, Exchange, Preset, Program, Reg, SINK, layout};

/// How far back two computations are compared.
const DEEPEST: usize = 6;

pub struct Dependences<'a> {
    pub program: &'a Program,
    /// For each register, the instructions that write it.
    writers: Vec<Vec<u32>>,
    constants: FxHashMap<Reg, u64>,
}

/// Whether an action's results come from its operands alone, and not from memory.
fn passes_values(action: &Action) -> bool {
    matches!(action, Action::Compute(_) | Action::Collective(_) | Action::Barrier(_))
}

impl<'a> Dependences<'a> {
    pub fn of(program: &'a Program) -> Dependences<'a> {
        let mut writers = vec![Vec::new(); program.usage.len()];
        for (pc, instruction) in (0..).zip(&program.code) {
            instruction.action.results().for_each(|reg| writers[reg as usize].push(pc));
        }
        let constant = |&(reg, preset): &(Reg, Preset)| match preset {
            Preset::Bits(bits) => Some((reg, bits)),
            _ => None,
        };
        let constants = program.presets.iter().filter_map(constant).collect();
        Dependences { program, writers, constants }
    }

    pub fn action(&self, pc: u32) -> &'a Action {
        &self.program.code[pc as usize].action
    }

    pub fn writers(&self, reg: Reg) -> impl Iterator<Item = (u32, &'a Action)> {
        self.writers[reg as usize].iter().map(|&pc| (pc, self.action(pc)))
    }

    /// The register's value, if it is a copy of a constant.
    pub fn constant(&self, reg: Reg) -> Option<u64> {
        self.constants.get(&self.original(reg)).copied()
    }

    /// These registers, and all that they are computed from, short of memory.
    pub fn sources(&self, registers: impl IntoIterator<Item = Reg>) -> FxHashSet<Reg> {
        self.sources_through(registers, passes_values)
    }

    pub fn sources_through(
        &self,
        registers: impl IntoIterator<Item = Reg>,
        passes: impl Fn(&Action) -> bool,
    ) -> FxHashSet<Reg> {
        let mut pending: Vec<Reg> = registers.into_iter().collect();
        let mut found = FxHashSet::default();
        while let Some(reg) = pending.pop() {
            if found.insert(reg) {
                let writers = self.writers(reg).filter(|(_, action)| passes(action));
                pending.extend(writers.flat_map(|(_, action)| action.operands()));
            }
        }
        found
    }

    pub fn comes_from_memory(&self, reg: Reg) -> bool {
        let is_loaded = |&reg: &Reg| self.writers(reg).any(|(_, action)| action.access().is_some());
        self.sources([reg]).iter().any(is_loaded)
    }

    /// The instructions that use the results of `origins`, or values computed from those. The
    /// search does not go into `excluded`.
    pub fn uses(&self, origins: &[u32], excluded: &FxHashSet<u32>) -> FxHashSet<u32> {
        let results = |pc: u32| {
            let registers = self.action(pc).results().filter(|&reg| reg != SINK);
            registers.flat_map(move |reg| self.program.successors(pc).map(move |next| (next, reg)))
        };
        let mut pending: Vec<(u32, Reg)> = origins.iter().flat_map(|&pc| results(pc)).collect();
        let mut seen = FxHashSet::default();
        let mut uses = FxHashSet::default();
        while let Some((pc, reg)) = pending.pop() {
            if !seen.insert((pc, reg)) {
                continue;
            }
            let line = &self.program.code[pc as usize];
            let is_use = line.reads(reg) && !excluded.contains(&pc);
            if is_use && uses.insert(pc) && passes_values(&line.action) {
                pending.extend(results(pc));
            }
            if !line.replaces(reg) {
                pending.extend(self.program.successors(pc).map(|next| (next, reg)));
            }
        }
        uses
    }

    /// Whether two accesses compute their addresses alike, in whichever address space.
    pub fn same_address(&self, one: &Access, other: &Access) -> bool {
        self.same_sum((one.base, one.offset), (other.base, other.offset), DEEPEST)
    }

    fn same_sum(&self, one: (Reg, i64), other: (Reg, i64), depth: usize) -> bool {
        let (one, other) = (self.folded(one), self.folded(other));
        let alike = |a: Reg, b: Reg| self.same_sum((a, 0), (b, 0), depth - 1);
        let computed_alike = || match (self.computation(one.0), self.computation(other.0)) {
            (Some(a), Some(b)) if depth > 0 && a.op == b.op => {
                a.src.iter().zip(&b.src).all(|(&a, &b)| alike(a, b))
                    || a.op.code == Code::Add
                        && alike(a.src[0], b.src[1])
                        && alike(a.src[1], b.src[0])
            }
            _ => false,
        };
        one.1 == other.1 && (one.0 == other.0 || computed_alike())
    }

    /// Moves the constants that were added to a register into the offset.
    fn folded(&self, (mut reg, mut offset): (Reg, i64)) -> (Reg, i64) {
        for _ in 0..DEEPEST {
            reg = self.original(reg);
            let Some(Compute { op, src: [base, term, ..], .. }) = self.computation(reg) else {
                break;
            };
            match (op.code, self.constants.get(term)) {
                (Code::Add, Some(&term)) => offset = offset.wrapping_add(term as i64),
                // What `cvta` does to a shared address.
                (Code::And, Some(0xFFFF_FFFF)) | (Code::Or, Some(&(0 | layout::SHARED_WINDOW))) => {
                }
                _ => break,
            }
            reg = *base;
        }
        (reg, offset)
    }

    /// The register that this one is a copy of.
    fn original(&self, reg: Reg) -> Reg {
        let copied = |&reg: &Reg| {
            let compute = self.computation(reg)?;
            (compute.op.code == Code::Mov).then_some(compute.src[0])
        };
        std::iter::successors(Some(reg), copied).take(DEEPEST).last().unwrap_or(reg)
    }

    /// What writes a register, if just one computation does.
    fn computation(&self, reg: Reg) -> Option<&'a Compute> {
        match self.writers[reg as usize][..] {
            [pc] if let Action::Compute(compute) = self.action(pc) => Some(compute),
            _ => None,
        }
    }
}

impl Program {
    /// The instructions that only one way out of a branch leads to.
    pub(super) fn controlled_by(&self, branch: u32) -> FxHashSet<u32> {
        let onward =
            |pc: u32| if pc == branch { Vec::new() } else { self.successors(pc).collect() };
        match self.successors(branch).collect::<Vec<_>>()[..] {
            [taken, passed] => {
                let mut either = &reachable(taken, onward) ^ &reachable(passed, onward);
                either.remove(&branch);
                either
            }
            _ => FxHashSet::default(),
        }
    }

    /// Follows a register onward from an instruction, with all that is computed from it, as far as
    /// the next shuffle or vote. Gives the registers that are still needed there, and those that a
    /// write on the way uses. A write that one of them steers a branch to is given with [`SINK`].
    pub fn next_stops(&self, from: u32, reg: Reg) -> Vec<(u32, Reg)> {
        let line = |pc: u32| &self.code[pc as usize];
        let writes = |pc: u32| matches!(line(pc).action, Action::Store { .. } | Action::Atomic(_));
        let is_live = |pc: u32, reg: Reg| {
            let onward = |pc| self.successors(pc).filter(|_| !line(pc).replaces(reg)).collect();
            reachable(pc, onward).iter().any(|&pc| line(pc).reads(reg))
        };
        let after = |pc: u32, reg: Reg| self.successors(pc).map(move |next| (next, reg));
        let mut pending: Vec<(u32, Reg)> = after(from, reg).collect();
        let (mut seen, mut stops) = (FxHashSet::default(), Vec::new());
        while let Some((pc, reg)) = pending.pop() {
            if reg == SINK || !seen.insert((pc, reg)) {
                continue;
            }
            match &line(pc).action {
                Action::Collective(met) if met.exchange != Exchange::Sync => {
                    stops.extend(is_live(pc, reg).then_some((pc, reg)));
                    if line(pc).guard.is_none() {
                        continue;
                    }
                }
                _ if !line(pc).reads(reg) => {}
                _ if writes(pc) => stops.push((pc, reg)),
                Action::Branch(_) => {
                    let decided = self.controlled_by(pc).into_iter().filter(|&pc| writes(pc));
                    stops.extend(decided.map(|pc| (pc, SINK)));
                }
                action => pending.extend(action.results().flat_map(|result| after(pc, result))),
            }
            if !line(pc).replaces(reg) {
                pending.extend(after(pc, reg));
            }
        }
        stops
    }
}
