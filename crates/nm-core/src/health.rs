//! What the driver has found out about the machine, and the containers that suffer for it.

use std::sync::Arc;

use ironwool_model::{ContainerId, ExitStatus, NodeHealth};

use crate::Node;

impl Node {
    /// What the node reports of its health. Without any check, it is healthy while it answers.
    pub fn health(&self) -> NodeHealth {
        let unchecked =
            || NodeHealth { healthy: true, report: String::new(), checked: self.now.wall };
        self.health.clone().unwrap_or_else(unchecked)
    }

    /// Takes in the verdict of all checks.
    pub fn set_health(&mut self, healthy: bool, report: String) {
        self.health = Some(NodeHealth { healthy, report, checked: self.now.wall });
    }

    /// Answers [`crate::Effect::Prepare`] where the node's disks are at fault, and not the job.
    pub fn handle_disks_failed(&mut self, id: ContainerId, why: &str) {
        self.kill(id, ExitStatus::DISKS_FAILED, why);
        self.handle_prepared(id, Ok(()));
    }

    /// The containers whose commands run, each with its user.
    pub fn running_containers(&self) -> Vec<(ContainerId, Arc<str>)> {
        let running = self.containers.iter().filter(|(_, container)| container.is_running());
        running.map(|(id, container)| (*id, container.user.clone())).collect()
    }

    /// Ends a container that has filled more of the disks than it may.
    pub fn end_for_space(&mut self, id: ContainerId, why: &str) {
        self.kill(id, ExitStatus::EXCEEDED_LOG_LIMIT, why);
    }
}
