//! Copies one log of one container to the console, in whole lines.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use ironwool_client::model::ContainerId;
use ironwool_client::{Bytes, LogClient, Result};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

use crate::Console;
use crate::console::Channel;

/// The most logs that are followed at one time. Each takes a connection.
const MAX_CONNECTIONS: usize = 192;
/// While other logs wait for a connection, one keeps its own for this long.
const SHIFT: Duration = Duration::from_secs(1);
/// A longer line is not held while it is incomplete, but read a second time once it is whole.
const MAX_HELD_BYTES: usize = 64 << 10;

/// What all relays share.
#[derive(Debug)]
pub(super) struct Relays {
    logs: LogClient,
    console: Console,
    connections: Semaphore,
    waiting: AtomicUsize,
}

#[derive(Debug)]
pub(super) struct Log {
    pub(super) node: Arc<str>,
    pub(super) container: ContainerId,
    pub(super) channel: Channel,
    /// Set once the journal has told of the container's end.
    pub(super) has_ended: Arc<AtomicBool>,
}

/// The part of a line that has been read and not written.
#[derive(Debug)]
enum OpenLine {
    Held(Vec<u8>),
    LeftOnNode { begins: u64 },
}

impl Log {
    fn file(&self) -> &'static str {
        match self.channel {
            Channel::Stdout => "stdout",
            Channel::Stderr => "stderr",
        }
    }
}

impl Relays {
    pub(super) fn new(logs: LogClient, console: Console) -> Self {
        let connections = Semaphore::new(MAX_CONNECTIONS);
        Self { logs, console, connections, waiting: AtomicUsize::new(0) }
    }

    /// Returns when the container has ended and its log is with the console.
    pub(super) async fn relay(&self, log: Log) -> Result<()> {
        let (mut offset, mut line) = (0, OpenLine::Held(Vec::new()));
        let mut shift = SHIFT;
        loop {
            let _connection = self.connection().await;
            let mut stream = self.logs.follow(&log.node, log.container, log.file(), offset);
            let mut shift_ends = Instant::now() + shift;
            loop {
                match timeout_at(shift_ends, stream.chunk()).await {
                    Ok(chunk) => match chunk? {
                        Some(chunk) => line = self.take(&log, line, offset, chunk).await?,
                        None => return self.write(&log, line, offset, Bytes::new()).await,
                    },
                    Err(_) if self.waiting.load(Ordering::Relaxed) > 0 => break,
                    Err(_) => shift_ends = Instant::now() + shift,
                }
                offset = stream.offset();
            }
            // A node may be slower to answer than a shift is long. It gets its time in the end.
            shift = if log.has_ended.load(Ordering::Relaxed) { shift * 2 } else { SHIFT };
        }
    }

    async fn connection(&self) -> Option<SemaphorePermit<'_>> {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        let connection = self.connections.acquire().await.ok();
        self.waiting.fetch_sub(1, Ordering::Relaxed);
        connection
    }

    /// Writes the lines that `chunk`, which lies at `offset`, completes.
    async fn take(
        &self,
        log: &Log,
        line: OpenLine,
        offset: u64,
        mut chunk: Bytes,
    ) -> Result<OpenLine> {
        if let Some(newline) = chunk.iter().rposition(|byte| *byte == b'\n') {
            self.write(log, line, offset, chunk.split_to(newline + 1)).await?;
            return Ok(OpenLine::Held(chunk.to_vec()));
        }
        Ok(match line {
            OpenLine::Held(mut held) if held.len() + chunk.len() <= MAX_HELD_BYTES => {
                held.extend_from_slice(&chunk);
                OpenLine::Held(held)
            }
            OpenLine::Held(held) => OpenLine::LeftOnNode { begins: offset - held.len() as u64 },
            left @ OpenLine::LeftOnNode { .. } => left,
        })
    }

    /// Writes the open line, which reaches up to `offset`, and then `rest`.
    async fn write(&self, log: &Log, line: OpenLine, offset: u64, rest: Bytes) -> Result<()> {
        if rest.is_empty() && matches!(&line, OpenLine::Held(held) if held.is_empty()) {
            return Ok(());
        }
        let mut turn = self.console.turn().await;
        match line {
            OpenLine::Held(held) if held.is_empty() => {}
            OpenLine::Held(held) => turn.write(log.channel, held.into()).await,
            OpenLine::LeftOnNode { begins } => {
                let mut again = self.logs.follow(&log.node, log.container, log.file(), begins);
                while let missing @ 1.. = offset.saturating_sub(again.offset())
                    && let Some(mut chunk) = again.chunk().await?
                {
                    chunk.truncate(missing.try_into().unwrap_or(usize::MAX));
                    turn.write(log.channel, chunk).await;
                }
            }
        }
        if !rest.is_empty() {
            turn.write(log.channel, rest).await;
        }
        Ok(())
    }
}
