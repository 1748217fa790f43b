//! What a parameter, or a thread's or a block's index, has a say in.

use super::dependence::Dependences;
use super::loops::exit_conditions;
use super::op::Code;
use super::program::{Action, Preset, Program, Reg};

pub struct Influence<'a> {
    dependences: Dependences<'a>,
    origin: InfluenceOrigin,
}

#[derive(Clone, Copy)]
enum InfluenceOrigin {
    Param(usize),
    Thread,
    Block,
}

impl<'a> Influence<'a> {
    pub fn of(program: &'a Program, param: usize) -> Influence<'a> {
        Influence { dependences: Dependences::of(program), origin: InfluenceOrigin::Param(param) }
    }

    pub fn of_thread(program: &'a Program) -> Influence<'a> {
        Influence { dependences: Dependences::of(program), origin: InfluenceOrigin::Thread }
    }

    pub fn of_block(program: &'a Program) -> Influence<'a> {
        Influence { dependences: Dependences::of(program), origin: InfluenceOrigin::Block }
    }

    /// Whether it goes into the address of a load.
    pub fn decides_loads(&self) -> bool {
        self.decides_address(|action| matches!(action, Action::Load { .. }))
    }

    /// Whether it goes into the address of a store or an atomic.
    pub fn decides_stores(&self) -> bool {
        self.decides_address(|action| !matches!(action, Action::Load { .. }))
    }

    fn decides_address(&self, is_meant: fn(&Action) -> bool) -> bool {
        let actions = self.dependences.program.code.iter().map(|it| &it.action);
        let accesses = actions.filter(|action| is_meant(action)).filter_map(Action::access);
        self.presets_behind(accesses.map(|access| access.base)).iter().any(|it| self.is_own(it))
    }

    /// Whether it is tested for being below `limit`, which may be spelt as not above one less.
    pub fn is_bounded_by(&self, limit: usize) -> bool {
        let is_limit = |reg| {
            self.dependences
                .constant(reg)
                .is_some_and(|it| (limit.saturating_sub(1)..=limit).contains(&(it as usize)))
        };
        let computes = self.dependences.program.code.iter().map(|it| it.action.arithmetic());
        let mut tests = computes.filter(|it| matches!(it.op.code, Code::Compare(_)));
        tests.any(|test| {
            test.src[..2].iter().any(|&reg| is_limit(reg))
                && self.presets_behind(test.src).iter().any(|preset| self.is_own(preset))
        })
    }

    /// Whether it decides how often a loop with a barrier goes round.
    pub fn decides_barrier_loop(&self) -> bool {
        let program = self.dependences.program;
        let barriers = (0..program.code.len() as u32)
            .filter(|&pc| matches!(self.dependences.action(pc), Action::Barrier(_)));
        let conditions = barriers.flat_map(|barrier| exit_conditions(program, barrier));
        self.presets_behind(conditions).iter().any(|preset| self.is_own(preset))
    }

    /// Whether it is compared with something that depends on the thread, as a guard is.
    pub fn is_compared_with_thread(&self) -> bool {
        let computes = self.dependences.program.code.iter().map(|it| it.action.arithmetic());
        let mut comparisons =
            computes.filter(|it| matches!(it.op.code, Code::Compare(_) | Code::Min | Code::Max));
        comparisons.any(|comparison| {
            let presets = self.presets_behind(comparison.src);
            presets.iter().any(|preset| self.is_own(preset))
                && presets.iter().any(|it| matches!(it, Preset::ThreadIndex(_) | Preset::Lane))
        })
    }

    fn is_own(&self, preset: &Preset) -> bool {
        match (self.origin, *preset) {
            (InfluenceOrigin::Param(own), Preset::Param { index, .. }) => index == own,
            (InfluenceOrigin::Thread, Preset::ThreadIndex(_)) => true,
            (InfluenceOrigin::Block, Preset::BlockIndex(_)) => true,
            _ => false,
        }
    }

    fn presets_behind(&self, registers: impl IntoIterator<Item = Reg>) -> Vec<Preset> {
        let sources = self.dependences.sources(registers);
        let presets = self.dependences.program.presets.iter();
        presets.filter(|(reg, _)| sources.contains(reg)).map(|&(_, preset)| preset).collect()
    }
}
