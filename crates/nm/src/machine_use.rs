//! How much of the whole machine is in use, for heartbeats.

use std::fs;
use std::time::{Duration, Instant};

use ironwool_model::{Heartbeat, NodeRegistration, Resource, Utilization};
use ironwool_settings::LimitSettings;

/// The unit of `/proc/stat`.
const TICKS_PER_SECOND: f32 = 100.0;

pub(crate) struct MachineUse {
    machine: Resource,
    interval: Duration,
    last: Option<Measurement>,
}

#[derive(Clone, Copy)]
struct Measurement {
    taken: Instant,
    busy_ticks: u64,
    utilization: Utilization,
}

impl MachineUse {
    pub(crate) fn new(settings: &LimitSettings) -> Self {
        Self { machine: settings.machine.clone(), interval: settings.node_interval, last: None }
    }

    pub(crate) fn introduce(&self, registration: NodeRegistration) -> NodeRegistration {
        NodeRegistration { physical: Some(self.machine.clone()), ..registration }
    }

    /// Every container's end causes a heartbeat, so most of them repeat the last measurement.
    pub(crate) fn add_to(&mut self, heartbeat: Heartbeat) -> Heartbeat {
        let fresh = self.last.filter(|last| last.taken.elapsed() < self.interval);
        let measurement = fresh.unwrap_or_else(|| measure(self.last));
        self.last = Some(measurement);
        Heartbeat { node_utilization: Some(measurement.utilization), ..heartbeat }
    }
}

fn measure(last: Option<Measurement>) -> Measurement {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let (memory, taken, busy_ticks) =
        (read("/proc/meminfo"), Instant::now(), busy_ticks(&read("/proc/stat")));
    let in_use = |total, free| {
        let kibibytes = kibibytes(&memory, total).saturating_sub(kibibytes(&memory, free));
        i32::try_from(kibibytes >> 10).unwrap_or(i32::MAX)
    };
    let physical_memory_mb = in_use("MemTotal:", "MemAvailable:");
    // As in Apache, a machine's virtual memory is its physical memory and its swap.
    let virtual_memory_mb = physical_memory_mb.saturating_add(in_use("SwapTotal:", "SwapFree:"));
    let cores = last.map_or(0.0, |last| {
        let busy_seconds = busy_ticks.saturating_sub(last.busy_ticks) as f32 / TICKS_PER_SECOND;
        busy_seconds / (taken - last.taken).as_secs_f32()
    });
    Measurement {
        taken,
        busy_ticks,
        utilization: Utilization { physical_memory_mb, virtual_memory_mb, cores },
    }
}

fn kibibytes(meminfo: &str, name: &str) -> u64 {
    let rest = meminfo.lines().find_map(|line| line.strip_prefix(name));
    rest.and_then(|rest| rest.split_whitespace().next()?.parse().ok()).unwrap_or(0)
}

/// The first line has: user, nice, system, idle, waiting for I/O, and two kinds of interrupts.
fn busy_ticks(stat: &str) -> u64 {
    let figures = stat.split_whitespace().skip(1).take(7).enumerate();
    figures
        .filter(|(place, _)| !matches!(place, 3 | 4))
        .filter_map(|(_, ticks)| ticks.parse::<u64>().ok())
        .sum()
}

#[cfg(test)]
mod tests {
    #[test]
    fn idle_and_waiting_processors_are_not_busy() {
        assert_eq!(super::busy_ticks("cpu  1 2 4 8 16 32 64 128 256 512\ncpu0 9 9"), 103);
    }
}
