//! Submitting an application.

use std::time::Duration;

use ironwool_model::{
    ApplicationId, ApplicationReport, ApplicationState, NewApplication, RefusalKind, Submission,
    Token,
};
use tokio::time::sleep;

use super::ClusterClient;
use crate::{Error, Result};

/// Each takes a restart of the ResourceManager before it has stored the application.
const MAX_RESUBMISSIONS: u32 = 10;

impl ClusterClient {
    /// An id to submit under, and the size of the largest container.
    pub async fn new_application(&self) -> Result<NewApplication> {
        self.rm.new_application(()).await.map_err(Error::of_call)
    }

    /// Submits an application, and waits until it is stored and in its queue. If the
    /// ResourceManager restarts before that and has lost it, it is submitted again.
    ///
    /// The submission needs an id from [`ClusterClient::new_application`]. An application that has
    /// failed or been killed by then is an [`Error::NotAccepted`].
    pub async fn submit(&self, submission: &Submission) -> Result<ApplicationReport> {
        let id = submission.id.ok_or_else(|| {
            Error::Invalid("the submission has no id: get one from new_application".to_owned())
        })?;
        let mut submission = submission.clone();
        self.add_tokens(&mut submission.master).await?;
        self.rm.submit(submission.clone()).await.map_err(Error::of_call)?;
        let report = match self.rm.application(id).await.map_err(Error::of_call) {
            Ok(report) if has_arrived(&report) => report,
            Err(error) if !error.is(RefusalKind::ApplicationNotFound) => return Err(error),
            _ => {
                let what = format!("{id} to be accepted");
                self.within_poll_timeout(what, self.arrival(id, &submission)).await?
            }
        };
        match report.state {
            ApplicationState::Failed | ApplicationState::Killed => Err(self.not_accepted(report)),
            _ => Ok(report),
        }
    }

    /// Submits an application whose master you run yourself, and waits for that master's token.
    /// Give the token to [`MasterClient::register`](crate::MasterClient::register), or to another
    /// process through [`write_token_file`](crate::write_token_file).
    pub async fn submit_unmanaged(&self, submission: &Submission) -> Result<Token> {
        let report = self.submit(&Submission { unmanaged: true, ..submission.clone() }).await?;
        let what = format!("the token of {}", report.id);
        self.within_poll_timeout(what, self.master_token(report)).await
    }

    async fn arrival(
        &self,
        id: ApplicationId,
        submission: &Submission,
    ) -> Result<ApplicationReport> {
        let mut resubmissions = 0;
        loop {
            match self.watch_until(id, self.submit_poll_interval, has_arrived).await {
                Err(error) if error.is(RefusalKind::ApplicationNotFound) => {
                    if resubmissions == MAX_RESUBMISSIONS {
                        return Err(error);
                    }
                }
                outcome => return outcome,
            }
            tracing::info!("submitting {id} again: {} does not know it", self.address());
            if resubmissions > 0 {
                sleep(self.submit_poll_interval).await;
            }
            resubmissions += 1;
            self.rm.submit(submission.clone()).await.map_err(Error::of_call)?;
        }
    }

    /// The token appears without a change of state, so no watch would wake for it.
    async fn master_token(&self, mut report: ApplicationReport) -> Result<Token> {
        let mut pause = Duration::from_millis(1);
        loop {
            if let Some(token) = report.master_token {
                return Ok(token);
            }
            if report.state.is_final() {
                return Err(self.not_accepted(report));
            }
            if !report.unmanaged || report.state == ApplicationState::Running {
                let id = report.id;
                return Err(Error::Invalid(format!("{id} was submitted before, and has a master")));
            }
            sleep(pause).await;
            pause = pause.saturating_mul(2).min(self.submit_poll_interval);
            report = self.rm.application(report.id).await.map_err(Error::of_call)?;
        }
    }

    fn not_accepted(&self, report: ApplicationReport) -> Error {
        Error::NotAccepted { address: self.address().to_owned(), report: Box::new(report) }
    }
}

/// A queue's refusal comes in SUBMITTED, so Apache's client waits through that state too.
fn has_arrived(report: &ApplicationReport) -> bool {
    report.state >= ApplicationState::Accepted
}
