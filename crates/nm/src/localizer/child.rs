//! The process that fetches one file.

use std::path::PathBuf;
use std::process::ExitCode;

use ironwool_hadoop_fs::Fetch;
use ironwool_launcher::pinned;
use serde::{Deserialize, Serialize};

use crate::users::NewFolder;

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    /// The folder above the destination.
    pub(super) cache: NewFolder,
    pub(super) fetch: Fetch,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Copy {
    /// Its name in the destination.
    pub(super) name: PathBuf,
    pub(super) bytes: u64,
}

/// The text of a failure names the URL and the cause.
pub(super) type Answer = Result<Copy, String>;

/// The whole body of the hidden subcommand `localizer`.
pub fn serve_localizer() -> ExitCode {
    crate::children::serve("localizer", |Request { cache, mut fetch }| -> Answer {
        let folder =
            cache.make().map_err(|cause| format!("cannot fetch {}: {cause}", fetch.url))?;
        // A container can put a link in the place of the cache at any time.
        let (open, named) = (pinned(&folder), cache.place.path());
        fetch.destination = open.join(fetch.destination.file_name().unwrap_or_default());
        let fetched = ironwool_hadoop_fs::fetch(&fetch).map_err(|error| {
            error.to_string().replace(&*open.to_string_lossy(), &named.to_string_lossy())
        })?;
        Ok(Copy { name: fetched.path.file_name().unwrap_or_default().into(), bytes: fetched.bytes })
    })
}
