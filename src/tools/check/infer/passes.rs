//! Whether a kernel is one pass of several, so that it cannot be judged alone.

use std::collections::BTreeSet;

use crate::engine::ptx::Influence;
use crate::tools::check::candidate::Candidate;
use crate::tools::check::source::LaunchSite;

/// The host's variables that one launch reads through, and writes through.
struct Traffic<'a> {
    site: LaunchSite<'a>,
    reads: BTreeSet<&'a str>,
    writes: BTreeSet<&'a str>,
}

impl<'a> Traffic<'a> {
    fn of(kernel: &Candidate<'a>) -> Vec<Traffic<'a>> {
        let Ok(program) = kernel.kernel.program() else { return Vec::new() };
        let pointers =
            || (0..program.facts.params.len()).filter(|&at| program.entry.param_sizes[at] == 8);
        let of_site = |site: LaunchSite<'a>| {
            let through = |test: fn(&Influence) -> bool| {
                let used = pointers().filter(|&at| test(&Influence::of(&program, at)));
                used.filter_map(|at| site.variable(at)).collect()
            };
            let (reads, writes) =
                (through(|it| it.decides_loads()), through(|it| it.decides_stores()));
            Traffic { site, reads, writes }
        };
        kernel.sites().into_iter().map(of_site).collect()
    }

    /// One that only fills an array is no pass. Two with the same arrays are rival versions.
    fn feeds(&self, next: &Traffic<'a>) -> bool {
        let is_rival = &self.reads | &self.writes == &next.reads | &next.writes;
        let is_pass = !self.reads.is_empty() && !is_rival;
        is_pass && self.site.is_beside(&next.site) && !self.writes.is_disjoint(&next.reads)
    }
}

/// Whether the file launches it on what another kernel made, or another on what it made.
pub fn is_chained<'a>(candidate: &Candidate<'a>) -> bool {
    let kernels = candidate.file.kernels();
    let others = kernels.iter().filter(|other| other.kernel.index != candidate.kernel.index);
    let others: Vec<Traffic> = others.flat_map(Traffic::of).collect();
    let is_linked =
        |own: &Traffic<'a>| others.iter().any(|other| own.feeds(other) || other.feeds(own));
    Traffic::of(candidate).iter().any(is_linked)
}
