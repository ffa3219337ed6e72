//! The documents that browsers load. Each has a plain part, for those who run no script.

use std::fmt::Write;

use axum::extract::Path;
use axum::response::Response;
use ironwool_model::{ApplicationId, NodeId};
use ironwool_web::html::Text;
use ironwool_web::{Banner, Caller, Page, WebError, parse};

use crate::desk::Visit;
use crate::http::State;
use crate::http::cluster::find_queue;

type Document = Result<Response, WebError>;

const OVERVIEW: &str = "Overview";
const APPLICATIONS: &str = "Applications";
const QUEUES: &str = "Queues";
const NODES: &str = "Nodes";

fn page(viewer: &str, script: &'static str, title: &str, section: &'static str) -> Page {
    let sections = [
        (OVERVIEW, "/cluster"),
        (APPLICATIONS, "/cluster/apps"),
        (QUEUES, "/cluster/scheduler"),
        (NODES, "/cluster/nodes"),
    ];
    let sections = sections.map(|(name, url)| (name, url.to_owned())).into();
    let banner = Banner { daemon: "ResourceManager", sections, viewer: viewer.to_owned() };
    Page::new(banner, script, title).within(section)
}

fn pointer_to(resource: &str) -> String {
    let path = Text(resource);
    format!(
        "<p>This page needs scripts. <a href=\"/ws/v1/cluster/{path}\">Its data</a> do not.</p>"
    )
}

/// Tools take a ResourceManager that answers here with 200 for the active one, so it asks the core.
pub(super) async fn overview(desk: State, caller: Caller) -> Document {
    let figures = desk.core.ask(|cluster| {
        let root = find_queue(cluster, "root").unwrap_or_default().statistics;
        (cluster.cluster_metrics().active, root.running, root.pending)
    });
    let (nodes, running, pending) = figures.await?;
    page(&caller.user, "overview", "Cluster", OVERVIEW).finish(&format!(
        "<h1>ResourceManager</h1>\n<ul>\n\
         <li><a href=\"/ws/v1/cluster/nodes\">Nodes</a>: {nodes} active</li>\n\
         <li><a href=\"/ws/v1/cluster/apps\">Applications</a>: {running} running, {pending} pending\
         </li>\n</ul>"
    ))
}

pub(super) async fn applications(caller: Caller) -> Document {
    page(&caller.user, "applications", APPLICATIONS, APPLICATIONS).finish(&pointer_to("apps"))
}

pub(super) async fn queues(caller: Caller) -> Document {
    page(&caller.user, "queues", QUEUES, QUEUES).finish(&pointer_to("scheduler"))
}

pub(super) async fn nodes(caller: Caller) -> Document {
    page(&caller.user, "nodes", NODES, NODES).finish(&pointer_to("nodes"))
}

pub(super) async fn node(caller: Caller, Path(id): Path<String>) -> Document {
    let page = page(&caller.user, "node", &id, NODES);
    match parse::<NodeId>(&id) {
        Ok(id) => page.fact("node", id).finish(&pointer_to("nodes")),
        Err(error) => Ok(page.failed(&error)),
    }
}

/// The tracking URLs of applications that have no pages of their own lead here.
pub(super) async fn application(desk: State, visit: Visit, Path(id): Path<String>) -> Document {
    let page = page(&visit.user.name, "application", &id, APPLICATIONS);
    let page = page.fact("csrf", &desk.settings.http.browsers.csrf.header);
    about_application(page, &visit, &id).await
}

pub(super) async fn archive(visit: Visit, Path(id): Path<String>) -> Document {
    let page = page(&visit.user.name, "archive", &format!("Logs of {id}"), APPLICATIONS);
    about_application(page, &visit, &id).await
}

async fn about_application(page: Page, visit: &Visit, id: &str) -> Document {
    match summary(visit, id).await {
        Ok((id, plain)) => page.fact("application", id).finish(&plain),
        Err(error) => Ok(page.failed(&error)),
    }
}

async fn summary(visit: &Visit, id: &str) -> Result<(ApplicationId, String), WebError> {
    let id = parse(id)?;
    let found = visit.call(move |cluster, user| {
        let attempts = cluster.attempts(user, id)?;
        Ok((cluster.application_view(user, id)?.report, attempts))
    });
    let (report, attempts) = found.await?;
    let mut plain = format!(
        "<h1>{}</h1>\n<p>{id}, of {} in {}, is <b>{}</b>. Its final status is {}.</p>\n\
         <pre>{}</pre>\n<ul>\n",
        Text(&report.name),
        Text(&report.user),
        Text(&report.queue),
        report.state,
        report.final_status,
        Text(&report.diagnostics),
    );
    for attempt in attempts {
        let logs = attempt.log_url.map(|url| format!(": <a href=\"{}\">logs</a>", Text(&url)));
        let (id, state) = (attempt.report.id, attempt.report.state);
        let _infallible = writeln!(plain, "<li>{id} is {state}{}</li>", logs.unwrap_or_default());
    }
    Ok((id, plain + "</ul>"))
}
