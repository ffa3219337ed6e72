//! The flags about users, groups and ACLs.

use ironwool_client::AdminClient;
use serde_json::json;

use crate::yarn::output::Output;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// Read yarn.admin.acl again (also -refreshAdminAcls)
    #[arg(long, alias = "refreshAdminAcls", group = "action")]
    refresh_admin_acls: bool,

    /// Read hadoop-policy.xml again (also -refreshServiceAcl)
    #[arg(long, alias = "refreshServiceAcl", group = "action")]
    refresh_service_acl: bool,

    /// Look up users' groups afresh (also -refreshUserToGroupsMappings)
    #[arg(long, alias = "refreshUserToGroupsMappings", group = "action")]
    refresh_groups: bool,

    /// Read again who may act for others (also -refreshSuperUserGroupsConfiguration)
    #[arg(long, alias = "refreshSuperUserGroupsConfiguration", group = "action")]
    refresh_proxy_users: bool,

    /// Print the groups that the ResourceManager finds for users, or for you (also -getGroups)
    #[arg(long, alias = "getGroups", value_name = "USER", num_args = 0.., group = "action")]
    get_groups: Option<Vec<String>>,
}

impl Flags {
    pub(super) async fn run(&self, admin: &AdminClient, out: &mut Output) -> anyhow::Result<()> {
        if self.refresh_admin_acls {
            admin.refresh_admin_acls().await?;
        } else if self.refresh_service_acl {
            admin.refresh_service_acls().await?;
        } else if self.refresh_groups {
            admin.refresh_groups().await?;
        } else if self.refresh_proxy_users {
            admin.refresh_proxy_users().await?;
        } else if let Some(users) = &self.get_groups {
            print_groups(admin, users, out).await?;
        }
        Ok(())
    }
}

async fn print_groups(
    admin: &AdminClient,
    users: &[String],
    out: &mut Output,
) -> anyhow::Result<()> {
    let own = [admin.user().to_owned()];
    let mut objects = Vec::new();
    for user in if users.is_empty() { &own[..] } else { users } {
        let groups = admin.groups(user).await?;
        let listed = String::from_iter(groups.iter().flat_map(|group| [" ", group.as_str()]));
        out.line(format_args!("{user} :{listed}"));
        objects.push(json!({ "user": user, "groups": groups }));
    }
    out.json(|| objects.into());
    Ok(())
}
