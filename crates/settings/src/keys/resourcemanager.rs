//! The ResourceManager's timers and limits.

use crate::kinds::{AtLeast, Between, Flag, MILLISECONDS, Period, SECONDS, Text};

keys! {
    /// The time between a node's heartbeats.
    const HEARTBEAT_INTERVAL: Period = Period(MILLISECONDS),
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms" => "1000";
    /// A node that is silent for this long is lost.
    const NODE_EXPIRY: Period = Period(MILLISECONDS),
        "yarn.nm.liveness-monitor.expiry-interval-ms" => "600000";
    /// A master that is silent for this long has failed.
    const MASTER_EXPIRY: Period = Period(MILLISECONDS),
        "yarn.am.liveness-monitor.expiry-interval-ms" => "900000";
    /// A granted container that is not started in this time is taken back.
    const GRANT_EXPIRY: Period = Period(MILLISECONDS),
        "yarn.resourcemanager.rm.container-allocation.expiry-interval-ms" => "600000";

    /// How often a master is started, if its application does not say.
    const DEFAULT_MAX_ATTEMPTS: AtLeast<u32> = AtLeast(1),
        "yarn.resourcemanager.am.max-attempts" => "2";
    /// The most attempts that an application may ask for.
    const GLOBAL_MAX_ATTEMPTS: AtLeast<u32> = AtLeast(1),
        "yarn.resourcemanager.am.global.max-attempts" => "${yarn.resourcemanager.am.max-attempts}";
    /// A master's next attempt avoids the nodes on which it failed.
    const BLACKLISTING: Flag = Flag,
        "yarn.resourcemanager.am-scheduling.node-blacklisting-enabled" => "true";
    /// It stops avoiding them once they are this share of all nodes.
    const BLACKLIST_THRESHOLD: Between = Between(0.0, 1.0),
        "yarn.resourcemanager.am-scheduling.node-blacklisting-disable-threshold" => "0.2";
    /// How many ended applications are remembered.
    const MAX_COMPLETED_APPLICATIONS: AtLeast<usize> = AtLeast(0),
        "yarn.resourcemanager.max-completed-applications" => "1000";
    /// A higher application priority is lowered to this.
    const MAX_PRIORITY: AtLeast<i32> = AtLeast(0), "yarn.cluster.max-application-priority" => "0";
    /// How many tags an application may have.
    const MAX_TAGS: AtLeast<usize> = AtLeast(0),
        "yarn.resourcemanager.application.max-tags" => "10";
    /// How many characters a tag may have.
    const MAX_TAG_LENGTH: AtLeast<usize> = AtLeast(0),
        "yarn.resourcemanager.application.max-tag.length" => "100";
    /// Tags are turned to lower case.
    const LOWERCASE_TAGS: Flag = Flag,
        "yarn.resourcemanager.application-tag-based-placement.force-lowercase" => "true";
    /// How much of an attempt's diagnostics is kept, in units of 1024 characters.
    const DIAGNOSTICS_LIMIT: AtLeast<usize> = AtLeast(1),
        "yarn.app.attempt.diagnostics.limit.kc" => "64";
    /// Nodes hear of a container's increase from the ResourceManager, not from its master.
    const AUTO_UPDATE: Flag = Flag, "yarn.resourcemanager.auto-update.containers" => "false";
    /// Applications may be submitted over REST.
    const REST_SUBMISSIONS: Flag = Flag, "yarn.webapp.enable-rest-app-submissions" => "true";
    /// An application's page offers to kill it.
    const PAGE_ACTIONS: Flag = Flag, "yarn.resourcemanager.webapp.ui-actions.enabled" => "true";

    /// How often the key of container tokens is replaced.
    const CONTAINER_KEY_ROLL: Period = Period(SECONDS),
        "yarn.resourcemanager.container-tokens.master-key-rolling-interval-secs" => "86400";
    /// How often the key of NM tokens is replaced.
    const NM_KEY_ROLL: Period = Period(SECONDS),
        "yarn.resourcemanager.nm-tokens.master-key-rolling-interval-secs" => "86400";
    /// How often the key of AMRM tokens is replaced.
    const AMRM_KEY_ROLL: Period = Period(SECONDS),
        "yarn.resourcemanager.am-rm-tokens.master-key-rolling-interval-secs" => "86400";
    /// How often the key of delegation tokens is replaced.
    const DELEGATION_KEY_ROLL: Period = Period(MILLISECONDS),
        "yarn.resourcemanager.delegation.key.update-interval" => "86400000";
    /// How long a delegation token can be kept alive.
    const DELEGATION_MAX_LIFETIME: Period = Period(MILLISECONDS),
        "yarn.resourcemanager.delegation.token.max-lifetime" => "604800000";
    /// How long a delegation token lives without renewal.
    const DELEGATION_RENEW_INTERVAL: Period = Period(MILLISECONDS),
        "yarn.resourcemanager.delegation.token.renew-interval" => "86400000";

    /// Clients can list named container sizes.
    const PROFILES: Flag = Flag, "yarn.resourcemanager.resource-profiles.enabled" => "false";
    /// The JSON file of those sizes, absolute or in the site's folder. It must define `default`.
    const PROFILES_FILE: Text = Text,
        "yarn.resourcemanager.resource-profiles.source-file" => "resource-profiles.json";
    /// With `org.apache.hadoop.net.TableMapping`, racks come from the table below. With the
    /// default, they come from `net.topology.script.file.name`.
    const RACK_MAPPING: Text = Text,
        "net.topology.node.switch.mapping.impl" => crate::racks::SCRIPT_MAPPING;
    /// A file with a host and its rack on each line.
    const RACK_TABLE: Text = Text, "net.topology.table.file.name";
}
