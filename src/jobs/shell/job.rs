//! What DistributedShell's flags mean.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use ironwool_client::ClusterClient;
use ironwool_client::model::{
    LogAggregationContext, PlacementGroup, Resource, RetryContext, RetryPolicy, Submission,
};
use ironwool_shell::{Attachment, Job, Placement, Work};

use super::flags::{Application, Flags, Restarts};
use crate::jobs::attachments::{attach, sendable};
use crate::jobs::{own_binary, sizes};

/// The name under which Apache's containers find the script.
const SCRIPT: &str = "ExecScript.sh";

/// The flags that make up one size. Each one listed wins over those before it.
struct Size<'a> {
    whose: &'static str,
    default: Resource,
    profile: Option<&'a str>,
    memory_mb: Option<i32>,
    vcores: Option<i32>,
    amounts: Option<&'a str>,
}

pub(super) async fn describe(flags: &Flags, cluster: &ClusterClient) -> anyhow::Result<Job> {
    let Flags { application, containers, .. } = flags;
    let master_size = Size {
        whose: "master",
        default: Resource::new(100, 1),
        profile: application.master_resource_profile.as_deref(),
        memory_mb: application.master_memory,
        vcores: application.master_vcores,
        amounts: application.master_resources.as_deref(),
    };
    let size = Size {
        whose: "container",
        default: Resource::new(10, 1),
        profile: containers.container_resource_profile.as_deref(),
        memory_mb: containers.container_memory,
        vcores: containers.container_vcores,
        amounts: containers.container_resources.as_deref(),
    };
    let mut attachments = BTreeMap::new();
    if let Some(script) = &flags.shell_script {
        attachments.insert(SCRIPT.to_owned(), sendable(script, Attachment::File)?);
    }
    for path in &flags.localize_files {
        attach(&mut attachments, path, Attachment::File)?;
    }
    Ok(Job {
        application: submission(application),
        master_program: own_binary()?,
        master_size: master_size.resolve(cluster).await?,
        work: work(flags),
        attachments,
        count: count(flags).context("-placement_spec")?,
        placement_spec: containers.placement_spec.clone(),
        size: size.resolve(cluster).await?,
        placement: Placement {
            priority: containers.shell_cmd_priority,
            opportunistic: containers.container_type.as_deref() == Some("OPPORTUNISTIC"),
            promote: containers.promote_opportunistic_after_start,
            gang: false,
        },
        retries: 0,
        restarts: Some(restarts(&flags.restarts)),
    })
}

impl Size<'_> {
    async fn resolve(self, cluster: &ClusterClient) -> anyhow::Result<Resource> {
        let whose = self.whose;
        let mut size = match self.profile.filter(|name| !name.is_empty()) {
            Some(name) => {
                let profile = cluster.resource_profile(name).await;
                profile.with_context(|| format!("-{whose}_resource_profile {name:?}"))?
            }
            None => self.default,
        };
        // To Apache's client, -1 means that the flag is not given.
        let stated = |amount: Option<i32>| amount.filter(|amount| *amount != -1).map(i64::from);
        size.memory_mb = stated(self.memory_mb).unwrap_or(size.memory_mb);
        size.vcores = stated(self.vcores).unwrap_or(size.vcores);
        if let Some(list) = self.amounts {
            let types = cluster.resource_types().await?;
            sizes::set_amounts(&mut size, list, &types)
                .with_context(|| format!("-{whose}_resources"))?;
        }
        ensure!(size.memory_mb > 0, "-{whose}_memory must be above 0, not {}", size.memory_mb);
        ensure!(size.vcores > 0, "-{whose}_vcores must be above 0, not {}", size.vcores);
        Ok(size)
    }
}

fn count(flags: &Flags) -> anyhow::Result<u32> {
    let Some(spec) = &flags.containers.placement_spec else { return Ok(flags.num_containers) };
    let groups = PlacementGroup::parse_spec(spec)?.into_iter();
    let mut counts = groups.map(|group| group.source.map_or(flags.num_containers, |(_, n)| n));
    counts.try_fold(0, u32::checked_add).context("it asks for too many containers")
}

fn work(flags: &Flags) -> Work {
    let command = flags.shell_command.clone().unwrap_or_else(|| format!("bash {SCRIPT}"));
    let variable = |text: &String| {
        let (name, value) = text.trim().split_once('=').unwrap_or((text.trim(), ""));
        (name.to_owned(), value.to_owned())
    };
    Work::Shell {
        line: format!("{command} {}", flags.shell_args.join(" ")),
        variables: flags.shell_env.iter().map(variable).collect(),
    }
}

fn submission(flags: &Application) -> Submission {
    let mut tags =
        BTreeSet::from_iter(flags.application_tags.iter().map(|tag| tag.trim().to_owned()));
    let run = flags.flow_run_id.filter(|run| *run != 0).map(|run| run.to_string());
    for (part, value) in
        [("NAME", &flags.flow_name), ("VERSION", &flags.flow_version), ("RUN_ID", &run)]
    {
        tags.extend(value.iter().map(|value| format!("TIMELINE_FLOW_{part}_TAG:{value}")));
    }
    let rolled = flags.rolling_log_pattern.clone().filter(|pattern| !pattern.is_empty());
    Submission {
        name: Some(flags.appname.clone()),
        queue: Some(flags.queue.clone()),
        priority: Some(flags.priority),
        tags,
        node_label: flags.node_label_expression.clone(),
        keep_containers: flags.keep_containers_across_application_attempts,
        attempt_failures_validity_ms: flags
            .attempt_failures_validity_interval
            .filter(|ms| *ms >= 0),
        log_aggregation: rolled.map(|pattern| LogAggregationContext {
            rolled_include_pattern: Some(pattern),
            ..LogAggregationContext::default()
        }),
        ..Submission::default()
    }
}

fn restarts(flags: &Restarts) -> RetryContext {
    RetryContext {
        policy: match flags.container_retry_policy {
            0 => RetryPolicy::Never,
            1 => RetryPolicy::OnAllErrors,
            _ => RetryPolicy::OnListedCodes,
        },
        error_codes: flags.container_retry_error_codes.iter().copied().collect(),
        max_retries: flags.container_max_retries,
        interval_ms: flags.container_retry_interval,
        failures_validity_ms: flags.container_failures_validity_interval,
    }
}
