//! Serves the calls of an authenticated connection.
//!
//! One task reads, runs the handlers and writes. Handlers that are ready go first, so that a burst of calls costs one
//! read and one write. They keep running while the peer does not read, because they may hold what others wait for.

use std::convert::Infallible;
use std::io;
use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::CatchUnwind;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::time::{Instant, sleep};

use super::connection::Connection;
use super::dispatch::Request;
use super::handshake::Greeting;
use super::peers::{Peer, Share};
use super::refusal::End;
use super::{Limits, MethodName, Port, Served};
use crate::frame::{MAX_BODY_BYTES, Outbox, take_message};
use crate::headers::{ErrorCode, RequestHeader, ResponseHeader, Status, call_id};
use crate::protocol::Answer;
use crate::{RemoteException, class};

/// With this much unsent, no further call is read.
const PAUSE_AT_UNSENT_BYTES: usize = 1 << 20;
/// With this much unsent, a further response ends the connection.
const MAX_UNSENT_BYTES: usize = 256 << 20;
/// How many times the limits of one connection hold for all connections from one address.
const PEERS_CALLS: usize = 8;
const PEERS_BYTES: usize = 2;
/// After this much work a connection lets others have the thread. A call counts as at least
/// `WORK_OF_A_CALL` bytes.
const WORK_OF_A_TURN: usize = 256 << 10;
const WORK_OF_A_CALL: usize = 1 << 10;
/// Every response repeats the client's id, which is a UUID.
const MAX_CLIENT_ID_BYTES: usize = 64;

type Outcome = Result<Vec<u8>, RemoteException>;

pub(super) async fn serve(
    connection: &mut Connection,
    port: &Port,
    greeting: &Greeting,
    totals: &Peer,
) -> Result<Infallible, End> {
    let Connection { stream, inbox, outbox, .. } = connection;
    let (mut reader, mut writer) = stream.split();
    let limits = &port.limits;
    let mut calls = Calls::new(totals);
    let mut progress = Progress { any: Instant::now(), writing: None };
    let mut timer = pin!(sleep(limits.idle_timeout.min(limits.write_timeout)));
    loop {
        while outbox.len() < PAUSE_AT_UNSENT_BYTES
            && let Some(frame) = inbox.take_frame(limits.max_frame_bytes)?
        {
            calls.admit(frame, port, greeting, outbox)?;
        }
        calls.unsent_bytes.set(outbox.len());
        if calls.work >= WORK_OF_A_TURN {
            calls.work = 0;
            tokio::task::yield_now().await;
        }
        if !outbox.is_empty() && progress.writing.is_none() {
            progress.writing = Some(Instant::now());
        }
        let may_read = outbox.len() < PAUSE_AT_UNSENT_BYTES;
        tokio::select! {
            biased;
            Some((receipt, outcome)) = calls.running.next() => calls.finish(receipt, outcome, port, outbox)?,
            written = outbox.write_some(&mut writer), if progress.writing.is_some() => {
                written?;
                progress = Progress { any: Instant::now(), writing: None };
            }
            open = inbox.fill(&mut reader), if may_read => {
                if !open? {
                    return Err(End::of_input(inbox.is_empty()));
                }
                progress.any = Instant::now();
            }
            () = &mut timer => {
                let left = progress.time_left(limits, calls.running.is_empty(), inbox.is_empty())?;
                timer.set(sleep(left));
            }
        }
    }
}

/// When bytes last moved. The timer is not touched for each call: it looks here when it fires.
struct Progress {
    any: Instant,
    /// Since when output has waited for the socket.
    writing: Option<Instant>,
}

impl Progress {
    /// How long until a timeout could be due, unless one is.
    fn time_left(
        &self,
        limits: &Limits,
        no_calls: bool,
        between_frames: bool,
    ) -> Result<Duration, End> {
        const SHORTEST_WAIT: Duration = Duration::from_millis(1);
        let left = match self.writing {
            Some(since) => {
                (limits.write_timeout.checked_sub(since.elapsed())).ok_or_else(|| {
                    io::Error::new(
                        io::ErrorKind::TimedOut,
                        "the client does not read its responses",
                    )
                })?
            }
            None if no_calls => limits
                .idle_timeout
                .checked_sub(self.any.elapsed())
                .ok_or_else(|| End::of_input(between_frames))?,
            None => Duration::MAX,
        };
        Ok(left.min(limits.idle_timeout).min(limits.write_timeout).max(SHORTEST_WAIT))
    }
}

/// The calls in flight on one connection.
struct Calls {
    running: FuturesUnordered<Call>,
    count: Share,
    request_bytes: Share,
    unsent_bytes: Share,
    /// Since the task last yielded.
    work: usize,
}

impl Calls {
    fn new(totals: &Peer) -> Self {
        Self {
            running: FuturesUnordered::new(),
            count: Share::of(&totals.calls),
            request_bytes: Share::of(&totals.request_bytes),
            unsent_bytes: Share::of(&totals.unsent_bytes),
            work: 0,
        }
    }

    fn admit(
        &mut self,
        mut frame: Bytes,
        port: &Port,
        greeting: &Greeting,
        outbox: &mut Outbox,
    ) -> Result<(), End> {
        let request_bytes = frame.len();
        let header: RequestHeader =
            take_message(&mut frame).map_err(|cause| End::unreadable("a header", cause))?;
        match header.call_id {
            call_id::PING => return Ok(()),
            id @ ..0 => {
                return Err(End::invalid(format!(
                    "the call id {id} has no place after the handshake"
                )));
            }
            id if header.client_id.len() > MAX_CLIENT_ID_BYTES => {
                return Err(End::invalid(format!(
                    "the client id is over {MAX_CLIENT_ID_BYTES} bytes"
                ))
                .blaming(id));
            }
            _ => {}
        }
        let request = Request::read(&port.protocols, &header, frame)
            .map_err(|end| end.blaming(header.call_id))?;
        let RequestHeader { call_id, client_id, retry_count, .. } = header;
        let mut receipt = Receipt { call_id, client_id, retry_count, request_bytes, began: None };
        self.work += request_bytes;
        match self
            .check_room(request_bytes, &port.limits)
            .and_then(|()| request.start(port, greeting))
        {
            Ok((answer, name)) => {
                receipt.began =
                    name.filter(|_| port.observer.is_some()).map(|name| (name, Instant::now()));
                self.running
                    .push(Call { receipt, answer: AssertUnwindSafe(answer).catch_unwind() });
                self.count.set(self.running.len());
                self.request_bytes.set(self.request_bytes.own() + request_bytes);
            }
            Err(exception) => receipt.answer(Err(exception), outbox),
        }
        Ok(())
    }

    /// Calls past the limit are refused, not left unread: only reading shows that the peer has gone.
    fn check_room(&self, request_bytes: usize, limits: &Limits) -> Result<(), RemoteException> {
        let (calls, bytes) = (limits.max_calls_in_flight, limits.max_frame_bytes);
        let (peers_calls, peers_bytes) =
            (calls.saturating_mul(PEERS_CALLS), bytes.saturating_mul(PEERS_BYTES));
        let (whose, limit) = if self.running.len() >= calls {
            ("connection", format!("{calls} calls"))
        } else if self.request_bytes.own().saturating_add(request_bytes) > bytes {
            ("connection", format!("{bytes} bytes of requests"))
        } else if self.count.total() >= peers_calls {
            ("address", format!("{peers_calls} calls"))
        } else if self.request_bytes.total().saturating_add(request_bytes) > peers_bytes {
            ("address", format!("{peers_bytes} bytes of requests"))
        } else {
            return Ok(());
        };
        Err(RemoteException::retriable(format!(
            "the {whose} has reached its limit of {limit} in flight"
        )))
    }

    fn finish(
        &mut self,
        receipt: Receipt,
        outcome: Outcome,
        port: &Port,
        outbox: &mut Outbox,
    ) -> io::Result<()> {
        // A connection that keeps up is not ended for what its neighbours leave unread.
        let is_hoarding = outbox.len() >= PAUSE_AT_UNSENT_BYTES
            && self.unsent_bytes.total() > PEERS_BYTES * MAX_UNSENT_BYTES;
        if outbox.len() > MAX_UNSENT_BYTES || is_hoarding {
            return Err(io::Error::other("the client leaves too many responses unread"));
        }
        if let Some((observer, (method, began))) = port.observer.as_ref().zip(receipt.began) {
            observer(Served { method, took: began.elapsed(), failed: outcome.is_err() });
        }
        self.count.set(self.running.len());
        self.request_bytes.set(self.request_bytes.own() - receipt.request_bytes);
        self.work += outcome.as_ref().map_or(0, Vec::len).max(WORK_OF_A_CALL);
        receipt.answer(outcome, outbox);
        Ok(())
    }
}

/// What is kept of a request in order to answer it.
#[derive(Default)]
struct Receipt {
    call_id: i32,
    client_id: Bytes,
    retry_count: Option<i32>,
    request_bytes: usize,
    /// Where somebody observes the call.
    began: Option<(MethodName, Instant)>,
}

impl Receipt {
    fn answer(self, outcome: Outcome, outbox: &mut Outbox) {
        let Self { call_id, client_id, retry_count, .. } = self;
        let header = ResponseHeader {
            client_id: Some(client_id),
            retry_count,
            ..ResponseHeader::success(call_id)
        };
        let exception = match outcome {
            Ok(body) if body.len() <= MAX_BODY_BYTES => return outbox.push_frame(&header, &body),
            Ok(body) => RemoteException::new(
                class::RPC_SERVER,
                format!("a response of {} bytes is too long", body.len()),
            ),
            Err(exception) => exception,
        };
        let code = match exception.class.as_str() {
            class::NO_SUCH_METHOD => ErrorCode::NoSuchMethod,
            class::NO_SUCH_PROTOCOL => ErrorCode::NoSuchProtocol,
            class::RPC_SERVER => ErrorCode::RpcServer,
            class::VERSION_MISMATCH => ErrorCode::ProtocolVersionMismatch,
            _ => ErrorCode::Application,
        };
        outbox.push_frame(&header.failed(Status::Error, code, exception), &[]);
    }
}

struct Call {
    receipt: Receipt,
    answer: CatchUnwind<AssertUnwindSafe<Answer>>,
}

impl Future for Call {
    type Output = (Receipt, Outcome);

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        // The panic's own message has gone to the panic hook, and is not for the client.
        let panicked =
            |_| Err(RemoteException::new(class::RPC_SERVER, "the server's handler panicked"));
        let outcome = std::task::ready!(self.answer.poll_unpin(context)).unwrap_or_else(panicked);
        Poll::Ready((std::mem::take(&mut self.receipt), outcome))
    }
}
