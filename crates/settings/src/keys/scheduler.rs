//! The scheduler, resource types and container sizes.

use ironwool_model::SchedulerKind;

use crate::kinds::{AtLeast, Flag, List, OneOf, OrMinusOne, Text};

const CAPACITY: &str =
    "org.apache.hadoop.yarn.server.resourcemanager.scheduler.capacity.CapacityScheduler";
const FAIR: &str = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler";
const ADMINISTRATORS: &str =
    "org.apache.hadoop.yarn.server.resourcemanager.scheduler.DefaultConfigurationMutationACLPolicy";
const QUEUE_ADMINISTRATORS: &str = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.\
    capacity.conf.QueueAdminConfigurationMutationACLPolicy";
/// Each with whether changes are taken, and then whether they are kept.
const STORES: &[(&str, Option<bool>)] = &[
    ("file", None),
    ("memory", Some(false)),
    ("leveldb", Some(true)),
    ("zk", Some(true)),
    ("fs", Some(true)),
];

keys! {
    /// Whether the queues are in `capacity-scheduler.xml` or in `fair-scheduler.xml`.
    const CLASS: OneOf<SchedulerKind> =
        OneOf(&[(CAPACITY, SchedulerKind::Capacity), (FAIR, SchedulerKind::Fair)]),
        "yarn.resourcemanager.scheduler.class" => CAPACITY;
    /// With any but `file`, the capacity scheduler's queues are changed through `scheduler-conf`.
    /// `memory` forgets the changes at a restart. The others all keep them with the state.
    const QUEUE_STORE: OneOf<Option<bool>> = OneOf(STORES),
        "yarn.scheduler.configuration.store.class" => "file";
    /// Whether those changes are for `yarn.admin.acl` alone, or for each queue's administrators too.
    const CHANGE_POLICY: OneOf<bool> = OneOf(&[(ADMINISTRATORS, false), (QUEUE_ADMINISTRATORS, true)]),
        "yarn.scheduler.configuration.mutation.acl-policy.class" => ADMINISTRATORS;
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
}
