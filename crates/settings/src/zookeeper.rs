//! How the ResourceManager reaches ZooKeeper, and what it may put there.

use std::time::Duration;

use ironwool_hadoop_conf::{Error, Origin, Value};
use ironwool_model::Secret;

use crate::Site;
use crate::keys::{Key, failover as keys, kerberos};
use crate::kinds::Text;
use crate::tls::Sources;

/// The ZooKeeper that keeps a ResourceManager's state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ZooKeeperSettings {
    /// `host:port,host:port`, and perhaps a path that is the root of all others.
    pub servers: String,
    /// What is asked for. The servers have the last word.
    pub session_timeout: Duration,
    /// How often in a row a session may fail to open.
    pub retries: u32,
    /// The wait between those tries.
    pub retry_interval: Duration,
    /// The ACL of every znode that is made.
    pub acl: Vec<ZooKeeperAcl>,
    /// The schemes and secrets with which a session says who it is.
    pub auth: Vec<(String, Secret)>,
    /// Under which the state lies. It does not end in a slash, so the root is empty.
    pub parent_path: String,
    /// The most that ZooKeeper takes in one request.
    pub max_znode_bytes: usize,
    /// The most that all records together may take.
    pub max_state_bytes: usize,
}

/// One rule of a znode's ACL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ZooKeeperAcl {
    /// Such as `world` or `digest`.
    pub scheme: String,
    /// Whom the scheme admits.
    pub id: String,
    /// Some of the letters `rwcda`.
    pub permissions: String,
}

impl ZooKeeperSettings {
    /// Whether anybody who reaches ZooKeeper may use new znodes in some way.
    pub fn is_open(&self) -> bool {
        self.acl.iter().any(|rule| rule.scheme == "world" && !rule.permissions.is_empty())
    }

    pub(crate) fn read(site: &Site) -> Result<Self, Error> {
        for key in [keys::TLS, keys::RM_TLS] {
            if site.get(&key)? {
                let why = "not honoured, and not safe to ignore: ZooKeeper is reached without TLS";
                return Err(site.error(&key, why));
            }
        }
        let missing = || site.error(&keys::SERVERS, "must be set: the state is kept in ZooKeeper");
        let auth = auth(site)?;
        Ok(Self {
            servers: site
                .optional(&keys::SERVERS)?
                .ok_or_else(missing)?
                .replace(char::is_whitespace, ""),
            session_timeout: site.get(&keys::SESSION_TIMEOUT)?,
            retries: site.get(&keys::RETRIES)?,
            retry_interval: site.get(&keys::RETRY_INTERVAL)?,
            acl: acl_of(site, &auth)?,
            auth,
            parent_path: znode_path(site, &keys::PARENT_PATH)?,
            max_znode_bytes: site.get(&keys::MAX_ZNODE_SIZE)?,
            max_state_bytes: site.get(&keys::MAX_STATE_SIZE)?.try_into().unwrap_or(usize::MAX),
        })
    }
}

/// Without a final slash.
pub(crate) fn znode_path(site: &Site, key: &Key<Text>) -> Result<String, Error> {
    let written = site.get(key)?;
    let path = written.trim_end_matches('/');
    match written.starts_with('/') && path.split('/').skip(1).all(is_znode_name) {
        true => Ok(path.to_owned()),
        false => Err(site.error(key, format!("{written:?} is not an absolute path in ZooKeeper"))),
    }
}

pub(crate) fn is_znode_name(name: &str) -> bool {
    !["", ".", ".."].contains(&name) && !name.contains(|one: char| one == '/' || one.is_control())
}

/// Unless the site says otherwise, znodes are their maker's alone wherever it has a password.
fn acl_of(site: &Site, auth: &[(String, Secret)]) -> Result<Vec<ZooKeeperAcl>, Error> {
    let rule = |scheme: &str, id: &str| {
        Ok(vec![ZooKeeperAcl { scheme: scheme.into(), id: id.into(), permissions: "rwcda".into() }])
    };
    match site.optional(&keys::ACL)? {
        Some(stated) => acl(&stated),
        None if auth.iter().any(|(scheme, _)| scheme == "digest") => rule("auth", ""),
        None if site.get(&kerberos::IS_KERBEROS)? => Err(site.error(
            &keys::AUTH,
            "set it to digest:NAME:PASSWORD, or whoever reaches ZooKeeper can read the keys of all tokens",
        )),
        None => rule("world", "anyone"),
    }
}

fn acl(value: &Value) -> Result<Vec<ZooKeeperAcl>, Error> {
    let rule = |text: &str| {
        let (scheme, rest) = text.split_once(':')?;
        let (id, permissions) = rest.rsplit_once(':')?;
        let rule =
            ZooKeeperAcl { scheme: scheme.into(), id: id.into(), permissions: permissions.into() };
        permissions.chars().all(|letter| "rwcda".contains(letter)).then_some(rule)
    };
    let rules = value.with_text(in_full(value)?).list().map(rule).collect::<Option<Vec<_>>>();
    let rules =
        rules.ok_or_else(|| value.error("write scheme:id:permissions, with some of rwcda"))?;
    // Znodes that their maker cannot use would stay in the way until an operator removes them.
    let is_within_reach = |rule: &&ZooKeeperAcl| !["sasl", "x509"].contains(&rule.scheme.as_str());
    let is_granted =
        |letter| rules.iter().filter(is_within_reach).any(|rule| rule.permissions.contains(letter));
    if !"rwcd".chars().all(is_granted) {
        return Err(value.error(
            "must grant rwcd to the ResourceManager, which has neither SASL nor TLS for ZooKeeper",
        ));
    }
    Ok(rules)
}

/// No error repeats the value, which holds passwords.
fn auth(site: &Site) -> Result<Vec<(String, Secret)>, Error> {
    let found = Sources::of(site).password(&keys::AUTH)?.reveal();
    let Some(text) = found.map_err(|why| site.error(&keys::AUTH, why.to_string()))? else {
        return Ok(Vec::new());
    };
    let unstated = || Value::new(keys::AUTH.name, "", Origin::Default);
    let value = &site.optional(&keys::AUTH)?.unwrap_or_else(unstated).with_text(text);
    let pair = |text: &str| {
        let (scheme, secret) = text.split_once(':')?;
        Some((scheme.to_owned(), Secret(secret.as_bytes().to_vec().into())))
    };
    let pairs: Option<_> = value.with_text(in_full(value)?).list().map(pair).collect();
    pairs.ok_or_else(|| value.error("write scheme:secret, such as digest:user:password"))
}

/// `@FILE` stands for that file's text.
fn in_full(value: &Value) -> Result<String, Error> {
    let Some(path) = value.trimmed().strip_prefix('@').map(str::trim) else {
        return Ok(value.trimmed().to_owned());
    };
    std::fs::read_to_string(path).map_err(|why| value.error(format!("cannot read {path}: {why}")))
}
