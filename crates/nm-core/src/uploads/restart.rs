//! Unfinished uploads, across a restart. The next run begins its count of tries anew.

use std::collections::BTreeMap;

use ironwool_model::{ApplicationId, ContainerId};

use super::{Logged, Logs, Stage, Uploads};
use crate::completions::ids_of;
use crate::{ApplicationStage, LoggedContainer, LogsRecord, Node, Record, Subject};

impl Uploads {
    pub(crate) fn record(&self, id: ApplicationId) -> Option<LogsRecord> {
        let Logs { owner, tokens, bookmark, stage, .. } = self.applications.get(&id)?;
        let (owner, tokens, bookmark) = (owner.clone(), tokens.clone(), bookmark.clone());
        Some(LogsRecord { owner, tokens, bookmark, is_stored: *stage == Stage::Stored })
    }

    pub(crate) fn logged(&self, id: ContainerId) -> Option<LoggedContainer> {
        self.applications.get(&id.application())?.containers.run_of(id)
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = Record> {
        let logs = self.applications.keys().filter_map(|id| self.record(*id));
        let containers = self.applications.values().flat_map(|logs| logs.containers.0.values());
        let reports = self.sent.iter().chain(self.unsent.values());
        (logs.map(|record| Record::Logs(record.into())))
            .chain(containers.copied().map(Record::LoggedContainer))
            .chain(reports.cloned().map(Record::Report))
    }
}

impl Node {
    /// Takes the application's own from `containers`.
    pub(crate) fn restore_logs(
        &mut self,
        LogsRecord { owner, tokens, bookmark, is_stored }: LogsRecord,
        containers: &mut BTreeMap<ContainerId, LoggedContainer>,
    ) {
        let id = owner.application;
        let stage = self.applications.get(id).map(|application| application.stage);
        let Some((config, stage)) = self.config.aggregation.as_ref().zip(stage) else {
            return self.changes.of(Subject::Logs(id));
        };
        let containers = Logged(containers.extract_if(ids_of(id), |_, _| true).collect());
        let mut logs = Logs { tokens, bookmark, containers, ..Logs::new(config, owner) };
        let has_finished = stage == ApplicationStage::Finished;
        if is_stored && has_finished {
            logs.stage = Stage::Stored;
        } else {
            self.effects.extend(logs.note());
        }
        self.uploads.applications.insert(id, logs);
        if !has_finished {
            self.gather(id);
        }
    }

    /// Goes on with a finished application's logs. False if they need no upload.
    pub(crate) fn resume_last_upload(&mut self, id: ApplicationId) -> bool {
        match self.uploads.applications.get(&id).map(|logs| logs.stage) {
            Some(Stage::Stored) => self.release_logs(id),
            Some(_) => self.upload(id, Stage::Last { failures: 0 }),
            None => return false,
        }
        true
    }
}
