//! The command itself: files, flags, input, statuses and refusals.

use std::fs;

use serde_json::json;

use crate::support::{Output, command, run};

/// Runs `lab exec` with these words, in a folder that holds these files.
fn exec(files: &[(&str, &str)], words: &str, input: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut lab = command();
    lab.args(["exec", "--device", "sim"]).args(shlex::split(words).unwrap());
    Output::fed(lab.current_dir(folder.path()), input.as_bytes())
}

const MAIN: &str = r#"#include <cstdio>
#include "scale.h"
int main(int, char** argv) {
    int value;
    if (scanf("%d", &value) != 1) return 9;
    printf("%s %d", argv[1], scaled(value));
    fprintf(stderr, "done\n");
}
"#;

const SCALE: &str = r#"#include "scale.h"
template <typename F> __global__ void apply(int* value, F f) { *value = f(*value); }
int scaled(int value) {
    int* shared;
    cudaMallocManaged(&shared, sizeof(int));
    *shared = value;
    apply<<<1, 1>>>(shared, [] __device__(int x) { return x * FACTOR; });
    cudaDeviceSynchronize();
    return *shared;
}
"#;

#[test]
#[ignore = "needs nvcc"]
fn a_program_has_its_own_files_flags_arguments_and_input() {
    let files =
        [("main.cpp", MAIN), ("my $src/scale.cu", SCALE), ("inc/scale.h", "int scaled(int);")];
    let output = exec(
        &files,
        "main.cpp 'my $src/scale.cu' -I inc -D FACTOR=6 --profile --json -- --flag",
        "7",
    );
    let report = &output.json()["runs"][0];
    assert_eq!(output.status, 0);
    assert_eq!([&report["stdout"], &report["stderr"]], ["--flag 42", "done\n"]);
    let launch = &report["launches"][0];
    assert_eq!([&launch["file"], &launch["line"]], [&json!("my $src/scale.cu"), &json!(7)]);
    assert_eq!(launch["counts"]["global_load_requests"], 1);
}

#[test]
#[ignore = "needs nvcc"]
fn a_kernel_may_call_a_function_in_another_file() {
    let main = "#include <cstdio>\n__device__ int second(const int*);\n\
        __global__ void show(int* p) { printf(\"%d\", second(p) * 0 + 5); }\n\
        int main() { int* p; cudaMalloc(&p, 4); show<<<1, 1>>>(p); cudaDeviceSynchronize(); }";
    let other = "\n__device__ int second(const int* p) { return *(volatile int*)(p + 1); }";
    let output = exec(&[("a.cu", main), ("lib/b.cu", other)], "a.cu lib/b.cu --json", "");
    let report = &output.json()["runs"][0];
    assert_eq!(report["stdout"], "5");
    let finding = &report["findings"][0];
    assert_eq!([&finding["kind"], &finding["file"]], ["out-of-bounds", "lib/b.cu"]);
}

#[test]
#[ignore = "needs nvcc"]
fn a_program_that_fails_by_itself_fails_the_run() {
    let output = exec(&[("a.cu", "int main() { return 4; }")], "a.cu", "");
    assert_eq!(output.status, 1);
    assert!(output.stdout.contains("ended with status 4"), "{output:?}");
}

#[test]
#[ignore = "needs nvcc"]
fn a_warning_fails_only_a_strict_run() {
    let line = "exec tests/programs/cases/grid-ceil-of-int-division/buggy.cu --device sim";
    assert!(run(line).success().contains("Passed with 1 warning"));
    assert_eq!(run(&format!("{line} --strict")).status, 1);
}

#[test]
#[ignore = "needs nvcc"]
fn the_last_line_says_what_was_not_checked() {
    let text = "#include <cstdio>\n__global__ void chatter() { printf(\"%1000d\\n\", 0); }\n\
        int main() { cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 4096); chatter<<<1, 32>>>(); \
        cudaDeviceSynchronize(); }";
    let last_words = |output: Output| {
        let (_, last) = output.stdout.rsplit_once("\n\n").unwrap();
        (output.status, last.replace('\n', " "))
    };
    let (status, said) = last_words(exec(&[("a.cu", text)], "a.cu", ""));
    assert!(status == 0 && said.contains("which was dropped"), "{said}");
    let (status, said) = last_words(exec(&[("a.cu", text)], "a.cu --op sum", ""));
    assert!(status == 3 && said.starts_with("Cannot tell"), "{said}");
}

#[test]
#[ignore = "needs nvcc"]
fn a_lost_block_is_found_among_millions() {
    let text = "#include <vector>\n\
        __global__ void sum(const int* x, int n, int* total) { atomicAdd(total, x[blockIdx.x * 256 + threadIdx.x]); }\n\
        int main() { int n = 5000000, *x, *total; std::vector<int> ones(n, 1);\n\
        cudaMalloc(&x, 4 * n); cudaMalloc(&total, 4); cudaMemset(total, 0, 4);\n\
        cudaMemcpy(x, ones.data(), 4 * n, cudaMemcpyDefault); sum<<<n / 256, 256>>>(x, n, total);\n\
        cudaMemcpy(&n, total, 4, cudaMemcpyDefault); }";
    let said = exec(&[("a.cu", text)], "a.cu", "").success();
    assert!(said.contains("warning[dropped-input]: 64 of 5000000"), "{said}");
}

#[test]
#[ignore = "needs nvcc"]
fn what_cannot_be_built_is_refused_by_name() {
    for (text, status, words) in [
        ("__global__ void k() {}", 2, "has no `main`"),
        (
            "void elsewhere(int); int main() { elsewhere(1); }",
            2,
            "nothing defines `elsewhere(int)`",
        ),
        ("int main() { return missing; }", 2, "a.cu:1"),
        ("#include <cuda.h>\nint main() { cuInit(0); }", 3, "driver API (`cuInit`)"),
        ("#include <cufft.h>\nint main() { cufftDestroy(0); }", 3, "cuFFT"),
        ("#include <cufft.h>\nint main() { return missing; }", 2, "a.cu:2"),
    ] {
        let said = exec(&[("a.cu", text)], "a.cu", "").failure(status);
        assert!(said.contains(words) && !said.contains("ld:"), "{said}");
    }
}

#[test]
fn a_missing_file_is_named() {
    assert!(run("exec nowhere.cu").failure(2).contains("nowhere.cu"));
}

#[test]
#[ignore = "needs nvcc and a GPU"]
fn on_gpu_the_same_program_runs_there_too() {
    let file = "tests/programs/cases/managed-read-before-sync/fixed.cu";
    let report = run(&format!("exec {file} --device gpu --json")).json();
    assert_eq!(report["runs"][1]["device"], "gpu");
    assert_eq!(report["runs"][1]["stdout"], report["runs"][0]["stdout"]);
}
