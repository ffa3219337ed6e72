//! How a node judges its disks and its health, and how much of them a container may fill.

use crate::kinds::{
    AtLeast, Between, Delay, Flag, List, MILLISECONDS, OneOf, Period, Size, Text, Written,
};

keys! {
    /// A local or log folder that is full or has failed is taken out, and later taken back.
    const CHECK_DISKS: Flag = Flag, "yarn.nodemanager.disk-health-checker.enable" => "true";
    /// How often each is checked. A failed start or download has them checked at once. Apache: 120000.
    const DISK_INTERVAL: Period = Period(MILLISECONDS),
        "yarn.nodemanager.disk-health-checker.interval-ms" => "10000";
    /// One that takes longer to answer a check is taken out.
    const DISK_TIMEOUT: Period = Period(MILLISECONDS),
        "ironwool.nodemanager.disk-health-checker.timeout-ms" => "30000";
    /// Every check writes a small file. With `read-write` it also syncs that file and reads it back.
    const VALIDATOR: OneOf<bool> = OneOf(&[("basic", false), ("read-write", true)]),
        "yarn.nodemanager.disk-validator" => "basic";
    /// With a smaller share of its local or of its log folders in use, the node is unhealthy.
    const MIN_HEALTHY: Between = Between(0.0, 1.0),
        "yarn.nodemanager.disk-health-checker.min-healthy-disks" => "0.25";
    /// Whether a folder's free bytes count.
    const BY_FREE_SPACE: Flag = Flag,
        "yarn.nodemanager.disk-health-checker.disk-free-space-threshold.enabled" => "true";
    /// A folder with fewer MiB free is full. If neither this nor a percentage is set: 1024, or a
    /// twentieth of the disk if that is less.
    const MIN_FREE: AtLeast<u64> = AtLeast(0),
        "yarn.nodemanager.disk-health-checker.min-free-space-per-disk-mb";
    /// A full folder is taken back with so many MiB free. If unset: the minimum if that is set, else twice its default.
    const RETURN_FREE: AtLeast<u64> = AtLeast(0),
        "yarn.nodemanager.disk-health-checker.min-free-space-per-disk-watermark-high-mb";
    /// Whether the percentage counts.
    const BY_PERCENTAGE: Flag = Flag,
        "yarn.nodemanager.disk-health-checker.disk-utilization-threshold.enabled" => "true";
    /// A folder whose disk is fuller than this is full. Apache: 90.
    const MAX_PERCENTAGE: Between = Between(0.0, 100.0),
        "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage";
    /// It is taken back at this percentage, which is the maximum unless it is set.
    const RETURN_PERCENTAGE: Between = Between(0.0, 100.0),
        "yarn.nodemanager.disk-health-checker.disk-utilization-watermark-low-per-disk-percentage";

    /// The names of the health scripts.
    const SCRIPTS: List = List, "yarn.nodemanager.health-checker.scripts" => "script";
    /// A program. The node is unhealthy while it prints a line that starts with `ERROR` and exits with 0.
    const SCRIPT_PATH: Text = Text, "yarn.nodemanager.health-checker.<name>.path";
    /// Its arguments.
    const SCRIPT_ARGUMENTS: Written = Written("words between commas"),
        "yarn.nodemanager.health-checker.<name>.opts";
    /// The pause between two runs of a script.
    const INTERVAL: Period = Period(MILLISECONDS),
        "yarn.nodemanager.health-checker.interval-ms" => "600000";
    /// The same for one script. 0 is as for all.
    const SCRIPT_INTERVAL: Delay = Delay(MILLISECONDS),
        "yarn.nodemanager.health-checker.<name>.interval-ms" => "0";
    /// A script that takes longer is killed, and the node is unhealthy.
    const TIMEOUT: Period = Period(MILLISECONDS),
        "yarn.nodemanager.health-checker.timeout-ms" => "1200000";
    /// The same for one script. 0 is as for all.
    const SCRIPT_TIMEOUT: Delay = Delay(MILLISECONDS),
        "yarn.nodemanager.health-checker.<name>.timeout-ms" => "0";
    /// The node registers only when every script has run once.
    const BEFORE_START: Flag = Flag, "yarn.nodemanager.health-checker.run-before-startup" => "false";

    /// A container whose logs outgrow their limits is ended.
    const LIMIT_LOGS: Flag = Flag, "yarn.nodemanager.container-log-monitor.enable" => "false";
    /// The most that a container may have in one log folder.
    const LOG_FOLDER_LIMIT: Size = Size,
        "yarn.nodemanager.container-log-monitor.dir-size-limit-bytes" => "1000000000";
    /// The most that it may have in all of them.
    const LOG_TOTAL_LIMIT: Size = Size,
        "yarn.nodemanager.container-log-monitor.total-size-limit-bytes" => "10000000000";
    /// A container with more in its work folders is ended.
    const SCRATCH_LIMIT: Size = Size, "ironwool.nodemanager.container-scratch-limit-bytes";
    /// How often logs and work folders are measured, if they have a limit.
    const SPACE_INTERVAL: Period = Period(MILLISECONDS),
        "yarn.nodemanager.container-log-monitor.interval-ms" => "60000";
}
