//! The three calls for tokens, which have the same messages in every protocol that has them.

use ironwool_hadoop_rpc::{Token, TokenMessage};
use prost::Message;

#[derive(Message)]
#[prost(skip_debug)]
pub(crate) struct AboutToken {
    #[prost(message, optional, tag = "1")]
    token: Option<TokenMessage>,
}

#[derive(Message)]
pub(crate) struct TokenRequest {
    #[prost(string, required, tag = "1")]
    pub(crate) renewer: String,
}

#[derive(Message)]
pub(crate) struct Expiry {
    #[prost(uint64, required, tag = "1")]
    pub(crate) milliseconds: u64,
}

impl From<Option<Token>> for AboutToken {
    fn from(token: Option<Token>) -> Self {
        Self { token: token.map(Into::into) }
    }
}

impl From<AboutToken> for Option<Token> {
    fn from(about: AboutToken) -> Self {
        about.token.map(Into::into)
    }
}

ironwool_hadoop_rpc::protocol! {
    /// A NameNode's.
    pub(crate) protocol("org.apache.hadoop.hdfs.protocol.ClientProtocol", version = 1) {
        client NameNodeClient;
        service NameNodeService;

        /// A NameNode without security gives none.
        token = "getDelegationToken"(TokenRequest) -> Option<Token> as AboutToken, idempotent;
        renew = "renewDelegationToken"(Option<Token> as AboutToken) -> Expiry, idempotent;
        cancel = "cancelDelegationToken"(Option<Token> as AboutToken) -> (), idempotent;
    }
}

ironwool_hadoop_rpc::protocol! {
    /// That of MapReduce's history server.
    pub(crate) protocol("org.apache.hadoop.mapreduce.v2.api.HSClientProtocolPB", version = 1) {
        client HistoryClient;
        service HistoryService;

        renew = "renewDelegationToken"(Option<Token> as AboutToken) -> Expiry, idempotent;
        cancel = "cancelDelegationToken"(Option<Token> as AboutToken) -> (), idempotent;
    }
}
