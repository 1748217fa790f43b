//! Confines a learner's program. It starts as `lab confine PROGRAM`, which gives up what follows and
//! then becomes the program.
//!
//! | What | By |
//! |---|---|
//! | Any file but the program, the system's libraries and its own scratch folder | Landlock |
//! | Sockets, processes, threads, signals to others, and changes to a file's mode or owner | seccomp |
//! | Memory, processor time, the size of a file and the number open | Resource limits |
//!
//! Landlock alone would not do. It covers TCP from Linux 6.7, signals from 6.12, named Unix sockets
//! from 7.1 and UDP from 7.2, and never `chmod`. A list of the system calls allowed covers them all.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{OnceLock, mpsc};
use std::time::Duration;
use std::{env, fs, io, thread};

use anyhow::{Context, anyhow, ensure};
use rustix::process::{
    Pid, PidfdFlags, Resource, Rlimit, Signal, getrlimit, pidfd_open, pidfd_send_signal, setrlimit,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};
use tempfile::TempDir;

use crate::compiler::sealed::access::{Enforcement, FileAccess};
use crate::tools::exec::{ProgramEnd, ProgramRun, START_ADVICE, Spawner};

const LIMITS: [(Resource, u64); 5] = [
    (Resource::As, 2 << 30),
    (Resource::Cpu, 30),
    (Resource::Fsize, 4 << 20),
    (Resource::Nofile, 32),
    (Resource::Core, 0),
];

/// No resource limit counts a folder's files, so a watcher does.
const MAX_FILES: usize = 16;
const WATCH_INTERVAL: Duration = Duration::from_millis(20);

/// The standard streams, and the two that `exec` adds.
const OWN_FDS: i32 = 5;

/// A folder that `lab confine` removes once it has set the limits. The program cannot put it back.
const NOT_STARTED: &str = "not-started";

/// The status with which the dynamic loader gives up, and so does `lab confine`.
const CANNOT_START: i32 = 127;

/// From `fcntl.h`. The `libc` crate lacks the first, and under musl has another value for the second.
const F_SETSIG: i32 = 10;
const ACCESS_MODE: i32 = 3;

/// Calls that reach nothing outside the process but through Landlock or a file that is open.
#[rustfmt::skip]
const HARMLESS: &[i64] = {
    use libc::*;
    &[
        SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_lseek, SYS_close,
        SYS_dup, SYS_dup3, SYS_fstat, SYS_newfstatat, SYS_faccessat, SYS_getcwd, SYS_getdents64,
        SYS_unlinkat, SYS_ftruncate, SYS_ppoll, SYS_sendto, SYS_recvfrom, SYS_brk, SYS_mmap,
        SYS_munmap, SYS_mremap, SYS_mprotect, SYS_mincore, SYS_rt_sigaction, SYS_rt_sigprocmask,
        SYS_rt_sigreturn, SYS_sigaltstack, SYS_restart_syscall, SYS_futex, SYS_sched_yield,
        SYS_sched_getaffinity, SYS_nanosleep, SYS_clock_nanosleep, SYS_clock_gettime,
        SYS_clock_getres, SYS_gettimeofday, SYS_times, SYS_getrusage, SYS_getpid, SYS_gettid,
        SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getrandom, SYS_uname, SYS_sysinfo,
        SYS_setsid, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_execve, SYS_exit,
        SYS_exit_group,
    ]
};

#[cfg(target_arch = "x86_64")]
const HARMLESS_HERE: &[i64] = {
    use libc::*;
    &[SYS_arch_prctl, SYS_access, SYS_dup2, SYS_poll, SYS_time, SYS_unlink, SYS_stat]
};
#[cfg(not(target_arch = "x86_64"))]
const HARMLESS_HERE: &[i64] = &[];

/// One run's scratch folder, and how to start the program in it.
pub struct Sandbox {
    scratch: TempDir,
    /// `None` where the system cannot confine, and the code is trusted.
    lab: Option<PathBuf>,
    process: OnceLock<OwnedFd>,
}

impl Sandbox {
    pub fn beside(program: &Path, is_confined: bool) -> io::Result<Sandbox> {
        let scratch = TempDir::new_in(program.parent().unwrap_or(program))?;
        let lab = is_confined.then(env::current_exe).transpose()?;
        if is_confined {
            fs::create_dir(scratch.path().join(NOT_STARTED))?;
        }
        Ok(Sandbox { scratch, lab, process: OnceLock::new() })
    }

    /// Kills the program if it makes too many files during `work`.
    pub fn watching<T>(&self, work: impl FnOnce() -> T) -> T {
        let (working, ended) = mpsc::channel::<Infallible>();
        let watch = move || {
            while ended.recv_timeout(WATCH_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
                if let Some(process) = self.process.get().filter(|_| self.has_too_many_files()) {
                    // A failure means that it has ended already.
                    let _ = pidfd_send_signal(process, Signal::KILL);
                }
            }
        };
        thread::scope(|scope| {
            scope.spawn(watch);
            let _working = working;
            work()
        })
    }

    /// A program must not be blamed if it never started, or was killed from outside.
    pub fn check_end(&self, run: &ProgramRun) -> anyhow::Result<()> {
        let has_started = !self.scratch.path().join(NOT_STARTED).is_dir()
            && run.end != ProgramEnd::Exited(CANNOT_START);
        ensure!(
            has_started || matches!(run.end, ProgramEnd::Stopped(_)),
            "{}",
            String::from_utf8_lossy(&run.printed.stderr).trim()
        );
        ensure!(
            run.end != ProgramEnd::Killed(libc::SIGKILL) || self.has_too_many_files(),
            "it was killed, as when memory runs out"
        );
        Ok(())
    }

    fn has_too_many_files(&self) -> bool {
        fs::read_dir(self.scratch.path()).into_iter().flatten().nth(MAX_FILES).is_some()
    }
}

impl Spawner for Sandbox {
    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(self.lab.as_deref().unwrap_or(program));
        if self.lab.is_some() {
            command.arg("confine").arg(program);
        }
        let libraries = env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path));
        command.env_clear().envs(libraries).current_dir(self.scratch.path());
        command
    }

    fn spawn(&self, mut command: Command) -> io::Result<Child> {
        let child = command.spawn()?;
        if let Ok(process) = pidfd_open(Pid::from_child(&child), PidfdFlags::empty()) {
            self.process.get_or_init(|| process);
        }
        Ok(child)
    }
}

/// Whether this system can confine a program, and if not, why.
pub fn probe() -> Result<(), String> {
    static OUTCOME: OnceLock<Result<(), String>> = OnceLock::new();
    let attempt = || {
        let here = Path::new("/dev/null");
        restrict_files(here, here)?;
        let nothing = BTreeMap::from([(libc::SYS_socket, Vec::new())]);
        let refuse = SeccompAction::Errno(libc::ENOSYS as u32);
        restrict_calls(nothing, SeccompAction::Allow, refuse)
    };
    let on_spare_thread = || match thread::spawn(attempt).join() {
        Ok(outcome) => outcome.map_err(|error| format!("{error:#}")),
        Err(_) => Err("the attempt failed".to_owned()),
    };
    OUTCOME.get_or_init(on_spare_thread).clone()
}

/// Confines this process, with the current folder as its scratch folder, and makes it `program`.
pub fn become_confined(program: &Path, arguments: &[OsString]) -> anyhow::Result<Infallible> {
    // Whatever a shell or a CI runner left open for `lab` is kept from the program.
    close_fds::set_fds_cloexec(OWN_FDS, &[]);
    ensure!(Path::new(NOT_STARTED).is_dir(), "only `lab exercise` starts this command");
    for (resource, most) in LIMITS {
        let most = Some(getrlimit(resource).maximum.map_or(most, |own| own.min(most)));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    restrict_files(program, Path::new("."))?;
    let calls = allowed_calls()?;
    fs::remove_dir(NOT_STARTED)?;
    // The C library tries an older call, or does without, where it is told that there is no such call.
    restrict_calls(calls, SeccompAction::Errno(libc::ENOSYS as u32), SeccompAction::Allow)?;
    let error = Command::new(program).args(arguments).exec();
    eprintln!("{}: {error}; {START_ADVICE}", program.display());
    std::process::exit(CANNOT_START)
}

fn restrict_files(program: &Path, scratch: &Path) -> anyhow::Result<()> {
    match FileAccess::for_program(program, scratch).restrict_thread()? {
        Enforcement::Enforced => Ok(()),
        Enforcement::Unavailable => {
            Err(anyhow!("it has no Landlock, which needs Linux 5.13 or later, with it switched on"))
        }
    }
}

fn restrict_calls(
    listed: BTreeMap<i64, Vec<SeccompRule>>,
    if_unlisted: SeccompAction,
    if_listed: SeccompAction,
) -> anyhow::Result<()> {
    let filter = SeccompFilter::new(listed, if_unlisted, if_listed, env::consts::ARCH.try_into()?)?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?).context("it has no seccomp filters")
}

/// Each call, and the arguments with which it is allowed. With no rules, any are.
fn allowed_calls() -> anyhow::Result<BTreeMap<i64, Vec<SeccompRule>>> {
    use SeccompCmpArgLen::{Dword, Qword};
    let is = |argument, value: i32| {
        SeccompCondition::new(argument, Dword, SeccompCmpOp::Eq, u64::from(value as u32))
    };
    let has = |argument, mask: i32, value: i32| {
        SeccompCondition::new(argument, Dword, SeccompCmpOp::MaskedEq(mask as u64), value as u64)
    };
    let own = std::process::id() as i32;
    let plain_commands = [libc::F_GETFD, libc::F_SETFD, libc::F_GETFL, libc::F_SETFL, F_SETSIG];
    let mut conditional = vec![
        // Before Linux 6.2, Landlock lets a file that may only be read be emptied as it is opened.
        (libc::SYS_openat, vec![has(2, libc::O_TRUNC, 0)?]),
        (libc::SYS_openat, vec![has(2, ACCESS_MODE, libc::O_WRONLY)?]),
        (libc::SYS_openat, vec![has(2, ACCESS_MODE, libc::O_RDWR)?]),
        // A file's owner gets its signals, so that must be the program's own group.
        (libc::SYS_fcntl, vec![is(1, libc::F_SETOWN)?, is(2, -own)?]),
        (libc::SYS_tgkill, vec![is(0, own)?]),
        (libc::SYS_ioctl, vec![is(1, libc::TCGETS as i32)?]),
        (libc::SYS_madvise, vec![is(2, libc::MADV_DONTNEED)?]),
        // To read a limit, and not to set one: root could raise it.
        (libc::SYS_prlimit64, vec![SeccompCondition::new(2, Qword, SeccompCmpOp::Eq, 0)?]),
    ];
    for command in plain_commands {
        conditional.push((libc::SYS_fcntl, vec![is(1, command)?]));
    }
    let harmless = HARMLESS.iter().chain(HARMLESS_HERE);
    let mut calls: BTreeMap<_, _> = harmless.map(|&call| (call, Vec::new())).collect();
    for (call, conditions) in conditional {
        calls.entry(call).or_default().push(SeccompRule::new(conditions)?);
    }
    Ok(calls)
}
