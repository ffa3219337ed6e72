//! Amounts of resources, in the two spellings of Apache's documents, and as clients send them.

use ironwool_model::{MEMORY, NodeSize, Resource, VCORES, unit_factor};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::invalid_field::invalid;
use super::notation::or;
use super::{Empty, InvalidField, OneOrMany, Text};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResourceInfo {
    memory: i64,
    v_cores: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource_informations: Option<AmountsInfo<i64, Empty>>,
}

/// The same, in the documents whose numbers are strings.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SizeInfo {
    memory: Text<i64>,
    v_cores: Text<i64>,
    resource_informations: AmountsInfo<Text<i64>, ()>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
struct AmountsInfo<Number, Nothing> {
    resource_information: Vec<AmountInfo<Number, Nothing>>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
struct AmountInfo<Number, Nothing> {
    name: String,
    resource_type: &'static str,
    units: &'static str,
    value: Number,
    // Apache gives every amount these same three.
    attributes: Nothing,
    minimum_allocation: Number,
    maximum_allocation: Number,
}

impl<Number, Nothing: Default> AmountsInfo<Number, Nothing> {
    fn new(resource: &Resource, number: fn(i64) -> Number) -> Self {
        let amounts = resource.amounts().map(|(name, value)| AmountInfo {
            name: name.to_owned(),
            resource_type: "COUNTABLE",
            units: if name == MEMORY { "Mi" } else { "" },
            value: number(value),
            attributes: Nothing::default(),
            minimum_allocation: number(0),
            maximum_allocation: number(i64::MAX),
        });
        Self { resource_information: amounts.collect() }
    }
}

impl From<&Resource> for ResourceInfo {
    fn from(resource: &Resource) -> Self {
        let resource_informations = Some(AmountsInfo::new(resource, |number| number));
        Self { memory: resource.memory_mb, v_cores: resource.vcores, resource_informations }
    }
}

impl ResourceInfo {
    /// Without the list of types where it says nothing new. It would triple a list of applications.
    pub(super) fn brief(resource: &Resource) -> Self {
        if !resource.custom.is_empty() {
            return resource.into();
        }
        Self { memory: resource.memory_mb, v_cores: resource.vcores, resource_informations: None }
    }
}

impl From<&Resource> for SizeInfo {
    fn from(resource: &Resource) -> Self {
        Self {
            memory: Text(resource.memory_mb),
            v_cores: Text(resource.vcores),
            resource_informations: AmountsInfo::new(resource, Text),
        }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct ResourceBody {
    memory: Option<Text<i64>>,
    v_cores: Option<Text<i64>>,
    resource_informations: Option<Amounts>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Amounts {
    resource_information: OneOrMany<Amount>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Amount {
    name: String,
    value: Text<i64>,
    units: Option<String>,
}

impl TryFrom<ResourceBody> for Resource {
    type Error = InvalidField;

    fn try_from(body: ResourceBody) -> Result<Self, InvalidField> {
        let mut resource = Self::new(or(body.memory, 0), or(body.v_cores, 0));
        let amounts = body.resource_informations.unwrap_or_default().resource_information.0;
        for Amount { name, value, units } in amounts {
            if name != MEMORY && name != VCORES {
                let factor = unit_factor(units.as_deref().unwrap_or_default());
                let factor = factor.ok_or("its unit is not supported").map_err(invalid(&name))?;
                resource.set(&name, value.0.saturating_mul(factor));
            }
        }
        Ok(resource)
    }
}

/// A node's new size.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeSizeBody {
    resource: ResourceBody,
    /// Milliseconds until containers that no longer fit are preempted. Without it, they never are.
    over_commit_timeout: Option<Text<i32>>,
}

impl TryFrom<NodeSizeBody> for NodeSize {
    type Error = InvalidField;

    fn try_from(body: NodeSizeBody) -> Result<Self, InvalidField> {
        let overcommit_timeout_ms = or(body.over_commit_timeout, -1);
        Ok(Self { capacity: body.resource.try_into()?, overcommit_timeout_ms })
    }
}
