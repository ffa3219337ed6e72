//! The cluster's page. Tools take a ResourceManager that answers here with 200 for the active one.

use axum::response::IntoResponse;
use ironwool_web::{WebError, html};

use super::State;
use super::cluster::find_queue;

pub(super) async fn show(desk: State) -> Result<impl IntoResponse, WebError> {
    let figures = desk.core.ask(|cluster| {
        let root = find_queue(cluster, "root").unwrap_or_default().statistics;
        (cluster.cluster_metrics().active, root.running, root.pending)
    });
    let (nodes, running, pending) = figures.await?;
    let page = format!(
        "<!DOCTYPE html>\n<html lang=\"en\"><title>ResourceManager</title>\n\
         <h1>ResourceManager</h1>\n<ul>\n\
         <li><a href=\"/ws/v1/cluster/nodes\">Nodes</a>: {nodes} active</li>\n\
         <li><a href=\"/ws/v1/cluster/apps\">Applications</a>: {running} running, {pending} pending\
         </li>\n</ul></html>\n"
    );
    Ok((html::HEADERS, page))
}
