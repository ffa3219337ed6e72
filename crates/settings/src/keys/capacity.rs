//! The keys of `capacity-scheduler.xml`.

use ironwool_model::{Accounting, QueueOrder, QueueState};

use crate::kinds::{
    AccessList, AtLeast, Between, Delay, Flag, List, MILLISECONDS, OneOf, OrMinusOne, Period,
    SECONDS, Text, Written,
};
use crate::queues::Portions;

const MEMORY_CALCULATOR: &str = "org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator";
const CALCULATORS: &[(&str, Accounting)] = &[
    (MEMORY_CALCULATOR, Accounting::Memory),
    ("org.apache.hadoop.yarn.util.resource.DominantResourceCalculator", Accounting::Dominant),
];
const STATES: &[(&str, QueueState)] =
    &[("RUNNING", QueueState::Running), ("STOPPED", QueueState::Stopped)];
/// Each with whether it orders queues, and not applications.
const ORDERS: &[(&str, (bool, QueueOrder))] = &[
    ("fifo", (false, QueueOrder::Fifo)),
    ("fifo-for-pending-apps", (false, QueueOrder::Fifo)),
    ("fifo-with-partitions", (false, QueueOrder::Fifo)),
    ("fair", (false, QueueOrder::Fair)),
    (
        "org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.FifoOrderingPolicy",
        (false, QueueOrder::Fifo),
    ),
    (
        "org.apache.hadoop.yarn.server.resourcemanager.scheduler.policy.FairOrderingPolicy",
        (false, QueueOrder::Fair),
    ),
    ("utilization", (true, QueueOrder::Fifo)),
    ("priority-utilization", (true, QueueOrder::Priority)),
];
/// Each with whether it spreads.
const AGENTS: &[(&str, bool)] = &[
    (
        "org.apache.hadoop.yarn.server.resourcemanager.reservation.planning.AlignedPlannerWithGreedy",
        true,
    ),
    (
        "org.apache.hadoop.yarn.server.resourcemanager.reservation.planning.GreedyReservationAgent",
        false,
    ),
];

keys! {
    /// Whether memory alone decides what fits, or every type.
    const CALCULATOR: OneOf<Accounting> = OneOf(CALCULATORS),
        "yarn.scheduler.capacity.resource-calculator" => MEMORY_CALCULATOR;
    /// How many applications may be pending or running.
    const MAXIMUM_APPLICATIONS: AtLeast<u32> = AtLeast(0),
        "yarn.scheduler.capacity.maximum-applications" => "10000";
    /// How many of them one queue holds. With -1, its share of the cluster's.
    const APPLICATIONS_PER_QUEUE: OrMinusOne<AtLeast<u32>> = OrMinusOne(AtLeast(0)),
        "yarn.scheduler.capacity.global-queue-max-application" => "-1";
    /// How many nodes' heartbeats a request waits for its host, before its rack will do.
    const NODE_LOCALITY_DELAY: OrMinusOne<AtLeast<u32>> = OrMinusOne(AtLeast(0)),
        "yarn.scheduler.capacity.node-locality-delay" => "40";
    /// How many more it waits for its rack. -1 works that out from the request.
    const RACK_LOCALITY_DELAY: OrMinusOne<AtLeast<u32>> = OrMinusOne(AtLeast(0)),
        "yarn.scheduler.capacity.rack-locality-additional-delay" => "-1";
    /// The share of a queue that masters may take together; 1 is all of it.
    const _: Between = Between(0.0, f64::INFINITY),
        "yarn.scheduler.capacity.maximum-am-resource-percent" => "0.1";
    /// One user may take this multiple of a queue's capacity. -1 sets no limit.
    const _: OrMinusOne<Between> = OrMinusOne(Between(0.0, f64::INFINITY)),
        "yarn.scheduler.capacity.user-limit-factor" => "1";
    /// However many users compete, each may take this percentage of a queue.
    const _: Between = Between(0.0, 100.0),
        "yarn.scheduler.capacity.minimum-user-limit-percent" => "100";
    /// How many applications may run at once in each queue. Further ones wait.
    const _: AtLeast<u32> = AtLeast(0), "yarn.scheduler.capacity.max-parallel-apps" => "2147483647";
    /// How many applications of one user may run at once.
    const RUNNING_PER_USER: AtLeast<u32> = AtLeast(0),
        "yarn.scheduler.capacity.user.max-parallel-apps" => "2147483647";
    /// The same for this user.
    const RUNNING_OF_USER: AtLeast<u32> = AtLeast(0),
        "yarn.scheduler.capacity.user.<user>.max-parallel-apps"
        => "${yarn.scheduler.capacity.user.max-parallel-apps}";
    /// Siblings are all in percent, all weights or all amounts. Otherwise they may mix, type by type.
    const LEGACY_MODE: Flag = Flag, "yarn.scheduler.capacity.legacy-queue-mode.enabled" => "true";

    /// Whether the mappings are in the next two keys, or in the two after them.
    const MAPPINGS_ARE_JSON: OneOf<bool> = OneOf(&[("legacy", false), ("json", true)]),
        "yarn.scheduler.capacity.mapping-rule-format" => "legacy";
    /// The queues of users and groups.
    const MAPPINGS: Written = Written("u:user:queue or g:group:queue, with commas"),
        "yarn.scheduler.capacity.queue-mappings";
    /// The queues of applications, by their names.
    const NAME_MAPPINGS: Written = Written("name:queue, with commas"),
        "yarn.scheduler.queue-placement-rules.app-name";
    /// The rules that choose a queue.
    const JSON_MAPPINGS: Written = Written("JSON"), "yarn.scheduler.capacity.mapping-rule-json";
    /// The file that holds them instead.
    const JSON_MAPPINGS_FILE: Written = Written("a file"),
        "yarn.scheduler.capacity.mapping-rule-json-file";
    /// The mappings also apply to an application that names a queue.
    const MAPPINGS_OVERRIDE: Flag = Flag,
        "yarn.scheduler.capacity.queue-mappings-override.enable" => "false";
    /// The priorities of workflows in a queue and below it.
    const WORKFLOWS: Written = Written("workflow:queue:priority, with commas"),
        "yarn.scheduler.capacity.workflow-priority-mappings";
    /// Those priorities apply.
    const WORKFLOWS_OVERRIDE: Flag = Flag,
        "yarn.scheduler.capacity.workflow-priority-mappings-override.enable" => "false";
    /// A tag that starts with this names an application's workflow.
    const WORKFLOW_TAG_PREFIX: Text = Text, "yarn.workflow-id.tag-prefix" => "workflowid:";
    /// A queue of `auto-queue-creation-v2` is removed when it has been empty for this long.
    const EXPIRATION: Delay = Delay(SECONDS),
        "yarn.scheduler.capacity.auto-queue-creation-v2.queue-expiration-time" => "300";
    /// How many levels of queues it makes below a declared one.
    const _: AtLeast<usize> = AtLeast(1),
        "yarn.scheduler.capacity.auto-queue-creation-v2.maximum-queue-depth" => "2";

    /// The top queues. If this is not set, `default` has a capacity of 100.
    const ROOT_QUEUES: List = List, "yarn.scheduler.capacity.root.queues" => "default";
    /// The root has the whole cluster, whatever this says.
    const _: Portions = Portions, "yarn.scheduler.capacity.root.capacity" => "100";
    /// Whether the cluster takes applications.
    const _: OneOf<QueueState> = OneOf(STATES),
        "yarn.scheduler.capacity.root.state" => "RUNNING";
    /// Who may submit to every queue.
    const _: AccessList = AccessList,
        "yarn.scheduler.capacity.root.acl_submit_applications" => "*";
    /// Who administers every queue.
    const _: AccessList = AccessList,
        "yarn.scheduler.capacity.root.acl_administer_queue" => "*";

    /// The children of a queue. `<queue>` is a path such as `root.team`.
    const QUEUES: List = List, "yarn.scheduler.capacity.<queue>.queues";
    /// What it is guaranteed of its parent. Percentages of siblings add up to 100. With
    /// `<queue>.accessible-node-labels.LABEL` for `<queue>`, the same in a label's partition.
    const CAPACITY: OrMinusOne<Portions> = OrMinusOne(Portions),
        "yarn.scheduler.capacity.<queue>.capacity" => "0";
    /// Its children may add up to 0 though it has capacity, and the other way round.
    const ALLOW_ZERO_SUM: Flag = Flag,
        "yarn.scheduler.capacity.<queue>.allow-zero-capacity-sum" => "false";
    /// The most that it may take. A percentage is of its parent's maximum.
    const MAXIMUM_CAPACITY: OrMinusOne<Portions> = OrMinusOne(Portions),
        "yarn.scheduler.capacity.<queue>.maximum-capacity" => "100";
    /// Whether it takes applications.
    const STATE: OneOf<QueueState> = OneOf(STATES),
        "yarn.scheduler.capacity.<queue>.state" => "${yarn.scheduler.capacity.<parent>.state}";
    /// Who may submit to it, besides those who may submit to its parent.
    const SUBMIT_ACL: AccessList = AccessList,
        "yarn.scheduler.capacity.<queue>.acl_submit_applications" => " ";
    /// Who administers it, besides those who administer its parent.
    const ADMINISTER_ACL: AccessList = AccessList,
        "yarn.scheduler.capacity.<queue>.acl_administer_queue" => " ";
    /// The share of it that masters may take together.
    const MASTERS_SHARE: Between = Between(0.0, f64::INFINITY),
        "yarn.scheduler.capacity.<queue>.maximum-am-resource-percent"
        => "${yarn.scheduler.capacity.maximum-am-resource-percent}";
    /// One user may take this multiple of its capacity.
    const USER_LIMIT_FACTOR: OrMinusOne<Between> = OrMinusOne(Between(0.0, f64::INFINITY)),
        "yarn.scheduler.capacity.<queue>.user-limit-factor"
        => "${yarn.scheduler.capacity.user-limit-factor}";
    /// However many users compete, each may take this percentage of it.
    const MINIMUM_USER_SHARE: Between = Between(0.0, 100.0),
        "yarn.scheduler.capacity.<queue>.minimum-user-limit-percent"
        => "${yarn.scheduler.capacity.minimum-user-limit-percent}";
    /// How many applications it holds. With -1, `global-queue-max-application` decides.
    const QUEUE_APPLICATIONS: OrMinusOne<AtLeast<u32>> = OrMinusOne(AtLeast(0)),
        "yarn.scheduler.capacity.<queue>.maximum-applications" => "-1";
    /// Its largest container, such as `memory-mb=4096,vcores=2`. It wins over the next two keys.
    const QUEUE_MAXIMUM: Written = Written("type=amount, with commas"),
        "yarn.scheduler.capacity.<queue>.maximum-allocation";
    /// The most MiB in one of its containers. With -1, its parent's.
    const QUEUE_MAXIMUM_MEMORY: OrMinusOne<AtLeast<i64>> = OrMinusOne(AtLeast(1)),
        "yarn.scheduler.capacity.<queue>.maximum-allocation-mb" => "-1";
    /// The most vcores in one of its containers. With -1, its parent's.
    const QUEUE_MAXIMUM_VCORES: OrMinusOne<AtLeast<i64>> = OrMinusOne(AtLeast(1)),
        "yarn.scheduler.capacity.<queue>.maximum-allocation-vcores" => "-1";
    /// The priority of an application that names none.
    const DEFAULT_PRIORITY: AtLeast<i32> = AtLeast(i32::MIN),
        "yarn.scheduler.capacity.<queue>.default-application-priority" => "0";
    /// The longest life of an application. With -1, its parent's; 0 sets no limit.
    const MAXIMUM_LIFETIME: OrMinusOne<Delay> = OrMinusOne(Delay(SECONDS)),
        "yarn.scheduler.capacity.<queue>.maximum-application-lifetime" => "-1";
    /// The life of an application that names none. With -1, its parent's; with 0, the longest.
    const DEFAULT_LIFETIME: OrMinusOne<Delay> = OrMinusOne(Delay(SECONDS)),
        "yarn.scheduler.capacity.<queue>.default-application-lifetime" => "-1";
    /// How many applications may run at once in it and below it.
    const RUNNING: AtLeast<u32> = AtLeast(0), "yarn.scheduler.capacity.<queue>.max-parallel-apps"
        => "${yarn.scheduler.capacity.max-parallel-apps}";
    /// The multiple of the user limit that this user has, here and below.
    const USER_WEIGHT: Between = Between(0.0, f64::INFINITY),
        "yarn.scheduler.capacity.<queue>.user-settings.<user>.weight";
    /// The order of a leaf's applications, or of a parent's children.
    const ORDER: OneOf<(bool, QueueOrder)> = OneOf(ORDERS),
        "yarn.scheduler.capacity.<queue>.ordering-policy";
    /// In the order `fair`, an application weighs more the more it asks for.
    const SIZE_BASED_WEIGHT: Flag = Flag,
        "yarn.scheduler.capacity.<queue>.ordering-policy.fair.enable-size-based-weight" => "false";
    /// Its rank under a parent with the order `priority-utilization`. The higher goes first.
    const PRIORITY: AtLeast<i32> = AtLeast(i32::MIN), "yarn.scheduler.capacity.<queue>.priority" => "0";
    /// Who may give applications which priority.
    const PRIORITY_ACLS: Written = Written("[user=… group=… max_priority=… default_priority=…]"),
        "yarn.scheduler.capacity.<queue>.acl_application_max_priority" => "*";
    /// The labels that it may ask for, or `*`. If this is not set, its parent's.
    const LABELS: List = List, "yarn.scheduler.capacity.<queue>.accessible-node-labels";
    /// The label of a request that names none.
    const DEFAULT_LABEL: Written = Written("a label"),
        "yarn.scheduler.capacity.<queue>.default-node-label-expression";
    /// Its applications do not preempt each other. If this is not set, as in its parent.
    const PROTECTED_WITHIN: Flag = Flag,
        "yarn.scheduler.capacity.<queue>.intra-queue-preemption.disable_preemption";
    /// Nothing in it is preempted. If this is not set, as in its parent.
    const PROTECTED: Flag = Flag, "yarn.scheduler.capacity.<queue>.disable_preemption";

    /// It makes leaves on demand, from the keys of `<queue>.leaf-queue-template`.
    const MANAGED: Flag = Flag,
        "yarn.scheduler.capacity.<queue>.auto-create-child-queue.enabled" => "false";
    /// How many of them.
    const MANAGED_QUEUES: AtLeast<u32> = AtLeast(0),
        "yarn.scheduler.capacity.<queue>.auto-create-child-queue.max-queues" => "1000";
    /// It makes none for which it has no guarantee left.
    const MANAGED_REFUSES_EXCESS: Flag = Flag,
        "yarn.scheduler.capacity.<queue>.auto-create-child-queue.fail-on-exceeding-parent-capacity"
        => "false";
    /// It makes leaves and parents on demand, from the keys of
    /// `<queue>.auto-queue-creation-v2.template`, `.leaf-template` and `.parent-template`.
    const FLEXIBLE: Flag = Flag,
        "yarn.scheduler.capacity.<queue>.auto-queue-creation-v2.enabled" => "false";
    /// It makes no more once it has this many children.
    const FLEXIBLE_QUEUES: AtLeast<u32> = AtLeast(0),
        "yarn.scheduler.capacity.<queue>.auto-queue-creation-v2.max-queues" => "1000";
    /// How many levels it makes.
    const FLEXIBLE_DEPTH: AtLeast<usize> = AtLeast(1),
        "yarn.scheduler.capacity.<queue>.auto-queue-creation-v2.maximum-queue-depth"
        => "${yarn.scheduler.capacity.auto-queue-creation-v2.maximum-queue-depth}";
    /// The queues that it has made are removed when they are idle.
    const AUTO_REMOVAL: Flag = Flag,
        "yarn.scheduler.capacity.<queue>.auto-queue-creation-v2.queue-auto-removal.enable" => "true";

    /// Its room can be reserved.
    const RESERVABLE: Flag = Flag, "yarn.scheduler.capacity.<queue>.reservable" => "false";
    /// The percentage of it that one user may have reserved at any moment.
    const INSTANTANEOUS_LIMIT: Between = Between(0.0, 100.0),
        "yarn.scheduler.capacity.<queue>.instantaneous-max-capacity" => "100";
    /// The same on average, over the window.
    const AVERAGE_LIMIT: Between = Between(0.0, 100.0),
        "yarn.scheduler.capacity.<queue>.average-capacity" => "100";
    /// That window.
    const RESERVATION_WINDOW: Period = Period(MILLISECONDS),
        "yarn.scheduler.capacity.<queue>.reservation-window" => "86400000";
    /// Whether reservations go where the plan is emptiest, or are packed at one end of their time.
    const RESERVATION_AGENT: OneOf<bool> = OneOf(AGENTS),
        "yarn.scheduler.capacity.<queue>.reservation-agent";
    /// Applications that outlast their reservation go on without it. Otherwise they are killed.
    const MOVE_ON_EXPIRY: Flag = Flag,
        "yarn.scheduler.capacity.<queue>.reservation-move-on-expiry" => "true";
    /// The REST API shows its reservations as queues.
    const SHOW_RESERVATIONS: Flag = Flag,
        "yarn.scheduler.capacity.<queue>.show-reservations-as-queues" => "false";
    /// How far ahead reservations are dropped when the cluster has shrunk.
    const ENFORCEMENT_WINDOW: Delay = Delay(MILLISECONDS),
        "yarn.scheduler.capacity.<queue>.reservation-enforcement-window" => "3600000";
    /// Who may make reservations in it.
    const RESERVE_ACL: AccessList = AccessList,
        "yarn.scheduler.capacity.<queue>.acl_submit_reservations" => "*";
    /// Who may list those of others.
    const LIST_RESERVATIONS_ACL: AccessList = AccessList,
        "yarn.scheduler.capacity.<queue>.acl_list_reservations" => "*";
    /// Who may change and delete those of others.
    const ADMINISTER_RESERVATIONS_ACL: AccessList = AccessList,
        "yarn.scheduler.capacity.<queue>.acl_administer_reservations" => "*";
}
