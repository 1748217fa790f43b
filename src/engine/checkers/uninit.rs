//! Junk that mattered. Correct kernels load and shuffle junk and then discard it, so it is reported
//! only once it decides a branch or an address, or the host reads it, and always at its source.

use rustc_hash::FxHashSet;

use super::flow::graph::{Junk, Mark, MarkKind};
use super::flow::{Dataflow, JunkUse, UnwrittenRead};
use super::wording::{by_cause, other_names, who};
use crate::base::finding::{ArrayElement, Finding, Kind, Severity};
use crate::base::words::{quoted_list, some_numbers};
use crate::engine::sim::{Site, Sites, Storage};

/// The junk that one instruction brought in from one array.
struct JunkSource<'a> {
    mark: &'a Mark,
    junk: &'a Junk,
    used: JunkUse,
    count: u64,
}

impl JunkSource<'_> {
    fn element(&self) -> Option<&ArrayElement> {
        match self.junk {
            Junk::Unwritten(element, storage) if *storage != Storage::Local => Some(element),
            _ => None,
        }
    }

    /// Slots of several arrays that one thread failed to fill are one cause.
    fn is_like(&self, other: &JunkSource) -> bool {
        match (self.element(), other.element()) {
            (Some(a), Some(b)) => {
                a.array == b.array || (self.mark.thread, a.index) == (other.mark.thread, b.index)
            }
            (None, None) => std::mem::discriminant(self.junk) == std::mem::discriminant(other.junk),
            _ => false,
        }
    }
}

/// Junk that `early_reads` brought in is left to the race that caused it.
pub fn findings(
    flow: &Dataflow,
    early_reads: &FxHashSet<Site>,
    ran_whole: bool,
    sites: &Sites,
) -> Vec<Finding> {
    let mut used = flow.used_junk.clone();
    used.sort_by_key(|&(mark, _)| mark);
    let mut sources: Vec<JunkSource> = Vec::new();
    for (index, used) in used {
        let mark = &flow.graph.marks[index];
        let MarkKind::Junk(junk) = &mark.what else { continue };
        let source = JunkSource { mark, junk, used, count: 1 };
        let array = |source: &JunkSource| source.element().map(|element| element.array.clone());
        match sources
            .iter_mut()
            .find(|known| known.mark.site == mark.site && array(known) == array(&source))
        {
            Some(known) => known.count += 1,
            None if *junk == Junk::Stray || early_reads.contains(&mark.site) => {}
            None => sources.push(source),
        }
    }
    let in_kernels =
        by_cause(sources, JunkSource::is_like).into_iter().map(|cause| in_kernel(&cause, sites));
    let host_reads = if ran_whole { &flow.unwritten_reads[..] } else { &[] };
    in_kernels.chain(host_reads.iter().map(by_host)).collect()
}

fn in_kernel(cause: &[JunkSource], sites: &Sites) -> Finding {
    let first = &cause[0];
    let count = cause.iter().map(|source| source.count).sum();
    let reader = who(first.mark.thread);
    let (kind, message, label) = match first.junk {
        Junk::AbsentLane { lane, is_live } => {
            let why = if *is_live { "is not taking part" } else { "has exited or does not exist" };
            (
                Kind::WarpSync,
                format!("a shuffle reads lane {lane}, which {why}"),
                format!("{reader} gets junk here"),
            )
        }
        _ => {
            let what =
                first.element().map_or("a local variable".into(), |element| format!("`{element}`"));
            (
                Kind::UninitRead,
                format!("{what} is read before anything has written it"),
                format!("{reader} reads it here"),
            )
        }
    };
    let mut finding = Finding::error(kind, message).at(sites, first.mark.site, label).first_seen(
        first.mark.thread,
        first.element(),
        count,
    );
    for other in &cause[1..] {
        let what =
            other.element().map_or("junk".into(), |element| format!("unwritten `{element}`"));
        finding.see_also(
            sites,
            other.mark.site,
            format!("thread {} reads {what} here", other.mark.thread.thread),
        );
    }
    let (site, effect) = match first.used {
        JunkUse::Branch(site) => (site, "decides a branch"),
        JunkUse::Address(site) => (site, "decides an address"),
        JunkUse::Print(site) => (site, "is printed"),
        JunkUse::Host => (Site::HOST, "reaches the result"),
        JunkUse::Left => {
            finding.severity = Severity::Warning;
            (Site::HOST, "has reached global memory, and the run stops before any use of it")
        }
    };
    finding.see_also(sites, site, format!("the junk {effect} here"));
    let others = other_names(cause.iter().filter_map(|source| Some(&source.element()?.array)));
    let elsewhere = if others.is_empty() {
        String::new()
    } else {
        format!(", of {} too", quoted_list(&others))
    };
    let reads =
        if count == 1 { String::new() } else { format!(" ({count} such reads{elsewhere})") };
    finding.notes.push(format!("the junk {effect}{reads}"));
    finding.notes.extend(match first.junk {
        Junk::Unwritten(_, storage) if storage.is_shared() => {
            Some("shared memory starts with whatever an earlier block left in it".into())
        }
        Junk::Unwritten(_, Storage::Buffer) => {
            Some("`cudaMalloc` does not clear memory, though fresh memory is often zero".into())
        }
        _ => None,
    });
    finding
}

fn by_host(UnwrittenRead { array, elements }: &UnwrittenRead) -> Finding {
    let count = elements.len() as u64;
    let first = ArrayElement { array: array.clone(), index: Some(elements[0] as i64) };
    let message = match count {
        1 => format!("the host uses `{first}`, which nothing has written"),
        _ => format!(
            "the host uses {count} elements of `{array}` that nothing has written: {}",
            some_numbers(elements.iter().copied())
        ),
    };
    let notes =
        vec!["`cudaMalloc` does not clear memory, though fresh memory is often zero".into()];
    Finding { count, notes, element: Some(first), ..Finding::error(Kind::UninitRead, message) }
}
