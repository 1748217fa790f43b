//! Accesses to a shared array that are known not to race, and so wait outside its histories.
//!
//! Since a block's last barrier, an array's accesses have no race if:
//!
//! - they are all reads, or all atomics; or
//! - some block has made the very same ones, in the same order, and had none.
//!
//! The next barrier settles them, and they are dropped. But an access that fits neither case needs
//! them in the histories first, and so does anything that orders some threads and not others.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128;

use super::access::{AccessRole, LoggedAccess};
use crate::engine::sim::{Spread, WARP_SIZE, WarpAccess, blend};

/// That is 40 MiB, for all the blocks that run at once.
const MAX_POSTPONED: usize = 1 << 18;
const MAX_PROOFS: usize = 1 << 18;
const MAX_RECURRING: usize = 1 << 14;

pub struct Postponed {
    /// Its block may be an earlier one that made the same access.
    pub entry: LoggedAccess,
    pub width: u8,
    is_regular: bool,
    pub valid: u32,
    /// Zero in the other lanes.
    pub offsets: [u32; WARP_SIZE],
}

impl Postponed {
    #[inline(always)]
    fn new(entry: LoggedAccess, warp_access: &WarpAccess) -> Postponed {
        let WarpAccess { access, valid, spread, .. } = *warp_access;
        let mut offsets = [0; WARP_SIZE];
        blend(&mut offsets, valid, |lane| warp_access.offsets[lane] as u32);
        let (width, is_regular) =
            (access.ty.bytes() as u8, matches!(spread, Spread::Contiguous(_) | Spread::OneAddress));
        Postponed { entry, width, is_regular, valid, offsets }
    }

    /// Of all that decides whether it races.
    #[inline(never)]
    fn digest(&self) -> u128 {
        let mut words = [[0; 4]; 4 + WARP_SIZE];
        let ends =
            [self.valid.trailing_zeros(), self.valid.ilog2()].map(|it| self.offsets[it as usize]);
        let offsets = if self.is_regular { &ends[..] } else { &self.offsets };
        let own = [self.entry.site.0, self.entry.warp.into(), self.valid, self.entry.together];
        words[..4].copy_from_slice(&own.map(u32::to_le_bytes));
        words[4..].iter_mut().zip(offsets).for_each(|(word, offset)| *word = offset.to_le_bytes());
        xxh3_128(words[..4 + offsets.len()].as_flattened())
    }
}

/// The digest of a series of accesses, from that of all but the last and the last one's own.
#[inline(always)]
fn chained(before: u128, last: u128) -> u128 {
    const ODD: u128 = 0x2360_ED05_1FC6_5DA4_4385_DF64_9FCC_F645;
    before.wrapping_mul(ODD).rotate_left(64) ^ last
}

/// What all the backlogs of a launch share.
#[derive(Default)]
pub struct Precedents {
    /// The digests of the series of accesses that have had no race, in order, and the place of each.
    proofs: Vec<u128>,
    places: FxHashMap<u128, usize>,
    /// Accesses that are likely to come again, with their digests.
    recurring: Vec<(Postponed, u128)>,
    /// Which of those was the last in each [slot](WarpAccess::slot).
    recent: Vec<Option<u16>>,
}

impl Precedents {
    #[inline(always)]
    fn recall(
        &mut self,
        entry: impl Fn() -> LoggedAccess,
        warp_access: &WarpAccess,
    ) -> Option<u16> {
        let slot = Some(warp_access.slot).filter(|&slot| slot != 0)?;
        if !warp_access.is_repeat {
            let place =
                Some(self.recurring.len() as u16).filter(|_| self.recurring.len() < MAX_RECURRING);
            self.recent.resize(self.recent.len().max(slot + 1), None);
            self.recent[slot] = place;
            let access = place.map(|_| Postponed::new(entry(), warp_access))?;
            let digest = access.digest();
            self.recurring.push((access, digest));
        }
        self.recent[slot]
    }

    /// The place of a proof, which is likely to be the `expected` one.
    #[inline(always)]
    fn find(&self, digest: u128, expected: usize) -> Option<usize> {
        match self.proofs.get(expected) {
            Some(&known) if known == digest => Some(expected),
            _ => self.places.get(&digest).copied(),
        }
    }
}

#[derive(Default)]
pub struct Backlog {
    /// In order, by their place among those that recur. `None` stands for the next of `singles`.
    accesses: Vec<Option<u16>>,
    singles: Vec<Postponed>,
    first: Option<AccessRole>,
    stage: BacklogStage,
    /// Of all the accesses since the barrier, once they are not alike.
    digest: u128,
    next_proof: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum BacklogStage {
    #[default]
    Alike,
    Proved,
    /// They are checked, and have had no race so far.
    Proving,
    Checked,
}

impl Backlog {
    /// A barrier has settled all that came before.
    #[inline]
    pub fn restart(&mut self) {
        self.clear();
        (self.stage, self.first, self.digest) = (BacklogStage::Alike, None, 0);
    }

    pub fn clear(&mut self) {
        self.accesses.clear();
        self.singles.clear();
    }

    pub fn accesses<'a>(
        &'a self,
        precedents: &'a Precedents,
    ) -> impl Iterator<Item = &'a Postponed> {
        let mut singles = self.singles.iter();
        self.accesses.iter().filter_map(move |access| match *access {
            Some(place) => Some(&precedents.recurring[usize::from(place)].0),
            None => singles.next(),
        })
    }

    #[inline(always)]
    fn digest_of(&self, precedents: &Precedents, access: Option<u16>, single: usize) -> u128 {
        match access {
            Some(place) => precedents.recurring[usize::from(place)].1,
            None => self.singles[single].digest(),
        }
    }

    /// Whether it has had no access since the barrier.
    pub fn is_fresh(&self) -> bool {
        self.stage == BacklogStage::Alike && self.first.is_none()
    }

    /// Until the next barrier, every access is checked and proves nothing.
    pub fn close(&mut self) {
        self.stage = BacklogStage::Checked;
    }

    /// Returns whether it takes the access, which is plain or a relaxed atomic. `blocks` share the
    /// room for backlogs.
    #[inline(always)]
    pub fn offer(
        &mut self,
        (role, entry): (AccessRole, impl Fn() -> LoggedAccess),
        warp_access: &WarpAccess,
        precedents: &mut Precedents,
        blocks: usize,
    ) -> bool {
        // Even one that is turned down may recur.
        let access = precedents.recall(&entry, warp_access);
        if self.stage == BacklogStage::Checked || self.accesses.len() * blocks >= MAX_POSTPONED {
            self.close();
            return false;
        }
        if self.stage == BacklogStage::Alike
            && (*self.first.get_or_insert(role) != role || role == AccessRole::Write)
        {
            let mut singles = 0;
            for &earlier in &self.accesses {
                self.digest = chained(self.digest, self.digest_of(precedents, earlier, singles));
                singles += usize::from(earlier.is_none());
            }
            self.stage = BacklogStage::Proved;
        }
        let single = self.singles.len();
        if access.is_none() {
            self.singles.push(Postponed::new(entry(), warp_access));
        }
        if self.stage != BacklogStage::Alike {
            self.digest = chained(self.digest, self.digest_of(precedents, access, single));
            let proof = precedents.find(self.digest, self.next_proof);
            let Some(place) = proof.filter(|_| self.stage == BacklogStage::Proved) else {
                self.stage = BacklogStage::Proving;
                return false;
            };
            self.next_proof = place + 1;
        }
        self.accesses.push(access);
        true
    }

    /// The access that it last turned down has had no race.
    pub fn note_sound(&self, Precedents { proofs, places, .. }: &mut Precedents) {
        if self.stage == BacklogStage::Proving && proofs.len() < MAX_PROOFS {
            places.insert(self.digest, proofs.len());
            proofs.push(self.digest);
        }
    }
}
