//! This host's own files.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{Mode, OFlags};

use crate::backend::{Backend, Sink, WritableBackend};
use crate::source::Source;
use crate::{Create, FileKind, FileStatus, remove_tree};

pub(crate) struct Local;

impl Backend for Local {
    fn status(&self, path: &Path) -> io::Result<FileStatus> {
        let metadata = fs::metadata(path)?;
        let kind = if metadata.is_file() {
            FileKind::File
        } else if metadata.is_dir() {
            FileKind::Folder
        } else {
            FileKind::Special
        };
        let whole_seconds_ms = metadata.mtime().saturating_mul(1000);
        Ok(FileStatus {
            kind,
            bytes: metadata.len(),
            modified_ms: whole_seconds_ms.saturating_add(metadata.mtime_nsec() / 1_000_000),
            mode: metadata.mode() & 0o7777,
            owner: user_name(metadata.uid()),
            group: group_name(metadata.gid()),
            block_bytes: FileStatus::NOMINAL_BLOCK_BYTES,
            identity: Some((metadata.dev(), metadata.ino())),
        })
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileStatus)>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)? {
            let name = entry?.file_name();
            match self.status(&folder.join(&name)) {
                Ok(status) => entries.push((name, status)),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => {
                    return Err(io::Error::new(error.kind(), format!("{name:?}: {error}")));
                }
            }
        }
        Ok(entries)
    }

    fn open(&self, path: &Path) -> io::Result<Source> {
        // Without NONBLOCK, opening a FIFO would wait for a writer. A regular file ignores the flag.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        if !file.metadata()?.is_file() {
            return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
        }
        Ok(Source::Local(file))
    }

    fn user(&self) -> Option<String> {
        Some(user_name(uzers::get_effective_uid()))
    }

    fn writable(&self) -> io::Result<&dyn WritableBackend> {
        Ok(self)
    }
}

impl WritableBackend for Local {
    fn create(&self, path: &Path, how: Create) -> io::Result<Box<dyn Sink>> {
        // Unlinking first keeps a symbolic link that has the name from being followed.
        if how.overwrite && path.symlink_metadata().is_ok() {
            fs::remove_file(path)?;
        }
        let file = File::options().write(true).create_new(true).mode(how.mode).open(path)?;
        file.set_permissions(Permissions::from_mode(how.mode))?;
        Ok(Box::new(file))
    }

    fn make_folders(&self, path: &Path, mode: u32) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        match DirBuilder::new().mode(mode).create(path) {
            Ok(()) => self.set_mode(path, mode),
            Err(_) if path.is_dir() => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        remove_tree(path)
    }

    fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(path, Permissions::from_mode(mode))
    }

    fn set_owner(&self, path: &Path, owner: Option<&str>, group: Option<&str>) -> io::Result<()> {
        let unknown = |what, name| {
            io::Error::new(ErrorKind::InvalidInput, format!("this host has no {what} {name:?}"))
        };
        let find_user = |name| uzers::get_user_by_name(name).ok_or_else(|| unknown("user", name));
        let find_group =
            |name| uzers::get_group_by_name(name).ok_or_else(|| unknown("group", name));
        let owner = owner.map(find_user).transpose()?.map(|user| user.uid());
        let group = group.map(find_group).transpose()?.map(|group| group.gid());
        std::os::unix::fs::chown(path, owner, group)
    }
}

impl Sink for File {
    fn finish(&mut self) -> io::Result<()> {
        self.sync_all()
    }
}

fn user_name(id: u32) -> String {
    let user = uzers::get_user_by_uid(id);
    user.map_or_else(|| id.to_string(), |user| user.name().to_string_lossy().into_owned())
}

fn group_name(id: u32) -> String {
    let group = uzers::get_group_by_gid(id);
    group.map_or_else(|| id.to_string(), |group| group.name().to_string_lossy().into_owned())
}
