//! `rmadmin`: what only an administrator may do. Each file here holds one group of its flags.

mod access;
mod availability;
mod labels;
mod nodes;

use ironwool_client::AdminClient;

use super::outcome::or_foreseen;
use super::session::{ClusterCommand, Options, Session};

/// Administer the ResourceManager
#[derive(clap::Args)]
#[command(arg_required_else_help = true, group = clap::ArgGroup::new("action").required(true))]
pub(crate) struct Args {
    /// Read the queue file again (also -refreshQueues)
    #[arg(long, alias = "refreshQueues", group = "action")]
    refresh_queues: bool,

    /// Read yarn.cluster.max-application-priority again (also -refreshClusterMaxPriority)
    #[arg(long, alias = "refreshClusterMaxPriority", group = "action")]
    refresh_max_priority: bool,

    #[command(flatten)]
    nodes: nodes::Flags,

    #[command(flatten)]
    access: access::Flags,

    #[command(flatten)]
    labels: labels::Flags,

    #[command(flatten)]
    availability: availability::Flags,

    #[command(flatten)]
    options: Options,
}

impl ClusterCommand for Args {
    fn options(&self) -> &Options {
        &self.options
    }

    /// Apache's command ends every failure with the same code.
    async fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        self.act(&AdminClient::new(&session.config), session).await.map_err(or_foreseen)
    }
}

impl Args {
    /// Exactly one action is named, and each group of flags does nothing unless it has that one.
    async fn act(&self, admin: &AdminClient, session: &mut Session) -> anyhow::Result<()> {
        if self.refresh_queues {
            admin.refresh_queues().await?;
        }
        if self.refresh_max_priority {
            admin.refresh_max_priority().await?;
        }
        self.nodes.run(admin, session).await?;
        self.access.run(admin, &mut session.out).await?;
        self.labels.run(admin).await?;
        self.availability.run(admin, session).await
    }
}
