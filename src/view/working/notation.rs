//! How an equation is written: `s[0] = s[0] + s[4] = 3 + 5 = 8`.

use super::equation::{Equation, Operator, Term};
use crate::base::digits::rounded;
use crate::base::value::{Type, Value};
use crate::engine::observers::journal::{Cell, Journal, JournalArray, Making, ValueId};
use crate::engine::ptx::op::{AluOp, Code, Relation, Round, Ty};

pub const USUAL_DIGITS: usize = 4;
/// Of a vote's 32.
const MAX_ARGUMENTS: usize = 4;

/// Some text, and the record of its value, or of an element's index.
pub type Piece = (String, Option<ValueId>);

#[derive(Clone, Copy)]
pub struct Notation<'a> {
    pub journal: &'a Journal,
    digits: usize,
    /// The type of the input. Integers of that size have its sign, and others a sign.
    input: Option<Type>,
    /// Whether an operation that minds takes them as signed, whatever they are.
    is_signed: Option<bool>,
}

/// How tightly an operator binds, the loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Tightness {
    Choice,
    Bitwise,
    Comparison,
    Sum,
    Product,
    Call,
}

impl<'a> Notation<'a> {
    pub fn new(journal: &'a Journal, digits: usize) -> Notation<'a> {
        let input = journal.arrays.iter().find_map(|array| Some(array.inputs.first()?.1.ty));
        Notation { journal, digits, input, is_signed: None }
    }

    /// For the operands of a record: `max(-3, 5)` must not read so if it takes -3 as four billion.
    fn within(self, result: ValueId) -> Notation<'a> {
        let minds_sign = |op: &AluOp| match op.code {
            _ if op.from.is_float() => false,
            Code::Compare(relation) => relation.less != relation.greater,
            Code::Convert { .. } => op.ty.is_float() || op.ty.bytes() > op.from.bytes(),
            code => matches!(
                code,
                Code::Min | Code::Max | Code::Div | Code::Rem | Code::Shr | Code::MulWide
            ),
        };
        let own = self.journal.op(result).filter(minds_sign).map(|op| op.from.is_signed());
        Notation { is_signed: own.or(self.is_signed), ..self }
    }

    pub fn number(&self, value: Value) -> String {
        rounded(value, self.digits)
    }

    pub fn value(&self, id: ValueId) -> Value {
        let record = &self.journal[id];
        let like_input = self.input.filter(|it| !it.is_float() && it.size() == record.ty.bytes());
        let ty = match self.is_signed.or(like_input.map(|input| !input.is_unsigned())) {
            Some(is_signed) if !record.ty.is_float() => record.ty.with_sign(is_signed).element(),
            _ => record.ty.likely_element(),
        };
        Value::from_bits(ty, record.bits)
    }

    pub fn text(&self, id: ValueId) -> String {
        let bits = self.journal[id].bits;
        let pair = |ty| {
            let [low, high] =
                [bits, bits >> 16].map(|bits| self.number(Value::from_bits(ty, bits)));
            format!("({low}, {high})")
        };
        match self.journal[id].ty {
            Ty::Pred => (bits != 0).to_string(),
            Ty::F16x2 => pair(Type::F16),
            Ty::Bf16x2 => pair(Type::Bf16),
            _ => self.number(self.value(id)),
        }
    }

    /// Where a load or a store goes.
    pub fn element(&self, id: ValueId) -> Option<String> {
        let Cell { array, element } = self.journal[id].making.cell()?;
        let JournalArray { name, declared_bytes, .. } = &self.journal.arrays[array as usize];
        let is_scalar = element == 0 && *declared_bytes == Some(self.journal[id].ty.bytes());
        Some(if is_scalar { name.to_string() } else { format!("{name}[{element}]") })
    }

    /// By the names of what it reads, if it reads anything; then by their values; then its result.
    pub fn equation(&self, equation: &Equation) -> Vec<Piece> {
        let top = if let Term::Apply(Operator::Instruction(_), top, _) = equation.term {
            Some(top)
        } else {
            None
        };
        let notation = top.map_or(*self, |top| self.within(top));
        // A compiler often turns a branch's test round, so its sign would not be the source's.
        let compared = match &equation.term {
            Term::Apply(Operator::Instruction(Code::Compare(_)), _, sides) => Some(sides),
            _ => None,
        };
        let [named, numbers] = [true, false].map(|is_named| {
            let mut writer = TermWriter { notation, is_named, pieces: Vec::new() };
            if let Some([left, right]) = compared.map(Vec::as_slice) {
                writer.term(left, Tightness::Sum);
                writer.put(" with ");
                writer.term(right, Tightness::Sum);
            } else {
                writer.term(&equation.term, Tightness::Choice);
            }
            writer.pieces
        });
        if compared.is_some() {
            let names = if named == numbers {
                Vec::new()
            } else {
                [named, vec![(": ".into(), None)]].concat()
            };
            return [vec![("compares ".into(), None)], names, numbers].concat();
        }
        let result = &self.journal[equation.result];
        let is_store = self.journal.is_store(equation.result);
        let mut sides = Vec::new();
        if is_store {
            sides.extend(
                self.element(equation.result).map(|name| vec![(name, result.making.index())]),
            );
        }
        sides.extend((named != numbers).then_some(named));
        let same = top.filter(|&top| self.journal[top].bits == result.bits);
        let outcome = notation.text(same.unwrap_or(equation.result));
        let is_told = matches!(&numbers[..], [(only, _)] if *only == outcome);
        sides.push(numbers);
        let mut pieces = sides.join(&(" = ".to_owned(), None));
        if equation.is_move() && !is_store && sides.len() > 1 {
            pieces.insert(0, ("reads ".into(), None));
        }
        if !is_told {
            let sign = if result.ty == Ty::Pred { "is" } else { "=" };
            pieces.push((format!(" {sign} {outcome}"), None));
        }
        pieces.extend(
            top.is_some_and(|top| self.journal.wraps(top))
                .then(|| (", having wrapped".into(), None)),
        );
        pieces
    }
}

struct TermWriter<'a> {
    notation: Notation<'a>,
    is_named: bool,
    pieces: Vec<Piece>,
}

impl TermWriter<'_> {
    fn put(&mut self, text: &str) {
        self.pieces.extend((!text.is_empty()).then(|| (text.to_owned(), None)));
    }

    /// In brackets, if it binds less tightly than `least`.
    fn term(&mut self, term: &Term, least: Tightness) {
        use Operator::{Function, Instruction};
        let (operation, result, operands) = match *term {
            Term::Element(id) if self.is_named => {
                let name = self.notation.element(id).unwrap_or_default();
                return self.pieces.push((name, self.notation.journal[id].making.index()));
            }
            Term::Lane(_, lane) if self.is_named => return self.put(&format!("lane {lane}")),
            Term::Number(id) | Term::Element(id) | Term::Lane(id, _) => {
                let text = self.notation.text(id);
                let follows_a_sign = self.pieces.last().is_some_and(|(before, _)| {
                    ["- ", "+ ", "× ", "/ "].iter().any(|sign| before.ends_with(sign))
                });
                let text = if follows_a_sign && text.starts_with('-') {
                    format!("({text})")
                } else {
                    text
                };
                return self.pieces.push((text, Some(id)));
            }
            Term::Apply(operation, result, ref operands) => (operation, result, &operands[..]),
        };
        // A compiler writes `2 * x` and `x + x` as a shift.
        let factor = match (operation, operands) {
            (Instruction(Code::Shl), &[_, Term::Number(by)]) => {
                let by = &self.notation.journal[by];
                (by.making == Making::Constant && by.bits <= 10).then(|| 1 << by.bits)
            }
            _ => None,
        };
        let (symbol, tightness) = match operation {
            _ if factor.is_some() => ("×", Tightness::Product),
            Instruction(code) => {
                symbol(code, self.notation.journal[result].ty, self.notation.journal.op(result))
            }
            Function(name) => (name, Tightness::Call),
        };
        let brackets = if tightness < least { ["(", ")"] } else { ["", ""] };
        self.put(brackets[0]);
        let outer = self.notation;
        if let Instruction(_) = operation {
            self.notation = outer.within(result);
        }
        match (tightness, operands) {
            (_, [left, _]) if let Some(factor) = factor => {
                self.term(left, tightness);
                self.put(&format!(" × {factor}"));
            }
            (Tightness::Choice, [yes, no, test]) => {
                for (term, sign) in [(test, " ? "), (yes, " : "), (no, "")] {
                    self.term(term, Tightness::Bitwise);
                    self.put(sign);
                }
            }
            (Tightness::Call, _) => {
                self.put(&format!("{symbol}("));
                for (place, operand) in operands.iter().take(MAX_ARGUMENTS).enumerate() {
                    self.put(if place > 0 { ", " } else { "" });
                    self.term(operand, Tightness::Choice);
                }
                self.put(if operands.len() > MAX_ARGUMENTS { ", …)" } else { ")" });
            }
            (_, [left, right]) => {
                // No reader remembers how tightly `&` and `<<` bind.
                let is_bitwise = tightness == Tightness::Bitwise;
                let tighter = match tightness {
                    Tightness::Comparison => Tightness::Sum,
                    Tightness::Sum => Tightness::Product,
                    _ => Tightness::Call,
                };
                self.term(left, if is_bitwise { tighter } else { tightness });
                self.put(&format!(" {symbol} "));
                self.term(right, tighter);
            }
            _ => {
                self.put(symbol);
                operands.iter().for_each(|operand| self.term(operand, Tightness::Call));
            }
        }
        self.notation = outer;
        self.put(brackets[1]);
    }
}

fn symbol(code: Code, result: Ty, op: Option<AluOp>) -> (&'static str, Tightness) {
    use Tightness::{Bitwise, Call, Choice, Comparison, Product, Sum};
    let is_logic = result == Ty::Pred;
    match code {
        Code::Select => ("?", Choice),
        Code::And => (if is_logic { "&&" } else { "&" }, Bitwise),
        Code::Or => (if is_logic { "||" } else { "|" }, Bitwise),
        Code::Xor => ("^", Bitwise),
        Code::Shl => ("<<", Bitwise),
        Code::Shr => (">>", Bitwise),
        Code::Compare(relation) => (comparison(relation), Comparison),
        Code::Add => ("+", Sum),
        Code::Sub => ("-", Sum),
        Code::Mul | Code::MulWide | Code::Mul24 => ("×", Product),
        Code::Div => ("/", Product),
        Code::Rem => ("%", Product),
        Code::Rcp => ("1 / ", Product),
        Code::Neg => ("-", Call),
        Code::Not => (if is_logic { "!" } else { "~" }, Call),
        Code::Convert { whole: true } if result.is_float() => match op.map(|op| op.round) {
            Some(Round::Down) => ("floor", Call),
            Some(Round::Up) => ("ceil", Call),
            Some(Round::Zero) => ("trunc", Call),
            _ => ("rint", Call),
        },
        Code::Convert { .. } if op.is_some_and(|op| op.saturate) => ("saturate", Call),
        Code::Convert { .. } => (result.element().name(), Call),
        Code::Unpack { index: 0 } => ("low", Call),
        Code::Unpack { index: 1 } => ("high", Call),
        Code::Mov => (if result.is_float() { "as_float" } else { "bits" }, Call),
        Code::MulHi => ("mulhi", Call),
        Code::Abs => ("abs", Call),
        Code::Min => ("min", Call),
        Code::Max => ("max", Call),
        Code::Sqrt => ("sqrt", Call),
        Code::Rsqrt => ("rsqrt", Call),
        Code::Ex2 => ("exp2", Call),
        Code::Lg2 => ("log2", Call),
        Code::Sin => ("sin", Call),
        Code::Cos => ("cos", Call),
        Code::Tanh => ("tanh", Call),
        Code::Popc => ("popc", Call),
        _ => ("f", Call),
    }
}

fn comparison(Relation { less, equal, greater, unordered }: Relation) -> &'static str {
    match (less, equal, greater) {
        (true, false, false) => "<",
        (true, true, false) => "<=",
        (false, true, false) => "==",
        (false, true, true) => ">=",
        (false, false, true) => ">",
        (true, false, true) => "!=",
        _ if unordered => "unordered with",
        _ => "ordered with",
    }
}
