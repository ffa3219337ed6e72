//! Where a client puts a job's files, and the room that the ResourceManager has for them.

use std::path::PathBuf;
use std::time::Duration;

use ironwool_hadoop_conf::Error;

use crate::Site;
use crate::address::{is_loopback, stated_rm_hosts};
use crate::keys::{client, staging as keys};

/// Where a client puts the files that nodes are to fetch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StagingPlace {
    /// Nowhere: nodes read them at the client's own paths.
    InPlace,
    /// In the user's home folder on the default file system.
    Home,
    /// In a folder with the user's name, inside the one at this URL or absolute path.
    Folder(String),
    /// In the ResourceManager.
    ResourceManager {
        /// If not, and it has no staging area, the files stay in place.
        required: bool,
    },
}

impl StagingPlace {
    /// What the site says, or else what suits its cluster.
    pub fn from_site(site: &Site) -> Result<Self, Error> {
        let is_hdfs = site.get(&client::FILE_SYSTEM)?.to_ascii_lowercase().starts_with("hdfs:");
        let is_one_host = stated_rm_hosts(site).iter().all(|host| is_loopback(host));
        match site.get(&keys::PLACE)?.as_str() {
            "auto" if is_hdfs => Ok(Self::Home),
            "auto" if !is_one_host => Ok(Self::ResourceManager { required: false }),
            "auto" | "none" => Ok(Self::InPlace),
            "resourcemanager" => Ok(Self::ResourceManager { required: true }),
            url if url.starts_with('/') || url.contains(":/") => Ok(Self::Folder(url.to_owned())),
            other => {
                let message =
                    format!("{other:?} is not auto, resourcemanager, none or a folder's URL");
                Err(site.error(&keys::PLACE, message))
            }
        }
    }
}

/// The bounds of the ResourceManager's staging area.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StagingSettings {
    /// On whose disk the files are.
    pub folder: PathBuf,
    /// All files together. With 0 there is no staging area.
    pub max_bytes: u64,
    /// One file.
    pub max_file_bytes: u64,
    /// How long a file stays that nobody asks for.
    pub expiry: Duration,
}

impl StagingSettings {
    pub(crate) fn read(site: &Site) -> Result<Self, Error> {
        let one = <[PathBuf; 1]>::try_from(site.get(&keys::FOLDER)?);
        let [folder] = one.map_err(|_| site.error(&keys::FOLDER, "it must be one folder"))?;
        Ok(Self {
            folder,
            max_bytes: site.get(&keys::MAX_BYTES)?,
            max_file_bytes: site.get(&keys::MAX_FILE_BYTES)?,
            expiry: site.get(&keys::EXPIRY)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_go_to_hdfs_or_else_to_a_resource_manager_on_another_host() {
        let place = |site: &Site| StagingPlace::from_site(site);
        assert_eq!(place(&Site::empty()), Ok(StagingPlace::InPlace));
        let site = Site::empty().with("yarn.resourcemanager.hostname", "rm.example.com");
        assert_eq!(place(&site), Ok(StagingPlace::ResourceManager { required: false }));
        let site = site.with("fs.defaultFS", "hdfs://names");
        assert_eq!(place(&site), Ok(StagingPlace::Home));
        assert!(place(&site.with("ironwool.client.staging", "hdfs")).is_err());
    }
}
