//! The tag of an operation's result, from the tags of its operands.
//!
//! Sums keep count of each input, so they tell additions from everything else. The other
//! reductions only need to know which inputs a value depends on. When in doubt a rule mixes: the
//! inputs then count as having arrived, an unknown number of times.

use super::graph::{Exemption, Link, MarkKind, Origin, Tag};
use super::{Dataflow, MarkKey};
use crate::base::finding::ThreadId;
use crate::engine::checkers::Combine;
use crate::engine::checkers::numeric::NumericFault;
use crate::engine::ptx::op::{AluOp, Code, Ty};
use crate::engine::sim::alu::FloatFormat;
use crate::engine::sim::{Site, Step};

const MAX_CONSTANT_WINS: usize = 64;

/// An operation, with what is known of its result's use.
#[derive(Clone, Copy)]
pub struct Operation {
    pub op: AluOp,
    pub steers: bool,
    pub unsigned: bool,
    /// With no reference, a wrap or an underflow is never reported.
    pub is_judged: bool,
}

/// A constant beat an input in a search for a minimum or maximum.
pub struct ConstantWin {
    pub site: Site,
    pub thread: ThreadId,
    pub born: Option<Site>,
    /// The type in which they were compared.
    pub ty: Ty,
    pub constant: u64,
    pub input: u64,
}

#[derive(Clone, Copy)]
pub enum Rule {
    Select,
    Compare,
    Extreme,
    Winner,
    Assemble,
    Sum(Link),
    Negate,
    Product,
    Other,
}

fn is_zero(ty: Ty, cell: u64) -> bool {
    if ty.is_float() && !ty.is_pair() {
        FloatFormat::of(ty).magnitude(cell) == 0
    } else {
        cell & ty.mask() == 0
    }
}

impl Dataflow {
    #[inline(always)]
    pub(super) fn operation(&self, op: AluOp, steers: bool, unsigned: bool) -> Operation {
        Operation { op, steers, unsigned, is_judged: self.combine != Combine::Presumed }
    }

    pub(super) fn copies_its_operand(&self, op: &AluOp) -> bool {
        match op.code {
            Code::Mov | Code::Convert { .. } | Code::Unpack { .. } => true,
            Code::Abs
            | Code::Neg
            | Code::Not
            | Code::Ex2
            | Code::Lg2
            | Code::Rcp
            | Code::Sqrt
            | Code::Rsqrt => !self.combine.counts_terms(),
            _ => false,
        }
    }

    pub(super) fn rule_for(&self, op: &AluOp) -> Rule {
        let counts = self.combine.counts_terms();
        match op.code {
            Code::Select => Rule::Select,
            Code::Compare(_) | Code::Test(_) => Rule::Compare,
            Code::Min | Code::Max if self.combine.is_extreme() => Rule::Extreme,
            Code::Min | Code::Max if self.combine == Combine::Formula => Rule::Winner,
            Code::Pack | Code::Mov | Code::Convert { .. } => Rule::Assemble,
            Code::Add if counts || self.combine == Combine::Histogram => Rule::Sum(Link::Add),
            Code::Sub if counts => Rule::Sum(Link::Subtract),
            Code::Neg if counts => Rule::Negate,
            Code::Mul | Code::MulWide | Code::Mad | Code::MadWide if counts => Rule::Product,
            _ => Rule::Other,
        }
    }

    #[inline(always)]
    pub(super) fn apply(
        &mut self,
        rule: Rule,
        operation: &Operation,
        step: &Step,
        lane: usize,
        tags: [Tag; 4],
        values: [u64; 4],
    ) -> Tag {
        let (op, [a, b, c, _]) = (&operation.op, tags);
        match rule {
            Rule::Select => self.graph.union(if values[2] & 1 != 0 { a } else { b }, c),
            Rule::Compare => self.compare(operation, step, lane, [a, b], [values[0], values[1]]),
            Rule::Extreme => {
                if a.is_data() != b.is_data() {
                    self.meet_constant(op.ty, step, lane, [a, b], [values[0], values[1]]);
                }
                self.graph.union(a, b)
            }
            Rule::Winner => self.winner(op, [a, b], [values[0], values[1]]),
            Rule::Assemble => {
                let parts = if op.code == Code::Pack { op.ty.bytes() / op.from.bytes() } else { 1 };
                self.graph.assemble(tags.into_iter().take(parts))
            }
            Rule::Sum(link) => self.add(link, op.ty, step, lane, [a, b], [values[0], values[1]]),
            Rule::Negate if a.is_data() && !self.absorbs(a, Tag::PLAIN) => {
                self.graph.node(Link::Subtract, Tag::PLAIN, a)
            }
            Rule::Negate => a,
            Rule::Product if self.absorbs(c, a) && self.absorbs(c, b) => c,
            Rule::Product => {
                let product = self.multiply(op.ty, [a, b], [values[0], values[1]]);
                // What a product of two constants adds is not to hand, so it goes unremarked.
                self.add(Link::Add, op.result_type(), step, lane, [product, c], [0, values[2]])
            }
            Rule::Other => {
                let all = tags.into_iter().fold(Tag::PLAIN, |all, tag| self.graph.union(all, tag));
                if all.is_junk() {
                    self.without_idle_junk(op, tags, values).unwrap_or(all)
                } else if self.combine.counts_terms() {
                    self.blur(all)
                } else {
                    all
                }
            }
        }
    }

    /// The tag of the operand that a minimum or a maximum returns.
    fn winner(&mut self, op: &AluOp, [a, b]: [Tag; 2], values: [u64; 2]) -> Tag {
        let is_packed = op.ty.is_float() && op.ty.bytes() == 4 && op.ty != Ty::F32;
        if a.is_junk() || b.is_junk() || is_packed {
            return self.graph.union(a, b);
        }
        let [x, y] = values.map(|cell| match op.ty.is_float() {
            true => FloatFormat::of(op.ty).value(cell),
            false => op.ty.integer(cell) as f64,
        });
        let keeps_first = y.is_nan() || if op.code == Code::Max { x >= y } else { x <= y };
        let [winner, loser] = if keeps_first { [a, b] } else { [b, a] };
        if !winner.is_data() {
            // A clamp drops its operand on purpose.
            self.graph.exempt(loser, Exemption::Tested);
        }
        winner
    }

    /// The result's tag if its junk operand cannot have affected it, as in `false && junk`.
    #[cold]
    fn without_idle_junk(&mut self, op: &AluOp, tags: [Tag; 4], values: [u64; 4]) -> Option<Tag> {
        let absorbing = match op.code {
            Code::And | Code::Mul | Code::MulWide if !op.ty.is_float() => 0,
            Code::Or => op.ty.mask(),
            Code::Prmt | Code::Bfi => return Some(self.graph.assemble(tags.into_iter().take(2))),
            _ => return None,
        };
        (0..2)
            .find(|&at| !tags[at].is_junk() && values[at] & op.ty.mask() == absorbing)
            .map(|at| tags[at])
    }

    /// The same inputs, no longer counted.
    fn blur(&mut self, tag: Tag) -> Tag {
        let is_counted = tag.is_data() && !tag.is_blurred();
        if is_counted { self.graph.node(Link::Mix, tag, Tag::PLAIN) } else { tag }
    }

    /// Whether adding `part` to `whole` needs no node, as at each step of the polynomial in `expf`.
    /// Only a reference asks how many roundings there were.
    #[inline]
    fn absorbs(&self, whole: Tag, part: Tag) -> bool {
        self.combine == Combine::Presumed
            && whole.is_blurred()
            && (part.is_blank() || part == whole || self.graph.covers(whole, part))
    }

    #[inline]
    pub(super) fn add(
        &mut self,
        link: Link,
        ty: Ty,
        step: &Step,
        lane: usize,
        [a, b]: [Tag; 2],
        values: [u64; 2],
    ) -> Tag {
        if self.absorbs(a, b) {
            return a;
        } else if self.absorbs(b, a) {
            return b;
        } else if a.is_data() && b.is_data() {
            return self.graph.node(link, a, b);
        }
        if !a.is_data() && !b.is_data() {
            return self.graph.union(a, b);
        }
        // A node shows that work was done on an input, and tells results apart.
        let shows_work = self.combine == Combine::Presumed;
        let mut term = |tag: Tag, bits: u64| match tag {
            _ if !tag.is_blank() => tag,
            _ if shows_work && !is_zero(ty, bits) => Tag::constant(Site::HOST),
            _ if self.combine != Combine::Sum || is_zero(ty, bits) => Tag::PLAIN,
            _ => self.shared_mark(
                step.site,
                step.thread(lane),
                MarkKey::Constant(bits & (ty.mask() >> 1)),
                || MarkKind::Foreign { ty, bits, born: tag.born_at() },
            ),
        };
        match (term(a, values[0]), term(b, values[1]), link) {
            (only, Tag::PLAIN, _) | (Tag::PLAIN, only, Link::Add) => only,
            (a, b, _) => self.graph.node(link, a, b),
        }
    }

    fn multiply(&mut self, ty: Ty, [a, b]: [Tag; 2], values: [u64; 2]) -> Tag {
        // `a[i] * b[i]` and `x * x` are one term of input i.
        if a == b && matches!(a.origin(), Origin::Input(_)) {
            return a;
        }
        // A zero masks its partner out, but a float of junk could be NaN.
        let masks = |zero: Tag, bits: u64, other: Tag| {
            zero.is_blank() && is_zero(ty, bits) && !(ty.is_float() && other.is_junk())
        };
        if masks(a, values[0], b) || masks(b, values[1], a) {
            return Tag::PLAIN;
        }
        let both = self.graph.union(a, b);
        self.blur(both)
    }

    #[inline]
    fn compare(
        &mut self,
        operation: &Operation,
        step: &Step,
        lane: usize,
        [a, b]: [Tag; 2],
        values: [u64; 2],
    ) -> Tag {
        if !self.combine.is_extreme() {
            self.graph.exempt(a, Exemption::Tested);
            self.graph.exempt(b, Exemption::Tested);
            let counts = self.combine.counts_terms()
                || matches!(self.combine, Combine::Histogram | Combine::Formula);
            return if counts && !a.is_junk() && !b.is_junk() {
                Tag::PLAIN
            } else {
                self.graph.union(a, b)
            };
        }
        if let Code::Compare(relation) = operation.op.code
            && a.is_data() != b.is_data()
        {
            let (ty, (input, constant)) =
                (operation.op.ty, if a.is_data() { (a, values[1]) } else { (b, values[0]) });
            let is_contest = relation.less != relation.greater && !self.is_unbeatable(ty, constant);
            let has_lost = if is_contest {
                self.meet_constant(ty, step, lane, [a, b], values)
            } else {
                (values[0] ^ values[1]) & ty.mask() == 0
            };
            if has_lost && operation.steers {
                self.graph.exempt(input, Exemption::Excused);
            }
        } else if operation.steers && a != b && a.is_data() && b.is_data() {
            let has_won = self.beats(operation.op.ty, values[0], values[1]);
            self.graph.compared_pairs.push(if has_won { [a, b] } else { [b, a] });
        } else if operation.steers
            && operation.op.ty.is_float()
            && FloatFormat::of(operation.op.ty).is_nan(values[0])
        {
            // A kernel may skip NaNs on purpose.
            self.graph.exempt(a, Exemption::Tested);
        }
        self.graph.union(a, b)
    }

    /// A comparison with such a constant is an `isnan` or an `isfinite`, not a choice between values.
    fn is_unbeatable(&self, ty: Ty, constant: u64) -> bool {
        let format = FloatFormat::of(ty);
        ty.is_float()
            && format.magnitude(constant) >= format.infinity() - 1
            && self.beats(ty, constant, 0)
    }

    fn beats(&self, ty: Ty, a: u64, b: u64) -> bool {
        let (low, high) = if self.combine == Combine::Min { (a, b) } else { (b, a) };
        if ty.is_float() {
            FloatFormat::of(ty).value(low) < FloatFormat::of(ty).value(high)
        } else {
            ty.integer(low) < ty.integer(high)
        }
    }

    /// Returns whether the input failed to beat the constant.
    fn meet_constant(
        &mut self,
        ty: Ty,
        step: &Step,
        lane: usize,
        tags: [Tag; 2],
        values: [u64; 2],
    ) -> bool {
        let (input, other) = if tags[0].is_data() { (0, 1) } else { (1, 0) };
        let has_won = self.beats(ty, values[input], values[other]);
        let has_lost = self.beats(ty, values[other], values[input]);
        let constant = values[other] & ty.mask();
        if has_lost
            && tags[other].is_blank()
            && self.constant_wins.len() < MAX_CONSTANT_WINS
            && self.constant_wins.iter().all(|known| known.constant != constant)
        {
            let born = tags[other].born_at();
            let input = values[input];
            self.constant_wins.push(ConstantWin {
                site: step.site,
                thread: step.thread(lane),
                born,
                ty,
                constant,
                input,
            });
        }
        !has_won
    }

    /// Adds a mark to a result that wrapped or left the range of its float type.
    pub(super) fn mark_numeric_fault(
        &mut self,
        fault: NumericFault,
        step: &Step,
        lane: usize,
        tag: Tag,
    ) -> Tag {
        self.enter_lane(lane);
        let key = MarkKey::NumericFault(fault.kind);
        let mark =
            self.shared_mark(step.site, step.thread(lane), key, || MarkKind::NumericFault(fault));
        if self.combine.counts_terms() && tag.is_data() {
            self.graph.node(Link::Add, tag, mark)
        } else {
            self.graph.union(tag, mark)
        }
    }
}
