//! The plain values that calls take and give: ids, sizes, states and reports.

pub use ironwool_model::{
    ANY_LOCATION, Accounting, ApplicationAccess, ApplicationFilter, ApplicationId,
    ApplicationReport, ApplicationState, AttemptId, AttemptReport, AttemptState, ClusterMetrics,
    Container, ContainerId, ContainerReport, ContainerState, ContainerStatus, ContainerSubState,
    DEFAULT_RACK, ExecutionType, ExitStatus, FinalStatus, InvalidId, LaunchContext, Lifetime,
    ListScope, LocalResource, LocalizationState, LocalizationStatus, LogAggregationContext,
    LogAggregationStatus, MasterRegistration, MasterWelcome, NewApplication, NodeAttribute,
    NodeAttributeKey, NodeId, NodeLabel, NodeReport, NodeState, NodeToken, NodeUpdate,
    PreemptionNotice, QueueAccess, QueueCapacities, QueueInfo, QueueQuery, QueueRights, QueueState,
    QueueStatistics, Refusal, RefusalKind, ReservationId, Resource, ResourceKind, ResourceRequest,
    ResourceType, ResourceUsage, RetryContext, RetryPolicy, Secret, ServiceState, ServiceStatus,
    Signal, Submission, Timestamp, Token, UnknownName, UpdateError, UpdateKind, UpdateRequest,
    UpdatedContainer, Url, Utilization, Visibility,
};
