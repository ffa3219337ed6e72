//! The rules that choose an application's queue.

use std::collections::BTreeMap;

/// The variables that may stand for a part of a path in [`MappingAction::Place`].
pub const MAPPING_VARIABLES: [&str; 6] =
    ["%user", "%primary_group", "%secondary_group", "%application", "%specified", "%default"];

/// How a submission finds its queue.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum QueueMapping {
    /// The capacity scheduler's. If no rule decides, an application goes where it says.
    Mappings {
        /// In the order in which they are tried.
        rules: Vec<MappingRule>,
        /// They also apply to an application that names a queue.
        overriding: bool,
    },
    /// The fair scheduler's. If no rule decides, the application fails.
    Policy(Vec<PolicyRule>),
}

/// Every application goes where it says.
impl Default for QueueMapping {
    fn default() -> Self {
        Self::Mappings { rules: Vec::new(), overriding: false }
    }
}

/// One of the capacity scheduler's mappings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MappingRule {
    /// Which submissions it is for.
    pub matches: MappingMatch,
    /// What it does with them.
    pub action: MappingAction,
    /// What happens if that gives no queue.
    pub fallback: MappingFallback,
}

/// The submissions that a mapping is for. A name may hold variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MappingMatch {
    /// All.
    All,
    /// This user's.
    User(String),
    /// Those of this group's members.
    Group(String),
    /// The applications with this name.
    Application(String),
}

/// What a mapping does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MappingAction {
    /// Chooses a queue.
    Place {
        /// Its name or path, with variables.
        queue: String,
        /// It may be one that is made on demand.
        create: bool,
    },
    /// Refuses the submission.
    Reject,
    /// Gives `%default` this value in the rules that follow.
    SetDefault(String),
}

/// What follows when a mapping's queue cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MappingFallback {
    /// The next rule.
    Skip,
    /// The queue `%default`.
    Default,
    /// A refusal.
    Reject,
}

/// One rule of the fair scheduler's placement policy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PolicyRule {
    /// What names the queue.
    pub source: PolicySource,
    /// It may name a queue that the file does not declare.
    pub create: bool,
    /// The rule that names the queue's parent. Without one, that is the root.
    pub parent: Option<Box<PolicyRule>>,
}

/// Where a rule of the placement policy takes a queue's name from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PolicySource {
    /// The submission, unless it says `default`.
    Specified,
    /// The user.
    User,
    /// The user's first group.
    PrimaryGroup,
    /// The first of the user's groups that has a declared queue.
    ExistingGroup,
    /// The rule itself.
    Fixed(String),
}

/// Priorities that replace those which the applications of a workflow name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WorkflowPriorities {
    /// A tag that starts with this names the workflow.
    pub tag_prefix: String,
    /// By the path of a queue and the workflow. They hold for the queues below it too.
    pub priorities: BTreeMap<(String, String), i32>,
}
