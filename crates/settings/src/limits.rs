//! What a node holds its containers to.

use std::path::{Component, PathBuf};
use std::time::Duration;

use ironwool_hadoop_conf::Error;
use ironwool_model::Resource;

use crate::keys::{Key, limits as keys, nodemanager};
use crate::kinds::Flag;
use crate::{Gpu, Site, gpus, machine};

/// The limits of containers, and the means of enforcing them.
#[derive(Clone, Debug, PartialEq)]
pub struct LimitSettings {
    /// Whether a container is held to its physical memory.
    pub checks_memory: bool,
    /// The virtual memory that it may have for each byte granted, if that is checked.
    pub virtual_memory_ratio: Option<f64>,
    /// Whether it is held to its part of `cores`, also while they are idle.
    pub is_cpu_strict: bool,
    /// The hardware threads that are for containers.
    pub cores: f64,
    /// The most processes and threads in one.
    pub max_processes: Option<u32>,
    /// The longest time between two of its measurements, if there are any.
    pub interval: Option<Duration>,
    /// The time between two measurements of the machine.
    pub node_interval: Duration,
    /// The machine's memory and hardware threads, as far as the node may use them.
    pub machine: Resource,
    /// `None` where the site has them off.
    pub cgroups: Option<CgroupSettings>,
    /// The machine's GPUs. `None` where the site does not have them handed out.
    pub gpus: Option<Vec<Gpu>>,
}

/// Where a node makes cgroups, and which it cannot go without.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CgroupSettings {
    /// The version 2 mount, or the folder of the version 1 mounts.
    pub mount: Option<PathBuf>,
    /// The cgroup to make them in, in the place of the node's own.
    pub base: Option<PathBuf>,
    /// Whether the kernel is to enforce the limit on memory.
    pub holds_memory: bool,
    /// The key that demands the `memory` controller, if one does.
    pub memory_demand: Option<&'static str>,
    /// Likewise for `cpu`.
    pub cpu_demand: Option<&'static str>,
    /// Likewise for `pids`.
    pub pids_demand: Option<&'static str>,
    /// Likewise for `devices`.
    pub devices_demand: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CgroupUse {
    Auto,
    Required,
    Off,
}

impl LimitSettings {
    pub(crate) fn read(site: &Site) -> Result<Self, Error> {
        let is_monitored = site.get(&keys::MONITOR)?;
        let is_enforced = site.get(&keys::MEMORY_CGROUP)? && site.get(&keys::MEMORY_ENFORCED)?;
        let checks_memory = (site.get(&keys::PHYSICAL_CHECK)? && is_monitored) || is_enforced;
        let checks_virtual = site.get(&keys::VIRTUAL_CHECK)? && is_monitored;
        let threads = machine::threads();
        Ok(Self {
            checks_memory,
            virtual_memory_ratio: checks_virtual.then_some(site.get(&nodemanager::VMEM_RATIO)?),
            is_cpu_strict: site.get(&keys::STRICT_CPU)?,
            cores: threads as f64 * site.get(&nodemanager::CPU_PERCENT)? / 100.0,
            max_processes: site.get(&keys::MAX_PROCESSES)?,
            interval: is_monitored.then_some(site.get(&keys::INTERVAL)?),
            node_interval: site.get(&keys::NODE_INTERVAL)?,
            machine: Resource::new(machine::memory_mb(), threads.try_into().unwrap_or(i64::MAX)),
            cgroups: CgroupSettings::read(site, checks_memory)?,
            gpus: gpus::read(site)?,
        })
    }
}

impl CgroupSettings {
    fn read(site: &Site, checks_memory: bool) -> Result<Option<Self>, Error> {
        let flag = |key: Key<Flag>| site.get(&key).map(|is_set| is_set.then_some(key.pattern));
        let handler = site.optional(&keys::RESOURCES_HANDLER)?;
        let handler = handler.filter(|class| class.ends_with("CgroupsLCEResourcesHandler"));
        let memory = flag(keys::MEMORY_CGROUP)?;
        let cpu = (flag(keys::CPU_CGROUP)?.or(flag(keys::STRICT_CPU)?))
            .or(handler.map(|_| keys::RESOURCES_HANDLER.pattern));
        let pids =
            site.stated(&keys::MAX_PROCESSES)?.flatten().map(|_| keys::MAX_PROCESSES.pattern);
        let all = match (site.get(&keys::CGROUPS)?, memory.or(cpu).or(pids)) {
            (CgroupUse::Off, None) => return Ok(None),
            (CgroupUse::Off, Some(key)) => {
                return Err(
                    site.error(&keys::CGROUPS, format!("it is off, and {key} needs cgroups"))
                );
            }
            (CgroupUse::Auto, _) => None,
            (CgroupUse::Required, _) => Some(keys::CGROUPS.pattern),
        };
        let base = site.optional(&keys::HIERARCHY)?.map(PathBuf::from);
        if base.iter().flat_map(|base| base.components()).any(|it| it == Component::ParentDir) {
            return Err(site.error(&keys::HIERARCHY, "it may not contain `..`"));
        }
        let mount = site.optional(&keys::MOUNT_PATH)?.map(PathBuf::from);
        if mount.as_ref().is_some_and(|mount| mount.is_relative()) {
            return Err(site.error(&keys::MOUNT_PATH, "it must be an absolute path"));
        }
        Ok(Some(Self {
            mount,
            base,
            holds_memory: checks_memory && site.get(&keys::MEMORY_ENFORCED)?,
            memory_demand: memory.or(all),
            cpu_demand: cpu.or(all),
            pids_demand: pids.or(all),
            devices_demand: all,
        }))
    }
}
