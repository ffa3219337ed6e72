//! Reports on applications, attempts and containers. For what the ResourceManager has forgotten,
//! they come from the application history server, if the site has one.

use std::collections::BTreeSet;

use ironwool_hadoop_rpc::CallError;
use ironwool_model::RefusalKind::{ApplicationNotFound, ContainerNotFound};
use ironwool_model::{
    ApplicationFilter, ApplicationId, ApplicationReport, AttemptId, AttemptReport, ContainerId,
    ContainerReport,
};

use super::ClusterClient;
use crate::{Error, Result};

impl ClusterClient {
    /// An application's report.
    pub async fn application(&self, id: ApplicationId) -> Result<ApplicationReport> {
        let recorded = self.history.as_ref().map(|history| history.application(id));
        or_recorded(self.rm.application(id).await, recorded).await
    }

    /// The applications that the ResourceManager knows, and that pass the filter.
    pub async fn applications(&self, filter: &ApplicationFilter) -> Result<Vec<ApplicationReport>> {
        self.rm.applications(filter.clone()).await.map_err(Error::of_call)
    }

    /// An attempt's report.
    pub async fn attempt(&self, id: AttemptId) -> Result<AttemptReport> {
        let recorded = self.history.as_ref().map(|history| history.attempt(id));
        or_recorded(self.rm.attempt(id).await, recorded).await
    }

    /// An application's attempts.
    pub async fn attempts(&self, id: ApplicationId) -> Result<Vec<AttemptReport>> {
        let recorded = self.history.as_ref().map(|history| history.attempts(id));
        or_recorded(self.rm.attempts(id).await, recorded).await
    }

    /// A container's report. Only a history server knows one that has ended.
    pub async fn container(&self, id: ContainerId) -> Result<ContainerReport> {
        let recorded = self.history.as_ref().map(|history| history.container(id));
        or_recorded(self.rm.container(id).await, recorded).await
    }

    /// An attempt's live containers, and then those that only the history server knows.
    pub async fn containers(&self, id: AttemptId) -> Result<Vec<ContainerReport>> {
        let recorded = self.history.as_ref().map(|history| history.containers(id));
        match (self.rm.containers(id).await, recorded) {
            (Ok(mut containers), Some(recorded)) => {
                let live = BTreeSet::from_iter(containers.iter().map(|container| container.id));
                match recorded.await {
                    Ok(all) => containers.extend(all.into_iter().filter(|c| !live.contains(&c.id))),
                    Err(error) => tracing::warn!("ended containers of {id} are left out: {error}"),
                }
                Ok(containers)
            }
            (answer, recorded) => or_recorded(answer, recorded).await,
        }
    }
}

/// `recorded` is the same question to the history server, which is sent only if it is awaited.
async fn or_recorded<T>(
    answer: Result<T, CallError>,
    recorded: Option<impl Future<Output = Result<T, CallError>>>,
) -> Result<T> {
    match (answer.map_err(Error::of_call), recorded) {
        (Err(error), Some(recorded))
            if error.is(ApplicationNotFound) || error.is(ContainerNotFound) =>
        {
            recorded.await.map_err(Error::of_call)
        }
        (answer, _) => answer,
    }
}
