//! Changes to applications that have been submitted, and delegation tokens.

use ironwool_model::{
    ApplicationId, AttemptId, ContainerId, RefusalKind, Signal, Timestamp, Token,
};
use ironwool_wire::{KillRequest, LifetimeRequest, MoveRequest, PriorityRequest, SignalRequest};
use tokio::time::{Duration, sleep};

use super::ClusterClient;
use crate::{Error, Result};

impl ClusterClient {
    /// Kills an application, and waits until it has ended. `reason` goes into its diagnostics. One
    /// that has ended already stays as it is.
    pub async fn kill(&self, application: ApplicationId, reason: Option<&str>) -> Result<()> {
        let request = KillRequest { application, diagnostics: reason.map(str::to_owned) };
        if self.kill_once(&request).await? {
            return Ok(());
        }
        let completion = async {
            let mut pause = Duration::from_millis(1);
            while !self.kill_once(&request).await? {
                pause = pause.saturating_mul(4).min(self.poll_interval);
                sleep(pause).await;
            }
            Ok(())
        };
        self.within_poll_timeout(format!("{application} to be killed"), completion).await
    }

    /// Whether the application has ended. Apache calls the kill of an unmanaged application
    /// complete before it has begun, so the report must agree.
    async fn kill_once(&self, request: &KillRequest) -> Result<bool> {
        if !self.rm.kill(request.clone()).await.map_err(Error::of_call)? {
            return Ok(false);
        }
        match self.rm.application(request.application).await.map_err(Error::of_call) {
            Err(error) if error.is(RefusalKind::ApplicationNotFound) => Ok(true),
            report => Ok(report?.state.is_final()),
        }
    }

    /// Fails an attempt. The application goes on with another, if it has one left.
    pub async fn fail_attempt(&self, attempt: AttemptId) -> Result<()> {
        self.rm.fail_attempt(attempt).await.map_err(Error::of_call)
    }

    /// Moves an application to another leaf queue.
    pub async fn move_to_queue(&self, application: ApplicationId, queue: &str) -> Result<()> {
        let request = MoveRequest { application, queue: queue.to_owned() };
        self.rm.move_application(request).await.map_err(Error::of_call)
    }

    /// Changes an application's priority, and gives the one that it now has. The cluster's
    /// maximum caps it.
    pub async fn set_priority(&self, application: ApplicationId, priority: i32) -> Result<i32> {
        let request = PriorityRequest { application, priority };
        self.rm.update_priority(request).await.map_err(Error::of_call)
    }

    /// Has an application killed at this time. Gives the time that now holds, which its queue's
    /// longest lifetime caps, in the ResourceManager's words: `2030-01-01T00:00:00.000+0000`.
    pub async fn set_expiry(&self, application: ApplicationId, at: Timestamp) -> Result<String> {
        let time = jiff::Timestamp::from_millisecond(at.0)
            .map_err(|why| Error::Invalid(format!("{} ms is not a time: {why}", at.0)))?;
        let expiry = time.strftime("%Y-%m-%dT%H:%M:%S%.3f+0000").to_string();
        let request = LifetimeRequest { application, expiry: Some(expiry.clone()) };
        Ok(self.rm.update_lifetime(request).await.map_err(Error::of_call)?.unwrap_or(expiry))
    }

    /// Has a container's node signal its process.
    pub async fn signal(&self, container: ContainerId, signal: Signal) -> Result<()> {
        self.rm.signal(SignalRequest { container, signal }).await.map_err(Error::of_call)
    }

    /// A token that stands for this client's user, and that the user `renewer` may renew.
    pub async fn delegation_token(&self, renewer: &str) -> Result<Token> {
        let token = self.rm.delegation_token(renewer.to_owned()).await.map_err(Error::of_call)?;
        token.ok_or_else(|| Error::bad_reply(self.address(), "it issued no delegation token"))
    }

    /// Extends a token's life, and gives its new end.
    pub async fn renew_delegation_token(&self, token: &Token) -> Result<Timestamp> {
        self.rm.renew_delegation_token(token.clone()).await.map_err(Error::of_call)
    }

    /// Ends a token's life.
    pub async fn cancel_delegation_token(&self, token: &Token) -> Result<()> {
        self.rm.cancel_delegation_token(token.clone()).await.map_err(Error::of_call)
    }
}
