//! Which parts of memory a launch reached for, in bounds or not.

use std::ops::Range;

use crate::sim::{Event, Memory, Observer, RegionId, Storage, Touch};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Footprint {
    /// The host's buffers that the launch touched, in order of allocation.
    pub buffers: Vec<Touched>,
    /// The kernel's shared arrays that it touched.
    pub shared: Vec<Touched>,
}

/// Ranges are in bytes from the start, and span every access of their kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Touched {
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
pub(super) struct Footprints {
    touched: Vec<(RegionId, Storage, Touched)>,
    /// For each region, its place in `touched`. Every block's copy of a shared array has the same.
    places: Vec<Option<usize>>,
}

impl Observer for Footprints {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::Loaded(_, touch, _) => widen(&mut self.entry(touch, memory).read, touch),
            Event::Stored(_, touch, _) => widen(&mut self.entry(touch, memory).written, touch),
            Event::Updated(_, touch, ..) => widen(&mut self.entry(touch, memory).atomic, touch),
            _ => {}
        }
    }
}

fn widen(range: &mut Option<Range<i64>>, touch: &Touch) {
    let range = range.get_or_insert(touch.reach.clone());
    *range = range.start.min(touch.reach.start)..range.end.max(touch.reach.end);
}

impl Footprints {
    fn entry(&mut self, touch: &Touch, memory: &Memory) -> &mut Touched {
        if self.places.len() <= touch.region {
            self.places.resize(touch.region + 1, None);
        }
        let place = *self.places[touch.region].get_or_insert_with(|| {
            let region = &memory.regions[touch.region];
            let is_twin = |storage: Storage, name: &str| {
                storage.is_shared() && storage == region.storage && name == &*region.name
            };
            self.touched
                .iter()
                .position(|(_, storage, known)| is_twin(*storage, &known.name))
                .unwrap_or_else(|| {
                    let dynamic = region.storage == Storage::DynamicShared;
                    let touched = Touched {
                        name: region.name.to_string(),
                        bytes: region.extent,
                        dynamic,
                        ..Touched::default()
                    };
                    self.touched.push((touch.region, region.storage, touched));
                    self.touched.len() - 1
                })
        });
        let touched = &mut self.touched[place].2;
        touched.width = touched.width.max(touch.access.ty.bytes());
        touched.float |= touch.access.ty.is_float();
        touched
    }

    pub fn take(&mut self) -> Footprint {
        let mut all = std::mem::take(self).touched;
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
