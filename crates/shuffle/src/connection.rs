//! One reducer's connection, from its first request to its close.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use rustix::net::SendFlags;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::TcpStream;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::timeout;

use crate::index::Partition;
use crate::reply::{self, Failure};
use crate::request::{MAX_REQUEST_BYTES, Request};
use crate::server::Shared;

/// The most that one system call sends, so that other connections get their turn.
const BURST_BYTES: u64 = 4 << 20;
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
    stream: TcpStream,
    peer: SocketAddr,
    received: Vec<u8>,
    shared: Arc<Shared>,
}

impl Connection {
    pub(crate) fn new(stream: TcpStream, peer: SocketAddr, shared: Arc<Shared>) -> Self {
        Self { stream, peer, received: Vec::new(), shared }
    }

    pub(crate) async fn serve(mut self, place: OwnedSemaphorePermit) {
        let counted = Counted::among(self.shared.clone());
        let outcome = self.answer_all().await;
        drop(counted);
        if let Err(fault) = &outcome {
            self.shared.meter.failed.fetch_add(1, Relaxed);
            tracing::warn!("a shuffle request from {} failed: {fault}", self.peer);
        }
        if let Err(Fault::Refused(failure)) = outcome {
            self.refuse(&failure).await;
        }
        // A peer that sees the close may connect again at once.
        drop(place);
    }

    pub(crate) async fn turn_away(mut self, _turn: OwnedSemaphorePermit) {
        self.refuse(&Failure::Busy).await;
    }

    async fn answer_all(&mut self) -> Result<(), Fault> {
        self.stream.set_nodelay(true)?;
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
            let mut limited = (&mut self.stream).take(room as u64);
            if let Ok(0) | Err(_) = limited.read_buf(&mut self.received).await {
                return Ok(None);
            }
        }
    }

    async fn answer(&self, request: &Request, keep_alive: Option<Duration>) -> Result<(), Fault> {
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
        self.send(reply::head(&reply_hash, keep_alive, body_bytes).as_bytes(), true).await?;
        for (map, preamble, partition) in parts {
            let file = outputs.data(&job, map, partition).map_err(io::Error::other)?;
            self.send(&preamble, partition.stored_bytes > 0).await?;
            self.send_file(&file, partition).await?;
        }
        self.shared.meter.served.fetch_add(1, Relaxed);
        self.shared.meter.bytes.fetch_add(body_bytes, Relaxed);
        Ok(())
    }

    /// With `more_follows`, the kernel waits to put these bytes in one packet with the next.
    async fn send(&self, mut bytes: &[u8], more_follows: bool) -> io::Result<()> {
        let more = if more_follows { SendFlags::MORE } else { SendFlags::empty() };
        while !bytes.is_empty() {
            let flags = more | SendFlags::NOSIGNAL;
            let sent = self.when_writable(|socket| rustix::net::send(socket, bytes, flags)).await?;
            bytes = &bytes[sent..];
        }
        Ok(())
    }

    async fn send_file(&self, file: &File, partition: Partition) -> io::Result<()> {
        let (mut offset, end) = (partition.offset, partition.offset + partition.stored_bytes);
        while offset < end {
            let count = (end - offset).min(BURST_BYTES) as usize;
            let sending = self.when_writable(|socket| {
                rustix::fs::sendfile(socket, file, Some(&mut offset), count)
            });
            if sending.await? == 0 {
                return Err(io::Error::other("a map output shrank while it was being sent"));
            }
        }
        Ok(())
    }

    async fn when_writable(
        &self,
        mut write: impl FnMut(BorrowedFd<'_>) -> rustix::io::Result<usize>,
    ) -> io::Result<usize> {
        let patience = self.shared.config.stall_timeout;
        let writing = self.stream.async_io(Interest::WRITABLE, || Ok(write(self.stream.as_fd())?));
        timeout(patience, writing).await.map_err(|_| {
            io::Error::new(ErrorKind::TimedOut, format!("it took nothing for {patience:?}"))
        })?
    }

    async fn refuse(&mut self, failure: &Failure) {
        let telling = async {
            self.stream.write_all(failure.reply().as_bytes()).await?;
            self.stream.shutdown().await?;
            tokio::io::copy(&mut self.stream, &mut tokio::io::sink()).await
        };
        let _ = timeout(LINGER, telling).await;
    }
}
