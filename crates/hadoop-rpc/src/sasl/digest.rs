//! DIGEST-MD5 (RFC 2831) for tokens: the user name is the identifier in base64, and the password likewise.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use ironwool_kerberos::Protection;
use md5::{Digest, Md5};

use super::digest_layer::{self, CIPHER};
use super::directives::{Directives, quote};
use super::layer::{Layer, PIECE_BYTES, Side};
use super::{ALL_PROTECTIONS, SaslError, agree};
use crate::{Token, secrets_match};

/// Hadoop's realm, which is also its server name.
pub(super) const REALM: &str = "default";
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
    protection: Protection,
    /// The longest wrapped piece that the other side takes. It is in no proof.
    peers_piece_bytes: u32,
}

impl Exchange {
    fn client_proof(&self, password: &str) -> String {
        self.proof(password, "AUTHENTICATE")
    }

    fn server_proof(&self, password: &str) -> String {
        self.proof(password, "")
    }

    fn proof(&self, password: &str, verb: &str) -> String {
        let Self { nonce, client_nonce, uri, protection, .. } = self;
        let no_body = match protection {
            Protection::Authentication => "",
            Protection::Integrity | Protection::Privacy => ":00000000000000000000000000000000",
        };
        let session = hex(&self.session_key(password));
        let (target, qop) = (hex(&Md5::digest(format!("{verb}:{uri}{no_body}"))), qop(*protection));
        hex(&Md5::digest(format!("{session}:{nonce}:{NONCE_COUNT}:{client_nonce}:{qop}:{target}")))
    }

    /// The RFC's H(A1).
    fn session_key(&self, password: &str) -> [u8; 16] {
        let Self { user, realm, nonce, client_nonce, authorization_id, .. } = self;
        let mut session = Md5::new_with_prefix(Md5::digest(format!("{user}:{realm}:{password}")));
        session.update(format!(":{nonce}:{client_nonce}"));
        if let Some(id) = authorization_id {
            session.update(format!(":{id}"));
        }
        session.finalize().into()
    }

    fn layer(&self, password: &str, side: Side) -> Option<Layer> {
        let session = self.session_key(password);
        digest_layer::layer(&session, self.protection, side, self.peers_piece_bytes)
    }
}

/// The RFC's name for a quality of protection.
fn qop(protection: Protection) -> &'static str {
    match protection {
        Protection::Authentication => "auth",
        Protection::Integrity => "auth-int",
        Protection::Privacy => "auth-conf",
    }
}

/// The protections that a message lists. Privacy counts only together with our cipher.
fn protections_in(message: &Directives) -> Vec<Protection> {
    let lists = |list: &str, word: &str| list.split(',').any(|listed| listed.trim() == word);
    let listed = message.get("qop").unwrap_or(qop(Protection::Authentication));
    let has_cipher = lists(message.get("cipher").unwrap_or_default(), CIPHER);
    let is_usable = |it: &Protection| *it != Protection::Privacy || has_cipher;
    ALL_PROTECTIONS.into_iter().filter(|it| lists(listed, qop(*it))).filter(is_usable).collect()
}

fn cipher_for(protections: &[Protection]) -> String {
    match protections.contains(&Protection::Privacy) {
        true => format!(",cipher={}", quote(CIPHER)),
        false => String::new(),
    }
}

fn piece_bytes_in(message: &Directives) -> u32 {
    message.get("maxbuf").and_then(|bytes| bytes.parse().ok()).unwrap_or(PIECE_BYTES)
}

/// The server's opening move.
pub(super) struct Challenge {
    nonce: String,
}

impl Challenge {
    pub(super) fn new() -> Result<Self, SaslError> {
        Ok(Self { nonce: fresh_nonce()? })
    }

    pub(super) fn to_bytes(&self, allowed: &[Protection]) -> Vec<u8> {
        format!(
            r#"realm="{REALM}",nonce="{}",qop="{}",charset=utf-8{},algorithm=md5-sess"#,
            self.nonce,
            Vec::from_iter(allowed.iter().copied().map(qop)).join(","),
            cipher_for(allowed),
        )
        .into()
    }

    pub(super) fn read_response(
        self,
        response: &[u8],
        allowed: &[Protection],
    ) -> Result<Claim, SaslError> {
        let response = Directives::parse(response)?;
        let protection = agree(&protections_in(&response), allowed)?;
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
                protection,
                peers_piece_bytes: piece_bytes_in(&response),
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
    /// Checks the client's proof, and gives the server's own with its layer.
    pub(super) fn check(&self, password: &[u8]) -> Result<(Vec<u8>, Option<Layer>), SaslError> {
        let password = BASE64.encode(password);
        if !secrets_match(self.proof.as_bytes(), self.exchange.client_proof(&password).as_bytes()) {
            return Err(SaslError::new(
                "DIGEST-MD5 authentication failed: the token's password is wrong",
            ));
        }
        let proof = format!("rspauth={}", self.exchange.server_proof(&password));
        Ok((proof.into(), self.exchange.layer(&password, Side::Server)))
    }
}

/// What a server that knows the password will say, and the layer that follows if it does.
pub(super) struct ExpectedProof {
    proof: String,
    layer: Option<Layer>,
}

impl ExpectedProof {
    pub(super) fn check(self, message: &[u8]) -> Result<Option<Layer>, SaslError> {
        let message = Directives::parse(message)?;
        match secrets_match(message.require("rspauth")?.as_bytes(), self.proof.as_bytes()) {
            true => Ok(self.layer),
            false => Err(SaslError::new("the server does not know the token's password")),
        }
    }
}

/// The client's response to a challenge.
pub(super) fn respond(
    token: &Token,
    uri: String,
    challenge: &[u8],
    wanted: &[Protection],
) -> Result<(Vec<u8>, ExpectedProof), SaslError> {
    let challenge = Directives::parse(challenge)?;
    let protection = agree(wanted, &protections_in(&challenge))?;
    let exchange = Exchange {
        user: BASE64.encode(&token.identifier),
        realm: challenge.get("realm").unwrap_or(REALM).to_owned(),
        nonce: challenge.require("nonce")?.to_owned(),
        client_nonce: fresh_nonce()?,
        uri,
        authorization_id: None,
        protection,
        peers_piece_bytes: piece_bytes_in(&challenge),
    };
    let password = BASE64.encode(&token.password);
    let response = format!(
        "charset=utf-8,username={},realm={},nonce={},nc={NONCE_COUNT},cnonce={},\
         digest-uri={},response={},qop={}{}",
        quote(&exchange.user),
        quote(&exchange.realm),
        quote(&exchange.nonce),
        quote(&exchange.client_nonce),
        quote(&exchange.uri),
        exchange.client_proof(&password),
        qop(protection),
        cipher_for(&[protection]),
    );
    let (proof, layer) =
        (exchange.server_proof(&password), exchange.layer(&password, Side::Client));
    Ok((response.into(), ExpectedProof { proof, layer }))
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
mod tests;
