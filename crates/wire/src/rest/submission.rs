//! The body that submits an application.

use std::collections::BTreeMap;

use ironwool_model::{ApplicationId, LogAggregationContext, Resource, ResourceRequest, Submission};
use schemars::JsonSchema;
use serde::Deserialize;

use super::invalid_field::invalid;
use super::launch::LaunchBody;
use super::notation::or;
use super::sizes::ResourceBody;
use super::{InvalidField, OneOrMany, Text};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub struct SubmissionBody {
    application_id: Text<ApplicationId>,
    application_name: Option<Text<String>>,
    application_type: Option<Text<String>>,
    application_tags: Option<Tags>,
    queue: Option<Text<String>>,
    priority: Option<Text<i32>>,
    app_node_label_expression: Option<String>,
    reservation_id: Option<String>,

    #[serde(rename = "unmanaged-AM")]
    unmanaged: Option<Text<bool>>,
    am_container_spec: Option<LaunchBody>,
    am_container_node_label_expression: Option<String>,
    resource: Option<ResourceBody>,

    max_app_attempts: Option<Text<i32>>,
    attempt_failures_validity_interval: Option<Text<i64>>,
    keep_containers_across_application_attempts: Option<Text<bool>>,
    cancel_tokens_when_complete: Option<Text<bool>>,
    log_aggregation_context: Option<LogAggregationBody>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Tags {
    tag: OneOrMany<Text<String>>,
}

/// What is absent gets the value that Apache's REST API gives it, which is not always its RPC's.
impl TryFrom<SubmissionBody> for Submission {
    type Error = InvalidField;

    fn try_from(body: SubmissionBody) -> Result<Self, InvalidField> {
        let resource = body.resource.map(Resource::try_from).transpose()?.unwrap_or_default();
        let master_label = body.am_container_node_label_expression.filter(|text| !text.is_empty());
        let master_request = master_label.map(|label| ResourceRequest {
            node_label: Some(label),
            ..ResourceRequest::anywhere(resource.clone(), 1)
        });
        let reservation = body.reservation_id.filter(|id| !id.is_empty()).map(|id| id.parse());
        let tags = body.application_tags.unwrap_or_default().tag.0;
        Ok(Self {
            id: Some(body.application_id.0),
            name: Some(or(body.application_name, String::new())),
            application_type: Some(or(body.application_type, String::new())),
            tags: tags.into_iter().map(|Text(tag)| tag).collect(),
            queue: body.queue.map(|Text(queue)| queue),
            priority: Some(or(body.priority, -1)),
            node_label: Some(body.app_node_label_expression.unwrap_or_default()),
            reservation: reservation.transpose().map_err(invalid("reservation-id"))?,
            unmanaged: or(body.unmanaged, false),
            master: body.am_container_spec.unwrap_or_default().try_into()?,
            master_resource: Some(resource),
            master_requests: Vec::from_iter(master_request),
            max_attempts: or(body.max_app_attempts, 0),
            attempt_failures_validity_ms: body.attempt_failures_validity_interval.map(|ms| ms.0),
            keep_containers: or(body.keep_containers_across_application_attempts, false),
            keep_tokens_when_complete: !or(body.cancel_tokens_when_complete, true),
            log_aggregation: body.log_aggregation_context.map(Into::into),
            lifetime_seconds: None,
            scheduling_properties: BTreeMap::new(),
        })
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
struct LogAggregationBody {
    log_include_pattern: Option<String>,
    log_exclude_pattern: Option<String>,
    rolled_log_include_pattern: Option<String>,
    rolled_log_exclude_pattern: Option<String>,
    log_aggregation_policy_class_name: Option<String>,
    log_aggregation_policy_parameters: Option<String>,
}

impl From<LogAggregationBody> for LogAggregationContext {
    fn from(body: LogAggregationBody) -> Self {
        Self {
            include_pattern: body.log_include_pattern,
            exclude_pattern: body.log_exclude_pattern,
            rolled_include_pattern: body.rolled_log_include_pattern,
            rolled_exclude_pattern: body.rolled_log_exclude_pattern,
            policy_class: body.log_aggregation_policy_class_name,
            policy_parameters: body.log_aggregation_policy_parameters,
        }
    }
}

#[cfg(test)]
mod tests {
    use ironwool_hadoop_rpc::{Credentials, Token};
    use ironwool_model::{
        ApplicationAccess, LaunchContext, LocalResource, ReservationId, ResourceKind, Timestamp,
        Url, Visibility,
    };
    use serde_json::{Value, json};

    use super::*;

    fn submission(mut body: Value) -> Result<Submission, String> {
        body["application-id"] = json!("application_5_0001");
        let body: SubmissionBody =
            serde_json::from_value(body).map_err(|error| error.to_string())?;
        body.try_into().map_err(|error: InvalidField| error.to_string())
    }

    fn launch(spec: Value) -> Result<LaunchContext, String> {
        submission(json!({ "am-container-spec": spec })).map(|submission| submission.master)
    }

    #[test]
    fn every_field_of_the_application_is_carried_over() {
        let gpu = json!({"name": "yarn.io/gpu", "value": 2, "units": ""});
        let body = json!({
            "application-name": "n", "application-type": "t", "application-tags": {"tag": "red"},
            "queue": "q", "priority": "3", "app-node-label-expression": "a",
            "reservation-id": "reservation_5_0002", "unmanaged-AM": "true",
            "am-container-node-label-expression": "m", "max-app-attempts": 4,
            "resource": {"memory": "256", "vCores": 2, "resourceInformations": {"resourceInformation": [gpu]}},
            "attempt-failures-validity-interval": 9, "cancel-tokens-when-complete": false,
            "keep-containers-across-application-attempts": true,
            "log-aggregation-context": {"rolled-log-include-pattern": "std.*"},
        });
        let size = Resource::new(256, 2).with("yarn.io/gpu", 2);
        let request = ResourceRequest::anywhere(size.clone(), 1);
        let expected = Submission {
            id: Some(ApplicationId { cluster_timestamp: 5, number: 1 }),
            name: Some("n".into()),
            application_type: Some("t".into()),
            tags: ["red".into()].into(),
            queue: Some("q".into()),
            priority: Some(3),
            node_label: Some("a".into()),
            reservation: Some(ReservationId { cluster_timestamp: 5, number: 2 }),
            unmanaged: true,
            master_resource: Some(size),
            master_requests: vec![ResourceRequest { node_label: Some("m".into()), ..request }],
            max_attempts: 4,
            attempt_failures_validity_ms: Some(9),
            keep_containers: true,
            keep_tokens_when_complete: true,
            log_aggregation: Some(LogAggregationContext {
                rolled_include_pattern: Some("std.*".into()),
                ..LogAggregationContext::default()
            }),
            ..Submission::default()
        };
        assert_eq!(submission(body), Ok(expected));
    }

    #[test]
    fn every_field_of_the_launch_is_carried_over() {
        let token =
            Token { kind: "K".into(), service: "s".into(), identifier: vec![1], password: vec![2] };
        let file = json!({"resource": "file:/a.jar", "type": "PATTERN", "visibility": "PUBLIC",
            "size": "7", "timestamp": 8, "pattern": "lib/.*"});
        let launch = launch(json!({
            "commands": {"command": ["sleep", 5]},
            "environment": {"entry": [{"key": "A", "value": 1}, {"key": "B", "value": "b"}]},
            "local-resources": {"entry": {"key": "job.jar", "value": file}},
            "service-data": {"entry": [{"key": "shuffle", "value": "-_8"}]},
            "application-acls": {"entry": [{"key": "VIEW_APP", "value": "bob"}]},
            "credentials": {
                "tokens": {"entry": {"key": "t", "value": token.to_url_string()}},
                "secrets": {"entry": {"key": "s", "value": "+/8="}},
            },
        }))
        .unwrap();
        assert_eq!(launch.commands, ["sleep", "5"]);
        assert_eq!((&*launch.environment["A"], &*launch.environment["B"]), ("1", "b"));
        let file = LocalResource {
            url: Url::file("/a.jar"),
            size: 7,
            modified: Timestamp(8),
            kind: ResourceKind::Pattern,
            visibility: Visibility::Public,
            pattern: Some("lib/.*".into()),
            upload_to_shared_cache: false,
        };
        assert_eq!(launch.local_resources["job.jar"], file);
        assert_eq!(*launch.service_data["shuffle"].0, [0xfb, 0xff]);
        assert_eq!(launch.acls[&ApplicationAccess::View], "bob");
        let credentials = Credentials::from_bytes(&launch.tokens.0).unwrap();
        assert_eq!(credentials.token("t"), Some(&token));
        assert_eq!(credentials.secret("s"), Some(&[0xfb, 0xff][..]));
    }

    #[test]
    fn a_value_that_cannot_be_used_is_refused() {
        let error = submission(json!({"reservation-id": "soon"})).unwrap_err();
        assert!(error.starts_with("Bad reservation-id"), "{error}");
        let tokens = json!({"tokens": {"entry": {"key": "hdfs", "value": "!"}}});
        let error = launch(json!({ "credentials": tokens })).unwrap_err();
        assert!(error.starts_with(r#"Bad token "hdfs""#), "{error}");
    }
}
