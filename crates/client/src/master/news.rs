//! Learns when a heartbeat is worth making: from Ironwool's long poll where the ResourceManager
//! has it, and otherwise by guessing.

use std::time::Duration;

use ironwool_hadoop_rpc::{CallError, Client, RetryPolicy};
use ironwool_wire::NewsClient;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::connect::{LONG_POLL_GRACE, peer_lacks_protocol};

const LONG_POLL: Duration = Duration::from_secs(30);
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(200);
/// A long poll often ends for news that the heartbeat beside it has already fetched.
const FALSE_ALARMS_WITHOUT_PAUSE: u32 = 3;

#[derive(Debug)]
pub(super) struct News {
    /// `None` once the ResourceManager has said that it lacks the protocol.
    client: Option<NewsClient>,
    /// A task of its own, so that one poll lasts across heartbeats.
    poll: Option<AbortOnDropHandle<Result<(), CallError>>>,
    /// How often in a row we have asked for a heartbeat that found nothing.
    fruitless: u32,
}

impl News {
    pub(super) fn new(connection: &Client) -> Self {
        let patient = connection.with_call_timeout(LONG_POLL + LONG_POLL_GRACE);
        let client = NewsClient::new(patient.with_retry(RetryPolicy::default()));
        Self { client: Some(client), poll: None, fruitless: 0 }
    }

    /// A heartbeat has carried or fetched something, so more is likely to follow.
    pub(super) fn stir(&mut self) {
        self.fruitless = 0;
    }

    /// Returns when there may be news. A guess comes after at most `longest_guess`.
    pub(super) async fn arrives(&mut self, longest_guess: Duration) {
        match self.client.clone() {
            Some(client) => {
                if let Some(excess) = self.fruitless.checked_sub(FALSE_ALARMS_WITHOUT_PAUSE) {
                    sleep(growing_pause(excess).min(longest_guess)).await;
                }
                self.long_poll(client).await;
            }
            None => sleep(growing_pause(self.fruitless).min(longest_guess)).await,
        }
        self.fruitless = self.fruitless.saturating_add(1);
    }

    async fn long_poll(&mut self, client: NewsClient) {
        let poll = self.poll.get_or_insert_with(|| {
            AbortOnDropHandle::new(tokio::spawn(async move {
                while !client.await_news(LONG_POLL).await? {}
                Ok(())
            }))
        });
        let outcome = poll.await;
        self.poll = None;
        match outcome {
            Ok(Ok(())) => {}
            Ok(Err(error)) if peer_lacks_protocol(&error) => self.client = None,
            // The heartbeat meets the same trouble, and knows what to do about it.
            Ok(Err(_)) | Err(_) => sleep(PAUSE_AFTER_ERROR).await,
        }
    }
}

fn growing_pause(step: u32) -> Duration {
    SHORTEST_PAUSE.saturating_mul(2_u32.saturating_pow(step))
}
