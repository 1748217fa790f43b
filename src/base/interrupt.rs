//! Listens for Ctrl-C, and clears away child processes and temporary folders before leaving.

use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

const INTERRUPTED: i32 = 130;
/// A wrapper such as `timeout` passes on a Ctrl-C that has come here too. So close, two are one.
const ECHO: Duration = Duration::from_millis(500);

/// What an interruption has to clear away.
pub(crate) struct Live {
    /// Process groups, by their leaders.
    pub groups: Vec<u32>,
    pub folders: Vec<PathBuf>,
    /// How many [`Interrupts`] there are, and when they had one.
    deferrals: usize,
    interrupted_at: Option<Instant>,
}

impl Live {
    pub fn lock() -> MutexGuard<'static, Live> {
        static LIVE: Mutex<Live> = Mutex::new(Live {
            groups: Vec::new(),
            folders: Vec::new(),
            deferrals: 0,
            interrupted_at: None,
        });
        static LISTEN: Once = Once::new();
        LISTEN.call_once(|| {
            // A program that embeds the library may have a handler already.
            let _ = ctrlc::set_handler(|| {
                // The lock is held to the end, so that no other thread starts anything new.
                let mut live = Live::lock();
                let first = *live.interrupted_at.get_or_insert_with(Instant::now);
                if live.deferrals == 0 || first.elapsed() > ECHO {
                    live.exit();
                }
            });
        });
        LIVE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn exit(&mut self) -> ! {
        self.groups.drain(..).for_each(kill_group);
        for folder in self.folders.drain(..) {
            let _ = fs::remove_dir_all(folder);
        }
        std::process::exit(INTERRUPTED)
    }
}

/// While one lives, the first Ctrl-C is only noted, so that its owner can stop and report.
pub(crate) struct Interrupts(());

impl Interrupts {
    pub fn defer() -> Interrupts {
        Live::lock().deferrals += 1;
        Interrupts(())
    }

    pub fn has_arrived(&self) -> bool {
        Live::lock().interrupted_at.is_some()
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        Live::lock().deferrals -= 1;
    }
}

/// Does what a Ctrl-C would have done, had it not been deferred.
pub(crate) fn exit_interrupted() -> ! {
    Live::lock().exit()
}

/// The same, unless some other owner has yet to report.
#[cfg(target_os = "linux")]
pub(crate) fn pass_on() {
    let mut live = Live::lock();
    if live.deferrals == 0 {
        live.exit();
    }
}

/// A failure means that the group has ended already.
#[cfg(unix)]
pub(crate) fn kill_group(leader: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(leader) = Pid::from_raw(leader as i32) {
        let _ = kill_process_group(leader, Signal::KILL);
    }
}

#[cfg(not(unix))]
pub(crate) fn kill_group(leader: u32) {
    let _ = std::process::Command::new("taskkill")
        .args(["/F", "/T", "/PID", &leader.to_string()])
        .output();
}
