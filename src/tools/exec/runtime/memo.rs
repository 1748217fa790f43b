//! Launches that need not be simulated again.
//!
//! The simulator is deterministic, so a launch with the same shape and arguments that reads the same
//! memory writes the same memory. "The same" is by a digest of each allocation's bytes and of where
//! they came from. If a launch changes what it reads, the digest is needed from before it ran, so a
//! large one is remembered from its second run.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Runtime;
use super::status::CallResult;
use crate::device::Snapshot;
use crate::engine::observers::accesses::Accesses;
use crate::engine::sim::RegionId;
use crate::tools::exec::program::ProgramMemory;

/// Digests and copies may cost this much for each warp instruction that they could save.
const BYTES_A_STEP: u64 = 512;
/// Allocations up to this size cost next to nothing.
const SMALL_BYTES: usize = 16 << 10;
const MAX_KEPT_BYTES: usize = 512 << 20;
const MAX_LAUNCHES: usize = 4096;
/// How many states of memory are kept for one launch, as when it works on two buffers in turn.
const MAX_STATES: usize = 4;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LaunchKey {
    pub kernel: u64,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: usize,
    pub cooperative: bool,
    pub arguments: Vec<Vec<u8>>,
}

/// What a launch did, apart from its writes.
#[derive(Clone)]
pub struct LaunchEffects {
    pub accesses: Rc<Accesses>,
    pub printed: Rc<str>,
    pub steps: u64,
    /// Its place among the simulator's launches.
    pub simulated: usize,
}

#[derive(Default)]
pub struct Memo {
    launches: FxHashMap<LaunchKey, KnownLaunch>,
    /// Each allocation's digest, with the version that it is of.
    digests: FxHashMap<RegionId, (u64, u128)>,
    kept_bytes: usize,
}

#[derive(Default)]
struct KnownLaunch {
    /// The allocations that it both depended on and changed, when it last ran.
    changed_in_place: Vec<RegionId>,
    runs: Vec<KnownRun>,
}

struct KnownRun {
    depends_on: Vec<(RegionId, u128)>,
    writes: Vec<KnownWrite>,
    effects: LaunchEffects,
}

struct KnownWrite {
    region: RegionId,
    offset: usize,
    contents: Snapshot,
    /// While the allocation has this version, the write is still there.
    version: u64,
}

impl Memo {
    pub fn forget(&mut self, region: RegionId) {
        self.digests.remove(&region);
        self.launches.retain(|_, known| {
            known.changed_in_place.retain(|&other| other != region);
            known.runs.retain(|run| run.effects.accesses.regions().all(|other| other != region));
            !known.runs.is_empty() || !known.changed_in_place.is_empty()
        });
        self.kept_bytes =
            self.launches.values().flat_map(|known| &known.runs).map(KnownRun::bytes).sum();
    }
}

impl KnownRun {
    fn bytes(&self) -> usize {
        self.writes.iter().map(|write| write.contents.size()).sum()
    }
}

impl<P: ProgramMemory> Runtime<'_, P> {
    pub(super) fn digest(&mut self, region: RegionId) -> u128 {
        let version = self.allocations[region].version;
        match self.memo.digests.get(&region) {
            Some(&(known, digest)) if known == version => digest,
            _ => {
                let digest = self.simulator.digest(region);
                self.memo.digests.insert(region, (version, digest));
                digest
            }
        }
    }

    /// Does what the launch did before, if it has met this memory before.
    pub(super) fn repeat(&mut self, key: &LaunchKey) -> CallResult<Option<LaunchEffects>> {
        let Some((key, mut known)) = self.memo.launches.remove_entry(key) else { return Ok(None) };
        let found = known.runs.iter_mut().rev().find(|run| {
            run.depends_on.iter().all(|&(region, digest)| self.digest(region) == digest)
        });
        let mut effects = None;
        if let Some(run) = found {
            for write in &mut run.writes {
                if self.allocations[write.region].version != write.version {
                    self.simulator.restore(write.region, write.offset, &write.contents);
                    self.push(write.region, write.offset..write.offset + write.contents.size())?;
                    write.version = self.allocations[write.region].version;
                }
            }
            effects = Some(run.effects.clone());
        }
        self.memo.launches.insert(key, known);
        Ok(effects)
    }

    /// The digests that may be wanted after the launch. `given` are the allocations among its
    /// arguments.
    pub(super) fn digests_before(
        &mut self,
        key: &LaunchKey,
        given: &[RegionId],
    ) -> Vec<(RegionId, u128)> {
        let small = given.iter().filter(|&&region| self.allocations[region].bytes <= SMALL_BYTES);
        let known =
            self.memo.launches.get(key).into_iter().flat_map(|known| &known.changed_in_place);
        let regions: Vec<RegionId> = small.chain(known).copied().collect();
        regions.into_iter().map(|region| (region, self.digest(region))).collect()
    }

    pub(super) fn remember(
        &mut self,
        key: LaunchKey,
        before: &[(RegionId, u128)],
        effects: &LaunchEffects,
    ) {
        let accesses = &effects.accesses;
        let written = || accesses.regions().filter_map(|r| Some((r, accesses.written_span(r)?)));
        // A write with gaps is repeated whole, which is right only if the gaps hold what they held.
        let depended: Vec<RegionId> =
            accesses.regions().filter(|&region| !accesses.only_fills(region)).collect();
        let digested = depended.iter().map(|&region| self.allocations[region].bytes);
        let copied: usize = written().map(|(_, span)| span.len()).sum();
        let cost = digested.filter(|&bytes| bytes > SMALL_BYTES).sum::<usize>() + copied;
        if cost as u64 > SMALL_BYTES as u64 + effects.steps * BYTES_A_STEP
            || copied > MAX_KEPT_BYTES
        {
            return;
        }
        if self.memo.kept_bytes + copied > MAX_KEPT_BYTES
            || self.memo.launches.len() >= MAX_LAUNCHES
        {
            self.memo.launches.clear();
            self.memo.kept_bytes = 0;
        }

        let is_changed = |region: &RegionId| accesses.written_span(*region).is_some();
        let digest_before = |region: &RegionId| {
            if is_changed(region) {
                before.iter().find(|(known, _)| known == region).copied()
            } else {
                Some((*region, self.digest(*region)))
            }
        };
        let depends_on: Option<Vec<_>> = depended.iter().map(digest_before).collect();
        let run = depends_on.map(|depends_on| {
            let writes = written().map(|(region, span)| KnownWrite {
                region,
                offset: span.start,
                contents: self.simulator.snapshot(region, span),
                version: self.allocations[region].version,
            });
            KnownRun { depends_on, writes: writes.collect(), effects: effects.clone() }
        });
        let known = self.memo.launches.entry(key).or_default();
        known.changed_in_place = depended.into_iter().filter(is_changed).collect();
        if let Some(run) = run {
            self.memo.kept_bytes += run.bytes();
            known.runs.push(run);
        }
        if known.runs.len() > MAX_STATES {
            self.memo.kept_bytes -= known.runs.remove(0).bytes();
        }
    }
}
