//! The races that have been seen so far.

use rustc_hash::FxHashMap;

use super::access::{AccessRole, Stamp};
use super::check::{CheckedAccess, Race};
use super::order::Order;
use super::release::Address;
use super::report::{Conflict, Conflicts, RaceSide, Sighting};
use crate::base::finding::ArrayElement;
use crate::engine::ptx::program::Reg;
use crate::engine::sim::{Memory, RegionId, Site, Step};

#[derive(Default)]
pub struct RaceLog {
    pub conflicts: Conflicts,
    pub overtaken_reads: Vec<(Site, RegionId, usize)>,
    pub watched: Option<(u32, u32)>,
    pub contested: Vec<(RegionId, i64)>,
    /// For each lock that is held, the accesses that race unless it releases them.
    pub unless_released: FxHashMap<Address, Vec<([Stamp; 2], Sighting, ArrayElement)>>,
}

impl RaceLog {
    /// A lane gives back a lock.
    pub fn settle(&mut self, lock: Address, order: &Order, step: &Step, lane: usize) {
        let held = self.unless_released.remove(&lock).unwrap_or_default();
        for ([earlier, later], sighting, element) in held {
            if order.entry(later).block == step.block.index
                && !order.is_released(later, lock, order.entry(earlier).block)
                && order.hangs_on(&[lock], earlier, step, lane)
            {
                self.conflicts.note(&sighting, || Conflict::new(&sighting, element));
            }
        }
    }

    /// `cell` is the offset of the bytes that race, within an element that may be wider.
    #[cold]
    pub fn note(
        &mut self,
        Race { earlier, lane, hazard, unless_released }: Race,
        cell: usize,
        &CheckedAccess { step, warp_access, entry, order, .. }: &CheckedAccess,
        stored: Option<Reg>,
        memory: &Memory,
    ) {
        let before = *order.entry(earlier);
        let region = &memory.regions[warp_access.region];
        let offset = warp_access.offsets[lane];
        let is_same_value = before.role == AccessRole::Write
            && stored.is_some_and(|src| {
                let ty = warp_access.access.ty;
                let other = if earlier.time() + 1 == order.now() {
                    step.value(src, earlier.lane())
                } else {
                    region.load(offset as usize, ty.bytes())
                };
                (other ^ step.value(src, lane)) & ty.mask() == 0
            });
        let sighting = Sighting {
            parties: [
                RaceSide::new(before, earlier.lane(), step),
                RaceSide::new(entry, lane, step),
            ],
            spot: (warp_access.region, offset, order.horizons(step.block, true).0),
            hazard,
            is_same_value,
            is_across_exchange: order.has_exchanged_since(earlier, step),
        };
        let element = || ArrayElement::touched(warp_access, lane, memory);
        if let Some(lock) = unless_released {
            let stamps = [earlier, Stamp::new(order.now() - 1, lane)];
            let held = self.unless_released.entry(lock).or_default();
            return held.push((stamps, sighting, element()));
        }
        self.conflicts.note(&sighting, || Conflict::new(&sighting, element()));
        if before.role != AccessRole::Write
            && entry.role != AccessRole::Read
            && !hazard.is_forgiven()
        {
            self.overtaken_reads.push((before.site, warp_access.region, cell));
        }
        if self.watched == Some((step.block.launch, step.block.index)) {
            self.contested.push((warp_access.region, offset));
        }
    }
}
