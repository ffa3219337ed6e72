//! HTTPS, from PEM files that OpenSSL makes.

use std::fs;
use std::io::{Read, Write};
use std::process::Command;
use std::time::Duration;

use ironwool_settings::write_site;
use serde_json::json;

use super::rig::*;
use crate::jobs::sandbox::finish;
use crate::waiting::wait_until;

pub(super) const TRUSTING: [&str; 2] = ["--cacert", "ca.pem"];

/// Gives the site an authority, and a certificate from it.
pub(super) fn with_tls(mut site: Site) -> Site {
    let new = "req -x509 -days 1 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
    let issued =
        "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:";
    for (name, more) in [("ca", String::new()), ("host", format!("{issued}{}", site.host))] {
        let words = format!("{new} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}");
        let mut openssl = Command::new("openssl");
        finish(openssl.args(words.split_whitespace()).current_dir(site.path(""))).with_code(0);
    }
    for (file, key, name) in [
        ("ssl-server.xml", "ssl.server.keystore.location", "host.pem"),
        ("ssl-client.xml", "ssl.client.truststore.location", "ca.pem"),
    ] {
        write_site(&site.path(file), [(key, site.path(name).to_str().unwrap())]).unwrap();
    }
    site.set("ironwool.ssl.server.key.location", site.path("host.key").display());
    site.set("yarn.http.policy", "HTTPS_ONLY");
    site
}

#[test]
fn a_job_is_staged_and_followed_over_https_and_every_link_says_so() {
    let site =
        with_tls(Site::new(&[("ironwool.client.staging", "resourcemanager")])).start(&[RM, NM]);
    fs::write(site.path("input"), "staged\n").unwrap();
    let ran = finish(&mut site.ironwool("run --file input -- cat input")).with_code(0);
    assert_eq!(ran.stdout, "staged\n");

    let id = site.submit("", &shell("echo said >$LOG_DIRS/stdout; sleep 600"), &TRUSTING);
    wait_until("the log", || {
        finish(&mut site.ironwool(&format!("logs {id}"))).stdout.contains("said")
    });
    let (rm, nm) = (site.origin(RM), site.origin(NM));
    let attempts = format!("apps/{id}/appattempts");
    let attempt = format!("{attempts}/{}_000001", id.replace("application", "appattempt"));
    for path in ["apps", &format!("apps/{id}"), &attempts, &format!("{attempt}/containers")] {
        let reply = site.ask(RM, path, &TRUSTING).with(200, &format!("{nm}/node/containerlogs/"));
        assert!(!reply.body.contains("http://"), "{reply:?}");
    }
    let finished =
        site.ask(RM, "apps?states=FINISHED", &TRUSTING).with(200, &format!("{rm}/proxy/"));
    let page = finished.json()["apps"]["app"][0]["trackingUrl"].as_str().unwrap().replace(&rm, "");
    assert!(site.ask(RM, &page, &TRUSTING).header("location").unwrap().starts_with(&nm));
    let again = json!({ "application-id": id, "am-container-spec": shell("true") });
    assert!(
        site.send("POST", "apps", &again, &TRUSTING).header("location").unwrap().starts_with(&rm)
    );

    fs::remove_file(site.path("ssl-client.xml")).unwrap();
    finish(&mut site.ironwool(&format!("logs {id}"))).saying("invalid peer certificate");
}

#[test]
fn plain_http_a_stalled_handshake_and_a_connection_too_many_are_turned_away() {
    let site = with_tls(Site::new(&[("ironwool.ssl.handshake-timeout-ms", "1000")])).start(&[RM]);
    Reply::of(&mut curl(&site.origin(RM).replace("https", "http"))).with(400, "HTTPS only");
    for sent in [&b""[..], b"\x16\x03\x01"] {
        let mut stalled = site.connect(RM);
        stalled.write_all(sent).unwrap();
        // Well before the time for a request's head is up.
        stalled.set_read_timeout(Some(Duration::from_secs(50))).unwrap();
        assert_eq!(stalled.read(&mut [0]).unwrap(), 0);
    }

    let limit =
        [("ironwool.http.max-connections", "1"), ("ironwool.ssl.handshake-timeout-ms", "600000")];
    let full = with_tls(Site::new(&limit)).start(&[RM]);
    let _only = full.connect(RM);
    full.ask(RM, "info", &TRUSTING).with(503, "ironwool.http.max-connections");
}

#[test]
fn a_daemon_without_its_key_does_not_start_and_says_what_it_lacks() {
    let site = with_tls(Site::new(&[]));
    fs::write(site.path("host.key"), "not a key").unwrap();
    site.refusal(RM).saying("host.key: it is damaged");
    fs::remove_file(site.path("ssl-server.xml")).unwrap();
    site.refusal(NM).saying("ssl.server.keystore.location");
}
