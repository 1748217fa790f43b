//! One step of a working: what one thread did on one line to make one value.

use super::library::{Likeness, recognise};
use crate::engine::observers::journal::{Journal, Making, NO_VALUE, ValueId};
use crate::engine::ptx::op::Code;

/// A longer formula is cut into several steps.
const MAX_OPERATIONS: usize = 10;

pub struct Equation {
    pub result: ValueId,
    pub term: Term,
    /// The records of the steps that this one takes its operands from.
    pub sources: Vec<ValueId>,
    pub calls_library: bool,
}

pub enum Term {
    Number(ValueId),
    /// This line loads it.
    Element(ValueId),
    /// This line shuffles it from there.
    Lane(ValueId, u8),
    Apply(Operator, ValueId, Vec<Term>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Instruction(Code),
    Function(&'static str),
}

struct EquationBuilder<'a> {
    journal: &'a Journal,
    result: ValueId,
    sources: Vec<ValueId>,
    /// Those that enclose the term in hand.
    enclosing: Vec<Operator>,
    operations: usize,
    calls_library: bool,
}

impl Equation {
    pub fn of(journal: &Journal, result: ValueId) -> Equation {
        let (sources, enclosing) = Default::default();
        let mut builder = EquationBuilder {
            journal,
            result,
            sources,
            enclosing,
            operations: 0,
            calls_library: false,
        };
        let term = match journal[result].making {
            Making::Stored { value, index, .. } => {
                builder.take_from(index);
                builder.term(value)
            }
            _ => builder.term(result),
        };
        let EquationBuilder { sources, calls_library, .. } = builder;
        Equation { result, term, sources, calls_library }
    }

    /// Whether it leaves a value as it was, by adding 0 or the like.
    pub fn is_idle(&self, journal: &Journal) -> bool {
        let Term::Apply(_, _, operands) = &self.term else { return false };
        let has_two = operands.len() > 1;
        let mut operands = operands.iter().map(|term| &journal[term.value()]);
        has_two
            && operands.next().is_some_and(|first| first.bits == journal[self.result].bits)
            && operands.all(|other| !other.has_input)
    }

    /// Its operands and its result, and whether it stores that. A step with the same numbers tells nothing new.
    pub fn numbers(&self, journal: &Journal) -> (Vec<u64>, bool) {
        let operands =
            if let Term::Apply(_, _, operands) = &self.term { &operands[..] } else { &[] };
        let numbers =
            operands.iter().map(Term::value).chain([self.result]).map(|id| journal[id].bits);
        (numbers.collect(), journal.is_store(self.result))
    }

    /// Whether it is a number and no more, as is left of a cast that changes nothing.
    pub fn is_bare(&self, journal: &Journal) -> bool {
        matches!(self.term, Term::Number(_)) && journal[self.result].making.cell().is_none()
    }

    /// Whether it only carries a value from one place to another.
    pub fn is_move(&self) -> bool {
        !matches!(self.term, Term::Apply(..))
    }
}

impl Term {
    fn value(&self) -> ValueId {
        let (Term::Number(id) | Term::Element(id) | Term::Lane(id, _) | Term::Apply(_, id, _)) =
            *self;
        id
    }
}

impl EquationBuilder<'_> {
    fn take_from(&mut self, id: ValueId) {
        let record = &self.journal[id];
        match record.making {
            Making::Constant | Making::Input(_) => {}
            _ if record.is_index || self.sources.contains(&id) => {}
            _ => self.sources.push(id),
        }
    }

    fn elsewhere(&mut self, id: ValueId) -> Term {
        if id != self.result {
            self.take_from(id);
        }
        Term::Number(id)
    }

    fn term(&mut self, id: ValueId) -> Term {
        let journal = self.journal;
        let is_own = journal.is_on_line_of(id, self.result)
            && journal.thread(id) == journal.thread(self.result)
            && (!journal[id].is_index || journal[self.result].is_index);
        let (operation, operands) = match journal[id].making {
            _ if !is_own => return self.elsewhere(id),
            Making::Constant | Making::Input(_) | Making::Stored { .. } => {
                return self.elsewhere(id);
            }
            Making::Loaded { value, index, .. } => {
                self.parts(value).into_iter().chain([index]).for_each(|it| self.take_from(it));
                return Term::Element(id);
            }
            Making::Shuffled { lane, value } => {
                self.take_from(value);
                return Term::Lane(id, lane);
            }
            Making::Derived(operands) => {
                (Operator::Function("f"), operands.map(|it| self.parts(it)).concat())
            }
            Making::Computed(code, operands) => match recognise(journal, id) {
                Some((Likeness::Identity, argument)) => return self.term(argument),
                Some((Likeness::Shuffle(lane), argument)) => {
                    self.take_from(argument);
                    return Term::Lane(if argument == NO_VALUE { id } else { argument }, lane);
                }
                Some((Likeness::Function(name), argument)) => {
                    self.calls_library = true;
                    (Operator::Function(name), vec![argument])
                }
                None => (Operator::Instruction(code), operands.to_vec()),
            },
        };
        // An operation within its like is most often the turn before, of a loop.
        let is_earlier_turn = self.enclosing.first() == Some(&operation);
        if is_earlier_turn
            || self.operations >= MAX_OPERATIONS
            || (!self.enclosing.is_empty() && journal.wraps(id))
        {
            return self.elsewhere(id);
        }
        self.operations += 1;
        self.enclosing.push(operation);
        let is_choice = operation == Operator::Instruction(Code::Select);
        let term = |operand| match is_choice && journal.sources(id).all(|it| it != operand) {
            true => Term::Number(operand),
            false => self.term(operand),
        };
        let terms = operands.into_iter().filter(|&it| it != NO_VALUE).map(term).collect();
        self.enclosing.pop();
        Term::Apply(operation, id, terms)
    }

    /// The values that a chain gathers.
    fn parts(&self, id: ValueId) -> Vec<ValueId> {
        match self.journal[id].making {
            Making::Derived([first, second]) if second != NO_VALUE => {
                [self.parts(first), vec![second]].concat()
            }
            _ => vec![id],
        }
    }
}
