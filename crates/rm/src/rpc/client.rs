//! The port that clients call.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_hadoop_rpc::{Caller, RemoteException};
use ironwool_model::{
    ApplicationFilter, ApplicationId, ApplicationReport, AttemptId, AttemptReport, ClusterMetrics,
    ContainerId, ContainerReport, Explanation, ListScope, NewApplication, NodeAttribute,
    NodeAttributeKey, NodeId, NodeLabel, NodeReport, NodeState, QueueInfo, QueueQuery, QueueRights,
    Refusal, RefusalKind, Reservation, ReservationId, Resource, ResourceType, Submission,
    Timestamp, Token, User,
};
use ironwool_rm_core::{Cluster, Topic};
use ironwool_wire::{
    ApplicationService, ExplanationService, HostsByAttribute, KillRequest, LifetimeRequest,
    MoveRequest, PriorityRequest, RedefineRequest, ReservationsRequest, ReserveRequest,
    SignalRequest, WatchRequest, WatchService, exception_of,
};

use super::Reply;
use crate::desk::{Desk, Visit};
use crate::signing;

pub(super) struct ClientPort(pub(super) Desk);

impl ClientPort {
    async fn visit(&self, caller: &Caller) -> Visit {
        self.0.visit(&caller.user, caller.address.ip()).await
    }

    /// A call whose answer depends on who asks.
    async fn read<T: Send + 'static>(
        &self,
        caller: &Caller,
        call: impl FnOnce(&mut Cluster, &User) -> Result<T, Refusal> + Clone + Send + 'static,
    ) -> Reply<T> {
        self.visit(caller).await.call(call).await.map_err(exception_of)
    }

    /// A call whose answer is the same for everybody.
    async fn ask<T: Send + 'static>(
        &self,
        caller: &Caller,
        call: impl FnOnce(&mut Cluster) -> T + Send + 'static,
    ) -> Reply<T> {
        self.0.core.for_caller(&caller.user).ask(call).await.map_err(exception_of)
    }

    fn profiles(&self) -> Reply<&BTreeMap<String, Resource>> {
        self.0.settings.resource_profiles.as_ref().ok_or_else(|| {
            let off = "Resource profiles are off (yarn.resourcemanager.resource-profiles.enabled)";
            exception_of(RefusalKind::FeatureNotEnabled.because(off))
        })
    }
}

impl ApplicationService for ClientPort {
    async fn new_application(&self, caller: &Caller, (): ()) -> Reply<NewApplication> {
        self.ask(caller, Cluster::new_application).await
    }

    async fn submit(&self, caller: &Caller, submission: Submission) -> Reply<()> {
        self.visit(caller).await.submit(submission).await.map_err(exception_of)
    }

    /// The answer waits until the end is stored, so it is always "completed".
    async fn kill(&self, caller: &Caller, request: KillRequest) -> Reply<bool> {
        let killed = self.visit(caller).await.kill(request.application, request.diagnostics).await;
        killed.map(|()| true).map_err(exception_of)
    }

    async fn fail_attempt(&self, caller: &Caller, attempt: AttemptId) -> Reply<()> {
        self.visit(caller).await.fail_attempt(attempt).await.map_err(exception_of)
    }

    async fn move_application(&self, caller: &Caller, request: MoveRequest) -> Reply<()> {
        let visit = self.visit(caller).await;
        visit.move_application(request.application, request.queue).await.map_err(exception_of)
    }

    async fn update_priority(&self, caller: &Caller, request: PriorityRequest) -> Reply<i32> {
        let visit = self.visit(caller).await;
        visit.set_priority(request.application, request.priority).await.map_err(exception_of)
    }

    async fn update_lifetime(
        &self,
        caller: &Caller,
        request: LifetimeRequest,
    ) -> Reply<Option<String>> {
        let expiry = self.visit(caller).await.set_expiry(request.application, request.expiry).await;
        expiry.map(Some).map_err(exception_of)
    }

    async fn signal(&self, caller: &Caller, request: SignalRequest) -> Reply<()> {
        self.visit(caller)
            .await
            .signal(request.container, request.signal)
            .await
            .map_err(exception_of)
    }

    async fn application(&self, caller: &Caller, id: ApplicationId) -> Reply<ApplicationReport> {
        let view = self.read(caller, move |cluster, user| cluster.application_view(user, id));
        view.await.map(signing::report)
    }

    async fn applications(
        &self,
        caller: &Caller,
        filter: ApplicationFilter,
    ) -> Reply<Vec<ApplicationReport>> {
        let views = self.visit(caller).await.applications(filter).await.map_err(exception_of)?;
        Ok(views.into_iter().map(signing::report).collect())
    }

    async fn attempt(&self, caller: &Caller, id: AttemptId) -> Reply<AttemptReport> {
        self.read(caller, move |cluster, user| Ok(cluster.attempt(user, id)?.report)).await
    }

    async fn attempts(&self, caller: &Caller, id: ApplicationId) -> Reply<Vec<AttemptReport>> {
        let views = self.read(caller, move |cluster, user| cluster.attempts(user, id)).await?;
        Ok(views.into_iter().map(|view| view.report).collect())
    }

    async fn container(&self, caller: &Caller, id: ContainerId) -> Reply<ContainerReport> {
        self.read(caller, move |cluster, user| cluster.container(user, id)).await
    }

    async fn containers(&self, caller: &Caller, id: AttemptId) -> Reply<Vec<ContainerReport>> {
        self.read(caller, move |cluster, user| cluster.containers(user, id)).await
    }

    async fn cluster_metrics(&self, caller: &Caller, (): ()) -> Reply<ClusterMetrics> {
        self.ask(caller, |cluster| cluster.cluster_metrics()).await
    }

    async fn nodes(&self, caller: &Caller, states: BTreeSet<NodeState>) -> Reply<Vec<NodeReport>> {
        let _turn = self.0.core.for_caller(&caller.user).turn_to_list().await;
        let views = self.ask(caller, |cluster| cluster.nodes(&Vec::from_iter(states))).await?;
        Ok(views.into_iter().map(|view| view.report).collect())
    }

    async fn queue(&self, caller: &Caller, query: QueueQuery) -> Reply<Option<QueueInfo>> {
        let with_applications = query.applications;
        let mut info = self.ask(caller, move |cluster| cluster.queue_info(&query)).await?;
        if let Some(info) = info.as_mut().filter(|_| with_applications) {
            let filter = ApplicationFilter {
                queues: [info.path.clone()].into(),
                states: ironwool_model::ApplicationState::ALL
                    .iter()
                    .copied()
                    .filter(|state| !state.is_final())
                    .collect(),
                scope: ListScope::Viewable,
                ..ApplicationFilter::default()
            };
            info.applications = self.applications(caller, filter).await?;
        }
        Ok(info)
    }

    async fn queue_rights(&self, caller: &Caller, (): ()) -> Reply<Vec<QueueRights>> {
        self.read(caller, |cluster, user| Ok(cluster.queue_rights(user))).await
    }

    async fn resource_types(&self, _: &Caller, (): ()) -> Reply<Vec<ResourceType>> {
        Ok(self.0.settings.scheduling.resource_types.clone())
    }

    async fn resource_profiles(&self, _: &Caller, (): ()) -> Reply<BTreeMap<String, Resource>> {
        self.profiles().cloned()
    }

    async fn resource_profile(&self, _: &Caller, name: String) -> Reply<Resource> {
        self.profiles()?.get(&name).cloned().ok_or_else(|| {
            exception_of(
                RefusalKind::General.because(format!("There is no resource profile {name:?}")),
            )
        })
    }

    async fn node_labels(&self, caller: &Caller, (): ()) -> Reply<Vec<NodeLabel>> {
        self.ask(caller, |cluster| cluster.node_labels()).await
    }

    async fn labels_by_node(
        &self,
        caller: &Caller,
        (): (),
    ) -> Reply<BTreeMap<NodeId, BTreeSet<String>>> {
        self.ask(caller, |cluster| cluster.labels_by_node()).await
    }

    async fn nodes_by_label(
        &self,
        caller: &Caller,
        labels: BTreeSet<String>,
    ) -> Reply<BTreeMap<String, BTreeSet<NodeId>>> {
        self.ask(caller, move |cluster| cluster.nodes_by_label(&labels)).await
    }

    async fn node_attributes(&self, caller: &Caller, (): ()) -> Reply<BTreeSet<NodeAttributeKey>> {
        Ok(self.hosts_by_attribute(caller, BTreeSet::new()).await?.into_keys().collect())
    }

    async fn attributes_by_host(
        &self,
        caller: &Caller,
        hosts: BTreeSet<String>,
    ) -> Reply<BTreeMap<String, Vec<NodeAttribute>>> {
        self.ask(caller, move |cluster| cluster.attributes_by_host(&hosts)).await
    }

    async fn hosts_by_attribute(
        &self,
        caller: &Caller,
        keys: BTreeSet<NodeAttributeKey>,
    ) -> Reply<HostsByAttribute> {
        self.ask(caller, move |cluster| cluster.hosts_by_attribute(&keys)).await
    }

    async fn new_reservation(&self, caller: &Caller, (): ()) -> Reply<Option<ReservationId>> {
        self.0
            .core
            .for_caller(&caller.user)
            .call(Cluster::new_reservation)
            .await
            .map(Some)
            .map_err(exception_of)
    }

    async fn reserve(&self, caller: &Caller, request: ReserveRequest) -> Reply<()> {
        self.visit(caller).await.reserve(request).await.map_err(exception_of)
    }

    async fn update_reservation(&self, caller: &Caller, request: RedefineRequest) -> Reply<()> {
        self.visit(caller).await.update_reservation(request).await.map_err(exception_of)
    }

    async fn delete_reservation(&self, caller: &Caller, id: Option<ReservationId>) -> Reply<()> {
        self.visit(caller).await.delete_reservation(id).await.map_err(exception_of)
    }

    async fn reservations(
        &self,
        caller: &Caller,
        request: ReservationsRequest,
    ) -> Reply<Vec<Reservation>> {
        self.visit(caller).await.reservations(request).await.map_err(exception_of)
    }

    async fn delegation_token(&self, caller: &Caller, renewer: String) -> Reply<Option<Token>> {
        self.issue_token(caller, renewer).await.map(Some).map_err(exception_of)
    }

    async fn renew_delegation_token(&self, caller: &Caller, token: Token) -> Reply<Timestamp> {
        self.renew_token(caller, token).await.map_err(exception_of)
    }

    async fn cancel_delegation_token(&self, caller: &Caller, token: Token) -> Reply<()> {
        self.cancel_token(caller, token).await.map_err(exception_of)
    }

    fn undeclared_method(&self, _: &Caller, method: &str) -> RemoteException {
        let unsupported = format!("Ironwool's ResourceManager does not support {method:?}");
        exception_of(RefusalKind::General.because(unsupported))
    }
}

impl ExplanationService for ClientPort {
    async fn explain(&self, caller: &Caller, id: ApplicationId) -> Reply<Explanation> {
        self.read(caller, move |cluster, user| cluster.explain(user, id)).await
    }

    async fn explain_container(&self, caller: &Caller, id: ContainerId) -> Reply<ContainerReport> {
        self.read(caller, move |cluster, user| cluster.explain_container(user, id)).await
    }

    async fn failed_containers(
        &self,
        caller: &Caller,
        id: ApplicationId,
    ) -> Reply<Vec<ContainerReport>> {
        self.read(caller, move |cluster, user| cluster.failed_containers(user, id)).await
    }
}

impl WatchService for ClientPort {
    async fn watch(&self, caller: &Caller, seen: WatchRequest) -> Reply<ApplicationReport> {
        let (id, user) = (seen.application, self.visit(caller).await.user);
        let has_changed = move |cluster: &Cluster| {
            let report = cluster.application_view(&user, id).map(|view| view.into_report());
            !report.is_ok_and(|now| (now.state, now.current_attempt) == (seen.state, seen.attempt))
        };
        let core = self.0.core.for_caller(&caller.user);
        let waited = core.wait_for(Topic::Application(id), seen.timeout, has_changed);
        waited.await.map_err(exception_of)?;
        self.application(caller, id).await
    }
}
