//! Kerberos, and the protection of RPC.

use std::path::PathBuf;

use ironwool_hadoop_conf::{Error, Value};
use ironwool_kerberos::{NameRules, Principal, Protection};

use crate::keys::{access, kerberos as keys};
use crate::kinds::{Kind, OneOf};
use crate::{Finding, Site};

/// The rules of a site without Kerberos, for clients that come from one with it.
const FIRST_COMPONENT: &str = "RULE:[1:$1] RULE:[2:$1]";

/// How daemons and clients prove who they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecuritySettings {
    /// Whether they use Kerberos.
    pub kerberos: bool,
    /// What may be done to calls, by preference. It holds for tokens without Kerberos too.
    pub protection: Vec<Protection>,
    /// From principals to users' names.
    pub rules: NameRules,
    /// Under Kerberos, whether a client talks to a server that does not authenticate.
    pub fallback_to_simple: bool,
    /// Who the ResourceManager is.
    pub resource_manager: KerberosAccount,
    /// A glob that clients hold the ResourceManager's principal against, in place of the account's.
    pub resource_manager_pattern: Option<String>,
    /// Who a node is.
    pub node_manager: KerberosAccount,
    /// The timeline server's principal. It may hold `_HOST`.
    pub timeline_server: Option<String>,
}

/// A daemon's principal, and where its keys are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KerberosAccount {
    /// It may hold `_HOST`.
    pub principal: Option<String>,
    /// Only the daemon itself reads it.
    pub keytab: PathBuf,
}

impl SecuritySettings {
    /// Reads the keys alone: no keytab is opened, and no KDC is asked.
    pub fn from_site(site: &Site) -> Result<Self, Error> {
        let kerberos = site.get(&keys::IS_KERBEROS)?;
        let principal = |key| if kerberos { site.optional(&key) } else { Ok(None) };
        let account = |name, keytab| {
            let (principal, keytab) = (principal(name)?, PathBuf::from(site.get(&keytab)?));
            Ok::<_, Error>(KerberosAccount { principal, keytab })
        };
        let mechanism = site.get(&keys::RULE_MECHANISM)?;
        let rules = match site.stated(&keys::NAME_RULES)? {
            None if !kerberos => site.get(&keys::NAME_RULES)?.with_text(FIRST_COMPONENT),
            _ => site.get(&keys::NAME_RULES)?,
        };
        Ok(Self {
            kerberos,
            protection: site.get(&keys::PROTECTION)?,
            rules: NameRules::parse(rules.text(), mechanism)
                .map_err(|error| rules.error(error.to_string()))?,
            fallback_to_simple: site.get(&keys::FALLBACK_TO_SIMPLE)?,
            resource_manager: account(keys::RM_PRINCIPAL, keys::RM_KEYTAB)?,
            resource_manager_pattern: site.optional(&keys::RM_PATTERN)?,
            node_manager: account(keys::NM_PRINCIPAL, keys::NM_KEYTAB)?,
            timeline_server: principal(keys::TIMELINE_PRINCIPAL)?,
        })
    }

    /// Also checks what the ResourceManager needs, and notes what Kerberos leaves open.
    pub(crate) fn of_resource_manager(
        site: &Site,
        findings: &mut Vec<Finding>,
    ) -> Result<Self, Error> {
        let security = Self::from_site(site)?;
        if !security.kerberos {
            return Ok(security);
        }
        let principal = security.resource_manager.principal.as_deref();
        if principal.and_then(|it| Principal::parse(it).ok()?.host).is_none() {
            let why = "under Kerberos it must be set, as name/host@REALM";
            return Err(site.error(&keys::RM_PRINCIPAL, why));
        }
        if !site.get(&access::CHECKS_SERVICES)? || security.node_manager.principal.is_none() {
            findings.push(site.error(
                &keys::IS_KERBEROS,
                "anyone with a ticket may join as a node, and learn the keys of container tokens: \
                 set hadoop.security.authorization and yarn.nodemanager.principal",
            ));
        }
        if security.protection.contains(&Protection::Authentication)
            && site.get(&crate::keys::tokens::NAMENODE_PATTERN)? == "*"
        {
            findings.push(site.error(
                &keys::IS_KERBEROS,
                "a server that a job names as its NameNode can pass the ResourceManager's ticket \
                 on: set hadoop.rpc.protection to integrity or privacy, or narrow \
                 dfs.namenode.kerberos.principal.pattern",
            ));
        }
        Ok(security)
    }

    /// Also checks what a node needs.
    pub(crate) fn of_node(site: &Site) -> Result<Self, Error> {
        let security = Self::from_site(site)?;
        if security.kerberos && security.node_manager.principal.is_none() {
            return Err(site.error(&keys::NM_PRINCIPAL, "under Kerberos it must be set"));
        }
        Ok(security)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct PrincipalName;

impl Kind for PrincipalName {
    type Output = String;

    fn parse(&self, value: &Value) -> Result<String, Error> {
        let text = value.trimmed();
        Principal::parse(text).map_err(|_| value.is_not("a principal: write name/host@REALM"))?;
        Ok(text.to_owned())
    }

    fn describe(&self) -> String {
        "name/host@REALM".into()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Protections;

const PROTECTION: OneOf<Protection> = OneOf(&[
    ("authentication", Protection::Authentication),
    ("integrity", Protection::Integrity),
    ("privacy", Protection::Privacy),
]);

impl Kind for Protections {
    type Output = Vec<Protection>;

    fn parse(&self, value: &Value) -> Result<Vec<Protection>, Error> {
        let list = value.list().map(|word| PROTECTION.parse(&value.with_text(word)));
        let list = list.collect::<Result<Vec<_>, _>>()?;
        if list.is_empty() { Err(value.is_not(&self.describe())) } else { Ok(list) }
    }

    fn describe(&self) -> String {
        format!("a list of {}", PROTECTION.describe())
    }
}
