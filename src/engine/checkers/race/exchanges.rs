//! Which lanes' loads a store depends on, through its warp's shuffles and votes.
//!
//! Following every value would slow every run. So only the exchanges are logged, and a load's value
//! is followed through them when a store seems to race with it.

use std::array::from_fn;
use std::cell::RefCell;
use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::limits::{Limit, SearchLimits};
use crate::engine::ptx::program::{Action, Exchange, Reg, SINK};
use crate::engine::sim::{ALL_LANES, Step, WARP_SIZE, WarpCollective, lanes};

/// A warp remembers this many since its last barrier.
const MAX_EXCHANGES: usize = 1 << 10;

/// For each lane, the lanes whose load its value depends on.
type Loaders = [u32; WARP_SIZE];
/// A register at an instruction.
type Waypoint = (u32, Reg);

struct Exchanged {
    time: u32,
    pc: u32,
    mask: u32,
    sources: [u8; WARP_SIZE],
}

#[derive(Default)]
pub struct Exchanges {
    /// By resident slot and warp.
    logs: Vec<VecDeque<Exchanged>>,
    next_stops: RefCell<FxHashMap<Waypoint, Vec<Waypoint>>>,
    /// The time of the latest store that asked, and its answers by the time of the load.
    answers: RefCell<(u32, FxHashMap<u32, Loaders>)>,
}

fn slot(step: &Step) -> usize {
    step.block.resident_slot * WARP_SIZE + step.warp
}

fn within(mask: u32, value: Loaders) -> Loaders {
    from_fn(|lane| (mask >> lane & 1) * value[lane])
}

impl Exchanges {
    #[inline]
    pub fn note(&mut self, step: &Step, warp_op: &WarpCollective, barrier: u32, time: u32) {
        if self.logs.len() <= slot(step) {
            self.logs.resize_with(slot(step) + 1, VecDeque::new);
        }
        let log = &mut self.logs[slot(step)];
        if log.back().is_some_and(|last| last.time <= barrier) {
            log.clear();
        } else if log.len() == MAX_EXCHANGES {
            log.pop_front();
        }
        log.push_back(Exchanged { time, pc: step.pc, mask: step.mask, sources: warp_op.sources });
    }

    /// Whether a warp has shuffled or voted since its access at `time`.
    pub fn any_since(&self, time: u32, step: &Step) -> bool {
        self.logs.get(slot(step)).and_then(VecDeque::back).is_some_and(|last| time < last.time)
    }

    /// What the step's write, made `now`, owes to its warp's load at this instruction and time.
    pub fn loaders(
        &self,
        load: (u32, u32),
        step: &Step,
        now: u32,
        limits: &SearchLimits,
    ) -> Loaders {
        let (asked, answers) = &mut *self.answers.borrow_mut();
        if std::mem::replace(asked, now) != now {
            answers.clear();
        }
        *answers.entry(load.1).or_insert_with(|| self.follow(load, step, limits))
    }

    fn follow(&self, (load, time): (u32, u32), step: &Step, limits: &SearchLimits) -> Loaders {
        let (program, log) = (step.program, &self.logs[slot(step)]);
        let mut next_stops = self.next_stops.borrow_mut();
        let mut carry =
            |held: &mut FxHashMap<Waypoint, Loaders>, (pc, reg): Waypoint, value: Loaders| {
                for &stop in
                    &*next_stops.entry((pc, reg)).or_insert_with(|| program.next_stops(pc, reg))
                {
                    let known = held.entry(stop).or_default();
                    *known = from_fn(|lane| known[lane] | value[lane]);
                }
            };
        let mut held = FxHashMap::default();
        for dst in program.code[load as usize].action.results() {
            carry(&mut held, (load, dst), from_fn(|lane| 1 << lane));
        }
        let first = log.partition_point(|exchanged| exchanged.time <= time);
        let is_forgotten = first == 0 && log.len() == MAX_EXCHANGES;
        for &Exchanged { pc, mask, sources, .. } in log.range(first..) {
            if held.is_empty() {
                break;
            }
            // In doubt, no one is accused.
            if limits.stops(Limit::Exchanges, is_forgotten) || !limits.spend() {
                return [ALL_LANES; WARP_SIZE];
            }
            let Action::Collective(met) = program.code[pc as usize].action else { continue };
            // These lanes came here, so they did not go to any other stop.
            let mut arrived = Vec::new();
            held.retain(|&(at, reg), value| {
                if reg != SINK {
                    arrived.extend((at == pc).then(|| (reg, within(mask, *value))));
                    *value = within(!mask, *value);
                }
                *value != [0; WARP_SIZE]
            });
            for (reg, value) in arrived {
                if reg == met.src[0] {
                    let result = match met.exchange {
                        Exchange::Shuffle(_) => sources.map(|source| value[usize::from(source)]),
                        _ => [lanes(mask).fold(0, |all, lane| all | value[lane]); WARP_SIZE],
                    };
                    carry(&mut held, (pc, met.dst), within(mask, result));
                }
                if reg != met.dst {
                    carry(&mut held, (pc, reg), value);
                }
            }
        }
        let at_write = held.iter().filter(|((at, _), _)| *at == step.pc);
        at_write.fold([0; WARP_SIZE], |all, (_, value)| from_fn(|lane| all[lane] | value[lane]))
    }
}
