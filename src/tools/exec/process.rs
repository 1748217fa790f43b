//! The user's program as a child process: its output, its limits and its end.
//!
//! One thread does everything. Whenever it waits, it also collects the program's output and
//! looks at the limits. The program and its children die when the [`ProgramProcess`] is dropped.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid,
};

use super::clock::{HostClock, TICK};
use super::{Console, Halt, Limits, OutputStream, Printed, ProgramEnd, RunOptions};
use crate::base::interrupt::Interrupts;

/// How many ticks a program that has to stop may take to say where it is.
const GRACE: u64 = 25;

pub struct ProgramProcess<'a> {
    child: Child,
    /// Those that are still open.
    pipes: Vec<(OutputStream, File)>,
    printed: Printed,
    pub is_stderr_aside: bool,
    console: &'a dyn Console,
    limits: Limits,
    interrupts: Interrupts,
    pub clock: HostClock,
    stop_signal: Signal,
    /// Why it has to stop, and the tick at which it was asked where it is.
    halt: Option<(Halt, u64)>,
}

impl<'a> ProgramProcess<'a> {
    /// `command` must give the program a process group of its own, or the program must take one.
    pub fn spawn(mut command: Command, options: &RunOptions<'a>) -> io::Result<ProgramProcess<'a>> {
        let interrupts = Interrupts::defer();
        command.args(&options.arguments).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = options.spawner.spawn(command)?;
        let stdout = child.stdout.take().map(|pipe| (OutputStream::Stdout, OwnedFd::from(pipe)));
        let stderr = child.stderr.take().map(|pipe| (OutputStream::Stderr, OwnedFd::from(pipe)));
        let pipes = stdout.into_iter().chain(stderr);
        let may_wait_for_typing = options.input.is_inherited() && io::stdin().is_terminal();
        Ok(ProgramProcess {
            clock: HostClock::new(child.id(), may_wait_for_typing),
            child,
            pipes: pipes.map(|(stream, pipe)| (stream, pipe.into())).collect(),
            printed: Printed::default(),
            is_stderr_aside: options.is_stderr_aside,
            console: options.console,
            limits: options.limits,
            interrupts,
            stop_signal: Signal::XCPU,
            halt: None,
        })
    }

    /// For a program without our runtime, which cannot say where it is.
    pub fn stop_without_asking(&mut self) {
        self.stop_signal = Signal::KILL;
    }

    /// Why the program has to stop, if it does.
    pub fn halt(&self) -> Option<Halt> {
        let recorded = self.halt.as_ref().map(|(halt, _)| halt.clone());
        recorded.or_else(|| self.interrupts.has_arrived().then_some(Halt::Interrupted))
    }

    /// Waits until the socket is ready or closed.
    pub fn wait_for(&mut self, socket: impl AsFd, ready: PollFlags) -> Result<(), ProgramEnd> {
        loop {
            let is_ready = self.tick(Some((socket.as_fd(), ready)));
            self.enforce_limits()?;
            if is_ready {
                return Ok(());
            }
            // A child of the program may hold the socket open.
            if let Some(ending) = self.ending() {
                return Err(ending);
            }
        }
    }

    pub fn wait_for_end(&mut self) -> ProgramEnd {
        loop {
            if let Some(ending) = self.ending() {
                return ending;
            }
            self.tick(None);
            if let Err(ending) = self.enforce_limits() {
                return ending;
            }
        }
    }

    /// Ends the program if it has not ended, and returns all that it wrote.
    pub fn finish(mut self) -> Printed {
        self.kill();
        let deadline = self.clock.ticks + GRACE;
        while !self.pipes.is_empty() && self.clock.ticks < deadline {
            self.tick(None);
        }
        std::mem::take(&mut self.printed)
    }

    /// Waits a moment for output or for the socket, and returns whether the socket is ready.
    fn tick(&mut self, socket: Option<(BorrowedFd, PollFlags)>) -> bool {
        let pipes = self.pipes.iter().map(|(_, pipe)| (pipe.as_fd(), PollFlags::IN));
        let mut watched: Vec<PollFd> =
            pipes.chain(socket).map(|(fd, flags)| PollFd::from_borrowed_fd(fd, flags)).collect();
        // With nothing left to watch, the program is about to exit.
        let most = if watched.is_empty() { Duration::from_micros(500) } else { TICK };
        let moment = Timespec::try_from(self.clock.until_tick().min(most)).unwrap_or_default();
        // A signal cuts the wait short, and nothing is ready.
        let _ = poll(&mut watched, Some(&moment));
        let mut ready: Vec<bool> = watched.iter().map(|fd| !fd.revents().is_empty()).collect();
        let socket_is_ready = socket.is_some() && ready.pop() == Some(true);
        self.clock.read(socket_is_ready || ready.contains(&true));

        let mut pipes = std::mem::take(&mut self.pipes);
        let mut ready = ready.into_iter();
        pipes
            .retain_mut(|(stream, pipe)| ready.next() != Some(true) || self.collect(*stream, pipe));
        self.pipes = pipes;
        socket_is_ready
    }

    /// Returns whether the pipe is still open.
    fn collect(&mut self, stream: OutputStream, pipe: &mut File) -> bool {
        let mut buffer = [0; 1 << 16];
        let Ok(count @ 1..) = pipe.read(&mut buffer) else { return false };
        let (printed, is_aside) = match stream {
            OutputStream::Stdout => (&mut self.printed.stdout, false),
            OutputStream::Stderr => (&mut self.printed.stderr, self.is_stderr_aside),
        };
        let room = self.limits.output_bytes - printed.len();
        let kept = &buffer[..count.min(room)];
        printed.extend(kept);
        self.console.output(stream, kept);
        if count > room && !is_aside {
            self.ask_to_stop(Halt::OutputLimit(self.limits.output_bytes));
        }
        true
    }

    fn enforce_limits(&mut self) -> Result<(), ProgramEnd> {
        if self.interrupts.has_arrived() {
            self.ask_to_stop(Halt::Interrupted);
        } else if self.clock.used() > self.limits.host_time {
            self.ask_to_stop(Halt::TimeLimit(self.limits.host_time));
        } else if self.clock.spent_copying() > self.limits.copy_time {
            self.ask_to_stop(Halt::CopyTimeLimit(self.limits.copy_time));
        }
        match &self.halt {
            Some((halt, asked)) if self.clock.ticks > asked + GRACE => {
                Err(ProgramEnd::Stopped(halt.clone()))
            }
            _ => Ok(()),
        }
    }

    /// Our runtime answers SIGXCPU with a call, whose stack shows where the program is.
    fn ask_to_stop(&mut self, why: Halt) {
        if self.halt.is_none() {
            self.halt = Some((why, self.clock.ticks));
            let _ = kill_process(Pid::from_child(&self.child), self.stop_signal);
        }
    }

    /// It leaves the process unreaped, so that its number still names its group.
    pub fn ending(&self) -> Option<ProgramEnd> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let status = waitid(WaitId::Pid(Pid::from_child(&self.child)), options).ok()??;
        Some(match (self.halt(), status.exit_status()) {
            (Some(halt), _) => ProgramEnd::Stopped(halt),
            (None, Some(status)) => ProgramEnd::Exited(status),
            (None, None) => ProgramEnd::Killed(status.terminating_signal().unwrap_or_default()),
        })
    }

    /// A failure means that they have ended already.
    fn kill(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
        let _ = self.child.kill();
    }
}

impl Drop for ProgramProcess<'_> {
    fn drop(&mut self) {
        self.kill();
        let _ = self.child.wait();
    }
}
