//! The capacity scheduler's queues.

use ironwool_model::{
    Capacity, MEMORY, Portion, PriorityAcl, QueueCapacities, QueueDefinition, QueueDetail,
    QueueOrder, QueueState, QueueUser, Resource,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Children, shown_children};
use crate::rest::{Empty, ResourceInfo, ResourcesInfo, Text};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CapacityQueue {
    queue_name: String,
    queue_path: String,
    queue_type: &'static str,
    state: Text<QueueState>,
    creation_method: &'static str,
    auto_creation_eligibility: &'static str,
    auto_create_child_queue_enabled: bool,
    hide_reservation_queues: bool,
    ordering_policy_info: &'static str,
    queue_priority: i32,
    queue_acls: QueueAcls,
    node_labels: Vec<String>,

    mode: &'static str,
    is_absolute_resource: bool,
    #[serde(flatten)]
    shares: Shares,
    queue_capacity_vector_info: CapacityVector,
    capacities: Partitions,
    min_effective_capacity: ResourceInfo,
    max_effective_capacity: ResourceInfo,
    maximum_allocation: ResourceInfo,
    max_parallel_apps: i32,

    num_applications: u32,
    resources_used: ResourceInfo,
    resources: ResourcesInfo,
    allocated_containers: i64,
    pending_containers: i64,
    reserved_containers: i64,

    #[serde(flatten)]
    templates: Option<NoTemplates>,
    #[serde(flatten)]
    leaf: Option<CapacityLeaf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    queues: Option<Children<CapacityQueue>>,
}

/// Apache repeats the keys of a queue's templates here. A queue that has any leaves these out.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NoTemplates {
    leaf_queue_template: Empty,
    auto_queue_template_properties: Empty,
    auto_queue_leaf_template_properties: Empty,
    auto_queue_parent_template_properties: Empty,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CapacityVector {
    configured_capacity_vector: String,
    capacity_vector_entries: Vec<VectorEntry>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct VectorEntry {
    resource_name: String,
    resource_value: String,
}

/// In percent.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Shares {
    capacity: f32,
    max_capacity: f32,
    used_capacity: f32,
    absolute_capacity: f32,
    absolute_max_capacity: f32,
    absolute_used_capacity: f32,
    weight: f32,
    normalized_weight: f32,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Partitions {
    queue_capacities_by_partition: Vec<Partition>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Partition {
    partition_name: String,
    #[serde(flatten)]
    shares: Shares,
    queue_capacity_vector_info: CapacityVector,
    max_a_m_limit_percentage: f32,
    configured_min_resource: ResourceInfo,
    configured_max_resource: ResourceInfo,
    effective_min_resource: ResourceInfo,
    effective_max_resource: ResourceInfo,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct QueueAcls {
    queue_acl: [QueueAcl; 3],
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct QueueAcl {
    access_type: &'static str,
    access_control_list: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CapacityLeaf {
    #[serde(rename = "type")]
    kind: &'static str,
    is_auto_created_leaf_queue: bool,
    num_active_applications: u32,
    num_pending_applications: u32,
    num_containers: i64,
    max_applications: u32,
    max_applications_per_user: u32,
    user_limit: f64,
    user_limit_factor: f64,
    users: Users,
    configured_max_a_m_resource_limit: f64,
    #[serde(rename = "AMResourceLimit")]
    masters_limit: ResourceInfo,
    used_a_m_resource: ResourceInfo,
    user_a_m_resource_limit: ResourceInfo,
    preemption_disabled: bool,
    intra_queue_preemption_disabled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    default_node_label_expression: Option<String>,
    default_priority: i32,
    default_application_lifetime: i64,
    max_application_lifetime: i64,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct Users {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    user: Vec<UserInfo>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "QueueUserInfo")]
struct UserInfo {
    username: String,
    user_weight: f64,
    is_active: bool,
    num_active_applications: u32,
    num_pending_applications: u32,
    resources_used: ResourceInfo,
    resources: ResourcesInfo,
    #[serde(rename = "AMResourceUsed")]
    masters: ResourceInfo,
    user_resource_limit: ResourceInfo,
}

impl CapacityQueue {
    pub(super) fn new(queue: &QueueDetail) -> Self {
        let QueueDetail { info, definition, .. } = queue;
        let own = info.capacities.get("").cloned().unwrap_or_default();
        let children = shown_children(queue);
        let is_legacy = definition.on_demand.as_ref().map(|made| made.templates.leaf.rationed);
        let partitions = info.capacities.iter().map(|(label, it)| Partition::new(queue, label, it));
        let acl = |access_type, list: String| QueueAcl { access_type, access_control_list: list };
        Self {
            queue_name: info.name.clone(),
            queue_path: info.path.clone(),
            queue_type: if children.is_some() { "parent" } else { "leaf" },
            state: Text(info.state),
            creation_method: match (definition.dynamic, definition.rationed) {
                (false, _) => "static",
                (true, true) => "dynamicLegacy",
                (true, false) => "dynamicFlexible",
            },
            auto_creation_eligibility: match is_legacy {
                None => "off",
                Some(true) => "legacy",
                Some(false) => "flexible",
            },
            auto_create_child_queue_enabled: is_legacy == Some(true),
            hide_reservation_queues: definition.reservable.is_some() && children.is_none(),
            ordering_policy_info: match definition.order {
                QueueOrder::Priority => "priority-utilization",
                _ if children.is_some() => "utilization",
                QueueOrder::Fifo => "fifo",
                QueueOrder::Fair | QueueOrder::FairBySize | QueueOrder::Dominant => "fair",
            },
            queue_priority: definition.priority,
            queue_acls: QueueAcls {
                queue_acl: [
                    acl("ADMINISTER_QUEUE", definition.administer_acl.to_string()),
                    acl("APPLICATION_MAX_PRIORITY", priority_acls(definition)),
                    acl("SUBMIT_APP", definition.submit_acl.to_string()),
                ],
            },
            node_labels: info.accessible_node_labels.iter().cloned().collect(),
            mode: mode(definition),
            is_absolute_resource: mode(definition) == "absolute",
            shares: Shares::new(queue, "", &own, &definition.capacity),
            queue_capacity_vector_info: CapacityVector::new(queue, &definition.capacity),
            capacities: Partitions { queue_capacities_by_partition: partitions.collect() },
            min_effective_capacity: (&own.guaranteed).into(),
            max_effective_capacity: (&own.maximum).into(),
            maximum_allocation: (&queue.maximum_allocation).into(),
            max_parallel_apps: info.maximum_parallel_applications,
            num_applications: queue.applications,
            resources_used: (&info.statistics.allocated).into(),
            resources: ResourcesInfo::of_queue(queue, children.is_none()),
            allocated_containers: info.statistics.allocated_containers,
            pending_containers: info.statistics.wanted_containers,
            reserved_containers: info.statistics.reserved_containers,
            templates: definition.on_demand.is_none().then(NoTemplates::default),
            leaf: children.is_none().then(|| CapacityLeaf::new(queue)),
            queues: children
                .map(|children| Children { queue: children.iter().map(Self::new).collect() }),
        }
    }
}

/// As `acl_application_max_priority` writes them. Without any, everybody may have any priority.
fn priority_acls(definition: &QueueDefinition) -> String {
    let entry = |PriorityAcl { acl, maximum, default }: &PriorityAcl| {
        let acl = acl.to_string();
        let (users, groups) = acl.split_once(' ').unwrap_or((&acl, ""));
        let default = default.map(|priority| priority.to_string()).unwrap_or_default();
        let parts = [
            ("user", users),
            ("group", groups),
            ("max_priority", &maximum.to_string()),
            ("default_priority", &default),
        ];
        let stated = parts.iter().filter(|(_, value)| !value.is_empty());
        format!(
            "[{}]",
            Vec::from_iter(stated.map(|(key, value)| format!("{key}={value}"))).join(" ")
        )
    };
    match definition.priority_acls.as_slice() {
        [] => "*".to_owned(),
        acls => Vec::from_iter(acls.iter().map(entry)).join(" "),
    }
}

fn mode(definition: &QueueDefinition) -> &'static str {
    let name = |portion: &Portion| match portion {
        Portion::Share(_) | Portion::OfCluster(_) => "percentage",
        Portion::Weight(_) => "weight",
        Portion::Absolute(_) => "absolute",
    };
    let of_memory = name(&definition.capacity.of(MEMORY));
    let is_uniform = definition.capacity.by_type.values().all(|it| name(it) == of_memory);
    if is_uniform { of_memory } else { "mixed" }
}

impl CapacityVector {
    fn new(queue: &QueueDetail, capacity: &Capacity) -> Self {
        let entry = |(name, _): (&str, i64)| VectorEntry {
            resource_name: name.to_owned(),
            resource_value: match capacity.of(name) {
                Portion::Share(share) | Portion::OfCluster(share) => {
                    format!("{:?}%", (share * 100.0) as f32)
                }
                Portion::Weight(weight) => format!("{weight:?}w"),
                Portion::Absolute(amount) => format!("{amount}.0"),
            },
        };
        let entries = Vec::from_iter(queue.maximum_allocation.amounts().map(entry));
        let items = entries.iter().map(|it| format!("{}={}", it.resource_name, it.resource_value));
        Self {
            configured_capacity_vector: format!("[{}]", Vec::from_iter(items).join(",")),
            capacity_vector_entries: entries,
        }
    }
}

impl Shares {
    fn new(queue: &QueueDetail, label: &str, own: &QueueCapacities, stated: &Capacity) -> Self {
        let used = queue.used.get(label).map_or(0.0, |used| used.memory_mb as f32);
        let part_of = |whole: &Resource| used / whole.memory_mb.max(1) as f32;
        let weight = stated.as_weight();
        let used_capacity =
            if label.is_empty() { queue.info.current_capacity } else { part_of(&own.guaranteed) };
        Self {
            capacity: own.capacity * 100.0,
            max_capacity: own.maximum_capacity * 100.0,
            used_capacity: used_capacity * 100.0,
            absolute_capacity: own.absolute_capacity * 100.0,
            absolute_max_capacity: own.absolute_maximum_capacity * 100.0,
            absolute_used_capacity: part_of(&own.maximum) * own.absolute_maximum_capacity * 100.0,
            weight: weight.unwrap_or(-1.0) as f32,
            normalized_weight: weight.map_or(0.0, |_| own.capacity),
        }
    }
}

impl Partition {
    fn new(queue: &QueueDetail, label: &str, own: &QueueCapacities) -> Self {
        let definition = &queue.definition;
        let (capacity, maximum) = match definition.label_capacities.get(label) {
            Some(stated) => (&stated.capacity, &stated.maximum_capacity),
            None => (&definition.capacity, &definition.maximum_capacity),
        };
        let amounts = |capacity: &Capacity| {
            let add = |amounts: Resource, (name, portion): (&String, &Portion)| match portion {
                Portion::Absolute(amount) => amounts.with(name, *amount),
                _ => amounts,
            };
            ResourceInfo::from(&capacity.by_type.iter().fold(Resource::ZERO, add))
        };
        Self {
            partition_name: label.to_owned(),
            shares: Shares::new(queue, label, own, capacity),
            queue_capacity_vector_info: CapacityVector::new(queue, capacity),
            max_a_m_limit_percentage: own.masters_share * 100.0,
            configured_min_resource: amounts(capacity),
            configured_max_resource: amounts(maximum),
            effective_min_resource: (&own.guaranteed).into(),
            effective_max_resource: (&own.maximum).into(),
        }
    }
}

impl CapacityLeaf {
    fn new(queue: &QueueDetail) -> Self {
        let QueueDetail { info, definition, .. } = queue;
        let seconds = |lifetime: Option<std::time::Duration>| {
            lifetime.map_or(-1, |lifetime| lifetime.as_secs().cast_signed())
        };
        Self {
            kind: "capacitySchedulerLeafQueueInfo",
            is_auto_created_leaf_queue: definition.rationed,
            num_active_applications: queue.active_applications,
            num_pending_applications: queue.applications.saturating_sub(queue.active_applications),
            num_containers: info.statistics.allocated_containers,
            max_applications: queue.maximum_applications,
            max_applications_per_user: queue.maximum_applications_per_user,
            user_limit: definition.minimum_user_share * 100.0,
            user_limit_factor: definition.user_limit_factor.unwrap_or(-1.0),
            users: Users { user: queue.users.iter().map(UserInfo::from).collect() },
            configured_max_a_m_resource_limit: definition.masters_share,
            masters_limit: (&queue.masters_limit).into(),
            used_a_m_resource: (&queue.masters).into(),
            user_a_m_resource_limit: (&queue.user_masters_limit).into(),
            preemption_disabled: info.preemption_disabled.unwrap_or(true),
            intra_queue_preemption_disabled: info.intra_queue_preemption_disabled.unwrap_or(true),
            default_node_label_expression: info.default_node_label.clone(),
            default_priority: definition.default_priority,
            default_application_lifetime: seconds(definition.default_lifetime),
            max_application_lifetime: seconds(definition.maximum_lifetime),
        }
    }
}

impl From<&QueueUser> for UserInfo {
    fn from(user: &QueueUser) -> Self {
        Self {
            username: user.name.clone(),
            user_weight: user.weight,
            is_active: user.is_asking,
            num_active_applications: user.active_applications,
            num_pending_applications: user.applications.saturating_sub(user.active_applications),
            resources_used: (&user.used).into(),
            resources: ResourcesInfo::of_user(user),
            masters: (&user.masters).into(),
            user_resource_limit: (&user.limit).into(),
        }
    }
}
