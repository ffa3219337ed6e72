//! What the SDK does when a ResourceManager forgets or dies.

use std::time::SystemTime;

use futures_util::{StreamExt, TryStreamExt, stream};
use ironwool_client::model::*;
use ironwool_client::{ClusterClient, Config, Event, Launch, Result};
use tokio::io::AsyncReadExt;

use crate::{Application, of, until};

/// `id` has succeeded with containers besides its master's, and only the history server knows it.
pub(crate) async fn history(config: &Config, id: ApplicationId) -> Result<()> {
    let cluster = ClusterClient::new(config);
    let listed = cluster.applications(&ApplicationFilter::default()).await?;
    assert!(listed.iter().all(|report| report.id != id), "the ResourceManager still knows it");

    assert_eq!(cluster.application(id).await?.final_status, FinalStatus::Succeeded);
    assert_eq!(cluster.wait_for_end(id).await?.state, ApplicationState::Finished);
    let attempts = cluster.attempts(id).await?;
    assert_eq!(attempts, [cluster.attempt(id.attempt(1)).await?]);
    let containers = cluster.containers(id.attempt(1)).await?;
    assert!(containers.len() > 1, "{containers:?}");
    assert!(containers.iter().any(|report| Some(report.id) == attempts[0].master_container));
    assert_eq!(cluster.container(containers[0].id).await?, containers[0]);
    assert!(
        cluster.application(ApplicationId { number: 9999, ..id }).await.unwrap_err().is_not_found()
    );
    Ok(())
}

/// Prints a line when the active ResourceManager is to be killed, and goes on when its input ends.
/// The cluster's one node must have room for one container of 5 GiB, and not for two.
pub(crate) async fn failover(config: &Config) -> Result<()> {
    let mut app = Application::start(config).await?;
    let id = app.master.attempt().application;
    app.master.request(&of(5120), 2)?;
    let (first, _) = app.allocated().await;
    app.master.nodes().start(&first, Launch::new("sleep").arg("200").build()?).await?;
    until(async || Ok(app.cluster.container(first.id).await?.state == ContainerState::Running))
        .await?;
    let old_leader = app.cluster.address().to_owned();
    let watcher = app.cluster.clone();
    let end = tokio::spawn(async move { watcher.wait_for_end(id).await });

    println!("ready");
    tokio::io::stdin().read_to_end(&mut Vec::new()).await.unwrap();
    // Only the new leader can say this, once the node has told it what runs.
    until(async || Ok(app.cluster.container(first.id).await.is_ok())).await?;
    assert_ne!(app.cluster.address(), old_leader);
    app.master.release(first.id);
    // Ironwool grants the freed room in the very reply that reports the end.
    let (ended, second) = match (app.next().await, app.next().await) {
        (Event::Completed(ended), Event::Allocated { container, .. })
        | (Event::Allocated { container, .. }, Event::Completed(ended)) => (ended, container),
        other => panic!("expected an end and a grant, not {other:?}"),
    };
    assert_eq!(ended.id, first.id);
    assert!(second.id.epoch() > first.id.epoch(), "{} is not from the new leader", second.id);
    app.master.nodes().start(&second, Launch::new("true").build()?).await?;
    assert!(app.completed().await.exit_status.is_success());
    app.master.finish(FinalStatus::Succeeded, "").await?;
    assert_eq!(end.await.unwrap()?.final_status, FinalStatus::Succeeded);
    Ok(())
}

/// Leaves `count` applications waiting, and prints a line when the active ResourceManager is to be
/// killed. When its input ends, it asks for a container, and prints when that came, in seconds since
/// 1970. The cluster's one node must have 8 GiB.
pub(crate) async fn first_grant(config: &Config, count: usize) -> Result<()> {
    let mut app = Application::start(config).await?;
    app.master.request(&of(5120), 1)?;
    let (first, _) = app.allocated().await;
    app.master.nodes().start(&first, Launch::new("sleep").arg("200").build()?).await?;
    let submit = async |_| {
        let submission = Submission {
            id: Some(app.cluster.new_application().await?.id),
            master: Launch::new("true").build()?,
            master_resource: Some(Resource::new(4096, 1)),
            ..Submission::default()
        };
        app.cluster.submit(&submission).await.map(drop)
    };
    stream::iter(0..count).map(submit).buffer_unordered(16).try_collect::<()>().await?;

    println!("ready");
    tokio::io::stdin().read_to_end(&mut Vec::new()).await.unwrap();
    let second = app.container().await?;
    println!("{}", SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64());
    assert!(second.id.epoch() > first.id.epoch(), "{} is not from the new leader", second.id);
    Ok(())
}
