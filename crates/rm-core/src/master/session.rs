//! How a master's conversation begins and ends.

use ironwool_model::{
    ApplicationState, AttemptId, AttemptState, Container, ContainerId, MasterFarewell, MasterKey,
    MasterRegistration, MasterTokenIdentifier, MasterWelcome, NodeId, Refusal, RefusalKind,
};

use super::Session;
use super::constraints::Constraints;
use crate::application::{Live, Phase};
use crate::containers::Holding;
use crate::node::{Nodes, Tie, Ties};
use crate::timers::Timer;
use crate::{Cluster, Warrant};

/// For a master's host name and the address of its page.
const MAX_ADDRESS_BYTES: usize = 8 * 1024;

/// The answer to a registration, still without its tokens.
#[derive(Debug)]
pub struct Registration {
    pub welcome: MasterWelcome,
    /// The nodes of the inherited containers, for which the master needs tokens.
    pub token_nodes: Vec<NodeId>,
    pub warrant: Warrant,
}

impl Cluster {
    /// The key that signed this AMRM token, if the token is still good.
    pub fn master_key(&self, token: &MasterTokenIdentifier) -> Result<MasterKey, Refusal> {
        let MasterTokenIdentifier { attempt, key_id } = *token;
        let invalid = |why: &str| RefusalKind::InvalidToken.because(format!("{attempt} {why}"));
        // A master whose unregistration got no answer connects anew, and must be able to repeat it.
        let application = self.application(attempt.application).ok();
        let known = application.and_then(|application| application.attempt(attempt).ok());
        if known
            .is_none_or(|known| known.end.is_some_and(|end| end.state != AttemptState::Finished))
        {
            return Err(invalid("has ended, or is not known here"));
        }
        let key = self.keys().master.find(key_id).cloned();
        key.ok_or_else(|| invalid("presents a token whose key has been replaced"))
    }

    pub fn register_master(
        &mut self,
        attempt: AttemptId,
        registration: MasterRegistration,
    ) -> Result<Registration, Refusal> {
        let id = attempt.application;
        check_address("host", &registration.host)?;
        check_address("tracking URL", &registration.tracking_url)?;
        self.check_registered(&registration.constraints)?;
        let now = self.now;
        let client_key = self.config.client_tokens.then(|| self.keys.generate().secret);
        let live = self.open_attempt(attempt)?;
        let may_return = live.submission.unmanaged && live.submission.keep_containers;
        let mut session = Session::new(now.steady);
        session.constraints = Constraints::new(registration.constraints);
        match &mut live.phase {
            Phase::Allocated | Phase::Launched => live.phase = Phase::Running(session),
            Phase::Running(earlier) if may_return => {
                live.news.take_back(*std::mem::replace(earlier, session));
            }
            // Apache's AMRMClientRelayer looks for the start of this sentence.
            Phase::Running(_) | Phase::Finishing(_) => {
                live.repeat_welcome();
                let twice = format!("Application Master is already registered : {id}");
                return Err(RefusalKind::InvalidMasterRequest.because(twice));
            }
            Phase::BackingOff | Phase::Scheduled => return Err(gone(attempt)),
        }
        live.attempt.launched = true;
        // A master that registers again after a restart still has clients with the first key's tokens.
        live.attempt.client_key = live.attempt.client_key.take().or(client_key);
        live.attempt.contact = Some((registration.host, registration.rpc_port));
        live.attempt.tracking_url = registration.tracking_url;
        live.history.record.launched.get_or_insert(now.wall);
        self.store_application(id);
        self.store_attempt(id);
        self.set_timer(Timer::Attempt(id), self.config.master_expiry);
        self.welcome(attempt).ok_or_else(|| gone(attempt))
    }

    /// A repeat succeeds, and changes nothing.
    pub fn finish_master(
        &mut self,
        attempt: AttemptId,
        farewell: MasterFarewell,
    ) -> Result<(), Refusal> {
        let id = attempt.application;
        if self.application(id).map_err(|_| gone(attempt))?.has_outcome() {
            return Ok(());
        }
        check_address("tracking URL", &farewell.tracking_url)?;
        let diagnostics = self.bounded(farewell.diagnostics);
        let live = self.open_attempt(attempt)?;
        live.phase = match std::mem::replace(&mut live.phase, Phase::Launched) {
            Phase::Running(session) => Phase::Finishing(session),
            other => {
                live.phase = other;
                return Err(not_registered(attempt));
            }
        };
        live.attempt.tracking_url = farewell.tracking_url;
        live.attempt.diagnostics.clone_from(&diagnostics);
        let (key, unmanaged) = (live.key, live.submission.unmanaged);
        self.scheduler.clear_asks(key, false);
        self.decide(id, ApplicationState::Finished, farewell.status, diagnostics);
        if unmanaged {
            self.close(id, AttemptState::Finished);
        } else {
            self.store_attempt(id);
            self.set_timer(Timer::Attempt(id), self.config.master_expiry);
        }
        Ok(())
    }

    /// Whether an `allocate` now would tell the master of containers, or be refused.
    pub fn master_has_news(&self, attempt: AttemptId) -> bool {
        let live = self.applications.live(attempt.application);
        live.filter(|live| live.attempt.id == attempt).is_none_or(|live| {
            !matches!(live.phase, Phase::Running(_) | Phase::Finishing(_)) || !live.news.is_empty()
        })
    }

    /// Whether the attempt exists, and has not ended.
    pub fn is_open(&self, attempt: AttemptId) -> bool {
        self.applications.live(attempt.application).is_some_and(|live| live.attempt.id == attempt)
    }

    /// The application of an attempt that has not ended.
    pub(super) fn open_attempt(&mut self, attempt: AttemptId) -> Result<&mut Live, Refusal> {
        self.application(attempt.application).map_err(|_| gone(attempt))?;
        self.applications.with_open_attempt(attempt).ok_or_else(|| gone(attempt))
    }

    fn welcome(&mut self, attempt: AttemptId) -> Option<Registration> {
        let live = self.applications.live(attempt.application)?;
        let previous_containers: Vec<Container> =
            live.inheritance().map(|(id, holding)| self.nodes.describe(*id, holding)).collect();
        let welcome = MasterWelcome {
            maximum_resource: self.scheduler.maximum_allocation(self.scheduler.queue_of(live.key)?),
            queue: live.history.record.queue.clone(),
            acls: live.submission.master.acls.clone(),
            previous_containers,
            client_key: live.attempt.client_key.clone(),
            accounting: self.config.scheduling.accounting,
            resource_types: self.config.scheduling.resource_types.clone(),
            resource_profiles: self.config.resource_profiles.clone(),
            ..MasterWelcome::default()
        };
        let warrant = self.warrant(live);
        let live = self.applications.live_mut(attempt.application)?;
        let (session, ties) = (live.phase.session()?, (&self.nodes, &mut live.nodes));
        let token_nodes =
            session.nodes_lacking_tokens(&welcome.previous_containers, ties, &warrant);
        Some(Registration { welcome, token_nodes, warrant })
    }
}

impl Live {
    /// The containers that a master gets when it registers.
    fn inheritance(&self) -> impl Iterator<Item = (&ContainerId, &Holding)> {
        self.containers.iter().map(|(id, holding)| (id, &**holding)).filter(|(id, holding)| {
            self.submission.keep_containers
                && holding.is_delivered()
                && self.master_container() != Some(**id)
        })
    }

    /// A master that registers twice before its first `allocate` may have missed its welcome. What
    /// that handed over then comes with the first response.
    fn repeat_welcome(&mut self) {
        if let Some(session) = self.phase.session().filter(|it| it.last_response.is_none()) {
            session.node_key = None;
            self.news.inherited = self.inheritance().map(|(id, _)| *id).collect();
        }
    }
}

impl Session {
    /// The containers' nodes for which the master has no token of the present key. It now gets one.
    pub(super) fn nodes_lacking_tokens<'a>(
        &mut self,
        containers: impl IntoIterator<Item = &'a Container>,
        (nodes, ties): (&Nodes, &mut Ties),
        warrant: &Warrant,
    ) -> Vec<NodeId> {
        if self.node_key.replace(warrant.node_key.id) != Some(warrant.node_key.id) {
            ties.cut_all(Tie::HasToken);
        }
        let theirs = containers.into_iter().map(|container| &container.node);
        theirs.filter(|node| nodes.tie(node, Tie::HasToken, ties)).cloned().collect()
    }
}

pub(super) fn check_address(what: &str, text: &str) -> Result<(), Refusal> {
    if text.len() > MAX_ADDRESS_BYTES {
        let long = format!("The master's {what} is longer than {MAX_ADDRESS_BYTES} bytes");
        return Err(RefusalKind::General.because(long));
    }
    Ok(())
}

pub(super) fn gone(attempt: AttemptId) -> Refusal {
    RefusalKind::AttemptNotFound.because(format!("{attempt} has ended, or is not known here"))
}

pub(super) fn not_registered(attempt: AttemptId) -> Refusal {
    RefusalKind::MasterNotRegistered.because(format!("The master of {attempt} must register first"))
}
