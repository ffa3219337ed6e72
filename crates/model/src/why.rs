//! Why an application waits.

use std::fmt;

use crate::names::named_enum;
use crate::{ApplicationId, ApplicationState, Escaped, FinalStatus, NodeId, Resource};

/// What an application waits for, or how it ended.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Explanation {
    /// The application.
    pub application: ApplicationId,
    /// Its queue's path.
    pub queue: String,
    /// Where it is in its life.
    pub state: ApplicationState,
    /// How its work went.
    pub final_status: FinalStatus,
    /// As in its report.
    pub diagnostics: String,
    /// One for each request that waits, the most urgent first. Apache's ResourceManager gives none.
    pub reasons: Vec<Reason>,
    /// How many further requests wait.
    pub more_requests: u32,
}

named_enum! {
    /// The kind of thing that keeps a request waiting.
    #[derive(Default)]
    #[non_exhaustive]
    Cause {
        /// No node is registered.
        NoNode = "NO_NODE",
        /// Every node is unhealthy or silent.
        NoHealthyNode = "NO_HEALTHY_NODE",
        /// It would not fit on any node, even an empty one.
        NoNodeLargeEnough = "NO_NODE_LARGE_ENOUGH",
        /// No node that takes containers has its label.
        Label = "LABEL",
        /// Every node with room is blacklisted for it.
        Blacklist = "BLACKLIST",
        /// The hosts or racks that it names have no room.
        Locality = "LOCALITY",
        /// Its placement constraint rules out every node with room.
        Constraint = "CONSTRAINT",
        /// As many applications run as may.
        RunningLimit = "RUNNING_LIMIT",
        /// The masters of its queue, or of its user, have all that they may.
        MastersShare = "MASTERS_SHARE",
        /// Its user has all that it may.
        UserLimit = "USER_LIMIT",
        /// Its queue, or one above, is at its maximum.
        QueueFull = "QUEUE_FULL",
        /// No node has that much free.
        ClusterFull = "CLUSTER_FULL",
        /// A container is to grow, and its node has no room.
        NodeFull = "NODE_FULL",
        /// There is room, but it is kept for another request.
        RoomHeld = "ROOM_HELD",
        /// Every node has its fill of opportunistic containers.
        OpportunisticLimit = "OPPORTUNISTIC_LIMIT",
        /// Room is being taken back for it.
        Preemption = "PREEMPTION",
        /// Its gang has not been asked for whole, or does not fit whole.
        GangIncomplete = "GANG_INCOMPLETE",
        /// Its gang would not fit even if nothing else ran.
        GangTooLarge = "GANG_TOO_LARGE",
        /// Its reservation gives it no room now.
        Reservation = "RESERVATION",
        /// Others go first.
        Line = "LINE",
        /// The ResourceManager has restarted, and waits for its nodes.
        Recovery = "RECOVERY",
        /// Its masters have failed in quick succession.
        BackOff = "BACK_OFF",
        /// Its delegation tokens have yet to be renewed for the first time.
        Tokens = "TOKENS",
        /// Its master has room, and has yet to register.
        MasterStarting = "MASTER_STARTING",
        /// A cause that this version does not know. The sentences still describe it.
        #[default]
        Other = "OTHER",
    }
}

/// The one thing that keeps a request waiting now. Another may stand behind it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reason {
    /// What waits. `None` where the application as a whole does.
    pub request: Option<WaitingRequest>,
    /// The kind of obstacle.
    pub cause: Cause,
    /// The obstacle in words, as a clause without a full stop.
    pub summary: String,
    /// The path of the queue whose limit it is.
    pub queue: Option<String>,
    /// The user whose limit it is.
    pub user: Option<String>,
    /// The nodes that it concerns, or the first few.
    pub nodes: Vec<NodeId>,
    /// What counts against the limit.
    pub used: Option<Quantity>,
    /// The limit.
    pub limit: Option<Quantity>,
    /// The key, or the element of `fair-scheduler.xml`, that sets the limit.
    pub setting: Option<String>,
    /// The applications that hold most of what it waits for, among those that the caller may view.
    pub holders: Vec<Holder>,
    /// How many further applications hold some of it.
    pub other_holders: u32,
    /// How many waiting applications go before it in its queue, where they compete for room.
    pub ahead: u32,
    /// What would change it, as a clause without a full stop.
    pub remedy: String,
}

/// Containers that have been asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WaitingRequest {
    /// It is the master's container.
    pub is_master: bool,
    /// The request's priority.
    pub priority: i32,
    /// The request's id, or -1.
    pub request_id: i64,
    /// How many are still wanted.
    pub count: u32,
    /// The size of each.
    pub size: Resource,
    /// The label of their partition, unless that is the default.
    pub label: Option<String>,
}

/// A limit, or what counts against one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// Of resources.
    Resources(Resource),
    /// Of applications or containers.
    Count(i64),
}

/// An application that is in another's way.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Holder {
    /// Its id.
    pub application: ApplicationId,
    /// Its owner.
    pub user: String,
    /// Its queue's path.
    pub queue: String,
    /// What it has of that which is waited for.
    pub used: Resource,
}

impl Reason {
    /// A reason with no more to it than its words.
    pub fn new(cause: Cause, summary: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause, summary: summary.into(), remedy: remedy.into(), ..Self::default() }
    }
}

/// As it stands in diagnostics, with a line for each part.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.request {
            Some(request) => write!(f, "{request}: {}", self.summary)?,
            None => write!(f, "The application waits: {}", self.summary)?,
        }
        match &self.setting {
            Some(setting) => write!(f, " ({setting}).")?,
            None => f.write_str(".")?,
        }
        for (index, holder) in self.holders.iter().enumerate() {
            write!(f, "{}{holder}", if index == 0 { "\nIn its way: " } else { "; " })?;
        }
        match (self.holders.is_empty(), self.other_holders) {
            (true, 0) => {}
            (false, 0) => f.write_str(".")?,
            (false, others) => write!(f, "; and {others} more.")?,
            (true, 1) => f.write_str("\nIn its way: 1 application.")?,
            (true, others) => write!(f, "\nIn its way: {others} applications.")?,
        }
        if self.ahead > 0 {
            write!(f, "\nIts place in its queue's line: {}.", u64::from(self.ahead) + 1)?;
        }
        write!(f, "\nWhat would change it: {}.", self.remedy)
    }
}

impl fmt::Display for WaitingRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.is_master, self.count) {
            (true, _) => write!(f, "The master waits for {}", self.size)?,
            (false, 1) => write!(f, "A container waits for {}", self.size)?,
            (false, count) => write!(f, "{count} containers wait for {} each", self.size)?,
        }
        self.label.iter().try_for_each(|label| write!(f, " in partition {}", Escaped(label)))
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { application, user, queue, used } = self;
        write!(f, "{application} of {} in {} with {used}", Escaped(user), Escaped(queue))
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resources(resources) => resources.fmt(f),
            Self::Count(count) => count.fmt(f),
        }
    }
}
