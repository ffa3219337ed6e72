//! Every route and method is tried by a stranger, and must keep to the rule that it declares.
//! That none lacks a rule is seen to earlier: such a route does not compile, and such a method
//! keeps its server from starting.

use ironwool_client::model::{ApplicationFilter, ApplicationState, Signal, Timestamp};
use serde_json::json;

use super::*;

fn filled(path: &str, container: ContainerId, node: &str) -> String {
    let (attempt, mut last) = (container.attempt, "");
    let steps = path.split('/').map(|step| match (std::mem::replace(&mut last, step), step) {
        (_, step) if !step.starts_with('{') => step.to_owned(),
        ("apps" | "applications", _) => attempt.application.to_string(),
        ("appattempts", _) => attempt.to_string(),
        ("containers" | "containerlogs", _) => container.to_string(),
        ("nodes", _) => node.to_owned(),
        ("signal", _) => "FORCEFUL_SHUTDOWN".to_owned(),
        (_, "{file}") => "stdout".to_owned(),
        _ => panic!("this test has no value for {step} of {path}"),
    });
    Vec::from_iter(steps).join("/")
}

#[tokio::test]
async fn a_stranger_is_refused_by_every_route_that_is_not_for_everybody() {
    let cluster = Cluster::start(&[]).await;
    let (id, container) = cluster.start_job().await;
    // Whichever of these a route reads, it finds what would change the application.
    let change = json!({
        "state": "KILLED", "queue": "elsewhere", "priority": 7,
        "timeout": { "type": "LIFETIME", "expiryTime": "2999-01-01T00:00:00.000+0000" },
    });
    let (mut tried, mut served) = (0, Vec::new());
    for daemon in [cluster.rm_url(), cluster.nm_url()] {
        let description = cluster.json(&format!("{daemon}/ironwool/v1/openapi.json")).await;
        for (path, operations) in description["paths"].as_object().unwrap() {
            for (method, operation) in operations.as_object().unwrap() {
                let is_about_the_job = path.contains('{') && !path.contains("/staging/");
                match operation["x-access"].as_str().unwrap() {
                    "Public" | "Read" | "Submit" => continue,
                    // It is refused to everybody.
                    _ if operation["responses"]["501"].is_object() => continue,
                    // Reservations, tokens and staged files have tests with objects of their own.
                    "View" | "Modify" if !is_about_the_job => continue,
                    _ => tried += 1,
                }
                let url = daemon.clone() + &filled(path, container, &cluster.nm.id().to_string());
                let method: Method = method.to_uppercase().parse().unwrap();
                let request = cluster.request(method.clone(), &url, "bob");
                let request = if method == Method::GET { request } else { request.json(&change) };
                let status = request.send().await.unwrap().status().as_u16();
                if !matches!(status, 401 | 403) {
                    served.push(format!("{method} {path}: {status}"));
                }
            }
        }
    }
    assert!(served.is_empty() && tried > 20, "of {tried}: {served:#?}");
    let page = format!("{}/node/containerlogs/{container}/alice/stdout", cluster.nm_url());
    let (status, text) = cluster.get(&page, "bob").await;
    assert!(status == 403 && !text.contains("private"), "{text}");
    // The pages and their data are in no description.
    let (rm, nm, node) = (cluster.rm_url(), cluster.nm_url(), cluster.nm.id());
    for url in [
        format!("{rm}/cluster/app/{id}"),
        format!("{rm}/cluster/app/{id}/logs"),
        format!("{rm}/ironwool/pages/applications/{id}"),
        format!("{rm}/ironwool/pages/archive/{id}"),
        format!("{rm}/ironwool/pages/archive/{id}/{node}"),
        format!("{rm}/ironwool/pages/archive/{id}/{node}/{container}/stdout"),
        format!("{nm}/node/containerlogs/{container}/alice"),
        format!("{nm}/ironwool/pages/logs/{container}"),
    ] {
        assert_eq!(cluster.get(&url, "bob").await.0, 403, "{url}");
    }
    let report = cluster.client("alice").application(id).await.unwrap();
    assert_eq!((report.state, report.priority), (ApplicationState::Accepted, Some(0)));
    cluster.stop().await;
}

#[tokio::test]
async fn a_stranger_is_refused_by_every_method_that_is_about_anothers_application() {
    let cluster = Cluster::start(&[]).await;
    let (id, container) = cluster.start_job().await;
    let (bob, attempt) = (cluster.client("bob"), container.attempt);
    assert_refused(bob.why(id).await, "lacks VIEW_APP");
    assert_refused(bob.attempt(attempt).await, "lacks VIEW_APP");
    assert_refused(bob.attempts(id).await, "lacks VIEW_APP");
    assert_refused(bob.container(container).await, "lacks VIEW_APP");
    assert_refused(bob.containers(attempt).await, "lacks VIEW_APP");
    assert_refused(bob.kill(id, None).await, "lacks MODIFY_APP");
    assert_refused(bob.fail_attempt(attempt).await, "lacks MODIFY_APP");
    assert_refused(bob.move_to_queue(id, "default").await, "lacks MODIFY_APP");
    assert_refused(bob.set_priority(id, 1).await, "lacks MODIFY_APP");
    assert_refused(bob.set_expiry(id, Timestamp(32_503_680_000_000)).await, "lacks MODIFY_APP");
    assert_refused(bob.signal(container, Signal::ForcefulShutdown).await, "lacks MODIFY_APP");
    assert_eq!(bob.applications(&ApplicationFilter::default()).await.unwrap().len(), 1);
    cluster.stop().await;
}

#[tokio::test]
async fn a_site_may_leave_others_applications_out_of_every_listing() {
    let cluster = Cluster::start(&[("yarn.webapp.filter-entity-list-by-user", "true")]).await;
    let (id, _) = cluster.start_job().await;
    let number = id.to_string().replace("application", "");
    for (user, sees) in [("alice", true), ("admin", true), ("bob", false)] {
        let all = cluster.client(user).applications(&ApplicationFilter::default()).await.unwrap();
        assert_eq!(all.len(), usize::from(sees), "{user}");
        for url in [
            format!("{}/ws/v1/cluster/apps", cluster.rm_url()),
            format!("{}/ironwool/v1/applications", cluster.rm_url()),
            format!("{}/ws/v1/node/apps", cluster.nm_url()),
            format!("{}/ws/v1/node/containers", cluster.nm_url()),
        ] {
            let (status, text) = cluster.get(&url, user).await;
            assert_eq!((status, text.contains(&number)), (200, sees), "{user} at {url}");
        }
    }
    cluster.stop().await;
}
