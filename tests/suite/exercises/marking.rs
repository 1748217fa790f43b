//! What a finding costs, and what a student is told of it.

use super::{Desk, edited};

const RIGHT: &str = "__global__ void kernel(const float* in, float* out, int n) {
    __shared__ float total;
    if (threadIdx.x == 0) {
        total = 0;
        for (int i = 0; i < n; i++) total += in[i];
    }
    __syncthreads();
    if (threadIdx.x == 0) *out = total;
}";

/// A class whose results are all right but one, under an exercise of 10 points with these keys.
fn class(keys: &str) -> Desk {
    let desk = Desk::empty();
    desk.write(
        "week/assignment.toml",
        format!(
            "title = 'Sums'\n[[exercises]]\nname = 'sum'\ntitle = ''\ntask = ''\npoints = 10\n\
             op = 'sum'\nlaunch = {{ grid = 1, block = 64 }}\ntrials = [{{ lengths = [5] }}]\n{keys}"
        ),
    );
    desk.write("week/starters/sum.cu", edited(RIGHT, "*out = total", "*out = 0"));
    desk.write("week/solutions/sum.cu", RIGHT);
    let changes = [
        ("clean", "i++", "++i"),
        (
            "error",
            "if (threadIdx.x == 0) *out = total;",
            "*out = total; if (threadIdx.x == 63) out[1] = 0;",
        ),
        ("warned", "__syncthreads();", "if (threadIdx.x > 31) return; __syncthreads();"),
        ("wrong", "int i = 0", "int i = 1"),
    ];
    for (student, from, to) in changes {
        desk.write(&format!("class/{student}/sum.cu"), edited(RIGHT, from, to));
    }
    desk
}

#[test]
#[ignore = "needs nvcc"]
fn the_manifest_says_what_a_finding_costs() {
    for (keys, scores) in [
        ("", [10.0, 0.0, 10.0, 0.0]),
        ("finds = ['barrier-divergence']", [10.0, 0.0, 0.0, 0.0]),
        ("clean_points = 3", [10.0, 7.0, 10.0, 0.0]),
        ("penalties = { out-of-bounds = 4, barrier-divergence = 0.5 }", [10.0, 6.0, 9.5, 0.0]),
        ("penalties = { out-of-bounds = 0, barrier-divergence = 'fail' }", [10.0, 10.0, 0.0, 0.0]),
        ("penalties = { out-of-bounds = 99, dropped-input = 0 }", [10.0, 0.0, 10.0, 0.0]),
    ] {
        let report = class(keys).run("grade class --from week --json").json();
        let sheets = report["workspaces"].as_array().unwrap().iter();
        let got: Vec<_> = sheets.map(|sheet| sheet["score"].as_f64().unwrap()).collect();
        assert_eq!(got, scores, "{keys}");
    }
}

#[test]
#[ignore = "needs nvcc"]
fn each_student_gets_a_file_of_feedback_and_none_is_replaced() {
    let desk = class("penalties = { out-of-bounds = 4 }");
    desk.run("grade class --from week --feedback notes");
    for (student, parts) in [
        ("clean", &["10 of 10"][..]),
        ("error", &["6 of 10", "-4", "error[out-of-bounds]", "lab exercise run sum --trial 1"]),
        ("warned", &["10 of 10", "warning[barrier-divergence]"]),
        ("wrong", &["0 of 10", "error[dropped-input]"]),
    ] {
        let text = desk.read(&format!("notes/{student}.txt"));
        assert!(parts.iter().all(|part| text.contains(part)) && !text.contains('\u{1b}'), "{text}");
    }
    let before = desk.files();
    assert!(desk.run("grade class --from week --feedback notes").failure(2).contains("not empty"));
    assert_eq!(desk.files(), before);
}

#[test]
#[ignore = "needs nvcc"]
fn a_picture_is_of_the_trials_own_launch() {
    let desk = class("");
    let rerun = desk.run("run class/wrong/sum.cu --from week --svg trial.svg");
    assert_eq!(rerun.status, 1);
    assert!(rerun.stdout.contains("1 block of 64 threads"), "{rerun:#?}");
    assert!(desk.read("trial.svg").contains("trial 1"));
    let beyond = desk.run("run class/wrong/sum.cu --from week --block-index 1");
    assert_eq!(beyond.status, 2, "{beyond:#?}");
    assert!(
        desk.run("run class/clean/sum.cu --from week --trial 999").failure(2).contains("no trial")
    );
}
