//! Why an application waits. Apache has no such resource, so `ironwool why --json` and REST share
//! one shape, in which every key is always present.

use std::collections::BTreeMap;

use ironwool_model::{Explanation, Holder, Quantity, Reason, Resource, WaitingRequest};
use schemars::JsonSchema;
use serde::Serialize;

type Amounts = BTreeMap<String, i64>;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ExplanationInfo {
    id: String,
    queue: String,
    state: &'static str,
    final_status: &'static str,
    diagnostics: String,
    reasons: Vec<ReasonInfo>,
    more_requests: u32,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct ReasonInfo {
    request: Option<RequestInfo>,
    cause: &'static str,
    summary: String,
    queue: Option<String>,
    user: Option<String>,
    nodes: Vec<String>,
    used: Option<QuantityInfo>,
    limit: Option<QuantityInfo>,
    setting: Option<String>,
    holders: Vec<HolderInfo>,
    other_holders: u32,
    ahead: u32,
    remedy: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct RequestInfo {
    master: bool,
    priority: i32,
    request_id: i64,
    count: u32,
    size: Amounts,
    label: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
enum QuantityInfo {
    Resources(Amounts),
    Count(i64),
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
struct HolderInfo {
    id: String,
    user: String,
    queue: String,
    used: Amounts,
}

impl From<Explanation> for ExplanationInfo {
    fn from(explanation: Explanation) -> Self {
        Self {
            id: explanation.application.to_string(),
            queue: explanation.queue,
            state: explanation.state.name(),
            final_status: explanation.final_status.name(),
            diagnostics: explanation.diagnostics,
            reasons: explanation.reasons.into_iter().map(Into::into).collect(),
            more_requests: explanation.more_requests,
        }
    }
}

impl From<Reason> for ReasonInfo {
    fn from(reason: Reason) -> Self {
        Self {
            request: reason.request.map(Into::into),
            cause: reason.cause.name(),
            summary: reason.summary,
            queue: reason.queue,
            user: reason.user,
            nodes: reason.nodes.iter().map(ToString::to_string).collect(),
            used: reason.used.map(Into::into),
            limit: reason.limit.map(Into::into),
            setting: reason.setting,
            holders: reason.holders.into_iter().map(Into::into).collect(),
            other_holders: reason.other_holders,
            ahead: reason.ahead,
            remedy: reason.remedy,
        }
    }
}

impl From<WaitingRequest> for RequestInfo {
    fn from(request: WaitingRequest) -> Self {
        let WaitingRequest { is_master, priority, request_id, count, size, label } = request;
        Self { master: is_master, priority, request_id, count, size: amounts(&size), label }
    }
}

impl From<Quantity> for QuantityInfo {
    fn from(quantity: Quantity) -> Self {
        match quantity {
            Quantity::Resources(resources) => Self::Resources(amounts(&resources)),
            Quantity::Count(count) => Self::Count(count),
        }
    }
}

impl From<Holder> for HolderInfo {
    fn from(Holder { application, user, queue, used }: Holder) -> Self {
        Self { id: application.to_string(), user, queue, used: amounts(&used) }
    }
}

fn amounts(resource: &Resource) -> Amounts {
    resource.amounts().map(|(name, amount)| (name.to_owned(), amount)).collect()
}
