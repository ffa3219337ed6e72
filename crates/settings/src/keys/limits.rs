//! What a node holds its containers to, and its GPUs.

use crate::kinds::{AtLeast, Flag, List, MILLISECONDS, OneOf, OrMinusOne, Period, Text, Written};
use crate::limits::CgroupUse;

const USES: &[(&str, CgroupUse)] =
    &[("auto", CgroupUse::Auto), ("required", CgroupUse::Required), ("off", CgroupUse::Off)];

keys! {
    /// A container that needs more physical memory than it was granted is killed with -104.
    const PHYSICAL_CHECK: Flag = Flag, "yarn.nodemanager.pmem-check-enabled" => "true";
    /// One whose virtual memory is above its grant times `vmem-pmem-ratio` is killed with -103.
    const VIRTUAL_CHECK: Flag = Flag, "yarn.nodemanager.vmem-check-enabled" => "false";
    /// Containers are measured. Without that, neither check above is made.
    const MONITOR: Flag = Flag, "yarn.nodemanager.container-monitor.enabled" => "true";
    /// The time between two measurements of the machine.
    const NODE_INTERVAL: Period = Period(MILLISECONDS),
        "yarn.nodemanager.resource-monitor.interval-ms" => "3000";
    /// The longest time between two measurements of a container.
    const INTERVAL: Period = Period(MILLISECONDS),
        "yarn.nodemanager.container-monitor.interval-ms"
        => "${yarn.nodemanager.resource-monitor.interval-ms}";
    /// The most processes and threads in one container. If this is set, the node needs the `pids`
    /// cgroup.
    const MAX_PROCESSES: OrMinusOne<AtLeast<u32>> = OrMinusOne(AtLeast(1)),
        "ironwool.nodemanager.container-max-processes" => "16384";

    /// `auto` uses the cgroups that can be had. With `required`, the node starts only with all that
    /// it would use.
    const CGROUPS: OneOf<CgroupUse> = OneOf(USES), "ironwool.nodemanager.cgroups" => "auto";
    /// The cgroup in which the node makes its own, from the top of each mount. By default it is the
    /// one that the node was started in.
    const HIERARCHY: Text = Text, "yarn.nodemanager.linux-container-executor.cgroups.hierarchy";
    /// The version 2 mount, or the folder of the version 1 mounts. By default the kernel is asked.
    const MOUNT_PATH: Text = Text, "yarn.nodemanager.linux-container-executor.cgroups.mount-path";
    /// The node needs the `memory` cgroup, and holds containers to their memory whatever
    /// `pmem-check-enabled` says.
    const MEMORY_CGROUP: Flag = Flag, "yarn.nodemanager.resource.memory.enabled" => "false";
    /// The kernel enforces the limit on memory. With `false`, only measurements do.
    const MEMORY_ENFORCED: Flag = Flag, "yarn.nodemanager.resource.memory.enforced" => "true";
    /// The node needs the `cpu` cgroup.
    const CPU_CGROUP: Flag = Flag, "yarn.nodemanager.resource.cpu.enabled" => "false";
    /// A class that ends in `CgroupsLCEResourcesHandler` says the same.
    const RESOURCES_HANDLER: Text = Text,
        "yarn.nodemanager.linux-container-executor.resources-handler.class";
    /// A container gets no more than its vcores' part of the processors, even of idle ones. The node
    /// then needs the `cpu` cgroup.
    const STRICT_CPU: Flag = Flag,
        "yarn.nodemanager.linux-container-executor.cgroups.strict-resource-usage" => "false";

    /// With `yarn.io/gpu`, the node offers its GPUs and hands them out one by one.
    const PLUGINS: List = List, "yarn.nodemanager.resource-plugins" => "";
    /// The GPUs that it offers. `auto` means all.
    const ALLOWED_GPUS: Written = Written("auto, or INDEX:MINOR with commas"),
        "yarn.nodemanager.resource-plugins.gpu.allowed-gpu-devices" => "auto";
    /// The folder of the files `nvidia0`, `nvidia1` and so on.
    const GPU_FOLDER: Text = Text, "ironwool.nodemanager.gpu.device-folder" => "/dev";
}
