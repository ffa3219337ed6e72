//! What clients are told of applications, attempts and containers.

use std::collections::BTreeMap;

use ironwool_model::{
    ApplicationAccess, ApplicationId, ApplicationReport, ApplicationState, AttemptId,
    AttemptReport, AttemptState, ContainerId, ContainerReport, Lifetime, MasterKey, Refusal,
    RefusalKind, Resource, ResourceUsage, User,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Application, Phase};
use crate::dates::iso_8601;
use crate::{ApplicationRecord, AttemptRecord, Cluster, MasterPlace};

const UNAVAILABLE: &str = "N/A";
const DEFAULT_PARTITION: &str = "<DEFAULT_PARTITION>";

/// An application's report, with what REST adds and what the driver needs to complete it.
#[derive(Clone, Debug)]
pub struct ApplicationView {
    /// The whole report, whoever asked.
    pub report: ApplicationReport,
    /// Whether the caller may see all of it. RPC and REST withhold different parts from others.
    pub may_view: bool,
    /// Where its latest master runs or ran.
    pub master: Option<MasterPlace>,
    /// Set if the caller is due the attempt's AMRM token, which this key then signs.
    pub master_key: Option<MasterKey>,
    /// Set if the caller is due a token for calls to the master: its name, and the key that signs.
    pub client_key: Option<(String, ironwool_model::Secret)>,
}

/// An attempt's report, with what REST adds.
#[derive(Clone, Debug)]
pub struct AttemptView {
    pub report: AttemptReport,
    pub master: Option<MasterPlace>,
    /// The page of its master's logs.
    pub log_url: Option<String>,
    /// The hosts and racks that its master has blacklisted.
    pub blacklist: Vec<String>,
    /// The hosts that are avoided for its master.
    pub avoided_hosts: Vec<String>,
}

impl ApplicationView {
    /// The report as the caller may have it over RPC.
    pub fn into_report(self) -> ApplicationReport {
        if self.may_view {
            return self.report;
        }
        ApplicationReport {
            diagnostics: UNAVAILABLE.to_owned(),
            progress: 0.0,
            current_attempt: Some(self.report.id.attempt(-1)),
            host: UNAVAILABLE.to_owned(),
            rpc_port: -1,
            tracking_url: UNAVAILABLE.to_owned(),
            original_tracking_url: UNAVAILABLE.to_owned(),
            usage: Some(unknown_usage()),
            log_aggregation_status: None,
            ..self.report
        }
    }
}

impl ApplicationRecord {
    pub(crate) fn log_url(&self, container: &ContainerId, node_url: &str) -> String {
        const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
        let user = utf8_percent_encode(&self.user, RESERVED);
        format!("{node_url}/node/containerlogs/{container}/{user}")
    }
}

impl Application {
    pub(super) fn state(&self) -> ApplicationState {
        match (&self.history().record.outcome, self.live().map(|live| &live.phase)) {
            (Some(outcome), _) => outcome.state,
            (None, Some(Phase::Running(_))) => ApplicationState::Running,
            (None, _) => ApplicationState::Accepted,
        }
    }
}

impl Cluster {
    pub fn application_view(
        &self,
        user: &User,
        id: ApplicationId,
    ) -> Result<ApplicationView, Refusal> {
        Ok(self.view(user, self.application(id)?))
    }

    pub fn attempts(&self, user: &User, id: ApplicationId) -> Result<Vec<AttemptView>, Refusal> {
        let application = self.application_for(user, ApplicationAccess::View, id)?;
        Ok(application
            .attempts()
            .map(|attempt| self.attempt_view(user, application, attempt))
            .collect())
    }

    pub fn attempt(&self, user: &User, id: AttemptId) -> Result<AttemptView, Refusal> {
        let application = self.application_for(user, ApplicationAccess::View, id.application)?;
        Ok(self.attempt_view(user, application, application.attempt(id)?))
    }

    /// The live containers of an open attempt, with those that it has inherited.
    pub fn containers(&self, user: &User, id: AttemptId) -> Result<Vec<ContainerReport>, Refusal> {
        let application = self.application_for(user, ApplicationAccess::View, id.application)?;
        application.attempt(id)?;
        let live = application.live().filter(|live| live.attempt.id == id).into_iter();
        let each = live.flat_map(|live| live.containers.keys().map(move |id| (live, id)));
        Ok(each.filter_map(|(live, id)| self.container_report(live, *id)).collect())
    }

    pub fn container(&self, user: &User, id: ContainerId) -> Result<ContainerReport, Refusal> {
        if id == ContainerId::default() {
            return Err(RefusalKind::ContainerNotFound.because("The request names no container"));
        }
        let application = self.application_for(user, ApplicationAccess::View, id.application())?;
        application.attempt(id.attempt)?;
        application.live().and_then(|live| self.container_report(live, id)).ok_or_else(|| {
            let unknown = format!("The ResourceManager does not know {id}. It may have ended");
            RefusalKind::ContainerNotFound.because(unknown)
        })
    }

    pub(super) fn view(&self, user: &User, application: &Application) -> ApplicationView {
        let history = application.history();
        self.journal.rely_on(history.stored_in);
        let mut report = self.bare_report(application);
        let may_view = self.may(user, ApplicationAccess::View, &history.record);
        let attempt = application.attempts().next_back();
        if let Some(attempt) = attempt {
            let shown = self.attempt_report(user, application, attempt);
            report.current_attempt = Some(shown.id);
            report.progress = attempt.progress;
            (report.host, report.rpc_port) = (shown.host, shown.rpc_port);
            report.tracking_url = shown.tracking_url;
            report.original_tracking_url = shown.original_tracking_url;
            report.diagnostics = shown.diagnostics;
            report.log_aggregation_status = Some(self.upload_status(application));
        }
        if let Some(outcome) = &history.record.outcome {
            report.diagnostics.clone_from(&outcome.diagnostics);
        }
        let awaits_master = application.live().is_some_and(|l| matches!(l.phase, Phase::Launched));
        let is_due_token = awaits_master && report.unmanaged && user.name == report.user;
        ApplicationView {
            report,
            may_view,
            master: attempt.and_then(|attempt| attempt.master.clone()),
            master_key: is_due_token.then(|| self.keys().master.newest().clone()),
            client_key: attempt
                .and_then(|attempt| attempt.client_key.clone())
                .filter(|_| may_view)
                .map(|key| (user.name.clone(), key)),
        }
    }

    /// The report of an application that has had no attempt.
    fn bare_report(&self, application: &Application) -> ApplicationReport {
        let record = &application.history().record;
        let partition = |label: &str| {
            if label.trim().is_empty() { DEFAULT_PARTITION } else { label }.to_owned()
        };
        ApplicationReport {
            id: record.id,
            user: record.user.clone(),
            queue: record.queue.clone(),
            name: record.name.clone(),
            application_type: record.application_type.clone(),
            tags: record.tags.iter().cloned().collect(),
            priority: Some(record.priority),
            unmanaged: record.unmanaged,
            state: application.state(),
            final_status: record.outcome.as_ref().map(|end| end.status).unwrap_or_default(),
            // Java clients read the attempt's id without looking whether there is one.
            current_attempt: Some(record.id.attempt(-1)),
            host: UNAVAILABLE.to_owned(),
            rpc_port: -1,
            tracking_url: self.proxy_url(record.id),
            original_tracking_url: UNAVAILABLE.to_owned(),
            submitted: record.submitted,
            started: record.submitted,
            launched: record.launched,
            finished: record.outcome.as_ref().map(|outcome| outcome.finished),
            usage: Some(self.usage(application)),
            lifetime: Some(self.lifetime(record)),
            node_label: Some(
                record.node_label.as_deref().map_or_else(|| "<Not set>".into(), partition),
            ),
            master_node_label: (!record.unmanaged).then(|| partition(&record.master_label)),
            ..ApplicationReport::default()
        }
    }

    fn lifetime(&self, record: &ApplicationRecord) -> Lifetime {
        let Some(expiry) = record.expiry else {
            return Lifetime { expiry: "UNLIMITED".to_owned(), remaining_seconds: -1 };
        };
        let remaining = expiry.since(self.now.wall).as_secs().try_into().unwrap_or(i64::MAX);
        let remaining_seconds = if record.outcome.is_some() { 0 } else { remaining };
        Lifetime { expiry: iso_8601(expiry), remaining_seconds }
    }

    fn usage(&self, application: &Application) -> ResourceUsage {
        let seconds = |ms: &Resource| -> BTreeMap<_, _> {
            ms.amounts().map(|(name, amount)| (name.to_owned(), amount / 1000)).collect()
        };
        let record = &application.history().record;
        let (preempted, preempted_resource_seconds) =
            (record.preempted.clone(), seconds(&record.preempted_ms));
        let Some(live) = application.live() else {
            let resource_seconds = seconds(&record.resource_ms);
            return ResourceUsage {
                resource_seconds,
                preempted_resource_seconds,
                preempted,
                ..unknown_usage()
            };
        };
        ResourceUsage {
            resource_seconds: seconds(&live.resource_ms(self.now.steady)),
            preempted_resource_seconds,
            preempted,
            ..self.scheduler.application_usage(live.key)
        }
    }

    fn attempt_view(
        &self,
        user: &User,
        application: &Application,
        attempt: &AttemptRecord,
    ) -> AttemptView {
        let record = &application.history().record;
        let open = application.live().filter(|live| live.attempt.id == attempt.id);
        let log_url = |at: &MasterPlace| {
            record.log_url(&at.container, &self.config.node_url(&at.node_http_address))
        };
        let suspects = open.into_iter().flat_map(|live| &live.retries.suspect_hosts);
        AttemptView {
            report: self.attempt_report(user, application, attempt),
            master: attempt.master.clone(),
            log_url: attempt.master.as_ref().map(log_url),
            blacklist: open.map(|live| self.scheduler.blacklist(live.key)).unwrap_or_default(),
            avoided_hosts: suspects.map(|host| host.to_string()).collect(),
        }
    }

    fn attempt_report(
        &self,
        user: &User,
        application: &Application,
        attempt: &AttemptRecord,
    ) -> AttemptReport {
        let record = &application.history().record;
        let open = application.live().filter(|_| attempt.end.is_none());
        let state = attempt.end.map(|end| end.state).or(open.map(|live| live.phase.state()));
        let state = state.unwrap_or_default();
        let is_abandoned = matches!(state, AttemptState::Failed | AttemptState::Killed);
        let contact = attempt.contact.clone().filter(|_| !is_abandoned);
        let (host, rpc_port) = contact.unwrap_or_else(|| (UNAVAILABLE.to_owned(), -1));
        let original_tracking_url = match attempt.tracking_url.trim() {
            _ if is_abandoned => format!("{}/cluster/app/{}", self.config.web_url, record.id),
            "" => UNAVAILABLE.to_owned(),
            _ => attempt.tracking_url.clone(),
        };
        let is_proxied = !is_abandoned && !record.unmanaged;
        let waiting = open.and_then(|live| self.why_waiting(user, live));
        AttemptReport {
            id: attempt.id,
            state,
            host,
            rpc_port,
            tracking_url: match is_proxied {
                true => self.proxy_url(record.id),
                false => original_tracking_url.clone(),
            },
            original_tracking_url,
            diagnostics: waiting.unwrap_or_else(|| attempt.diagnostics.clone()),
            master_container: attempt.master.as_ref().map(|master| master.container),
            started: attempt.started,
            finished: attempt.end.map(|end| end.finished),
        }
    }

    fn proxy_url(&self, id: ApplicationId) -> String {
        format!("{}/proxy/{id}/", self.config.web_url)
    }
}

/// What Apache reports where it will not or cannot say.
fn unknown_usage() -> ResourceUsage {
    let unknown = Resource::new(-1, -1);
    ResourceUsage {
        used_containers: -1,
        reserved_containers: -1,
        used: unknown.clone(),
        reserved: unknown.clone(),
        needed: unknown,
        ..ResourceUsage::default()
    }
}
