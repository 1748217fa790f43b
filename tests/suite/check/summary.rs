//! What a verdict says about the file's own launch, and about all that was not checked.

use super::{Folder, assert_has, edited, read, report};
use crate::support::{Output, command};

fn last_line(text: &str) -> &str {
    text.lines().last().unwrap()
}

fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_last_line_names_what_was_not_checked() {
    let folder = Folder::recorded(&read("tests/verdicts/row-per-block.cu"));
    assert_eq!(
        last_line(&folder.check("-D ROWS=10").success()),
        "Not checked: the value, for want of --op; the end of `sums`; the host code. \
         To run the host too: lab exec kernel.cu -D ROWS=10"
    );
    let folder = Folder::recorded(&read("tests/verdicts/second-kernel-races.cu"));
    assert_eq!(
        last_line(&folder.check("--op sum").stdout),
        "Not checked: the value of `scan`; the host code."
    );
    let folder = Folder::recorded(&read("tests/verdicts/dim3-fields.cu"));
    assert_has(last_line(&folder.check("--op sum --block 16").success()), "the launch on line");
}

#[test]
fn a_failure_at_a_length_that_the_file_never_uses_says_so() {
    let racy = read("tests/verdicts/race-behind-overrun.cu");
    let text = unwrapped(&Folder::recorded(&racy).check("").stdout);
    assert_has(&text, "Failed at the file's own launch, on line 17: 1024 elements in 4 blocks");
    let [race, overrun] = ["error[data-race]", "error[out-of-bounds]"].map(|it| text.find(it));
    assert!(race.is_some() && race < overrun, "{text}");

    let text = unwrapped(&Folder::recorded(&racy).check("-D 'BARRIER=__syncthreads()'").stdout);
    assert_has(&text, "passes: 1024 elements in 4 blocks. The failure is at a length that");
}

#[test]
fn a_kernel_is_checked_again_only_where_its_code_differs() {
    let same = "__global__ void add(const int* in, int* out, int n) {
        for (int i = 0; i < n; i++) *out += in[i]; }";
    let source = edited(
        &read("tests/verdicts/arch-branch.cu"),
        "__global__",
        &format!("{same}\n__global__"),
    );
    let folder = Folder::recorded(&source);
    folder.write("common.h", read("tests/verdicts/common.h"));
    let found = report(&folder.check("--op sum --json"), 1);
    let kernels = found["kernels"].as_array().unwrap().iter();
    let kernels: Vec<String> = kernels.map(|k| format!("{} {}", k["name"], k["arch"])).collect();
    assert_eq!(kernels, [r#""add" "sm_75""#, r#""sum" "sm_75""#, r#""sum" "sm_80""#]);
    assert_has(found["runs"][2]["case"]["replay"].as_str().unwrap(), "--arch sm_80");
    assert_has(last_line(&folder.check("--op sum --arch 75").success()), "code for other GPUs");
}

#[test]
fn the_output_does_not_depend_on_the_number_of_cores() {
    let on = |cores: &str| {
        let flags = "check kernels/ptx/buggy/tree.ptx --op sum --block 96 --device sim";
        Output::of(command().args(flags.split(' ')).env("RAYON_NUM_THREADS", cores)).stdout
    };
    assert_has(&on("1"), "error[dropped-input]");
    assert_eq!(on("1"), on("7"));
}
