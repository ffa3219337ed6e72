//! Staging in a folder that only the user can open, on a file system that the nodes share.
//!
//! ```text
//! FOLDER/APPLICATION/N/NAME     a file of one job
//! FOLDER/programs/LABEL/NAME    a master's binary, which nodes then keep in their caches too
//! ```

use std::io::{self, BufReader, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use ironwool_client::Site;
use ironwool_client::model::{ApplicationId, Timestamp, Url};
use ironwool_hadoop_fs::{Access, Create, FileSystem, FileUrl};

use super::{Parcel, blocking, refused};
use crate::Error;

const IN_HOME: &str = ".ironwool";
const PROGRAMS: &str = "programs";
const KEPT_PROGRAMS: usize = 8;
const PRIVATE_MODE: u32 = 0o700;
const NEW_FILE: Create = Create { mode: 0o600, replication: None, overwrite: false };
const PIECE_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(super) struct Folder {
    files: Arc<FileSystem>,
    root: FileUrl,
    job: FileUrl,
    user: String,
    uploads: Arc<AtomicU32>,
}

impl Folder {
    /// Without a `parent`, it is in the user's home folder.
    pub(super) fn new(
        site: &Site,
        parent: Option<&str>,
        user: &str,
        id: ApplicationId,
    ) -> Result<Self, Error> {
        let access = Access {
            site: site.file_system_values().map_err(refused)?,
            user: user.to_owned(),
            ..Access::default()
        };
        let place = parent.map_or(IN_HOME.to_owned(), |parent| {
            format!("{}/{user}", parent.trim_end_matches('/'))
        });
        let root = access.locate(&place).map_err(refused)?;
        let files = Arc::new(FileSystem::open(&root, &access).map_err(refused)?);
        let job = root.join(&id.to_string());
        Ok(Self { files, root, job, user: access.user, uploads: Arc::default() })
    }

    pub(super) async fn upload(&self, parcel: Parcel) -> Result<(Url, Timestamp), Error> {
        let folder = self.clone();
        blocking(move || folder.store(&parcel).map_err(|cause| folder.explain(&parcel, &cause)))
            .await
    }

    pub(super) async fn clear(&self) -> Result<(), Error> {
        if self.uploads.load(Ordering::Relaxed) == 0 {
            return Ok(());
        }
        let Self { files, job, .. } = self.clone();
        blocking(move || files.remove(&job.path).map_err(refused)).await
    }

    fn store(&self, parcel: &Parcel) -> io::Result<(Url, Timestamp)> {
        let Some(label) = &parcel.label else {
            return self.describe(&self.write(parcel)?.join(&parcel.name));
        };
        let programs = self.root.join(PROGRAMS);
        let lasting = programs.join(label);
        match self.describe(&lasting.join(&parcel.name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            found => return found,
        }
        let draft = self.write(parcel)?;
        self.files.make_folders(&programs.path, PRIVATE_MODE)?;
        self.prune(&programs)?;
        // Of two clients that race, one fails here, and takes the other's copy. Replacing that
        // would change its time under the other's job.
        let renamed = self.files.rename(&draft.path, &lasting.path);
        self.describe(&lasting.join(&parcel.name)).map_err(|absent| renamed.err().unwrap_or(absent))
    }

    /// Gives the new folder in which the file is.
    fn write(&self, parcel: &Parcel) -> io::Result<FileUrl> {
        // The folders above the user's own are not to be private.
        if let Some(parent) = std::path::Path::new(&self.root.path).parent() {
            self.files.make_folders(parent, 0o755)?;
        }
        self.files.make_folders(&self.root.path, PRIVATE_MODE)?;
        let folder = self.job.join(&self.uploads.fetch_add(1, Ordering::Relaxed).to_string());
        self.files.make_folders(&folder.path, PRIVATE_MODE)?;
        let mut writer = self.files.create(folder.join(&parcel.name).path, NEW_FILE)?;
        io::copy(&mut BufReader::with_capacity(PIECE_BYTES, &parcel.file), &mut writer)?;
        writer.finish().map(|()| folder)
    }

    /// Makes room for one more program.
    fn prune(&self, programs: &FileUrl) -> io::Result<()> {
        let mut kept = self.files.list(&programs.path)?;
        kept.sort_by_key(|(_, status)| status.modified_ms);
        let mut oldest = kept.iter().rev().skip(KEPT_PROGRAMS - 1);
        oldest.try_for_each(|(name, _)| {
            self.files.remove(programs.join(&name.to_string_lossy()).path)
        })
    }

    fn describe(&self, file: &FileUrl) -> io::Result<(Url, Timestamp)> {
        let modified = Timestamp(self.files.status(&file.path)?.modified_ms);
        let with_port = file.authority.rsplit_once(':');
        let with_port = with_port.and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
        let (host, port) = with_port.unwrap_or((&file.authority, None));
        let (scheme, host) = (file.scheme.clone(), host.to_owned());
        Ok((Url { scheme, host, port, ..Url::file(&file.path) }, modified))
    }

    fn explain(&self, parcel: &Parcel, cause: &io::Error) -> Error {
        let Self { root, user, .. } = self;
        if cause.kind() != ErrorKind::PermissionDenied {
            return refused(format!("cannot stage {:?}: {cause}", parcel.source));
        }
        let make = if root.is_local() { "mkdir -p" } else { "hdfs dfs -mkdir -p" };
        let give = if root.is_local() { "chown" } else { "hdfs dfs -chown" };
        let path = &root.path;
        refused(format!(
            "{user} may not write the staging folder {root} ({cause}). Have an administrator run \
             `{make} {path} && {give} {user} {path}`, or set ironwool.client.staging to another \
             folder or to resourcemanager"
        ))
    }
}
