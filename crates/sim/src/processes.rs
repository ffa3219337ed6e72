//! Containers' processes, as the launcher keeps them. They and their exit codes outlive the daemon.

use ironwool_model::ContainerId;
use ironwool_nm_core::{ProcessEnd, ProcessEndCause};

use crate::Invariant;
use crate::world::{Event, World};

pub(crate) enum Process {
    NeverRan,
    Running { is_watched: bool, is_stopping: bool },
    Ended(ProcessEnd),
}

impl Process {
    pub(crate) fn lose_watcher(&mut self) {
        if let Self::Running { is_watched, .. } = self {
            *is_watched = false;
        }
    }
}

impl World {
    /// Whether the container has a process that nobody is stopping.
    pub(crate) fn is_undisturbed(&self, node: usize, container: ContainerId) -> bool {
        let process = self.machines[node].processes.get(&container);
        matches!(process, Some(Process::Running { is_stopping: false, .. }))
    }

    /// Whether the node has the container, and has made no room for it.
    pub(crate) fn is_queued(&self, node: usize, container: ContainerId) -> bool {
        let machine = &self.machines[node];
        machine.daemon.as_ref().is_some_and(|daemon| daemon.node.is_live(container))
            && !machine.processes.contains_key(&container)
    }

    pub(crate) fn prepare(&mut self, node: usize, container: ContainerId) {
        let machine = &mut self.machines[node];
        let life = machine.life;
        if let Some(Process::Running { .. }) =
            machine.processes.insert(container, Process::NeverRan)
        {
            self.violate(Invariant::Ownership, format!("{container} is prepared while it runs"));
        }
        self.plan(1..200, Event::Prepared { node, life, container });
    }

    pub(crate) fn prepared(&mut self, node: usize, life: u32, container: ContainerId) {
        if life == self.machines[node].life {
            self.node_turn(node, |node| node.handle_prepared(container, Ok(())));
        }
    }

    pub(crate) fn spawn(&mut self, node: usize, container: ContainerId) {
        trace!(self, "Node({node}) runs {container}");
        self.count("processes run");
        let process = Process::Running { is_watched: true, is_stopping: false };
        self.machines[node].processes.insert(container, process);
        self.witness_run(node, container);
        match self.witness.master_key_of(container) {
            Some(key_id) => self.start_master(container.attempt, key_id, Some((node, container))),
            None => {
                let time = self.job_of(container.application()).task_time.clone();
                let code = if self.misfortune(100) { self.random.i32(1..100) } else { 0 };
                let end = ProcessEnd::new(code, ProcessEndCause::Finished);
                self.plan(time, Event::Exit { node, life: None, container, end });
            }
        }
    }

    pub(crate) fn adopt(&mut self, node: usize, container: ContainerId, may_start: bool) {
        let life = Some(self.machines[node].life);
        let end = match self.machines[node].processes.get_mut(&container) {
            Some(Process::Running { is_watched, .. }) => {
                *is_watched = true;
                return self.count("processes adopted by a node");
            }
            Some(Process::Ended(end)) => end.clone(),
            Some(Process::NeverRan) if may_start => return self.spawn(node, container),
            Some(Process::NeverRan) | None => ProcessEnd::new(-1, ProcessEndCause::Lost),
        };
        self.plan(0..5, Event::Exit { node, life, container, end });
    }

    pub(crate) fn terminate(&mut self, node: usize, container: ContainerId) {
        let life = Some(self.machines[node].life);
        let process = self.machines[node].processes.get_mut(&container);
        let Some(Process::Running { is_stopping, .. }) = process else { return };
        *is_stopping = true;
        self.witness_stop(container);
        let (is_stubborn, end) =
            (self.misfortune(100), ProcessEnd::new(143, ProcessEndCause::Stopped));
        let time = if is_stubborn { 250..5000 } else { 1..250 };
        self.plan(time, Event::Exit { node, life, container, end });
    }

    /// The process ends by itself.
    pub(crate) fn exit_now(&mut self, node: usize, container: ContainerId, code: i32) {
        let end = ProcessEnd::new(code, ProcessEndCause::Finished);
        self.plan(0..300, Event::Exit { node, life: None, container, end });
    }

    /// With a `life`, that daemon has caused the end, or waits to hear of an earlier one.
    pub(crate) fn exit(
        &mut self,
        node: usize,
        life: Option<u32>,
        container: ContainerId,
        mut end: ProcessEnd,
    ) {
        let machine = &mut self.machines[node];
        if life.is_some_and(|life| life != machine.life) {
            return;
        }
        let is_awaited = match machine.processes.get(&container) {
            Some(&Process::Running { is_watched, .. }) => {
                machine.processes.insert(container, Process::Ended(end.clone()));
                trace!(self, "the process of {container} ends with {}", end.code);
                self.end_master_in(container);
                is_watched
            }
            Some(Process::Ended(earlier)) => {
                end = earlier.clone();
                life.is_some()
            }
            Some(Process::NeverRan) | None => life.is_some(),
        };
        if is_awaited {
            self.node_turn(node, |node| node.handle_exit(container, &end));
        }
    }

    pub(crate) fn clear_away(&mut self, node: usize, container: ContainerId) {
        if let Some(Process::Running { .. }) = self.machines[node].processes.remove(&container) {
            self.violate(Invariant::Ownership, format!("{container} is deleted while it runs"));
        }
    }

    pub(crate) fn lose_processes(&mut self, node: usize) {
        for container in std::mem::take(&mut self.machines[node].processes).into_keys() {
            self.end_master_in(container);
        }
    }

    /// A running daemon knows and watches every process on its machine.
    pub(crate) fn check_processes(&mut self, node: usize) {
        let machine = &self.machines[node];
        let Some(daemon) = &machine.daemon else { return };
        let orphan = machine.processes.iter().find(|(id, process)| match process {
            Process::Running { is_watched, .. } => !(*is_watched && daemon.node.is_live(**id)),
            Process::NeverRan | Process::Ended(_) => false,
        });
        if let Some((id, _)) = orphan {
            self.violate(Invariant::Ownership, format!("Node({node}) has lost track of {id}"));
        }
    }
}
