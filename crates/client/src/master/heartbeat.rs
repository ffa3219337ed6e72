//! The task that makes a master's `allocate` calls, and hands their events to the user.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use ironwool_model::{AllocateRequest, AllocateResponse, MasterCommand, RefusalKind};
use tokio::select;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::Event;
use super::news::News;
use super::session::Session;
use crate::Error;

/// How long we go without asking a ResourceManager that cannot tell us of news.
const GUESS_WHILE_ASKING: Duration = Duration::from_millis(100);
const GUESS_WHILE_HOLDING: Duration = Duration::from_millis(250);
/// Refusals in a row, each of which a retry or a new registration should have cured.
const MAX_SETBACKS: u32 = 8;
const PAUSE_PER_SETBACK: Duration = Duration::from_millis(100);

/// The last event of all.
struct End(Box<Event>);

pub(super) struct Heartbeat {
    session: Arc<Session>,
    news: News,
    interval: Duration,
    events: mpsc::Sender<Event>,
    /// Events that did not fit into the channel: those of one reply, and of one more for each
    /// restart of the ResourceManager meanwhile.
    backlog: VecDeque<Event>,
    response_id: i32,
    /// The response id in the last request that was answered.
    answered_id: i32,
    last_call: Instant,
}

impl Heartbeat {
    pub(super) fn new(
        session: Arc<Session>,
        interval: Duration,
        events: mpsc::Sender<Event>,
    ) -> Self {
        Self {
            news: News::new(session.rm.rpc()),
            session,
            interval,
            events,
            backlog: VecDeque::new(),
            response_id: 0,
            answered_id: 0,
            last_call: Instant::now(),
        }
    }

    pub(super) async fn run(mut self, stop: CancellationToken) {
        if let Some(Err(End(event))) = stop.run_until_cancelled(self.beat()).await {
            self.backlog.push_back(*event);
        }
        drop(self.news);
        for event in self.backlog {
            if self.events.send(event).await.is_err() {
                return;
            }
        }
    }

    async fn beat(&mut self) -> Result<Infallible, End> {
        loop {
            self.exchange().await?;
            self.deliver().await?;
            self.rest().await;
        }
    }

    /// Sends what has changed and takes in the reply.
    async fn exchange(&mut self) -> Result<(), End> {
        let mut setbacks = 0;
        let mut request = self.next_request();
        loop {
            // The RPC client repeats the very same request when a reply is lost. Its response id
            // then makes the ResourceManager repeat the reply.
            let error = match self.allocate(request.clone()).await {
                Ok(reply) => return self.take_in(reply),
                Err(error) => error,
            };
            let is_to_blame = match request.scheduling_requests.is_empty() {
                true => blames_an_ask(&error) && !request.asks.is_empty(),
                // Apache's refusal of a constraint has no class of its own.
                false => blames_an_ask(&error) || error.is(RefusalKind::General),
            };
            if is_to_blame {
                self.backlog.extend(self.session.ledger().ask_refused(&error));
                self.backlog_to_channel();
                request = self.next_request();
                continue;
            }
            let is_unregistered = error.is(RefusalKind::MasterNotRegistered);
            if setbacks == MAX_SETBACKS || !(is_unregistered || may_pass(&error)) {
                return Err(End::of(error));
            }
            sleep(PAUSE_PER_SETBACK * setbacks).await;
            setbacks += 1;
            if is_unregistered {
                self.backlog.extend(self.session.register_again().await.map_err(End::of)?);
                self.response_id = 0;
                request = self.next_request();
            }
        }
    }

    fn next_request(&mut self) -> AllocateRequest {
        let mut ledger = self.session.ledger();
        if ledger.has_unsent() {
            self.news.stir();
        }
        ledger.take_request(self.response_id)
    }

    async fn allocate(&mut self, request: AllocateRequest) -> crate::Result<AllocateResponse> {
        let reply = self.session.rm.allocate(request).await.map_err(Error::of_call);
        self.last_call = Instant::now();
        match reply {
            // What newer ResourceManagers say with an exception.
            Ok(AllocateResponse { command: Some(command), .. }) => {
                let kind = match command {
                    MasterCommand::Resync => RefusalKind::MasterNotRegistered,
                    MasterCommand::Shutdown => RefusalKind::AttemptNotFound,
                };
                let refusal = kind.because(format!("it sent the order {command}"));
                Err(Error::Refused { address: self.session.address(), refusal })
            }
            reply => reply,
        }
    }

    fn take_in(&mut self, mut reply: AllocateResponse) -> Result<(), End> {
        self.answered_id = std::mem::replace(&mut self.response_id, reply.response_id);
        if let Some(token) = reply.master_token.take() {
            self.session.set_token(token);
        }
        self.session.nodes.add_tokens(std::mem::take(&mut reply.node_tokens));
        let events = self.session.ledger().answered(reply, self.session.rm.rpc().address());
        if !events.is_empty() {
            self.news.stir();
        }
        self.backlog.extend(events);
        Ok(())
    }

    /// Waits for room for the whole backlog.
    async fn deliver(&mut self) -> Result<(), End> {
        self.backlog_to_channel();
        while !self.backlog.is_empty() {
            let has_room = select! {
                biased;
                () = sleep_until(self.last_call + self.interval) => false,
                _ = self.events.reserve() => true,
            };
            if !has_room {
                self.keep_alive().await?;
            }
            self.backlog_to_channel();
        }
        Ok(())
    }

    fn backlog_to_channel(&mut self) {
        while let Ok(room) = self.events.try_reserve()
            && let Some(event) = self.backlog.pop_front()
        {
            room.send(event);
        }
        if self.events.is_closed() {
            self.backlog.clear();
        }
    }

    /// Asks for the last reply again. That counts as a heartbeat, and fetches no news.
    async fn keep_alive(&mut self) -> Result<(), End> {
        let progress = self.session.ledger().progress;
        let replay =
            AllocateRequest { response_id: self.answered_id, progress, ..Default::default() };
        match self.allocate(replay).await {
            Ok(_) => Ok(()),
            Err(error @ Error::Unreachable { .. }) => Err(End::of(error)),
            Err(_) => self.exchange().await,
        }
    }

    /// Returns when there is something to send or to fetch, or a heartbeat is due.
    async fn rest(&mut self) {
        let longest_guess = {
            let ledger = self.session.ledger();
            match (ledger.wants_nothing(), ledger.has_containers()) {
                (false, _) => GUESS_WHILE_ASKING,
                (true, true) => GUESS_WHILE_HOLDING,
                (true, false) => self.interval,
            }
        };
        select! {
            biased;
            () = self.session.has_unsent() => {}
            () = self.news.arrives(longest_guess) => {}
            () = sleep_until(self.last_call + self.interval) => {}
        }
    }
}

impl End {
    /// Once an attempt is over, its token no longer opens a connection.
    fn of(error: Error) -> Self {
        Self(Box::new(match error.refusal() {
            Some(RefusalKind::AttemptNotFound | RefusalKind::InvalidToken) => {
                Event::Shutdown { reason: error.to_string() }
            }
            _ => Event::Error(error),
        }))
    }
}

fn blames_an_ask(error: &Error) -> bool {
    use RefusalKind::{
        FeatureNotEnabled, InvalidLabelRequest, InvalidResourceRequest, ResourceNotFound,
    };
    matches!(
        error.refusal(),
        Some(InvalidResourceRequest | InvalidLabelRequest | FeatureNotEnabled | ResourceNotFound)
    )
}

/// An error inside the ResourceManager, as opposed to a verdict on us.
fn may_pass(error: &Error) -> bool {
    matches!(error.refusal(), Some(RefusalKind::General | RefusalKind::Io | RefusalKind::Other(_)))
}
