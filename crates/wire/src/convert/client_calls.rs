//! The requests and replies of the client protocol and the history server's.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use ironwool_model::{
    ApplicationFilter, ApplicationId, ApplicationReport, AttemptId, AttemptReport, ClusterMetrics,
    ContainerId, ContainerReport, ListScope, NewApplication, NodeReport, NodeState, QueueInfo,
    QueueQuery, QueueRights, Resource, ResourceType, Submission, Timestamp, Token,
};

use super::{Decoded, Wire, calls, enumeration, message, put, take, wrapped_calls};
use crate::{KillRequest, LifetimeRequest, MoveRequest, PriorityRequest, pb};

calls! {
    NewApplication = pb::NewApplicationReply,
    KillRequest = pb::KillRequest,
    MoveRequest = pb::MoveRequest,
    PriorityRequest = pb::PriorityRequest,
    LifetimeRequest = pb::TimeoutsRequest,
    ApplicationFilter = pb::ApplicationFilter,
    QueueQuery = pb::QueueRequest,
}

wrapped_calls! {
    // To Apache, no id is the id of an application that is not found.
    ApplicationId = pb::AboutApplication { application: or_default },
    AttemptId = pb::AboutAttempt { attempt: required },
    ContainerId = pb::AboutContainer { container: or_default },
    Submission = pb::SubmitRequest { submission: required },
    bool = pb::KillReply { completed: defaulted },
    i32 = pb::PriorityReply { priority: required },
    Option<String> = pb::TimeoutsReply { timeouts: single },
    ApplicationReport = pb::ApplicationReply { report: required },
    Vec<ApplicationReport> = pb::ApplicationsReply { applications: each },
    AttemptReport = pb::AttemptReply { report: required },
    Vec<AttemptReport> = pb::AttemptsReply { attempts: each },
    ContainerReport = pb::ContainerReply { report: required },
    Vec<ContainerReport> = pb::ContainersReply { containers: each },
    ClusterMetrics = pb::MetricsReply { metrics: required },
    BTreeSet<NodeState> = pb::NodesRequest { states: each },
    Vec<NodeReport> = pb::NodesReply { reports: each },
    Option<QueueInfo> = pb::QueueReply { queue: optional },
    Vec<QueueRights> = pb::QueueRightsReply { queues: each },
    Vec<ResourceType> = pb::ResourceTypesReply { types: each },
    String = pb::ProfileRequest { profile: labelled },
    Resource = pb::ProfileReply { resources: labelled },
    BTreeMap<String, Resource> = pb::ProfilesReply { profiles: labelled },
    String = pb::DelegationRequest { renewer: labelled },
    Option<Token> = pb::DelegationReply { token: optional },
    Token = pb::AboutToken { token: labelled },
    Timestamp = pb::RenewalReply { expiry_time: labelled },
}

message!(NewApplication = pb::NewApplicationReply {
    id as application: required,
    maximum_resource as maximum: required,
});

message!(KillRequest = pb::KillRequest { application: required, diagnostics: optional });

message!(MoveRequest = pb::MoveRequest { application: labelled, queue: labelled });

message!(PriorityRequest = pb::PriorityRequest { application: labelled, priority: labelled });

message!(LifetimeRequest = pb::TimeoutsRequest {
    application: labelled,
    expiry as timeouts: single,
});

message!(
    QueueQuery = pb::QueueRequest {
        queue: defaulted,
        applications: defaulted,
        children: defaulted,
        recursive: defaulted,
    }
);

enumeration!(ListScope = pb::Scope { All, Viewable, Own });

impl Wire<pb::ApplicationFilter> for ApplicationFilter {
    fn encode(self) -> pb::ApplicationFilter {
        pb::ApplicationFilter {
            scope: put!(self.scope => defaulted),
            states: put!(self.states => each),
            users: put!(self.users => each),
            queues: put!(self.queues => each),
            types: put!(self.types => each),
            tags: put!(self.tags => each),
            name: self.name,
            start_begin: self.started.as_ref().map(|span| span.start().0),
            start_end: self.started.map(|span| span.end().0),
            finish_begin: self.finished.as_ref().map(|span| span.start().0),
            finish_end: self.finished.map(|span| span.end().0),
            limit: self.limit.map(|limit| limit.try_into().unwrap_or(i64::MAX)),
        }
    }

    fn decode(wire: pb::ApplicationFilter) -> Decoded<Self> {
        Ok(Self {
            scope: take!(wire.scope: defaulted in pb::ApplicationFilter),
            states: take!(wire.states: each),
            users: take!(wire.users: each),
            queues: take!(wire.queues: each),
            types: take!(wire.types: each),
            tags: take!(wire.tags: each),
            name: wire.name,
            started: span(wire.start_begin, wire.start_end),
            finished: span(wire.finish_begin, wire.finish_end),
            // Apache lists nothing for a negative limit.
            limit: wire.limit.map(|limit| limit.try_into().unwrap_or(0)),
        })
    }
}

/// Either end may be left open.
fn span(begin: Option<i64>, end: Option<i64>) -> Option<RangeInclusive<Timestamp>> {
    begin.or(end).map(|_| Timestamp(begin.unwrap_or(0))..=Timestamp(end.unwrap_or(i64::MAX)))
}
