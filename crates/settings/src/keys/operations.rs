//! Which nodes are in the cluster, and the sizes that an operator gives them.

use crate::kinds::{AtLeast, Delay, Flag, List, MILLISECONDS, OrMinusOne, Text};

keys! {
    /// A file of hosts. If it names any, no other may join. A relative path starts at the site's folder.
    const INCLUDE_FILE: Text = Text, "yarn.resourcemanager.nodes.include-path";
    /// A file of hosts that may not be in the cluster: plain text, or XML with timeouts.
    const EXCLUDE_FILE: Text = Text, "yarn.resourcemanager.nodes.exclude-path";
    /// How many seconds a node may take to leave gracefully, if neither the call nor the exclude file says.
    const DRAIN_LIMIT: OrMinusOne<AtLeast<u32>> = OrMinusOne(AtLeast(0)),
        "yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs" => "3600";
    /// For how long a node that is gone is still reported, if neither file names it and there is an include list.
    const UNTRACKED_EXPIRY: Delay = Delay(MILLISECONDS),
        "yarn.resourcemanager.node-removal-untracked.timeout-ms" => "60000";
    /// Such nodes are forgotten also where there is no include list.
    const UNTRACKED_WITHOUT_LIST: Flag = Flag,
        "yarn.resourcemanager.enable-node-untracked-without-include-path" => "false";

    /// In `dynamic-resources.xml`, the nodes that are given a size, each as `host:port`.
    const SIZED_NODES: List = List, "yarn.resource.dynamic.nodes";
    /// Such a node's memory, in MiB.
    const SIZE_MEMORY: AtLeast<i64> = AtLeast(0), "yarn.resource.dynamic.<node>.memory" => "8192";
    /// Its vcores.
    const SIZE_VCORES: AtLeast<i32> = AtLeast(0), "yarn.resource.dynamic.<node>.vcores" => "8";
    /// After how many milliseconds the containers that no longer fit are preempted.
    const OVERCOMMIT_TIMEOUT: OrMinusOne<AtLeast<i32>> = OrMinusOne(AtLeast(0)),
        "yarn.resource.dynamic.<node>.overcommittimeout" => "-1";
}
