//! What a master hears from the cluster.

use std::sync::Arc;

use ironwool_model::{
    Container, ContainerStatus, NodeReport, PreemptionNotice, UpdateError, UpdatedContainer,
};
use tokio::sync::mpsc;
use tokio_util::sync::DropGuard;

use super::ContainerRequest;
use crate::Error;

/// Something that has happened to an application.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A container was granted. Start it or release it.
    #[non_exhaustive]
    Allocated {
        /// The container.
        container: Container,
        /// The request that it answers, of which one fewer is now outstanding.
        request: ContainerRequest,
    },
    /// A container has ended, or its release has taken effect. It comes once for each container.
    Completed(ContainerStatus),
    /// A container of an earlier attempt was found after this master had registered. Those known
    /// before are in [`MasterClient::welcome`](crate::MasterClient::welcome).
    Inherited(Container),
    /// A change to a container was granted. Pass an increase or a promotion on to its node with
    /// [`NodeClient::update`](crate::NodeClient::update).
    Updated(UpdatedContainer),
    /// A change to a container was refused.
    UpdateRefused(UpdateError),
    /// The ResourceManager refused a request, or gave up on placing it. So many are no longer
    /// outstanding.
    #[non_exhaustive]
    RequestRefused {
        /// The request.
        request: ContainerRequest,
        /// How many containers that concerns.
        count: u32,
        /// Why.
        error: Error,
    },
    /// These nodes have changed their state.
    NodesUpdated(Vec<NodeReport>),
    /// The cluster wants room back. It comes whenever the notice changes.
    Preemption(PreemptionNotice),
    /// This attempt is over, mostly because the application was killed. Exit without finishing.
    /// No event follows.
    #[non_exhaustive]
    Shutdown {
        /// What the ResourceManager said, on one line.
        reason: String,
    },
    /// The heartbeat has failed for good, after its retries. No event follows.
    Error(Error),
}

/// A master's events, in order.
///
/// A slow reader loses none, and its master stays alive. But while more than 1024 are unread, news
/// waits in the ResourceManager, and new requests and releases wait here.
#[derive(Debug)]
pub struct Events {
    pub(super) receiver: mpsc::Receiver<Event>,
    pub(super) _keeps_heartbeat: Arc<DropGuard>,
}

pub(super) const MAX_UNREAD_EVENTS: usize = 1024;

impl Events {
    /// The next event, or `None` after the last. Nothing is lost if the call is cancelled.
    pub async fn next(&mut self) -> Option<Event> {
        self.receiver.recv().await
    }
}
