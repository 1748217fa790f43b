//! The host's own accesses to memory that unfinished work uses, or that lies just past an array.
//!
//! Whenever the work on an array changes, the program is told to forget its hazards. It asks again
//! for each page that it then touches, so a loop that only launches pays nothing.

use std::ops::Range;
use std::rc::Rc;

use itertools::Itertools;

use super::Runtime;
use super::allocations::MemoryKind;
use super::races::HostTouch;
use super::status::CallResult;
use crate::engine::observers::accesses::{AccessKind, Accesses};
use crate::engine::sim::RegionId;
use crate::tools::exec::program::{ByteMap, ByteSurvey, ProgramMemory, hazard};

/// As in `client/shadow.h`.
const PAGE_BYTES: usize = 1 << 16;
const WORD_BYTES: usize = 4;

impl<P: ProgramMemory> Runtime<'_, P> {
    pub(super) fn forget_hazards(
        &mut self,
        regions: impl IntoIterator<Item = RegionId>,
    ) -> CallResult {
        for region in regions.into_iter().filter(|&region| self.shared.has(region)) {
            let allocation = &self.allocations[region];
            let unknown = ByteMap::Uniform { bytes: allocation.bytes, value: hazard::UNKNOWN };
            self.program.set_hazards(allocation.address, &unknown)?;
        }
        Ok(())
    }

    pub(super) fn list_hazards(&mut self, address: u64, bytes: usize) -> CallResult {
        let mut hazards = vec![0; bytes.min(PAGE_BYTES)];
        let end = address.saturating_add(hazards.len() as u64);
        // Registered arrays may share a page.
        for region in self.simulator.memory().mapped_in(address..end) {
            let allocation = &self.allocations[region];
            let offset_of = |at: u64| at.saturating_sub(allocation.address) as usize;
            let index_of = |offset: usize| (allocation.address + offset as u64 - address) as usize;
            let within = offset_of(address)..offset_of(end);
            for work in self.unfinished.beside_host() {
                for (how, run) in work.accesses.runs(region, within.clone()) {
                    let on_load = if how == AccessKind::Read { 0 } else { hazard::ON_LOAD };
                    let own = &mut hazards[index_of(run.start)..index_of(run.end)];
                    own.iter_mut().for_each(|own| *own |= hazard::ON_STORE | on_load);
                }
            }
            if allocation.kind != MemoryKind::Registered && within.contains(&allocation.bytes) {
                hazards[index_of(allocation.bytes)..].fill(hazard::ON_STORE | hazard::ON_LOAD);
            }
        }
        let map = match hazards.iter().all(|&own| own == 0) {
            true => ByteMap::Uniform { bytes: hazards.len(), value: hazard::NONE },
            false => ByteMap::Listed(hazards),
        };
        Ok(self.program.set_hazards(address, &map)?)
    }

    /// No hook reports a library's stores, nor `points[i] = make_float3(x, y, z)`, so they are found
    /// by their values. The bytes of each piece of work are searched as it starts and as it ends, so
    /// a change that meets unfinished work came during it, or from a host function that follows it.
    pub(super) fn find_unseen_stores(
        &mut self,
        region: RegionId,
        within: Range<usize>,
    ) -> CallResult {
        if !self.shared.has(region) {
            return Ok(());
        }
        let address = self.allocations[region].address + within.start as u64;
        let changed = self.program.survey(address, within.len(), ByteSurvey::Changed)?;
        let in_use = |run: Range<usize>| {
            let run = within.start + run.start..within.start + run.end;
            let mut runs = self
                .unfinished
                .beside_all_host_code()
                .flat_map(|work| work.accesses.runs(region, run.clone()));
            // Of a part of a word, it is not known which byte has changed.
            runs.find(|(_, own)| own.len() >= WORD_BYTES)
        };
        if let Some((_, run)) = changed.into_iter().find_map(in_use) {
            self.check_host_access(region, run.start, HostTouch::EarlierStore, false)?;
        }
        Ok(())
    }

    pub(super) fn find_unseen_stores_in(&mut self, work: &[Rc<Accesses>]) -> CallResult {
        let regions = work.iter().flat_map(|own| own.regions().map(move |region| (own, region)));
        let spans = regions
            .flat_map(|(own, region)| own.spans(region).map(move |(_, span)| (region, span)));
        spans.unique().try_for_each(|(region, span)| self.find_unseen_stores(region, span))
    }

    /// Returns whether the access is at fault.
    pub(super) fn meet_hazard(
        &mut self,
        address: u64,
        is_store: bool,
        synchronises: bool,
    ) -> CallResult<bool> {
        let Some((region, byte)) = self.held_bytes(address, 1) else {
            let mut finding = self.bad_access(address);
            self.place.mark(
                &mut finding,
                if is_store { "this writes there" } else { "this reads there" },
            );
            self.report(finding);
            return Ok(true);
        };
        let touch = if is_store { HostTouch::Store } else { HostTouch::Load };
        self.check_host_access(region, byte.start, touch, synchronises)
    }
}
