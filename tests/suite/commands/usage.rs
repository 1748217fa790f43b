//! Mistakes on the command line, pipes and colour.

use std::process::Stdio;

use crate::support::{Output, command, run};

#[test]
fn a_mistake_is_named_with_status_2() {
    for (line, expected) in [
        ("run varaince", "a similar value exists: 'variance'"),
        ("run variance --only count-slto", "a similar value exists: 'count-slot'"),
        ("run variance --only halving", "variance has no defect called `halving`"),
        ("run tree --op maximum", "a similar value exists: 'max'"),
        ("run tree --data rmap", "a similar value exists: 'ramp'"),
        ("run tree --buggy --fixed", "cannot be used with"),
        ("run tree --block 0", "from 1 to 1024"),
        ("run tree --block 1025", "from 1 to 1024"),
        ("run tree --n 0", "empty"),
        ("run tree --n -5", "not negative"),
        ("run tree --n 2.5", "whole number"),
        ("run tree --n 1e12", "past the limit"),
        ("run tree --n 2^999", "past the limit"),
        ("run tree --repeat 0", "--repeat"),
        ("run tree --dim 3", "tree does not take --dim"),
        ("run tree --values 1,x", "--values, number 2: `x` is not a number"),
        ("run reduce --values 1,2.5", "number 2: 2.5 is not a whole number"),
        ("run dot --values 1,2,3", "each element takes 2 numbers"),
        ("run tree --input absent.csv", "cannot read absent.csv"),
        ("run tree --input src", "cannot read src"),
        ("run tree --input -", "standard input: it is empty"),
        ("run tree --column 2", "--input"),
        ("run tree --device gpu --schedule 1", "a GPU chooses its own schedule"),
        ("run likelihood --model Cargo.toml", "Cargo.toml: this is not valid JSON"),
        ("run likelihood --dim 0 --values 1,2", "dim"),
        ("diff dot --only sentinel", "dot has no defect called `sentinel`"),
    ] {
        let output = run(line);
        assert!(output.stdout.is_empty(), "{line}: {}", output.stdout);
        let error = output.failure(2);
        assert!(error.contains(expected), "{line}: {error}");
    }
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(reduction_lab::input::MAX_BYTES + 1).unwrap();
    let error = Output::of(command().args(["run", "tree", "--input"]).arg(file.path())).failure(2);
    assert!(error.contains("larger than 1024 MiB"), "{error}");
}

#[test]
fn with_no_gpu_auto_says_so_in_one_line_and_gpu_is_an_error() {
    let without_gpu = |device: &str| {
        let args = ["run", "tree", "--n", "8", "--device", device];
        Output::of(command().args(args).env("CUDA_VISIBLE_DEVICES", ""))
    };
    let text = without_gpu("auto").success();
    assert_eq!(text.lines().filter(|line| line.contains("Simulator only")).count(), 1, "{text}");
    assert!(without_gpu("gpu").failure(3).contains("--device gpu needs a GPU"));
}

#[test]
fn colour_is_for_terminals_and_yields_to_no_color() {
    let has_colour = |variables: &[&str]| {
        let mut lab = command();
        lab.args(["run", "variance", "--device", "sim"]).env_remove("NO_COLOR");
        Output::of(lab.envs(variables.iter().map(|name| (name, "1")))).success().contains('\x1b')
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&["CLICOLOR_FORCE"]));
    assert!(!has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for line in ["list", "list --json", "diff tree", "completions bash", "run tree --device sim"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            Output::of(command().args(line.split(' ')).stdout(writer).stderr(Stdio::piped()));
        assert_eq!((output.status, output.stderr.as_str()), (0, ""), "{line}");
    }
}

#[test]
fn help_has_examples() {
    for name in ["run", "list", "diff", "completions"] {
        let help = run(&format!("{name} --help")).success();
        assert!(help.contains(&format!("Examples:\n  lab {name} ")), "{help}");
    }
}

#[test]
fn a_closed_pipe_does_not_turn_a_failed_check_into_a_pass() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let line = "check kernels/ptx/buggy/dot.ptx --op dot --device sim";
    let output = Output::of(command().args(line.split(' ')).stdout(writer).stderr(Stdio::piped()));
    assert_eq!((output.status, output.stderr.as_str()), (1, ""));
}

#[test]
fn the_readme_shows_real_output() {
    let printed = run("run variance --buggy --device sim").success();
    let readme = include_str!("../../../README.md");
    assert!(readme.contains(&printed), "README.md should show:\n{printed}");
}
