//! The process that fetches one file.

use std::process::ExitCode;

use ironwool_hadoop_fs::{Fetch, Fetched};

/// The text of a failure names the URL and the cause.
pub(super) type Answer = Result<Fetched, String>;

/// The whole body of the hidden subcommand `localizer`.
pub fn serve_localizer() -> ExitCode {
    crate::children::serve("localizer", |fetch: Fetch| -> Answer {
        ironwool_hadoop_fs::fetch(&fetch).map_err(|error| error.to_string())
    })
}
