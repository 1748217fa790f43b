//! Decodes barriers, fences and the instructions at which a warp's lanes meet.

use super::arithmetic::reduction;
use super::memory::{memory_order, scope};
use super::{Decoded, Decoder, Modifiers, UNSUPPORTED, wrong_operands};
use crate::engine::ptx::op::{AluOp, Ty};
use crate::engine::ptx::program::{
    Action, Barrier, Collective, Exchange, MemoryOrder, Poll, SINK, Shuffle, VoteKind, ZERO,
};
use crate::engine::ptx::syntax::Operand;

fn tally(word: &str) -> Option<VoteKind> {
    match word {
        "all" | "and" => Some(VoteKind::All),
        "any" | "or" => Some(VoteKind::Any),
        "uni" => Some(VoteKind::Uniform),
        "ballot" => Some(VoteKind::Ballot),
        "popc" => Some(VoteKind::Count),
        _ => None,
    }
}

fn shuffle(word: &str) -> Option<Shuffle> {
    match word {
        "up" => Some(Shuffle::Up),
        "down" => Some(Shuffle::Down),
        "bfly" => Some(Shuffle::Butterfly),
        "idx" => Some(Shuffle::Index),
        _ => None,
    }
}

impl Decoder<'_> {
    pub fn fence(&mut self, modifiers: &mut Modifiers) -> Decoded {
        let scope = modifiers.pick(scope).ok_or(UNSUPPORTED)?;
        let both = MemoryOrder { acquires: true, releases: true };
        let order = modifiers.pick(memory_order).unwrap_or(both);
        self.emit(Action::Fence(scope, order));
        Ok(())
    }

    pub fn barrier(
        &mut self,
        opcode: &str,
        modifiers: &mut Modifiers,
        mut operands: &[Operand],
    ) -> Decoded {
        let is_aligned = modifiers.take("aligned") || opcode == "bar";
        modifiers.0.retain(|word| !matches!(*word, "cta" | "sync"));
        if modifiers.take("warp") {
            let [members] = operands else { return Err(wrong_operands()) };
            let members = self.source(members, Ty::U32)?;
            self.emit(Action::Collective(Collective {
                exchange: Exchange::Sync,
                members,
                dst: SINK,
                flag: SINK,
                src: [ZERO; 3],
            }));
            return Ok(());
        }
        let mut poll = None;
        if modifiers.take("red") {
            let [dst, middle @ .., predicate] = operands else { return Err(wrong_operands()) };
            let tally = modifiers.pick(tally).ok_or(UNSUPPORTED)?;
            let _ = modifiers.ty()?;
            poll = Some(Poll {
                tally,
                dst: self.destination(dst)?,
                predicate: self.source(predicate, Ty::Pred)?,
            });
            operands = middle;
        }
        let waits = !modifiers.take("arrive");
        if !modifiers.0.is_empty() {
            return Err(UNSUPPORTED);
        }
        let (name, threads) = match operands {
            [name] if waits => (name, None),
            [name, threads] => (name, Some(self.source(threads, Ty::U32)?)),
            _ => return Err(wrong_operands()),
        };
        let name = self.source(name, Ty::U32)?;
        self.emit(Action::Barrier(Barrier { name, threads, waits, is_aligned, poll }));
        Ok(())
    }

    pub fn collective(
        &mut self,
        opcode: &str,
        modifiers: &mut Modifiers,
        operands: &[Operand],
    ) -> Decoded {
        let ty = modifiers.ty()?;
        let exchange = match opcode {
            "shfl" => modifiers.pick(shuffle).map(Exchange::Shuffle),
            "vote" => modifiers.pick(tally).map(Exchange::Vote),
            "match" if modifiers.take("any") => Some(Exchange::MatchAny(ty)),
            "match" if modifiers.take("all") => Some(Exchange::MatchAll(ty)),
            "redux" if !ty.is_float() => {
                modifiers.pick(reduction).map(|code| Exchange::Reduce(AluOp::new(code, ty)))
            }
            _ => None,
        };
        let exchange = exchange.ok_or(UNSUPPORTED)?;
        if !modifiers.take("sync") {
            return Err(UNSUPPORTED);
        }
        let [dst, values @ .., members] = operands else { return Err(wrong_operands()) };
        if values.len() != if opcode == "shfl" { 3 } else { 1 } {
            return Err(wrong_operands());
        }
        let mut src = [ZERO; 3];
        for (reg, value) in src.iter_mut().zip(values) {
            *reg = self.source(value, if opcode == "vote" { Ty::Pred } else { ty })?;
        }
        let ((dst, flag), members) = (self.destinations(dst)?, self.source(members, Ty::U32)?);
        self.emit(Action::Collective(Collective { exchange, members, dst, flag, src }));
        Ok(())
    }
}
