//! The Writable engine: a call is an `Invocation`, which names the method and lists its arguments as objects; its
//! response is one object.

use bytes::Bytes;

use super::{DecodeError, EncodeError, Object, Reader, Writer};
use crate::headers::MethodHeader;
use crate::protocol::{Engine, Method};
use crate::{CallError, Client, RemoteException, class};

const INVOCATION_FORMAT: i64 = 2;

/// Declares a protocol of Java's `WritableRpcEngine`, and makes a typed client and a service trait for it.
///
/// Arguments and results are [`Object`]s. Methods may share a Java name if their arguments
/// differ. The server answers `VersionedProtocol.getProtocolVersion` by itself.
///
/// ```
/// use ironwool_hadoop_rpc::writable::Text;
///
/// ironwool_hadoop_rpc::writable_protocol! {
///     /// Keeps notes.
///     pub protocol("example.Notes", version = 1) {
///         client NotesClient;
///         service Notes;
///         /// `void put(String key, Text note)`
///         put = "put"(key: String, note: Text) -> ();
///         /// `Text get(String key)`, which may give null
///         get = "get"(key: String) -> Option<Text>, idempotent;
///     }
/// }
///
/// async fn copy(notes: &NotesClient) -> Result<(), ironwool_hadoop_rpc::CallError> {
///     let note = notes.get("old".into()).await?;
///     notes.put("new".into(), note.unwrap_or_default()).await
/// }
/// ```
#[macro_export]
macro_rules! writable_protocol {
    (
        $(#[$attribute:meta])*
        $visibility:vis protocol($protocol:literal, version = $version:literal) {
            client $client:ident;
            service $service:ident;
            $(
                $(#[$method_attribute:meta])*
                $method:ident = $name:literal($($argument:ident: $type:ty),* $(,)?) -> $response:ty $(, $flag:ident)?;
            )*
        }
    ) => {
        $crate::__declare!(client $(#[$attribute])* $visibility $client $protocol $version);

        impl $client {
            $(
                $(#[$method_attribute])*
                $visibility async fn $method(
                    &self,
                    $($argument: $type),*
                ) -> ::core::result::Result<$response, $crate::CallError> {
                    let method = $crate::__declare!(method $name $($flag)?);
                    let count = <[&str]>::len(&[$(::core::stringify!($argument)),*]);
                    $crate::__private::writable::call(&self.rpc, method, count, move |_writer| {
                        $($crate::writable::Object::write_object(&$argument, _writer)?;)*
                        ::core::result::Result::Ok(())
                    })
                    .await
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
                    $($argument: $type),*
                ) -> impl ::core::future::Future<Output = ::core::result::Result<$response, $crate::RemoteException>>
                    + ::core::marker::Send;
            )*

            $crate::__declare!(undeclared $protocol);

            /// Makes the service ready to be mounted on a server.
            fn into_protocol(self: ::std::sync::Arc<Self>) -> $crate::Protocol
            where
                Self: ::core::marker::Sized,
            {
                use ::core::result::Result::{Err, Ok};
                use $crate::__private::{Engine, mount, writable};
                mount(Engine::Writable, $protocol, $version, &[$($name),*], move |method, body, caller| {
                    let (service, method) = (::std::sync::Arc::clone(&self), method.to_owned());
                    ::std::boxed::Box::pin(async move {
                        let mut mismatches = ::std::vec::Vec::new();
                        $(if method == $name {
                            let count = <[&str]>::len(&[$(::core::stringify!($argument)),*]);
                            match writable::read_arguments(&body, count, |_reader| {
                                Ok(($(<$type as $crate::writable::Object>::read_object(_reader)?,)*))
                            }) {
                                Ok(($($argument,)*)) => {
                                    let response = $service::$method(&*service, &caller, $($argument),*).await?;
                                    return writable::encode_response($name, &response);
                                }
                                Err(mismatch) => mismatches.push(mismatch),
                            }
                        })*
                        if mismatches.is_empty() {
                            return Err($service::undeclared_method(&*service, &caller, &method));
                        }
                        Err(writable::unsuitable_arguments(&method, &mismatches))
                    })
                })
            }
        }
    };
}

/// Makes one call, with the `count` arguments that `write_arguments` writes.
pub async fn call<T: Object>(
    client: &Client,
    method: Method,
    count: usize,
    write_arguments: impl FnOnce(&mut Writer) -> Result<(), EncodeError>,
) -> Result<T, CallError> {
    let mut writer = Writer::default();
    write_invocation_header(&mut writer, method)
        .and_then(|writer| writer.int_length(count))
        .and_then(write_arguments)
        .map_err(|error| client.unsendable(method, &error))?;
    let decode =
        |body: Bytes| T::read_object(&mut Reader::new(&body)).map_err(|error| error.to_string());
    client.call(Engine::Writable, method, &writer.into_bytes(), decode).await
}

fn write_invocation_header(
    writer: &mut Writer,
    method: Method,
) -> Result<&mut Writer, EncodeError> {
    // A fingerprint of the client's methods has its place here, but no server looks at it.
    const FINGERPRINT: i32 = 0;
    writer.long(INVOCATION_FORMAT).java_string(method.protocol)?.java_string(method.name)?;
    Ok(writer.long(method.version.cast_signed()).int(FINGERPRINT))
}

/// Takes what comes before the arguments off the front of a call.
pub(crate) fn take_invocation_header(body: &mut Bytes) -> Result<MethodHeader, DecodeError> {
    let mut reader = Reader::new(body);
    let format = reader.long()?;
    if format != INVOCATION_FORMAT {
        return Err(DecodeError::new(format!(
            "the invocation is in format {format}, not {INVOCATION_FORMAT}"
        )));
    }
    let (protocol, method) = (reader.java_string()?.into(), reader.java_string()?.into());
    let (version, _fingerprint) = (reader.long()?.cast_unsigned(), reader.int()?);
    *body = body.slice(body.len() - reader.rest().len()..);
    Ok(MethodHeader { method, protocol, version })
}

/// Reads a call's arguments with `read`, if there are `count` of them.
pub fn read_arguments<T>(
    body: &[u8],
    count: usize,
    read: impl FnOnce(&mut Reader<'_>) -> Result<T, DecodeError>,
) -> Result<T, DecodeError> {
    let mut reader = Reader::new(body);
    match reader.int_length()? {
        found if found == count => read(&mut reader),
        found => Err(DecodeError::new(format!("expected {count} arguments, found {found}"))),
    }
}

/// The answer to a call that suits none of the methods of its name.
pub fn unsuitable_arguments(method: &str, mismatches: &[DecodeError]) -> RemoteException {
    let causes: Vec<_> = mismatches.iter().map(DecodeError::to_string).collect();
    RemoteException::new(
        class::ILLEGAL_ARGUMENT,
        format!("bad request to {method}: {}", causes.join("; or ")),
    )
}

/// Encodes the result of `method`.
pub fn encode_response(method: &str, response: &impl Object) -> Result<Vec<u8>, RemoteException> {
    let mut writer = Writer::default();
    match response.write_object(&mut writer) {
        Ok(()) => Ok(writer.into_bytes()),
        Err(cause) => Err(RemoteException::new(
            class::RPC_SERVER,
            format!("cannot send the result of {method}: {cause}"),
        )),
    }
}
