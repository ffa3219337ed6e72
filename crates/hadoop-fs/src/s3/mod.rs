//! A bucket of S3, read as Hadoop's S3A reads it: a folder is a prefix that has objects.

mod bucket;

use std::error::Error as StdError;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3;
use object_store::path::Path as Key;
use object_store::{GetOptions, GetRange, GetResult, ObjectMeta, ObjectStore, ObjectStoreExt};
use object_store::{ListResult, RetryConfig};

use crate::backend::{Backend, text};
use crate::blocking::wait;
use crate::source::{Pieces, Source};
use crate::transport::Transport;
use crate::{Access, FileKind, FileStatus, Problem};
use bucket::Bucket;

/// As many as S3A allows a request that is throttled. The pauses grow from 100 ms.
const RETRIES: usize = 20;
const RETRY_PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct S3(AmazonS3);

impl S3 {
    pub(crate) fn new(name: &str, access: &Access) -> Result<Self, Problem> {
        let retry = RetryConfig {
            max_retries: RETRIES,
            retry_timeout: RETRY_PATIENCE,
            ..Default::default()
        };
        let builder = Bucket { name, access }.builder(&|name| std::env::var(name).ok())?;
        let store = builder.with_retry(retry).with_http_connector(Transport::new()).build();
        store.map(Self).map_err(|cause| Problem::Setup(cause.to_string()))
    }
}

impl Backend for S3 {
    fn status(&self, path: &Path) -> io::Result<FileStatus> {
        let key = key(path)?;
        if key.as_ref().is_empty() {
            return Ok(folder());
        }
        match call(self.0.head(&key)) {
            Ok(object) => Ok(describe(&object)),
            Err(absent) if absent.kind() == ErrorKind::NotFound => {
                let first = wait(self.0.list(Some(&key)).next())?;
                has_contents(first.map(|first| first.map_err(explain)))?.then(folder).ok_or(absent)
            }
            Err(error) => Err(error),
        }
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, FileStatus)>> {
        let key = key(path)?;
        let ListResult { common_prefixes, objects, .. } =
            call(self.0.list_with_delimiter(Some(&key)))?;
        if common_prefixes.is_empty() && objects.is_empty() && !key.as_ref().is_empty() {
            return Err(io::Error::new(ErrorKind::NotFound, "there is no such folder"));
        }
        let folders = common_prefixes.iter().map(|prefix| (prefix, folder()));
        let files = objects.iter().map(|object| (&object.location, describe(object)));
        // An empty object with the folder's own name marks it.
        let entries = folders.chain(files).filter(|(location, _)| **location != key);
        Ok(entries.filter_map(|(key, status)| Some((key.filename()?.into(), status))).collect())
    }

    fn open(&self, path: &Path) -> io::Result<Source> {
        let (store, key) = (self.0.clone(), key(path)?);
        let start = call(store.get(&key))?;
        let ObjectMeta { size, e_tag, .. } = start.meta.clone();
        let shows_changes = e_tag.is_some();
        let source = Source::remote(Some(size), Some(pieces(start)), move |offset, _| {
            let range = Some(GetRange::Offset(offset));
            let options = GetOptions { range, if_match: e_tag.clone(), ..Default::default() };
            call(store.get_opts(&key, options)).map(pieces)
        });
        // The client goes on after a break only within `RETRY_PATIENCE` of the download's start.
        Ok(if shows_changes { source.resuming() } else { source })
    }
}

fn key(path: &Path) -> io::Result<Key> {
    Key::parse(text(path)?).map_err(|cause| io::Error::new(ErrorKind::InvalidInput, cause))
}

/// Judges the first answer of a listing. One that fails must not pass for an empty one, but a key
/// that may read objects need not be allowed to list them.
fn has_contents<T>(first: Option<io::Result<T>>) -> io::Result<bool> {
    match first.transpose() {
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound) => {
            Ok(false)
        }
        first => Ok(first?.is_some()),
    }
}

fn folder() -> FileStatus {
    FileStatus::unowned(FileKind::Folder, 0, 0)
}

/// In whole seconds, since only a listing has more, and both must agree.
fn describe(object: &ObjectMeta) -> FileStatus {
    let modified_ms = object.last_modified.timestamp().saturating_mul(1000);
    FileStatus::unowned(FileKind::File, object.size, modified_ms)
}

fn pieces(object: GetResult) -> Pieces {
    object.into_stream().map_err(explain).boxed()
}

fn call<T>(step: impl Future<Output = object_store::Result<T>>) -> io::Result<T> {
    wait(step)?.map_err(explain)
}

fn explain(error: object_store::Error) -> io::Error {
    use object_store::Error;
    let absent = || (ErrorKind::NotFound, "it does not exist".to_owned());
    let denied =
        || (ErrorKind::PermissionDenied, "S3 denies access with the site's keys".to_owned());
    let (kind, message) = match error {
        Error::NotFound { .. } => absent(),
        Error::PermissionDenied { .. } | Error::Unauthenticated { .. } => denied(),
        Error::Precondition { .. } => (ErrorKind::Other, "it changed while it was read".to_owned()),
        Error::Generic { source, .. } => match status_code(&*source) {
            Some(404) => absent(),
            Some(401 | 403) => denied(),
            _ => (ErrorKind::Other, source.to_string()),
        },
        other => (ErrorKind::Other, other.to_string()),
    };
    io::Error::new(kind, message)
}

/// The client gives all failures of a listing one kind, and their status only in words.
fn status_code(error: &(dyn StdError + 'static)) -> Option<u16> {
    let innermost = std::iter::successors(Some(error), |&error| error.source()).last()?.to_string();
    innermost.strip_prefix("Server returned non-2xx status code: ")?.get(..3)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_that_fails_is_not_taken_for_a_missing_folder() {
        let failed = |kind: ErrorKind| has_contents::<()>(Some(Err(kind.into())));
        assert!(failed(ErrorKind::Other).is_err());
        assert!(!failed(ErrorKind::PermissionDenied).unwrap());
        assert!(!has_contents::<()>(None).unwrap());
        assert!(has_contents(Some(Ok(()))).unwrap());
    }
}
