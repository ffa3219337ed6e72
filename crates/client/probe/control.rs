//! The cluster client.

use std::time::{Duration, SystemTime};

use ironwool_client::model::*;
use ironwool_client::{ClusterClient, Config, Error, Event, Launch, LogClient, Result};

use crate::{Application, in_time, until};

pub(crate) async fn tour(config: &Config) -> Result<()> {
    let cluster = ClusterClient::new(config);
    the_cluster_describes_itself(&cluster).await?;
    an_unknown_queue_fails_the_submit(&cluster).await?;
    a_managed_application_is_controlled(&cluster, &LogClient::new(config)?).await?;
    a_killed_applications_master_is_told(config).await
}

async fn the_cluster_describes_itself(cluster: &ClusterClient) -> Result<()> {
    let nodes = cluster.nodes(&[]).await?;
    assert_eq!(usize::try_from(cluster.metrics().await?.active), Ok(nodes.len()));
    assert_eq!(cluster.nodes(&[NodeState::Lost]).await?, []);
    let query = |queue: &str| QueueQuery { queue: queue.into(), ..Default::default() };
    assert_eq!(cluster.queue(&query("default")).await?.unwrap().path, "root.default");
    assert_eq!(cluster.queue(&query("absent")).await?, None);
    assert!(
        cluster.queue_rights().await?.iter().any(|one| one.rights.contains(&QueueAccess::Submit))
    );
    assert_eq!(cluster.resource_types().await?, ResourceType::mandatory());
    let no_profiles = Some(&RefusalKind::FeatureNotEnabled);
    assert_eq!(cluster.resource_profiles().await.unwrap_err().refusal(), no_profiles);
    assert_eq!(cluster.resource_profile("small").await.unwrap_err().refusal(), no_profiles);
    assert!(cluster.node_labels().await?.is_empty() && cluster.labels_by_node().await?.is_empty());
    assert!(cluster.nodes_by_label(&["gpu"]).await?.is_empty());
    assert!(cluster.node_attributes().await?.is_empty());
    assert!(cluster.attributes_by_host(&[]).await?.values().all(Vec::is_empty));
    assert!(cluster.hosts_by_attribute(&[]).await?.is_empty());

    let token = cluster.delegation_token(cluster.user()).await?;
    assert!(cluster.renew_delegation_token(&token).await? > SystemTime::now().into());
    cluster.cancel_delegation_token(&token).await?;
    assert!(cluster.renew_delegation_token(&token).await.is_err());
    Ok(())
}

async fn sleeper(cluster: &ClusterClient) -> Result<Submission> {
    Ok(Submission {
        id: Some(cluster.new_application().await?.id),
        tags: ["sleeper".to_owned()].into(),
        master: Launch::new("bash").args(["-c", "echo up; exec sleep 200"]).build()?,
        master_resource: Some(Resource::new(128, 1)),
        max_attempts: 2,
        ..Submission::default()
    })
}

async fn an_unknown_queue_fails_the_submit(cluster: &ClusterClient) -> Result<()> {
    let submission = Submission { queue: Some("absent".into()), ..sleeper(cluster).await? };
    assert!(cluster.application(submission.id.unwrap()).await.unwrap_err().is_not_found());
    let error = cluster.submit(&submission).await.unwrap_err();
    assert!(
        matches!(error, Error::NotAccepted { .. }) && error.to_string().contains("absent"),
        "{error}"
    );
    Ok(())
}

async fn a_managed_application_is_controlled(
    cluster: &ClusterClient,
    logs: &LogClient,
) -> Result<()> {
    let id = cluster.submit(&sleeper(cluster).await?).await?.id;
    let launched = async |number| {
        cluster.wait_until(id, |report| report.current_attempt == Some(id.attempt(number))).await?;
        until(async || {
            Ok(cluster.attempt(id.attempt(number)).await?.state == AttemptState::Launched)
        })
        .await
    };
    launched(1).await?;
    let master = cluster.attempt(id.attempt(1)).await?.master_container.unwrap();
    assert!(cluster.containers(id.attempt(1)).await?.iter().any(|report| report.id == master));
    assert_eq!(cluster.container(master).await?.resource.memory_mb, 128);
    let filter = ApplicationFilter {
        tags: ["sleeper".to_owned()].into(),
        states: [ApplicationState::Accepted].into(),
        ..Default::default()
    };
    assert_eq!(Vec::from_iter(cluster.applications(&filter).await?.iter().map(|app| app.id)), [id]);

    assert_eq!(cluster.set_priority(id, 3).await?, 0, "the cluster's maximum caps it");
    assert!(cluster.move_to_queue(id, "absent").await.is_err());
    cluster.set_expiry(id, (SystemTime::now() + Duration::from_secs(3600)).into()).await?;
    let left = cluster.application(id).await?.lifetime.unwrap().remaining_seconds;
    assert!((3300..=3600).contains(&left), "{left} seconds are left");

    cluster.fail_attempt(id.attempt(1)).await?;
    launched(2).await?;
    let master = cluster.attempts(id).await?.iter().filter_map(|one| one.master_container).max();
    let master = cluster.container(master.unwrap()).await?;
    // On Apache's node, a signal that comes before the process calls off the launch.
    in_time(logs.follow(&master.node_http_url, master.id, "stdout", 0).chunk()).await?;
    cluster.signal(master.id, Signal::ForcefulShutdown).await?;
    assert_eq!(in_time(cluster.wait_for_end(id)).await?.state, ApplicationState::Failed);
    Ok(())
}

async fn a_killed_applications_master_is_told(config: &Config) -> Result<()> {
    let mut app = Application::start(config).await?;
    let id = app.master.attempt().application;
    app.cluster.kill(id, Some("enough of this")).await?;
    let report = app.cluster.application(id).await?;
    assert_eq!(report.state, ApplicationState::Killed);
    assert!(report.diagnostics.contains("enough of this"), "{}", report.diagnostics);
    let last = app.next().await;
    assert!(matches!(last, Event::Shutdown { .. }), "{last:?}");
    assert!(app.events.next().await.is_none());
    Ok(())
}
