//! The file systems that a job names, each opened once, and the two ways to spell a URL.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, PoisonError};

use ironwool_hadoop_fs::{Access, FileStatus, FileSystem, FileUrl};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::conf::WORKING_FOLDER;
use crate::{Error, JobConf, Result};

/// How deep folders are followed. Symbolic links can make them endless.
pub(crate) const MAX_DEPTH: usize = 64;

const ENCODED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'*');

/// Every call blocks.
pub(crate) struct Files {
    access: Access,
    working_folder: FileUrl,
    opened: Mutex<BTreeMap<(String, String), Arc<FileSystem>>>,
}

impl Files {
    pub(crate) fn new(conf: &JobConf, user: &str) -> Result<Self> {
        let access = Access {
            site: conf.site().file_system_values()?,
            user: user.to_owned(),
            ..Access::default()
        };
        let working_folder = access.locate(&conf.text_or(WORKING_FOLDER, ".")?)?;
        Ok(Self { access, working_folder, opened: Mutex::default() })
    }

    pub(crate) fn user(&self) -> &str {
        &self.access.user
    }

    pub(crate) fn working_folder(&self) -> &FileUrl {
        &self.working_folder
    }

    /// Reads a path as Hadoop's `Path` does.
    pub(crate) fn locate(&self, path: &str) -> Result<FileUrl> {
        let is_relative = !path.starts_with('/') && !has_scheme(path);
        let joined = is_relative.then(|| as_path(&self.working_folder.join(path)));
        Ok(self.access.locate(joined.as_deref().unwrap_or(path))?)
    }

    /// Reads a URI, which is percent-encoded, and gives its fragment too.
    pub(crate) fn locate_uri(&self, uri: &str) -> Result<(FileUrl, Option<String>)> {
        let (path, fragment) = uri.split_once('#').unwrap_or((uri, ""));
        let fragment = Some(decode(fragment)?).filter(|fragment| !fragment.is_empty());
        Ok((self.locate(&decode(path)?)?, fragment))
    }

    pub(crate) fn system(&self, url: &FileUrl) -> io::Result<Arc<FileSystem>> {
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match opened.entry((url.scheme.clone(), url.authority.clone())) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => {
                entry.insert(FileSystem::open(url, &self.access)?.into()).clone()
            }
        })
    }

    /// The root of each file system that has been opened.
    pub(crate) fn roots(&self) -> Vec<String> {
        let opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        opened.keys().map(|(scheme, authority)| format!("{scheme}://{authority}/")).collect()
    }

    pub(crate) fn status(&self, url: &FileUrl) -> io::Result<FileStatus> {
        self.system(url)?.status(&url.path)
    }

    pub(crate) fn status_if_present(&self, url: &FileUrl) -> io::Result<Option<FileStatus>> {
        match self.status(url) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                Ok(None)
            }
            status => status.map(Some),
        }
    }

    /// What a folder holds, by name.
    pub(crate) fn list(&self, folder: &FileUrl) -> Result<Vec<(String, FileStatus)>> {
        let text = |name: OsString| {
            let unreadable =
                |name| Error::Input(format!("{folder} holds {name:?}, which is not UTF-8"));
            name.into_string().map_err(unreadable)
        };
        let entries = self.system(folder)?.list(&folder.path)?;
        entries.into_iter().map(|(name, status)| Ok((text(name)?, status))).collect()
    }
}

pub(crate) fn has_scheme(path: &str) -> bool {
    path.split_once(':').is_some_and(|(scheme, _)| !scheme.contains('/'))
}

pub(crate) fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn parent_of(url: &FileUrl) -> Option<FileUrl> {
    let (parent, _) = url.path.rsplit_once('/').filter(|(_, name)| !name.is_empty())?;
    Some(FileUrl { path: if parent.is_empty() { "/" } else { parent }.to_owned(), ..url.clone() })
}

/// As Hadoop's `Path` reads it: nothing is encoded.
pub(crate) fn as_path(FileUrl { scheme, authority, path }: &FileUrl) -> String {
    let slashes = if authority.is_empty() { "" } else { "//" };
    format!("{scheme}:{slashes}{authority}{path}")
}

/// As Java's `URI` reads it. It holds no comma, so it can stand in a list.
pub(crate) fn as_uri(url: &FileUrl, fragment: Option<&str>) -> String {
    let encode = |text| utf8_percent_encode(text, ENCODED).to_string();
    let uri = as_path(&FileUrl { path: encode(&url.path), ..url.clone() });
    uri + &fragment.map(|fragment| format!("#{}", encode(fragment))).unwrap_or_default()
}

pub(crate) fn decode(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded.map_err(|_| Error::Invalid(format!("{text:?} does not encode UTF-8")))?.into_owned())
}
