//! Shuffles, votes, matches, `redux` and `__syncwarp`: the lanes that a mask names wait for each
//! other, even at different instructions, and then exchange values.

use super::execute::Interpreter;
use super::lanes::lanes_true;
use super::warp::{Group, Warp};
use super::{
    ALL_LANES, BlockId, Event, Memory, Observer, Participant, Pattern, Row, WARP_SIZE,
    WarpCollective, all_lanes_where, alu, blend, lane_numbers, lanes, lanes_where, vectorised,
};
use crate::engine::ptx::program::{Action, Collective, Exchange, Shuffle, VoteKind};

pub fn tally(tally: VoteKind, yes_votes: u32, voters: u32) -> u64 {
    match tally {
        VoteKind::All => (yes_votes == voters).into(),
        VoteKind::Any => (yes_votes > 0).into(),
        VoteKind::Uniform => (yes_votes == 0 || yes_votes == voters).into(),
        VoteKind::Count | VoteKind::Ballot => yes_votes.into(),
    }
}

/// The lane that `lane` reads, and whether that is in range. If not, it reads its own value.
/// `limits` packs the segment mask and the clamp.
#[inline(always)]
fn source_lane(shuffle: Shuffle, lane: u32, operand: u32, limits: u32) -> (i32, bool) {
    let (lane, operand) = (lane as i32, operand as i32 & 31);
    let (segment, clamp) = (limits as i32 >> 8 & 31, limits as i32 & 31);
    let limit = lane & segment | clamp & !segment;
    let source = match shuffle {
        Shuffle::Up => lane - operand,
        Shuffle::Down => lane + operand,
        Shuffle::Butterfly => lane ^ operand,
        Shuffle::Index => lane & segment | operand & !segment,
    };
    let in_range = if shuffle == Shuffle::Up { source >= limit } else { source <= limit };
    (if in_range { source } else { lane }, in_range)
}

impl<O: Observer> Interpreter<'_, O> {
    /// The usual case: one mask, and all its lanes are here.
    pub fn run_converged_collective(
        &mut self,
        id: BlockId,
        warp_index: usize,
        warp: &mut Warp,
        here: Group,
        collective: &Collective,
    ) -> bool {
        let members = &warp.registers[collective.members as usize];
        let named = members.lane(here.mask.trailing_zeros() as usize) as u32;
        let complete = named & warp.live & !here.mask == 0
            && (members.uniform().is_some()
                || lanes(here.mask).all(|lane| members.lane(lane) as u32 == named));
        if complete {
            self.exchange(
                id,
                warp_index,
                warp,
                &[Participant {
                    site: self.site(here.pc),
                    mask: here.mask,
                    collective: *collective,
                }],
                named,
            );
        }
        complete
    }

    /// Holds each meeting whose lanes have all come. When the warp is `stuck` and there is none,
    /// the missing lanes never will come: the first meeting goes ahead without them.
    pub fn gather(&mut self, id: BlockId, warp_index: usize, warp: &mut Warp, stuck: bool) {
        let mut unseen = warp.at_collective.iter().fold(0, |mask, group| mask | group.mask);
        let mut incomplete = None;
        let mut held = false;
        while let Some(lane) = lanes(unseen).next() {
            let (parts, named) = self.participants_with(warp, lane);
            let present = parts.iter().fold(0, |mask, part| mask | part.mask);
            unseen &= !present;
            if named & warp.live & !present == 0 {
                self.complete_collective(id, warp_index, warp, &parts, named);
                held = true;
            } else {
                incomplete.get_or_insert((parts, named));
            }
        }
        if stuck
            && !held
            && let Some((parts, named)) = incomplete
        {
            self.complete_collective(id, warp_index, warp, &parts, named);
        }
    }

    /// The waiting lanes that gave the same mask, to the same kind of instruction, as `lane` did.
    fn participants_with(&self, warp: &Warp, lane: usize) -> (Vec<Participant>, u32) {
        let part = |group: &Group| {
            let Action::Collective(collective) = self.program.code[group.pc as usize].action else {
                unreachable!("lanes wait at a collective only where there is one")
            };
            Participant { site: self.site(group.pc), mask: group.mask, collective }
        };
        let mut parts: Vec<Participant> = warp.at_collective.iter().map(part).collect();
        let own = parts
            .iter()
            .find(|part| part.mask >> lane & 1 != 0)
            .expect("the lane is waiting")
            .collective;
        let named = warp.registers[own.members as usize].lane(lane) as u32;
        parts.retain_mut(|part| {
            part.mask = lanes_where(part.mask, |other| {
                warp.registers[part.collective.members as usize].lane(other) as u32 == named
            });
            part.mask != 0 && part.collective.exchange == own.exchange
        });
        (parts, named)
    }

    fn complete_collective(
        &mut self,
        id: BlockId,
        warp_index: usize,
        warp: &mut Warp,
        parts: &[Participant],
        named: u32,
    ) {
        self.exchange(id, warp_index, warp, parts, named);
        for part in parts {
            warp.at_collective.iter_mut().for_each(|group| group.mask &= !part.mask);
            warp.make_ready(part.site.0 - self.first_site + 1, part.mask);
        }
        warp.at_collective.retain(|group| group.mask != 0);
    }

    #[inline(never)]
    fn exchange(
        &mut self,
        id: BlockId,
        warp_index: usize,
        warp: &mut Warp,
        parts: &[Participant],
        named: u32,
    ) {
        vectorised(
            #[inline(always)]
            || self.exchange_rows(id, warp_index, warp, parts, named),
        )
    }

    #[inline(always)]
    fn exchange_rows(
        &mut self,
        id: BlockId,
        warp_index: usize,
        warp: &mut Warp,
        parts: &[Participant],
        named: u32,
    ) {
        let exchange = parts[0].collective.exchange;
        let present = parts.iter().fold(0, |mask, part| mask | part.mask);
        let mut warp_op = WarpCollective {
            exchange,
            parts,
            named,
            live: warp.live,
            sources: [0; WARP_SIZE],
            results: [0; WARP_SIZE],
        };
        let (mut values, mut flags): (Row, u32) = ([0; WARP_SIZE], 0);
        let givers = if exchange == Exchange::Sync { &[] } else { parts };
        for part in givers {
            for reg in part.collective.src {
                warp.registers[reg as usize].spell_out();
            }
            let [value, operand, limits] =
                part.collective.src.map(|reg| warp.registers[reg as usize].cells());
            blend(&mut values, part.mask, |lane| value[lane]);
            if let Exchange::Shuffle(shuffle) = exchange {
                let numbers = lane_numbers();
                let source = |lane: usize| {
                    source_lane(shuffle, numbers[lane], operand[lane] as u32, limits[lane] as u32)
                };
                blend(&mut warp_op.sources, part.mask, |lane| source(lane).0 as u8);
                flags |= all_lanes_where(|lane| source(lane).1) & part.mask;
            }
        }
        let first = present.trailing_zeros() as usize;
        let equal_to = |values: &Row, lane: usize, bits: u64| {
            lanes_where(present, |other| (values[other] ^ values[lane]) & bits == 0)
        };
        warp_op.results = match exchange {
            Exchange::Sync => values,
            Exchange::Shuffle(_) => {
                for absent in lanes(!(present & named)) {
                    values[absent] = Memory::junk_at(4 * absent as i64);
                }
                let mut results = [0; WARP_SIZE];
                blend(&mut results, ALL_LANES, |lane| {
                    values[usize::from(warp_op.sources[lane]) % WARP_SIZE]
                });
                results
            }
            Exchange::Vote(vote) => {
                let yes_votes = lanes_true(present, &values);
                [tally(
                    vote,
                    if vote == VoteKind::Ballot { yes_votes } else { yes_votes.count_ones() },
                    present.count_ones(),
                ); WARP_SIZE]
            }
            Exchange::MatchAny(ty) => {
                std::array::from_fn(|lane| equal_to(&values, lane, ty.mask()).into())
            }
            Exchange::MatchAll(ty) => {
                flags = if equal_to(&values, first, ty.mask()) == present { present } else { 0 };
                [flags.into(); WARP_SIZE]
            }
            Exchange::Reduce(op) => {
                let others = lanes(present).skip(1).map(|lane| values[lane]);
                let total = others.fold(values[first], |total, value| {
                    alu::execute_one(&op, [total, value, 0, 0])
                });
                [total; WARP_SIZE]
            }
        };
        let group = Group { pc: parts[0].site.0 - self.first_site, mask: present };
        self.observer.observe(
            Event::Collective(&self.step(id, warp_index, warp, group), &warp_op),
            self.memory,
        );
        for Participant { mask, collective, .. } in givers {
            let mask = warp.writable(*mask);
            let cells = warp.registers[collective.dst as usize].cells_mut(mask);
            blend(cells, mask, |lane| warp_op.results[lane]);
            warp.registers[collective.flag as usize].set_lanes(mask, Pattern::Bits(flags));
        }
    }
}
