//! Names and their scopes: what each operand refers to.

use super::{Decoded, Decoder, Fault, wrong_operands};
use crate::engine::ptx::op::{AluOp, Code, Ty};
use crate::engine::ptx::program::{Action, Preset, Reg, SINK, SharedArray, layout};
use crate::engine::ptx::syntax::{Operand, StateSpace, Variable};

/// As many as fit in 32-bit shared addresses.
const MAX_SHARED_ARRAYS: usize = 254;
/// What cooperative groups may use, from sm_80 on, for tiles of several warps.
const RESERVED_SHARED_BYTES: usize = 288;

#[derive(Clone, Debug)]
pub enum Symbol {
    Register(Reg),
    Label(u32),
    JumpTable(u32),
    Function(usize),
    /// An index into the module's variables.
    Persistent(usize),
    /// Gets its address on first use, since a module declares the arrays of all its kernels.
    Shared {
        array: SharedArray,
        index: Option<usize>,
    },
    KernelParam {
        index: usize,
        bytes: usize,
    },
    /// Local memory, at this distance from the frame pointer.
    Stack(usize),
}

impl Decoder<'_> {
    pub fn open_scope(&mut self, labels: Option<Vec<&str>>) {
        self.scopes.push(Default::default());
        for name in labels.unwrap_or_default() {
            let label = self.fresh_label();
            self.declare(name, Symbol::Label(label));
        }
    }

    pub fn close_scope(&mut self) {
        self.scopes.pop();
        self.frame.outgoing = 0;
    }

    pub fn declare(&mut self, name: &str, symbol: Symbol) {
        self.scopes
            .last_mut()
            .expect("the module's scope is always open")
            .insert(name.into(), symbol);
    }

    pub fn declare_module(&mut self) {
        self.open_scope(None);
        let array = SharedArray {
            name: "the driver's shared memory".into(),
            bytes: Some(RESERVED_SHARED_BYTES),
            align: 16,
            declared: None,
        };
        self.declare("%reserved_smem_offset_1", Symbol::Shared { array, index: None });
        for (index, variable) in self.file.variables.iter().enumerate() {
            match variable.space {
                StateSpace::Shared => self.declare_variable(variable),
                _ => self.declare(&variable.symbol, Symbol::Persistent(index)),
            }
        }
        for (index, function) in self.file.functions.iter().enumerate() {
            self.declare(&function.name, Symbol::Function(index));
        }
    }

    pub fn declare_registers(&mut self, name: &str, count: Option<u32>, are_predicates: bool) {
        let names: Vec<String> = match count {
            Some(count) => {
                (0..count.min(1 << Reg::BITS)).map(|number| format!("{name}{number}")).collect()
            }
            None => vec![name.into()],
        };
        for name in names {
            let reg = self.fresh_register();
            self.declare(&name, Symbol::Register(reg));
            if are_predicates {
                self.predicates.insert(reg);
            }
            // Registers of inner scopes belong to inline assembly, and do not live across a call.
            if self.scopes.len() == 2 {
                self.frame.registers.push(reg);
            }
        }
    }

    pub fn declare_variable(&mut self, variable: &Variable) {
        let symbol = match variable.space {
            StateSpace::Shared => {
                let array = SharedArray {
                    name: variable.name().into(),
                    bytes: Some(variable.bytes).filter(|&bytes| bytes > 0),
                    align: variable.align,
                    declared: Some(self.declared_shared),
                };
                self.declared_shared += 1;
                Symbol::Shared { array, index: None }
            }
            StateSpace::Param => Symbol::Stack(self.place_argument(variable)),
            StateSpace::Local => Symbol::Stack(self.frame.place_local(variable)),
            StateSpace::Global | StateSpace::Constant => return,
        };
        self.declare(&variable.symbol, symbol);
    }

    /// The count is checked after each statement, so wrapping here does no harm.
    pub fn fresh_register(&mut self) -> Reg {
        self.registers += 1;
        (self.registers - 1) as Reg
    }

    pub fn preset(&mut self, preset: Preset) -> Reg {
        if let Some(&reg) = self.presets.get(&preset) {
            return reg;
        }
        let reg = self.fresh_register();
        self.presets.insert(preset, reg);
        reg
    }

    pub fn constant(&mut self, bits: u64) -> Reg {
        self.preset(Preset::Bits(bits))
    }

    fn symbol_mut(&mut self, name: &str) -> Decoded<&mut Symbol> {
        let found = self.scopes.iter_mut().rev().find_map(|scope| scope.get_mut(name));
        found.ok_or_else(|| Fault::Unsupported(Some(name.into())))
    }

    pub fn symbol(&mut self, name: &str) -> Decoded<Symbol> {
        self.symbol_mut(name).cloned()
    }

    pub fn label(&mut self, name: &str) -> Decoded<u32> {
        match self.symbol(name) {
            Ok(Symbol::Label(label)) => Ok(label),
            _ => Err(Fault::Malformed(format!("there is no label `{name}`"))),
        }
    }

    pub fn register(&mut self, name: &str) -> Decoded<Reg> {
        match self.symbol(name) {
            Ok(Symbol::Register(reg)) => Ok(reg),
            _ if name == "_" => Ok(SINK),
            _ => Err(Fault::Malformed(format!("there is no register `{name}`"))),
        }
    }

    pub fn is_predicate(&mut self, name: &str) -> bool {
        self.register(name).is_ok_and(|reg| self.predicates.contains(&reg))
    }

    pub fn destination(&mut self, operand: &Operand) -> Decoded<Reg> {
        let Operand::Name(name) = operand else { return Err(wrong_operands()) };
        self.register(name)
    }

    /// `d` or `d|p`.
    pub fn destinations(&mut self, operand: &Operand) -> Decoded<(Reg, Reg)> {
        match operand {
            Operand::Pair(first, second) => Ok((self.register(first)?, self.register(second)?)),
            _ => Ok((self.destination(operand)?, SINK)),
        }
    }

    pub fn source(&mut self, operand: &Operand, ty: Ty) -> Decoded<Reg> {
        let (base, offset) = match operand {
            Operand::Literal(literal) => return Ok(self.constant(literal.bits(ty))),
            Operand::Not(name) => {
                let predicate = self.register(name)?;
                return Ok(self.temporary(AluOp::new(Code::Not, Ty::Pred), &[predicate]));
            }
            Operand::Name(name) => self.named(name)?,
            _ => self.address(operand)?,
        };
        if offset == 0 {
            return Ok(base);
        }
        let offset = self.constant(offset as u64);
        Ok(self.temporary(AluOp::new(Code::Add, Ty::U64), &[base, offset]))
    }

    /// A register and a distance from it.
    pub fn address(&mut self, operand: &Operand) -> Decoded<(Reg, i64)> {
        let Operand::Offset(name, offset) = operand else { return Err(wrong_operands()) };
        let Some(name) = name else { return Ok((self.constant(0), *offset)) };
        let (base, start) = self.named(name)?;
        Ok((base, start.wrapping_add(*offset)))
    }

    fn named(&mut self, name: &str) -> Decoded<(Reg, i64)> {
        if let Some(preset) = special_register(name) {
            return Ok((self.preset(preset), 0));
        }
        if matches!(name, "%clock" | "%clock64" | "%globaltimer") {
            let reading = self.fresh_register();
            self.emit(Action::Clock(reading));
            return Ok((reading, 0));
        }
        let preset = match self.symbol(name)? {
            Symbol::Register(reg) => return Ok((reg, 0)),
            Symbol::Stack(offset) => return Ok((self.preset(Preset::Frame), offset as i64)),
            Symbol::Function(index) => Preset::Bits(index as u64 + 1),
            Symbol::Persistent(index) => Preset::Variable(index),
            Symbol::KernelParam { index, .. } => Preset::ParamAddress(index),
            Symbol::Shared { index: Some(index), .. } => Preset::Bits(layout::shared_base(index)),
            Symbol::Shared { array, index: None } => {
                let index = self.place_shared(array.clone())?;
                *self.symbol_mut(name)? = Symbol::Shared { array, index: Some(index) };
                Preset::Bits(layout::shared_base(index))
            }
            Symbol::Label(_) | Symbol::JumpTable(_) => return Err(wrong_operands()),
        };
        Ok((self.preset(preset), 0))
    }

    fn place_shared(&mut self, array: SharedArray) -> Decoded<usize> {
        // All `extern __shared__` arrays are the same memory.
        let alias =
            self.shared.iter().position(|other| other.bytes.is_none() && array.bytes.is_none());
        if let Some(index) = alias {
            return Ok(index);
        }
        if self.shared.len() == MAX_SHARED_ARRAYS {
            return Err(Fault::Unsupported(Some(format!(
                "more than {MAX_SHARED_ARRAYS} shared arrays"
            ))));
        }
        self.shared.push(array);
        Ok(self.shared.len() - 1)
    }
}

fn special_register(name: &str) -> Option<Preset> {
    if let Some((vector, axis)) = name.split_once('.') {
        let axis = ["x", "y", "z"].iter().position(|&known| known == axis)?;
        return match vector {
            "%tid" => Some(Preset::ThreadIndex(axis)),
            "%ntid" => Some(Preset::BlockSize(axis)),
            "%ctaid" => Some(Preset::BlockIndex(axis)),
            "%nctaid" => Some(Preset::GridSize(axis)),
            _ => None,
        };
    }
    Some(match name {
        "WARP_SZ" => Preset::Bits(32),
        "%laneid" => Preset::Lane,
        "%warpid" => Preset::Warp,
        "%nwarpid" => Preset::Bits(64),
        "%smid" => Preset::Multiprocessor,
        "%nsmid" => Preset::Multiprocessors,
        "%dynamic_smem_size" => Preset::DynamicSharedBytes,
        "%envreg1" => Preset::GridWorkspace { shift: 32 },
        "%envreg2" => Preset::GridWorkspace { shift: 0 },
        "%lanemask_lt" => Preset::LaneMask { below: true, own: false, above: false },
        "%lanemask_le" => Preset::LaneMask { below: true, own: true, above: false },
        "%lanemask_eq" => Preset::LaneMask { below: false, own: true, above: false },
        "%lanemask_ge" => Preset::LaneMask { below: false, own: true, above: true },
        "%lanemask_gt" => Preset::LaneMask { below: false, own: false, above: true },
        _ => return None,
    })
}
