//! Values that should not reach the host: junk, and numbers that are not finite.
//!
//! Their bytes are flagged in the program, which says what it does with them. Junk is an error
//! where it is used, a warning where it is saved to a file or lost to sight, and nothing where it
//! is only copied or left alone.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Runtime;
use super::status::CallResult;
use crate::base::finding::{Finding, Kind, Severity};
use crate::base::value::{Value, bits_of};
use crate::engine::checkers::{Flaw, HeldTags, JunkUse};
use crate::engine::observers::accesses::Accesses;
use crate::engine::sim::RegionId;
use crate::tools::exec::call::JunkFate;
use crate::tools::exec::program::{ByteMap, ByteSurvey, HostPlace, ProgramMemory, flag};

/// Enough to find where the first of them was made.
const MAX_NON_FINITE: usize = 1 << 16;

#[derive(Default)]
pub struct HostJunk {
    /// The fetches that brought junk, by the host's address. A later one replaces those within it.
    fetches: BTreeMap<u64, JunkFetch>,
    /// The first load at each site, in order.
    loads: Vec<JunkLoad>,
    /// Where each site first put a copy, and which load that was.
    copies: Vec<(u64, usize)>,
    /// Where the host first used junk that began in each simulated launch.
    pub uses: FxHashMap<u32, HostPlace>,
    pub non_finite: Vec<HeldTags>,
    pub non_finite_place: Option<HostPlace>,
}

struct JunkFetch {
    region: RegionId,
    bytes: Range<usize>,
    tags: HeldTags,
    place: HostPlace,
}

struct JunkLoad {
    site: u64,
    place: HostPlace,
    source: Option<JunkOrigin>,
    fates: Vec<JunkFate>,
}

/// Where some of the host's junk lay on the device.
#[derive(Clone)]
struct JunkOrigin {
    region: RegionId,
    offset: usize,
    tags: HeldTags,
    fetched_at: Option<HostPlace>,
}

impl<P: ProgramMemory> Runtime<'_, P> {
    /// For an array that nothing has written.
    pub(super) fn fresh_flags(&mut self, region: RegionId) -> ByteMap {
        let allocation = &self.allocations[region];
        let (bytes, field) = (allocation.bytes, flag::JUNK | flag::FIELD);
        match allocation.layout() {
            None => ByteMap::Uniform { bytes, value: flag::JUNK },
            Some(layout) if layout.number().is_some() => ByteMap::Uniform { bytes, value: field },
            Some(_) => {
                ByteMap::Listed(self.junk_flags(region, &(0..bytes)).unwrap_or(vec![0; bytes]))
            }
        }
    }

    /// `None` if none of the bytes is junk.
    fn junk_flags(&mut self, region: RegionId, bytes: &Range<usize>) -> Option<Vec<u8>> {
        let flaws = self.simulator.flaws(region, bytes);
        let mut flags = vec![0; flaws.first().map(|_| bytes.len())?];
        let allocation = &self.allocations[region];
        let layout = allocation.layout().filter(|_| !allocation.is_element_guessed);
        for (run, flaw) in flaws {
            let junk = flag::JUNK | if flaw == Flaw::ComputedJunk { flag::SPOILS } else { 0 };
            let Some(layout) = &layout else {
                flags[run].fill(junk);
                continue;
            };
            let run = bytes.start + run.start..bytes.start + run.end;
            for (field, _) in layout.fields_in(run.clone()) {
                let own =
                    field.start.max(run.start) - bytes.start..field.end.min(run.end) - bytes.start;
                // A number that is half written is spoilt.
                let spoils = if own.len() < field.len() { flag::SPOILS } else { 0 };
                flags[own].fill(junk | flag::FIELD | spoils);
            }
        }
        Some(flags)
    }

    /// The bytes of each float that is not finite.
    fn non_finite_elements(&mut self, region: RegionId, bytes: &Range<usize>) -> Vec<Range<usize>> {
        let Some(layout) = self.allocations[region].layout() else { return Vec::new() };
        // A float that ends among the bytes may start before them.
        let start = bytes.start.saturating_sub(size_of::<f64>());
        let held = self.simulator.bytes(region, start..bytes.end);
        let mut found = Vec::new();
        for (field, ty) in
            layout.fields.iter().filter_map(|(own, ty)| Some((own, ty.filter(|ty| ty.is_float())?)))
        {
            let first =
                bytes.start.saturating_sub(field.start).next_multiple_of(layout.bytes) + field.end;
            // Only a float whose top byte is nearly all ones can fail to be finite.
            let ends = (first..bytes.end + 1)
                .step_by(layout.bytes)
                .filter(|end| held[end - 1 - start] & 0x7C == 0x7C);
            let is_finite = |own: &Range<usize>| {
                Value::from_bits(ty, bits_of(&held[own.start - start..own.end - start]))
                    .to_f64()
                    .is_finite()
            };
            found.extend(ends.map(|end| end - ty.size()..end).filter(|own| !is_finite(own)));
        }
        found
    }

    fn note_non_finite(&mut self, region: RegionId, element: &Range<usize>) {
        let tags = self.simulator.held_tags(region, element);
        if self.junk.non_finite.len() < MAX_NON_FINITE && tags.has_history() && !tags.has_junk() {
            self.junk.non_finite.push(tags);
            self.junk.non_finite_place.get_or_insert_with(|| self.place.clone());
        }
    }

    /// These bytes have just been copied to the host's `address`.
    pub(super) fn flag_fetched(
        &mut self,
        region: RegionId,
        bytes: &Range<usize>,
        address: u64,
    ) -> CallResult {
        for element in self.non_finite_elements(region, bytes).into_iter().take(MAX_NON_FINITE) {
            self.note_non_finite(region, &element);
        }
        self.forget_fetches(address, bytes.len());
        let Some(mut flags) = self.junk_flags(region, bytes) else { return Ok(()) };
        flags.iter_mut().for_each(|own| *own |= flag::WRITTEN);
        let tags = self.simulator.held_tags(region, bytes);
        let fetch = JunkFetch { region, bytes: bytes.clone(), tags, place: self.place.clone() };
        self.junk.fetches.insert(address, fetch);
        Ok(self.program.watch(address, &ByteMap::Listed(flags))?)
    }

    /// The same for memory that both share, where the host gets a value only by reading it.
    pub(super) fn flag_pushed(
        &mut self,
        region: RegionId,
        bytes: &Range<usize>,
        address: u64,
    ) -> CallResult {
        self.forget_fetches(address, bytes.len());
        let mut flags = self.junk_flags(region, bytes);
        for element in self.non_finite_elements(region, bytes) {
            flags.get_or_insert_with(|| vec![0; bytes.len()])[element.start - bytes.start] |=
                flag::NON_FINITE;
        }
        let clean = ByteMap::Uniform { bytes: bytes.len(), value: 0 };
        Ok(self.program.watch(address, &flags.map_or(clean, ByteMap::Listed))?)
    }

    fn forget_fetches(&mut self, address: u64, bytes: usize) {
        let end = address + bytes as u64;
        let is_within = |&start: &u64, old: &mut JunkFetch| start + old.bytes.len() as u64 <= end;
        self.junk.fetches.extract_if(address..end, is_within).for_each(drop);
    }

    /// Junk that the host hands back is junk still. The `stored` runs lie in `span`, which the host
    /// has at `address`.
    pub(super) fn leave_junk_unwritten(
        &mut self,
        region: RegionId,
        span: &Range<usize>,
        address: u64,
        stored: &[Range<usize>],
    ) -> CallResult {
        for junk in self.program.survey(address, span.len(), ByteSurvey::Junk)? {
            let junk = span.start + junk.start..span.start + junk.end;
            let later = &stored[stored.partition_point(|run| run.end <= junk.start)..];
            for run in later.iter().take_while(|run| run.start < junk.end) {
                let both = run.start.max(junk.start)..run.end.min(junk.end);
                self.record.overwrite(region, &both);
                self.simulator.make_unwritten(region, &both);
            }
        }
        Ok(())
    }

    pub(super) fn read_non_finite(&mut self, address: u64) {
        let Some((region, byte)) = self.held_bytes(address, 1) else { return };
        self.note_non_finite(region, &byte);
    }

    fn origin_of(&mut self, address: u64, bytes: usize) -> Option<JunkOrigin> {
        if let Some((start, fetch)) = self.junk.fetches.range(..=address).next_back()
            && let skipped = (address - start) as usize
            && skipped < fetch.bytes.len()
        {
            return Some(JunkOrigin {
                region: fetch.region,
                offset: fetch.bytes.start + skipped,
                tags: fetch.tags.part(skipped..skipped.saturating_add(bytes)),
                fetched_at: Some(fetch.place.clone()),
            });
        }
        if let Some((region, held)) = self.held_bytes(address, bytes) {
            let tags = self.simulator.held_tags(region, &held);
            return Some(JunkOrigin { region, offset: held.start, tags, fetched_at: None });
        }
        // A loop's later copies lie near its first.
        let &(_, load) =
            self.junk.copies.iter().rev().min_by_key(|(to, _)| to.abs_diff(address))?;
        self.junk.loads[load].source.clone()
    }

    pub(super) fn load_junk(&mut self, site: u64, address: u64, bytes: usize) {
        if self.junk.loads.iter().all(|load| load.site != site) {
            // What a refused call or a dead kernel left unwritten is their fault.
            let is_explained = self.errors.any_ignored() || self.sticky.is_some();
            let source = self.origin_of(address, bytes.max(1));
            let source = source.filter(|source| !is_explained || source.tags.has_junk());
            let place = self.place.clone();
            self.junk.loads.push(JunkLoad { site, place, source, fates: Vec::new() });
        }
    }

    pub(super) fn handle_junk(&mut self, site: u64, fate: JunkFate, copied_to: u64) {
        let Some(index) = self.junk.loads.iter().position(|load| load.site == site) else { return };
        if !self.junk.loads[index].fates.contains(&fate) {
            self.junk.loads[index].fates.push(fate);
            self.junk.copies.extend((fate == JunkFate::Copied).then_some((copied_to, index)));
        }
    }

    /// A launch was cut short, so the host will never show what it makes of the junk that it wrote.
    pub(super) fn note_junk_left(&mut self, accesses: &Accesses) {
        for region in accesses.regions() {
            let Some(written) = accesses.written_span(region) else { continue };
            let tags = self.simulator.held_tags(region, &written);
            self.simulator.dataflow().use_junk_in(&tags, JunkUse::Left);
        }
    }

    /// A kernel's junk is left to the simulator, which reports it where it was first read.
    pub(super) fn report_junk(&mut self) {
        let mut reported = Vec::new();
        for JunkLoad { place, source, fates, .. } in std::mem::take(&mut self.junk.loads) {
            let Some(source) = source else { continue };
            // With none, the program ended while it held the junk.
            let mut worst = [JunkFate::Used, JunkFate::Lost, JunkFate::Saved].into_iter();
            let Some(mut fate) = worst.find(|fate| fates.contains(fate) || fates.is_empty()) else {
                continue;
            };
            if fate == JunkFate::Used && self.symbols.only_copies(&place) {
                fate = JunkFate::Lost;
            }
            if fate == JunkFate::Used && source.tags.has_junk() {
                for launch in self.simulator.dataflow().use_junk_in(&source.tags, JunkUse::Host) {
                    self.junk.uses.entry(launch).or_insert_with(|| place.clone());
                }
            } else if ![JunkFate::Used, fate]
                .iter()
                .any(|&it| reported.contains(&(source.region, it)))
            {
                reported.push((source.region, fate));
                self.findings.push(self.junk_finding(&place, &source, fate));
            }
        }
    }

    fn junk_finding(&self, place: &HostPlace, source: &JunkOrigin, fate: JunkFate) -> Finding {
        let allocation = &self.allocations[source.region];
        let element = allocation.element_at(source.offset);
        let layout = allocation.layout();
        let is_part =
            layout.is_some_and(|it| it.fields.len() > 1 || !source.offset.is_multiple_of(it.bytes));
        let what = match is_part {
            _ if source.tags.has_junk() => "which is made from memory that nothing has written",
            true => "a part of which nothing has written",
            false => "which nothing has written",
        };
        let (severity, verb, label) = match fate {
            JunkFate::Saved => (Severity::Warning, "saves", "it goes to a file here"),
            JunkFate::Lost => {
                (Severity::Warning, "copies", "it goes into a variable here, and may be used")
            }
            _ => (Severity::Error, "uses", "it is read here"),
        };
        let message = format!("the host {verb} `{element}`, {what}");
        let mut finding = Finding::new(Kind::UninitRead, severity, message);
        place.mark(&mut finding, label);
        source.fetched_at.iter().for_each(|at| at.relate(&mut finding, "it is fetched here"));
        allocation.relate_origin(&mut finding);
        finding.notes.push("CUDA does not clear memory, though fresh memory is often zero".into());
        Finding { element: Some(element), ..finding }
    }
}
