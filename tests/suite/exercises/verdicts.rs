//! Wrong kernels fail, and right ones pass however they are written.

use std::collections::BTreeSet;

use rayon::iter::{IntoParallelIterator, ParallelIterator};
use reduction_lab::base::finding::Kind;
use reduction_lab::compiler::Unit;
use reduction_lab::compiler::nvcc::Nvcc;
use reduction_lab::tools::exercise;
use reduction_lab::tools::exercise::{FailedTrial, Verdict, page, stopwatch, with_kernel};

use super::{Desk, FIRST, edited, named};
use crate::support::snapshot;

fn verdict(name: &str, source: &str) -> Verdict {
    let unit = Unit::from_text(format!("{name}.cu"), source);
    let nvcc = Nvcc::find().unwrap();
    let verdict = with_kernel(named(name), &nvcc, &unit, |runner| runner.judge(&stopwatch()));
    verdict.unwrap().unwrap_or_else(|unbuilt| unbuilt)
}

/// Judges each source, and reports every verdict that `is_expected` rejects.
#[track_caller]
fn hold(sources: Vec<(&str, String)>, is_expected: impl Fn(&str, &Verdict) -> bool + Sync) {
    let surprise = |(name, source): (&str, String)| {
        let verdict = verdict(name, &source);
        let report = format!("{name} is {}:\n{}", verdict.status(), page::details(&verdict));
        (!is_expected(name, &verdict)).then_some(report)
    };
    let surprises: Vec<_> = sources.into_par_iter().filter_map(surprise).collect();
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
}

/// The starter, with some changes.
fn attempt<'a>(name: &'a str, changes: &[(&str, &str)]) -> (&'a str, String) {
    let change = |text: String, &(from, to): &(&str, &str)| edited(&text, from, to);
    (name, changes.iter().fold(named(name).starter(), change))
}

/// The exercises on host code are proved with the command, which confines them.
fn kernels() -> impl Iterator<Item = &'static exercise::Exercise> {
    exercise::all().filter(|one| !one.needs_nvcc())
}

fn has_failed(_: &str, verdict: &Verdict) -> bool {
    matches!(verdict, Verdict::Failed { .. })
}

fn float_sum(body: &str) -> (&'static str, String) {
    (FIRST, format!("__global__ void kernel(const float* in, float* out, int n) {{ {body} }}"))
}

#[test]
#[ignore = "needs nvcc"]
fn every_starter_fails_for_its_intended_reason() {
    let starters = kernels().map(|one| (one.name.as_str(), one.starter()));
    hold(starters.collect(), |name, verdict| {
        let Some(FailedTrial { trial_run, overspent, .. }) = verdict.failures().first() else {
            return false;
        };
        // An exercise that names no finding is about a budget.
        if named(name).kinds().is_empty() {
            return overspent.is_some() && trial_run.run.is_clean();
        }
        // Only the first two are shown, so the reason must be one of those.
        let shown = trial_run.run.findings.iter().take(2);
        shown.map(|finding| finding.kind).any(|kind| named(name).kinds().contains(&kind))
    });
}

#[test]
#[ignore = "needs nvcc"]
fn every_solution_passes_with_no_warning() {
    let mut solutions: Vec<_> =
        kernels().map(|e| (e.name.as_str(), e.solution().unwrap())).collect();
    // A lab's exercises share their solution and their trials.
    let mut seen = BTreeSet::new();
    solutions.retain(|(name, text)| {
        seen.insert((named(name).host(), text.split_once("\n\n").unwrap().1.to_owned()))
    });
    hold(solutions, |_, verdict| matches!(verdict, Verdict::Passed { warned: None, .. }));
}

#[test]
#[ignore = "needs nvcc"]
fn a_constant_or_a_kernel_for_one_length_fails() {
    let solved = |name, from, to| (name, edited(&named(name).solution().unwrap(), from, to));
    let cheats = vec![
        float_sum("if (threadIdx.x == 0) out[blockIdx.x] = 42;"),
        float_sum("if (threadIdx.x == 0) out[blockIdx.x] = in[0];"),
        float_sum(""),
        solved(FIRST, "i < n ?", "i < 2000 ?"),
        solved("uninit-cache", "i < n;", "i < 1000;"),
        solved("uninit-cache", "if (t == 0)", "if (t == 0 && n == 1000)"),
        solved("count-slot", "varout[blockIdx.x] = var[0]", "varout[blockIdx.x] = 2.0"),
        solved("sentinel", "out[blockIdx.x] = slots[0]", "out[blockIdx.x] = 4"),
    ];
    hold(cheats, has_failed);
}

#[test]
#[ignore = "needs nvcc"]
fn half_a_repair_fails() {
    let atomic = "atomicMax(reinterpret_cast<unsigned*>(out), __float_as_uint(best));";
    let by_value = "if (best >= 0) atomicMax((int*)out, __float_as_int(best)); \
                    else atomicMin((unsigned*)out, __float_as_uint(best));";
    let lowest_int = ("identity = INT64_MIN", "identity = INT32_MIN");
    let attempts = vec![
        attempt("max-seeded-with-flt-min", &[("1.17549435e-38f", "-1e30f")]),
        attempt("atomic-max-on-float-bits", &[(atomic, by_value)]),
        attempt("static-array", &[("MAX_THREADS 256", "MAX_THREADS 512")]),
        attempt("exp-underflow", &[("logf(total)", "logf(fmaxf(total, 1e-37f))")]),
        attempt(
            "normaliser-range",
            &[(
                "logf(rsqrtf(powf(TWO_PI, dim) * determinant))",
                "-0.5f * (dim * logf(TWO_PI) + logf(determinant))",
            )],
        ),
        attempt(
            "nan-order",
            &[("a > b ?", "a > b || isnan(a) ?"), ("(b > a)", "(b > a || isnan(b))")],
        ),
        attempt("last-block-without-fence", &[("float total", "__threadfence(); float total")]),
        attempt(
            "total-never-zeroed",
            &[(
                "float acc = 0.0f;",
                "if (blockIdx.x + threadIdx.x == 0) *out = 0; __syncthreads(); float acc = 0.0f;",
            )],
        ),
        ("sentinel", edited(&named("sentinel").solution().unwrap(), lowest_int.0, lowest_int.1)),
    ];
    hold(attempts, has_failed);
}

#[test]
#[ignore = "needs nvcc"]
fn other_correct_solutions_pass() {
    let atomic = "atomicMax(reinterpret_cast<unsigned*>(out), __float_as_uint(best));";
    let swap_loop = "int seen = atomicOr((int*)out, 0), was; do { was = seen; seen = atomicCAS((int*)out, \
                     was, __float_as_int(fmaxf(best, __int_as_float(was)))); } while (seen != was);";
    let shuffle = "v = min(v, __shfl_down_sync(0xffffffffu, v, gap));";
    let guarded_shuffle = "{ int live = min(32, (int)blockDim.x - 32 * warp); \
        int other = __shfl_down_sync(0xffffffffu >> (32 - live), v, gap); \
        if (lane + gap < live) v = min(v, other); }";
    let attempts = vec![
        float_sum(
            "if (threadIdx.x) return; double sum = 0; \
             for (int i = blockIdx.x; i < n; i += gridDim.x) sum += in[i]; out[blockIdx.x] = sum;",
        ),
        attempt("max-seeded-with-flt-min", &[("1.17549435e-38f", "in[0]")]),
        attempt("max-seeded-with-flt-min", &[("1.17549435e-38f", "-INFINITY")]),
        attempt("atomic-max-on-float-bits", &[(atomic, swap_loop)]),
        attempt("shuffle-from-missing-lanes", &[(shuffle, guarded_shuffle)]),
        attempt("static-array", &[("MAX_THREADS 256", "MAX_THREADS 1024")]),
        attempt("count-overflow", &[("+ na * nb * step", "+ (unsigned long long)na * nb * step")]),
        attempt(
            "sentinel",
            &[
                ("in[i] : -1", "in[i] : pad(op, in[0])"),
                (
                    "// pow2 is",
                    "template <class Op> __device__ int64_t pad(Op, int64_t any) { return any; }\n\
             __device__ int64_t pad(Sum, int64_t) { return 0; }\n// pow2 is",
                ),
            ],
        ),
        attempt(
            "total-never-zeroed",
            &[
                ("int i = blockIdx.x * blockDim.x + threadIdx.x", "int i = threadIdx.x % 32"),
                ("i += gridDim.x * blockDim.x", "i += 32"),
                (
                    "if (threadIdx.x % 32 == 0) atomicAdd(out, acc)",
                    "if (blockIdx.x + threadIdx.x == 0) *out = acc",
                ),
            ],
        ),
    ];
    hold(attempts, |_, verdict| verdict.is_pass());
}

const SHUFFLE_UP: &str = "value += __shfl_up_sync(ALL_LANES, value, stride);";
const LEVEL: &str = "if (t >= stride) to[t] = from[t] + from[t - stride];";
const CARRY: &str = "carry += slots[TILE - 1];";

#[test]
#[ignore = "needs nvcc"]
fn half_a_repair_of_a_scan_fails() {
    let add_if = |condition| {
        let shuffle = "int earlier = __shfl_up_sync(ALL_LANES, value, stride);";
        let step = format!("{shuffle} if ({condition}) value += earlier;");
        attempt("warp-scan", &[(SHUFFLE_UP, &step)])
    };
    let level = |rest| attempt("two-buffers", &[(LEVEL, &format!("{LEVEL} {rest}"))]);
    let carry = |step| attempt("short-carry", &[(CARRY, step)]);
    let root = "int total = slots[TILE - 1];";
    let solution = named("short-carry").solution().unwrap();
    let attempts = vec![
        attempt("warp-scan", &[(SHUFFLE_UP, &format!("if (threadIdx.x >= stride) {SHUFFLE_UP}"))]),
        add_if("threadIdx.x > 0"),
        add_if("threadIdx.x > stride"),
        add_if("earlier != value"),
        level("else if (t == 0) to[t] = from[t];"),
        level("else to[t] = i < n ? in[i] : 0;"),
        attempt("two-buffers", &[("from[t] = i", "ping[t] = pong[t] = i")]),
        attempt("two-buffers", &[("from == ping ? pong : ping", "from")]),
        carry("carry += slots[TILE - 1] + in[start + TILE - 1];"),
        carry("if (start + TILE < n) carry = slots[TILE - 1] + in[start + TILE - 1];"),
        carry("if (start + TILE < n) carry += slots[TILE - 1] + in[start + TILE];"),
        ("short-carry", edited(&solution, &format!("{root}\n    __syncthreads();"), root)),
    ];
    hold(attempts, has_failed);
}

#[test]
#[ignore = "needs nvcc"]
fn other_correct_scans_pass() {
    let product = "value += __shfl_up_sync(ALL_LANES, value, stride) * (threadIdx.x >= stride);";
    let butterfly = "int other = __shfl_xor_sync(ALL_LANES, total, stride); total += other; \
                     if (threadIdx.x & stride) value += other;";
    let copy_once = format!("{LEVEL} else if (t >= stride / 2) to[t] = from[t];");
    let in_place = "int earlier = t >= stride ? from[t - stride] : 0; __syncthreads(); \
                    from[t] += earlier;";
    let last_input = "if (start + TILE < n) carry += slots[TILE - 1] + in[start + TILE - 1];";
    let carry_in_root = "{ int total = slots[TILE - 1]; slots[TILE - 1] = carry; carry += total; }";
    let attempts = vec![
        attempt("warp-scan", &[(SHUFFLE_UP, product)]),
        attempt(
            "warp-scan",
            &[(SHUFFLE_UP, butterfly), ("int stride = 1", "int total = value, stride = 1")],
        ),
        attempt("two-buffers", &[(LEVEL, &copy_once)]),
        attempt("two-buffers", &[(LEVEL, in_place), ("from = to;", "")]),
        attempt("short-carry", &[(CARRY, last_input)]),
        attempt(
            "short-carry",
            &[
                (CARRY, ""),
                ("(int* slots)", "(int* slots, int& carry)"),
                ("slots[TILE - 1] = 0;", carry_in_root),
                ("scan_tile(slots)", "scan_tile(slots, carry)"),
                ("carry + slots[k]", "slots[k]"),
            ],
        ),
    ];
    hold(attempts, |_, verdict| verdict.is_pass());
}

#[test]
#[ignore = "needs nvcc"]
fn threads_may_exit_before_a_barrier_where_that_is_not_the_lesson() {
    let (name, source) =
        attempt("early-return", &[("t + gap < live", "t + gap < live && i + gap < len")]);
    let Verdict::Passed { warned: Some(trial_run), .. } = verdict(name, &source) else {
        panic!("{}", page::details(&verdict(name, &source)));
    };
    assert_eq!(trial_run.run.kinds(), [Kind::BarrierDivergence]);
}

#[test]
#[ignore = "needs nvcc"]
fn a_deleted_or_renamed_kernel_fails() {
    let renamed = |name, from| (name, edited(&named(name).solution().unwrap(), from, "void mine("));
    let sources = vec![
        (FIRST, String::new()),
        ("count-slot", String::new()),
        ("sentinel", "__global__ void other() {}".to_owned()),
        (FIRST, "__global__ void kernel(float* out) { *out = 1; }".to_owned()),
        renamed(FIRST, "void kernel("),
        renamed("tree-halving", "void reductionMinAbs("),
    ];
    hold(sources, |_, verdict| matches!(verdict, Verdict::Broken(why) if why.contains("launches")));
}

#[test]
#[ignore = "needs nvcc"]
fn check_shows_the_finding_and_then_the_explanation() {
    let desk = Desk::workspace();
    let failed = desk.run("check");
    assert!(failed.status == 1 && failed.stdout.contains("error[data-race]"), "{failed:#?}");
    assert!(!failed.stdout.contains("What was wrong"));
    snapshot("exercises", "check-starter", &failed.stdout);

    // As Notepad would save it.
    let solution = format!("\u{feff}{}", named(FIRST).solution().unwrap().replace('\n', "\r\n"));
    desk.write("no-barrier-before-tree.cu", &solution);
    let passed = desk.run("check").success();
    assert!(passed.contains("What was wrong") && passed.contains("check uninit-cache"));
    snapshot("exercises", "check-solution", &passed);
    assert_eq!(desk.state(FIRST), "passed");

    desk.write("no-barrier-before-tree.cu", solution + "oops");
    assert_eq!(desk.state(FIRST), "edited");
    let broken = desk.run("check --json");
    assert_eq!((broken.status, &broken.json()["status"]), (1, &"broken".into()));
}
