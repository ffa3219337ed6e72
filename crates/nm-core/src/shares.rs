//! What each container has of the node, and what it uses of that.

use ironwool_model::{ContainerAttributes, ContainerId, GPU, Resource, Utilization};

use crate::Node;
use crate::container::Container;

/// What a container's processes are held to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Share {
    /// Its size.
    pub resource: Resource,
    /// Whether it only borrows that.
    pub is_opportunistic: bool,
    /// The numbers of its GPUs.
    pub gpus: Vec<u32>,
}

/// One measurement of a container's processes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Physical memory.
    pub memory_bytes: u64,
    /// The most of that so far.
    pub peak_memory_bytes: u64,
    /// Virtual memory.
    pub virtual_bytes: u64,
    /// Thousandths of a core.
    pub millicores: u64,
}

/// What is known of a container's use. It is not stored: supervisors say it again.
#[derive(Debug, Default)]
pub(crate) struct Meter {
    /// `None` while it has no processes, and until those have been measured.
    latest: Option<Usage>,
    /// Of all its runs.
    peak_memory_bytes: u64,
}

impl Meter {
    pub(crate) fn end_run(&mut self, peak_memory_bytes: u64) {
        self.latest = None;
        self.peak_memory_bytes = self.peak_memory_bytes.max(peak_memory_bytes);
    }

    /// For the container's status, whose attributes Apache's daemons and clients pass over.
    pub(crate) fn attributes(&self) -> ContainerAttributes {
        let mebibytes = |bytes: u64| bytes.div_ceil(1 << 20).to_string();
        let figures = [
            ("MEMORY_USED_MB", self.latest.map(|it| mebibytes(it.memory_bytes))),
            ("MEMORY_PEAK_MB", Some(self.peak_memory_bytes).filter(|it| *it > 0).map(mebibytes)),
            ("CORES_USED", self.latest.map(|it| format!("{:.2}", it.millicores as f64 / 1000.0))),
        ];
        figures.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }
}

impl Container {
    pub(crate) fn share(&self) -> Share {
        Share {
            resource: self.grant.resource.clone(),
            is_opportunistic: self.is_opportunistic(),
            gpus: self.gpus.clone(),
        }
    }
}

impl Node {
    /// A container's processes have been measured.
    pub fn handle_usage(&mut self, id: ContainerId, usage: Usage) {
        // No index and no record depends on the meter.
        if let Some(Container { meter, .. }) = self.containers.get_mut(&id).map(|it| &mut **it) {
            meter.latest = Some(usage);
            meter.peak_memory_bytes = meter.peak_memory_bytes.max(usage.peak_memory_bytes);
        }
    }

    /// What all containers use together.
    pub fn utilization(&self) -> Utilization {
        let total = |figure: fn(Usage) -> u64| {
            let each = self.containers.values().filter_map(|container| container.meter.latest);
            each.map(figure).fold(0, u64::saturating_add)
        };
        let mebibytes = |bytes: u64| bytes.div_ceil(1 << 20).try_into().unwrap_or(i32::MAX);
        Utilization {
            physical_memory_mb: mebibytes(total(|usage| usage.memory_bytes)),
            virtual_memory_mb: mebibytes(total(|usage| usage.virtual_bytes)),
            cores: total(|usage| usage.millicores) as f32 / 1000.0,
        }
    }

    /// Whether a container must wait for GPUs that others still have. Those need not be dying yet:
    /// the order to kill them can arrive after the start of the one that was granted their room.
    pub(crate) fn lacks_gpus(&self, container: &Container) -> bool {
        let wanted = self.gpus_wanted(container);
        let missing = wanted.saturating_sub(container.gpus.len());
        missing > 0 && wanted <= self.gpus().len() && self.free_gpus().count() < missing
    }

    /// Gives a container that has no processes, and is out of the indexes, as many GPUs as its size
    /// says. It keeps those that it has.
    pub(crate) fn assign_gpus(&self, container: &mut Container) -> Result<(), String> {
        let wanted = self.gpus_wanted(container);
        let mut gpus = std::mem::take(&mut container.gpus);
        gpus.retain(|gpu| self.gpus().contains(gpu));
        let others = Vec::from_iter(self.free_gpus().filter(|gpu| !gpus.contains(gpu)));
        gpus.extend(others);
        if gpus.len() < wanted {
            let (free, all) = (gpus.len(), self.gpus().len());
            return Err(format!(
                "it needs {wanted} of the node's {all} GPUs, of which {free} are free."
            ));
        }
        gpus.truncate(wanted);
        container.gpus = gpus;
        Ok(())
    }

    fn gpus(&self) -> &[u32] {
        self.config.gpus.as_deref().unwrap_or_default()
    }

    fn gpus_wanted(&self, container: &Container) -> usize {
        let wanted = self.config.gpus.as_ref().map_or(0, |_| container.grant.resource.get(GPU));
        wanted.try_into().unwrap_or(0)
    }

    fn free_gpus(&self) -> impl Iterator<Item = u32> {
        self.gpus().iter().copied().filter(|gpu| !self.room.taken_gpus.contains(gpu))
    }
}
