//! A PTX file as written, before names are resolved.

use super::op::Ty;
use super::program::Place;
use crate::base::source::Span;

#[derive(Debug, Default)]
pub struct File {
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
    /// Indexed by `Line::place`.
    pub places: Vec<Option<Place>>,
}

impl File {
    pub fn kernels(&self) -> impl Iterator<Item = (usize, &Function)> {
        self.functions.iter().enumerate().filter(|(_, function)| function.is_kernel)
    }

    pub fn function(&self, name: &str) -> Option<usize> {
        self.functions.iter().position(|function| function.name == name)
    }
}

#[derive(Debug, Default)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub params: Vec<Variable>,
    pub returns: Vec<Variable>,
    pub max_threads: Option<u32>,
    pub body: Vec<Statement>,
    pub span: Option<Span>,
}

impl Function {
    pub fn lines(&self) -> impl Iterator<Item = &Line> {
        self.body.iter().filter_map(|statement| {
            if let Statement::Line(line) = statement { Some(line) } else { None }
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateSpace {
    Global,
    Constant,
    Shared,
    Local,
    Param,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub symbol: String,
    pub space: StateSpace,
    pub align: usize,
    /// The size of each item of `initial`.
    pub item_bytes: usize,
    /// Zero for an array of unstated length.
    pub bytes: usize,
    pub initial: Vec<Datum>,
}

impl Variable {
    /// The name in the source.
    pub fn name(&self) -> String {
        super::names::variable_name(&self.symbol)
    }

    /// Whether it is a `__constant__` with no initialiser, which is for the host to fill.
    pub fn is_unset_constant(&self) -> bool {
        self.space == StateSpace::Constant && self.initial.is_empty()
    }

    /// A scalar's initial value, or the zero that an array starts with.
    pub fn first_bits(&self) -> u64 {
        let items = self.initial.iter().zip((0..64).step_by(8 * self.item_bytes));
        items.fold(0, |all, (item, shift)| match item {
            Datum::Bits(bits) => all | bits << shift,
            Datum::Address { .. } => all,
        })
    }

    /// Whether it is a `__device__` variable of the user's. The compiler names its own, such as the
    /// text of a `printf`, with a `$`.
    pub fn is_working_memory(&self) -> bool {
        self.space == StateSpace::Global && !self.symbol.starts_with('$')
    }
}

/// One item of a variable's initialiser.
#[derive(Clone, Debug)]
pub enum Datum {
    Bits(u64),
    Address { symbol: String, offset: i64 },
}

#[derive(Debug)]
pub enum Statement {
    Open,
    Close,
    Label(String),
    /// `%r<4>` declares `%r0` to `%r3`.
    Registers {
        name: String,
        count: Option<u32>,
        are_predicates: bool,
    },
    Variable(Variable),
    BranchTargets {
        name: String,
        labels: Vec<String>,
    },
    Line(Line),
}

/// An instruction.
#[derive(Debug)]
pub struct Line {
    pub guard: Option<Operand>,
    pub mnemonic: String,
    pub operands: Vec<Operand>,
    /// Where it stands in the PTX.
    pub number: u32,
    pub place: usize,
}

#[derive(Clone, Debug)]
pub enum Operand {
    Name(String),
    /// `!%p`
    Not(String),
    /// `%r|%p`
    Pair(String, String),
    Literal(Literal),
    /// `[name+4]`, `[4]`, or `name+4` as a value.
    Offset(Option<String>, i64),
    /// `{a, b}` or `(a, b)`
    List(Vec<Operand>),
}

#[derive(Clone, Copy, Debug)]
pub enum Literal {
    Integer(u64),
    Single(u32),
    Double(f64),
}

impl Literal {
    pub fn bits(self, ty: Ty) -> u64 {
        match self {
            Literal::Integer(bits) if ty == Ty::Pred => u64::from(bits != 0),
            Literal::Integer(bits) => bits,
            Literal::Single(bits) if ty == Ty::F64 => f64::from(f32::from_bits(bits)).to_bits(),
            Literal::Single(bits) => bits.into(),
            Literal::Double(value) if ty.bytes() == 4 => (value as f32).to_bits().into(),
            Literal::Double(value) => value.to_bits(),
        }
    }
}
