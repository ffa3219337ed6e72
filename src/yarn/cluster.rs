//! `cluster`: the labels and attributes that a cluster's nodes can have.

use ironwool_client::model::NodeLabel;
use serde_json::json;

use super::format::joined;
use super::session::{ClusterCommand, Options, Session};

/// List the cluster's node labels or node attributes
#[derive(clap::Args)]
#[command(arg_required_else_help = true, group = clap::ArgGroup::new("action").required(true))]
pub(crate) struct Args {
    /// List the node labels (also -lnl)
    #[arg(long, alias = "lnl", group = "action")]
    list_node_labels: bool,

    /// List the node attributes (also -lna)
    #[arg(long, alias = "lna", group = "action")]
    list_node_attributes: bool,

    #[command(flatten)]
    options: Options,
}

impl ClusterCommand for Args {
    fn options(&self) -> &Options {
        &self.options
    }

    async fn run(&self, Session { cluster, out, .. }: &mut Session) -> anyhow::Result<()> {
        if self.list_node_labels {
            let labels = cluster.node_labels().await?;
            let object = |one: &NodeLabel| json!({ "name": one.name, "exclusive": one.exclusive });
            let text = |one: &NodeLabel| format!("<{}:exclusivity={}>", one.name, one.exclusive);
            out.json(|| labels.iter().map(object).collect());
            out.line(format_args!("Node Labels: {}", joined(labels.iter().map(text), ",")));
        } else {
            let names =
                Vec::from_iter(cluster.node_attributes().await?.iter().map(ToString::to_string));
            out.json(|| names.iter().map(|name| json!({ "name": name })).collect());
            names.iter().for_each(|name| out.line(format_args!("{name}(STRING)")));
            out.line("");
        }
        Ok(())
    }
}
