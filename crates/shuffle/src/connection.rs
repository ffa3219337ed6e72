//! One reducer's connection, from its first request to its close.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use crate::reply::{self, Failure};
use crate::request::{MAX_REQUEST_BYTES, Request};
use crate::server::Shared;
use crate::stream::Stream;

/// How long a refused peer has to read why. Closing with its bytes unread would reset it.
const LINGER: Duration = Duration::from_secs(2);

/// Why a connection ends early.
#[derive(Debug, thiserror::Error)]
enum Fault {
    /// No reply has begun, so the peer can be told.
    #[error(transparent)]
    Refused(#[from] Failure),
    #[error(transparent)]
    Broken(#[from] io::Error),
}

/// A connection counts as open until this is dropped, be it with its whole runtime.
struct Counted(Arc<Shared>);

impl Counted {
    fn among(shared: Arc<Shared>) -> Self {
        shared.meter.connections.fetch_add(1, Relaxed);
        Self(shared)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.meter.connections.fetch_sub(1, Relaxed);
    }
}

pub(crate) struct Connection {
    stream: Stream,
    received: Vec<u8>,
    shared: Arc<Shared>,
}

impl Connection {
    async fn open(socket: TcpStream, shared: Arc<Shared>) -> io::Result<Self> {
        let config = &shared.config;
        let stream = Stream::open(socket, config.tls.as_ref(), config.stall_timeout).await?;
        Ok(Self { stream, received: Vec::new(), shared })
    }

    pub(crate) async fn serve(
        socket: TcpStream,
        peer: SocketAddr,
        shared: Arc<Shared>,
        place: OwnedSemaphorePermit,
    ) {
        let note = |fault: &Fault| {
            shared.meter.failed.fetch_add(1, Relaxed);
            tracing::warn!("a shuffle request from {peer} failed: {fault}");
        };
        let counted = Counted::among(shared.clone());
        let mut connection = match Self::open(socket, shared.clone()).await {
            Ok(connection) => connection,
            // Monitors connect only to see that the port is open.
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => return,
            Err(cause) => return note(&cause.into()),
        };
        let outcome = connection.answer_all().await.inspect_err(note);
        drop(counted);
        if let Err(Fault::Refused(failure)) = &outcome {
            connection.refuse(failure).await;
        }
        // A peer that sees the close may connect again at once.
        drop(place);
        if outcome.is_ok() {
            let _peer_may_be_gone = timeout(LINGER, connection.stream.duplex().shutdown()).await;
        }
    }

    pub(crate) async fn turn_away(
        socket: TcpStream,
        shared: Arc<Shared>,
        _turn: OwnedSemaphorePermit,
    ) {
        if let Ok(mut connection) = Self::open(socket, shared).await {
            connection.refuse(&Failure::Busy).await;
        }
    }

    async fn answer_all(&mut self) -> Result<(), Fault> {
        let mut patience = self.shared.config.stall_timeout;
        while let Ok(request) = timeout(patience, self.next_request()).await {
            let Some(request) = request? else { break };
            let config = &self.shared.config;
            let stays_open = config.keep_alive || request.keep_alive;
            patience = config.keep_alive_timeout;
            self.answer(&request, stays_open.then_some(patience)).await?;
            if !stays_open {
                break;
            }
        }
        Ok(())
    }

    async fn next_request(&mut self) -> Result<Option<Request>, Failure> {
        loop {
            if let Some(request) = Request::take_from(&mut self.received)? {
                return Ok(Some(request));
            }
            let room = MAX_REQUEST_BYTES - self.received.len();
            self.received.reserve(room.min(1024));
            let mut limited = self.stream.duplex().take(room as u64);
            if let Ok(0) | Err(_) = limited.read_buf(&mut self.received).await {
                return Ok(None);
            }
        }
    }

    async fn answer(
        &mut self,
        request: &Request,
        keep_alive: Option<Duration>,
    ) -> Result<(), Fault> {
        let Shared { jobs, outputs, port, .. } = &*self.shared;
        let (job, reply_hash) = jobs.authenticate(request, *port)?;
        let (mut parts, mut body_bytes) = (Vec::new(), 0_u64);
        for map in &request.maps {
            let partition = outputs.partition(&job, map, request.reduce)?;
            // Tried now, while a fault can still get a status; but only one file is open at a time.
            outputs.data(&job, map, partition)?;
            let preamble = reply::preamble(map, partition, request.reduce);
            body_bytes = body_bytes.saturating_add(preamble.len() as u64 + partition.stored_bytes);
            parts.push((map, preamble, partition));
        }
        self.stream.send(reply::head(&reply_hash, keep_alive, body_bytes).as_bytes(), true).await?;
        for (map, preamble, partition) in parts {
            let file = outputs.data(&job, map, partition).map_err(io::Error::other)?;
            self.stream.send(&preamble, partition.stored_bytes > 0).await?;
            self.stream
                .send_file(&file, partition.offset..partition.offset + partition.stored_bytes)
                .await?;
        }
        self.shared.meter.served.fetch_add(1, Relaxed);
        self.shared.meter.bytes.fetch_add(body_bytes, Relaxed);
        Ok(())
    }

    async fn refuse(&mut self, failure: &Failure) {
        let stream = self.stream.duplex();
        let telling = async {
            stream.write_all(failure.reply().as_bytes()).await?;
            stream.shutdown().await?;
            tokio::io::copy(stream, &mut tokio::io::sink()).await
        };
        let _ = timeout(LINGER, telling).await;
    }
}
