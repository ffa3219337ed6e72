//! Where things lie on a node's disks. Frameworks build these paths themselves, so they are Apache's.
//!
//! ```text
//! LOCAL/filecache/N/                            a public file
//! LOCAL/usercache/USER/filecache/N/             a private one
//! LOCAL/usercache/USER/appcache/APP/filecache/N/
//! LOCAL/usercache/USER/appcache/APP/CONTAINER/  a work folder
//! LOCAL/nmPrivate/CONTAINER.exit                an exit record, with its supervisor's socket beside it
//! LOCAL/nmPrivate/services/NAME/                a Java service's recovery folder
//! LOCAL/ironwool-stamp                          names the stored state that knows these files
//! LOGS/APP/CONTAINER/
//! LOGS/APP.NODE.PID.upload                      a note on logs that are not uploaded yet
//! ```

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use ironwool_launcher::{Place, Principal};
use ironwool_model::{ApplicationId, ContainerId};
use ironwool_nm_core::{FileId, FileScope, Removal};

use crate::users::{NewFolder, Users};

pub(crate) const FILE_CACHE: &str = "filecache";
pub(crate) const USER_CACHE: &str = "usercache";
pub(crate) const APP_CACHE: &str = "appcache";
pub(crate) const PRIVATE: &str = "nmPrivate";
pub(crate) const SERVICES: &str = "services";
pub(crate) const STAMP: &str = "ironwool-stamp";
pub(crate) const PRELAUNCH_OUT: &str = "prelaunch.out";
pub(crate) const PRELAUNCH_ERR: &str = "prelaunch.err";

pub(crate) const SHARED_MODE: u32 = 0o755;
pub(crate) const JOB_MODE: u32 = 0o710;
const USER_MODE: u32 = 0o750;
pub(crate) const PRIVATE_MODE: u32 = 0o700;

/// Neither list of disks is empty.
#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) local_disks: Vec<PathBuf>,
    pub(crate) log_disks: Vec<PathBuf>,
    pub(crate) log_folder_mode: u32,
    /// Who owns the folders of jobs.
    pub(crate) users: Users,
    /// The disks of adopted containers, which began when the list may have been another.
    homes: BTreeMap<ContainerId, PathBuf>,
}

impl Layout {
    pub(crate) fn new(
        local_disks: Vec<PathBuf>,
        log_disks: Vec<PathBuf>,
        log_folder_mode: u32,
    ) -> Self {
        Self {
            local_disks,
            log_disks,
            log_folder_mode,
            users: Users::default(),
            homes: BTreeMap::new(),
        }
    }

    /// Notes that a container of an earlier run is on this disk.
    pub(crate) fn settle(&mut self, id: ContainerId, disk: PathBuf) {
        if self.home_of(id) != disk {
            self.homes.insert(id, disk);
        }
    }

    fn home_of(&self, id: ContainerId) -> &Path {
        self.homes.get(&id).map_or_else(|| pick(&self.local_disks, turn(id)), PathBuf::as_path)
    }

    pub(crate) fn user_folders(&self, user: &str) -> impl Iterator<Item = PathBuf> {
        self.local_disks.iter().map(move |disk| user_folder(disk, user))
    }

    pub(crate) fn application_folders(
        &self,
        user: &str,
        id: ApplicationId,
    ) -> impl Iterator<Item = PathBuf> {
        self.local_disks.iter().map(move |disk| application_folder(disk, user, id))
    }

    /// The one of its folders in which a container runs.
    pub(crate) fn work_folder(&self, user: &str, id: ContainerId) -> PathBuf {
        work_folder(self.home_of(id), user, id)
    }

    pub(crate) fn log_folders(&self, id: ContainerId) -> impl Iterator<Item = PathBuf> {
        self.log_disks.iter().map(move |disk| log_folder(disk, id))
    }

    /// The one of its log folders that `<LOG_DIR>` stands for.
    pub(crate) fn log_folder(&self, id: ContainerId) -> PathBuf {
        log_folder(pick(&self.log_disks, turn(id)), id)
    }

    pub(crate) fn exit_record(&self, id: ContainerId) -> PathBuf {
        Self::exit_record_on(self.home_of(id), id)
    }

    pub(crate) fn exit_record_on(disk: &Path, id: ContainerId) -> PathBuf {
        disk.join(PRIVATE).join(format!("{id}.exit"))
    }

    pub(crate) fn services_folder(&self) -> PathBuf {
        pick(&self.local_disks, 0).join(PRIVATE).join(SERVICES)
    }

    pub(crate) fn file_folder(&self, scope: &FileScope, file: FileId) -> PathBuf {
        file_folder(pick(&self.local_disks, file.0), scope, file)
    }

    pub(crate) fn paths_of(&self, removal: &Removal) -> Vec<PathBuf> {
        match removal {
            Removal::Work(user, id) => {
                let folders = self.local_disks.iter().map(|disk| work_folder(disk, user, *id));
                folders.chain([self.exit_record(*id)]).collect()
            }
            Removal::Application(user, id) => self.application_folders(user, *id).collect(),
            Removal::Logs(id) => {
                self.log_disks.iter().map(|disk| disk.join(id.to_string())).collect()
            }
            Removal::ContainerLogs(ids) => {
                ids.iter().flat_map(|id| self.log_folders(*id)).collect()
            }
            // An earlier run may have had another list of disks.
            Removal::File(scope, file) => {
                self.local_disks.iter().map(|disk| file_folder(disk, scope, *file)).collect()
            }
        }
    }

    /// The path as one in which no link is followed below its disk.
    pub(crate) fn place(&self, path: &Path) -> io::Result<Place> {
        Place::find(self.local_disks.iter().chain(&self.log_disks), path)
            .ok_or_else(|| io::Error::other(format!("{path:?} is on none of the node's disks")))
    }

    /// A container's work and log folders on every disk, and whose rights it takes to make them.
    pub(crate) fn container_folders(
        &self,
        user: &str,
        id: ContainerId,
    ) -> io::Result<(Principal, Vec<NewFolder>)> {
        let (mut folders, mut homes) = (Vec::new(), Vec::new());
        for disk in &self.local_disks {
            let modes = [JOB_MODE, JOB_MODE, JOB_MODE, USER_MODE];
            folders.push(self.users_folder(&work_folder(disk, user, id), &modes)?);
            homes.push(user_folder(disk, user));
        }
        for folder in self.log_folders(id) {
            folders.push(self.users_folder(&folder, &[self.log_folder_mode; 2])?);
            homes.extend(folder.parent().map(Path::to_owned));
        }
        Ok((Principal::Submitter { user: user.to_owned(), homes }, folders))
    }

    /// The cache that holds a file's `folder`, and whose rights it takes, if not the daemon's.
    pub(crate) fn cache_of(
        &self,
        scope: &FileScope,
        folder: &Path,
    ) -> io::Result<(Option<Principal>, NewFolder)> {
        let cache = folder.parent().unwrap_or(folder);
        let (user, modes): (_, &[u32]) = match scope {
            FileScope::Public => {
                return Ok((None, NewFolder { place: self.place(cache)?, modes: Vec::new() }));
            }
            FileScope::User(user) => (user, &[JOB_MODE, USER_MODE]),
            FileScope::Application(user, _) => (user, &[JOB_MODE, JOB_MODE, JOB_MODE, USER_MODE]),
        };
        let cache = self.users_folder(cache, modes)?;
        let homes = vec![user_folder(&cache.place.cut(0).path(), user)];
        Ok((Some(Principal::Submitter { user: user.to_string(), homes }), cache))
    }

    /// Where the user is another account, the daemon reads through the folders' group.
    fn users_folder(&self, path: &Path, modes: &[u32]) -> io::Result<NewFolder> {
        let mode = |own: &u32| if self.users.are_separate() { USER_MODE } else { *own };
        Ok(NewFolder { place: self.place(path)?, modes: modes.iter().map(mode).collect() })
    }
}

fn user_folder(disk: &Path, user: &str) -> PathBuf {
    disk.join(USER_CACHE).join(user)
}

fn application_folder(disk: &Path, user: &str, id: ApplicationId) -> PathBuf {
    user_folder(disk, user).join(APP_CACHE).join(id.to_string())
}

fn work_folder(disk: &Path, user: &str, id: ContainerId) -> PathBuf {
    application_folder(disk, user, id.application()).join(id.to_string())
}

fn file_folder(disk: &Path, scope: &FileScope, file: FileId) -> PathBuf {
    let owner = match scope {
        FileScope::Public => disk.to_owned(),
        FileScope::User(user) => user_folder(disk, user),
        FileScope::Application(user, id) => application_folder(disk, user, *id),
    };
    owner.join(FILE_CACHE).join(file.0.to_string())
}

fn log_folder(disk: &Path, id: ContainerId) -> PathBuf {
    disk.join(id.application().to_string()).join(id.to_string())
}

/// Spreads containers over the disks, masters too, which all have the same number.
fn turn(id: ContainerId) -> u64 {
    id.counter().wrapping_add(id.application().number.into()).cast_unsigned()
}

fn pick(disks: &[PathBuf], turn: u64) -> &Path {
    &disks[(turn % disks.len() as u64) as usize]
}

/// Makes `path` and any parents that it lacks. `modes` are for it, its parent, and so on upwards.
/// It follows links, so a job's folder is made as a [`NewFolder`].
pub(crate) fn make_folder(path: &Path, modes: &[u32]) -> io::Result<()> {
    let (&mode, above) = modes.split_first().unwrap_or((&SHARED_MODE, &[]));
    let create = || DirBuilder::new().mode(mode).create(path);
    let created = match (create(), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
            make_folder(parent, above)?;
            create()
        }
        (created, _) => created,
    };
    // The umask must not narrow the mode.
    match created.and_then(|()| fs::set_permissions(path, Permissions::from_mode(mode))) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(at(path, "create", &error)),
        _ => Ok(()),
    }
}

/// An error that names the step and the path.
pub(crate) fn at(path: &Path, verb: &str, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("cannot {verb} {path:?}: {cause}"))
}
