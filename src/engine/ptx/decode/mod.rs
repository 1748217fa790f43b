//! Syntax to a [`Program`]. Vectors, calls and the other compound forms are lowered to a few plain
//! actions here, so that the simulator and the checkers need know only those.

mod arithmetic;
mod calls;
mod control;
mod copies;
mod memory;
mod operands;
mod sync;

use calls::{CallGraph, Frame};
use operands::Symbol;
use rustc_hash::{FxHashMap, FxHashSet};

use super::op::{AluOp, Code, Ty};
use super::program::{
    Action, Compute, Guard, Instruction, Preset, Program, Reg, SINK, SharedArray, ZERO,
};
use super::syntax::{File, Line, Operand, Statement};
use super::{Entry, Error, Facts, intent, plain, usage};

/// The supported opcodes that are not in [`supported_mnemonics`](super::supported_mnemonics).
pub const OTHER_OPCODES: &[&str] = &[
    "ld",
    "ldu",
    "st",
    "atom",
    "red",
    "cp",
    "cvta",
    "isspacep",
    "prefetch",
    "membar",
    "fence",
    "bar",
    "barrier",
    "shfl",
    "vote",
    "match",
    "redux",
    "activemask",
    "nanosleep",
    "bra",
    "brx",
    "call",
    "ret",
    "exit",
    "trap",
    "set",
];

/// Why a line was not decoded.
enum Fault {
    /// The simulator lacks the instruction, or the named thing in it.
    Unsupported(Option<String>),
    Malformed(String),
}

type Decoded<T = ()> = Result<T, Fault>;

const UNSUPPORTED: Fault = Fault::Unsupported(None);

fn wrong_operands() -> Fault {
    Fault::Malformed("its operands are of the wrong number or kind".into())
}

/// A mnemonic's modifiers. Decoding takes those that it understands; any left over refuse the line.
struct Modifiers<'a>(Vec<&'a str>);

impl Modifiers<'_> {
    fn pick<T>(&mut self, meaning: impl Fn(&str) -> Option<T>) -> Option<T> {
        let (at, found) =
            self.0.iter().enumerate().find_map(|(at, word)| Some((at, meaning(word)?)))?;
        self.0.remove(at);
        Some(found)
    }

    fn take(&mut self, wanted: &str) -> bool {
        self.pick(|word| (word == wanted).then_some(())).is_some()
    }

    fn ty(&mut self) -> Decoded<Ty> {
        self.pick(Ty::from_name).ok_or(UNSUPPORTED)
    }
}

struct Decoder<'a> {
    file: &'a File,
    graph: CallGraph,
    code: Vec<Instruction>,
    /// Indices into `file.places`, one for each instruction.
    places: Vec<usize>,
    registers: usize,
    presets: FxHashMap<Preset, Reg>,
    predicates: FxHashSet<Reg>,
    shared: Vec<SharedArray>,
    /// How many shared arrays have been declared, used or not.
    declared_shared: usize,
    /// Innermost last. The first holds the module's names.
    scopes: Vec<FxHashMap<String, Symbol>>,
    /// Where each label is. Until `finish`, branches and jump tables hold labels.
    labels: Vec<Option<u32>>,
    jump_tables: Vec<Vec<Option<u32>>>,
    frame: Frame,
    stack_bytes: usize,
    recursive: Vec<(String, usize)>,
    guard: Option<Guard>,
    place: usize,
    /// Where in `code` the line being decoded starts.
    line_start: usize,
    /// The registers that `cvta` converts, which shows that they hold addresses.
    addresses: Vec<Reg>,
}

pub fn decode(file: &File, kernel: usize, entry: Entry) -> Result<Program, Error> {
    let mut decoder = Decoder {
        file,
        graph: CallGraph::of(file, kernel),
        code: Vec::new(),
        places: Vec::new(),
        registers: SINK as usize + 1,
        presets: FxHashMap::from_iter([(Preset::Bits(0), ZERO)]),
        predicates: FxHashSet::default(),
        shared: Vec::new(),
        declared_shared: 0,
        scopes: Vec::new(),
        // Function `f` starts at label `f` and returns through jump table `f`.
        labels: vec![None; file.functions.len()],
        jump_tables: vec![Vec::new(); file.functions.len()],
        frame: Frame::default(),
        stack_bytes: 0,
        recursive: Vec::new(),
        guard: None,
        place: 0,
        line_start: 0,
        addresses: Vec::new(),
    };
    decoder.declare_module();
    for function in decoder.graph.callees_first.clone() {
        decoder.function(function)?;
    }
    decoder.finish(kernel, entry)
}

impl Decoder<'_> {
    fn function(&mut self, index: usize) -> Result<(), Error> {
        let body = &self.file.functions[index].body;
        let mut inner_labels = labels_by_scope(body).into_iter();
        self.open_scope(inner_labels.next());
        self.begin_function(index);
        for statement in body {
            match statement {
                Statement::Open => self.open_scope(inner_labels.next()),
                Statement::Close => self.close_scope(),
                Statement::Label(name) => {
                    if let Ok(label) = self.label(name) {
                        self.bind(label);
                    }
                }
                Statement::Registers { name, count, are_predicates } => {
                    self.declare_registers(name, *count, *are_predicates)
                }
                Statement::Variable(variable) => self.declare_variable(variable),
                Statement::BranchTargets { name, labels } => {
                    let table = labels.iter().map(|label| self.label(label).ok()).collect();
                    self.jump_tables.push(table);
                    self.declare(name, Symbol::JumpTable(self.jump_tables.len() as u32 - 1));
                }
                Statement::Line(line) => self.line(line)?,
            }
            if self.registers > Reg::MAX as usize {
                return Err(Error::Unsupported {
                    what: format!("more than {} registers", Reg::MAX),
                    span: None,
                });
            }
        }
        self.guard = None;
        self.leave_function();
        self.close_scope();
        Ok(())
    }

    fn line(&mut self, line: &Line) -> Result<(), Error> {
        let start = self.code.len();
        self.line_start = start;
        self.place = line.place;
        match self.instruction(line) {
            Ok(()) => Ok(()),
            Err(Fault::Malformed(why)) => Err(Error::Syntax {
                line: line.number,
                message: format!("`{}`: {why}", line.mnemonic),
            }),
            Err(Fault::Unsupported(what)) => {
                self.code.truncate(start);
                self.places.truncate(start);
                self.emit(Action::Unsupported(
                    what.unwrap_or_else(|| line.mnemonic.clone()).into(),
                ));
                Ok(())
            }
        }
    }

    fn instruction(&mut self, line: &Line) -> Decoded {
        self.guard = match &line.guard {
            None => None,
            Some(Operand::Name(name)) => {
                Some(Guard { predicate: self.register(name)?, negated: false })
            }
            Some(Operand::Not(name)) => {
                Some(Guard { predicate: self.register(name)?, negated: true })
            }
            Some(_) => return Err(wrong_operands()),
        };
        let mut words = line.mnemonic.split('.');
        let opcode = words.next().unwrap_or_default();
        if !OTHER_OPCODES.contains(&opcode) {
            return self.arithmetic(&line.mnemonic, &line.operands);
        }
        let modifiers = &mut Modifiers(words.collect());
        let operands = line.operands.as_slice();
        match opcode {
            "ld" | "ldu" => self.load(modifiers, operands)?,
            "st" => self.store(modifiers, operands)?,
            "atom" | "red" => self.atomic(modifiers, operands, opcode == "atom")?,
            "cp" => self.async_copy(modifiers, operands)?,
            "cvta" => self.convert_address(modifiers, operands)?,
            "isspacep" => self.test_address(modifiers, operands)?,
            "prefetch" => modifiers.0.clear(),
            "membar" | "fence" => self.fence(modifiers)?,
            "bar" | "barrier" => self.barrier(opcode, modifiers, operands)?,
            "shfl" | "vote" | "match" | "redux" => self.collective(opcode, modifiers, operands)?,
            "set" => self.compare_to_number(modifiers, operands)?,
            _ => self.control(opcode, modifiers, operands)?,
        }
        if modifiers.0.is_empty() { Ok(()) } else { Err(UNSUPPORTED) }
    }

    fn emit(&mut self, action: Action) {
        let starts_line = self.code.len() == self.line_start;
        self.code.push(Instruction { guard: self.guard, action, starts_line });
        self.places.push(self.place);
    }

    fn compute(&mut self, op: AluOp, dst: Reg, sources: &[Reg]) {
        let src = std::array::from_fn(|at| sources.get(at).copied().unwrap_or(ZERO));
        self.emit(Action::Compute(Compute { op, dst, src }));
    }

    fn copy(&mut self, dst: Reg, src: Reg) {
        self.compute(AluOp::new(Code::Mov, Ty::U64), dst, &[src]);
    }

    /// Computes into a new register.
    fn temporary(&mut self, op: AluOp, sources: &[Reg]) -> Reg {
        let dst = self.fresh_register();
        self.compute(op, dst, sources);
        dst
    }

    fn fresh_label(&mut self) -> u32 {
        self.labels.push(None);
        self.labels.len() as u32 - 1
    }

    fn bind(&mut self, label: u32) {
        self.labels[label as usize] = Some(self.code.len() as u32);
    }

    fn finish(mut self, kernel: usize, entry: Entry) -> Result<Program, Error> {
        let position = |label: u32| self.labels[label as usize];
        for instruction in &mut self.code {
            if let Action::Branch(target) = &mut instruction.action {
                let malformed =
                    || Error::Syntax { line: 1, message: "a label is declared twice".into() };
                *target = position(*target).ok_or_else(malformed)?;
            }
        }
        self.jump_tables
            .iter_mut()
            .flatten()
            .for_each(|target| *target = target.and_then(position));
        let mut presets: Vec<(Reg, Preset)> =
            self.presets.into_iter().map(|(preset, reg)| (reg, preset)).collect();
        presets.sort_by_key(|&(reg, _)| reg);
        let start = position(kernel as u32).expect("the kernel was decoded");
        let mut program = Program {
            entry,
            start,
            facts: Facts::default(),
            places: self
                .places
                .iter()
                .map(|&place| self.file.places.get(place).cloned().flatten())
                .collect(),
            usage: usage::analyse(&self.code, self.registers),
            code: self.code,
            presets,
            shared: self.shared,
            stack_bytes: self.stack_bytes,
            recursive: self.recursive,
            jump_tables: self.jump_tables,
        };
        intent::mark(&mut program);
        plain::mark(&mut program);
        program.facts = Facts::of(&program, &self.addresses);
        Ok(program)
    }
}

/// The labels of each scope, in the order in which the scopes open. A branch may precede its label.
fn labels_by_scope(body: &[Statement]) -> Vec<Vec<&str>> {
    let mut scopes = vec![Vec::new()];
    let mut open = vec![0];
    for statement in body {
        match statement {
            Statement::Open => {
                open.push(scopes.len());
                scopes.push(Vec::new());
            }
            Statement::Close => drop(open.pop()),
            Statement::Label(name) => scopes[open[open.len() - 1]].push(name.as_str()),
            _ => {}
        }
    }
    scopes
}
