//! Brings one resource onto the local disk: checks it, copies or unpacks it, and gives it its name.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::backend::{Backend, backend};
use crate::output::Output;
use crate::source::{Remote, Source};
use crate::{Access, FetchError, FileKind, FileStatus, FileUrl, Limits, Problem};
use crate::{remove_tree, untar, unzip};

/// The deepest nesting in a source folder. It bounds the recursion.
const MAX_DEPTH: usize = 128;

/// How much of a remote file is written at once.
const COPY_BYTES: usize = 256 * 1024;

/// What others need: to read a file, to list a folder, and to pass through one.
const OTHERS_READ: u32 = 0o004;
const OTHERS_LIST: u32 = 0o005;
const OTHERS_PASS: u32 = 0o001;

/// A resource to fetch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fetch {
    /// A file or a folder. A folder is copied whole, whatever the treatment.
    pub url: FileUrl,
    /// The way to its file system.
    pub access: Access,
    /// Whether to unpack it.
    pub treatment: Treatment,
    /// The modification time that the source must have.
    pub modified_ms: i64,
    /// Whether the copy is for all users, in which case all users must be able to read the source.
    pub public: bool,
    /// Whether this process can read local files that the asker cannot. A public source must then
    /// also be public where its links lead.
    pub is_privileged: bool,
    /// The folder to make for it. Its parent must exist, and what has its name is replaced.
    pub destination: PathBuf,
    /// How large the copy may get.
    pub limits: Limits,
}

/// What becomes of a source file. Suffixes count in any letter case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Treatment {
    /// It is copied.
    File,
    /// A `.jar`, `.zip`, `.tar`, `.tgz` or `.tar.gz` becomes a folder of the same name. Anything else
    /// is copied, as Hadoop does.
    Archive,
    /// A `.jar` becomes a folder with the jar itself and the entries whose whole names match, or all
    /// of them. Anything else is treated as `Archive`.
    Pattern(Option<String>),
}

/// A resource on the local disk.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fetched {
    /// The file or folder in the destination that has the source's name.
    pub path: PathBuf,
    /// The lengths of its files together.
    pub bytes: u64,
}

/// Where a fetch works until it is complete. One that is killed leaves this behind.
pub fn temporary_folder(destination: &Path) -> PathBuf {
    let mut name = destination.components().as_path().as_os_str().to_owned();
    name.push("_tmp");
    name.into()
}

/// Fetches a resource. The destination appears complete, or not at all.
pub fn fetch(request: &Fetch) -> Result<Fetched, FetchError> {
    let temporary = temporary_folder(&request.destination);
    let failure =
        |user, problem| FetchError { url: request.url.clone(), user, problem: Box::new(problem) };
    let files = backend(&request.url, &request.access).map_err(|problem| failure(None, problem))?;
    fetch_through(request, &*files, &temporary).map_err(|problem| {
        // The first problem is the one to tell.
        let _ = remove_tree(&temporary);
        failure(files.user(), problem)
    })
}

fn fetch_through(
    request: &Fetch,
    files: &dyn Backend,
    temporary: &Path,
) -> Result<Fetched, Problem> {
    let source = request.url.normal_path()?;
    let name = Path::new(source.file_name().ok_or(Problem::BadUrl("it names no file"))?);
    let status = unchanged_status(files, &source, request.modified_ms)?;
    if request.public && files.user().is_some() {
        require_passage(files, &source)?;
    }

    remove_tree(temporary).map_err(Problem::at("remove", temporary))?;
    let output = Output::create(temporary, request.public, request.limits)?;
    let mut transfer = Transfer { files, request, output, ancestors: Vec::new() };
    transfer.check(&source, &status)?;
    if status.kind == FileKind::Folder {
        transfer.output.enter(name)?;
        transfer.copy_folder(&source, &status, Path::new(""))?;
    } else {
        transfer.treat_file(&source, name, &request.treatment)?;
    }
    // A source that was rewritten meanwhile must not enter a cache under its old time.
    unchanged_status(files, &source, request.modified_ms)?;

    let destination = &request.destination;
    remove_tree(destination)
        .and_then(|()| fs::rename(temporary, destination))
        .map_err(Problem::at("replace", destination))?;
    Ok(Fetched { path: destination.join(name), bytes: transfer.output.bytes() })
}

fn unchanged_status(
    files: &dyn Backend,
    path: &Path,
    expected_ms: i64,
) -> Result<FileStatus, Problem> {
    let status = files.status(path).map_err(Problem::at("read", path))?;
    if status.modified_ms != expected_ms {
        return Err(Problem::Changed { expected_ms, actual_ms: status.modified_ms });
    }
    Ok(status)
}

fn require_passage(files: &dyn Backend, path: &Path) -> Result<(), Problem> {
    path.ancestors().skip(1).try_for_each(|folder| {
        let status = files.status(folder).map_err(Problem::at("read", folder))?;
        require_for_others(OTHERS_PASS, folder, &status)
    })
}

fn require_for_others(bits: u32, path: &Path, status: &FileStatus) -> Result<(), Problem> {
    if status.mode & bits != bits {
        return Err(Problem::NotPublic { path: path.to_owned(), mode: status.mode });
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Format {
    Jar,
    Zip,
    Tar,
    GzippedTar,
}

impl Format {
    fn of(name: &Path) -> Option<Self> {
        let name = name.to_string_lossy().to_ascii_lowercase();
        let suffixes = [
            (".jar", Self::Jar),
            (".zip", Self::Zip),
            (".tar", Self::Tar),
            (".tgz", Self::GzippedTar),
            (".tar.gz", Self::GzippedTar),
        ];
        suffixes.into_iter().find_map(|(suffix, format)| name.ends_with(suffix).then_some(format))
    }
}

struct Transfer<'a> {
    files: &'a dyn Backend,
    request: &'a Fetch,
    output: Output,
    /// The identities of the source folders that are being copied.
    ancestors: Vec<Option<(u64, u64)>>,
}

impl Transfer<'_> {
    fn distrusts_links(&self) -> bool {
        self.request.public && self.request.is_privileged && self.request.url.is_local()
    }

    /// Judges the file that is open, since a link can be changed between any two looks.
    fn open(&self, source: &Path) -> Result<Source, Problem> {
        let content = self.files.open(source).map_err(Problem::at("open", source))?;
        if let Source::Local(file) = &content
            && self.distrusts_links()
        {
            let open = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
            let status = self.files.status(&open).map_err(Problem::at("read", source))?;
            require_for_others(OTHERS_READ, source, &status)?;
            self.require_public_way(&open, source)?;
        }
        Ok(content)
    }

    fn require_public_way(&self, path: &Path, source: &Path) -> Result<(), Problem> {
        let real = path.canonicalize().map_err(Problem::at("read", source))?;
        require_passage(self.files, &real)
    }

    fn check(&self, source: &Path, status: &FileStatus) -> Result<(), Problem> {
        if self.distrusts_links() && status.kind == FileKind::Folder {
            self.require_public_way(source, source)?;
        }
        match status.kind {
            FileKind::Special => Err(Problem::SpecialFile(source.to_owned())),
            FileKind::File if self.request.public => {
                require_for_others(OTHERS_READ, source, status)
            }
            FileKind::Folder if self.request.public => {
                require_for_others(OTHERS_LIST, source, status)
            }
            FileKind::File | FileKind::Folder => Ok(()),
        }
    }

    fn treat_file(
        &mut self,
        source: &Path,
        name: &Path,
        treatment: &Treatment,
    ) -> Result<(), Problem> {
        let Some(format) = Format::of(name).filter(|_| *treatment != Treatment::File) else {
            return self.copy_file(source, name);
        };
        let archive = self.open(source)?;
        self.output.enter(name)?;
        match (format, treatment) {
            (Format::Jar, Treatment::Pattern(pattern)) => {
                let pattern = pattern.as_deref().map(unzip::whole_name_pattern).transpose()?;
                let mut jar = self.on_disk(archive, source)?;
                unzip::unpack(&jar, pattern.as_ref(), &mut self.output)?;
                jar.rewind().map_err(Problem::at("read", source))?;
                self.copy_from_disk(&jar, source, name)
            }
            (Format::Jar | Format::Zip, _) => {
                unzip::unpack(self.on_disk(archive, source)?, None, &mut self.output)
            }
            (Format::Tar, _) => untar::unpack(archive, &mut self.output),
            (Format::GzippedTar, _) => untar::unpack_gzipped(archive, &mut self.output),
        }
    }

    fn copy_file(&mut self, source: &Path, name: &Path) -> Result<(), Problem> {
        match self.open(source)? {
            Source::Remote(remote @ Remote { length: Some(bytes), .. }) => {
                self.output.file(name, BufReader::with_capacity(COPY_BYTES, remote), bytes, None)
            }
            content => self.copy_from_disk(&self.on_disk(content, source)?, source, name),
        }
    }

    fn copy_from_disk(&mut self, file: &File, source: &Path, name: &Path) -> Result<(), Problem> {
        let bytes = file.metadata().map_err(Problem::at("read", source))?.len();
        self.output.file(name, file, bytes, None)
    }

    /// Puts a remote file into a nameless one, which has a length and is cheap to jump about in.
    fn on_disk(&self, content: Source, source: &Path) -> Result<File, Problem> {
        let limit = self.request.limits.bytes;
        let remote = match content {
            Source::Local(file) => return Ok(file),
            Source::Remote(remote) if remote.length <= Some(limit) => remote,
            Source::Remote(_) => return Err(Problem::TooManyBytes(limit)),
        };
        let folder = temporary_folder(&self.request.destination);
        let mut file = tempfile::tempfile_in(&folder).map_err(Problem::at("write in", &folder))?;
        let mut content =
            BufReader::with_capacity(COPY_BYTES, remote.take(limit.saturating_add(1)));
        if io::copy(&mut content, &mut file).map_err(Problem::at("copy", source))? > limit {
            return Err(Problem::TooManyBytes(limit));
        }
        file.rewind().map_err(Problem::at("copy", source))?;
        Ok(file)
    }

    /// Copies what is in a folder. Links are followed, and those that lead nowhere are left out, as
    /// in Hadoop's listings.
    fn copy_folder(
        &mut self,
        source: &Path,
        status: &FileStatus,
        name: &Path,
    ) -> Result<(), Problem> {
        let is_cycle = status.identity.is_some() && self.ancestors.contains(&status.identity);
        if is_cycle || self.ancestors.len() >= MAX_DEPTH {
            return Err(Problem::EndlessFolder(source.to_owned()));
        }
        self.ancestors.push(status.identity);
        for (child, status) in self.files.list(source).map_err(Problem::at("list", source))? {
            let (source, name) = (source.join(&child), name.join(&child));
            self.check(&source, &status)?;
            if status.kind == FileKind::Folder {
                self.output.folder(&name)?;
                self.copy_folder(&source, &status, &name)?;
            } else {
                self.copy_file(&source, &name)?;
            }
        }
        self.ancestors.pop();
        Ok(())
    }
}
