//! Where the ResourceManager keeps its state.

use std::path::PathBuf;
use std::time::Duration;

use ironwool_hadoop_conf::Error;

use crate::Site;
use crate::keys::recovery as keys;

const APACHE_STORES: &str = "org.apache.hadoop.yarn.server.resourcemanager.recovery.";

/// The store of a ResourceManager that recovers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecoverySettings {
    /// The store's folder, as an absolute path.
    pub folder: PathBuf,
    /// How long after its end an application is kept in the archive.
    pub archive_retention: Duration,
    /// How many applications the archive holds.
    pub archive_size: u64,
}

impl RecoverySettings {
    /// `None` where the site has recovery off.
    pub(crate) fn read(site: &Site) -> Result<Option<Self>, Error> {
        if !site.get(&keys::ENABLED)? {
            return Ok(None);
        }
        let key = match site.get(&keys::STORE_CLASS)?.strip_prefix(APACHE_STORES) {
            Some("FileSystemRMStateStore") => &keys::FILE_SYSTEM_FOLDER,
            Some("LeveldbRMStateStore") => &keys::LEVELDB_FOLDER,
            Some("MemoryRMStateStore" | "NullRMStateStore") => return Ok(None),
            _ => {
                let why = "not honoured, and not safe to ignore: the state is kept on a local disk \
                           only. Name LeveldbRMStateStore, or turn recovery off";
                return Err(site.error(&keys::STORE_CLASS, why));
            }
        };
        let [folder] = site.get(key)?.try_into().map_err(|_| site.error(key, "name one folder"))?;
        Ok(Some(Self {
            folder,
            archive_retention: site.get(&keys::ARCHIVE_RETENTION)?,
            archive_size: site.get(&keys::ARCHIVE_SIZE)?,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder_under(class: &str) -> Result<Option<PathBuf>, Error> {
        let site = Site::empty()
            .with("yarn.resourcemanager.store.class", format!("{APACHE_STORES}{class}RMStateStore"))
            .with("yarn.resourcemanager.fs.state-store.uri", "file:///one")
            .with("yarn.resourcemanager.leveldb-state-store.path", "/other");
        Ok(RecoverySettings::read(&site)?.map(|recovery| recovery.folder))
    }

    #[test]
    fn the_store_class_chooses_the_folder_and_one_that_we_lack_is_refused() {
        assert_eq!(folder_under("FileSystem").unwrap(), Some("/one".into()));
        assert_eq!(folder_under("Leveldb").unwrap(), Some("/other".into()));
        assert_eq!(folder_under("Memory").unwrap(), None);
        assert!(folder_under("ZK").unwrap_err().to_string().contains("local disk"));
    }

    #[test]
    fn recovery_is_on_unless_the_site_turns_it_off() {
        assert!(RecoverySettings::read(&Site::empty()).unwrap().is_some());
        let off = Site::empty().with("yarn.resourcemanager.recovery.enabled", false);
        assert_eq!(RecoverySettings::read(&off).unwrap(), None);
    }
}
