//! What clang cannot compile is named, at the user's line.

use std::fs;

use crate::support::{Output, command};

/// Checks the first of some files.
fn check(files: &[(&str, &str)], flags: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut lab = command();
    lab.current_dir(&folder).env("LAB_COMPILER", "clang");
    Output::of(lab.args(["check", files[0].0, "--op", "sum", "--device", "sim"]).args(flags))
}

/// A sum, whose third line is `statement`.
fn sum(opening: &str, statement: &str) -> String {
    format!(
        "{opening}
         __global__ void sum(const float *in, float *out, int n) {{
             {statement}
             int i = blockIdx.x * blockDim.x + threadIdx.x;
             if (i < n) atomicAdd(out, in[i]);
         }}"
    )
}

#[test]
#[ignore = "needs clang"]
fn each_refusal_names_its_cause() {
    let lacks = [
        ("#include <cub/cub.cuh>", "cub::Sum add;", "k.cu:3", "only nvcc has CUB"),
        (
            "#include <cooperative_groups.h>",
            "cooperative_groups::this_thread_block().sync();",
            "k.cu:3",
            "only nvcc has cooperative groups",
        ),
        ("", "*out = (__int128)n * n * n / (n + 1);", "k.cu:3", "the type `i128`"),
        ("", "*out = tgammaf(n);", "k.cu:3", "only for host code"),
        ("#include <cub/cub.cuh>\nusing namespace cub;", "Sum add;", "k.cu:4", "nvcc has CUB"),
        ("#include <cub/cub.cuh>\nusing Add = cub::Sum;", "Add add;", "k.cu:4", "nvcc has CUB"),
        ("#include <cub/cub.cuh>\n#define ADD cub::Sum", "ADD add;", "k.cu:4", "nvcc has CUB"),
        ("", "*out = erfinvf(n);", "k.cu:3", "if CUDA has `erfinvf`"),
        ("", "*out = __vadd4(n, n);", "k.cu:3", "if CUDA has `__vadd4`, it needs nvcc"),
    ];
    let mistakes = [
        ("", "*out = BLOCK;", "k.cu:3:21", "-D BLOCK=VALUE"),
        ("", "*out = -FLT_MAX;", "k.cu:3:22", "add `#include <float.h>`"),
        ("#include <omp.h>", "*ou = 0;", "k.cu:3", "undeclared identifier 'ou'"),
        ("#include \"wb.h\"", "wbLog(n);", "k.cu:3", "`wb.h` was not found"),
        ("", "*out = rand();", "k.cu:3", "rand"),
        ("", "__syncthread();", "k.cu:3", "did you mean '__syncthreads'"),
        ("", "/* é */ *out = 1 1;", "k.cu:3:30", "expected ';'"),
        ("#include <algorithm>", "struct S {} a; std::max(a, a);", "k.cu:3", "found in <cuda>/"),
    ];
    for (refusals, status) in [(&lacks[..], 3), (&mistakes, 2)] {
        for (opening, statement, place, cause) in refusals {
            let said = check(&[("k.cu", &sum(opening, statement))], &[]).failure(status);
            assert!(said.contains(place) && said.contains(cause), "{statement}\n{said}");
        }
    }
}

#[test]
#[ignore = "needs clang"]
fn what_only_nvcc_would_accept_as_it_stands_compiles() {
    let launch = "void run(float *x) { sum << <1, 32 >> > (x, x + 32, 32); }";
    let sources = [
        sum("", "") + launch,
        sum("", "register int narrow[] = {threadIdx.x};"),
        sum("", "n = std::min(n, std::numeric_limits<int>::max());"),
        sum("typedef unsigned long long uint64_t;", "n = uint64_t(n);"),
        sum("", "n = __reduce_max_sync(~0u, n);"),
        sum("template <typename T> concept Small = sizeof(T) < 8;", "static_assert(Small<int>);"),
    ];
    for source in sources {
        check(&[("k.cu", &source)], &[]).success();
    }
}

#[test]
#[ignore = "needs clang"]
fn a_finding_in_a_header_is_shown_there_with_its_caller() {
    let source = sum("#include \"add.cuh\"", "add(out, 0);");
    let header = "// Not atomic.\n__device__ void add(float *to, float x) { *to += x; }\n";
    let files = [("my work/k.cu", source.as_str()), ("libs/add.cuh", header)];
    let shown = check(&files, &["-I", "libs"]).stdout;
    for expected in ["data-race", "libs/add.cuh:2", "my work/k.cu:3", "called from here"] {
        assert!(shown.contains(expected), "{expected}: {shown}");
    }
}
