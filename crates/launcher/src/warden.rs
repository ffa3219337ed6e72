//! The part of a supervisor that holds its container to its limits, and notes what it uses.
//!
//! Memory is the kernel's to enforce where the container's cgroup has taken the limit. Otherwise it
//! is enforced here, at each measurement.

use std::cmp::Reverse;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use crate::cgroup::{Entrance, Group};
use crate::gauge::Reading;
use crate::{Allowance, Cause, Evidence, Excess, Exit, Failure, Limits, Status, Usage};
use crate::{children, descendants};

/// Pauses double from this, so a short container is never measured and a young one often.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// An excess counts when it is seen twice. Between `vfork` and `exec`, memory shows double.
const CONFIRMATION_PAUSE: Duration = Duration::from_millis(50);
/// Where the site has measuring off, and the kernel has refused a limit.
const FALLBACK_INTERVAL: Duration = Duration::from_secs(3);
const PROCESSES_NAMED: usize = 5;

pub(crate) struct Warden {
    group: Group,
    allowance: Allowance,
    kernel_holds_memory: bool,
    schedule: Option<Schedule>,
    /// When it was last measured, and its CPU time then.
    last: (Instant, Duration),
    usage: Usage,
    has_news: bool,
    seemed_over: bool,
    evidence: Evidence,
    /// What the processes of the evidence had together.
    largest_total_bytes: u64,
}

struct Schedule {
    due: Instant,
    pause: Duration,
    longest_pause: Duration,
}

impl Schedule {
    fn new(longest_pause: Duration) -> Self {
        let pause = FIRST_PAUSE.min(longest_pause);
        Self { due: Instant::now() + pause, pause, longest_pause }
    }
}

impl Warden {
    /// Makes the container's cgroups, if the launcher has any.
    pub(crate) fn new(id: &str, limits: &Limits) -> Result<(Self, Entrance), Failure> {
        let (group, entrance) = Group::create(id, limits)?;
        let warden = Self {
            kernel_holds_memory: group.has_memory(),
            group,
            allowance: limits.allowance,
            schedule: limits.interval.map(Schedule::new),
            last: (Instant::now(), Duration::ZERO),
            usage: Usage::default(),
            has_news: false,
            seemed_over: false,
            evidence: Evidence::default(),
            largest_total_bytes: 0,
        };
        Ok((warden, entrance))
    }

    pub(crate) fn resize(&mut self, allowance: Allowance) {
        if std::mem::replace(&mut self.allowance, allowance) != allowance {
            // Version 1 refuses a limit below what is in use. The next measurement sees to that.
            let has_taken = self.group.change_memory(allowance.memory_bytes).is_ok();
            self.kernel_holds_memory = has_taken && self.group.has_memory();
            if !has_taken {
                self.schedule.get_or_insert_with(|| Schedule::new(FALLBACK_INTERVAL));
            }
            let _ = self.group.set_cpu(&allowance);
        }
    }

    pub(crate) fn note_signal(&mut self, number: i32) {
        self.evidence.ordered_signal = Some(number);
    }

    /// Readable when [`Self::inspect`] has something to find.
    pub(crate) fn alarm(&self) -> Option<BorrowedFd<'_>> {
        self.group.alarm()
    }

    /// The time until [`Self::inspect`] is due anyway.
    pub(crate) fn pause(&self) -> Option<Duration> {
        self.schedule.as_ref().map(|it| it.due.saturating_duration_since(Instant::now()))
    }

    /// Gives the limit that the container has broken, if it has.
    pub(crate) fn inspect(&mut self) -> Option<Cause> {
        if self.group.has_run_out()
            && let Some(limit_bytes) = self.allowance.memory_bytes
        {
            self.measure();
            self.usage.peak_memory_bytes = self.usage.peak_memory_bytes.max(limit_bytes);
            return Some(Cause::OutOfMemory(Excess { used_bytes: limit_bytes, limit_bytes }));
        }
        self.pause().filter(Duration::is_zero)?;
        self.measure();
        let excess = self.excess();
        let seemed_over = std::mem::replace(&mut self.seemed_over, excess.is_some());
        let schedule = self.schedule.as_mut()?;
        schedule.pause = schedule.longest_pause.min(schedule.pause.saturating_mul(2));
        let pause = if excess.is_some() { CONFIRMATION_PAUSE } else { schedule.pause };
        schedule.due = Instant::now() + pause;
        excess.filter(|_| seemed_over)
    }

    /// The latest measurement, once.
    pub(crate) fn take_news(&mut self) -> Option<Usage> {
        std::mem::take(&mut self.has_news).then_some(self.usage)
    }

    /// Removes the cgroups of a container whose processes have all been reaped.
    pub(crate) fn conclude(mut self, status: Status, cause: Cause) -> Exit {
        let (cpu_time, largest_bytes) = children::usage();
        // One process's peak has the pages of its program, which others may have brought in.
        let largest_bytes = largest_bytes.min(self.group.peak_bytes().unwrap_or(u64::MAX));
        // It may have reached its own limit while it was ending anyway. The machine is not to blame.
        let kernel_kills = if self.group.has_run_out() { 0 } else { self.group.kernel_kills() };
        let evidence = Evidence {
            memory_limit_bytes: self.allowance.memory_bytes,
            refused_forks: self.group.refused_forks(),
            kernel_kills,
            ..self.evidence
        };
        let peak_memory_bytes = self.usage.peak_memory_bytes.max(largest_bytes);
        Exit { status, cause, cpu_time, peak_memory_bytes, evidence }
    }

    fn excess(&self) -> Option<Cause> {
        let over = |used_bytes: u64, limit: Option<u64>| {
            limit
                .filter(|limit| used_bytes > *limit)
                .map(|limit_bytes| Excess { used_bytes, limit_bytes })
        };
        let physical = over(self.usage.memory_bytes, self.own_memory_limit());
        let address_space = over(self.usage.virtual_bytes, self.allowance.virtual_bytes);
        physical.map(Cause::OutOfMemory).or(address_space.map(Cause::OutOfVirtualMemory))
    }

    fn own_memory_limit(&self) -> Option<u64> {
        self.allowance.memory_bytes.filter(|_| !self.kernel_holds_memory)
    }

    fn measure(&mut self) {
        let mut pids = self.group.processes();
        if pids.is_empty() {
            pids.extend(descendants::find(|_| false).iter().map(|process| process.pid));
        }
        let mut readings = Vec::from_iter(pids.into_iter().filter_map(Reading::of));
        let total = |readings: &[Reading]| readings.iter().map(|it| it.memory_bytes).sum::<u64>();
        if self.own_memory_limit().is_some_and(|limit| total(&readings) > limit) {
            readings.iter_mut().for_each(Reading::apportion);
        }
        let (total_bytes, now) = (total(&readings), Instant::now());
        let memory_bytes = self.group.memory_bytes().unwrap_or(total_bytes);
        let cpu_time =
            children::usage().0 + readings.iter().map(|it| it.cpu_time).sum::<Duration>();
        let (then, cpu_time_then) = std::mem::replace(&mut self.last, (now, cpu_time));
        let busy_us = cpu_time.saturating_sub(cpu_time_then).as_micros();
        self.usage = Usage {
            memory_bytes,
            peak_memory_bytes: self.usage.peak_memory_bytes.max(memory_bytes),
            virtual_bytes: readings.iter().fold(0, |sum, it| it.virtual_bytes.saturating_add(sum)),
            millicores: (busy_us / (now - then).as_millis().max(1)).try_into().unwrap_or(u64::MAX),
        };
        self.has_news = true;
        if total_bytes > self.largest_total_bytes {
            self.largest_total_bytes = total_bytes;
            readings.sort_unstable_by_key(|reading| Reverse(reading.memory_bytes));
            let largest =
                readings.into_iter().take(PROCESSES_NAMED).filter(|it| it.memory_bytes > 0);
            self.evidence.largest = largest.map(Reading::into_consumer).collect();
        }
    }
}
