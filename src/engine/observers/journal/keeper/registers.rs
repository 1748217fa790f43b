//! Values in registers: arithmetic, shuffles, and the types that they turn out to have.

use super::{JournalKeeper, Lane};
use crate::engine::observers::journal::{Making, NO_VALUE, ValueId, ValueRecord};
use crate::engine::ptx::op::{AluOp, Code, Ty};
use crate::engine::ptx::program::{Compute, Exchange, Reg, VoteKind, layout};
use crate::engine::sim::{Site, Step, WARP_SIZE, WarpCollective, alu, lanes};

/// A little short of the first shared array.
const LEAST_ADDRESS: i128 = layout::shared_base(0) as i128 * 3 / 4;

/// Whether it takes its operands as numbers, and not as bits.
fn is_arithmetic(code: Code) -> bool {
    use Code::{Add, Compare, Div, Mad, Max, Min, Mul, Sub};
    matches!(code, Add | Sub | Mul | Mad | Div | Min | Max | Compare(_))
}

impl JournalKeeper {
    pub(super) fn get(&self, Lane { step, index }: Lane, reg: Reg) -> ValueId {
        let registers = &self.blocks[step.block.resident_slot].registers;
        registers.get(&(step.warp, reg)).map_or(NO_VALUE, |lanes| lanes[index])
    }

    pub(super) fn set(&mut self, Lane { step, index }: Lane, reg: Reg, value: ValueId) {
        let registers = &mut self.blocks[step.block.resident_slot].registers;
        registers.entry((step.warp, reg)).or_default()[index] = value;
    }

    /// What a register holds, for an instruction that takes it as a `ty`.
    pub(super) fn operand(&mut self, lane: Lane, reg: Reg, ty: Ty) -> ValueId {
        match self.get(lane, reg) {
            NO_VALUE => self.constant(lane.step.value(reg, lane.index), ty),
            value => {
                self.retype(value, ty);
                value
            }
        }
    }

    /// A record of the same bits as a `ty`, if one is a float and the other is not.
    pub(super) fn reinterpret(&mut self, lane: Lane, value: ValueId, ty: Ty) -> ValueId {
        let ValueRecord { ty: own, bits, .. } = self.journal[value];
        if own.is_float() == ty.is_float() || own.bytes() != ty.bytes() {
            return value;
        }
        self.add(Some(lane), Making::Computed(Code::Mov, [value, NO_VALUE, NO_VALUE]), ty, bits)
    }

    pub(super) fn constant(&mut self, bits: u64, ty: Ty) -> ValueId {
        let key = (bits & ty.mask(), ty);
        self.constants.get(&key).copied().unwrap_or_else(|| {
            let constant = self.add(None, Making::Constant, ty, bits);
            self.constants.insert(key, constant);
            constant
        })
    }

    /// What is used as a float was one all the while that it was moved about or chosen.
    pub(super) fn retype(&mut self, id: ValueId, ty: Ty) {
        let is_bits = |record: &ValueRecord| {
            ty.is_float() && !record.ty.is_float() && record.ty.bytes() == ty.bytes()
        };
        let mut pending = Vec::new();
        let mut next = Some(id);
        while let Some(id) = next.take().or_else(|| pending.pop()) {
            let mut record = self.journal[id];
            let is_counted =
                matches!(record.making, Making::Computed(code, _) if is_arithmetic(code));
            if !is_bits(&record) || is_counted || record.site == Site::HOST {
                continue;
            }
            for moved in
                record.making.moved_mut().into_iter().flatten().filter(|it| **it != NO_VALUE)
            {
                match self.journal[*moved] {
                    it if it.making == Making::Constant => *moved = self.constant(it.bits, ty),
                    _ => pending.push(*moved),
                }
            }
            self.journal.records[id as usize] = ValueRecord { ty, ..record };
        }
    }

    /// `declared`, unless that is plain bits and the value is known to be more.
    pub(super) fn moved_type(&self, value: ValueId, declared: Ty) -> Ty {
        let known = self.journal[value].ty;
        let is_better =
            value != NO_VALUE && !declared.is_float() && known.bytes() == declared.bytes();
        if is_better { known } else { declared }
    }

    pub(super) fn compute(&mut self, lane: Lane, &Compute { op, dst, src }: &Compute, bits: u64) {
        if op.code == Code::Mov {
            return self.set(lane, dst, self.get(lane, src[0]));
        }
        let mut operands = [NO_VALUE; 3];
        for ((operand, reg), ty) in operands.iter_mut().zip(src).zip(op.operand_types()) {
            *operand = self.operand(lane, reg, ty);
            if is_arithmetic(op.code) {
                *operand = self.reinterpret(lane, *operand, ty);
            }
        }
        let first = self.journal.records.len();
        let [a, b, c] = operands;
        let ty = op.result_type();
        let product = match op.code {
            Code::Mad => Some(Code::Mul),
            Code::MadWide => Some(Code::MulWide),
            _ => None,
        };
        let making = product.map_or(Making::Computed(op.code, operands), |code| {
            let [x, y, ..] = src.map(|reg| lane.step.value(reg, lane.index));
            let bits = alu::execute_one(&AluOp::new(code, op.ty), [x, y, 0, 0]);
            let product = self.add(Some(lane), Making::Computed(code, [a, b, NO_VALUE]), ty, bits);
            // As the source most likely has them: an accumulator comes first.
            let is_later = c > a.max(b) && matches!(self.journal[c].making, Making::Computed(..));
            let [left, right] = if is_later { [product, c] } else { [c, product] };
            Making::Computed(Code::Add, [left, right, NO_VALUE])
        });
        let result = self.add(Some(lane), making, ty, bits);
        if op.code == Code::Select {
            [a, b].into_iter().for_each(|arm| self.retype(result, self.journal[arm].ty));
        }
        let usage = lane.step.usage[dst as usize];
        let records = &mut self.journal.records;
        records[first..].iter_mut().for_each(|record| record.is_index = usage.plain);
        if !usage.stored && !ty.is_float() && ty.with_sign(true).integer(bits) >= LEAST_ADDRESS {
            let is_scaled = |making| {
                matches!(making, Making::Computed(Code::Shl | Code::Mul | Code::MulWide, _))
            };
            for id in making.operands().into_iter().chain([result]) {
                let record = &mut records[id as usize];
                record.is_address |=
                    id == result || (op.code != Code::Shl && is_scaled(record.making));
            }
        }
        self.set(lane, dst, result);
    }

    pub(super) fn exchange(&mut self, step: &Step, met: &WarpCollective) {
        let ty = match met.exchange {
            Exchange::Sync => return,
            Exchange::Shuffle(_) => Ty::U32,
            Exchange::Vote(_) => Ty::Pred,
            Exchange::MatchAny(ty) | Exchange::MatchAll(ty) => ty,
            Exchange::Reduce(op) => op.ty,
        };
        let members = met.parts.iter().flat_map(|part| lanes(part.mask).map(move |it| (part, it)));
        let mut offered = [NO_VALUE; WARP_SIZE];
        for (part, index) in members.clone() {
            offered[index] = self.operand(Lane { step, index }, part.collective.src[0], ty);
        }
        let first = Some(Lane { step, index: step.mask.trailing_zeros() as usize });
        let all = lanes(step.mask).map(|index| offered[index]);
        let combined = match met.exchange {
            Exchange::Shuffle(_) => None,
            Exchange::Reduce(op) => all.reduce(|a, b| {
                let bits =
                    alu::execute_one(&op, [self.journal[a].bits, self.journal[b].bits, 0, 0]);
                self.add(first, Making::Computed(op.code, [a, b, NO_VALUE]), ty, bits)
            }),
            _ => all.reduce(|a, b| self.add(first, Making::Derived([a, b]), ty, 0)),
        };
        for (part, index) in members {
            let (lane, source) = (Lane { step, index }, met.sources[index]);
            let value = combined.unwrap_or(offered[usize::from(source)]);
            let carried = self.moved_type(value, ty);
            let mut add = |making, ty| self.add(Some(lane), making, ty, met.results[index]);
            let result = match met.exchange {
                Exchange::Reduce(_) => value,
                Exchange::Shuffle(_) => add(Making::Shuffled { lane: source, value }, carried),
                Exchange::Vote(VoteKind::All | VoteKind::Any | VoteKind::Uniform) => {
                    add(Making::Derived([value, NO_VALUE]), Ty::Pred)
                }
                _ => add(Making::Derived([value, NO_VALUE]), Ty::U32),
            };
            self.set(lane, part.collective.dst, result);
            self.set(lane, part.collective.flag, NO_VALUE);
        }
    }
}
