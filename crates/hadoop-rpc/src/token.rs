//! Tokens: an identifier that says who holds it, and a password that only its issuer can derive from the identifier.

use std::fmt;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ctutils::CtEq;
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;

use crate::RemoteException;
use crate::writable::{DecodeError, Reader, Writer};

/// A Hadoop token. Its password never shows in debug output.
#[derive(Clone, Default, Eq)]
pub struct Token {
    /// What the issuer says about the holder, in a form that depends on `kind`.
    pub identifier: Vec<u8>,
    /// The secret that proves the identifier.
    pub password: Vec<u8>,
    /// The sort of token, such as `HDFS_DELEGATION_TOKEN`.
    pub kind: String,
    /// Where the token is good, most often as `address:port`.
    pub service: String,
}

impl Token {
    /// The token as a Writable.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = Writer::default();
        self.write(&mut writer);
        writer.into_bytes()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gives.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let mut reader = Reader::new(bytes);
        let token = Self::read(&mut reader)?;
        reader.finish()?;
        Ok(token)
    }

    /// The form that travels in URLs and HTTP headers. It holds the password.
    pub fn to_url_string(&self) -> String {
        URL_SAFE_NO_PAD.encode(self.to_bytes())
    }

    /// Reads what [`to_url_string`](Self::to_url_string) gives. Like Hadoop, it takes padding and either alphabet.
    pub fn from_url_string(text: &str) -> Result<Self, DecodeError> {
        let text = text.trim().trim_end_matches('=').replace('+', "-").replace('/', "_");
        let bytes = URL_SAFE_NO_PAD
            .decode(text)
            .map_err(|_| DecodeError::new("the token is not in base64"))?;
        Self::from_bytes(&bytes)
    }

    pub(crate) fn write(&self, writer: &mut Writer) {
        writer.bytes(&self.identifier).bytes(&self.password).text(&self.kind).text(&self.service);
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self {
            identifier: reader.bytes()?.to_vec(),
            password: reader.bytes()?.to_vec(),
            kind: reader.text()?.to_owned(),
            service: reader.text()?.to_owned(),
        })
    }
}

impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        (&self.identifier, &self.kind, &self.service)
            == (&other.identifier, &other.kind, &other.service)
            && secrets_match(&self.password, &other.password)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Token")
            .field("kind", &self.kind)
            .field("service", &self.service)
            .finish_non_exhaustive()
    }
}

/// The password of the token with this identifier under a master key: its HmacSHA1.
pub fn token_password(key: &[u8], identifier: &[u8]) -> Vec<u8> {
    let mac = Hmac::<Sha1>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(identifier).finalize().into_bytes().to_vec()
}

/// Compares secrets in a time that depends on their lengths alone.
pub fn secrets_match(left: &[u8], right: &[u8]) -> bool {
    left.len() == right.len() && left.ct_eq(right).into()
}

/// What a server knows about a token that it would accept.
#[derive(Clone)]
pub struct TokenOwner {
    /// The password that the client must prove it knows.
    pub password: Vec<u8>,
    /// Becomes [`Caller::user`](crate::Caller::user).
    pub user: String,
    /// Becomes [`Caller::real_user`](crate::Caller::real_user).
    pub real_user: Option<String>,
}

impl fmt::Debug for TokenOwner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("TokenOwner");
        fields.field("user", &self.user).field("real_user", &self.real_user).finish_non_exhaustive()
    }
}

/// Tells a server the passwords of the tokens that it accepts.
pub trait TokenVerifier: Send + Sync + 'static {
    /// Looks up an identifier, once for each connection. The peer has proved nothing yet, so change nothing here.
    ///
    /// The client sees the exception: [`RemoteException::invalid_token`] as a rule, or
    /// [`RemoteException::standby`] or [`RemoteException::retriable`] to have it try elsewhere or again.
    fn verify(
        &self,
        identifier: &[u8],
    ) -> impl Future<Output = Result<TokenOwner, RemoteException>> + Send;
}

impl<T: TokenVerifier> TokenVerifier for Arc<T> {
    fn verify(
        &self,
        identifier: &[u8],
    ) -> impl Future<Output = Result<TokenOwner, RemoteException>> + Send {
        T::verify(self, identifier)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_the_hmac_sha1_of_rfc_2202() {
        let password = token_password(b"Jefe", b"what do ya want for nothing?");
        let hex: String = password.iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(hex, "effcdf6ae5eb2fa2d27416d5f184df9c259a7c79");
    }

    #[test]
    fn secrets_match_only_when_equal() {
        assert!(secrets_match(b"abc", b"abc"));
        assert!(!secrets_match(b"abc", b"abd"));
        assert!(!secrets_match(b"abc", b"ab"));
    }

    #[test]
    fn the_url_form_is_read_in_either_alphabet() {
        let token = Token {
            identifier: vec![0xff; 4],
            password: vec![0xfb],
            kind: "K".into(),
            service: "s".into(),
        };
        assert_eq!(token.to_url_string(), "BP____8B-wFLAXM");
        assert_eq!(Token::from_url_string("BP____8B-wFLAXM").unwrap(), token);
        assert_eq!(Token::from_url_string("BP////8B+wFLAXM=\n").unwrap(), token);
        assert!(Token::from_url_string("BP____8B").is_err());
    }
}
