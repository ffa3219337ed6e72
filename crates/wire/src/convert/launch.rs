//! What a node needs to start a container.

use ironwool_model::{
    LaunchContext, LocalResource, LogAggregationContext, ResourceKind, RetryContext, RetryPolicy,
    Url, Visibility,
};

use super::{enumeration, message, pairs};
use crate::pb;

// Apache parses `tokens` and `tokens_conf` if they are present, and fails on empty ones.
message!(
    LaunchContext = pb::LaunchContext {
        commands: each,
        environment: each,
        local_resources: each,
        tokens: unless_empty,
        tokens_conf: unless_empty,
        service_data: each,
        acls: each,
        retry: optional,
    }
);

pairs! {
    (String, LocalResource) = pb::LocalResourceEntry { key: required, value: required },
}

message!(LocalResource = pb::LocalResource {
    url: required,
    kind: required,
    visibility: required,
    size: defaulted,
    modified as timestamp: defaulted,
    pattern: optional,
    upload_to_shared_cache as shared_cache: defaulted,
});

message!(Url = pb::Url {
    scheme: unless_empty,
    user_info: unless_empty,
    host: unless_empty,
    port: defaulted,
    path as file: defaulted,
});

enumeration!(ResourceKind = pb::LocalResourceKind { File, Archive, Pattern });
enumeration!(Visibility = pb::Visibility { Public, Private, Application });

message!(RetryContext = pb::RetryContext {
    policy: defaulted,
    error_codes: each,
    max_retries: defaulted,
    interval_ms as interval: defaulted,
    failures_validity_ms as failures_validity_interval: defaulted,
});

enumeration!(RetryPolicy = pb::RetryPolicy {
    Never,
    OnAllErrors as AllErrors,
    OnListedCodes as SpecificErrorCodes,
});

message!(LogAggregationContext = pb::LogAggregationContext {
    include_pattern as include: optional,
    exclude_pattern as exclude: optional,
    rolled_include_pattern as rolled_include: optional,
    rolled_exclude_pattern as rolled_exclude: optional,
    policy_class: optional,
    policy_parameters: optional,
});
