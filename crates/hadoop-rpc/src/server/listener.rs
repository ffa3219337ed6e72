//! Accepts connections, and owns their tasks.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, ToSocketAddrs, lookup_host};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::connection::Connection;
use super::peers::Peers;
use super::{Limits, Port};

/// Room for a whole cluster that reconnects at once. The kernel may allow less.
const BACKLOG: u32 = 4096;
/// Accepting fails at once and for ever while the process has no file descriptor to spare.
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);
/// How many connections over the limit are being told so at one time. Others are just closed.
const MAX_REFUSALS: usize = 64;

pub(super) async fn bind(address: impl ToSocketAddrs) -> io::Result<TcpListener> {
    let mut failure = io::Error::new(io::ErrorKind::InvalidInput, "the name has no address");
    for address in lookup_host(address).await? {
        match listen(address) {
            Ok(listener) => return Ok(listener),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

pub(super) async fn accept_until(stop: CancellationToken, listener: TcpListener, port: Port) {
    let mut tasks = Tasks::default();
    stop.run_until_cancelled(tasks.accept(listener, Arc::new(port))).await;
    tasks.served.shutdown().await;
    tasks.refused.shutdown().await;
}

#[derive(Default)]
struct Tasks {
    served: JoinSet<()>,
    refused: JoinSet<()>,
    peers: Peers,
}

impl Tasks {
    async fn accept(&mut self, listener: TcpListener, port: Arc<Port>) {
        let mut failing = false;
        loop {
            let accepted = tokio::select! {
                biased;
                Some(_) = self.served.join_next() => continue,
                Some(_) = self.refused.join_next() => continue,
                accepted = listener.accept() => accepted,
            };
            let was_failing = std::mem::replace(&mut failing, accepted.is_err());
            match accepted {
                Ok((stream, peer)) => self.start(Connection::new(stream, peer), &port),
                Err(error) => {
                    if !was_failing {
                        tracing::warn!(%error, "cannot accept RPC connections");
                    }
                    tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                }
            }
        }
    }

    fn start(&mut self, connection: Connection, port: &Arc<Port>) {
        let Limits { max_connections, max_connections_per_peer, .. } = port.limits;
        let address = connection.peer.ip();
        let limit = match self.peers.join(address, max_connections_per_peer) {
            _ if self.served.len() >= max_connections => format!("{max_connections} connections"),
            None => format!("{max_connections_per_peer} connections from {address}"),
            Some(peer) => return drop(self.served.spawn(connection.serve(Arc::clone(port), peer))),
        };
        if self.refused.len() < MAX_REFUSALS {
            self.refused.spawn(connection.turn_away(limit));
        }
    }
}
