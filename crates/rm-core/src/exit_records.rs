//! The whole diagnostics of the latest containers that did not succeed, for `why`. They are not
//! stored, and the [chronicle](crate::chronicle) remembers the beginnings of many more.

use std::collections::VecDeque;

use ironwool_model::{
    ApplicationAccess, ApplicationId, ApplicationState, ContainerId, ContainerReport,
    ContainerState, ContainerStatus, ExitStatus, Refusal, Resource, User, keep_tail,
};

use crate::{Cluster, ContainerLife};

const MAX_RECORDS: usize = 4096;
const MAX_RECORD_BYTES: usize = 16 << 10;
const MAX_TOTAL_BYTES: usize = 4 << 20;
/// How far back a node's account looks for the ResourceManager's own reason, which it follows.
const MAX_AMENDED: usize = 256;
const FAILURES_NAMED: usize = 3;

#[derive(Default)]
pub(crate) struct ExitRecords {
    all: VecDeque<(ContainerId, String)>,
    bytes: usize,
}

impl ExitRecords {
    /// The first word on a container's end.
    pub(crate) fn begin(&mut self, status: &ContainerStatus) {
        self.add(String::new(), status);
    }

    /// Adds what a status says to what is known of the container's end.
    pub(crate) fn note(&mut self, status: &ContainerStatus) {
        let back = self.all.iter().rev().take(MAX_AMENDED).position(|(id, _)| *id == status.id);
        let known = back.and_then(|back| self.all.remove(self.all.len() - 1 - back));
        let text = known.map(|(_, text)| text).unwrap_or_default();
        self.bytes -= text.len();
        self.add(text, status);
    }

    fn add(&mut self, mut text: String, status: &ContainerStatus) {
        let news = status.diagnostics.trim();
        if !text.ends_with(news) {
            text = if text.is_empty() { news.to_owned() } else { format!("{text}\n{news}") };
            keep_tail(&mut text, MAX_RECORD_BYTES);
        }
        if text.is_empty() {
            return;
        }
        self.bytes += text.len();
        self.all.push_back((status.id, text));
        while (self.all.len() > MAX_RECORDS || self.bytes > MAX_TOTAL_BYTES)
            && let Some((_, oldest)) = self.all.pop_front()
        {
            self.bytes -= oldest.len();
        }
    }

    fn of(&self, container: ContainerId) -> Option<&str> {
        self.all.iter().rfind(|(id, _)| *id == container).map(|(_, text)| text.as_str())
    }
}

impl Cluster {
    /// A container that runs, or one of the latest that have ended.
    pub fn explain_container(
        &self,
        user: &User,
        id: ContainerId,
    ) -> Result<ContainerReport, Refusal> {
        self.application_for(user, ApplicationAccess::View, id.application())?;
        let Some(life) = self.chronicle.ends().find(|life| life.id == id) else {
            return self.container(user, id);
        };
        let mut report = self.end_report(life);
        // A node is not told who has killed the application.
        let application = self.application_view(user, id.application())?.report;
        let is_by_order =
            [ExitStatus::KILLED_BY_RESOURCE_MANAGER, ExitStatus::KILLED_AFTER_APPLICATION_END];
        if application.state == ApplicationState::Killed
            && life.exit_status.is_none_or(|status| is_by_order.contains(&status))
        {
            let own = report.diagnostics.unwrap_or_default();
            report.diagnostics = Some(format!("{}\n{own}", application.diagnostics));
        }
        Ok(report)
    }

    /// The application's latest containers that failed or broke a limit, the last one first.
    pub fn failed_containers(
        &self,
        user: &User,
        id: ApplicationId,
    ) -> Result<Vec<ContainerReport>, Refusal> {
        self.application_for(user, ApplicationAccess::View, id)?;
        let asked_for = [
            ExitStatus::SUCCESS,
            ExitStatus::KILLED_BY_MASTER,
            ExitStatus::KILLED_AFTER_APPLICATION_END,
        ];
        let is_failure =
            |status: ExitStatus| !asked_for.contains(&status) && !status.is_clusters_fault();
        let own = self.chronicle.ends().filter(|life| life.id.application() == id);
        let failed = own.filter(|life| life.exit_status.is_some_and(is_failure));
        Ok(failed.take(FAILURES_NAMED).map(|life| self.end_report(life)).collect())
    }

    fn end_report(&self, life: &ContainerLife) -> ContainerReport {
        let diagnostics = self.chronicle.exits.of(life.id).unwrap_or(&life.diagnostics);
        ContainerReport {
            id: life.id,
            node: life.node.clone(),
            resource: Resource::new(life.memory_mb, life.vcores),
            state: ContainerState::Complete,
            created: life.granted,
            finished: life.ended,
            exit_status: life.exit_status.unwrap_or(ExitStatus::KILLED_BY_RESOURCE_MANAGER),
            diagnostics: Some(diagnostics.to_owned()),
            ..ContainerReport::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(number: i64, diagnostics: &str) -> ContainerStatus {
        let id = ApplicationId::default().attempt(1).container(number);
        ContainerStatus { id, diagnostics: diagnostics.to_owned(), ..ContainerStatus::default() }
    }

    #[test]
    fn a_nodes_account_follows_the_resource_managers_reason_once() {
        let mut records = ExitRecords::default();
        for (number, text) in [(1, "Preempted."), (2, "Other."), (1, "Peak."), (1, "Peak.")] {
            records.note(&status(number, text));
        }
        assert_eq!(records.of(status(1, "").id), Some("Preempted.\nPeak."));
    }

    #[test]
    fn the_oldest_records_give_way() {
        let (mut records, long) = (ExitRecords::default(), "x".repeat(100_000));
        (0..300).for_each(|number| records.note(&status(number, &long)));
        assert_eq!(records.all.iter().map(|(_, text)| text.len()).sum::<usize>(), MAX_TOTAL_BYTES);
        assert!(records.of(status(0, "").id).is_none() && records.of(status(299, "").id).is_some());
    }
}
