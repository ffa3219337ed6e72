//! Limits and patience of RPC servers and clients.

use crate::kinds::{AtLeast, Delay, MILLISECONDS, OrMinusOne, Period};

keys! {
    /// A call of more bytes is refused.
    const MAX_FRAME: AtLeast<usize> = AtLeast(1), "ipc.maximum.data.length" => "134217728";
    /// How many connections one port takes. With 0, the server's own bound applies.
    const MAX_CONNECTIONS: AtLeast<usize> = AtLeast(0), "ipc.server.max.connections" => "0";
    /// How many of them may come from one address.
    const MAX_CONNECTIONS_PER_PEER: AtLeast<usize> = AtLeast(1),
        "ironwool.rpc.max-connections-per-peer" => "8192";
    /// A client closes a connection that is idle for this long; a server, after twice as long.
    const IDLE_TIME: Period = Period(MILLISECONDS), "ipc.client.connection.maxidletime" => "10000";
    /// How long one try to connect may take.
    const CONNECT_TIMEOUT: Period = Period(MILLISECONDS), "ipc.client.connect.timeout" => "20000";
    /// How long one call may take. 0 and -1 set no limit. Under high availability, nodes and masters
    /// give a ResourceManager 10 s to connect and to answer, unless these two keys are set.
    const CALL_TIMEOUT: OrMinusOne<Delay> = OrMinusOne(Delay(MILLISECONDS)),
        "ipc.client.rpc-timeout.ms" => "120000";

    /// How long the ResourceManager is tried; -1 is for ever. Commands give up sooner, unless this
    /// is set.
    const RM_MAX_WAIT: OrMinusOne<Delay> = OrMinusOne(Delay(MILLISECONDS)),
        "yarn.resourcemanager.connect.max-wait.ms" => "900000";
    /// The wait between those tries. Under high availability the default is 250; Apache's is 30000.
    const RM_RETRY_INTERVAL: Delay = Delay(MILLISECONDS),
        "yarn.resourcemanager.connect.retry-interval.ms" => "1000";
    /// How long a node tries the ResourceManager.
    const TRACKER_MAX_WAIT: OrMinusOne<Delay> = OrMinusOne(Delay(MILLISECONDS)),
        "yarn.nodemanager.resourcemanager.connect.max-wait.ms"
        => "${yarn.resourcemanager.connect.max-wait.ms}";
    /// The wait between those tries.
    const TRACKER_RETRY_INTERVAL: Delay = Delay(MILLISECONDS),
        "yarn.nodemanager.resourcemanager.connect.retry-interval.ms"
        => "${yarn.resourcemanager.connect.retry-interval.ms}";
    /// How long a master or the ResourceManager tries a node.
    const NODE_MAX_WAIT: OrMinusOne<Delay> = OrMinusOne(Delay(MILLISECONDS)),
        "yarn.client.nodemanager-connect.max-wait-ms" => "180000";
    /// The wait between those tries. Apache's default is 10000.
    const NODE_RETRY_INTERVAL: Delay = Delay(MILLISECONDS),
        "yarn.client.nodemanager-connect.retry-interval-ms" => "1000";
}
