//! Which of a kernel's parameters and variables each kind of global access can go through, and
//! which pointers it uses for anything else.

use std::ops::Range;

use super::dependence::Dependences;
use super::op::{Code, Ty};
use super::program::{Action, Compute, Instruction, Preset, Program, Reg, Scope, Space, Strength};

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
    /// The parameters and variables that the addresses are made from. `None` if a pointer may come
    /// from memory, or be put together from parts.
    pub pointers: Option<Vec<Reg>>,
}

impl Program {
    /// Whether it could tell the array that these `bytes` of a parameter point to from an equal one.
    pub fn may_know_address(&self, parameter: usize, bytes: Range<usize>) -> bool {
        let is_part = |preset: &Preset| match *preset {
            Preset::Param { index, offset, .. } => index == parameter && bytes.contains(&offset),
            preset => preset == Preset::ParamAddress(parameter),
        };
        self.facts.targets.iter().any(|it| it.pointers.is_none())
            || self.facts.inspected.iter().any(is_part)
    }
}

pub fn find(dependences: &Dependences) -> Vec<Targets> {
    let program = dependences.program;
    let may_make_pointer = |action: &Action| {
        let Compute { op, src, .. } = action.arithmetic();
        let is_wide = op.ty.bytes() == size_of::<u64>();
        match (action.access(), op.code) {
            (Some(access), _) => access.ty.bytes() == size_of::<u64>(),
            (_, Code::Pack) => true,
            (_, Code::Bfi | Code::Xor) => is_wide,
            (_, Code::Shl) => is_wide && dependences.constant(src[1]).is_none_or(|by| by >= 24),
            _ => false,
        }
    };
    let targets = |how: AccessUse| {
        let actions = program.code.iter().map(|instruction| &instruction.action);
        let accesses = actions.filter(|it| AccessUse::of(it) == how).filter_map(Action::access);
        let global = accesses.filter(|it| !matches!(it.space, Space::Shared | Space::Local));
        let sources = dependences.sources(global.map(|access| access.base));
        let mut writers = sources.iter().flat_map(|&reg| dependences.writers(reg));
        let pointers = program.presets.iter().filter(|(reg, preset)| {
            sources.contains(reg)
                && matches!(
                    preset,
                    Preset::Param { .. } | Preset::ParamAddress(_) | Preset::Variable(_)
                )
        });
        let is_known = !writers.any(|(_, action)| may_make_pointer(action));
        Targets { how, pointers: is_known.then(|| pointers.map(|&(reg, _)| reg).collect()) }
    };
    [AccessUse::Read, AccessUse::Update, AccessUse::Write].map(targets).into()
}

/// The presets whose values could decide more than where an access goes, were they pointers.
pub fn inspected(dependences: &Dependences) -> Vec<Preset> {
    // Allocations are aligned alike, and keep their order.
    const MAX_ALIGNMENT_MASK: u64 = 0xFF;
    let Program { code, presets, .. } = dependences.program;
    let moves_pointer = |action: &Action| {
        use Code::{Add, Mad, MadWide, Mov, Select, Sub};
        matches!(action, Action::Compute(it) if matches!(it.op.code, Mov | Add | Sub | Mad | MadWide | Select))
    };
    let inspects = |action: &Action, place: usize| {
        let Action::Compute(Compute { op, src, .. }) = action else {
            return place > 0 || action.access().is_none();
        };
        match op.code {
            Code::Mad | Code::MadWide => place < 2,
            Code::Sub => place == 1,
            Code::And => dependences.constant(src[1]).is_none_or(|it| it > MAX_ALIGNMENT_MASK),
            Code::Compare(_) if matches!(op.ty, Ty::U64 | Ty::S64) => {
                src.iter().any(|&reg| dependences.comes_from_memory(reg))
            }
            _ => !moves_pointer(action),
        }
    };
    let operands = code.iter().flat_map(|Instruction { action, .. }| {
        let operands = action.operands().enumerate();
        operands.filter(|&(place, _)| inspects(action, place)).map(|(_, reg)| reg)
    });
    let sources = dependences.sources_through(operands, moves_pointer);
    let is_inspected = |&&(reg, preset): &&(Reg, Preset)| {
        sources.contains(&reg) || matches!(preset, Preset::ParamAddress(_))
    };
    presets.iter().filter(is_inspected).map(|&(_, preset)| preset).collect()
}
