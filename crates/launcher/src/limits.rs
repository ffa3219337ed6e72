//! What a container may use, and what it does use.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What a container is held to. The default is nothing, and measures nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// The part that can change while it runs.
    pub allowance: Allowance,
    /// The most processes and threads. It needs a cgroup.
    pub processes: Option<u64>,
    /// The devices that it cannot open. It needs a cgroup.
    pub hidden_devices: Vec<Device>,
    /// The longest time between two measurements.
    pub interval: Option<Duration>,
}

/// A container's memory and CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowance {
    /// Enforced by the cgroup, or else at each measurement.
    pub memory_bytes: Option<u64>,
    /// Enforced at each measurement.
    pub virtual_bytes: Option<u64>,
    /// Its claim on busy processors, in vcores. With 0 it gets what the others leave.
    pub cpu_weight: u32,
    /// The most that it gets of idle ones too, in thousandths of a core.
    pub millicores: Option<u64>,
}

/// A character device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// Its driver's number.
    pub major: u32,
    /// Its own.
    pub minor: u32,
}

/// One measurement of a running container.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Resident memory that no file backs, and so the kernel cannot drop.
    pub memory_bytes: u64,
    /// The most of that so far.
    pub peak_memory_bytes: u64,
    /// The address spaces of its processes together.
    pub virtual_bytes: u64,
    /// Thousandths of a core, on average since the last measurement.
    pub millicores: u64,
}
