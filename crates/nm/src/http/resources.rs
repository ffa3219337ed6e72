//! The REST resources for the node, its applications and its containers.

use axum::extract::Path;
use axum::response::IntoResponse;
use ironwool_nm_core::{ApplicationStage, ApplicationView, ContainerView};
use ironwool_web::html::url_part;
use ironwool_web::{Caller, JsonReply, Origin, Query, WebError, parse};
use ironwool_wire::rest::{NodeAppInfo, NodeContainerInfo, NodeManagerInfo, Text, listed, rooted};

use super::access::unknown;
use super::{State, Web};

/// The states that a listing may ask for. Applications here are only ever in three of them.
const APPLICATION_STATES: [&str; 6] = [
    "NEW",
    "INITING",
    "RUNNING",
    "FINISHING_CONTAINERS_WAIT",
    "APPLICATION_RESOURCES_CLEANINGUP",
    "FINISHED",
];

pub(super) async fn info(web: State) -> Result<impl IntoResponse, WebError> {
    let node = &web.node;
    let (capacity, health) = node.condition().await?;
    let used = node.core.ask(|node| node.utilization()).await?;
    let (ratio, limits) = (node.settings.vmem_pmem_ratio, &node.settings.limits);
    let checks = (limits.checks_memory, limits.virtual_memory_ratio.is_some());
    let info =
        NodeManagerInfo::new(node.id.clone(), node.started, health, &capacity, ratio, checks, used);
    Ok(JsonReply(rooted("nodeInfo", info)))
}

pub(super) async fn applications(
    web: State,
    caller: Caller,
    query: Query,
) -> Result<impl IntoResponse, WebError> {
    let (state, user) = (query.get("state"), query.get("user"));
    if let Some(state) = state.filter(|state| !APPLICATION_STATES.contains(state)) {
        let choices = APPLICATION_STATES.join(", ");
        return Err(WebError::illegal_argument(format!("{state:?} is not one of {choices}")));
    }
    let mut all = Vec::new();
    for application in web.node.applications().await? {
        if web.lists(&caller, application.id).await {
            all.push(application_info(application));
        }
    }
    let wanted = all.into_iter().filter(|info| {
        state.is_none_or(|state| info.state == state) && user.is_none_or(|user| info.user == user)
    });
    Ok(JsonReply(listed("apps", "app", wanted.collect())))
}

pub(super) async fn application(
    web: State,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let application = web.node.application(parse(&id)?).await?.ok_or_else(|| unknown(id))?;
    Ok(JsonReply(rooted("app", application_info(application))))
}

fn application_info(application: ApplicationView) -> NodeAppInfo {
    NodeAppInfo {
        id: Text(application.id),
        state: match application.stage {
            ApplicationStage::Running => "RUNNING",
            ApplicationStage::Finishing => "FINISHING_CONTAINERS_WAIT",
            ApplicationStage::Finished => "FINISHED",
        },
        user: application.user.to_string(),
        containers: application.containers.into_iter().map(Text).collect(),
    }
}

pub(super) async fn containers(
    web: State,
    caller: Caller,
    origin: Origin,
) -> Result<impl IntoResponse, WebError> {
    let mut infos = Vec::new();
    for container in web.node.containers().await? {
        if web.lists(&caller, container.status.id.application()).await {
            infos.push(web.container_info(container, &caller, &origin).await);
        }
    }
    Ok(JsonReply(listed("containers", "container", infos)))
}

pub(super) async fn container(
    web: State,
    caller: Caller,
    origin: Origin,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, WebError> {
    let container = web.node.container(parse(&id)?).await?.ok_or_else(|| unknown(id))?;
    Ok(JsonReply(rooted("container", web.container_info(container, &caller, &origin).await)))
}

impl Web {
    /// Anybody may see a container. Its files are named only to those who may read them.
    async fn container_info(
        &self,
        ContainerView { status, user, stage }: ContainerView,
        caller: &Caller,
        Origin(origin): &Origin,
    ) -> NodeContainerInfo {
        let files = self.log_files(caller, status.id).await.unwrap_or_default();
        let files = files.into_iter().map(|file| file.name).collect();
        let link = format!("{origin}/node/containerlogs/{}/{}", status.id, url_part(&user));
        NodeContainerInfo::new(status, stage, user.to_string(), self.node.id.clone(), link, files)
    }
}
