//! The part of a launch that writes in the user's folders.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::Duration;

use ironwool_launcher::Place;
use ironwool_nm_core::{FileId, Link, SCRIPT_FILE, TOKENS_FILE};
use serde::{Deserialize, Serialize};

use super::work_folder::{Existing, WorkFolder};
use crate::users::{Chore, Job, NewFolder};

const PATIENCE: Duration = Duration::from_secs(120);

/// A [`Link`] on its way to another process.
#[derive(Serialize, Deserialize)]
pub(super) struct SentLink {
    name: String,
    file: u64,
    target: PathBuf,
}

impl From<&Link> for SentLink {
    fn from(Link { name, file, target }: &Link) -> Self {
        Self { name: name.clone(), file: file.0, target: target.to_path_buf() }
    }
}

impl From<SentLink> for Link {
    fn from(SentLink { name, file, target }: SentLink) -> Self {
        Self { name, file: FileId(file), target: target.into() }
    }
}

/// All that a container's folders are to hold.
#[derive(Serialize, Deserialize)]
pub(crate) struct Preparation {
    pub(super) folders: Vec<NewFolder>,
    pub(super) work: Place,
    pub(super) links: Vec<SentLink>,
    pub(super) tokens: Vec<u8>,
    pub(super) script: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Prepared {
    Ready,
    FilesGone(Vec<u64>),
    Failed(String),
}

impl Job for Preparation {
    type Outcome = Prepared;
    const PATIENCE: Duration = PATIENCE;

    fn run(self) -> Prepared {
        let is_gone = |link: &&SentLink| {
            let kind = link.target.symlink_metadata().err().map(|error| error.kind());
            matches!(kind, Some(ErrorKind::NotFound | ErrorKind::NotADirectory))
        };
        let gone = Vec::from_iter(self.links.iter().filter(is_gone).map(|link| link.file));
        if !gone.is_empty() {
            return Prepared::FilesGone(gone);
        }
        self.fill().map_or_else(|error| Prepared::Failed(error.to_string()), |()| Prepared::Ready)
    }

    fn into_chore(self) -> Chore {
        Chore::Prepare(self)
    }
}

impl Preparation {
    fn fill(self) -> io::Result<()> {
        let has_run = self.work.open_folder().is_ok();
        let existing = if has_run { Existing::ReplaceUnlessFolder } else { Existing::Replace };
        self.folders.iter().try_for_each(|folder| folder.make().map(drop))?;
        let folder = WorkFolder::open(&self.work)?;
        self.links.into_iter().try_for_each(|link| folder.link(&link.into(), existing))?;
        folder.make_temporary_folder()?;
        folder.write(TOKENS_FILE, 0o600, &self.tokens)?;
        folder.write(SCRIPT_FILE, 0o700, self.script.as_bytes())
    }
}

/// More links for a running container's folder.
#[derive(Serialize, Deserialize)]
pub(crate) struct Linking {
    pub(super) work: Place,
    pub(super) links: Vec<SentLink>,
}

impl Job for Linking {
    /// One for each link.
    type Outcome = Vec<Result<(), String>>;
    const PATIENCE: Duration = PATIENCE;

    fn run(self) -> Self::Outcome {
        let folder = WorkFolder::open(&self.work);
        let add = |link: SentLink| {
            let folder = folder.as_ref().map_err(ToString::to_string)?;
            folder.link(&link.into(), Existing::Keep).map_err(|error| error.to_string())
        };
        self.links.into_iter().map(add).collect()
    }

    fn into_chore(self) -> Chore {
        Chore::Link(self)
    }
}
