//! From a connection's first byte to a known caller: the preamble, SASL and the connection context.

use std::net::SocketAddr;
use std::sync::Arc;

use prost::Message;

use super::Port;
use super::connection::Connection;
use super::refusal::{End, Refusal};
use crate::exception::quoted;
use crate::frame::{MAX_HANDSHAKE_FRAME_BYTES, protect, take_message};
use crate::headers::{
    AUTHENTICATION_NONE, AUTHENTICATION_SASL, ConnectionContext, MAGIC, RequestHeader,
    ResponseHeader, Users, VERSION, call_id,
};
use crate::sasl::server::{Identity, Negotiation, Step};
use crate::sasl::ways::Ways;
use crate::{Authentication, Caller, RemoteException};

const HTTP_OPENINGS: [&[u8; 4]; 10] =
    [b"GET ", b"HEAD", b"POST", b"PUT ", b"DELE", b"OPTI", b"PATC", b"CONN", b"TRAC", b"PRI "];

/// What a handshake establishes.
pub(super) struct Greeting {
    pub(super) caller: Arc<Caller>,
    pub(super) protocol: String,
}

pub(super) async fn accept(connection: &mut Connection, port: &Port) -> Result<Greeting, End> {
    let identity = match read_preamble(connection).await? {
        AUTHENTICATION_NONE => port.authentication.simple_identity().map_err(End::unauthorized)?,
        AUTHENTICATION_SASL => negotiate(connection, port).await?,
        other => {
            return Err(End::invalid(format!("the authentication protocol {other} is unknown")));
        }
    };
    let context: ConnectionContext =
        read_message(connection, port, call_id::CONTEXT, "the connection context").await?;
    let claimed = context.users.unwrap_or_default();
    let caller = identify(&port.authentication, identity, claimed, connection.peer)
        .map_err(End::unauthorized)?;
    let protocol = context.protocol.unwrap_or_default();
    Ok(Greeting { caller: Arc::new(caller), protocol })
}

/// Gives the authentication protocol that the client asks for.
async fn read_preamble(connection: &mut Connection) -> Result<u8, End> {
    match read_array(connection).await? {
        MAGIC => {}
        opening if HTTP_OPENINGS.contains(&&opening) => return Err(End::Refused(Refusal::Http)),
        opening => {
            return Err(End::invalid(format!(
                "Hadoop RPC begins with \"hrpc\", not {}",
                quoted(opening)
            )));
        }
    }
    // Older preambles are shorter, so the version is judged before the rest is awaited.
    match read_array(connection).await? {
        [VERSION] => {
            read_array(connection).await.map(|[_service_class, authentication]| authentication)
        }
        [other] => Err(End::Refused(Refusal::Version(other))),
    }
}

async fn negotiate(connection: &mut Connection, port: &Port) -> Result<Identity, End> {
    let header = ResponseHeader::success(call_id::SASL);
    let mut negotiation = Negotiation::new(&port.authentication);
    loop {
        let message = read_message(connection, port, call_id::SASL, "a SASL message").await?;
        match negotiation.step(message).await.map_err(End::unauthorized)? {
            Step::Continue(reply) => connection.outbox.push_message(&header, &reply),
            Step::Done(identity, reply, layer) => {
                if let Some(reply) = reply {
                    connection.outbox.push_message(&header, &reply);
                }
                if let Some(layer) = layer {
                    protect(&mut connection.inbox, &mut connection.outbox, layer);
                }
                return Ok(identity);
            }
        }
    }
}

fn identify(
    ways: &Ways,
    identity: Identity,
    claimed: Users,
    address: SocketAddr,
) -> Result<Caller, RemoteException> {
    let claimed_user = claimed.effective.filter(|name| !name.is_empty());
    let caller = |user, real_user: Option<String>, authentication| {
        let real_user = real_user.map(|name| ways.short_name(name)).transpose()?;
        Ok(Caller { user: ways.short_name(user)?, real_user, address, authentication })
    };
    match identity {
        Identity::Unproven => {
            let nameless = || RemoteException::access_control("the client states no user name");
            let real_user = claimed.real.filter(|name| !name.is_empty());
            caller(claimed_user.ok_or_else(nameless)?, real_user, Authentication::Simple)
        }
        Identity::Kerberos { principal } => {
            let authentication = Authentication::Kerberos { principal: principal.clone() };
            match claimed_user.filter(|other| *other != principal) {
                Some(other) => caller(other, Some(principal), authentication),
                None => caller(principal, None, authentication),
            }
        }
        Identity::Token { identifier, user, real_user } => match claimed_user {
            Some(other) if other != user => Err(RemoteException::access_control(format!(
                "the token belongs to {}, but the client claims to be {}",
                quoted(user),
                quoted(other)
            ))),
            _ => Ok(Caller {
                user,
                real_user,
                address,
                authentication: Authentication::Token { identifier },
            }),
        },
    }
}

async fn read_message<M: Message + Default>(
    connection: &mut Connection,
    port: &Port,
    expected_id: i32,
    what: &str,
) -> Result<M, End> {
    let max_bytes = port.limits.max_frame_bytes.min(MAX_HANDSHAKE_FRAME_BYTES);
    loop {
        let bad = |error| End::unreadable(what, error);
        let Some(mut frame) = connection.inbox.take_frame(max_bytes).map_err(bad)? else {
            exchange(connection).await?;
            continue;
        };
        let header: RequestHeader =
            take_message(&mut frame).map_err(|cause| End::unreadable(what, cause))?;
        match header.call_id {
            id if id == expected_id => {
                return take_message(&mut frame).map_err(|cause| End::unreadable(what, cause));
            }
            call_id::PING => {}
            other => {
                return Err(End::invalid(format!(
                    "expected {what}, found a frame with call id {other}"
                )));
            }
        }
    }
}

async fn read_array<const N: usize>(connection: &mut Connection) -> Result<[u8; N], End> {
    loop {
        match connection.inbox.take_array() {
            Some(bytes) => return Ok(bytes),
            None => exchange(connection).await?,
        }
    }
}

/// Sends what is due, and waits for more input.
async fn exchange(connection: &mut Connection) -> Result<(), End> {
    let Connection { stream, inbox, outbox, .. } = connection;
    outbox.flush(stream).await?;
    if inbox.fill(stream).await? { Ok(()) } else { Err(End::of_input(inbox.is_empty())) }
}
