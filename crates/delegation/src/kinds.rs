//! The kinds of token whose issuers can be called, and what their identifiers say.

use ironwool_hadoop_rpc::writable::Reader;
use ironwool_hadoop_rpc::{DecodeError, Token};
use ironwool_model::{DelegationTokenIdentifier, Timestamp};
use ironwool_wire::{DELEGATION_TOKEN_KIND, TokenIdentifier};

/// A kind of delegation token that can be renewed and cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A NameNode's.
    Hdfs,
    /// A NameNode's, for HTTP.
    WebHdfs,
    /// A NameNode's, for HTTPS.
    SecureWebHdfs,
    /// That of Hadoop's key server.
    Keys,
    /// That of MapReduce's history server.
    JobHistory,
    /// A ResourceManager's.
    ResourceManager,
    /// A timeline server's.
    Timeline,
}

/// What a token's identifier claims. Only its issuer can tell whether that is true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Terms {
    /// Who may renew it. Empty if nobody may.
    pub renewer: String,
    /// The time past which no renewal extends it.
    pub maximum_expiry: Timestamp,
}

impl Kind {
    const ALL: [Self; 7] = [
        Self::Hdfs,
        Self::WebHdfs,
        Self::SecureWebHdfs,
        Self::Keys,
        Self::JobHistory,
        Self::ResourceManager,
        Self::Timeline,
    ];

    /// `None` for the others, such as HBase's and Hive's.
    pub fn of(token: &Token) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == token.kind)
    }

    /// As tokens spell it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Hdfs => "HDFS_DELEGATION_TOKEN",
            Self::WebHdfs => "WEBHDFS delegation",
            Self::SecureWebHdfs => "SWEBHDFS delegation",
            Self::Keys => "kms-dt",
            Self::JobHistory => "MR_DELEGATION_TOKEN",
            Self::ResourceManager => DELEGATION_TOKEN_KIND,
            Self::Timeline => "TIMELINE_DELEGATION_TOKEN",
        }
    }

    /// `None` if the bytes are no identifier of this kind.
    pub fn terms(self, identifier: &[u8]) -> Option<Terms> {
        if !matches!(self, Self::ResourceManager | Self::Timeline) {
            return writable_terms(identifier).ok();
        }
        let DelegationTokenIdentifier { renewer, maximum_expiry, .. } =
            DelegationTokenIdentifier::from_bytes(identifier).ok()?;
        Some(Terms { renewer, maximum_expiry })
    }
}

fn writable_terms(identifier: &[u8]) -> Result<Terms, DecodeError> {
    let fields = identifier.strip_prefix(&[0]).ok_or(DecodeError::new("an unknown version"))?;
    let mut reader = Reader::new(fields);
    let (_owner, renewer, _real_user) = (reader.text()?, reader.text()?, reader.text()?);
    let (_issued, maximum_expiry) = (reader.vlong()?, Timestamp(reader.vlong()?));
    Ok(Terms { renewer: renewer.to_owned(), maximum_expiry })
}
