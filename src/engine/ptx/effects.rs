//! What each action reads and writes, and where it leads, for the analyses of a program.

use super::program::{Access, Action, Instruction, Program, Reg, Update};

impl Action {
    /// The registers that it reads, apart from its guard.
    pub fn operands(&self) -> impl Iterator<Item = Reg> + use<> {
        let registers = match *self {
            Action::Compute(compute) => compute.src.map(Some),
            Action::Load { access, .. } => [Some(access.base), None, None, None],
            Action::Store { access, src } => [Some(access.base), Some(src), None, None],
            Action::Atomic(atomic) => {
                let expected = match atomic.update {
                    Update::CompareAndSwap { expected } => Some(expected),
                    _ => None,
                };
                [Some(atomic.access.base), Some(atomic.operand), expected, None]
            }
            Action::Jump { selector, .. } => [Some(selector), None, None, None],
            Action::Barrier(barrier) => {
                [Some(barrier.name), barrier.threads, barrier.poll.map(|poll| poll.predicate), None]
            }
            Action::Collective(collective) => {
                let [value, lane, clamp] = collective.src;
                [value, lane, clamp, collective.members].map(Some)
            }
            Action::Print { format, values } => [Some(format), Some(values), None, None],
            Action::FailAssert { condition } => [Some(condition), None, None, None],
            _ => [None; 4],
        };
        registers.into_iter().flatten()
    }

    /// The registers that it writes.
    pub fn results(&self) -> impl Iterator<Item = Reg> + use<> {
        let registers = match *self {
            Action::Compute(compute) => [Some(compute.dst), None],
            Action::Load { dst, .. } | Action::ActiveMask(dst) | Action::Clock(dst) => {
                [Some(dst), None]
            }
            Action::Atomic(atomic) => [Some(atomic.dst), None],
            Action::Barrier(barrier) => [barrier.poll.map(|poll| poll.dst), None],
            Action::Collective(collective) => [Some(collective.dst), Some(collective.flag)],
            _ => [None; 2],
        };
        registers.into_iter().flatten()
    }

    pub fn access(&self) -> Option<&Access> {
        match self {
            Action::Load { access, .. } | Action::Store { access, .. } => Some(access),
            Action::Atomic(atomic) => Some(&atomic.access),
            _ => None,
        }
    }

    pub fn access_mut(&mut self) -> Option<&mut Access> {
        match self {
            Action::Load { access, .. } | Action::Store { access, .. } => Some(access),
            Action::Atomic(atomic) => Some(&mut atomic.access),
            _ => None,
        }
    }

    pub fn ends_thread(&self) -> bool {
        matches!(
            self,
            Action::Exit | Action::Trap | Action::FailAssert { .. } | Action::Unsupported(_)
        )
    }
}

impl Instruction {
    pub fn reads(&self, reg: Reg) -> bool {
        self.action.operands().chain(self.guard.map(|guard| guard.predicate)).any(|it| it == reg)
    }

    /// Whether no lane keeps the register's old value.
    pub fn replaces(&self, reg: Reg) -> bool {
        self.guard.is_none() && self.action.results().any(|result| result == reg)
    }
}

impl Program {
    /// The instructions that may run next after the one at `pc`.
    pub fn successors(&self, pc: u32) -> impl Iterator<Item = u32> {
        let instruction = &self.code[pc as usize];
        let (target, table) = match instruction.action {
            Action::Branch(target) => (Some(target), &[][..]),
            Action::Jump { table, .. } => (None, &self.jump_tables[table as usize][..]),
            _ => (None, &[][..]),
        };
        let always_leaves = instruction.action.ends_thread()
            || matches!(instruction.action, Action::Branch(_) | Action::Jump { .. });
        let next = (instruction.guard.is_some() || !always_leaves).then_some(pc + 1);
        let targets = table.iter().copied().chain([target, next]).flatten();
        targets.filter(|&target| (target as usize) < self.code.len())
    }
}
