//! What `lab check` assumes, what flags change, and when it asks instead of accusing.

use super::{Folder, assert_has, edited, kinds, report};
use crate::recorded::run;
use crate::support::snapshot;

const TREE: &str = "\
__global__ void tree(const float* in, float* out, int n) {
    extern __shared__ float cell[];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    cell[t] = i < n ? in[i] : 0.0f;
    __syncthreads();
    for (int gap = blockDim.x / 2; gap > 0; gap /= 2) {
        if (t < gap) cell[t] += cell[t + gap];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = cell[0];
}
";

#[test]
fn a_block_size_is_held_against_a_kernel_only_when_asked_for() {
    let folder = Folder::recorded(TREE);
    let passed = folder.check("--op sum").success();
    assert_has(&passed, "256 threads, a usual size");
    snapshot("cases", "inferred", &passed);

    let failed = folder.check("--op sum --block 96");
    assert_eq!(failed.status, 1);
    assert_has(&failed.stdout, "error[dropped-input]");
    assert_has(&failed.stdout, "smallest failing case found: 3 elements");
    snapshot("cases", "smallest-failing-case", &failed.stdout);
}

#[test]
fn a_tree_written_for_one_block_size_gets_that_size() {
    let folder = Folder::recorded(&edited(TREE, "gap = blockDim.x / 2", "gap = 256"));
    assert_has(&folder.check("--op sum").success(), "512 threads, since it fails with 256");
}

#[test]
fn an_array_that_hints_at_a_failing_size_draws_a_question() {
    let folder = Folder::recorded(&edited(
        TREE,
        "extern __shared__ float cell[]",
        "__shared__ float cell[96]",
    ));
    assert_has(&folder.check("--op sum").failure(2), "--block 96 shows what goes wrong");
}

#[test]
fn flags_are_kept() {
    let folder = Folder::recorded(TREE);
    let found =
        report(&folder.check("--op sum --n 700 --grid 5 --block 128 --shared 600 --json"), 1);
    let case = &found["runs"][0]["case"];
    assert_eq!(
        [&case["n"], &case["grid"][0], &case["block"][0], &case["shared"]],
        [700, 5, 128, 600]
    );
    assert_eq!(kinds(&found), ["dropped-input"]);

    let found = report(&folder.check("--op sum --values 1,2.5,-4 --json"), 0);
    assert_eq!(found["runs"][0]["result"], -0.5);
    assert_has(&folder.check("--op sum --type i64").failure(2), "`in` is a `float const*`");
}

#[test]
fn an_unknown_scalar_draws_a_question_that_args_answers() {
    let source = edited(&edited(TREE, "int n)", "int n, int half)"), "blockDim.x / 2", "half");
    let folder = Folder::recorded(&source);
    assert_has(&folder.check("--op sum").failure(2), "--args half=");
    folder.check("--op sum --args half=128").success();
    folder.check("--op sum --args in,out,n,128").success();
    assert_eq!(folder.check("--op sum --args half=64 --block 256").status, 1);
}

#[test]
fn templates_are_instantiated_as_the_flags_say() {
    let generic = TREE.replace("float", "T").replace("0.0f", "T(0)").replace("blockDim.x", "BLOCK");
    let generic = edited(&generic, "extern __shared__ T cell[]", "__shared__ T cell[BLOCK]");
    let folder = Folder::recorded(&format!("template <class T, int BLOCK>\n{generic}"));
    assert_has(&folder.check("--op sum --type i64 --block 64").success(), "tree<long long, 64>");
    let odd = report(&folder.check("--op sum --kernel 'tree<int, 96>' --json"), 1);
    assert_eq!(kinds(&odd), ["dropped-input"]);
    assert_has(&folder.check("--op sum --kernel bush").failure(2), "the file has tree");
}

#[test]
fn the_wrong_operation_is_pointed_out() {
    let folder = Folder::recorded(TREE);
    let wrong = folder.check("--op max");
    assert_eq!(wrong.status, 1);
    assert_has(&wrong.stdout, "It computes sum correctly");
    assert_has(&folder.check("--op dot").failure(2), "it reads 1 array");
}

#[test]
fn a_constant_is_no_reduction() {
    let source = "__global__ void sum(const int* in, int* out, int n) { *out = 7; }";
    assert_eq!(Folder::recorded(source).check("--op sum").status, 1);
}

#[test]
fn a_total_that_overflows_on_the_users_data_is_the_kernels_fault() {
    let folder = Folder::recorded(&TREE.replace("float", "int").replace("0.0f", "0"));
    let found = report(&folder.check("--op sum --values 2000000000,2000000000 --json"), 1);
    assert_eq!(found["runs"][0]["reference"], 4_000_000_000u64);
    assert_eq!(kinds(&found), ["overflow"]);
}

#[test]
fn a_table_that_the_host_fills_draws_a_question() {
    let source = edited(TREE, "in[i] :", "gain * in[i] :");
    let host = "void set(float x) { cudaMemcpyToSymbol(gain, &x, 4); }";
    let folder = Folder::recorded(&format!("__constant__ float gain;\n{source}{host}"));
    assert_has(&folder.check("--op sum").failure(2), "--args gain=");
    folder.check("--op sum --args gain=1").success();
    assert_eq!(kinds(&report(&folder.check("--op sum --args gain=2 --json"), 1)), ["wrong-result"]);
}

#[test]
fn a_variable_keeps_its_declared_value_and_size() {
    let maximum = |start: &str| {
        Folder::recorded(&format!(
            "__device__ int best = {start};
             __global__ void k(const int* in, int n) {{ for (int i = 0; i < n; i++) atomicMax(&best, in[i]); }}"
        ))
    };
    maximum("-2147483647 - 1").check("--op max").success();
    assert_eq!(kinds(&report(&maximum("0").check("--op max --json"), 1)), ["foreign-value"]);

    let counter = Folder::recorded(
        "__device__ int bins[9];
         __global__ void k(const int* in, int n) { for (int i = 0; i < n; i++) bins[in[i]]++; }",
    );
    assert_has(&counter.check("--op histogram").success(), "9, as many as `bins` has");
    let found = report(&counter.check("--op histogram --bins 10 --json"), 1);
    assert_eq!(kinds(&found)[0], "out-of-bounds");
}

#[test]
fn what_cannot_be_launched_as_meant_is_not_accused() {
    for (source, question) in [
        (
            "__global__ void k(const float* lo, const float* hi, float* out) {
                 for (const float* at = lo + threadIdx.x; at < hi; at += 256) atomicAdd(out, *at); }",
            "--args hi=",
        ),
        (
            "__global__ void k(const float* x, const int* starts, float* out) {
                 for (int i = starts[blockIdx.x] + threadIdx.x; i < starts[blockIdx.x + 1]; i += 256)
                     atomicAdd(out + blockIdx.x, x[i]); }",
            "--args x=",
        ),
        (
            "__global__ void k(float* x, int half) { if (threadIdx.x < half) x[threadIdx.x] += x[threadIdx.x + half]; }",
            "--args half=",
        ),
        (
            &format!(
                "{TREE} void go(float* x, int n) {{
                     cudaFuncSetAttribute(tree, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
                     tree<<<1, 256, 65536>>>(x, x, n); }}"
            ),
            "more than 48 KiB",
        ),
    ] {
        assert_has(&Folder::recorded(source).check("--op sum").failure(2), question);
    }
}

#[test]
fn an_array_of_structs_is_checked_for_memory_errors() {
    let source = "struct Best { float value; int index; };
        __global__ void k(const Best* in, Best* out, int n) {
            Best best = in[0];
            for (int i = 1; i < n; i++) if (in[i].index > best.index) best = in[i];
            *out = best;
        }";
    Folder::recorded(source).check("").success();
    let past_the_end = Folder::recorded(&edited(source, "i < n", "i <= n"));
    assert_eq!(kinds(&report(&past_the_end.check("--json"), 1)), ["out-of-bounds"]);
}

#[test]
fn a_kernel_that_refuses_every_probe_is_judged_once_flags_describe_its_launch() {
    let folder = Folder::recorded(&edited(
        TREE,
        "    int t",
        "    if (gridDim.x != 5) __trap();\n    int t",
    ));
    let flags = "--op sum --n 600 --grid 5 --block 128 --out-len 5 --json";
    let found = report(&folder.check(flags), 0);
    assert_eq!(found["runs"][0]["result"], found["runs"][0]["reference"]);
    assert!(found["runs"][0]["result"].is_number());
}

#[test]
fn an_endless_loop_is_a_finding() {
    let source = edited(TREE, "gap > 0", "gap >= 0");
    assert_eq!(kinds(&report(&Folder::recorded(&source).check("--op sum --json"), 1))[0], "hang");
}

#[test]
fn runaway_recursion_and_null_pointers_are_findings() {
    let folder = Folder::recorded(
        "__device__ __noinline__ int down(const int* in, int i) { return down(in, i) * 3 + down(in, i + 1) + *in; }
         __global__ void runaway(const int* in, int* out, int n) { *out = down(in, n); }
         __device__ int* nowhere;
         __global__ void null(const int* in, int* out, int n) { if (n > 0) *nowhere = *out = *in; }",
    );
    let found = report(&folder.check("--json"), 1);
    assert_eq!(found["kernels"][0]["passed"], false);
    assert_eq!(found["runs"][1]["findings"][0]["kind"], "out-of-bounds");
}

#[test]
fn the_labs_defects_are_found_with_no_help_from_their_hosts() {
    for (flags, kind) in [
        ("dot/uninit-cache.cu --kernel dot_product_kernel1 --op dot --block 256", "uninit-read"),
        ("tree/halving.cu --kernel reductionSum --op sum --block 96", "dropped-input"),
        (
            "tree/guarded-barrier.cu --kernel reductionSum --op sum --block 128",
            "barrier-divergence",
        ),
    ] {
        let line =
            format!("check kernels/defects/{flags} -I kernels/fixed --strict --device sim --json");
        assert!(kinds(&report(&run(&line), 1)).contains(&kind), "{flags}");
    }
}
