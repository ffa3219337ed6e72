//! Who may do what.

use crate::kinds::{AccessList, Flag, Text, Written};

keys! {
    /// The ACLs of applications and queues are checked.
    const ACLS_ENABLED: Flag = Flag, "yarn.acl.enable" => "false";
    /// Who may see and change every application.
    const ADMIN_ACL: AccessList = AccessList, "yarn.admin.acl" => "*";
    /// Users whose groups are not looked up in the system.
    const STATIC_GROUPS: Written = Written("user=group,group;user=…"),
        "hadoop.user.group.static.mapping.overrides" => "dr.who=;";
    /// The user of a web request that names none.
    const STATIC_WEB_USER: Text = Text, "hadoop.http.staticuser.user" => "dr.who";
}
