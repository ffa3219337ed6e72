//! What the ResourceManager reads.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ironwool_hadoop_conf::Error;
use ironwool_model::{
    MembershipRules, NodeId, NodeSize, PlacementRules, QueueDefinition, Resource, SchedulingRules,
};

use crate::address::service_address;
use crate::findings::{self, Daemon};
use crate::keys::{addresses, recovery, resourcemanager as keys, scheduler};
use crate::node_lists::{self, MissingExcludeFile};
use crate::resources::Sizes;
use crate::{
    AccessSettings, FailoverSettings, Finding, HttpSettings, Listener, QueueSource,
    RecoverySettings, Retry, RpcClientSettings, RpcServerSettings, SecuritySettings, Site,
    StagingSettings, node_sizes, profiles, queues, racks,
};

/// The settings of a ResourceManager.
#[derive(Clone, Debug)]
pub struct RmSettings {
    /// The port for clients.
    pub client: Listener,
    /// The port for masters.
    pub scheduler: Listener,
    /// The port for nodes.
    pub tracker: Listener,
    /// The port for administrators.
    pub admin: Listener,
    /// The HTTP port.
    pub web: Listener,
    /// How that port is served.
    pub http: HttpSettings,
    /// The limits of the RPC ports.
    pub rpc: RpcServerSettings,
    /// The timeouts of calls to nodes.
    pub rpc_client: RpcClientSettings,
    /// How a node is tried when a master is to start on it.
    pub node_connect: Retry,
    /// Who may do what.
    pub access: AccessSettings,
    /// What monitoring may see.
    pub monitoring: crate::MonitoringSettings,
    /// How peers prove who they are.
    pub security: SecuritySettings,
    /// Whether applications may be submitted over REST.
    pub rest_submissions: bool,
    /// Whether an application's page offers to kill it.
    pub page_actions: bool,
    /// The scheduler's rules, the heartbeat interval among them.
    pub scheduling: SchedulingRules,
    /// The root queue.
    pub queues: QueueDefinition,
    /// Where the queues were read from.
    pub queue_source: QueueSource,
    /// Named container sizes, `minimum` and `maximum` among them. `None` if they are turned off.
    pub resource_profiles: Option<BTreeMap<String, Resource>>,
    /// The rack of each host that has one other than the default.
    pub racks: BTreeMap<String, String>,
    /// What tells the racks, where no table does.
    pub rack_script: Option<racks::RackScript>,
    /// Labels, constraints, and whether containers are spread or packed.
    pub placement: PlacementRules,
    /// Which nodes may be in the cluster.
    pub membership: MembershipRules,
    /// The sizes of `dynamic-resources.xml`.
    pub node_sizes: BTreeMap<NodeId, NodeSize>,
    /// A node that is silent for this long is lost.
    pub node_expiry: Duration,
    /// A master that is silent for this long has failed.
    pub master_expiry: Duration,
    /// A granted container that is not started in this time is taken back.
    pub grant_expiry: Duration,
    /// An application that waits for this long, with no work running, has failed.
    pub max_wait: Option<Duration>,
    /// The attempts of an application that does not say.
    pub default_max_attempts: u32,
    /// The most attempts that an application may ask for.
    pub global_max_attempts: u32,
    /// A master avoids the nodes on which it failed until they are this share of all nodes.
    /// With `None` it never does.
    pub master_blacklist_threshold: Option<f64>,
    /// How many ended applications are remembered.
    pub max_completed_applications: usize,
    /// A higher application priority is lowered to this.
    pub max_application_priority: i32,
    /// How many tags an application may have.
    pub max_tags: usize,
    /// How many characters a tag may have.
    pub max_tag_length: usize,
    /// Whether tags are turned to lower case.
    pub lowercase_tags: bool,
    /// How much of an attempt's diagnostics is kept.
    pub diagnostics_limit_chars: usize,
    /// Whether nodes hear of a container's increase from us, and not from its master.
    pub auto_update_containers: bool,
    /// How often the key of container tokens is replaced.
    pub container_key_roll_interval: Duration,
    /// How often the key of NM tokens is replaced.
    pub nm_key_roll_interval: Duration,
    /// How often the key of AMRM tokens is replaced.
    pub amrm_key_roll_interval: Duration,
    /// The lives of delegation tokens.
    pub delegation: DelegationSettings,
    /// Applications' tokens, and the timeline server.
    pub renewer: crate::RenewerSettings,
    /// Where its state is kept. `None` if nowhere.
    pub recovery: Option<RecoverySettings>,
    /// Its place among several. `None` without high availability.
    pub failover: Option<FailoverSettings>,
    /// How long nodes have to report on an ended application's logs. `None` if none are uploaded.
    pub log_status_timeout: Option<Duration>,
    /// How long the nodes have to register after a start.
    pub node_wait: Duration,
    /// The room for files that clients stage.
    pub staging: StagingSettings,
    /// What the site asks for in vain.
    pub findings: Vec<Finding>,
    pub(crate) site: Arc<Site>,
}

/// The lives of the ResourceManager's delegation tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DelegationSettings {
    /// How often their key is replaced.
    pub key_roll_interval: Duration,
    /// How long one can be kept alive.
    pub max_lifetime: Duration,
    /// How long one lives without renewal.
    pub renew_interval: Duration,
}

impl RmSettings {
    /// Reads and checks the site. It is an error if the site asks for something that Ironwool
    /// lacks and that would be unsafe to go without.
    pub fn from_site(site: &Site) -> Result<Self, Error> {
        let mut findings = findings::review(site, Daemon::ResourceManager)?;
        let failover = FailoverSettings::read(site)?;
        let listener = |single, by_id| {
            let id = failover.as_ref().map(|failover| failover.id.as_str());
            let address = service_address(site, id, &single, &by_id)?;
            Listener::at(site, address, &addresses::RM_BIND_HOST)
        };
        let mut scheduling = scheduling_rules(site)?;
        let (queues, queue_source) = queues::read(site, &mut scheduling, &mut findings)?;
        scheduling.preemption = crate::preemption::read(site, scheduling.kind, &mut findings)?;
        scheduling.reservations = crate::reservations::read(site)?;
        let client = listener(addresses::RM_CLIENT, addresses::HA_CLIENT)?;
        let scheduler = listener(addresses::RM_SCHEDULER, addresses::HA_SCHEDULER)?;
        let tracker = listener(addresses::RM_TRACKER, addresses::HA_TRACKER)?;
        let admin = listener(addresses::RM_ADMIN, addresses::HA_ADMIN)?;
        let (single, by_id) = crate::http::resource_manager_keys(site)?;
        let (web, others) = (listener(single, by_id)?, [&client, &scheduler, &tracker, &admin]);
        Ok(Self {
            http: HttpSettings::read(site, Daemon::ResourceManager, &web, &others)?,
            client,
            scheduler,
            tracker,
            admin,
            web,
            rpc: RpcServerSettings::read(site)?,
            rpc_client: RpcClientSettings::read(site)?,
            node_connect: Retry::of_node(site)?,
            access: AccessSettings::read(site, Daemon::ResourceManager)?,
            monitoring: crate::MonitoringSettings::read(site)?,
            security: SecuritySettings::of_resource_manager(site, &mut findings)?,
            staging: StagingSettings::read(site)?,
            page_actions: site.get(&keys::PAGE_ACTIONS)?,
            rest_submissions: site.get(&keys::REST_SUBMISSIONS)?,
            queues,
            queue_source,
            resource_profiles: profiles::read(site, &scheduling)?,
            scheduling,
            racks: racks::read(site, &mut findings)?,
            rack_script: racks::script(site)?,
            placement: crate::placement::read(site)?,
            membership: node_lists::membership(site, MissingExcludeFile::IsEmpty, &mut findings)?,
            node_sizes: node_sizes::read(site)?,
            node_expiry: site.get(&keys::NODE_EXPIRY)?,
            master_expiry: site.get(&keys::MASTER_EXPIRY)?,
            grant_expiry: site.get(&keys::GRANT_EXPIRY)?,
            max_wait: site.get(&crate::keys::preemption::MAX_WAIT)?,
            default_max_attempts: site.get(&keys::DEFAULT_MAX_ATTEMPTS)?,
            global_max_attempts: site.get(&keys::GLOBAL_MAX_ATTEMPTS)?,
            master_blacklist_threshold: site
                .get(&keys::BLACKLISTING)?
                .then_some(site.get(&keys::BLACKLIST_THRESHOLD)?),
            max_completed_applications: site.get(&keys::MAX_COMPLETED_APPLICATIONS)?,
            max_application_priority: site.get(&keys::MAX_PRIORITY)?,
            max_tags: site.get(&keys::MAX_TAGS)?,
            max_tag_length: site.get(&keys::MAX_TAG_LENGTH)?,
            lowercase_tags: site.get(&keys::LOWERCASE_TAGS)?,
            diagnostics_limit_chars: site.get(&keys::DIAGNOSTICS_LIMIT)?.saturating_mul(1024),
            auto_update_containers: site.get(&keys::AUTO_UPDATE)?,
            container_key_roll_interval: site.get(&keys::CONTAINER_KEY_ROLL)?,
            nm_key_roll_interval: site.get(&keys::NM_KEY_ROLL)?,
            amrm_key_roll_interval: site.get(&keys::AMRM_KEY_ROLL)?,
            delegation: DelegationSettings {
                key_roll_interval: site.get(&keys::DELEGATION_KEY_ROLL)?,
                max_lifetime: site.get(&keys::DELEGATION_MAX_LIFETIME)?,
                renew_interval: site.get(&keys::DELEGATION_RENEW_INTERVAL)?,
            },
            renewer: crate::RenewerSettings::read(site)?,
            recovery: RecoverySettings::read(site)?,
            failover,
            log_status_timeout: crate::logs::status_timeout(site)?,
            node_wait: site.get(&recovery::NODE_WAIT)?,
            findings,
            site: Arc::new(site.clone()),
        })
    }

    /// Where nodes upload logs to, and [`Site::file_system_values`].
    pub fn log_archive(&self) -> Result<(crate::ArchiveSettings, BTreeMap<String, String>), Error> {
        Ok((crate::ArchiveSettings::from_site(&self.site)?, self.site.file_system_values()?))
    }

    /// Who may do what, as the site's files say now.
    pub fn fresh_access(&self) -> Result<AccessSettings, Error> {
        AccessSettings::read(&self.site.reload()?, Daemon::ResourceManager)
    }

    /// These settings with the queues, the scheduler's rules and the ACLs that the site's files have
    /// now. The files are judged exactly as at a start.
    pub fn with_fresh_queues(&self) -> Result<Self, Error> {
        let fresh = Self::from_site(&self.site.reload()?)?;
        self.queue_source.check_successor(&fresh.queue_source)?;
        Ok(Self {
            scheduling: fresh.scheduling,
            queues: fresh.queues,
            queue_source: fresh.queue_source,
            access: fresh.access,
            membership: fresh.membership,
            node_sizes: fresh.node_sizes,
            max_application_priority: fresh.max_application_priority,
            findings: fresh.findings,
            ..self.clone()
        })
    }

    /// The include and exclude files as they are now, and what is odd in them.
    pub fn fresh_membership(&self) -> Result<(MembershipRules, Vec<Finding>), Error> {
        let (site, mut findings) = (self.site.reload()?, Vec::new());
        let rules = node_lists::membership(&site, MissingExcludeFile::IsAFault, &mut findings)?;
        Ok((rules, findings))
    }

    /// What `dynamic-resources.xml` says now.
    pub fn fresh_node_sizes(&self) -> Result<BTreeMap<NodeId, NodeSize>, Error> {
        node_sizes::read(&self.site.reload()?)
    }

    /// The highest priority of applications, as the site's files have it now.
    pub fn fresh_max_priority(&self) -> Result<i32, Error> {
        self.site.reload()?.get(&keys::MAX_PRIORITY)
    }
}

fn scheduling_rules(site: &Site) -> Result<SchedulingRules, Error> {
    let Sizes { types, minimum, maximum } = Sizes::read(site)?;
    Ok(SchedulingRules {
        resource_types: types,
        minimum_allocation: minimum,
        maximum_allocation: maximum,
        kind: site.get(&scheduler::CLASS)?,
        heartbeat_interval: site.get(&keys::HEARTBEAT_INTERVAL)?,
        opportunistic: site.get(&scheduler::OPPORTUNISTIC)?,
        ..SchedulingRules::default()
    })
}
