//! DIGEST-MD5 (RFC 2831) for tokens: the user name is the identifier in base64, and the password likewise.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use md5::{Digest, Md5};

use super::SaslError;
use super::directives::{Directives, quote};
use crate::exception::quoted;
use crate::{Token, secrets_match};

/// Hadoop's realm, which is also its server name.
pub(super) const REALM: &str = "default";
/// The quality of protection: the peers are authenticated, and their frames travel as they are.
const PROTECTION: &str = "auth";
/// A nonce serves one authentication.
const NONCE_COUNT: &str = "00000001";

/// What both sides put into their proofs, besides the password.
struct Exchange {
    user: String,
    realm: String,
    nonce: String,
    client_nonce: String,
    uri: String,
    authorization_id: Option<String>,
}

impl Exchange {
    fn client_proof(&self, password: &str) -> String {
        self.proof(password, "AUTHENTICATE")
    }

    fn server_proof(&self, password: &str) -> String {
        self.proof(password, "")
    }

    fn proof(&self, password: &str, verb: &str) -> String {
        let Self { user, realm, nonce, client_nonce, uri, authorization_id } = self;
        let mut session = Md5::new_with_prefix(Md5::digest(format!("{user}:{realm}:{password}")));
        session.update(format!(":{nonce}:{client_nonce}"));
        if let Some(id) = authorization_id {
            session.update(format!(":{id}"));
        }
        let (session, target) =
            (hex(&session.finalize()), hex(&Md5::digest(format!("{verb}:{uri}"))));
        hex(&Md5::digest(format!(
            "{session}:{nonce}:{NONCE_COUNT}:{client_nonce}:{PROTECTION}:{target}"
        )))
    }
}

/// The server's opening move.
pub(super) struct Challenge {
    nonce: String,
}

impl Challenge {
    pub(super) fn new() -> Result<Self, SaslError> {
        Ok(Self { nonce: fresh_nonce()? })
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        format!(
            r#"realm="{REALM}",nonce="{}",qop="{PROTECTION}",charset=utf-8,algorithm=md5-sess"#,
            self.nonce
        )
        .into()
    }

    pub(super) fn read_response(self, response: &[u8]) -> Result<Claim, SaslError> {
        let response = Directives::parse(response)?;
        if let Some(other) = response.get("qop").filter(|protection| *protection != PROTECTION) {
            return Err(SaslError::new(format!(
                "the protection {} is not supported, only auth",
                quoted(other)
            )));
        }
        if response.require("nonce")? != self.nonce || response.require("nc")? != NONCE_COUNT {
            return Err(SaslError::new("the DIGEST-MD5 response belongs to another challenge"));
        }
        let user = response.require("username")?;
        if response.get("authzid").is_some_and(|id| id != user) {
            return Err(SaslError::new("a token cannot act for another identity"));
        }
        Ok(Claim {
            identifier: BASE64
                .decode(user)
                .map_err(|_| SaslError::new("the token identifier is not in base64"))?,
            proof: response.require("response")?.to_owned(),
            exchange: Exchange {
                user: user.to_owned(),
                realm: response.get("realm").unwrap_or_default().to_owned(),
                nonce: self.nonce,
                client_nonce: response.require("cnonce")?.to_owned(),
                uri: response.require("digest-uri")?.to_owned(),
                authorization_id: response.get("authzid").map(str::to_owned),
            },
        })
    }
}

/// A client's claim to hold a token, not yet checked.
pub(super) struct Claim {
    pub(super) identifier: Vec<u8>,
    proof: String,
    exchange: Exchange,
}

impl Claim {
    /// Checks the client's proof, and gives the server's own.
    pub(super) fn check(&self, password: &[u8]) -> Result<Vec<u8>, SaslError> {
        let password = BASE64.encode(password);
        if !secrets_match(self.proof.as_bytes(), self.exchange.client_proof(&password).as_bytes()) {
            return Err(SaslError::new(
                "DIGEST-MD5 authentication failed: the token's password is wrong",
            ));
        }
        Ok(format!("rspauth={}", self.exchange.server_proof(&password)).into())
    }
}

/// What a server that knows the password will say.
pub(super) struct ExpectedProof(String);

impl ExpectedProof {
    pub(super) fn check(&self, message: &[u8]) -> Result<(), SaslError> {
        if secrets_match(
            Directives::parse(message)?.require("rspauth")?.as_bytes(),
            self.0.as_bytes(),
        ) {
            Ok(())
        } else {
            Err(SaslError::new("the server does not know the token's password"))
        }
    }
}

/// The client's response to a challenge.
pub(super) fn respond(
    token: &Token,
    uri: String,
    challenge: &[u8],
) -> Result<(Vec<u8>, ExpectedProof), SaslError> {
    let challenge = Directives::parse(challenge)?;
    let offered = challenge.get("qop").unwrap_or(PROTECTION);
    if !offered.split(',').any(|protection| protection.trim() == PROTECTION) {
        let problem = format!(
            "the server demands the protection {}, and only auth is supported",
            quoted(offered)
        );
        return Err(SaslError::new(problem));
    }
    let exchange = Exchange {
        user: BASE64.encode(&token.identifier),
        realm: challenge.get("realm").unwrap_or(REALM).to_owned(),
        nonce: challenge.require("nonce")?.to_owned(),
        client_nonce: fresh_nonce()?,
        uri,
        authorization_id: None,
    };
    let password = BASE64.encode(&token.password);
    let response = format!(
        "charset=utf-8,username={},realm={},nonce={},nc={NONCE_COUNT},cnonce={},\
         digest-uri={},response={},qop={PROTECTION}",
        quote(&exchange.user),
        quote(&exchange.realm),
        quote(&exchange.nonce),
        quote(&exchange.client_nonce),
        quote(&exchange.uri),
        exchange.client_proof(&password),
    );
    Ok((response.into(), ExpectedProof(exchange.server_proof(&password))))
}

fn fresh_nonce() -> Result<String, SaslError> {
    let mut nonce = [0; 24];
    getrandom::fill(&mut nonce)
        .map_err(|error| SaslError::new(format!("no random bytes for a nonce: {error}")))?;
    Ok(BASE64.encode(nonce))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn token() -> Token {
        Token { identifier: b"who".to_vec(), password: b"secret".to_vec(), ..Token::default() }
    }

    fn seeded() -> ProptestConfig {
        ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        }
    }

    fn answer(challenge: &Challenge) -> (Vec<u8>, ExpectedProof) {
        respond(&token(), "/default".into(), &challenge.to_bytes()).unwrap()
    }

    #[test]
    fn proofs_are_those_of_the_example_in_rfc_2831() {
        let exchange = Exchange {
            user: "chris".into(),
            realm: "elwood.innosoft.com".into(),
            nonce: "OA6MG9tEQGm2hh".into(),
            client_nonce: "OA6MHXh6VqTrRk".into(),
            uri: "imap/elwood.innosoft.com".into(),
            authorization_id: None,
        };
        assert_eq!(exchange.client_proof("secret"), "d388dad90d4bbd760a152321f2143af7");
        assert_eq!(exchange.server_proof("secret"), "ea40f60335c427b5527b84dbabcdfffd");
    }

    #[test]
    fn a_response_is_no_good_for_another_challenge() {
        let (response, _) = answer(&Challenge::new().unwrap());
        let refusal = Challenge::new().unwrap().read_response(&response).err().unwrap();
        assert!(refusal.0.contains("another challenge"), "{refusal}");
    }

    #[test]
    fn the_client_accepts_only_the_proof_of_a_server_that_knows_the_password() {
        let challenge = Challenge::new().unwrap();
        let (response, expected) = answer(&challenge);
        let claim = challenge.read_response(&response).unwrap();
        assert_eq!(expected.check(&claim.check(b"secret").unwrap()), Ok(()));
        assert!(
            expected
                .check(format!("rspauth={}", claim.exchange.server_proof("guess")).as_bytes())
                .is_err()
        );
        assert!(expected.check(b"").is_err());
    }

    #[test]
    fn stronger_protection_is_refused_by_name_on_both_sides() {
        let by_client =
            respond(&token(), String::new(), br#"nonce="n",qop="auth-conf""#).err().unwrap();
        let by_server = Challenge::new().unwrap().read_response(b"qop=auth-conf").err().unwrap();
        assert!(by_client.0.contains("auth-conf") && by_server.0.contains("auth-conf"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_damaged_message_panics_neither_side_nor_passes_with_a_wrong_password(
            changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 0..4),
        ) {
            let challenge = Challenge { nonce: "n".into() };
            let (mut response, expected) = answer(&challenge);
            for (place, byte) in changes {
                *place.get_mut(&mut response) = byte;
            }
            let _ = respond(&token(), String::new(), &response);
            prop_assert!(expected.check(&response).is_err());
            prop_assert!(challenge.read_response(&response).and_then(|claim| claim.check(b"other")).is_err());
        }
    }
}
