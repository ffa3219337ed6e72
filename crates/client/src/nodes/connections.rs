//! The token for each node, and connections to the nodes that were used last.

use std::collections::HashMap;

use ironwool_model::{NodeId, NodeToken, Token};

/// An idle connection closes by itself. This bounds those that a burst of calls leaves open.
const MAX_CONNECTIONS: usize = 256;

#[derive(Debug)]
pub(super) struct Connections<Client> {
    tokens: HashMap<NodeId, Token>,
    /// Each with the time of its last use, counted in uses.
    open: HashMap<NodeId, (u64, Client)>,
    uses: u64,
}

impl<Client: Clone> Connections<Client> {
    pub(super) fn new() -> Self {
        Self { tokens: HashMap::new(), open: HashMap::new(), uses: 0 }
    }

    /// A node judges each call by the token that opened its connection, so a new token takes a new
    /// connection. Calls under way keep the old one.
    pub(super) fn add_token(&mut self, NodeToken { node, token }: NodeToken) {
        if self.tokens.get(&node) != Some(&token) {
            self.open.remove(&node);
            self.tokens.insert(node, token);
        }
    }

    /// `None` if there is no token for the node.
    pub(super) fn get(
        &mut self,
        node: &NodeId,
        connect: impl FnOnce(&Token) -> Client,
    ) -> Option<Client> {
        let token = self.tokens.get(node)?;
        if self.open.len() >= MAX_CONNECTIONS && !self.open.contains_key(node) {
            let oldest = self.open.values().map(|(used, _)| *used).min();
            self.open.retain(|_, (used, _)| Some(*used) != oldest);
        }
        self.uses += 1;
        let (used, client) = self.open.entry(node.clone()).or_insert_with(|| (0, connect(token)));
        *used = self.uses;
        Some(client.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(port: u16) -> NodeId {
        NodeId::new("host", port)
    }

    fn token(port: u16, kind: &str) -> NodeToken {
        NodeToken { node: node(port), token: Token { kind: kind.into(), ..Token::default() } }
    }

    #[test]
    fn the_connection_that_was_used_longest_ago_makes_room() {
        let mut connections = Connections::new();
        for port in 0..1000 {
            connections.add_token(token(port, "any"));
            connections.get(&node(port), |_| "first");
            assert_eq!(connections.get(&node(0), |_| "second"), Some("first"));
        }
        assert_eq!(connections.open.len(), MAX_CONNECTIONS);
        assert_eq!(connections.get(&node(1), |_| "second"), Some("second"));
    }

    #[test]
    fn a_new_token_takes_a_new_connection() {
        let mut connections = Connections::new();
        assert_eq!(connections.get(&node(1), |token| token.kind.clone()), None);
        for kind in ["old", "new"] {
            connections.add_token(token(1, kind));
            assert_eq!(connections.get(&node(1), |token| token.kind.clone()).unwrap(), kind);
        }
    }
}
