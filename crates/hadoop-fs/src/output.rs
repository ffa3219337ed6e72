//! The only writer of fetched files. It keeps them inside one folder and within the limits.
//!
//! A name is walked part by part from the folder's descriptor, and no step follows a symbolic link.
//! So a link may point anywhere, and still nothing is written through it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::Problem;

/// No program could open a longer one.
pub(crate) const MAX_NAME_BYTES: usize = 4096;

/// How much one fetch may put on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// The lengths of all files together.
    pub bytes: u64,
    /// Files, folders and links together.
    pub entries: u64,
}

pub(crate) struct Output {
    root: Rc<OwnedFd>,
    /// The folder of the last entry, which is mostly that of the next too.
    recent: (PathBuf, Rc<OwnedFd>),
    file_mode: Mode,
    folder_mode: Mode,
    limits: Limits,
    used: Limits,
}

impl Output {
    /// Makes the folder, which must not exist. The modes are Hadoop's, whatever the sources have.
    pub(crate) fn create(folder: &Path, public: bool, limits: Limits) -> Result<Self, Problem> {
        let root = make_folder(CWD, folder.as_ref(), Mode::from(0o755));
        let root = Rc::new(root.map_err(Problem::at("create", folder))?);
        Ok(Self {
            recent: (PathBuf::new(), Rc::clone(&root)),
            root,
            file_mode: Mode::from(if public { 0o555 } else { 0o500 }),
            folder_mode: Mode::from(if public { 0o755 } else { 0o700 }),
            limits,
            used: Limits { bytes: 0, entries: 0 },
        })
    }

    /// Makes a folder, and takes all further names as relative to it.
    pub(crate) fn enter(&mut self, name: &Path) -> Result<(), Problem> {
        let folder = make_folder(self.root.as_fd(), name.as_ref(), self.folder_mode);
        self.root = Rc::new(folder.map_err(Problem::at("create", name))?);
        self.recent = (PathBuf::new(), Rc::clone(&self.root));
        Ok(())
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.used.bytes
    }

    /// Counts an entry. One that makes nothing counts too, or an archive could hold them without end.
    pub(crate) fn count_entry(&mut self) -> Result<(), Problem> {
        if self.used.entries >= self.limits.entries {
            return Err(Problem::TooManyEntries(self.limits.entries));
        }
        self.used.entries += 1;
        Ok(())
    }

    pub(crate) fn folder(&mut self, name: &Path) -> Result<(), Problem> {
        let before = self.used.entries;
        self.walk(&confine(name)?, name)?;
        if self.used.entries == before { self.count_entry() } else { Ok(()) }
    }

    /// Writes a file, which must come to exactly `bytes`. With a [`File`] as `content`, the kernel
    /// does the copying.
    pub(crate) fn file(
        &mut self,
        name: &Path,
        content: impl Read,
        bytes: u64,
        modified: Option<SystemTime>,
    ) -> Result<(), Problem> {
        let total = self.used.bytes.checked_add(bytes).filter(|&total| total <= self.limits.bytes);
        self.used.bytes = total.ok_or(Problem::TooManyBytes(self.limits.bytes))?;
        let mode = self.file_mode;
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file =
            self.place(name, |folder, leaf| rustix::fs::openat(folder, leaf, flags, mode))?;
        fill(file.into(), content, bytes, mode, modified).map_err(Problem::at("copy", name))
    }

    pub(crate) fn symlink(&mut self, name: &Path, target: &Path) -> Result<(), Problem> {
        self.place(name, |folder, leaf| rustix::fs::symlinkat(target, folder, leaf))
    }

    /// `target` is the name of an earlier entry.
    pub(crate) fn hard_link(&mut self, name: &Path, target: &Path) -> Result<(), Problem> {
        let outside =
            |_| Problem::refused(name, "it is a hard link to something outside the folder");
        let target = confine(target).map_err(outside)?;
        // Tar writes such a link when it is given one file twice.
        if target == confine(name)? {
            return self.count_entry();
        }
        let (target_folder, target_leaf) = self.locate(&target, name)?;
        self.place(name, |folder, leaf| {
            rustix::fs::linkat(&target_folder, target_leaf, folder, leaf, AtFlags::empty())
        })
    }

    /// Makes a file or link. It replaces an earlier one of that name, but never a folder.
    fn place<T>(
        &mut self,
        name: &Path,
        make: impl Fn(&OwnedFd, &OsStr) -> Result<T, Errno>,
    ) -> Result<T, Problem> {
        self.count_entry()?;
        let path = confine(name)?;
        let (folder, leaf) = self.locate(&path, name)?;
        let made = match make(&folder, leaf) {
            Err(Errno::EXIST) => rustix::fs::unlinkat(&folder, leaf, AtFlags::empty())
                .and_then(|()| make(&folder, leaf)),
            made => made,
        };
        made.map_err(Problem::at("create", name))
    }

    fn locate<'a>(
        &mut self,
        path: &'a Path,
        entry: &Path,
    ) -> Result<(Rc<OwnedFd>, &'a OsStr), Problem> {
        let (parent, leaf) = path
            .parent()
            .zip(path.file_name())
            .ok_or_else(|| Problem::refused(entry, "it names no file"))?;
        Ok((self.walk(parent, entry)?, leaf))
    }

    /// Opens a folder, and makes what is missing of it.
    fn walk(&mut self, path: &Path, entry: &Path) -> Result<Rc<OwnedFd>, Problem> {
        let (mut folder, rest) = match path.strip_prefix(&self.recent.0) {
            Ok(rest) => (Rc::clone(&self.recent.1), rest),
            Err(_) => (Rc::clone(&self.root), path),
        };
        for part in rest {
            let next = match open_folder(folder.as_fd(), part) {
                Err(Errno::NOENT) => {
                    self.count_entry()?;
                    make_folder(folder.as_fd(), part, self.folder_mode)
                }
                Err(Errno::LOOP | Errno::NOTDIR) => {
                    return Err(Problem::refused(entry, "its path leads through a link or a file"));
                }
                opened => opened,
            };
            folder = Rc::new(next.map_err(Problem::at("create", entry))?);
        }
        self.recent = (path.to_owned(), Rc::clone(&folder));
        Ok(folder)
    }
}

/// Reduces a name to plain parts. A leading slash is dropped, as tar and Hadoop drop it.
fn confine(name: &Path) -> Result<PathBuf, Problem> {
    if name.as_os_str().len() > MAX_NAME_BYTES {
        let start: String = name.to_string_lossy().chars().take(100).collect();
        return Err(Problem::refused(start.as_ref(), "its name is longer than 4096 bytes"));
    }
    let parts = name.components().filter_map(|part| match part {
        Component::Normal(part) => Some(Ok(part)),
        Component::RootDir | Component::CurDir => None,
        Component::ParentDir | Component::Prefix(_) => {
            Some(Err(Problem::refused(name, "\"..\" could lead outside the folder")))
        }
    });
    parts.collect()
}

pub(crate) fn open_folder(parent: BorrowedFd<'_>, name: &OsStr) -> Result<OwnedFd, Errno> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::openat(parent, name, flags, Mode::empty())
}

fn make_folder(parent: BorrowedFd<'_>, name: &OsStr, mode: Mode) -> Result<OwnedFd, Errno> {
    rustix::fs::mkdirat(parent, name, mode)?;
    let folder = open_folder(parent, name)?;
    // The umask has had its say in the first mode.
    rustix::fs::fchmod(&folder, mode)?;
    Ok(folder)
}

fn fill(
    mut file: File,
    content: impl Read,
    bytes: u64,
    mode: Mode,
    modified: Option<SystemTime>,
) -> io::Result<()> {
    // Asking for one byte more finds a false length, and makes a zip entry verify its checksum.
    if io::copy(&mut content.take(bytes.saturating_add(1)), &mut file)? != bytes {
        let complaint = format!("it does not have the {bytes} bytes that were announced");
        return Err(io::Error::new(io::ErrorKind::InvalidData, complaint));
    }
    rustix::fs::fchmod(&file, mode)?;
    modified.map_or(Ok(()), |time| file.set_modified(time))
}
