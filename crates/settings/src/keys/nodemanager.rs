//! What a node offers, and how it runs containers.

use crate::kinds::{
    AtLeast, Between, Delay, FileMode, Flag, Folders, List, MILLISECONDS, OneOf, OrMinusOne,
    Period, SECONDS, Size, Text, Written,
};

const WHITELIST: &str = "JAVA_HOME,HADOOP_COMMON_HOME,HADOOP_HDFS_HOME,HADOOP_CONF_DIR,\
    CLASSPATH_PREPEND_DISTCACHE,HADOOP_YARN_HOME,HADOOP_HOME,PATH,LANG,TZ";
const AUTO_OR_FLAG: &[(&str, Option<bool>)] =
    &[("auto", None), ("true", Some(true)), ("false", Some(false))];

keys! {
    /// The MiB that the node offers. -1 means what is detected, or else 8192.
    const MEMORY: OrMinusOne<AtLeast<i64>> = OrMinusOne(AtLeast(1)),
        "yarn.nodemanager.resource.memory-mb" => "-1";
    /// The vcores that the node offers. -1 means what is detected, or else 8.
    const VCORES: OrMinusOne<AtLeast<i32>> = OrMinusOne(AtLeast(1)),
        "yarn.nodemanager.resource.cpu-vcores" => "-1";
    /// How much of a resource type the node offers.
    const RESOURCE: Written = Written("an amount, such as 2 or 5G"),
        "yarn.nodemanager.resource-type.<type>";
    /// Memory and vcores that are unset or -1 are worked out from the machine and the node's own
    /// cgroup, by the next four keys.
    const DETECT_HARDWARE: Flag = Flag,
        "yarn.nodemanager.resource.detect-hardware-capabilities" => "true";
    /// The MiB of the machine that are not offered. -1 holds back a fifth.
    const RESERVED_MEMORY: OrMinusOne<AtLeast<i64>> = OrMinusOne(AtLeast(0)),
        "yarn.nodemanager.resource.system-reserved-memory-mb" => "-1";
    /// Each hardware thread counts as a core.
    const COUNT_THREADS: Flag = Flag,
        "yarn.nodemanager.resource.count-logical-processors-as-cores" => "false";
    /// The percentage of the cores that is offered. With the `cpu` cgroup, all containers together
    /// are held to it.
    const CPU_PERCENT: Between = Between(1.0, 100.0),
        "yarn.nodemanager.resource.percentage-physical-cpu-limit" => "100";
    /// How many vcores a core makes.
    const VCORES_PER_CORE: Between = Between(0.0, 1000.0),
        "yarn.nodemanager.resource.pcores-vcores-multiplier" => "1.0";
    /// The virtual memory that goes with each byte offered, for `vmem-check-enabled`.
    const VMEM_RATIO: Between = Between(1.0, f64::INFINITY),
        "yarn.nodemanager.vmem-pmem-ratio" => "2.1";
    /// How many opportunistic containers may wait for room.
    const OPPORTUNISTIC_QUEUE: AtLeast<usize> = AtLeast(0),
        "yarn.nodemanager.opportunistic-containers-max-queue-length" => "0";

    /// The folder that other defaults lie in.
    const _: Text = Text, "hadoop.tmp.dir" => "/tmp/hadoop-${user.name}";
    /// The folder that the default `log-dirs` lies in. `$YARN_LOG_DIR`, `$HADOOP_LOG_DIR` and
    /// `$HADOOP_HOME/logs` win over it, in that order.
    const LOG_ROOT: Text = Text, "yarn.log.dir" => "${hadoop.tmp.dir}/logs";
    /// Where containers work and their files are cached.
    const LOCAL_DIRS: Folders = Folders,
        "yarn.nodemanager.local-dirs" => "${hadoop.tmp.dir}/nm-local-dir";
    /// Where containers log.
    const LOG_DIRS: Folders = Folders, "yarn.nodemanager.log-dirs" => "${yarn.log.dir}/userlogs";
    /// The mode of containers' log folders.
    const LOG_DIR_MODE: FileMode = FileMode,
        "yarn.nodemanager.default-container-executor.log-dirs.permissions" => "710";
    /// How long logs stay after their application has ended.
    const LOG_RETENTION: Delay = Delay(SECONDS), "yarn.nodemanager.log.retain-seconds" => "10800";
    /// How long folders stay that are due for deletion. -1 keeps them.
    const DELETE_DELAY: OrMinusOne<Delay> = OrMinusOne(Delay(SECONDS)),
        "yarn.nodemanager.delete.debug-delay-sec" => "0";
    /// Unused cached files are deleted while the cache has more MiB than this.
    const CACHE_TARGET: AtLeast<u64> = AtLeast(0),
        "yarn.nodemanager.localizer.cache.target-size-mb" => "10240";
    /// How many files are localized at once, for each application.
    const FETCH_THREADS: AtLeast<usize> = AtLeast(1),
        "yarn.nodemanager.localizer.fetch.thread-count" => "4";
    /// A file that takes longer to localize fails its container.
    const LOCALIZER_TIMEOUT: Period = Period(MILLISECONDS),
        "ironwool.nodemanager.localizer.timeout-ms" => "600000";
    /// An archive that unpacks to more fails its container.
    const MAX_UNPACKED_BYTES: Size = Size,
        "ironwool.nodemanager.localizer.max-unpacked-size" => "64g";
    /// An archive with more entries fails its container.
    const MAX_UNPACKED_ENTRIES: AtLeast<u64> = AtLeast(1),
        "ironwool.nodemanager.localizer.max-unpacked-entries" => "1000000";

    /// The node's variables that a container gets, unless it sets them itself.
    const ENV_WHITELIST: List = List, "yarn.nodemanager.env-whitelist" => WHITELIST;
    /// Variables that every container gets.
    const ADMIN_ENV: Written = Written("NAME=value, with commas"),
        "yarn.nodemanager.admin-env" => "MALLOC_ARENA_MAX=$MALLOC_ARENA_MAX";
    /// One more of those, whose value may hold commas.
    const ADMIN_VARIABLE: Written = Written("text"), "yarn.nodemanager.admin-env.<NAME>";
    /// What is put before every container's `PATH`.
    const FORCE_PATH: Text = Text, "yarn.nodemanager.force.path";
    /// Every container's `HOME`.
    const USER_HOME: Text = Text, "yarn.nodemanager.user-home-dir" => "/home/";
    /// Whether `<ADD_OPENS>` in a command becomes the flags that Java 17 needs. `auto` goes by the
    /// version in `JAVA_HOME`, or of the `java` on `PATH`.
    const ADD_OPENS: OneOf<Option<bool>> = OneOf(AUTO_OR_FLAG),
        "ironwool.nodemanager.add-opens" => "auto";
    /// Containers outlive the NodeManager, and its next start adopts them.
    const RECOVERY: Flag = Flag, "yarn.nodemanager.recovery.enabled" => "true";
    /// The folder of the node's state. Each node needs its own, on a local disk.
    const RECOVERY_DIR: Folders = Folders,
        "yarn.nodemanager.recovery.dir" => "${hadoop.tmp.dir}/yarn-nm-recovery";
    /// Something starts the NodeManager again at once, so SIGTERM leaves its containers running.
    const SUPERVISED: Flag = Flag, "yarn.nodemanager.recovery.supervised" => "false";
    /// The time between SIGTERM and SIGKILL when a container is stopped.
    const SIGKILL_DELAY: Delay = Delay(MILLISECONDS),
        "yarn.nodemanager.sleep-delay-before-sigkill.ms" => "250";
    /// The shortest wait before a failed container is started again.
    const RETRY_MINIMUM_INTERVAL: Delay = Delay(MILLISECONDS),
        "yarn.nodemanager.container-retry-minimum-interval-ms" => "1000";
    /// How many characters of a container's diagnostics are kept.
    const DIAGNOSTICS_LIMIT: AtLeast<usize> = AtLeast(0),
        "yarn.nodemanager.container-diagnostics-maximum-size" => "10000";
    /// The log files whose ends go into a failed container's diagnostics.
    const STDERR_PATTERN: Text = Text,
        "yarn.nodemanager.container.stderr.pattern" => "{*stderr*,*STDERR*}";
    /// How many bytes of such a file go there.
    const STDERR_TAIL: AtLeast<u64> = AtLeast(0),
        "yarn.nodemanager.container.stderr.tail.bytes" => "4096";
}
