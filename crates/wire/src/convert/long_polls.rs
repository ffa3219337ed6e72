//! The requests and replies of Ironwool's own protocols.

use std::time::Duration;

use super::{calls, message, wrapped_calls};
use crate::{AwaitOrdersRequest, WatchRequest, pb};

calls! {
    WatchRequest = pb::WatchApplicationRequest,
    AwaitOrdersRequest = pb::AwaitOrdersRequest,
}

wrapped_calls! {
    Duration = pb::AwaitNewsRequest { timeout_ms: defaulted },
    bool = pb::AwaitReply { ready: defaulted },
}

message!(WatchRequest = pb::WatchApplicationRequest {
    application: required,
    state: required,
    attempt: optional,
    timeout as timeout_ms: defaulted,
});

message!(AwaitOrdersRequest = pb::AwaitOrdersRequest {
    node: required,
    timeout as timeout_ms: defaulted,
});
