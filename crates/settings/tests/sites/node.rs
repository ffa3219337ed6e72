use std::path::Path;

use ironwool_model::Resource;
use ironwool_settings::{Error, NmSettings};

use crate::{assert_mentions, site};

/// `~` stands for the prefix of the node's keys.
fn node(text: &str) -> Result<NmSettings, Error> {
    NmSettings::from_site(&site(&text.replace('~', "yarn.nodemanager.")))
}

#[test]
fn a_node_offers_what_is_stated_and_else_what_is_detected() {
    for text in ["", "~resource.memory-mb=-1\n~resource.cpu-vcores=-1"] {
        let NmSettings { capacity, limits, .. } = node(text).unwrap();
        assert_eq!(capacity.memory_mb, limits.machine.memory_mb - limits.machine.memory_mb / 5);
        let undetected = node(&format!("~resource.detect-hardware-capabilities=false\n{text}"));
        assert_eq!(undetected.unwrap().capacity, Resource::new(8192, 8));
    }
    let stated = node(
        "~resource.cpu-vcores=3
         ~resource-type.memory-mb=2Gi
         ~resource-type.yarn.io/gpu=2
         ~resource-type.disk=5G",
    );
    let expected = Resource::new(2048, 3).with("yarn.io/gpu", 2).with("disk", 5_000_000_000);
    assert_eq!(stated.unwrap().capacity, expected);
    assert_mentions(node("~resource.memory-mb=8g").unwrap_err(), &["\"8g\" is not a whole number"]);
    assert_mentions(
        node("~resource-type.disk=5m").unwrap_err(),
        &["\"5m\" is not an amount of disk"],
    );
}

#[test]
fn detection_offers_the_machine_less_what_is_reserved() {
    let detected =
        |more: &str| node(&format!("~resource.detect-hardware-capabilities=true\n{more}"));
    let whole = detected("~resource.system-reserved-memory-mb=0").unwrap().capacity;
    let part =
        detected("~resource.system-reserved-memory-mb=100\n~resource.pcores-vcores-multiplier=3");
    assert_eq!(part.unwrap().capacity, Resource::new(whole.memory_mb - 100, whole.vcores * 3));
    assert_eq!(detected("~resource.memory-mb=5").unwrap().capacity.memory_mb, 5);
    let error = detected("~resource.system-reserved-memory-mb=999999999999").unwrap_err();
    assert_mentions(error, &["the machine has only"]);
}

#[test]
fn memory_is_checked_unless_every_key_that_asks_for_it_is_off() {
    let checks = |text| node(text).unwrap().limits.checks_memory;
    assert!(checks("") && checks("~pmem-check-enabled=false\n~resource.memory.enabled=true"));
    assert!(!checks("~pmem-check-enabled=false") && !checks("~container-monitor.enabled=false"));
    assert_eq!(node("").unwrap().limits.virtual_memory_ratio, None);
    let both = "ironwool.nodemanager.cgroups=off\n~resource.memory.enabled=true";
    assert_mentions(node(both).unwrap_err(), &["resource.memory.enabled needs cgroups"]);
}

#[test]
fn the_gpus_that_are_found_and_allowed_are_offered() {
    let devices = tempfile::tempdir().unwrap();
    for name in ["nvidia0", "nvidia2", "nvidia10", "nvidiactl", "nvidia-uvm"] {
        std::fs::write(devices.path().join(name), "").unwrap();
    }
    let folder = devices.path().display();
    let offered = |more: &str| {
        let text = format!(
            "~resource-plugins=yarn.io/gpu\nironwool.nodemanager.gpu.device-folder={folder}\n{more}"
        );
        node(&text).map(|node| node.capacity.get("yarn.io/gpu"))
    };
    let allowing = |list| offered(&format!("~resource-plugins.gpu.allowed-gpu-devices={list}"));
    assert_eq!(
        [offered(""), allowing("0:0, 2:10"), offered("~resource-type.yarn.io/gpu=1")],
        [Ok(3), Ok(2), Ok(1)]
    );
    for (list, cause) in [("0:1", "has no nvidia1"), ("2", "INDEX:MINOR"), ("0:2,1:2", "twice")] {
        assert_mentions(allowing(list).unwrap_err(), &[cause]);
    }
    assert_mentions(offered("~resource-type.yarn.io/gpu=4").unwrap_err(), &["only 3"]);
    assert_mentions(
        &node("~resource-plugins=yarn.io/fpga").unwrap().findings[0],
        &["yarn.io/fpga"],
    );
}

#[test]
fn folders_are_local_absolute_and_listed_once() {
    let folders = node("hadoop.tmp.dir=/base\n~log-dirs=file:///a, /b ,/a/,c").unwrap();
    assert_eq!(folders.local_dirs, [Path::new("/base/nm-local-dir")]);
    let relative = std::env::current_dir().unwrap().join("c");
    assert_eq!(folders.log_dirs, [Path::new("/a"), Path::new("/b"), &relative]);
    for (text, cause) in
        [("hdfs://nn/a", "not a local"), ("${unset}/a", "not set"), (",", "not a list")]
    {
        assert_mentions(node(&format!("~local-dirs={text}")).unwrap_err(), &[cause]);
    }
}

#[test]
fn an_admin_variable_with_its_own_key_wins_and_may_hold_commas() {
    let variables = node("~admin-env=A=$A:x, B=1\n~admin-env.B=2,3").unwrap().admin_env;
    assert_eq!(variables, [("A".into(), "$A:x".into()), ("B".into(), "2,3".into())]);
    assert_mentions(
        node("~admin-env=A=1,2").unwrap_err(),
        &["\"2\" is not of the form NAME=value"],
    );
    assert_mentions(node("~admin-env.A;B=1").unwrap_err(), &["not the name of a variable"]);
}

#[test]
fn add_opens_can_be_forced_either_way() {
    let add_opens =
        |text| node(&format!("ironwool.nodemanager.add-opens={text}")).unwrap().add_opens;
    assert_eq!(["TRUE", "false"].map(add_opens), [true, false]);
}
