//! Apache's keys that Ironwool does not act on. In these patterns, `*` stands for any text.

use crate::findings::Daemon::{self, NodeManager, ResourceManager};

const RM: &[Daemon] = &[ResourceManager];
const NM: &[Daemon] = &[NodeManager];
const BOTH: &[Daemon] = &[ResourceManager, NodeManager];

/// A key that asks for something that a daemon does not do.
pub(crate) struct Gap {
    pub(crate) pattern: &'static str,
    /// The values that ask for nothing. The first says what Ironwool does.
    pub(crate) harmless: &'static [&'static str],
    pub(crate) daemons: &'static [Daemon],
    pub(crate) consequence: &'static str,
}

impl Gap {
    pub(crate) fn default(&self) -> Option<&'static str> {
        self.harmless.first().copied()
    }

    pub(crate) fn is_flag(&self) -> bool {
        matches!(self.harmless, ["false" | "true"])
    }
}

/// One gap to a line or two, which rustfmt would spread over six.
macro_rules! gaps {
    ($($daemons:ident $pattern:literal $harmless:expr => $consequence:expr;)+) => {
        &[$(Gap {
            pattern: $pattern,
            harmless: &$harmless,
            daemons: $daemons,
            consequence: $consequence,
        }),+]
    };
}

/// To go on without these would leave a cluster more open, or share it otherwise, than its site
/// intends.
pub(crate) const REFUSED: &[Gap] = gaps! {
    BOTH "hadoop.security.group.mapping" [
        "org.apache.hadoop.security.JniBasedUnixGroupsMappingWithFallback",
        "org.apache.hadoop.security.JniBasedUnixGroupsMapping",
        "org.apache.hadoop.security.ShellBasedUnixGroupsMapping",
    ] => "groups come from the operating system, which can have them from LDAP through SSSD";
    BOTH "hadoop.security.impersonation.provider.class"
        ["org.apache.hadoop.security.authorize.DefaultImpersonationProvider"]
        => "only the lists in hadoop.proxyuser.* are checked";
    BOTH "hadoop.security.saslproperties.resolver.class"
        ["org.apache.hadoop.security.SaslPropertiesResolver"]
        => "hadoop.rpc.protection holds for every peer";
    BOTH "hadoop.security.secret-manager.key-generator.algorithm" ["HmacSHA1"]
        => "tokens are signed with HmacSHA1 only";
    BOTH "hadoop.ssl.keystores.factory.class"
        ["org.apache.hadoop.security.ssl.FileBasedKeyStoresFactory"] => "keys are read from files only";
    RM "yarn.resourcemanager.application-https.policy" ["NONE"]
        => "masters get no certificates of their own";
    RM "yarn.authorization-provider" ["org.apache.hadoop.yarn.security.ConfiguredYarnAuthorizer"]
        => "only the ACLs in the site files are checked";
    RM "yarn.resourcemanager.configuration.provider-class"
        ["org.apache.hadoop.yarn.LocalConfigurationProvider"]
        => "ACLs and queues are read from the local site files only";
    NM "yarn.nodemanager.runtime.linux.sandbox-mode" ["disabled"]
        => "containers run under no Java security policy";
    NM "yarn.nodemanager.runtime.linux.type" ["default"] => "containers run on the host only";
};

/// A daemon starts without these, and says so.
pub(crate) const IGNORED: &[Gap] = gaps! {
    RM "yarn.resourcemanager.work-preserving-recovery.enabled" ["true"]
        => "running containers outlive a restart";
    RM "yarn.resourcemanager.zk-state-store.root-node.acl*" [] => "every znode gets hadoop.zk.acl";
    RM "yarn.rm.system-metrics-publisher.emit-container-events" ["false"]
        => "nothing goes to version 2 of the timeline service";
    RM "yarn.resourcemanager.delegation-token.max-conf-size-bytes" ["12800"]
        => "a tokens_conf may have 12,800 bytes";
    RM "yarn.federation.enabled" ["false"] => "the cluster stands alone";
    NM "yarn.nodemanager.amrmproxy.enabled" ["false"] => "masters talk to the ResourceManager";
    NM "yarn.nodemanager.distributed-scheduling.enabled" ["false"] => "nodes grant no containers";
    RM "yarn.web-proxy.address" [] => "the ResourceManager is the proxy";
    BOTH "hadoop.http.header.*" [] => "replies have Ironwool's own headers only";
    BOTH "hadoop.security.dns.*" [] => "_HOST is the name that the system's resolver gives";

    RM "yarn.resourcemanager.reservation-system.class" [] => "the scheduler's own reservation system is used";
    RM "yarn.resourcemanager.reservation-system.plan.follower" [] => "plans are followed as they change";
    RM "yarn.resourcemanager.reservation-system.smoothness-factor" ["10"] => "a slot is filled in ten rounds";
    RM "yarn.scheduler.include-port-in-node-name" ["false"] => "requests name hosts, not nodes";
    RM "yarn.node-*.fs-store.root-dir" []
        => "labels and attributes are kept with the ResourceManager's state, and Apache's are not read";
    RM "yarn.scheduler.queue-placement-rules"
        ["user-group", "app-name", "user-group,app-name", "app-name,user-group"]
        => "only the mappings choose an application's queue";
    RM "yarn.resourcemanager.application-tag-based-placement.enable" ["false"]
        => "an application is placed as its submitter's";
    RM "yarn.scheduler.capacity.*.auto-create-child-queue.management-policy"
        ["org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.queuemanagement.GuaranteedOrZeroCapacityOverTimePolicy"]
        => "a leaf has all of its guarantee or none";
    RM "yarn.scheduler.capacity.*.reservation-policy"
        ["org.apache.hadoop.yarn.server.resourcemanager.reservation.CapacityOverTimePolicy"]
        => "each user is held to the queue's limits on reservations";
    RM "yarn.scheduler.capacity.*.reservation-planner"
        ["org.apache.hadoop.yarn.server.resourcemanager.reservation.planning.SimpleCapacityReplanner"]
        => "the latest reservations are dropped when the cluster shrinks";
    RM "yarn.scheduler.fair.locality*" ["-1", "-1.0", "-1.0f", "0", "0.0"]
        => "a request takes the nearest node that has room, and waits for none";

    NM "yarn.nodemanager.elastic-memory-control.enabled" ["false"]
        => "a container cannot borrow memory that others leave unused";
    NM "yarn.nodemanager.resource.memory.cgroups.soft-limit-percentage" ["100", "100.0"]
        => "a container has only a hard limit";
    NM "yarn.nodemanager.resource.memory.cgroups.swappiness" ["0"]
        => "swap gives a container no more memory";
    NM "yarn.nodemanager.linux-container-executor.cgroups.mount" ["false"]
        => "only cgroups that are already mounted are used";
    NM "yarn.nodemanager.resource-plugins.gpu.path-to-discovery-executables" []
        => "GPUs are found by their device files";
    NM "yarn.nodemanager.numa-awareness.enabled" ["false"] => "containers are not pinned";
    NM "yarn.nodemanager.runtime.linux.allowed-runtimes" ["default"]
        => "a container that asks for Docker or runC is refused";
    NM "yarn.nodemanager.node-*.provider.fetch-interval-ms" ["-1"]
        => "a node reads its label and attributes when it starts";
    NM "yarn.nodemanager.aux-services.manifest.enabled" ["false"]
        => "only the services in yarn.nodemanager.aux-services run";
    NM "yarn.nodemanager.opportunistic-containers-queue-policy" ["BY_QUEUE_LEN"]
        => "the queue is bounded by its length";
};

/// Keys that change nothing here and get no warning, under the reason why.
pub(crate) const WITHOUT_EFFECT: &[(&str, &[&str])] = &[
    (
        "They tune Apache's threads, timers and helper processes, which Ironwool does not have",
        &[
            "yarn.*.thread-count",
            "yarn.*dispatcher.*",
            "yarn.client.max-cached-nodemanagers-proxies",
            "yarn.nodemanager.collector-service.*",
            "yarn.nodemanager.container-localizer.*",
            "yarn.nodemanager.container-monitor.*.class",
            "yarn.nodemanager.container-monitor.procfs-tree.*",
            "yarn.nodemanager.linux-container-executor.cgroups.delete-*",
            "yarn.nodemanager.local-cache.max-files-per-directory",
            "yarn.nodemanager.localizer.address",
            "yarn.nodemanager.localizer.cache.cleanup.interval-ms",
            "yarn.nodemanager.log.deletion-threads-count",
            "yarn.nodemanager.process-kill-wait.ms",
            "yarn.resourcemanager.*monitor.interval-ms",
            "yarn.resourcemanager.system-metrics-publisher.timeline-server-v1.*",
            "yarn.resourcemanager.decommissioning-nodes-watcher.poll-interval-secs",
            "yarn.resourcemanager.node-ip-cache.expiry-interval-secs",
            "yarn.resourcemanager.zk-*-node.split-index",
            "yarn.resourcemanager.placement-constraints.*.pool-size",
            "yarn.resourcemanager.monitor.capacity.preemption.*_reserved_containers",
            "yarn.scheduler.capacity.application.fail-fast",
            "yarn.scheduler.capacity.multi-node-*",
            "yarn.scheduler.capacity.per-node-heartbeat.*",
            "yarn.scheduler.capacity.rack-locality-full-reset",
            "yarn.scheduler.capacity.reservations-continue-look-all-nodes",
            "yarn.scheduler.capacity.schedule-asynchronously.*",
            "yarn.scheduler.fair.*max.assign",
            "yarn.scheduler.fair.assignmultiple",
            "yarn.scheduler.fair.continuous-scheduling-*",
            "yarn.scheduler.fair.reservable-nodes",
            "yarn.scheduler.fair.update-interval-ms",
            "yarn.scheduler.fair.waitTimeBeforeNextStarvationCheck",
        ],
    ),
    (
        "They are details of a feature above, whose own switch gets the warning or the refusal",
        &[
            "yarn.nodemanager.aux-services.manifest*",
            "yarn.nodemanager.linux-container-executor.*",
            "yarn.nodemanager.node-attributes.*",
            "yarn.nodemanager.node-labels.*",
            "yarn.nodemanager.recovery.compaction-interval-secs",
            "yarn.nodemanager.elastic-memory-control.*",
            "yarn.nodemanager.resource-plugins.fpga.*",
            "yarn.nodemanager.resource-plugins.gpu.docker-plugin*",
            "yarn.nodemanager.runtime.linux.*",
            "yarn.resourcemanager.*state-store.*",
            "yarn.resourcemanager.ha.*",
        ],
    ),
];

pub(crate) fn find(key: &str) -> Option<&'static Gap> {
    REFUSED.iter().chain(IGNORED).find(|gap| fits(gap.pattern, key))
}

pub(crate) fn is_without_effect(key: &str) -> bool {
    WITHOUT_EFFECT.iter().flat_map(|(_, patterns)| *patterns).any(|pattern| fits(pattern, key))
}

pub(crate) fn fits(pattern: &str, key: &str) -> bool {
    let Some((first, pattern)) = pattern.split_once('*') else {
        return pattern == key;
    };
    let (middle, last) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let between = key.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let unmatched =
        |text| middle.split('*').try_fold(text, |text: &str, part| Some(text.split_once(part)?.1));
    between.and_then(unmatched).is_some()
}
