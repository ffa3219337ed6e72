//! Finds map outputs on the disks. Tasks write these folders, so nothing in them is trusted.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ironwool_model::ApplicationId;
use rustix::fs::{Mode, OFlags, fstat, open, openat};
use rustix::io::Errno;

use crate::Job;
use crate::index::{Index, IndexCache, Partition};
use crate::reply::Failure;

const DATA_FILE: &str = "file.out";
const INDEX_FILE: &str = "file.out.index";

#[derive(Debug)]
pub(crate) struct Outputs {
    disks: Mutex<Arc<[PathBuf]>>,
    cache: Mutex<IndexCache>,
}

impl Outputs {
    pub(crate) fn new(disks: Vec<PathBuf>, cache_bytes: usize) -> Self {
        Self { disks: Mutex::new(disks.into()), cache: Mutex::new(IndexCache::new(cache_bytes)) }
    }

    pub(crate) fn set_disks(&self, disks: Vec<PathBuf>) {
        *self.disks.lock().unwrap_or_else(PoisonError::into_inner) = disks.into();
    }

    pub(crate) fn partition(
        &self,
        job: &Job,
        map: &str,
        reduce: i32,
    ) -> Result<Partition, Failure> {
        let partition = self.index(job, map).and_then(|index| index.partition(reduce));
        partition.map_err(|cause| unreadable(job, map, INDEX_FILE, &cause))
    }

    /// The file of a map's output, which holds all of `partition`.
    pub(crate) fn data(&self, job: &Job, map: &str, partition: Partition) -> Result<File, Failure> {
        let opened = self.find(job, map, DATA_FILE).and_then(|(file, file_bytes)| {
            if partition.offset + partition.stored_bytes > file_bytes {
                return Err(io::Error::other("it is shorter than its index says"));
            }
            Ok(file)
        });
        opened.map_err(|cause| unreadable(job, map, DATA_FILE, &cause))
    }

    pub(crate) fn forget(&self, application: ApplicationId) {
        self.cache().forget(application);
    }

    fn index(&self, job: &Job, map: &str) -> io::Result<Index> {
        let key = (job.application, map.to_owned());
        if let Some(index) = self.cache().get(&key) {
            return Ok(index);
        }
        let (file, file_bytes) = self.find(job, map, INDEX_FILE)?;
        let index = Index::read(file, file_bytes)?;
        self.cache().insert(key, index.clone());
        Ok(index)
    }

    /// A broken disk does not hide a file on another. Its error counts if no disk has the file.
    fn find(&self, job: &Job, map: &str, name: &str) -> io::Result<(File, u64)> {
        let mut failure = io::Error::other("no local folder has it");
        let disks = self.disks.lock().unwrap_or_else(PoisonError::into_inner).clone();
        for disk in disks.iter() {
            match open_output(disk, job, map, name) {
                Ok(found) => return Ok(found),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    fn cache(&self) -> MutexGuard<'_, IndexCache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Goes down a folder at a time, so that no link is followed below the operator's own folders.
fn open_output(disk: &Path, job: &Job, map: &str, name: &str) -> io::Result<(File, u64)> {
    let explain = |errno| match errno {
        Errno::LOOP | Errno::NOTDIR => io::Error::other("its path has a link, or lacks a folder"),
        other => other.into(),
    };
    let passing = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let users = open(disk.join("usercache"), passing, Mode::empty())?;
    let mut folder =
        openat(users, &*job.user, passing | OFlags::NOFOLLOW, Mode::empty()).map_err(explain)?;
    // The node has made this folder for the account that the job's tasks run as.
    let owner_uid = fstat(&folder)?.st_uid;
    for step in ["appcache", &job.application.to_string(), "output", map] {
        folder =
            openat(folder, step, passing | OFlags::NOFOLLOW, Mode::empty()).map_err(explain)?;
    }
    // Without NONBLOCK, opening a named pipe would wait for a writer.
    let reading = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(openat(folder, name, reading, Mode::empty()).map_err(explain)?);
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.uid() != owner_uid {
        let why = format!("its owner is user {}, not {owner_uid}", metadata.uid());
        return Err(io::Error::other(why));
    }
    Ok((file, metadata.len()))
}

fn unreadable(job: &Job, map: &str, name: &str, cause: &io::Error) -> Failure {
    Failure::Unreadable(format!("cannot serve output/{map}/{name} of {}: {cause}", job.application))
}
