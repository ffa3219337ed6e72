//! HDFS, through the `hdfs-native` client.

mod route;

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};

use crate::backend::{Backend, Sink, Writable, text};
use crate::blocking::{runtime, wait};
use crate::source::Source;
use crate::{Access, Create, FileKind, FileStatus, Problem, Proof};
use route::Route;

/// No folder has files under this name. It keeps the client from reading site files by itself,
/// which it does without includes and variables.
const NO_FOLDER: &str = "/dev/null";

/// One write is one step, whose time is limited.
const MAX_WRITE_BYTES: usize = 1 << 20;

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
        call(self.client.get_file_info(text(path)?)).map(describe)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, FileStatus)>> {
        let listing = self.client.list_status_iter(text(folder)?, false);
        let mut entries = Vec::new();
        while let Some(entry) = wait(listing.next())? {
            let entry = entry.map_err(explain)?;
            // HDFS lists a file as itself.
            let name = Path::new(&entry.path).strip_prefix(folder).ok().and_then(Path::file_name);
            let name = name.ok_or(ErrorKind::NotADirectory)?.to_owned();
            entries.push((name, describe(entry)));
        }
        Ok(entries)
    }

    fn open(&self, path: &Path) -> io::Result<Source> {
        let file = call(self.client.read(text(path)?))?;
        let length = file.file_length();
        Ok(Source::remote(Some(length as u64), None, move |offset| {
            let offset = usize::try_from(offset).map_or(length, |offset| offset.min(length));
            Ok(file.read_range_stream(offset, length - offset).map_err(explain).boxed())
        }))
    }

    fn user(&self) -> Option<String> {
        Some(self.user.clone())
    }

    fn writable(&self) -> io::Result<&dyn Writable> {
        Ok(self)
    }
}

impl Writable for Hdfs {
    fn create(&self, path: &Path, how: Create) -> io::Result<Box<dyn Sink>> {
        let options = WriteOptions {
            block_size: None,
            replication: how.replication.or(self.replication),
            permission: how.mode,
            overwrite: how.overwrite,
            create_parent: false,
        };
        Ok(Box::new(NewFile(call(self.client.create(text(path)?, options))?)))
    }

    fn make_folders(&self, path: &Path, mode: u32) -> io::Result<()> {
        call(self.client.mkdirs(text(path)?, mode, true))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        call(self.client.rename(text(from)?, text(to)?, true))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        call(self.client.delete(text(path)?, true)).map(drop)
    }

    fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()> {
        call(self.client.set_permission(text(path)?, mode))
    }

    fn set_owner(&self, path: &Path, owner: Option<&str>, group: Option<&str>) -> io::Result<()> {
        call(self.client.set_owner(text(path)?, owner, group))
    }
}

struct NewFile(FileWriter);

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(MAX_WRITE_BYTES)];
        call(self.0.write_bytes(Bytes::copy_from_slice(piece)))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sink for NewFile {
    fn finish(&mut self) -> io::Result<()> {
        call(self.0.close())
    }
}

fn call<T>(step: impl Future<Output = Result<T, HdfsError>>) -> io::Result<T> {
    wait(step)?.map_err(explain)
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

fn explain(error: HdfsError) -> io::Error {
    // A Java stack trace follows the first line.
    let first_line = |message: &str| message.lines().next().unwrap_or_default().to_owned();
    let (kind, message) = match error {
        HdfsError::IOError(cause) => {
            // What the socket says must not pass for the state of a file.
            let is_about_files =
                matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied);
            let kind = if is_about_files { ErrorKind::Other } else { cause.kind() };
            (kind, format!("HDFS cannot be reached: {cause}"))
        }
        HdfsError::FileNotFound(_) => (ErrorKind::NotFound, "it does not exist".to_owned()),
        HdfsError::AlreadyExists(message) => (ErrorKind::AlreadyExists, first_line(&message)),
        HdfsError::RPCError(class, message) | HdfsError::FatalRPCError(class, message) => {
            let message = first_line(&message);
            match class.rsplit(['.', '$']).next().unwrap_or_default() {
                "FileNotFoundException" => (ErrorKind::NotFound, message),
                "AccessControlException" => (ErrorKind::PermissionDenied, message),
                "InvalidToken" => {
                    let message = format!("the delegation token is refused: {message}");
                    (ErrorKind::PermissionDenied, message)
                }
                class => (ErrorKind::Other, format!("{class}: {message}")),
            }
        }
        HdfsError::UnsupportedFeature(message) if message.contains("encryption zone") => {
            (ErrorKind::Unsupported, "encryption zones are not supported".to_owned())
        }
        other => (ErrorKind::Other, first_line(&other.to_string())),
    };
    io::Error::new(kind, message)
}
