//! Barriers that not every thread reaches, and masks that name the wrong lanes.
//!
//! Threads may meet at one barrier from different instructions, unless one of those is aligned or
//! they do not all take the same vote. A thread count is there for warps that have different jobs,
//! so with one, alignment binds only the lanes of each warp.

use super::wording::who;
use crate::base::finding::{Finding, Kind, Severity, ThreadId};
use crate::base::words::{counted_as, some_numbers};
use crate::engine::sim::{
    BarrierRelease, Event, Memory, Observer, Site, Sites, Step, Waiters, WarpCollective, lanes,
};

/// Each kind of fault is reported once, since one slip puts every later barrier out of step too.
#[derive(Default)]
pub struct Sync {
    split: Option<Seen<Split>>,
    /// The barrier, and how many threads had exited.
    skipped: Option<Seen<(Site, u32)>>,
    masks: Vec<Seen<WrongMask>>,
    reads_active_mask: bool,
}

struct Seen<T> {
    what: T,
    thread: ThreadId,
    count: u64,
}

/// Threads that meet from instructions which may not be mixed.
struct Split {
    waiters: Vec<Waiters>,
    /// What they break.
    rule: &'static str,
}

struct WrongMask {
    site: Site,
    named: u32,
    /// Lanes that the mask names, but that are busy elsewhere.
    missing: u32,
    /// Lanes that take part, but that the mask leaves out.
    unnamed: u32,
}

impl Observer for Sync {
    #[inline(always)]
    fn observe(&mut self, event: Event, _: &Memory) {
        match event {
            Event::LaunchStarted(program, _) => {
                self.reads_active_mask |= program.facts.reads_active_mask
            }
            Event::BarrierReleased(release) => self.released(release),
            Event::Collective(step, warp_op) if warp_op.named & warp_op.live != step.mask => {
                self.wrong_mask(step, warp_op)
            }
            _ => {}
        }
    }
}

impl Sync {
    fn released(&mut self, release: &BarrierRelease) {
        let thread =
            |thread| ThreadId { launch: release.block.launch, block: release.block.index, thread };
        if let [_, second, ..] = release.waiters
            && let Some(rule) = broken_rule(release)
        {
            self.split
                .get_or_insert_with(|| Seen {
                    what: Split { waiters: release.waiters.to_vec(), rule },
                    thread: thread(second.first),
                    count: 0,
                })
                .count += 1;
        }
        if release.whole_block
            && let (Some(first), [waiters, ..]) = (release.first_exited, release.waiters)
        {
            self.skipped
                .get_or_insert(Seen {
                    what: (waiters.site, release.exited),
                    thread: thread(first),
                    count: 0,
                })
                .count += 1;
        }
    }

    #[cold]
    fn wrong_mask(&mut self, step: &Step, warp_op: &WarpCollective) {
        if let Some(known) = self.masks.iter_mut().find(|known| known.what.site == step.site) {
            known.count += 1;
            return;
        }
        let named = warp_op.named;
        let present = step.mask;
        let what = WrongMask {
            site: step.site,
            named,
            missing: named & warp_op.live & !present,
            unnamed: present & !named,
        };
        let culprit = if what.unnamed != 0 { what.unnamed } else { present };
        self.masks.push(Seen {
            what,
            thread: step.thread(culprit.trailing_zeros() as usize),
            count: 1,
        });
    }

    /// Points to `__activemask()` in the findings that its splitting of a warp could have caused.
    pub fn blame_active_mask(&self, findings: &mut [Finding]) {
        let could_follow = |finding: &&mut Finding| {
            matches!(finding.kind, Kind::WarpSync | Kind::DroppedInput | Kind::RepeatedInput)
        };
        if self.reads_active_mask
            && let Some(finding) = findings.iter_mut().find(could_follow)
        {
            let note = "`__activemask()` names the lanes that happen to be together, which need \
                        not be all that took the branch; get the mask from `__ballot_sync`, before it";
            finding.notes.push(note.into());
        }
    }

    pub fn findings(&self, sites: &Sites) -> Vec<Finding> {
        let barriers = self
            .split
            .as_ref()
            .map(|seen| split(seen, sites))
            .or_else(|| Some(skipped(self.skipped.as_ref()?, sites)));
        barriers.into_iter().chain(wrong_mask(&self.masks, sites)).collect()
    }
}

/// For a barrier that threads wait at from several instructions.
fn broken_rule(
    &BarrierRelease { waiters, whole_block, .. }: &BarrierRelease,
) -> Option<&'static str> {
    let mut aligned = waiters.iter().filter(|these| these.barrier.is_aligned);
    let splits_a_warp = |these: &Waiters| {
        waiters.iter().any(|those| those.site != these.site && those.warps & these.warps != 0)
    };
    let vote = |these: &Waiters| these.barrier.poll.map(|poll| poll.tally);
    if whole_block && aligned.next().is_some() {
        Some("every thread of a block must reach the same `__syncthreads()`")
    } else if aligned.any(splits_a_warp) {
        Some(
            "every lane of a warp must reach the same `bar.sync`; only `barrier.sync` lets them part",
        )
    } else if waiters.iter().any(|these| vote(these) != vote(&waiters[0])) {
        Some("at one barrier, all threads must take the same kind of vote, or none")
    } else {
        None
    }
}

fn split(seen: &Seen<Split>, sites: &Sites) -> Finding {
    let Split { waiters, rule } = &seen.what;
    let label = |waiters: &Waiters| match waiters.count {
        1 => format!("thread {} waits here", waiters.first),
        count => format!("{count} threads, from thread {}, wait here", waiters.first),
    };
    let message = format!("the threads of block {} wait at different barriers", seen.thread.block);
    let mut finding = Finding::error(Kind::BarrierDivergence, message)
        .at(sites, waiters[0].site, label(&waiters[0]))
        .first_seen(seen.thread, None, seen.count);
    for other in &waiters[1..] {
        if !finding.see_also(sites, other.site, label(other)) {
            finding.notes.push(format!(
                "{} reach this line by another path",
                counted_as(other.count.into(), "thread", "threads")
            ));
        }
    }
    finding.notes.push(rule.to_string());
    finding
}

fn skipped(seen: &Seen<(Site, u32)>, sites: &Sites) -> Finding {
    let ((site, exited), block) = (seen.what, seen.thread.block);
    let message = match exited {
        1 => format!("1 thread of block {block} exits without reaching a barrier"),
        _ => format!("{exited} threads of block {block} exit without reaching a barrier"),
    };
    let mut finding = Finding::new(Kind::BarrierDivergence, Severity::Warning, message)
        .at(sites, site, format!("thread {} never comes here", seen.thread.thread))
        .first_seen(seen.thread, None, seen.count);
    finding.notes.push("a barrier does not wait for threads that have exited, so this works until they meet a later one".into());
    finding
}

fn wrong_mask(masks: &[Seen<WrongMask>], sites: &Sites) -> Option<Finding> {
    let (Seen { what, thread, .. }, others) = masks.split_first()?;
    let message = match what.unnamed {
        0 => format!(
            "the mask {:#010x} names lanes that never join in: {}",
            what.named,
            some_numbers(lanes(what.missing))
        ),
        unnamed => format!(
            "the mask {:#010x} leaves out lanes that use it: {}",
            what.named,
            some_numbers(lanes(unnamed))
        ),
    };
    let mut finding = Finding::error(Kind::WarpSync, message)
        .at(sites, what.site, format!("{} gives that mask here", who(*thread)))
        .first_seen(*thread, None, masks.iter().map(|seen| seen.count).sum());
    for other in others {
        finding.see_also(sites, other.what.site, "this mask is wrong too");
    }
    finding.notes.push("a mask must name exactly the lanes that call the function with it".into());
    Some(finding)
}
