use std::path::Path;

use ironwool_model::Resource;
use ironwool_settings::{Error, NmSettings};

use crate::{assert_mentions, site};

/// `~` stands for the prefix of the node's keys.
fn node(text: &str) -> Result<NmSettings, Error> {
    NmSettings::from_site(&site(&text.replace('~', "yarn.nodemanager.")))
}

#[test]
fn a_node_offers_what_is_stated_and_else_what_apaches_would() {
    for text in ["", "~resource.memory-mb=-1\n~resource.cpu-vcores=-1"] {
        assert_eq!(node(text).unwrap().capacity, Resource::new(8192, 8));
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
