//! Ended applications stay in memory up to the site's limit, and then move to the store's archive.
//! The driver fetches one from there when a call misses it.

use ironwool_model::ApplicationId;

use super::{Application, History};
use crate::{Archived, Batch, Cluster, Effect, Record, Topic};

const MAX_ARCHIVED_IN_MEMORY: usize = 16;

impl Cluster {
    /// The application that the call under way has failed to find.
    pub fn take_miss(&self) -> Option<ApplicationId> {
        self.applications.missed.take()
    }

    /// False for most new ids, which spares their submissions a look into the archive.
    pub fn may_be_archived(&self, id: ApplicationId) -> bool {
        id.cluster_timestamp != self.run.timestamp || id.number <= self.applications.last_archived
    }

    /// Makes an application from the archive known to calls that name it, for a while.
    pub fn recall(&mut self, Archived { record, attempts }: Archived) {
        if self.application(record.id).is_err() {
            self.keep_at_hand(History {
                record,
                attempts: attempts.into(),
                stored_in: Batch::default(),
            });
        }
    }

    /// Keeps an ended application for reports, and archives the oldest beyond the site's limit.
    pub(crate) fn retire(&mut self, history: History) {
        self.await_uploads(&history);
        let id = history.record.id;
        let applications = &mut self.applications;
        applications.all.insert(id, Application::Ended(Box::new(history)));
        applications.ended.push_back(id);
        let is_over = applications.ended.len() > self.config.max_completed_applications;
        let oldest = applications.ended.pop_front_if(|_| is_over);
        if let Some(Application::Ended(history)) =
            oldest.and_then(|id| applications.all.remove(&id))
        {
            let archived = Archived {
                record: history.record.clone(),
                attempts: history.attempts.clone().into(),
            };
            let id = history.record.id;
            if id.cluster_timestamp == self.run.timestamp {
                self.applications.last_archived = self.applications.last_archived.max(id.number);
            }
            self.effects.push_back(Effect::Wake(Topic::Application(id)));
            self.applications.archived_in =
                self.journal.write(Record::Archived(Box::new(archived)));
            if self.config.has_archive {
                self.keep_at_hand(*history);
            }
        }
    }

    fn keep_at_hand(&mut self, history: History) {
        self.applications.archived.truncate(MAX_ARCHIVED_IN_MEMORY - 1);
        self.applications.archived.push_front(Application::Ended(Box::new(history)));
    }
}
