//! Tokens, their identifiers, and credentials files.

use ironwool_hadoop_rpc::{Credentials, Token};
use ironwool_model::{
    ContainerTokenIdentifier, DelegationTokenIdentifier, MasterTokenIdentifier, NodeTokenIdentifier,
};
use ironwool_wire::{ClientTokenIdentifier, TokenIdentifier};

pub fn seeds() -> Vec<Vec<u8>> {
    let token = Token {
        identifier: b"identifier".to_vec(),
        password: b"password".to_vec(),
        kind: "HDFS_DELEGATION_TOKEN".into(),
        service: "192.0.2.1:8020".into(),
    };
    let mut credentials = Credentials::default();
    credentials.add_token("hdfs", token.clone());
    credentials.add_secret("shuffle", b"secret".to_vec());
    vec![
        credentials.to_bytes(),
        b"HDTS\x01\x0a\x12\x08\x0a\x01a\x1a\x03key".to_vec(),
        token.to_bytes(),
        token.to_url_string().into_bytes(),
        ContainerTokenIdentifier::default().into_bytes(),
        DelegationTokenIdentifier::default().into_bytes(),
        NodeTokenIdentifier::default().into_bytes(),
    ]
}

/// What is read must also survive being written and read again.
pub fn run(input: &[u8]) {
    if let Ok(credentials) = Credentials::from_bytes(input) {
        let written = credentials.to_bytes();
        assert_eq!(Credentials::from_bytes(&written).unwrap().to_bytes(), written);
    }
    let from_text = Token::from_url_string(&String::from_utf8_lossy(input));
    for token in [Token::from_bytes(input), from_text].into_iter().flatten() {
        assert_eq!(Token::from_url_string(&token.to_url_string()), Ok(token));
    }
    identifier::<ClientTokenIdentifier>(input);
    identifier::<ContainerTokenIdentifier>(input);
    identifier::<DelegationTokenIdentifier>(input);
    identifier::<MasterTokenIdentifier>(input);
    identifier::<NodeTokenIdentifier>(input);
}

fn identifier<T: TokenIdentifier>(input: &[u8]) {
    if let Ok(identifier) = T::from_bytes(input) {
        assert!(T::from_bytes(&identifier.into_bytes()).is_ok());
    }
}
