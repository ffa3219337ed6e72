//! Resource types, container sizes and queues.

use ironwool_model::{Accounting, QueueState};

use crate::kinds::{
    AccessList, AtLeast, Between, Delay, Flag, List, OneOf, OrMinusOne, SECONDS, Text, Written,
};
use crate::queues::Percent;

const MEMORY_CALCULATOR: &str = "org.apache.hadoop.yarn.util.resource.DefaultResourceCalculator";
const CALCULATORS: &[(&str, Accounting)] = &[
    (MEMORY_CALCULATOR, Accounting::Memory),
    ("org.apache.hadoop.yarn.util.resource.DominantResourceCalculator", Accounting::Dominant),
];
const STATES: &[(&str, QueueState)] =
    &[("RUNNING", QueueState::Running), ("STOPPED", QueueState::Stopped)];

keys! {
    /// A container's memory is rounded up to a multiple of this many MiB.
    const MINIMUM_MEMORY: AtLeast<i64> = AtLeast(1),
        "yarn.scheduler.minimum-allocation-mb" => "1024";
    /// A request for more MiB is refused.
    const MAXIMUM_MEMORY: AtLeast<i64> = AtLeast(1),
        "yarn.scheduler.maximum-allocation-mb" => "8192";
    /// A container's vcores are rounded up to a multiple of this.
    const MINIMUM_VCORES: AtLeast<i32> = AtLeast(1),
        "yarn.scheduler.minimum-allocation-vcores" => "1";
    /// A request for more vcores is refused.
    const MAXIMUM_VCORES: AtLeast<i32> = AtLeast(1),
        "yarn.scheduler.maximum-allocation-vcores" => "4";
    /// What is counted besides memory and vcores, such as `yarn.io/gpu`.
    const RESOURCE_TYPES: List = List, "yarn.resource-types";
    /// The unit of the two keys below: `k`, `M`, `G`, `T`, `P`, or `Ki` to `Pi`.
    const TYPE_UNIT: Text = Text, "yarn.resource-types.<type>.units";
    /// The least of a type in a container. For `memory-mb` and `vcores` it wins over the keys
    /// above.
    const TYPE_MINIMUM: OrMinusOne<AtLeast<i64>> = OrMinusOne(AtLeast(0)),
        "yarn.resource-types.<type>.minimum-allocation";
    /// The most of a type in a container, likewise.
    const TYPE_MAXIMUM: OrMinusOne<AtLeast<i64>> = OrMinusOne(AtLeast(0)),
        "yarn.resource-types.<type>.maximum-allocation";
    /// Opportunistic containers are granted.
    const OPPORTUNISTIC: Flag = Flag,
        "yarn.resourcemanager.opportunistic-container-allocation.enabled" => "false";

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

    /// The top queues. If this is not set, `default` has a capacity of 100.
    const ROOT_QUEUES: List = List, "yarn.scheduler.capacity.root.queues" => "default";
    /// The root has the whole cluster, whatever this says.
    const _: Percent = Percent, "yarn.scheduler.capacity.root.capacity" => "100";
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
    /// Its guaranteed share of its parent. Children add up to 100.
    const CAPACITY: Percent = Percent, "yarn.scheduler.capacity.<queue>.capacity" => "0";
    /// Its children may add up to 0 though it has capacity, and the other way round.
    const ALLOW_ZERO_SUM: Flag = Flag,
        "yarn.scheduler.capacity.<queue>.allow-zero-capacity-sum" => "false";
    /// The most of its parent's maximum that it may take.
    const MAXIMUM_CAPACITY: OrMinusOne<Percent> = OrMinusOne(Percent),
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
    const DEFAULT_PRIORITY: AtLeast<i32> = AtLeast(0),
        "yarn.scheduler.capacity.<queue>.default-application-priority" => "0";
    /// The longest life of an application. With -1, its parent's; 0 sets no limit.
    const MAXIMUM_LIFETIME: OrMinusOne<Delay> = OrMinusOne(Delay(SECONDS)),
        "yarn.scheduler.capacity.<queue>.maximum-application-lifetime" => "-1";
    /// The life of an application that names none. With -1, its parent's; with 0, the longest.
    const DEFAULT_LIFETIME: OrMinusOne<Delay> = OrMinusOne(Delay(SECONDS)),
        "yarn.scheduler.capacity.<queue>.default-application-lifetime" => "-1";
}
