//! RPC framing and both engines, at the server and at the client.

use ironwool_hadoop_rpc::Server;

use crate::relay::Relay;

thread_local! {
    static RELAY: Relay = Relay::before(Server::builder().allow_simple());
}

pub fn seeds() -> Vec<Vec<u8>> {
    RELAY.with(|relay| relay.seeds(|client| client))
}

pub fn run(input: &[u8]) {
    RELAY.with(|relay| relay.talk(input, |client| client));
}
