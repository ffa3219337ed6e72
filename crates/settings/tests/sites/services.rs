//! Which auxiliary services a site gets.

use ironwool_settings::{Error, NmSettings, ServiceSettings};

use crate::{assert_mentions, site};

const SPARK: &str = "yarn.nodemanager.aux-services=mapreduce_shuffle, spark_shuffle
    yarn.nodemanager.aux-services.spark_shuffle.class=Spark
    ironwool.nodemanager.service-jvm.classpath=/hadoop/*";

fn services(text: &str) -> Result<ServiceSettings, Error> {
    NmSettings::from_site(&site(text)).map(|settings| settings.services)
}

#[test]
fn apaches_shuffle_class_selects_our_service_and_any_other_class_the_jvm() {
    assert_eq!(services("").unwrap(), ServiceSettings::default());
    let ServiceSettings { shuffle, jvm } = services(&format!("{SPARK}\na=${{b}}\nb=7")).unwrap();
    assert_eq!(shuffle.unwrap().names, ["mapreduce_shuffle"]);
    let jvm = jvm.unwrap();
    assert_eq!(Vec::from_iter(jvm.services.iter().map(|service| &service.class)), ["Spark"]);
    assert_eq!(jvm.properties["a"], "7");
}

#[test]
fn encrypted_shuffle_needs_a_key_store_unless_apaches_handler_runs() {
    let encrypted = format!("{SPARK}\nmapreduce.shuffle.ssl.enabled=true");
    let keys = ["ssl.server.keystore.location", "ironwool.nodemanager.native-shuffle"];
    assert_mentions(services(&encrypted).unwrap_err(), &keys[..1]);
    let ours = services(&format!("{encrypted}\n{}=/keys.jks", keys[0])).unwrap();
    assert_eq!(ours.shuffle.unwrap().tls.unwrap().keys.file.to_str(), Some("/keys.jks"));
    let apache = services(&format!("{encrypted}\n{}=false", keys[1])).unwrap();
    assert_eq!(apache.shuffle, None);
    assert_eq!(apache.jvm.unwrap().services[0].class, "org.apache.hadoop.mapred.ShuffleHandler");
}

#[test]
fn a_service_that_cannot_run_is_refused_by_name() {
    for (line, named) in [
        ("yarn.nodemanager.aux-services=tez_shuffle", "aux-services.tez_shuffle.class"),
        ("yarn.nodemanager.aux-services=mapreduce.shuffle", "\"mapreduce.shuffle\" must be"),
        ("yarn.nodemanager.aux-services.spark_shuffle.remote-classpath=/a", "remote-classpath"),
        ("mapreduce.shuffle.port=65536", "mapreduce.shuffle.port"),
    ] {
        assert_mentions(services(&format!("{SPARK}\n{line}")).unwrap_err(), &[named]);
    }
}
