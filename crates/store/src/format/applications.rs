//! Applications and attempts, to and from their messages.

use ironwool_model::{Resource, Timestamp};
use ironwool_rm_core::{
    ApplicationRecord, Archived, AttemptEnd, AttemptRecord, MasterPlace, Outcome,
};

use super::{Unreadable, messages, parse};

impl From<ApplicationRecord> for messages::Application {
    fn from(record: ApplicationRecord) -> Self {
        let used = record.resource_ms.amounts().filter(|(_, amount)| *amount != 0);
        Self {
            id: record.id.to_string(),
            resource_ms: used.map(|(name, amount)| (name.to_owned(), amount)).collect(),
            user: record.user,
            name: record.name,
            application_type: record.application_type,
            tags: record.tags,
            unmanaged: record.unmanaged,
            names_partition: record.names_partition,
            view_acl: record.view_acl,
            modify_acl: record.modify_acl,
            queue: record.queue,
            priority: record.priority,
            submitted: record.submitted.0,
            launched: record.launched.map(|time| time.0),
            expiry: record.expiry.map(|time| time.0),
            failures: record.failures.iter().map(|time| time.0).collect(),
            log_aggregation: record.log_aggregation.map(|status| status.to_string()),
            outcome: record.outcome.map(|outcome| messages::Outcome {
                state: outcome.state.to_string(),
                status: outcome.status.to_string(),
                diagnostics: outcome.diagnostics,
                finished: outcome.finished.0,
            }),
        }
    }
}

impl TryFrom<messages::Application> for ApplicationRecord {
    type Error = Unreadable;

    fn try_from(message: messages::Application) -> Result<Self, Unreadable> {
        let outcome = |outcome: messages::Outcome| {
            Ok(Outcome {
                state: parse(&outcome.state)?,
                status: parse(&outcome.status)?,
                diagnostics: outcome.diagnostics,
                finished: Timestamp(outcome.finished),
            })
        };
        let used = message.resource_ms.iter();
        Ok(Self {
            id: parse(&message.id)?,
            user: message.user,
            name: message.name,
            application_type: message.application_type,
            tags: message.tags,
            unmanaged: message.unmanaged,
            names_partition: message.names_partition,
            view_acl: message.view_acl,
            modify_acl: message.modify_acl,
            queue: message.queue,
            priority: message.priority,
            submitted: Timestamp(message.submitted),
            launched: message.launched.map(Timestamp),
            expiry: message.expiry.map(Timestamp),
            failures: message.failures.into_iter().map(Timestamp).collect(),
            resource_ms: used.fold(Resource::ZERO, |all, (name, amount)| all.with(name, *amount)),
            log_aggregation: message.log_aggregation.as_deref().map(parse).transpose()?,
            outcome: message.outcome.map(outcome).transpose()?,
        })
    }
}

impl From<AttemptRecord> for messages::Attempt {
    fn from(record: AttemptRecord) -> Self {
        let (host, rpc_port) = record.contact.unzip();
        Self {
            id: record.id.to_string(),
            started: record.started.0,
            master: record.master.map(|master| messages::MasterPlace {
                container: master.container.to_string(),
                node: master.node.to_string(),
                node_http_address: master.node_http_address,
            }),
            launched: record.launched,
            host,
            rpc_port: rpc_port.unwrap_or_default(),
            progress: record.progress,
            tracking_url: record.tracking_url,
            diagnostics: record.diagnostics,
            end_state: record.end.map(|end| end.state.to_string()),
            finished: record.end.map(|end| end.finished.0).unwrap_or_default(),
        }
    }
}

impl TryFrom<messages::Attempt> for AttemptRecord {
    type Error = Unreadable;

    fn try_from(message: messages::Attempt) -> Result<Self, Unreadable> {
        let master = |master: messages::MasterPlace| {
            Ok(MasterPlace {
                container: parse(&master.container)?,
                node: parse(&master.node)?,
                node_http_address: master.node_http_address,
            })
        };
        let finished = Timestamp(message.finished);
        let end = |state: String| Ok(AttemptEnd { state: parse(&state)?, finished });
        Ok(Self {
            id: parse(&message.id)?,
            started: Timestamp(message.started),
            master: message.master.map(master).transpose()?,
            launched: message.launched,
            contact: message.host.map(|host| (host, message.rpc_port)),
            progress: message.progress,
            tracking_url: message.tracking_url,
            diagnostics: message.diagnostics,
            end: message.end_state.map(end).transpose()?,
        })
    }
}

impl From<Archived> for messages::Archived {
    fn from(archived: Archived) -> Self {
        let attempts = archived.attempts.into_iter().map(Into::into).collect();
        Self { application: archived.record.into(), attempts }
    }
}

impl TryFrom<messages::Archived> for Archived {
    type Error = Unreadable;

    fn try_from(message: messages::Archived) -> Result<Self, Unreadable> {
        let attempts = message.attempts.into_iter().map(TryInto::try_into);
        Ok(Self {
            record: message.application.try_into()?,
            attempts: attempts.collect::<Result<_, _>>()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use ironwool_model::LogAggregationStatus;

    use super::*;

    #[test]
    fn the_final_status_of_an_applications_logs_comes_back() {
        let log_aggregation = Some(LogAggregationStatus::TimedOut);
        let record = ApplicationRecord { log_aggregation, ..ApplicationRecord::default() };
        let stored = messages::Application::from(record.clone());
        assert_eq!(ApplicationRecord::try_from(stored).ok(), Some(record));
    }
}
