//! `nodeattributes`: lists the attributes of hosts, and changes those that an administrator sets.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use ironwool_client::AdminClient;
use ironwool_client::model::{
    AttributeChange, AttributeOperation, NodeAttribute, NodeAttributeKey,
};
use serde_json::{Value, json};

use super::outcome::or_foreseen;
use super::session::{ClusterCommand, Options, Session};

const CHANGE: &str = "HOST:NAME[=VALUE],... ...";
const PAIRS: [usize; 2] = [40, 15];
const TRIPLES: [usize; 3] = [40, 10, 20];

/// List or change the attributes of nodes
#[derive(clap::Args)]
#[command(arg_required_else_help = true, group = clap::ArgGroup::new("action").required(true))]
pub(crate) struct Args {
    /// Give hosts attributes, or new values, such as "one:os=linux,java=17 two:os=bsd"
    #[arg(long, value_name = CHANGE, groups = ["action", "change"])]
    add: Option<String>,

    /// Make these the only central attributes of their hosts
    #[arg(long, value_name = CHANGE, groups = ["action", "change"])]
    replace: Option<String>,

    /// Take attributes from hosts
    #[arg(long, value_name = CHANGE, groups = ["action", "change"])]
    remove: Option<String>,

    /// Refuse to change a host that has never registered (also -failOnUnknownNodes)
    #[arg(long, alias = "failOnUnknownNodes", requires = "change")]
    fail_on_unknown_nodes: bool,

    /// List the attributes that nodes have
    #[arg(long, group = "action")]
    list: bool,

    /// List each host's attributes (also -nodestoattributes)
    #[arg(long, alias = "nodestoattributes", group = "action")]
    by_host: bool,

    /// Only those of these hosts
    #[arg(long, value_name = "HOST,...", value_delimiter = ',', num_args = 1.., requires = "by_host")]
    nodes: Vec<String>,

    /// List each attribute's hosts (also -attributestonodes)
    #[arg(long, alias = "attributestonodes", group = "action")]
    by_attribute: bool,

    /// Only those of these attributes
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', num_args = 1.., requires = "by_attribute")]
    attributes: Vec<String>,

    #[command(flatten)]
    options: Options,
}

impl ClusterCommand for Args {
    fn options(&self) -> &Options {
        &self.options
    }

    /// Apache's command ends every failure with the same code.
    async fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        use AttributeOperation::{Add, Remove, Replace};
        let changes = [(Add, &self.add), (Replace, &self.replace), (Remove, &self.remove)];
        match changes.into_iter().find_map(|(operation, text)| Some((operation, text.as_ref()?))) {
            Some((operation, text)) => self.change(operation, text, session).await,
            None => self.print(session).await,
        }
        .map_err(or_foreseen)
    }
}

impl Args {
    async fn change(
        &self,
        operation: AttributeOperation,
        text: &str,
        session: &Session,
    ) -> anyhow::Result<()> {
        let (hosts, fail_on_unknown_nodes) = (hosts(text)?, self.fail_on_unknown_nodes);
        let names_some = hosts.values().all(|attributes| !attributes.is_empty());
        ensure!(names_some || operation == AttributeOperation::Replace, "no attribute is named");
        let change = AttributeChange { operation, hosts, fail_on_unknown_nodes };
        Ok(AdminClient::new(&session.config).change_attributes(change).await?)
    }

    async fn print(&self, Session { cluster, out, .. }: &mut Session) -> anyhow::Result<()> {
        if self.list {
            let keys = cluster.node_attributes().await?;
            out.json(|| keys.iter().map(|key| json!({ "name": key.to_string() })).collect());
            out.headings(PAIRS, ["Attribute", "Type"]);
            keys.iter().for_each(|key| out.row(PAIRS, [key, &"STRING"]));
        } else if self.by_host {
            let hosts = Vec::from_iter(self.nodes.iter().map(String::as_str));
            let found = cluster.attributes_by_host(&hosts).await?;
            let values = |attributes: &[NodeAttribute]| -> Value {
                attributes.iter().map(|one| (one.key.to_string(), one.value.clone())).collect()
            };
            out.json(|| found.iter().map(|(host, own)| (host.clone(), values(own))).collect());
            out.headings(TRIPLES, ["Attribute", "Type", "Value"]);
            for (host, attributes) in &found {
                out.line(format_args!("{host}:"));
                attributes.iter().for_each(|it| out.row(TRIPLES, [&it.key, &"STRING", &it.value]));
            }
        } else {
            let keys = Vec::from_iter(self.attributes.iter().map(|it| NodeAttributeKey::named(it)));
            let found = cluster.hosts_by_attribute(&keys).await?;
            out.json(|| found.iter().map(|(key, hosts)| (key.to_string(), json!(hosts))).collect());
            out.headings(PAIRS, ["Hostname", "Attribute-value"]);
            for (key, hosts) in &found {
                out.line(format_args!("{key} :"));
                hosts.iter().for_each(|(host, value)| out.row(PAIRS, [host, value]));
            }
        }
        out.line("");
        Ok(())
    }
}

fn hosts(text: &str) -> anyhow::Result<BTreeMap<String, Vec<NodeAttribute>>> {
    let mut hosts = BTreeMap::new();
    for word in text.split_whitespace().filter(|word| !word.starts_with('#')) {
        let parts = word.split_once(':').filter(|(host, _)| !host.is_empty());
        let (host, list) =
            parts.with_context(|| format!("{word:?} is not HOST:NAME[=VALUE],..."))?;
        let attributes = list.split(',').filter(|item| !item.is_empty()).map(attribute);
        hosts.insert(host.to_owned(), attributes.collect::<Result<_, _>>()?);
    }
    ensure!(!hosts.is_empty(), "no host is named");
    Ok(hosts)
}

fn attribute(text: &str) -> anyhow::Result<NodeAttribute> {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    let (name, kind) = name.split_once('(').unwrap_or((name, "STRING)"));
    ensure!(kind.eq_ignore_ascii_case("STRING)"), "{text:?} has another type than STRING");
    Ok(NodeAttribute { key: NodeAttributeKey::named(name), value: value.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attribute_may_have_a_type_and_a_value() {
        let read = hosts("a:os(string)=bsd,old b:").unwrap();
        let spelt = read["a"].iter().map(|one| format!("{}={}", one.key, one.value));
        assert_eq!(Vec::from_iter(spelt), ["rm.yarn.io/os=bsd", "rm.yarn.io/old="]);
        assert!(read["b"].is_empty());
        assert!(["", "a", ":os", "a:n(INT)=1"].iter().all(|text| hosts(text).is_err()));
    }
}
