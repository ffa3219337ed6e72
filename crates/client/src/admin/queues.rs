//! Changes to the queues.

use super::AdminClient;
use crate::{Error, Result};

impl AdminClient {
    /// Has the ResourceManager read its queue file again.
    pub async fn refresh_queues(&self) -> Result<()> {
        self.rm.refresh_queues(()).await.map_err(Error::of_call)
    }

    /// Has the ResourceManager read `yarn.cluster.max-application-priority` again.
    pub async fn refresh_max_priority(&self) -> Result<()> {
        self.rm.refresh_max_priority(()).await.map_err(Error::of_call)
    }
}
