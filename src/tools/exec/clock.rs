//! The time that counts against a program: what its main thread computes, what `lab` computes for
//! its calls, and what it sleeps away by itself. Work on the device's memory is timed apart.
//!
//! A busy or suspended machine adds nothing. Sleep is sampled once a tick, and a pause of any length
//! is one tick.

use std::fs;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;

pub const TICK: Duration = Duration::from_millis(20);

pub struct HostClock {
    pub ticks: u64,
    next_tick: Instant,
    process: u32,
    /// A program that sleeps at a terminal may be waiting for its user.
    may_wait_for_typing: bool,
    computed: Duration,
    slept: Duration,
    /// Up to `served_until`.
    served: Duration,
    served_until: ThreadTime,
    /// What was used when the copy under way began, and what earlier copies took.
    used_before_copy: Option<Duration>,
    earlier_copies: Duration,
}

impl HostClock {
    pub fn new(process: u32, may_wait_for_typing: bool) -> HostClock {
        HostClock {
            ticks: 0,
            next_tick: Instant::now() + TICK,
            process,
            may_wait_for_typing,
            computed: Duration::ZERO,
            slept: Duration::ZERO,
            served: Duration::ZERO,
            served_until: ThreadTime::now(),
            used_before_copy: None,
            earlier_copies: Duration::ZERO,
        }
    }

    pub fn used(&self) -> Duration {
        self.used_before_copy.unwrap_or(self.passed().saturating_sub(self.earlier_copies))
    }

    pub fn spent_copying(&self) -> Duration {
        self.passed().saturating_sub(self.used())
    }

    fn passed(&self) -> Duration {
        self.computed + self.served + self.slept
    }

    pub fn count_as_copying(&mut self, is_copying: bool) {
        if is_copying == self.used_before_copy.is_some() {
            return;
        }
        self.read(true);
        self.computed = self.main_thread().map_or(self.computed, |(_, computed)| computed);
        (self.earlier_copies, self.used_before_copy) =
            (self.spent_copying(), is_copying.then(|| self.used()));
    }

    pub fn until_tick(&self) -> Duration {
        self.next_tick.saturating_duration_since(Instant::now())
    }

    /// Leaves out what `lab` has computed since the last reading.
    pub fn skip(&mut self) {
        self.served_until = ThreadTime::now();
    }

    /// A program that `has_spoken` may be asleep only because it waits for `lab`.
    pub fn read(&mut self, has_spoken: bool) {
        let before = std::mem::replace(&mut self.served_until, ThreadTime::now());
        self.served += self.served_until.duration_since(before);
        if !self.until_tick().is_zero() {
            return;
        }
        self.ticks += 1;
        self.next_tick = Instant::now() + TICK;
        let (is_asleep, computed) = self.main_thread().unwrap_or((true, self.computed));
        self.computed = computed;
        if is_asleep && !has_spoken && !self.may_wait_for_typing {
            self.slept += TICK;
        }
    }

    /// Whether it waits for anything but a processor or a disk, and its processor time.
    fn main_thread(&self) -> Option<(bool, Duration)> {
        // The fields are in proc_pid_stat(5). The third follows a name that may hold anything.
        let stat = fs::read(format!("/proc/{0}/task/{0}/stat", self.process)).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        let millis = (field(14)? + field(15)?) * 1000 / rustix::param::clock_ticks_per_second();
        Some((!["R", "D"].contains(&fields[0]), Duration::from_millis(millis)))
    }
}
