//! Credentials files: tokens and secret keys by alias, as in `HADOOP_TOKEN_FILE_LOCATION`.

use std::fmt;

use indexmap::IndexMap;
use prost::Message;

use crate::Token;
use crate::writable::{DecodeError, Reader, Writer};

const MAGIC: &[u8; 4] = b"HDTS";
const WRITABLE_FORMAT: u8 = 0;
const PROTOBUF_FORMAT: u8 = 1;
/// Empty entries take seventy times their size once decoded, and peers send credentials.
const MAX_PROTOBUF_BYTES: usize = 2 << 20;

/// Tokens and secret keys, each under an alias, in the order in which they were added or read.
#[derive(Clone, Default)]
pub struct Credentials {
    tokens: IndexMap<String, Token>,
    secrets: IndexMap<String, Vec<u8>>,
}

impl Credentials {
    /// Reads a credentials file in the Writable format, or one of up to 2 MiB in the protobuf format. Like Hadoop, it
    /// ignores what follows the last entry: Java programs often send a buffer's whole backing array.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let Some([format, entries @ ..]) = bytes.strip_prefix(MAGIC) else {
            return Err(DecodeError::new("credentials must begin with HDTS and a format number"));
        };
        match *format {
            WRITABLE_FORMAT => Self::from_writable(entries),
            PROTOBUF_FORMAT => Self::from_protobuf(entries),
            other => {
                Err(DecodeError::new(format!("credentials are in the unknown format {other}")))
            }
        }
    }

    /// As [`Self::from_bytes`], but no bytes at all are no credentials, as in a launch context.
    pub fn from_optional_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        if bytes.is_empty() { Ok(Self::default()) } else { Self::from_bytes(bytes) }
    }

    /// A credentials file in the Writable format, which every version of Hadoop reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = Writer::default();
        writer.raw(MAGIC).raw(&[WRITABLE_FORMAT]).length(self.tokens.len());
        for (alias, token) in &self.tokens {
            token.write(writer.text(alias));
        }
        writer.length(self.secrets.len());
        for (alias, secret) in &self.secrets {
            writer.text(alias).bytes(secret);
        }
        writer.into_bytes()
    }

    /// Adds a token, or replaces the one with this alias in its place.
    pub fn add_token(&mut self, alias: impl Into<String>, token: Token) {
        self.tokens.insert(alias.into(), token);
    }

    /// Keeps the tokens for which `keep`, given the alias and the token, is true.
    pub fn retain_tokens(&mut self, mut keep: impl FnMut(&str, &Token) -> bool) {
        self.tokens.retain(|alias, token| keep(alias, token));
    }

    /// The token with this alias.
    pub fn token(&self, alias: &str) -> Option<&Token> {
        self.tokens.get(alias)
    }

    /// The first token of this kind.
    pub fn token_of_kind(&self, kind: &str) -> Option<&Token> {
        self.tokens.values().find(|token| token.kind == kind)
    }

    /// Every token with its alias.
    pub fn tokens(&self) -> impl ExactSizeIterator<Item = (&str, &Token)> {
        self.tokens.iter().map(|(alias, token)| (alias.as_str(), token))
    }

    /// Adds a secret key, or replaces the one with this alias in its place.
    pub fn add_secret(&mut self, alias: impl Into<String>, secret: Vec<u8>) {
        self.secrets.insert(alias.into(), secret);
    }

    /// The secret key with this alias.
    pub fn secret(&self, alias: &str) -> Option<&[u8]> {
        self.secrets.get(alias).map(Vec::as_slice)
    }

    /// Every secret key with its alias.
    pub fn secrets(&self) -> impl ExactSizeIterator<Item = (&str, &[u8])> {
        self.secrets.iter().map(|(alias, secret)| (alias.as_str(), secret.as_slice()))
    }

    fn from_writable(bytes: &[u8]) -> Result<Self, DecodeError> {
        let mut reader = Reader::new(bytes);
        let mut credentials = Self::default();
        for _ in 0..reader.length()? {
            credentials.add_token(reader.text()?, Token::read(&mut reader)?);
        }
        for _ in 0..reader.length()? {
            credentials.add_secret(reader.text()?, reader.bytes()?.to_vec());
        }
        Ok(credentials)
    }

    fn from_protobuf(bytes: &[u8]) -> Result<Self, DecodeError> {
        if prost::decode_length_delimiter(bytes).is_ok_and(|length| length > MAX_PROTOBUF_BYTES) {
            return Err(DecodeError::new(format!(
                "protobuf credentials are over {MAX_PROTOBUF_BYTES} bytes"
            )));
        }
        let stored = Stored::decode_length_delimited(bytes)
            .map_err(|error| DecodeError::new(error.to_string()))?;
        let mut credentials = Self::default();
        for entry in stored.tokens {
            credentials.add_token(entry.alias, entry.token.unwrap_or_default().into());
        }
        for entry in stored.secrets {
            credentials.add_secret(entry.alias, entry.secret.unwrap_or_default());
        }
        Ok(credentials)
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Credentials");
        fields.field("tokens", &self.tokens).field("secrets", &self.secrets.keys()).finish()
    }
}

#[derive(Message)]
#[prost(skip_debug)]
struct Stored {
    #[prost(message, repeated, tag = "1")]
    tokens: Vec<StoredEntry>,
    #[prost(message, repeated, tag = "2")]
    secrets: Vec<StoredEntry>,
}

#[derive(Message)]
#[prost(skip_debug)]
struct StoredEntry {
    #[prost(string, required, tag = "1")]
    alias: String,
    #[prost(message, optional, tag = "2")]
    token: Option<TokenMessage>,
    #[prost(bytes = "vec", optional, tag = "3")]
    secret: Option<Vec<u8>>,
}

/// A [`Token`] as a field of a protobuf message.
#[derive(Message)]
#[prost(skip_debug)]
pub struct TokenMessage {
    #[prost(bytes = "vec", required, tag = "1")]
    identifier: Vec<u8>,
    #[prost(bytes = "vec", required, tag = "2")]
    password: Vec<u8>,
    #[prost(string, required, tag = "3")]
    kind: String,
    #[prost(string, required, tag = "4")]
    service: String,
}

impl From<Token> for TokenMessage {
    fn from(Token { identifier, password, kind, service }: Token) -> Self {
        Self { identifier, password, kind, service }
    }
}

impl From<TokenMessage> for Token {
    fn from(TokenMessage { identifier, password, kind, service }: TokenMessage) -> Self {
        Self { identifier, password, kind, service }
    }
}
