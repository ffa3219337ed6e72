//! Finds the handler that a call asks for.

use bytes::Bytes;
use futures_util::TryFutureExt;

use super::handshake::Greeting;
use super::refusal::End;
use super::{MethodName, Port};
use crate::exception::quoted;
use crate::frame::take_message;
use crate::headers::{MethodHeader, RequestHeader, WHOLE_CALL};
use crate::protocol::{Answer, Engine, no_such_method};
use crate::writable::engine::{encode_response, take_invocation_header};
use crate::{Protocol, RemoteException, class};

/// The Java interface that every Writable protocol extends. Calls of its methods name it, not the protocol.
const VERSIONED_PROTOCOL: &str = "org.apache.hadoop.ipc.VersionedProtocol";

/// A call whose envelope is in order.
pub(super) struct Request {
    engine: Engine,
    target: MethodHeader,
    body: Bytes,
}

impl Request {
    pub(super) fn read(
        protocols: &[Protocol],
        header: &RequestHeader,
        mut body: Bytes,
    ) -> Result<Self, End> {
        if header.operation != Some(WHOLE_CALL) {
            return Err(End::invalid("a frame must hold one whole call"));
        }
        let is_kind = |engine: Engine| header.engine == Some(engine as i32);
        if is_kind(Engine::Protobuf) {
            let target =
                take_message(&mut body).map_err(|cause| End::unreadable("the call", cause))?;
            Ok(Self { engine: Engine::Protobuf, target, body })
        } else if !is_kind(Engine::Writable) {
            Err(End::invalid("the call names no known RPC engine"))
        } else if protocols.iter().any(|protocol| protocol.engine == Engine::Writable) {
            let target = take_invocation_header(&mut body)
                .map_err(|cause| End::unreadable("the call", cause))?;
            Ok(Self { engine: Engine::Writable, target, body })
        } else {
            Err(End::invalid("this port does not serve the Writable engine (RPC_WRITABLE)"))
        }
    }

    /// The running handler, and its method if that is a declared one.
    pub(super) fn start(
        self,
        port: &Port,
        greeting: &Greeting,
    ) -> Result<(Answer, Option<MethodName>), RemoteException> {
        let protocols = &port.protocols;
        let Self { engine, target, body } = self;
        let method = String::from_utf8_lossy(&target.method);
        if engine == Engine::Writable && target.protocol == VERSIONED_PROTOCOL {
            let version = newest_version(protocols, engine, greeting.protocol.as_bytes())?;
            if method != "getProtocolVersion" {
                return Err(no_such_method(VERSIONED_PROTOCOL, &method));
            }
            let response = encode_response(&method, &version.cast_signed());
            return Ok((Box::pin(std::future::ready(response)), None));
        }
        match named(protocols, engine, &target.protocol)
            .find(|protocol| protocol.version == target.version)
        {
            Some(protocol) => {
                let answer = (protocol.dispatch)(&method, body, greeting.caller.clone());
                let declared = protocol.methods.iter().find(|declared| **declared == method);
                let name = declared.map(|method| MethodName { protocol: protocol.name, method });
                let guarded = port.guard.as_ref().zip(name);
                match guarded.and_then(|(guard, name)| guard.admit_call(&greeting.caller, name)) {
                    Some(check) => Ok((Box::pin(check.and_then(|()| answer)), name)),
                    None => Ok((answer, name)),
                }
            }
            None => {
                let (name, asked) = (quoted(&target.protocol), target.version);
                let served = newest_version(protocols, engine, &target.protocol)?;
                let problem = format!(
                    "the server has version {served} of {name}, and the client version {asked}"
                );
                Err(RemoteException::new(class::VERSION_MISMATCH, problem))
            }
        }
    }
}

fn named<'a>(
    protocols: &'a [Protocol],
    engine: Engine,
    name: &[u8],
) -> impl Iterator<Item = &'a Protocol> {
    protocols
        .iter()
        .filter(move |protocol| protocol.engine == engine && protocol.name.as_bytes() == name)
}

fn newest_version(
    protocols: &[Protocol],
    engine: Engine,
    name: &[u8],
) -> Result<u64, RemoteException> {
    named(protocols, engine, name).map(|protocol| protocol.version).max().ok_or_else(|| {
        RemoteException::new(
            class::NO_SUCH_PROTOCOL,
            format!("this port does not serve the protocol {}", quoted(name)),
        )
    })
}
