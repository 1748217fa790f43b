//! Whether a kernel is one pass of several, so that it cannot be judged alone.

use crate::engine::ptx::Influence;
use crate::tools::check::candidate::Candidate;
use crate::tools::check::source::LaunchSite;

/// The host's variables that one launch reads through, and writes through.
struct Traffic<'a> {
    site: LaunchSite<'a>,
    reads: Vec<&'a str>,
    writes: Vec<&'a str>,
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
            Traffic {
                site,
                reads: through(|it| it.decides_loads()),
                writes: through(|it| it.decides_stores()),
            }
        };
        kernel.sites().into_iter().map(of_site).collect()
    }

    /// One that only fills an array is no pass. Two with the same arrays are rival versions.
    fn feeds(&self, next: &Traffic) -> bool {
        let arrays = |it: &Traffic<'_>| {
            [&it.reads[..], &it.writes]
                .concat()
                .into_iter()
                .map(str::to_owned)
                .collect::<std::collections::BTreeSet<_>>()
        };
        self.site.is_beside(&next.site)
            && !self.reads.is_empty()
            && arrays(self) != arrays(next)
            && self.writes.iter().any(|array| next.reads.contains(array))
    }
}

/// Whether the file launches it on what another kernel made, or another on what it made.
pub fn is_chained(candidate: &Candidate) -> bool {
    let kernels = candidate.file.kernels();
    let others = kernels.iter().filter(|other| other.kernel.index != candidate.kernel.index);
    let others: Vec<Traffic> = others.flat_map(Traffic::of).collect();
    Traffic::of(candidate)
        .iter()
        .any(|own| others.iter().any(|other| own.feeds(other) || other.feeds(own)))
}
