//! Both compilers lead to the same status, and to the same kinds of finding.

use std::collections::BTreeSet;

use rayon::iter::{IntoParallelRefIterator, ParallelIterator};

use super::habits;
use super::jobs::{self, Job};
use crate::verdicts::faults;

#[derive(Debug, PartialEq)]
struct Summary {
    status: i32,
    kinds: BTreeSet<String>,
    asks_for_nvcc: bool,
}

fn summary(compiler: &str, job: &Job) -> Summary {
    let output = job.run(compiler, &["--json"]);
    let report = if output.stdout.is_empty() { Default::default() } else { output.json() };
    Summary {
        status: output.status,
        kinds: faults(&report).into_iter().map(String::from).collect(),
        asks_for_nvcc: output.status == 3
            && (output.stderr + &output.stdout).contains("--compiler nvcc"),
    }
}

/// Where the compilers may differ, though neither passes the file.
const DIFFERENT_REASONS: [&str; 3] = [
    // Only nvcc has an assembler to refuse it. The simulator stops at the same line.
    "bad-assembly.cu",
    // They fuse another product, and the variance cancels to 0 under one and to less under the other.
    "-D MEAN_SQUARE",
    // The carry out of a packed count is seen as an overflow, or as an input counted again.
    "keeps two 16-bit counts",
];

/// Runs each job with each compiler. Of all of them, `lacking` need what only nvcc has.
#[track_caller]
fn hold(jobs: &[Job], lacking: usize) {
    let both = |job| (job, ["nvcc", "clang"].map(|compiler| summary(compiler, job)));
    let outcomes: Vec<_> = jobs.par_iter().map(both).collect();
    let (declined, judged): (Vec<_>, Vec<_>) =
        outcomes.iter().partition(|(_, [_, clang])| clang.asks_for_nvcc);
    let difference = |(job, [nvcc, clang]): &&(&Job, [Summary; 2])| {
        let is_alike = match DIFFERENT_REASONS.iter().any(|sign| job.name().contains(sign)) {
            true => nvcc.status != 0 && clang.status != 0,
            false => nvcc == clang,
        };
        let is_held = is_alike && job.status.is_none_or(|status| status == nvcc.status);
        (!is_held).then(|| format!("{}\n  nvcc:  {nvcc:?}\n  clang: {clang:?}", job.name()))
    };
    let differences: Vec<_> = judged.iter().filter_map(difference).collect();
    assert!(!jobs.is_empty() && differences.is_empty(), "{}", differences.join("\n"));
    let declined: Vec<_> = declined.iter().map(|(job, _)| job.name()).collect();
    assert_eq!(declined.len(), lacking, "{declined:#?}");
}

#[test]
#[ignore = "needs nvcc and clang"]
fn on_every_case() {
    hold(&jobs::cases(), 0);
}

#[test]
#[ignore = "needs nvcc and clang"]
fn on_every_starter_and_solution() {
    hold(&jobs::exercises(), 0);
}

#[test]
#[ignore = "needs nvcc and clang"]
fn on_the_scans_of_the_book() {
    jobs::scans().par_iter().for_each(|(job, kind)| {
        for compiler in ["nvcc", "clang"] {
            let Summary { status, kinds, .. } = summary(compiler, job);
            let expected = (job.status, kind.iter().map(|&kind| kind.to_owned()).collect());
            assert_eq!((Some(status), kinds), expected, "{}, with {compiler}", job.name());
        }
    });
}

#[test]
#[ignore = "needs nvcc and clang"]
fn on_every_verdict_test() {
    // Those that use CUB, cooperative groups or pipelines.
    hold(&jobs::verdicts(), 10);
}

#[test]
#[ignore = "needs nvcc and clang"]
fn on_code_as_students_write_it() {
    // The one with a `uint64_t` of its own.
    hold(&habits::jobs(), 1);
}

#[test]
#[ignore = "needs nvcc and clang"]
fn on_undefined_behaviour() {
    hold(&jobs::undefined_behaviour(), 0);
}

/// nvcc optimises these reads away, and the kernels then fail for what follows from that.
#[test]
#[ignore = "needs nvcc and clang"]
fn on_the_verdict_where_only_clang_keeps_the_cause() {
    for job in ["unset_index", "unwritten_shared"].map(|kernel| jobs::undefined(kernel, 1)) {
        let [nvcc, clang] = ["nvcc", "clang"].map(|compiler| summary(compiler, &job));
        assert_eq!([nvcc.status, clang.status], [1, 1], "{}", job.name());
        assert!(clang.kinds.contains("uninit-read"), "{}: {clang:?}", job.name());
    }
}
