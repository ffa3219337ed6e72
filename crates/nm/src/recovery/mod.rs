//! Takes over from the daemon's last run.
//!
//! The core knows what its stored state means. Here that state is read and held against the machine:
//! `supervisors` kills the containers that it does not know, `leftovers` clears away such files, and
//! `ports` gets the last run's ports back. `keeper` then stores the state of this run.

mod keeper;
pub(crate) mod leftovers;
mod ports;
pub(crate) mod supervisors;

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use ironwool_nm_core::{Continuity, Node, Snapshot};
use ironwool_nm_store::{Contents, Damage, Footing, Journal, JournalError};
use ironwool_settings::NodeRecoverySettings;

pub(crate) use self::keeper::Keeper;
pub(crate) use self::ports::Ports;
use crate::Error;
use crate::health::Role;
use crate::layout::{Layout, STAMP};

/// What Apache's NodeManager keeps in the same folder.
const APACHE_STATE: [&str; 2] = ["yarn-nm-state", "nm-aux-services"];

/// What the last run has left to this one.
#[derive(Debug)]
pub(crate) struct Inheritance {
    pub(crate) snapshot: Snapshot,
    pub(crate) continuity: Continuity,
    pub(crate) ports: Ports,
    /// Where the exit records of its containers would be on disks that the site no longer names.
    pub(crate) lost_records: Vec<PathBuf>,
    /// `None` where the site has recovery off.
    pub(crate) store: Option<Store>,
}

/// The node's journal, before this run has written to it.
#[derive(Debug)]
pub(crate) struct Store {
    folder: PathBuf,
    journal: Journal,
    /// Without the ports, which are not known yet.
    footing: Footing,
    /// Whether it held the state of an earlier run.
    pub(crate) is_resumed: bool,
}

impl Inheritance {
    pub(crate) fn read(
        settings: Option<&NodeRecoverySettings>,
        layout: &Layout,
    ) -> Result<Self, Error> {
        let Some(NodeRecoverySettings { folder, .. }) = settings else {
            let (snapshot, ports, lost_records) = Default::default();
            let continuity = Continuity::Whole;
            return Ok(Self { snapshot, continuity, ports, lost_records, store: None });
        };
        let (journal, Contents { mut snapshot, footing, damage }) =
            Journal::open(folder).map_err(|cause| unusable(folder, cause))?;
        if APACHE_STATE.iter().any(|name| folder.join(name).exists()) {
            tracing::warn!(
                "{folder:?} holds the state of Apache's NodeManager, which is left untouched: \
                 containers that it has left running are not adopted"
            );
        }
        set_aside(&journal, &damage);

        let is_resumed = footing.is_some();
        let last = footing.unwrap_or_default();
        let footing = Footing {
            boot_id: fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default(),
            stamp: if is_resumed { last.stamp } else { RandomState::new().hash_one(()) },
            local_dirs: layout.disks.reachable(Role::Local),
            ..Footing::default()
        };
        // A disk without the stamp has been emptied since, or has served another state.
        let is_stamped = |disk: &&PathBuf| {
            fs::read_to_string(disk.join(STAMP)).is_ok_and(|text| text == footing.stamp.to_string())
        };
        let stamped = Vec::from_iter(footing.local_dirs.iter().filter(is_stamped));
        snapshot.retain_files(|copy| stamped.iter().any(|disk| copy.path.starts_with(disk)));
        let continuity = if is_resumed && last.boot_id != footing.boot_id {
            tracing::info!("the machine has restarted, so the node's caches begin empty");
            Continuity::NewBoot
        } else if !damage.is_empty() || stamped.is_empty() {
            Continuity::Gaps
        } else {
            Continuity::Whole
        };

        let dropped = last
            .local_dirs
            .iter()
            .filter(|disk| layout.disks.all(Role::Local).all(|it| it != *disk));
        let records_on =
            |disk| snapshot.live_containers().map(move |id| Layout::exit_record_on(disk, id));
        Ok(Self {
            lost_records: dropped.map(PathBuf::as_path).flat_map(records_on).collect(),
            ports: Ports::after(last.ports, snapshot.has_active_applications()),
            snapshot,
            continuity,
            store: Some(Store { folder: folder.clone(), journal, footing, is_resumed }),
        })
    }
}

impl Store {
    /// Writes the state with which this run begins. The disks must be clear of what it does not know.
    pub(crate) fn begin(mut self, ports: Ports, node: &Node) -> Result<Keeper, Error> {
        let stamp = self.footing.stamp.to_string();
        for path in self.footing.local_dirs.iter().map(|disk| disk.join(STAMP)) {
            if fs::read_to_string(&path).ok().as_ref() != Some(&stamp)
                && let Err(cause) = fs::write(&path, &stamp)
            {
                tracing::warn!("the next start will not trust this disk: {path:?}: {cause}");
            }
        }
        self.footing.ports = ports.into_chosen();
        Keeper::begin(self.journal, self.footing, node).map_err(|why| unusable(&self.folder, why))
    }
}

fn set_aside(journal: &Journal, damage: &[Damage]) {
    let path = journal.path();
    for Damage { bytes, why } in damage.iter().take(100) {
        tracing::warn!("cannot read bytes {bytes:?} of {path:?}, and goes on without them: {why}");
    }
    if !damage.is_empty() {
        copy_aside(journal, path);
    }
}

fn copy_aside(journal: &Journal, path: &Path) {
    match journal.set_aside(path) {
        Ok(copy) => tracing::warn!("{path:?} is set aside as {copy:?}"),
        Err(error) => tracing::warn!("{path:?} cannot be set aside: {error}"),
    }
}

fn unusable(folder: &Path, cause: JournalError) -> Error {
    let (key, cause) = ("yarn.nodemanager.recovery.dir", std::io::Error::other(cause).into());
    Error::Folder { key, path: folder.to_owned(), cause }
}
