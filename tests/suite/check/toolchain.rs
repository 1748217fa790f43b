//! Finding, installing and stopping the compiler, with scripts standing in for nvcc and pip.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::{Folder, assert_has};
use crate::support;
use crate::support::Output;

/// Like nvcc, it works in a child process. The child keeps `heartbeat` growing.
const STUCK: &str = "(while :; do echo >> \"$LAB_DATA/../heartbeat\"; sleep 0.02; done) & wait";

/// Installs an `nvcc` that writes an empty file wherever `-o` says.
const PIP: &str = r#"
[ "$3" = --version ] && exit 0
while [ "$1" != --target ]; do shift; done
bin="$2/nvidia/cu13/bin"
mkdir -p "$bin"
printf '#!/bin/sh\nwhile [ "$1" != -o ]; do shift; done; : > "$2"' > "$bin/nvcc"
chmod +x "$bin/nvcc"
"#;

/// Goes before [`PIP`]. Asked for Zig, it installs one that does as that `nvcc` does.
const PIP_WITH_ZIG: &str = r#"
case "$*" in *ziglang*)
    while [ "$1" != --target ]; do shift; done
    mkdir -p "$2/ziglang"
    printf '#!/bin/sh\nwhile [ "$1" != -o ]; do shift; done; : > "$2"' > "$2/ziglang/zig"
    exec chmod +x "$2/ziglang/zig"
esac
"#;

impl Folder {
    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{body}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The binary, on a machine whose programs are those in `bin`.
    fn isolated(&self, args: &[&str]) -> Command {
        fs::create_dir_all(self.path("tmp")).unwrap();
        let mut command = support::command();
        command.current_dir(self.0.path()).args(args).env_clear();
        command.envs(
            [("PATH", "bin"), ("LAB_DATA", "data"), ("TMPDIR", "tmp")]
                .map(|(name, folder)| (name, self.path(folder))),
        );
        command
    }

    fn listing(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// Sends Ctrl-C's signal once the stuck script is running, and returns the exit status.
    fn interrupt(&self, command: &mut Command) -> Option<i32> {
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        while !self.path("heartbeat").exists() {
            assert!(child.try_wait().unwrap().is_none(), "it ended before the script ran");
            std::thread::sleep(Duration::from_millis(10));
        }
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        child.wait().unwrap().code()
    }

    #[track_caller]
    fn assert_nothing_is_left(&self) {
        let beats = || {
            std::thread::sleep(Duration::from_millis(200));
            fs::metadata(self.path("heartbeat")).unwrap().len()
        };
        assert_eq!(beats(), beats(), "a child process is still running");
        assert_eq!(self.listing("tmp"), [""; 0]);
    }
}

const CHECK: [&str; 4] = ["check", "kernel.cu", "--device", "sim"];

fn with_stuck_compiler() -> Folder {
    let folder = Folder::with("");
    folder.script("bin/nvcc", STUCK);
    fs::create_dir(folder.path("data")).unwrap();
    folder
}

#[test]
fn a_missing_or_broken_compiler_says_what_to_type() {
    let folder = Folder::with("");
    assert_has(
        &Output::of(folder.isolated(&CHECK).env("LAB_NVCC", "absent")).failure(3),
        "lab setup",
    );
    folder.script(
        "bin/nvcc",
        "echo 'nvcc fatal : Failed to preprocess host compiler properties.'; exit 1",
    );
    assert_has(&Output::of(&mut folder.isolated(&CHECK)).failure(3), "install g++");
}

#[test]
fn the_time_limit_stops_the_compiler_and_its_children() {
    let folder = with_stuck_compiler();
    let output = Output::of(folder.isolated(&CHECK).env("LAB_COMPILE_SECONDS", "1"));
    assert_has(&output.failure(3), "the machine is too busy");
    folder.assert_nothing_is_left();

    folder.script("bin/nvcc", "while :; do :; done");
    let output = Output::of(folder.isolated(&CHECK).env("LAB_COMPILE_SECONDS", "1"));
    assert_has(&output.failure(2), "more than 1 s to compile");
}

#[test]
fn ctrl_c_stops_the_compiler_and_its_children() {
    let folder = with_stuck_compiler();
    assert_eq!(folder.interrupt(&mut folder.isolated(&CHECK)), Some(130));
    folder.assert_nothing_is_left();
}

#[test]
fn setup_installs_whole_or_not_at_all() {
    let folder = Folder::with("");
    let setup = || Output::of(&mut folder.isolated(&["setup"]));
    let is_installed = || folder.listing("data").iter().any(|name| name.starts_with("nvcc-13"));
    assert_has(&setup().failure(3), "needs Python");

    folder.script("bin/python3", &format!("{PIP}exit 1"));
    assert_has(&setup().failure(3), "nothing was changed");
    assert!(!is_installed());

    folder.script("bin/python3", &format!("{PIP}{STUCK}"));
    assert_eq!(folder.interrupt(&mut folder.isolated(&["setup"])), Some(130));
    folder.assert_nothing_is_left();
    assert!(!is_installed());

    folder.script("bin/python3", PIP);
    assert_has(&setup().success(), "is installed");
    assert!(is_installed());
    fs::remove_file(folder.path("bin/python3")).unwrap();
    assert_has(&setup().success(), "installed already");
}

/// The compiler that `lab doctor` says is in use.
fn compiler_in_use(doctor: &mut Command) -> String {
    Output::of(doctor).json()["compiler"]["name"].as_str().unwrap_or("none").to_owned()
}

const DOCTOR: [&str; 2] = ["doctor", "--json"];

#[test]
fn setup_installs_clang_where_no_nvcc_works() {
    for nvcc in ["absent", "broken"] {
        let folder = Folder::with("");
        folder.script("bin/python3", &format!("{PIP_WITH_ZIG}[ \"$3\" = --version ]"));
        if nvcc == "broken" {
            folder.script("bin/nvcc", "echo 'no host compiler'; exit 1");
        }
        let said = Output::of(&mut folder.isolated(&["setup"])).success();
        assert_has(&said, "no working nvcc");
        assert_has(&said, "CUB, cooperative groups and `lab exec` need nvcc");
        assert_eq!(compiler_in_use(&mut folder.isolated(&DOCTOR)), "clang", "nvcc is {nvcc}");
    }
}

#[test]
fn a_choice_of_compiler_lasts_unless_the_environment_overrides_it() {
    let folder = Folder::with("");
    folder.script("bin/python3", &format!("{PIP_WITH_ZIG}{PIP}"));
    folder.script(
        "bin/nvcc",
        "[ $1 = --version ] && exec echo ', V12.0'; while [ $1 != -o ]; do shift; done; : > $2",
    );
    let doctor = || folder.isolated(&DOCTOR);
    let with = |name| compiler_in_use(doctor().env("LAB_COMPILER", name));
    assert_has(
        &Output::of(folder.isolated(&CHECK).env("LAB_COMPILER", "clang")).failure(3),
        "lab setup",
    );
    assert_has(
        &Output::of(folder.isolated(&CHECK).env("LAB_COMPILER", "gcc")).failure(2),
        "not `nvcc` or `clang`",
    );

    Output::of(folder.isolated(&["setup"]).env("LAB_COMPILER", "clang")).success();
    assert_eq!([with(""), with("clang")], ["nvcc", "clang"]);
    Output::of(&mut folder.isolated(&["setup", "--compiler", "clang"])).success();
    assert_eq!([with(""), with("nvcc")], ["clang", "nvcc"]);
    assert_eq!(compiler_in_use(doctor().env("LAB_NVCC", "nvcc")), "nvcc");
    Output::of(&mut folder.isolated(&["setup", "--compiler", "nvcc"])).success();
    assert_eq!(with(""), "nvcc");
}

#[test]
fn an_unwritable_folder_names_the_variable_to_set() {
    let folder = with_stuck_compiler();
    let blocked = folder.path("kernel.cu/folder");
    assert_has(
        &Output::of(folder.isolated(&["setup"]).env("LAB_DATA", &blocked)).failure(2),
        "LAB_DATA",
    );
    assert_has(&Output::of(folder.isolated(&CHECK).env("TMPDIR", &blocked)).failure(2), "TMPDIR");
}
