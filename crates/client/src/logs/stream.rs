//! One log as a stream of bytes that resumes at its offset whenever a reply ends or breaks.

use std::time::Duration;

use bytes::Bytes;
use ironwool_model::{ContainerId, RefusalKind};
use reqwest::Response;
use tokio::time::{Instant, sleep_until, timeout};

use super::framed::Framed;
use super::http::{NodeWeb, READ_TIMEOUT};
use crate::{Error, Result};

const SHORTEST_POLL: Duration = Duration::from_millis(50);
const LONGEST_POLL: Duration = Duration::from_secs(1);
/// Long enough for a node to restart. A plain read gives up at once.
const MAX_FAILURES_WHILE_FOLLOWING: u32 = 30;

/// The bytes of one log, in order, each once. Made by [`LogClient::read`](crate::LogClient::read)
/// and [`LogClient::follow`](crate::LogClient::follow).
#[derive(Debug)]
#[must_use]
pub struct LogStream {
    node: NodeWeb,
    container: ContainerId,
    file: String,
    offset: u64,
    follow: bool,
    state: State,
    /// Ironwool's route has answered 404, so only Apache's are asked.
    polling: bool,
    next_request: Instant,
    pause: Duration,
    failures: u32,
}

#[derive(Debug)]
enum State {
    BetweenReplies,
    Raw(Response),
    Framed { reply: Framed, is_last: bool },
    Ended,
}

impl LogStream {
    pub(super) fn new(
        node: NodeWeb,
        container: ContainerId,
        file: &str,
        offset: u64,
        follow: bool,
    ) -> Self {
        Self {
            node,
            container,
            file: file.to_owned(),
            offset,
            follow,
            state: State::BetweenReplies,
            polling: false,
            next_request: Instant::now(),
            pause: SHORTEST_POLL,
            failures: 0,
        }
    }

    /// The next bytes, or `None` at the end. A chunk may end anywhere, even inside a character.
    ///
    /// Nothing is lost if the call is cancelled, and it may be made again after an error.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>> {
        while !matches!(self.state, State::Ended) {
            match self.step().await {
                Ok(Some(bytes)) if !bytes.is_empty() => {
                    self.offset = self.offset.saturating_add(bytes.len() as u64);
                    (self.pause, self.failures) = (SHORTEST_POLL, 0);
                    return Ok(Some(bytes));
                }
                Ok(_) => {}
                Err(error) => self.recover_from(error)?,
            }
        }
        Ok(None)
    }

    /// The place in the file of the next byte.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    async fn step(&mut self) -> Result<Option<Bytes>> {
        match &mut self.state {
            State::BetweenReplies => {
                sleep_until(self.next_request).await;
                self.request().await?;
            }
            State::Raw(response) if self.follow => {
                match timeout(READ_TIMEOUT, response.chunk()).await {
                    Ok(Ok(None)) => self.state = State::Ended,
                    Ok(chunk) => return chunk.map_err(|error| self.node.failure(error)),
                    // A quiet container looks like a dead node. A new request tells them apart.
                    Err(_) => (self.state, self.failures) = (State::BetweenReplies, 0),
                }
            }
            State::Raw(response) => match self.node.chunk(response).await? {
                None => self.state = State::Ended,
                chunk => return Ok(chunk),
            },
            State::Framed { reply, is_last } => match reply.chunk(&self.node).await? {
                None if *is_last => self.state = State::Ended,
                None => {
                    self.failures = 0;
                    self.ask_again_later();
                }
                chunk => return Ok(chunk),
            },
            State::Ended => {}
        }
        Ok(None)
    }

    async fn request(&mut self) -> Result<()> {
        let (id, file) = (self.container.to_string(), &self.file);
        if ["", ".", ".."].contains(&file.as_str()) {
            return Err(Error::Invalid(format!("{file:?} is not the name of a log")));
        }
        if !self.polling {
            let path = ["ironwool", "v1", "containers", &id, "logs", file];
            let query = [("offset", self.offset.to_string()), ("follow", self.follow.to_string())];
            match self.node.get(&path, &query).await? {
                Some(response) => self.state = State::Raw(response),
                None => self.polling = true,
            }
            return Ok(());
        }
        // In this order, the last read begins after the last write.
        let is_last = !self.follow || self.container_has_ended().await?;
        match Framed::open(&self.node, self.container, file, self.offset).await? {
            Some(reply) => self.state = State::Framed { reply, is_last },
            None if !is_last => self.ask_again_later(),
            None if self.follow && self.offset == 0 && self.was_never_written().await? => {
                self.state = State::Ended;
            }
            None => {
                let what = format!("log {file:?} of {id}");
                return Err(Error::NoLog { address: self.node.address().to_owned(), what });
            }
        }
        Ok(())
    }

    async fn container_has_ended(&self) -> Result<bool> {
        let path = ["ws", "v1", "node", "containers", &self.container.to_string()];
        Ok(self.node.json(&path).await?.is_none_or(|info| info["container"]["state"] == "DONE"))
    }

    /// A node that still knows the application has removed none of its logs. So the container
    /// ended before it made this file, as one does whose files could not be fetched.
    async fn was_never_written(&self) -> Result<bool> {
        let path = ["ws", "v1", "node", "apps", &self.container.application().to_string()];
        Ok(self.node.json(&path).await?.is_some())
    }

    fn ask_again_later(&mut self) {
        self.state = State::BetweenReplies;
        self.next_request = Instant::now() + self.pause;
        self.pause = (self.pause * 2).min(LONGEST_POLL);
    }

    fn recover_from(&mut self, error: Error) -> Result<()> {
        self.ask_again_later();
        self.failures = self.failures.saturating_add(1);
        let may_pass =
            matches!(error, Error::Unreachable { .. }) || error.is(RefusalKind::Retriable);
        match may_pass && self.follow && self.failures < MAX_FAILURES_WHILE_FOLLOWING {
            true => Ok(()),
            false => Err(error),
        }
    }
}
