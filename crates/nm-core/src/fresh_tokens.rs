//! The HDFS tokens that the ResourceManager obtains for applications whose own are missing or used
//! up. Downloads and uploads use them; containers never see them.

use std::collections::BTreeMap;

use ironwool_model::{ApplicationId, Secret};

use crate::Node;

/// They are not stored, since the first heartbeat after a registration brings them all again.
#[derive(Debug, Default)]
pub(crate) struct FreshTokens {
    /// The ResourceManager's number for what it has sent.
    pub(crate) sequence: i64,
    credentials: BTreeMap<ApplicationId, Secret>,
}

impl FreshTokens {
    /// A credentials file, or nothing.
    pub(crate) fn of(&self, application: ApplicationId) -> Secret {
        self.credentials.get(&application).cloned().unwrap_or_default()
    }
}

impl Node {
    pub(crate) fn take_fresh_tokens(&mut self, sequence: i64, all: Vec<(ApplicationId, Secret)>) {
        self.fresh_tokens.sequence = sequence;
        if all.is_empty() {
            return;
        }
        let credentials = &mut self.fresh_tokens.credentials;
        // A ResourceManager that has restarted leaves out those that it has yet to obtain again.
        credentials.retain(|id, _| self.applications.get(*id).is_some());
        // A slice of the reply's frame would keep all of that in memory.
        credentials.extend(all.into_iter().map(|(id, file)| (id, Secret(file.0.to_vec().into()))));
    }
}
