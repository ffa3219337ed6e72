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
use std::fs::DirBuilder;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ironwool_launcher::{Place, Principal};
use ironwool_model::{ApplicationId, ContainerId};
use ironwool_nm_core::{FileId, FileScope, Removal};
use rustix::fs::{Mode, OFlags};

use crate::health::{Disks, Role};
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

#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) disks: Arc<Disks>,
    pub(crate) log_folder_mode: u32,
    /// Who owns the folders of jobs.
    pub(crate) users: Users,
    /// Of the containers that have been prepared or adopted, and have not ended.
    placements: Mutex<BTreeMap<ContainerId, Arc<Placement>>>,
}

/// A container's disks, which stay as they are whatever becomes of them.
#[derive(Debug)]
struct Placement {
    /// The one on which it runs.
    home: usize,
    /// The one that `<LOG_DIR>` is on.
    log_home: usize,
    local: Vec<usize>,
    logs: Vec<usize>,
}

impl Layout {
    /// Neither list of disks is empty.
    pub(crate) fn new(
        local_disks: &[PathBuf],
        log_disks: &[PathBuf],
        log_folder_mode: u32,
    ) -> Self {
        let (disks, (users, placements)) = (Disks::new(local_disks, log_disks), Default::default());
        Self { disks, log_folder_mode, users, placements }
    }

    /// Gives a container the disks that are sound now. One that has run keeps its two homes. False
    /// if it can have none.
    pub(crate) fn choose_disks(&self, id: ContainerId) -> bool {
        let earlier = self.placements().get(&id).map(|earlier| (earlier.home, earlier.log_home));
        let choose = |role, home: Option<usize>| {
            let mut disks = self.disks.sound(role);
            let home = home.or_else(|| pick(&disks, id))?;
            disks.extend((!disks.contains(&home)).then_some(home));
            self.disks.condition(home).is_reachable().then_some((home, disks))
        };
        let (home, log_home) = earlier.unzip();
        let chosen = choose(Role::Local, home).zip(choose(Role::Logs, log_home));
        let Some(((home, local), (log_home, logs))) = chosen else { return false };
        self.placements().insert(id, Arc::new(Placement { home, log_home, local, logs }));
        true
    }

    /// Notes that a container of an earlier run is on this disk, and finds its logs. It blocks.
    pub(crate) fn settle(&self, id: ContainerId, disk: &Path) {
        let mut placement = self.usual_placement(id);
        let has = |name: &str, disk: usize| {
            let folder = log_folder(&self.disks.paths()[disk], id);
            self.disks.can_reach(&folder) && folder.join(name).symlink_metadata().is_ok()
        };
        let candidates =
            Vec::from_iter([placement.log_home].into_iter().chain(placement.logs.clone()));
        let find = |name| candidates.iter().copied().find(|disk| has(name, *disk));
        placement.log_home = find(PRELAUNCH_OUT).or_else(|| find("")).unwrap_or(placement.log_home);
        placement.home = self.disks.holding(disk).unwrap_or(placement.home);
        self.placements().insert(id, Arc::new(placement));
    }

    pub(crate) fn is_placed(&self, id: ContainerId) -> bool {
        self.placements().contains_key(&id)
    }

    pub(crate) fn forget(&self, id: ContainerId) {
        self.placements().remove(&id);
    }

    fn placements(&self) -> MutexGuard<'_, BTreeMap<ContainerId, Arc<Placement>>> {
        self.placements.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn placement(&self, id: ContainerId) -> Arc<Placement> {
        let known = self.placements().get(&id).cloned();
        known.unwrap_or_else(|| Arc::new(self.usual_placement(id)))
    }

    /// For one of which nothing is known.
    fn usual_placement(&self, id: ContainerId) -> Placement {
        let [(home, local), (log_home, logs)] = [Role::Local, Role::Logs].map(|role| {
            let home = self.disks.holding(self.disks.pick(role, turn(id)));
            (home.unwrap_or_default(), self.disks.of(role).to_vec())
        });
        Placement { home, log_home, local, logs }
    }

    fn on_each(&self, disks: &[usize], path: impl Fn(&Path) -> PathBuf) -> Vec<PathBuf> {
        disks.iter().map(|disk| path(&self.disks.paths()[*disk])).collect()
    }

    /// On each of the container's disks, like the next two.
    pub(crate) fn user_folders(&self, user: &str, id: ContainerId) -> Vec<PathBuf> {
        self.on_each(&self.placement(id).local, |disk| user_folder(disk, user))
    }

    pub(crate) fn application_folders(&self, user: &str, id: ContainerId) -> Vec<PathBuf> {
        self.on_each(&self.placement(id).local, |disk| {
            application_folder(disk, user, id.application())
        })
    }

    pub(crate) fn work_folders(&self, user: &str, id: ContainerId) -> Vec<PathBuf> {
        self.on_each(&self.placement(id).local, |disk| work_folder(disk, user, id))
    }

    /// The one of its folders in which a container runs.
    pub(crate) fn work_folder(&self, user: &str, id: ContainerId) -> PathBuf {
        work_folder(self.home_of(id), user, id)
    }

    pub(crate) fn log_folders(&self, id: ContainerId) -> Vec<PathBuf> {
        self.on_each(&self.placement(id).logs, |disk| log_folder(disk, id))
    }

    /// The one of its log folders that `<LOG_DIR>` stands for.
    pub(crate) fn log_folder(&self, id: ContainerId) -> PathBuf {
        log_folder(&self.disks.paths()[self.placement(id).log_home], id)
    }

    pub(crate) fn exit_record(&self, id: ContainerId) -> PathBuf {
        Self::exit_record_on(self.home_of(id), id)
    }

    fn home_of(&self, id: ContainerId) -> &Path {
        &self.disks.paths()[self.placement(id).home]
    }

    pub(crate) fn exit_record_on(disk: &Path, id: ContainerId) -> PathBuf {
        disk.join(PRIVATE).join(format!("{id}.exit"))
    }

    /// It must be found again, so it does not move for lack of room.
    pub(crate) fn services_folder(&self) -> PathBuf {
        let first = self.disks.reachable(Role::Local).into_iter().next();
        first.as_deref().unwrap_or(self.disks.pick(Role::Local, 0)).join(PRIVATE).join(SERVICES)
    }

    /// Where a new copy goes.
    pub(crate) fn file_folder(&self, scope: &FileScope, file: FileId) -> PathBuf {
        file_folder(self.disks.pick(Role::Local, file.0), scope, file)
    }

    /// On every disk, since others may have been sound when the files were made.
    pub(crate) fn paths_of(&self, removal: &Removal) -> Vec<PathBuf> {
        let (local, logs) = (self.disks.all(Role::Local), self.disks.all(Role::Logs));
        match removal {
            Removal::Work(user, id) => local
                .flat_map(|disk| [work_folder(disk, user, *id), Self::exit_record_on(disk, *id)])
                .collect(),
            Removal::Application(user, id) => {
                local.map(|disk| application_folder(disk, user, *id)).collect()
            }
            Removal::Logs(id) => logs.map(|disk| disk.join(id.to_string())).collect(),
            Removal::ContainerLogs(ids) => {
                logs.flat_map(|disk| ids.iter().map(|id| log_folder(disk, *id))).collect()
            }
            Removal::File(scope, file) => {
                local.map(|disk| file_folder(disk, scope, *file)).collect()
            }
        }
    }

    /// The path as one in which no link is followed below its disk.
    pub(crate) fn place(&self, path: &Path) -> io::Result<Place> {
        Place::find(self.disks.paths(), path)
            .ok_or_else(|| io::Error::other(format!("{path:?} is on none of the node's disks")))
    }

    /// A container's work and log folders on each of its disks, and whose rights it takes to make them.
    pub(crate) fn container_folders(
        &self,
        user: &str,
        id: ContainerId,
    ) -> io::Result<(Principal, Vec<NewFolder>)> {
        let (mut folders, mut homes) = (Vec::new(), self.user_folders(user, id));
        for folder in self.work_folders(user, id) {
            folders.push(self.users_folder(&folder, &[JOB_MODE, JOB_MODE, JOB_MODE, USER_MODE])?);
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

fn pick(disks: &[usize], id: ContainerId) -> Option<usize> {
    disks.get(turn(id).checked_rem(disks.len() as u64)? as usize).copied()
}

/// Makes `path` and any parents that it lacks. `modes` are for it, its parent, and so on upwards.
/// It follows links, so a job's folder is made as a [`NewFolder`].
pub(crate) fn make_folder(path: &Path, modes: &[u32]) -> io::Result<()> {
    make_folder_if_absent(path, modes).map(drop)
}

/// As [`make_folder`], and gives the folder, open, if it is new.
pub(crate) fn make_folder_if_absent(path: &Path, modes: &[u32]) -> io::Result<Option<OwnedFd>> {
    let (&mode, above) = modes.split_first().unwrap_or((&SHARED_MODE, &[]));
    let create = || DirBuilder::new().mode(mode).create(path);
    let created = match (create(), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
            make_folder(parent, above)?;
            create()
        }
        (created, _) => created,
    };
    match created.and_then(|()| open_with_mode(path, mode)) {
        Ok(folder) => Ok(Some(folder)),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(None),
        Err(error) => Err(at(path, "create", &error)),
    }
}

/// Undoes the umask on a new folder. Root may be the caller, and whoever owns the parent may have
/// put a link in the folder's place by now.
fn open_with_mode(path: &Path, mode: u32) -> io::Result<OwnedFd> {
    // A final slash would have the link followed.
    let path = PathBuf::from_iter(path.components());
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let folder = rustix::fs::open(path, flags, Mode::empty())?;
    rustix::fs::fchmod(&folder, Mode::from(mode))?;
    Ok(folder)
}

/// An error that names the step and the path.
pub(crate) fn at(path: &Path, verb: &str, cause: &io::Error) -> io::Error {
    io::Error::new(cause.kind(), format!("cannot {verb} {path:?}: {cause}"))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::{MetadataExt, symlink};

    use super::*;

    #[test]
    fn a_link_in_the_place_of_a_new_folder_is_not_followed() {
        let disk = tempfile::tempdir().unwrap();
        let private = disk.path().join("private");
        assert!(make_folder_if_absent(&private, &[0o700]).unwrap().is_some());
        assert!(make_folder_if_absent(&private, &[0o755]).unwrap().is_none());
        symlink(&private, disk.path().join("link")).unwrap();
        for name in ["link", "link/", "link/."] {
            assert!(open_with_mode(&disk.path().join(name), 0o755).is_err(), "{name}");
        }
        assert_eq!(fs::metadata(private).unwrap().mode(), 0o40700);
    }
}
