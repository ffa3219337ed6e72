//! Apache's resources under `/ws/v1/node` but for logs, each with its description.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use ironwool_model::Rule;
use ironwool_web::{About, Document, JsonReply, Table, WebError};
use ironwool_wire::rest::{Empty, NodeAppInfo, NodeContainerInfo, NodeManagerInfo};

use super::{Web, resources};

pub(super) fn routes() -> Table<Arc<Web>> {
    let info = About::new("The node and its health")
        .gives(Document::rooted::<NodeManagerInfo>("nodeInfo"));
    let filter = &[("state", "Only those in this state"), ("user", "Only this user's")];
    let no_manifest = About::new("Refused: services are set in the site files").status(400);
    Table::new()
        .get("/ws/v1/node", Rule::Read, resources::info)
        .about(info)
        .get("/ws/v1/node/info", Rule::Read, resources::info)
        .about(info)
        .get("/ws/v1/node/apps", Rule::Read, resources::applications)
        .about(
            About::new("The applications here")
                .query(filter)
                .gives(Document::listed::<NodeAppInfo>("apps", "app")),
        )
        .get("/ws/v1/node/apps/{id}", Rule::Read, resources::application)
        .about(About::new("One application").gives(Document::rooted::<NodeAppInfo>("app")))
        .get("/ws/v1/node/containers", Rule::Read, resources::containers)
        .about(
            About::new("The containers here")
                .gives(Document::listed::<NodeContainerInfo>("containers", "container")),
        )
        .get("/ws/v1/node/containers/{id}", Rule::Read, resources::container)
        .about(
            About::new("One container").gives(Document::rooted::<NodeContainerInfo>("container")),
        )
        .get("/ws/v1/node/resources/{name}", Rule::Read, devices)
        .about(
            About::new("Empty, as for a resource without a plugin")
                .gives(Document::bare::<Empty>("nmResourceInfo")),
        )
        .get("/ws/v1/node/auxiliaryservices", Rule::Read, manifest)
        .about(no_manifest)
        .put("/ws/v1/node/auxiliaryservices", Rule::Administer, manifest)
        .about(no_manifest)
        .put("/ws/v1/node/yarn/sysfs/{user}/{id}", Rule::Modify, sysfs)
        .about(About::new("Refused: containers have no YARN sysfs").status(501))
}

async fn devices() -> impl IntoResponse {
    JsonReply(Empty {}).in_xml("nmResourceInfo")
}

/// Apache answers the same unless its services come from a manifest.
async fn manifest() -> WebError {
    WebError::bad_request("There is no manifest of services: see yarn.nodemanager.aux-services")
}

async fn sysfs() -> WebError {
    WebError::with_status(StatusCode::NOT_IMPLEMENTED, "Containers here have no YARN sysfs")
}
