//! The folder in which a job's files wait for its master, which removes it at the end.

use std::io::{self, BufWriter, ErrorKind, Read};
use std::sync::Arc;

use ironwool_hadoop_fs::{Create, FileSystem, FileUrl};

use crate::conf::STAGING;
use crate::files::Files;
use crate::{Error, JobConf, JobId, Result};

const PRIVATE_MODE: u32 = 0o700;
const SHARED_MODE: u32 = 0o755;
const FILE_MODE: u32 = 0o644;

pub(crate) struct Staging {
    files: Arc<Files>,
    system: Arc<FileSystem>,
    folder: FileUrl,
    /// Every node reads these files at once, so HDFS keeps many copies.
    replication: u16,
}

impl Staging {
    /// Makes `STAGING/USER/.staging/JOB`.
    pub(crate) fn create(files: Arc<Files>, conf: &JobConf, job: JobId) -> Result<Self> {
        let replication = conf.number("mapreduce.client.submit.file.replication", 10)?;
        let user = files.user();
        if user.contains('/') || matches!(user, "." | "..") {
            return Err(Error::Invalid(format!("the user {user:?} cannot have a staging folder")));
        }
        let home = files.locate(&conf.text_or(STAGING, "")?)?.join(user);
        let (area, system) = (home.join(".staging"), files.system(&home)?);
        let folder = area.join(&job.to_string());
        let made = claim(&files, &home, &area).and_then(|()| {
            let is_taken = files.status_if_present(&folder)?.is_some();
            if is_taken {
                return Err(io::Error::other(format!("{folder} exists already")));
            }
            system.make_folders(&folder.path, PRIVATE_MODE)
        });
        match made {
            Ok(()) => Ok(Self { files, system, folder, replication }),
            Err(cause) if is_forbidden(&cause) => Err(Error::Staging {
                folder: area,
                user: user.to_owned(),
                cause: cause.to_string(),
            }),
            Err(cause) => Err(cause.into()),
        }
    }

    pub(crate) fn files(&self) -> &Files {
        &self.files
    }

    pub(crate) fn folder(&self) -> &FileUrl {
        &self.folder
    }

    pub(crate) fn make_folder(&self, url: &FileUrl) -> Result<()> {
        Ok(self.system.make_folders(&url.path, SHARED_MODE)?)
    }

    pub(crate) fn write(&self, url: &FileUrl, contents: &mut impl Read) -> Result<()> {
        let how = Create {
            mode: FILE_MODE,
            replication: Some(self.replication.into()),
            overwrite: false,
        };
        let mut file = BufWriter::with_capacity(1 << 20, self.system.create(&url.path, how)?);
        io::copy(contents, &mut file)?;
        Ok(file.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?)
    }

    pub(crate) fn remove(&self) -> Result<()> {
        Ok(self.system.remove(&self.folder.path)?)
    }
}

/// Whoever owns the user's area could swap a job's code, so it must be the user's, and closed.
fn claim(files: &Files, home: &FileUrl, area: &FileUrl) -> io::Result<()> {
    let system = files.system(area)?;
    let Some(status) = files.status_if_present(area)? else {
        system.make_folders(&home.path, SHARED_MODE)?;
        return system.make_folders(&area.path, PRIVATE_MODE);
    };
    // On this host, files belong to this process's user, whatever name the cluster is told.
    let is_own = status.owner.eq_ignore_ascii_case(files.user())
        || (area.is_local() && status.owner == ironwool_accounts::own_user_name());
    if !is_own {
        return Err(io::Error::new(
            ErrorKind::PermissionDenied,
            format!("it belongs to {}", status.owner),
        ));
    }
    if status.mode & 0o777 != PRIVATE_MODE {
        system.set_mode(&area.path, PRIVATE_MODE)?;
    }
    Ok(())
}

/// A file in the place of a folder is as much in the way as a missing right.
fn is_forbidden(error: &io::Error) -> bool {
    use ErrorKind::{
        AlreadyExists, NotADirectory, PermissionDenied, ReadOnlyFilesystem, Unsupported,
    };
    [PermissionDenied, ReadOnlyFilesystem, Unsupported, AlreadyExists, NotADirectory]
        .contains(&error.kind())
}
