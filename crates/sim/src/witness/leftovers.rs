//! When the storm is over, every application must end and leave nothing behind.

use ironwool_model::ContainerId;
use ironwool_rm_core::Record;

use super::Facts;
use crate::Invariant;
use crate::processes::Process;
use crate::world::World;

impl World {
    /// Something that should be over after the storm, and is not.
    pub(crate) fn find_unfinished(&self) -> Option<(Invariant, String)> {
        let progress = |what: String| Some((Invariant::Progress, what));
        for (index, master) in self.masters.iter().enumerate().filter(|(_, it)| it.is_alive) {
            let is_long_gone = |id: &&ContainerId| {
                let Facts { node, granted, .. } = self.witness.containers[*id];
                granted < self.weather.ends && !self.is_undisturbed(node, **id)
            };
            if let Some(id) = master.held.keys().find(is_long_gone) {
                let what = format!("Master({index}) never hears of the end of {id}");
                return Some((Invariant::Completions, what));
            }
        }
        if let Some(index) = self.masters.iter().position(|master| master.is_alive) {
            return progress(format!("Master({index}) never ends"));
        }
        if let Some(index) = self.clients.iter().position(|client| !client.is_done) {
            return progress(format!("the application of Client({index}) never ends"));
        }
        for (index, machine) in self.machines.iter().enumerate().filter(|(_, it)| !it.is_scrapped) {
            let is_running = |process: &Process| matches!(process, Process::Running { .. });
            let is_clean = machine.daemon.as_ref().is_some_and(|daemon| {
                daemon.node.applications().is_empty() && daemon.node.containers().is_empty()
            });
            if !is_clean || machine.processes.values().any(is_running) {
                return progress(format!("Node({index}) is never rid of all applications"));
            }
        }
        if let Some(booked) = self.witness.term.books.first() {
            return progress(format!("{} stays booked", booked.id));
        }
        let is_left_over =
            |record: &&Record| matches!(record, Record::Submission(..) | Record::Container(_));
        progress(format!("the store keeps {:?}", self.store.records().find(is_left_over)?))
    }
}
