//! The resources for the cluster as a whole, its nodes and its queues.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use ironwool_access::own_user_name;
use ironwool_model::{
    NodeId, NodeSize, NodeState, QueueAccess, QueueInfo, QueueQuery, Timestamp, User,
};
use ironwool_rm_core::{Cluster, NodeView};
use ironwool_settings::StatePlace;
use ironwool_web::{Caller, JsonBody, JsonReply, Query, WebError};
use ironwool_wire::rest::{
    ClusterFigures, ClusterInfo, MetricsInfo, NodeInfo, NodeSizeBody, QueueAccessInfo,
    ResourceInfo, SchedulerInfo, SchedulerOverview, Text, UserInfo, listed, rooted,
};

use super::State;
use crate::desk::Visit;

pub(super) async fn info(desk: State) -> Result<impl IntoResponse, WebError> {
    let started = Timestamp(desk.core.ask(|cluster| cluster.timestamp()).await?);
    let store = match desk.settings.recovery.as_ref().map(|recovery| &recovery.place) {
        Some(StatePlace::Folder(_)) => "disk",
        Some(StatePlace::ZooKeeper(_)) => "zookeeper",
        None => "memory",
    };
    let mut info = ClusterInfo::sole(started, store);
    if desk.settings.failover.is_some() {
        info = info.among_others(true, true);
    }
    Ok(JsonReply(rooted("clusterInfo", info)))
}

/// For load balancers. The core answers only while no other ResourceManager can be active.
pub(super) async fn is_active(desk: State) -> Result<impl IntoResponse, WebError> {
    Ok(desk.core.ask(|_| "I am Active!").await?)
}

pub(super) async fn metrics(desk: State) -> Result<impl IntoResponse, WebError> {
    let waiting_calls = desk.core.waiting_calls();
    let figures = desk.core.ask(move |cluster| {
        let root = find_queue(cluster, "root").unwrap_or_default();
        let (granted, containers, _) = cluster.load_in(root.capacities.keys());
        ClusterFigures {
            waiting_calls,
            root: root.statistics,
            nodes: cluster.cluster_metrics(),
            unlabelled: cluster.unlabelled_capacity(),
            total: cluster.capacity(),
            granted,
            containers,
            utilized: cluster.machines_use(),
            grants_per_second: cluster.grants_in_last_second(),
        }
    });
    Ok(JsonReply(rooted("clusterMetrics", MetricsInfo::from(figures.await?))))
}

pub(super) async fn scheduler(desk: State) -> Result<impl IntoResponse, WebError> {
    let (root, total) =
        desk.core.ask(|cluster| (cluster.queue_details(), cluster.capacity())).await?;
    Ok(JsonReply(rooted("scheduler", rooted("schedulerInfo", SchedulerInfo::new(&root, &total))))
        .with_subclasses())
}

pub(super) async fn overview(desk: State) -> Result<impl IntoResponse, WebError> {
    let waiting_calls = desk.core.waiting_calls();
    let overview = desk.core.ask(move |cluster| {
        let (rules, max_priority) = cluster.scheduling_limits();
        let sizes = (&rules.minimum_allocation, &rules.maximum_allocation);
        SchedulerOverview::new(rules.kind, sizes, max_priority, waiting_calls)
    });
    Ok(JsonReply(overview.await?).in_xml("scheduler"))
}

/// These resources trace Apache's scheduler through a node's heartbeat. Ours has no such pass.
pub(super) async fn no_activities() -> WebError {
    let why = "The scheduler's activities are not recorded. /ironwool/v1/waiting and \
               /ironwool/v1/applications/ID/why say why applications wait";
    WebError::with_status(StatusCode::NOT_IMPLEMENTED, why)
}

pub(super) async fn user(desk: State, caller: Caller) -> impl IntoResponse {
    let rm_login_user = desk.settings.access.own_user.clone().unwrap_or_else(own_user_name);
    let info = UserInfo { rm_login_user, requested_user: caller.user };
    JsonReply(info).in_xml("clusterUserInfo")
}

pub(super) async fn nodes(desk: State, query: Query) -> Result<impl IntoResponse, WebError> {
    let states = query.items("states").map(str::parse).collect::<Result<Vec<NodeState>, _>>();
    let states = states.map_err(WebError::illegal_argument)?;
    let nodes = desk.core.ask(move |cluster| cluster.nodes(&states)).await?;
    Ok(JsonReply(listed("nodes", "node", nodes.into_iter().map(node_info).collect())))
}

pub(super) async fn node(
    desk: State,
    Path(text): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let id: NodeId = text.parse().map_err(WebError::illegal_argument)?;
    let node = desk.core.ask(move |cluster| cluster.node(&id)).await?;
    let node = node.ok_or_else(|| WebError::not_found(format!("There is no node {text}")))?;
    Ok(JsonReply(rooted("node", node_info(node))))
}

pub(super) async fn resize(
    desk: State,
    visit: Visit,
    Path(text): Path<String>,
    body: JsonBody<NodeSizeBody>,
) -> Result<impl IntoResponse, WebError> {
    let id: NodeId = text.parse().map_err(WebError::illegal_argument)?;
    if let Some(field) = body.ignored.iter().find(|field| !field.contains("resourceInformation.")) {
        return Err(WebError::bad_request(format!("Bad body: {field:?} is not known")));
    }
    let size = NodeSize::try_from(body.value).map_err(WebError::bad_request)?;
    let known = id.clone();
    let known = desk.core.ask(move |cluster| cluster.node(&known)).await?;
    known.ok_or_else(|| WebError::not_found(format!("There is no node {text}")))?;
    let (info, sizes) = (ResourceInfo::from(&size.capacity), [(id, size)].into());
    let audit = visit.audit("updateNodeResource").target("AdminService");
    visit.change(audit, move |cluster, _| cluster.resize_nodes(sizes)).await?;
    Ok(JsonReply(rooted("resourceInfo", info)))
}

fn node_info(node: NodeView) -> NodeInfo {
    NodeInfo::new(
        node.report,
        node.version,
        node.physical,
        node.opportunistic.unwrap_or_default(),
        node.tags,
    )
}

/// Tells a queue's administrator what another user may do there. Hive asks this.
pub(super) async fn queue_access(
    desk: State,
    caller: Caller,
    visit: Visit,
    query: Query,
    Path(queue): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let name = query.get("user").ok_or_else(|| WebError::illegal_argument("No user is named"))?;
    let access = query.parsed("queue-acl-type")?.unwrap_or(QueueAccess::Submit);
    let (user, unknown) = (desk.visit(name, caller.address.ip()).await.user, no_queue(&queue));
    let answer = visit.call(move |cluster, caller| {
        Ok(cluster.path_of_queue(&queue).map(str::to_owned).map(|path| {
            let may_ask = has_right(cluster, caller, QueueAccess::Administer, &path);
            (may_ask, has_right(cluster, &user, access, &path), path)
        }))
    });
    let (may_ask, allowed, path) = answer.await?.ok_or(WebError::not_found(unknown))?;
    if !may_ask {
        let why = format!("User {} does not administer queue {path}", visit.user.name);
        return Err(WebError::forbidden(why));
    }
    let refusal = (!allowed).then(|| format!("User {name} lacks {access} on queue {path}"));
    Ok(JsonReply(QueueAccessInfo {
        allowed: Text(allowed),
        user: name.to_owned(),
        diagnostics: refusal.unwrap_or_default(),
    })
    .in_xml("rmQueueAclInfo"))
}

fn has_right(cluster: &Cluster, user: &User, access: QueueAccess, path: &str) -> bool {
    cluster.queue_rights(user).iter().any(|of| of.queue == path && of.rights.contains(&access))
}

pub(super) fn find_queue(cluster: &Cluster, name: &str) -> Option<QueueInfo> {
    cluster.queue_info(&QueueQuery { queue: name.to_owned(), ..QueueQuery::default() })
}

pub(super) fn no_queue(name: &str) -> String {
    format!("There is no queue {name:?}")
}
