//! What the ResourceManager keeps across a restart, and where.

use crate::kinds::{AtLeast, Delay, Flag, Folders, MILLISECONDS, Period, SECONDS, Text};

keys! {
    /// The ResourceManager keeps its state on disk, and a restart loses no application.
    const ENABLED: Flag = Flag, "yarn.resourcemanager.recovery.enabled" => "true";
    /// Apache's `FileSystemRMStateStore` and `LeveldbRMStateStore` choose which of the two folders
    /// below holds the state. `MemoryRMStateStore` and `NullRMStateStore` turn recovery off.
    /// `ZKRMStateStore` chooses ZooKeeper, and is the default and the only choice under high
    /// availability.
    const STORE_CLASS: Text = Text, "yarn.resourcemanager.store.class"
        => "org.apache.hadoop.yarn.server.resourcemanager.recovery.FileSystemRMStateStore";
    /// The state's folder under the first of those classes. It must be on a local disk.
    const FILE_SYSTEM_FOLDER: Folders = Folders,
        "yarn.resourcemanager.fs.state-store.uri" => "${hadoop.tmp.dir}/yarn/system/rmstore";
    /// The state's folder under the second.
    const LEVELDB_FOLDER: Folders = Folders,
        "yarn.resourcemanager.leveldb-state-store.path" => "${hadoop.tmp.dir}/yarn/system/rmstore";
    /// The longest that grants wait, after a restart, for nodes that are not back. Until then a
    /// request may also be larger than every node.
    const NODE_WAIT: Delay = Delay(MILLISECONDS),
        "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms" => "10000";
    /// How long after its end an application is kept in the archive.
    const ARCHIVE_RETENTION: Period = Period(SECONDS),
        "ironwool.resourcemanager.archive.retain-seconds" => "604800";
    /// How many applications the archive holds.
    const ARCHIVE_SIZE: AtLeast<u64> = AtLeast(0),
        "ironwool.resourcemanager.archive.max-applications" => "100000";
}
