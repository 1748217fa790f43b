//! Tags through shuffles, votes, matches and `redux`.

use super::Dataflow;
use super::graph::{Junk, Tag};
use super::registers::Tags;
use super::rules::Operation;
use crate::engine::ptx::program::Exchange;
use crate::engine::sim::{Row, Step, WarpCollective, blend, for_lanes, lanes};

impl Dataflow {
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
            Exchange::Shuffle(_) => for_lanes(step.mask, |lane| {
                let source = usize::from(warp_op.sources[lane]);
                received[lane] = match (step.mask & warp_op.named) >> source & 1 {
                    0 => self.junk(
                        step.site,
                        step.thread(lane),
                        Junk::AbsentLane { lane: source, is_live: warp_op.live >> source & 1 != 0 },
                    ),
                    _ => offered[source],
                };
            }),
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
            warp.write(
                part.collective.flag,
                part.mask,
                &if is_shuffle { Tags::default() } else { received },
            );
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
