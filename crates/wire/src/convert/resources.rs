//! Amounts of resources, and their types.

use std::collections::BTreeMap;

use ironwool_model::{MEMORY, Resource, ResourceType, Utilization, VCORES, unit_factor};

use super::{Decoded, InvalidMessage, Wire, message, pairs, wrapped};
use crate::pb;

const COUNTABLE: Option<i32> = Some(pb::ResourceKind::Countable as i32);

impl Wire<pb::Resource> for Resource {
    fn encode(self) -> pb::Resource {
        // Other types go as plain counts, which Java converts to the unit of its own site.
        let value = |(key, amount)| listed(key, amount, "");
        pb::Resource {
            memory: Some(self.memory_mb),
            cores: Some(self.vcores.clamp(i32::MIN.into(), i32::MAX.into()) as i32),
            values: self.custom.into_iter().map(value).collect(),
        }
    }

    fn decode(wire: pb::Resource) -> Decoded<Self> {
        let mut resource = Self::new(wire.memory(), wire.cores().into());
        for value in &wire.values {
            if value.key != MEMORY && value.key != VCORES && value.value() != 0 {
                resource.set(&value.key, plain_count(value)?);
            }
        }
        Ok(resource)
    }
}

/// With memory and cores in the list too, as Java writes it. Java needs this only where it compares
/// a record that it gets back with the one that it sent, by their messages.
pub(super) fn spelled_out(resource: Resource) -> pb::Resource {
    let memory = listed(MEMORY.to_owned(), resource.memory_mb, "Mi");
    let cores = listed(VCORES.to_owned(), resource.vcores, "");
    let mut wire: pb::Resource = resource.encode();
    wire.values.splice(..0, [memory, cores]);
    wire
}

fn listed(key: String, amount: i64, unit: &str) -> pb::ResourceValue {
    pb::ResourceValue { key, value: Some(amount), units: Some(unit.to_owned()), kind: COUNTABLE }
}

/// Saturates, because Java spells "no limit" as the largest number in whatever unit.
fn plain_count(value: &pb::ResourceValue) -> Decoded<i64> {
    let factor = unit_factor(value.units()).ok_or_else(|| {
        let (key, units) = (&value.key, value.units());
        InvalidMessage::new(format!("gives {key:?} in the unsupported unit {units:?}"))
    })?;
    Ok(value.value().saturating_mul(factor))
}

message!(ResourceType = pb::ResourceType {
    name: labelled,
    unit as units: defaulted,
} also {
    kind: COUNTABLE,
});

pairs! {
    (String, Resource) = pb::Profile { name: labelled, resources: labelled },
}

wrapped! {
    BTreeMap<String, Resource> = pb::Profiles { profiles: each },
}

message!(Utilization = pb::Utilization {
    physical_memory_mb as pmem: defaulted,
    virtual_memory_mb as vmem: defaulted,
    cores as cpu: defaulted,
});
