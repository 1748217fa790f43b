//! Whether a kernel is one pass of several, so that it cannot be judged alone.

use std::collections::BTreeSet;

use crate::engine::ptx::Influence;
use crate::tools::check::candidate::Candidate;
use crate::tools::check::source::LaunchSite;

/// The host's variables that one launch reads through, and writes through.
struct Traffic<'a> {
    /// Where the host function that makes the launch begins.
    function: usize,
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
            Traffic { function: site.approach().function, reads, writes }
        };
        kernel.sites().into_iter().map(of_site).collect()
    }

    /// One that only fills an array is no pass. Two with the same arrays are rival versions.
    fn feeds(&self, next: &Traffic<'a>) -> bool {
        let is_rival = &self.reads | &self.writes == &next.reads | &next.writes;
        let is_pass = !self.reads.is_empty() && !is_rival;
        is_pass && self.function == next.function && !self.writes.is_disjoint(&next.reads)
    }
}

/// Whether the file launches it on what another kernel made, or another on what it made.
pub fn is_chained<'a>(candidate: &Candidate<'a>) -> bool {
    let others: Vec<Traffic> = candidate.others().flat_map(|other| Traffic::of(&other)).collect();
    let is_linked =
        |own: &Traffic<'a>| others.iter().any(|other| own.feeds(other) || other.feeds(own));
    Traffic::of(candidate).iter().any(is_linked)
}
