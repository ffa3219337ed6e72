//! The small bodies that change an application.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Text;

/// The state that a caller wants an application to be in.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct StateChange {
    pub state: String,
    pub diagnostics: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct QueueChange {
    pub queue: String,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct PriorityChange {
    pub priority: Text<i32>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct TimeoutChange {
    pub timeout: NewTimeout,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewTimeout {
    #[serde(rename = "type")]
    pub kind: String,
    pub expiry_time: String,
}
