//! What a site asks of a daemon that the daemon will not do.

use ironwool_hadoop_conf::{Error, Value};
use ironwool_model::SchedulerKind;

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
    let is_fair = daemon == Daemon::ResourceManager
        && site.get(&keys::scheduler::CLASS)? == SchedulerKind::Fair;
    // As in Apache, neither scheduler reads the other's file or keys.
    if !is_fair {
        site.check_files_of(daemon)?;
    }
    let others = if is_fair { "yarn.scheduler.capacity." } else { "yarn.scheduler.fair." };
    let mut findings = site.warnings().to_vec();
    for (key, written) in site.stated_keys().filter(|(key, _)| !key.starts_with(others)) {
        let among =
            |gaps: &'static [Gap]| gaps.iter().find(|gap| unhonoured::fits(gap.pattern, key));
        if let Some(gap) = among(REFUSED) {
            if let Some(value) = demand(site, key, gap, daemon)? {
                return Err(refusal(&value, gap.consequence));
            }
        } else if let Some(gap) = among(IGNORED) {
            let demanded = demand(site, key, gap, daemon).transpose();
            findings.extend(demanded.map(|value| match value {
                Ok(value) => value.error(format!("not honoured: {}", gap.consequence)),
                Err(error) => error,
            }));
        } else if daemon.is_addressed_by(key)
            && keys::find(key).is_none()
            && !unhonoured::is_without_effect(key)
        {
            findings.push(written.error("ignored: Ironwool does not know this key"));
        }
    }
    Ok(findings)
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
