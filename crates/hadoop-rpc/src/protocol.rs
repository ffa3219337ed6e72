//! What both engines share: a method as the client names it, and a protocol as the server mounts it.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;

use crate::exception::quoted;
use crate::{Caller, Client, RemoteException, class};

/// How arguments and results are serialized. The numbers travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// `WritableRpcEngine`.
    Writable = 1,
    /// `ProtobufRpcEngine` and `ProtobufRpcEngine2`.
    Protobuf = 2,
}

/// A method, as a typed client calls it.
#[derive(Clone, Copy, Debug)]
pub struct Method {
    /// The protocol's Java name.
    pub protocol: &'static str,
    /// The protocol's version.
    pub version: u64,
    /// The method's Java name.
    pub name: &'static str,
    /// Whether running it twice does no harm.
    pub idempotent: bool,
}

/// A running handler, which yields the encoded response.
pub(crate) type Answer = Pin<Box<dyn Future<Output = Result<Vec<u8>, RemoteException>> + Send>>;

type Dispatch = dyn Fn(&str, Bytes, Arc<Caller>) -> Answer + Send + Sync;

/// A service that is ready for [`ServerBuilder::protocol`](crate::ServerBuilder::protocol). A service trait's
/// `into_protocol` makes one.
pub struct Protocol {
    pub(crate) engine: Engine,
    pub(crate) name: &'static str,
    pub(crate) version: u64,
    pub(crate) methods: &'static [&'static str],
    pub(crate) dispatch: Box<Dispatch>,
}

impl fmt::Debug for Protocol {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Protocol({}, version {}, {:?})", self.name, self.version, self.engine)
    }
}

/// `dispatch` takes a method's name and its encoded request. It leaves all of the service's code to the future that
/// it returns, where the server catches panics.
pub fn mount(
    engine: Engine,
    name: &'static str,
    version: u64,
    methods: &'static [&'static str],
    dispatch: impl Fn(&str, Bytes, Arc<Caller>) -> Answer + Send + Sync + 'static,
) -> Protocol {
    Protocol { engine, name, version, methods, dispatch: Box::new(dispatch) }
}

/// Tells a client which protocol to name when it connects, unless it knows one already.
pub fn introduce(client: &Client, protocol: &'static str) {
    client.introduce(protocol);
}

/// The default answer to a method that a protocol does not declare.
pub fn no_such_method(protocol: &str, method: &str) -> RemoteException {
    RemoteException::new(
        class::NO_SUCH_METHOD,
        format!("{protocol} has no method {}", quoted(method)),
    )
}

/// The items that [`protocol!`](crate::protocol) and [`writable_protocol!`](crate::writable_protocol) have in common.
#[doc(hidden)]
#[macro_export]
macro_rules! __declare {
    (client $(#[$attribute:meta])* $visibility:vis $client:ident $protocol:literal $version:literal) => {
        $(#[$attribute])*
        #[derive(Clone, Debug)]
        $visibility struct $client {
            rpc: $crate::Client,
        }

        impl $client {
            /// The protocol's Java name.
            $visibility const PROTOCOL_NAME: &'static str = $protocol;
            /// The protocol's version.
            $visibility const PROTOCOL_VERSION: u64 = $version;

            /// Calls this protocol through `rpc`, which other protocols may share.
            $visibility fn new(rpc: $crate::Client) -> Self {
                $crate::__private::introduce(&rpc, $protocol);
                Self { rpc }
            }

            /// The client that carries the calls.
            $visibility fn rpc(&self) -> &$crate::Client {
                &self.rpc
            }
        }
    };
    (undeclared $protocol:literal) => {
        /// The answer to a call of a method that the protocol does not declare.
        fn undeclared_method(&self, _caller: &$crate::Caller, method: &str) -> $crate::RemoteException {
            $crate::__private::no_such_method($protocol, method)
        }
    };
    (method $name:literal $($flag:ident)?) => {
        $crate::__private::Method {
            protocol: Self::PROTOCOL_NAME,
            version: Self::PROTOCOL_VERSION,
            name: $name,
            idempotent: $crate::__declare!(flag $($flag)?),
        }
    };
    (flag) => { false };
    (flag idempotent) => { true };
    (wire $plain:ty) => { $plain };
    (wire $plain:ty, $wire:ty) => { $wire };
}
