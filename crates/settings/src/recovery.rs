//! Where the ResourceManager keeps its state.

use std::path::PathBuf;
use std::time::Duration;

use ironwool_hadoop_conf::Error;

use crate::keys::{addresses, recovery as keys};
use crate::{Site, ZooKeeperSettings};

const APACHE_STORES: &str = "org.apache.hadoop.yarn.server.resourcemanager.recovery.";
pub(crate) const ZOOKEEPER_STORE: &str =
    "org.apache.hadoop.yarn.server.resourcemanager.recovery.ZKRMStateStore";

/// The store of a ResourceManager that recovers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecoverySettings {
    /// Where it lies.
    pub place: StatePlace,
    /// How long after its end an application is kept in the archive.
    pub archive_retention: Duration,
    /// How many applications the archive holds.
    pub archive_size: u64,
}

/// Where a store lies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StatePlace {
    /// On a local disk, under this absolute path.
    Folder(PathBuf),
    /// In ZooKeeper.
    ZooKeeper(ZooKeeperSettings),
}

impl RecoverySettings {
    /// The ZooKeeper that has the state, if one does.
    pub fn zookeeper(&self) -> Option<&ZooKeeperSettings> {
        match &self.place {
            StatePlace::ZooKeeper(zookeeper) => Some(zookeeper),
            StatePlace::Folder(_) => None,
        }
    }

    /// `None` where the site has recovery off.
    pub(crate) fn read(site: &Site) -> Result<Option<Self>, Error> {
        let is_enabled = site.get(&keys::ENABLED)?;
        if site.get(&addresses::HIGH_AVAILABILITY)? {
            let why = "high availability needs recovery, with ZKRMStateStore";
            if !is_enabled {
                return Err(site.error(&keys::ENABLED, why));
            } else if site.get(&keys::STORE_CLASS)? != ZOOKEEPER_STORE {
                return Err(site.error(&keys::STORE_CLASS, why));
            }
        } else if !is_enabled {
            return Ok(None);
        }
        let place = match site.get(&keys::STORE_CLASS)?.strip_prefix(APACHE_STORES) {
            Some("FileSystemRMStateStore") => {
                StatePlace::Folder(site.one_folder(&keys::FILE_SYSTEM_FOLDER)?)
            }
            Some("LeveldbRMStateStore") => {
                StatePlace::Folder(site.one_folder(&keys::LEVELDB_FOLDER)?)
            }
            Some("ZKRMStateStore") => StatePlace::ZooKeeper(ZooKeeperSettings::read(site)?),
            Some("MemoryRMStateStore" | "NullRMStateStore") => return Ok(None),
            _ => {
                let why = "not honoured, and not safe to ignore: the state is kept on a local disk \
                           or in ZooKeeper. Name LeveldbRMStateStore or ZKRMStateStore";
                return Err(site.error(&keys::STORE_CLASS, why));
            }
        };
        Ok(Some(Self {
            place,
            archive_retention: site.get(&keys::ARCHIVE_RETENTION)?,
            archive_size: site.get(&keys::ARCHIVE_SIZE)?,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder_under(class: &str) -> Result<Option<StatePlace>, Error> {
        let site = Site::empty()
            .with("yarn.resourcemanager.store.class", format!("{APACHE_STORES}{class}RMStateStore"))
            .with("yarn.resourcemanager.fs.state-store.uri", "file:///one")
            .with("yarn.resourcemanager.leveldb-state-store.path", "/other");
        Ok(RecoverySettings::read(&site)?.map(|recovery| recovery.place))
    }

    #[test]
    fn the_store_class_chooses_the_folder_and_one_that_we_lack_is_refused() {
        assert_eq!(folder_under("FileSystem").unwrap(), Some(StatePlace::Folder("/one".into())));
        assert_eq!(folder_under("Leveldb").unwrap(), Some(StatePlace::Folder("/other".into())));
        assert_eq!(folder_under("Memory").unwrap(), None);
        assert!(folder_under("Cassandra").unwrap_err().to_string().contains("local disk"));
    }

    #[test]
    fn recovery_is_on_unless_the_site_turns_it_off() {
        assert!(RecoverySettings::read(&Site::empty()).unwrap().is_some());
        let off = Site::empty().with("yarn.resourcemanager.recovery.enabled", false);
        assert_eq!(RecoverySettings::read(&off).unwrap(), None);
    }
}
