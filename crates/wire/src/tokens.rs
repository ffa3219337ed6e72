//! Signing, reading and checking YARN's tokens.
//!
//! A token's password is the HMAC of its identifier's bytes. Those bytes are checked as they came,
//! since encoding the identifier again could change them.

use bytes::Bytes;
use ironwool_hadoop_rpc::{self as rpc, secrets_match, token_password};
use ironwool_model::{
    AttemptId, ContainerTokenIdentifier, DelegationTokenIdentifier, MasterKey,
    MasterTokenIdentifier, NodeTokenIdentifier, Secret, Token,
};
use prost::Message;

use crate::convert::Wire;
use crate::{InvalidMessage, pb};

/// The kind of the token with which a master calls the ResourceManager.
pub const MASTER_TOKEN_KIND: &str = "YARN_AM_RM_TOKEN";
/// The kind of the token with which a master calls a node.
const NODE_TOKEN_KIND: &str = "NMToken";
/// The kind of the token that tells a node what was granted on it.
const CONTAINER_TOKEN_KIND: &str = "ContainerToken";
/// The kind of the token with which a client calls a master.
const CLIENT_TOKEN_KIND: &str = "YARN_CLIENT_TOKEN";
/// The kind of the token with which a job calls the ResourceManager as its submitter.
pub const DELEGATION_TOKEN_KIND: &str = "RM_DELEGATION_TOKEN";

/// What a client-to-AM token says: its bearer may call this attempt's master as this user.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClientTokenIdentifier {
    /// The attempt.
    pub attempt: AttemptId,
    /// The user.
    pub client: String,
}

/// What one kind of token says.
pub trait TokenIdentifier: Sized {
    /// The kind of the tokens that say it.
    const KIND: &'static str;

    /// The bytes that are signed.
    fn into_bytes(self) -> Vec<u8>;

    /// Reads a token's identifier. That proves nothing until its password has been checked.
    fn from_bytes(identifier: &[u8]) -> Result<Self, InvalidMessage>;

    /// Makes a token for the daemon at `service`. An identifier that names a key must name `key`.
    fn sign(self, key: &MasterKey, service: impl Into<String>) -> Token {
        let identifier = self.into_bytes();
        Token {
            kind: Self::KIND.to_owned(),
            service: service.into(),
            password: Secret(password_of(&identifier, key).into()),
            identifier: identifier.into(),
        }
    }
}

macro_rules! identifiers {
    ($($name:ident: $kind:ident,)+) => {$(
        impl TokenIdentifier for $name {
            const KIND: &'static str = $kind;

            fn into_bytes(self) -> Vec<u8> {
                Wire::<pb::$name>::encode(self).encode_to_vec()
            }

            fn from_bytes(identifier: &[u8]) -> Result<Self, InvalidMessage> {
                let wire = <pb::$name as Message>::decode(identifier).map_err(|error| {
                    InvalidMessage::new(format!("is not the identifier of a {}: {error}", $kind))
                })?;
                Wire::decode(wire)
            }
        }
    )+};
}

identifiers! {
    MasterTokenIdentifier: MASTER_TOKEN_KIND,
    NodeTokenIdentifier: NODE_TOKEN_KIND,
    ContainerTokenIdentifier: CONTAINER_TOKEN_KIND,
    ClientTokenIdentifier: CLIENT_TOKEN_KIND,
    DelegationTokenIdentifier: DELEGATION_TOKEN_KIND,
}

/// The password that a token with this identifier has if `key` signed it.
pub fn password_of(identifier: &[u8], key: &MasterKey) -> Vec<u8> {
    token_password(&key.secret.0, identifier)
}

/// Whether `key` signed this token. The time that this takes tells nothing about the password.
pub fn is_signed_by(token: &Token, key: &MasterKey) -> bool {
    secrets_match(&password_of(&token.identifier, key), &token.password.0)
}

/// The token as connections and credentials files hold it.
pub fn to_rpc_token(token: &Token) -> rpc::Token {
    rpc::Token {
        kind: token.kind.clone(),
        service: token.service.clone(),
        identifier: token.identifier.to_vec(),
        password: token.password.0.to_vec(),
    }
}

/// The token as the model holds it.
pub fn from_rpc_token(token: &rpc::Token) -> Token {
    Token {
        kind: token.kind.clone(),
        service: token.service.clone(),
        identifier: Bytes::copy_from_slice(&token.identifier),
        password: Secret(Bytes::copy_from_slice(&token.password)),
    }
}

#[cfg(test)]
mod tests {
    use ironwool_model::{ApplicationId, NodeId, Resource};

    use super::*;

    fn key(secret: &'static [u8]) -> MasterKey {
        MasterKey { id: 7, secret: Secret(Bytes::from_static(secret)) }
    }

    fn grant() -> ContainerTokenIdentifier {
        ContainerTokenIdentifier {
            container: ApplicationId { cluster_timestamp: 5, number: 1 }.attempt(1).container(2),
            node: NodeId::new("worker", 8041),
            user: "alice".into(),
            resource: Resource::new(512, 1),
            is_master: true,
            key_id: 7,
            ..ContainerTokenIdentifier::default()
        }
    }

    #[test]
    fn a_signed_token_says_what_was_signed() {
        let token = from_rpc_token(&to_rpc_token(&grant().sign(&key(b"one"), "127.0.0.1:8041")));
        assert_eq!((&*token.kind, &*token.service), ("ContainerToken", "127.0.0.1:8041"));
        assert!(is_signed_by(&token, &key(b"one")));
        assert_eq!(ContainerTokenIdentifier::from_bytes(&token.identifier), Ok(grant()));
    }

    #[test]
    fn another_key_another_identifier_or_no_password_does_not_pass() {
        let token = grant().sign(&key(b"one"), "");
        assert!(!is_signed_by(&token, &key(b"two")));
        let larger = ContainerTokenIdentifier { resource: Resource::new(4096, 1), ..grant() };
        let forged = Token { identifier: larger.into_bytes().into(), ..token.clone() };
        assert!(!is_signed_by(&forged, &key(b"one")));
        assert!(!is_signed_by(&Token { password: Secret::default(), ..token }, &key(b"one")));
    }

    #[test]
    fn a_field_from_a_newer_release_does_not_break_the_signature() {
        let identifier = [grant().into_bytes(), vec![0xa0, 0x06, 1]].concat();
        let password = Secret(password_of(&identifier, &key(b"one")).into());
        let token = Token { identifier: identifier.into(), password, ..Token::default() };
        assert!(is_signed_by(&token, &key(b"one")));
        assert_eq!(ContainerTokenIdentifier::from_bytes(&token.identifier), Ok(grant()));
    }

    #[test]
    fn an_identifier_that_is_empty_or_junk_is_refused_by_name() {
        let error = |bytes| MasterTokenIdentifier::from_bytes(bytes).unwrap_err().to_string();
        assert_eq!(error(b""), "the field attempt is missing");
        assert!(error(b"\xff").contains("is not the identifier of a YARN_AM_RM_TOKEN"));
    }
}
