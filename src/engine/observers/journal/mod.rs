//! Every value that a run made, each with the values that it was made from.
//!
//! Lineage says whether an input arrives. A journal keeps the numbers as well, at 40 bytes for each
//! lane of each instruction, so it is made only by playing a run again. Registers and local memory
//! just pass values on, and have no records.
//!
//! A journal of a whole run leaves out the indices. One of a few *watched* blocks has them too.

mod keeper;

use std::ops::Range;
use std::sync::Arc;

pub use keeper::JournalKeeper;

use crate::base::finding::ThreadId;
use crate::base::value::Column;
use crate::engine::ptx::op::{AluOp, Code, Ty};
use crate::engine::ptx::program::{Action, Atomic, Collective, Compute, Exchange, Place, Update};
use crate::engine::sim::{Site, Sites};

/// A record's place in the journal. What it was made from comes earlier.
pub type ValueId = u32;

/// The records of a tree sum of a million elements. A page may be on a phone, and gets fewer.
pub const MAX_RECORDS: usize = if cfg!(target_family = "wasm") { 1 << 21 } else { 3 << 22 };
/// The warp instructions of a run that would make so many, unless few of them make data.
pub const MAX_INSTRUCTIONS: u64 = MAX_RECORDS as u64 / 2;

/// Stands for no value.
pub const NO_VALUE: ValueId = 0;

#[derive(Default)]
pub struct Journal {
    pub records: Vec<ValueRecord>,
    pub arrays: Vec<JournalArray>,
    /// The elements that the host read as its result.
    pub outputs: Vec<ValueId>,
    /// The comparisons of data that had a say in a branch.
    pub tests: Vec<ValueId>,
    /// Of the watched blocks, in the order in which they ran.
    pub visits: Vec<Visit>,
    pub launches: Vec<JournalLaunch>,
    pub sites: Sites,
    /// The launch and the index of each block that ran.
    blocks: Vec<(u32, u32)>,
}

#[derive(Clone, Copy, Debug)]
pub struct ValueRecord {
    pub making: Making,
    pub bits: u64,
    /// PTX moves floats as plain bits, so this is the best that its makers and users show.
    pub ty: Ty,
    /// It depends on something that was in memory, and on an input.
    pub is_data: bool,
    pub has_input: bool,
    /// It only ever chooses an address or a branch.
    pub is_index: bool,
    /// It is an address, or a distance in bytes, which the source never shows.
    pub is_address: bool,
    pub site: Site,
    /// Its block's place in the journal's list, and its thread in the low bits.
    maker: u32,
}

const THREAD_BITS: u32 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Making {
    Constant,
    /// The host put it there as data.
    Input(Cell),
    /// A multiply-add counts as its two parts, and an atomic as a load, an operation and a store. A
    /// `Mov` takes a float's bits as an integer, or the reverse.
    Computed(Code, [ValueId; 3]),
    /// By a vote, or by loading several values as one. More than two make a chain.
    Derived([ValueId; 2]),
    /// `value` is missing if no kernel and no input put it there, and `index` unless data chose it.
    Loaded {
        cell: Cell,
        value: ValueId,
        index: ValueId,
    },
    Stored {
        cell: Cell,
        value: ValueId,
        index: ValueId,
    },
    Shuffled {
        lane: u8,
        value: ValueId,
    },
}

/// An element of one of the journal's arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell {
    pub array: u32,
    pub element: i32,
}

pub struct JournalLaunch {
    pub kernel: String,
    /// As the user counts them, with those that were not simulated.
    pub number: u32,
    pub threads: u32,
}

/// An allocation, a variable, or one block's copy of a shared array. An allocation counts as another
/// once new data replaces its old.
pub struct JournalArray {
    pub name: Arc<str>,
    pub is_shared: bool,
    /// The size of a variable, which may be that of one element.
    pub declared_bytes: Option<usize>,
    /// The runs of values that the host gave it as data, each with its first element.
    pub inputs: Vec<(usize, Column)>,
}

impl JournalArray {
    pub fn input_len(&self) -> usize {
        self.inputs.iter().map(|(_, values)| values.len()).sum()
    }
}

/// Some lanes of a warp, running instructions of one line with nothing in between.
pub struct Visit {
    pub site: Site,
    /// The warp's lane 0.
    pub first: ThreadId,
    pub mask: u32,
    pub records: Range<ValueId>,
    /// The instructions that its block had issued before it.
    pub moment: u32,
    pub end: Option<VisitEnd>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VisitEnd {
    Branch,
    Barrier,
    Exit,
}

impl std::ops::Index<ValueId> for Journal {
    type Output = ValueRecord;

    fn index(&self, id: ValueId) -> &ValueRecord {
        &self.records[id as usize]
    }
}

impl Journal {
    /// `None` for the host's values, and for constants.
    pub fn thread(&self, id: ValueId) -> Option<ThreadId> {
        let ValueRecord { site, maker, .. } = self[id];
        let &(launch, block) = self.blocks.get((maker >> THREAD_BITS) as usize)?;
        (site != Site::HOST).then_some(ThreadId {
            launch,
            block,
            thread: maker % (1 << THREAD_BITS),
        })
    }

    pub fn place(&self, id: ValueId) -> Option<&Place> {
        self.sites.place(self[id].site)
    }

    /// True too if `id` has no line of its own, as in a library's function.
    pub fn is_on_line_of(&self, id: ValueId, other: ValueId) -> bool {
        match (self.place(id), self.place(other)) {
            (Some(a), Some(b)) => a.span.same_line(&b.span) && a.caller == b.caller,
            (own, _) => own.is_none(),
        }
    }

    /// The record that first had this value, before it was stored, loaded or shuffled.
    pub fn origin(&self, mut id: ValueId) -> ValueId {
        while let Some(value) = self[id].making.carried() {
            id = value;
        }
        id
    }

    pub fn is_store(&self, id: ValueId) -> bool {
        matches!(self[id].making, Making::Stored { .. })
    }

    /// The store that it is, or that it loads.
    pub fn store_of(&self, id: ValueId) -> Option<ValueId> {
        [id].into_iter().chain(self[id].making.carried()).find(|&it| self.is_store(it))
    }

    /// The instruction that computed it.
    pub fn op(&self, id: ValueId) -> Option<AluOp> {
        let (program, pc) = self.sites.locate(self[id].site)?;
        match program.code[pc].action {
            Action::Compute(Compute { op, .. })
            | Action::Atomic(Atomic { update: Update::Apply(op), .. })
            | Action::Collective(Collective { exchange: Exchange::Reduce(op), .. }) => Some(op),
            _ => None,
        }
    }

    /// Whether it is integer arithmetic whose true result does not fit, with a sign or without.
    pub fn wraps(&self, id: ValueId) -> bool {
        let ValueRecord { making: Making::Computed(code, [a, b, _]), ty, bits, .. } = self[id]
        else {
            return false;
        };
        let fits = |ty: Ty| {
            let [a, b] = [a, b].map(|it| ty.integer(self[it].bits));
            let exact = match code {
                Code::Add => a.checked_add(b),
                Code::Sub => a.checked_sub(b),
                Code::Mul => a.checked_mul(b),
                _ => return true,
            };
            exact == Some(ty.integer(bits))
        };
        !ty.is_float() && !fits(ty.with_sign(true)) && !fits(ty.with_sign(false))
    }

    /// Of a `Code::Select`.
    pub fn chosen(&self, [yes, no, test]: [ValueId; 3]) -> ValueId {
        if self[test].bits & 1 != 0 { yes } else { no }
    }

    /// What a value depends on, but for indices and constants. A choice by index does not depend on
    /// what it passed over.
    pub fn sources(&self, id: ValueId) -> impl DoubleEndedIterator<Item = ValueId> {
        let all = match self[id].making {
            Making::Computed(Code::Select, operands @ [.., test]) if !self[test].is_data => {
                [self.chosen(operands), test, NO_VALUE]
            }
            making => making.operands(),
        };
        all.into_iter().filter(|&it| !self[it].is_index && self[it].making != Making::Constant)
    }
}

impl Making {
    pub fn operands(self) -> [ValueId; 3] {
        match self {
            Making::Constant | Making::Input(_) => [NO_VALUE; 3],
            Making::Computed(_, operands) => operands,
            Making::Derived([a, b]) => [a, b, NO_VALUE],
            Making::Loaded { value, index, .. } | Making::Stored { value, index, .. } => {
                [value, index, NO_VALUE]
            }
            Making::Shuffled { value, .. } => [value, NO_VALUE, NO_VALUE],
        }
    }

    /// The value that it only moves.
    pub fn carried(self) -> Option<ValueId> {
        let moves =
            matches!(self, Making::Loaded { .. } | Making::Stored { .. } | Making::Shuffled { .. });
        Some(self.operands()[0]).filter(|&value| moves && value != NO_VALUE)
    }

    /// The operands that it may pass on as they are.
    fn moved_mut(&mut self) -> [Option<&mut ValueId>; 2] {
        match self {
            Making::Loaded { value, .. }
            | Making::Stored { value, .. }
            | Making::Shuffled { value, .. } => [Some(value), None],
            Making::Computed(Code::Select, [yes, no, _]) => [Some(yes), Some(no)],
            _ => [None, None],
        }
    }

    /// What chose its element, if data did.
    pub fn index(self) -> Option<ValueId> {
        self.cell().map(|_| self.operands()[1]).filter(|&index| index != NO_VALUE)
    }

    pub fn cell(self) -> Option<Cell> {
        match self {
            Making::Input(cell) | Making::Loaded { cell, .. } | Making::Stored { cell, .. } => {
                Some(cell)
            }
            _ => None,
        }
    }
}
