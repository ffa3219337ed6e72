//! ContainerManagementProtocol. Tokens are read and their signatures checked here, off the core's
//! task; the core decides all that depends on its state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ironwool_hadoop_rpc::{Caller, Credentials, RemoteException, TokenOwner, TokenVerifier};
use ironwool_model::{
    AttemptId, ContainerId, ContainerStatus, ContainerSubState, ContainerTokenIdentifier,
    LaunchContext, MasterKey, NodeId, NodeTokenIdentifier, Outcomes, Refusal, RefusalKind,
    StartOutcomes, StartRequest, Token,
};
use ironwool_nm_core::Node;
use ironwool_wire::{
    ContainerService, Localizations, LocalizeRequest, ReinitializeRequest, SignalRequest,
    TokenIdentifier, exception_of, is_signed_by, password_of,
};
use tokio::sync::OnceCell;

use crate::driver::Core;
use crate::janitor::Janitor;
use crate::services::Services;

/// How many containers one call may name.
const MAX_BATCH: usize = 16_384;

type Reply<T> = Result<T, RemoteException>;

pub(crate) struct Service {
    core: Core,
    services: Arc<Services>,
    janitor: Janitor,
    host: Arc<str>,
    /// What a running container's status says of where it is. Looked up when first needed.
    whereabouts: OnceCell<BTreeMap<String, String>>,
}

impl TokenVerifier for Service {
    async fn verify(&self, identifier: &[u8]) -> Reply<TokenOwner> {
        let token = node_token(identifier)?;
        let user = token.attempt.to_string();
        let key = self.ask(move |node| node.node_key(&token)).await?;
        Ok(TokenOwner { password: password_of(identifier, &key), user, real_user: None })
    }
}

impl ContainerService for Service {
    async fn start(&self, caller: &Caller, requests: Vec<StartRequest>) -> Reply<StartOutcomes> {
        let caller = token_of(caller)?;
        let keys = self.container_keys(requests.len()).await?;
        let mut starts = Vec::new();
        for StartRequest { token, launch } in requests {
            let grant = read(&token)?;
            // As in Apache, a token that is not genuine fails the whole call.
            check_signature(&token, &grant, &keys).map_err(exception_of)?;
            starts.push((grant, self.janitor.check_backlog().and(check_credentials(launch))));
        }
        let outcomes = self.ask(move |node| {
            let mut outcomes = Outcomes::default();
            for (grant, launch) in starts {
                let id = grant.container;
                let started = launch.and_then(|launch| node.start(&caller, grant, launch));
                record(&mut outcomes, id, started.map(|()| id), RefusalKind::InvalidToken)?;
            }
            Ok(outcomes)
        });
        Ok(StartOutcomes { outcomes: outcomes.await?, services: self.services.metadata() })
    }

    async fn stop(&self, caller: &Caller, ids: Vec<ContainerId>) -> Reply<Outcomes> {
        self.for_each(caller, ids, |node, caller, id| node.stop(caller, id).map(|()| id)).await
    }

    async fn statuses(
        &self,
        caller: &Caller,
        ids: Vec<ContainerId>,
    ) -> Reply<Outcomes<ContainerStatus>> {
        let mut outcomes =
            self.for_each(caller, ids, |node, caller, id| node.status(caller, id)).await?;
        for status in &mut outcomes.succeeded {
            if status.sub_state == Some(ContainerSubState::Running) {
                status.attributes =
                    self.whereabouts.get_or_init(|| whereabouts(&self.host)).await.iter().collect();
            }
        }
        Ok(outcomes)
    }

    async fn update(&self, caller: &Caller, tokens: Vec<Token>) -> Reply<Outcomes> {
        let caller = token_of(caller)?;
        let keys = self.container_keys(tokens.len()).await?;
        let mut updates = Vec::new();
        for token in tokens {
            let grant = read(&token)?;
            updates.push((check_signature(&token, &grant, &keys), grant));
        }
        self.ask(move |node| {
            let mut outcomes = Outcomes::default();
            for (signed, grant) in updates {
                let id = grant.container;
                let updated = signed.and_then(|()| node.update(&caller, grant));
                record(&mut outcomes, id, updated.map(|()| id), RefusalKind::NodeNotReady)?;
            }
            Ok(outcomes)
        })
        .await
    }

    async fn increase(&self, caller: &Caller, tokens: Vec<Token>) -> Reply<Outcomes> {
        self.update(caller, tokens).await
    }

    async fn signal(&self, caller: &Caller, request: SignalRequest) -> Reply<()> {
        let caller = token_of(caller)?.attempt;
        self.ask(move |node| node.signal(caller, request.container, request.signal)).await
    }

    async fn localize(&self, caller: &Caller, request: LocalizeRequest) -> Reply<()> {
        let caller = token_of(caller)?.attempt;
        self.ask(move |node| node.localize(caller, request.container, &request.resources)).await
    }

    async fn localizations(
        &self,
        caller: &Caller,
        ids: Vec<ContainerId>,
    ) -> Reply<Outcomes<Localizations>> {
        self.for_each(caller, ids, |node, caller, id| {
            Ok((id, node.localization_statuses(caller, id)?))
        })
        .await
    }

    async fn reinitialize(&self, caller: &Caller, request: ReinitializeRequest) -> Reply<()> {
        let caller = token_of(caller)?.attempt;
        let ReinitializeRequest { container, launch, auto_commit } = request;
        self.ask(move |node| node.reinitialize(caller, container, launch, auto_commit)).await
    }

    async fn restart(&self, caller: &Caller, id: ContainerId) -> Reply<()> {
        let caller = token_of(caller)?.attempt;
        self.ask(move |node| node.restart(caller, id)).await
    }

    async fn rollback(&self, caller: &Caller, id: ContainerId) -> Reply<()> {
        let caller = token_of(caller)?.attempt;
        self.ask(move |node| node.roll_back(caller, id)).await
    }

    async fn commit(&self, caller: &Caller, id: ContainerId) -> Reply<()> {
        let caller = token_of(caller)?.attempt;
        self.ask(move |node| node.commit(caller, id)).await
    }
}

impl Service {
    pub(crate) fn new(
        core: Core,
        services: Arc<Services>,
        janitor: Janitor,
        node: &NodeId,
    ) -> Self {
        Self { core, services, janitor, host: node.host.clone(), whereabouts: OnceCell::new() }
    }

    async fn ask<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Node) -> Result<T, Refusal> + Send + 'static,
    ) -> Reply<T> {
        self.core.ask(call).await.map_err(Refusal::from).flatten().map_err(exception_of)
    }

    async fn container_keys(&self, batch_length: usize) -> Reply<Vec<MasterKey>> {
        check_batch(batch_length)?;
        self.ask(|node| Ok(node.container_keys())).await
    }

    /// A container that is named twice is answered once, so that a small call has a small reply.
    async fn for_each<T: Send + 'static>(
        &self,
        caller: &Caller,
        mut ids: Vec<ContainerId>,
        call: fn(&mut Node, AttemptId, ContainerId) -> Result<T, Refusal>,
    ) -> Reply<Outcomes<T>> {
        let caller = token_of(caller)?.attempt;
        check_batch(ids.len())?;
        let mut seen = BTreeSet::new();
        ids.retain(|id| seen.insert(*id));
        self.ask(move |node| {
            let mut outcomes = Outcomes::default();
            for id in ids {
                record(&mut outcomes, id, call(node, caller, id), RefusalKind::NodeNotReady)?;
            }
            Ok(outcomes)
        })
        .await
    }
}

/// Files the outcome for one container, unless it fails the whole call: a `fatal` refusal does, and
/// so does a node that is not ready, because Java clients retry only whole calls.
fn record<T>(
    outcomes: &mut Outcomes<T>,
    id: ContainerId,
    outcome: Result<T, Refusal>,
    fatal: RefusalKind,
) -> Result<(), Refusal> {
    match outcome {
        Ok(success) => outcomes.succeeded.push(success),
        Err(refusal) if [fatal, RefusalKind::NodeNotReady].contains(&refusal.kind) => {
            return Err(refusal);
        }
        Err(refusal) => outcomes.failed.push((id, refusal)),
    }
    Ok(())
}

/// Masters of long-running services publish these for their containers.
async fn whereabouts(host: &str) -> BTreeMap<String, String> {
    let addresses = tokio::net::lookup_host((host, 0)).await.into_iter().flatten();
    let ip = addresses.min_by_key(|address| address.is_ipv6()).map(|address| address.ip());
    let ip = ip.map(|ip| ("IPS".to_owned(), ip.to_string()));
    [("HOST".to_owned(), host.to_owned())].into_iter().chain(ip).collect()
}

fn check_batch(length: usize) -> Reply<()> {
    if length <= MAX_BATCH {
        return Ok(());
    }
    let why = format!("one call may name {MAX_BATCH} containers, not {length}");
    Err(exception_of(RefusalKind::General.because(why)))
}

fn token_of(caller: &Caller) -> Reply<NodeTokenIdentifier> {
    let missing = || RemoteException::access_control("this call needs an NM token");
    node_token(caller.token_identifier().ok_or_else(missing)?)
}

fn node_token(identifier: &[u8]) -> Reply<NodeTokenIdentifier> {
    NodeTokenIdentifier::from_bytes(identifier)
        .map_err(|cause| RemoteException::invalid_token(format!("not an NM token: {cause}")))
}

fn read(token: &Token) -> Reply<ContainerTokenIdentifier> {
    ContainerTokenIdentifier::from_bytes(&token.identifier).map_err(|cause| {
        exception_of(RefusalKind::General.because(format!("not a container token: {cause}")))
    })
}

fn check_signature(
    token: &Token,
    grant: &ContainerTokenIdentifier,
    keys: &[MasterKey],
) -> Result<(), Refusal> {
    if keys.iter().any(|key| key.id == grant.key_id && is_signed_by(token, key)) {
        return Ok(());
    }
    let why = format!("the token of {} is not signed with a key of this node", grant.container);
    Err(RefusalKind::InvalidToken.because(why))
}

fn check_credentials(launch: LaunchContext) -> Result<LaunchContext, Refusal> {
    if let Err(cause) = Credentials::from_optional_bytes(&launch.tokens.0) {
        let why = format!("the tokens of the launch context are not a credentials file: {cause}");
        return Err(RefusalKind::General.because(why));
    }
    Ok(launch)
}
