//! All that is wrong with a site, where a daemon would stop at the first fault.

use ironwool_hadoop_conf::Error;

use super::{Daemon, Finding, cautions};
use crate::keys::unhonoured::{self, REFUSED};
use crate::{NmSettings, RmSettings, Site};

const MAX_ERRORS: usize = 100;

/// What one daemon makes of a site.
#[derive(Clone, Debug)]
pub struct Verdict<Settings> {
    /// `None` if there is an error.
    pub settings: Option<Settings>,
    /// The first is the one with which the daemon refuses to start.
    pub errors: Vec<Error>,
    /// What it would log at its start.
    pub warnings: Vec<Finding>,
}

impl RmSettings {
    /// Like [`Self::from_site`], but it reads on after a bad value.
    pub fn judge(site: &Site) -> Verdict<Self> {
        judge(site, Daemon::ResourceManager, Self::from_site, |it| {
            [&it.findings, &it.http.warnings]
        })
    }
}

impl NmSettings {
    /// Like [`Self::from_site`], but it reads on after a bad value.
    pub fn judge(site: &Site) -> Verdict<Self> {
        judge(site, Daemon::NodeManager, Self::from_site, |it| [&it.findings, &it.http.warnings])
    }
}

/// A key with a bad value is blanked, and the site is read again. What then goes wrong between keys
/// may come of the blank, so only faults that a key has all by itself are added.
fn judge<Settings>(
    site: &Site,
    daemon: Daemon,
    read: fn(&Site) -> Result<Settings, Error>,
    findings: fn(&Settings) -> [&[Finding]; 2],
) -> Verdict<Settings> {
    let mut errors = match read(site) {
        Ok(settings) => {
            let warnings = findings(&settings).concat();
            return Verdict { settings: Some(settings), errors: Vec::new(), warnings };
        }
        Err(error) => vec![error],
    };
    let mut rest = site.clone();
    while let Some(key) = errors.last().and_then(|last| key_at_fault(&rest, last)) {
        rest.set(&key, "");
        let next = read(&rest).err().filter(|next| key_at_fault(&rest, next).is_some());
        match next.filter(|next| errors.len() < MAX_ERRORS && !errors.contains(next)) {
            Some(next) => errors.push(next),
            None => break,
        }
    }
    let mut warnings = cautions(site, daemon);
    warnings.retain(|warning| !errors.contains(warning));
    Verdict { settings: None, errors, warnings }
}

fn key_at_fault(site: &Site, error: &Error) -> Option<String> {
    let key = error.key.clone()?;
    let is_refused = REFUSED.iter().any(|gap| unhonoured::fits(gap.pattern, &key));
    (is_refused || site.effective(&key).err().as_ref() == Some(error)).then_some(key)
}
