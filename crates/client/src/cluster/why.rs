//! Why an application waits, and what else only Ironwool's ResourceManager can tell.

use ironwool_model::{ApplicationId, ContainerId, ContainerReport, Explanation, RefusalKind};
use ironwool_wire::ExplanationClient;

use super::ClusterClient;
use crate::connect::peer_lacks_protocol;
use crate::{Error, Result};

impl ClusterClient {
    /// What an application waits for, or how it ended. Apache's ResourceManager and the history
    /// server give its state and its diagnostics, but no reasons.
    pub async fn why(&self, id: ApplicationId) -> Result<Explanation> {
        match self.explain(id).await {
            Ok(Some(explanation)) => return Ok(explanation),
            Err(error) if !error.is_not_found() || self.history.is_none() => return Err(error),
            Ok(None) | Err(_) => {}
        }
        let report = self.application(id).await?;
        Ok(Explanation {
            application: id,
            queue: report.queue,
            state: report.state,
            final_status: report.final_status,
            diagnostics: report.diagnostics,
            ..Explanation::default()
        })
    }

    /// A container's report, with its exit record if it has ended. Apache's ResourceManager knows
    /// only those that run, and leaves the others to the history server.
    pub async fn why_ended(&self, id: ContainerId) -> Result<ContainerReport> {
        match ExplanationClient::new(self.rm.rpc().clone()).explain_container(id).await {
            Err(error) if peer_lacks_protocol(&error) => self.container(id).await,
            answer => answer.map_err(Error::of_call),
        }
    }

    /// Up to three of an application's containers that have failed or broken a limit, the latest
    /// first. Apache's ResourceManager gives none.
    pub async fn failed_containers(&self, id: ApplicationId) -> Result<Vec<ContainerReport>> {
        match ExplanationClient::new(self.rm.rpc().clone()).failed_containers(id).await {
            Err(error) if peer_lacks_protocol(&error) => Ok(Vec::new()),
            answer => answer.map_err(Error::of_call),
        }
    }

    /// Whether the ResourceManager honours the tag of a [`Gang`](crate::model::Gang). Apache's
    /// takes it for a tag like any other.
    pub async fn has_gangs(&self) -> Result<bool> {
        match self.explain(ApplicationId::default()).await {
            Err(error) if error.is(RefusalKind::ApplicationNotFound) => Ok(true),
            answer => answer.map(|explanation| explanation.is_some()),
        }
    }

    /// `None` if the ResourceManager lacks the call.
    async fn explain(&self, id: ApplicationId) -> Result<Option<Explanation>> {
        match ExplanationClient::new(self.rm.rpc().clone()).explain(id).await {
            Err(error) if peer_lacks_protocol(&error) => Ok(None),
            answer => answer.map(Some).map_err(Error::of_call),
        }
    }
}
