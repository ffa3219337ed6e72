//! A ResourceManager's client port that reports one application's states from a script.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use ironwool_hadoop_rpc::{Caller, RemoteException, Server};
use ironwool_model::*;
use ironwool_wire::*;

use crate::{refuse, unserved};

type Reply<T> = Result<T, RemoteException>;

#[derive(Default)]
pub(crate) struct Script {
    /// One for each report, and the last for all further ones. `None` is "not found".
    pub(crate) states: VecDeque<Option<ApplicationState>>,
    pub(crate) containers: Vec<i64>,
    pub(crate) unfinished_kills: u32,
    pub(crate) is_standby: bool,
    pub(crate) calls: Vec<&'static str>,
    pub(crate) user: String,
}

pub(crate) struct MockRm(Mutex<Script>);

impl MockRm {
    pub(crate) fn new(states: impl IntoIterator<Item = Option<ApplicationState>>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Script {
            states: states.into_iter().collect(),
            ..Script::default()
        })))
    }

    /// Serves Apache's protocols for a ResourceManager and a history server.
    pub(crate) async fn serve(self: &Arc<Self>, with_watch: bool) -> Server {
        let mut server = Server::builder()
            .allow_simple()
            .protocol(ApplicationService::into_protocol(self.clone()))
            .protocol(HistoryService::into_protocol(self.clone()));
        if with_watch {
            server = server.protocol(WatchService::into_protocol(self.clone()));
        }
        server.bind("127.0.0.1:0").await.unwrap()
    }

    pub(crate) fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap()
    }

    fn called(&self, caller: &Caller, method: &'static str) -> Reply<MutexGuard<'_, Script>> {
        let mut script = self.script();
        script.calls.push(method);
        script.user.clone_from(&caller.user);
        if script.is_standby { Err(RemoteException::standby("not active")) } else { Ok(script) }
    }

    fn report(
        &self,
        caller: &Caller,
        method: &'static str,
        id: ApplicationId,
    ) -> Reply<ApplicationReport> {
        let states = &mut self.called(caller, method)?.states;
        let state = if states.len() > 1 { states.pop_front().unwrap() } else { states[0] };
        let Some(state) = state else { return refuse(RefusalKind::ApplicationNotFound, "unknown") };
        Ok(ApplicationReport {
            id,
            state,
            diagnostics: "no such\nqueue".into(),
            ..Default::default()
        })
    }

    fn container_reports(
        &self,
        caller: &Caller,
        attempt: AttemptId,
    ) -> Reply<Vec<ContainerReport>> {
        self.report(caller, "containers", attempt.application)?;
        let node = NodeId::new("node", 1);
        let report = |number: &i64| ContainerReport {
            id: attempt.container(*number),
            node: node.clone(),
            ..Default::default()
        };
        Ok(self.script().containers.iter().map(report).collect())
    }
}

impl WatchService for MockRm {
    async fn watch(&self, caller: &Caller, request: WatchRequest) -> Reply<ApplicationReport> {
        self.report(caller, "watch", request.application)
    }
}

impl HistoryService for MockRm {
    async fn application(&self, caller: &Caller, id: ApplicationId) -> Reply<ApplicationReport> {
        self.report(caller, "history", id)
    }

    async fn containers(&self, caller: &Caller, id: AttemptId) -> Reply<Vec<ContainerReport>> {
        self.container_reports(caller, id)
    }

    unserved! {
        applications(ApplicationFilter) -> Vec<ApplicationReport>;
        attempt(AttemptId) -> AttemptReport;
        attempts(ApplicationId) -> Vec<AttemptReport>;
        container(ContainerId) -> ContainerReport;
    }
}

impl ApplicationService for MockRm {
    async fn submit(&self, caller: &Caller, _: Submission) -> Reply<()> {
        self.called(caller, "submit").map(drop)
    }

    async fn application(&self, caller: &Caller, id: ApplicationId) -> Reply<ApplicationReport> {
        self.report(caller, "report", id)
    }

    async fn containers(&self, caller: &Caller, id: AttemptId) -> Reply<Vec<ContainerReport>> {
        self.container_reports(caller, id)
    }

    async fn kill(&self, caller: &Caller, _: KillRequest) -> Reply<bool> {
        let mut script = self.called(caller, "kill")?;
        let is_complete = script.unfinished_kills == 0;
        script.unfinished_kills = script.unfinished_kills.saturating_sub(1);
        Ok(is_complete)
    }

    unserved! {
        new_application(()) -> NewApplication;
        fail_attempt(AttemptId) -> ();
        move_application(MoveRequest) -> ();
        update_priority(PriorityRequest) -> i32;
        update_lifetime(LifetimeRequest) -> Option<String>;
        signal(SignalRequest) -> ();
        applications(ApplicationFilter) -> Vec<ApplicationReport>;
        attempt(AttemptId) -> AttemptReport;
        attempts(ApplicationId) -> Vec<AttemptReport>;
        container(ContainerId) -> ContainerReport;
        cluster_metrics(()) -> ClusterMetrics;
        nodes(BTreeSet<NodeState>) -> Vec<NodeReport>;
        queue(QueueQuery) -> Option<QueueInfo>;
        queue_rights(()) -> Vec<QueueRights>;
        resource_types(()) -> Vec<ResourceType>;
        resource_profiles(()) -> BTreeMap<String, Resource>;
        resource_profile(String) -> Resource;
        node_labels(()) -> Vec<NodeLabel>;
        labels_by_node(()) -> BTreeMap<NodeId, BTreeSet<String>>;
        nodes_by_label(BTreeSet<String>) -> BTreeMap<String, BTreeSet<NodeId>>;
        node_attributes(()) -> BTreeSet<NodeAttributeKey>;
        attributes_by_host(BTreeSet<String>) -> BTreeMap<String, Vec<NodeAttribute>>;
        hosts_by_attribute(BTreeSet<NodeAttributeKey>) -> HostsByAttribute;
        new_reservation(()) -> Option<ReservationId>;
        reserve(ReserveRequest) -> ();
        update_reservation(RedefineRequest) -> ();
        delete_reservation(Option<ReservationId>) -> ();
        reservations(ReservationsRequest) -> Vec<Reservation>;
        delegation_token(String) -> Option<Token>;
        renew_delegation_token(Token) -> Timestamp;
        cancel_delegation_token(Token) -> ();
    }
}
