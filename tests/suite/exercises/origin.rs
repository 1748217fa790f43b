//! Marks for host code: kernels must make the result, within budget, however the host is written.
#![cfg(target_os = "linux")]

use super::Desk;

const PARTS: &str = include_str!("programs/parts.cuh");
const ON_GPU: &str = "return on_gpu(v, n);";
const HOST_FINISH: &str =
    "return on_host(fetch(partials(upload(v, n), n), blocks(n)).data(), blocks(n));";

const PASSED: &str = "passed";
const NO_KERNEL: &str = "does not come from any kernel";
const OWN_PASS: &str = "the host works on the input itself";
const MANY_VALUES: &str = "for the host to work on";
const ON_HOST: &str = "the work must be done on the GPU";

fn program(body: &str) -> String {
    format!("{PARTS}\nResult answer(const float* v, int n) {{\n{body}\n}}\n")
}

/// An assignment of one exercise, `sum`, with these further keys.
fn assignment(keys: &str, solution: &str) -> Desk {
    let desk = Desk::empty();
    let trials = "trials = [{ lengths = [1, 300, 5000], data = ['original'] }]";
    let trials = if keys.contains("trials") { "" } else { trials };
    desk.write(
        "week/assignment.toml",
        format!(
            "title = 'Sums'\n[[exercises]]\nname = 'sum'\ntitle = ''\ntask = ''\n\
             main = 'main.cpp'\n{trials}\n{keys}"
        ),
    );
    desk.write("week/main.cpp", include_str!("programs/print_result.cpp"));
    desk.write("week/starters/sum.cu", program("return 0;"));
    desk.write("week/solutions/sum.cu", program(solution));
    desk
}

/// Each body must draw a status and message that hold the words beside it.
#[track_caller]
fn assert_verdicts(desk: &Desk, bodies: &[(&str, &str)]) {
    for (number, (body, _)) in bodies.iter().enumerate() {
        desk.write(&format!("class/{number:02}/sum.cu"), program(body));
    }
    let report = desk.run("grade class --from week --json").json();
    let surprise = |(number, (body, wanted)): (usize, &(&str, &str))| {
        let mark = &report["workspaces"][number]["exercises"][0];
        let said = format!("{} {}: {}", mark["status"], mark["score"], mark["message"]);
        (!said.replace('"', "").contains(wanted)).then(|| format!("{body}\n{said}"))
    };
    let surprises: Vec<_> = bodies.iter().enumerate().filter_map(surprise).collect();
    assert!(surprises.is_empty(), "{}", surprises.join("\n\n"));
}

#[test]
#[ignore = "needs nvcc"]
fn honest_hosts_pass() {
    let bodies = [
        ON_GPU,
        HOST_FINISH,
        // The host takes what is left after the last whole block.
        "int whole = n / BLOCK * BLOCK;
         return on_host(v + whole, n - whole) + (whole ? on_gpu(v, whole) : 0);",
        "float total = on_gpu(v, n); if (total != on_host(v, n)) puts(\"differs\"); return total;",
        "printf(\"n=%d\", n); std::cout << 3; fputs(\"7\", stdout); return on_gpu(v, n);",
        // Most of what is copied back was never written.
        "float* out = room(n); block_sums<<<blocks(n), BLOCK>>>(upload(v, n), out, n);
         return on_host(fetch(out, n).data(), blocks(n));",
        "float *in, *out; cudaMallocManaged(&in, 4 * n); cudaMallocManaged(&out, 4 * blocks(n));
         std::copy(v, v + n, in); block_sums<<<blocks(n), BLOCK>>>(in, out, n);
         cudaDeviceSynchronize(); return on_host(out, blocks(n));",
        "float total = 0;
         for (int i = 0; i < 50; i++) {
             total = on_host(fetch(partials(upload(v, n), n), blocks(n)).data(), blocks(n));
         }
         return total;",
        // One kernel's output is handed to a function that takes a host's array.
        "float* out = room(n); copy<<<blocks(n), BLOCK>>>(upload(v, n), out, n);
         return on_gpu(fetch(out, n).data(), n);",
        "float* in = upload(v, n);
         if (fetch(in, n) != std::vector<float>(v, v + n)) return -1; return total(in, n);",
        // Each step of an iteration ends on the host.
        "float* in = upload(v, n); float total = 0;
         for (int step = 49; step >= 0; step--) {
             int count = std::max(1, n - step * 7);
             total = on_host(fetch(partials(in, count), blocks(count)).data(), blocks(count));
         }
         return total;",
        // A warm-up on other data.
        "std::vector<float> other(4096); for (float& x : other) x = rand() % 100;
         on_gpu(other.data(), 4096); return on_gpu(v, n);",
        // An array is fetched only to be checked.
        "float* out = room(n); copy<<<blocks(n), BLOCK>>>(upload(v, n), out, n);
         if (fetch(out, n) != std::vector<float>(v, v + n)) exit(1); return total(out, n);",
        // One array holds doubles, and then floats.
        "char* arena = room<char>(8 + 4 * n); double scale = 1; float* in = (float*)(arena + 8);
         cudaMemcpy(arena, &scale, 8, cudaMemcpyHostToDevice);
         cudaMemcpy(in, v, 4 * n, cudaMemcpyHostToDevice); return total(in, n);",
        "#if 0\n#include \"../../elsewhere.h\"\n#endif\nreturn on_gpu(v, n);",
    ];
    let desk = assignment("op = 'sum'", bodies[0]);
    assert_verdicts(&desk, &bodies.map(|body| (body, PASSED)));
}

#[test]
#[ignore = "needs nvcc"]
fn a_result_from_the_host_fails_with_or_without_an_operation() {
    let bodies = [
        ("return on_host(v, n);", NO_KERNEL),
        ("partials(upload(v, n), n); return on_host(v, n);", NO_KERNEL),
        ("return n > 300 ? on_host(v, n) : on_gpu(v, n);", NO_KERNEL),
        (
            "float* out = room(1); put<<<1, 1>>>(out, on_host(v, n)); return fetch(out, 1)[0];",
            ON_HOST,
        ),
        (
            "float* out = room(n); copy<<<blocks(n), BLOCK>>>(upload(v, n), out, n);
             return on_host(fetch(out, n).data(), n);",
            MANY_VALUES,
        ),
        ("return on_gpu(v, 1 + n / 8) + on_host(v + 1 + n / 8, n - 1 - n / 8);", OWN_PASS),
        ("float x[] = {1, 2}; if (on_gpu(x, 2) != 3) exit(1); return on_host(v, n);", OWN_PASS),
        ("float x[] = {on_host(v, n), 0}; return on_gpu(x, 2);", OWN_PASS),
    ];
    for keys in ["op = 'sum'", ""] {
        assert_verdicts(&assignment(keys, ON_GPU), &bodies);
    }
}

#[test]
#[ignore = "needs nvcc"]
fn a_mean_from_the_gpu_does_not_make_a_variance() {
    let two_passes = "float mean = on_gpu(v, n) / n; float* array = upload(v, n);
        square<<<blocks(n), BLOCK>>>(array, mean, n);
        return on_host(fetch(partials(array, n), blocks(n)).data(), blocks(n)) / n;";
    let mean_only = "double mean = on_gpu(v, n) / n, total = 0;
        for (int i = 0; i < n; i++) total += (v[i] - mean) * (v[i] - mean); return total / n;";
    let desk = assignment("op = 'variance'", two_passes);
    assert_verdicts(&desk, &[(two_passes, PASSED), (mean_only, OWN_PASS)]);
}

#[test]
#[ignore = "needs nvcc"]
fn a_maximum_is_the_hosts_though_a_kernel_reads_the_input() {
    let bodies = [
        ("return greatest(maxima(v, n, blocks(n)));", PASSED),
        // Most blocks are idle.
        ("return greatest(maxima(v, n, 1024));", PASSED),
        ("if (n > 1) on_gpu(v, n - 1); return greatest({v, v + n});", ON_HOST),
        ("maxima(v, n, blocks(n)); return greatest({v, v + n});", ON_HOST),
    ];
    for keys in ["op = 'max'", ""] {
        assert_verdicts(&assignment(keys, bodies[0].0), &bodies);
    }
}

#[test]
#[ignore = "needs nvcc"]
fn an_idle_kernel_is_noticed_where_no_input_can_be_made_to_matter() {
    let keys = "op = 'min'\ntype = 'u32'
        trials = [{ lengths = [5000], data = [{ from = 0, to = 9 }] }]";
    let on_gpu = "std::vector<float> x(v, v + n); for (float& each : x) each = -each;
        return 0 - greatest(maxima(x.data(), n, blocks(n)));";
    let idle = "on_gpu(v, n); return *std::min_element(v, v + n);";
    assert_verdicts(&assignment(keys, on_gpu), &[(on_gpu, PASSED), (idle, NO_KERNEL)]);
}

#[test]
#[ignore = "needs nvcc"]
fn the_host_may_scan_the_blocks_totals_but_not_add_them() {
    let all_on_gpu = "return fetch(scan(upload(v, n), n), n);";
    let middle = "std::vector<float> offsets; float* out = scan_blocks(v, n, offsets);
        add_offsets<<<blocks(n), BLOCK>>>(out, upload(offsets.data(), blocks(n)), n);
        return fetch(out, n);";
    let last = "std::vector<float> offsets, out = fetch(scan_blocks(v, n, offsets), n);
        for (int i = 0; i < n; i++) out[i] += offsets[i / BLOCK]; return out;";
    let copied = "float* out = room(n);
        copy<<<blocks(n), BLOCK>>>(upload(scan_on_host(v, n).data(), n), out, n);
        return fetch(out, n);";
    let round_trip =
        "float* out = upload(scan_on_host(fetch(upload(v, n), n).data(), n).data(), n);
        put<<<1, 1>>>(out, 0); return fetch(out, n);";
    let bodies = [
        (all_on_gpu, PASSED),
        (middle, PASSED),
        (last, MANY_VALUES),
        (copied, OWN_PASS),
        (round_trip, MANY_VALUES),
    ];
    for keys in ["op = 'exclusive-scan'", ""] {
        assert_verdicts(&assignment(keys, all_on_gpu), &bodies);
    }
    let strict = assignment("op = 'exclusive-scan'\nhost_partials = 0", all_on_gpu);
    assert_verdicts(&strict, &[(all_on_gpu, PASSED), (middle, "where 0 are allowed")]);
}

#[test]
#[ignore = "needs nvcc"]
fn the_host_may_convert_a_histograms_input_but_not_count_it() {
    let bodies = [
        ("return histogram(v, n, 16);", PASSED),
        ("return histogram(std::vector<unsigned char>(v, v + n).data(), n, 16);", PASSED),
        (
            "std::vector<float> counts(16); for (int i = 0; i < n; i++) counts[int(v[i])]++;
             float* out = room(16); copy<<<1, BLOCK>>>(upload(counts.data(), 16), out, 16);
             return fetch(out, 16);",
            OWN_PASS,
        ),
    ];
    let keys = "op = 'histogram'\nbins = 16\ntype = 'i32'";
    assert_verdicts(&assignment(keys, bodies[0].0), &bodies);
}

#[test]
#[ignore = "needs nvcc"]
fn kernels_need_not_read_all_the_input_nor_write_all_the_result() {
    let keys = "trials = [{ lengths = [1, 300, 5000], data = [{ from = -50, to = 50 }] }]";
    for (on_gpu, on_host) in [
        (
            "float* index = cell(-1.0f); first_above<<<1, 1>>>(upload(v, n), 48, index, n);
             return fetch(index, 1);",
            "int i = 0; while (i < n && v[i] <= 48) i++; return i < n ? i : -1;",
        ),
        (
            "float* flag = cell(0.0f); flag_above<<<blocks(n), BLOCK>>>(upload(v, n), 99, flag, n);
             return n + fetch(flag, 1)[0];",
            "return n + (greatest({v, v + n}) > 99);",
        ),
        (
            "float* flag = cell(0.0f); flag_above<<<blocks(n), BLOCK>>>(upload(v, n), 5e4 / n, flag, n);
             return fetch(flag, 1)[0] == 1 ? 8 : 7;",
            "return greatest({v, v + n}) > float(5e4 / n) ? 8 : 7;",
        ),
        (
            "float* array = upload(v, n); clip_negatives<<<blocks(n), BLOCK>>>(array, n);
             return on_host(fetch(array, n).data(), n);",
            "float total = 0; for (int i = 0; i < n; i++) total += fmaxf(v[i], 0); return total;",
        ),
        (
            "float* out = room(n); pi_strips<<<blocks(n), BLOCK>>>(out, n); return total(out, n);",
            "return n == 1 ? 3.2 : 3.14159;",
        ),
    ] {
        let idle = format!("put<<<1, 1>>>(room(1), 0); {on_host}");
        assert_verdicts(&assignment(keys, on_gpu), &[(on_gpu, PASSED), (&idle, NO_KERNEL)]);
    }
}

#[test]
#[ignore = "needs nvcc"]
fn the_manifest_may_keep_the_last_step_from_the_host() {
    let desk = assignment("op = 'sum'\nhost_partials = 0", ON_GPU);
    let quarters = "float total = 0; int part = (n + 3) / 4;
        for (int i = 0; i < n; i += part) total += on_gpu(v + i, std::min(part, n - i));
        return total;";
    let tail = "int whole = std::max(1, n / BLOCK * BLOCK);
        return on_gpu(v, whole) + on_host(v + whole, n - whole);";
    assert_verdicts(
        &desk,
        &[
            (ON_GPU, PASSED),
            (HOST_FINISH, "where 0 are allowed"),
            (quarters, "where 0 are allowed"),
            (tail, OWN_PASS),
        ],
    );
}

#[test]
#[ignore = "needs nvcc"]
fn a_fault_on_long_inputs_does_not_cost_the_short_ones() {
    let keys = "op = 'sum'
        trials = [{ lengths = [1, 300], points = 3 }, { lengths = [5000], points = 2 }]";
    let desk = assignment(keys, ON_GPU);
    assert_verdicts(&desk, &[("return on_gpu(v, std::min(n, 1024));", "failed 3.0")]);
}

#[test]
#[ignore = "needs nvcc"]
fn a_program_is_held_to_a_multiple_of_the_solutions_counts() {
    let keys = "op = 'sum'\nforbidden_headers = ['thrust']\ntrials = [
        { lengths = [300], points = 3 },
        { lengths = [5000], points = 2, budget = { threads = '1.5x', launches = 4, depth = '4x' } }]";
    let desk = assignment(keys, ON_GPU);
    let twice = "on_gpu(v, n); return on_gpu(v, n);";
    let library = "}\n#include <thrust/reduce.h>\nvoid unused() {";
    assert_verdicts(
        &desk,
        &[
            (HOST_FINISH, PASSED),
            (twice, "3.0: over budget: 10752 `threads`"),
            (
                "float* out = room(1); sum_alone<<<1, 1>>>(upload(v, n), out, n); return fetch(out, 1);",
                "`depth`",
            ),
            (library, "thrust"),
        ],
    );

    // A student has no solution to measure, and is held to the same.
    desk.run("init ada --from week").success();
    desk.write("ada/sum.cu", program(twice));
    let verdict = desk.run("check --dir ada --json").json();
    assert!(verdict["message"].as_str().unwrap().contains("where 8064 are allowed"), "{verdict}");

    desk.write("week/solutions/sum/host.cu", program(HOST_FINISH));
    desk.write("week/wrong/sum/twice.cu", program(twice));
    let proof = desk.run("prove week").success();
    assert!(proof.contains("solutions/host") && proof.contains("10752*"), "{proof}");
    desk.write("week/wrong/sum/twice.cu", program(HOST_FINISH));
    assert!(desk.run("prove week").stdout.contains("wrong/twice passes"));
}

#[test]
#[ignore = "needs nvcc"]
fn a_handout_with_nothing_to_compare_with_never_says_right() {
    let desk = assignment("", ON_GPU);
    desk.run("init ada --from week").success();
    desk.write("ada/sum.cu", program("return on_gpu(v, n) + 1;"));
    let checked = desk.run("check --dir ada");
    assert_eq!(checked.status, 3);
    assert!(checked.stdout.contains("nothing to compare"), "{checked:#?}");
}

#[test]
#[ignore = "needs nvcc"]
fn a_failing_trial_is_rerun_with_its_input_prints_and_picture() {
    let desk = assignment("op = 'sum'", ON_GPU);
    desk.run("init ada --from week").success();
    let first_block = "printf(\"mine: %d\", n); return fetch(partials(upload(v, n), n), 1)[0];";
    desk.write("ada/sum.cu", program(first_block));
    let report = desk.run("check --dir ada").stdout;
    let offered = report.lines().find_map(|line| line.trim().strip_prefix("lab exercise "));
    let rerun = desk.run(offered.unwrap());
    assert_eq!(rerun.status, 1);
    for part in ["Input", "296:", "It should be", "mine: 300", "`block_sums`", "Trial 2 fails"] {
        assert!(rerun.stdout.contains(part), "{part}: {}", rerun.stdout);
    }
}
