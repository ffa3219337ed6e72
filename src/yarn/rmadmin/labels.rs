//! The flags that change node labels.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, bail, ensure};
use ironwool_client::AdminClient;
use ironwool_client::model::{LabelChange, NodeId, NodeLabel};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// Add labels, such as "gpu,spare(exclusive=false)" (also -addToClusterNodeLabels)
    #[arg(long, alias = "addToClusterNodeLabels", value_name = "LABEL,...", group = "action")]
    add_labels: Option<String>,

    /// Remove labels, also from their nodes (also -removeFromClusterNodeLabels)
    #[arg(long, alias = "removeFromClusterNodeLabels", value_name = "LABEL,...", group = "action")]
    remove_labels: Option<String>,

    /// Label hosts and nodes, such as "one=gpu two:8041=spare three=" (also -replaceLabelsOnNode)
    #[arg(long, alias = "replaceLabelsOnNode", value_name = "NODE=LABEL ...", group = "action")]
    replace_labels: Option<String>,

    /// Refuse to label a node that has never registered (also -failOnUnknownNodes)
    #[arg(long, alias = "failOnUnknownNodes", requires = "replace_labels")]
    fail_on_unknown_nodes: bool,
}

impl Flags {
    pub(super) async fn run(&self, admin: &AdminClient) -> anyhow::Result<()> {
        if let Some(list) = &self.add_labels {
            admin
                .add_labels(items(list)?.into_iter().map(label).collect::<Result<_, _>>()?)
                .await?;
        }
        if let Some(list) = &self.remove_labels {
            admin.remove_labels(items(list)?.into_iter().map(str::to_owned).collect()).await?;
        }
        if let Some(text) = &self.replace_labels {
            let fail_on_unknown_nodes = self.fail_on_unknown_nodes;
            admin
                .replace_labels(LabelChange { nodes: nodes(text)?, fail_on_unknown_nodes })
                .await?;
        }
        Ok(())
    }
}

fn items(list: &str) -> anyhow::Result<Vec<&str>> {
    let items = Vec::from_iter(list.split(',').map(str::trim).filter(|item| !item.is_empty()));
    ensure!(!items.is_empty(), "no label is named");
    Ok(items)
}

fn label(text: &str) -> anyhow::Result<NodeLabel> {
    let (name, option) = text.split_once('(').unwrap_or((text, "exclusive=true)"));
    let exclusive = match option.replace(' ', "").to_lowercase().as_str() {
        "exclusive=true)" => true,
        "exclusive=false)" => false,
        _ => bail!("{text:?} is not NAME, NAME(exclusive=true) or NAME(exclusive=false)"),
    };
    Ok(NodeLabel { name: name.trim().to_owned(), exclusive })
}

/// Older scripts put a comma between a node and its label.
fn nodes(text: &str) -> anyhow::Result<BTreeMap<NodeId, BTreeSet<String>>> {
    let mut nodes = BTreeMap::new();
    for word in text.split_whitespace().filter(|word| !word.starts_with('#')) {
        let (node, labels) = word.split_once(['=', ',']).unwrap_or((word, ""));
        let id = if node.contains(':') { node.to_owned() } else { format!("{node}:0") };
        let id = id.parse().ok().with_context(|| format!("{node:?} is not HOST or HOST:PORT"))?;
        let labels = labels.split(',').filter(|label| !label.is_empty());
        nodes.insert(id, labels.map(str::to_owned).collect());
    }
    ensure!(!nodes.is_empty(), "no node is named");
    Ok(nodes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_exclusive_unless_it_says_otherwise() {
        let read = |text| label(text).map(|label| (label.name, label.exclusive)).ok();
        assert_eq!(read("gpu"), Some(("gpu".to_owned(), true)));
        assert_eq!(read("spare (exclusive = FALSE)"), Some(("spare".to_owned(), false)));
        assert_eq!([read("a(exclusive=no)"), read("a(exclusive=true")], [None, None]);
    }

    #[test]
    fn a_node_without_a_port_is_a_host_and_one_without_a_label_loses_it() {
        let read = nodes("a=x b:8041,y\nc= d #e=z").unwrap();
        let spelt = read.iter().map(|(id, labels)| format!("{id} {labels:?}"));
        assert_eq!(Vec::from_iter(spelt), ["a:0 {\"x\"}", "b:8041 {\"y\"}", "c:0 {}", "d:0 {}"]);
        assert!(["", "=x", "a:port=x"].iter().all(|text| nodes(text).is_err()));
    }
}
