//! The plain values that calls take and give: ids, sizes, states and reports.

pub use ironwool_model::{
    ANY_LOCATION, Accounting, ApplicationAccess, ApplicationFilter, ApplicationId,
    ApplicationReport, ApplicationState, AttemptId, AttemptReport, AttemptState, Cause,
    ClusterMetrics, Container, ContainerId, ContainerReport, ContainerState, ContainerStatus,
    ContainerSubState, DEFAULT_RACK, ExecutionType, ExitStatus, Explanation, FinalStatus, Gang,
    Holder, InvalidGang, InvalidId, LaunchContext, Lifetime, ListScope, LocalResource,
    LocalizationState, LocalizationStatus, LogAggregationContext, LogAggregationStatus,
    MasterRegistration, MasterWelcome, NewApplication, NodeAttribute, NodeAttributeKey, NodeId,
    NodeLabel, NodeReport, NodeState, NodeToken, NodeUpdate, Preempted, PreemptionNotice, Quantity,
    QueueAccess, QueueCapacities, QueueInfo, QueueQuery, QueueRights, QueueState, QueueStatistics,
    Reason, Refusal, RefusalKind, ReservationId, Resource, ResourceKind, ResourceRequest,
    ResourceType, ResourceUsage, RetryContext, RetryPolicy, Secret, ServiceState, ServiceStatus,
    Signal, Submission, Timestamp, Token, UnknownName, UpdateError, UpdateKind, UpdateRequest,
    UpdatedContainer, Url, Utilization, Visibility, WaitingRequest,
};
