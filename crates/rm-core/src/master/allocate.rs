//! A master's heartbeat. It is checked whole before any of it is applied, and what fits is granted
//! before the answer is made.

use std::mem;

use ironwool_model::{
    AllocateRequest, AllocateResponse, AttemptId, MasterKey, MasterTokenIdentifier, NodeId,
    Refusal, RefusalKind, UpdateError, UpdateKind, UpdatedContainer,
};
use ironwool_scheduler::ConstrainedAsk;

use super::Replay;
use super::session::{check_address, gone, not_registered};
use crate::application::{Live, Phase};
use crate::containers::{RELEASED, Stage};
use crate::timers::Timer;
use crate::{Cluster, Warrant};

/// Of each list in one call. A master that resends all its asks after a restart stays within it.
const MAX_LIST_LENGTH: usize = ironwool_scheduler::MAX_REQUEST_ROWS;

/// The answer to a heartbeat, still without its tokens.
#[derive(Clone, Debug)]
pub struct Allocation {
    pub response: AllocateResponse,
    /// The nodes for which the master needs a token.
    pub token_nodes: Vec<NodeId>,
    pub warrant: Warrant,
    /// Set if the master is due a new AMRM token, which this key then signs.
    pub master_key: Option<MasterKey>,
}

/// Response ids count up to the largest `i32`, and then start again at zero.
pub(crate) fn next_response_id(id: i32) -> i32 {
    id.wrapping_add(1) & i32::MAX
}

fn check_lengths(request: &AllocateRequest) -> Result<(), Refusal> {
    let lists = [
        ("asks", request.asks.len() + request.scheduling_requests.len()),
        ("releases", request.releases.len()),
        ("updates", request.updates.len()),
        ("blacklist changes", request.blacklist_additions.len() + request.blacklist_removals.len()),
    ];
    match lists.into_iter().find(|(_, length)| *length > MAX_LIST_LENGTH) {
        Some((list, length)) => Err(RefusalKind::InvalidResourceRequest
            .because(format!("{length} {list} are more than the {MAX_LIST_LENGTH} of one call"))),
        None => Ok(()),
    }
}

impl Cluster {
    pub fn allocate(
        &mut self,
        token: MasterTokenIdentifier,
        mut request: AllocateRequest,
    ) -> Result<Allocation, Refusal> {
        let (attempt, now) = (token.attempt, self.now);
        let session = self.open_attempt(attempt)?.phase.session();
        let session = session.ok_or_else(|| not_registered(attempt))?;
        session.last_heard = now.steady;
        let expected = session.last_response.as_ref().map_or(0, |last| last.response_id());
        if request.response_id != expected {
            let is_missed = next_response_id(request.response_id) == expected;
            let missed = session.last_response.as_ref().filter(|_| is_missed).cloned();
            let missed = missed.map(|last| last.play(&self.nodes));
            self.journal.rely_on(self.keys.stored_in);
            // Apache's AMRMClientUtils reads the expected id out of this sentence.
            return missed.ok_or_else(|| {
                RefusalKind::InvalidMasterRequest.because(format!(
                    "Invalid responseId in AllocateRequest from application attempt: {attempt}, \
                     expect responseId to be {expected}, but get {}",
                    request.response_id
                ))
            });
        }
        let live = self.applications.live(attempt.application).ok_or_else(|| gone(attempt))?;
        check_lengths(&request)?;
        self.settle_labels(&mut request.asks, live.submission.node_label.as_deref())?;
        self.check(live, &request)?;
        let constrained = self.check_constrained(live, &request)?;
        let update_errors = self.apply(attempt, request, constrained)?;
        self.schedule();
        self.review_wait(attempt.application);
        self.respond(token, next_response_id(expected), update_errors).ok_or_else(|| gone(attempt))
    }

    fn check(&self, live: &Live, request: &AllocateRequest) -> Result<(), Refusal> {
        check_address("tracking URL", request.tracking_url.as_deref().unwrap_or_default())?;
        self.scheduler.check_asks(live.key, &request.asks)?;
        self.scheduler.check_blacklist(live.key, &request.blacklist_additions)?;
        let is_resize = |kind| matches!(kind, UpdateKind::Increase | UpdateKind::Decrease);
        if let Some(update) =
            request.updates.iter().find(|u| is_resize(u.kind) && u.resource.is_none())
        {
            let no_size = format!("The request to resize {} names no size", update.container);
            return Err(RefusalKind::InvalidResourceRequest.because(no_size));
        }
        let attempt = live.attempt.id;
        let foreign = request.releases.iter().find(|container| container.attempt != attempt);
        if let Some(foreign) = foreign.filter(|_| !live.submission.keep_containers) {
            let not_yours = format!("{attempt} cannot release {foreign}, which is not its own");
            return Err(RefusalKind::InvalidContainerRelease.because(not_yours));
        }
        Ok(())
    }

    fn apply(
        &mut self,
        attempt: AttemptId,
        request: AllocateRequest,
        constrained: Vec<ConstrainedAsk>,
    ) -> Result<Vec<UpdateError>, Refusal> {
        let id = attempt.application;
        let live = self.applications.live_mut(id).ok_or_else(|| gone(attempt))?;
        let is_running = matches!(live.phase, Phase::Running(_));
        if is_running {
            let (added, removed) = (&request.blacklist_additions, &request.blacklist_removals);
            self.scheduler.update_blacklist(live.key, added, removed)?;
            self.scheduler.update_asks(live.key, &request.asks)?;
            live.attempt.progress =
                if request.progress > 0.0 { request.progress.min(1.0) } else { 0.0 };
        }
        if let Phase::Running(session) = &mut live.phase {
            let rules = &self.config.placement;
            session.constraints.ask(&mut self.scheduler, (live.key, constrained), rules);
        }
        // From here on the call cannot fail, and its response takes that one's place.
        let heard = live.phase.session().and_then(|session| session.last_response.take());
        let heard_ends = live.phase.session().map(|session| mem::take(&mut session.told_ends));
        let new_url =
            request.tracking_url.filter(|url| is_running && *url != live.attempt.tracking_url);
        if let Some(url) = new_url {
            live.attempt.tracking_url = url;
            self.store_attempt(id);
        }
        self.let_nodes_forget(heard_ends.unwrap_or_default());
        self.note_ends_heard(heard.iter().flat_map(|heard| heard.ended()));
        let update_errors = match is_running {
            true => self.update_containers(id, request.updates),
            false => Vec::new(),
        };
        for container in request.releases.into_iter().filter(|own| own.application() == id) {
            match self
                .applications
                .live(id)
                .is_some_and(|live| live.containers.contains_key(&container))
            {
                true => self.abort(container, RELEASED),
                false => self.release_unknown(container),
            }
        }
        Ok(update_errors)
    }

    /// Hands over all news. `None` if the master has released its own container, and so ended.
    fn respond(
        &mut self,
        token: MasterTokenIdentifier,
        response_id: i32,
        update_errors: Vec<UpdateError>,
    ) -> Option<Allocation> {
        let id = token.attempt.application;
        let warrant = self.warrant(self.applications.live(id)?);
        let live = self.applications.with_open_attempt(token.attempt)?;
        let deadline = self.now.steady + self.config.grant_expiry;
        let mut allocated = Vec::with_capacity(live.news.granted.len());
        for container in mem::take(&mut live.news.granted) {
            if let Some(holding) = live.containers.get_mut(&container) {
                holding.stage = Stage::Delivered { deadline };
                allocated.push(self.nodes.describe(container, holding));
            }
        }
        if !allocated.is_empty() {
            self.timers.set_by(Timer::Grants(id), deadline);
        }
        self.scheduler.grants_delivered(live.key);
        let constraints = &mut live.phase.session()?.constraints;
        let rejected = constraints.reject_overdue(&mut self.scheduler, live.key);
        let updated = mem::take(&mut live.news.updated).into_iter().filter_map(|(id, kind)| {
            Some(UpdatedContainer {
                kind,
                container: self.nodes.describe(id, live.containers.get(&id)?),
            })
        });
        let updated = Vec::from_iter(updated);
        let inherited = mem::take(&mut live.news.inherited).into_iter();
        let inherited =
            inherited.filter_map(|id| Some(self.nodes.describe(id, live.containers.get(&id)?)));
        let previous_containers = inherited.collect();
        let changes_seen =
            mem::replace(&mut live.news.node_changes_seen, self.nodes.latest_change());
        live.news.has_notice = false;
        let response = AllocateResponse {
            preemption: live.preemption_notice(&self.scheduler),
            response_id,
            allocated,
            rejected,
            completed: mem::take(&mut live.news.completed),
            updated,
            update_errors,
            previous_containers,
            headroom: self.scheduler.headroom(live.key),
            cluster_nodes: self.nodes.healthy_count(),
            updated_nodes: self.nodes.changed_since(changes_seen, &self.scheduler),
            priority: Some(live.history.record.priority),
            ..AllocateResponse::default()
        };
        let session = live.phase.session()?;
        session.told_ends = mem::take(&mut live.news.kept_ends);
        let changed = response.updated.iter().map(|update| &update.container);
        let token_nodes = session.nodes_lacking_tokens(
            response.allocated.iter().chain(&response.previous_containers).chain(changed),
            (&self.nodes, &mut live.nodes),
            &warrant,
        );
        let newest_key = self.keys.master.newest();
        let master_key = (newest_key.id != token.key_id && self.keys.master.next.is_some())
            .then(|| newest_key.clone());
        let mut allocation = Allocation { response, token_nodes, warrant, master_key };
        session.last_response = Some(Box::new(Replay::of(&mut allocation)));
        Some(allocation)
    }
}
