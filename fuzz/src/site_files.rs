//! Site files and queue files, from their bytes to both daemons' settings.

use std::fs;

use ironwool_settings::{ClientSettings, NmSettings, RmSettings, Site};
use tempfile::TempDir;

const FAIR: &str = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler";

thread_local! {
    static FOLDER: TempDir = TempDir::new().unwrap();
}

fn site(keys: &[(&str, &str)]) -> String {
    let each = keys.iter().map(|(key, value)| {
        format!("<property><name>{key}</name><value>{value}</value></property>\n")
    });
    format!("<configuration>\n{}</configuration>", String::from_iter(each))
}

pub fn seeds() -> Vec<Vec<u8>> {
    let plain = site(&[
        ("yarn.resourcemanager.hostname", "localhost"),
        ("yarn.resourcemanager.address", "${yarn.resourcemanager.hostname}:8032"),
        ("yarn.nodemanager.resource.memory-mb", "${env.MEMORY:-0x2000}"),
        ("yarn.nm.liveness-monitor.expiry-interval-ms", "10m"),
        ("yarn.resource-types", "yarn.io/gpu"),
        ("hadoop.proxyuser.livy.users", "*"),
        ("hadoop.proxyuser.livy.hosts", "192.0.2.0/24"),
    ]);
    let queues = site(&[
        ("yarn.scheduler.capacity.root.queues", "a,b"),
        ("yarn.scheduler.capacity.root.a.capacity", "1w"),
        ("yarn.scheduler.capacity.root.b.capacity", "2.5w"),
        ("yarn.scheduler.capacity.root.b.maximum-capacity", "[memory=8Gi,vcores=4]"),
        ("yarn.scheduler.capacity.queue-mappings", "u:%user:a,g:ops:b"),
    ]);
    let odd = r#"<?xml version="1.0" encoding="ISO-8859-1"?>
        <!DOCTYPE configuration [<!ENTITY size "2048">]>
        <configuration xmlns:xi="http://www.w3.org/2001/XInclude">
        <xi:include href="absent.xml"><xi:fallback><property name="a" value="b"/></xi:fallback></xi:include>
        <property><name>c</name><value>&size;<!-- d --><![CDATA[e]]></value><final>true</final></property>
        </configuration>"#;
    let fair = r#"<allocations><queue name="a" type="parent"><weight>2</weight>
        <minResources>1024 mb, 1 vcores</minResources><maxResources>50%</maxResources>
        <queue name="b"><aclSubmitApps>alice ops</aclSubmitApps></queue></queue>
        <user name="bob"><maxRunningApps>2</maxRunningApps></user>
        <queuePlacementPolicy><rule name="specified"/><rule name="default"/></queuePlacementPolicy>
        </allocations>"#;
    let utf_16 = [0xfeff].into_iter().chain(plain.encode_utf16()).flat_map(u16::to_le_bytes);
    vec![utf_16.collect(), plain.into(), queues.into(), odd.into(), fair.into()]
}

pub fn run(input: &[u8]) {
    FOLDER.with(|folder| {
        let file = folder.path().join("yarn-site.xml");
        fs::write(&file, input).unwrap();
        if let Ok(site) = Site::load(folder.path()) {
            let _any_outcome = RmSettings::from_site(&site);
            let _any_outcome = NmSettings::from_site(&site);
            let _any_outcome = ClientSettings::from_site(&site);
        }
        let site = Site::empty().with("yarn.resourcemanager.scheduler.class", FAIR);
        let site = site.with("yarn.scheduler.fair.allocation.file", file.display());
        let _any_outcome = RmSettings::from_site(&site);
    });
}
