//! From a `host:port` to a connection that is ready for calls.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;

use super::builder::Settings;
use super::error::Failure;
use crate::frame::{Inbox, MAX_HANDSHAKE_FRAME_BYTES, Outbox, protect, take_message};
use crate::headers::{
    AUTHENTICATION_NONE, AUTHENTICATION_SASL, ConnectionContext, MAGIC, RequestHeader,
    ResponseHeader, SaslMessage, Status, Users, VERSION, call_id,
};
use crate::sasl::SaslError;
use crate::sasl::client::{Means, Method, Negotiation, Step};
use crate::security::Dialled;
use crate::{Token, class};

/// A connected socket. The end of the handshake waits in the outbox, to leave together with the first call.
pub(super) struct Link {
    pub(super) stream: TcpStream,
    pub(super) inbox: Inbox,
    pub(super) outbox: Outbox,
}

/// What a client tells a server about itself.
pub(super) struct Introduction<'a> {
    pub(super) settings: &'a Settings,
    pub(super) client_id: &'a Bytes,
    pub(super) protocol: Option<&'static str>,
    pub(super) token: Option<Token>,
}

impl Introduction<'_> {
    pub(super) async fn connect(self, address: &str) -> Result<Link, Failure> {
        let stream = dial(address, self.settings.connect_timeout).await.map_err(not_sent)?;
        let mut link = Link { stream, inbox: Inbox::default(), outbox: Outbox::default() };
        let Settings { security, server_principal, .. } = self.settings;
        let negotiates = self.token.is_some() || security.kerberos.is_on();
        let authentication = if negotiates { AUTHENTICATION_SASL } else { AUTHENTICATION_NONE };
        let service_class = 0;
        link.outbox.push_bytes(&MAGIC);
        link.outbox.push_bytes(&[VERSION, service_class, authentication]);
        let method = if negotiates {
            let host = address.rsplit_once(':').map_or(address, |(host, _port)| host);
            let address = link.stream.peer_addr().map_err(not_sent)?.ip().to_canonical();
            let (token, dialled) = (self.token.as_ref(), Dialled { host, address });
            let outcome =
                link.negotiate(Means { token, security, server_principal, dialled }).await;
            if let (Err(Failure::Remote(refusal)), Some(login)) =
                (&outcome, security.kerberos.login())
                && refusal.is(class::SASL)
            {
                login.note_refusal();
            }
            outcome?
        } else {
            Method::Simple
        };
        let context = ConnectionContext {
            users: self.users(method),
            protocol: self.protocol.map(Into::into),
        };
        link.outbox.push_message(
            &RequestHeader::control(call_id::CONTEXT, self.client_id.clone()),
            &context,
        );
        Ok(link)
    }

    /// What the server does not know already.
    fn users(&self, method: Method) -> Option<Users> {
        let Settings { user, real_user, security, .. } = self.settings;
        let (effective, real) = match (method, real_user) {
            (Method::Token, _) => return None,
            (Method::Simple, _) => (user.as_str(), real_user.clone()),
            (Method::Kerberos, Some(_)) => (user.as_str(), None),
            // Apache takes any other name for a proxy user's, even the principal's short one.
            (Method::Kerberos, None) => (security.kerberos.login()?.principal(), None),
        };
        Some(Users { effective: Some(effective.to_owned()), real })
    }
}

/// Tries each address of the name. They share the time, so that a silent one does not use it all.
async fn dial(address: &str, allowed: Duration) -> io::Result<TcpStream> {
    let candidates: Vec<SocketAddr> = lookup_host(address).await?.collect();
    let share = allowed / u32::try_from(candidates.len()).unwrap_or(u32::MAX).max(1);
    let mut failure = io::Error::new(ErrorKind::NotFound, "the name has no address");
    for candidate in candidates {
        match timeout(share, TcpStream::connect(candidate)).await {
            // Dialling a free local port again and again can end with a socket that is connected to itself.
            Ok(Ok(stream)) if stream.local_addr()? == candidate => {
                failure = ErrorKind::ConnectionRefused.into()
            }
            Ok(Ok(stream)) => return stream.set_nodelay(true).map(|()| stream),
            Ok(Err(error)) => failure = error,
            Err(_) => {
                failure =
                    io::Error::new(ErrorKind::TimedOut, format!("not connected within {share:?}"))
            }
        }
    }
    Err(failure)
}

impl Link {
    async fn negotiate(&mut self, means: Means<'_>) -> Result<Method, Failure> {
        let header = RequestHeader::control(call_id::SASL, Bytes::new());
        let (mut negotiation, mut message) = Negotiation::start(means);
        loop {
            self.outbox.push_message(&header, &message);
            self.outbox.flush(&mut self.stream).await.map_err(not_sent)?;
            let reply = self.read_sasl_message().await?;
            match negotiation.step(reply).await.map_err(not_authenticated)? {
                Step::Continue(next) => message = next,
                Step::Authenticated(method, layer) => {
                    if let Some(layer) = layer {
                        protect(&mut self.inbox, &mut self.outbox, layer);
                    }
                    return Ok(method);
                }
                Step::Simple(choice) => {
                    if let Some(choice) = choice {
                        self.outbox.push_message(&header, &choice);
                    }
                    return Ok(Method::Simple);
                }
            }
        }
    }

    async fn read_sasl_message(&mut self) -> Result<SaslMessage, Failure> {
        let mut frame = loop {
            if let Some(frame) =
                self.inbox.take_frame(MAX_HANDSHAKE_FRAME_BYTES).map_err(not_rpc)?
            {
                break frame;
            }
            if !self.inbox.fill(&mut self.stream).await.map_err(not_sent)? {
                let cause = "the server closed the connection during authentication";
                return Err(Failure::not_sent(ErrorKind::UnexpectedEof, cause));
            }
        };
        let header: ResponseHeader = take_message(&mut frame).map_err(not_rpc)?;
        if header.status != Status::Success as i32 {
            return Err(Failure::Remote(header.into_exception()));
        }
        if header.call_id.cast_signed() != call_id::SASL {
            return Err(not_rpc("a response came before any call"));
        }
        take_message(&mut frame).map_err(not_rpc)
    }
}

fn not_sent(error: io::Error) -> Failure {
    Failure::NotSent(error.into())
}

/// The kind tells the retry policy whether waiting can help.
fn not_authenticated(error: SaslError) -> Failure {
    let kind = if error.is_transient { ErrorKind::HostUnreachable } else { ErrorKind::Unsupported };
    Failure::not_sent(kind, error)
}

fn not_rpc(cause: impl std::fmt::Display) -> Failure {
    Failure::not_sent(
        ErrorKind::InvalidData,
        format!("the server does not speak Hadoop RPC: {cause}"),
    )
}
