//! The site's policy, and the verdicts that follow from it.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, PoisonError, RwLock};

use ironwool_accounts::{Accounts, check_own_user, own_user_name};
use ironwool_hadoop_rpc::class::AUTHORIZATION;
use ironwool_model::{Acl, Escaped, Refusal, RefusalKind, Rule, User};
use ironwool_settings::{AccessSettings, ProxyRights, Service, ServiceRights};

use crate::hosts::Hosts;

/// Who makes a call.
#[derive(Clone, Copy, Debug)]
pub struct Visitor<'a> {
    /// Its short name.
    pub user: &'a str,
    /// Where it calls from.
    pub address: IpAddr,
    /// How it has shown who it is.
    pub proof: Proof,
}

/// How a [`Visitor`] has shown who it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Proof {
    /// In the way that the site asks of people: by a ticket, or by just saying so.
    Login,
    /// By a token of this daemon's.
    Token,
}

/// A refused call, for the audit log.
#[derive(Clone, Copy, Debug)]
pub struct Denial<'a> {
    /// Who was refused.
    pub visitor: Visitor<'a>,
    /// The method or the route.
    pub operation: &'a str,
    /// Why.
    pub reason: &'a str,
}

/// A part of the policy that an administrator can have read again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refresh {
    /// `yarn.admin.acl`.
    Administrators,
    /// The stated groups. Those found in the system are forgotten.
    Groups,
    /// Who may act for others.
    ProxyUsers,
    /// `hadoop-policy.xml`.
    Services,
}

impl Refresh {
    /// The whole policy.
    pub const ALL: [Self; 4] =
        [Self::Administrators, Self::Groups, Self::ProxyUsers, Self::Services];
}

/// Judges callers. Clones share one policy.
#[derive(Clone, Debug)]
pub struct Gate(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    policy: RwLock<Arc<Policy>>,
    hosts: Hosts,
    own_user_only: bool,
    /// A refresh reads the site files, which do not have it.
    own_user: Option<String>,
    audit: fn(Denial<'_>),
}

#[derive(Clone, Debug)]
struct Policy {
    acls_enabled: bool,
    administrators: Acl,
    accounts: Accounts,
    proxy_users: BTreeMap<String, ProxyRights>,
    services: BTreeMap<Service, ServiceRights>,
}

impl Policy {
    fn new(settings: &AccessSettings, own_user: Option<&str>) -> Self {
        // As in Apache, the user who runs the daemon is always an administrator.
        let administrators = match settings.admin_acl.admits_everyone() {
            true => Acl::everyone(),
            false => {
                let own_user = own_user.map_or_else(own_user_name, str::to_owned);
                Acl::parse(&format!("{own_user},{}", settings.admin_acl))
            }
        };
        let accounts = Accounts::new(settings.static_groups.clone());
        Self {
            acls_enabled: settings.acls_enabled,
            administrators,
            accounts: accounts.fresh_for(settings.groups_fresh_for),
            proxy_users: settings.proxy_users.clone(),
            services: settings.services.clone(),
        }
    }
}

impl Gate {
    /// A gate that logs its denials as warnings.
    pub fn new(settings: &AccessSettings) -> Self {
        Self::audited(settings, |Denial { visitor, operation, reason }| {
            let (operation, address) = (Escaped(operation), visitor.address);
            tracing::warn!(target: "access", "refused {operation} from {address}: {}", Escaped(reason));
        })
    }

    /// A gate that tells `audit` of each denial.
    pub fn audited(settings: &AccessSettings, audit: fn(Denial<'_>)) -> Self {
        let policy = RwLock::new(Arc::new(Policy::new(settings, settings.own_user.as_deref())));
        Self(Arc::new(Shared {
            policy,
            hosts: Hosts::default(),
            own_user_only: settings.own_user_only,
            own_user: settings.own_user.clone(),
            audit,
        }))
    }

    /// Takes one part of the policy from `settings`.
    pub fn refresh(&self, part: Refresh, settings: &AccessSettings) {
        let fresh = Policy::new(settings, self.0.own_user.as_deref());
        let mut policy = self.0.policy.write().unwrap_or_else(PoisonError::into_inner);
        let policy = Arc::make_mut(&mut policy);
        match part {
            Refresh::Administrators => policy.administrators = fresh.administrators,
            Refresh::Groups => policy.accounts = fresh.accounts,
            Refresh::ProxyUsers => policy.proxy_users = fresh.proxy_users,
            Refresh::Services => policy.services = fresh.services,
        }
    }

    /// The user with this name, and its groups.
    pub async fn user(&self, name: &str) -> Arc<User> {
        self.policy().accounts.user(name).await
    }

    /// Who may view and change every application. `None` where ACLs are off, and all may.
    pub fn overseers(&self) -> Option<Acl> {
        let policy = self.policy();
        policy.acls_enabled.then(|| policy.administrators.clone())
    }

    /// Whether the site has the lists in `hadoop-policy.xml` checked.
    pub fn checks_services(&self) -> bool {
        !self.policy().services.is_empty()
    }

    /// Whether [`Self::admit`] would say yes without looking anything up.
    pub fn is_open(rule: Rule, proof: Proof) -> bool {
        match rule {
            Rule::Public | Rule::Read | Rule::View | Rule::Submit | Rule::Modify => true,
            Rule::Token => proof == Proof::Token,
            Rule::Node => proof == Proof::Login,
            Rule::Administer => false,
        }
    }

    /// Whether [`Self::admit_socket`] may refuse anybody.
    pub(crate) fn checks_sockets(&self) -> bool {
        self.0.own_user_only
    }

    /// Where a cluster is one Unix user's, refuses a connection that another has opened.
    pub async fn admit_socket(&self, local: SocketAddr, peer: SocketAddr) -> Result<(), Refusal> {
        if !self.checks_sockets() {
            return Ok(());
        }
        let checked = tokio::task::spawn_blocking(move || check_own_user(local, peer)).await;
        checked.unwrap_or_else(|bug| Err(bug.to_string())).map_err(|reason| {
            let visitor = Visitor { user: "UNKNOWN", address: peer.ip(), proof: Proof::Login };
            self.deny(visitor, "connect", RefusalKind::AccessDenied.because(reason))
        })
    }

    /// Refuses a visitor whom the rule rules out, whatever the call is about.
    pub async fn admit(
        &self,
        visitor: Visitor<'_>,
        rule: Rule,
        operation: &str,
    ) -> Result<(), Refusal> {
        let why = match rule {
            _ if Self::is_open(rule, visitor.proof) => return Ok(()),
            // As in Apache, this list holds even where `yarn.acl.enable` is off.
            Rule::Administer => {
                let user = self.user(visitor.user).await;
                if self.policy().administrators.admits(&user) {
                    return Ok(());
                }
                "see yarn.admin.acl"
            }
            Rule::Token => "it takes a token",
            _ => "it is for nodes",
        };
        let reason = format!("{} may not call {operation}: {why}", visitor.user);
        Err(self.deny(visitor, operation, RefusalKind::AccessDenied.because(reason)))
    }

    /// Refuses a visitor whom `hadoop-policy.xml` keeps from the service.
    pub(crate) async fn admit_to_service(
        &self,
        visitor: Visitor<'_>,
        service: Service,
        operation: &str,
    ) -> Result<(), Refusal> {
        let policy = self.policy();
        let Some(rights) = policy.services.get(&service) else { return Ok(()) };
        let (user, address) = (policy.accounts.user(visitor.user).await, visitor.address);
        let (who, list) = if !rights.users.admits(&user) {
            (format!("User {}", user.name), "acl")
        } else if rights.blocked_users.admits(&user) {
            (format!("User {}", user.name), "acl.blocked")
        } else if !self.0.hosts.includes(&rights.hosts, address).await {
            (format!("Host {address}"), "hosts")
        } else if self.0.hosts.includes(&rights.blocked_hosts, address).await {
            (format!("Host {address}"), "hosts.blocked")
        } else {
            return Ok(());
        };
        let name = service.name();
        let reason = format!(
            "{who} is not authorized for protocol {name}: see security.{name}.protocol.{list}"
        );
        Err(self.deny(visitor, operation, RefusalKind::Other(AUTHORIZATION.into()).because(reason)))
    }

    /// Refuses a visitor who may not act for `other`. Tools search for the first words of both
    /// refusals.
    pub async fn admit_as_proxy(&self, visitor: Visitor<'_>, other: &str) -> Result<(), Refusal> {
        let (policy, Visitor { user, address, .. }) = (self.policy(), visitor);
        let represented = policy.accounts.user(other).await;
        let rights = policy.proxy_users.get(user).filter(|it| it.users.admits(&represented));
        let reason = match rights {
            Some(rights) if self.0.hosts.includes(&rights.hosts, address).await => return Ok(()),
            Some(_) => format!(
                "Unauthorized connection for super-user: {user} from IP {address}. See \
                 hadoop.proxyuser.{user}.hosts"
            ),
            None => format!(
                "User: {user} is not allowed to impersonate {other}. See \
                 hadoop.proxyuser.{user}.users and .groups"
            ),
        };
        Err(self.deny(visitor, "doAs", RefusalKind::Other(AUTHORIZATION.into()).because(reason)))
    }

    pub(crate) fn deny(&self, visitor: Visitor<'_>, operation: &str, refusal: Refusal) -> Refusal {
        (self.0.audit)(Denial { visitor, operation, reason: &refusal.message });
        refusal
    }

    fn policy(&self) -> Arc<Policy> {
        self.0.policy.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
