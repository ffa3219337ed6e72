//! Kerberos, and the protection of RPC.

use ironwool_kerberos::RuleMechanism;

use crate::kinds::{Flag, OneOf, Text, Written};
use crate::security::{PrincipalName, Protections};

keys! {
    /// How users and daemons prove who they are. With `simple` they are who they say.
    const IS_KERBEROS: OneOf<bool> = OneOf(&[("simple", false), ("kerberos", true)]),
        "hadoop.security.authentication" => "simple";
    /// Whether calls are signed (`integrity`), or encrypted too (`privacy`), after a ticket or a
    /// token has opened their connection. A client takes the first of its list that the server has.
    const PROTECTION: Protections = Protections, "hadoop.rpc.protection" => "authentication";
    /// From principals to users' names. Without Kerberos the default is any principal's first
    /// component.
    const NAME_RULES: Written = Written("RULE:[n:format](filter)s/from/to/ … DEFAULT"),
        "hadoop.security.auth_to_local" => "DEFAULT";
    /// With `hadoop`, a principal that the rules leave with a `/` or an `@` is refused.
    const RULE_MECHANISM: OneOf<RuleMechanism> =
        OneOf(&[("hadoop", RuleMechanism::Hadoop), ("mit", RuleMechanism::Mit)]),
        "hadoop.security.auth_to_local.mechanism" => "hadoop";
    /// Under Kerberos, a client also talks to a server that does not authenticate.
    const FALLBACK_TO_SIMPLE: Flag = Flag, "ipc.client.fallback-to-simple-auth-allowed" => "false";
    /// Who the ResourceManager is. `_HOST` stands for the host of its address for clients.
    const RM_PRINCIPAL: PrincipalName = PrincipalName, "yarn.resourcemanager.principal";
    /// Clients take any ResourceManager whose principal fits this glob, in place of the above.
    const RM_PATTERN: Text = Text, "yarn.resourcemanager.principal.pattern";
    /// The file with the ResourceManager's keys.
    const RM_KEYTAB: Text = Text, "yarn.resourcemanager.keytab" => "/etc/krb5.keytab";
    /// Who a node is. `_HOST` stands for its machine's full name. With
    /// `hadoop.security.authorization`, the ResourceManager takes no other principal for a node.
    const NM_PRINCIPAL: PrincipalName = PrincipalName, "yarn.nodemanager.principal";
    /// The file with a node's keys.
    const NM_KEYTAB: Text = Text, "yarn.nodemanager.keytab" => "/etc/krb5.keytab";
    /// Who the timeline server is.
    const TIMELINE_PRINCIPAL: PrincipalName = PrincipalName, "yarn.timeline-service.principal";
}
