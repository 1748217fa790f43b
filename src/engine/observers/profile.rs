//! What a launch asked of the hardware, counted from a real execution. Counts are not times.

use std::ops::{AddAssign, Index, IndexMut};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::{EnumCount, VariantArray};

use super::request::{Cost, WarpRequest};
use crate::base::source::Span;

/// Something that is counted. Unless it names lanes, a warp's whole instruction counts once.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    EnumCount,
    VariantArray,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Metric {
    GlobalLoadRequests,
    GlobalLoadSectors,
    GlobalStoreRequests,
    GlobalStoreSectors,
    /// Loads and stores together, had each request's bytes lain side by side.
    IdealSectors,
    SharedLoadWavefronts,
    SharedStoreWavefronts,
    /// Loads and stores together, had no banks conflicted.
    IdealWavefronts,
    Instructions,
    /// Summed over the instructions, of 32 each.
    IdleLanes,
    Branches,
    DivergentBranches,
    /// Once each time that a barrier opens.
    Barriers,
    Shuffles,
    /// One for each lane.
    Atomics,
    /// The lanes that wait for another of their warp, whose atomic is on the same address.
    AtomicConflicts,
}

/// A number for each [`Metric`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts([u64; Metric::COUNT]);

impl Index<Metric> for Counts {
    type Output = u64;

    fn index(&self, metric: Metric) -> &u64 {
        &self.0[metric as usize]
    }
}

impl IndexMut<Metric> for Counts {
    fn index_mut(&mut self, metric: Metric) -> &mut u64 {
        &mut self.0[metric as usize]
    }
}

impl AddAssign<&Counts> for Counts {
    fn add_assign(&mut self, other: &Counts) {
        self.0.iter_mut().zip(other.0).for_each(|(own, more)| *own += more);
    }
}

impl<'a> std::iter::Sum<&'a Counts> for Counts {
    fn sum<I: Iterator<Item = &'a Counts>>(all: I) -> Counts {
        let mut total = Counts::default();
        all.for_each(|counts| total += counts);
        total
    }
}

impl Serialize for Counts {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Metric::VARIANTS.iter().map(|&metric| (metric, self[metric])))
    }
}

impl Counts {
    pub fn sectors(&self) -> Cost {
        let actual = self[Metric::GlobalLoadSectors] + self[Metric::GlobalStoreSectors];
        Cost { actual, ideal: self[Metric::IdealSectors] }
    }

    pub fn wavefronts(&self) -> Cost {
        let actual = self[Metric::SharedLoadWavefronts] + self[Metric::SharedStoreWavefronts];
        Cost { actual, ideal: self[Metric::IdealWavefronts] }
    }
}

/// One launch's counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    pub counts: Counts,
    /// The most instructions that one warp executed.
    pub depth: u64,
    /// In the order of the source. Columns are 0.
    pub lines: Vec<(Span, Counts)>,
    /// The worst request of the line that wastes the most sectors.
    pub global: Option<RequestSample>,
    /// The worst request of the line that wastes the most wavefronts.
    pub shared: Option<RequestSample>,
    /// The first block's work, from barrier to barrier.
    pub stages: Vec<Stage>,
}

/// A request that stands for its line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestSample {
    pub span: Option<Span>,
    pub array: Arc<str>,
    pub block: u32,
    pub warp: usize,
    pub request: WarpRequest,
    /// Of all the line's requests together.
    pub total: Cost,
}

/// What a block does up to a barrier, or to its end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stage {
    pub barrier: Option<Span>,
    /// For each warp, the lanes that touched memory or shuffled.
    pub busy: Vec<u32>,
}
