//! Sources as people save them, and errors that point at their lines.

use super::{Folder, assert_has, edited, read, report};
use crate::support::{Output, command, snapshot};

fn racy() -> String {
    read("kernels/cases/no-barrier-before-tree/buggy.cu")
}

#[test]
#[ignore = "needs nvcc"]
fn awkward_paths_and_encodings_change_nothing() {
    let folder = Folder::with(&racy());
    let lines = |name: &str| {
        let quoted = shlex::try_quote(name).unwrap();
        let found = report(&folder.run(&format!("lab check {quoted} --op sum --json")), 1);
        let finding = &found["runs"][0]["findings"][0];
        assert_eq!(finding["file"], name);
        [&finding["kind"], &finding["line"], &finding["related"][0]["line"]].map(Clone::clone)
    };
    let windows = racy().replace("    ", "\t").replace(";\n", "; // é\r\n");
    let utf16 = format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = windows.chars().map(|letter| letter as u8).collect();
    let plain = lines("kernel.cu");
    for (name, bytes) in [
        ("mes données/réduction 1.cu", format!("\u{feff}{windows}").into_bytes()),
        ("$HOME `a`, b;/it's $(x).cu", latin1),
        ("notepad.txt", utf16),
    ] {
        folder.write(name, bytes);
        assert_eq!(lines(name), plain, "{name}");
    }
}

#[test]
#[ignore = "needs nvcc"]
fn findings_name_headers_as_the_user_would() {
    let folder = Folder::with("");
    folder.write("src/main.cu", "#include \"../common/outer.cuh\"\n");
    folder.write("common/outer.cuh", "#include <tree.cuh>\n");
    folder.write("my include/tree.cuh", racy().replace("256", "SIZE"));
    let text = folder.run("lab check src/main.cu --op sum -I 'my include' -D SIZE=64").stdout;
    assert_has(&text, "--> my include/tree.cuh:");
    assert_has(&text, "cell[t] += cell[t + gap]");
}

#[test]
#[ignore = "needs nvcc"]
fn compile_errors_show_the_users_lines() {
    let source = edited(&racy(), "cell[256]", "cell[BLOCK]");
    let errors = Folder::with(&source).check("--op sum").failure(2);
    assert_has(&errors, "kernel.cu:2:");
    assert_has(&errors, "-D BLOCK=VALUE");
    snapshot("cases", "compile-errors", &errors);
}

#[test]
#[ignore = "needs nvcc"]
fn a_header_that_a_kernel_needs_is_named_with_its_package() {
    let source = "\n#include <curand_kernel.h>\n__global__ void k(curandState* state) {}";
    let missing = Folder::with(source).check("").failure(2);
    assert_has(&missing, "kernel.cu:3");
    assert_has(&missing, "`curand_kernel.h` was not found");
    assert_has(&missing, "pip install nvidia-curand");
}

#[test]
#[ignore = "needs nvcc"]
fn host_code_that_needs_a_missing_header_is_left_out() {
    let host = "torch::Tensor sum(torch::Tensor x) { return x; }\nPYBIND11_MODULE(NAME, m) {}\n";
    let folder = Folder::with(&format!("#include \"common.h\"\n{}{host}", racy()));
    folder.write("common.h", "#include <torch/extension.h>\nstatic torch::Tensor cache;\n");
    let found = report(&folder.check("--op sum --json"), 1);
    let plain = report(&Folder::with(&format!("\n{}", racy())).check("--op sum --json"), 1);
    assert_eq!(found["runs"][0]["findings"], plain["runs"][0]["findings"]);
    assert_has(&folder.check("--op sum").stdout, "pip install torch");
}

/// A right sum in seven lines, which no guess would instantiate for 96 threads.
const TEMPLATE: &str = "\
template <int THREADS>
__global__ void total(const int *x, int n, int *sum) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < n) {
        atomicAdd(sum, x[i]);
    }
}
";

/// `KERNEL` stands for [`TEMPLATE`], and `LAUNCH` for a launch of it.
fn check_with(compiler: &str, source: &str) -> Output {
    let launch = "total<96><<<(n + 95) / 96, 96>>>(x, n, sum);";
    let folder = Folder::with(&source.replace("KERNEL", TEMPLATE).replace("LAUNCH", launch));
    folder
        .write("lib/all.h", "#pragma once\n#include \"clock.h\"\n#define BOTH __host__ __device__");
    folder.write("lib/clock.h", "#pragma once\nstruct Clock {\n    LARGE_INTEGER start;\n};");
    let mut lab = command();
    lab.current_dir(folder.0.path()).env("LAB_COMPILER", compiler);
    Output::of(lab.args(["check", "kernel.cu", "--op", "sum", "--device", "sim"]))
}

fn broken_host_code_is_left_out(compiler: &str) {
    let run = |body: &str| format!("KERNEL void run(int *x, int n, int *sum) {{\n{body}\n}}\n");
    let chain: String = (1..20).map(|link| format!("auto a{link} = a{};\n", link - 1)).collect();
    for (source, place) in [
        (run("  cudaThreadSynchronise();\n  LAUNCH"), "kernel.cu:9"),
        (run("  for (Item item : items) {\n    LAUNCH\n  }"), "kernel.cu:9"),
        (run("  n = 4\n  LAUNCH"), "kernel.cu:"),
        (run("  if (n > 0) {\n  LAUNCH"), "kernel.cu:"),
        (run("  LAUNCH\n  }"), "kernel.cu:11"),
        (run("  const int B = 96;\n  total<B><<<blocks, B>>>(x, n, sum);"), "kernel.cu:10"),
        (run(&format!("{chain}LAUNCH")), "kernel.cu:9"),
        (run("  auto f = [] __device__ () {};\n  Sleep(1);\n  LAUNCH"), "kernel.cu:10"),
        (format!("void wait() {{\n  if (true) {{\n}}\n{}", run("  LAUNCH")), "kernel.cu:"),
        (format!("static Logger logger;\n{}", run("  logger.say();\n  LAUNCH")), "kernel.cu:1"),
        (format!("struct Options {{}}\n{}", run("  LAUNCH")), "kernel.cu:"),
        (
            "KERNEL template <int B> void run(int *x) {\n  total<B><<<1, B>>>(x, B, x);\n}\n\
             int main() {\n  do {\n    run<96>(0);\n  } while (more());\n}"
                .into(),
            "kernel.cu:14",
        ),
        ("KERNEL Tensor run(Tensor x) {\n  LAUNCH\n}".into(), "kernel.cu:8"),
        (
            format!(
                "struct Pair {{\n  __device__ int sum() {{ return 0; }}\npublic:\n  void show(Stream to);\n}};\n{}",
                run("  LAUNCH")
            ),
            "kernel.cu:4",
        ),
        (
            format!(
                "#include \"lib/all.h\"\n#include \"lib/clock.h\"\n{}",
                run("  Clock clock;\n  LAUNCH")
            ),
            "lib/clock.h:3",
        ),
    ] {
        let output = check_with(compiler, &source);
        assert_eq!(output.status, 0, "{source}\n{output:#?}");
        let said = output.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_has(&said, "total<96>");
        assert_has(&said, &format!("Host code did not compile, and was left out ({place}"));
    }
}

fn broken_device_code_is_still_an_error(compiler: &str) {
    let host = "void run(int *x, int n, int *sum) {\n  Sleep(1);\n  LAUNCH\n}\n";
    let adding = |addend: &str| edited(TEMPLATE, "x[i]", addend);
    for (source, place) in [
        (adding("y[i]"), "kernel.cu:5"),
        (adding("x[i].first"), "kernel.cu:5"),
        (edited(TEMPLATE, "(i < n) {", "(i < n)"), "kernel.cu:7"),
        (edited(TEMPLATE, "__global__", "_global_"), "kernel.cu:2"),
        (format!("const int SCALE = UNSET;\n{}", adding("SCALE")), "kernel.cu:1"),
        (
            format!("constexpr int one() {{\n  oops();\n  return 1;\n}}\n{}", adding("one()")),
            "kernel.cu:2",
        ),
        ("#include \"lib/all.h\"\nBOTH int one() {\n  oops();\n}\nKERNEL".into(), "kernel.cu:3"),
        ("static_assert(sizeof(int) == 2);\nKERNEL".into(), "kernel.cu:1"),
    ] {
        let output = check_with(compiler, &format!("{source}{host}"));
        assert_eq!(output.status, 2, "{source}\n{output:#?}");
        assert_has(&output.stderr, &format!("--> {place}"));
    }
    let crowded = format!("void wait() {{\n{}}}\n{}", "  Sleep(1);\n".repeat(30), adding("y[i]"));
    assert_has(&check_with(compiler, &(crowded + host)).failure(2), "y[i]");
}

#[test]
#[ignore = "needs nvcc"]
fn only_errors_in_device_code_stop_a_check_under_nvcc() {
    broken_host_code_is_left_out("nvcc");
    broken_device_code_is_still_an_error("nvcc");
}

#[test]
#[ignore = "needs clang"]
fn only_errors_in_device_code_stop_a_check_under_clang() {
    broken_host_code_is_left_out("clang");
    broken_device_code_is_still_an_error("clang");
}

#[test]
#[ignore = "needs nvcc"]
fn host_code_is_never_run_and_nothing_is_written_beside_the_source() {
    let host = "#include <stdio.h>\nstatic FILE* early = fopen(\"ran\", \"w\");\nint main() { fopen(\"ran\", \"w\"); }";
    let folder = Folder::with(&(read("kernels/cases/no-barrier-before-tree/fixed.cu") + host));
    folder.check("--op sum").success();
    assert_eq!(std::fs::read_dir(folder.0.path()).unwrap().count(), 1);
}

#[test]
#[ignore = "needs nvcc"]
fn a_file_with_no_kernel_says_so() {
    assert_has(&Folder::with("int main() {}").check("--op sum").failure(2), "defines no kernel");
}
