//! Finds library functions in a journal. A compiler leaves `expf` as ten instructions on the caller's
//! line, so it is known by its shape and by its value: they all come from one number, and give its
//! exponential.

use std::collections::BTreeSet;

use crate::base::value::Value;
use crate::engine::observers::journal::{Journal, Making, NO_VALUE, ValueId};
use crate::engine::ptx::op::Code;

type RealFunction = fn(f64) -> f64;

/// Each with the hardware's approximation that it may rest on. Many agree at 0 or at 1.
const FUNCTIONS: [(&str, RealFunction, Code); 8] = [
    ("exp", libm::exp, Code::Ex2),
    ("exp2", libm::exp2, Code::Ex2),
    ("log", libm::log, Code::Lg2),
    ("log2", libm::log2, Code::Lg2),
    ("log1p", libm::log1p, Code::Lg2),
    ("tanh", libm::tanh, Code::Rcp),
    ("sin", libm::sin, Code::Sin),
    ("cos", libm::cos, Code::Cos),
];
/// The instructions of the longest function, and of the shortest that need not have a name.
const LONGEST: usize = 150;
const SHORTEST_UNNAMED: usize = 8;

/// What some instructions come to, for one argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Likeness {
    Function(&'static str),
    /// They take it apart, shuffle each half from this lane, and join the halves.
    Shuffle(u8),
    /// They leave it as it was.
    Identity,
}

/// The records between a result and an argument from which alone they all come.
#[derive(Clone, Copy, Default)]
struct Cone {
    /// Missing for a constant that is shuffled.
    argument: ValueId,
    size: usize,
    /// How many of the hardware's approximations it has, and the last that ran.
    approximations: usize,
    approximation: Option<Code>,
    has_bit_tricks: bool,
    has_arithmetic: bool,
    lane: Option<u8>,
}

/// What the record `result` is of which argument, unless it is best shown as it stands.
pub fn recognise(journal: &Journal, result: ValueId) -> Option<(Likeness, ValueId)> {
    if let Making::Computed(Code::Convert { .. }, [argument, ..]) = journal[result].making
        && number(journal, result) == number(journal, argument)
    {
        return Some((Likeness::Identity, argument));
    }
    let cones = cones(journal, result);
    let is_same = |cone: &&Cone| {
        let [a, b] = [result, cone.argument].map(|id| journal[id]);
        let is_whole = a.ty.bytes() == b.ty.bytes()
            && a.bits == b.bits
            && cone.size > 1
            && (cone.lane.is_some() || a.ty.is_float() == b.ty.is_float());
        !cone.has_arithmetic && (is_whole || (cone.argument == NO_VALUE && cone.lane.is_some()))
    };
    if let Some(cone) = cones.iter().find(is_same) {
        return Some((cone.lane.map_or(Likeness::Identity, Likeness::Shuffle), cone.argument));
    }
    named(journal, result, &cones).or_else(|| {
        // A short one round an approximation is more likely `x * expf(x)`, and is shown as that.
        let least =
            |cone: &Cone| if cone.approximations > 0 { LONGEST / 5 } else { SHORTEST_UNNAMED };
        let cone = cones.first().filter(|cone| cone.is_library() && cone.size >= least(cone))?;
        Some((Likeness::Function("f"), cone.argument))
    })
}

fn named(journal: &Journal, result: ValueId, cones: &[Cone]) -> Option<(Likeness, ValueId)> {
    let Making::Computed(code, operands) = journal[result].making else { return None };
    // A sum agrees with its greatest term, and a product with one factor if the other is 0 or 1.
    let is_the_users = |argument: ValueId| {
        let is_neutral = |id| {
            journal[id].making == Making::Constant && [0.0, 1.0].contains(&number(journal, id))
        };
        matches!(code, Code::Add | Code::Sub | Code::Mul)
            && operands[..2].iter().any(|&id| id == argument || is_neutral(id))
    };
    let is_float = |id: ValueId| journal[id].ty.is_float();
    let cones = cones.iter().filter(|cone| {
        cone.is_library()
            && is_float(cone.argument)
            && is_float(result)
            && !is_the_users(cone.argument)
    });
    let wanted = number(journal, result);
    FUNCTIONS.iter().find_map(|&(name, function, basis)| {
        let agrees = |cone: &&Cone| {
            let argument = number(journal, cone.argument);
            let value = function(argument);
            // These cover the error of `__expf`, which grows with its argument, and of `__logf`.
            let (relative, absolute) = match basis {
                Code::Ex2 => (1e-6 * (1.0 + argument.abs() / 4.0), 1e-37),
                _ => (1e-6, 1e-6),
            };
            let is_near = value.is_finite()
                && (value - wanted).abs() <= relative.min(1e-4) * value.abs() + absolute;
            let is_same = value as f32 == wanted as f32 || (value.is_nan() && wanted.is_nan());
            cone.approximation.is_none_or(|own| own == basis) && (is_near || is_same)
        };
        cones.clone().find(agrees).map(|cone| (Likeness::Function(name), cone.argument))
    })
}

impl Cone {
    fn is_library(&self) -> bool {
        self.size > 1
            && self.lane.is_none()
            && (self.approximations, self.has_bit_tricks) != (0, false)
            && self.approximations < 2
    }
}

/// The smallest first. They keep to the result's line.
fn cones(journal: &Journal, result: ValueId) -> Vec<Cone> {
    let mut cones = Vec::new();
    let mut cone = Cone::default();
    let mut frontier = BTreeSet::from([result]);
    while let Some(id) = frontier.pop_last().filter(|_| cone.size < LONGEST) {
        if frontier.is_empty() && id != result {
            cones.push(Cone { argument: id, ..cone });
        }
        match journal[id].making {
            _ if !journal.is_on_line_of(id, result) => break,
            Making::Shuffled { lane, .. } => cone.lane = Some(lane),
            Making::Computed(code, [first, ..]) => {
                use Code::{
                    And, Convert, Cos, Ex2, Lg2, Mov, Or, Pack, Prmt, Rcp, Shl, Shr, Sin, Unpack,
                };
                let is_bitwise =
                    matches!(code, Mov | And | Or | Shl | Shr | Prmt | Pack | Unpack { .. });
                let is_cast = matches!(code, Convert { .. });
                let takes_bits = is_bitwise
                    || !(is_cast || journal[id].ty.is_float() || journal[id].ty.bits() == 1);
                cone.approximations += usize::from(matches!(code, Ex2 | Lg2 | Sin | Cos));
                cone.approximation =
                    cone.approximation
                        .or(matches!(code, Ex2 | Lg2 | Sin | Cos | Rcp).then_some(code));
                cone.has_bit_tricks |=
                    takes_bits && (journal[first].ty.is_float() || journal[id].ty.is_float());
                cone.has_arithmetic |= !(is_bitwise || is_cast);
            }
            _ => break,
        }
        cone.size += 1;
        frontier.extend(journal.sources(id));
        if frontier.is_empty() && cone.lane.is_some() {
            cones.push(Cone { argument: NO_VALUE, ..cone });
        }
    }
    cones
}

pub fn number(journal: &Journal, id: ValueId) -> f64 {
    Value::from_bits(journal[id].ty.likely_element(), journal[id].bits).to_f64()
}
