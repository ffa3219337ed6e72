//! The site's choices, as the core needs them.

use std::collections::BTreeMap;
use std::time::Duration;

use ironwool_model::{
    Acl, MembershipRules, NodeId, NodeSize, PlacementRules, QueueDefinition, Resource,
    SchedulingRules,
};

/// Everything that the core is told at its start.
#[derive(Clone, Debug)]
pub struct Config {
    pub scheduling: SchedulingRules,
    pub queues: QueueDefinition,
    pub placement: PlacementRules,
    /// Named sizes. `None` where the site has them turned off.
    pub resource_profiles: Option<BTreeMap<String, Resource>>,
    /// The ResourceManager's web address, with its scheme and without a final slash.
    pub web_url: String,
    /// The cluster's administrators. `None` where ACLs are off, and everybody may do everything.
    pub administrators: Option<Acl>,
    /// Listings leave out the applications that their caller may not view.
    pub lists_only_viewable: bool,
    pub membership: MembershipRules,
    /// What nodes offer, whatever they say themselves.
    pub node_sizes: BTreeMap<NodeId, NodeSize>,
    pub node_expiry: Duration,
    /// How long the nodes have to register after a start.
    pub node_wait: Duration,
    pub master_expiry: Duration,
    /// How long a master has to start a container that it was given.
    pub grant_expiry: Duration,
    /// How long nodes have to report on an ended application's logs. `None` if none are uploaded.
    pub log_status_timeout: Option<Duration>,
    /// An application that waits this long for room, with none to work in, fails.
    pub max_wait: Option<Duration>,
    pub default_max_attempts: u32,
    pub global_max_attempts: u32,
    /// While fewer than this share of nodes have failed an application's masters, it gets no more
    /// masters on them. `None` avoids no node.
    pub master_blacklist_threshold: Option<f64>,
    pub max_completed_applications: usize,
    /// Whether the store keeps those beyond that limit.
    pub has_archive: bool,
    /// An application that names a higher priority gets this one.
    pub max_priority: i32,
    pub max_tags: usize,
    pub max_tag_length: usize,
    pub lowercase_tags: bool,
    pub diagnostics_limit_bytes: usize,
    /// Nodes hear of every container update from us, and not only of decreases.
    pub auto_update_containers: bool,
    pub keys: KeyRules,
    pub delegation: DelegationRules,
    /// `None` without Kerberos, where applications' tokens are only passed on.
    pub renewal: Option<crate::RenewalRules>,
    /// Whether clients need a token to call a master.
    pub client_tokens: bool,
    /// `None` unless a timeline server is told of applications.
    pub history: Option<crate::HistoryScope>,
}

/// How often each kind of master key is replaced.
#[derive(Clone, Copy, Debug)]
pub struct KeyRules {
    pub container: Duration,
    pub node: Duration,
    pub master: Duration,
}

/// The lives of delegation tokens.
#[derive(Clone, Copy, Debug)]
pub struct DelegationRules {
    pub key_roll_interval: Duration,
    pub renew_interval: Duration,
    pub max_lifetime: Duration,
}

impl Config {
    /// A node's web server speaks TLS if the ResourceManager's does.
    pub(crate) fn node_url(&self, http_address: &str) -> String {
        let scheme = self.web_url.split_once("://").map_or("http", |(scheme, _)| scheme);
        format!("{scheme}://{http_address}")
    }
}
