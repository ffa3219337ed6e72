//! What a client hands to the ResourceManager to start an application.

use std::collections::{BTreeMap, BTreeSet};

use crate::{ApplicationId, LaunchContext, ReservationId, Resource, ResourceRequest};

/// A fresh id, and the largest container that the cluster grants.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewApplication {
    /// The id to submit under.
    pub id: ApplicationId,
    /// The largest container.
    pub maximum_resource: Resource,
}

/// An application, as it is submitted. What is `None` gets the cluster's default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Submission {
    /// From [`NewApplication`]. A submission without one is refused.
    pub id: Option<ApplicationId>,
    /// The name that listings show.
    pub name: Option<String>,
    /// A leaf queue's name or path.
    pub queue: Option<String>,
    /// Such as `SPARK`. Cut to 20 characters.
    pub application_type: Option<String>,
    /// Within a queue, a higher priority goes first.
    pub priority: Option<i32>,
    /// Words to find it by.
    pub tags: BTreeSet<String>,
    /// How to start its master.
    pub master: LaunchContext,
    /// The size of the master's container, unless `master_requests` gives it.
    pub master_resource: Option<Resource>,
    /// Where the master should run. If there are any, one must be for [`crate::ANY_LOCATION`].
    pub master_requests: Vec<ResourceRequest>,
    /// The client runs the master itself, outside the cluster.
    pub unmanaged: bool,
    /// How often the master may be started. Zero or less means the cluster's default.
    pub max_attempts: i32,
    /// If positive, failed attempts older than this do not count against `max_attempts`.
    pub attempt_failures_validity_ms: Option<i64>,
    /// Running containers outlive a failed master, and pass to the next.
    pub keep_containers: bool,
    /// The application is killed this long after its submission.
    pub lifetime_seconds: Option<i64>,
    /// Leaves the application's delegation tokens valid when it ends.
    pub keep_tokens_when_complete: bool,
    /// Which logs to keep.
    pub log_aggregation: Option<LogAggregationContext>,
    /// The reservation to run in.
    pub reservation: Option<ReservationId>,
    /// The node partition for its containers.
    pub node_label: Option<String>,
    /// Choices that it passes to the scheduler.
    pub scheduling_properties: BTreeMap<String, String>,
}

/// Which of an application's logs are uploaded, and when. Patterns are regular expressions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LogAggregationContext {
    /// Files to upload at the end.
    pub include_pattern: Option<String>,
    /// Files to leave out at the end.
    pub exclude_pattern: Option<String>,
    /// Files to upload while the application runs.
    pub rolled_include_pattern: Option<String>,
    /// Files to leave out while it runs.
    pub rolled_exclude_pattern: Option<String>,
    /// The Java class that chooses the containers.
    pub policy_class: Option<String>,
    /// That class's parameters.
    pub policy_parameters: Option<String>,
}
