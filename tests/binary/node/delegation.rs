//! A node without root, in a real cgroup of version 2 that is handed to it as systemd does.

use std::fs;
use std::os::unix::fs::chown;
use std::path::Path;

use ironwool_model::ExitStatus;
use rustix::process::Signal;

use super::cgroups::{cgroup_of, is_version_2, left_out, read, writable};
use super::rig::*;
use super::stand_in::StandIn;

const NOBODY: u32 = 65_534;

fn have_it_start_in(cgroup: &Path, site: &Path) {
    let text = format!(
        "echo $$ >{cgroup:?}/cgroup.procs && exec setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups \"$@\""
    );
    fs::write(site.join(STARTER), text).unwrap();
}

#[tokio::test]
async fn a_node_steps_down_in_a_delegated_cgroup_and_finds_its_containers_after_a_restart() {
    let Some(top) = writable("memory") else { return };
    if !is_version_2(&top) {
        return left_out("the memory controller is not in version 2");
    }
    let service = top.join(format!("test-of-delegation-{}.service", std::process::id()));
    let daemons = service.join("ironwool-daemons");
    fs::write(top.join("cgroup.subtree_control"), "+cpu +memory +pids").unwrap();
    fs::create_dir(&service).unwrap();
    for name in [".", "cgroup.procs", "cgroup.subtree_control", "cgroup.threads"] {
        chown(service.join(name), Some(NOBODY), None).unwrap();
    }
    let (rm, server) = StandIn::serve(true).await;
    let required = ("ironwool.nodemanager.cgroups", "required");
    let site = Site::new(&server.local_address().to_string(), &[required]);
    chown(site.folder(), Some(NOBODY), None).unwrap();
    have_it_start_in(&service, site.folder());

    let mut rig = Rig::on(site, rm, server).await;
    assert_eq!(cgroup_of(&rig.daemon.pid().to_string(), "").unwrap(), daemons);
    let go = rig.path("go");
    let text = format!("echo $$; until [ -e {go:?} ]; do sleep 0.1; done; tail /dev/zero");
    rig.start(1, script(&text)).await;
    let cgroup = rig.cgroup(1, "memory").await;
    assert_eq!(cgroup.ancestors().nth(2), Some(&*service));
    let limits = ["memory.max", "pids.max", "cpu.weight"].map(|name| read(&cgroup, name));
    assert_eq!(limits, ["134217728", "16384", "100"]);

    rig.crash().await;
    // As with DelegateSubgroup. The service's own cgroup takes no process any more.
    have_it_start_in(&daemons, &rig.path(""));
    rig.restart().await;
    rig.start(2, script("echo $$; exec sleep 600")).await;
    assert_eq!(rig.cgroup(2, "memory").await.parent(), cgroup.parent());
    fs::write(go, "").unwrap();
    assert_eq!(rig.end(1).await.exit_status, ExitStatus::EXCEEDED_PHYSICAL_MEMORY);

    send(rig.daemon.pid(), Signal::TERM);
    rig.daemon.exit().await;
    eventually("the daemons have gone", async || fs::remove_dir(&daemons).is_ok()).await;
    fs::remove_dir(&service).unwrap();
}
