//! Lowers calls to branches and a stack in local memory.
//!
//! A frame holds a function's parameters, its results, its local arrays and, if it can call
//! itself, room to save its registers. Arguments are written where the callee's frame will start.
//! Checkers then follow a value through a call as they do through any store and load.

use rustc_hash::{FxHashMap, FxHashSet};

use super::operands::Symbol;
use super::{Decoded, Decoder, Fault, wrong_operands};
use crate::engine::ptx::names;
use crate::engine::ptx::op::{AluOp, Code, Ty};
use crate::engine::ptx::program::{Access, Action, Guard, Preset, Reg, Space};
use crate::engine::ptx::syntax::{File, Function, Operand, StateSpace, Statement, Variable};

const FRAME_ALIGN: usize = 16;

#[derive(Default)]
pub struct CallGraph {
    /// The functions that the kernel can reach, ending with the kernel.
    pub callees_first: Vec<usize>,
    pub recursive: FxHashSet<usize>,
    /// The register in which each function learns where to return to.
    links: FxHashMap<usize, Reg>,
}

impl CallGraph {
    pub fn of(file: &File, kernel: usize) -> CallGraph {
        let callees: Vec<Vec<usize>> =
            file.functions.iter().map(|function| callees(file, function)).collect();
        let reachable = |from: usize| {
            let mut order = Vec::new();
            let mut seen = FxHashSet::default();
            let mut path = vec![(from, 0)];
            while let Some((function, next)) = path.pop() {
                let Some(&callee) = callees[function].get(next) else {
                    order.push(function);
                    continue;
                };
                path.push((function, next + 1));
                if seen.insert(callee) {
                    path.push((callee, 0));
                }
            }
            (order, seen)
        };
        let (callees_first, _) = reachable(kernel);
        let recursive = callees_first
            .iter()
            .copied()
            .filter(|function| reachable(*function).1.contains(function))
            .collect();
        CallGraph { callees_first, recursive, links: FxHashMap::default() }
    }
}

/// A call through a pointer may reach any function.
fn callees(file: &File, caller: &Function) -> Vec<usize> {
    let calls = caller.lines().filter(|line| line.mnemonic.split('.').next() == Some("call"));
    let names: Vec<&str> =
        calls.filter_map(|line| split_call(&line.operands).map(|(_, name, _)| name)).collect();
    let indirect = names.iter().any(|name| name.starts_with('%'));
    let called = |function: &Function| {
        !function.is_kernel && (indirect || names.contains(&function.name.as_str()))
    };
    (0..file.functions.len()).filter(|&index| called(&file.functions[index])).collect()
}

/// The results, the callee and the arguments.
fn split_call(operands: &[Operand]) -> Option<(&[Operand], &str, &[Operand])> {
    let (results, rest) = match operands {
        [Operand::List(results), rest @ ..] => (results.as_slice(), rest),
        _ => (&[][..], operands),
    };
    match rest {
        [Operand::Name(callee), Operand::List(arguments), ..] => Some((results, callee, arguments)),
        [Operand::Name(callee), ..] => Some((results, callee, &[])),
        _ => None,
    }
}

/// The frame of the function being decoded.
#[derive(Default)]
pub struct Frame {
    function: usize,
    bytes: usize,
    used: usize,
    /// The bytes of arguments declared so far for the next call.
    pub outgoing: usize,
    pub registers: Vec<Reg>,
    /// Where the saved registers start.
    saved: usize,
}

fn place(used: &mut usize, variable: &Variable) -> usize {
    let start = used.next_multiple_of(variable.align.min(FRAME_ALIGN));
    *used = start + variable.bytes;
    start
}

impl Frame {
    pub fn place_local(&mut self, variable: &Variable) -> usize {
        place(&mut self.used, variable)
    }
}

impl Decoder<'_> {
    pub fn begin_function(&mut self, index: usize) {
        let function = &self.file.functions[index];
        self.frame = Frame { function: index, ..Frame::default() };
        self.bind(index as u32);
        for (index, param) in function.params.iter().chain(&function.returns).enumerate() {
            let symbol = match function.is_kernel {
                true => Symbol::KernelParam { index, bytes: param.bytes },
                false => Symbol::Stack(self.frame.place_local(param)),
            };
            self.declare(&param.symbol, symbol);
        }
        let mut end = self.frame.used;
        let mut registers = 1;
        for statement in &function.body {
            match statement {
                Statement::Variable(local) if local.space == StateSpace::Local => {
                    place(&mut end, local);
                }
                Statement::Registers { count, .. } => registers += count.unwrap_or(1) as usize,
                _ => {}
            }
        }
        self.frame.saved = end.next_multiple_of(FRAME_ALIGN);
        let saved_bytes = if self.graph.recursive.contains(&index) { 8 * registers } else { 0 };
        self.frame.bytes = (self.frame.saved + saved_bytes).next_multiple_of(FRAME_ALIGN);
        if self.graph.recursive.contains(&index) {
            self.recursive.push((function.name.clone(), self.frame.bytes));
        }
        // A kernel with no calls gets no padding, so that its local arrays have exact bounds.
        self.stack_bytes +=
            if self.graph.callees_first.len() == 1 { end } else { self.frame.bytes };
        let link = self.link(index);
        self.frame.registers.push(link);
    }

    pub fn leave_function(&mut self) {
        let function = self.frame.function;
        let action = match self.file.functions[function].is_kernel {
            true => Action::Exit,
            false => Action::Jump { selector: self.link(function), table: function as u32 },
        };
        self.emit(action);
    }

    /// nvcc declares a call's arguments and then its result, in the order that the callee lays them out.
    pub fn place_argument(&mut self, argument: &Variable) -> usize {
        self.frame.bytes + place(&mut self.frame.outgoing, argument)
    }

    fn link(&mut self, function: usize) -> Reg {
        let fresh = self.fresh_register();
        *self.graph.links.entry(function).or_insert(fresh)
    }

    pub fn call(&mut self, operands: &[Operand]) -> Decoded {
        let (results, name, arguments) = split_call(operands).ok_or_else(wrong_operands)?;
        let offsets = arguments
            .iter()
            .chain(results)
            .map(|operand| self.stack_offset(operand))
            .collect::<Decoded<Vec<_>>>()?;
        if !offsets.is_sorted() {
            return Err(Fault::Unsupported(Some(
                "a call whose parameters are declared out of order".into(),
            )));
        }
        if let Ok(Symbol::Register(pointer)) = self.symbol(name)
            && name.starts_with('%')
        {
            let callees: Vec<usize> = (0..self.file.functions.len())
                .filter(|&index| !self.file.functions[index].is_kernel)
                .collect();
            let starts = (0..self.file.functions.len())
                .map(|index| callees.contains(&index).then_some(index as u32));
            self.jump_tables.push(std::iter::once(None).chain(starts).collect());
            self.transfer(
                &callees,
                Action::Jump { selector: pointer, table: self.jump_tables.len() as u32 - 1 },
            );
        } else if let Some(callee) =
            self.file.function(name).filter(|&index| !self.file.functions[index].is_kernel)
        {
            self.transfer(&[callee], Action::Branch(callee as u32));
        } else {
            return self.runtime_call(name, &offsets);
        }
        Ok(())
    }

    fn stack_offset(&mut self, operand: &Operand) -> Decoded<usize> {
        let Operand::Name(name) = operand else { return Err(wrong_operands()) };
        let Symbol::Stack(offset) = self.symbol(name)? else { return Err(wrong_operands()) };
        Ok(offset)
    }

    fn transfer(&mut self, callees: &[usize], go: Action) {
        let back = self.fresh_label();
        let past = self.fresh_label();
        if let Some(guard) = self.guard {
            self.guard = Some(Guard { negated: !guard.negated, ..guard });
            self.emit(Action::Branch(past));
            self.guard = None;
        }
        let live = if self.graph.recursive.contains(&self.frame.function) {
            self.frame.registers.clone()
        } else {
            Vec::new()
        };
        let saved: Vec<(Access, Reg)> = live
            .iter()
            .enumerate()
            .map(|(at, &reg)| (self.stack_slot(self.frame.saved + 8 * at, Ty::U64), reg))
            .collect();
        for &(access, src) in &saved {
            self.emit(Action::Store { access, src });
        }
        for &callee in callees {
            let link = self.link(callee);
            let number = self.constant(self.jump_tables[callee].len() as u64);
            self.jump_tables[callee].push(Some(back));
            self.copy(link, number);
        }
        let frame = self.preset(Preset::Frame);
        let bytes = self.constant(self.frame.bytes as u64);
        self.compute(AluOp::new(Code::Add, Ty::U64), frame, &[frame, bytes]);
        self.emit(go);
        self.bind(back);
        self.compute(AluOp::new(Code::Sub, Ty::U64), frame, &[frame, bytes]);
        for &(access, dst) in &saved {
            self.emit(Action::Load { access, dst });
        }
        self.bind(past);
    }

    fn runtime_call(&mut self, name: &str, offsets: &[usize]) -> Decoded {
        self.stack_bytes += self.frame.outgoing + FRAME_ALIGN;
        match (name, offsets) {
            ("vprintf", &[format, values, ref result @ ..]) => {
                let action =
                    Action::Print { format: self.argument(format), values: self.argument(values) };
                self.emit(action);
                for &offset in result {
                    let action = Action::Store {
                        access: self.stack_slot(offset, Ty::U32),
                        src: self.constant(0),
                    };
                    self.emit(action);
                }
            }
            ("__assertfail", &[condition, ..]) => {
                let condition = self.argument(condition);
                self.emit(Action::FailAssert { condition });
            }
            _ => return Err(Fault::Unsupported(Some(format!("{}()", names::function_name(name))))),
        }
        Ok(())
    }

    fn argument(&mut self, offset: usize) -> Reg {
        let access = self.stack_slot(offset, Ty::U64);
        let dst = self.fresh_register();
        self.emit(Action::Load { access, dst });
        dst
    }

    fn stack_slot(&mut self, offset: usize, ty: Ty) -> Access {
        let base = self.preset(Preset::Frame);
        Access::plain(Space::Local, (base, offset as i64), ty)
    }
}
