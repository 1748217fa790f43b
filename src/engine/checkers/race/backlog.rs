//! Accesses to a shared array that are known not to race, and so wait outside its histories.
//!
//! Since a block's last barrier, an array's accesses have no race if:
//!
//! - they are all reads, or all atomics; or
//! - some block has made the very same ones, in the same order, and had none.
//!
//! The next barrier settles them, and they are dropped. But an access that fits neither case needs
//! them in the histories first, and so does anything that orders some threads and not others.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::xxh3_128;

use super::access::LoggedAccess;
use crate::engine::sim::{Spread, WARP_SIZE, WarpAccess, blend};

/// That is 48 MiB, for all the blocks that run at once.
const MAX_POSTPONED: usize = 1 << 18;
const MAX_PROOFS: usize = 1 << 18;

pub struct Postponed {
    /// Its block may be an earlier one that made the same access.
    pub entry: LoggedAccess,
    pub width: u8,
    is_regular: bool,
    pub valid: u32,
    /// Zero in the other lanes.
    pub offsets: [u32; WARP_SIZE],
    digest: OnceCell<u128>,
}

impl Postponed {
    #[inline(always)]
    fn new(entry: LoggedAccess, warp_access: &WarpAccess) -> Postponed {
        let WarpAccess { access, valid, spread, .. } = *warp_access;
        let mut offsets = [0; WARP_SIZE];
        blend(&mut offsets, valid, |lane| warp_access.offsets[lane] as u32);
        let (width, is_regular) = (access.ty.bytes() as u8, spread != Spread::Scattered);
        Postponed { entry, width, is_regular, valid, offsets, digest: OnceCell::new() }
    }

    /// Of all that decides whether it races, and of the digest of the accesses `before` it.
    #[inline(always)]
    fn digest_after(&self, before: u128) -> u128 {
        const ODD: u128 = 0x2360_ED05_1FC6_5DA4_4385_DF64_9FCC_F645;
        before.wrapping_mul(ODD).rotate_left(64) ^ *self.digest.get_or_init(|| self.own_digest())
    }

    #[inline(never)]
    fn own_digest(&self) -> u128 {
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

/// What all the backlogs share.
#[derive(Default)]
pub struct Precedents {
    /// The digests of the series of accesses that have had no race.
    proofs: FxHashSet<u128>,
    /// The last access in each [slot](WarpAccess::slot), if it was offered.
    recent: Vec<Option<Rc<Postponed>>>,
}

impl Precedents {
    /// `None` for an access that is not likely to come again.
    #[inline(always)]
    pub fn recall(
        &mut self,
        entry: LoggedAccess,
        warp_access: &WarpAccess,
    ) -> Option<Rc<Postponed>> {
        let slot = Some(warp_access.slot).filter(|&slot| slot != 0)?;
        if self.recent.len() <= slot {
            self.recent.resize(slot + 1, None);
        }
        if !warp_access.is_repeat {
            self.recent[slot] = Some(Rc::new(Postponed::new(entry, warp_access)));
        }
        self.recent[slot].clone()
    }
}

#[derive(Default)]
pub struct Backlog {
    /// In order. `None` stands for the next of `singles`.
    accesses: Vec<Option<Rc<Postponed>>>,
    singles: Vec<Postponed>,
    first: Option<LoggedAccess>,
    stage: Stage,
    /// Of all the accesses since the barrier, once they are not alike.
    digest: u128,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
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
        (self.stage, self.first, self.digest) = (Stage::Alike, None, 0);
    }

    pub fn clear(&mut self) {
        self.accesses.clear();
        self.singles.clear();
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Postponed> {
        let mut singles = self.singles.iter();
        self.accesses.iter().filter_map(move |access| access.as_deref().or_else(|| singles.next()))
    }

    /// Whether it has had no access since the barrier.
    pub fn is_fresh(&self) -> bool {
        self.stage == Stage::Alike && self.first.is_none()
    }

    /// Until the next barrier, every access is checked and proves nothing.
    pub fn close(&mut self) {
        self.stage = Stage::Checked;
    }

    /// Returns whether it takes the access. `blocks` share the room for backlogs.
    #[inline(always)]
    pub fn offer(
        &mut self,
        entry: LoggedAccess,
        warp_access: &WarpAccess,
        precedents: &mut Precedents,
        blocks: usize,
    ) -> bool {
        let recurring = precedents.recall(entry, warp_access);
        if self.stage == Stage::Checked || self.accesses.len() * blocks >= MAX_POSTPONED {
            self.close();
            return false;
        }
        let first = *self.first.get_or_insert(entry);
        if self.stage == Stage::Alike && (!first.is_like(&entry) || first.conflicts_with(&entry)) {
            self.digest = self.accesses().fold(0, |digest, access| access.digest_after(digest));
            self.stage = Stage::Proved;
        }
        if recurring.is_none() {
            self.singles.push(Postponed::new(entry, warp_access));
        }
        if self.stage != Stage::Alike
            && let Some(access) = recurring.as_deref().or(self.singles.last())
        {
            self.digest = access.digest_after(self.digest);
            if self.stage == Stage::Proving || !precedents.proofs.contains(&self.digest) {
                self.stage = Stage::Proving;
                return false;
            }
        }
        self.accesses.push(recurring);
        true
    }

    /// The access that it last turned down has had no race.
    pub fn note_sound(&self, precedents: &mut Precedents) {
        if self.stage == Stage::Proving && precedents.proofs.len() < MAX_PROOFS {
            precedents.proofs.insert(self.digest);
        }
    }
}
