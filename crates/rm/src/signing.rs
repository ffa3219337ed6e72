//! Puts the tokens into the core's answers.

use ironwool_hadoop_rpc::Credentials;
use ironwool_model::{
    AllocateResponse, ApplicationReport, AttemptId, Container, MasterKey, MasterTokenIdentifier,
    MasterWelcome, NodeId, NodeOrders, NodeToken, Secret, Token,
};
use ironwool_rm_core::{Allocation, ApplicationView, Orders, Registration, Warrant};
use ironwool_wire::{ClientTokenIdentifier, TokenIdentifier, to_rpc_token};

pub(crate) fn container_token(container: &Container, warrant: &Warrant) -> Token {
    warrant.container_token(container).sign(&warrant.container_key, container.node.to_string())
}

pub(crate) fn node_token(node: &NodeId, warrant: &Warrant) -> NodeToken {
    let token = warrant.node_token(node).sign(&warrant.node_key, node.to_string());
    NodeToken { node: node.clone(), token }
}

/// Its service is empty: each master fills in the address under which it knows us.
pub(crate) fn master_token(attempt: AttemptId, key: &MasterKey) -> Token {
    MasterTokenIdentifier { attempt, key_id: key.id }.sign(key, "")
}

pub(crate) fn report(mut view: ApplicationView) -> ApplicationReport {
    let due = view.report.current_attempt.zip(view.master_key.take());
    view.report.master_token = due.map(|(attempt, key)| master_token(attempt, &key));
    let due = view.report.current_attempt.zip(view.client_key.take());
    // Its service is empty: each client fills in the master's address.
    view.report.client_to_master_token = due.map(|(attempt, (client, secret))| {
        ClientTokenIdentifier { attempt, client }.sign(&MasterKey { id: 0, secret }, "")
    });
    view.into_report()
}

pub(crate) fn welcome(registration: Registration) -> MasterWelcome {
    let Registration { mut welcome, token_nodes, warrant } = registration;
    sign_all(&mut welcome.previous_containers, &warrant);
    welcome.previous_node_tokens = node_tokens(&token_nodes, &warrant);
    welcome
}

pub(crate) fn allocation(allocation: Allocation) -> AllocateResponse {
    let Allocation { mut response, ref token_nodes, ref warrant, master_key } = allocation;
    sign_all(response.allocated.iter_mut().chain(&mut response.previous_containers), warrant);
    sign_all(response.updated.iter_mut().map(|update| &mut update.container), warrant);
    response.node_tokens = node_tokens(token_nodes, warrant);
    response.master_token = master_key.as_ref().map(|key| master_token(warrant.attempt, key));
    response
}

pub(crate) fn orders(reply: &Orders) -> NodeOrders {
    let mut orders = reply.orders.clone();
    for (container, warrant) in orders.updates.iter_mut().zip(&reply.warrants) {
        sign_all([container], warrant);
    }
    let fresh = reply.fresh_tokens.iter().flat_map(|all| all.iter());
    orders.fresh_tokens = fresh.map(|(id, tokens)| (*id, credentials_file(tokens))).collect();
    orders
}

/// Apache's node replaces a job's token only with one of the same alias, which is its service.
fn credentials_file(tokens: &[Token]) -> Secret {
    let mut credentials = Credentials::default();
    tokens.iter().for_each(|token| credentials.add_token(&token.service, to_rpc_token(token)));
    Secret(credentials.to_bytes().into())
}

fn sign_all<'a>(containers: impl IntoIterator<Item = &'a mut Container>, warrant: &Warrant) {
    for container in containers {
        container.token = Some(container_token(container, warrant));
    }
}

fn node_tokens(nodes: &[NodeId], warrant: &Warrant) -> Vec<NodeToken> {
    nodes.iter().map(|node| node_token(node, warrant)).collect()
}
