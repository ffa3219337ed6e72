//! What an application, a queue or a user has in each partition, and the requests that are not met.

use ironwool_model::{
    ExecutionType, PartitionUse, QueueDetail, QueueUser, Resource, ResourceRequest,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{ResourceInfo, Text};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourcesInfo {
    resource_usages_by_partition: Vec<PartitionResources>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PartitionResources {
    partition_name: String,
    used: ResourceInfo,
    reserved: ResourceInfo,
    #[serde(skip_serializing_if = "Option::is_none")]
    pending: Option<ResourceInfo>,
    am_used: ResourceInfo,
    #[serde(skip_serializing_if = "Option::is_none")]
    am_limit: Option<ResourceInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user_am_limit: Option<ResourceInfo>,
}

impl PartitionResources {
    /// Room that is set aside counts as used, so nothing is reserved.
    fn new(of: &PartitionUse, info: fn(&Resource) -> ResourceInfo) -> Self {
        Self {
            partition_name: of.label.clone(),
            used: info(&of.used),
            reserved: info(&Resource::ZERO),
            pending: Some(info(&of.pending)),
            am_used: info(&of.masters),
            am_limit: None,
            user_am_limit: None,
        }
    }
}

impl ResourcesInfo {
    pub fn of_application(partitions: &[PartitionUse]) -> Self {
        let each = partitions.iter().map(|one| PartitionResources::new(one, ResourceInfo::brief));
        Self { resource_usages_by_partition: each.collect() }
    }

    pub(super) fn of_queue(queue: &QueueDetail, is_leaf: bool) -> Self {
        let each = queue.partitions.iter().map(|one| {
            let limit = |limit: &Resource| (is_leaf && one.label.is_empty()).then(|| limit.into());
            PartitionResources {
                am_limit: limit(&queue.masters_limit),
                user_am_limit: limit(&queue.user_masters_limit),
                ..PartitionResources::new(one, |size| size.into())
            }
        });
        Self { resource_usages_by_partition: each.collect() }
    }

    /// In the default partition.
    pub(super) fn of_user(user: &QueueUser) -> Self {
        let own = PartitionResources {
            partition_name: String::new(),
            used: (&user.used).into(),
            reserved: (&Resource::ZERO).into(),
            pending: None,
            am_used: (&user.masters).into(),
            am_limit: None,
            user_am_limit: None,
        };
        Self { resource_usages_by_partition: vec![own] }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceRequestInfo {
    priority: i32,
    allocation_request_id: i64,
    resource_name: String,
    capability: ResourceInfo,
    num_containers: i32,
    relax_locality: bool,
    node_label_expression: String,
    execution_type_request: ExecutionTypeInfo,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ExecutionTypeInfo {
    execution_type: Text<ExecutionType>,
    enforce_execution_type: bool,
}

impl From<ResourceRequest> for ResourceRequestInfo {
    fn from(request: ResourceRequest) -> Self {
        Self {
            priority: request.priority,
            allocation_request_id: request.request_id,
            resource_name: request.location,
            capability: ResourceInfo::brief(&request.resource),
            num_containers: request.count,
            relax_locality: request.relax_locality,
            node_label_expression: request.node_label.unwrap_or_default(),
            execution_type_request: ExecutionTypeInfo {
                execution_type: Text(request.execution_type),
                enforce_execution_type: request.enforce_execution_type,
            },
        }
    }
}
