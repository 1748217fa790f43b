//! Refreshes `tests/ptx/`. Only `lab` knows what it will ask nvcc for, so this runs the tests, with
//! the real nvcc behind their stand-in (`tests/suite/recorded/`), and keeps what they were given.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use anyhow::ensure;
use clap::Parser;
use reduction_lab::compiler::nvcc::{Nvcc, VERSION};

/// The modules of the suite that use the stand-in.
const MODULES: [&str; 4] = ["arrays::", "check::", "verdicts::", "working::"];

/// Record the PTX that the tests lack, and remove what none uses. Run it in the repository's root
#[derive(Parser)]
struct Args {
    /// Run only the tests whose names contain one of these, and remove nothing
    tests: Vec<String>,
    /// Change nothing: compile everything again, and fail if tests/ptx/ differs
    #[arg(long, conflicts_with = "tests")]
    check: bool,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let folder = Path::new("tests/ptx");
    ensure!(folder.is_dir(), "there is no tests/ptx/ here; go to the repository");
    let nvcc = Nvcc::find()?;
    ensure!(nvcc.version()? == VERSION, "the recordings are of nvcc {VERSION}: run `lab setup`");

    let gathered = tempfile::tempdir()?;
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["test", "--test", "suite", "--", "--quiet"]);
    cargo.args(if args.tests.is_empty() {
        MODULES.map(String::from).into()
    } else {
        args.tests.clone()
    });
    cargo.env("STAND_IN_NVCC", nvcc.path()).env("STAND_IN_GIVEN", gathered.path());
    cargo.envs(args.check.then_some(("STAND_IN_AFRESH", "1")));
    let have_passed = cargo.status()?.success();

    let (old, new) = (files(folder)?, files(gathered.path())?);
    ensure!(!new.is_empty(), "no test asked for PTX");
    let is_changed =
        |name: &&OsString| old.get(*name).is_none_or(|text| code(text).ne(code(&new[*name])));
    let changed: Vec<_> = new.keys().filter(is_changed).collect();
    let is_orphan = |name: &&OsString| args.tests.is_empty() && !new.contains_key(*name);
    let orphans: Vec<_> = old.keys().filter(is_orphan).collect();
    if args.check {
        ensure!(
            changed.is_empty() && orphans.is_empty(),
            "nvcc now gives other answers for {changed:?}, and no test uses {orphans:?}: remove \
             them, and run `cargo run --example test-ptx`"
        );
    }
    changed.iter().try_for_each(|name| fs::write(folder.join(name), &new[*name]))?;
    orphans.iter().try_for_each(|name| fs::remove_file(folder.join(name)))?;
    println!("recorded {} of {} files, and removed {}", changed.len(), new.len(), orphans.len());
    ensure!(have_passed, "some tests failed, and may have stopped before asking for all they need");
    Ok(())
}

/// All but the debug information, which depends on the temporary folder and the C++ library.
fn code(ptx: &str) -> impl Iterator<Item = &str> {
    ptx.lines()
        .filter(|line| !matches!(line.split_whitespace().next(), Some(".loc" | ".file" | ".b8")))
}

fn files(folder: &Path) -> io::Result<BTreeMap<OsString, String>> {
    let read = |entry: fs::DirEntry| Ok((entry.file_name(), fs::read_to_string(entry.path())?));
    fs::read_dir(folder)?.map(|entry| read(entry?)).collect()
}
