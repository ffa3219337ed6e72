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

use ironwool_model::{ApplicationId, ContainerId};
use ironwool_nm_core::{FileId, FileScope, Removal};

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
    /// The disks of adopted containers, which began when the list may have been another.
    homes: BTreeMap<ContainerId, PathBuf>,
}

impl Layout {
    pub(crate) fn new(
        local_disks: Vec<PathBuf>,
        log_disks: Vec<PathBuf>,
        log_folder_mode: u32,
    ) -> Self {
        Self { local_disks, log_disks, log_folder_mode, homes: BTreeMap::new() }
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

    /// Makes a container's work and log folders on every disk.
    pub(crate) fn make_container_folders(&self, user: &str, id: ContainerId) -> io::Result<()> {
        let work_modes = [JOB_MODE, JOB_MODE, JOB_MODE, USER_MODE];
        for disk in &self.local_disks {
            make_folder(&work_folder(disk, user, id), &work_modes)?;
        }
        make_folder(&self.home_of(id).join(PRIVATE), &[PRIVATE_MODE])?;
        self.log_folders(id).try_for_each(|folder| make_folder(&folder, &[self.log_folder_mode; 2]))
    }

    /// Makes the cache that a file's folder goes into.
    pub(crate) fn make_cache(&self, scope: &FileScope, file: FileId) -> io::Result<()> {
        let modes: &[u32] = match scope {
            FileScope::Public => &[SHARED_MODE],
            FileScope::User(_) => &[JOB_MODE, USER_MODE],
            FileScope::Application(..) => &[JOB_MODE, JOB_MODE, JOB_MODE, USER_MODE],
        };
        let mut cache = self.file_folder(scope, file);
        cache.pop();
        make_folder(&cache, modes)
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
