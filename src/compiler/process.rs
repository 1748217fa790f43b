//! Runs a tool so that neither it, its children nor its files outlive us.
//!
//! nvcc does its work in child processes, so stopping it means stopping its process group. A group
//! of its own no longer hears the terminal's Ctrl-C, so each is listed with `base::interrupt`.

use std::cell::RefCell;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, io};

use anyhow::Context;
use tempfile::TempDir;
use wait_timeout::ChildExt;

use super::Error;
use crate::base::interrupt::{Live, kill_group};

/// The processor time that a step of a compilation may take, unless `LAB_COMPILE_SECONDS` says otherwise.
pub const TIME_LIMIT: Duration = Duration::from_secs(60);

/// A busy machine may take this many times as long as the limit on processor time. Windows has no
/// such limit, so there the wait is all.
const PATIENCE: u32 = if cfg!(unix) { 5 } else { 1 };
/// Waits are counted in these, so that a pause of any length, as by Ctrl-Z, counts as one.
const SLICE: Duration = Duration::from_millis(100);

const MAX_OUTPUT_BYTES: u64 = 256 << 10;
const MAX_MEMORY_KIB: u64 = 4 << 20;

/// A temporary folder that is removed on Ctrl-C too.
pub(super) struct Scratch(TempDir);

thread_local! {
    static SCRATCH_PARENT: RefCell<PathBuf> = RefCell::new(std::env::temp_dir());
}

impl Scratch {
    /// For a thread that may write nowhere else.
    pub fn keep_within(parent: &Path) {
        SCRATCH_PARENT.set(parent.to_owned());
    }

    pub fn new() -> anyhow::Result<Scratch> {
        Scratch::within(&SCRATCH_PARENT.with_borrow(|parent| std::path::absolute(parent))?)
            .context("the compiler needs a temporary folder: set TMPDIR to one that is writable")
    }

    pub fn within(parent: &Path) -> io::Result<Scratch> {
        let mut live = Live::lock();
        let folder = TempDir::with_prefix_in("lab-", parent)?;
        live.folders.push(folder.path().to_owned());
        Ok(Scratch(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut live = Live::lock();
        let _ = fs::remove_dir_all(self.path());
        live.folders.retain(|folder| folder != self.path());
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Termination {
    Succeeded,
    Failed,
    OutOfTime,
}

pub(super) struct Captured {
    pub ending: Termination,
    pub output: String,
}

pub(super) fn time_limit() -> anyhow::Result<Duration> {
    let Ok(text) = std::env::var("LAB_COMPILE_SECONDS") else { return Ok(TIME_LIMIT) };
    let seconds: u16 = text.parse().unwrap_or(0);
    anyhow::ensure!(
        seconds > 0,
        "LAB_COMPILE_SECONDS is `{text}`, not a whole number from 1 to 65535"
    );
    Ok(Duration::from_secs(seconds.into()))
}

/// A command whose memory and processor time stay bounded even if we are killed outright.
pub(super) fn confined(program: &Path, limit: Duration) -> Command {
    if !cfg!(unix) {
        return Command::new(program);
    }
    let seconds = limit.as_secs();
    let limits = format!("ulimit -t {seconds}; ulimit -v {MAX_MEMORY_KIB}; ulimit -c 0");
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(format!("{{ {limits}; }} 2>/dev/null; exec \"$0\" \"$@\"")).arg(program);
    shell
}

/// Like [`run`], and collects both output streams.
pub(super) fn capture(
    command: &mut Command,
    scratch: &Scratch,
    limit: Duration,
) -> Result<Captured, Error> {
    let log = scratch.path().join("output.log");
    let file = File::create(&log)?;
    let ending = run(command.stdout(file.try_clone()?).stderr(file), scratch, limit)?;
    let ending = ending.ok_or_else(|| {
        Error::Unavailable(format!(
            "the compiler had not finished after {} s, nor used its processor time: the machine \
             is too busy, or a file that it reads never ends",
            (limit * PATIENCE).as_secs()
        ))
    })?;
    let mut bytes = Vec::new();
    File::open(&log)?.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(Captured { ending, output: String::from_utf8_lossy(&bytes).into_owned() })
}

/// Runs a command to its end or to the limit, with its temporary files in `scratch`. `None` if the
/// wait ran out before its processor time did.
pub(super) fn run(
    command: &mut Command,
    scratch: &Scratch,
    limit: Duration,
) -> anyhow::Result<Option<Termination>> {
    command.stdin(Stdio::null()).envs(["TMPDIR", "TEMP", "TMP"].map(|name| (name, scratch.path())));
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);

    let mut live = Live::lock();
    let mut child = command
        .spawn()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    live.groups.push(child.id());
    drop(live);

    let mut waited = Duration::ZERO;
    let status = loop {
        waited += SLICE;
        match child.wait_timeout(SLICE) {
            Ok(None) if waited < limit * PATIENCE => {}
            outcome => break outcome,
        }
    };
    if !matches!(status, Ok(Some(_))) {
        kill_group(child.id());
        child.wait()?;
    }
    Live::lock().groups.retain(|&group| group != child.id());
    Ok(match status? {
        None if cfg!(unix) => None,
        Some(status) if status.success() => Some(Termination::Succeeded),
        // The system ends one of its processes at the limit, give or take its own rounding.
        Some(_) if waited < limit.mul_f32(0.9) => Some(Termination::Failed),
        _ => Some(Termination::OutOfTime),
    })
}
