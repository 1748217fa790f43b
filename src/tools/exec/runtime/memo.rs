//! Launches that need not be simulated again.
//!
//! The simulator is deterministic, so a launch with the same shape and arguments that reads the same
//! memory writes the same memory. "The same" is by a digest of each allocation's bytes and of where
//! they came from. If a launch changes what it reads, the digest is needed from before it ran, so a
//! large one is remembered from its second run.
//!
//! A timing loop may allocate afresh each time. So allocations go by their place among the arguments,
//! unless the kernel could tell one from another, or a finding may have to name one.

use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Runtime;
use super::allocations::MemoryKind;
use super::status::CallResult;
use crate::device::Snapshot;
use crate::engine::observers::accesses::Accesses;
use crate::engine::ptx::program::Program;
use crate::engine::sim::RegionId;
use crate::tools::exec::program::ProgramMemory;

/// Digests and copies may cost this much for each warp instruction that they could save.
const BYTES_A_STEP: u64 = 512;
/// Allocations up to this size cost next to nothing.
const SMALL_BYTES: usize = 16 << 10;
/// A launch that writes more gets a copy of that only if it comes again.
const LARGE_BYTES: usize = 16 << 20;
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

/// A launch, apart from which allocations it is given.
pub struct Repeatable {
    key: MemoKey,
    /// In order of allocation, and so of address.
    given: Vec<RegionId>,
}

/// Each pointer that is listed is zero in the launch.
type MemoKey = (LaunchKey, Vec<GivenPointer>);

#[derive(PartialEq, Eq, Hash)]
struct GivenPointer {
    /// Its parameter, and its first byte there.
    position: (usize, usize),
    /// The place of its allocation among those that are given, and its size.
    array: usize,
    array_bytes: usize,
    offset: u64,
}

/// How a known run refers to an allocation.
#[derive(Clone, Copy, PartialEq)]
enum ArrayRef {
    Given(usize),
    Fixed(RegionId),
}

impl ArrayRef {
    fn of(region: RegionId, given: &[RegionId]) -> ArrayRef {
        given.iter().position(|&it| it == region).map_or(ArrayRef::Fixed(region), ArrayRef::Given)
    }

    fn region(self, given: &[RegionId]) -> RegionId {
        match self {
            ArrayRef::Given(place) => given[place],
            ArrayRef::Fixed(region) => region,
        }
    }
}

/// What a launch did, apart from its writes.
#[derive(Clone)]
pub struct LaunchEffects {
    /// It read junk from a buffer, or strayed from an array.
    pub is_flawed: bool,
    pub accesses: Rc<Accesses>,
    pub printed: Rc<str>,
    pub steps: u64,
    /// Its place among the simulator's launches.
    pub simulated: usize,
}

#[derive(Default)]
pub struct Memo {
    launches: FxHashMap<MemoKey, KnownLaunch>,
    /// Each allocation's digest, with the version that it is of.
    digests: FxHashMap<RegionId, (u64, u128)>,
    kept_bytes: usize,
}

#[derive(Default)]
struct KnownLaunch {
    /// The allocations that it both depended on and changed, when it last ran.
    changed_in_place: Vec<ArrayRef>,
    runs: Vec<KnownRun>,
}

struct KnownRun {
    given: Vec<RegionId>,
    depends_on: Vec<(ArrayRef, u128)>,
    writes: Vec<KnownWrite>,
    effects: LaunchEffects,
}

struct KnownWrite {
    to: ArrayRef,
    bytes: Range<usize>,
    contents: Option<Snapshot>,
    /// That of the allocation afterwards, once it is known, if the write covers all of it.
    digest: Option<u128>,
    /// While this allocation has this version, the write is still there.
    held_by: (RegionId, u64),
}

impl Memo {
    pub fn forget(&mut self, region: RegionId) {
        self.digests.remove(&region);
        self.launches.retain(|_, known| {
            known.changed_in_place.retain(|&other| other != ArrayRef::Fixed(region));
            known.runs.retain(|run| run.fixed().all(|other| other != region));
            !known.runs.is_empty() || !known.changed_in_place.is_empty()
        });
        self.kept_bytes =
            self.launches.values().flat_map(|known| &known.runs).map(KnownRun::bytes).sum();
    }
}

impl KnownRun {
    fn bytes(&self) -> usize {
        self.writes.iter().flat_map(|write| &write.contents).map(Snapshot::size).sum()
    }

    /// The allocations that it touched, and was not given.
    fn fixed(&self) -> impl Iterator<Item = RegionId> {
        self.effects.accesses.regions().filter(|region| !self.given.contains(region))
    }
}

impl<P: ProgramMemory> Runtime<'_, P> {
    pub(super) fn digest(&mut self, region: RegionId) -> u128 {
        let version = self.allocations[region].version;
        match self.memo.digests.get(&region) {
            Some(&(known, digest)) if known == version => digest,
            _ => {
                self.count_as_copying(self.allocations[region].bytes as u64);
                let digest = self.simulator.digest(region);
                self.memo.digests.insert(region, (version, digest));
                digest
            }
        }
    }

    pub(super) fn repeatable(&self, key: &LaunchKey, program: &Program) -> Repeatable {
        // The host's own memory may lie anywhere, and a variable is known by name too.
        let kinds = [MemoryKind::Device, MemoryKind::Managed, MemoryKind::Pinned];
        let (mut blanked, mut pointers) = (key.clone(), Vec::new());
        for (parameter, bytes) in blanked.arguments.iter_mut().enumerate() {
            for (at, word) in (0..).step_by(8).zip(bytes.as_chunks_mut::<8>().0) {
                let address = u64::from_le_bytes(*word);
                let Some((region, held)) = self.holder(address) else { continue };
                if !kinds.contains(&held.kind) || program.may_know_address(parameter, at..at + 8) {
                    return Repeatable { key: (key.clone(), Vec::new()), given: Vec::new() };
                }
                pointers.push(((parameter, at), region, held.bytes, address - held.address));
                *word = [0; 8];
            }
        }
        let given = pointers.iter().map(|&(_, region, ..)| region).sorted().dedup().collect_vec();
        let pointers = pointers.into_iter().map(|(position, region, array_bytes, offset)| {
            let array = given.partition_point(|&other| other < region);
            GivenPointer { position, array, array_bytes, offset }
        });
        Repeatable { key: (blanked, pointers.collect()), given }
    }

    fn state_of(&self, region: RegionId) -> (RegionId, u64) {
        (region, self.allocations[region].version)
    }

    fn can_repeat(&mut self, run: &KnownRun, given: &[RegionId]) -> bool {
        let is_to_hand = |write: &KnownWrite| {
            write.contents.is_some() || write.held_by == self.state_of(write.to.region(given))
        };
        run.writes.iter().all(is_to_hand)
            && (run.given == given || !run.effects.is_flawed)
            && run.fixed().all(|region| !given.contains(&region))
            && run.depends_on.iter().all(|&(it, digest)| self.digest(it.region(given)) == digest)
    }

    /// Does what the launch did before, if it has met this memory before.
    pub(super) fn repeat(&mut self, launch: &Repeatable) -> CallResult<Option<LaunchEffects>> {
        let Repeatable { key, given } = launch;
        let Some((key, mut known)) = self.memo.launches.remove_entry(key) else { return Ok(None) };
        let mut effects = None;
        if let Some(run) = known.runs.iter_mut().rev().find(|run| self.can_repeat(run, given)) {
            for write in &mut run.writes {
                let region = write.to.region(given);
                if let Some(contents) =
                    write.contents.as_ref().filter(|_| write.held_by != self.state_of(region))
                {
                    self.count_as_copying(contents.size() as u64);
                    self.simulator.restore(region, write.bytes.start, contents);
                    self.push(region, write.bytes.clone())?;
                    write.held_by = self.state_of(region);
                    if contents.size() == self.allocations[region].bytes {
                        let digest = *write.digest.get_or_insert_with(|| self.digest(region));
                        self.memo.digests.insert(region, (write.held_by.1, digest));
                    }
                }
            }
            if run.given != *given {
                let moved = |region| ArrayRef::of(region, &run.given).region(given);
                Rc::make_mut(&mut run.effects.accesses).move_regions(moved);
                run.given.clone_from(given);
            }
            effects = Some(run.effects.clone());
        }
        self.memo.launches.insert(key, known);
        Ok(effects)
    }

    /// The digests that may be wanted after the launch. `passed` are the allocations among its
    /// arguments.
    pub(super) fn digests_before(
        &mut self,
        launch: &Repeatable,
        passed: &[RegionId],
    ) -> Vec<(RegionId, u128)> {
        let small = passed.iter().filter(|&&region| self.allocations[region].bytes <= SMALL_BYTES);
        let known =
            self.memo.launches.get(&launch.key).into_iter().flat_map(|it| &it.changed_in_place);
        let regions = small.copied().chain(known.map(|it| it.region(&launch.given))).collect_vec();
        regions.into_iter().map(|region| (region, self.digest(region))).collect()
    }

    pub(super) fn remember(
        &mut self,
        Repeatable { key, given }: Repeatable,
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
        if cost as u64 > SMALL_BYTES as u64 + effects.steps * BYTES_A_STEP {
            return;
        }
        let is_copied = copied
            <= if self.memo.launches.contains_key(&key) { MAX_KEPT_BYTES } else { LARGE_BYTES };
        if is_copied && self.memo.kept_bytes + copied > MAX_KEPT_BYTES
            || self.memo.launches.len() >= MAX_LAUNCHES
        {
            self.memo.launches.clear();
            self.memo.kept_bytes = 0;
        }

        let is_changed = |region: &RegionId| accesses.written_span(*region).is_some();
        let digest_before = |region: &RegionId| {
            let digest = match is_changed(region) {
                true => before.iter().find(|(known, _)| known == region)?.1,
                false => self.digest(*region),
            };
            Some((ArrayRef::of(*region, &given), digest))
        };
        let depends_on: Option<Vec<_>> = depended.iter().map(digest_before).collect();
        let changed = depended.into_iter().filter(is_changed);
        let changed_in_place = changed.map(|region| ArrayRef::of(region, &given)).collect();
        let run = depends_on.map(|depends_on| {
            let writes = written().map(|(region, bytes)| KnownWrite {
                to: ArrayRef::of(region, &given),
                contents: is_copied.then(|| self.simulator.snapshot(region, bytes.clone())),
                bytes,
                digest: None,
                held_by: self.state_of(region),
            });
            KnownRun { depends_on, writes: writes.collect(), effects: effects.clone(), given }
        });
        let known = self.memo.launches.entry(key).or_default();
        known.changed_in_place = changed_in_place;
        if let Some(run) = run {
            self.memo.kept_bytes += run.bytes();
            known.runs.push(run);
        }
        if known.runs.len() > MAX_STATES {
            self.memo.kept_bytes -= known.runs.remove(0).bytes();
        }
    }
}
