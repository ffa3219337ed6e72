//! GPUs, with stand-in device files: links to `/dev/zero`, `/dev/full` and `/dev/random`. The
//! cgroups that hide them are real, of both versions, where the machine offers them.

use std::fs;
use std::os::unix::fs::symlink;

use ironwool_model::*;

use super::cgroups::{MOUNT, OFF, left_out, version_2_mount, writable};
use super::rig::*;
use super::stand_in::StandIn;

/// A node that offers the first two of three.
async fn node(setting: (&str, &str)) -> Rig {
    let (rm, server) = StandIn::serve(true).await;
    let settings = [
        ("resource-plugins", GPU),
        ("resource-plugins.gpu.allowed-gpu-devices", "5:0,6:1"),
        ("ironwool.nodemanager.gpu.device-folder", "@/dev"),
        setting,
    ];
    let site = Site::new(&server.local_address().to_string(), &settings);
    fs::create_dir(site.folder().join("dev")).unwrap();
    for (number, device) in ["/dev/zero", "/dev/full", "/dev/random"].iter().enumerate() {
        symlink(device, site.folder().join(format!("dev/nvidia{number}"))).unwrap();
    }
    let rig = Rig::on(site, rm, server).await;
    assert_eq!(rig.rm.notes.borrow().registrations[0].capacity.get(GPU), 2);
    rig
}

/// Starts a container that stays, and gives the GPUs that it can open and those that it is told of.
async fn seen_by(rig: &Rig, number: i64, gpus: i64) -> String {
    let text = format!(
        "cd {:?}; echo $(for n in 0 1 2; do true <nvidia$n && echo $n; done 2>/dev/null) \
         [${{CUDA_VISIBLE_DEVICES-unset}}]; exec sleep 600",
        rig.path("dev")
    );
    rig.start_sized(number, Resource::new(128, 1).with(GPU, gpus), &text).await;
    rig.lines(number, 1).await.remove(0)
}

async fn hand_out(mut rig: Rig, [none, first, second]: [&str; 3]) {
    assert_eq!(seen_by(&rig, 1, 0).await, none);
    assert_eq!(seen_by(&rig, 2, 1).await, first);
    rig.crash().await;
    rig.restart().await;
    assert_eq!(seen_by(&rig, 3, 1).await, second);
    rig.master.stop(vec![id(2)]).await.unwrap();
    assert_eq!(seen_by(&rig, 4, 1).await, first);
}

const HIDDEN: [&str; 3] = ["[unset]", "0 [unset]", "1 [unset]"];

fn is_root() -> bool {
    let is_root = rustix::process::geteuid().is_root();
    if !is_root {
        left_out("only root can hide devices");
    }
    is_root
}

#[tokio::test]
async fn version_1_hides_all_but_a_containers_own() {
    if writable("devices").is_some() && is_root() {
        hand_out(node(("ironwool.nodemanager.cgroups", "auto")).await, HIDDEN).await;
    }
}

#[tokio::test]
async fn version_2_hides_all_but_a_containers_own() {
    if writable("").is_some() && is_root() {
        hand_out(node((MOUNT, &version_2_mount().unwrap())).await, HIDDEN).await;
    }
}

#[tokio::test]
async fn without_cgroups_a_variable_names_them_and_the_node_warns() {
    let rig = node(OFF).await;
    assert!(rig.daemon.log().contains("nothing keeps it from the others"));
    hand_out(rig, ["0 1 2 []", "0 1 2 [5]", "0 1 2 [6]"]).await;
}
