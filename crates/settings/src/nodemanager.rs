//! What a NodeManager reads.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use ironwool_hadoop_conf::{Error, Value};
use ironwool_model::{Resource, is_variable_name};

use crate::address::{is_wildcard, resource_manager_ids, service_address};
use crate::findings::{self, Daemon};
use crate::keys::{addresses, nodemanager as keys};
use crate::{
    AccessSettings, Address, AggregationSettings, Finding, HttpSettings, LimitSettings, Listener,
    OwnMarks, Retry, RpcClientSettings, RpcServerSettings, SecuritySettings, ServiceSettings, Site,
    gpus, machine, resources,
};

/// What a node offers when its site neither says that nor has the hardware detected.
const ASSUMED_CAPACITY: Resource = Resource::new(8192, 8);
/// The first Java that needs `--add-opens`.
const MODULAR_JAVA: u32 = 17;

/// The settings of a NodeManager.
#[derive(Clone, Debug, PartialEq)]
pub struct NmSettings {
    /// The port for masters. Its advertised address is the node's id.
    pub rpc_listener: Listener,
    /// The HTTP port.
    pub web_listener: Listener,
    /// How that port is served.
    pub http: HttpSettings,
    /// The web servers of the ResourceManagers, where clients stage files.
    pub staging_servers: Vec<Address>,
    /// Each ResourceManager's port for nodes, in the order in which to try them.
    pub trackers: Vec<Address>,
    /// The web server of the first ResourceManager, for links in pages.
    pub rm_web: Option<Address>,
    /// How they are tried.
    pub connect: Retry,
    /// The limits of the RPC port.
    pub rpc: RpcServerSettings,
    /// The timeouts of calls to the ResourceManager.
    pub rpc_client: RpcClientSettings,
    /// Who may do what.
    pub access: AccessSettings,
    /// What monitoring may see.
    pub monitoring: crate::MonitoringSettings,
    /// How peers prove who they are.
    pub security: SecuritySettings,
    /// What the node offers.
    pub capacity: Resource,
    /// What it holds its containers to.
    pub limits: LimitSettings,
    /// The label and the attributes that it gives itself.
    pub marks: OwnMarks,
    /// The virtual memory that is reported for each byte offered.
    pub vmem_pmem_ratio: f64,
    /// How many opportunistic containers may wait for room.
    pub opportunistic_queue_length: usize,
    /// Where containers work and their files are cached: one absolute path or more.
    pub local_dirs: Vec<PathBuf>,
    /// Where containers log: one absolute path or more.
    pub log_dirs: Vec<PathBuf>,
    /// How the folders and the node are checked.
    pub health: crate::HealthSettings,
    /// The mode of containers' log folders.
    pub log_dir_mode: u32,
    /// How long logs stay after their application has ended.
    pub log_retention: Duration,
    /// How logs are uploaded, if they are.
    pub aggregation: Option<AggregationSettings>,
    /// How long folders stay that are due for deletion. `None` keeps them.
    pub delete_delay: Option<Duration>,
    /// Unused cached files are deleted while the cache is larger.
    pub cache_target_bytes: u64,
    /// See [`Site::file_system_values`].
    pub file_systems: BTreeMap<String, String>,
    /// How many files are localized at once.
    pub fetch_threads: usize,
    /// How long one file may take to localize.
    pub localizer_timeout: Duration,
    /// The most that one archive may unpack to.
    pub max_unpacked_bytes: u64,
    /// The most entries that one archive may have.
    pub max_unpacked_entries: u64,
    /// The node's variables that a container gets, unless it sets them itself.
    pub env_whitelist: Vec<String>,
    /// Variables that stand in for the daemon's own, and so reach containers through the whitelist.
    pub environment: Vec<(String, String)>,
    /// Variables that every container gets. A `$NAME` in a value is not yet expanded.
    pub admin_env: Vec<(String, String)>,
    /// What is put before every container's `PATH`.
    pub force_path: Option<String>,
    /// Every container's `HOME`.
    pub user_home_dir: String,
    /// Whether `<ADD_OPENS>` becomes the flags that Java 17 needs, or nothing.
    pub add_opens: bool,
    /// The auxiliary services.
    pub services: ServiceSettings,
    /// The time between SIGTERM and SIGKILL.
    pub sigkill_delay: Duration,
    /// The shortest wait before a failed container is started again.
    pub retry_minimum_interval: Duration,
    /// How much of a container's diagnostics is kept.
    pub diagnostics_limit_chars: usize,
    /// A glob for the log files whose ends go into a failed container's diagnostics.
    pub stderr_pattern: String,
    /// How much of such a file goes there.
    pub stderr_tail_bytes: u64,
    /// `None` where containers run as the node's own user.
    pub executor: Option<crate::ExecutorSettings>,
    /// How the node outlives a restart. `None` where the site has recovery off.
    pub recovery: Option<NodeRecoverySettings>,
    /// What the site asks for in vain.
    pub findings: Vec<Finding>,
}

/// The settings of a node that keeps its containers across a restart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeRecoverySettings {
    /// The folder of its state, as an absolute path.
    pub folder: PathBuf,
    /// Whether a stop is only the first half of a restart, and so leaves the containers running.
    pub is_supervised: bool,
}

impl NmSettings {
    /// Reads and checks the site. It is an error if the site asks for something that Ironwool
    /// lacks and that would be unsafe to go without.
    pub fn from_site(site: &Site) -> Result<Self, Error> {
        let mut findings = findings::review(site, Daemon::NodeManager)?;
        findings.extend(gpus::findings(site)?);
        let limits = LimitSettings::read(site)?;
        let listener = |address| Listener::read(site, &address, &addresses::NM_BIND_HOST);
        let rpc_listener = listener(addresses::NM_RPC)?;
        let web_listener = listener(crate::http::node_key(site)?)?;
        Ok(Self {
            http: HttpSettings::read(site, Daemon::NodeManager, &web_listener, &[&rpc_listener])?,
            rpc_listener,
            web_listener,
            staging_servers: crate::http::resource_manager_webs(site)?,
            trackers: trackers(site)?,
            rm_web: rm_web(site),
            connect: Retry::of_tracker(site)?,
            rpc: RpcServerSettings::read(site)?,
            rpc_client: RpcClientSettings::read(site)?,
            access: AccessSettings::read(site, Daemon::NodeManager)?,
            monitoring: crate::MonitoringSettings::read(site)?,
            security: SecuritySettings::of_node(site)?,
            capacity: gpus::add_to(capacity(site)?, limits.gpus.as_deref(), site)?,
            limits,
            marks: OwnMarks::read(site)?,
            vmem_pmem_ratio: site.get(&keys::VMEM_RATIO)?,
            opportunistic_queue_length: site.get(&keys::OPPORTUNISTIC_QUEUE)?,
            local_dirs: site.get(&keys::LOCAL_DIRS)?,
            log_dirs: site.get(&keys::LOG_DIRS)?,
            health: crate::HealthSettings::read(site, &mut findings)?,
            log_dir_mode: site.get(&keys::LOG_DIR_MODE)?,
            log_retention: site.get(&keys::LOG_RETENTION)?,
            aggregation: AggregationSettings::read(site)?,
            delete_delay: site.get(&keys::DELETE_DELAY)?,
            cache_target_bytes: site.get(&keys::CACHE_TARGET)?.saturating_mul(1 << 20),
            file_systems: site.file_system_values()?,
            fetch_threads: site.get(&keys::FETCH_THREADS)?,
            localizer_timeout: site.get(&keys::LOCALIZER_TIMEOUT)?,
            max_unpacked_bytes: site.get(&keys::MAX_UNPACKED_BYTES)?,
            max_unpacked_entries: site.get(&keys::MAX_UNPACKED_ENTRIES)?,
            env_whitelist: site.get(&keys::ENV_WHITELIST)?,
            environment: Vec::from_iter(site.folder().map(|folder| {
                ("HADOOP_CONF_DIR".to_owned(), folder.to_string_lossy().into_owned())
            })),
            admin_env: admin_env(site)?,
            force_path: site.optional(&keys::FORCE_PATH)?,
            user_home_dir: site.get(&keys::USER_HOME)?,
            add_opens: site.get(&keys::ADD_OPENS)?.unwrap_or_else(|| {
                machine::java_version(site.environment("JAVA_HOME"), site.environment("PATH"))
                    >= Some(MODULAR_JAVA)
            }),
            services: ServiceSettings::read(site)?,
            sigkill_delay: site.get(&keys::SIGKILL_DELAY)?,
            retry_minimum_interval: site.get(&keys::RETRY_MINIMUM_INTERVAL)?,
            diagnostics_limit_chars: site.get(&keys::DIAGNOSTICS_LIMIT)?,
            stderr_pattern: site.get(&keys::STDERR_PATTERN)?,
            stderr_tail_bytes: site.get(&keys::STDERR_TAIL)?,
            executor: crate::ExecutorSettings::read(site, &mut findings)?,
            recovery: recovery(site)?,
            findings,
        })
    }
}

fn recovery(site: &Site) -> Result<Option<NodeRecoverySettings>, Error> {
    if !site.get(&keys::RECOVERY)? {
        return Ok(None);
    }
    let folder = site.one_folder(&keys::RECOVERY_DIR)?;
    Ok(Some(NodeRecoverySettings { folder, is_supervised: site.get(&keys::SUPERVISED)? }))
}

/// A node needs none of a client's keys, so a fault in one only costs it the links.
fn rm_web(site: &Site) -> Option<Address> {
    let first =
        crate::ClientSettings::from_site(site).ok()?.resource_managers.into_iter().next()?;
    let crate::RmAddresses { client, web, .. } = first;
    Some(if is_wildcard(&web.host) { Address { port: web.port, ..client } } else { web })
}

fn trackers(site: &Site) -> Result<Vec<Address>, Error> {
    let tracker = |id: &Option<String>| {
        service_address(site, id.as_deref(), &addresses::RM_TRACKER, &addresses::HA_TRACKER)
    };
    resource_manager_ids(site)?.iter().map(tracker).collect()
}

fn capacity(site: &Site) -> Result<Resource, Error> {
    let detect = site.get(&keys::DETECT_HARDWARE)?;
    let memory_mb = match site.get(&keys::MEMORY)? {
        Some(stated) => stated,
        None if detect => detected_memory_mb(site)?,
        None => ASSUMED_CAPACITY.memory_mb,
    };
    let vcores = match site.get(&keys::VCORES)? {
        Some(stated) => stated.into(),
        None if detect => detected_vcores(site)?,
        None => ASSUMED_CAPACITY.vcores,
    };
    site.instances(&keys::RESOURCE).try_fold(Resource::new(memory_mb, vcores), |capacity, name| {
        Ok(capacity.with(name, resources::amount(name, &site.get(&keys::RESOURCE.of(name))?)?))
    })
}

fn detected_memory_mb(site: &Site) -> Result<i64, Error> {
    let total_mb = machine::memory_mb();
    match site.get(&keys::RESERVED_MEMORY)?.unwrap_or(total_mb / 5) {
        reserved_mb if reserved_mb < total_mb => Ok(total_mb - reserved_mb),
        _ => Err(site.error(
            &keys::RESERVED_MEMORY,
            format!("the machine has only {total_mb} MiB for this node"),
        )),
    }
}

fn detected_vcores(site: &Site) -> Result<i64, Error> {
    let cores = if site.get(&keys::COUNT_THREADS)? { machine::threads() } else { machine::cores() };
    let offered = cores as f64 * site.get(&keys::CPU_PERCENT)? / 100.0;
    Ok((offered * site.get(&keys::VCORES_PER_CORE)?).round().max(1.0) as i64)
}

fn admin_env(site: &Site) -> Result<Vec<(String, String)>, Error> {
    let listed = site.get(&keys::ADMIN_ENV)?;
    let mut variables = Vec::new();
    for item in listed.list() {
        let (name, text) = item.split_once('=').ok_or_else(|| {
            listed.with_text(item).is_not(&format!(
                "of the form NAME=value; a value with commas needs {}",
                keys::ADMIN_VARIABLE.name
            ))
        })?;
        assign(&mut variables, name, &listed.with_text(text))?;
    }
    for name in site.instances(&keys::ADMIN_VARIABLE) {
        assign(&mut variables, name, &site.get(&keys::ADMIN_VARIABLE.of(name))?)?;
    }
    Ok(variables)
}

fn assign(variables: &mut Vec<(String, String)>, name: &str, value: &Value) -> Result<(), Error> {
    if !is_variable_name(name) {
        return Err(value.with_text(name).is_not("the name of a variable"));
    }
    variables.retain(|(earlier, _)| earlier != name);
    variables.push((name.to_owned(), value.text().to_owned()));
    Ok(())
}
