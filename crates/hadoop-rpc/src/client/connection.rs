//! An open connection: calls queue their frames, and one task writes them and hands out the responses.
//!
//! A call never touches the socket, so dropping it cannot leave half a frame behind. Counting the bytes queued and
//! written tells, when the connection ends, which calls cannot have reached the server.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::{Notify, Semaphore, oneshot};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::builder::Upkeep;
use super::error::Failure;
use super::handshake::Link;
use crate::RemoteException;
use crate::frame::{DEFAULT_MAX_FRAME_BYTES, Inbox, Outbox, take_message};
use crate::headers::{ErrorCode, RequestHeader, ResponseHeader, Status, call_id};

const MAX_CALLS_IN_FLIGHT: usize = 1024;
/// Abandoned calls leave their frames in the queue, so the queue needs a bound of its own.
const MAX_QUEUED_BYTES: usize = DEFAULT_MAX_FRAME_BYTES;
/// What a web server's answer begins with, where a frame has its length.
const HTTP_OPENING: [u8; 4] = *b"HTTP";

/// Keeps a timer from spinning when a timeout is zero.
const SHORTEST_WAIT: Duration = Duration::from_millis(1);

type Outcome = Result<Bytes, Failure>;

/// Dropping it closes the socket.
pub(super) struct Connection {
    exchange: Arc<Exchange>,
    turns: Semaphore,
    _driver: AbortOnDropHandle<()>,
}

/// Where calls and the driver meet.
struct Exchange {
    state: Mutex<State>,
    queued: Notify,
}

struct State {
    queue: Outbox,
    /// All bytes that were ever queued.
    queued_bytes: u64,
    waiting: HashMap<i32, Waiting>,
    leases: usize,
    last_used: Instant,
    /// What further calls are told, once the connection has ended.
    closed: Option<Failure>,
}

struct Waiting {
    /// The call has been sent once so many bytes are written.
    sent_at_bytes: u64,
    reply: oneshot::Sender<Outcome>,
}

impl Connection {
    pub(super) fn start(mut link: Link, client_id: Bytes, upkeep: Upkeep) -> Lease {
        let mut queue = Outbox::default();
        queue.swap_frames(&mut link.outbox);
        let queued_bytes = queue.len() as u64;
        let state = State {
            queue,
            queued_bytes,
            waiting: HashMap::new(),
            leases: 1,
            last_used: Instant::now(),
            closed: None,
        };
        let exchange = Arc::new(Exchange { state: Mutex::new(state), queued: Notify::new() });
        let driver =
            Driver { exchange: Arc::clone(&exchange), client_id, upkeep, written_bytes: 0 };
        let task = AbortOnDropHandle::new(tokio::spawn(driver.run(link)));
        let connection =
            Self { exchange, turns: Semaphore::new(MAX_CALLS_IN_FLIGHT), _driver: task };
        Lease { connection: Arc::new(connection), queued_call_id: None }
    }

    /// A lease for one call, unless the connection has ended.
    pub(super) fn lease(self: &Arc<Self>) -> Option<Lease> {
        let mut state = self.exchange.state();
        state.closed.is_none().then(|| {
            state.leases += 1;
            Lease { connection: Arc::clone(self), queued_call_id: None }
        })
    }
}

/// One call's hold on a connection, which keeps it from closing as idle. Dropping it forgets the call.
pub(super) struct Lease {
    pub(super) connection: Arc<Connection>,
    queued_call_id: Option<i32>,
}

impl Lease {
    pub(super) async fn call(
        mut self,
        header: &RequestHeader,
        body: &[u8],
        allowed: Duration,
    ) -> Outcome {
        let outcome = timeout(allowed, async {
            let _turn = self.connection.turns.acquire().await;
            let reply = self.connection.exchange.enqueue(header, body)?;
            self.queued_call_id = Some(header.call_id);
            reply.await.unwrap_or_else(|_| {
                Err(Failure::OutcomeUnknown(cause(ErrorKind::Other, "the client stopped")))
            })
        })
        .await;
        outcome.unwrap_or_else(|_| {
            let cause = cause(ErrorKind::TimedOut, format!("timed out after {allowed:?}"));
            Err(if self.queued_call_id.is_some() {
                Failure::OutcomeUnknown(cause)
            } else {
                Failure::NotSent(cause)
            })
        })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = self.connection.exchange.state();
        if let Some(call_id) = self.queued_call_id {
            state.waiting.remove(&call_id);
        }
        state.leases -= 1;
        state.last_used = Instant::now();
    }
}

impl Exchange {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn enqueue(
        &self,
        header: &RequestHeader,
        body: &[u8],
    ) -> Result<oneshot::Receiver<Outcome>, Failure> {
        let (reply, receiver) = oneshot::channel();
        let mut state = self.state();
        if let Some(failure) = &state.closed {
            return Err(failure.clone());
        }
        if state.queue.len() > MAX_QUEUED_BYTES {
            return Err(Failure::not_sent(
                ErrorKind::WouldBlock,
                "the server is not reading its requests",
            ));
        }
        let sent_at_bytes = state.push_frame(header, body);
        state.waiting.insert(header.call_id, Waiting { sent_at_bytes, reply });
        drop(state);
        self.queued.notify_one();
        Ok(receiver)
    }
}

impl State {
    fn push_frame(&mut self, header: &RequestHeader, body: &[u8]) -> u64 {
        let length_before = self.queue.len();
        self.queue.push_frame(header, body);
        self.queued_bytes += (self.queue.len() - length_before) as u64;
        self.queued_bytes
    }
}

/// Why a connection ends.
enum End {
    Lost(io::Error),
    /// The server will run no call at all on this connection.
    Unwelcome(RemoteException),
    /// One call is at fault, though we may not know which.
    Spoiled {
        call_id: i32,
        failure: Failure,
        reason: String,
    },
}

struct Driver {
    exchange: Arc<Exchange>,
    client_id: Bytes,
    upkeep: Upkeep,
    written_bytes: u64,
}

impl Driver {
    async fn run(mut self, mut link: Link) {
        let Err(end) = self.drive(&mut link).await;
        self.close(&end);
    }

    async fn drive(&mut self, link: &mut Link) -> Result<std::convert::Infallible, End> {
        let Link { stream, inbox, outbox } = link;
        let (mut reader, mut writer) = stream.split();
        let mut timer =
            pin!(sleep(self.upkeep.idle_timeout.min(self.upkeep.ping_interval).max(SHORTEST_WAIT)));
        let mut last_written = Instant::now();
        // After a failed write, the server's reason may still be there to read.
        let mut writable = true;
        loop {
            let may_take = outbox.is_empty();
            tokio::select! {
                biased;
                open = inbox.fill(&mut reader) => {
                    if !open.map_err(End::Lost)? {
                        let closed = io::Error::new(ErrorKind::UnexpectedEof, "the server closed the connection");
                        return Err(End::Lost(closed));
                    }
                    self.deliver(inbox)?;
                }
                written = outbox.write_some(&mut writer), if writable && !may_take => match written {
                    Ok(bytes) => {
                        self.written_bytes += bytes as u64;
                        last_written = Instant::now();
                    }
                    Err(_) => writable = false,
                },
                () = self.exchange.queued.notified(), if may_take => {
                    outbox.swap_frames(&mut self.exchange.state().queue);
                }
                () = &mut timer => timer.set(sleep(self.keep_up(last_written)?)),
            }
        }
    }

    fn deliver(&self, inbox: &mut Inbox) -> Result<(), End> {
        loop {
            let spoiled = |reason: String| End::Spoiled {
                call_id: call_id::NONE,
                failure: Failure::BadResponse(reason.clone()),
                reason,
            };
            let mut frame = match inbox.take_frame(self.upkeep.max_response_bytes) {
                Ok(Some(frame)) => frame,
                Ok(None) => return Ok(()),
                Err(_) if inbox.take_array() == Some(HTTP_OPENING) => {
                    return Err(spoiled("the server speaks HTTP, not Hadoop RPC".to_owned()));
                }
                Err(bad) => return Err(spoiled(bad.to_string())),
            };
            let header: ResponseHeader =
                take_message(&mut frame).map_err(|error| spoiled(error.to_string()))?;
            let call_id = header.call_id.cast_signed();
            let outcome = match Status::try_from(header.status) {
                Ok(Status::Success) => Ok(frame),
                Ok(Status::Error) => Err(Failure::Remote(header.into_exception())),
                Ok(Status::Fatal) | Err(_) => return Err(fatal(header)),
            };
            // Nobody waits for a call that was dropped or timed out.
            let waiting = self.exchange.state().waiting.remove(&call_id);
            if let Some(waiting) = waiting {
                let _ = waiting.reply.send(outcome);
            }
        }
    }

    /// Closes the connection if it is idle, or pings if it has long been silent. Tells when to look again.
    fn keep_up(&self, last_written: Instant) -> Result<Duration, End> {
        let Upkeep { idle_timeout, ping_interval, .. } = self.upkeep;
        let mut state = self.exchange.state();
        let left = if state.leases == 0 {
            let Some(left) = idle_timeout.checked_sub(state.last_used.elapsed()) else {
                // Marked under the lock, so that no call joins between the decision and the end.
                state.closed = Some(Failure::not_sent(
                    ErrorKind::NotConnected,
                    "the connection was closed as idle",
                ));
                return Err(End::Lost(ErrorKind::NotConnected.into()));
            };
            left
        } else if let Some(left) = ping_interval.checked_sub(last_written.elapsed()) {
            left
        } else {
            if state.queued_bytes == self.written_bytes {
                state.push_frame(
                    &RequestHeader::control(call_id::PING, self.client_id.clone()),
                    &[],
                );
                self.exchange.queued.notify_one();
            }
            ping_interval
        };
        Ok(left.min(idle_timeout).min(ping_interval).max(SHORTEST_WAIT))
    }

    fn close(&self, end: &End) {
        let reason = match end {
            End::Lost(error) => cause(error.kind(), error.to_string()),
            End::Unwelcome(exception) => cause(ErrorKind::ConnectionAborted, exception.to_string()),
            End::Spoiled { reason, .. } => cause(ErrorKind::ConnectionAborted, reason.clone()),
        };
        let unsent = match end {
            End::Unwelcome(exception) => Failure::Remote(exception.clone()),
            End::Lost(_) | End::Spoiled { .. } => Failure::NotSent(Arc::clone(&reason)),
        };
        let mut state = self.exchange.state();
        let alone = state.waiting.len() == 1;
        for (id, waiting) in state.waiting.drain() {
            let failure = match end {
                End::Spoiled { call_id, failure, .. }
                    if *call_id == id || (alone && *call_id < 0) =>
                {
                    failure.clone()
                }
                End::Lost(_) | End::Spoiled { .. }
                    if waiting.sent_at_bytes <= self.written_bytes =>
                {
                    Failure::OutcomeUnknown(Arc::clone(&reason))
                }
                _ => unsent.clone(),
            };
            let _ = waiting.reply.send(Err(failure));
        }
        state.queue = Outbox::default();
        state.closed.get_or_insert(unsent);
    }
}

/// A client may outlive the runtime on which it connected. Its next call must then connect anew.
impl Drop for Driver {
    fn drop(&mut self) {
        self.close(&End::Lost(io::Error::new(
            ErrorKind::ConnectionAborted,
            "the connection's task was stopped",
        )));
    }
}

fn fatal(header: ResponseHeader) -> End {
    let call_id = header.call_id.cast_signed();
    let code = header.error_code.and_then(|code| ErrorCode::try_from(code).ok());
    let exception = header.into_exception();
    match code {
        Some(ErrorCode::Unauthorized | ErrorCode::RpcVersionMismatch) if call_id < 0 => {
            End::Unwelcome(exception)
        }
        _ => End::Spoiled {
            call_id,
            reason: exception.to_string(),
            failure: Failure::Remote(exception),
        },
    }
}

fn cause(kind: ErrorKind, text: impl Into<String>) -> Arc<io::Error> {
    Arc::new(io::Error::new(kind, text.into()))
}
