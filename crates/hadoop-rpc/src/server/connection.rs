//! The life of one accepted connection: a handshake, calls, and perhaps a refusal.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::handshake::Greeting;
use super::peers::Peer;
use super::refusal::End;
use super::{Port, calls, handshake};
use crate::frame::{Inbox, Outbox};
use crate::{RemoteException, class};

/// How long a refused peer has to read why.
const LINGER: Duration = Duration::from_secs(5);

pub(super) struct Connection {
    pub(super) stream: TcpStream,
    pub(super) peer: SocketAddr,
    pub(super) inbox: Inbox,
    pub(super) outbox: Outbox,
}

impl Connection {
    pub(super) fn new(stream: TcpStream, peer: SocketAddr) -> Self {
        // A socket that listens on both families shows IPv4 peers in IPv6 form.
        let peer = SocketAddr::new(peer.ip().to_canonical(), peer.port());
        Self { stream, peer, inbox: Inbox::default(), outbox: Outbox::default() }
    }

    pub(super) async fn serve(mut self, port: Arc<Port>, totals: Arc<Peer>) {
        let Err(end) = self.converse(&port, &totals).await;
        self.close(end).await;
    }

    pub(super) async fn turn_away(self, limit: String) {
        let full = format!("the server has reached its limit of {limit}");
        self.close(End::unauthorized(RemoteException::retriable(full))).await;
    }

    async fn converse(
        &mut self,
        port: &Port,
        totals: &Peer,
    ) -> Result<std::convert::Infallible, End> {
        self.stream.set_nodelay(true)?;
        let allowed = port.limits.authentication_timeout;
        let too_slow = |_| {
            let problem = format!("the client did not authenticate within {allowed:?}");
            End::unauthorized(RemoteException::new(class::IO, problem))
        };
        let greeting = timeout(allowed, Box::pin(self.greet(port))).await.map_err(too_slow)??;
        calls::serve(self, port, &greeting, totals).await
    }

    async fn greet(&mut self, port: &Port) -> Result<Greeting, End> {
        let (greeting, local) = (handshake::accept(self, port).await?, self.stream.local_addr()?);
        let guard = port.guard.as_ref();
        if let Some(check) = guard.and_then(|guard| guard.admit_connection(&greeting.caller, local))
        {
            check.await.map_err(End::unauthorized)?;
        }
        Ok(greeting)
    }

    async fn close(mut self, end: End) {
        let peer = self.peer;
        match end {
            End::Broken(error) => return tracing::debug!(%peer, %error, "lost an RPC connection"),
            End::Quiet if self.outbox.is_empty() => return,
            End::Quiet => {}
            End::Refused(refusal) => {
                tracing::warn!(%peer, "refused an RPC connection: {refusal}");
                refusal.write_to(&mut self.outbox);
            }
        }
        self.inbox = Inbox::default();
        // Nobody is left to tell if this fails.
        let _ = timeout(LINGER, self.say_farewell()).await;
    }

    /// Closing with input unread would reset the connection, and the peer could lose the last words.
    async fn say_farewell(&mut self) -> io::Result<()> {
        self.outbox.flush(&mut self.stream).await?;
        self.stream.shutdown().await?;
        tokio::io::copy(&mut self.stream, &mut tokio::io::sink()).await.map(drop)
    }
}
