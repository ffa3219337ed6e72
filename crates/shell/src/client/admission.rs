//! Asks the cluster whether a job can ever run: before it is submitted, and again, with more to go
//! by, if its master gets no container.

use std::num::NonZeroU32;

use ironwool_client::model::{
    ApplicationId, ApplicationReport, Cause, ContainerId, Gang, NodeState, QueueInfo, QueueQuery,
    Resource,
};
use ironwool_client::{ClusterClient, Site};

use super::fit::{Room, spell};
use crate::text::one_line;
use crate::{Error, Job};

const STEP_KEY: &str = "yarn.scheduler.minimum-allocation-mb";

pub(super) async fn check_before_submit(
    cluster: &ClusterClient,
    site: &Site,
    job: &Job,
    maximum: &Resource,
) -> Result<(), Error> {
    if !job.master_size.fits_in(maximum) {
        let [size, largest] = [&job.master_size, maximum].map(|size| spell(size, &job.master_size));
        let why = format!("a master of {size} can never fit; the largest that would is {largest}");
        return Err(Error::Refused(why));
    }
    let mut nodes = cluster.nodes(&[NodeState::Running]).await?;
    if job.placement.opportunistic {
        nodes.clear();
    }
    let (maximum, master) = (maximum.clone(), job.master_size.clone());
    let room = Room { maximum, nodes: &nodes, master, step_mb: 1, ..Room::default() };
    // No call tells how sizes are rounded. The client's site is good enough for advice, but a
    // refusal must not rest on it.
    let step = site.effective(STEP_KEY).ok().flatten().and_then(|value| value.integer().ok());
    match room.admits(&job.size) {
        true => Ok(()),
        false => Err(Room { step_mb: step.unwrap_or(1).max(1), ..room }.refusal(&job.size)),
    }
}

/// The tag that makes the job a gang, if it is to be one.
pub(super) async fn gang_tag(cluster: &ClusterClient, job: &Job) -> Result<Option<String>, Error> {
    let refuse = |why: String| Err(Error::Refused(why));
    if !job.placement.gang {
        Ok(None)
    } else if job.count > Gang::MAX_SIZE {
        refuse(format!("a gang has at most {} containers, not {}", Gang::MAX_SIZE, job.count))
    } else if !cluster.has_gangs().await? {
        refuse(format!(
            "the ResourceManager at {} has no gangs; Ironwool's does",
            cluster.address()
        ))
    } else {
        Ok(Some(Gang { size: NonZeroU32::new(job.count) }.to_string()))
    }
}

/// Refuses a gang that the ResourceManager finds too large for the cluster.
pub(super) async fn check_gang(cluster: &ClusterClient, id: ApplicationId) -> Result<(), Error> {
    let reasons = cluster.why(id).await.map(|why| why.reasons).unwrap_or_default();
    let Some(reason) = reasons.iter().find(|it| it.cause == Cause::GangTooLarge) else {
        return Ok(());
    };
    let setting = reason.setting.as_ref().map(|key| format!(" ({key})")).unwrap_or_default();
    Err(Error::Refused(one_line(&format!("{}{setting}", reason.summary))))
}

/// Now the master's node and real size are known, and the queue that the job was placed in.
/// A cluster that does not answer these questions gets the benefit of the doubt.
pub(super) async fn check_beside_master(
    cluster: &ClusterClient,
    job: &Job,
    maximum: &Resource,
    (report, master): (&ApplicationReport, ContainerId),
    counts_vcores: bool,
) -> Result<(), Error> {
    let query = QueueQuery { queue: report.queue.clone(), ..QueueQuery::default() };
    let answers = tokio::try_join!(
        cluster.container(master),
        cluster.nodes(&[NodeState::Running]),
        cluster.queue(&query),
    );
    let Ok((master, nodes, queue)) = answers else { return Ok(()) };
    let queue_mb = queue.and_then(|queue| Some(queue.capacities.get("")?.maximum.memory_mb));
    // That maximum is of the default partition alone.
    let is_undivided = nodes.iter().all(|node| node.labels.is_empty());
    let granted_mb = master.resource.memory_mb;
    let was_rounded_to_the_step = granted_mb >= job.master_size.memory_mb.saturating_mul(2);
    let room = Room {
        maximum: maximum.clone(),
        nodes: &nodes,
        queue_mb: queue_mb.filter(|mb| *mb > 0 && is_undivided),
        master: master.resource.clone(),
        master_node: Some(&master.node),
        step_mb: if was_rounded_to_the_step { granted_mb.max(1) } else { 1 },
        counts_vcores,
    };
    match job.placement.opportunistic || room.admits(&job.size) {
        true => Ok(()),
        false => Err(room.refusal(&job.size)),
    }
}

/// How Apache's ResourceManager and ours say that a name is of no queue, or of a parent.
const NO_SUCH_LEAF: [&str; 3] = ["unknown queue", "non-leaf queue", "not a leaf queue"];

/// Puts the ResourceManager's refusal of an unknown queue into words that help. Only the
/// ResourceManager can judge a name: its rules may map it to another queue, or create one.
pub(super) async fn explain(
    cluster: &ClusterClient,
    job: &Job,
    error: ironwool_client::Error,
) -> Error {
    let queue = job.application.queue.as_deref().unwrap_or("default");
    let query =
        QueueQuery { queue: "root".into(), children: true, recursive: true, applications: false };
    if let ironwool_client::Error::NotAccepted { report, .. } = &error
        && NO_SUCH_LEAF.iter().any(|words| report.diagnostics.contains(words))
        && let Ok(Some(root)) = cluster.queue(&query).await
        && let leaves = leaves(&root)
        && !leaves.iter().any(|leaf| leaf.path == queue || leaf.name == queue)
    {
        let paths = Vec::from_iter(leaves.iter().map(|leaf| leaf.path.as_str())).join(", ");
        let paths = one_line(&paths);
        return Error::Refused(format!("no queue {queue:?} takes applications; these do: {paths}"));
    }
    error.into()
}

fn leaves(queue: &QueueInfo) -> Vec<&QueueInfo> {
    match &queue.children[..] {
        [] => vec![queue],
        children => children.iter().flat_map(leaves).collect(),
    }
}
