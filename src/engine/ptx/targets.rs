//! Which of a kernel's parameters and variables each kind of global access can go through.

use std::ops::Range;

use super::dependence::Dependences;
use super::op::Code;
use super::program::{Action, Preset, Program, Reg, Scope, Space, Strength};

/// Two accesses of one kind never race, unless that is `Write`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessUse {
    Read,
    /// Atomic for the whole device.
    Update,
    Write,
}

impl AccessUse {
    pub fn of(action: &Action) -> AccessUse {
        match action {
            Action::Load { .. } => AccessUse::Read,
            Action::Atomic(atomic) if atomic.access.strength == Strength::Atomic(Scope::Device) => {
                AccessUse::Update
            }
            _ => AccessUse::Write,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Targets {
    pub how: AccessUse,
    /// The presets that the addresses are made from. `None` if a pointer may come from memory.
    pub pointers: Option<Vec<Reg>>,
}

impl Program {
    /// Whether it could tell the array that a parameter points to from an equal one: by storing these
    /// `bytes` of the parameter, or by finding a pointer in memory.
    pub fn may_know_address(&self, parameter: usize, bytes: Range<usize>) -> bool {
        let may_store = |&(reg, preset): &(Reg, Preset)| match preset {
            Preset::Param { index, offset, .. } => {
                index == parameter && bytes.contains(&offset) && self.usage[reg as usize].stored
            }
            preset => preset == Preset::ParamAddress(parameter),
        };
        self.facts.targets.iter().any(|it| it.pointers.is_none())
            || self.presets.iter().any(may_store)
    }
}

pub fn find(program: &Program) -> Vec<Targets> {
    let dependences = Dependences::of(program);
    let may_load_pointer = |action: &Action| match action.access() {
        Some(access) => access.ty.bytes() == size_of::<u64>(),
        None => action.arithmetic().op.code == Code::Pack,
    };
    let targets = |how: AccessUse| {
        let actions = program.code.iter().map(|instruction| &instruction.action);
        let accesses = actions.filter(|it| AccessUse::of(it) == how).filter_map(Action::access);
        let global = accesses.filter(|it| !matches!(it.space, Space::Shared | Space::Local));
        let sources = dependences.sources(global.map(|access| access.base));
        let mut writers = sources.iter().flat_map(|&reg| dependences.writers(reg));
        let presets = program.presets.iter().map(|&(reg, _)| reg).filter(|it| sources.contains(it));
        let is_known = !writers.any(|(_, action)| may_load_pointer(action));
        Targets { how, pointers: is_known.then(|| presets.collect()) }
    };
    [AccessUse::Read, AccessUse::Update, AccessUse::Write].map(targets).into()
}
