//! Tickets and cookies, against a real KDC.

use std::fs;

use ironwool_test_realm::{REALM, Realm};
use serde_json::json;

use super::rig::*;
use super::tls::{TRUSTING, with_tls};
use crate::jobs::sandbox::finish;
use crate::waiting::wait_until;

const TICKET: [&str; 3] = ["--negotiate", "--user", ":"];

/// A cluster with Kerberos and ACLs, whose clients have alice's ticket.
fn secure(settings: &[(&str, &str)]) -> Option<(Realm, Site)> {
    let (realm, mut site) = (Realm::start()?, Site::new(&[]));
    site.variables = realm.variables();
    for user in ["alice", "bob", "gateway"] {
        realm.add(user, &[]);
    }
    for (service, prefix) in [
        ("rm", "yarn.resourcemanager"),
        ("nm", "yarn.nodemanager"),
        ("HTTP", "hadoop.http.authentication.kerberos"),
    ] {
        let name = format!("{service}/{}", site.host);
        site.set(&format!("{prefix}.keytab"), realm.add(&name, &[]).display());
        site.set(&format!("{prefix}.principal"), format!("{name}@{REALM}"));
    }
    fs::write(site.path("secret"), "shared").unwrap();
    site.set("hadoop.http.authentication.signature.secret.file", site.path("secret").display());
    let common = [
        ("hadoop.security.authentication", "kerberos"),
        ("hadoop.security.auth_to_local", "RULE:[2:$1]([rn]m)s/.*/yarn/ DEFAULT"),
        ("hadoop.http.authentication.type", "kerberos"),
        ("yarn.acl.enable", "true"),
        ("yarn.admin.acl", "yarn"),
        ("yarn.scheduler.capacity.root.acl_administer_queue", " "),
    ];
    common.iter().chain(settings).for_each(|(key, value)| site.set(key, value));
    realm.kinit("alice");
    Some((realm, site))
}

#[test]
fn both_daemons_want_a_ticket_or_the_cookie_that_one_of_them_gave_for_it() {
    let open = ("hadoop.http.authentication.kerberos.endpoint.whitelist", "/ws/v1/cluster/metrics");
    let Some((realm, mut site)) = secure(&[open]) else { return };
    site.set("hadoop.http.authentication.kerberos.principal", format!("HTTP/_HOST@{REALM}"));
    let site = site.start(&[RM, NM]);
    let unsigned = ["-b", r#"hadoop.auth="u=yarn&p=yarn&t=kerberos&e=-1""#];
    for daemon in [RM, NM] {
        for (path, options) in [
            ("info", &[][..]),
            ("info?user.name=yarn", &[]),
            ("info", &unsigned),
            ("info", &["-X", "OPTIONS"]),
            ("absent", &[]),
        ] {
            let refusal = site.ask(daemon, path, options).with(401, "Kerberos ticket");
            assert_eq!(refusal.header("www-authenticate"), Some("Negotiate"));
        }
        site.ask(daemon, "info", &["-H", "Authorization: Negotiate YIIB"])
            .with(403, "ticket is refused");
    }
    site.ask(RM, "metrics", &[]).with(200, "");

    let welcome =
        site.ask(RM, "info", &[&TICKET[..], &["--trace-ascii", "sent"]].concat()).with(200, "");
    assert!(welcome.header("www-authenticate").unwrap().starts_with("Negotiate o"));
    let (cookie, attributes) = welcome.header("set-cookie").unwrap().split_once(';').unwrap();
    assert!(cookie.starts_with(&format!("hadoop.auth=\"u=alice&p=alice@{REALM}&t=kerberos&e=")));
    assert_eq!(attributes, " Path=/; HttpOnly");
    site.ask(NM, "info", &["-b", cookie]).with(200, "");
    site.ask(RM, "info", &["-b", &cookie.replace("u=alice", "u=yarn")]).with(401, "");

    let trace = fs::read_to_string(site.path("sent")).unwrap();
    let sent = String::from_iter(trace.lines().filter_map(|line| line.get(6..)));
    let ticket = sent.split_once("Authorization: ").unwrap().1.split_once("User-Agent").unwrap().0;
    site.ask(RM, "info", &["-H", &format!("Authorization: {ticket}")]).with(403, "");
    assert!(site.log(RM).contains("replay"), "{}", site.log(RM));

    let id = site.submit("user.name=yarn", &shell("sleep 600"), &["-b", cookie]);
    site.ask(RM, &format!("apps/{id}"), &TICKET).with(200, r#""user":"alice""#);
    realm.kinit("bob");
    site.send("PUT", &format!("apps/{id}/state"), &json!({ "state": "KILLED" }), &TICKET)
        .with(403, "bob");
    assert_eq!(site.state(&id, &["-b", cookie]), "ACCEPTED");
}

#[test]
fn a_cookie_expires_and_a_proxy_user_acts_only_for_those_on_its_list() {
    let settings = [
        ("hadoop.http.authentication.token.validity", "1"),
        ("hadoop.http.authentication.kerberos.principal", "*"),
        ("hadoop.proxyuser.gateway.users", "bob"),
        ("hadoop.proxyuser.gateway.hosts", "*"),
    ];
    let Some((realm, site)) = secure(&settings) else { return };
    let site = site.start(&[RM]);
    let welcome = site.ask(RM, "info", &TICKET).with(200, "");
    let cookie = welcome.header("set-cookie").unwrap();
    wait_until("the cookie's end", || site.ask(RM, "info", &["-b", cookie]).status == 401);

    site.ask(RM, "info?doAs=bob", &TICKET).with(403, "alice is not allowed to impersonate bob");
    realm.kinit("gateway");
    site.ask(RM, "info?doAs=alice", &TICKET)
        .with(403, "gateway is not allowed to impersonate alice");
    let id = site.submit("doAs=bob", &shell("true"), &TICKET);
    site.ask(RM, &format!("apps/{id}?doAs=bob"), &TICKET).with(200, r#""user":"bob""#);
}

#[test]
fn a_staged_file_is_for_its_owner_and_her_jobs_alone() {
    let Some((realm, site)) = secure(&[("ironwool.client.staging", "resourcemanager")]) else {
        return;
    };
    let site = with_tls(site).start(&[RM, NM]);
    fs::write(site.path("input"), "staged\n").unwrap();
    let ran = finish(&mut site.ironwool("run --file input -- cat input")).with_code(0);
    assert_eq!(ran.stdout, "staged\n");

    let options = &[&TICKET[..], &TRUSTING].concat();
    let job = site.ask(RM, "apps", options).json()["apps"]["app"][0]["id"].clone();
    let pages = format!("/proxy/{}/", job.as_str().unwrap());
    let posted = site.send("POST", &pages, &json!({}), options).with(303, "");
    let confined = format!("connect-src {}{pages};", site.origin(RM));
    assert!(posted.header("content-security-policy").unwrap().contains(&confined), "{posted:?}");

    let room =
        site.send("POST", "/ironwool/v1/staging", &json!({ "bytes": 7 }), options).with(200, "");
    assert!(room.header("set-cookie").unwrap().contains("; Secure"));
    let id = room.json()["id"].as_str().unwrap().to_owned();
    let path = format!("/ironwool/v1/staging/{id}/file");
    site.ask(RM, &path, &[options, &["-T", "input"][..]].concat()).with(201, "");
    let copy_with_a_job = |name: &str| {
        let url = site.origin(RM) + &path;
        let file = json!({ "resource": url, "type": "FILE", "visibility": "APPLICATION", "size": 7, "timestamp": 0 });
        let mut master = shell(&format!("cp file {}", site.path(name).display()));
        master["local-resources"] = json!({ "entry": [{ "key": "file", "value": file }] });
        let app = site.submit("", &master, options);
        wait_until("the job's end", || site.state(&app, options) == "FAILED");
        (fs::read_to_string(site.path(name)).ok(), site.ask(RM, &format!("apps/{app}"), options))
    };
    assert_eq!(copy_with_a_job("alices").0.as_deref(), Some("staged\n"));
    site.ask(RM, &path, options).with(200, "staged");
    site.ask(RM, &path, &TRUSTING).with(401, "");

    realm.kinit("bob");
    site.ask(RM, &path, options).with(404, "");
    let wish = json!({ "id": id, "user": "alice" });
    site.send("POST", "/ironwool/v1/passes", &wish, options).with(403, "Only a node");
    let (copy, report) = copy_with_a_job("bobs");
    assert_eq!(copy, None);
    report.with(200, "bob has staged no such file");
}

#[test]
fn under_kerberos_without_spnego_no_name_is_believed() {
    let settings =
        [("hadoop.http.authentication.type", ""), ("ironwool.http.anonymous-changes", "true")];
    let Some((_realm, site)) = secure(&settings) else { return };
    let site = site.start(&[RM]);
    assert!(site.log(RM).contains("web requests are not authenticated"));
    site.ask(RM, "info", &[]).with(200, "");
    site.ask(RM, "apps/new-application?user.name=yarn", &["-X", "POST"]).with(403, "may only read");
}

#[test]
fn a_daemon_without_its_keys_or_its_secret_does_not_start() {
    let Some((realm, mut site)) = secure(&[]) else { return };
    fs::write(site.path("secret"), "\n").unwrap();
    site.refusal(RM).saying("signature.secret.file): it is empty");
    site.set("hadoop.http.authentication.kerberos.keytab", realm.keytab("bob").display());
    site.refusal(NM).saying("cannot set up SPNEGO").saying("bob.keytab").saying("HTTP/");
}
