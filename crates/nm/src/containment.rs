//! Decides at the start by which means containers are held, and turns their shares into limits.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use ironwool_launcher::{Allowance, CgroupPlan, Cgroups, Controller, Device, Limits};
use ironwool_nm_core::Share;
use ironwool_settings::{CgroupSettings, Gpu, LimitSettings, NmSettings};

use crate::Error;

const CPU_PERCENT_KEY: &str = "yarn.nodemanager.resource.percentage-physical-cpu-limit";
const HIERARCHY_KEY: &str = "yarn.nodemanager.linux-container-executor.cgroups.hierarchy";

#[derive(Debug)]
pub(crate) struct Containment {
    settings: LimitSettings,
    vcores: i64,
    cgroups: Cgroups,
}

impl Containment {
    /// Must come before any child is started, and while the process has all its privileges.
    pub(crate) fn establish(node: &NmSettings) -> Result<Self, Error> {
        let (settings, vcores) = (node.limits.clone(), node.capacity.vcores.max(1));
        let mut this = Self { settings, vcores, cgroups: Cgroups::default() };
        if let Some(wishes) = &node.limits.cgroups {
            let plan = this.plan(wishes, name_of(&node.local_dirs));
            this.cgroups = Cgroups::establish(&plan);
            this.account_for(wishes, &plan.controllers)?;
        } else if this.settings.checks_memory {
            tracing::info!("cgroups are off: {}", this.consequence(Controller::Memory));
        }
        if this.millicores().is_some() && !this.has(Controller::Cpu) {
            tracing::warn!("without the cpu cgroup, nothing holds containers to {CPU_PERCENT_KEY}");
        }
        match this.settings.gpus.as_deref() {
            Some([]) => tracing::warn!(
                "found no GPU: ironwool.nodemanager.gpu.device-folder has no nvidia0 or the like"
            ),
            Some(_) if this.settings.cgroups.is_none() => {
                tracing::warn!("cgroups are off: {}", this.consequence(Controller::Devices));
            }
            Some(_) | None => {}
        }
        Ok(this)
    }

    /// Has the launcher that `command` starts use the node's cgroups.
    pub(crate) fn hand_to(&self, command: &mut Command) {
        self.cgroups.hand_to(command);
    }

    /// What `CUDA_VISIBLE_DEVICES` calls each GPU, where that is all that keeps containers apart.
    /// Where the others are hidden, CUDA counts a container's own from 0.
    pub(crate) fn gpu_names(&self) -> Option<BTreeMap<u32, String>> {
        let is_needed = !self.gpus().is_empty() && !self.has(Controller::Devices);
        is_needed.then(|| self.gpus().iter().map(|gpu| (gpu.number, gpu.name.clone())).collect())
    }

    pub(crate) fn limits(&self, share: &Share) -> Limits {
        let others = self.gpus().iter().filter(|gpu| !share.gpus.contains(&gpu.number));
        let devices = others.filter_map(|gpu| gpu.device);
        Limits {
            allowance: self.allowance(share),
            processes: self.settings.max_processes.map(u64::from),
            hidden_devices: devices.map(|(major, minor)| Device { major, minor }).collect(),
            interval: self.settings.interval,
        }
    }

    pub(crate) fn allowance(&self, share: &Share) -> Allowance {
        let LimitSettings { checks_memory, virtual_memory_ratio, is_cpu_strict, cores, .. } =
            self.settings;
        let bytes = u64::try_from(share.resource.memory_mb).unwrap_or(0).saturating_mul(1 << 20);
        let vcores = share.resource.vcores.clamp(1, self.vcores);
        let part = vcores as f64 / self.vcores as f64;
        Allowance {
            memory_bytes: checks_memory.then_some(bytes),
            virtual_bytes: virtual_memory_ratio.map(|ratio| (bytes as f64 * ratio) as u64),
            cpu_weight: if share.is_opportunistic {
                0
            } else {
                vcores.try_into().unwrap_or(u32::MAX)
            },
            millicores: is_cpu_strict.then_some((1000.0 * cores * part) as u64),
        }
    }

    fn plan(&self, wishes: &CgroupSettings, name: String) -> CgroupPlan {
        let wanted = [
            (Controller::Memory, wishes.holds_memory),
            (Controller::Cpu, true),
            (Controller::Pids, self.settings.max_processes.is_some()),
            (Controller::Devices, !self.gpus().is_empty() && self.plain_file().is_none()),
        ];
        CgroupPlan {
            name,
            controllers: wanted
                .into_iter()
                .filter_map(|(it, is_wanted)| is_wanted.then_some(it))
                .collect(),
            mount: wishes.mount.clone(),
            base: wishes.base.clone(),
            vcores: self.vcores.try_into().unwrap_or(u32::MAX),
            millicores: self.millicores(),
        }
    }

    /// The most CPU for all containers together, if that is less than the machine has.
    fn millicores(&self) -> Option<u64> {
        let LimitSettings { cores, machine, .. } = &self.settings;
        (*cores < machine.vcores as f64).then_some((1000.0 * cores) as u64)
    }

    /// Says what the node has got and what it lacks, unless it lacks what the site demands.
    fn account_for(&self, wishes: &CgroupSettings, wanted: &[Controller]) -> Result<(), Error> {
        let mut obstacles = self.cgroups.obstacles().clone();
        if let Some(gpu) = self.plain_file() {
            obstacles.insert(
                Controller::Devices,
                format!("{} is no character device", gpu.path.display()),
            );
        }
        for (&controller, why) in &obstacles {
            let user = ironwool_accounts::own_user_name();
            let lack = format!("the user {user} cannot have the {controller} cgroup: {why}");
            let demand = match controller {
                Controller::Memory => wishes.memory_demand,
                Controller::Cpu => wishes.cpu_demand,
                Controller::Pids => wishes.pids_demand,
                Controller::Devices => wishes.devices_demand,
            };
            let Some(key) = demand else {
                tracing::warn!("{lack}. So {}", self.consequence(controller));
                continue;
            };
            let remedy = match controller {
                Controller::Devices => "Start the node as root".to_owned(),
                _ => format!(
                    "Start the node alone in a cgroup that {user} owns (with systemd, Delegate=yes), \
                     or name such a cgroup in {HIERARCHY_KEY}"
                ),
            };
            return Err(Error::Setting {
                key,
                why: format!("{lack}. {remedy}, or unset this key"),
            });
        }
        for &controller in wanted {
            if let Some(folder) = self.cgroups.folder(controller) {
                tracing::info!("containers get {controller} cgroups in {}", folder.display());
            }
        }
        Ok(())
    }

    /// Of going without a controller.
    fn consequence(&self, controller: Controller) -> String {
        match controller {
            Controller::Memory => format!(
                "each container's memory is measured every {:?}, and it can exceed its limit in between",
                self.settings.interval.unwrap_or_default()
            ),
            Controller::Cpu => "containers share the processors whatever their vcores".to_owned(),
            Controller::Pids => "a container can start any number of processes".to_owned(),
            Controller::Devices => {
                "CUDA_VISIBLE_DEVICES names each container's GPUs, and nothing keeps it from the others".to_owned()
            }
        }
    }

    fn has(&self, controller: Controller) -> bool {
        self.cgroups.folder(controller).is_some()
    }

    fn gpus(&self) -> &[Gpu] {
        self.settings.gpus.as_deref().unwrap_or_default()
    }

    /// A GPU that no cgroup could hide.
    fn plain_file(&self) -> Option<&Gpu> {
        self.gpus().iter().find(|gpu| gpu.device.is_none())
    }
}

/// No two nodes share a local folder. The hash is FNV-1a, which the next release computes alike.
fn name_of(local_dirs: &[PathBuf]) -> String {
    let bytes = local_dirs.iter().take(1).flat_map(|path| path.as_os_str().as_encoded_bytes());
    let hash = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    format!("{hash:016x}")
}
