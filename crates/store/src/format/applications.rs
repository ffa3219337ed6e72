//! Applications, attempts and containers, to and from their messages.

use std::collections::BTreeMap;

use ironwool_model::{ExitStatus, Preempted, Resource, Secret, Timestamp};
use ironwool_rm_core::{
    ApplicationRecord, Archived, AttemptEnd, AttemptRecord, Backup, ContainerRecord, MasterPlace,
    Outcome, Run,
};

use super::{Unreadable, messages, parse, resource_of};

impl From<ApplicationRecord> for messages::Application {
    fn from(record: ApplicationRecord) -> Self {
        Self {
            id: record.id.to_string(),
            resource_ms: amounts_of(&record.resource_ms),
            preempted_resource: amounts_of(&record.preempted.resource),
            preempted_ms: amounts_of(&record.preempted_ms),
            preempted_masters: record.preempted.masters,
            preempted_others: record.preempted.others,
            user: record.user,
            name: record.name,
            application_type: record.application_type,
            tags: record.tags,
            unmanaged: record.unmanaged,
            names_partition: record.node_label.is_some(),
            node_label: record.node_label.unwrap_or_default(),
            master_label: record.master_label,
            view_acl: record.view_acl,
            modify_acl: record.modify_acl,
            queue: record.queue,
            priority: record.priority,
            submitted: record.submitted.0,
            launched: record.launched.map(|time| time.0),
            expiry: record.expiry.map(|time| time.0),
            failures: record.failures.iter().map(|time| time.0).collect(),
            log_aggregation: record.log_aggregation.map(|status| status.to_string()),
            backup: record.backup.map(|backup| messages::Backup {
                run: messages::Run { epoch: backup.run.epoch, timestamp: backup.run.timestamp },
                attempt: backup.attempt,
                master: backup.master.map(Into::into),
            }),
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
        let backup = |messages::Backup { run, attempt, master }| {
            let run = Run { epoch: run.epoch, timestamp: run.timestamp };
            let master = master.map(MasterPlace::try_from).transpose()?;
            Ok(Box::new(Backup { run, attempt, master }))
        };
        Ok(Self {
            id: parse(&message.id)?,
            preempted: Preempted {
                resource: resource_of(&message.preempted_resource),
                masters: message.preempted_masters,
                others: message.preempted_others,
            },
            preempted_ms: resource_of(&message.preempted_ms),
            user: message.user,
            name: message.name,
            application_type: message.application_type,
            tags: message.tags,
            unmanaged: message.unmanaged,
            node_label: message.names_partition.then_some(message.node_label),
            master_label: message.master_label,
            view_acl: message.view_acl,
            modify_acl: message.modify_acl,
            queue: message.queue,
            priority: message.priority,
            submitted: Timestamp(message.submitted),
            launched: message.launched.map(Timestamp),
            expiry: message.expiry.map(Timestamp),
            failures: message.failures.into_iter().map(Timestamp).collect(),
            resource_ms: resource_of(&message.resource_ms),
            log_aggregation: message.log_aggregation.as_deref().map(parse).transpose()?,
            outcome: message.outcome.map(outcome).transpose()?,
            backup: message.backup.map(backup).transpose()?,
        })
    }
}

impl From<AttemptRecord> for messages::Attempt {
    fn from(record: AttemptRecord) -> Self {
        let (host, rpc_port) = record.contact.unzip();
        Self {
            id: record.id.to_string(),
            started: record.started.0,
            master: record.master.map(Into::into),
            launched: record.launched,
            gang_started: record.gang_started,
            client_key: record.client_key.map(|key| key.0.into()),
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
        let finished = Timestamp(message.finished);
        let end = |state: String| Ok(AttemptEnd { state: parse(&state)?, finished });
        Ok(Self {
            id: parse(&message.id)?,
            started: Timestamp(message.started),
            master: message.master.map(TryInto::try_into).transpose()?,
            launched: message.launched,
            gang_started: message.gang_started,
            client_key: message.client_key.map(|key| Secret(key.into())),
            contact: message.host.map(|host| (host, message.rpc_port)),
            progress: message.progress,
            tracking_url: message.tracking_url,
            diagnostics: message.diagnostics,
            end: message.end_state.map(end).transpose()?,
        })
    }
}

impl From<MasterPlace> for messages::MasterPlace {
    fn from(MasterPlace { container, node, node_http_address }: MasterPlace) -> Self {
        Self { container: container.to_string(), node: node.to_string(), node_http_address }
    }
}

impl TryFrom<messages::MasterPlace> for MasterPlace {
    type Error = Unreadable;

    fn try_from(message: messages::MasterPlace) -> Result<Self, Unreadable> {
        let messages::MasterPlace { container, node, node_http_address } = message;
        Ok(Self { container: parse(&container)?, node: parse(&node)?, node_http_address })
    }
}

impl From<ContainerRecord> for messages::Container {
    fn from(record: ContainerRecord) -> Self {
        let (exit_status, diagnostics) = record.end.unzip();
        Self {
            id: record.id.to_string(),
            node: record.node.to_string(),
            version: record.version,
            resource: amounts_of(&record.resource),
            exit_status: exit_status.map(|status| status.0),
            diagnostics: diagnostics.unwrap_or_default(),
        }
    }
}

impl TryFrom<messages::Container> for ContainerRecord {
    type Error = Unreadable;

    fn try_from(message: messages::Container) -> Result<Self, Unreadable> {
        Ok(Self {
            id: parse(&message.id)?,
            node: parse(&message.node)?,
            version: message.version,
            resource: resource_of(&message.resource),
            end: message.exit_status.map(|status| (ExitStatus(status), message.diagnostics)),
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

fn amounts_of(resource: &Resource) -> BTreeMap<String, i64> {
    let present = resource.amounts().filter(|(_, amount)| *amount != 0);
    present.map(|(name, amount)| (name.to_owned(), amount)).collect()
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

    #[test]
    fn a_container_comes_back_with_its_size_or_its_end() {
        let (resource, end) =
            (Resource::new(1, 2).with("gpu", 3), (ExitStatus(-100), "why".into()));
        let node = ironwool_model::NodeId::new("worker", 8041);
        let running = ContainerRecord { node, version: 4, resource, ..ContainerRecord::default() };
        for record in [running.clone(), ContainerRecord { end: Some(end), ..running }] {
            let stored = messages::Container::from(record.clone());
            assert_eq!(ContainerRecord::try_from(stored).ok(), Some(record));
        }
    }

    #[test]
    fn losses_to_preemption_and_the_start_of_a_gang_come_back() {
        let preempted = Preempted { resource: Resource::new(3072, 3), masters: 1, others: 2 };
        let preempted_ms = Resource::new(9000, 9);
        let record = ApplicationRecord { preempted, preempted_ms, ..ApplicationRecord::default() };
        let stored = messages::Application::from(record.clone());
        assert_eq!(ApplicationRecord::try_from(stored).ok(), Some(record));
        let client_key = Some(Secret("key".into()));
        let attempt = AttemptRecord { gang_started: true, client_key, ..AttemptRecord::default() };
        let stored = messages::Attempt::from(attempt.clone());
        assert_eq!(AttemptRecord::try_from(stored).ok(), Some(attempt));
    }
}
