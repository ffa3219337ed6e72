//! The queue settings that were changed while the cluster ran.

use std::collections::BTreeMap;

use ironwool_model::QueueSettings;
use prost::Message;

#[derive(Message)]
pub(super) struct StoredQueueSettings {
    #[prost(uint64, tag = "1")]
    version: u64,
    #[prost(btree_map = "string, string", tag = "2")]
    values: BTreeMap<String, String>,
}

impl From<QueueSettings> for StoredQueueSettings {
    fn from(QueueSettings { version, values }: QueueSettings) -> Self {
        Self { version, values }
    }
}

impl From<StoredQueueSettings> for QueueSettings {
    fn from(StoredQueueSettings { version, values }: StoredQueueSettings) -> Self {
        Self { version, values }
    }
}
