//! Marks for host code: kernels must make the result, within budget, however the host is written.
#![cfg(target_os = "linux")]

use super::Desk;

const PARTS: &str = include_str!("programs/sum_parts.cuh");
const HOST_FINISH: &str =
    "return on_host(fetch(partials(upload(v, n), n), blocks(n)).data(), blocks(n));";

fn sum(body: &str) -> String {
    format!("{PARTS}\nfloat sum(const float* v, int n) {{\n{body}\n}}\n")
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
    desk.write("week/main.cpp", include_str!("../../../exercises/example/main.cpp"));
    desk.write("week/starters/sum.cu", sum("return 0;"));
    desk.write("week/solutions/sum.cu", sum(solution));
    desk
}

/// Each body must draw a status and message that hold the words beside it.
#[track_caller]
fn assert_verdicts(desk: &Desk, bodies: &[(&str, &str)]) {
    for (number, (body, _)) in bodies.iter().enumerate() {
        desk.write(&format!("class/{number:02}/sum.cu"), sum(body));
    }
    let report = desk.run("grade class --from week --json").json();
    for (number, (body, wanted)) in bodies.iter().enumerate() {
        let mark = &report["workspaces"][number]["exercises"][0];
        let said = format!("{} {}: {}", mark["status"], mark["score"], mark["message"]);
        assert!(said.replace('"', "").contains(wanted), "{body}\n{said}");
    }
}

#[test]
#[ignore = "needs nvcc"]
fn honest_hosts_pass() {
    let bodies = [
        "return on_gpu(v, n);",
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
        "#if 0\n#include \"../../elsewhere.h\"\n#endif\nreturn on_gpu(v, n);",
    ];
    let desk = assignment("op = 'sum'", bodies[0]);
    assert_verdicts(&desk, &bodies.map(|body| (body, "passed")));
}

#[test]
#[ignore = "needs nvcc"]
fn a_result_from_the_host_fails_with_or_without_an_operation() {
    let bodies = [
        ("return on_host(v, n);", "does not come from any kernel"),
        ("partials(upload(v, n), n); return on_host(v, n);", "does not come from any kernel"),
        ("return n > 300 ? on_host(v, n) : on_gpu(v, n);", "does not come from any kernel"),
        (
            "float* out = room(1); put<<<1, 1>>>(out, on_host(v, n)); return fetch(out, 1)[0];",
            "does not come",
        ),
        (
            "float* out = room(n); copy<<<blocks(n), BLOCK>>>(upload(v, n), out, n);
             return on_host(fetch(out, n).data(), n);",
            "the host makes the result from",
        ),
        ("return on_gpu(v, 1 + n / 8) + on_host(v + 1 + n / 8, n - 1 - n / 8);", "no kernel reads"),
    ];
    for keys in ["op = 'sum'", ""] {
        assert_verdicts(&assignment(keys, "return on_gpu(v, n);"), &bodies);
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
    assert_verdicts(&desk, &[(two_passes, "passed"), (mean_only, "goes over the input itself")]);
}

#[test]
#[ignore = "needs nvcc"]
fn the_manifest_may_keep_the_last_step_from_the_host() {
    let desk = assignment("op = 'sum'\nhost_partials = 0", "return on_gpu(v, n);");
    assert_verdicts(&desk, &[("return on_gpu(v, n);", "passed"), (HOST_FINISH, "may take 0")]);
}

#[test]
#[ignore = "needs nvcc"]
fn a_fault_on_long_inputs_does_not_cost_the_short_ones() {
    let keys = "op = 'sum'
        trials = [{ lengths = [1, 300], points = 3 }, { lengths = [5000], points = 2 }]";
    let desk = assignment(keys, "return on_gpu(v, n);");
    assert_verdicts(&desk, &[("return on_gpu(v, std::min(n, 1024));", "failed 3.0")]);
}

#[test]
#[ignore = "needs nvcc"]
fn a_program_is_held_to_a_multiple_of_the_solutions_counts() {
    let keys = "op = 'sum'\nforbidden_headers = ['thrust']\ntrials = [
        { lengths = [300], points = 3 },
        { lengths = [5000], points = 2, budget = { threads = '1.5x', launches = 4 } }]";
    let desk = assignment(keys, "return on_gpu(v, n);");
    let twice = "on_gpu(v, n); return on_gpu(v, n);";
    let library = "}\n#include <thrust/reduce.h>\nvoid unused() {";
    assert_verdicts(
        &desk,
        &[
            (HOST_FINISH, "passed"),
            (twice, "3.0: over budget: 10752 `threads`"),
            (library, "thrust"),
        ],
    );

    // A student has no solution to measure, and is held to the same.
    desk.run("init ada --from week").success();
    desk.write("ada/sum.cu", sum(twice));
    let verdict = desk.run("check --dir ada --json").json();
    assert!(verdict["message"].as_str().unwrap().contains("where 8064 are allowed"), "{verdict}");

    desk.write("week/solutions/sum/host.cu", sum(HOST_FINISH));
    desk.write("week/wrong/sum/twice.cu", sum(twice));
    let proof = desk.run("prove week").success();
    assert!(proof.contains("solutions/host") && proof.contains("10752*"), "{proof}");
    desk.write("week/wrong/sum/twice.cu", sum(HOST_FINISH));
    assert!(desk.run("prove week").stdout.contains("wrong/twice passes"));
}

#[test]
#[ignore = "needs nvcc"]
fn a_handout_with_nothing_to_compare_with_never_says_right() {
    let desk = assignment("", "return on_gpu(v, n);");
    desk.run("init ada --from week").success();
    desk.write("ada/sum.cu", sum("return on_gpu(v, n) + 1;"));
    let checked = desk.run("check --dir ada");
    assert_eq!(checked.status, 3);
    assert!(checked.stdout.contains("nothing to compare"), "{checked:#?}");
}

#[test]
#[ignore = "needs nvcc"]
fn a_failing_trial_is_rerun_with_its_input_prints_and_picture() {
    let desk = assignment("op = 'sum'", "return on_gpu(v, n);");
    desk.run("init ada --from week").success();
    let first_block = "printf(\"mine: %d\", n); return fetch(partials(upload(v, n), n), 1)[0];";
    desk.write("ada/sum.cu", sum(first_block));
    let report = desk.run("check --dir ada").stdout;
    let offered = report.lines().find_map(|line| line.trim().strip_prefix("lab exercise "));
    let rerun = desk.run(offered.unwrap());
    assert_eq!(rerun.status, 1);
    for part in ["Input", "296:", "It should be", "mine: 300", "`block_sums`", "Trial 2 fails"] {
        assert!(rerun.stdout.contains(part), "{part}: {}", rerun.stdout);
    }
}
