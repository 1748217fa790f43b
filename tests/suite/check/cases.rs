//! The classic faults in `kernels/cases/`: each is named at its line, and its fixed twin is clean.

use serde_json::Value as Json;

use super::{faults, read, report};
use crate::recorded::run;
use crate::support::snapshot;

/// Findings that concern the result as a whole.
const PLACELESS: [&str; 3] = ["wrong-result", "dropped-input", "foreign-value"];

/// The case's own launch. The data is left to the search.
pub fn command(name: &str, case: &Json, variant: &str) -> String {
    let flags = [
        ("op", "op"),
        ("n", "n"),
        ("grid", "grid"),
        ("block", "block"),
        ("shared", "shared_bytes"),
        ("out-len", "out_len"),
        ("out-init", "out_init"),
    ];
    let flags = flags.map(|(flag, key)| {
        let value = case.get(format!("{key}_{variant}")).unwrap_or(&case[key]);
        format!("--{flag}={}", value.to_string().trim_matches('"'))
    });
    format!("check kernels/cases/{name}/{variant}.cu {} --device sim", flags.join(" "))
}

pub fn case(name: &str) -> Json {
    serde_json::from_str(&read(&format!("kernels/cases/{name}/case.json"))).unwrap()
}

fn check(name: &str) {
    let case = case(name);
    let is_listed = |key: &str, value: &Json| case[key].as_array().unwrap().contains(value);

    let buggy = command(name, &case, "buggy");
    let found = report(&run(&format!("{buggy} --json")), 1);
    let is_named = faults(&found).into_iter().any(|finding| {
        let mut places = finding["related"].as_array().unwrap().iter().chain([finding]);
        is_listed("expect", &finding["kind"])
            && (PLACELESS.contains(&finding["kind"].as_str().unwrap())
                || places.any(|place| is_listed("lines", &place["line"])))
    });
    assert!(is_named, "{found:#}");
    snapshot("cases", name, &run(&buggy).stdout);

    let fixed = report(&run(&format!("{} --json", command(name, &case, "fixed"))), 0);
    assert_eq!(faults(&fixed), [] as [&Json; 0]);
}

macro_rules! cases {
    ($($name:ident)*) => {
        $(
            #[test]
            fn $name() {
                check(&stringify!($name).replace('_', "-"));
            }
        )*

        #[test]
        fn every_case_has_a_test() {
            let folders = std::fs::read_dir(crate::support::project_path("kernels/cases")).unwrap();
            assert_eq!(folders.count(), [$(stringify!($name)),*].len());
        }
    };
}

cases! {
    atomic_max_on_float_bits
    barrier_inside_bounds_check
    block_not_power_of_two
    dynamic_shared_in_elements
    histogram_counts_before_clear
    last_block_without_fence
    max_seeded_with_flt_min
    no_barrier_before_tree
    partials_narrowed_to_int
    plain_add_to_total
    product_readded_each_level
    shuffle_from_missing_lanes
    total_never_zeroed
    volatile_last_warp
}
