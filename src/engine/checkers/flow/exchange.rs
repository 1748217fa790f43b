//! Tags through shuffles, votes, matches and `redux`.

use super::Dataflow;
use super::graph::{Junk, Tag};
use super::registers::Tags;
use super::rules::Operation;
use crate::engine::ptx::program::Exchange;
use crate::engine::sim::{ALL_LANES, Row, Step, WARP_SIZE, WarpCollective, blend, lanes};

impl Dataflow {
    #[inline(always)]
    pub(super) fn collective(&mut self, step: &Step, warp_op: &WarpCollective) {
        if warp_op.exchange == Exchange::Sync {
            return;
        }
        let mut offered = Tags::default();
        for part in warp_op.parts {
            let tags = self.read(step, part.collective.src[0], part.mask);
            blend(&mut offered, part.mask, |lane| tags[lane]);
        }
        self.enter(step);
        let mut received = Tags::default();
        match warp_op.exchange {
            Exchange::Shuffle(_) => {
                let source = |lane: usize| usize::from(warp_op.sources[lane]) % WARP_SIZE;
                blend(&mut received, ALL_LANES, |lane| offered[source(lane)]);
                let absent = !(step.mask & warp_op.named);
                let misses = |&lane: &usize| absent >> source(lane) & 1 != 0;
                for lane in lanes(if absent == 0 { 0 } else { step.mask }).filter(misses) {
                    let is_live = warp_op.live >> source(lane) & 1 != 0;
                    let junk = Junk::AbsentLane { lane: source(lane), is_live };
                    received[lane] = self.junk(step.site, step.thread(lane), junk);
                }
            }
            Exchange::Reduce(op) => {
                let mut values = [0; _];
                for part in warp_op.parts {
                    blend(&mut values, part.mask, |lane| step.value(part.collective.src[0], lane));
                }
                received =
                    [self.reduce(step, &self.operation(op, false, false), &offered, &values); _]
            }
            _ => {
                received = [lanes(step.mask)
                    .fold(Tag::PLAIN, |all, lane| self.graph.union(all, offered[lane]));
                    _]
            }
        }
        let is_shuffle = matches!(warp_op.exchange, Exchange::Shuffle(_));
        for part in warp_op.parts {
            let warp = self.warp(step);
            warp.write(part.collective.dst, part.mask, &received);
            match is_shuffle {
                true => warp.write_plain(part.collective.flag, part.mask),
                false => warp.write(part.collective.flag, part.mask, &received),
            }
        }
    }

    /// Inputs first, so that each constant meets them in turn and is seen.
    fn reduce(&mut self, step: &Step, operation: &Operation, offered: &Tags, values: &Row) -> Tag {
        let mut order: Vec<usize> = lanes(step.mask).collect();
        order.sort_by_key(|&lane| !offered[lane].is_data());
        let rule = self.rule_for(&operation.op);
        let first = order[0];
        order[1..].iter().fold(offered[first], |total, &lane| {
            self.apply(
                rule,
                operation,
                step,
                lane,
                [total, offered[lane], Tag::PLAIN, Tag::PLAIN],
                [values[first], values[lane], 0, 0],
            )
        })
    }
}
