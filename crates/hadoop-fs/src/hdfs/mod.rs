//! HDFS, through the `hdfs-native` client.

mod calls;
mod new_file;
mod route;

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;

use futures_util::{StreamExt, TryStreamExt};
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};

use crate::backend::{Backend, Sink, WritableBackend, text};
use crate::blocking::{runtime, wait};
use crate::source::{Occasion, Source};
use crate::{Access, Create, FileKind, FileStatus, Problem, Proof};
use calls::{call, explain, persist};
use new_file::NewFile;
use route::Route;

/// No folder has files under this name. It keeps the client from reading site files by itself,
/// which it does without includes and variables.
const NO_FOLDER: &str = "/dev/null";

pub(crate) struct Hdfs {
    client: Client,
    user: String,
    replication: Option<u32>,
}

impl Hdfs {
    pub(crate) fn new(authority: &str, access: &Access) -> Result<Self, Problem> {
        let unusable = |cause: &dyn std::fmt::Display| Problem::Setup(cause.to_string());
        let Route { authority, site, is_kerberized } =
            Route::find(authority, access, &route::token_services()?)?;
        let builder = match &access.proof {
            _ if !is_kerberized => ClientBuilder::new().with_user(&access.user),
            Proof::Keytab { principal, keytab } => {
                ClientBuilder::new().with_kerberos_principal(principal).with_kerberos_keytab(keytab)
            }
            // A name beside a ticket would ask the NameNode to let the user act for somebody.
            Proof::TokenOrTicket | Proof::Token => ClientBuilder::new(),
        };
        let client = builder
            .with_url(format!("hdfs://{authority}"))
            .with_config_dir(NO_FOLDER)
            .with_config(site)
            .with_io_runtime(runtime().map_err(|cause| unusable(&cause))?.handle().clone())
            .build()
            .map_err(|cause| unusable(&cause))?;
        let copies = |text: &str| {
            text.parse()
                .map_err(|_| unusable(&format!("dfs.replication is {text:?}, not a number")))
        };
        let replication = access.value("dfs.replication").map(copies).transpose()?;
        Ok(Self { client, user: access.user.clone(), replication })
    }
}

impl Backend for Hdfs {
    fn status(&self, path: &Path) -> io::Result<FileStatus> {
        let path = text(path)?;
        call(|| self.client.get_file_info(path)).map(describe)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileStatus)>> {
        let named = |entry: hdfs_native::client::FileStatus| {
            // HDFS lists a file as itself.
            let name = Path::new(&entry.path).strip_prefix(folder).ok().and_then(Path::file_name);
            Ok((name.ok_or(ErrorKind::NotADirectory)?.to_owned(), describe(entry)))
        };
        let entries = persist(|| {
            let listing = self.client.list_status_iter(text(folder)?, false);
            let mut entries = Vec::new();
            while let Some(entry) = wait(listing.next())? {
                match entry {
                    Ok(entry) => entries.push(entry),
                    Err(error) => return Ok(Err(error)),
                }
            }
            Ok(Ok::<_, HdfsError>(entries))
        });
        entries?.into_iter().map(named).collect()
    }

    fn open(&self, path: &Path) -> io::Result<Source> {
        let (client, path) = (self.client.clone(), text(path)?.to_owned());
        let modified = call(|| client.get_file_info(&path))?.modification_time;
        let mut file = call(|| client.read(&path))?;
        let length = file.file_length();
        let request = move |offset: u64, occasion| {
            // The client asks once where the blocks are, and shuns for good a DataNode that fails.
            if occasion == Occasion::Resumption {
                let anew = call(|| client.read(&path))?;
                let modified_now = call(|| client.get_file_info(&path))?.modification_time;
                if modified_now != modified || anew.file_length() != length {
                    return Err(io::Error::other("it changed while it was read"));
                }
                file = anew;
            }
            let offset = usize::try_from(offset).map_or(length, |offset| offset.min(length));
            Ok(file.read_range_stream(offset, length - offset).map_err(explain).boxed())
        };
        Ok(Source::remote(Some(length as u64), None, request).resuming())
    }

    fn user(&self) -> Option<String> {
        Some(self.user.clone())
    }

    fn writable(&self) -> io::Result<&dyn WritableBackend> {
        Ok(self)
    }
}

impl WritableBackend for Hdfs {
    fn create(&self, path: &Path, how: Create) -> io::Result<Box<dyn Sink>> {
        let options = WriteOptions {
            block_size: None,
            replication: how.replication.or(self.replication),
            permission: how.mode,
            overwrite: how.overwrite,
            create_parent: false,
        };
        Ok(Box::new(NewFile::create(&self.client, text(path)?, options)?))
    }

    fn make_folders(&self, path: &Path, mode: u32) -> io::Result<()> {
        let path = text(path)?;
        call(|| self.client.mkdirs(path, mode, true))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (from, to) = (text(from)?, text(to)?);
        call(|| self.client.rename(from, to, true))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let path = text(path)?;
        call(|| self.client.delete(path, true)).map(drop)
    }

    fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()> {
        let path = text(path)?;
        call(|| self.client.set_permission(path, mode))
    }

    fn set_owner(&self, path: &Path, owner: Option<&str>, group: Option<&str>) -> io::Result<()> {
        let path = text(path)?;
        call(|| self.client.set_owner(path, owner, group))
    }
}

fn describe(status: hdfs_native::client::FileStatus) -> FileStatus {
    FileStatus {
        kind: if status.isdir { FileKind::Folder } else { FileKind::File },
        bytes: status.length as u64,
        modified_ms: status.modification_time.cast_signed(),
        // Higher bits mark such things as an ACL.
        mode: u32::from(status.permission) & 0o1777,
        owner: status.owner,
        group: status.group,
        block_bytes: status.blocksize.unwrap_or_default(),
        identity: None,
    }
}
