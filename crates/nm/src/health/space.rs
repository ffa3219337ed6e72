//! Ends the containers that fill more of the disks than the site allows one.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use ironwool_model::Escaped;
use ironwool_settings::SpaceLimits;
use tokio::task::spawn_blocking;

use crate::driver::Core;
use crate::layout::Layout;

const FOLDER_KEY: &str = "yarn.nodemanager.container-log-monitor.dir-size-limit-bytes";
const TOTAL_KEY: &str = "yarn.nodemanager.container-log-monitor.total-size-limit-bytes";
const SCRATCH_KEY: &str = "ironwool.nodemanager.container-scratch-limit-bytes";

pub(super) async fn enforce(limits: SpaceLimits, layout: Arc<Layout>, core: Core) {
    if limits.log_folder_bytes.or(limits.log_total_bytes).or(limits.scratch_bytes).is_none() {
        return;
    }
    loop {
        tokio::time::sleep(limits.interval).await;
        let Ok(containers) = core.ask(|node| node.running_containers()).await else { return };
        for (id, user) in containers {
            let [logs, work] =
                [layout.log_folders(id), layout.work_folders(&user, id)].map(|mut folders| {
                    folders.retain(|folder| layout.disks.can_reach(folder));
                    folders
                });
            let (guard, own) = (layout.disks.guard(logs.iter().chain(&work)), layout.clone());
            let measuring = spawn_blocking(move || excess(&limits, &own, &user, logs, work));
            match guard.run(measuring).await {
                Some(Ok(Ok(Some(why)))) => {
                    tracing::warn!("{id}: {}", Escaped(&why));
                    let _ = core.ask(move |node| node.end_for_space(id, &why)).await;
                }
                Some(Ok(Err(error))) => {
                    tracing::warn!(
                        "cannot measure the files of {id}: {}",
                        Escaped(&error.to_string())
                    );
                }
                _ => {}
            }
        }
    }
}

/// What the container's owner is told, if it is over a limit.
fn excess(
    limits: &SpaceLimits,
    layout: &Layout,
    user: &str,
    logs: Vec<PathBuf>,
    work: Vec<PathBuf>,
) -> io::Result<Option<String>> {
    let over = |what: &str, bytes: u64, limit: Option<u64>, key: &str| {
        let limit = limit.filter(|limit| bytes > *limit)?;
        Some(format!(
            "The container was killed because {what} take {bytes} bytes, and the limit is {limit} \
             ({key})."
        ))
    };
    if limits.log_folder_bytes.or(limits.log_total_bytes).is_some() {
        let mut total = 0_u64;
        for folder in logs {
            let what = format!("its logs in {}", folder.display());
            let bytes = layout.measure(user, vec![folder])?;
            total = total.saturating_add(bytes);
            let why = over(&what, bytes, limits.log_folder_bytes, FOLDER_KEY)
                .or_else(|| over("its logs", total, limits.log_total_bytes, TOTAL_KEY));
            if why.is_some() {
                return Ok(why);
            }
        }
    }
    if limits.scratch_bytes.is_none() {
        return Ok(None);
    }
    let bytes = layout.measure(user, work)?;
    Ok(over("the files in its work folders", bytes, limits.scratch_bytes, SCRATCH_KEY))
}
