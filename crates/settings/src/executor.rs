//! The settings of `LinuxContainerExecutor`, from the site and from `container-executor.cfg`.

use std::fs;
use std::path::{Path, PathBuf};

use ironwool_hadoop_conf::{Error, Origin, Value};

use crate::keys::{kerberos, users as keys};
use crate::{Finding, Site};

const DEFAULT_MIN_UID: u32 = 1000;
const DEFAULT_BANNED: [&str; 4] = ["yarn", "mapred", "hdfs", "bin"];

/// How a node runs containers as other accounts than its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExecutorSettings {
    /// The NodeManager's account.
    pub node_user: String,
    /// The group through which it reads users' folders, if not the account's own.
    pub group: Option<String>,
    /// Whom all containers run as. Otherwise each runs as its submitter.
    pub local_user: Option<String>,
    /// With a local user, the regular expression for the names of submitters.
    pub user_pattern: Option<String>,
    /// Where the next three come from.
    pub rules_file: PathBuf,
    /// The lowest id that may run containers.
    pub min_uid: u32,
    /// Those who may not.
    pub banned_users: Vec<String>,
    /// Those who may, whatever their ids.
    pub allowed_system_users: Vec<String>,
}

impl ExecutorSettings {
    /// `None` where containers run as the NodeManager's own user.
    pub(crate) fn read(site: &Site, findings: &mut Vec<Finding>) -> Result<Option<Self>, Error> {
        if !site.get(&keys::IS_SEPARATE)? {
            if site.stated(&keys::NODE_USER)?.is_some() {
                let why = "not honoured: only LinuxContainerExecutor changes the daemon's user";
                findings.push(site.error(&keys::NODE_USER, why));
            }
            return Ok(None);
        }
        let is_limited = !site.get(&kerberos::IS_KERBEROS)? && site.get(&keys::LIMIT_USERS)?;
        let user_pattern = is_limited.then(|| site.get(&keys::USER_PATTERN)).transpose()?;
        if let Some(Err(cause)) = user_pattern.as_deref().map(regex_lite::Regex::new) {
            return Err(site.error(&keys::USER_PATTERN, cause.to_string()));
        }
        let rules_file = site.path_of(&site.get(&keys::RULES_FILE)?);
        let text = fs::read_to_string(&rules_file).map_err(|cause| {
            let why = format!("LinuxContainerExecutor cannot read {rules_file:?}: {cause}");
            site.error(&keys::RULES_FILE, why)
        })?;
        let mut settings = Self {
            node_user: site.get(&keys::NODE_USER)?,
            group: site.optional(&keys::GROUP)?,
            local_user: is_limited.then(|| site.get(&keys::LOCAL_USER)).transpose()?,
            user_pattern,
            min_uid: DEFAULT_MIN_UID,
            banned_users: DEFAULT_BANNED.map(str::to_owned).into(),
            allowed_system_users: Vec::new(),
            rules_file,
        };
        for value in parse(&settings.rules_file, &text)? {
            findings.extend(settings.take(&value)?);
        }
        Ok(Some(settings))
    }

    fn take(&mut self, value: &Value) -> Result<Option<Finding>, Error> {
        let names = || value.list().map(str::to_owned).collect();
        match (value.key(), value.trimmed()) {
            ("min.user.id", text) => {
                self.min_uid = text.parse().map_err(|_| value.is_not("a user id"))?;
            }
            ("banned.users", _) => self.banned_users = names(),
            ("allowed.system.users", _) => self.allowed_system_users = names(),
            (key, text) if key == keys::GROUP.name => match &self.group {
                Some(stated) if stated != text => {
                    return Err(value.is_not(&format!("the site's group, {stated:?}")));
                }
                _ => self.group = Some(text.to_owned()),
            },
            (_, "false" | "0") => {}
            // The node has these from the site.
            ("yarn.nodemanager.local-dirs" | "yarn.nodemanager.log-dirs", _) => {}
            _ => return Ok(Some(value.error("not honoured: this file only says who may run"))),
        }
        Ok(None)
    }
}

/// Lines of `key=value`, where `#` begins a comment and an empty value states nothing. A key under
/// a `[section]` gets that before its name.
fn parse(path: &Path, text: &str) -> Result<Vec<Value>, Error> {
    let (mut values, mut section) = (Vec::<Value>::new(), "");
    for (index, whole) in text.lines().enumerate() {
        let origin = Origin::line(path, index + 1);
        let line = whole.split('#').next().unwrap_or_default().trim();
        if line.starts_with('[') && line.ends_with(']') {
            section = line;
        } else if let Some((key, text)) = line.split_once('=') {
            // As in Apache, a section has only the lines that are indented.
            section = if whole.starts_with([' ', '\t']) { section } else { "" };
            let value = Value::new(format!("{section}{}", key.trim()), text.trim(), origin);
            if value.text().is_empty() {
                continue;
            }
            if values.iter().any(|earlier| earlier.key() == value.key()) {
                return Err(value.error("it is stated twice"));
            }
            values.push(value);
        } else if !line.is_empty() {
            return Err(Error::new(origin, format!("{line:?} is not of the form key=value")));
        }
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(rules: &str, more: &[(&str, &str)]) -> Result<(ExecutorSettings, Vec<Finding>), Error> {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, rules).unwrap();
        let class = "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor";
        let mut site = Site::empty().with(&keys::IS_SEPARATE.name, class);
        site.set(&keys::RULES_FILE.name, file.path().display());
        more.iter().for_each(|(key, value)| site.set(key, value));
        let mut findings = Vec::new();
        Ok((ExecutorSettings::read(&site, &mut findings)?.unwrap(), findings))
    }

    #[test]
    fn the_file_replaces_the_defaults_and_its_other_keys_are_named() {
        let (plain, findings) = read("banned.users=# none yet\nfeature.tc.enabled=0", &[]).unwrap();
        assert_eq!((plain.min_uid, plain.banned_users.len(), findings.len()), (1000, 4, 0));
        let rules = "min.user.id = 500 # why\n[docker]\n  min.user.id=7\nbanned.users=a, b\n";
        let (stated, findings) = read(rules, &[]).unwrap();
        assert_eq!((stated.min_uid, stated.banned_users), (500, vec!["a".into(), "b".into()]));
        assert_eq!(findings[0].key.as_deref(), Some("[docker]min.user.id"));
    }

    #[test]
    fn a_doubtful_file_is_refused_with_its_line() {
        let group = "yarn.nodemanager.linux-container-executor.group";
        let other_group = format!("\n{group}=other");
        for rules in
            ["\nmin.user.id=-1", "\nbanned", "banned.users=a\nbanned.users=b", &other_group]
        {
            let error = read(rules, &[(group, "hadoop")]).unwrap_err().to_string();
            assert!(error.contains(":2"), "{error}");
        }
    }

    #[test]
    fn containers_run_as_their_submitters_with_kerberos_or_if_the_site_says_so() {
        let local_user = |more| read("", more).unwrap().0.local_user;
        assert_eq!(local_user(&[]).as_deref(), Some("nobody"));
        assert_eq!(local_user(&[("hadoop.security.authentication", "kerberos")]), None);
        let limit = "yarn.nodemanager.linux-container-executor.nonsecure-mode.limit-users";
        assert_eq!(read("", &[(limit, "false")]).unwrap().0.local_user, None);
    }
}
