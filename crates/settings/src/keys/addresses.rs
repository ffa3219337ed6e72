//! Where the daemons listen, and where they are found.

use crate::address::{Endpoint, Host};
use crate::kinds::{Flag, List, Text};

keys! {
    /// The ResourceManager's host. The default is `0.0.0.0` once its address for clients, masters
    /// or nodes is off loopback.
    const RM_HOSTNAME: Host = Host, "yarn.resourcemanager.hostname" => "localhost";
    /// What the ResourceManager binds, in place of the host of each address.
    const RM_BIND_HOST: Host = Host, "yarn.resourcemanager.bind-host";
    /// Where clients submit and ask.
    const RM_CLIENT: Endpoint = Endpoint(8032),
        "yarn.resourcemanager.address" => "${yarn.resourcemanager.hostname}:8032";
    /// Where masters ask for containers.
    const RM_SCHEDULER: Endpoint = Endpoint(8030),
        "yarn.resourcemanager.scheduler.address" => "${yarn.resourcemanager.hostname}:8030";
    /// Where nodes report.
    const RM_TRACKER: Endpoint = Endpoint(8031),
        "yarn.resourcemanager.resource-tracker.address" => "${yarn.resourcemanager.hostname}:8031";
    /// Where administrators call.
    const RM_ADMIN: Endpoint = Endpoint(8033),
        "yarn.resourcemanager.admin.address" => "${yarn.resourcemanager.hostname}:8033";
    /// The ResourceManager's REST API.
    const RM_WEB: Endpoint = Endpoint(8088),
        "yarn.resourcemanager.webapp.address" => "${yarn.resourcemanager.hostname}:8088";

    /// There are several ResourceManagers. They keep their state in ZooKeeper, and clients and
    /// nodes find the active one.
    const HIGH_AVAILABILITY: Flag = Flag, "yarn.resourcemanager.ha.enabled" => "false";
    /// The ids of those ResourceManagers.
    const RM_IDS: List = List, "yarn.resourcemanager.ha.rm-ids";
    /// Which of them a ResourceManager is, if several or none have an address on its machine.
    /// Clients and nodes try that one first.
    const FIRST_RM_ID: Text = Text, "yarn.resourcemanager.ha.id";
    /// The host of one of them.
    const HA_HOSTNAME: Host = Host, "yarn.resourcemanager.hostname.<id>";
    /// Its address for clients.
    const HA_CLIENT: Endpoint = Endpoint(8032),
        "yarn.resourcemanager.address.<id>" => "${yarn.resourcemanager.hostname.<id>}:8032";
    /// Its address for masters.
    const HA_SCHEDULER: Endpoint = Endpoint(8030),
        "yarn.resourcemanager.scheduler.address.<id>"
        => "${yarn.resourcemanager.hostname.<id>}:8030";
    /// Its address for nodes.
    const HA_TRACKER: Endpoint = Endpoint(8031),
        "yarn.resourcemanager.resource-tracker.address.<id>"
        => "${yarn.resourcemanager.hostname.<id>}:8031";
    /// Its address for administrators.
    const HA_ADMIN: Endpoint = Endpoint(8033),
        "yarn.resourcemanager.admin.address.<id>" => "${yarn.resourcemanager.hostname.<id>}:8033";
    /// Its REST API.
    const HA_WEB: Endpoint = Endpoint(8088),
        "yarn.resourcemanager.webapp.address.<id>" => "${yarn.resourcemanager.hostname.<id>}:8088";

    /// The node's host. The default is `0.0.0.0` once the ResourceManager is off loopback; the node
    /// then goes by the machine's name.
    const NM_HOSTNAME: Host = Host, "yarn.nodemanager.hostname" => "localhost";
    /// What the node binds, in place of the host of each address.
    const NM_BIND_HOST: Host = Host, "yarn.nodemanager.bind-host";
    /// Where masters start containers. It is also the node's id. Port 0 takes a free port.
    const NM_RPC: Endpoint = Endpoint(0),
        "yarn.nodemanager.address" => "${yarn.nodemanager.hostname}:0";
    /// The node's REST API and logs.
    const NM_WEB: Endpoint = Endpoint(8042),
        "yarn.nodemanager.webapp.address" => "${yarn.nodemanager.hostname}:8042";
}
