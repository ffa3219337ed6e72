//! A job as its master needs it. The client has checked and quoted everything, so all that is left
//! is text, which travels in a variable or, if it is long, in a file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ironwool_client::model::{
    LaunchContext, LocalResource, PlacementGroup, Resource, ResourceKind, RetryContext,
    RetryPolicy, Timestamp, Url, Visibility,
};
use ironwool_client::{ContainerRequest, Site};
use serde::{Deserialize, Serialize};

use crate::{Error, Placement};

pub(crate) const PLAN_VARIABLE: &str = "IRONWOOL_JOB";
pub(crate) const PLAN_FILE: &str = "ironwool-job";
/// A node that keeps logs this long gives even a slow reader time.
const AMPLE_RETENTION: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub(crate) count: u32,
    pub(crate) size: BTreeMap<String, i64>,
    pub(crate) placement: Placement,
    pub(crate) placement_spec: Option<String>,
    /// Requests with constraints do not inherit the application's.
    pub(crate) node_label: Option<String>,
    pub(crate) retries: u32,
    pub(crate) launch: Template,
    /// The program's name, for messages. `None` for a line of Apache's shell.
    pub(crate) program: Option<String>,
    /// The client's site files, for a node that hands on none of its own.
    pub(crate) conf_dir: Option<PathBuf>,
    /// What [`logs_are_fleeting`] says of the client's site.
    pub(crate) fleeting_logs: bool,
}

/// The launch context that all containers share.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Template {
    commands: Vec<String>,
    environment: BTreeMap<String, String>,
    files: BTreeMap<String, File>,
    restarts: Option<Restarts>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct File {
    scheme: String,
    host: String,
    port: Option<u16>,
    path: String,
    size: i64,
    modified_ms: i64,
    is_archive: bool,
    /// The node keeps it for the user's next jobs.
    is_cached: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Restarts {
    /// `None` for every code.
    codes: Option<BTreeSet<i32>>,
    limit: i32,
    interval_ms: i32,
    validity_ms: i64,
}

impl Plan {
    pub(crate) fn encode(&self) -> Result<String, Error> {
        Ok(BASE64_STANDARD.encode(serde_json::to_vec(self).map_err(unreadable)?))
    }

    fn decode(text: &str) -> Result<Self, Error> {
        let json = BASE64_STANDARD.decode(text).map_err(unreadable)?;
        serde_json::from_slice(&json).map_err(unreadable)
    }

    /// The plan that this container was started with.
    pub(crate) fn of_this_container() -> Result<Self, Error> {
        let text = env::var(PLAN_VARIABLE).or_else(|_| fs::read_to_string(PLAN_FILE));
        Self::decode(&text.map_err(|_| unreadable("this is not the container of a job's master"))?)
    }

    /// Each kind of container, and how many of it the job has.
    pub(crate) fn requests(&self) -> Result<Vec<(ContainerRequest, u32)>, Error> {
        let Some(spec) = &self.placement_spec else {
            return Ok(vec![(self.request(), self.count)]);
        };
        let of_group = |PlacementGroup { source, constraint }| {
            let (tag, count) = source.unzip();
            let request = tag.into_iter().fold(self.request(), ContainerRequest::allocation_tag);
            let request = constraint.into_iter().fold(request, ContainerRequest::constraint);
            let request = self.node_label.iter().fold(request, ContainerRequest::node_label);
            (request, count.unwrap_or(self.count))
        };
        let groups =
            PlacementGroup::parse_spec(spec).map_err(unreadable)?.into_iter().map(of_group);
        Ok(groups.zip(0..).map(|((request, count), number)| (request.tag(number), count)).collect())
    }

    fn request(&self) -> ContainerRequest {
        let size = self.size.iter().fold(Resource::ZERO, |size, (name, n)| size.with(name, *n));
        let request = ContainerRequest::new(size).priority(self.placement.priority);
        if self.placement.opportunistic { request.opportunistic() } else { request }
    }

    pub(crate) fn launch_of(&self, index: u32) -> LaunchContext {
        let mut context = self.launch.context();
        let mut set = |name: &str, n: u64| context.environment.insert(name.into(), n.to_string());
        set("IRONWOOL_INDEX", index.into());
        set("IRONWOOL_COUNT", self.count.into());
        if self.program.is_none() {
            set("YARN_SHELL_ID", u64::from(index) + 1);
        }
        context
    }
}

impl Template {
    pub(crate) fn of(context: LaunchContext) -> Self {
        let file = |(name, resource): (String, LocalResource)| {
            let LocalResource { url, size, modified, kind, visibility, .. } = resource;
            let is_archive = kind == ResourceKind::Archive;
            let Url { scheme, host, port, path, .. } = url;
            let (modified_ms, is_cached) = (modified.0, visibility == Visibility::Private);
            (name, File { scheme, host, port, path, size, modified_ms, is_archive, is_cached })
        };
        let retry = context.retry.filter(|retry| retry.policy != RetryPolicy::Never);
        Self {
            commands: context.commands,
            environment: context.environment,
            files: context.local_resources.into_iter().map(file).collect(),
            restarts: retry.map(|retry| Restarts {
                codes: (retry.policy == RetryPolicy::OnListedCodes).then_some(retry.error_codes),
                limit: retry.max_retries,
                interval_ms: retry.interval_ms,
                validity_ms: retry.failures_validity_ms,
            }),
        }
    }

    fn context(&self) -> LaunchContext {
        let Self { commands, environment, files, restarts } = self.clone();
        let resource = |file: File| LocalResource {
            url: Url {
                scheme: file.scheme,
                host: file.host,
                port: file.port,
                ..Url::file(file.path)
            },
            size: file.size,
            modified: Timestamp(file.modified_ms),
            kind: if file.is_archive { ResourceKind::Archive } else { ResourceKind::File },
            visibility: if file.is_cached { Visibility::Private } else { Visibility::Application },
            ..LocalResource::default()
        };
        LaunchContext {
            commands,
            environment,
            local_resources: files.into_iter().map(|(name, file)| (name, resource(file))).collect(),
            retry: restarts.map(|restarts| RetryContext {
                policy: match restarts.codes {
                    Some(_) => RetryPolicy::OnListedCodes,
                    None => RetryPolicy::OnAllErrors,
                },
                error_codes: restarts.codes.unwrap_or_default(),
                max_retries: restarts.limit,
                interval_ms: restarts.interval_ms,
                failures_validity_ms: restarts.validity_ms,
            }),
            ..LaunchContext::default()
        }
    }
}

/// Whether nodes delete an application's logs when it ends, or soon after.
pub(crate) fn logs_are_fleeting(site: &Site) -> bool {
    let value = |key| site.effective(key).ok().flatten();
    let aggregates = value("yarn.log-aggregation-enable").and_then(|value| value.boolean().ok());
    let retention = value("yarn.nodemanager.log.retain-seconds");
    let retention = retention.and_then(|value| value.duration(Duration::from_secs(1)).ok()?);
    aggregates == Some(true) || retention.is_some_and(|kept| kept < AMPLE_RETENTION)
}

fn unreadable(cause: impl ToString) -> Error {
    Error::Unreadable { what: "the job's description", cause: cause.to_string() }
}

#[cfg(test)]
mod tests {
    use ironwool_client::Launch;

    use super::*;

    #[test]
    fn the_master_launches_what_the_client_built() {
        let launch = Launch::new("echo").arg("{{a}} \"$b\" <LOG_DIR>").env("C", "`d`");
        let mut built = launch.file("e", "Cargo.toml").archive("f", "src").build().unwrap();
        built.retry = Some(RetryContext {
            policy: RetryPolicy::OnListedCodes,
            error_codes: [3].into(),
            max_retries: 2,
            interval_ms: 10,
            failures_validity_ms: 20,
        });
        let plan = Plan { launch: Template::of(built.clone()), ..Plan::default() };
        assert_eq!(Plan::decode(&plan.encode().unwrap()).unwrap().launch.context(), built);
    }

    #[test]
    fn logs_are_fleeting_with_aggregation_or_a_short_retention() {
        let with = |key, value| logs_are_fleeting(&Site::empty().with(key, value));
        assert!(with("yarn.log-aggregation-enable", "true"));
        assert!(with("yarn.nodemanager.log.retain-seconds", "0"));
        assert!(!with("yarn.log-aggregation-enable", "false"));
    }
}
