//! The journal's file, in a folder that one node has to itself.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ironwool_model::Timestamp;
use ironwool_nm_core::Record;

use crate::format::Entry;
use crate::frames::append_entry;
use crate::{Contents, Footing, NewerFormat, append, header, read};

const FILE: &str = "ironwool-nm-state";
/// A journal is rewritten when it is this much longer than twice what it was after the last time.
const SLACK_BYTES: u64 = 1 << 20;

/// Why a journal cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    /// Its folder is locked.
    #[error("another NodeManager is using it")]
    InUse,
    /// A later release has written it.
    #[error("cannot read {FILE}: {0}")]
    Newer(#[from] NewerFormat),
    /// The operating system has refused a step.
    #[error("cannot {verb} {path:?}: {cause}")]
    #[allow(missing_docs, reason = "the message says what the fields are")]
    Io { verb: &'static str, path: PathBuf, cause: io::Error },
}

/// A node's journal. Its folder is locked for as long as this value lives.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    _locks: [File; 2],
    /// `None` until the first rewrite, and after a write that has failed.
    file: Option<File>,
    length: u64,
    rewritten_length: u64,
}

impl Journal {
    /// Makes and locks the folder, and reads what an earlier run has left there. Nothing can be
    /// appended until it has been [rewritten](Self::rewrite).
    pub fn open(folder: &Path) -> Result<(Self, Contents), JournalError> {
        make_folder(folder).map_err(failed("create", folder))?;
        // The folder's own lock may be taken, since it can also be one of the node's disks.
        let lock_path = folder.join(FILE).with_added_extension("lock");
        let lock = File::options().append(true).create(true).mode(0o600).open(&lock_path);
        let lock = lock.map_err(failed("open", &lock_path))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => JournalError::InUse,
            TryLockError::Error(cause) => failed("lock", &lock_path)(cause),
        })?;
        // The cleaner of systemd leaves a locked folder alone, however old its files are.
        let folder_lock = File::open(folder).map_err(failed("open", folder))?;
        let _ = folder_lock.try_lock_shared();
        let path = folder.join(FILE);
        let contents = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Contents::default(),
            bytes => read(&bytes.map_err(failed("read", &path))?)?,
        };
        Ok((
            Self { path, _locks: [lock, folder_lock], file: None, length: 0, rewritten_length: 0 },
            contents,
        ))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Copies a file that cannot be read into the folder, where nothing reads or deletes it.
    pub fn set_aside(&self, file: &Path) -> Result<PathBuf, JournalError> {
        let (name, now) =
            (file.file_name().unwrap_or_default(), Timestamp::from(SystemTime::now()));
        let copy =
            self.path.with_file_name(name).with_added_extension(format!("unreadable-{}", now.0));
        fs::copy(file, &copy).map_err(failed("write", &copy))?;
        Ok(copy)
    }

    /// Whether batches can be appended, and it is not yet time for a rewrite.
    pub fn takes_batches(&self) -> bool {
        self.file.is_some() && self.length < 2 * self.rewritten_length + SLACK_BYTES
    }

    /// Adds a batch. After an error, only a rewrite makes the journal true again.
    pub fn append(&mut self, records: Vec<Record>) -> Result<(), JournalError> {
        let mut bytes = Vec::new();
        append(&mut bytes, records);
        let file = self.file.take().ok_or_else(|| io::Error::other("it needs a rewrite"));
        let written = file.and_then(|mut file| file.write_all(&bytes).map(|()| file));
        self.file = Some(written.map_err(failed("append to", &self.path))?);
        self.length += bytes.len() as u64;
        Ok(())
    }

    /// Replaces all that it holds, in one step.
    pub fn rewrite(
        &mut self,
        footing: &Footing,
        records: impl Iterator<Item = Record>,
    ) -> Result<(), JournalError> {
        self.file = None;
        let temporary = self.path.with_added_extension("new");
        let write = || {
            let (mut file, mut bytes) = (BufWriter::new(create(&temporary)?), header());
            for entry in
                [Entry::Footing(footing.clone())].into_iter().chain(records.map(Entry::Record))
            {
                append_entry(&mut bytes, entry, false);
                file.write_all(&bytes)?;
                bytes.clear();
            }
            let file = file.into_inner()?;
            let length = file.metadata()?.len();
            fs::rename(&temporary, &self.path).map(|()| (file, length))
        };
        let written = write().inspect_err(|_| drop(fs::remove_file(&temporary)));
        let (file, length) = written.map_err(failed("write", &temporary))?;
        (self.file, self.length, self.rewritten_length) = (Some(file), length, length);
        Ok(())
    }

    /// Deletes a journal that has fallen behind, since a run that went on from it could repeat what
    /// has happened since. That needs no free space.
    pub fn discard(&mut self) -> Result<(), JournalError> {
        self.file = None;
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(failed("delete", &self.path)),
        }
    }
}

fn make_folder(folder: &Path) -> io::Result<()> {
    folder.parent().map_or(Ok(()), fs::create_dir_all)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// It holds keys and jobs' tokens, so it must be a new file that no other account can read.
fn create(path: &Path) -> io::Result<File> {
    let _ = fs::remove_file(path);
    File::options().append(true).create_new(true).mode(0o600).open(path)
}

fn failed(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> JournalError {
    move |cause| JournalError::Io { verb, path: path.to_owned(), cause }
}
