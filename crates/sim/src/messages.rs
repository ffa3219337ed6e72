//! What the parties say to each other, and how a trace shows it. Tokens travel unsigned.

use std::fmt;
use std::sync::Arc;

use ironwool_model::{
    AllocateRequest, ApplicationId, ApplicationReport, AttemptId, ContainerId, ContainerStatus,
    ContainerTokenIdentifier, DelegationTokenIdentifier, Heartbeat, MasterTokenIdentifier,
    NodeRegistration, NodeTokenIdentifier, NodeWelcome, ReservationDefinition, ReservationId,
    Submission,
};
use ironwool_rm_core::{Allocation, Orders, Registration};

use crate::site::QueueFile;

/// A `session` counts its sender's registrations. Only the witness reads it.
pub(crate) enum Request {
    NewApplication,
    Submit(Box<Submission>),
    Report(ApplicationId),
    Kill(ApplicationId),
    FailAttempt(AttemptId),
    Move(ApplicationId, &'static str),
    SetPriority(ApplicationId, i32),
    IssueToken,
    CancelToken(DelegationTokenIdentifier),
    Reserve(ReservationId, Box<ReservationDefinition>),
    RefreshQueues(QueueFile),

    RegisterNode(Box<NodeRegistration>),
    Heartbeat { beat: Box<Heartbeat>, session: u32 },

    RegisterMaster(MasterTokenIdentifier),
    Allocate { token: MasterTokenIdentifier, request: Box<AllocateRequest>, session: u32 },
    Finish(MasterTokenIdentifier),

    Start(NodeTokenIdentifier, Box<ContainerTokenIdentifier>),
    Update(NodeTokenIdentifier, Box<ContainerTokenIdentifier>),
    Stop(AttemptId, ContainerId),
}

#[derive(Clone)]
pub(crate) enum Reply {
    Done,
    Id(ApplicationId),
    /// With the id of the key of the unmanaged master's token, if one is due.
    Report(Box<ApplicationReport>, Option<i32>),
    Priority(i32),
    Token(Box<DelegationTokenIdentifier>),
    Welcome(Box<NodeWelcome>),
    Orders(Arc<Orders>),
    Registered(Arc<Registration>),
    Allocation(Box<Allocation>),
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NewApplication => write!(f, "new application"),
            Self::Submit(submission) => write!(f, "submit {}", submission.id.unwrap_or_default()),
            Self::Report(id) => write!(f, "report {id}"),
            Self::Kill(id) => write!(f, "kill {id}"),
            Self::FailAttempt(id) => write!(f, "fail {id}"),
            Self::Move(id, queue) => write!(f, "move {id} to {queue}"),
            Self::SetPriority(id, priority) => write!(f, "give {id} priority {priority}"),
            Self::IssueToken => write!(f, "issue a token"),
            Self::CancelToken(token) => write!(f, "cancel token {}", token.sequence_number),
            Self::Reserve(id, definition) => write!(f, "reserve {id}: {definition:?}"),
            Self::RefreshQueues(file) => write!(f, "refresh to {file:?}"),
            Self::RegisterNode(node) => {
                write!(f, "register")?;
                list(f, "has", node.containers.iter().map(|it| format!("{} {}", it.id, it.state)))
            }
            Self::Heartbeat { beat, .. } => {
                write!(f, "heartbeat {}", beat.response_id)?;
                list(f, "has", beat.containers.iter().map(status))
            }
            Self::RegisterMaster(token) => write!(f, "register {}", token.attempt),
            Self::Allocate { request, .. } => {
                write!(f, "allocate {}", request.response_id)?;
                list(f, "asks", request.asks.iter().map(|ask| ask.count))?;
                list(f, "releases", &request.releases)?;
                let updates = request.updates.iter();
                list(f, "updates", updates.map(|it| format!("{} {}", it.container, it.kind)))
            }
            Self::Finish(token) => write!(f, "finish {}", token.attempt),
            Self::Start(_, grant) => write!(f, "start {}", grant.container),
            Self::Update(_, grant) => write!(f, "update {} to {}", grant.container, grant.resource),
            Self::Stop(_, id) => write!(f, "stop {id}"),
        }
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done => write!(f, "done"),
            Self::Id(id) => write!(f, "{id}"),
            Self::Report(report, _) => write!(f, "{} {:?}", report.state, report.diagnostics),
            Self::Priority(priority) => write!(f, "priority {priority}"),
            Self::Token(token) => write!(f, "token {}", token.sequence_number),
            Self::Welcome(welcome) => write!(f, "welcome from {}", welcome.rm_identifier),
            Self::Orders(reply) => {
                let orders = &reply.orders;
                write!(f, "{} {}", orders.action, orders.response_id)?;
                list(f, "kill", &orders.kill)?;
                list(f, "forget", &orders.forget)?;
                list(f, "update", orders.updates.iter().map(|it| it.id))?;
                list(f, "finished", &orders.finished_applications)
            }
            Self::Registered(registration) => {
                write!(f, "registered")?;
                list(f, "inherits", registration.welcome.previous_containers.iter().map(|it| it.id))
            }
            Self::Allocation(allocation) => {
                let response = &allocation.response;
                write!(f, "response {}", response.response_id)?;
                let granted = response.allocated.iter();
                list(f, "granted", granted.map(|it| format!("{} on {}", it.id, it.node)))?;
                list(f, "inherits", response.previous_containers.iter().map(|it| it.id))?;
                list(f, "updated", response.updated.iter().map(|it| it.container.id))?;
                list(f, "ended", response.completed.iter().map(status))
            }
        }
    }
}

fn status(status: &ContainerStatus) -> String {
    format!("{} {} {}", status.id, status.state, status.exit_status)
}

fn list(
    f: &mut fmt::Formatter<'_>,
    name: &str,
    items: impl IntoIterator<Item: ToString>,
) -> fmt::Result {
    let items = Vec::from_iter(items.into_iter().map(|item| item.to_string()));
    if items.is_empty() { Ok(()) } else { write!(f, "; {name} {}", items.join(", ")) }
}
