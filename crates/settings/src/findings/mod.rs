//! What a site asks of a daemon that the daemon will not do.

mod contradictions;
mod spelling;
mod verdict;

use ironwool_hadoop_conf::{Error, Value};
use ironwool_model::SchedulerKind;

pub use self::verdict::Verdict;
use crate::Site;
use crate::keys;
use crate::keys::unhonoured::{self, Gap, IGNORED, REFUSED};

/// Something in a site that a daemon goes on without. It should be logged as a warning at start.
pub type Finding = Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Daemon {
    ResourceManager,
    NodeManager,
}

impl Daemon {
    /// Whether a key's name says that it is meant for this daemon.
    fn is_addressed_by(self, key: &str) -> bool {
        let prefixes: &[&str] = match self {
            Self::ResourceManager => &["ironwool.", "yarn.resourcemanager.", "yarn.scheduler."],
            Self::NodeManager => &["ironwool.", "yarn.nodemanager."],
        };
        prefixes.iter().any(|prefix| key.starts_with(prefix))
    }
}

/// Gives what the daemon should warn of, or the reason why it must not start.
pub(crate) fn review(site: &Site, daemon: Daemon) -> Result<Vec<Finding>, Error> {
    // As in Apache, neither scheduler reads the other's file or keys.
    if !is_fair(site, daemon)? {
        site.check_files_of(daemon)?;
    }
    for (key, _) in keys_for(site, daemon) {
        if let Some(gap) = among(REFUSED, key)
            && let Some(value) = demand(site, key, gap, daemon)?
        {
            return Err(refusal(&value, gap.consequence));
        }
    }
    Ok(cautions(site, daemon))
}

/// The warnings that need no key to be in order.
fn cautions(site: &Site, daemon: Daemon) -> Vec<Finding> {
    let mut findings = site.warnings().to_vec();
    for (key, written) in keys_for(site, daemon) {
        if written.key() != key {
            findings.push(written.error(format!("deprecated: its name is now {key}")));
        }
        if let Some(gap) = among(IGNORED, key) {
            let demanded = demand(site, key, gap, daemon).transpose();
            findings.extend(demanded.map(|value| match value {
                Ok(value) => value.error(format!("not honoured: {}", gap.consequence)),
                Err(error) => error,
            }));
        } else if among(REFUSED, key).is_none() && keys::find(key).is_none() {
            findings.extend(unknown(key, daemon).map(|message| written.error(message)));
        }
    }
    findings.extend(contradictions::find(site));
    findings
}

/// A finding at the line that takes the cluster off loopback, if one does.
pub(crate) fn at_rm_address(site: &Site, message: String) -> Finding {
    let is_address = |key: &str| {
        let name = key.strip_prefix("yarn.resourcemanager.").and_then(|it| it.split('.').next());
        matches!(name, Some("hostname" | "address" | "bind-host"))
    };
    match site.stated_keys().find(|(key, _)| is_address(key)) {
        Some((_, value)) => value.error(message),
        None => Finding::new(crate::Origin::Default, message),
    }
}

fn is_fair(site: &Site, daemon: Daemon) -> Result<bool, Error> {
    Ok(daemon == Daemon::ResourceManager
        && site.get(&keys::scheduler::CLASS)? == SchedulerKind::Fair)
}

fn keys_for(site: &Site, daemon: Daemon) -> impl Iterator<Item = (&str, &Value)> {
    let others = match is_fair(site, daemon) {
        Ok(true) => "yarn.scheduler.capacity.",
        _ => "yarn.scheduler.fair.",
    };
    site.stated_keys().filter(move |(key, _)| !key.starts_with(others))
}

fn among(gaps: &'static [Gap], key: &str) -> Option<&'static Gap> {
    gaps.iter().find(|gap| unhonoured::fits(gap.pattern, key))
}

/// A site has many keys for HDFS, for frameworks and for its own use. So one that names no daemon
/// is remarked on only if it is nearly one of ours.
fn unknown(key: &str, daemon: Daemon) -> Option<String> {
    const UNKNOWN: &str = "ignored: Ironwool does not know this key";
    let is_own = daemon.is_addressed_by(key);
    if !is_own
        && [Daemon::ResourceManager, Daemon::NodeManager].iter().any(|it| it.is_addressed_by(key))
    {
        return None;
    }
    match spelling::likely(key) {
        Some(likely) => Some(format!("{UNKNOWN}. Did you mean {likely}?")),
        None => (is_own && !unhonoured::is_without_effect(key)).then(|| UNKNOWN.to_owned()),
    }
}

fn refusal(value: &Value, consequence: &str) -> Error {
    value.is_not(&format!("honoured, and is not safe to ignore: {consequence}"))
}

/// The key's value, if it asks this daemon for what it lacks.
fn demand(site: &Site, key: &str, gap: &Gap, daemon: Daemon) -> Result<Option<Value>, Error> {
    if !gap.daemons.contains(&daemon) {
        return Ok(None);
    }
    let Some(value) = site.stated_value(key, false)? else {
        return Ok(None);
    };
    if gap.is_flag() {
        value.boolean()?;
    }
    let is_harmless = gap.harmless.iter().any(|text| text.eq_ignore_ascii_case(value.trimmed()));
    Ok((!is_harmless).then_some(value))
}
