//! The plain values that calls take and give: ids, sizes, states and reports.

pub use ironwool_model::{
    ANY_LOCATION, Accounting, ApplicationAccess, ApplicationFilter, ApplicationId,
    ApplicationReport, ApplicationState, AttemptId, AttemptReport, AttemptState, AttributeChange,
    AttributeOperation, Cause, ClusterMetrics, Comparison, Constraint, Container,
    ContainerAttributes, ContainerId, ContainerReport, ContainerState, ContainerStatus,
    ContainerSubState, DEFAULT_RACK, Decommission, ExecutionType, ExitStatus, Explanation,
    FairShares, FinalStatus, Gang, Holder, InvalidConstraint, InvalidGang, InvalidId, LabelChange,
    LaunchContext, Lifetime, ListScope, LocalResource, LocalizationState, LocalizationStatus,
    LogAggregationContext, LogAggregationStatus, MasterRegistration, MasterWelcome, NODE_SCOPE,
    NewApplication, NodeAttribute, NodeAttributeKey, NodeId, NodeLabel, NodeRefresh, NodeReport,
    NodeSize, NodeState, NodeToken, NodeUpdate, PARTITION_TARGET, PlacementGroup, Preempted,
    PreemptionNotice, Quantity, QueueAccess, QueueCapacities, QueueInfo, QueueQuery, QueueRights,
    QueueState, QueueStatistics, RACK_SCOPE, Reason, Refusal, RefusalKind, Reservation,
    ReservationDefinition, ReservationId, ReservationInterpreter, ReservationQuery,
    ReservationRequest, ReservedRoom, Resource, ResourceKind, ResourceRequest, ResourceType,
    ResourceUsage, RetryContext, RetryPolicy, Secret, ServiceState, ServiceStatus, Signal,
    SingleConstraint, Submission, Target, TargetKind, Timestamp, Token, UnknownName, UpdateError,
    UpdateKind, UpdateRequest, UpdatedContainer, Url, Utilization, Visibility, WaitingRequest,
};
