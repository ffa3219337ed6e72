//! What the web server may know of the node.

use std::sync::Arc;

use ironwool_model::{ApplicationId, ContainerId, NodeHealth, NodeId, Resource, Timestamp};
use ironwool_nm_core::{ApplicationView, ContainerView};
use ironwool_settings::NmSettings;
use tokio_util::sync::CancellationToken;

use crate::aggregation::Uploader;
use crate::driver::{Core, Stopped};
use crate::health::Disks;

/// Cheap to clone. Every answer is a copy, made on the core's task.
#[derive(Clone, Debug)]
pub(crate) struct NodeHandle {
    pub(crate) id: NodeId,
    pub(crate) started: Timestamp,
    pub(crate) settings: Arc<NmSettings>,
    pub(crate) core: Core,
    pub(crate) disks: Arc<Disks>,
    pub(crate) uploader: Option<Arc<Uploader>>,
}

impl NodeHandle {
    /// What the node offers, which an operator may have changed since the start, and its health.
    pub(crate) async fn condition(&self) -> Result<(Resource, NodeHealth), Stopped> {
        self.core.ask(|node| (node.capacity().clone(), node.health())).await
    }

    /// The applications that have not finished.
    pub(crate) async fn applications(&self) -> Result<Vec<ApplicationView>, Stopped> {
        self.core.ask(|node| node.applications()).await
    }

    /// Known for as long as the application's logs are kept.
    pub(crate) async fn application(
        &self,
        id: ApplicationId,
    ) -> Result<Option<ApplicationView>, Stopped> {
        self.core.ask(move |node| node.application(id)).await
    }

    pub(crate) async fn containers(&self) -> Result<Vec<ContainerView>, Stopped> {
        self.core.ask(|node| node.containers()).await
    }

    /// Known until the container's master has heard of its end.
    pub(crate) async fn container(
        &self,
        id: ContainerId,
    ) -> Result<Option<ContainerView>, Stopped> {
        self.core.ask(move |node| node.container(id)).await
    }

    /// A token that is cancelled once the container has ended for good and has no process left.
    /// `None` if that is so already, or if the node never had the container.
    pub(crate) async fn end_of(
        &self,
        id: ContainerId,
    ) -> Result<Option<CancellationToken>, Stopped> {
        self.core.end_of(id).await
    }
}
