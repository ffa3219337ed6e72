//! Taking an application in. What can never run is refused; what its queue will not take now
//! becomes an application that has failed, as clients of Apache expect.

use std::collections::{BTreeSet, VecDeque};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use ironwool_model::{
    ANY_LOCATION, ApplicationAccess, ApplicationId, ApplicationState, FinalStatus, Gang,
    LaunchContext, NewApplication, QueueDefinition, Refusal, RefusalKind, ResourceRequest,
    Submission, User,
};
use ironwool_scheduler::{AppKey, QueueKey};

use super::History;
use crate::queues::{Applicant, DEFAULT_QUEUE, Destination};
use crate::{ApplicationRecord, Batch, Cluster, Outcome, Record, refuse};

const DEFAULT_NAME: &str = "N/A";
const DEFAULT_TYPE: &str = "YARN";
const MAX_TYPE_CHARACTERS: usize = 20;
const MAX_TOKENS_CONF_BYTES: usize = 12_800;
/// For each text that stays in memory after the application has ended.
const MAX_TEXT_BYTES: usize = 64 * 1024;

impl Cluster {
    /// A fresh id.
    pub fn new_application(&mut self) -> NewApplication {
        self.applications.last_number = self.applications.last_number.wrapping_add(1);
        let number = self.applications.last_number;
        NewApplication {
            id: ApplicationId { cluster_timestamp: self.run.timestamp, number },
            maximum_resource: self.scheduler.maximum_allocation(self.scheduler.root_queue()),
        }
    }

    /// Takes an application in. A repeat of a known id succeeds, and changes nothing.
    pub fn submit(&mut self, user: &User, mut submission: Submission) -> Result<(), Refusal> {
        let id = submission.id.ok_or_else(|| refuse("The submission has no application id"))?;
        if id.cluster_timestamp < 0 || id.number < 0 {
            return Err(refuse(format!("{id} is not an id: its numbers cannot be negative")));
        }
        self.check_tags(&submission.tags)?;
        if self.application(id).is_ok() {
            return Ok(());
        }
        check_fields(user, &submission)?;
        self.check_labels_are_on(submission.node_label.as_deref())?;
        let Destination { queue, fault, made } = self.destination(&Applicant {
            user,
            application: submission.name.as_deref().unwrap_or(DEFAULT_NAME),
            queue: submission.queue.take().as_deref().unwrap_or(DEFAULT_QUEUE),
        })?;
        let answer = self.submit_to(user, id, submission, queue, fault);
        made.iter().for_each(|path| self.unmake(path));
        answer
    }

    fn submit_to(
        &mut self,
        user: &User,
        id: ApplicationId,
        mut submission: Submission,
        named_queue: String,
        fault: Option<String>,
    ) -> Result<(), Refusal> {
        let queue = self.queue(&named_queue).filter(|_| fault.is_none());
        let sizing_queue = queue.unwrap_or(self.scheduler.root_queue());
        submission.master_requests = self.master_requests(&mut submission, sizing_queue)?;
        if let Some(queue) = queue {
            self.check_may_submit(user, queue)?;
            self.check_may_use_plan(user, queue, submission.reservation)?;
        }
        let mut record = self.first_record(id, user, &mut submission, named_queue);
        record.priority = self.first_priority(user, queue, submission.priority, &record.tags)?;
        if let Some(fault) = fault {
            self.reject(record, &fault);
            return Ok(());
        }
        let added = self.leaf_for(&record.queue, submission.reservation).and_then(|leaf| {
            let key = self.scheduler.add_application(id, &user.name, leaf, record.priority);
            Ok((leaf, key.map_err(|why| why.to_string())?))
        });
        match added {
            Ok((leaf, key)) => {
                self.tally(leaf, |tally| tally.submitted += 1);
                self.accept(key, record, submission);
            }
            Err(rejection) => self.reject(record, &rejection),
        }
        Ok(())
    }

    fn check_tags(&self, tags: &BTreeSet<String>) -> Result<(), Refusal> {
        let (max_tags, max_length) = (self.config.max_tags, self.config.max_tag_length);
        if tags.len() > max_tags {
            return Err(refuse(format!(
                "{} tags are more than the {max_tags} that \
                 yarn.resourcemanager.application.max-tags allows",
                tags.len()
            )));
        }
        if tags.iter().any(|tag| tag.len() > max_length) {
            return Err(refuse(format!(
                "A tag is longer than the {max_length} characters that \
                 yarn.resourcemanager.application.max-tag.length allows"
            )));
        }
        Gang::of_tags(tags).map_err(|invalid| refuse(invalid.to_string()))?;
        match tags.iter().find(|tag| !tag.bytes().all(|byte| matches!(byte, b' '..=b'~'))) {
            Some(tag) => Err(refuse(format!("The tag {tag:?} is not printable ASCII"))),
            None => Ok(()),
        }
    }

    /// The rows that ask for a master's container: one container, of the size that `*` names.
    fn master_requests(
        &self,
        submission: &mut Submission,
        queue: QueueKey,
    ) -> Result<Vec<ResourceRequest>, Refusal> {
        let invalid = |why: &str| RefusalKind::InvalidResourceRequest.because(why);
        let mut rows = mem::take(&mut submission.master_requests);
        if submission.unmanaged {
            return Ok(Vec::new());
        }
        if rows.is_empty() {
            let size = submission.master_resource.take();
            let size =
                size.ok_or_else(|| invalid("The submission gives no size for its master"))?;
            rows.push(ResourceRequest::anywhere(size, 1));
        }
        self.settle_labels(&mut rows, submission.node_label.as_deref())?;
        let label = self.scheduler.master_label(queue, &rows)?;
        let resource = self.scheduler.check_master(queue, &rows)?;
        let for_master = |row: ResourceRequest| {
            let (location, relax_locality) = (row.location, row.relax_locality);
            let one = ResourceRequest::anywhere(resource.clone(), 1);
            let node_label = (location == ANY_LOCATION).then(|| label.clone());
            ResourceRequest { location, relax_locality, node_label, ..one }
        };
        rows.shrink_to_fit();
        Ok(rows.into_iter().map(for_master).collect())
    }

    /// Moves what reports show out of the submission, with the defaults filled in.
    fn first_record(
        &self,
        id: ApplicationId,
        user: &User,
        submission: &mut Submission,
        named_queue: String,
    ) -> ApplicationRecord {
        let queue = self.queue(&named_queue);
        let definition = queue.map(|queue| self.scheduler.queue_definition(queue));
        let lifetime = lifetime(submission.lifetime_seconds, definition);
        let spell = |tag: String| if self.config.lowercase_tags { tag.to_lowercase() } else { tag };
        let tags = BTreeSet::from_iter(mem::take(&mut submission.tags).into_iter().map(spell));
        let application_type = submission.application_type.take();
        let application_type = application_type.as_deref().unwrap_or(DEFAULT_TYPE);
        ApplicationRecord {
            id,
            user: user.name.clone(),
            name: submission.name.take().unwrap_or_else(|| DEFAULT_NAME.to_owned()),
            application_type: application_type.chars().take(MAX_TYPE_CHARACTERS).collect(),
            tags: tags.into_iter().collect(),
            unmanaged: submission.unmanaged,
            node_label: submission.node_label.clone(),
            master_label: submission
                .master_requests
                .iter()
                .flat_map(|row| row.node_label.clone())
                .collect(),
            view_acl: submission.master.acls.get(&ApplicationAccess::View).cloned(),
            modify_acl: submission.master.acls.get(&ApplicationAccess::Modify).cloned(),
            submitted: self.now.wall,
            expiry: lifetime.map(|lifetime| self.now.wall + lifetime),
            queue: queue.map_or(named_queue, |queue| self.scheduler.queue_path(queue).to_owned()),
            ..ApplicationRecord::default()
        }
    }

    fn accept(&mut self, key: AppKey, record: ApplicationRecord, submission: Submission) {
        let (id, submission) = (record.id, Arc::new(submission));
        self.journal.write(Record::Submission(id, submission.clone()));
        let history = History { record, attempts: VecDeque::new(), stored_in: Batch::default() };
        self.go_live(key, history, submission, None);
        self.store_application(id);
        self.note_unused_reservation(id);
        self.hold_tokens(id, true);
        self.begin_attempt(id);
    }

    fn reject(&mut self, mut record: ApplicationRecord, why: &str) {
        record.outcome = Some(Outcome {
            state: ApplicationState::Failed,
            status: FinalStatus::Failed,
            diagnostics: self.bounded(format!("{} was not accepted: {why}", record.id)),
            finished: self.now.wall,
        });
        self.tally(self.scheduler.root_queue(), |tally| {
            tally.submitted += 1;
            tally.failed += 1;
        });
        let stored_in = self.journal.write(Record::Application(Box::new(record.clone())));
        self.announce_outcome(&record);
        self.retire(History { record, attempts: VecDeque::new(), stored_in });
    }
}

/// Refuses, by name, what is out of bounds or cannot be honoured.
fn check_fields(user: &User, submission: &Submission) -> Result<(), Refusal> {
    let texts = [
        ("user name", Some(&user.name)),
        ("name", submission.name.as_ref()),
        ("queue", submission.queue.as_ref()),
        ("node label", submission.node_label.as_ref()),
        ("view ACL", submission.master.acls.get(&ApplicationAccess::View)),
        ("modify ACL", submission.master.acls.get(&ApplicationAccess::Modify)),
    ];
    for (field, text) in texts {
        if text.is_some_and(|text| text.len() > MAX_TEXT_BYTES) {
            return Err(refuse(format!("The {field} is longer than {MAX_TEXT_BYTES} bytes")));
        }
    }
    if submission.master.bytes() > LaunchContext::MAX_BYTES {
        let limit = LaunchContext::MAX_BYTES >> 20;
        return Err(refuse(format!("The master's launch context is larger than {limit} MiB")));
    }
    if submission.queue.as_deref() == Some("") {
        return Err(refuse("The queue's name is empty. Leave it unset to get the default queue"));
    }
    if submission.master.tokens_conf.len() > MAX_TOKENS_CONF_BYTES {
        return Err(refuse(format!(
            "The tokens_conf is larger than {MAX_TOKENS_CONF_BYTES} bytes"
        )));
    }
    if let Some(seconds) = submission.lifetime_seconds.filter(|seconds| *seconds <= 0) {
        return Err(refuse(format!("A lifetime must be positive, and {seconds} s is not")));
    }
    if let Some(property) = submission.scheduling_properties.keys().next() {
        return Err(refuse(format!("The scheduling property {property:?} is not supported")));
    }
    Ok(())
}

/// What was asked for, or else the queue's default, and at most the queue's maximum.
fn lifetime(asked_seconds: Option<i64>, queue: Option<&QueueDefinition>) -> Option<Duration> {
    let asked = asked_seconds.map(|seconds| Duration::from_secs(seconds.unsigned_abs()));
    let wanted = asked.or(queue.and_then(|queue| queue.default_lifetime));
    wanted.into_iter().chain(queue.and_then(|queue| queue.maximum_lifetime)).min()
}
