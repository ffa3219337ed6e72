//! What a daemon shows of its settings, which must not include a secret.

use std::collections::BTreeMap;

use ironwool_hadoop_conf::{Error, Origin};

use crate::Site;
use crate::keys::{self, monitoring};

const REDACTED: &str = "<redacted>";
/// A key is hidden if its last word is one of these, or holds one of the next.
const SECRET_ENDINGS: [&str; 5] = ["auth", "key", "keys", "token", "tokens"];
const SECRET_WORDS: [&str; 5] = ["credential", "passphrase", "passw", "secret", "pwd"];

/// What monitoring may see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MonitoringSettings {
    /// Whether only administrators may.
    pub is_for_administrators: bool,
    /// Whether the site uses Kerberos.
    pub has_kerberos: bool,
    stated: Vec<ShownKey>,
}

/// A key with its value as it was written, unless that may be a secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShownKey {
    /// Its current name.
    pub key: String,
    /// References in it are not expanded, since they may lead to a secret.
    pub value: String,
    /// Where it was given.
    pub source: String,
}

impl MonitoringSettings {
    pub(crate) fn read(site: &Site) -> Result<Self, Error> {
        let listed = site.optional(&monitoring::SENSITIVE_KEYS)?;
        let patterns = listed.iter().flat_map(|listed| listed.list().map(move |it| (listed, it)));
        let compile = |(listed, pattern): (&crate::Value, &str)| {
            let is_not = |_| listed.with_text(pattern).is_not("a regular expression");
            regex_lite::Regex::new(pattern).map_err(is_not)
        };
        let patterns = patterns.map(compile).collect::<Result<Vec<_>, _>>()?;
        let is_hidden = |key: &str, text: &str| {
            may_be_secret(key, text) || patterns.iter().any(|pattern| pattern.is_match(key))
        };
        // What a secret is made from is a secret too.
        let mut hidden: BTreeMap<&str, &str> = BTreeMap::new();
        loop {
            let is_part = |key| hidden.values().any(|text| text.contains(&format!("${{{key}}}")));
            let stated = site.stated_keys().map(|(key, value)| (key, value.text()));
            let more = Vec::from_iter(stated.filter(|(key, text)| {
                !hidden.contains_key(key) && (is_hidden(key, text) || is_part(*key))
            }));
            if more.is_empty() {
                break;
            }
            hidden.extend(more);
        }
        let stated = site.stated_keys().map(|(key, value)| ShownKey {
            key: key.to_owned(),
            value: if hidden.contains_key(key) { REDACTED } else { value.text() }.to_owned(),
            source: value.origin().to_string(),
        });
        Ok(Self {
            is_for_administrators: site.get(&monitoring::IS_FOR_ADMINISTRATORS)?,
            has_kerberos: site.get(&keys::kerberos::IS_KERBEROS)?,
            stated: stated.collect(),
        })
    }

    /// The stated keys and Ironwool's defaults, in order.
    pub fn keys(&self) -> Vec<ShownKey> {
        let defaults = keys::defaults().map(|(key, value)| ShownKey {
            key: key.to_owned(),
            value: value.to_owned(),
            source: Origin::Default.to_string(),
        });
        let all = defaults.chain(self.stated.iter().cloned()).map(|it| (it.key.clone(), it));
        BTreeMap::from_iter(all).into_values().collect()
    }
}

fn may_be_secret(key: &str, text: &str) -> bool {
    let (key, text) = (key.to_ascii_lowercase(), text.to_ascii_lowercase());
    let mentions_one = |text: &str| SECRET_WORDS.iter().any(|word| text.contains(word));
    let last_word = key.rsplit(['.', '_', '-']).next().unwrap_or_default();
    // Such as `fs.azure.account.key.ACCOUNT`.
    let is_of_a_store =
        key.starts_with("fs.") && [".key", ".sas", "token"].iter().any(|word| key.contains(word));
    let assigns_one = text.split(['=', ' ']).rev().skip(1).any(|name| {
        text.contains('=')
            && (mentions_one(name) || SECRET_ENDINGS.iter().any(|it| name.ends_with(it)))
    });
    let has_login = text
        .split("://")
        .skip(1)
        .any(|rest| rest.split_once('@').is_some_and(|(login, _)| login.contains(':')));
    mentions_one(&key)
        || SECRET_ENDINGS.contains(&last_word)
        || is_of_a_store
        || assigns_one
        || has_login
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(site: &Site, key: &str) -> String {
        let keys = MonitoringSettings::read(site).unwrap().keys();
        keys.into_iter().find(|shown| shown.key == key).unwrap().value
    }

    #[test]
    fn whatever_may_hold_a_secret_is_redacted() {
        for (key, value) in [
            ("ssl.server.keystore.keyPassword", "hush"),
            ("fs.s3a.secret.key", "hush"),
            ("fs.s3a.bucket.logs.session.token", "hush"),
            ("fs.azure.account.key.shop.blob.example", "hush"),
            ("hadoop.zk.auth", "digest:rm:hush"),
            ("yarn.nodemanager.admin-env", "LANG=C,API_KEY=hush"),
            ("mapreduce.map.java.opts", "-Xmx1g -Djavax.net.ssl.trustStorePassword=hush"),
            ("fs.defaultFS", "s3a://id:hu/sh@bucket"),
        ] {
            assert_eq!(shown(&Site::empty().with(key, value), key), REDACTED, "{key}");
        }
    }

    #[test]
    fn so_is_what_a_secret_refers_to_and_what_the_site_lists() {
        let site = Site::empty()
            .with("db.password", "${one}")
            .with("one", "${two}")
            .with("two", "hush")
            .with("in.house.pin", "1234")
            .with("hadoop.security.sensitive-config-keys", "pin$")
            .with("banner", "${db.password}");
        for key in ["one", "two", "in.house.pin"] {
            assert_eq!(shown(&site, key), REDACTED, "{key}");
        }
        assert_eq!(shown(&site, "banner"), "${db.password}");
        assert_eq!(shown(&site, "yarn.acl.enable"), "false");
    }
}
