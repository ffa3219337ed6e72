//! SASL's negotiation, DIGEST-MD5 and its layers, at the server and at the client.

use ironwool_hadoop_rpc::{
    ClientBuilder, ClientSecurity, Protection, RemoteException, Server, Token, TokenOwner,
    TokenVerifier,
};

use crate::relay::Relay;

const PASSWORD: &[u8] = b"password";
const LEVELS: [Protection; 3] =
    [Protection::Authentication, Protection::Integrity, Protection::Privacy];

struct Anybody;

impl TokenVerifier for Anybody {
    async fn verify(&self, _: &[u8]) -> Result<TokenOwner, RemoteException> {
        Ok(TokenOwner { password: PASSWORD.to_vec(), user: "alice".into(), real_user: None })
    }
}

thread_local! {
    static RELAY: Relay = Relay::before(Server::builder().allow_tokens(Anybody).protection(&LEVELS));
}

fn with_token(level: u8) -> impl FnOnce(ClientBuilder) -> ClientBuilder {
    let protection = vec![LEVELS[usize::from(level) % LEVELS.len()]];
    let token =
        Token { identifier: b"id".to_vec(), password: PASSWORD.to_vec(), ..Token::default() };
    |client| client.token(token).security(ClientSecurity { protection, ..Default::default() })
}

/// The first byte chooses the protection.
pub fn seeds() -> Vec<Vec<u8>> {
    let at = |level| {
        let seeds = RELAY.with(|relay| relay.seeds(with_token(level)));
        seeds.into_iter().map(move |seed| [vec![level], seed].concat())
    };
    (0..3).flat_map(at).collect()
}

pub fn run(input: &[u8]) {
    if let Some((level, rest)) = input.split_first() {
        RELAY.with(|relay| relay.talk(rest, with_token(*level)));
    }
}
