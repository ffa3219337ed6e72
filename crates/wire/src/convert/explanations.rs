//! Why an application waits.

use ironwool_model::{ApplicationId, Cause, Explanation, Holder, Quantity, Reason, WaitingRequest};

use super::{Decoded, Wire, calls, message, put, take, wrapped_calls};
use crate::pb;

calls! {
    Explanation = pb::Explanation,
}

wrapped_calls! {
    ApplicationId = pb::ExplainRequest { application: required },
}

message!(
    Explanation = pb::Explanation {
        application: required,
        queue: defaulted,
        state: required,
        final_status: required,
        diagnostics: defaulted,
        reasons: each,
        more_requests: defaulted,
    }
);

message!(
    Reason = pb::Reason {
        request: optional,
        cause: or_default,
        summary: defaulted,
        queue: optional,
        user: optional,
        nodes: each,
        used: optional,
        limit: optional,
        setting: optional,
        holders: each,
        other_holders: defaulted,
        ahead: defaulted,
        remedy: defaulted,
    }
);

message!(
    WaitingRequest = pb::WaitingRequest {
        is_master: defaulted,
        priority: defaulted,
        request_id: defaulted,
        count: defaulted,
        size: required,
        label: optional,
    }
);

message!(
    Holder =
        pb::Holder { application: required, user: defaulted, queue: defaulted, used: required }
);

impl Wire<String> for Cause {
    fn encode(self) -> String {
        self.name().to_owned()
    }

    fn decode(name: String) -> Decoded<Self> {
        Ok(name.parse().unwrap_or(Self::Other))
    }
}

impl Wire<pb::Quantity> for Quantity {
    fn encode(self) -> pb::Quantity {
        match self {
            Self::Resources(all) => pb::Quantity { resources: put!(all => required), count: None },
            Self::Count(count) => pb::Quantity { resources: None, count: Some(count) },
        }
    }

    fn decode(wire: pb::Quantity) -> Decoded<Self> {
        let count = Self::Count(wire.count());
        Ok(take!(wire.resources: optional).map_or(count, Self::Resources))
    }
}
