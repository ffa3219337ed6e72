//! What the ResourceManager is told: how to start `MRAppMaster`, how large it is, and where it goes.

use std::collections::BTreeMap;

use ironwool_client::model::{
    ANY_LOCATION, ApplicationAccess, DEFAULT_RACK, ExecutionType, LaunchContext, LocalResource,
    Resource, ResourceRequest, Secret, Submission,
};
use ironwool_hadoop_rpc::Credentials;
use ironwool_hadoop_rpc::writable::Writer;
use ironwool_model::unit_factor;
use regex_lite::Regex;

use super::cache::LOG_SETTINGS;
use super::environment;
use crate::client::APPLICATION_TYPE;
use crate::conf::{NAME, QUEUE};
use crate::files::{Files, name_of};
use crate::{JobConf, JobId, Priority, Result};

pub(super) const MAX_ATTEMPTS: &str = "mapreduce.am.max-attempts";
const PREFIX: &str = "yarn.app.mapreduce.am.";
const PROFILER: &str = "-agentlib:hprof=cpu=samples,heap=sites,force=n,thread=y,verbose=n,file=%s";

pub(super) fn submission(
    conf: &JobConf,
    files: &Files,
    id: JobId,
    local_resources: BTreeMap<String, LocalResource>,
    credentials: &Credentials,
) -> Result<Submission> {
    // A space is the list of nobody.
    let acl = |key| {
        conf.exact(key).map(|acl| acl.map_or_else(|| " ".to_owned(), |acl| acl.text().to_owned()))
    };
    let master = LaunchContext {
        local_resources,
        tokens: Secret(credentials.to_bytes().into()),
        environment: environment::of_master(conf, files)?,
        commands: vec![command(conf)?],
        acls: BTreeMap::from([
            (ApplicationAccess::View, acl("mapreduce.job.acl-view-job")?),
            (ApplicationAccess::Modify, acl("mapreduce.job.acl-modify-job")?),
        ]),
        tokens_conf: keys_for_renewal(conf)?.into(),
        ..LaunchContext::default()
    };
    let priority = conf.get("mapreduce.job.priority")?;
    let priority =
        priority.map(|value| value.trimmed().parse::<Priority>().map_err(|why| value.error(why)));
    let reservation = conf.get("mapreduce.job.reservation.id")?;
    let reservation =
        reservation.map(|id| id.trimmed().parse().map_err(|_| id.is_not("a reservation's id")));
    Ok(Submission {
        id: Some(id.0),
        name: Some(conf.text_or(NAME, "N/A")?),
        queue: Some(conf.text_or(QUEUE, "default")?),
        application_type: Some(APPLICATION_TYPE.to_owned()),
        priority: priority.transpose()?.map(|priority| priority.0),
        tags: conf.list("mapreduce.job.tags")?.into_iter().collect(),
        master,
        master_requests: requests(conf)?,
        max_attempts: conf.number(MAX_ATTEMPTS, 2)?,
        keep_tokens_when_complete: !conf
            .flag("mapreduce.job.complete.cancel.delegation.tokens", true)?,
        reservation: reservation.transpose()?,
        node_label: conf.text("mapreduce.job.node-label-expression")?,
        ..Submission::default()
    })
}

/// The JVM's options are shell text, as in Apache's client.
fn command(conf: &JobConf) -> Result<String> {
    let key = |name: &str| format!("{PREFIX}{name}");
    let log_settings = conf.text_or(LOG_SETTINGS, "container-log4j.properties")?;
    let log_bytes = u64::from(conf.number(&key("container.log.limit.kb"), 0_u32)?) << 10;
    let backups = conf.number(&key("container.log.backups"), 0_u32)?;
    let level = conf.text_or(&key("log.level"), "INFO")?;
    let mut words = vec![
        "$JAVA_HOME/bin/java -Djava.io.tmpdir=$PWD/tmp".to_owned(),
        format!("-Dlog4j.configuration={}", name_of(&log_settings)),
        format!(
            "-Dyarn.app.container.log.dir=<LOG_DIR> -Dyarn.app.container.log.filesize={log_bytes}"
        ),
        if log_bytes > 0 && backups > 0 {
            format!("-Dyarn.app.container.log.backups={backups} -Dhadoop.root.logger={level},CRLA")
        } else {
            format!("-Dhadoop.root.logger={level},CLA")
        },
        "-Dhadoop.root.logfile=syslog".to_owned(),
    ];
    words.extend(conf.text(&key("admin-command-opts"))?);
    words.push(conf.text_or(&key("command-opts"), "-Xmx1024m")?);
    if conf.flag("mapreduce.jvm.add-opens-as-default", true)? {
        words.push("<ADD_OPENS>".to_owned());
    }
    if conf.flag(&key("profile"), false)? {
        words.push(
            conf.text_or(&key("profile.params"), PROFILER)?.replace("%s", "<LOG_DIR>/profile.out"),
        );
    }
    words.push("org.apache.hadoop.mapreduce.v2.app.MRAppMaster".to_owned());
    Ok(words.join(" ") + " 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr")
}

/// A key that is named after a resource type wins over `mb` and `cpu-vcores`.
fn size(conf: &JobConf) -> Result<Resource> {
    let prefix = format!("{PREFIX}resource.");
    let number =
        |name, default| conf.number::<u32>(&format!("{prefix}{name}"), default).map(i64::from);
    let mut size = Resource::new(number("mb", 1536)?, number("cpu-vcores", 1)?);
    for (name, value) in conf.with_prefix(&prefix)? {
        if matches!(name.as_str(), "mb" | "cpu-vcores") {
            continue;
        }
        let text = value.trimmed();
        let (digits, unit) =
            text.split_at(text.find(|it: char| !it.is_ascii_digit()).unwrap_or(text.len()));
        let amount = digits.parse::<i64>().ok().zip(unit_factor(unit.trim()));
        let amount = amount.and_then(|(count, factor)| count.checked_mul(factor));
        let amount = amount.ok_or_else(|| value.is_not("an amount, such as 2 or 4Gi"))?;
        match name.as_str() {
            "memory" | "memory-mb" => {
                size.memory_mb = if unit.is_empty() { amount } else { amount >> 20 }
            }
            _ => size.set(&name, amount),
        }
    }
    Ok(size)
}

/// One row for anywhere, and more if the master is tied to `HOST`, `/RACK` or `/RACK/HOST`.
fn requests(conf: &JobConf) -> Result<Vec<ResourceRequest>> {
    let places = conf.list("mapreduce.job.am.strict-locality")?;
    let mut relaxed_by_place = BTreeMap::new();
    for place in &places {
        let (rack, host) = match place.rsplit_once('/') {
            None => (DEFAULT_RACK, Some(place.as_str())),
            Some(("", _)) => (place.as_str(), None),
            Some((rack, host)) => (rack, Some(host)),
        };
        *relaxed_by_place.entry(rack).or_insert(true) &= host.is_none();
        relaxed_by_place.extend(host.map(|host| (host, true)));
    }
    let (resource, node_label) =
        (size(conf)?, conf.text("mapreduce.job.am.node-label-expression")?);
    let rows = [(ANY_LOCATION, places.is_empty())].into_iter().chain(relaxed_by_place);
    let request = |(location, relax_locality): (&str, bool)| ResourceRequest {
        priority: 0,
        request_id: -1,
        location: location.to_owned(),
        resource: resource.clone(),
        count: 1,
        relax_locality,
        node_label: node_label.clone(),
        execution_type: ExecutionType::Guaranteed,
        enforce_execution_type: false,
    };
    Ok(rows.map(request).collect())
}

/// The keys that a ResourceManager needs to renew the tokens of a cluster that it does not know.
fn keys_for_renewal(conf: &JobConf) -> Result<Vec<u8>> {
    let Some(value) = conf.get("mapreduce.job.send-token-conf")? else { return Ok(Vec::new()) };
    let pattern = Regex::new(&format!("^(?:{})$", value.trimmed()));
    let pattern = pattern.map_err(|_| value.is_not("a regular expression"))?;
    let keys = Vec::from_iter(conf.stated().into_iter().filter(|(key, _)| pattern.is_match(key)));
    let mut writer = Writer::default();
    writer.vlong(keys.len() as i64);
    for (key, text) in keys {
        let no_sources = -1;
        writer.text(key).text(text).int(no_sources);
    }
    Ok(writer.into_bytes())
}
