//! A local file or folder, as one file to upload.

use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ironwool_hadoop_fs::{Access, FileKind, FileSystem, FileUrl};

use super::refused;
use crate::Error;

const SPECIAL: &str = "it is neither a file nor a folder";

pub(super) struct Parcel {
    /// Where it came from, for messages.
    pub(super) source: String,
    /// A node unpacks an archive by the suffix of this.
    pub(super) name: String,
    pub(super) file: File,
    pub(super) bytes: u64,
    /// For a file that outlasts the job: a name that changes when the file does.
    pub(super) label: Option<String>,
    pub(super) is_packed_folder: bool,
}

impl Parcel {
    pub(super) fn of(source: &str, lasts: bool) -> Result<Self, Error> {
        Self::read(source, lasts)
            .map_err(|cause| refused(format!("cannot send {source:?}: {cause}")))
    }

    fn read(source: &str, lasts: bool) -> io::Result<Self> {
        let kind = Path::new(source).metadata()?.file_type();
        let (file, name) = if kind.is_dir() {
            (pack(source)?, "folder.tar")
        } else if kind.is_file() {
            (File::open(source)?, source.rsplit('/').next().unwrap_or(source))
        } else {
            return Err(io::Error::other(SPECIAL));
        };
        let status = file.metadata()?;
        // Not the modification time, which some packagers set to the same value for every release.
        let label = || format!("{}-{}-{}", status.ctime(), status.ctime_nsec(), status.len());
        Ok(Self {
            source: source.to_owned(),
            // Hadoop's paths cannot hold a colon.
            name: name.replace(':', "_"),
            file,
            bytes: status.len(),
            label: lasts.then(label),
            is_packed_folder: kind.is_dir(),
        })
    }
}

/// As when a node copies a folder, links are followed, and those that lead nowhere are left out.
fn pack(root: &str) -> io::Result<File> {
    let mut archive = tar::Builder::new(BufWriter::new(tempfile::tempfile()?));
    archive.sparse(false);
    let files = FileSystem::open(&FileUrl::local(root), &Access::default())?;
    let mut folders = vec![PathBuf::from(".")];
    while let Some(folder) = folders.pop() {
        let source = Path::new(root).join(&folder);
        archive.append_dir(&folder, &source)?;
        for (child, status) in files.list(&source)? {
            let name = folder.join(&child);
            let added = match status.kind {
                FileKind::Folder => {
                    folders.push(name);
                    continue;
                }
                FileKind::File => archive.append_path_with_name(source.join(child), &name),
                FileKind::Special => Err(io::Error::other(SPECIAL)),
            };
            added.map_err(|cause| io::Error::other(format!("{name:?}: {cause}")))?;
        }
    }
    let mut file = archive.into_inner()?.into_inner()?;
    file.rewind()?;
    Ok(file)
}
