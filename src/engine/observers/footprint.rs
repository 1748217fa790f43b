//! Which parts of memory a launch reached for, in bounds or not.

use std::ops::Range;

use crate::engine::sim::{Event, Memory, Observer, RegionId, Storage, WarpAccess};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// The host's buffers that the launch touched, in order of allocation.
    pub buffers: Vec<ArrayFootprint>,
    /// The kernel's shared arrays that it touched.
    pub shared: Vec<ArrayFootprint>,
}

/// Ranges are in bytes from the start, and span every access of their kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ArrayFootprint {
    pub name: String,
    pub bytes: usize,
    /// An `extern __shared__` array, which the launch sizes.
    pub dynamic: bool,
    /// The widest scalar access, in bytes.
    pub width: usize,
    /// Whether any access was typed as a float. Compilers also move floats as plain bits.
    pub float: bool,
    pub read: Option<Range<i64>>,
    pub written: Option<Range<i64>>,
    pub atomic: Option<Range<i64>>,
}

#[derive(Default)]
pub(crate) struct Footprints {
    touched: Vec<(RegionId, Storage, ArrayFootprint)>,
    /// For each region, its place in `touched`. Every block's copy of a shared array has the same.
    places: Vec<Option<usize>>,
    /// The regions that have one.
    regions: Vec<RegionId>,
}

impl Observer for Footprints {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::Loaded(_, it, _) | Event::Stored(_, it, _) if it.is_repeat => {}
            Event::Loaded(_, warp_access, _) => {
                widen(&mut self.entry(warp_access, memory).read, warp_access)
            }
            Event::Stored(_, warp_access, _) => {
                widen(&mut self.entry(warp_access, memory).written, warp_access)
            }
            Event::Updated(_, warp_access, ..) => {
                widen(&mut self.entry(warp_access, memory).atomic, warp_access)
            }
            _ => {}
        }
    }

    fn needs_every_instruction(&self) -> bool {
        false
    }
}

#[inline(always)]
fn widen(range: &mut Option<Range<i64>>, warp_access: &WarpAccess) {
    let range = range.get_or_insert(warp_access.reach.clone());
    *range = range.start.min(warp_access.reach.start)..range.end.max(warp_access.reach.end);
}

impl Footprints {
    #[inline(always)]
    fn entry(&mut self, warp_access: &WarpAccess, memory: &Memory) -> &mut ArrayFootprint {
        let place = self.places.get(warp_access.region).copied().flatten();
        let place = place.unwrap_or_else(|| self.add(warp_access.region, memory));
        let touched = &mut self.touched[place].2;
        touched.width = touched.width.max(warp_access.access.ty.bytes());
        touched.float |= warp_access.access.ty.is_float();
        touched
    }

    #[cold]
    fn add(&mut self, id: RegionId, memory: &Memory) -> usize {
        let region = &memory.regions[id];
        let is_twin = |(_, storage, known): &(_, Storage, ArrayFootprint)| {
            storage.is_shared() && *storage == region.storage && known.name == *region.name
        };
        let place = self.touched.iter().position(is_twin).unwrap_or_else(|| {
            let touched = ArrayFootprint {
                name: region.name.to_string(),
                bytes: region.extent,
                dynamic: region.storage == Storage::DynamicShared,
                ..ArrayFootprint::default()
            };
            self.touched.push((id, region.storage, touched));
            self.touched.len() - 1
        });
        self.places.resize(self.places.len().max(id + 1), None);
        self.places[id] = Some(place);
        self.regions.push(id);
        place
    }

    pub fn take(&mut self) -> Footprint {
        self.regions.drain(..).for_each(|region| self.places[region] = None);
        let mut all = std::mem::take(&mut self.touched);
        all.sort_by_key(|&(region, ..)| region);
        let of = |wanted: fn(Storage) -> bool| {
            all.iter()
                .filter(|(_, storage, _)| wanted(*storage))
                .map(|(.., touched)| touched.clone())
                .collect()
        };
        Footprint {
            buffers: of(|storage| storage == Storage::Buffer),
            shared: of(Storage::is_shared),
        }
    }
}
