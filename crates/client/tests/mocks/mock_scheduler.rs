//! A ResourceManager's scheduler port. It keeps Apache's rules for response ids, and delivers what
//! a test puts in.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use ironwool_client::{Config, Events, MasterClient};
use ironwool_hadoop_rpc::{Caller, RemoteException, Server, TokenOwner, TokenVerifier};
use ironwool_model::*;
use ironwool_wire::{MasterService, NewsService, TokenIdentifier, password_of};

use crate::{refuse, site_of, until};

type Reply<T> = Result<T, RemoteException>;

pub(crate) const ATTEMPT: AttemptId =
    AttemptId { application: ApplicationId { cluster_timestamp: 1, number: 1 }, number: 2 };

#[derive(Default)]
pub(crate) struct State {
    pub(crate) news: VecDeque<AllocateResponse>,
    /// The requests that took effect since the last restart.
    pub(crate) heard: Vec<AllocateRequest>,
    pub(crate) replays: u32,
    pub(crate) registrations: u32,
    pub(crate) previous_containers: Vec<Container>,
    pub(crate) key_id: i32,
    pub(crate) withholds_next_grant: bool,
    pub(crate) refusal: Option<RefusalKind>,
    pub(crate) farewells: Vec<MasterFarewell>,
    /// `None` until the master has registered.
    last_reply: Option<AllocateResponse>,
}

#[derive(Default)]
pub(crate) struct MockScheduler(Mutex<State>);

pub(crate) fn master_token(key_id: i32) -> Token {
    MasterTokenIdentifier { attempt: ATTEMPT, key_id }.sign(&MasterKey::default(), "")
}

pub(crate) fn container(number: i64, request_id: i64) -> Container {
    let (id, node) = (ATTEMPT.container(number), NodeId::new("node", 1));
    Container { id, node, request_id, resource: Resource::new(128, 1), ..Container::default() }
}

/// Registers a master whose timer never fires within a test, unless `interval` says otherwise.
pub(crate) async fn register(
    servers: &[&Server],
    interval: Option<Duration>,
) -> (MasterClient, Events) {
    let config = Config::from_site(&site_of(servers)).unwrap();
    let config = config.heartbeat_interval(interval.unwrap_or(Duration::MAX));
    MasterClient::register(&config, master_token(0), MasterRegistration::default()).await.unwrap()
}

impl MockScheduler {
    pub(crate) async fn serve(self: &Arc<Self>, with_news: bool) -> Server {
        let mut server = Server::builder()
            .allow_tokens(self.clone())
            .protocol(MasterService::into_protocol(self.clone()));
        if with_news {
            server = server.protocol(NewsService::into_protocol(self.clone()));
        }
        server.bind("127.0.0.1:0").await.unwrap()
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub(crate) fn tell(&self, news: AllocateResponse) {
        self.state().news.push_back(news);
    }

    pub(crate) fn grant(&self, allocated: impl IntoIterator<Item = Container>) {
        self.tell(AllocateResponse {
            allocated: allocated.into_iter().collect(),
            ..Default::default()
        });
    }

    pub(crate) fn complete(&self, ids: impl IntoIterator<Item = ContainerId>) {
        let completed =
            ids.into_iter().map(|id| ContainerStatus { id, ..Default::default() }).collect();
        self.tell(AllocateResponse { completed, ..Default::default() });
    }

    pub(crate) fn restart(&self) {
        let mut state = self.state();
        state.last_reply = None;
        state.heard.clear();
    }

    /// Waits for a request of this kind, and gives it.
    pub(crate) async fn hears(
        &self,
        what: &str,
        is_it: impl Fn(&AllocateRequest) -> bool,
    ) -> AllocateRequest {
        let found = || self.state().heard.iter().find(|request| is_it(request)).cloned();
        until(what, || found().is_some()).await;
        found().unwrap()
    }

    /// Waits for an ask of this count, and gives its request id.
    pub(crate) async fn hears_ask(&self, count: i32) -> i64 {
        let has_count = |ask: &&ResourceRequest| ask.count == count;
        let request =
            self.hears("an ask", |request| request.asks.iter().any(|ask| has_count(&ask))).await;
        request.asks.iter().find(has_count).unwrap().request_id
    }

    /// `None` withholds the reply.
    fn answer(&self, request: AllocateRequest) -> Reply<Option<AllocateResponse>> {
        let mut state = self.state();
        if let Some(kind) = state.refusal.clone() {
            return refuse(kind, "as the test wishes");
        }
        let Some(last) = state.last_reply.clone() else {
            return refuse(RefusalKind::MasterNotRegistered, "register first");
        };
        if request.response_id + 1 == last.response_id {
            state.replays += 1;
            return Ok(Some(last));
        }
        if request.response_id != last.response_id {
            return refuse(RefusalKind::InvalidMasterRequest, "wrong response id");
        }
        if request.asks.iter().any(|ask| ask.node_label.is_some()) {
            return refuse(RefusalKind::InvalidLabelRequest, "no labels here");
        }
        let news = state.news.pop_front().unwrap_or_default();
        let reply = AllocateResponse { response_id: last.response_id + 1, ..news };
        state.heard.push(request);
        state.last_reply = Some(reply.clone());
        let is_withheld =
            !reply.allocated.is_empty() && std::mem::take(&mut state.withholds_next_grant);
        Ok((!is_withheld).then_some(reply))
    }
}

impl TokenVerifier for MockScheduler {
    async fn verify(&self, identifier: &[u8]) -> Reply<TokenOwner> {
        if MasterTokenIdentifier::from_bytes(identifier).unwrap().key_id != self.state().key_id {
            return Err(RemoteException::invalid_token("an old key"));
        }
        let password = password_of(identifier, &MasterKey::default());
        Ok(TokenOwner { password, user: ATTEMPT.to_string(), real_user: None })
    }
}

impl MasterService for MockScheduler {
    async fn register(&self, _: &Caller, _: MasterRegistration) -> Reply<MasterWelcome> {
        let mut state = self.state();
        state.registrations += 1;
        state.last_reply = Some(AllocateResponse::default());
        let (maximum_resource, previous_containers) =
            (Resource::new(8192, 4), state.previous_containers.clone());
        Ok(MasterWelcome { maximum_resource, previous_containers, ..Default::default() })
    }

    async fn allocate(&self, _: &Caller, request: AllocateRequest) -> Reply<AllocateResponse> {
        match self.answer(request)? {
            Some(reply) => Ok(reply),
            None => std::future::pending().await,
        }
    }

    /// The end is on record at the third call.
    async fn finish(&self, _: &Caller, farewell: MasterFarewell) -> Reply<bool> {
        let mut state = self.state();
        if state.last_reply.is_none() {
            return refuse(RefusalKind::MasterNotRegistered, "register first");
        }
        state.farewells.push(farewell);
        Ok(state.farewells.len() >= 3)
    }
}

impl NewsService for MockScheduler {
    async fn await_news(&self, _: &Caller, _: Duration) -> Reply<bool> {
        until("news", || !self.state().news.is_empty()).await;
        Ok(true)
    }
}
