//! Finding and opening log files, in folders that containers can write to.
//!
//! Below a log disk no link is followed, and nothing but a regular file is listed or read. So a
//! container cannot have the node serve or upload another file, or wait on a pipe. Against hard
//! links, a file must also have its folder's owner.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ironwool_model::{ApplicationId, ContainerId};
use rustix::fs::{
    AtFlags, Dir, FileType, Mode, OFlags, Stat, fstat, open, openat, statat, unlinkat,
};
use rustix::io::Errno;

use crate::health::{Disks, Role};

/// A fuller folder is not listed. Its files can still be read by name.
const MAX_FOLDER_ENTRIES: usize = 200_000;

const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

/// A log file, as it was when it was listed or opened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LogFile {
    pub(crate) name: String,
    pub(crate) size_bytes: u64,
    modified: jiff::Timestamp,
}

impl LogFile {
    fn if_regular(name: &str, stat: &Stat) -> Option<Self> {
        (FileType::from_raw_mode(stat.st_mode) == FileType::RegularFile).then(|| Self {
            name: name.to_owned(),
            size_bytes: stat.st_size.try_into().unwrap_or(0),
            modified: jiff::Timestamp::from_second(stat.st_mtime).unwrap_or_default(),
        })
    }

    /// In the spelling that Apache's clients parse.
    pub(crate) fn modified(&self) -> String {
        self.modified.strftime("%a %b %d %H:%M:%S +0000 %Y").to_string()
    }
}

/// An open log file.
#[derive(Clone, Debug)]
pub(crate) struct OpenLog {
    pub(crate) file: Arc<File>,
    pub(crate) opened_as: LogFile,
}

/// The disks that hold logs. A container has a folder on each. Every method blocks.
#[derive(Clone, Debug)]
pub(crate) struct LogDisks(Arc<Disks>);

impl LogDisks {
    pub(crate) fn new(disks: &[PathBuf]) -> Self {
        Self(Disks::new(&[], disks))
    }

    /// The node's own, without those that have failed at the time of a call.
    pub(crate) fn of_node(disks: Arc<Disks>) -> Self {
        Self(disks)
    }

    /// Runs `work` where it may block.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let disks = self.clone();
        tokio::task::spawn_blocking(move || work(&disks)).await?
    }

    /// The containers of an application that have a log folder.
    pub(crate) fn containers(&self, id: ApplicationId) -> io::Result<BTreeSet<ContainerId>> {
        let mut containers = BTreeSet::new();
        for folder in self.folders(&[id.to_string()])? {
            containers
                .extend(names_in(&folder)?.iter().flat_map(|name| name.parse::<ContainerId>()));
        }
        Ok(containers)
    }

    /// A container's files by name, or `None` if it has no log folder.
    pub(crate) fn list(&self, id: ContainerId) -> io::Result<Option<Vec<LogFile>>> {
        let folders = self.container_folders(id)?;
        let mut files = BTreeMap::new();
        for folder in &folders {
            for name in names_in(folder)? {
                if let Some(file) = describe(folder, &name)? {
                    files.entry(name).or_insert(file);
                }
            }
        }
        Ok((!folders.is_empty()).then(|| files.into_values().collect()))
    }

    /// The file of this name on the first disk that has one.
    pub(crate) fn open(&self, id: ContainerId, name: &str) -> io::Result<Option<OpenLog>> {
        if name.contains(['/', '\0']) {
            return Ok(None);
        }
        // The name may stand for something else by the time that it is opened, so the flags and the
        // second look guard the same things as the first.
        let flags =
            OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        for folder in self.container_folders(id)? {
            if describe(&folder, name)?.is_some()
                && let Some(file) = if_present(openat(&folder, name, flags, Mode::empty()))?
                && let status = fstat(&file)?
                && status.st_uid == fstat(&folder)?.st_uid
                && let Some(opened_as) = LogFile::if_regular(name, &status)
            {
                return Ok(Some(OpenLog { file: Arc::new(file.into()), opened_as }));
            }
        }
        Ok(None)
    }

    /// Deletes the file of this name, which must be one that was listed.
    pub(crate) fn remove(&self, id: ContainerId, name: &str) -> io::Result<()> {
        let unlink = |folder| if_present(unlinkat(folder, name, AtFlags::empty())).map(drop);
        self.container_folders(id)?.into_iter().try_for_each(unlink)
    }

    fn container_folders(&self, id: ContainerId) -> io::Result<Vec<OwnedFd>> {
        self.folders(&[id.application().to_string(), id.to_string()])
    }

    fn folders(&self, steps: &[String]) -> io::Result<Vec<OwnedFd>> {
        let disks = self.0.reachable(Role::Logs);
        disks.iter().filter_map(|disk| if_present(descend(disk, steps)).transpose()).collect()
    }
}

/// The disk's own path is the site's, and may hold links.
fn descend(disk: &Path, steps: &[String]) -> rustix::io::Result<OwnedFd> {
    steps.iter().try_fold(open(disk, FOLDER, Mode::empty())?, |folder, step| {
        openat(folder, step, FOLDER | OFlags::NOFOLLOW, Mode::empty())
    })
}

fn describe(folder: &OwnedFd, name: &str) -> io::Result<Option<LogFile>> {
    let stat = if_present(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW))?;
    Ok(stat.and_then(|stat| LogFile::if_regular(name, &stat)))
}

/// Leaves out names that are not UTF-8, since no request could ask for them.
fn names_in(folder: &OwnedFd) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for (count, entry) in Dir::read_from(folder)?.enumerate() {
        if count == MAX_FOLDER_ENTRIES {
            return Err(io::Error::other(format!(
                "a folder has over {MAX_FOLDER_ENTRIES} entries"
            )));
        }
        names.extend(entry?.file_name().to_str().map(str::to_owned));
    }
    Ok(names)
}

/// A link or a socket in the place of a file or folder counts as nothing.
fn if_present<T>(result: rustix::io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NXIO | Errno::NAMETOOLONG) => {
            Ok(None)
        }
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use rustix::fs::{CWD, mkfifoat};
    use tempfile::TempDir;

    use super::*;

    /// Two disks, with a container's empty folder on each.
    pub(crate) struct Logs {
        root: TempDir,
        pub(crate) disks: LogDisks,
        pub(crate) id: ContainerId,
        pub(crate) folders: [PathBuf; 2],
    }

    impl Logs {
        pub(crate) fn new() -> Self {
            let root = TempDir::new().unwrap();
            let id: ContainerId = "container_5_0001_01_000002".parse().unwrap();
            let disks = ["one", "two"].map(|name| root.path().join(name));
            let folders = disks.clone().map(|disk| disk.join(format!("{}/{id}", id.application())));
            folders.iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
            Self { root, disks: LogDisks::new(&disks), id, folders }
        }

        fn names(&self) -> Option<Vec<String>> {
            let files = self.disks.list(self.id).unwrap();
            files.map(|files| files.into_iter().map(|file| file.name).collect())
        }

        fn size_of(&self, name: &str) -> Option<u64> {
            self.disks.open(self.id, name).unwrap().map(|log| log.opened_as.size_bytes)
        }
    }

    #[test]
    fn files_are_found_on_every_disk_and_the_first_disk_wins() {
        let logs = Logs::new();
        fs::write(logs.folders[0].join("stdout"), "1").unwrap();
        fs::write(logs.folders[1].join("stdout"), "22").unwrap();
        fs::write(logs.folders[1].join("stderr"), "333").unwrap();
        assert_eq!(logs.names().unwrap(), ["stderr", "stdout"]);
        assert_eq!((logs.size_of("stdout"), logs.size_of("stderr")), (Some(1), Some(3)));
        assert_eq!(logs.disks.containers(logs.id.application()).unwrap(), [logs.id].into());
    }

    #[test]
    fn nothing_but_a_regular_file_in_the_folder_is_listed_or_opened() {
        let logs = Logs::new();
        let (folder, secret) = (&logs.folders[0], logs.root.path().join("secret"));
        fs::write(&secret, "secret").unwrap();
        symlink(&secret, folder.join("link")).unwrap();
        mkfifoat(CWD, folder.join("pipe"), Mode::RWXU).unwrap();
        fs::create_dir(folder.join("folder")).unwrap();
        assert_eq!(logs.names(), Some(Vec::new()));
        let (absolute, long) = (secret.to_str().unwrap(), "x".repeat(5000));
        for name in ["link", "pipe", "folder", "", "..", "../../../secret", absolute, "a\0", &long]
        {
            assert_eq!(logs.size_of(name), None, "{name}");
        }
    }

    #[test]
    fn a_folder_that_was_replaced_by_a_link_is_not_entered() {
        let logs = Logs::new();
        let (container, application) = (&*logs.folders[0], logs.folders[1].parent().unwrap());
        logs.folders.iter().for_each(|folder| fs::write(folder.join("stdout"), "1").unwrap());
        for (folder, elsewhere) in [(container, "a"), (application, "b")] {
            fs::rename(folder, logs.root.path().join(elsewhere)).unwrap();
            symlink(logs.root.path().join(elsewhere), folder).unwrap();
        }
        assert_eq!((logs.names(), logs.size_of("stdout")), (None, None));
    }
}
