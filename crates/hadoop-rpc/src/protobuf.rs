//! The protobuf engine: a call is a header that names the method, then one message; its response is one message.

mod parts;

use std::fmt::Display;

pub use bytes::Bytes;
use prost::Message;

use crate::frame::take_message;
use crate::headers::MethodHeader;
use crate::protocol::{Engine, Method};
use crate::{CallError, Client, RemoteException, class};

/// Declares a protobuf protocol, and makes a typed client and a service trait for it.
///
/// A request or response is a prost message, or a plain type `T as M` that travels as the message `M`. That needs
/// `M: From<T>` and `T: TryFrom<M>` with an error that displays. A request that does not convert is answered with an
/// `IllegalArgumentException`, and a response that does not is a [`CallError::BadResponse`].
///
/// A method marked `idempotent` is sent again when the outcome of a call is unknown.
///
/// ```
/// #[derive(prost::Message)]
/// struct Count {
///     #[prost(int64, required, tag = "1")]
///     value: i64,
/// }
///
/// impl From<u32> for Count {
///     fn from(value: u32) -> Self {
///         Self { value: value.into() }
///     }
/// }
///
/// impl TryFrom<Count> for u32 {
///     type Error = std::num::TryFromIntError;
///     fn try_from(count: Count) -> Result<u32, Self::Error> {
///         count.value.try_into()
///     }
/// }
///
/// ironwool_hadoop_rpc::protocol! {
///     /// Keeps a total.
///     pub protocol("example.CounterPB", version = 1) {
///         client CounterClient;
///         service Counter;
///         /// Adds to the total.
///         add = "add"(u32 as Count) -> ();
///         /// Tells the total.
///         total = "getTotal"(()) -> u32 as Count, idempotent;
///     }
/// }
///
/// async fn add_one(counter: &CounterClient) -> Result<u32, ironwool_hadoop_rpc::CallError> {
///     counter.add(1).await?;
///     counter.total(()).await
/// }
/// ```
#[macro_export]
macro_rules! protocol {
    (
        $(#[$attribute:meta])*
        $visibility:vis protocol($protocol:literal, version = $version:literal) {
            client $client:ident;
            service $service:ident;
            $(
                $(#[$method_attribute:meta])*
                $method:ident = $name:literal($request:ty $(as $request_wire:ty)?)
                    -> $response:ty $(as $response_wire:ty)? $(, $flag:ident)?;
            )*
        }
    ) => {
        $crate::__declare!(client $(#[$attribute])* $visibility $client $protocol $version);

        impl $client {
            $(
                $(#[$method_attribute])*
                $visibility async fn $method(
                    &self,
                    request: $request,
                ) -> ::core::result::Result<$response, $crate::CallError> {
                    // Like the service's two, these are compiled here once, and not by each user.
                    #[inline(never)]
                    fn encode(method: $crate::__private::Method, request: $request) -> ::std::vec::Vec<u8> {
                        let message: $crate::__declare!(wire $request $(, $request_wire)?) = ::core::convert::From::from(request);
                        $crate::__private::protobuf::encode_call(method, message)
                    }
                    #[inline(never)]
                    fn decode(body: $crate::__private::protobuf::Bytes) -> ::core::result::Result<$response, ::std::string::String> {
                        $crate::__private::protobuf::decode::<$crate::__declare!(wire $response $(, $response_wire)?), _>(body)
                    }
                    let method = $crate::__declare!(method $name $($flag)?);
                    $crate::__private::protobuf::call(&self.rpc, method, encode(method, request), decode).await
                }
            )*
        }

        $(#[$attribute])*
        $visibility trait $service: ::core::marker::Send + ::core::marker::Sync + 'static {
            $(
                $(#[$method_attribute])*
                fn $method(
                    &self,
                    caller: &$crate::Caller,
                    request: $request,
                ) -> impl ::core::future::Future<Output = ::core::result::Result<$response, $crate::RemoteException>>
                    + ::core::marker::Send;
            )*

            $crate::__declare!(undeclared $protocol);

            /// Makes the service ready to be mounted on a server.
            fn into_protocol(self: ::std::sync::Arc<Self>) -> $crate::Protocol
            where
                Self: ::core::marker::Sized,
            {
                use $crate::__private::{Engine, mount, protobuf};
                mount(Engine::Protobuf, $protocol, $version, &[$($name),*], move |method, body, caller| {
                    let service = ::std::sync::Arc::clone(&self);
                    match method {
                        $($name => ::std::boxed::Box::pin(async move {
                            #[inline(never)]
                            fn decode(body: protobuf::Bytes) -> ::core::result::Result<$request, $crate::RemoteException> {
                                protobuf::decode_request::<$crate::__declare!(wire $request $(, $request_wire)?), _>($name, body)
                            }
                            #[inline(never)]
                            fn encode(response: $response) -> ::std::vec::Vec<u8> {
                                protobuf::encode_response::<$crate::__declare!(wire $response $(, $response_wire)?), _>(response)
                            }
                            $service::$method(&*service, &caller, decode(body)?).await.map(encode)
                        }),)*
                        _ => {
                            let method = method.to_owned();
                            ::std::boxed::Box::pin(async move {
                                ::core::result::Result::Err($service::undeclared_method(&*service, &caller, &method))
                            })
                        }
                    }
                })
            }
        }
    };
}

/// Makes one call, and converts its response.
pub async fn call<T>(
    client: &Client,
    method: Method,
    body: Vec<u8>,
    decode: fn(Bytes) -> Result<T, String>,
) -> Result<T, CallError> {
    client.call(Engine::Protobuf, method, &body, decode).await
}

/// The header that names the method, and the request.
pub fn encode_call(method: Method, request: impl Message) -> Vec<u8> {
    const MAX_DELIMITER_BYTES: usize = 10;
    let header = MethodHeader {
        method: Bytes::from_static(method.name.as_bytes()),
        protocol: Bytes::from_static(method.protocol.as_bytes()),
        version: method.version,
    };
    let mut body =
        Vec::with_capacity(header.encoded_len() + request.encoded_len() + 2 * MAX_DELIMITER_BYTES);
    header.encode_length_delimited(&mut body).expect("a vector grows as needed");
    request.encode_length_delimited(&mut body).expect("a vector grows as needed");
    body
}

/// Decodes and converts one message.
pub fn decode<M: Message + Default, T: TryFrom<M, Error: Display>>(
    mut body: Bytes,
) -> Result<T, String> {
    let message: M = take_message(&mut body).map_err(|error| error.to_string())?;
    T::try_from(message).map_err(|error| error.to_string())
}

/// Decodes and converts the request of `method`.
pub fn decode_request<M, T>(method: &str, body: Bytes) -> Result<T, RemoteException>
where
    M: Message + Default,
    T: TryFrom<M, Error: Display>,
{
    let refuse = |cause| {
        RemoteException::new(class::ILLEGAL_ARGUMENT, format!("bad request to {method}: {cause}"))
    };
    if parts::has_too_many(&body) {
        return Err(refuse(format!("it has more than {} parts", parts::MAX_PARTS)));
    }
    decode::<M, T>(body).map_err(refuse)
}

/// Converts and encodes a response.
pub fn encode_response<M: Message + From<T>, T>(response: T) -> Vec<u8> {
    M::from(response).encode_length_delimited_to_vec()
}
