//! What the daemon asks of the process that writes to the remote folder, and its answers.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use ironwool_hadoop_fs::{Access, FileSystem, FileUrl};
use serde::{Deserialize, Serialize};

use super::round::Round;
use super::selection::Mark;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    /// It has a process of its own, since a job's tokens would make the root that job's.
    MakeRoot {
        destination: Box<Destination>,
        group: Option<String>,
    },
    Upload(Box<Round>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Destination {
    pub(super) access: Access,
    pub(super) root: FileUrl,
    pub(super) suffix: String,
}

pub(super) type Answer = Result<Stored, Trouble>;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Stored {
    pub(super) marks: Vec<Mark>,
    pub(super) warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Trouble {
    Failed(String),
    /// No other try would fare better.
    Refused(String),
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// The whole body of the hidden subcommand `uploader`.
pub fn serve_uploader() -> ExitCode {
    crate::children::serve("uploader", |request| -> Answer {
        match request {
            Request::Upload(round) => round.run(),
            Request::MakeRoot { destination, group } => {
                let Destination { access, root, .. } = *destination;
                let files = FileSystem::open(&root, &access)?;
                let flaw =
                    ironwool_logs::make_root(&files, Path::new(&root.path), group.as_deref())?;
                Ok(Stored { warnings: Vec::from_iter(flaw), ..Stored::default() })
            }
        }
    })
}
