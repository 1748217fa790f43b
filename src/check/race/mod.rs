//! Data races, judged by happens-before and never by the order in which things happened to run.
//!
//! Two accesses to one element race if one writes, they are not both atomic, and nothing in
//! [`order`] puts one before the other.
//!
//! Each element remembers its last plain write and two reads or atomics: the latest, and the
//! one furthest from it in the grid. So a race can be missed when three or more threads read an
//! element and just those two are then ordered before a write. No race is ever invented.

mod order;
mod release;
mod report;

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::shadow::Shadows;
use super::trace::Target;
use super::wording::Element;
use crate::finding::Finding;
use crate::ptx::program::{Exchange, Reg, Scope, Strength};
use crate::sim::{Event, Memory, Observer, RegionId, Site, Sites, Step, Storage, Touch, lanes};
use order::{Entry, Order, Role, Stamp};
use report::{Conflict, Conflicts, Party};

#[derive(Clone, Copy, Default)]
struct History {
    write: Stamp,
    /// Reads and atomics, the latest first.
    others: [Stamp; 2],
}

#[derive(Default)]
pub struct Races {
    order: Order,
    histories: Shadows<History>,
    conflicts: Conflicts,
    early_reads: FxHashSet<Site>,
    traced: Option<Target>,
    contested: Vec<(RegionId, i64)>,
}

impl Observer for Races {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::LaunchStarted(_, shape) => self.order.start_launch(shape),
            Event::LaunchEnded(first_own) => self.histories.regions.truncate(first_own),
            Event::BlockStarted(block, _) => self.order.start_block(block),
            Event::Loaded(step, touch, dst) => {
                let usage = step.usage[dst as usize];
                let strength = match touch.access.strength {
                    // A poll of a flag, or the first guess of a compare-and-swap loop.
                    Strength::Volatile if usage.steers => Strength::Atomic(Scope::Device),
                    Strength::Plain if usage.guess => Strength::Atomic(Scope::Device),
                    strength => strength,
                };
                self.access(step, touch, Role::Read, strength, None, memory);
            }
            Event::Stored(step, touch, src) => {
                // A volatile store behind a fence raises a flag: that is how one was written before atomics had orders.
                let is_flag =
                    touch.access.strength == Strength::Volatile && self.order.has_fenced(step);
                let (role, strength) = if is_flag {
                    (Role::Flag, Strength::Atomic(Scope::Device))
                } else {
                    (Role::Write, touch.access.strength)
                };
                self.access(step, touch, role, strength, Some(src), memory);
            }
            Event::Updated(step, touch, ..) => {
                self.access(step, touch, Role::Update, touch.access.strength, None, memory)
            }
            Event::Fenced(step, scope) => self.order.fence(step, scope),
            Event::Met(step, meeting) if meeting.exchange == Exchange::Sync => {
                self.order.sync_warp(step, meeting.live)
            }
            Event::Released(release) => self.order.sync_block(release.block),
            _ => {}
        }
    }
}

impl Races {
    pub fn new(traced: Option<Target>) -> Races {
        Races { traced, ..Races::default() }
    }

    fn access(
        &mut self,
        step: &Step,
        touch: &Touch,
        role: Role,
        strength: Strength,
        stored: Option<Reg>,
        memory: &Memory,
    ) {
        let (region, width) = (&memory.regions[touch.region], touch.access.ty.bytes());
        if touch.valid == 0 || region.storage == Storage::Local {
            return;
        }
        if self.order.make_room() {
            self.histories.regions.clear();
        }
        let entry = Entry {
            site: step.site,
            block: step.block.index,
            warp: step.warp as u8,
            role,
            strength,
        };
        let (time, is_shared) = (self.order.record(entry), region.storage.is_shared());
        let (settled, fresh) = self.order.horizons(step.block, is_shared);
        let is_plain_write = role == Role::Write && !matches!(strength, Strength::Atomic(_));
        let shadow = self.histories.fitted(touch.region, width, memory);
        let (mut previous, mut repeats) = (-1, 0);
        for lane in lanes(touch.valid) {
            let (offset, now) = (touch.offsets[lane], Stamp::new(time, lane));
            repeats =
                if std::mem::replace(&mut previous, offset) == offset { repeats + 1 } else { 0 };
            // When a warp reads one address, two of its lanes stand for all.
            if repeats > 1 && role == Role::Read && strength == Strength::Plain {
                continue;
            }
            let span = shadow.span(offset as usize, width);
            for history in &mut shadow.cells[span] {
                let is_open =
                    |stamp: Stamp| stamp >= settled && !self.order.precedes(stamp, step, lane);
                let open = [history.write, history.others[0], history.others[1]]
                    .map(|stamp| Some(stamp).filter(|&stamp| is_open(stamp)));
                if open != [None; 3] {
                    for earlier in open
                        .into_iter()
                        .flatten()
                        .filter(|&earlier| self.order.entry(earlier).conflicts_with(&entry))
                    {
                        let before = self.order.entry(earlier);
                        if before.role != Role::Write && history.write < fresh {
                            self.early_reads.insert(before.site);
                        }
                        let same_value =
                            stored.filter(|_| before.role == Role::Write).is_some_and(|src| {
                                let other = if earlier.time() == time {
                                    step.value(src, earlier.lane())
                                } else {
                                    region.load(offset as usize, width)
                                };
                                (other ^ step.value(src, lane)) & touch.access.ty.mask() == 0
                            });
                        let parties =
                            [Party::new(before, earlier, step), Party::new(entry, now, step)];
                        let spot = (touch.region, offset, self.order.horizons(step.block, true).0);
                        self.conflicts.note(parties, spot, same_value, || {
                            Conflict::new(parties, Element::touched(touch, lane, memory), spot)
                        });
                        if is_shared
                            && self.traced
                                == Some(Target {
                                    launch: step.block.launch,
                                    block: step.block.index,
                                })
                        {
                            self.contested.push((touch.region, offset));
                        }
                    }
                }
                if is_plain_write {
                    history.write = now;
                } else {
                    let kept = match open {
                        [_, Some(latest), Some(other)] => {
                            std::cmp::max_by_key(other, latest, |&stamp| {
                                self.order.distance(stamp, &entry)
                            })
                        }
                        [_, Some(only), None] | [_, None, Some(only)] => only,
                        // An ordered access of another kind can still race with what this one cannot.
                        _ => history
                            .others
                            .into_iter()
                            .find(|&stamp| stamp >= settled && self.order.entry(stamp).role != role)
                            .unwrap_or_default(),
                    };
                    history.others = [now, kept];
                }
            }
            if strength != Strength::Plain {
                self.order.communicate(step, lane, (touch.region, offset), role, strength);
            }
        }
    }

    /// Reads that came before the first write of their element, and raced with it. The race is the
    /// cause of the junk that they read.
    pub fn early_reads(&self) -> &FxHashSet<Site> {
        &self.early_reads
    }

    /// The shared addresses of the traced block that have been raced on, in order.
    pub fn contested(&self) -> &[(RegionId, i64)] {
        &self.contested
    }

    pub fn variables(&self) -> Vec<Arc<str>> {
        self.conflicts.variables()
    }

    pub fn findings(&self, sites: &Sites) -> Vec<Finding> {
        self.conflicts.findings(sites)
    }
}
