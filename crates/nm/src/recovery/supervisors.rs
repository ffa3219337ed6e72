//! The containers of earlier runs, as their exit records show them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ironwool_launcher::{RecordError, Strays, read_exit_record};
use ironwool_model::ContainerId;

use super::leftovers::entries;
use super::{Store, copy_aside};
use crate::Error;
use crate::health::Role;
use crate::layout::{Layout, PRIVATE};

const KILL_PATIENCE: Duration = Duration::from_secs(10);

/// Kills every container but the `adopted`, and notes in `layout` where those are. Gives the
/// containers that have or may have processes afterwards.
pub(crate) fn take_stock(
    layout: &Layout,
    adopted: BTreeSet<ContainerId>,
    mut strays: Vec<PathBuf>,
    store: Option<&Store>,
) -> Result<BTreeSet<ContainerId>, Error> {
    for (id, disk, path) in records(&layout.disks.reachable(Role::Local)) {
        match read_exit_record(&path) {
            Ok(_) => {}
            Err(error @ RecordError::UnknownVersion { .. }) => {
                return Err(Error::NewerContainer(error.into()));
            }
            Err(error) => {
                tracing::warn!("{error}");
                store.inspect(|store| copy_aside(&store.journal, &path));
            }
        }
        if adopted.contains(&id) {
            layout.settle(id, &disk);
        } else {
            strays.push(path);
        }
    }
    let surviving = end(layout, strays);
    Ok(adopted.into_iter().chain(surviving.iter().filter_map(|path| owner_of(path))).collect())
}

/// Kills what a dead launcher and its dead supervisors have left.
pub(crate) fn end_all(layout: &Layout) {
    end_all_on(layout, &layout.disks.reachable(Role::Local));
}

/// Kills every container that has its record on one of these disks.
pub(crate) fn end_all_on(layout: &Layout, disks: &[PathBuf]) {
    end(layout, records(disks).into_iter().map(|(.., path)| path).collect());
}

/// The container that a record or a socket belongs to.
pub(super) fn owner_of(path: &Path) -> Option<ContainerId> {
    path.file_prefix()?.to_str()?.parse().ok()
}

/// Each with its container and its disk.
fn records(disks: &[PathBuf]) -> Vec<(ContainerId, PathBuf, PathBuf)> {
    let mut records = Vec::new();
    for disk in disks {
        for path in entries(&disk.join(PRIVATE)) {
            let id = owner_of(&path).filter(|id| path == Layout::exit_record_on(disk, *id));
            records.extend(id.map(|id| (id, disk.clone(), path)));
        }
    }
    records
}

fn end(layout: &Layout, records: Vec<PathBuf>) -> Vec<PathBuf> {
    let Strays { killed, surviving } = layout.users.end_strays(records, KILL_PATIENCE);
    for id in killed.iter().filter_map(|path| owner_of(path)) {
        tracing::warn!("killed {id}, which was left without a node");
    }
    for id in surviving.iter().filter_map(|path| owner_of(path)) {
        tracing::error!(
            "{id} has outlived SIGKILL for {KILL_PATIENCE:?}; the next start tries again"
        );
    }
    surviving
}
