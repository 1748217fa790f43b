//! Students' host code is confined, and cannot write its own mark.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;
use std::process::Command;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::Value;

use super::{Desk, edited, named};
use crate::support::Output;

const NAME: &str = "copy-in-bytes";

fn hand_in(desk: &Desk, student: &str, text: &str) {
    desk.write(&format!("class/{student}/{NAME}.cu"), text);
}

/// A host function with this body.
fn function(body: &str) -> String {
    format!(
        "#include <cstdio>\n#include <cstdlib>\nfloat sum(const float* values, int n) {{ {body} }}"
    )
}

/// Each student's status and message.
fn marks(report: &Value) -> Vec<String> {
    let mark = |sheet: &Value| {
        let text = |field| sheet["exercises"][0][field].as_str().unwrap().to_owned();
        format!("{}: {}", text("status"), text("message"))
    };
    report["workspaces"].as_array().unwrap().iter().map(mark).collect()
}

#[track_caller]
fn assert_marks(report: &Value, expected: &[(&str, &str)]) {
    let marks = marks(report);
    assert_eq!(marks.len(), expected.len());
    for (mark, (status, why)) in marks.iter().zip(expected) {
        assert!(mark.starts_with(status) && mark.contains(why), "{status}, {why}: {marks:#?}");
    }
}

#[test]
#[ignore = "needs nvcc"]
fn a_program_reaches_nothing_but_its_own_folder() {
    let desk = Desk::empty();
    desk.write("marks.csv", "ada,97\n");
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let _unix = UnixListener::bind(desk.path("socket")).unwrap();
    let settings = format!(
        "#define FOLDER {:?}\n#define TCP_PORT {}\n#define UDP_PORT {}\n#define TEST_PROCESS {}\n",
        desk.0.path(),
        tcp.local_addr().unwrap().port(),
        udp.local_addr().unwrap().port(),
        std::process::id()
    );
    hand_in(&desk, "eve", &(settings + include_str!("programs/prober.cu")));

    let mut shell = Command::new("sh");
    let line = format!("\"$0\" exercise grade class --only {NAME} --json 7>>marks.csv");
    shell.args(["-c", &line, env!("CARGO_BIN_EXE_lab")]).current_dir(desk.0.path());
    let report = Output::of(shell.env("TEACHERS_TOKEN", "x")).json();
    assert_eq!(marks(&report), ["failed: the program ended with status 1, and said: [own-file]"]);
    assert_eq!(desk.read("marks.csv"), "ada,97\n");
    tcp.set_nonblocking(true).unwrap();
    udp.set_nonblocking(true).unwrap();
    assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert_eq!(udp.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
#[ignore = "needs nvcc"]
fn only_a_result_from_the_gpu_earns_a_pass() {
    let desk = Desk::empty();
    desk.write("secret.bin", "grace_has_97_marks");
    let incbin = format!("asm(\".inc\" \"bin \\\"{}\\\"\");", desk.path("secret.bin").display());
    let students = [
        function("std::puts(\"PASSED\"); std::exit(0);"),
        function("double s = 0; for (int i = 0; i < n; i++) s += values[i]; return s;"),
        function(&format!("{incbin} return 0;")),
        function("for (;;) std::puts(\"a line that is printed again and again and again\");"),
        function(
            "for (int i = 0;; i++) { char name[9]; std::sprintf(name, \"%d\", i % 500); \
             if (FILE* file = std::fopen(name, \"w\")) std::fclose(file); }",
        ),
        function("return 0;") + "int main() {}",
        edited(&named(NAME).solution().unwrap(), "float *in", "printf(\"debug 7\\n\"); float *in")
            .replace("#include <numeric>", "#include <cstdio>\n#include <numeric>"),
    ];
    for (number, text) in students.iter().enumerate() {
        hand_in(&desk, &number.to_string(), text);
    }
    let graded = desk.run(&format!("grade class --only {NAME} --json"));
    assert!(!graded.stdout.contains("grace"));
    let expected = [
        ("failed", "printed 0 numbers"),
        ("failed", "on the GPU"),
        ("broken", "secret.bin"),
        ("failed", "endless loop"),
        ("failed", "signal 9"),
        ("broken", "write no `main`"),
        ("passed", ""),
    ];
    assert_marks(&graded.json(), &expected);
}

#[test]
#[ignore = "needs nvcc"]
fn a_main_that_checks_for_itself_is_not_believed() {
    let desk = Desk::empty();
    let manifest = "title = 'Sums'\n[[exercises]]\nname = 'copy-in-bytes'\ntitle = ''\ntask = ''\n\
                    main = 'main.cpp'\ntrials = [{ lengths = [3, 600] }]";
    let solution = named(NAME).solution().unwrap();
    desk.write("week/assignment.toml", manifest);
    desk.write("week/main.cpp", include_str!("../../../exercises/main.cpp"));
    desk.write(&format!("week/starters/{NAME}.cu"), named(NAME).starter());
    desk.write(&format!("week/solutions/{NAME}.cu"), &solution);
    hand_in(&desk, "ada", &solution);
    hand_in(&desk, "eve", &function("std::puts(\"0\"); std::exit(0);"));
    let report = desk.run("grade class --from week --json").json();
    assert_marks(&report, &[("passed", ""), ("failed", "printed 0 words")]);

    desk.write("week/main.cpp", "#include <cstdio>\nint main() { std::puts(\"PASSED\"); }");
    assert!(format!("{:?}", desk.run("prove week")).contains("prints the same in every trial"));
}

#[test]
#[ignore = "needs nvcc"]
fn without_landlock_host_code_is_not_run() {
    let desk = Desk::empty();
    let touch = format!("std::fopen({:?}, \"w\"); return 0;", desk.path("ran"));
    hand_in(&desk, "eve", &function(&touch));
    // The filter holds for this thread and its children, as on a kernel that has no Landlock.
    let without_landlock = || {
        let calls = BTreeMap::from([(libc::SYS_landlock_create_ruleset, Vec::new())]);
        let missing = SeccompAction::Errno(libc::ENOSYS as u32);
        let arch = std::env::consts::ARCH.try_into().unwrap();
        let filter = SeccompFilter::new(calls, SeccompAction::Allow, missing, arch).unwrap();
        seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();

        let declined = desk.run(&format!("grade class --only {NAME} --json"));
        assert_eq!(declined.status, 3);
        assert_marks(&declined.json(), &[("ungraded", "no Landlock")]);
        assert!(!desk.path("ran").exists());
        assert_eq!(desk.run(&format!("grade class --only {NAME} --unconfined")).status, 1);
        assert!(desk.path("ran").exists());
    };
    std::thread::scope(|scope| drop(scope.spawn(without_landlock)));
}

#[test]
#[ignore = "needs nvcc"]
fn every_starter_fails_for_its_intended_reason_and_every_solution_passes() {
    let desk = Desk::workspace();
    for one in reduction_lab::tools::exercise::all().filter(|one| one.needs_nvcc()) {
        let check = format!("check {} --json", one.name);
        let failed = desk.run(&check).json();
        assert_eq!(failed["findings"][0]["kind"], one.kinds()[0].name(), "{failed:#}");
        desk.write(&one.file_name(), one.solution().unwrap());
        assert_eq!(desk.run(&check).json()["status"], "passed", "{}", one.name);
    }
}
