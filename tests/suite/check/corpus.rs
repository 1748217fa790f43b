//! Correct kernels in many styles draw no finding. Line 1 of each file gives its flags.

use serde_json::Value as Json;

use super::{faults, read, report};
use crate::recorded::run;
use crate::support::project_path;

/// The flags on line 1 of a file.
pub fn flags(name: &str) -> String {
    let source = read(&format!("tests/kernels/{name}.cu"));
    source.lines().next().unwrap().strip_prefix("// lab check").unwrap().to_owned()
}

fn check(name: &str, kernels: usize, other_jobs: &[&str], idle: &[&str]) {
    let line = format!("check tests/kernels/{name}.cu {} --device sim --json", flags(name));
    let found = report(&run(&line), 0);
    assert_eq!(faults(&found), [] as [&Json; 0]);

    let checked = found["kernels"].as_array().unwrap().iter();
    let (valued, others): (Vec<_>, Vec<_>) = checked.partition(|one| one["op"] == found["op"]);
    assert_eq!(valued.len(), kernels, "{:#}", found["skipped"]);
    assert_eq!(others.iter().map(|kernel| &kernel["name"]).collect::<Vec<_>>(), other_jobs);
    let skipped = found["skipped"].as_array().unwrap().iter().map(|kernel| &kernel["name"]);
    assert_eq!(skipped.collect::<Vec<_>>(), [other_jobs, idle].concat(), "{:#}", found["skipped"]);
}

macro_rules! corpus {
    ($($name:ident: $kernels:literal $($other:literal)* $(idle $idle:literal)*,)*) => {
        pub const FILES: &[&str] = &[$(stringify!($name)),*];

        $(
            #[test]
            fn $name() {
                check(stringify!($name), $kernels, &[$($other),*], &[$($idle),*]);
            }
        )*

        #[test]
        fn every_file_has_a_test() {
            let entries = std::fs::read_dir(project_path("tests/kernels")).unwrap();
            let files = entries.filter(|entry| entry.as_ref().unwrap().path().is_file());
            assert_eq!(files.count(), FILES.len());
        }
    };
}

// Each file, and how many of its kernels are held to its operation. Then those that do another job
// and are checked for all but their value, and those that do nothing.
corpus! {
    blas_style: 1 "second_pass",
    bundles: 3,
    calls: 3,
    cas_sum: 1,
    compensated: 3,
    cub_collectives: 4,
    dispatch: 2,
    fixed_shapes: 12,
    generic: 1,
    groups: 4,
    halves: 3,
    histograms: 7,
    image: 4,
    in_place: 3,
    large_tiles: 1,
    last_block: 2,
    letters: 2,
    magnitudes: 1,
    maxima: 5,
    minima: 3,
    no_operation: 5 idle "nothing",
    norm: 1 "finish",
    redux: 1 "hardware_max",
    scoped_atomics: 3,
    seven_steps: 7,
    shuffle_atomic: 1,
    spin_lock: 1,
    variables: 3,
    variances: 4,
    vector_loads: 6,
    warp_styles: 5,
    whole_program: 1 "fill" "scale",
}
