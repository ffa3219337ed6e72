//! Who may do what.

use crate::hosts::Hosts;
use crate::kinds::{AccessList, Delay, Flag, List, SECONDS, Text, Written};

keys! {
    /// The ACLs of applications and queues are checked.
    const ACLS_ENABLED: Flag = Flag, "yarn.acl.enable" => "false";
    /// Who may see and change every application.
    const ADMIN_ACL: AccessList = AccessList, "yarn.admin.acl" => "*";
    /// Users whose groups are not looked up in the system.
    const STATIC_GROUPS: Written = Written("user=group,group;user=…"),
        "hadoop.user.group.static.mapping.overrides" => "dr.who=;";
    /// The RPC and web ports serve only sockets that the daemon's own Unix user has opened on this
    /// machine. `run` and `dev` turn it on.
    const OWN_USER_ONLY: Flag = Flag, "ironwool.own-user-only" => "false";
    /// The user of a web request that names none.
    const STATIC_WEB_USER: Text = Text, "hadoop.http.staticuser.user" => "dr.who";
    /// Listings leave out the applications that their caller may not view.
    const LISTS_ONLY_VIEWABLE: Flag = Flag, "yarn.webapp.filter-entity-list-by-user" => "false";
    /// How long a user's groups are remembered.
    const GROUPS_FRESH_FOR: Delay = Delay(SECONDS), "hadoop.security.groups.cache.secs" => "300";
    /// The users for whom this one may act. `*` is all.
    const PROXY_USERS: List = List, "hadoop.proxyuser.<user>.users";
    /// The groups for whose members this user may act. `*` is all.
    const PROXY_GROUPS: List = List, "hadoop.proxyuser.<user>.groups";
    /// From where this user may act for others.
    const PROXY_HOSTS: Hosts = Hosts, "hadoop.proxyuser.<user>.hosts";
    /// In the ResourceManager, it takes the place of `hadoop.proxyuser.<user>.users`.
    const RM_PROXY_USERS: List = List, "yarn.resourcemanager.proxyuser.<user>.users";
    /// Likewise for `.groups`.
    const RM_PROXY_GROUPS: List = List, "yarn.resourcemanager.proxyuser.<user>.groups";
    /// Likewise for `.hosts`.
    const RM_PROXY_HOSTS: Hosts = Hosts, "yarn.resourcemanager.proxyuser.<user>.hosts";
    /// The keys below, which may stand in `hadoop-policy.xml`, say who may use each RPC service.
    const CHECKS_SERVICES: Flag = Flag, "hadoop.security.authorization" => "false";
    /// Who may use a service that has no list of its own.
    const _: AccessList = AccessList, "security.service.authorization.default.acl" => "*";
    /// Who may not.
    const _: AccessList = AccessList, "security.service.authorization.default.acl.blocked" => "";
    /// From where such a service may be used.
    const _: Hosts = Hosts, "security.service.authorization.default.hosts" => "*";
    /// From where it may not.
    const _: Hosts = Hosts, "security.service.authorization.default.hosts.blocked" => "";
    /// Who may use one service: `applicationclient`, `applicationmaster`, `resourcetracker`,
    /// `resourcemanager-administration`, `ha.service` or `containermanagement`.
    const SERVICE_USERS: AccessList = AccessList, "security.<service>.protocol.acl"
        => "${security.service.authorization.default.acl}";
    /// Who may not.
    const SERVICE_BLOCKED_USERS: AccessList = AccessList, "security.<service>.protocol.acl.blocked"
        => "${security.service.authorization.default.acl.blocked}";
    /// From where it may be used.
    const SERVICE_HOSTS: Hosts = Hosts, "security.<service>.protocol.hosts"
        => "${security.service.authorization.default.hosts}";
    /// From where it may not.
    const SERVICE_BLOCKED_HOSTS: Hosts = Hosts, "security.<service>.protocol.hosts.blocked"
        => "${security.service.authorization.default.hosts.blocked}";
}
