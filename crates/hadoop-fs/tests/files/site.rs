//! A folder with sources and a cache, and archives to put there.

use std::fs::{self, Permissions};
use std::io::{Cursor, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use flate2::Compression;
use flate2::write::GzEncoder;
use ironwool_hadoop_fs::{Access, Fetch, FileUrl, Limits, Treatment, fetch};
use tar::{EntryType, Header};
use tempfile::TempDir;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub(crate) const ENTRY_TIME_SECONDS: i64 = 1_600_000_000;

pub(crate) struct Site(TempDir);

impl Site {
    pub(crate) fn new() -> Self {
        // Public sources need a path that everybody can walk, which $TMPDIR need not be.
        let site = Self(tempfile::tempdir_in("/tmp").unwrap());
        set_mode(site.0.path(), 0o755);
        site.folder("cache");
        site
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn folder(&self, name: &str) -> PathBuf {
        fs::create_dir(self.path(name)).unwrap();
        set_mode(&self.path(name), 0o755);
        self.path(name)
    }

    pub(crate) fn file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), content).unwrap();
        set_mode(&self.path(name), 0o644);
        self.path(name)
    }

    pub(crate) fn request(&self, source: &Path, treatment: Treatment) -> Fetch {
        let modified =
            source.metadata().and_then(|metadata| metadata.modified()).unwrap_or(UNIX_EPOCH);
        Fetch {
            is_privileged: false,
            url: FileUrl::local(source.to_str().unwrap()),
            access: Access::default(),
            treatment,
            modified_ms: modified
                .duration_since(UNIX_EPOCH)
                .unwrap()
                .as_millis()
                .try_into()
                .unwrap(),
            public: false,
            destination: self.path("cache/10"),
            limits: Limits { bytes: 1 << 20, entries: 100 },
        }
    }

    pub(crate) fn archive(&self, name: &str, content: impl AsRef<[u8]>) -> Fetch {
        self.request(&self.file(name, content), Treatment::Archive)
    }

    /// Also checks what every failure promises: the URL is named, and nothing is left.
    #[track_caller]
    pub(crate) fn assert_refused(&self, request: &Fetch, reason: &str) {
        let message = fetch(request).unwrap_err().to_string();
        assert!(
            message.contains(reason) && message.contains(&request.url.to_string()),
            "{message}"
        );
        assert!(!message.contains(char::is_control), "{message:?}");
        assert_eq!(fs::read_dir(self.path("cache")).unwrap().count(), 0);
    }
}

pub(crate) fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

pub(crate) fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().mode() & 0o7777
}

/// All that is below a folder, sorted: `folder/`, `file=content` and `link->target`.
pub(crate) fn listing(folder: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        if let Ok(target) = path.read_link() {
            lines.push(format!("{name}->{}", target.display()));
        } else if path.is_dir() {
            lines.push(format!("{name}/"));
            lines.extend(listing(&path).iter().map(|line| format!("{name}/{line}")));
        } else {
            lines.push(format!("{name}={}", fs::read_to_string(path).unwrap_or("<binary>".into())));
        }
    }
    lines.sort();
    lines
}

/// An entry of an archive, by its name and its content or target.
#[derive(Clone, Copy)]
pub(crate) enum Entry<'a> {
    File(&'a str, &'a str),
    Folder(&'a str),
    Symlink(&'a str, &'a str),
    HardLink(&'a str, &'a str),
    Other(EntryType, &'a str, &'a str),
}

/// Writes names as they are, which the library's own setters refuse to do.
pub(crate) fn tar(entries: &[Entry]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &entry in entries {
        let (kind, name, target, content) = match entry {
            Entry::File(name, content) => (EntryType::Regular, name, "", content),
            Entry::Folder(name) => (EntryType::Directory, name, "", ""),
            Entry::Symlink(name, target) => (EntryType::Symlink, name, target, ""),
            Entry::HardLink(name, target) => (EntryType::Link, name, target, ""),
            Entry::Other(kind, name, content) => (kind, name, "", content),
        };
        let mut header = Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_mode(0o6777);
        header.set_mtime(ENTRY_TIME_SECONDS.unsigned_abs());
        header.set_cksum();
        builder.append(&header, content.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

pub(crate) fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

pub(crate) fn zip(entries: &[Entry]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default();
    for &entry in entries {
        match entry {
            Entry::File(name, content) => {
                writer.start_file(name, options).unwrap();
                writer.write_all(content.as_bytes()).unwrap();
            }
            Entry::Folder(name) => writer.add_directory(name, options).unwrap(),
            Entry::Symlink(name, target) => writer.add_symlink(name, target, options).unwrap(),
            Entry::HardLink(..) | Entry::Other(..) => panic!("zip has no such entry"),
        }
    }
    writer.finish().unwrap().into_inner()
}
