//! The resources that list and change node labels.

use std::collections::{BTreeMap, BTreeSet};

use axum::extract::Path;
use axum::response::IntoResponse;
use ironwool_model::{LabelChange, NodeId, NodeLabel, Refusal, Rule};
use ironwool_rm_core::Cluster;
use ironwool_web::{About, Caller, Document, JsonBody, JsonReply, Query, Table, WebError};
use ironwool_wire::rest::{
    Entries, LabelChangeBody, LabelInfo, LabelsInfo, NodesOfLabelInfo, Text, entries_or_null,
    rooted,
};

use super::State;
use crate::audit::Audit;
use crate::desk::{Desk, audited};

pub(super) fn routes() -> Table<Desk> {
    let known = Document::bare::<LabelsInfo>("nodeLabelsInfo");
    let of_nodes =
        Document::field::<Option<Entries<String, LabelsInfo>>>("nodeToLabelsInfo", "nodeToLabels");
    let of_labels = Document::field::<Option<Entries<LabelInfo, NodesOfLabelInfo>>>(
        "labelsToNodesInfo",
        "labelsToNodes",
    );
    let named = &[("labels", "The names of labels")];
    Table::new()
        .get("/get-node-labels", Rule::Read, labels)
        .about(About::new("The labels").gives(known))
        .get("/get-rm-node-labels", Rule::Read, partitions)
        .about(About::new("The partitions, with the default one").gives(known))
        .get("/get-node-to-labels", Rule::Read, by_node)
        .about(About::new("The labels of each node").gives(of_nodes))
        .get("/label-mappings", Rule::Read, by_label)
        .about(About::new("The nodes of each label").query(named).gives(of_labels))
        .get("/nodes/{node}/get-labels", Rule::Read, of_node)
        .about(About::new("A node's labels").gives(known))
        .post("/add-node-labels", Rule::Administer, add)
        .about(About::new("Adds labels").takes(known))
        .post("/remove-node-labels", Rule::Administer, remove)
        .about(About::new("Removes labels").query(named))
        .post("/replace-node-to-labels", Rule::Administer, replace_several)
        .about(
            About::new("Labels several nodes")
                .takes(Document::bare::<LabelChangeBody>("nodeToLabelsName")),
        )
        .post("/nodes/{node}/replace-labels", Rule::Administer, replace)
        .about(About::new("Labels a node").query(named))
}

async fn labels(desk: State) -> Result<impl IntoResponse, WebError> {
    let all = desk.core.ask(|cluster| cluster.partitions()).await?;
    let infos = all.into_iter().filter(|one| !one.label.is_empty()).map(|one| {
        let mut info = LabelInfo::from(NodeLabel { name: one.label, exclusive: one.exclusive });
        info.partition_info = Some((&one.capacity).into());
        info
    });
    Ok(JsonReply(LabelsInfo::from_iter(infos)).in_xml("nodeLabelsInfo"))
}

async fn partitions(desk: State) -> Result<impl IntoResponse, WebError> {
    let all = desk.core.ask(|cluster| cluster.partitions()).await?;
    let infos = all.into_iter().map(|one| {
        let name = if one.label.is_empty() { "<DEFAULT_PARTITION>".into() } else { one.label };
        let mut info = LabelInfo::from(NodeLabel { name, exclusive: one.exclusive });
        info.partition_info = Some((&one.capacity).into());
        info.active_nodes = Some(Text(one.nodes));
        info
    });
    Ok(JsonReply(LabelsInfo::from_iter(infos)).in_xml("nodeLabelsInfo"))
}

async fn by_node(desk: State) -> Result<impl IntoResponse, WebError> {
    let found = desk.core.ask(|cluster| (cluster.node_labels(), cluster.labels_by_node()));
    let (known, nodes) = found.await?;
    let pairs = nodes.into_iter().map(|(id, own)| (Text(id), among(&known, |it| own.contains(it))));
    Ok(JsonReply(rooted("nodeToLabels", entries_or_null(pairs.collect())))
        .in_xml("nodeToLabelsInfo"))
}

async fn by_label(desk: State, query: Query) -> Result<impl IntoResponse, WebError> {
    let named = named_labels(&query);
    let found = desk.core.ask(move |it| (it.partitions(), it.nodes_by_label(&named)));
    let (partitions, mut nodes) = found.await?;
    let pairs = partitions.into_iter().filter_map(|one| {
        let nodes = NodesOfLabelInfo::new(nodes.remove(&one.label)?, &one.capacity);
        Some((LabelInfo::from(NodeLabel { name: one.label, exclusive: one.exclusive }), nodes))
    });
    Ok(JsonReply(rooted("labelsToNodes", entries_or_null(pairs.collect())))
        .in_xml("labelsToNodesInfo"))
}

async fn of_node(desk: State, Path(node): Path<String>) -> Result<impl IntoResponse, WebError> {
    let id = node_or_host(&node)?;
    let own = desk.core.ask(move |it| among(&it.node_labels(), |name| name == it.label_of(&id)));
    Ok(JsonReply(own.await?).in_xml("nodeLabelsInfo"))
}

fn among(known: &[NodeLabel], wanted: impl Fn(&str) -> bool) -> LabelsInfo {
    known.iter().filter(|label| wanted(&label.name)).cloned().map(LabelInfo::from).collect()
}

async fn add(desk: State, caller: Caller, body: JsonBody<LabelsInfo>) -> Result<(), WebError> {
    let labels = body.value.node_label_info.0.into_iter().map(NodeLabel::from).collect();
    administer(&desk, caller, "addToClusterNodeLabels", |cluster| cluster.add_labels(labels)).await
}

async fn remove(desk: State, caller: Caller, query: Query) -> Result<(), WebError> {
    let labels = named_labels(&query);
    administer(&desk, caller, "removeFromClusterNodeLabels", move |it| it.remove_labels(&labels))
        .await
}

async fn replace(
    desk: State,
    caller: Caller,
    query: Query,
    Path(node): Path<String>,
) -> Result<(), WebError> {
    set_labels(&desk, caller, [(node_or_host(&node)?, named_labels(&query))].into()).await
}

async fn replace_several(
    desk: State,
    caller: Caller,
    body: JsonBody<LabelChangeBody>,
) -> Result<(), WebError> {
    let entries = body.value.node_to_labels.0.into_iter();
    let nodes =
        entries.map(|it| Ok((node_or_host(&it.node_id)?, BTreeSet::from_iter(it.labels.0))));
    set_labels(&desk, caller, nodes.collect::<Result<_, WebError>>()?).await
}

async fn set_labels(
    desk: &Desk,
    caller: Caller,
    nodes: BTreeMap<NodeId, BTreeSet<String>>,
) -> Result<(), WebError> {
    let change = LabelChange { nodes, fail_on_unknown_nodes: false };
    administer(desk, caller, "replaceLabelsOnNode", move |it| it.replace_labels(&change)).await
}

async fn administer(
    desk: &Desk,
    caller: Caller,
    operation: &str,
    change: impl FnOnce(&mut Cluster) -> Result<(), Refusal> + Send + 'static,
) -> Result<(), WebError> {
    let address = caller.address.ip();
    let audit = Audit::new(&caller.user, Some(address), operation).target("AdminService");
    let core = desk.core.clone();
    Ok(audited(audit, async move { core.call(change).await }).await?)
}

fn named_labels(query: &Query) -> BTreeSet<String> {
    query.items("labels").map(str::to_owned).collect()
}

fn node_or_host(text: &str) -> Result<NodeId, WebError> {
    match text.contains(':') {
        true => text.parse().map_err(WebError::illegal_argument),
        false => Ok(NodeId::new(text, 0)),
    }
}
