//! What both daemons need to tell who may do what.

use std::collections::BTreeMap;

use ironwool_hadoop_conf::{Error, Value};
use ironwool_model::Acl;

use crate::Site;
use crate::keys::access as keys;

/// Who may do what.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccessSettings {
    /// Whether the ACLs of applications and queues are checked.
    pub acls_enabled: bool,
    /// The administrators, besides the daemon's own user.
    pub admin_acl: Acl,
    /// The groups of those users who are not looked up in the system.
    pub static_groups: BTreeMap<String, Vec<String>>,
    /// The user of a web request that names none.
    pub static_web_user: String,
}

impl AccessSettings {
    pub(crate) fn read(site: &Site) -> Result<Self, Error> {
        Ok(Self {
            acls_enabled: site.get(&keys::ACLS_ENABLED)?,
            admin_acl: site.get(&keys::ADMIN_ACL)?,
            static_groups: static_groups(&site.get(&keys::STATIC_GROUPS)?)?,
            static_web_user: site.get(&keys::STATIC_WEB_USER)?,
        })
    }
}

fn static_groups(value: &Value) -> Result<BTreeMap<String, Vec<String>>, Error> {
    let entries = value.text().split(';').map(str::trim).filter(|entry| !entry.is_empty());
    entries
        .map(|entry| {
            let (user, groups) = entry.split_once('=').unwrap_or((entry, ""));
            if user.is_empty() || groups.contains('=') {
                return Err(value.with_text(entry).is_not("of the form user=group,group"));
            }
            Ok((user.trim().to_owned(), value.with_text(groups).list().map(Into::into).collect()))
        })
        .collect()
}
