//! How ResourceManagers choose the active one, and the ZooKeeper in which they do.

use crate::kinds::{AtLeast, Flag, MILLISECONDS, Period, Size, Text, Written};

keys! {
    /// The name that the ResourceManagers of one cluster share. High availability needs it.
    const CLUSTER_ID: Text = Text, "yarn.resourcemanager.cluster-id";
    /// The ResourceManagers elect the active one. Otherwise each is a standby until
    /// `rmadmin -transitionToActive` names it.
    const AUTOMATIC: Flag = Flag, "yarn.resourcemanager.ha.automatic-failover.enabled" => "true";
    /// The znode under which each cluster's election lock lies.
    const ELECTION_PATH: Text = Text,
        "yarn.resourcemanager.ha.automatic-failover.zk-base-path" => "/yarn-leader-election";
    /// `false` is refused where failover is automatic.
    const EMBEDDED_ELECTOR: Flag = Flag,
        "yarn.resourcemanager.ha.automatic-failover.embedded" => "true";
    /// `true` is refused where failover is automatic.
    const CURATOR_ELECTOR: Flag = Flag,
        "yarn.resourcemanager.ha.curator-leader-elector.enabled" => "false";

    /// ZooKeeper's servers, as `host:port,host:port`.
    const SERVERS: Text = Text, "hadoop.zk.address";
    /// The timeout of a session, and so how long a dead ResourceManager keeps the lock. ZooKeeper
    /// holds it between 2 and 20 of its ticks.
    const SESSION_TIMEOUT: Period = Period(MILLISECONDS), "hadoop.zk.timeout-ms" => "10000";
    /// How often in a row a session may fail to open before the ResourceManager exits.
    const RETRIES: AtLeast<u32> = AtLeast(0), "hadoop.zk.num-retries" => "1000";
    /// The wait between those tries.
    const RETRY_INTERVAL: Period = Period(MILLISECONDS), "hadoop.zk.retry-interval-ms" => "1000";
    /// The ACL of new znodes, which hold the keys of all tokens. Unset, they are private to the
    /// `digest` in `hadoop.zk.auth`, and without one open to all.
    const ACL: Written = Written("scheme:id:permissions,… or @file"),
        "hadoop.zk.acl";
    /// Who the ResourceManager is to ZooKeeper. A credential provider may hold it.
    const AUTH: Written = Written("scheme:secret,… or @file"), "hadoop.zk.auth";
    /// `true` is refused where the state is in ZooKeeper.
    const TLS: Flag = Flag, "hadoop.zk.ssl.enabled" => "false";
    /// The same.
    const RM_TLS: Flag = Flag, "yarn.resourcemanager.zk-client-ssl.enabled" => "false";
    /// The znode under which the state lies, as `IronwoolRMStateRoot`.
    const PARENT_PATH: Text = Text, "yarn.resourcemanager.zk-state-store.parent-path" => "/rmstore";
    /// ZooKeeper's `jute.maxbuffer`. What is larger than half of it is stored in parts.
    const MAX_ZNODE_SIZE: AtLeast<usize> = AtLeast(4096),
        "yarn.resourcemanager.zk-max-znode-size.bytes" => "1048576";
    /// The most that the records may take in ZooKeeper, which needs memory for twice as much. The
    /// archive gets a quarter, and one submission a sixteenth.
    const MAX_STATE_SIZE: Size = Size, "ironwool.resourcemanager.zookeeper.max-state-size" => "256m";
}
