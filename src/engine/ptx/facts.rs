//! What a kernel uses, read from its decoded program and from that of each function that it calls.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::dependence::Dependences;
use super::op::{Code, Ty};
use super::program::{Action, Compute, Exchange, Preset, Program, Reg, Strength, Update, layout};
use super::targets::{self, Targets};

#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// For x, y and z, whether it reads `threadIdx` and `blockIdx`.
    pub thread_axes: [bool; 3],
    pub block_axes: [bool; 3],
    pub reads_lane: bool,
    pub reads_block_size: bool,
    pub reads_grid_size: bool,
    pub has_shared: bool,
    pub has_dynamic_shared: bool,
    /// `__syncthreads`, `__syncwarp` or their like. A fence is none.
    pub has_barrier: bool,
    /// It calls `grid.sync()`, so its launch must be cooperative.
    pub syncs_grid: bool,
    pub has_atomic: bool,
    /// It can order some threads and not others: by a fence, a strong load or store, a
    /// `__syncwarp`, or a barrier with a thread count.
    pub orders_some_threads: bool,
    /// The polls of ticket locks, each with the register that holds the ticket.
    pub turns: Vec<(u32, Reg)>,
    /// The order of its threads can decide its result even if it has no data race: it acts on what
    /// a strong read returns, makes strong writes that do not commute, or asks for the active mask.
    pub depends_on_schedule: bool,
    /// The user's own code calls `__activemask()`.
    pub reads_active_mask: bool,
    /// It looks at the low bits of the address of a shared array or a variable.
    pub tests_alignment: bool,
    /// Whether lanes pass values to each other, by a shuffle or `redux`.
    pub has_shuffle: bool,
    pub has_vote: bool,
    /// The types that it computes in, loads or stores.
    pub types: FxHashSet<Ty>,
    /// The types in which it takes a minimum or a maximum.
    pub extremum_types: FxHashSet<Ty>,
    /// One for each kind of access to global memory.
    pub targets: Vec<Targets>,
    /// See [`targets::inspected`].
    pub inspected: Vec<Preset>,
    /// One for each parameter.
    pub params: Vec<ParamUse>,
    /// The module's variables that it uses, by index, and those that a function of it uses.
    pub variables: BTreeSet<usize>,
    pub variables_in_calls: BTreeSet<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ParamUse {
    pub is_used: bool,
    /// The type as which its first bytes are loaded.
    pub ty: Option<Ty>,
    /// It is converted to an address, as nvcc converts every pointer that it follows.
    pub is_address: bool,
    /// It is compared, divided or otherwise handled as a pointer seldom is.
    pub is_number: bool,
}

impl Facts {
    /// `addresses` are the registers that `cvta` converts.
    pub(super) fn of(program: &Program, addresses: &[Reg]) -> Facts {
        let dependences = Dependences::of(program);
        let mut facts = Facts {
            has_shared: !program.shared.is_empty(),
            has_dynamic_shared: program.shared.iter().any(|array| array.bytes.is_none()),
            params: vec![ParamUse::default(); program.entry.param_sizes.len()],
            turns: super::intent::turns(program),
            tests_alignment: tests_alignment(&dependences),
            targets: targets::find(&dependences),
            inspected: targets::inspected(&dependences),
            ..Facts::default()
        };
        for (instruction, place) in program.code.iter().zip(&program.places) {
            facts.note_action(&instruction.action);
            facts.note_ordering(program, &instruction.action);
            facts.reads_active_mask |= matches!(instruction.action, Action::ActiveMask(_))
                && place.as_ref().is_some_and(|place| !place.in_library);
        }
        for &(reg, preset) in &program.presets {
            facts.note_preset(program, reg, preset, addresses);
        }
        facts
    }

    fn note_action(&mut self, action: &Action) {
        match action {
            Action::Compute(Compute { op, .. }) => {
                self.types.extend([op.ty, op.from]);
                if matches!(op.code, Code::Min | Code::Max) {
                    self.extremum_types.insert(op.ty);
                }
            }
            Action::Load { access, .. } | Action::Store { access, .. } => {
                self.types.insert(access.ty);
            }
            Action::Atomic(atomic) => {
                self.has_atomic = true;
                self.types.insert(atomic.access.ty);
            }
            Action::Barrier(_) => self.has_barrier = true,
            Action::Collective(collective) => match collective.exchange {
                Exchange::Sync => self.has_barrier = true,
                Exchange::Shuffle(_) | Exchange::Reduce(_) => self.has_shuffle = true,
                Exchange::Vote(_) => self.has_vote = true,
                _ => {}
            },
            _ => {}
        }
    }

    fn note_ordering(&mut self, program: &Program, action: &Action) {
        match action {
            Action::Load { access, .. } | Action::Store { access, .. } => {
                let is_strong = access.strength != Strength::Plain;
                self.orders_some_threads |= is_strong;
                self.depends_on_schedule |= is_strong;
            }
            Action::Atomic(atomic) => {
                self.orders_some_threads |= atomic.access.order.releases;
                self.depends_on_schedule |= program.usage[atomic.dst as usize].read
                    || !matches!(atomic.update, Update::Apply(_));
            }
            Action::ActiveMask(_) => self.depends_on_schedule = true,
            Action::Fence(..) => self.orders_some_threads = true,
            Action::Barrier(barrier) => self.orders_some_threads |= barrier.threads.is_some(),
            Action::Collective(met) => self.orders_some_threads |= met.exchange == Exchange::Sync,
            _ => {}
        }
    }

    fn note_preset(&mut self, program: &Program, reg: Reg, preset: Preset, addresses: &[Reg]) {
        match preset {
            Preset::ThreadIndex(axis) => self.thread_axes[axis] = true,
            Preset::BlockIndex(axis) => self.block_axes[axis] = true,
            Preset::GridWorkspace { .. } => self.syncs_grid = true,
            Preset::Lane => self.reads_lane = true,
            Preset::BlockSize(_) => self.reads_block_size = true,
            Preset::GridSize(_) => self.reads_grid_size = true,
            Preset::Param { index, offset: 0, ty } => {
                let copies =
                    computes(program).filter(|c| c.op.code == Code::Mov && c.src[0] == reg);
                let loaded: Vec<Reg> = copies.map(|copy| copy.dst).collect();
                let takes_it =
                    |compute: &Compute| compute.src.iter().any(|src| loaded.contains(src));
                self.params[index] = ParamUse {
                    is_used: true,
                    ty: Some(ty),
                    is_address: loaded.iter().any(|reg| addresses.contains(reg)),
                    is_number: computes(program).any(|c| is_for_numbers(c.op.code) && takes_it(c)),
                };
            }
            Preset::Param { index, .. } | Preset::ParamAddress(index) => {
                self.params[index].is_used = true;
            }
            Preset::Variable(index) => {
                self.variables.insert(index);
                let called = &program.code[..program.start as usize];
                if called.iter().any(|instruction| may_take_address(&instruction.action, reg)) {
                    self.variables_in_calls.insert(index);
                }
            }
            _ => {}
        }
    }
}

fn tests_alignment(dependences: &Dependences) -> bool {
    let program = dependences.program;
    // Converting a shared address keeps its low half, and tests nothing.
    let masks = computes(program).filter(|compute| {
        matches!(compute.op.code, Code::And | Code::Rem)
            && dependences.constant(compute.src[1]) != Some(u32::MAX.into())
    });
    let masked = dependences.sources(masks.map(|compute| compute.src[0]));
    let is_address = |preset: Preset| match preset {
        Preset::Bits(bits) => (0..program.shared.len()).any(|at| bits == layout::shared_base(at)),
        preset => matches!(preset, Preset::Variable(_)),
    };
    program.presets.iter().any(|&(reg, preset)| masked.contains(&reg) && is_address(preset))
}

fn computes(program: &Program) -> impl Iterator<Item = &Compute> {
    program.code.iter().filter_map(|instruction| match &instruction.action {
        Action::Compute(compute) => Some(compute),
        _ => None,
    })
}

fn is_for_numbers(code: Code) -> bool {
    matches!(
        code,
        Code::Compare(_) | Code::Convert { .. } | Code::Shr | Code::Min | Code::Div | Code::Sub
    )
}

fn may_take_address(action: &Action, reg: Reg) -> bool {
    match action {
        Action::Compute(compute) => compute.src.contains(&reg),
        Action::Load { access, .. } => access.base == reg,
        Action::Store { access, src } => access.base == reg || *src == reg,
        Action::Atomic(atomic) => atomic.access.base == reg,
        _ => false,
    }
}
