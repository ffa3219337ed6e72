//! The constants and protobuf messages of version 9 of the RPC layer. Names never travel; numbers and types do.
//!
//! Fields that we neither send nor read (tracing, caller context, HDFS state ids) are left out, and skipped on input.

use bytes::Bytes;
use prost::{Enumeration, Message};

/// A connection opens with these four bytes, then a version, a service class and an authentication protocol.
pub(crate) const MAGIC: [u8; 4] = *b"hrpc";
pub(crate) const VERSION: u8 = 9;
pub(crate) const AUTHENTICATION_NONE: u8 = 0;
pub(crate) const AUTHENTICATION_SASL: u8 = (-33_i8).cast_unsigned();

/// Negative call ids mark the frames that are not calls.
pub(crate) mod call_id {
    pub(crate) const NONE: i32 = -1;
    pub(crate) const CONTEXT: i32 = -3;
    pub(crate) const PING: i32 = -4;
    pub(crate) const SASL: i32 = -33;
}

/// The only operation that Hadoop implements: the frame holds a whole call.
pub(crate) const WHOLE_CALL: i32 = 0;
/// The retry count of frames that are not calls.
pub(crate) const NO_RETRY_COUNT: i32 = -1;

/// Opens every frame from a client.
#[derive(Message)]
pub(crate) struct RequestHeader {
    #[prost(int32, optional, tag = "1")]
    pub(crate) engine: Option<i32>,
    #[prost(int32, optional, tag = "2")]
    pub(crate) operation: Option<i32>,
    #[prost(sint32, required, tag = "3")]
    pub(crate) call_id: i32,
    #[prost(bytes = "bytes", required, tag = "4")]
    pub(crate) client_id: Bytes,
    #[prost(sint32, optional, tag = "5")]
    pub(crate) retry_count: Option<i32>,
}

impl RequestHeader {
    /// The header of a frame that is not a call.
    pub(crate) fn control(call_id: i32, client_id: Bytes) -> Self {
        Self {
            engine: Some(crate::protocol::Engine::Protobuf as i32),
            operation: Some(WHOLE_CALL),
            call_id,
            client_id,
            retry_count: Some(NO_RETRY_COUNT),
        }
    }
}

/// Opens every frame from a server.
#[derive(Message)]
pub(crate) struct ResponseHeader {
    /// Unsigned here, though signed in the request.
    #[prost(uint32, required, tag = "1")]
    pub(crate) call_id: u32,
    #[prost(enumeration = "Status", required, tag = "2")]
    pub(crate) status: i32,
    #[prost(uint32, optional, tag = "3")]
    pub(crate) server_version: Option<u32>,
    #[prost(string, optional, tag = "4")]
    pub(crate) exception_class: Option<String>,
    #[prost(string, optional, tag = "5")]
    pub(crate) exception_message: Option<String>,
    #[prost(enumeration = "ErrorCode", optional, tag = "6")]
    pub(crate) error_code: Option<i32>,
    #[prost(bytes = "bytes", optional, tag = "7")]
    pub(crate) client_id: Option<Bytes>,
    #[prost(sint32, optional, tag = "8")]
    pub(crate) retry_count: Option<i32>,
}

impl ResponseHeader {
    pub(crate) fn success(call_id: i32) -> Self {
        Self {
            call_id: call_id.cast_unsigned(),
            status: Status::Success.into(),
            server_version: Some(VERSION.into()),
            ..Self::default()
        }
    }

    pub(crate) fn failed(
        self,
        status: Status,
        code: ErrorCode,
        exception: crate::RemoteException,
    ) -> Self {
        Self {
            status: status.into(),
            error_code: Some(code.into()),
            exception_class: Some(exception.class),
            exception_message: Some(exception.message),
            ..self
        }
    }

    pub(crate) fn into_exception(self) -> crate::RemoteException {
        let class = self.exception_class.unwrap_or_else(|| crate::class::IO.to_owned());
        crate::RemoteException::new(class, self.exception_message.unwrap_or_default())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(crate) enum Status {
    Success = 0,
    /// The call failed.
    Error = 1,
    /// The connection failed.
    Fatal = 2,
}

/// Codes under ten go with [`Status::Error`], the others with [`Status::Fatal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(crate) enum ErrorCode {
    Application = 1,
    NoSuchMethod = 2,
    NoSuchProtocol = 3,
    RpcServer = 4,
    ProtocolVersionMismatch = 6,
    InvalidHeader = 12,
    UnreadableRequest = 13,
    RpcVersionMismatch = 14,
    Unauthorized = 15,
}

/// Sent once, after authentication and before the first call.
#[derive(Message)]
pub(crate) struct ConnectionContext {
    #[prost(message, optional, tag = "2")]
    pub(crate) users: Option<Users>,
    #[prost(string, optional, tag = "3")]
    pub(crate) protocol: Option<String>,
}

#[derive(Message)]
pub(crate) struct Users {
    #[prost(string, optional, tag = "1")]
    pub(crate) effective: Option<String>,
    #[prost(string, optional, tag = "2")]
    pub(crate) real: Option<String>,
}

/// Names the method of a protobuf call. The names are strings, kept as bytes to spare each call two allocations.
#[derive(Message)]
pub(crate) struct MethodHeader {
    #[prost(bytes = "bytes", required, tag = "1")]
    pub(crate) method: Bytes,
    #[prost(bytes = "bytes", required, tag = "2")]
    pub(crate) protocol: Bytes,
    #[prost(uint64, required, tag = "3")]
    pub(crate) version: u64,
}

/// One step of authentication, in either direction.
#[derive(Message)]
pub(crate) struct SaslMessage {
    #[prost(enumeration = "SaslState", required, tag = "2")]
    pub(crate) state: i32,
    #[prost(bytes = "vec", optional, tag = "3")]
    pub(crate) token: Option<Vec<u8>>,
    #[prost(message, repeated, tag = "4")]
    pub(crate) offers: Vec<SaslOffer>,
}

impl SaslMessage {
    pub(crate) fn new(state: SaslState, token: Option<Vec<u8>>) -> Self {
        Self { state: state.into(), token, offers: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
pub(crate) enum SaslState {
    Success = 0,
    Negotiate = 1,
    Initiate = 2,
    Challenge = 3,
    Response = 4,
    Wrap = 5,
}

/// A way to authenticate. The server lists them, and the client repeats its choice without the challenge.
#[derive(Message)]
pub(crate) struct SaslOffer {
    #[prost(string, required, tag = "1")]
    pub(crate) method: String,
    #[prost(string, required, tag = "2")]
    pub(crate) mechanism: String,
    #[prost(string, optional, tag = "3")]
    pub(crate) protocol: Option<String>,
    #[prost(string, optional, tag = "4")]
    pub(crate) server_id: Option<String>,
    #[prost(bytes = "vec", optional, tag = "5")]
    pub(crate) challenge: Option<Vec<u8>>,
}
