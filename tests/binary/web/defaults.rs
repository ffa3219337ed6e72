//! What a cluster allows when nobody has thought about security.

use std::fs::{self, File};
use std::net::Ipv4Addr;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use ironwool_settings::ClientSettings;
use serde_json::json;

use super::rig::*;
use crate::jobs::sandbox::{Sandbox, finish};

const NOBODY: u32 = 65534;
const WARNING: &str = "without authentication: whoever reaches this host can run any command";

/// The addresses at which a process listens, as the kernel's tables spell them.
fn listeners(process: u32) -> Vec<String> {
    let links = fs::read_dir(format!("/proc/{process}/fd")).unwrap();
    let links = Vec::from_iter(links.filter_map(|link| fs::read_link(link.ok()?.path()).ok()));
    let tables = ["tcp", "tcp6"].map(|name| fs::read_to_string(format!("/proc/net/{name}")));
    let rows = tables.iter().flatten().flat_map(|table| table.lines());
    let rows = rows.map(|row| Vec::from_iter(row.split_whitespace()));
    let is_its = |inode: &str| links.contains(&format!("socket:[{inode}]").into());
    rows.filter(|row| row[3] == "0A" && is_its(row[9])).map(|row| row[1].to_owned()).collect()
}

fn assert_private(path: &Path) {
    let mode = path.metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0, "{path:?} has the mode {mode:o}");
    fs::read_dir(path)
        .into_iter()
        .flatten()
        .for_each(|entry| assert_private(&entry.unwrap().path()));
}

#[test]
fn without_a_host_every_port_is_on_loopback_and_the_state_is_private() {
    let mut site = Site::new(&[
        ("yarn.resourcemanager.hostname", ""),
        ("yarn.nodemanager.hostname", ""),
        ("yarn.nodemanager.webapp.address", "${yarn.nodemanager.hostname}:0"),
        ("yarn.nodemanager.aux-services", "mapreduce_shuffle"),
        ("mapreduce.shuffle.port", "0"),
        ("yarn.resourcemanager.fs.state-store.uri", "${hadoop.tmp.dir}/rm"),
        ("yarn.nodemanager.recovery.dir", "${hadoop.tmp.dir}/nm"),
    ]);
    for service in ["", "scheduler.", "resource-tracker.", "admin.", "webapp."] {
        let key = format!("yarn.resourcemanager.{service}address");
        site.set(&key, "${yarn.resourcemanager.hostname}:0");
    }
    let loopback = format!("{:08X}:", u32::from_ne_bytes(Ipv4Addr::LOCALHOST.octets()));
    for (daemon, ports, state) in [(RM, 5, "data/rm"), (NM, 3, "data/nm")] {
        let process = site.spawn(daemon);
        site.await_start(daemon);
        let found = listeners(process);
        assert!(
            found.len() == ports && found.iter().all(|it| it.starts_with(&loopback)),
            "{found:?}"
        );
        assert!(!site.log(daemon).contains(WARNING));
        let kept = Vec::from_iter(fs::read_dir(site.path(state)).unwrap());
        assert!(!kept.is_empty());
        kept.into_iter().for_each(|entry| assert_private(&entry.unwrap().path()));
    }
}

/// Loopback is told by its spelling. So this one passes for a network, and still opens no port to one.
fn on_a_network(settings: &[(&str, &str)]) -> Site {
    let mut site = Site::new(settings);
    let [a, b, c, d] = site.host.parse::<Ipv4Addr>().unwrap().octets();
    for daemon in [RM, NM] {
        site.set(
            &format!("yarn.{daemon}.bind-host"),
            format!("{a}.{b}.{}", u16::from_be_bytes([c, d])),
        );
    }
    site
}

#[test]
fn on_a_network_the_daemons_warn_and_an_anonymous_caller_only_reads() {
    let site = on_a_network(&[]).start(&[RM, NM]);
    assert!(site.log(RM).contains(WARNING) && site.log(NM).contains(WARNING));
    let id = site.submit("user.name=alice", &shell("sleep 600"), &[]);
    let kill = json!({ "state": "KILLED" });
    for (method, path) in
        [("POST", "apps/new-application"), ("POST", "apps"), ("PUT", &format!("apps/{id}/state"))]
    {
        site.send(method, path, &kill, &[]).with(403, "ironwool.http.anonymous-changes");
    }
    assert_eq!(site.state(&id, &[]), "ACCEPTED");

    let allowing = on_a_network(&[("ironwool.http.anonymous-changes", "true")]).start(&[RM]);
    allowing.submit("", &shell("true"), &[]);
}

#[test]
fn a_local_cluster_serves_its_own_unix_user_alone_whatever_name_is_claimed() {
    if !rustix::process::geteuid().is_root() {
        return eprintln!("left out: only root can be another user");
    }
    let sandbox = Sandbox::with_cluster("");
    let site = ironwool_settings::Site::load(sandbox.conf_dir()).unwrap();
    let rm = ClientSettings::from_site(&site).unwrap().resource_managers.remove(0);
    let node = sandbox.ask(async |cluster| cluster.nodes(&[]).await).remove(0).http_address;
    for (method, url) in [
        ("POST", format!("http://{}/ws/v1/cluster/apps/new-application?user.name=root", rm.web)),
        ("GET", format!("http://{node}/ws/v1/node/info?user.name=root")),
    ] {
        Reply::of(curl(&url).args(["-X", method])).with(200, "");
        Reply::of(curl(&url).args(["-X", method]).uid(NOBODY)).with(403, "belongs to uid 65534");
    }

    // The cluster's own folder, and perhaps the binary's, are closed to that user.
    let known = tempfile::tempdir().unwrap();
    fs::set_permissions(known.path(), fs::Permissions::from_mode(0o755)).unwrap();
    fs::copy(sandbox.conf_dir().join("yarn-site.xml"), known.path().join("yarn-site.xml")).unwrap();
    for words in ["application -list", "rmadmin -refreshQueues"] {
        finish(&mut sandbox.command(words)).with_code(0);
        let mut command = Command::new("/proc/self/fd/0");
        command.args(words.split(' ')).current_dir("/").uid(NOBODY).env_clear();
        command.env("HADOOP_CONF_DIR", known.path()).env("HADOOP_USER_NAME", "root");
        let ended =
            command.stdin(File::open(env!("CARGO_BIN_EXE_ironwool")).unwrap()).output().unwrap();
        let said = String::from_utf8_lossy(&ended.stderr);
        assert!(!ended.status.success() && said.contains("belongs to uid 65534"), "{said}");
    }
}
