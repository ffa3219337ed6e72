//! Requests with the headers that a browser adds for a page.

use serde_json::json;

use super::rig::*;

const NEW: &str = "apps/new-application";
const FOREIGN: &str = "Origin: http://pages.example";

#[test]
fn no_route_changes_anything_for_another_sites_page_or_under_a_rebound_name() {
    let site = Site::new(&[("ironwool.http.allowed-hosts", "*.yarn.example")]).start(&[RM, NM]);
    let id = site.submit("", &shell("sleep 600"), &[]);
    let container = format!("{}_01_000001", id.replace("application", "container"));
    let (kill, own) = (json!({ "state": "KILLED" }), format!("Origin: {}", site.origin(RM)));
    let other_port = format!("Origin: {}", site.origin(NM));
    let rebound = ["-H", "Host: pages.example:8088", "-H", "Origin: http://pages.example:8088"];
    for (method, path) in [
        ("POST", NEW),
        ("POST", "apps"),
        ("PUT", &format!("apps/{id}/state")),
        ("POST", &format!("containers/{container}/signal/FORCEFUL_SHUTDOWN")),
        ("POST", "reservation/new-reservation"),
        ("POST", "add-node-labels"),
        ("POST", "/ironwool/v1/staging"),
        ("DELETE", &format!("/proxy/{id}/jobs")),
        ("PATCH", "a-route-of-tomorrow"),
    ] {
        for header in [FOREIGN, "Origin: null", &other_port, "Sec-Fetch-Site: same-site"] {
            site.send(method, path, &kill, &["-H", header]).with(403, "may not change anything");
        }
        site.send(method, path, &kill, &rebound).with(403, "ironwool.http.allowed-hosts");
    }
    for daemon in [RM, NM] {
        site.ask(daemon, "info", &rebound[..2]).with(403, "ironwool.http.allowed-hosts");
        site.ask(daemon, "info", &["-H", "Host: localhost:1"]).with(200, "");
        site.ask(daemon, "info", &["-H", "Host: Front.yarn.example"]).with(200, "");
        let read = site.ask(daemon, "info", &["-H", FOREIGN]).with(200, "");
        assert_eq!(read.header("access-control-allow-origin"), None);
        assert_eq!(read.header("x-frame-options"), Some("SAMEORIGIN"));
    }
    assert_eq!(site.state(&id, &[]), "ACCEPTED");
    site.send("PUT", &format!("apps/{id}/state"), &kill, &["-H", &own]).with(200, "KILLED");
    // Behind a gateway, only the browser knows that the page is ours.
    site.send("POST", NEW, &kill, &["-H", FOREIGN, "-H", "Sec-Fetch-Site: same-origin"])
        .with(200, "");
}

#[test]
fn a_site_may_let_all_pages_read_and_those_that_it_names_change_things() {
    let site = Site::new(&[
        ("yarn.resourcemanager.webapp.cross-origin.enabled", "true"),
        ("hadoop.http.cross-origin.allowed-origins", r"*,https://*.a.example,regex:http://b\d"),
        ("hadoop.http.authentication.simple.anonymous.allowed", "false"),
    ])
    .start(&[RM]);
    let may = |origin: &str, method: &str, header: &str| {
        let method = format!("Access-Control-Request-Method: {method}");
        let header = format!("Access-Control-Request-Headers: {header}");
        let options = ["-X", "OPTIONS", "-H", origin, "-H", &method, "-H", &header];
        let reply = site.ask(RM, NEW, &options);
        reply.status == 200
            && reply.header("access-control-allow-origin") == origin.strip_prefix("Origin: ")
    };
    let named = "Origin: https://ui.a.example";
    assert!(may(FOREIGN, "GET", "accept") && !may(FOREIGN, "POST", "accept"));
    assert!(may(named, "POST", "content-type") && may("Origin: http://b7", "POST", "accept"));
    assert!(!may(named, "PUT", "accept") && !may(named, "POST", "x-other"));
    assert!(!may("Origin: https://ui.a.example.net", "POST", "accept"));

    let as_alice = &format!("{NEW}?user.name=alice");
    site.ask(RM, as_alice, &["-X", "POST", "-H", named]).with(200, "application-id");
    site.ask(RM, as_alice, &["-X", "POST", "-H", FOREIGN]).with(403, "allowed-origins");
    site.ask(RM, "info", &[]).with(401, "user.name");
}

#[test]
fn the_csrf_header_is_demanded_of_browsers_alone() {
    let site = Site::new(&[
        ("yarn.resourcemanager.webapp.rest-csrf.enabled", "true"),
        ("yarn.resourcemanager.webapp.rest-csrf.custom-header", "X-Wanted"),
    ])
    .start(&[RM]);
    site.ask(RM, NEW, &["-X", "POST", "-A", "Mozilla/5.0"]).with(400, "X-Wanted");
    site.ask(RM, NEW, &["-X", "POST", "-A", "Mozilla/5.0", "-H", "x-wanted: 1"]).with(200, "");
    site.ask(RM, NEW, &["-X", "POST"]).with(200, "");
    site.ask(RM, "info", &["-A", "Mozilla/5.0"]).with(200, "");
}
