//! Tags through arithmetic: whole warps at once where they are regular, and otherwise lane by lane.

use super::Dataflow;
use super::graph::{Link, Tag};
use super::ramp::{Abreast, TagRamp};
use super::registers::{Summary, Tags};
use super::rules::{Operation, Rule};
use crate::base::value::Type;
use crate::engine::checkers::{Combine, numeric};
use crate::engine::ptx::Usage;
use crate::engine::ptx::op::{Code, Ty};
use crate::engine::ptx::program::{Compute, ZERO};
use crate::engine::sim::alu::FloatFormat;
use crate::engine::sim::{
    ALL_LANES, EvenLanes, Register, Step, WARP_SIZE, all_lanes_where, blend, lane_numbers, lanes,
    lanes_where, vectorised,
};

/// How tags pass through one instruction. It is worked out when a launch starts.
#[derive(Clone, Copy)]
pub struct TagTransfer {
    operation: Operation,
    rule: Rule,
    copies_its_operand: bool,
    /// Its result only makes addresses, and the inputs that chose those are of no account.
    passes_only_junk: bool,
    may_fault: bool,
    /// It chooses by a test for equality, as `logf` does to give its ready-made infinity.
    may_choose_pole: bool,
    narrow_type: Option<Type>,
}

impl TagTransfer {
    /// `test` is the instruction before this one, which is `own`.
    pub(super) fn follow_test(&mut self, test: &Compute, own: &Compute) {
        let is_equality = matches!(test.op.code, Code::Compare(it) if !it.less && !it.greater);
        self.may_choose_pole = own.op.code == Code::Select
            && own.src[2] == test.dst
            && is_equality
            && [test, own].iter().all(|it| matches!(it.op.ty, Ty::F32 | Ty::F64));
    }
}

impl Dataflow {
    pub(super) fn transfer_of(
        &self,
        Compute { op, dst, .. }: &Compute,
        usage: &[Usage],
    ) -> TagTransfer {
        let usage = usage[*dst as usize];
        let operation =
            self.operation(*op, usage.steers, usage.unsigned || self.inputs_are_unsigned);
        let is_bit_trick = usage.float_bits && !op.ty.is_float();
        TagTransfer {
            operation,
            rule: self.rule_for(op),
            copies_its_operand: self.copies_its_operand(op),
            passes_only_junk: self.combine == Combine::Presumed
                && !usage.is_value
                && op.result_type() != Ty::Pred,
            may_fault: usage.stored && !is_bit_trick && numeric::can_fault(&operation),
            may_choose_pole: false,
            narrow_type: self.narrow_type(op, is_bit_trick),
        }
    }

    #[inline(always)]
    pub(super) fn computed(&mut self, step: &Step, compute: &Compute, result: &Register) {
        if self.passes_by(&step.usage[compute.dst as usize]) {
            return;
        }
        let TagTransfer { may_fault, may_choose_pole, .. } = self.transfers[step.pc as usize];
        let may_fault = may_fault | may_choose_pole;
        let warp = self.warp(step);
        let notable = warp.summary_of(&compute.src, step.mask);
        if notable.lanes() == 0 && (!may_fault || numeric::is_plainly_sound(&compute.op, result)) {
            warp.write_plain(compute.dst, step.mask);
        } else {
            vectorised(
                #[inline(always)]
                || self.follow(step, compute, result, notable),
            );
        }
    }

    #[inline(always)]
    fn follow(&mut self, step: &Step, compute: &Compute, result: &Register, notable: Summary) {
        let transfer = self.transfers[step.pc as usize];
        self.enter(step);
        if notable.lanes() == 0 {
            self.warp(step).write_plain(compute.dst, step.mask);
        } else {
            if notable.unset != 0 {
                compute.src.iter().for_each(|&reg| self.mark_unset(step, reg, step.mask));
            }
            if transfer.passes_only_junk && !self.warp(step).has_junk(&compute.src, step.mask) {
                self.warp(step).write_plain(compute.dst, step.mask);
            } else if self.is_lane_by_lane || !self.follow_warp(step, compute, &transfer) {
                self.follow_lanes(step, compute, &transfer, notable.lanes());
            }
        }
        let operands = Register::operands(step.registers, compute);
        if transfer.may_fault
            && (self.is_lane_by_lane
                || numeric::is_suspect(&transfer.operation, operands, result, step.mask))
        {
            self.mark_numeric_faults(step, compute, transfer.operation, result);
        }
        if transfer.may_choose_pole && step.usage[compute.src[0] as usize].plain {
            self.mark_poles(step, compute, result);
        }
        if let Some(ty) = transfer.narrow_type
            && notable.lanes() != 0
        {
            self.mark_narrowing(step, compute, &result.row(), ty);
        }
    }

    /// Returns whether the warp was regular enough to be done at once.
    #[inline(always)]
    fn follow_warp(&mut self, step: &Step, compute: &Compute, transfer: &TagTransfer) -> bool {
        let mask = step.mask;
        if transfer.copies_its_operand {
            self.warp(step).copy(compute.dst, mask, compute.src[0]);
            return true;
        }
        let counts_terms = self.combine.counts_terms();
        let warp = self.warp(step);
        let [a, b, choice, _] = compute.src;
        let only = match transfer.rule {
            // What a thread makes of one value and some constants is still that value.
            Rule::Other if !counts_terms => warp.only_source(&compute.src, mask),
            Rule::Select if warp.notable(choice) & mask == 0 => {
                let (mut chosen, if_true) = (warp.rows[b as usize], &warp.rows[a as usize]);
                blend(&mut chosen, step.registers[choice as usize].truth(), |lane| if_true[lane]);
                warp.write(compute.dst, mask, &chosen);
                return true;
            }
            // The chooser is a part of the result, so it may stand for the operands or they for it.
            Rule::Select => warp
                .only_source(&compute.src, mask)
                .filter(|&only| warp.are_alike(choice, only, mask) || warp.are_alike(a, b, mask)),
            _ => None,
        };
        if let Some(only) = only {
            warp.copy(compute.dst, mask, only);
            return true;
        }
        let Some(abreast) = self.abreast(step, compute, transfer) else {
            return self.follow_butterfly(step, compute, transfer.rule).is_some();
        };
        let lane = abreast.lanes.first();
        let [a, b, c, _] = Register::operands(step.registers, compute);
        let values = [a.lane(lane), b.lane(lane), c.lane(lane), 0];
        let [a, b, c] = abreast.operands;
        let tags = [a.first, b.first, c.first, Tag::PLAIN];
        self.enter_lane(lane);
        self.graph.abreast = Some(abreast);
        let first = self.apply(transfer.rule, &transfer.operation, step, lane, tags, values);
        self.graph.abreast = None;
        self.warp(step).write_ramp(compute.dst, abreast.lanes, abreast.ramp(first));
        true
    }

    /// If each lane joins its own value to another lane's, which a `__shfl_xor_sync` has brought.
    #[inline(always)]
    fn follow_butterfly(&mut self, step: &Step, compute: &Compute, rule: Rule) -> Option<()> {
        let [a, b, ZERO, ZERO] = compute.src else { return None };
        let link = match rule {
            Rule::Sum(link) => link,
            Rule::Extreme | Rule::Other => Link::Mix,
            _ => return None,
        };
        let (lanes, warp) =
            (EvenLanes::of(ALL_LANES).filter(|_| step.mask == ALL_LANES)?, self.warp(step));
        let consecutive = |reg| warp.ramp(reg, lanes).filter(|ramp| ramp.stride == 1);
        let (ramp, side) =
            consecutive(a).map(|it| (it, 1)).or_else(|| Some((consecutive(b)?, 0)))?;
        let (others, numbers) = (&warp.rows[compute.src[side] as usize], lane_numbers());
        let swizzle = others[0].bits().wrapping_sub(ramp.first.bits());
        let is_partner = |lane: usize| others[lane] == ramp.at((numbers[lane] ^ swizzle) as usize);
        if !(1..WARP_SIZE as u32).contains(&swizzle) || all_lanes_where(is_partner) != ALL_LANES {
            return None;
        }
        let mut swizzles = [0; 2];
        swizzles[side] = swizzle as u8;
        let first = self.graph.butterfly(link, ramp.first, swizzles)?;
        self.warp(step).write_ramp(compute.dst, lanes, TagRamp { first, stride: 1 });
        Some(())
    }

    /// The step's lanes, if its rule is sure to do the same in each.
    #[inline(always)]
    fn abreast(&self, step: &Step, compute: &Compute, transfer: &TagTransfer) -> Option<Abreast> {
        let (mask, lanes) = (step.mask, EvenLanes::of(step.mask)?);
        let warp = &self.warps[self.warp_number(step)];
        let [a, b, c, d] = compute.src;
        let operands @ [a, b, c] =
            [warp.ramp(a, lanes)?, warp.ramp(b, lanes)?, warp.ramp(c, lanes)?];
        let count = lanes.count();
        if warp.notable(d) & mask != 0
            || a.crosses(b, count)
            || a.crosses(c, count)
            || b.crosses(c, count)
        {
            return None;
        }
        // A rule asks whether a constant is zero, and a sum names one that is not.
        let is_same_constant = |at: usize, is_term: bool| {
            let register = &step.registers[compute.src[at] as usize];
            !operands[at].first.is_blank() || register.uniform().is_some() || {
                let ty = if is_term { compute.op.result_type() } else { compute.op.ty };
                let is_number = ty.is_float() && !ty.is_pair();
                let bits = if is_number { FloatFormat::of(ty).sign() - 1 } else { ty.mask() };
                let cells = register.row();
                let zeros = all_lanes_where(|lane| cells[lane] & bits == 0) & mask;
                zeros == mask || zeros == 0 && !(is_term && self.combine == Combine::Sum)
            }
        };
        let is_alike = match transfer.rule {
            Rule::Other | Rule::Assemble | Rule::Negate => true,
            Rule::Compare => !self.combine.is_extreme(),
            Rule::Extreme => a.first.is_data() == b.first.is_data(),
            Rule::Sum(_) => is_same_constant(0, true) && is_same_constant(1, true),
            Rule::Product => {
                is_same_constant(0, false)
                    && is_same_constant(1, false)
                    && is_same_constant(2, true)
            }
            Rule::Select | Rule::Winner => false,
        };
        is_alike.then_some(Abreast { lanes, operands, first_node: self.graph.nodes.count() })
    }

    #[inline(never)]
    fn follow_lanes(
        &mut self,
        step: &Step,
        compute: &Compute,
        transfer: &TagTransfer,
        notable: u32,
    ) {
        let warp = self.warp(step);
        let [a, b, c, d] = compute.src;
        let tags_of = |reg| warp.rows[reg as usize];
        let sources = [tags_of(a), tags_of(b), tags_of(c), tags_of(d)];
        let operands = Register::operands(step.registers, compute);
        let mut tags = Tags::default();
        for lane in lanes(notable) {
            let given = [sources[0][lane], sources[1][lane], sources[2][lane], sources[3][lane]];
            let value = |at: usize| operands[at].lane(lane);
            let values = [value(0), value(1), value(2), value(3)];
            self.enter_lane(lane);
            tags[lane] = self.apply(transfer.rule, &transfer.operation, step, lane, given, values);
        }
        self.warp(step).write(compute.dst, step.mask, &tags);
    }

    #[inline(never)]
    fn mark_poles(&mut self, step: &Step, compute: &Compute, result: &Register) {
        let mut tags = self.warp(step).rows[compute.dst as usize];
        let chosen = lanes_where(step.mask, |lane| step.value(compute.src[2], lane) & 1 != 0);
        for lane in lanes(chosen) {
            if let Some(fault) = numeric::pole(compute.op.ty, result.lane(lane), tags[lane]) {
                tags[lane] = self.mark_numeric_fault(fault, step, lane, tags[lane]);
            }
        }
        self.warp(step).write(compute.dst, chosen, &tags);
    }

    /// Marks the result, which already has its tags, in the lanes that have a fault.
    #[inline(never)]
    fn mark_numeric_faults(
        &mut self,
        step: &Step,
        compute: &Compute,
        operation: Operation,
        result: &Register,
    ) {
        let [a, b, c, _] = Register::operands(step.registers, compute);
        let (a, b, c, result) = (&*a.row(), &*b.row(), &*c.row(), &*result.row());
        let mut tags = self.warp(step).rows[compute.dst as usize];
        let fault = |lane: usize, tag: Tag| {
            let operands = [a[lane], b[lane], c[lane], 0];
            // The result's tag is the other operand's, and the constant itself has none.
            let is_given = !tag.is_junk()
                && (0..3).any(|at| {
                    step.usage[compute.src[at] as usize].plain
                        && numeric::is_infinite(operation.op.from, operands[at])
                });
            let tag = if is_given { Tag::PLAIN } else { tag };
            numeric::unmarked_fault(&operation, operands, result[lane], tag)
        };
        // Few lanes need a mark, and looking for them alone is the quicker loop.
        let faulty = lanes_where(step.mask, |lane| fault(lane, tags[lane]).is_some());
        for lane in lanes(faulty) {
            if let Some(fault) = fault(lane, tags[lane]) {
                tags[lane] = self.mark_numeric_fault(fault, step, lane, tags[lane]);
            }
        }
        self.warp(step).write(compute.dst, faulty, &tags);
    }
}
