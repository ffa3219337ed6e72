//! What the driver gives for uploads, is asked to upload, and answers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ironwool_model::{
    ApplicationAccess, ApplicationId, ContainerId, LogAggregationContext, Secret,
};

/// What a site that aggregates logs decides.
#[derive(Clone, Debug, Default)]
pub struct AggregationConfig {
    /// The class that chooses the containers, unless the application names one.
    pub policy_class: Option<String>,
    /// Its parameters, unless the application has any.
    pub policy_parameters: String,
    /// The time between uploads for a running application that asks for them.
    pub roll_interval: Option<Duration>,
    /// How often an application's last upload is tried again.
    pub retries: u32,
    /// Whether uploaded logs leave the node at once.
    pub local_cleanup: bool,
}

/// What an application's first container says about its logs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogOwner {
    /// The application.
    pub application: ApplicationId,
    /// Who submitted it.
    pub user: Arc<str>,
    /// Who else may view or change it.
    pub acls: BTreeMap<ApplicationAccess, String>,
    /// Which files it wants.
    pub wishes: LogAggregationContext,
}

/// Logs to upload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upload {
    /// Whose they are.
    pub owner: Arc<LogOwner>,
    /// The latest credentials that one of its containers had.
    pub tokens: Secret,
    /// Those that the ResourceManager has obtained for it. They go before the others.
    pub fresh_tokens: Secret,
    /// The containers that the policy admits, each with whether it has ended.
    pub containers: Vec<(ContainerId, bool)>,
    /// Whether the application has ended.
    pub is_last: bool,
    /// What the last success left for the next upload. At first it is empty.
    pub bookmark: Arc<str>,
}

/// How an upload has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UploadOutcome {
    /// It has succeeded.
    Stored {
        /// What the next upload needs to know of this one.
        bookmark: Arc<str>,
    },
    /// Another try may succeed.
    Failed(String),
    /// The application asks for what cannot be done.
    Refused(String),
}
