//! Accesses that miss their array, or are misaligned.

use super::wording::{by_cause, other_names, who};
use crate::base::finding::{ArrayElement, Finding, Kind, ThreadId};
use crate::base::words::{counted_as, quoted_list};
use crate::engine::sim::{Event, Memory, Observer, Site, Sites, Step, Storage, WarpAccess};

/// A null pointer plus an index lands below this.
const NULL_REACH: i64 = 1 << 36;

#[derive(Default)]
pub struct Bounds {
    /// One for each instruction and array.
    strays: Vec<Stray>,
}

struct Stray {
    site: Site,
    thread: ThreadId,
    verb: &'static str,
    element: ArrayElement,
    offset: i64,
    storage: Storage,
    extent: usize,
    width: usize,
    align: u8,
    count: u64,
}

impl Observer for Bounds {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::Loaded(step, warp_access, _) if warp_access.stray != 0 => {
                self.note(step, warp_access, "reads", memory)
            }
            Event::Stored(step, warp_access, _) if warp_access.stray != 0 => {
                self.note(step, warp_access, "writes", memory)
            }
            Event::Updated(step, warp_access, ..) if warp_access.stray != 0 => {
                self.note(step, warp_access, "updates", memory)
            }
            _ => {}
        }
    }
}

impl Bounds {
    #[cold]
    fn note(&mut self, step: &Step, warp_access: &WarpAccess, verb: &'static str, memory: &Memory) {
        let region = &memory.regions[warp_access.region];
        let count = warp_access.stray.count_ones().into();
        if let Some(known) = self
            .strays
            .iter_mut()
            .find(|known| known.site == step.site && known.element.array == region.name)
        {
            known.count += count;
            return;
        }
        let lane = warp_access.stray.trailing_zeros() as usize;
        self.strays.push(Stray {
            site: step.site,
            thread: step.thread(lane),
            verb,
            element: ArrayElement::touched(warp_access, lane, memory),
            offset: warp_access.offsets[lane],
            storage: region.storage,
            extent: region.extent,
            width: warp_access.access.ty.bytes(),
            align: warp_access.access.align(),
            count,
        });
    }

    pub fn findings(&self, sites: &Sites) -> Vec<Finding> {
        // One bad index into several arrays is one cause.
        let alike = |a: &&Stray, b: &&Stray| {
            a.element.array == b.element.array
                || (a.thread, a.element.index) == (b.thread, b.element.index)
        };
        by_cause(&self.strays, alike).iter().map(|cause| finding(cause, sites)).collect()
    }
}

fn finding(cause: &[&Stray], sites: &Sites) -> Finding {
    let first = cause[0];
    let count = cause.iter().map(|stray| stray.count).sum();
    let Stray { verb, element, offset, extent, width, .. } = first;
    let array = &element.array;
    let length = counted_as((extent / width) as u64, "element", "elements");
    let is_inside =
        usize::try_from(*offset).is_ok_and(|offset| offset.saturating_add(*width) <= *extent);
    let has_name = !matches!(first.storage, Storage::Nowhere | Storage::Local);
    let message = match first.storage {
        Storage::Nowhere if (0..NULL_REACH).contains(offset) => {
            format!("a thread {verb} through a null pointer")
        }
        Storage::Nowhere => format!("a thread {verb} an address that belongs to no array"),
        Storage::Freed => format!("a thread {verb} `{element}` after `{array}` is freed"),
        Storage::Local if is_inside => {
            format!("a thread {verb} a local array at a misaligned address")
        }
        Storage::Local => format!("a thread {verb} outside its local arrays"),
        _ if is_inside => format!(
            "a thread {verb} {0} bytes at byte {offset} of `{array}`, which is no multiple of {0}",
            first.align
        ),
        _ if *offset < 0 => format!("`{element}` lies before the start of `{array}`"),
        _ => format!("`{element}` lies past the end of `{array}`, which has {length}"),
    };
    let kind = if first.storage == Storage::Freed { Kind::UseAfterFree } else { Kind::OutOfBounds };
    let mut finding = Finding::error(kind, message)
        .at(sites, first.site, format!("{} {verb} it here", who(first.thread)))
        .first_seen(first.thread, has_name.then_some(element), count);
    finding.wild_access = (first.storage == Storage::Nowhere).then_some(verb);
    for other in cause.iter().filter(|other| (&other.element, other.verb) != (element, *verb)) {
        finding.see_also(
            sites,
            other.site,
            format!("thread {} {} `{}` here", other.thread.thread, other.verb, other.element),
        );
    }
    if first.storage == Storage::DynamicShared && !is_inside && *offset >= 0 {
        finding.notes.push(format!("the launch gave `{array}` {extent} bytes of shared memory, and each element takes {width}"));
    }
    if count > 1 {
        let others = other_names(cause.iter().map(|stray| &stray.element.array));
        let elsewhere = if others.is_empty() {
            String::new()
        } else {
            format!(", in {} too", quoted_list(&others))
        };
        finding.notes.push(format!("{count} accesses are like this{elsewhere}"));
    }
    finding
}
