//! What a parameter has a say in.

use super::dependence::Dependences;
use super::loops::exit_conditions;
use super::op::Code;
use super::program::{Action, Preset, Program, Reg};

pub struct Influence<'a> {
    dependences: Dependences<'a>,
    param: usize,
}

impl<'a> Influence<'a> {
    pub fn of(program: &'a Program, param: usize) -> Influence<'a> {
        Influence { dependences: Dependences::of(program), param }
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
        matches!(*preset, Preset::Param { index, .. } if index == self.param)
    }

    fn presets_behind(&self, registers: impl IntoIterator<Item = Reg>) -> Vec<Preset> {
        let sources = self.dependences.sources(registers);
        let presets = self.dependences.program.presets.iter();
        presets.filter(|(reg, _)| sources.contains(reg)).map(|&(_, preset)| preset).collect()
    }
}
