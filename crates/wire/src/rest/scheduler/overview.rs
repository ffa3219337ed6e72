//! The scheduler's own limits.

use ironwool_model::{MEMORY, Resource, SchedulerKind};
use schemars::JsonSchema;
use serde::Serialize;

use crate::rest::{SizeInfo, Text};

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SchedulerOverview {
    scheduler_type: &'static str,
    scheduling_resource_type: String,
    minimum_allocation: SizeInfo,
    maximum_allocation: SizeInfo,
    /// The highest that an application may have.
    application_priority: Text<i32>,
    /// Always -1, which stands for not measured.
    scheduler_busy: Text<i32>,
    /// The calls that wait for their turn.
    rm_dispatcher_event_queue_size: Text<usize>,
    /// Always 0: the scheduler has no queue of its own.
    scheduler_dispatcher_event_queue_size: Text<usize>,
}

impl SchedulerOverview {
    /// `maximum` has some of every type of resource.
    pub fn new(
        kind: SchedulerKind,
        (minimum, maximum): (&Resource, &Resource),
        max_priority: i32,
        waiting_calls: usize,
    ) -> Self {
        let with_unit =
            |name: &str| name.to_owned() + if name == MEMORY { " (unit=Mi)" } else { "" };
        let mut types = Vec::from_iter(maximum.amounts().map(|(name, _)| with_unit(name)));
        types.sort_by_key(|name| name.to_lowercase());
        Self {
            scheduler_type: match kind {
                SchedulerKind::Capacity => "Capacity Scheduler",
                SchedulerKind::Fair => "Fair Scheduler",
            },
            scheduling_resource_type: types.join(","),
            minimum_allocation: minimum.into(),
            maximum_allocation: maximum.into(),
            application_priority: Text(max_priority),
            scheduler_busy: Text(-1),
            rm_dispatcher_event_queue_size: Text(waiting_calls),
            scheduler_dispatcher_event_queue_size: Text(0),
        }
    }
}
