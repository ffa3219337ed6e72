//! Waiting for an application: a long poll where the ResourceManager has one, else polling.

use std::sync::atomic::Ordering;
use std::time::Duration;

use ironwool_model::{ApplicationId, ApplicationReport, RefusalKind};
use ironwool_wire::WatchRequest;
use tokio::time::sleep;

use super::ClusterClient;
use crate::connect::peer_lacks_protocol;
use crate::{Error, Result};

/// A change of state ends a watch at once. This is how fresh the rest of the report stays.
const WATCH_TIMEOUT: Duration = Duration::from_secs(1);

impl ClusterClient {
    /// Waits until `is_reached` accepts the application's report or the application has ended, and
    /// gives that report.
    ///
    /// Ironwool's ResourceManager tells of each change of state or attempt at once, and otherwise
    /// reports every second. Apache's is polled at the site's interval.
    pub async fn wait_until(
        &self,
        id: ApplicationId,
        mut is_reached: impl FnMut(&ApplicationReport) -> bool,
    ) -> Result<ApplicationReport> {
        match self.watch_until(id, self.poll_interval, &mut is_reached).await {
            Err(error) if error.is(RefusalKind::ApplicationNotFound) && self.history.is_some() => {
                let recorded = self.application(id).await?;
                (is_reached(&recorded) || recorded.state.is_final())
                    .then_some(recorded)
                    .ok_or(error)
            }
            outcome => outcome,
        }
    }

    /// Waits until the application has ended, however it ends, and gives its report.
    pub async fn wait_for_end(&self, id: ApplicationId) -> Result<ApplicationReport> {
        self.wait_until(id, |_| false).await
    }

    /// Asks the ResourceManager alone.
    pub(super) async fn watch_until(
        &self,
        id: ApplicationId,
        poll_interval: Duration,
        mut is_reached: impl FnMut(&ApplicationReport) -> bool,
    ) -> Result<ApplicationReport> {
        let mut report = self.rm.application(id).await.map_err(Error::of_call)?;
        while !is_reached(&report) && !report.state.is_final() {
            report = self.next_report(&report, poll_interval).await?;
        }
        Ok(report)
    }

    async fn next_report(
        &self,
        last: &ApplicationReport,
        pause: Duration,
    ) -> Result<ApplicationReport> {
        if !self.must_poll.load(Ordering::Relaxed) {
            let (application, state, attempt) = (last.id, last.state, last.current_attempt);
            let request = WatchRequest { application, state, attempt, timeout: WATCH_TIMEOUT };
            match self.watch.watch(request).await {
                Err(error) if peer_lacks_protocol(&error) => {
                    self.must_poll.store(true, Ordering::Relaxed);
                }
                report => return report.map_err(Error::of_call),
            }
        }
        sleep(pause).await;
        self.rm.application(last.id).await.map_err(Error::of_call)
    }
}
