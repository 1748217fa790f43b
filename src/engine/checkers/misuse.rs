//! Accesses that lie within an array, but that its memory does not allow: one of the wrong address
//! space, or one wider than the array is aligned for.
//!
//! Each is an error if it failed on an H200, and otherwise a warning.

use std::sync::Arc;

use super::wording::who;
use crate::base::finding::{ArrayElement, Finding, Kind, Severity, ThreadId};
use crate::engine::ptx::program::Space;
use crate::engine::sim::{Event, Memory, Observer, Site, Sites, Step, Storage, WarpAccess};

#[derive(Clone, Copy, PartialEq)]
enum Misuse {
    /// An instruction for global memory, such as `__ldg`, on a shared or local array.
    NotGlobal(&'static str),
    AtomicOnLocal,
    WritesConstant,
    Underaligned {
        width: usize,
        declared: usize,
        placed: usize,
    },
}

struct Misused {
    misuse: Misuse,
    site: Site,
    thread: ThreadId,
    element: ArrayElement,
    count: u64,
}

#[derive(Default)]
pub struct Misuses {
    /// One for each array and kind of misuse.
    found: Vec<Misused>,
    /// A kernel that tests its addresses may rely on what it finds.
    tests_alignment: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum AccessEffect {
    Reads,
    Writes,
    Updates,
}

impl Observer for Misuses {
    #[inline(always)]
    fn observe(&mut self, event: Event, memory: &Memory) {
        match event {
            Event::LaunchStarted(program, _) => {
                self.tests_alignment = program.facts.tests_alignment
            }
            Event::Loaded(step, done, _) => self.check(step, done, AccessEffect::Reads, memory),
            Event::Stored(step, done, _) => self.check(step, done, AccessEffect::Writes, memory),
            Event::Updated(step, done, ..) => self.check(step, done, AccessEffect::Updates, memory),
            _ => {}
        }
    }
}

impl Misuses {
    #[inline(always)]
    fn check(&mut self, step: &Step, done: &WarpAccess, effect: AccessEffect, memory: &Memory) {
        if !(done.is_repeat && self.found.is_empty()) {
            self.check_anew(step, done, effect, memory);
        }
    }

    fn check_anew(
        &mut self,
        step: &Step,
        done: &WarpAccess,
        effect: AccessEffect,
        memory: &Memory,
    ) {
        let region = &memory.regions[done.region];
        let width = usize::from(done.access.align());
        let misuse = match (region.storage, done.access.space) {
            (Storage::Buffer, _) => return,
            (Storage::Shared | Storage::DynamicShared, Space::Global) => {
                Misuse::NotGlobal("shared")
            }
            (Storage::Local, Space::Global) => Misuse::NotGlobal("local"),
            (Storage::Local, _) if effect == AccessEffect::Updates => Misuse::AtomicOnLocal,
            _ if region.is_constant && effect != AccessEffect::Reads => Misuse::WritesConstant,
            _ => match region.alignment {
                Some(alignment) if width > alignment.declared && !self.tests_alignment => {
                    let (declared, placed) = (alignment.declared, alignment.placed);
                    Misuse::Underaligned { width, declared, placed }
                }
                _ => return,
            },
        };
        self.note(misuse, step, done, memory);
    }

    #[cold]
    fn note(&mut self, misuse: Misuse, step: &Step, done: &WarpAccess, memory: &Memory) {
        // Stray lanes have a finding already.
        let lanes = done.valid & !done.stray;
        let array: &Arc<str> = &memory.regions[done.region].name;
        let is_known =
            |known: &&mut Misused| known.misuse == misuse && known.element.array == *array;
        if let Some(known) = self.found.iter_mut().find(is_known) {
            known.count += u64::from(lanes.count_ones());
        } else if lanes != 0 {
            let lane = lanes.trailing_zeros() as usize;
            self.found.push(Misused {
                misuse,
                site: step.site,
                thread: step.thread(lane),
                element: ArrayElement::touched(done, lane, memory),
                count: lanes.count_ones().into(),
            });
        }
    }

    pub fn findings(&self, sites: &Sites) -> impl Iterator<Item = Finding> {
        self.found.iter().map(|Misused { misuse, site, thread, element, count }| {
            let (severity, message, note) = words(*misuse, &element.array);
            let mut finding = Finding::new(Kind::OutOfBounds, severity, message)
                .at(sites, *site, format!("{} does so here", who(*thread)))
                .first_seen(*thread, None, *count);
            finding.notes.push(note);
            finding
        })
    }
}

fn words(misuse: Misuse, array: &str) -> (Severity, String, String) {
    match misuse {
        Misuse::NotGlobal(space) => (
            Severity::Error,
            format!("a thread uses an instruction for global memory on {space} memory"),
            "`__ldg`, its kin and vector atomics take only global addresses".into(),
        ),
        Misuse::AtomicOnLocal => (
            Severity::Warning,
            "a thread applies an atomic to a local variable".into(),
            "atomics are defined only for global and shared memory, and no other thread can see \
             this one's local variables"
                .into(),
        ),
        Misuse::WritesConstant => (
            Severity::Error,
            format!("a thread writes to `{array}`, which is `__constant__`"),
            "reads of it come from a cache that does not see the write; make it `__device__`"
                .into(),
        ),
        Misuse::Underaligned { width, declared, placed } => {
            let (severity, outcome) = if placed < width {
                (
                    Severity::Error,
                    "as the arrays are laid out, a GPU stops with \"misaligned address\"",
                )
            } else {
                (
                    Severity::Warning,
                    "it works only while the array happens to start at such an address",
                )
            };
            (
                severity,
                format!(
                    "a thread moves {width} bytes of `{array}` at once, but it is aligned to only \
                     {declared}"
                ),
                format!("{outcome}; declare `{array}` with `alignas({width})`"),
            )
        }
    }
}
